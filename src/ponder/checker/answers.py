"""The checker's own slow answer to a question, between bounds."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from ponder.checker.bounds import ROUNDING, BoundedAnswer, Bounds, bounds_of, total
from ponder.checker.conditioned_model import Component, ConditionedModel
from ponder.checker.context import CheckContext
from ponder.checker.counting.answers import counted
from ponder.checker.elimination import LOGS, TRUTHS, UNSCALED_LOGS, WHOLES, Elimination, Semiring
from ponder.checker.geometry.answers import point_weights
from ponder.checker.integrals.answers import integrated, is_measured
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.tables import UNDEFINED, TabulatedModel
from ponder.core.expressions import Call, Expr, Premise, Question, Rational
from ponder.core.model import Dealt, Defined, Variable, exactly
from ponder.limits import CHECK_BUDGET


def summary(kind: str, weights: Mapping[Any, Rational], error: Fraction = Fraction(0)) -> BoundedAnswer:
    """From the weight of each outcome, within a relative error, to bounds on what was asked."""
    whole = Fraction(sum(weights.values()))
    require(whole, "the premise is impossible")
    if error > Fraction(1, 10):
        raise Unchecked("rounding has swamped the checker's own answer")
    chances = {outcome: weight / whole for outcome, weight in weights.items() if weight}
    if kind == "distribution":
        return {outcome: Bounds.around(chance, 3 * error) for outcome, chance in chances.items()}
    values = [bool(value) if kind == "probability" else value for value in chances]
    if not all(isinstance(value, (int, Fraction)) for value in values):
        error += ROUNDING
    terms = [exactly(value) * chance for value, chance in zip(values, chances.values())]
    mean, scale = sum(terms, Fraction(0)), sum(map(abs, terms), Fraction(0))
    return Bounds(mean, mean, scale).widened(3 * error * scale)


def has_points(region: Component) -> bool:
    return any(isinstance(part, Variable) and part.kind == "point" for part in region.parts)


def is_tabular(model: ConditionedModel, region: Component) -> bool:
    return all(model.spec[name].states or isinstance(model.spec[name].cpd, Defined) for name in region.free)


def require_values(tables: TabulatedModel, order: Sequence[str]) -> None:
    """Every finding has a value in every possible world."""
    for key in tables.guarded:
        may_be = Elimination(tables, [key], order).run(TRUTHS)
        if any(value is UNDEFINED and holds for value, holds in zip(tables.values[key], may_be)):
            raise Rejected("a proposition has no value in a possible world")


def answer(question: Question, context: CheckContext, order: Sequence[str] = ()) -> BoundedAnswer:
    """Bounds on the answer. The premise is taken to be possible."""
    model = context.conditioned(question.premise, question.targets)
    if question.kind != "density" and has_points(model.near):
        try:
            return summary(question.kind, *point_weights(question, context))
        except Unchecked:
            if not is_measured(question, context):
                raise
            return integrated(question, context)
    match question:
        case ("expectation", (Call("+" | "count" as op, terms),), premise):
            each = Question("expectation" if op == "+" else "probability", (), premise)
            return total(bounds_of(answer(each._replace(targets=(t,)), context, order)) for t in terms)
    if question.kind == "density" or not is_tabular(model, model.near):
        return integrated(question, context)
    is_dealt = any(isinstance(context.spec[name].cpd, Dealt) for name in model.near.free)
    if is_dealt and (weights := counted(question, context)) is not None:
        return summary(question.kind, weights)
    return _eliminated(question, model, context, order)


def _eliminated(
    question: Question, model: ConditionedModel, context: CheckContext, order: Sequence[str]
) -> BoundedAnswer:
    """In whole numbers if that is affordable, and the step claims to be exact or floats fell short."""
    elimination, keys = _planned(model, model.near, question.targets, context, order)
    is_affordable = elimination.cost(WHOLES) < CHECK_BUDGET / 2
    semiring = WHOLES if is_affordable and (context.step.is_exact or context.is_thorough) else LOGS
    if semiring is LOGS:
        context.could_be_closer |= is_affordable
        context.weaken("checked numerically")
    weights, error = _outcome_weights(elimination, keys, semiring, context)
    return summary(question.kind, {row if row[1:] else row[0]: w for row, w in weights.items()}, error)


def _planned(
    model: ConditionedModel,
    region: Component,
    targets: Sequence[Expr],
    context: CheckContext,
    order: Sequence[str],
) -> tuple[Elimination, list[Hashable]]:
    """The elimination that keeps the targets, and each target's key in it."""
    tables = TabulatedModel(model, region, context.spend)
    keys = list(map(tables.gate, targets))
    require_values(tables, order)
    return Elimination(tables, keys, order), keys


def _outcome_weights(
    elimination: Elimination, keys: Sequence[Hashable], semiring: Semiring, context: CheckContext
) -> tuple[dict[tuple[Hashable, ...], Fraction], Fraction]:
    """The weight of each combination of the targets' values, and a bound on the relative error."""
    tables, weights = elimination.tables, {}
    combinations = product(*(tables.values[key] for key in elimination.kept))
    for values, cell in zip(combinations, elimination.run(semiring).ravel().tolist()):
        context.spend(15)
        row = tuple(values[elimination.kept.index(key)] for key in keys)
        weights[row] = weight = semiring.as_fraction(cell)
        if weight and any(value is UNDEFINED for value in row):
            raise Rejected("what is asked has no value in a possible world")
    return weights, 2 * (tables.error + Fraction(elimination.error))


def joint_weights(
    targets: Sequence[Expr], premise: Premise, context: CheckContext, order: Sequence[str]
) -> dict[tuple[Hashable, ...], Bounds]:
    """The weight of each outcome together with the premise. Nothing is cancelled, so two premises compare."""
    model = context.conditioned(premise, tuple(targets))
    if not is_tabular(model, model.whole):
        raise Unchecked("the findings are too many to weigh together")
    elimination, keys = _planned(model, model.whole, targets, context, order)
    context.weaken("checked numerically")
    weights, error = _outcome_weights(elimination, keys, UNSCALED_LOGS, context)
    return {row: Bounds.around(weight, error) for row, weight in weights.items() if weight}
