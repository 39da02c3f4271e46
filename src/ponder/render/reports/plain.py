"""A report as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from ponder.core.documents.blocks import Bar, Block, Chart, Grid, Heading, Report
from ponder.render.terminal import printable, width

_LINE = 100
_CHART = 20
_SHADES = "█░"


def _drawn(bars: Sequence[Bar], chart: Chart, low: float, high: float) -> str:
    def place(value: float) -> int:
        return round((value - low) / (high - low) * _CHART) if high > low else 0

    cells = [" "] * _CHART
    for bar in bars:
        start, end = sorted(map(place, bar[:2]))
        cells[start:end] = _SHADES[bar.second] * (end - start)
    cells.insert(place(chart.centre), "│")
    return "".join(cells)


def grid_lines(grid: Grid) -> list[str]:
    rows = [list(map(printable, row)) for row in (grid.headings, *grid.rows)]
    widths = [max(map(width, column)) for column in zip(*rows)]
    for row in rows:
        for place, (cell, widest) in enumerate(zip(row, widths)):
            room = " " * (widest - width(cell))
            row[place] = cell + room if place < grid.labels else room + cell
    if grid.chart:
        reach = grid.chart.reach
        rows[0].append("  ".join(f"{shade} {words}" for shade, words in zip(_SHADES, grid.chart.legend)))
        for row, bars in zip(rows[1:], grid.chart.bars):
            row.append(_drawn(bars, grid.chart, *reach))
    return [("  " + "  ".join(row)).rstrip() for row in rows]


def _lines(block: Block) -> list[str]:
    if isinstance(block, Grid):
        return grid_lines(block)
    words = printable(block.words)
    if isinstance(block, Heading):
        return ["", words]
    return textwrap.wrap(words, _LINE, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def write_text(report: Report) -> str:
    return "\n".join([printable(report.title), *(line for block in report.blocks for line in _lines(block))])
