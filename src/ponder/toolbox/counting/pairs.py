"""Two independent quantities, such as the heads of two players, each with a distribution of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import MOST_TERMS, numeral, phrase, weighted_sum
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.expressions import Call, Const, Expr, Question, evaluate, rewrite
from ponder.core.expressions.features import is_call, statistic_of
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Dealt, Defined, Spec, Table, Variable
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.counting.wording import INDEX
from ponder.toolbox.moves import Context, Finish, defined_in
from ponder.toolbox.search import ArgumentSearch, Builder

_MOST_PAIRS, _MOST_ADDED = 12_000, 4
_SHORT = 3  # the effort of a distribution that has an argument of its own


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    target, locality = context.spelled_out(goal), context.locate(goal)
    if is_call(total := statistic_of(target), "+") and 2 < len(terms := total.operands) <= _MOST_ADDED:
        target = rewrite(target, {total: Call("+", (Call("+", terms[:-1]), terms[-1]))}.get)
    sides = [side for side in statistic_of(target).operands if not isinstance(side, Const)]
    if len(sides) != 2 or any(map(is_truth, sides)) or context.is_rounded(goal):
        return
    variables = [
        part for part in locality.parts if isinstance(part, Variable) and part.name not in locality.known
    ]
    if sum(isinstance(v.cpd, (Table, Dealt, Defined)) for v in variables) < len(locality.parts):
        return
    goals = [context.trim(Question("distribution", (side,), goal.premise)) for side in sides]
    first, second = (set(context.locate(each).free) for each in goals)
    if not first or not second or first & second:
        return
    context = replace(context, forced=False) if context.forced else context
    plans = list(map(ArgumentSearch(context).best, goals))
    if max(plan.effort for plan in plans) > _SHORT:
        return
    steps = tuple(map(Builder(context).build, plans))
    ones, others = map(_chances, steps)
    if len(ones) * len(others) > _MOST_PAIRS:
        raise NotApplicable("the two quantities have too many values")
    with defined_in("outcomes", PonderError):
        given = {x: Fraction(sum(q for y, q in others.items() if _holds(target, sides, x, y))) for x in ones}
    rows = [(x, ones[x], chance) for x, chance in given.items() if chance]
    step = Step(Pair(sides, rows), goal, sum((p * q for _, p, q in rows), Fraction(0)), steps)
    yield Finish(lambda: step, effort=2 + len(rows) / 10 + sum(plan.effort for plan in plans))


def _chances(step: Step) -> dict[int, Fraction]:
    assert isinstance(step.value, Mapping)
    found = {value: p for value, p in step.value.items() if type(value) is int and isinstance(p, Fraction)}
    if len(found) < len(step.value):
        raise NotApplicable("the two quantities are not whole numbers with exact probabilities")
    return {value: found[value] for value in sorted(found) if found[value]}


def _holds(target: Expr, sides: list[Expr], *values: int) -> bool:
    return bool(evaluate(rewrite(target, dict(zip(sides, map(Const, values))).get), {}))


@dataclass
class Pair(Rule):
    """P(A) = Σ P(X = k) P(A | X = k), where A depends only on X and on Y, which is independent of X."""

    name = "count.pair"
    sides: list[Expr]
    rows: list[tuple[int, Fraction, Fraction]]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        first, second = map(phrase, self.sides)
        text = (
            (first, " and ", second, " are independent. Take cases on the value ", INDEX, " of the first, "),
            "and in each add up the probabilities of the second's values for which the conclusion holds.",
        )
        case = m.Relation(first, "=", INDEX)
        rows: list[list[Inline]] = [[str(k), numeral(p), numeral(q), numeral(p * q)] for k, p, q in self.rows]
        grid = Grid([INDEX, m.Claim(case), m.Claim(m.Words("conclusion"), INDEX), "product"], rows, 1)
        working = [weighted_sum(row[1:] for row in self.rows)] if 0 < len(rows) <= MOST_TERMS else []
        return Narration("Total probability", text, grid, working=working)
