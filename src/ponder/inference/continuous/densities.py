"""A density with a formula, as a plain draw from the box around its support and a reading that weighs it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.expressions import TRUE, Call, Const, Expr, Var, conjuncts, names_in, negate
from ponder.core.expressions.polynomials import Formula, Polynomial, added, as_polynomial, times
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.model import Branch, Density, Draw
from ponder.core.model.densities import DensityFormula
from ponder.core.numbers.reals import PI
from ponder.inference.continuous.problems import Problem, Reading, draws_of
from ponder.inference.continuous.results import Accuracy

NORMALISER_ERROR = 1e-9

_CAUCHY = Draw("student_t", (ONE, ZERO, ONE))  # its tails are heavier than those of nearly any density
_LINES = ("line", "line_above", "line_below", "line_positive")
_UNWEIGHED = Draw("weight", (ZERO,))


class Weighted(NamedTuple):
    """Variables are drawn from `cpds`. Where the `support` holds, they are weighed by the reading."""

    cpds: dict[str, Draw]
    support: Expr
    weight: Draw | Branch

    @property
    def reading(self) -> Reading:
        return Reading(self.weight, ZERO)

    def problem(self) -> Problem:
        return Problem(tuple(self.cpds.items()), (self.reading,), conjuncts(self.support))


def weighted(density: DensityFormula, names: Sequence[str | None]) -> Weighted:
    """The `names` are those of the density's variables, with None for one whose value is known."""
    cpds, factors = {}, list[Expr]()
    for name, low, high in zip(names, density.lows, density.highs):
        if name and low and high:
            cpds[name] = Draw("uniform", (low, high))
            factors.append(call("-", high, low))
        elif name:
            cpds[name] = _line(low, high)
    return Weighted(cpds, density.support, weighing(density.formula, *factors))


def _line(low: Expr | None, high: Expr | None) -> Draw:
    if low:
        return Draw("line_positive", ()) if low == ZERO else Draw("line_above", (low,))
    return Draw("line_below", (high,)) if high else Draw("line", ())


def weighing(formula: Expr, *factors: Expr) -> Draw | Branch:
    """The distribution under which a reading of 0 weighs the formula times the factors."""
    match formula:
        case Call("if", (condition, then, otherwise)):
            return Branch(condition, weighing(then, *factors), weighing(otherwise, *factors))
        case Call("/", (Call("if") as pieces, divisor)):
            return weighing(pieces, call("/", ONE, divisor), *factors)
    exponents, parts = list[Expr](), list[Expr]()
    for base, power in (pair for factor in (formula, *factors) for pair in _powers(factor, ONE)):
        if _is_exp(base):
            exponents.append(call("*", power, *base.operands))
        else:
            parts += [base, power]
    return Draw("weight", (_as_squares(call("+", *exponents)), *parts))


def _as_squares(exponent: Expr) -> Expr:
    """A quadratic with its squares completed, so that intervals can see how it falls away."""
    if not (form := as_polynomial(exponent, 2)) or all(len(set(powers)) < 2 for powers in form):
        return exponent

    def written(polynomial: Polynomial) -> Expr:
        return call(
            "+", *(call("*", Const(share), *map(Var, powers)) for powers, share in polynomial.items())
        )

    squares = []
    for name in reversed(names_in(exponent)):
        if (curvature := form.get((name, name), 0)) < 0:
            slope = {_without(name, p): c * p.count(name) for p, c in form.items() if name in p}
            base = added((Fraction(1, 2) / curvature, slope))
            squares.append(call("*", Const(curvature), call("^", written(base), Const(2))))
            form = {
                p: c for p, c in added((1, form), (-curvature, times(base, base))).items() if name not in p
            }
    return call("+", *squares, written(form))


def _without(name: str, powers: tuple[str, ...]) -> tuple[str, ...]:
    return powers[: powers.index(name)] + powers[powers.index(name) + 1 :]


