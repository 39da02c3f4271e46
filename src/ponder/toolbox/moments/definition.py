"""Cov(x, y) = E(xy) − E(x) E(y), measured from a point near the mean where the two terms would cancel."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.formulas import multiply, subtract
from ponder.core.documents import mathematics as m
from ponder.core.expressions import Call, Const, Expr, Question, conjoin
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.core.numbers.decimals import exactly, logarithm
from ponder.core.numbers.rationals import whole
from ponder.errors import NotApplicable
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.calculations.figures import Figure, operate
from ponder.toolbox.moments.terms import Setting, mean_of
from ponder.toolbox.moves import Move, Subgoals
from ponder.toolbox.wording import in_symbols_and_numbers

_MOST_SHIFTS = 4  # each gains about as many digits as a float has
# How many times the variance the square of a mean may be, by the kind of the answers.
_NEAR = {"exact": Fraction(100), "numerical": Fraction(10), "estimate": Fraction(1, 100)}


def by_definition(question: Question, answerer: Answerer) -> Step:
    """The origin moves to the mean until nothing large cancels. What still does is tried in fractions."""
    if not answerer.spec.has_finite_draws:  # closed forms take no longer in fractions
        answerer = answerer.exact
    origins = [Fraction(0)] * len(question.targets)
    for _ in range(_MOST_SHIFTS):
        uses = [answerer.guide.step(goal) for goal in _goals(question, origins)]
        moved = _moved(origins, *map(Figure.of, uses))
        if moved == origins:
            break
        origins = moved
    uses = [answerer.step(goal) for goal in _goals(question, origins)]
    mixed, *means = map(Figure.of, uses)
    if not answerer.spec.has_finite_draws:
        means = [_blurred(mean, origin) for mean, origin in zip(means, origins)]
    figure = operate("-", mixed, operate("*", means[0], means[-1]))
    if figure.has_lost_digits and not answerer.is_exact:
        return by_definition(question, answerer.exact)
    if question.kind == "variance" and figure.low < 0:
        figure = figure._replace(value=max(figure.value, 0), low=0)
    return figure.step(MeanOfProduct(origins), question, uses)


def _blurred(mean: Figure, origin: Fraction) -> Figure:
    """A continuous variable is a float before the origin is taken from it."""
    blur = 0 if mean.is_certain else abs(origin) / 2**50
    return mean._replace(low=mean.low - blur, high=mean.high + blur)


def _goals(question: Question, origins: list[Fraction]) -> list[Question]:
    """The mean of the product, and then of each factor."""
    factors = [_from(origin, target) for target, origin in zip(question.targets, origins)]
    mixed = Call("*", tuple(factors)) if factors[1:] else Call("^", (factors[0], Const(2)))
    return [mean_of(target, question) for target in (mixed, *factors)]


def _from(origin: Fraction, quantity: Expr) -> Expr:
    return Call("-" if origin > 0 else "+", (quantity, Const(whole(abs(origin))))) if origin else quantity


def _moved(origins: list[Fraction], mixed: Figure, *means: Figure) -> list[Fraction]:
    """Origins nearer to the means, with no more digits than they need, unless these are near enough."""
    product = operate("*", means[0], means[-1])
    rest = operate("-", mixed, product)
    squared, size = abs(exactly(product.value)), abs(exactly(rest.value))
    # Fractions lose nothing, but a reader, and a checker that integrates, would.
    near = _NEAR["exact"] ** 2 if rest.is_certain else _NEAR[rest.kind]
    if squared <= near * size or (rest.is_certain and not size):
        return origins
    share = max(size / squared, Fraction(1, 10**26))
    moved = []
    for origin, mean in zip(origins, means):
        # A power of 2 is a float, and has a short decimal if it is not too small.
        unit = Fraction(2) ** (math.floor(logarithm(share * exactly(mean.value) ** 2) / math.log(4)) - 4)
        unit = Fraction(1) if 1 < unit < 2**20 else unit
        moved.append(origin + round(exactly(mean.value) / unit) * unit)
    return moved


@dataclass
class MeanOfProduct(Rule):
    """Cov(x, y) = E((x − a)(y − b)) − E(x − a) E(y − b) for any a and b, and Var(x) = Cov(x, x)."""

    name = "moments.definition"
    origins: list[Fraction]

    def witness(self) -> Witness:
        return {"origins": list(map(write_number, self.origins))}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        def line(means: list[m.Math]) -> m.Math:
            return means[0] - (means[1] * means[2] if means[2:] else means[1] ** 2)

        title, text = "Variance", "The variance is the mean of the square, less the square of the mean."
        if step.question.kind == "covariance":
            title = "Covariance"
            text = "The covariance is the mean of the product, less the product of the means."
        shift = " A shift does not change it, so measure from near the mean, where no digits cancel."
        return Narration(title, text + shift * any(self.origins), working=in_symbols_and_numbers(step, line))


def of_indicators(setting: Setting) -> Move:
    """The mean of a truth is its probability, and the product of two truths is their conjunction."""
    targets, P = setting.goal.targets, Subgoals(setting.context, setting.goal.premise)
    if not all(map(is_truth, targets)):
        raise NotApplicable("the quantities are not true or false")
    first = P(conjoin(targets))
    if targets[1:]:
        return P.move(Indicators(), subtract(first, multiply(*map(P, targets))), effort=1)
    return P.move(Indicators(), multiply(first, subtract(Const(1), first)), effort=1)


class Indicators(Rule):
    """Var(A) = P(A) (1 − P(A)), and Cov(A, B) = P(A and B) − P(A) P(B)."""

    name = "moments.indicators"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        if step.question.kind == "variance":
            text = "It is 1 with probability p and else 0, so its variance is p(1 − p)."
            return Narration("Variance of an indicator", text)
        return Narration("Covariance of indicators", "Their product is 1 just when both hold.")
