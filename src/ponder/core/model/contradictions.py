"""Seeing that a proposition cannot hold, without weighing any worlds.

One that only compares variables with one another depends on the order of their values alone, so k variables
need only k values each, however many sides the dice have. The methods and the checker both rely on this.
"""

from __future__ import annotations

import math
from collections.abc import Container
from contextlib import suppress
from itertools import combinations, product

from ponder.core.expressions import COMPARISONS, Call, Const, Expr, Premise, Var, evaluate, names_in
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model.cpds import Branch, Draw
from ponder.core.model.spec import Spec
from ponder.errors import QuestionError

_MOST_COMPARED = 5
_MOST_UNFOLDED = 50
_FEW_WORLDS = 64


def unfold(spec: Spec, expression: Expr, premise: Premise) -> Expr:
    """The expression with its definitions expanded, as far as it stays short."""
    return expand_definitions(expression, spec.definitions, most=_MOST_UNFOLDED, kept=premise.intervened)


def _is_value(term: Expr) -> bool:
    extreme = isinstance(term, Call) and term.op in ("min", "max")
    return isinstance(term, Var) or (extreme and all(map(_is_value, term.operands)))


def _only_compares(part: Expr) -> bool:
    if isinstance(part, Call):
        compares_values = part.op in COMPARISONS and all(map(_is_value, part.args))
        return compares_values or all(map(_only_compares, part.args))
    return isinstance(part, Const)


def never_by_logic(spec: Spec, proposition: Expr) -> bool:
    """True if the proposition's variables have few combinations of states, and it fails in each."""
    states = {name: spec[name].states for name in names_in(proposition)}
    if not 0 < math.prod(map(len, states.values())) <= _FEW_WORLDS:
        return False
    with suppress(QuestionError):
        return not any(evaluate(proposition, dict(zip(states, row))) for row in product(*states.values()))
    return False


def never_by_order(spec: Spec, proposition: Expr, premise: Premise, known: Container[str]) -> bool:
    """True if no ordering of the variables allows both the proposition and the findings. Two continuous
    variables never tie, unless the premise makes one `known`."""
    claim = unfold(spec, proposition, premise)
    names = names_in(claim)
    if len(names) > _MOST_COMPARED or not _only_compares(claim):
        return False
    findings = [unfold(spec, finding, premise) for finding in spec.findings(premise)]
    conditions = [claim, *(f for f in findings if _only_compares(f) and set(names_in(f)) <= set(names))]
    continuous = [
        name
        for name in names
        if spec[name].kind == "real" and isinstance(spec[name].cpd, (Draw, Branch)) and name not in known
    ]
    for ranks in product(range(len(names)), repeat=len(names)):
        world = dict(zip(names, ranks))
        tied = any(world[one] == world[other] for one, other in combinations(continuous, 2))
        if not tied and all(evaluate(condition, world) for condition in conditions):
            return False
    return True
