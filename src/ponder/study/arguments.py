"""Checks the numbers that users pass."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

from ponder.errors import PonderError

_LARGEST_QUOTED = 10**30


def check_range(name: str, value: Any, low: float, high: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        given = "" if isinstance(value, int) and abs(value) > _LARGEST_QUOTED else f", not {value!r}"
        raise PonderError(f"{name} must be {kind} from {low:,} to {high:,}{given}")
