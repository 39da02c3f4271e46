"""Probabilities, means and densities from the bounds on integrals."""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

import numpy as np

from ponder.checker.bounds import ZERO, BoundedAnswer, Bounds, rounding_in
from ponder.checker.conditioned_model import Component, ConditionedModel
from ponder.checker.context import CheckContext
from ponder.checker.integrals.branches import MOMENT, UNKNOWN
from ponder.checker.integrals.cubature import FINEST, SumBounds, integrate
from ponder.checker.integrals.formulas import first_jump, translate
from ponder.checker.integrals.integrands import cpd_weight, integrands
from ponder.checker.integrals.intervals import IntervalArray, constant
from ponder.checker.integrals.ranges import FormulaRange
from ponder.checker.objections import BoundsTooWide, Unchecked, require
from ponder.core.expressions import TRUE, Const, Question, World
from ponder.core.model import Variable

# The relative error that will do: to see that a sum is not 0, for an estimate, and for six digits.
_ROUGH, _FAIR, _CLOSE = 0.5, 1e-3, 6e-7
_LARGEST_EXPONENT = 200_000
_ANYTHING = Question("probability", (TRUE,))


def _bounds(interval: IntervalArray) -> Bounds:
    if interval.exponent.max() > _LARGEST_EXPONENT:
        raise Unchecked("the checker can put no bound on it: it may be infinite, or somewhere have no value")
    return Bounds.between(*interval.fractions())


@np.errstate(all="ignore")
def weight_in(variable: Variable, world: World) -> Bounds:
    """The density or the probability that a `Draw` gives the variable's value in a world."""
    if variable.kind == "point":
        raise Unchecked("the checker has no method of its own for this question about points")
    formula = cpd_weight(variable, {name: translate(Const(value), {}) for name, value in world.items()})
    if isinstance(formula, Const):
        return Bounds.around(formula.rational)
    if first_jump(formula):
        raise Unchecked(f"the checker cannot work out the density of {variable.name}")
    return _bounds(FormulaRange({})(formula))


def _sums(
    model: ConditionedModel, region: Component, question: Question, context: CheckContext, enough: float
) -> SumBounds:
    """An integrand may be infinite at the end of a uniform. If the first try gives no bound, those ends are
    stretched out."""
    for stretched in (False, True):
        parts = integrands(model, region, question.targets, stretched, context.spend)
        coarse = (False,) if question.kind == "probability" else None
        sums = integrate(parts, question.kind == "expectation", coarse, enough, context.spend)
        is_finite = all(np.isfinite(value.mantissa).all() for value in sums.values.values())
        if is_finite or not any((axis.low, axis.high) == (0, 1) for part in parts for axis in part.axes):
            break
    context.weaken("checked numerically")
    return sums


def _whole(sums: SumBounds) -> IntervalArray:
    weights = [value for key, value in sums.values.items() if key is not MOMENT]
    return reduce(IntervalArray.plus, weights, constant(0))


@np.errstate(all="ignore")
def has_weight(model: ConditionedModel, context: CheckContext) -> bool:
    low, high = _whole(_sums(model, model.whole, _ANYTHING, context, _ROUGH)).mantissa[:, 0]
    if low <= 0 < high:
        raise Unchecked("the checker can neither find a world that meets the premise nor rule one out")
    return bool(high)


@np.errstate(all="ignore")
def integrated(question: Question, context: CheckContext) -> BoundedAnswer:
    enough = FINEST if context.is_thorough else _FAIR if context.step.kind == "estimate" else _CLOSE
    premise, model = question.premise, context.conditioned(question.premise, question.targets)
    region = model.whole if question.kind == "density" else model.near
    sums = _sums(model, region, _ANYTHING if question.kind == "density" else question, context, enough)
    context.could_be_closer |= FINEST < sums.error < enough
    whole, error = _whole(sums), 3 * rounding_in(region.parts)
    require(whole.mantissa[1, 0], "the premise is impossible")
    if not whole.mantissa[0, 0]:
        raise BoundsTooWide("the checker's integral finds no world that meets the premise")

    def share(part: IntervalArray) -> Bounds:
        found = _bounds(part.times(whole.power(-1)))
        return found.widened(error * found.size) if found.size else found

    if question.kind == "density":
        # The weight of the premise with the reading, over its weight without.
        require(model.known.keys().isdisjoint(model.asked), "a variable that is given has no density")
        read = context.conditioned(premise.assuming(*question.targets))
        return share(_whole(_sums(read, read.whole, _ANYTHING, context, enough)))
    if question.kind == "expectation":
        if MOMENT not in sums.values:
            return ZERO
        mean, size = share(sums.values[MOMENT]), share(sums.sizes[MOMENT])
        return Bounds(mean.low, mean.high, size.low).widened(error * size.high)
    chances: dict[Hashable, Bounds] = {}
    for outcome, value in sums.values.items():
        if outcome is UNKNOWN and value.mantissa.any():
            raise Unchecked("the checker cannot list the values of what is asked")
        if isinstance(outcome, tuple) and value.mantissa.any():
            chances[outcome if outcome[1:] else outcome[0]] = share(value)
    return chances if question.kind == "distribution" else chances.get(True, ZERO)
