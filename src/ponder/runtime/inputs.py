"""The files that a job has read, which its outputs must not replace.

Whatever opens a file for a job calls `note_input`, and whatever writes one goes through `atomic.replacing`,
which asks here first. So no command has to say which of its arguments are inputs and which are outputs.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ponder.errors import DataError, Place

MODEL = "model"  # the one kind of content that may take the place of its like


class _Kept(NamedTuple):
    name: str
    kind: str
    role: str


_kept: ContextVar[list[_Kept] | None] = ContextVar("kept", default=None)


@contextmanager
def _keeping(files: list[_Kept] | None) -> Iterator[None]:
    token = _kept.set(files)
    try:
        yield
    finally:
        _kept.reset(token)


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """One job, such as a command. A job within another is part of it."""
    outer = _kept.get()
    with _keeping([] if outer is None else outer):
        yield


def inspecting_output() -> AbstractContextManager[None]:
    """For a look at what is about to be replaced, which does not make it an input."""
    return _keeping(None)


def note_input(path: str | os.PathLike[str], kind: str = "") -> None:
    """Keep a file, or every file in a folder, from being replaced during this job."""
    if (kept := _kept.get()) is not None:
        kept.append(_Kept(os.fspath(path), kind, "input"))


def claim_output(path: str | os.PathLike[str], kind: str = "") -> None:
    """Refuse a path that leads to an input of this job or to another of its outputs."""
    if (kept := _kept.get()) is None:
        return
    name = os.fspath(path)
    for file in kept:
        if not (kind and file.kind == kind) and _leads_to(name, file.name):
            other = "another output" if file.role == "output" else "an input"
            which = "" if file.name == name else f", {file.name}"
            message = f"writing here would replace {other}{which}"
            raise DataError(message, Place(file=name), "give the output a name of its own")
    kept.append(_Kept(name, "", "output"))


def _leads_to(path: str, kept: str) -> bool:
    if os.path.isdir(kept):
        files = (os.path.join(folder, name) for folder, _, names in os.walk(kept) for name in names)
        return any(_leads_to(path, file) for file in files)
    # The path is resolved as it will be when it is written, which passes over a folder that is not there.
    path = os.path.realpath(path)
    if os.path.exists(path) and os.path.exists(kept):
        return os.path.samefile(path, kept)
    return path == os.path.realpath(kept)
