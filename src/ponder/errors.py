"""Everything that Ponder raises on purpose."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

_SHOWN_WIDTH = 100


class Place(NamedTuple):
    """Where in a text something is wrong. Lines and columns count from 1; 0 means unknown."""

    line: int = 0
    column: int = 0
    text: str = ""
    file: str = ""

    @classmethod
    def at(cls, text: str, offset: int, file: str = "") -> Place:
        start = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        line = text[start : end if end >= 0 else len(text)].rstrip("\r")
        return cls(text.count("\n", 0, offset) + 1, offset - start + 1, line, file)

    def label(self) -> str:
        parts = [self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"]
        return ", ".join(part for part in parts if part)

    def excerpt(self) -> list[str]:
        """The line, cut to a readable width, with a caret under the column."""
        if not self.text:
            return []
        start = max(0, self.column - _SHOWN_WIDTH * 3 // 4)
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : start + _SHOWN_WIDTH])
        return [f"  {shown}", "  " + " " * (self.column - 1 - start) + "^"] if self.column else [f"  {shown}"]


class PonderError(Exception):
    """The base of every error that Ponder raises on purpose.

    `message` says what is wrong. `place` has its `file`, `line` and `column` if they are known, and `hint`
    may say how to put it right.
    """

    def __init__(self, message: str, place: Place | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.place = place
        self.hint = hint

    def __str__(self) -> str:
        label = self.place.label() if self.place else ""
        lines = [f"{label}: {self.message}" if label else self.message]
        lines += self.place.excerpt() if self.place else []
        return "\n".join([*lines, f"hint: {self.hint}"] if self.hint else lines)


class ModelError(PonderError):
    """A model, or a file that should hold one, is wrong."""


class QuestionError(PonderError):
    """A question or its evidence is wrong."""


class DataError(PonderError):
    """A data set, or a file of a study, is wrong."""


class ImpossibleEvidence(PonderError):
    """The evidence has probability 0. `conflict` is a minimal set of findings that cannot hold together."""

    def __init__(self, message: str, conflict: Sequence[str] = (), hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.conflict = list(conflict)


class NotIdentifiable(PonderError):
    """The model, or the data that it was learnt from, do not determine this effect or counterfactual.

    `path` has the variables on a path that confounds the effect. `mechanism` is the variable whose chance
    mechanism the counterfactual hinges on, and `bounds` has the least and the most that the answer can be.
    Each is None where it does not apply.
    """

    def __init__(
        self,
        message: str,
        hint: str = "",
        path: list[str] | None = None,
        mechanism: str | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(message, hint=hint)
        self.path, self.mechanism, self.bounds = path, mechanism, bounds


class NotApplicable(PonderError):
    """A method does not apply to the question; the message is the reason."""


class TooLarge(PonderError):
    """The work would pass a limit of memory, time or size.

    `cost` is the memory that it would take in bytes, if that is known. `suggests_sampling` says that the hint
    advises an estimate from samples.
    """

    def __init__(
        self,
        message: str,
        place: Place | None = None,
        hint: str = "",
        cost: float | None = None,
        suggests_sampling: bool = False,
    ) -> None:
        super().__init__(message, place, hint)
        self.cost, self.suggests_sampling = cost, suggests_sampling


class MissingExtra(PonderError):
    """An optional library is not installed."""


def nearest(wrong: str, names: Iterable[str], count: int = 3) -> list[str]:
    """The names that look most like a misspelt one."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in names}
    return [by_folded[match] for match in get_close_matches(wrong[:100].casefold(), by_folded, count, 0.6)]


def one_of(name: object, names: Collection[str], noun: str) -> str:
    """The name, if it is among the names. Otherwise an error lists them."""
    if not isinstance(name, str) or name not in names:
        guess = "".join(f"did you mean {close}? " for close in nearest(str(name), names, 1))
        raise QuestionError(f"there is no {noun} {name}", hint=f"{guess}the {noun}s are {listing(names, 20)}")
    return name


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items joined by commas, the tail of a long list counted instead."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more"
    return ", ".join(texts)
