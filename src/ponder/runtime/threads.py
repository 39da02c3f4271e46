"""Spreads calls that release the GIL over this machine's cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from ponder.runtime.signals import uninterrupted

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more would only wait for memory


@cache
def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(max(1, core_count() - 1), "ponder")


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in order. The caller works too, so it never waits for a busy pool and hears Ctrl-C."""
    if len(items) < 2 or core_count() < 2:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        finally:
            waiting.clear()

    def enlist() -> None:
        pool = _pool(os.getpid())
        helpers.extend(
            pool.submit(copy_context().run, work) for _ in range(min(core_count(), len(items)) - 1)
        )

    def dismiss() -> None:
        for helper in helpers:
            if not helper.cancel():
                helper.result()

    # A signal's handler that raised within the pool's own code could leave one of its locks held.
    helpers: list[Future[None]] = []
    try:
        uninterrupted(enlist)
        work()
    finally:
        waiting.clear()
    uninterrupted(dismiss)
    return [results[index] for index in range(len(items))]
