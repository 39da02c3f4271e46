"""One variable, cut wherever a comparison changes: each piece weighs a difference of two tails."""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np

from ponder.core.distributions import FAMILIES, Family
from ponder.core.distributions.masses import density_at, log_pieces
from ponder.core.expressions import (
    Call,
    Const,
    ExactNumber,
    Expr,
    Lookup,
    Number,
    Real,
    World,
    conjoin,
    evaluate,
    evaluate_number,
)
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.expressions.polynomials import linear
from ponder.core.expressions.rewriting import call, is_truth, with_operands
from ponder.core.model import Draw, exactly
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType
from ponder.core.numbers.weights import Log, Weight, is_rational, log_of, plain, quotient
from ponder.inference.continuous.crossings import Unsolved, breaks, domain_edges, is_stepwise
from ponder.inference.continuous.problems import Declined, Effort, Problem, fixed_parameters
from ponder.inference.continuous.results import Cell, JointValue, Solved, gathered
from ponder.limits import FARTHEST_LOG

_MANY_PIECES = 64
_MOST_CANCELLED = 1e4
_SLIVER, _LEVEL = 1e-7, 1e-5


def by_thresholds(problem: Problem, effort: Effort) -> Solved:
    (name, cpd), *others = problem.cpds
    parameters = fixed_parameters(cpd)
    if others or problem.readings or parameters is None or not isinstance(cpd, Draw):
        raise Declined
    family = FAMILIES[cpd.family]
    if not family.defines("log_tails") or not all(is_stepwise(output, name) for output in problem.outputs):
        raise Declined
    family.check(*map(np.float64, parameters))
    try:
        cuts = [evaluate(place, {}) for place in breaks(problem.asked(), name)]
    except Unsolved:
        raise Declined from None
    if edges := [evaluate(place, {}) for place in domain_edges(problem.asked(), name)]:
        _outcomes(problem, Line(family, parameters, cuts + edges, FLOATS))  # fails where there is no value
    line = Line(family, parameters, cuts, effort.numbers)
    points, masses, outcomes = _outcomes(problem, line)
    moment = call("+", *problem.moments)

    def cell(piece: int) -> Cell:
        form = linear(resolved(moment, {name: points[piece]}))
        if form is None:
            raise Declined
        slope = form.get((name,), 0)
        return Cell(masses[piece], form.get((), 0) + (slope and slope * line.mean(piece, masses[piece])))

    return Solved(gathered((outcome, cell(piece)) for piece, outcome in outcomes.items()))


def _outcomes(problem: Problem, line: Line) -> tuple[list[Numbers], list[Weight], dict[int, JointValue]]:
    """A point in each piece, its mass, and the outcome in each piece that meets the conditions."""
    points, masses = points_between(line.edges, line.family.is_count), line.masses()
    is_exact = line.family.is_count or len(points) < _MANY_PIECES
    columns = {problem.cpds[0][0]: as_column(points if is_exact else list(map(float, points)))}
    possible = np.array([bool(mass) for mass in masses])
    holds = possible & evaluate_columns(conjoin(problem.conditions), columns, possible).astype(bool)
    values = [
        np.broadcast_to(evaluate_columns(o, columns, holds), len(points)).tolist() for o in problem.outputs
    ]
    return points, masses, {i: tuple(column[i] for column in values) for i in np.flatnonzero(holds).tolist()}


def resolved(expression: Expr, world: World) -> Expr:
    """The smooth expression that it equals near a point."""
    if is_truth(expression):
        return Const(evaluate(expression, world))
    match expression:
        case Call("if", (condition, then, otherwise)):
            return resolved(then if evaluate(condition, world) else otherwise, world)
        case Call("min" | "max" as op, options):
            return resolved(
                (min if op == "min" else max)(options, key=lambda o: evaluate_number(o, world)), world
            )
        case Call("abs", (inner,)):
            return resolved(inner if evaluate_number(inner, world) >= 0 else call("neg", inner), world)
        case Lookup(subject, keys, options) if (key := evaluate(subject, world)) in keys:
            return resolved(options[keys.index(key)], world)
    return with_operands(expression, [resolved(operand, world) for operand in expression.operands])


