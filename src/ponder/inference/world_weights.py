"""What one part of a model weighs in one world, exactly."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import count

from ponder.core.expressions import ExactNumber, Expr, Likelihood, Value, World, evaluate
from ponder.core.model import (
    Branch,
    Dealt,
    Defined,
    Draw,
    Joint,
    NoisyMax,
    Potential,
    Spec,
    Table,
    Variable,
    exactly,
)
from ponder.core.numbers.decimals import as_weight, holds_reals
from ponder.core.numbers.number_types import FRACTIONS
from ponder.inference.relevance import Part, scope_of
from ponder.limits import MAX_LISTED_CELLS

Weigh = Callable[[World], ExactNumber]


def is_drawn(part: Part) -> bool:
    """Whether this is a distribution that no finite table holds."""
    return isinstance(part, Variable) and isinstance(part.cpd, (Draw, Branch))


def weigher(spec: Spec, part: Part) -> Weigh:
    if isinstance(part, Expr):
        return lambda world: int(bool(evaluate(part, world)))
    if isinstance(part, Likelihood):
        return lambda world: part.weights[part.states.index(world[part.name])]
    if isinstance(part, Variable) and isinstance(cpd := part.cpd, Defined):
        return lambda world: int(evaluate(cpd.expression, world) == world[part.name])
    places = [(name, dict[Value, int](zip(spec[name].states, count()))) for name in scope_of(part)]
    cell = cache(_cells(part))
    return lambda world: cell(tuple(place[world[name]] for name, place in places))


def _cells(part: Variable | Potential) -> Callable[[tuple[int, ...]], ExactNumber]:
    cpd = part.cpd if isinstance(part, Variable) else part
    if isinstance(cpd, Potential) or (isinstance(cpd, Table) and holds_reals(cpd.weights)):
        return lambda cell: as_weight(cpd.weights[cell])
    if isinstance(cpd, Joint):
        rows = dict(
            zip(map(tuple, cpd.rows.tolist()), cpd.weights if holds_reals(cpd.weights) else cpd.fractions)
        )
        return lambda cell: rows.get(cell, 0)
    if isinstance(cpd, Table) and cpd.weights.size <= MAX_LISTED_CELLS:
        return cpd.fractions.__getitem__  # which the table keeps for the next caller
    if isinstance(cpd, Table):
        total = cache(lambda row: sum(map(exactly, cpd.weights[row])))
        return lambda cell: exactly(cpd.weights[cell]) / total(cell[:-1])
    if isinstance(cpd, Dealt):
        return lambda cell: Fraction(int((left := cpd.left(cell[:-1]))[cell[-1]]), int(left.sum()))
    if isinstance(cpd, NoisyMax):
        is_real = any(map(holds_reals, (cpd.leak, *cpd.effects)))
        effects, leak = (list(cpd.effects), cpd.leak) if is_real else cpd.rows(FRACTIONS)

        def no_stronger(causes: tuple[int, ...], state: int) -> ExactNumber:
            rows = [leak, *(effect[cause] for effect, cause in zip(effects, causes))]
            return math.prod((sum(row[state:]) for row in rows), start=Fraction(1))

        return lambda cell: no_stronger(cell[:-1], cell[-1]) - no_stronger(cell[:-1], cell[-1] + 1)
    return lambda cell: 1
