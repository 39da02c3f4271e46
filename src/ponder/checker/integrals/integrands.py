"""A component of a model as a sum of integrals over boxes: one for each state of its finite variables and
each piece."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.checker.conditioned_model import Component, ConditionedModel, drawn_cpd, is_formula, weight
from ponder.checker.integrals.boxes import BoxAxis
from ponder.checker.integrals.densities import Parametrisation, branches, density, parametrisations
from ponder.checker.integrals.formulas import ONE, ZERO, add, make, times, translate, unwrapped
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import FALSE, TRUE, Const, Expr, Var
from ponder.core.model import Defined, Draw, Variable
from ponder.limits import MAX_CHECKED_COUNTS, MAX_CHECKED_DIMENSIONS

Values = Mapping[str, Expr]
Factor = Callable[[Values], Expr]  # a further weight of each world


class Integrand(NamedTuple):
    """The formula is 0 where the premise fails, and elsewhere the list of a weight and of what is asked."""

    formula: Expr
    axes: tuple[BoxAxis, ...]


class _Partial(NamedTuple):
    """What the variables so far contribute."""

    values: Values
    conditions: tuple[Expr, ...] = ()
    factors: tuple[Expr, ...] = ()
    axes: tuple[BoxAxis, ...] = ()

    def extended(self, name: str, value: Expr, condition: Expr, factor: Expr, *axes: BoxAxis) -> _Partial:
        values = {**self.values, name: value}
        return _Partial(values, (*self.conditions, condition), (*self.factors, factor), self.axes + axes)


def cpd_weight(variable: Variable, values: Values) -> Expr:
    """The density or the probability that a variable's `Draw` gives its value."""
    cpd = drawn_cpd(variable)
    assert cpd is not None
    options, value = branches(cpd, values), values[variable.name]
    if isinstance(cpd, Draw) and cpd.family == "choice":
        value = Const([translate(Const(state), {}) for state in variable.states].index(value))
    return add(*(make("if", when, density(f, value, p), ZERO) for when, f, p in options))


def integrands(
    model: ConditionedModel,
    region: Component,
    targets: Sequence[Expr],
    stretched: bool,
    factor: Factor,
    spend: Spend,
) -> list[Integrand]:
    unlisted = [v for name in region.free if drawn_cpd(v := model.spec[name]) and not v.states]
    for kind, noun, most in (
        ("real", "continuous unknowns", MAX_CHECKED_DIMENSIONS),
        ("count", "counts", MAX_CHECKED_COUNTS),
    ):
        if sum(variable.kind == kind for variable in unlisted) > most:
            raise Unchecked(f"the checker integrates over {most} {noun} at most")
    partials = [_Partial({name: translate(Const(value), {}) for name, value in model.known.items()})]
    for name in region.free:
        spend(200 * len(partials) * max(len(model.spec[name].states), 1))
        partials = [each for start in partials for each in _grown(start, model.spec[name], stretched)]
    shares: dict[tuple[Expr, Expr, tuple[BoxAxis, ...]], Fraction] = defaultdict(Fraction)
    for values, conditions, factors, axes in partials:
        spend(100 * len(region.parts))
        fixed = {name: unwrapped(value) or value for name, value in values.items()}
        world = {name: value.value for name, value in fixed.items() if isinstance(value, Const)}
        tabled, tests, weights = [], list(conditions), [*factors, factor(values)]
        for part in region.parts:
            if isinstance(part, Expr):
                tests.append(translate(part, values))
            elif not is_formula(part):
                tabled.append(weight(model.spec, part, world))
            elif isinstance(part, Variable) and part.name in model.known and isinstance(part.cpd, Defined):
                tests.append(make("=", translate(part.cpd.expression, values), values[part.name]))
            elif isinstance(part, Variable) and part.name in model.known:
                weights.append(cpd_weight(part, values))
        listed = make("list", times(*weights), *(translate(target, values) for target in targets))
        shares[make("and", *tests), listed, axes] += math.prod(tabled)
    return [
        Integrand(make("if", test, make("list", times(Const(share), height), *asked), ZERO), axes)
        for (test, listed, axes), share in shares.items()
        if share and test != FALSE
        for height, *asked in [listed.operands]
    ]


def _grown(start: _Partial, variable: Variable, stretched: bool) -> Iterator[_Partial]:
    name, cpd = variable.name, drawn_cpd(variable)
    states = [translate(Const(state), {}) for state in variable.states]
    if isinstance(variable.cpd, Defined):
        value = translate(variable.cpd.expression, start.values)
        if isinstance(value, Const) or not variable.states:
            yield start.extended(name, value, TRUE, ONE)
        else:
            yield from (start.extended(name, s, make("=", value, s), ONE) for s in states)
    elif cpd is None or variable.states:
        for state in states:
            chance = cpd_weight(variable, {**start.values, name: state}) if cpd else ONE
            yield start.extended(name, state, TRUE, chance)
    elif variable.kind == "point":
        raise Unchecked("the checker has no method of its own for this question about points")
    else:
        for when, family, parameters in branches(cpd, start.values):
            for piece in parametrisations(family, Var(name), parameters, stretched):
                yield from (start.extended(name, piece.value, when, *each) for each in _axes(name, piece))


def _axes(name: str, piece: Parametrisation) -> Iterator[tuple[Expr, BoxAxis]]:
    yield piece.density, BoxAxis(name, piece.is_count, piece.low, piece.high)
    for end, mass in piece.tails.items():
        low, high = sorted((end, math.copysign(math.inf, end)))
        yield make("chance", mass), BoxAxis(name, piece.is_count, low, high)
