"""The rules of probability: complement, inclusion-exclusion, product and chain; and linearity of means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from ponder.core.derivations.formulas import add, const, multiply, subtract, use
from ponder.core.expressions import Call, Expr, Question, conjoin, conjuncts, names_in, negate
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Move, assume, conclusion_of

_MOST_INCLUDED = 4
_MOST_CHAINED = 200
_SMALLEST_ROUNDED_DIFFERENCE = 1e-3


def propose(goal: Question, context: Context) -> Iterator[Move]:
    moves = _linearity(goal, context) if goal.kind == "expectation" else _connectives(goal, context)
    first = next(moves, None)
    if first is None:
        raise NotApplicable("in floating point the subtraction would lose this answer's digits")
    yield first
    yield from moves


def _connectives(goal: Question, context: Context) -> Iterator[Move]:
    match conclusion_of(goal):
        case Call("and", parts) if len(parts) <= _MOST_CHAINED:
            yield _chain(goal, parts, context)
        case Call("or", parts):
            if _may_subtract(goal, context):
                if len(parts) <= _MOST_INCLUDED:
                    yield _inclusion_exclusion(goal, parts, context)
                yield _complement(goal, conjoin(map(negate, parts)), context)
        case Call("implies", (premise, consequence)):
            if _may_subtract(goal, context):
                yield _complement(goal, conjoin([premise, negate(consequence)]), context)
        case conclusion if context.forced or _is_denial(conclusion):
            if _may_subtract(goal, context):
                yield _complement(goal, negate(conclusion), context)
        case _:
            raise NotApplicable("the conclusion is not built with not, and, or or implies")


def _is_denial(proposition: Expr) -> bool:
    return isinstance(proposition, Call) and proposition.op == "not"


def _may_subtract(goal: Question, context: Context) -> bool:
    if context.numbers.is_exact and context.spec.is_finite and not context.is_rounded(goal):
        return True
    value = context.value(goal)
    return isinstance(value, Fraction) or abs(value) > _SMALLEST_ROUNDED_DIFFERENCE


def _complement(goal: Question, opposite: Expr, context: Context) -> Move:
    """P(A) = 1 - P(not A)."""
    return Move("rules.complement", 2, (context.chance(opposite, goal.premise),), subtract(const(1), use(0)))


def _inclusion_exclusion(goal: Question, parts: Sequence[Expr], context: Context) -> Move:
    """P(A or B) = P(A) + P(B) - P(A and B), and so on for more."""
    overlaps = [overlap for size in range(1, len(parts) + 1) for overlap in combinations(parts, size)]
    formula = use(0)
    for place, overlap in enumerate(overlaps[1:], 1):
        formula = (add if len(overlap) % 2 else subtract)(formula, use(place))
    goals = tuple(context.chance(conjoin(overlap), goal.premise) for overlap in overlaps)
    return Move("rules.inclusion-exclusion", 0.5, goals, formula)


def _chain(goal: Question, parts: Sequence[Expr], context: Context) -> Move:
    """P(A and B and ...) = P(A) P(B | A) ..., causes first. It ends early at a factor of 0."""
    rank = {variable.name: place for place, variable in enumerate(context.spec.parents_first)}
    ordered = sorted(
        conjuncts(conjoin(parts)), key=lambda p: max(map(rank.__getitem__, names_in(p)), default=0)
    )
    goals, premise = [], goal.premise
    ends_early = context.never(conjoin(parts), premise)
    for part in ordered:
        goals.append(context.chance(part, premise))
        if ends_early and context.never(part, premise):
            break
        premise = assume(premise, part)
    independent = all(set(step.premise.findings) <= set(goal.premise.findings) for step in goals)
    formula = multiply(*map(use, range(len(goals))))
    return Move("rules.chain", 1, tuple(goals), formula, shown={"independent": independent})


def _linearity(goal: Question, context: Context) -> Iterator[Move]:
    """E(X + Y) = E(X) + E(Y), and the mean of a count is the sum of the probabilities."""
    target = goal.targets[0]
    if (
        not isinstance(target, Call)
        or target.op not in ("+", "-", "count")
        or len(target.args) > _MOST_CHAINED
    ):
        raise NotApplicable("the quantity is not a sum, a difference or a count")
    goals = tuple(
        context.chance(term, goal.premise)
        if target.op == "count"
        else context.trim(goal._replace(targets=(term,)))
        for term in target.args
    )
    terms = list(map(use, range(len(goals))))
    formula, signs = (subtract(*terms), [1, -1]) if target.op == "-" else (add(*terms), [1] * len(terms))
    if target.op == "count" or _may_subtract(goal, context):
        yield Move("rules.linearity", 1, goals, formula, {"signs": signs})
