"""What a document is made of. Every string in it is plain text, which each writer escapes for itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ponder.core.documents.mathematics import Math, Relation

# Words, mathematics, or several of them in a row: ("The count is ", Application("binomial", (n, p)), ".")
Inline = str | Math | tuple["Inline", ...]

_LONGEST_BRIEF_WORKING, _LONGEST_ONE_LINE = 40, 72


def runs(inline: Inline) -> list[str | Math]:
    """The words and the formulas in order."""
    return [run for part in inline for run in runs(part)] if isinstance(inline, tuple) else [inline]


def plain(inline: Inline) -> str:
    return "".join(map(str, runs(inline)))


@dataclass(eq=False, repr=False)
class Heading:
    text: Inline


@dataclass(eq=False, repr=False)
class Equation:
    """A chain of equalities: `left`, then each line after its sign, and a remark on the last."""

    left: Math
    lines: Sequence[tuple[str, Math]]
    remark: str = ""

    @property
    def inline(self) -> Inline:
        chain = self.left
        for sign, line in self.lines:
            chain = Relation(chain, sign, line)
        return chain, self.remark

    @property
    def is_mixed(self) -> bool:
        """Whether decimals lead to a fraction, so that one line would have both."""
        *working, (_, last) = self.lines
        return isinstance(last, Relation) and any(not set(str(line)).isdisjoint(".%") for _, line in working)

    @property
    def is_short(self) -> bool:
        """Whether all that follows the left side reads better on one line."""
        right = sum(len(str(line)) + 3 for _, line in self.lines)
        fits = right <= _LONGEST_BRIEF_WORKING or len(plain(self.inline)) <= _LONGEST_ONE_LINE
        return len(self.lines) == 1 or (fits and not self.is_mixed)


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


@dataclass(eq=False, repr=False)
class Grid:
    """A table, which may have no headings. The last cell of a short row runs on.

    With `labels`, so many columns hold words, and the rest hold figures that are aligned right.
    """

    headings: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    labels: int | None = None
    chart: Chart | None = None

    @property
    def is_figures(self) -> list[bool]:
        """For each column, whether it is aligned right."""
        count = max(map(len, (self.headings, *self.rows)))
        return [self.labels is not None and place >= self.labels for place in range(count)]


@dataclass(eq=False, repr=False)
class Figure:
    """`draw` gives SVG, and only a format that shows pictures calls it. The words must stand without it."""

    draw: Callable[[], str]
    is_for_print: bool = True


@dataclass(eq=False, repr=False)
class Details:
    """What is shown only on request."""

    blocks: Sequence[Block]


@dataclass(eq=False, repr=False)
class NumberedStep:
    """A step of an argument: its reasons, what they come to, and the steps that it is first to use."""

    number: int
    title: str
    blocks: Sequence[Block]
    equation: Equation
    parts: Sequence[NumberedStep] = ()

    @property
    def is_brief(self) -> bool:
        """Whether it fits on one line."""
        has_more = self.parts or any(not isinstance(b, Figure) or b.is_for_print for b in self.blocks)
        length = sum(len(str(line)) for _, line in self.equation.lines[:-1])
        return not (has_more or self.equation.is_mixed) and length < _LONGEST_BRIEF_WORKING

    def walk(self, depth: int = 0) -> Iterator[tuple[int, NumberedStep]]:
        yield depth, self
        for part in self.parts:
            yield from part.walk(depth + 1)


# What is inline stands for a paragraph.
Block = Inline | Heading | Equation | Grid | Figure | Details | NumberedStep


class Document(NamedTuple):
    """A derivation's title is its answer. With `detail`, the `Details` are shown."""

    title: Inline
    blocks: Sequence[Block]
    kind: Literal["report", "derivation"] = "report"
    detail: bool = False
