"""Exact inference over numbered variables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate, pairwise
from threading import local
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.numbers.number_types import FLOATS, NumberType, Scalar
from ponder.inference.discrete.elimination import readers
from ponder.inference.discrete.elimination.compiled_kernels import ready
from ponder.inference.discrete.elimination.conditioning import ResultReader, answer, with_room
from ponder.inference.discrete.elimination.conflict_masks import needed_masks
from ponder.inference.discrete.elimination.execution import Runner
from ponder.inference.discrete.elimination.flat_arrays import (
    NO_CELLS,
    Cells,
    Packed,
    PackedRequest,
    pack_findings,
    pack_model,
    pack_query,
)
from ponder.inference.discrete.elimination.planner import (
    SURE_CELLS,
    cheaper_parts,
    describe,
    require_room,
    start_search,
)
from ponder.inference.discrete.elimination.top_k import merge_heaviest, read_heaviest
from ponder.inference.discrete.elimination.tree_search import TreeSearch
from ponder.inference.discrete.factors import (
    NO_CHILD,
    Assignment,
    Batch,
    Draws,
    EliminationPlan,
    Factor,
    FlatMarginals,
    Gradients,
    JointTable,
    Query,
)
from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.inference.discrete.kernels.greedy_order import KEPT, MAXIMISED
from ponder.inference.discrete.kernels.quick import DECLINED, RESERVED_CELLS, answer_quickly
from ponder.inference.discrete.kernels.schedule import ADJOINTS, MARGINALS, ROOT, TRACE
from ponder.runtime.budget import current

if TYPE_CHECKING:
    from ponder.inference.discrete.elimination.batches import Plans


class _Workspace(local):
    """Memory that a thread's quick questions take turns in, since fresh memory is slow to touch."""

    def __init__(self) -> None:
        self.room = np.empty(RESERVED_CELLS + SURE_CELLS)


_this_thread = _Workspace()


