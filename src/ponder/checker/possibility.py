"""Whether a premise has any probability."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np

from ponder.checker.answers import has_points, is_tabular, require_values
from ponder.checker.conditioned_model import (
    Component,
    ConditionedModel,
    draw_in,
    drawn_cpd,
    possible_worlds,
    weight,
)
from ponder.checker.context import CheckContext
from ponder.checker.counting.answers import counted
from ponder.checker.elimination import TRUTHS, Elimination
from ponder.checker.geometry.answers import point_weights
from ponder.checker.integrals.answers import has_weight, is_measured, weight_in
from ponder.checker.objections import Spend, Unchecked
from ponder.checker.tables import TabulatedModel
from ponder.core.expressions import (
    TRUE,
    Expr,
    Premise,
    Question,
    Value,
    World,
    evaluate,
    evaluate_number,
    names_in,
)
from ponder.core.model import Branch, Dealt, Density, Draw, Variable
from ponder.core.model.parts import Part
from ponder.core.regions import Region, as_region
from ponder.errors import QuestionError

_TRIES, _BRANCHES = 30, 6


def is_possible(premise: Premise, context: CheckContext) -> bool:
    model = context.conditioned(premise)
    is_plain = is_tabular(model, model.whole)
    is_wide = any(len(model.spec[name].states) > 100 for name in model.whole.free)
    is_dealt = any(isinstance(model.spec[name].cpd, Dealt) for name in model.whole.free)
    if (is_wide or is_dealt or not is_plain) and _has_sampled_world(model, context.spend):
        return True
    if is_dealt and not (model.spec.observations or premise.likelihoods) and _is_counted(premise, context):
        return True
    if is_plain and not has_points(model.whole):
        try:
            tables = TabulatedModel(model, model.whole, context.spend)
            require_values(tables, context.order)
            return bool(Elimination(tables, (), context.order).run(TRUTHS))
        except Unchecked:
            if _has_sampled_world(model, context.spend):
                return True
            raise
    if has_points(model.whole) and not is_measured(Question("probability", (TRUE,), premise), context):
        is_found = is_plain and _has_sampled_world(model, context.spend)
        return is_found or bool(point_weights(Question("probability", (TRUE,), premise), context)[0])
    return has_weight(model, context)


def _is_counted(premise: Premise, context: CheckContext) -> bool:
    """Each finding about a deal holds in some of the outcomes that those before it leave."""
    for place, finding in enumerate(premise.findings):
        earlier = premise._replace(findings=premise.findings[:place])
        if not (counted(Question("probability", (finding,), earlier), context) or {}).get(True):
            return False
    return not premise.interventions and not context.spec.potentials


def _has_sampled_world(model: ConditionedModel, spend: Spend) -> bool:
    """One world that meets the premise proves it possible, so a few are tried at random, in exact numbers."""
    rng, turns = np.random.default_rng(0), 0

    def options(variable: Variable, world: World) -> Iterator[Value]:
        nonlocal turns
        cpd, states = drawn_cpd(variable), variable.states
        for place in rng.choice(len(states) or _BRANCHES, min(len(states) or _BRANCHES, _BRANCHES), False):
            if (turns := turns - 1) > 0:
                spend(20)
                value = _random_value(cpd, world, rng) if cpd and not states else states[place]
                if not cpd or weigh(variable, {**world, variable.name: value}):
                    yield value

    def weigh(part: Part, world: World) -> bool:
        if not (isinstance(part, Variable) and (cpd := drawn_cpd(part))):
            return weight(model.spec, part, world) > 0
        spend(300)
        if part.kind == "point":
            return _region(cpd, world).contains(world[part.name])
        return weight_in(part, {name: world[name] for name in (*cpd.parents, part.name)}).low > 0

    for _ in range(_TRIES):
        turns = 3 * len(model.whole.free) + 20
        with suppress(QuestionError, ArithmeticError, ValueError):
            if next(possible_worlds(model, model.whole, options, weigh), None):
                return True
    return False


def _region(cpd: Draw | Branch, world: World) -> Region:
    return as_region(evaluate(draw_in(cpd, partial(evaluate, world=world)).parameters[0], world))


def _random_value(cpd: Draw | Branch, world: World, rng: np.random.Generator) -> Value:
    draw = draw_in(cpd, partial(evaluate, world=world))
    if draw.family == "point":
        x, y = _region(draw, world).sample(1, rng)[0].tolist()
        return _generic(x), _generic(y)
    value = _proposal(draw.family, [float(evaluate_number(part, world)) for part in draw.parameters], rng)
    return _generic(value) if isinstance(value, float) else int(value)


def _proposal(family: str, parameters: list[float], rng: np.random.Generator) -> float:
    match family, parameters:
        case "uniform" | "normal" | "lognormal" | "beta" | "triangular" | "poisson" | "geometric", _:
            return getattr(rng, family)(*parameters)
        case "exponential" | "gamma", (*shape, rate):
            return rng.gamma(shape[0] if shape else 1, 1 / rate)
        case "weibull", (shape, scale):
            return scale * rng.weibull(shape)
        case "student_t", (df, location, scale):
            return location + scale * rng.standard_t(df)
        case "binomial", (trials, p):
            return rng.binomial(int(trials), p)
        case "negative_binomial", (successes, p):
            return int(successes) + rng.negative_binomial(successes, p)
        case "hypergeometric", (population, successes, draws):
            return rng.hypergeometric(int(successes), int(population - successes), int(draws))
        case "dirichlet_share", (share, rest, length):
            return length * rng.beta(share, rest)
        case Density(), _:
            raise ValueError("no value is guessed for a formula, so its integral decides")
    raise Unchecked(f"the checker does not know the distribution {family}")


def _generic(number: float) -> Fraction:
    """The number with further digits that nobody can foresee, so that it meets no premise of probability
    0."""
    digits = Fraction(1 + secrets.randbits(64), 2**128)
    return Fraction(number) * (1 - digits) or digits


def fails_by_logic(proposition: Expr, model: ConditionedModel, spend: Spend) -> bool:
    """Whether no states of its own variables make the proposition true."""
    names = [name for name in names_in(proposition) if name not in model.known]
    if not all(model.spec[name].states for name in names):
        return False
    with suppress(Unchecked):
        tables = TabulatedModel(model, Component(names, [proposition]), spend)
        return not Elimination(tables, (), ()).run(TRUTHS)
    return False
