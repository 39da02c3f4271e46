"""What the current job may spend: memory, and a cluster's workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ponder.runtime.memory import parse_size

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "Client | str | None"  # a Dask client, the address of a scheduler, or neither


class Budget(NamedTuple):
    """`memory` is in bytes; None leaves it to the engine."""

    memory: int | None = None
    scheduler: Scheduler = None


_budget = ContextVar("budget", default=Budget())  # noqa: B039
current = _budget.get


@contextmanager
def spending(memory: float | str | None = None, scheduler: Scheduler = None) -> Iterator[None]:
    """Hold this thread's inference to an amount of memory, such as "4GB", or spread it over a cluster."""
    outer = current()
    size = outer.memory if memory is None else parse_size(memory)
    token = _budget.set(Budget(size, outer.scheduler if scheduler is None else scheduler))
    try:
        yield
    finally:
        _budget.reset(token)
