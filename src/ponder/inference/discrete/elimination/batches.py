"""Many rows of findings at once.

Scoring and counting take the cheaper of two routes. Rows with few blanks are each eliminated on the spot
(`rowwise`). Where the whole model is cheap, the row is one more variable and each column a mask between it
and the column's variable, so that one plan serves all rows and its innermost loops run along them. A row that
neither suits is a question of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.elimination.compiled_kernels import PER_COST, quickest
from ponder.inference.discrete.elimination.conditioning import Found, with_room
from ponder.inference.discrete.elimination.execution import Runner, normalise
from ponder.inference.discrete.elimination.flat_arrays import Packed, PackedRequest, pack_query
from ponder.inference.discrete.elimination.planner import (
    Program,
    finish,
    memory_in_cells,
    relevant_part,
    start_search,
)
from ponder.inference.discrete.elimination.readers import FlatTables, wanted_cells
from ponder.inference.discrete.elimination.rowwise import Rowwise
from ponder.inference.discrete.elimination.tree_search import TreeSearch
from ponder.inference.discrete.factors import Factor, FlatMarginals, Query
from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.inference.discrete.kernels.first_tree import TreeGoal
from ponder.inference.discrete.kernels.greedy_order import KEPT, SUMMED
from ponder.inference.discrete.kernels.interpreter import run
from ponder.inference.discrete.kernels.schedule import BELIEFS, MARGINALS, REVERSE_PASSES
from ponder.runtime.threads import core_count, thread_map

_ROW_COST = {MARGINALS: 1e5, BELIEFS: 3e6}  # of asking a row as a question of its own
_ROW_COST_PER_LEAF = 3e3
_LANES = (1024, 256, 64, 16)  # rows at a time
_CACHED_CELLS = 2**18  # fewer lanes are taken if the arena would be larger
_TASK_COST = 2e8
_SAMPLED_ROWS = 3
_FEWEST_ROWS_PLANNED = 4
_TRIED_ROWS = 32
_MOST_ROWWISE_COST = 2e6  # a more expensive row is better planned
_MASK_COST_PER_LEAF = 400  # of a row, beside its share of a plan
_PLANNING_COST_PER_LEAF = 3e5  # a cheaper job is not worth planning
_PLAIN_ROW_SECONDS = 1e-5  # for each leaf


class Route(NamedTuple):
    """With no program and not row by row, each row is a question of its own."""

    program: Program | None
    row_cost: float
    is_rowwise: bool = False


Plans = dict[bytes, Route]  # by the model's layout


class EvidenceRows:
    """`states[row, column]` are findings on top of a query's, negative where blank."""

    def __init__(
        self, model: Packed, query: Query, sizes: list[int], columns: Sequence[int], states: Integers
    ) -> None:
        self._model, self._query, self._sizes = model, query, sizes
        self._log_totals = np.zeros(len(states))
        self._clashes = np.zeros(len(states), bool)
        is_used = states.max(axis=0, initial=-1) >= 0
        for column, variable in enumerate(columns):
            if variable in query.observed:
                self._clashes |= (states[:, column] >= 0) & (states[:, column] != query.observed[variable])
                is_used[column] = False
        self._columns = np.array(columns, np.int64)[is_used]
        self._states = states if is_used.all() else states[:, is_used]

    def score(
        self, targets: Sequence[int], offsets: list[int], marginals: Callable[[PackedRequest], FlatMarginals]
    ) -> tuple[Floats, Floats]:
        """The targets' distributions, from `offsets` on in a column for each row; and the log totals."""
        request = pack_query(self._model, self._query, targets)
        flat, rowwise = np.zeros((offsets[-1], len(self._states))), self._rowwise(request, targets)
        route = self._route(
            request,
            targets,
            MARGINALS,
            rowwise,
            lambda way, rows: way.answer(rows, offsets, _MOST_ROWWISE_COST),
        )
        program = route.program

        def ask(rows: range) -> None:
            if program is None:
                chunk = slice(rows.start, rows.stop)
                self._log_totals[chunk] = math.nan
                if rowwise is not None and route.is_rowwise:
                    found = rowwise.answer(self._states[chunk], offsets, _MOST_ROWWISE_COST)
                    flat[:, chunk], self._log_totals[chunk], _ = found
                for row in compress(rows, np.isnan(self._log_totals[chunk]).tolist()):
                    flat[:, row], _, self._log_totals[row], _ = marginals(self._asking(request, row))
                return
            places = wanted_cells(program.problem, np.array(offsets))[1]
            for chunk, chances in self._run_together(self._own_runner(program), rows):
                flat[places, chunk] = chances

        for _ in self._share_out(ask, program, route.row_cost):
            pass
        flat[:, self._clashes] = 0
        return flat, np.where(self._clashes, -math.inf, self._log_totals)

    def _rowwise(self, request: PackedRequest, targets: Sequence[int] | None) -> Rowwise | None:
        if not len(self._states) or any(packed.cells.exponents is not None for packed in request):
            return None
        always_seen = self._columns[self._states.min(axis=0) >= 0]
        rowwise = Rowwise(self._model, self._query, self._columns, always_seen, targets)
        quickest(run, _PLAIN_ROW_SECONDS * rowwise.leaves * len(self._states) * max(1, len(targets or ())))
        return rowwise

    def _route(
        self,
        request: PackedRequest,
        wanted: Sequence[int],
        purpose: int,
        rowwise: Rowwise | None,
        attempt: Callable[[Rowwise, Integers], tuple[Floats, Floats, float]],
    ) -> Route:
        """Row by row, unless that declines most of a few rows or a plan beats it."""
        if rowwise is not None:
            tried = self._states[:: math.ceil(len(self._states) / _TRIED_ROWS)]
            _, log_totals, cost = attempt(rowwise, tried)
            if (declined := np.isnan(log_totals).mean()) <= 0.5:
                row_cost = cost / len(tried) + declined * max(_MOST_ROWWISE_COST, _ROW_COST[purpose])
                to_beat = row_cost - _MASK_COST_PER_LEAF * rowwise.leaves
                if to_beat * len(self._states) > _PLANNING_COST_PER_LEAF * rowwise.leaves:
                    planned = self._plan(request, wanted, purpose, to_beat)
                    if planned.program is not None:
                        return planned
                return Route(None, row_cost, True)
        return self._plan(request, wanted, purpose)

    def count(
        self, tables: list[np.ndarray], weights: Floats | None, plans: Plans
    ) -> tuple[list[Floats], Floats]:
        """How often each cell of the model's tables is expected to occur; and each row's log total. No two
        factors may share their cells."""
        everything, flat_tables = range(len(self._sizes)), FlatTables(tables)
        request = pack_query(self._model, self._query, everything)
        row_weights = np.where(self._clashes, 0.0, 1.0 if weights is None else weights)
        # A plan for counts is never simplified, so it serves any numbers in tables of the same layout.
        layout, rowwise = self._model.numbers.tobytes(), self._rowwise(request, None)
        if layout not in plans:
            plans[layout] = self._route(
                request,
                everything,
                BELIEFS,
                rowwise,
                lambda way, rows: way.count(rows, np.ones(len(rows)), _MOST_ROWWISE_COST),
            )
        program, row_cost, is_rowwise = plans[layout]
        if program is not None:
            program = program._replace(request=program.request._replace(model=self._model))

        def ask(rows: range) -> Floats:
            if program is not None:
                runner = self._own_runner(program)
                chunks = self._run_together(runner, rows)
                sums = sum(np.einsum("cr,r->c", chances, row_weights[chunk]) for chunk, chances in chunks)
                return _model_counts(runner, np.asarray(sums), flat_tables)
            counts, chunk = np.zeros(flat_tables.size), slice(rows.start, rows.stop)
            self._log_totals[chunk] = math.nan
            if rowwise is not None and is_rowwise:
                found = rowwise.count(self._states[chunk], row_weights[chunk], _MOST_ROWWISE_COST)
                counts, self._log_totals[chunk] = found[0][: flat_tables.size], found[1]
            for row in compress(rows, np.isnan(self._log_totals[chunk]).tolist()):
                search = start_search(self._asking(request, row), BELIEFS)
                runner = with_room(search, BELIEFS, Runner.once)
                chances = self._read(runner, slice(row, row + 1))[:, 0]
                counts += _model_counts(runner, chances * row_weights[row], flat_tables)
            return counts

        counts = sum(self._share_out(ask, program, row_cost), np.zeros(flat_tables.size))
        return flat_tables.tables(counts), np.where(self._clashes, -math.inf, self._log_totals)

    def _share_out(
        self, ask: Callable[[range], Found], program: Program | None, row_cost: float
    ) -> Iterator[Found]:
        count, lanes = len(self._states), 1 if program is None else _lanes_of(program)
        quickest(run, PER_COST * row_cost * count / 10)  # decide once for the whole job
        step = lanes * math.ceil(
            min(_TASK_COST / row_cost, max(count / 8, _TASK_COST / 50 / row_cost)) / lanes
        )
        tasks = [range(first, min(first + step, count)) for first in range(0, count, step)]
        group = 8 * core_count()
        for first in range(0, len(tasks), group):
            yield from thread_map(ask, tasks[first : first + group])

    def _asking(self, request: PackedRequest, row: int) -> PackedRequest:
        seen = self._states[row] >= 0
        return request.observing(self._columns[seen], self._states[row][seen])

    def _plan(
        self, request: PackedRequest, wanted: Sequence[int], purpose: int, to_beat: float = math.inf
    ) -> Route:
        """A program for many rows at a time, or None if single rows are cheaper; and the cost of a row."""
        count, single_cost = len(self._states), _ROW_COST[purpose]
        if count < _FEWEST_ROWS_PLANNED:
            return Route(None, single_cost)
        for row in np.linspace(0, count - 1, _SAMPLED_ROWS).astype(int).tolist():
            search = start_search(self._asking(request, row), purpose)
            cost = search.cost + _ROW_COST_PER_LEAF * len(search.problem.factors)
            single_cost += min(cost, _TASK_COST) / _SAMPLED_ROWS
        to_beat = min(to_beat, single_cost) * count
        for lanes in (lanes for lanes in _LANES if lanes <= max(count, _LANES[-1])):
            request = self._masked(wanted, lanes)
            problem = relevant_part(request)
            passes = max(1.0, count / lanes) * (REVERSE_PASSES if purpose == BELIEFS else 1)
            roles = np.where(problem.variables == len(self._sizes), KEPT, SUMMED)
            search = TreeSearch(
                request, problem, TreeGoal(roles, passes, False, may_simplify=purpose != BELIEFS)
            )
            if search.is_possible:
                search.improve(to_beat / 20)
            if not search.is_possible or search.cost >= to_beat:
                break
            cells = search.tree.tables.cells[: search.tree.root + 1]
            needed = 8 * core_count() * cells.sum()
            if (cells.max() <= _CACHED_CELLS / 4 or lanes == _LANES[-1]) and needed <= memory_in_cells(
                request, needed
            ):
                return Route(finish(search, purpose), search.cost / count)
        return Route(None, single_cost)

    def _masked(self, wanted: Sequence[int], lanes: int) -> PackedRequest:
        """Cells that are all different keep simplification from assuming anything about the rows."""
        query, row = self._query, len(self._sizes)
        masks = [
            Factor((variable, row), np.arange(1.0, 1 + self._sizes[variable] * lanes).reshape(-1, lanes))
            for variable in self._columns.tolist()
        ]
        query = query._replace(sizes=[*query.sizes, lanes], factors=[*query.factors, *masks])
        return pack_query(self._model, query, wanted)

    def _own_runner(self, program: Program) -> Runner:
        model, (numbers, cells, _) = program.request
        query = Packed(numbers, cells._replace(values=cells.values.copy()))
        return Runner(program._replace(request=PackedRequest(model, query)))

    def _run_together(self, runner: Runner, rows: range) -> Iterator[tuple[slice, Floats]]:
        """The masks are the last cells of the query, and are written afresh for each chunk of rows."""
        program, sizes = runner.program, [self._sizes[variable] for variable in self._columns.tolist()]
        lanes, values = _lanes_of(program), program.request.query.cells.values
        masks = values[len(values) - sum(sizes) * lanes :].reshape(-1, lanes)
        column_of = np.arange(len(sizes)).repeat(sizes)
        state_of = np.array([state for size in sizes for state in range(size)], self._states.dtype)[:, None]
        for first in range(rows.start, rows.stop, lanes):
            chunk = slice(first, min(first + lanes, rows.stop))
            states = np.ascontiguousarray(self._states[chunk].T).take(column_of, axis=0)
            masks[:, : states.shape[1]] = (states == state_of) | (states < 0)
            masks[:, states.shape[1] :] = 0
            yield chunk, self._read(runner.run(program.problem), chunk)

    def _read(self, runner: Runner, rows: slice) -> Floats:
        """Note the rows' log totals, and give the normalised outputs with a column for each row."""
        count, lanes = rows.stop - rows.start, _lanes_of(runner.program)
        self._log_totals[rows] = runner.log_weights(runner.tree.root)[:count]
        outputs = runner.program.schedule.outputs
        if not len(outputs):
            return np.zeros((0, count))
        values, exponents = runner.weights(outputs[0], runner.cells[outputs].sum())
        exponents = None if exponents is None else exponents.reshape(-1, lanes)
        return normalise(values.reshape(-1, lanes), exponents, runner.cells[outputs] // lanes)[:, :count]


def _lanes_of(program: Program) -> int:
    return int(program.tree.tables.cells[program.tree.root])


def _model_counts(runner: Runner, sums: Floats, flat_tables: FlatTables) -> Floats:
    """The counts of the model's cells, from those of the leaves' cells."""
    leaf_cells = runner.cells[: runner.tree.leaves]
    sizes = runner.cells[runner.program.schedule.outputs] // _lanes_of(runner.program)
    is_plain = leaf_cells == sizes  # the others are masks
    places = flat_tables.places(runner)[is_plain.repeat(leaf_cells)]
    return np.bincount(places, sums[is_plain.repeat(sizes)], flat_tables.size)
