"""A few variables with elementary densities, under any boundaries that can be solved: iterated integrals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.masses import HIGHEST_DEGREE
from ponder.core.expressions import Call, Const, Expr, Number, Real, Var, names_in
from ponder.core.expressions.polynomials import as_polynomial
from ponder.core.expressions.rewriting import ONE, call, parts_of
from ponder.core.numbers.reals import settled
from ponder.core.numbers.weights import exact_or_log
from ponder.errors import PonderError
from ponder.inference.continuous import results
from ponder.inference.continuous.closed_forms.cylinders import Cell, Decomposition, Stage, stages
from ponder.inference.continuous.closed_forms.elementary import Sum, function_of, total
from ponder.inference.continuous.closed_forms.integrands import Integrand, integrand_of
from ponder.inference.continuous.closed_forms.order_statistics import order_statistics
from ponder.inference.continuous.closed_forms.points import in_coordinates, regions_of, share_of_bounds
from ponder.inference.continuous.closed_forms.zeros import Span
from ponder.inference.continuous.problems import Declined, Effort, Problem

MOST_VARIABLES = 3


class Piece(NamedTuple):
    """The integral over one cell. `stages` go from the inside out, and stop where no closed form is found."""

    cell: Cell
    integrand: Expr
    stages: list[Stage]

    @property
    def value(self) -> Sum | None:
        return self.stages[-1].result if len(self.stages) == len(self.cell.limits) else None


def orders(integrand: Integrand) -> Iterator[dict[str, Span]]:
    """The orders of integration, that of the model first."""
    if len(integrand.spans) > MOST_VARIABLES:
        raise Declined
    return map(dict, permutations(integrand.spans.items()))


def piece_over(cell: Cell, quantity: Expr, spans: Mapping[str, Span]) -> Piece:
    """The integral of a quantity times the cell's weight."""
    integrand = call("*", quantity, cell.values[0])
    return Piece(cell, integrand, stages(integrand, cell.limits, spans))


def require_mean(terms: Sequence[Expr], integrand: Integrand) -> None:
    """Terms that cancel, or an inner integral of 0, could hide that there is no mean. Their sizes cannot."""
    spans, is_polynomial = (
        integrand.spans,
        all(as_polynomial(term, HIGHEST_DEGREE) is not None for term in terms),
    )
    divisors = (
        part.args[part.op == "/"]
        for part in parts_of(*terms, integrand.weight)
        if type(part) is Call
        and (part.op in ("/", "tan") or (part.op == "^" and not _is_positive(part.args[1], spans)))
    )
    has_pole = any(names_in(divisor) and not _is_positive(divisor, spans) for divisor in divisors)
    is_endless = any(isinstance(end, float) for span in spans.values() for end in span)
    is_tame = (is_polynomial and not is_endless) or (not has_pole and (is_polynomial or not is_endless))
    if len(terms) * len(spans) > 1 and not is_tame:
        _sums(integrand, call("+", *(Call("abs", (term,)) for term in terms)), ())


def _is_positive(part: Expr, spans: Mapping[str, Span]) -> bool:
    return part.number > 0 if type(part) is Const else type(part) is Var and spans[part.name][0] > 0


def by_iterated_integral(problem: Problem, effort: Effort) -> results.Solved:
    try:
        return _solved(problem)
    except (PonderError, OverflowError):  # a number is past some limit, or has no value
        raise Declined from None


def _solved(problem: Problem) -> results.Solved:
    """An irrational answer is left to quadrature, unless that could not take the problem."""
    share, statistics, regions = Fraction(1), None, regions_of(problem)
    for name, region in regions.items():
        problem, inside = in_coordinates(problem, name, region)
        problem = problem._replace(conditions=(inside, *problem.conditions))
        share *= share_of_bounds(region)
    with suppress(Declined):
        statistics = order_statistics(problem, lambda rank: f"sorted#{rank}")
        problem = statistics.problem
    if len(problem.cpds) > MOST_VARIABLES:
        raise Declined
    integrand, moment = integrand_of(problem, statistics), call("+", *problem.moments)
    has_floats = any(type(p) is Const and type(p.value) is float for p in parts_of(integrand.weight, moment))
    is_last_resort = bool(regions or statistics)
    if has_floats or not (is_last_resort or _may_be_rational(integrand, problem)):
        raise Declined
    found = _sums(integrand, moment, problem.outputs)
    require_mean(problem.moments, integrand)
    whole = total(mass for mass, _ in found.values())
    cells = {
        outcome: [settled(part.number / mass.number) for part, mass in ((own, whole), (moments, own))]
        for outcome, (own, moments) in found.items()
    }
    if not is_last_resort and any(isinstance(number, Real) for pair in cells.values() for number in pair):
        raise Declined
    return results.Solved(
        {
            outcome: results.Cell(exact_or_log(chance), _mean(mean))
            for outcome, (chance, mean) in cells.items()
        },
        exact_or_log(whole.number / share) if cells else 1,
    )


def _mean(mean: Number) -> Number:
    return float(mean) if isinstance(mean, Real) else mean


def _may_be_rational(integrand: Integrand, problem: Problem) -> bool:
    """Other integrals are seldom rational, unless the density is a user's own, so no time is spent on
    them."""
    if any(FAMILIES[draw.family].defines("formula") for draw in problem.draws()):
        return True
    if any(draw.family in ("normal", "lognormal", "student_t") for draw in problem.draws()):
        return False
    parts = parts_of(integrand.weight, *problem.asked())
    return all(function_of(part) in ("", "sqrt", "exp") for part in parts)


def _sums(
    integrand: Integrand, moment: Expr, outputs: tuple[Expr, ...]
) -> dict[results.JointValue, tuple[Sum, Sum]]:
    """For each outcome, the integrals of the weight and of the moment."""
    for spans in orders(integrand):
        with suppress(Declined):
            return _sums_in_order(spans, integrand.weight, moment, outputs)
    raise Declined


def _sums_in_order(
    spans: Mapping[str, Span], weight: Expr, moment: Expr, outputs: tuple[Expr, ...]
) -> dict[results.JointValue, tuple[Sum, Sum]]:
    found: dict[results.JointValue, tuple[Sum, Sum]] = {}
    for cell in Decomposition(spans, [weight, moment, *outputs]).cells:
        outcome = tuple(value.value for value in cell.values[2:] if type(value) is Const)
        mass, size = (piece_over(cell, quantity, spans).value for quantity in (ONE, cell.values[1]))
        if mass is None or size is None or len(outcome) < len(outputs):
            raise Declined
        before = found.get(outcome, (Sum(), Sum()))
        found[outcome] = before[0] + mass, before[1] + size
    return {outcome: sums for outcome, sums in found.items() if sums[0]}
