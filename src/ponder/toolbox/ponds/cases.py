"""Reasoning by cases on a pond: by the piece of rock that each beetle is on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.formulas import add, multiply, use
from ponder.core.derivations.narration import numeral
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.mathematics import Addition, Math
from ponder.core.expressions import Call, Const, Question, Var, show_name
from ponder.core.model import Spec
from ponder.core.numbers.number_types import FRACTIONS
from ponder.core.regions import Region, box
from ponder.core.regions.points import where
from ponder.errors import NotApplicable
from ponder.inference.geometry.lines import Line, cut
from ponder.inference.geometry.placements import Setting, is_small, setting_of
from ponder.limits import MAX_CASE_CORNERS
from ponder.toolbox.moves import Context, Move, texts
from ponder.toolbox.ponds.canvas import INK, PondPicture

# For each beetle. More are worth reading only when cases are asked for by name.
_FEW_PIECES, _MOST_PIECES = 3, 6
_LONGEST_NAME = 40


class Case(NamedTuple):
    """`likelihood` is the probability of the premise within the case, and `weight` the case's posterior."""

    pieces: dict[str, Region]
    prior: Fraction
    likelihood: Fraction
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
    formula = add(*(multiply(Const(case.weight), use(index)) for index, case in enumerate(possible)))
    effort = 2 + sum(part.corners for parts in pieces.values() for part in parts) / 16
    yield Move(RockCases(pieces, cases), formula, goals, effort)


@dataclass
class RockCases(Rule):
    """P(A | E) = Σ P(case | E) P(A | E, case), where a case puts each beetle on one piece of its rock."""

    name = "cases.rocks"
    pieces: dict[str, list[Region]]
    cases: list[Case]

    def witness(self) -> Witness:
        pieces = {name: texts(parts) for name, parts in self.pieces.items()}
        return {"pieces": pieces, "weights": [write_number(case.weight) for case in self.cases]}

    def answered(self, step: Step) -> list[tuple[Case, Math | None]]:
        """A case of weight 0 has no answer."""
        answers = iter(step.uses)
        return [(case, numeral(next(answers).number) if case.weight else None) for case in self.cases]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        cases, beetles = self.answered(step), list(map(show_name, self.pieces))
        text = (
            f"There are {len(cases)} cases, by the piece of rock under {' and '.join(beetles)}. A case's "
            "weight is its prior, from the areas, times the chance of the premise in it, scaled so that the "
            "weights add up to 1." + " A case of weight 0 needs no answer." * (len(step.uses) < len(cases))
        )
        rows: list[list[Inline]] = [
            [str(number), *map(_piece_name, case.pieces.values()), *map(numeral, case[1:]), answer or "-"]
            for number, (case, answer) in enumerate(cases, 1)
        ]
        grid = Grid(["case", *beetles, "prior", "premise", "weight", "answer"], rows)
        total = Addition([numeral(case.weight) * answer for case, answer in cases if answer])
        return Narration("Cases", text, grid, working=[total])

    def mark(self, pond: PondPicture) -> list[str]:
        for piece in dict.fromkeys(piece for case in self.cases for piece in case.pieces.values()):
            pond.canvas.rock(piece, "none", INK)
        pond.beetles(pond.example())
        return []


def _piece_name(piece: Region) -> str:
    corners = where(piece.bounds[:2]), where(piece.bounds[2:])
    return str(piece) if len(str(piece)) <= _LONGEST_NAME else "the piece from {} to {}".format(*corners)


def _findings(case: Case) -> Iterator[Call]:
    return (Call("inside", (Var(name), Const(piece))) for name, piece in case.pieces.items())


def _weighed(setting: Setting, pieces: dict[str, list[Region]]) -> list[Case]:
    cases = []
    for chosen in product(*pieces.values()):
        placed = dict(zip(pieces, chosen))
        prior = Fraction(prod(Fraction(piece.area, setting.rocks[n].area) for n, piece in placed.items()))
        likelihood = Fraction(sum(setting.chances(FRACTIONS, setting.rocks | placed)))
        cases.append(Case(placed, prior, likelihood, prior * likelihood))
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
