"""Cases by piece of rock: P(A | E) = Σ P(case | E) P(A | E, case)."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

from ponder.core.derivations import write_number
from ponder.core.derivations.formulas import add, const, multiply, use
from ponder.core.expressions import Call, Const, Question, Var
from ponder.core.numbers.number_types import FRACTIONS
from ponder.core.regions import Region, box
from ponder.errors import NotApplicable
from ponder.inference.geometry.lines import Line, cut
from ponder.inference.geometry.placements import Setting, is_small, setting_of
from ponder.limits import MAX_CASE_CORNERS
from ponder.toolbox.moves import Context, Move

# For each beetle. More are worth reading only when cases are asked for by name.
_FEW_PIECES, _MOST_PIECES = 3, 6


class Case(NamedTuple):
    """`share` is its probability beforehand, `fit` that of the premise within it, `weight` its own after."""

    pieces: dict[str, Region]
    share: Fraction
    fit: Fraction
    weight: Fraction


def propose(goal: Question, context: Context) -> Iterator[Move]:
    setting = setting_of(goal, context.spec)
    corners = max((rock.corners for rock in setting.rocks.values()), default=0)
    if corners > MAX_CASE_CORNERS or not (context.forced or is_small(context.spec)):
        raise NotApplicable(f"the pieces of a rock with {corners:,} corners are too long to write out")
    most = _MOST_PIECES if context.forced else _FEW_PIECES
    pieces = {name: _natural_pieces(rock, most) for name, rock in setting.rocks.items()}
    if context.forced and all(len(parts) == 1 for parts in pieces.values()):
        pieces = {name: _halves(rock) for name, rock in setting.rocks.items()}
    pieces = {name: parts for name, parts in pieces.items() if len(parts) > 1}
    if not pieces:
        raise NotApplicable("the rock does not fall into a few separate parts or upright rectangles")
    cases = _weighed(setting, pieces)
    possible = [case for case in cases if case.weight]
    goals = tuple(goal._replace(premise=goal.premise.assuming(*_findings(case))) for case in possible)
    yield Move(
        "cases.rocks",
        2 + sum(part.corners for parts in pieces.values() for part in parts) / 16,
        goals,
        add(*(multiply(const(case.weight), use(index)) for index, case in enumerate(possible))),
        {
            "pieces": {name: list(map(str, parts)) for name, parts in pieces.items()},
            "weights": [write_number(case.weight) for case in cases],
        },
        {"cases": cases},
    )


def _findings(case: Case) -> Iterator[Call]:
    return (Call("inside", (Var(name), Const(piece))) for name, piece in case.pieces.items())


def _weighed(setting: Setting, pieces: dict[str, list[Region]]) -> list[Case]:
    cases = []
    for chosen in product(*pieces.values()):
        placed = dict(zip(pieces, chosen))
        share = prod(
            (Fraction(piece.area, setting.rocks[name].area) for name, piece in placed.items()),
            start=Fraction(1),
        )
        fit = Fraction(sum(setting.chances(FRACTIONS, setting.rocks | placed)))
        cases.append(Case(placed, share, fit, share * fit))
    total = sum(case.weight for case in cases)
    return [case._replace(weight=case.weight / total) for case in cases]


def _natural_pieces(rock: Region, most: int) -> list[Region]:
    """Separate rocks, or else the cells of the grid through the corners of a rock with upright sides."""
    if 1 < len(rock.parts) <= most:
        return list(rock.parts)
    run, rise = rock.edges[:, 1] - rock.edges[:, 0]
    if rock.corners <= 4 * most and not (run * rise).any():
        xs, ys = (sorted({point[axis] for ring in rock.rings for point in ring}) for axis in (0, 1))
        grid = (
            box((west, south), (east, north)) for west, east in pairwise(xs) for south, north in pairwise(ys)
        )
        cells = [cell for cell in grid if rock.contains(cell.centre)]
        if len(cells) <= most and sum(cell.area for cell in cells) == rock.area:
            return cells
    return [rock]


def _halves(rock: Region) -> list[Region]:
    return [half for half in cut(rock, Line(1, 0, -rock.centre[0])) if half]
