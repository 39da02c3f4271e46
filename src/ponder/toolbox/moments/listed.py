"""The mean and the variance of a quantity from the table of its distribution."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation
from ponder.core.expressions import Call, Const, Expr, Question, Var
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import NotApplicable, TooLarge
from ponder.toolbox.moves import Context

Rows = dict[Fraction, Fraction]  # each value's probability

_MOST_VALUES = 12
_MOST_CANCELLED = 10_000  # how many times the variance the square of the mean may be


def from_distribution(
    goal: Question, context: Context, derive: Callable[[Question], Step]
) -> Callable[[], Step]:
    """For a few values, or for equally likely ones in equal steps. Their probabilities must be fractions."""
    asked = goal._replace(kind="distribution")
    if not _is_rational(goal.targets[0], context.spec):
        raise NotApplicable("the quantity has no list of rational values")
    try:
        # Floats come first, since a long table in fractions may be slow.
        chances = {value: p for value, p in context.roughly(asked).items() if p}
        is_short = len(chances) <= _MOST_VALUES or max(chances.values()) < 1.001 * min(chances.values())
        solution = context.exactly(asked) if is_short else None
    except TooLarge:
        solution = None
    rows = _rows(solution.table) if solution and solution.kind == "exact" else {}
    if not rows or (len(rows) > _MOST_VALUES and not _stride(rows)):
        raise NotApplicable("the distribution is no short table of fractions")
    mean, square = _moments(rows)
    if goal.kind == "variance" and not _stride(rows) and mean**2 > _MOST_CANCELLED * (square - mean**2) > 0:
        raise NotApplicable("the two terms would be much larger than their difference")
    value = square - mean**2 if goal.kind == "variance" else mean
    return lambda: Step(FromDistribution(), goal, value, (derive(asked),))


def _rows(table: object) -> Rows:
    assert isinstance(table, Mapping)
    return dict(sorted((Fraction(value), Fraction(p)) for value, p in table.items() if p))


def _moments(rows: Rows) -> list[Fraction]:
    return [sum((x**power * p for x, p in rows.items()), Fraction(0)) for power in (1, 2)]


def _stride(rows: Rows) -> Fraction | None:
    """The distance between neighbours, if the values are equally likely and equally far apart."""
    strides = {later - value for value, later in pairwise(rows)}
    return strides.pop() if len(strides) == len(set(rows.values())) == 1 else None


class FromDistribution(Rule):
    """E(x) = Σ v P(x = v), and Var(x) = Σ v² P(x = v) − E(x)²."""

    name = "moments.distribution"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        question, rows = step.question, _rows(step.uses[0].value)
        stride, (mean, square) = _stride(rows), _moments(rows)
        if stride and (len(rows) > _MOST_VALUES or mean**2 > _MOST_CANCELLED * (square - mean**2)):
            return _of_even_steps(question, rows, stride)
        if question.kind == "expectation":
            return Narration("Mean", working=[_weighed(rows, 1)])
        targets = question.targets[0], Call("^", (question.targets[0], Const(2)))
        claims = [tell.claim(Question("expectation", (target,), question.premise)) for target in targets]
        numbers = tell.numeral(mean), tell.numeral(square)
        return Narration(
            "Variance",
            "The variance is the mean of the square, less the square of the mean.",
            *(Equation(claims[k], [("=", _weighed(rows, k + 1)), ("=", numbers[k])]) for k in (0, 1)),
            working=[claims[1] - claims[0] ** 2, numbers[1] - numbers[0] ** 2],
        )


def _weighed(rows: Rows, power: int) -> m.Math:
    values = [tell.numeral(x) ** power if power > 1 else tell.numeral(x) for x in rows]
    if len(rows) > 2 and len(set(rows.values())) == 1:
        return m.Addition(values) / len(rows)
    return m.Addition([x * tell.numeral(p) for x, p in zip(values, rows.values())])


def _of_even_steps(question: Question, rows: Rows, stride: Fraction) -> Narration:
    first, last, size = tell.numeral(min(rows)), tell.numeral(max(rows)), tell.numeral(len(rows))
    start = "It has ", size, " equally likely values, in equal steps from ", first, " to ", last
    if question.kind == "expectation":
        return Narration("Mean", (start, ", so its mean is midway."), working=[(first + last) / 2])
    lines = [(n**2 - 1) / 12 for n in (m.Symbol("n"), size)]
    scaled = [line if stride == 1 else tell.numeral(stride) ** 2 * line for line in lines]
    return Narration("Variance of a uniform distribution", (start, "."), working=scaled)


def _is_rational(quantity: Expr, spec: Spec) -> bool:
    """Whether it is made of rational numbers by operations that keep them so."""
    match quantity:
        case Var(name):
            return bool(spec[name].states) and all(
                type(state) in (int, Fraction) for state in spec[name].states
            )
        case Const(value):
            return isinstance(value, (int, Fraction))
        case Call("^", (base, power)):
            return isinstance(power, Const) and type(power.value) is int and _is_rational(base, spec)
        case Call(op, operands) if not is_truth(quantity):
            return op not in (*FUNCTIONS, "distance") and all(_is_rational(x, spec) for x in operands)
    return is_truth(quantity)
