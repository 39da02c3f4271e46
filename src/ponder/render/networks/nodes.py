"""What stands in a drawing: a card for a variable or a utility, a board for a family on a grid."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ponder.model import Variable
from ponder.render.networks.layout import Point

Role = Literal["chance", "definition", "choice", "utility"]
Cell = tuple[int, int]

_GRID_MEMBER = re.compile(r"(.+)\[(-?\d{1,9}),(-?\d{1,9})\]")
_LONGEST_SIDE = 64


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    role: Role = "chance"
    states: tuple[str, ...] = ()
    label: str = ""
    position: Point | None = None


@dataclass(frozen=True, eq=False)
class Board:
    """`name[x,y]` stands in column x from the left and row y from the bottom."""

    name: str
    columns: range
    rows: range
    cells: dict[Cell, Variable]


Node = Card | Board


def find_boards(variables: Sequence[Variable]) -> list[Board]:
    """Families with two whole-number indices. One that lies within a larger one is drawn on the same grid."""
    families: dict[str, dict[Cell, Variable]] = defaultdict(dict)
    for variable in variables:
        if variable.kind == "finite" and (member := _GRID_MEMBER.fullmatch(variable.name)):
            families[member[1]][int(member[2]), int(member[3])] = variable
    boards: list[Board] = []
    for name, cells in sorted(families.items(), key=lambda family: -len(family[1])):
        columns, rows = (range(min(axis), max(axis) + 1) for axis in zip(*cells))
        host = next((b for b in boards if all(x in b.columns and y in b.rows for x, y in cells)), None)
        if host:
            boards.append(Board(name, host.columns, host.rows, cells))
        elif all(2 <= len(side) <= _LONGEST_SIDE for side in (columns, rows)):
            boards.append(Board(name, columns, rows, cells))
    return boards
