"""What stands in a drawing: a card for a variable or a utility, a board for a family on a grid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ponder.core.model import Spec, Variable
from ponder.language import grid_families
from ponder.limits import MAX_DRAWN_NODES
from ponder.render.networks.layout import Point

Role = Literal["chance", "definition", "choice", "utility"]
Cell = tuple[int, int]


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


def find_boards(spec: Spec) -> list[Board]:
    boards = []
    for name, grid in grid_families(spec).items():
        columns, rows = range(1, grid.width + 1), range(1, grid.height + 1)
        if len(columns) * len(rows) <= MAX_DRAWN_NODES:
            members = {(x, y): spec.by_name.get(f"{name}[{x},{y}]") for x in columns for y in rows}
            cells = {cell: variable for cell, variable in members.items() if variable and not variable.hidden}
            if cells and all(variable.states for variable in cells.values()):
                boards.append(Board(name, columns, rows, cells))
    return boards
