"""Solving a problem: split it into independent parts, simplify each by `RULES`, and apply a method.

A rule is an identity that turns a problem into a weighted sum of simpler ones, and a method solves one
outright. Each is a function that raises `Declined` where it does not apply, and `_connected` calls them all.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress

from ponder.core.expressions import FALSE, conjoin, conjuncts, evaluate
from ponder.core.expressions.rewriting import call, summands
from ponder.core.numbers.weights import Weight, log_of, product_of, quotient, shared_power
from ponder.errors import TooLarge
from ponder.inference.continuous.closed_forms import identities
from ponder.inference.continuous.closed_forms.compounds import (
    by_censoring,
    by_compounding,
    by_predictive_values,
    by_splitting,
)
from ponder.inference.continuous.closed_forms.dirichlet import by_dirichlet
from ponder.inference.continuous.closed_forms.gaussians import by_kalman_update
from ponder.inference.continuous.closed_forms.iterated import by_iterated_integral
from ponder.inference.continuous.closed_forms.memoryless import (
    by_order_statistics,
    by_outlasting,
    by_remainder,
    by_winner,
)
from ponder.inference.continuous.closed_forms.order_statistics import by_uniform_ranks
from ponder.inference.continuous.closed_forms.points import by_geometry, by_radius
from ponder.inference.continuous.closed_forms.polytopes import by_polytopes
from ponder.inference.continuous.closed_forms.spacings import by_spacings
from ponder.inference.continuous.closed_forms.thresholds import by_thresholds
from ponder.inference.continuous.densities import accuracy_of
from ponder.inference.continuous.far_tails import by_far_tails
from ponder.inference.continuous.monte_carlo import by_sampling
from ponder.inference.continuous.problems import Cases, Declined, Effort, Problem, pruned, separated
from ponder.inference.continuous.quadrature.integrator import by_quadrature
from ponder.inference.continuous.results import Accuracy, Cell, Solved, gathered
from ponder.inference.continuous.worlds import infinite_density
from ponder.limits import MAX_BLOCK_CELLS

Method = Callable[[Problem, Effort], Solved]
Rule = Callable[[Problem, Effort], Cases]

CLOSED_FORMS: tuple[Method, ...] = (by_geometry, by_thresholds, by_polytopes, by_iterated_integral)
WITHOUT_SAMPLING = (*CLOSED_FORMS, by_far_tails, by_quadrature)
EVERY_METHOD = (*WITHOUT_SAMPLING, by_sampling)

RULES: tuple[Rule, ...] = (
    by_radius,
    by_spacings,
    by_uniform_ranks,
    by_dirichlet,
    identities.by_tower_rule,
    identities.by_conjugacy,
    identities.by_closure_under_sums,
    by_kalman_update,
    identities.by_sufficient_statistics,
    by_censoring,
    by_splitting,
    by_compounding,
    by_predictive_values,
    by_order_statistics,
    by_winner,
    by_outlasting,
    by_remainder,
    identities.by_total_probability,
)


class BlockSolver:
    """Solves the problems of one question, each only once. Raises `Declined` if no method applies."""

    def __init__(self, effort: Effort, methods: tuple[Method, ...]) -> None:
        self.effort, self.methods = effort, methods
        self._solved: dict[Problem, Solved] = {}

    def solve(self, problem: Problem) -> Solved:
        return self._split(problem, RULES)

    def _split(self, problem: Problem, rules: tuple[Rule, ...]) -> Solved:
        conditions = tuple(dict.fromkeys(conjuncts(conjoin(problem.conditions))))
        if FALSE in conditions:
            return Solved({})
        moments = tuple(term for moment in problem.moments for term in summands(moment))
        fixed, *parts = separated(pruned(problem._replace(conditions=conditions, moments=moments)))
        total, places = self._fixed(fixed.problem), fixed.places
        for part in parts:
            if not total.cells:
                break
            if part.problem not in self._solved:
                self._solved[part.problem] = self._connected(part.problem, rules)
            total, places = _product(total, self._solved[part.problem]), places + part.places
        order = sorted(range(len(places)), key=places.__getitem__)
        return total._replace(cells={tuple(key[i] for i in order): cell for key, cell in total.cells.items()})

    def _fixed(self, problem: Problem) -> Solved:
        if not evaluate(conjoin(problem.conditions), {}):
            return Solved({})
        densities = [identities.fixed_density(reading, self.effort.numbers) for reading in problem.readings]
        if not all(densities):
            return Solved({})
        scale = product_of(densities)
        if log_of(scale) == math.inf:
            raise infinite_density()
        outcome = tuple(evaluate(output, {}) for output in problem.outputs)
        return Solved(
            {outcome: Cell(1, evaluate(call("+", *problem.moments), {}))}, scale, accuracy_of(problem)
        )

    def _connected(self, problem: Problem, rules: tuple[Rule, ...]) -> Solved:
        for condition, error in identities.infinite_moments(problem):
            prior = Problem(problem.cpds, conditions=(condition,))
            whole = prior._replace(readings=problem.readings, conditions=(*problem.conditions, condition))
            if self.solve(prior).cells and self.solve(whole).cells:
                raise error
        for rule in rules:
            try:
                cases = rule(problem, self.effort)
            except Declined:
                continue
            # The Gaussians' new variables are normal too, and would be replaced without end.
            later = tuple(other for other in rules if other is not rule or other is not by_kalman_update)
            return _without_power(_sum([(self._split(c, later), weight) for c, weight in cases if weight]))
        for method in self.methods:
            with suppress(Declined):
                return _factored(method(problem, self.effort))
        raise Declined


def _sum(cases: list[tuple[Solved, Weight]]) -> Solved:
    parts = [solved._replace(scale=solved.scale * weight) for solved, weight in cases]
    if len(parts) < 2:
        return parts[0] if parts else Solved({})
    cells = (
        (key, Cell(cell.weight * part.scale, cell.mean)) for part in parts for key, cell in part.cells.items()
    )
    return Solved(gathered(cells), 1, Accuracy.worst(part.accuracy for part in parts))


def _factored(solved: Solved) -> Solved:
    """A lone cell's weight moves to the scale, where it need not be rational for an answer to be."""
    if len(solved.cells) != 1:
        return _without_power(solved)
    ((outcome, cell),) = solved.cells.items()
    return solved._replace(cells={outcome: Cell(1, cell.mean)}, scale=solved.scale * cell.weight)


def _without_power(solved: Solved) -> Solved:
    """A power of e that all the cells share moves to the scale too."""
    power = shared_power(cell.weight for cell in solved.cells.values())
    if power == 1:
        return solved
    cells = {key: Cell(quotient(cell.weight, power), cell.mean) for key, cell in solved.cells.items()}
    return solved._replace(cells=cells, scale=solved.scale * power)


def _product(one: Solved, other: Solved) -> Solved:
    if len(one.cells) * len(other.cells) > MAX_BLOCK_CELLS:
        raise TooLarge("the question has too many outcomes to work out each", hint="ask about fewer things")
    cells = {
        first + second: Cell(left.weight * right.weight, left.mean + right.mean)
        for first, left in one.cells.items()
        for second, right in other.cells.items()
    }
    return Solved(cells, one.scale * other.scale, Accuracy.total([one.accuracy, other.accuracy]))
