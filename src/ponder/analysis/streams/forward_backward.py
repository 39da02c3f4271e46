"""The forward-backward algorithm over a block of rows, for the hidden variables that have lists of states."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from ponder.analysis.streams import kernels
from ponder.analysis.streams.factors import StepFactor
from ponder.analysis.streams.operations import FEW_STATES, Operation, aligned, least_log
from ponder.analysis.streams.stages import Stage
from ponder.analysis.streams.timeline import Names, ReadingError, Rows
from ponder.inference.discrete.kernels.arrays import Floats
from ponder.runtime.jit import Function, fastest

_SMALLEST_STEP = -390.0  # the logarithm of a product of weights that takes no trusted cell out of the floats
_SECONDS = 5e-8  # uncompiled, for a unit of an operation's cost
_NO_COUNTS = np.zeros(0)


def finite_cells(stage: Stage) -> int:
    """How many numbers are kept for each row."""
    return sum(op.cells(op.outputs) + (0 if op.is_tabulated else op.size) for op in stage.operations)


class ForwardBackward:
    """The forward pass over `count` rows, from the logarithms of a state. With `best`, it is Viterbi's.

    It runs in floats if nothing that could ever matter underflows, and otherwise in logarithms. Only the
    first `done` rows are possible. `state` follows the last of them. `empty` makes the arrays that it keeps.
    """

    def __init__(
        self,
        groups: Sequence[tuple[Stage, Rows]],
        count: int,
        start: Floats,
        last: Stage,
        best: bool,
        empty: Callable[..., np.ndarray],
    ) -> None:
        self._groups, self._count, self._start, self._best, self._empty = groups, count, start, best, empty
        self._seconds = _SECONDS * count * sum(operation.cost for operation in last.operations)
        self._counts, self._shifts = _NO_COUNTS, list[tuple[Rows, Floats]]()
        is_steady = last.outgoing == last.incoming and last.step == last.schedule.timeline.steady
        mixes = is_steady and not last.schedule.keeps_all and all(stage.mixes for stage, _ in groups)
        tables = [[self._logs(operation, rows) for operation in stage.operations] for stage, rows in groups]
        self._in_logs = best or not (mixes or self._is_narrow(tables))
        self._is_whole = not self._in_logs and is_steady and len(groups) == 1 and last.is_whole
        self.done = self._forward(tables, 0.0 if mixes else kernels.SMALLEST)
        if self.done < count and not self._in_logs:
            self._in_logs, self._is_whole = True, False
            self.done = self._forward(tables, 0.0)
        self._end = self._trace[count, : last.operations[-1].cells(last.state.finite)].copy()
        with np.errstate(divide="ignore", invalid="ignore"):
            self.state = self._end if self._in_logs else np.log(self._end)

    def _logs(self, operation: Operation, rows: Rows) -> Floats:
        """A table of logarithms for each variant or for each row. The latter are shifted to peak at 0."""
        if operation.is_tabulated:
            return operation.logs
        logs = operation.logs_in(rows)
        tops = logs.max(axis=0, out=self._empty(rows.length))
        if not np.isfinite(tops.sum()):
            if (wrong := ~(tops < np.inf)).any():
                from ponder.inference.continuous.worlds import infinite_density

                raise ReadingError(infinite_density(), np.arange(self._count)[rows.places][wrong.argmax()])
            tops[tops == -np.inf] = 0
        self._shifts.append((rows, tops))
        return np.subtract(logs, tops, out=logs if logs.flags.writeable else None).T

    def _is_narrow(self, tables: list[list[Floats]]) -> bool:
        steps = (
            sum(op.least if op.is_tabulated else least_log(logs) for op, logs in zip(stage.operations, own))
            for (stage, _), own in zip(self._groups, tables)
        )
        return min(steps) > _SMALLEST_STEP and least_log(self._start) > np.log(kernels.SMALLEST)

    def _run(self, kernel: Function) -> Function:
        return fastest(kernel, self._seconds)

    def _forward(self, tables: list[list[Floats]], floor: float) -> int:
        self._pack(tables)
        self._totals = self._empty(self._count)
        width = len(self._start) if self._is_whole else self._encode()
        self._trace = self._empty((self._count + 1) * width).reshape(-1, width)
        if not self._is_whole:
            self._trace[:, -1] = 0 if self._in_logs else 1  # the state before a sequence
        self._trace[0, : len(self._start)] = self._start if self._in_logs else np.exp(self._start)
        arrays, work = (self._tables, self._trace.ravel(), self._totals), np.empty(2 * width)
        if self._is_whole:
            return self._run(kernels.forward_whole)((0,) * width, self._offsets, *arrays, floor)
        if self._in_logs:
            return self._run(kernels.forward_logs)(self._code, *arrays, work, self._best)
        return self._run(kernels.forward)(self._code, *arrays, floor)

    def _pack(self, tables: list[list[Floats]]) -> None:
        """Put all the tables in one array, and note where each row finds its own."""
        self._tables, self._spans = self._empty(sum(logs.size for own in tables for logs in own)), {}
        self._offsets, start = (
            self._empty(self._count * max(map(len, tables)), np.uint32).reshape(-1, self._count),
            0,
        )
        for (stage, rows), own in zip(self._groups, tables):
            for at, (operation, logs) in enumerate(zip(stage.operations, own)):
                self._spans[operation] = span = slice(start, start + logs.size)
                table = self._tables[span].reshape(logs.shape)
                if operation.is_tabulated:
                    table[:] = logs if self._in_logs else operation.weights
                    offsets = operation.variant_in(rows) * operation.size + start
                else:
                    (np.positive if self._in_logs else np.exp)(logs.T, out=table.T)
                    offsets = np.arange(start, span.stop, operation.size, dtype=np.uint32)
                self._offsets[at, rows.places], start = offsets, span.stop

    def _encode(self) -> int:
        """Lay a row of the trace out as the state, the frontiers on the way to the next, and a constant.
        Return its width."""
        stages = [stage.operations for stage, _ in self._groups]
        state = max(len(self._start), *(ops[-1].cells(ops[-1].outputs) for ops in stages))
        starts = [
            list(accumulate((op.cells(op.outputs) for op in ops[:-1]), initial=state)) for ops in stages
        ]
        width, first, operations = max(own[-1] for own in starts) + 1, 0, list[tuple[int, ...]]()
        spans = np.empty((self._count, 2), np.int64)
        for (stage, rows), own in zip(self._groups, starts):
            spans[rows.places] = len(operations), len(operations) + len(own)
            places = [width - 1 if stage.step == 1 else 0, *own[:-1], width]
            for op, source, target in zip(stage.operations, places, places[1:]):
                operations.append((source, len(op.runs), target, op.cells(op.outputs), first))
                first += len(op.runs)
        runs = np.concatenate([op.runs for ops in stages for op in ops])
        self._code = kernels.Code(spans, np.array(operations), runs, self._offsets, width)
        return width

    @property
    def log_totals(self) -> Floats:
        """The logarithm of the probability of each row, given those before it."""
        logs = self._totals.copy() if self._in_logs else np.log(self._totals)
        for rows, tops in self._shifts:
            logs[rows.places] += tops
        return logs

    def smooth(self, ends: np.ndarray | None, later: Floats | None, weights: Floats | None = None) -> Floats:
        """Take in the smoothed distribution of the last state, and return that of the first. No `later` row
        affects one that `ends` a sequence, and without any `ends` this only filters.

        Given the `weights` of the rows, it finds the `counts`.
        """
        counts = weights is not None or any(stage.probes for stage, _ in self._groups)
        self._counts, is_needed = np.zeros(len(self._tables) * counts), counts or ends is not None
        ends = np.ones(self._count, bool) if ends is None else ends
        work = np.zeros((2, self._trace.shape[1]))
        work[0, : len(self._end)] = self._end if later is None or ends[-1] else later
        arrays = self._tables, self._trace.ravel(), self._totals
        tally = self._counts, np.ones(self._count * counts) if weights is None else weights.astype(float)
        if self._in_logs:
            self._run(kernels.backward_logs)(self._code, *arrays, ends, work, *tally, self._best)
        elif is_needed and self._is_whole:
            size, span = len(self._start), next(iter(self._spans.values()))
            transposed = self._tables[span].reshape(-1, size, size).transpose(0, 2, 1).ravel()
            self._run(kernels.backward_whole)(
                (0,) * size, self._offsets, *arrays, work[0], *tally, transposed
            )
        elif is_needed:
            self._run(kernels.backward)(self._code, *arrays, ends, work, *tally)
        return work[0, : len(self._start)]

    def counts(self) -> Iterator[tuple[Rows, StepFactor, Floats, bool]]:
        """The posterior of each factor's hidden variables: for each variant if it is so marked, else row."""
        for stage, rows in self._groups:
            for operation in stage.operations:
                for factor, counts in operation.shares(self._counts[self._spans[operation]]):
                    yield rows, factor, counts, operation.is_tabulated

    def posteriors(self) -> Iterator[Floats]:
        """For each of the targets' scopes, its joint distribution in each row. NaN where it does not
        exist."""
        for scopes in zip(*(stage.scopes for stage, _ in self._groups)):
            parts = [
                (rows, self._posterior(stage, rows, scope))
                for (stage, rows), scope in zip(self._groups, scopes)
            ]
            found = {id(rows): part.reshape(rows.length, -1) for rows, part in parts if part is not None}
            if len(found) == len(parts) == 1:
                yield from found.values()
                continue
            whole = np.full((self._count, max((part.shape[1] for part in found.values()), default=1)), np.nan)
            for rows, _ in parts:
                whole[rows.places] = found.get(id(rows), np.nan)
            yield whole

    def _posterior(self, stage: Stage, rows: Rows, scope: Names) -> Floats | None:
        if probe := stage.probes.get(scope):
            operation = next(op for op in stage.operations if probe in op.factors)
            shares = dict(operation.shares(self._counts[self._spans[operation]]))
            return with_known(probe, shares[probe], rows, scope)
        last = stage.operations[-1]
        states = self._trace[1:][rows.places, : last.cells(last.outputs)]
        return _summed(states, last, scope) if set(scope) <= set(last.outputs) else None


def with_known(factor: StepFactor, posteriors: Floats, rows: Rows, names: Names) -> Floats:
    """For each row, the posterior of some of a factor's variables, with the known ones at their readings."""
    table = aligned(np.moveaxis(posteriors, 0, -1), factor.names, names)
    for variable in factor.known:
        if variable.name in names:
            shown = np.arange(len(variable.states))[:, None] == rows.column(factor.sources[variable.name])
            table = table * aligned(shown, (variable.name,), names)
    return np.moveaxis(table, -1, 0)


def _summed(states: Floats, operation: Operation, scope: Names) -> Floats:
    names = operation.outputs
    if names == scope:
        return states
    shape, size = [operation.sizes[name] for name in names], operation.cells(scope)
    axes = list(map(names.index, scope))
    if size > FEW_STATES or len(states) < size:
        return np.einsum(states.reshape(-1, *shape), [len(names), *range(len(names))], [len(names), *axes])
    places = aligned(np.arange(size).reshape(*(shape[axis] for axis in axes), 1), scope, names)
    return states @ np.eye(size)[np.broadcast_to(places[..., 0], shape).ravel()]
