"""How long work reports on itself: silent in a library call, a bar at the command line."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def _silence(label: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_display: ContextVar[Display] = ContextVar("display", default=_silence)


def progress(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """`with progress("Scoring", rows) as advance: ... advance(done_just_now)`."""
    return _display.get()(label, total)


@contextmanager
def showing_progress(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def terminal_bar(label: str, total: float | None) -> Iterator[Advance]:
    """A bar with the time left, on standard error."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(escape(label), total=total)
        yield lambda amount: bars.advance(task, amount)