def _exact(number: Number) -> ExactNumber:
    return number if type(number) is Real else Fraction(number)


def edges_of(low: Numbers, high: Numbers, cuts: list[Numbers], is_count: bool) -> list[Numbers]:
    """A support in pieces. Each cut of a count gives its nearest value a piece of its own."""
    cuts = [cut for cut in cuts if abs(cut) < math.inf]
    if is_count:
        high += 1
        cuts = [round(cut) + step for cut in cuts for step in (0, 1)]
    return [low, *sorted({cut for cut in cuts if low < cut < high}), high]


def points_between(edges: list[Numbers], is_count: bool) -> list[Numbers]:
    """A value in each piece."""
    if is_count:
        return edges[:-1]
    finite = [_exact(edge) for edge in edges if abs(edge) < math.inf] or [Fraction(0)]
    ends = [finite[0] - 1] * (edges[0] == -math.inf) + finite + [finite[-1] + 1] * (edges[-1] == math.inf)
    return [(left + right) / 2 for left, right in pairwise(ends)][: len(edges) - 1]


class Line:
    """A distribution's support in pieces, each from one edge up to, but not including, the next."""

    def __init__(
        self, family: Family, parameters: list[Numbers], cuts: list[Numbers], numbers: NumberType
    ) -> None:
        self.family, self.numbers = family, FRACTIONS if family.prefers_fractions else numbers
        self.parameters = [Fraction(p) if is_rational(p) else p for p in parameters]
        self.edges = edges_of(*family.support(*parameters), cuts, family.is_count)

    def masses(self) -> list[Weight]:
        inner = self.edges[1:-1]
        if not inner:
            return [1]
        known: list[Weight | None] = [None] * (len(inner) + 1)
        if self.numbers.is_exact and is_rational(*inner, *self.parameters):
            below: list[Numbers] = [self.family.exact_below(edge, *self.parameters) for edge in inner]
            if None not in below:
                return [right - left for left, right in pairwise([0, *below, 1])]
            known = [self.family.exact_mass(*ends, *self.parameters) for ends in pairwise(self.edges)]
        logs = log_pieces(self.family, self.edges, self.parameters)
        if not self.family.is_count or self.family.variance(*self.parameters) != 0:
            logs = np.fmax(logs, 2 * FARTHEST_LOG)  # no piece of the support is impossible
        return [known[piece] or self._sliver(piece) or Log(log) for piece, log in enumerate(logs.tolist())]

    def _sliver(self, piece: int) -> Weight:
        """The mass of a piece whose width would be lost in rounding its edges; else 0."""
        left, right = self.edges[piece : piece + 2]
        if self.family.is_count or not right - left < _SLIVER * min(abs(left), abs(right)):
            return 0
        ends = [density_at(self.family, end, self.parameters, FLOATS) for end in (left, right)]
        is_level = abs(log_of(ends[0]) - log_of(ends[1])) < _LEVEL
        return (ends[0] + ends[1]) * (exactly(right - left) / 2) if is_level else 0

    def mean(self, piece: int, mass: Weight) -> Numbers:
        mean = self.family.mean(*self.parameters)
        if mean is None or self.family.tail_index(*self.parameters) <= 1:
            raise Declined
        if len(self.edges) == 2:
            return mean
        if not self.family.defines("stein_kernel"):
            raise Declined
        left, right = self.edges[piece : piece + 2]
        terms = mean, self._pull(left, mass), -self._pull(right, mass)
        mean = sum(terms)
        # Quadrature does better where the terms cancel down to far less than the piece's own values.
        size = max(abs(mean), min(abs(left), abs(right)) if left >= 0 or right <= 0 else right - left)
        if not is_rational(mean) and not max(map(abs, terms)) <= _MOST_CANCELLED * size:
            raise Declined
        return min(max(mean, left), right - self.family.is_count)

    def _pull(self, edge: Numbers, mass: Weight) -> Numbers:
        """What an edge adds to the mean of a piece, by Stein's identity."""
        kernel = self.family.stein_kernel(edge, *self.parameters) if abs(edge) < math.inf else 0
        return kernel and kernel * plain(
            quotient(density_at(self.family, edge, self.parameters, self.numbers), mass)
        )
