"""Uniforms under linear comparisons: split on each comparison, and integrate over the polytopes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import HIGHEST_DEGREE
from ponder.core.expressions import FALSE, RELATIONS, TRUE, Call, Const, Expr, Real, Var, conjoin, rewrite
from ponder.core.expressions.polynomials import (
    Formula,
    Polynomial,
    added,
    as_polynomial,
    degree,
    linear,
    times,
)
from ponder.core.expressions.rewriting import ONE, ZERO, call, parts_of, substitute
from ponder.core.model import Branch, Defined, Draw
from ponder.core.numbers.number_types import FRACTIONS
from ponder.core.numbers.weights import Log, log_of
from ponder.inference.continuous.closed_forms.identities import conjugate_update, fixed_density, generalised
from ponder.inference.continuous.closed_forms.integrands import OUT_OF_RANGE
from ponder.inference.continuous.closed_forms.volumes import Polytope, integral, where_positive
from ponder.inference.continuous.problems import Declined, Effort, Problem, Reading, StepBudget, draws_of
from ponder.inference.continuous.results import Cell, Solved, gathered
from ponder.limits import MAX_EXACT_POLYTOPE_STEPS, MAX_POLYTOPE_STEPS

_MOST_CHOICES = 20

Fork = list[tuple[Expr, list[Polynomial]]]  # what an operation comes to where some linear forms are positive


def by_polytopes(problem: Problem, effort: Effort) -> Solved:
    budget = StepBudget(MAX_EXACT_POLYTOPE_STEPS if effort.numbers.is_exact else MAX_POLYTOPE_STEPS)
    floats = {
        p for p in parts_of(*problem.expressions()) if type(p) is Const and type(p.value) in (float, Real)
    }
    if floats and effort.numbers.is_exact:
        raise Declined  # an iterated integral may find that they cancel
    if floats:
        problem = problem.mapped(lambda whole: rewrite(whole, _as_fraction))
    drawn = {name: cpd for name, cpd in problem.cpds if not isinstance(cpd, Defined)}
    families = [FAMILIES[draw.family] for cpd in drawn.values() for draw in draws_of(cpd)]
    if len(drawn) < len(problem.cpds) or not all(family.defines("polynomial") for family in families):
        raise Declined
    supports: list[Polynomial] = []
    factors = [_density(cpd, Var(name), supports) for name, cpd in drawn.items()]
    factors += [_density(cpd, value, supports) for cpd, value in problem.readings]
    weight = call("*", *factors)
    asked = [conjoin(problem.conditions), weight, call("+", *problem.moments), *problem.outputs]
    numbers = [
        *(share for form in supports for share in form.values()),
        *(p.value for p in parts_of(weight) if type(p) is Const),
    ]
    if any(type(number) in (float, Real) for number in numbers):
        raise Declined  # they are written inside a density's own formula
    found = []
    for polytope, (_, density, moment, *outputs) in _cases(where_positive({}, *supports), asked, budget):
        integrand = _polynomial(density)
        if mass := integral(integrand, polytope, budget):
            if not all(type(output) is Const for output in outputs):
                raise Declined
            total = integral(times(integrand, _polynomial(moment)), polytope, budget) if moment != ZERO else 0
            cell = Cell(Log(log_of(mass)), float(total / mass)) if floats else Cell(mass, total / mass)
            found.append((tuple(output.value for output in outputs if type(output) is Const), cell))
    return Solved(gathered(found))


def _as_fraction(part: Expr) -> Expr | None:
    match part:
        case Const(float(number)):
            return Const(Fraction(number))
        case Const(Real() as number):
            return Const(number.fraction(128))
    return None


def _polynomial(expression: Expr) -> Polynomial:
    if (polynomial := as_polynomial(expression, HIGHEST_DEGREE)) is None:
        raise Declined
    return polynomial


def _density(cpd: Draw | Branch, value: Expr, supports: list[Polynomial] | None) -> Expr:
    """A piecewise polynomial. Bounds that always apply go to `supports`, if given, rather than into it."""
    if isinstance(cpd, Branch):
        sides = (_density(side, value, None) for side in (cpd.then, cpd.otherwise))
        return call("if", cpd.condition, *sides)
    family, parameters = FAMILIES[cpd.family], list(map(Formula, cpd.parameters))
    if family.is_count:
        return _likelihood(cpd, value)
    if (inside := family.polynomial(Formula(value), *parameters)) is None:
        raise Declined
    low, high = (Formula(end).expression for end in family.support(*parameters))
    gaps = [linear(call("-", value, low)), linear(call("-", high, value))]
    if supports is None or not all(gap and degree(gap) for gap in gaps):
        return call(
            "if", call("and", call("<=", low, value), call("<=", value, high)), inside.expression, ZERO
        )
    supports += filter(None, gaps)
    return inside.expression


def _likelihood(cpd: Draw, value: Expr) -> Expr:
    """A reading whose conjugate prior is a beta weighs a constant times p ^ wins * (1 - p) ^ losses."""
    low, high = FAMILIES[cpd.family].support(*map(Formula, cpd.parameters))
    if Formula.of("or", Formula.of("<", value, low), Formula.of(">", value, high)).expression == TRUE:
        return ZERO
    if (found := conjugate_update(Reading(cpd, value), "beta")) is None or sum(found[1]) > HIGHEST_DEGREE:
        raise Declined
    p, (wins, losses) = found
    draw = generalised(cpd)
    at_half = Reading(Draw(draw.family, (*draw.parameters[:-1], Const(Fraction(1, 2)))), value)
    if isinstance(ways := fixed_density(at_half, FRACTIONS), Log):
        raise Declined
    if not ways:
        return ZERO
    mass = Formula(ways) * (2 * Formula(p)) ** wins * (2 - 2 * Formula(p)) ** losses
    return Call("if", (call("and", call("<=", ZERO, p), call("<=", p, ONE)), mass.expression, OUT_OF_RANGE))


def _cases(
    whole: Polytope | None, asked: list[Expr], budget: StepBudget
) -> Iterator[tuple[Polytope, list[Expr]]]:
    """Polytopes in which the expressions are smooth. The first must be true and the next not 0."""
    pending = [(whole, asked)] if whole is not None else []
    while pending:
        polytope, expressions = pending.pop()
        if expressions[0] == FALSE or expressions[1] == ZERO:
            continue
        parts = list(parts_of(*expressions))
        budget.spend(len(parts) + sum(map(len, polytope)))
        forked = next(((part, fork) for part in parts if (fork := _fork(part))), None)
        if forked is None and expressions[0] != TRUE:
            raise Declined
        if forked is None:
            yield polytope, expressions
            continue
        for value, forms in forked[1]:
            if (side := where_positive(polytope, *forms)) is not None:
                pending.append(
                    (side, [substitute(expression, {forked[0]: value}) for expression in expressions])
                )


def _fork(part: Expr) -> Fork | None:
    match part:
        case Call("in", (subject, *options)):
            return [(call("or", *(call("=", subject, option) for option in options)), [])]
        case Call(op, (left, right)) if (
            op in RELATIONS and (gap := linear(Call("-", (left, right)))) is not None
        ):
            if not degree(gap) or op in ("=", "!="):
                return [(call(op, Const(degree(gap) or gap.get((), 0)), ZERO), [])]
            return _sides(gap, Const(op in (">", ">=")), Const(op in ("<", "<=")))
        case Call("order", (Const(int(rank)), *options)):
            # The largest of the smallest so many, for each choice of those.
            rests = (Call("max", chosen) for chosen in combinations(options, rank))
            return [(call("min", *rests), [])] if math.comb(len(options), rank) <= _MOST_CHOICES else None
        case Call("abs", (inner,)) if (gap := linear(inner)) is not None:
            return _sides(gap, inner, call("neg", inner))
        case Call("min" | "max" as op, options) if None not in (forms := list(map(linear, options))):
            sign = 1 if op == "max" else -1
            distinct = {
                frozenset(form.items()): option for form, option in zip(forms, options) if form is not None
            }
            return [
                (
                    option,
                    [added((sign, dict(form)), (-sign, dict(other))) for other in distinct if other != form],
                )
                for form, option in distinct.items()
            ]
    return None


def _sides(gap: Polynomial, positive: Expr, negative: Expr) -> Fork:
    return [(positive, [gap]), (negative, [added((-1, gap))])] if gap else [(positive, [])]
