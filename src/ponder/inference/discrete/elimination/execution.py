"""Runs one branch of a program: in floats, again with exponents if those are too narrow, or exactly."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ponder.core.numbers.number_types import FLOATS, ExactType, NumberType, Scalar
from ponder.inference.discrete.elimination import exact_arithmetic as whole_numbers
from ponder.inference.discrete.elimination.compiled_kernels import PER_CELL, PER_COST, PER_LEAF, quickest
from ponder.inference.discrete.elimination.planner import Program
from ponder.inference.discrete.kernels.arrays import NO_HEAP, Floats, Integers, Numbers
from ponder.inference.discrete.kernels.blocks import TILE_CELLS
from ponder.inference.discrete.kernels.interpreter import Arena, float_arena, run
from ponder.inference.discrete.kernels.leaves import load
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.inference.discrete.kernels.trees import CELL_COST
from ponder.runtime.threads import core_count, thread_map

_SHARED_COST = 4e6  # a more expensive step is shared among the cores
_CALL_COST = 5e8  # so that Ctrl-C is heard
_WIDE_SLOWDOWN = 50
_LOG_2 = math.log(2)
_NO_EXPONENTS, _NO_BOUNDS = np.zeros(0, np.int64), np.zeros(0)


class NoRoomForExponents(Exception):
    """The program has to be planned again in half the memory."""


class Runner:
    """Holds the arena of a program, and after `run` what is in it. `advance` hears of the cost paid."""

    def __init__(self, program: Program, advance: Callable[[float], None] | None = None) -> None:
        self.program, self.problem, self._advance = program, program.problem, advance
        self.numbers, self.tree, self.places = program.request.numbers, program.tree, program.schedule.places
        self.cells = program.tree.tables.cells[: len(self.places)].astype(np.int64)
        self.leaf_cells = int(self.places[self.tree.leaves - 1] + self.cells[self.tree.leaves - 1])
        self._values: Numbers = np.empty(program.schedule.cells, self.numbers.dtype)
        self.arena: Arena
        self.denominators: list[Scalar] = []

    @classmethod
    def once(cls, program: Program) -> Runner:
        return cls(program).run(program.problem)

    def run(self, problem: Subproblem) -> Runner:
        self.problem, (model, query) = problem, (part.cells for part in self.program.request)
        if isinstance(self.numbers, ExactType):
            codes = self.loaded(problem, model.values, query.values)
            self.denominators = whole_numbers.fill_leaves(self.program, codes, self._values, self.numbers)
            self.arena = self._unbounded_arena(_NO_EXPONENTS)
            whole_numbers.run_steps(self.program, self.arena)
            return self
        leaves, exponents = self._values[: self.leaf_cells], np.zeros(1)
        if model.exponents is not None or query.exponents is not None:
            sources = [
                0 * cells.values if cells.exponents is None else cells.exponents for cells in (model, query)
            ]
            exponents = self.loaded(problem, sources[0], sources[1])
        self.loaded(problem, model.values, query.values, leaves)
        if exponents.any() or not self._run_in_floats():
            self._run_widely(self.loaded(problem, model.values, query.values, leaves), exponents)
        return self

    def loaded(
        self, problem: Subproblem, model: Floats, query: Floats, values: Floats | None = None
    ) -> Floats:
        """The leaves, taken from any arrays that are laid out like the model's and the query's cells."""
        values = np.empty(self.leaf_cells) if values is None else values
        seconds = PER_LEAF * self.tree.leaves + PER_CELL * self.leaf_cells
        quickest(load, seconds)(NO_HEAP, problem, self.tree, model, query, values)
        return values

    def _run_in_floats(self) -> bool:
        bounds, tables = self.program.request.model.bounds, len(self.places)
        self.arena = quickest(float_arena, 0)(NO_HEAP, self.problem, self._values, bounds, tables)
        return self._run_steps(quickest(run, PER_COST * self.program.schedule.cost), 1)

    def _run_widely(self, leaves: Floats, leaf_exponents: Floats) -> None:
        if not self.program.spare:
            raise NoRoomForExponents
        exponents = np.empty(len(self._values), np.int64)
        leaves[:], powers = np.frexp(leaves)
        exponents[: len(leaves)] = powers + leaf_exponents
        self.arena = self._unbounded_arena(exponents)
        self._run_steps(quickest(run, 2 * PER_COST * self.program.schedule.cost), _WIDE_SLOWDOWN)

    def _unbounded_arena(self, exponents: Integers) -> Arena:
        return Arena(self._values, exponents, np.zeros_like(self.places), _NO_BOUNDS, _NO_BOUNDS)

    def _run_steps(self, kernel: Callable[..., bool], slowdown: float) -> bool:
        """Many cheap steps go into one call, and an expensive one is split among several."""

        def call(first: int, stop: int, part: int, parts: int) -> bool:
            tile = np.zeros(TILE_CELLS)
            return kernel(NO_HEAP, self.tree, self.places, self.arena, tile, first, stop, part, parts)

        first, stop = self.tree.leaves, len(self.places)
        if self.program.schedule.cost * slowdown < _SHARED_COST:
            return call(first, stop, 0, 1)
        costs = self.tree.tables.operations[:stop] + CELL_COST * self.cells
        is_expensive = (costs * slowdown > _SHARED_COST) & (kernel is not run)
        is_expensive[:first] = False
        ends = np.diff(costs.cumsum() * slowdown // _CALL_COST, append=math.inf) > 0
        ends[:-1] |= is_expensive[:-1] | is_expensive[1:]
        for last in (np.flatnonzero(ends[first:]) + first).tolist():
            if not call(first, last + 1, 0, 0 if is_expensive[last] else 1):
                return False
            if is_expensive[last]:
                parts = max(2, core_count()) * math.ceil(costs[last] * slowdown / _CALL_COST)
                _share(call, last, parts)
            if self._advance:
                self._advance(float(costs[first : last + 1].sum()))
            first = last + 1
        return True

    def weights(self, table: int, count: int | None = None) -> tuple[Numbers, Integers | None]:
        """The cells of a table, or `count` cells from there on, with their own exponents if they have any."""
        start = self.places[table]
        span = slice(start, start + (self.cells[table] if count is None else count))
        return self.arena.values[span], self.arena.exponents[span] if len(self.arena.exponents) else None

    def log_weights(self, table: int) -> Floats:
        values, exponents = self.weights(table)
        with np.errstate(divide="ignore"):
            fractions, powers = np.frexp(values)
            shifts = self.arena.shifts[table] + powers - 1 + (0 if exponents is None else exponents)
            return np.log(2 * fractions) + shifts * _LOG_2

    def total(self) -> tuple[float, Scalar | None]:
        """The logarithm of the sum of the root, and that sum if it is exact."""
        values, exponents = self.weights(self.tree.root)
        if isinstance(self.numbers, ExactType):
            total = self.numbers.divide(values.sum(), whole_numbers.product(self.denominators))
            return self.numbers.log(total), total
        top = int(self.arena.shifts[self.tree.root])
        if exponents is not None and values.any():
            top = int(exponents[values > 0].max())
            values = np.ldexp(values, exponents - top)
        fraction, power = math.frexp(values.sum())
        return math.log(2 * fraction) + (top + power - 1) * _LOG_2 if fraction else -math.inf, None


def _share(call: Callable[..., bool], step: int, parts: int) -> None:
    thread_map(lambda part: call(step, step + 1, part, parts), range(parts))


def normalise(
    values: Numbers, exponents: Integers | None, sizes: Integers, numbers: NumberType = FLOATS
) -> Numbers:
    """Each stretch of `sizes` rows divided by its sum, column by column. Zeros stay zeros."""
    starts = sizes.cumsum() - sizes
    if exponents is not None:
        exponents = np.where(values > 0, exponents, exponents.min())
        values = np.ldexp(values, exponents - np.maximum.reduceat(exponents, starts).repeat(sizes, axis=0))
    totals = np.add.reduceat(values, starts)
    totals[totals == 0] = 1
    return numbers.divide(values, totals.repeat(sizes, axis=0))
