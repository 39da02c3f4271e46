"""A joint table of two variables, with one down the side and the other along the top."""

from __future__ import annotations

import re

Columns = dict[str, list[str]]


def _axes(corner: str, labels: list[str]) -> tuple[str, str, list[str]] | None:
    """The names of the side and the top, and the side's states: from `Cavity \\ Weather` in the corner, or
    from `Weather =` there and `Cavity = true` below it."""
    if len(names := [name.strip() for name in corner.split("\\")]) == 2 and all(names):
        return names[0], names[1], labels
    settings = [re.split(r" ?= ?", label, maxsplit=1) for label in labels]
    sides = {setting[0] for setting in settings if len(setting) == 2}
    if corner.endswith("=") and len(sides) == 1:
        return sides.pop(), corner.rstrip(" ="), [setting[-1] for setting in settings]
    return None


def unfolded(lines: list[int], columns: Columns) -> tuple[list[int], Columns] | None:
    """A row for each cell, if the corner says that this is a cross table."""
    corner, *tops = columns
    axes = _axes(corner, columns[corner])
    if axes is None or axes[0] == axes[1]:
        return None
    side, along, states = axes
    return [line for line in lines for _ in tops], {
        side: [state for state in states for _ in tops],
        along: tops * len(lines),
        f"P({side}, {along})": [cell for row in zip(*map(columns.__getitem__, tops)) for cell in row],
    }
