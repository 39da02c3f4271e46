"""Keeping signal handlers, which may raise, out of code that cannot bear an exception at any moment.

Python runs handlers in the main thread alone. So a short call puts them off, and a long one leaves it.
"""

from __future__ import annotations

import _signal  # the wrappers in `signal` would take longer than most kernels
from collections.abc import Callable
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Thread, current_thread, main_thread
from typing import Any, TypeVar

Result = TypeVar("Result")

_SIGNALS = tuple(_signal.valid_signals())


def uninterrupted(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function, and only then the handlers of the signals that came meanwhile."""
    if current_thread() is not main_thread():
        return function(*arguments)
    handlers = {n: handler for n, handler in zip(_SIGNALS, map(_signal.getsignal, _SIGNALS)) if handler}
    heard: dict[int, Any] = {}
    is_busy = True

    def hear(number: int, frame: Any) -> None:
        if is_busy:
            heard[number] = frame
        else:  # one handler raised before this one was put back
            handlers[number](number, frame)

    try:
        for number, handler in handlers.items():
            if callable(handler):
                _signal.signal(number, hear)
        return function(*arguments)
    finally:
        is_busy = False
        for number, handler in handlers.items():
            if callable(handler):
                _signal.signal(number, handler)
        if heard:
            with ExitStack() as due:  # all of them run, whichever raise
                for number, frame in reversed(heard.items()):
                    due.callback(handlers[number], number, frame)


class _Errand(Thread):
    """Work that the main thread waits for."""


def aside(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function outside the main thread. A handler that raises ends the wait, and the work goes on."""
    if current_thread() is not main_thread() or not main_thread().is_alive():
        return function(*arguments)
    outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put((function(*arguments), None))
        except BaseException as error:
            outcomes.put((None, error))

    uninterrupted(_Errand(target=work, name="ponder-aside").start)
    result, error = outcomes.get()
    if error is not None:
        raise error
    return result


def stop_if_abandoned() -> None:
    """End work that was put aside, if it is all that keeps the program from ending."""
    if isinstance(current_thread(), _Errand) and not main_thread().is_alive():
        raise SystemExit
