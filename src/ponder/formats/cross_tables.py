"""A joint table of two variables, with one down the side and the other along the top."""

from __future__ import annotations

import re

from ponder.support.spreadsheet.cells import folded

TOTALS = ("total", "totals", "sum", "grandtotal")

Columns = dict[str, list[str]]


def _axes(corner: str, labels: list[str]) -> tuple[str, str, list[str]] | None:
    """The names of the side and the top, and the side's states: from `Cavity \\ Weather` in the corner, or
    from `Weather =` there and `Cavity = true` below it."""
    if len(names := [name.strip() for name in corner.split("\\")]) == 2 and all(names):
        return names[0], names[1], labels
    settings = [re.split(r" ?= ?", label, maxsplit=1) for label in labels]
    sides = {setting[0] for setting in settings}
    if corner.endswith("=") and len(sides) == 1 and all(len(setting) == 2 for setting in settings):
        return sides.pop(), corner.rstrip(" ="), [state for _, state in settings]
    return None


def unfolded(lines: list[int], columns: Columns) -> tuple[list[int], Columns] | None:
    """A row for each cell, if the corner says that this is a cross table. Margins are left out."""
    corner, *tops = columns
    rows = [row for row, label in enumerate(columns[corner]) if folded(label) not in TOTALS]
    tops = [top for top in tops if folded(top) not in TOTALS]
    axes = _axes(corner, [columns[corner][row] for row in rows])
    if axes is None or not rows or not tops or axes[0] == axes[1]:
        return None
    side, along, states = axes
    return [lines[row] for row in rows for _ in tops], {
        side: [state for state in states for _ in tops],
        along: tops * len(rows),
        f"P({side}, {along})": [columns[top][row] for row in rows for top in tops],
    }
