"""Exact inference over numbered variables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from ponder.engine.elimination import reading
from ponder.engine.elimination.cases import Reader, answer, with_room
from ponder.engine.elimination.execution import Runner
from ponder.engine.elimination.packing import NO_CELLS, Packed, Request, pack_model, pack_query
from ponder.engine.elimination.planning import (
    SURE_CELLS,
    describe,
    relevant_part,
    require_room,
    start_search,
    whole_part,
)
from ponder.engine.elimination.switch import ready, warm_up
from ponder.engine.factors import NO_CHILD, Factor, Query
from ponder.engine.kernels.arrays import Floats
from ponder.engine.kernels.ordering import KEPT, MAXIMISED
from ponder.engine.kernels.quick import DECLINED, answer_quickly
from ponder.engine.kernels.scheduling import ADJOINTS, MARGINALS, ROOT, TRACE
from ponder.engine.results import Batch, Best, Draws, Gradients, Marginals, Plan, Weighed
from ponder.support.budget import current

__all__ = ["FactorGraph", "warm_up"]


class FactorGraph:
    """Variables with `sizes` states, whose every assignment weighs the product of the `factors`.

    An exact graph answers in fractions. A graph never changes, so threads may share it. Its methods keep to
    the memory and use the scheduler of `support.budget`, and raise `TooLarge` before they take on too much.
    """

    def __init__(self, sizes: Sequence[int], factors: Sequence[Factor], exact: bool | None = None) -> None:
        self.sizes, self.factors = tuple(sizes), tuple(factors)
        self.exact = any(f.table.dtype == object for f in factors) if exact is None else exact

    @cached_property
    def _model(self) -> Packed:
        return pack_model(self.sizes, self.factors, self.exact)

    @cached_property
    def _in_floats(self) -> FactorGraph:
        return FactorGraph(self.sizes, self.factors, exact=False)

    def _sizes_of(self, query: Query, variables: Sequence[int]) -> list[int]:
        own = len(self.sizes)
        return [self.sizes[v] if v < own else query.sizes[v - own] for v in variables]

    def _zero(self) -> tuple[float, Fraction | None]:
        return -math.inf, Fraction(0) if self.exact else None

    def _quickly(self, request: Request) -> tuple[Floats, float]:
        """The wanted distributions and the logarithm of the total, or DECLINED in its place."""
        (model, cells), (query, query_cells) = request
        if not ready or self.exact or cells.exponents is not None or query_cells.exponents is not None:
            return NO_CELLS.values, DECLINED
        memory = current().memory
        most_cells = SURE_CELLS if memory is None else memory // 8
        return ready[answer_quickly](model, query, cells.values, query_cells.values, most_cells)

    def posterior(self, observed: Mapping[int, int], target: int) -> list[float] | None:
        """One variable's distribution, or None if the findings are impossible."""
        query = Query(observed)
        request = pack_query(self._model, query, (target,))
        table, log_total = self._quickly(request)
        if log_total == DECLINED:
            table, log_total, _, _ = self._joint(request, [self.sizes[target]], logs=False)
        return table.tolist() if log_total > -math.inf else None

    def joint(self, query: Query, targets: Sequence[int], logs: bool = False) -> Weighed:
        request = pack_query(self._model, query, targets)
        if len(targets) < 2:
            table, log_total = self._quickly(request)
            if log_total != DECLINED:
                table = table if targets else np.array(float(log_total > -math.inf))
                return Weighed(table, log_total, None, _logs_of(table) if logs else None)
        return self._joint(request, self._sizes_of(query, targets), logs)

    def _joint(self, request: Request, shape: list[int], logs: bool) -> Weighed:
        require_room(request, math.prod(shape))
        problem = relevant_part(request)
        if problem is None:
            log_table = np.full(shape, -math.inf) if logs else None
            return Weighed(reading.zeros(shape, self.exact), *self._zero(), log_table)
        reader = Reader(ROOT, partial(reading.read_joint, shape, logs), reading.merge_joints)
        return answer(request, start_search(request, problem, ROOT, KEPT), reader)

    def marginals(self, query: Query, wanted: Sequence[int] | None = None) -> Marginals:
        """The distribution of each wanted variable; by default, of all of the model's."""
        if wanted is None:
            wanted, offsets = range(len(self.sizes)), self._offsets
        else:
            offsets = [0, *accumulate(self._sizes_of(query, wanted))]
        return self._marginals(offsets, pack_query(self._model, query, wanted))

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(self.sizes)]

    def _marginals(self, offsets: list[int], request: Request) -> Marginals:
        flat, log_total = self._quickly(request)
        if log_total != DECLINED:
            return Marginals(flat, offsets, log_total)
        problem = relevant_part(request)
        if problem is None:
            return Marginals(reading.zeros(offsets[-1], self.exact), offsets, *self._zero())
        reader = Reader(MARGINALS, partial(reading.read_marginals, offsets), reading.merge_marginals)
        return answer(request, start_search(request, problem, MARGINALS), reader)

    def plan(self, query: Query, targets: Sequence[int] = ()) -> Plan:
        """What `joint` would keep and do, after a short search. This never refuses."""
        request = pack_query(self._model, query, targets)
        return describe(request, len(self.factors) + len(query.factors))

    def gradients(self, query: Query) -> Gradients:
        request = pack_query(self._model, query, ())
        unfolding = reading.Unfolding([factor.table for factor in (*self.factors, *query.factors)])
        cells = reading.zeros(unfolding.size, self.exact)
        # Narrowing would skip the cells that are zero, which have derivatives too.
        search = start_search(request, whole_part(request), ADJOINTS)
        runner = with_room(request, search, ADJOINTS, Runner.once)
        log_total, total = runner.total()
        if log_total > -math.inf:
            cells[unfolding.places(runner)] = reading.read_derivatives(runner)
        return Gradients(unfolding.tables(cells), log_total, total)

    def maximise(self, query: Query, over: Sequence[int] | None = None) -> Best:
        """The heaviest assignment of some variables, by default all, with the others summed out."""
        over = range(len(self.sizes) + len(query.sizes)) if over is None else over
        request = pack_query(self._model, query, over)
        problem = relevant_part(request)
        if problem is None:
            return Best(dict.fromkeys(over, 0), *self._zero())
        search = start_search(request, problem, TRACE, MAXIMISED)
        return answer(request, search, Reader(TRACE, reading.read_best, reading.merge_best))

    def sample(self, query: Query, count: int, rng: np.random.Generator) -> Draws:
        """Independent draws from the exact posterior."""
        from ponder.engine.elimination.drawing import draw_forwards, draw_relevant

        if self.exact:
            return self._in_floats.sample(query, count, rng)
        states = np.zeros((len(self.sizes) + len(query.sizes), count), np.int32)
        request = pack_query(self._model, query, ())
        problem = relevant_part(request)
        if problem is None:
            return Draws(states.T, -math.inf)
        search = start_search(request, problem, TRACE, singly=True)
        log_total = with_room(request, search, TRACE, partial(draw_relevant, states, rng))
        drawn = {NO_CHILD, *problem.variables.tolist()}
        laws = {law.child: law for law in (*self.factors, *query.factors) if law.child not in drawn}
        draw_forwards(states, laws, rng)
        return Draws(states.T, log_total)

    def batch(
        self,
        query: Query,
        columns: Sequence[int],
        rows: np.ndarray,
        targets: Sequence[int] = (),
        counts: bool = False,
        weights: np.ndarray | None = None,
    ) -> Batch:
        """Answer the query with each row's findings added. `rows[row, column]` is a state, or negative for a
        blank. With `counts`, each row counts `weights[row]` times."""
        from ponder.engine.elimination.batches import Rows

        if self.exact:
            return self._in_floats.batch(query, columns, rows, targets, counts, weights)
        table = Rows(self._model, query, [*self.sizes, *query.sizes], columns, rows)
        expected = None
        if counts:
            expected, log_totals = table.count([factor.table for factor in self.factors], weights)
            if not targets:
                return Batch([], log_totals, expected)
        offsets = [0, *accumulate(self._sizes_of(query, targets))]
        flat, log_totals = table.score(targets, offsets, partial(self._marginals, offsets))
        return Batch([flat[start:stop].T for start, stop in zip(offsets, offsets[1:])], log_totals, expected)


def _logs_of(table: Floats) -> Floats:
    return np.log(table, out=np.full(table.shape, -math.inf), where=table > 0)
