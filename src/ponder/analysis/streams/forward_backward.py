"""The forward-backward algorithm over the rows of one stage, for the hidden finite variables."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap

import numpy as np

from ponder.analysis.streams import kernels
from ponder.analysis.streams.arena import Empty
from ponder.analysis.streams.factors import StepFactor, log_of
from ponder.analysis.streams.operations import FEW_STATES, Operation, aligned
from ponder.analysis.streams.stages import Stage
from ponder.analysis.streams.timeline import Names, Rows, impossible
from ponder.inference.discrete.kernels.arrays import Floats
from ponder.runtime.jit import Function, fastest

_SMALLEST_STEP = -390.0  # the logarithm of a product of weights that takes no trusted cell out of the floats
_SECONDS = 5e-8  # uncompiled, for a unit of an operation's cost
_LOADED = 30  # times quicker to load a kernel once Numba itself is loaded
_WHOLE_ROWS = 500  # that are worth a kernel which is compiled for the size of their state


class ForwardBackward:
    """The forward pass, from the logarithms of the state `before` each sequence to those `after` it. With
    `best`, it is Viterbi's.

    It runs in floats if nothing that could ever matter underflows, and otherwise in logarithms.
    """

    def __init__(self, stage: Stage, rows: Rows, before: Floats, best: bool, empty: Empty) -> None:
        self.stage, self.rows, self._best, self._empty = stage, rows, best, empty
        if not any(self._forward(before, in_logs) for in_logs in ([True] if best else [False, True])):
            raise impossible()
        self._states = self._sweep.trace[:, -stage.size :]
        ends = self._states[rows.bounds[1:] - 1]
        self.after = ends if self._in_logs else log_of(ends)

    def _forward(self, before: Floats, in_logs: bool) -> bool:
        stage, count, (offsets, tables) = self.stage, self.rows.length, self._tables()
        self._in_logs, self._is_whole = in_logs, stage.is_whole and count >= _WHOLE_ROWS and not in_logs
        trace = self._empty(count * (stage.size if self._is_whole else stage.code.cuts[-1])).reshape(
            count, -1
        )
        start, totals = before.copy() if in_logs else np.exp(before), self._empty(count)
        sweep = self._sweep = kernels.Sweep(self.rows.bounds, start, offsets, tables, trace, totals)
        if in_logs:
            return self._run(kernels.forward_logs)(stage.code, sweep, np.empty(trace.shape[1]), self._best)
        floor, steps = 0.0 if stage.mixes else kernels.SMALLEST, map(tables.__getitem__, self._spans.values())
        if floor and (sum(map(_least, steps)) < _SMALLEST_STEP or _least(before) < np.log(floor)):
            return False
        np.exp(tables, out=tables)
        if self._is_whole:
            return self._run(kernels.forward_whole)((0,) * stage.size, sweep, floor)
        return self._run(kernels.forward)(stage.code, sweep, floor)

    def _tables(self) -> tuple[np.ndarray, Floats]:
        """Where each row finds its tables, and the logarithms of all of them: one for each variant, or else
        one for each row, which is shifted to peak at 0."""
        operations, rows = self.stage.operations, self.rows
        sizes = [op.size * (len(op.logs) if op.is_tabulated else rows.length) for op in operations]
        self._spans = dict(zip(operations, starmap(slice, pairwise(accumulate(sizes, initial=0)))))
        offsets = self._empty(len(sizes) * rows.length, np.uint32).reshape(len(sizes), -1)
        tables, self._shifts = self._empty(sum(sizes)), list[Floats]()
        for (operation, span), own in zip(self._spans.items(), offsets):
            table = tables[span].reshape(-1, operation.size)
            if operation.is_tabulated:
                table[:], own[:] = operation.logs, operation.variant_in(rows) * operation.size + span.start
                continue
            own[:] = np.arange(span.start, span.stop, operation.size, dtype=np.uint32)
            logs = operation.logs_in(rows)
            if not np.isfinite(tops := logs.max(axis=0, out=self._empty(rows.length))).all():
                from ponder.inference.continuous.worlds import infinite_density

                raise impossible() if (tops < np.inf).all() else infinite_density()
            np.subtract(logs, tops, out=table.T)
            self._shifts.append(tops)
        return offsets, tables

    def _run(self, kernel: Function) -> Function:
        seconds = _SECONDS * self.rows.length * sum(operation.cost for operation in self.stage.operations)
        return fastest(kernel, seconds * (_LOADED if "numba" in sys.modules else 1))

    @property
    def log_totals(self) -> Floats:
        """The logarithm of the probability of each row, given those before it."""
        return sum(self._shifts, self._sweep.totals if self._in_logs else np.log(self._sweep.totals))

    def ends(self) -> Floats:
        """The distribution of each sequence's last state, if no later row follows."""
        if self._best:
            return (np.arange(self.stage.size) == self.after.argmax(axis=1)[:, None]).astype(float)
        return np.exp(self.after)

    def filter(self) -> None:
        """In place of `smooth`, to leave each row's posteriors given the rows up to it."""
        if self.stage.probes:  # a backward pass finds them, if it takes each row as a sequence
            before = np.empty((self.rows.length, self._sweep.before.shape[1]))
            if len(before) > len(self._sweep.before):
                before[1:] = self._states[:-1]
            before[self.rows.bounds[:-1]] = self._sweep.before
            self._sweep = self._sweep._replace(bounds=np.arange(len(before) + 1), before=before)
            self.smooth(np.exp(self._states) if self._in_logs else self._states.copy())
        elif self._in_logs:
            np.exp(self._states, out=self._states)

    def smooth(self, after: Floats, weights: Floats | None = None) -> Floats:
        """Take in the smoothed distribution of each sequence's last state, and return that of the state
        before it. Given the `weights` of the rows, it finds the `counts`."""
        stage, sweep = self.stage, self._sweep
        is_counted = weights is not None or bool(stage.probes)
        self._counts = np.zeros(len(sweep.tables) * is_counted)
        times = np.ones(self.rows.length * is_counted) if weights is None else weights.astype(float)
        arguments = sweep, after, self._counts, times
        work = np.empty((2, max(sweep.trace.shape[1], sweep.before.shape[1])))
        if self._in_logs:
            self._run(kernels.backward_logs)(stage.code, *arguments, work, self._best)
        elif self._is_whole:
            matrices = sweep.tables[self._spans[stage.operations[0]]].reshape(-1, stage.size, stage.size)
            self._run(kernels.backward_whole)((0,) * stage.size, *arguments, matrices.swapaxes(1, 2).ravel())
        else:
            self._run(kernels.backward)(stage.code, *arguments, work)
        return sweep.before

    def counts(self) -> Iterator[tuple[StepFactor, Floats, bool]]:
        """The posterior of each factor's hidden variables: for each variant if it is so marked, else row."""
        for operation, span in self._spans.items():
            for factor, counts in operation.shares(self._counts[span]):
                yield factor, counts, operation.is_tabulated

    def posterior(self, scope: Names) -> Floats | None:
        """The joint distribution of one of the stage's scopes in each row, if it exists."""
        if probe := self.stage.probes.get(scope):
            counts = next(counts for factor, counts, _ in self.counts() if factor is probe)
            return with_known(probe, counts, self.rows, scope).reshape(self.rows.length, -1)
        last = self.stage.operations[-1]
        return _summed(self._states, last, scope) if set(scope) <= set(last.outputs) else None


def _least(logs: Floats) -> float:
    """The logarithm of the smallest weight above 0."""
    return float(logs.min(initial=0, where=logs > -np.inf))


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
        summed = np.einsum(states.reshape(-1, *shape), [len(names), *range(len(names))], [len(names), *axes])
        return summed.reshape(-1, size)
    places = aligned(np.arange(size).reshape(*(shape[axis] for axis in axes), 1), scope, names)
    return states @ np.eye(size)[np.broadcast_to(places[..., 0], shape).ravel()]
