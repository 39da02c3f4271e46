"""Text that lines up in a terminal, and cannot steer it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width


def printable(words: str) -> str:
    return words if words.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in words)


def width(words: str) -> int:
    return len(words) if words.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in words)


def aligned(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A table with a rule under its headings. The last cell of a short row runs on."""
    table = [list(map(printable, row)) for row in (headings, *rows)]
    counted = [row if len(row) == len(headings) else row[:-1] for row in table]
    widths = [max(width(row[at]) for row in counted if at < len(row)) for at in range(len(headings))]
    table.insert(1, ["─" * room for room in widths])
    return [
        "  ".join(cell + " " * (room - width(cell)) for cell, room in zip(row, widths)).rstrip()
        for row in table
    ]
