"""Everything that Ponder raises on purpose."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
    """A fault in what was given or asked, with its place and a hint where there is one."""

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
    """A table of cases or trials is wrong."""


class ImpossibleEvidence(PonderError):
    """The premise has probability 0. `conflict` is a minimal set of findings that cannot hold together."""

    def __init__(self, message: str, conflict: Sequence[str] = (), hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.conflict = list(conflict)


class NotApplicable(PonderError):
    """A method does not apply to the question; the message is the reason."""


class TooLarge(PonderError):
    """The work would pass a limit. `cost` is the estimate in bytes, where there is one.

    `suggests_sampling` says that the hint advises samples, which not every job can use.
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
        self.cost = cost
        self.suggests_sampling = suggests_sampling


class MissingExtra(PonderError):
    """An optional library is not installed."""


def nearest(wrong: str, names: Iterable[str], count: int = 3) -> list[str]:
    """The names that look most like a misspelt one."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in names}
    return [by_folded[match] for match in get_close_matches(wrong[:100].casefold(), by_folded, count, 0.6)]


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items joined by commas, the tail of a long list counted instead."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return ", ".join(texts[:most]) + f" and {len(texts) - most:,} more"
    return ", ".join(texts)
