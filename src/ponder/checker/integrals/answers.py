"""Probabilities, means and densities from the bounds on integrals."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from ponder.checker.bounds import ROUNDING, ZERO, BoundedAnswer, Bounds, rounding_in
from ponder.checker.conditioned_model import Component, ConditionedModel
from ponder.checker.context import CheckContext
from ponder.checker.integrals.branches import MOMENT, UNKNOWN
from ponder.checker.integrals.changes import at_value, simplest, unweighed, written_out
from ponder.checker.integrals.cubature import FINEST, SumBounds, integrate
from ponder.checker.integrals.exact import exact_sums
from ponder.checker.integrals.formulas import first_jump, translate
from ponder.checker.integrals.integrands import Factor, cpd_weight, integrands
from ponder.checker.integrals.intervals import IntervalArray, constant
from ponder.checker.integrals.polynomials import NotPolynomial
from ponder.checker.integrals.ranges import FormulaRange
from ponder.checker.objections import BoundsTooWide, Unchecked, require
from ponder.core.expressions import TRUE, Const, ExactNumber, Question, Real, World, names_in
from ponder.core.model import Variable
from ponder.core.numbers.reals import settled, total
from ponder.errors import TooLarge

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


class _Integral(NamedTuple):
    """That of a component of a model, whose worlds also weigh a factor."""

    model: ConditionedModel
    region: Component
    question: Question = _ANYTHING
    factor: Factor = unweighed


def _integral_of(question: Question, context: CheckContext, is_whole: bool = False) -> _Integral:
    """In simpler variables, if there are any."""
    model = context.conditioned(question.premise, question.targets)
    given = written_out(question, model)
    factor: Factor = unweighed
    if given and (changed := simplest(given, context.spend)) is not given:
        spec, question, factor = changed
        model = ConditionedModel(spec, question.premise, names_in(*question.targets))
    return _Integral(model, model.whole if is_whole else model.near, question, factor)


def is_measured(question: Question, context: CheckContext) -> bool:
    """Whether its points can all be integrated as distances or coordinates.

    A circle is then a true disc, whereas samples are drawn from the polygon that stands for it.
    """
    region = _integral_of(question, context, is_whole=True).region
    has_points = any(isinstance(part, Variable) and part.kind == "point" for part in region.parts)
    return not has_points and context.step.kind != "estimate"


def _density_integrals(question: Question, context: CheckContext) -> tuple[_Integral, _Integral]:
    """The weight of the premise with the reading, and its weight without."""
    model = context.conditioned(question.premise, question.targets)
    require(model.known.keys().isdisjoint(model.asked), "a variable that is given has no density")
    if model.asked[0] in model.spec.definitions and (given := written_out(question, model)):
        spec, moved, factor = at_value(given, context.spend)
        read = ConditionedModel(spec, moved.premise, names_in(*moved.targets))
        return _Integral(read, read.whole, factor=factor), _Integral(model, model.whole)
    read = context.conditioned(question.premise.assuming(*question.targets))
    return _Integral(read, read.whole), _Integral(model, model.whole)


def _exact_sums(integral: _Integral, context: CheckContext) -> dict[Hashable, ExactNumber]:
    return exact_sums(*integral, context.spend)


def _exactly(integral: _Integral, read: _Integral | None, context: CheckContext) -> BoundedAnswer:
    weights = _exact_sums(integral, context)
    moment, whole = weights.pop(MOMENT, 0), total(weights.values())
    require(whole, "the premise is impossible")

    def share(part: ExactNumber) -> Bounds:
        ratio = settled(part * Fraction(1) / whole)
        return (
            Bounds.around(ratio.fraction(), ROUNDING * 4)
            if isinstance(ratio, Real)
            else Bounds.around(Fraction(ratio))
        )

    if read:
        return share(total(_exact_sums(read, context).values()))
    if integral.question.kind == "distribution":
        return {
            row if row[1:] else row[0]: share(part) for row, part in weights.items() if isinstance(row, tuple)
        }
    return share(moment if integral.question.kind == "expectation" else weights.get((True,), 0))


def _sums(integral: _Integral, context: CheckContext, enough: float) -> SumBounds:
    """An integrand may be infinite at the end of a uniform. If the first try gives no bound, those ends are
    stretched out."""
    model, region, question, factor = integral
    for stretched in (False, True):
        parts = integrands(model, region, question.targets, stretched, factor, context.spend)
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
    integral = _integral_of(_ANYTHING._replace(premise=model.premise), context, is_whole=True)
    with suppress(NotPolynomial, TooLarge):
        return any(_exact_sums(integral, context).values())
    low, high = _whole(_sums(integral, context, _ROUGH)).mantissa[:, 0]
    if low <= 0 < high:
        raise Unchecked("the checker can neither find a world that meets the premise nor rule one out")
    return bool(high)


@np.errstate(all="ignore")
def integrated(question: Question, context: CheckContext) -> BoundedAnswer:
    enough = FINEST if context.is_thorough else _FAIR if context.step.kind == "estimate" else _CLOSE
    is_density = question.kind == "density"
    read, integral = (
        _density_integrals(question, context) if is_density else (None, _integral_of(question, context))
    )
    with suppress(NotPolynomial, TooLarge):
        return _exactly(integral, read, context)
    sums = _sums(integral, context, enough)
    context.could_be_closer |= FINEST < sums.error < enough
    whole, error = _whole(sums), 3 * rounding_in(integral.region.parts)
    require(whole.mantissa[1, 0], "the premise is impossible")
    if not whole.mantissa[0, 0]:
        raise BoundsTooWide("the checker's integral finds no world that meets the premise")

    def share(part: IntervalArray) -> Bounds:
        found = _bounds(part.times(whole.power(-1)))
        return found.widened(error * found.size) if found.size else found

    if read:
        return share(_whole(_sums(read, context, enough)))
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
