"""Limits how often each caller may ask."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable

from ponder.limits import MAX_RATE_KEYS, Rate


class Limiter:
    """A token bucket for each caller. The callers heard from longest ago are forgotten first."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def allows(self, caller: Hashable) -> bool:
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(caller, (self._rate.burst, now))
            tokens = min(self._rate.burst, tokens + (now - then) * self._rate.per_second)
            allowed = tokens >= 1
            self._buckets[caller] = (tokens - allowed, now)
            if len(self._buckets) > MAX_RATE_KEYS:
                self._buckets.popitem(last=False)
            return allowed
