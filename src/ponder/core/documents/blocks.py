"""What a report is made of. Every string in it is plain text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.numbers.numerals import fraction_text


class Heading(NamedTuple):
    words: str


class Note(NamedTuple):
    words: str


class Bar(NamedTuple):
    """A stretch of a chart's axis, in the first colour or the second."""

    start: float
    end: float
    second: bool = False


class Chart(NamedTuple):
    """Some bars for each row of a grid, around a line at `centre`. `legend` explains the two colours."""

    bars: Sequence[Sequence[Bar]]
    centre: float
    axis: str
    legend: tuple[str, ...] = ()

    @property
    def reach(self) -> tuple[float, float]:
        ends = [self.centre, *(end for row in self.bars for bar in row for end in bar[:2])]
        return min(ends), max(ends)


class Grid(NamedTuple):
    """A table whose first `labels` columns are words, and the rest numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    chart: Chart | None = None


Block = Heading | Note | Grid


class Report(NamedTuple):
    title: str
    blocks: list[Block]


def figure(number: float | Fraction | None, digits: int = 4, signed: bool = False) -> str:
    """A number to some significant digits. One that is not 1 never reads as 1."""
    if number is None:
        return "-"
    sign = "+" if signed and number > 0 else ""
    if isinstance(number, Fraction):
        return sign + fraction_text(number)
    if math.isinf(number):
        return f"{sign}∞" if number > 0 else "-∞"
    if 10**digits <= abs(number) < 1e15:
        return f"{sign}{number:.0f}"
    while 1 - 1e-12 > number > 0.5 and f"{number:.{digits}g}" == "1":
        digits += 1
    return f"{sign}{number + 0.0:.{digits}g}"


def caveats(kind: str) -> list[Block]:
    sentences = {
        "numerical": "These figures come from numerical integration.",
        "estimate": "These figures are estimates, from sampling.",
    }
    return [Note(sentences[kind])] if kind in sentences else []
