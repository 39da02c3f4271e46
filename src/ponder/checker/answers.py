"""The checker's own slow answer to a question, between bounds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING, Any

from ponder.checker.bounds import ROUNDING, Bounds, total
from ponder.checker.conditioned_model import Component, ConditionedModel
from ponder.checker.elimination import LOGS, TRUTHS, WHOLES, Elimination
from ponder.checker.saved_steps import Rejected, Unchecked
from ponder.checker.tables import UNDEFINED, CheckerTables
from ponder.core.expressions import Call, Question, names_in
from ponder.core.model import Defined, Variable, exactly
from ponder.limits import CHECK_BUDGET

if TYPE_CHECKING:
    from ponder.checker.audit import Audit


def summary(kind: str, weights: Mapping[Any, Any], error: Fraction) -> Any:
    """From the weight of each outcome, within a relative error, to bounds on what was asked."""
    whole = Fraction(sum(weights.values()))
    if not whole:
        raise Rejected("the premise is impossible")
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


def is_tabular(scene: ConditionedModel, region: Component) -> bool:
    return all(scene.spec[name].states or isinstance(scene.spec[name].cpd, Defined) for name in region.free)


def require_values(tables: CheckerTables, order: Sequence[str]) -> None:
    for key in tables.doubtful:
        may_be = Elimination(tables, [key], order).run(TRUTHS)
        if any(value is UNDEFINED and holds for value, holds in zip(tables.values[key], may_be)):
            raise Rejected("a proposition has no value in a possible world")


def answer(question: Question, audit: Audit, order: Sequence[str] = ()) -> Any:
    """The premise is taken to be possible."""
    scene = audit.scene(question.premise, names_in(*question.targets))
    if question.kind != "density" and has_points(scene.near):
        from ponder.checker import geometry as ponds

        return summary(question.kind, *ponds.weights(question, audit))
    match question:
        case ("expectation", (Call("+" | "count" as op, terms),), premise):
            kind: Any = "expectation" if op == "+" else "probability"
            return total(answer(Question(kind, (term,), premise), audit, order) for term in terms)
    if question.kind == "density" or not is_tabular(scene, scene.near):
        from ponder.checker.integrals.answers import integrated

        return integrated(question, audit)
    return _eliminated(question, scene, audit, order)


def _eliminated(question: Question, scene: ConditionedModel, audit: Audit, order: Sequence[str]) -> Any:
    """In whole numbers if that is affordable, and the step claims to be exact or floats fell short."""
    tables = CheckerTables(scene, scene.near, audit.spend)
    keys = list(map(tables.gate, question.targets))
    require_values(tables, order)
    elimination = Elimination(tables, keys, order)
    is_affordable = elimination.cost(WHOLES) < CHECK_BUDGET / 2
    arithmetic = WHOLES if is_affordable and (audit.step.is_exact or audit.is_thorough) else LOGS
    if arithmetic is LOGS:
        audit.hurried |= is_affordable
        audit.lower("checked numerically")
    weights = {}
    combinations = product(*(tables.values[key] for key in elimination.kept))
    for values, cell in zip(combinations, elimination.run(arithmetic).ravel().tolist()):
        audit.spend(15)
        row = tuple(values[elimination.kept.index(key)] for key in keys)
        weights[row if row[1:] else row[0]] = weight = arithmetic.as_fraction(cell)
        if weight and any(value is UNDEFINED for value in row):
            raise Rejected("what is asked has no value in a possible world")
    return summary(question.kind, weights, 2 * (tables.error + Fraction(elimination.error)))
