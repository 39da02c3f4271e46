"""The rules of probability: complement, inclusion-exclusion, product and chain; and linearity of means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import add, multiply, subtract
from ponder.core.expressions import Call, Const, Expr, Question, conjoin, conjuncts, names_in, negate
from ponder.core.model import Dealt, Spec
from ponder.core.model.contradictions import never_by_logic
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Move, Subgoals, assume, conclusion_of

_MOST_INCLUDED, _MOST_ADDED = 4, 8
_MOST_CHAINED = 200
_SMALLEST_ROUNDED_DIFFERENCE = 1e-3


def propose(goal: Question, context: Context) -> Iterator[Move]:
    moves = _linearity(goal, context) if goal.kind == "expectation" else _connectives(goal, context)
    first = next(moves, None)
    if first is None:
        raise NotApplicable("it needs a subtraction, which would lose this answer's digits in floating point")
    yield first
    yield from moves


def _connectives(goal: Question, context: Context) -> Iterator[Move]:
    match conclusion_of(goal):
        case Call("and", parts) if len(parts) <= _most_chained(goal, context):
            yield _causes_first(goal, parts, context)
        case Call("or", parts):
            pairs = map(conjoin, combinations(parts, 2))
            if len(parts) <= _MOST_ADDED and all(_is_contradiction(pair, context.spec) for pair in pairs):
                P = Subgoals(context, goal.premise)
                yield P.move(Addition(), add(*map(P, parts)), effort=0.5)
            elif len(parts) <= _MOST_INCLUDED and _may_subtract(goal, context):
                yield _inclusion_exclusion(goal, parts, context)
            yield from complement(goal, conjoin(map(negate, parts)), context)
        case Call("implies", (premise, consequence)):
            yield from complement(goal, conjoin([premise, negate(consequence)]), context)
        case conclusion if context.forced or _is_denial(conclusion):
            yield from complement(goal, negate(conclusion), context)
        case _:
            raise NotApplicable("the conclusion is not built with not, and, or or implies")


def _most_chained(goal: Question, context: Context) -> int:
    """Every card of a deal bears on every other, so a long chain has factors as hard as the whole."""
    is_dealt = any(isinstance(context.spec[name].cpd, Dealt) for name in context.locate(goal).free)
    return _MOST_INCLUDED if is_dealt and not context.forced else _MOST_CHAINED


def _is_denial(proposition: Expr) -> bool:
    return isinstance(proposition, Call) and proposition.op == "not"


def _may_subtract(goal: Question, context: Context) -> bool:
    if context.numbers.is_exact and context.spec.is_finite and not context.is_rounded(goal):
        return True
    solution = context.solve(goal)
    return solution.fraction is not None or abs(solution.value or 0) > _SMALLEST_ROUNDED_DIFFERENCE


class Complement(Rule):
    """P(A) = 1 − P(not A)"""

    name = "rules.complement"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Complement", "A proposition and its opposite add up to 1.")


def complement(goal: Question, opposite: Expr, context: Context, effort: float = 2) -> Iterator[Move]:
    if _may_subtract(goal, context):
        P = Subgoals(context, goal.premise)
        yield P.move(Complement(), subtract(Const(1), P(opposite)), effort)


def _is_contradiction(proposition: Expr, spec: Spec) -> bool:
    """Whether the parts about some one variable cannot all hold, or else all the parts."""
    parts = conjuncts(proposition)
    groups = ([part for part in parts if names_in(part) == (name,)] for name in names_in(proposition))
    return any(never_by_logic(spec, conjoin(group)) for group in (*groups, parts) if group[1:])


class Addition(Rule):
    """P(A or B) = P(A) + P(B), where A and B cannot both hold."""

    name = "rules.addition"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Addition rule", "No two of the parts can both hold, so their probabilities add up.")


class InclusionExclusion(Rule):
    """P(A or B) = P(A) + P(B) − P(A and B), and so on for more."""

    name = "rules.inclusion-exclusion"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "Add up the parts, and correct for the worlds that are counted again."
        return Narration("Inclusion-exclusion", text)


def _inclusion_exclusion(goal: Question, parts: Sequence[Expr], context: Context) -> Move:
    P = Subgoals(context, goal.premise)
    first, *overlaps = (overlap for size in range(len(parts)) for overlap in combinations(parts, size + 1))
    formula = P(conjoin(first))
    for overlap in overlaps:
        formula = (add if len(overlap) % 2 else subtract)(formula, P(conjoin(overlap)))
    return P.move(InclusionExclusion(), formula, effort=0.5)


class ChainRule(Rule):
    """P(A and B and ...) = P(A) P(B | A) ..."""

    name = "rules.chain"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        given = set(step.question.premise.findings)
        if len(step.uses) > 1 and all(given.issuperset(used.question.premise.findings) for used in step.uses):
            return Narration("Product rule", "The parts are independent, so their probabilities multiply.")
        text = "Take the parts in turn, each given those before it that bear on it."
        return Narration("Product rule" if len(step.uses) < 3 else "Chain rule", text)


def _causes_first(goal: Question, parts: Sequence[Expr], context: Context) -> Move:
    rank = {variable.name: place for place, variable in enumerate(context.spec.parents_first)}
    ordered = sorted(conjuncts(conjoin(parts)), key=lambda p: max((rank[n] for n in names_in(p)), default=0))
    return chain(goal, ordered, context, context.never(conjoin(parts), goal.premise))


def chain(goal: Question, parts: Sequence[Expr], context: Context, is_zero: bool = False) -> Move:
    """If the product `is_zero`, it ends at the first factor that is."""
    P, factors = Subgoals(context, goal.premise), []
    for part in parts:
        factors.append(P(part))
        if is_zero and context.never(part, P.premise):
            break
        P.premise = assume(P.premise, part)
    return P.move(ChainRule(), multiply(*factors), effort=1)


@dataclass
class Linearity(Rule):
    """E(X ± Y) = E(X) ± E(Y), and the mean of a count is the sum of the probabilities."""

    name = "rules.linearity"
    signs: list[int]

    def witness(self) -> Witness:
        return {"signs": self.signs}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "The mean of a sum is the sum of the means, whether or not they are independent."
        return Narration("Linearity", text)


def _linearity(goal: Question, context: Context) -> Iterator[Move]:
    target, P = goal.targets[0], Subgoals(context, goal.premise)
    op = target.op if isinstance(target, Call) else ""
    if op not in ("+", "-", "count") or len(target.operands) > _MOST_CHAINED:
        raise NotApplicable("the quantity is not a sum, a difference or a count")
    terms = [P(t) if op == "count" else P.value_of(goal._replace(targets=(t,))) for t in target.operands]
    formula, signs = (subtract(*terms), [1, -1]) if op == "-" else (add(*terms), [1] * len(terms))
    if op == "count" or _may_subtract(goal, context):
        yield P.move(Linearity(signs), formula, effort=1)