def _powers(product: Expr, power: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The bases and powers that make up a power of a product. A root of a product is not split."""
    match product, power:
        case Call("*", factors), Const(int()):
            yield from (pair for factor in factors for pair in _powers(factor, power))
        case Call("/", (top, bottom)), Const(int()):
            yield from (*_powers(top, power), *_powers(bottom, call("neg", power)))
        case Call("^", (base, inner)), Const(int()):
            yield from _powers(base, call("*", inner, power))
        case Call("+", (one, other)), Const(number=n) if n < 0 and _is_exp(one) | _is_exp(other):
            # The greater term is taken out, or 1 / (1 + exp(x)) would overflow.
            logs = [term.operands[0] if _is_exp(term) else ZERO for term in (one, other)]
            first, second = (ONE if _is_exp(term) else term for term in (one, other))
            ratio = Formula.of("exp", 0 - Formula.of("abs", call("-", *logs)))
            rest = Formula.of("if", call(">", *logs), first + second * ratio, second + first * ratio)
            yield from ((Call("exp", (call("max", *logs),)), power), (rest.expression, power))
        case _:
            yield product, power


def _is_exp(part: Expr) -> bool:
    return type(part) is Call and part.op == "exp"


def accuracy_of(problem: Problem) -> Accuracy:
    """That of its fixed readings. A float in a formula's total, or in a weight, came from an integral."""
    draws = (draw for draw in problem.draws() if type(draw.family) is Density or draw.family == "weight")
    totals = (total for d in draws for total in (d.parameters if d.family == "weight" else d.parameters[-1:]))
    count = sum(type(total) is Const and type(total.value) is float for total in totals)
    return Accuracy("numerical", count * NORMALISER_ERROR) if count else Accuracy()


def without_lines(problem: Problem) -> Problem:
    """The same integral over variables that can be sampled. The conditions already hold each within its
    ends."""
    names = [name for name, cpd in problem.cpds if isinstance(cpd, Draw) and cpd.family in _LINES]
    weights = (weighing(call("+", ONE, call("^", Var(name), Const(2))), Const(PI)) for name in names)
    return problem._replace(
        cpds=tuple((dict(problem.cpds) | dict.fromkeys(names, _CAUCHY)).items()),
        readings=problem.readings + tuple(Reading(weight, ZERO) for weight in weights),
    )


def without_densities(problem: Problem) -> Problem:
    """The same integral over families that quadrature can bound."""
    if not any(type(draw.family) is Density for draw in problem.draws()):
        return problem
    cpds, readings, supports = [], [], list[Expr]()
    for name, cpd in problem.cpds:
        if isinstance(cpd, (Draw, Branch)) and any(type(draw.family) is Density for draw in draws_of(cpd)):
            cpd, support, weight = _split(cpd, Var(name))
            supports += conjuncts(support)
            readings.append(Reading(weight, ZERO))
        cpds.append((name, cpd))
    for reading in problem.readings:
        readings += _read(reading)
    return problem._replace(
        cpds=tuple(cpds), readings=tuple(readings), conditions=(*supports, *problem.conditions)
    )


def _split(cpd: Draw | Branch, value: Var) -> tuple[Draw | Branch, Expr, Draw | Branch]:
    """The plain draw, the support and the weight."""
    if isinstance(cpd, Branch):
        (plain, inside, weight), (other, elsewhere, rest) = (
            _split(cpd.then, value),
            _split(cpd.otherwise, value),
        )
        support = call(
            "or", call("and", cpd.condition, inside), call("and", negate(cpd.condition), elsewhere)
        )
        return Branch(cpd.condition, plain, other), support, Branch(cpd.condition, weight, rest)
    if type(cpd.family) is not Density:
        return cpd, TRUE, _UNWEIGHED
    cpds, support, weight = weighted(cpd.family.filled([value], cpd.parameters), [value.name])
    return cpds[value.name], support, weight


def _read(reading: Reading, when: Expr = TRUE) -> list[Reading]:
    """Readings of which the product is this one, if the condition holds, and otherwise 1."""
    cpd, value = reading
    if all(type(draw.family) is not Density for draw in draws_of(cpd)):
        return [reading if when == TRUE else Reading(Branch(when, cpd, _UNWEIGHED), value)]
    if isinstance(cpd, Branch):
        sides = (cpd.condition, cpd.then), (negate(cpd.condition), cpd.otherwise)
        return [
            part for holds, side in sides for part in _read(Reading(side, value), call("and", when, holds))
        ]
    assert type(cpd.family) is Density
    formula, support, *_ = cpd.family.filled([value], cpd.parameters)
    return [Reading(weighing(call("if", when, call("if", support, formula, ZERO), ONE)), ZERO)]
