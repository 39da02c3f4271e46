"""Keeping signal handlers, which may raise, out of code that cannot survive an exception at any moment.

Python runs handlers in the main thread alone. So a short call delays them, and a long one runs in another
thread.
"""

from __future__ import annotations

import _imp
import _signal  # the wrappers in `signal` would take longer than most kernels
from collections.abc import Callable
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Thread, current_thread, main_thread
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")

_SIGNALS = tuple(_signal.valid_signals())


def uninterrupted(function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function, and only then the handlers of the signals that came meanwhile."""
    if current_thread() is not main_thread():
        return function(*arguments)
    found = zip(_SIGNALS, map(_signal.getsignal, _SIGNALS))
    handlers = {number: handler for number, handler in found if handler and callable(handler)}
    heard: dict[int, FrameType | None] = {}

    def restore() -> None:
        for number, handler in handlers.items():
            _signal.signal(number, handler)

    try:
        for number in handlers:
            _signal.signal(number, heard.__setitem__)
        return function(*arguments)
    finally:
        try:
            restore()
        except BaseException:  # a handler that was back raised before the others were
            restore()
            raise
        finally:
            if heard:
                with ExitStack() as due:  # all of them run, whichever raise
                    for number, frame in reversed(heard.items()):
                        due.callback(handlers[number], number, frame)


class _AwaitedThread(Thread):
    """Work that the main thread waits for."""


def _start(thread: _AwaitedThread) -> None:
    # A handler that raised during some earlier import may have left this thread with Python's import lock,
    # and then no other thread could import anything. Releasing it fails if this thread does not hold it.
    with suppress(RuntimeError):
        while _imp.lock_held():
            _imp.release_lock()
    thread.start()


def aside(function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function outside the main thread. A handler that raises ends the wait, and the work goes on."""
    if current_thread() is not main_thread() or not main_thread().is_alive():
        return function(*arguments)
    outcomes: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put((function(*arguments),))
        except BaseException as error:
            outcomes.put(error)

    uninterrupted(_start, _AwaitedThread(target=work, name="ponder-aside"))
    if isinstance(outcome := outcomes.get(), BaseException):
        raise outcome
    return outcome[0]


def stop_if_abandoned() -> None:
    """End work that was put aside, if it is all that keeps the program from ending."""
    if isinstance(current_thread(), _AwaitedThread) and not main_thread().is_alive():
        raise SystemExit
