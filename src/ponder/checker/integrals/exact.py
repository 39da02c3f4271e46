"""Integrals that are piecewise polynomials times exponentials, worked out exactly."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from fractions import Fraction
from itertools import product
from typing import cast

from ponder.checker.bounds import rounding_in
from ponder.checker.conditioned_model import Component, ConditionedModel, drawn_cpd, weight
from ponder.checker.integrals.branches import MOMENT
from ponder.checker.integrals.densities import branches, density, support
from ponder.checker.integrals.formulas import (
    ONE,
    UNDEFINED,
    ZERO,
    add,
    first_jump,
    make,
    minus,
    replaced,
    times,
    translate,
)
from ponder.checker.integrals.integrands import Factor, Values
from ponder.checker.integrals.iterated import Integrand, gathered, integral, integrand_of, multiplied
from ponder.checker.integrals.polynomials import NotPolynomial, Polynomial, Ring, axes_in, less, scaled
from ponder.checker.objections import Spend
from ponder.core.expressions import Call, Const, ExactNumber, Expr, Question, Var, World
from ponder.core.expressions.rewriting import parts_of
from ponder.core.model import Defined, Variable
from ponder.core.model.parts import scope_of
from ponder.core.numbers.reals import exp, total
from ponder.limits import MAX_EXACTLY_INTEGRATED

_MOST_WORLDS, _MOST_STEPS = 64, 50
_HIGHEST_POWER, _HIGHEST_SHAPE = 2_000, 50
_BUDGET = 1_500_000  # after which the integral is left to intervals


def polynomial_density(family: str, x: Expr, parameters: list[Expr]) -> Expr:
    """As `density`, but with whole numbers for factorials."""
    match family, parameters, x:
        case "beta", (Const(int(a)), Const(int(b))), _ if 0 < min(a, b) <= max(a, b) <= _HIGHEST_POWER:
            ways, p, wins, losses = a * math.comb(a + b - 1, a), x, a - 1, b - 1
        case "binomial", (Const(int(n)), p), Const(int(wins)) if 0 <= wins <= n <= _HIGHEST_POWER:
            ways, losses = math.comb(n, wins), n - wins
        case "gamma", (Const(int(shape)), rate), _ if 0 < shape <= _HIGHEST_SHAPE:
            power = times(
                make("^", times(rate, x), Const(shape - 1)), Const(Fraction(1, math.factorial(shape - 1)))
            )
            return times(power, density("exponential", x, [rate]))
        case _:
            return density(family, x, parameters)
    q = minus(ONE, p)
    height = times(
        Const(ways),
        make("^", p, Const(wins)),
        make("^", q, Const(losses)),
        make("valid", p),
        make("valid", q),
    )
    return make("if", support(family, x, parameters), height, ZERO)


def drawn_weight(variable: Variable, values: Values) -> Expr:
    cpd = drawn_cpd(variable)
    assert cpd is not None
    options = list(branches(cpd, values))
    if any(family == "choice" for _, family, _ in options):
        raise NotPolynomial
    x, found = values[variable.name], list[Expr]()
    for when, family, parameters in options:
        height = polynomial_density(family, x, parameters)
        if family == "uniform":  # an empty range is a fault, and not just a weight of 0
            height = make("if", make("<", *parameters), height, UNDEFINED)
        found.append(make("if", when, height, ZERO))
    return add(*found)


def exact_sums(
    model: ConditionedModel, region: Component, question: Question, factor: Factor, spend: Spend
) -> dict[Hashable, ExactNumber]:
    """The weight of each outcome. A mean has the one outcome `()`, and its integral is under `MOMENT`."""
    spent = 0.0

    def pay(cost: float) -> None:
        nonlocal spent
        if (spent := spent + cost) > _BUDGET:
            raise NotPolynomial
        spend(cost)

    drawn = [v for name in region.free if not isinstance((v := model.spec[name]).cpd, Defined)]
    listed, reals = [v for v in drawn if v.states], [v.name for v in drawn if v.kind == "real"]
    is_small = (
        math.prod(len(v.states) for v in listed) <= _MOST_WORLDS and len(reals) <= MAX_EXACTLY_INTEGRATED
    )
    if not is_small or len(listed) + len(reals) < len(drawn) or rounding_in(region.parts):
        raise NotPolynomial
    ring, sums = Ring(reals, pay), defaultdict[Hashable, list[Integrand]](list)
    for states in product(*(variable.states for variable in listed)):
        pay(100 * len(region.parts))
        values, factors = _factors(model, region, model.known | {v.name: s for v, s in zip(listed, states)})
        asked = [translate(target, values) for target in question.targets]
        for positives, formula, found in pieces(ring, [*factors, factor(values)], asked):
            if not (mass := integral(ring, height := integrand_of(ring, formula), positives)):
                continue
            outcome = tuple(value.value for value in found if isinstance(value, Const))
            if question.kind == "expectation":
                outcome, quantity = (), integrand_of(ring, found[0])
                if _may_diverge(ring, quantity, height, positives):
                    raise NotPolynomial
                sums[MOMENT].append(integral(ring, multiplied(ring, height, quantity), positives))
            elif len(outcome) < len(found):
                raise NotPolynomial
            sums[outcome].append(mass)
    return {
        key: _number(gathered(pair for part in parts for pair in part.items()), ring)
        for key, parts in sums.items()
    }


def _number(constant: Integrand, ring: Ring) -> ExactNumber:
    terms = (share[ring.unit] * exp(dict(key).get(ring.unit, 0)) for key, share in constant.items())
    return total(cast(ExactNumber, term) for term in terms)


def _factors(model: ConditionedModel, region: Component, world: World) -> tuple[Values, list[Expr]]:
    """Given the finite variables: a formula for each variable, and the factors of the weight."""
    values = {name: translate(Const(value), {}) for name, value in world.items()}
    for name in (name for name in region.free if name not in world):
        cpd = model.spec[name].cpd
        values[name] = translate(cpd.expression, values) if isinstance(cpd, Defined) else Var(name)
    factors, tests = [], []
    for part in region.parts:
        if isinstance(part, Expr):
            tests.append(translate(part, values))
        elif isinstance(part, Variable) and drawn_cpd(part):
            factors.append(drawn_weight(part, values))
        elif isinstance(part, Variable) and isinstance(part.cpd, Defined):
            if part.name in world:
                tests.append(make("=", translate(part.cpd.expression, values), values[part.name]))
        elif world.keys() >= set(scope_of(part)):
            factors.append(Const(weight(model.spec, part, world)))
        else:
            raise NotPolynomial
    return values, [*factors, make("if", make("and", *tests), ONE, ZERO)]


def _may_diverge(ring: Ring, quantity: Integrand, height: Integrand, positives: list[Polynomial]) -> bool:
    """Whether an inner integral of 0 could hide that there is no mean."""
    spans = [ring.span(positives, axis) for axis in range(len(ring.names))]
    poles = [
        {axis for each in own.values() for term in each for axis, exponent in enumerate(term) if exponent < 0}
        for own in (quantity, height)
    ]
    is_unbounded = any(quantity) or any(spans[axis][0] <= 0 for axis in poles[0])
    return len(spans) > 1 and (is_unbounded or any(spans[axis][1] == math.inf for axis in poles[1]))


def pieces(
    ring: Ring, factors: list[Expr], asked: list[Expr]
) -> Iterator[tuple[list[Polynomial], Expr, list[Expr]]]:
    """Each region where the formulas are smooth and no factor is 0: what is positive there, the product of
    the factors, and what is asked."""
    pending = [(list[Polynomial](), Call("list", (*factors, *asked)))]
    while pending:
        positives, whole = pending.pop()
        ring.spend(300)
        if ZERO in (own := whole.operands[: len(factors)]):
            continue
        checks = (part for part in parts_of(whole) if isinstance(part, Call) and part.op == "valid")
        if (jump := first_jump(whole) or next(checks, None)) is None:
            if UNDEFINED not in parts_of(whole):
                yield positives, Call("*", own), list(whole.operands[len(factors) :])
            elif integral(ring, integrand_of(ring, ONE), positives):
                raise NotPolynomial
            continue
        if jump.op == "floor":
            pending += [
                (narrower, _with(whole, jump, Const(step)))
                for step, narrower in _steps(ring, jump, positives)
            ]
            continue
        gap = ring.read(jump.args[0] if jump.op == "valid" else minus(*jump.args))
        known = ring.sign_within(gap, positives) if gap else 0
        for sign in (1, -1) if known is None else (known,):
            narrower = ring.simplified([*positives, scaled(gap, sign)]) if known is None else positives
            if narrower is not None:
                value = make(jump.op, Const(sign), *[ZERO] * (jump.op != "valid"))
                pending.append((narrower, _with(whole, jump, value)))


def _with(whole: Call, jump: Call, value: Expr) -> Call:
    return Call("list", tuple(replaced(part, jump, value) for part in whole.args))


def _steps(ring: Ring, floor: Call, positives: list[Polynomial]) -> Iterator[tuple[int, list[Polynomial]]]:
    """Each value that a floor may have, and what is then positive."""
    number = ring.read(floor.args[0])
    if (
        not axes_in(number)
        or (reach := ring.reach(number, positives)) is None
        or reach[1] - reach[0] > _MOST_STEPS
    ):
        raise NotPolynomial
    for step in range(math.floor(reach[0]), math.floor(reach[1]) + 1):
        ends = less(number, ring.constant(step)), less(ring.constant(step + 1), number)
        if (narrower := ring.simplified([*positives, *ends])) is not None:
            yield step, narrower
