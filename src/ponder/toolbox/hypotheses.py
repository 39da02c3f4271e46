"""Rival hypotheses: the exclusive and exhaustive propositions among which a normalisation shares out 1."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from ponder.core.derivations.formulas import add, const, divide
from ponder.core.expressions import Call, Expr, Is, Question, Var, conjoin, negate
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.limits import MAX_CASES
from ponder.toolbox.moves import Context, conclusion_of

_FEW_STATES = 6


class Hypotheses(NamedTuple):
    """`outcomes[i]` is the value that what is asked takes when `propositions[i]` holds."""

    propositions: tuple[Expr, ...]
    outcomes: tuple[Any, ...]


def states_of(spec: Spec, names: Sequence[str]) -> Hypotheses:
    """One proposition for each combination of the variables' states."""
    for name in names:
        if not spec[name].states:
            raise NotApplicable(f"{name} has too many values to take one by one")
    if (count := math.prod(len(spec[name].states) for name in names)) > MAX_CASES:
        raise NotApplicable(f"there would be {count:,} cases, and the limit is {MAX_CASES}")
    rows = list(product(*(spec[name].states for name in names)))
    propositions = tuple(conjoin(Is(name, (state,)) for name, state in zip(names, row)) for row in rows)
    return Hypotheses(propositions, tuple(row if len(names) > 1 else row[0] for row in rows))


def hypotheses_of(goal: Question, context: Context) -> Hypotheses:
    spec = context.spec
    if goal.kind == "distribution":
        names = [target.name for target in goal.targets if isinstance(target, Var)]
        if len(set(names)) < len(goal.targets):
            raise NotApplicable("it finds the distribution of distinct variables, not of expressions")
        return states_of(spec, names)
    match conclusion := conclusion_of(goal):
        case Is(name, states) | Call("not", (Is(name, states),)) if len(spec[name].states) <= _FEW_STATES:
            rivals, denied = states_of(spec, [name]), isinstance(conclusion, Call)
            return rivals._replace(outcomes=tuple((state in states) != denied for state in rivals.outcomes))
    return Hypotheses((conclusion, negate(conclusion)), (True, False))


def normalised(goal: Question, rivals: Hypotheses, terms: Mapping[int, Expr]) -> Expr | dict[Any, Expr]:
    """Each rival's term over the sum of them all. A rival without a term has probability 0."""
    total = add(*terms.values())
    if goal.kind == "probability":
        return divide(add(*(term for place, term in terms.items() if rivals.outcomes[place])), total)
    return {
        outcome: divide(terms[place], total) if place in terms else const(0)
        for place, outcome in enumerate(rivals.outcomes)
    }
