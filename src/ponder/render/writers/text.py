"""A document as text that lines up in a terminal, and cannot steer it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from unicodedata import east_asian_width

from ponder.core.documents.blocks import (
    Bar,
    Block,
    Chart,
    Details,
    Document,
    Equation,
    Figure,
    Grid,
    Heading,
    Inline,
    NumberedStep,
    plain,
    runs,
)
from ponder.core.documents.columns import column_widths

_LINE = 100
_DEEPEST = 8
_LONGEST_HUNG = 36  # a longer left side stands on a line of its own
_SHORTEST_UNHUNG = 16  # so does one longer than this, if a line would not fit beside it
_SIGN = re.compile(r"(?<![)⟩]) (?:[<>!]?=|[<>≈↔→]) |[=≈+−Σ] (?:[\d./%]+ × ){0,3}|[×|] |\bnot ")
_CALL = re.compile(r"(?<=\w)" + r"\((?:[^()]|" * 3 + r"\([^()]*+\)" + r")*+\)" * 3)  # its arguments
_LONGEST_UNBROKEN, _LONGEST_CALL = 36, 64
_GLUE = "\0"
_CHART = 20
_SHADES = "█░"


def write(document: Document) -> str:
    margin = "  " if document.title else ""
    lines = [*_wrapped(document.title, "", "    "), *_lines(document.blocks, margin, document.detail)]
    return "\n".join(lines) + "\n"


def printable(inline: Inline) -> str:
    words = plain(inline)
    return words if words.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in words)


def _lines(blocks: Sequence[Block], margin: str, detail: bool, fits: bool = False) -> Iterator[str]:
    """With `fits`, a table's cells are wrapped so that it fits the line."""
    for before, block in zip([None, *blocks], blocks):
        yield from [""] * isinstance(before, NumberedStep)
        match block:
            case Heading(text):
                yield from ("", printable(text))
            case Equation():
                yield from _equation(block, margin)
            case Grid():
                yield from [""] * isinstance(before, Grid) * fits
                yield from (margin + line for line in _grid(block, _LINE - len(margin) if fits else None))
            case Details(inner):
                yield from _lines(inner if detail else (), margin, detail, fits)
            case NumberedStep():
                yield from _steps(block, detail)
            case Figure():
                pass
            case _:
                yield from _wrapped(block, margin, margin)


def _wrapped(text: Inline, first: str, later: str) -> list[str]:
    """A line is not broken inside a short formula, claim, product or comparison, nor after a sign."""
    glued = "".join(map(_glued, runs(text)))
    room = max(_LINE, len(later) + 50)
    wrapper = textwrap.TextWrapper(room, first, later, break_on_hyphens=False, break_long_words=False)
    return [line.replace(_GLUE, " ") for line in wrapper.wrap(glued)]


def _glued(run: Inline) -> str:
    words = printable(run)
    if not isinstance(run, str) and len(words) <= _LONGEST_UNBROKEN:
        return words.replace(" ", _GLUE)
    return _CALL.sub(_glued_call, _SIGN.sub(lambda sign: sign[0].replace(" ", _GLUE), words))


def _glued_call(call: re.Match[str]) -> str:
    if len(call[0]) <= _LONGEST_CALL:
        return call[0].replace(" ", _GLUE)
    return f"({_CALL.sub(_glued_call, call[0][1:-1])})"


def _equation(equation: Equation, margin: str) -> Iterator[str]:
    left, lines = str(equation.left), [f"{sign} {line}" for sign, line in equation.lines]
    lines[-1] += equation.remark
    lines = [" ".join(lines)] if equation.is_short else lines
    fits = len(f"{margin}{left} ") + max(map(len, lines)) <= _LINE
    is_hung = len(left) <= _SHORTEST_UNHUNG or (fits and (len(lines) == 1 or len(left) <= _LONGEST_HUNG))
    hang = margin + " " * (len(left) + 1 if is_hung and len(left) <= _LONGEST_HUNG else 2)
    yield from _wrapped(f"{left} {lines.pop(0)}" if is_hung else left, margin, hang + "  ")
    for line in lines:
        yield from _wrapped(line, hang, hang + "  ")


def _steps(first: NumberedStep, detail: bool) -> Iterator[str]:
    was_brief = False
    for depth, step in first.walk():
        label = f"{'   ' * min(depth, _DEEPEST)}{step.number}. "
        margin, is_brief = " " * len(label), step.is_brief
        yield from [""] * (not (was_brief and is_brief))
        if was_brief := is_brief:
            reason = f"  ({step.title[0].lower()}{step.title[1:]})"
            yield from _wrapped((step.equation.inline, reason), label, margin + "  ")
            continue
        yield label + printable(step.title)
        for is_grid, blocks in groupby((*step.blocks, step.equation), lambda block: isinstance(block, Grid)):
            yield from _lines(list(blocks), margin + "  " * is_grid, detail, fits=True)


def _width(words: str) -> int:
    return len(words) if words.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in words)


def _grid(grid: Grid, room: int | None) -> Iterator[str]:
    """A table of figures needs no rule under its headings."""
    rows = [list(map(printable, row)) for row in (grid.headings, *grid.rows) if row]
    is_figures, head = grid.is_figures, int(bool(grid.headings))
    if room and not grid.chart:
        fitted = column_widths(grid, room)
        folded = [_folded(row, fitted) for row in rows]
        rows, head = [line for lines in folded for line in lines], head and len(folded[0])
    counted = [row if len(row) == len(is_figures) else row[:-1] for row in rows]
    widths = [max(_width(row[at]) for row in counted if at < len(row)) for at in range(len(is_figures))]
    if grid.headings and grid.labels is None and not grid.chart:
        rows.insert(head, ["─" * width * bool(heading) for heading, width in zip(grid.headings, widths)])
    beside = _chart(grid.chart) if grid.chart else [""] * len(rows)
    for row, bars in zip(rows, beside):
        pads = (" " * (width - _width(cell)) for cell, width in zip(row, widths))
        cells = (pad + cell if right else cell + pad for cell, pad, right in zip(row, pads, is_figures))
        yield "  ".join([*cells, bars]).rstrip()


def _folded(row: list[str], widths: list[int]) -> list[list[str]]:
    """The lines of a row whose cells are wrapped."""
    if len(row) < len(widths) or all(len(cell) <= width for cell, width in zip(row, widths)):
        return [row]
    cells = (
        textwrap.wrap(cell, max(width, 1), break_on_hyphens=False, break_long_words=False)
        for cell, width in zip(row, widths)
    )
    return list(map(list, zip_longest(*cells, fillvalue="")))


def _chart(chart: Chart) -> list[str]:
    """The legend, and then the bars of each row."""
    low, high = chart.reach

    def place(value: float) -> int:
        return round((value - low) / (high - low) * _CHART) if high > low else 0

    def drawn(bars: Sequence[Bar]) -> str:
        cells = [" "] * _CHART
        for bar in bars:
            start, end = sorted(map(place, bar[:2]))
            cells[start:end] = _SHADES[bar.second] * (end - start)
        cells.insert(place(chart.centre), "│")
        return "".join(cells)

    return ["  ".join(map(" ".join, zip(_SHADES, chart.legend))), *map(drawn, chart.bars)]
