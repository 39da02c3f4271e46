"""How wide a table's columns are, when the table has to fit a page."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.core.documents.blocks import Grid, Inline, plain

GAP = 2  # characters between columns
_NARROWEST_WRAPPED, _NARROWEST_HEADING = 24, 10


def _lengths(grid: Grid) -> list[tuple[int, int]]:
    """For each column, the width that it would like and the least that it can be wrapped to."""
    count, lengths = len(grid.is_figures), []
    for at in range(count):
        heading = plain(grid.headings[at]) if at < len(grid.headings) else ""
        cells = [plain(row[at]) for row in grid.rows if at < len(row) - (len(row) < count)]
        longest = max(map(len, cells), default=0)
        word = max((len(word) for text in (heading, *cells) for word in text.split()), default=0)
        least = max(word, min(longest, _NARROWEST_WRAPPED), min(len(heading), _NARROWEST_HEADING))
        lengths.append((max(longest, len(heading)), least))
    return lengths


def column_widths(grid: Grid, room: int) -> list[int]:
    """In characters. Headings are wrapped first, and then the widest cells."""
    lengths = _lengths(grid)
    widths = [wanted for wanted, _ in lengths]
    cells = [wanted for wanted, _ in _lengths(Grid([""] * len(grid.headings), grid.rows))]
    for floors in ([max(cell, least) for cell, (_, least) in zip(cells, lengths)], [n for _, n in lengths]):
        while sum(widths) + GAP * (len(widths) - 1) > room:
            loose = [at for at, floor in enumerate(floors) if widths[at] > floor]
            if not loose:
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def panels(grid: Grid, room: int) -> list[Grid]:
    """A table with too many columns as several, one below another, each of which repeats the first column.
    The rows are numbered if that does not tell them apart."""
    parts = _split(grid, room)
    if len(parts) == 1 or len({plain(row[0]) for row in grid.rows if row}) == len(grid.rows):
        return parts
    count = len(grid.is_figures)
    rows = [[str(number), *row] if len(row) == count else row for number, row in enumerate(grid.rows, 1)]
    headings = ["row", *grid.headings] if grid.headings else []
    return _split(Grid(headings, rows, None if grid.labels is None else grid.labels + 1), room)


def _split(grid: Grid, room: int) -> list[Grid]:
    least = [width + GAP for _, width in _lengths(grid)]
    groups: list[list[int]] = [[0]]
    for at in range(1, len(least)):
        if len(groups[-1]) > 1 and sum(least[each] for each in (*groups[-1], at)) > room + GAP:
            groups.append([0])
        groups[-1].append(at)
    if len(groups) == 1 or grid.chart:
        return [grid]

    def picked(row: Sequence[Inline], group: list[int]) -> list[Inline]:
        return [row[at] for at in group if at < len(row)]

    return [
        Grid(
            picked(grid.headings, group),
            [picked(row, group) for row in grid.rows],
            None if grid.labels is None else sum(at < grid.labels for at in group),
        )
        for group in groups
    ]