class FactorGraph:
    """Variables with `sizes` states, whose every assignment weighs the product of the `factors`.

    It answers in its `numbers`. A graph never changes, so threads may share it. Its methods keep to
    the memory and use the scheduler of `runtime.budget`, and raise `TooLarge` before they take on too much.
    """

    def __init__(self, sizes: Sequence[int], factors: Sequence[Factor], numbers: NumberType = FLOATS) -> None:
        self.sizes, self.factors, self.numbers = tuple(sizes), tuple(factors), numbers

    @cached_property
    def _model(self) -> Packed:
        return pack_model(self.sizes, self.factors, self.numbers)

    @cached_property
    def _in_floats(self) -> FactorGraph:
        return FactorGraph(self.sizes, self.factors)

    def _sizes_of(self, query: Query, variables: Sequence[int]) -> list[int]:
        own = len(self.sizes)
        return [self.sizes[v] if v < own else query.sizes[v - own] for v in variables]

    def _zero(self) -> tuple[float, Scalar | None]:
        return -math.inf, self.numbers.zero if self.numbers.is_exact else None

    def _quickly(self, query: Integers, cells: Cells, jointly: bool, size: int) -> tuple[Floats, float]:
        """The `size` numbers that `answer_quickly` finds and its result, if it can be tried."""
        model, (values, exponents, _, _, _), bounds = self._model
        is_wide = exponents is not None or cells.exponents is not None
        if not ready or self.numbers.is_exact or is_wide or size > SURE_CELLS:
            return NO_CELLS.values, DECLINED
        memory = current().memory
        room = _this_thread.room if memory is None else _this_thread.room[: RESERVED_CELLS + memory // 8]
        found = np.zeros(size)
        return found, ready[answer_quickly](model, values, bounds, query, cells.values, jointly, room, found)

    def posterior(self, observed: Mapping[int, int], target: int) -> list[float] | None:
        """One variable's distribution, or None if the findings are impossible."""
        table, log_total = self._quickly(
            pack_findings(observed, (target,)), NO_CELLS, True, self.sizes[target]
        )
        if log_total == DECLINED:
            request = pack_query(self._model, Query(observed), [target])
            table, log_total, _, _ = self._joint(request, [self.sizes[target]], logs=False)
        return table.tolist() if log_total > -math.inf else None

    def joint(self, query: Query, targets: Sequence[int], logs: bool = False) -> JointTable:
        request, shape = pack_query(self._model, query, targets), self._sizes_of(query, targets)
        table, log_total = self._quickly(request.query.numbers, request.query.cells, True, math.prod(shape))
        if log_total == DECLINED:
            return self._joint(request, shape, logs)
        table = table.reshape(shape)
        return JointTable(table, log_total, None, _logs_of(table) if logs else None)

    def _joint(self, request: PackedRequest, shape: list[int], logs: bool) -> JointTable:
        require_room(request, math.prod(shape))
        search = start_search(request, ROOT, KEPT)
        if not search.is_possible:
            log_table = np.full(shape, -math.inf) if logs else None
            return JointTable(self.numbers.zeros(shape), *self._zero(), log_table)
        return answer(
            search,
            ResultReader(
                ROOT, partial(readers.read_joint, shape, logs), partial(readers.merge_joints, self.numbers)
            ),
        )

    def marginals(self, query: Query, wanted: Sequence[int] | None = None) -> FlatMarginals:
        """The distribution of each wanted variable; by default, of all of the model's."""
        if wanted is None:
            wanted, offsets = range(len(self.sizes)), self._offsets
        else:
            offsets = [0, *accumulate(self._sizes_of(query, wanted))]
        return self._marginals(offsets, pack_query(self._model, query, wanted))

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(self.sizes)]

    def _marginals(self, offsets: list[int], request: PackedRequest) -> FlatMarginals:
        flat, log_total = self._quickly(request.query.numbers, request.query.cells, False, offsets[-1])
        if log_total != DECLINED:
            return FlatMarginals(flat, offsets, log_total)
        search = start_search(request, MARGINALS)
        if not search.is_possible:
            return FlatMarginals(self.numbers.zeros(offsets[-1]), offsets, *self._zero())
        parts = cheaper_parts(search)
        if not parts:
            return _read_marginals(search, offsets)
        wanted, tables = _wanted_by(search), dict[int, np.ndarray]()
        sizes = dict(zip(wanted, np.diff(offsets).tolist()))
        for part in parts:
            found = _read_marginals(part, [0, *accumulate(sizes[variable] for variable in _wanted_by(part))])
            tables.update(zip(_wanted_by(part), found.tables()))
        return found._replace(flat=np.concatenate([tables[variable] for variable in wanted]), offsets=offsets)

    def plan(self, query: Query, targets: Sequence[int] = ()) -> EliminationPlan:
        """What `joint` would keep and do, after a short search. This never refuses."""
        request = pack_query(self._model, query, targets)
        return describe(request, len(self.factors) + len(query.factors))

    def gradients(self, query: Query) -> Gradients:
        request = pack_query(self._model, query, ())
        flat_tables = readers.FlatTables([factor.table for factor in (*self.factors, *query.factors)])
        cells = self.numbers.zeros(flat_tables.size)
        runner = with_room(start_search(request, ADJOINTS), ADJOINTS, Runner.once)
        log_total, total = runner.total()
        if log_total > -math.inf:
            cells[flat_tables.places(runner)] = readers.read_derivatives(runner)
        return Gradients(flat_tables.tables(cells), log_total, total)

    def maximise(self, query: Query, over: Sequence[int] | None = None) -> Assignment:
        """The heaviest assignment of some variables, by default all, with the others summed out."""
        over = range(len(self.sizes) + len(query.sizes)) if over is None else over
        found = self._heaviest(query, over, 1)
        return found[0] if found else Assignment(dict.fromkeys(over, 0), *self._zero())

    def heaviest(self, query: Query, over: Sequence[int], most: int) -> list[Assignment]:
        """As `maximise`, for the `most` heaviest assignments above zero, in order. It works in floats."""
        return (self._in_floats if self.numbers.is_exact else self)._heaviest(query, over, most)

    def _heaviest(self, query: Query, over: Sequence[int], most: int) -> list[Assignment]:
        search = start_search(pack_query(self._model, query, over), TRACE, MAXIMISED)
        if not search.is_possible:
            return []
        found = answer(
            search, ResultReader(TRACE, partial(read_heaviest, most), partial(merge_heaviest, most))
        )
        return [best for best in found if best.log_weight > -math.inf]

    def needed_masks(self, query: Query, masks: Sequence[Factor], most_cost: float) -> list[int] | None:
        """The places of some masks that give the query the weight zero, with none to spare.

        None if all of them together do not, or if the work would pass `most_cost`.
        """
        first = len(self.factors) + len(query.factors)
        request = pack_query(self._model, query._replace(factors=[*query.factors, *masks]), ())
        needed = needed_masks(request, range(first, first + len(masks)), most_cost)
        return None if needed is None else sorted(factor - first for factor in needed)

    def sample(self, query: Query, count: int, rng: np.random.Generator, whole: bool = True) -> Draws:
        """Independent draws from the exact posterior; unless `whole`, only of what the findings depend on."""
        from ponder.inference.discrete.elimination.samples import draw_forwards, draw_relevant

        if self.numbers.is_exact:
            return self._in_floats.sample(query, count, rng, whole)
        states = np.zeros((len(self.sizes) + len(query.sizes), count), np.int32)
        search = start_search(pack_query(self._model, query, ()), TRACE, singly=True)
        if not search.is_possible:
            return Draws(states.T, -math.inf)
        log_total = with_room(search, TRACE, partial(draw_relevant, states, rng))
        if not whole:
            return Draws(states.T, log_total, search.problem.variables.tolist())
        drawn = {NO_CHILD, *search.problem.variables.tolist()}
        cpds = {cpd.child: cpd for cpd in (*self.factors, *query.factors) if cpd.child not in drawn}
        draw_forwards(states, cpds, rng)
        return Draws(states.T, log_total)

    def batch(
        self,
        query: Query,
        columns: Sequence[int],
        rows: np.ndarray,
        targets: Sequence[int] = (),
        counts: bool = False,
        weights: np.ndarray | None = None,
        plans: Plans | None = None,
    ) -> Batch:
        """Answer the query with each row's findings added. `rows[row, column]` is a state, or negative for a
        blank. With `counts`, each row counts `weights[row]` times; and calls with the same query and rows
        may share a dictionary of `plans`, whatever their graphs."""
        from ponder.inference.discrete.elimination.batches import EvidenceRows

        if self.numbers.is_exact:
            return self._in_floats.batch(query, columns, rows, targets, counts, weights, plans)
        # Factors that share a table have counts of their own, and so need cells of their own.
        apart = (factor._replace(table=factor.table.view()) for factor in self.factors)
        model = pack_model(self.sizes, list(apart)) if counts else self._model
        table = EvidenceRows(model, query, [*self.sizes, *query.sizes], columns, rows)
        expected = None
        if counts:
            tables = [factor.table for factor in self.factors]
            expected, log_totals = table.count(tables, weights, {} if plans is None else plans)
            if not targets:
                return Batch([], log_totals, expected)
        offsets = [0, *accumulate(self._sizes_of(query, targets))]
        flat, log_totals = table.score(targets, offsets, partial(self._marginals, offsets))
        return Batch([flat[start:stop].T for start, stop in pairwise(offsets)], log_totals, expected)


def _wanted_by(search: TreeSearch) -> list[int]:
    return search.problem.variables[search.problem.wanted].tolist()


def _read_marginals(search: TreeSearch, offsets: list[int]) -> FlatMarginals:
    return answer(
        search,
        ResultReader(
            MARGINALS,
            partial(readers.read_marginals, offsets),
            partial(readers.merge_marginals, search.request.numbers),
        ),
    )


def _logs_of(table: Floats) -> Floats:
    return np.log(table, out=np.full(table.shape, -math.inf), where=table > 0)
