"""Reads each kind of answer out of a branch that has been run, and merges the answers of two branches."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ponder.core.numbers.number_types import ExactType, NumberType, Scalar
from ponder.inference.discrete.elimination.execution import Runner, normalise
from ponder.inference.discrete.elimination.planner import possible_states
from ponder.inference.discrete.factors import FlatMarginals, JointTable
from ponder.inference.discrete.kernels.arrays import Integers, Numbers
from ponder.inference.discrete.kernels.subproblem import Subproblem


def read_joint(shape: Sequence[int], logs: bool, runner: Runner) -> JointTable:
    """The root, with an axis for each wanted variable and a place for each of its states."""
    problem, tree = runner.problem, runner.tree
    log_total, total = runner.total()
    kept = tree.order[tree.eliminated :].tolist()
    sizes = problem.sizes[kept].tolist()
    index = tuple(
        possible_states(problem, variable).reshape([-1 if variable == other else 1 for other in kept])
        for variable in problem.wanted.tolist()
    )
    chances = normalise(*runner.weights(tree.root), runner.cells[tree.root : tree.root + 1], runner.numbers)
    table, log_table = runner.numbers.zeros(shape), None
    table[index] = chances.reshape(sizes)[()]
    if logs:
        log_table = np.full(shape, -math.inf)
        if isinstance(runner.numbers, ExactType):
            log_table[index] = np.reshape([runner.numbers.log(chance) for chance in chances], sizes)
        elif log_total > -math.inf:
            is_held = chances > 1e-290
            cells = np.log(chances, out=runner.log_weights(tree.root) - log_total, where=is_held)
            log_table[index] = cells.reshape(sizes)
    return JointTable(table, log_total, total, log_table)


def merge_joints(numbers: NumberType, one: JointTable, other: JointTable) -> JointTable:
    if -math.inf in (one.log_total, other.log_total):
        return one if other.log_total == -math.inf else other
    table, log_total, total = _mixed(numbers, one, other)
    if one.log_table is None or other.log_table is None:
        return JointTable(table, log_total, total)
    logs = np.logaddexp(
        one.log_table + (one.log_total - log_total), other.log_table + (other.log_total - log_total)
    )
    return JointTable(table, log_total, total, np.asarray(logs))


def _mixed(
    numbers: NumberType, one: JointTable | FlatMarginals, other: JointTable | FlatMarginals
) -> tuple[Numbers, float, Scalar | None]:
    """The mixture of the tables of two results, in proportion to their totals; and the sum of the totals."""
    if isinstance(numbers, ExactType) and one.total is not None:
        total = one.total + other.total
        return np.asarray((one[0] * one.total + other[0] * other.total) / total), numbers.log(total), total
    if one.log_total < other.log_total:
        one, other = other, one
    odds = math.exp(other.log_total - one.log_total)
    return np.asarray((one[0] + odds * other[0]) / (1 + odds)), one.log_total + math.log1p(odds), None


def wanted_cells(problem: Subproblem, offsets: Integers) -> tuple[Integers, Integers]:
    """How many possible states each wanted variable has, and the place of each among all of their states."""
    sizes = problem.sizes[problem.wanted]
    listed = (problem.first_states[problem.wanted] - sizes.cumsum() + sizes).repeat(sizes)
    return sizes, offsets[:-1].repeat(sizes) + problem.states[listed + np.arange(len(listed))]


def read_marginals(offsets: Sequence[int], runner: Runner) -> FlatMarginals:
    flat, outputs = runner.numbers.zeros(offsets[-1]), runner.program.schedule.outputs
    if len(outputs):
        sizes, places = wanted_cells(runner.problem, np.array(offsets))
        flat[places] = normalise(*runner.weights(outputs[0], len(places)), sizes, runner.numbers)
    return FlatMarginals(flat, offsets, *runner.total())


def merge_marginals(numbers: NumberType, one: FlatMarginals, other: FlatMarginals) -> FlatMarginals:
    if -math.inf in (one.log_total, other.log_total):
        return one if other.log_total == -math.inf else other
    flat, log_total, total = _mixed(numbers, one, other)
    return FlatMarginals(flat, one.offsets, log_total, total)


class FlatTables:
    """All the cells of some tables in one array, so that what is found for the leaves can be put back."""

    def __init__(self, tables: Sequence[np.ndarray]) -> None:
        self.shapes = [table.shape for table in tables]
        # The first cell takes what belongs to none of the tables.
        self._origins = np.cumsum([1, *(table.size for table in tables)])
        self.size = int(self._origins[-1])
        self._numbers = np.arange(self.size, dtype=np.float64)

    def places(self, runner: Runner) -> Integers:
        """Where each cell of the leaves belongs, in a problem that has not been simplified."""
        problem = runner.problem
        is_known = (problem.factors >= 0) & (problem.factors < len(self.shapes))
        problem = problem._replace(
            origins=self._origins[problem.factors * is_known] * is_known,
            strides=problem.strides * is_known.repeat(problem.stops - problem.starts),
        )
        return runner.loaded(problem, self._numbers, self._numbers).astype(np.int64)

    def tables(self, cells: Numbers) -> list[Numbers]:
        bounds = self._origins.tolist()
        return [
            cells[start:stop].reshape(shape) for start, stop, shape in zip(bounds, bounds[1:], self.shapes)
        ]


def read_derivatives(runner: Runner) -> Numbers:
    """The adjoint of each cell of the leaves over the total, which is not zero."""
    outputs, root = runner.program.schedule.outputs, runner.tree.root
    values, exponents = runner.weights(outputs[0], runner.leaf_cells)
    (total,), total_exponents = runner.weights(root)
    sizes = runner.cells[outputs]
    if runner.numbers.is_exact:
        return values * np.array(
            [runner.numbers.divide(common, total) for common in runner.denominators]
        ).repeat(sizes)
    fraction, power = math.frexp(total)
    powers = runner.arena.shifts[outputs].repeat(sizes) - runner.arena.shifts[root] - power
    if exponents is not None and total_exponents is not None:
        powers += exponents - total_exponents[0]
    with np.errstate(over="ignore"):
        return np.minimum(np.ldexp(values / fraction, powers), np.finfo(float).max)
