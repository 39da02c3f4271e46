"""Readings in blocks of rows, each of which takes the state that the one before it leaves."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ponder.analysis.streams import kalman, kernels
from ponder.analysis.streams.arena import Arena, Empty
from ponder.analysis.streams.forward_backward import ForwardBackward
from ponder.analysis.streams.kalman import KalmanPass
from ponder.analysis.streams.stages import Layout, Stage, Targets
from ponder.analysis.streams.timeline import (
    ReadingError,
    Readings,
    Rows,
    Timeline,
    blanks,
    impossible,
    is_blank,
)
from ponder.core.model.process import at_step, lag_of
from ponder.errors import ImpossibleEvidence, PonderError, QuestionError
from ponder.inference.discrete.kernels.arrays import Floats
from ponder.runtime.frozen import FrozenDict
from ponder.runtime.jit import compiled

_MOST_ROWS, _MOST_CELLS = 50_000, 400_000  # of a block, so that it stays in the processor's cache
_FEWEST_ROWS = 100  # unless they are huge, since smoothing keeps the state before each block
_KEPT_CELLS = 30_000_000  # beyond which smoothing works a block out again rather than keep it
_MOST_STAGES = 500
_SAMPLE = """x[0] ~ chance(0.5); x[t] ~ chance(0.9 if x[t-1] else 0.1) for t in 1..inf; m ~ normal(0, 1)
y[t] ~ normal(1 if x[t] else 0, 1) for t in 1..inf; z[t] ~ normal(m, 1) for t in 1..inf"""

Later = tuple[Floats | None, Floats | None]  # what later rows say of the finite variables, and of the normal
_NOTHING_LATER: Later = None, None


class State(NamedTuple):
    """All that later steps need of the first `step`: the latest readings, the logarithms of the finite
    variables' joint distribution, and the normal ones as `KalmanPass` has them."""

    step: int = 0
    history: Readings = FrozenDict()
    layout: Layout = Layout()
    finite: Floats = np.zeros(1)
    normal: Floats = np.zeros((0, 1))


START = State()


class Job(NamedTuple):
    """What is wanted of a timeline. With `best`, the posteriors are certain of the likeliest path. If it
    `keeps_all`, the last state is fit for other columns and targets. `empty` makes its arrays."""

    timeline: Timeline
    targets: Targets = Targets()
    best: bool = False
    keeps_all: bool = False
    empty: Empty = np.empty


class Block:
    """Some rows from a state, with `firsts` marking those that start a sequence. `run` filters them.

    An error need not say which row is at fault, since `Filter` narrows it down to a block of one.
    """

    def __init__(
        self, job: Job, start: State, readings: Readings, firsts: np.ndarray, before: int = 0
    ) -> None:
        self.job, self.start, self.firsts, self.count = job, start, firsts, len(firsts)
        self.span = slice(before, before + self.count)
        timeline, self.depth = job.timeline, job.timeline.steady
        self.given = readings
        self.readings = {key: self._column(key) for key in {**start.history, **readings}}
        self._starts = np.flatnonzero(firsts)
        for key in self.readings:
            if lag_of(key) is None:
                self._fill_down(key)
        self.schedule = timeline.schedule(frozenset(readings), job.targets.keys, job.keeps_all)
        self._full = frozenset(
            k for k, cells in self.readings.items() if not is_blank(cells[self.depth :]).any()
        )
        self.groups: list[tuple[Stage, Rows]] = []
        if not firsts[0]:
            self._add(start.step + 1, start.layout, np.zeros(1, int), np.append(self._starts, self.count)[:1])
        if len(self._starts):
            self._add(1, Layout(), self._starts, np.append(self._starts[1:], self.count))
        self.cells = max(stage.cells for stage, _ in self.groups)

    def _column(self, key: str) -> np.ndarray:
        """The column, after its history."""
        variable, history = self.job.timeline.keys[key], self.start.history
        cells = self.given[key] if key in self.given else blanks(variable, self.count)
        parts = history[key] if key in history else blanks(variable, self.depth), cells
        return np.concatenate(parts, out=self.job.empty(self.depth + self.count, cells.dtype))

    def _fill_down(self, key: str) -> None:
        """A static variable's reading holds for the rest of its sequence."""
        cells = self.readings[key][self.depth - 1 :]
        is_anchor = ~is_blank(cells) | np.append(True, self.firsts)
        cells[:] = cells[np.maximum.accumulate(np.where(is_anchor, np.arange(len(cells)), 0))]
        if ((cells[1:] != cells[:-1]) & ~is_blank(cells[:-1]) & ~self.firsts).any():
            message = "this differs from an earlier row, but the variable is the same at every step"
            raise ReadingError(ImpossibleEvidence(message), name=key)

    def _add(self, step: int, layout: Layout, starts: np.ndarray, stops: np.ndarray) -> None:
        """Give a stage to each row of some sequences, which are at the same step and layout at their
        starts."""
        last = self.job.timeline.process.last
        if last is not None and step + (stops - starts).max() - 1 > last:
            raise QuestionError(f"the model ends at step {last:,}", hint="let its ranges end in inf")
        while len(starts):
            stage = self._stage(min(step, self.depth), layout)
            ends = stops if stage.is_settled else starts + 1
            bounds, going = np.zeros(len(starts) + 1, int), ends < stops
            count = int((ends - starts).cumsum(out=bounds[1:])[-1])
            places: slice | np.ndarray = slice(starts[0], ends[0])
            if len(starts) > 1:
                places = np.arange(count) + np.repeat(starts - bounds[:-1], ends - starts)
            rows = Rows(self.readings, self.depth, places, count, bounds, going)
            self._check(stage, rows)
            self.groups.append((stage, rows))
            if ends[-1] == self.count:
                self._last = len(self.groups) - 1
            step, layout, starts, stops = step + 1, stage.outgoing, ends[going], stops[going]

    def _stage(self, step: int, layout: Layout) -> Stage:
        stages, key = self.schedule.stages, (step, layout, self._full, self.job.targets)
        if (stage := stages.get(key)) is None:
            if len(stages) > _MOST_STAGES + self.depth:
                stages.clear()
            stage = stages[key] = Stage(self.schedule, *key)
        assert isinstance(stage, Stage)
        return stage

    def _check(self, stage: Stage, rows: Rows) -> None:
        """Refuse a reading of a member that the step lacks, or whose value the model fixes otherwise."""
        timeline = self.job.timeline
        for key, column in self.given.items():
            name = at_step(key, stage.step)
            if name not in timeline.step or name in timeline.fixed:
                cells = column[rows.places]
                if (~is_blank(cells) & (cells != timeline.fixed.get(name, np.nan))).any():
                    error = impossible() if name in timeline.step else QuestionError(f"there is no {name}")
                    raise ReadingError(error, name=key)

    @cached_property
    def passes(self) -> tuple[list[ForwardBackward], KalmanPass | None]:
        """The forward passes. Delete this to free their memory until they are needed again."""
        finite, before = [], self.start.finite[None]
        for stage, rows in self.groups:
            before = np.zeros((rows.length, 1)) if stage.step == 1 else before
            finite.append(ForwardBackward(stage, rows, before, self.job.best, self.job.empty))
            before = finite[-1].after[rows.going]
        if not any(stage.equations or stage.forms or stage.incoming.normal for stage, _ in self.groups):
            return finite, None
        start = START if self.firsts[0] else self.start
        return finite, KalmanPass(self.groups, self.count, start.normal, self.groups[self._last][0])

    def run(self) -> State:
        """The state after the last row."""
        try:
            finite, normal = self.passes
        except ImpossibleEvidence as error:
            raise ReadingError(error, name=self._blamed() if self.count == 1 else "") from None
        step = self.count - int(self._starts[-1]) if len(self._starts) else self.start.step + self.count
        history, last = (
            {key: cells[-self.depth :].copy() for key, cells in self.readings.items()},
            finite[self._last],
        )
        return State(
            step,
            history,
            last.stage.outgoing,
            last.after[-1].copy(),
            normal.state if normal else START.normal,
        )

    def _blamed(self) -> str:
        """The first column of this one row that cannot hold together with those before it."""
        shown = {key: blanks(self.job.timeline.keys[key], 1) for key in self.given}
        for key in ("", *self.given):
            shown |= {key: self.given[key]} if key else {}
            with suppress(ReadingError, PonderError):  # some readings cannot be left blank
                try:
                    Block(self.job, self.start, shown, self.firsts).passes  # noqa: B018
                except ImpossibleEvidence:
                    return key
        return ""

    def filter(self) -> None:
        """Leave each row's posteriors given the rows up to it."""
        for each in self.passes[0]:
            each.filter()

    def smooth(self, later: Later, weights: Floats | None) -> Later:
        """Take in what is known of the last state, and return the same for the state before the block."""
        (finite, normal), before = self.passes, np.empty(0)
        for each in reversed(finite):
            after = each.ends()
            if each.rows.going.any():
                after[each.rows.going] = before
            if each is finite[self._last] and later[0] is not None:
                after[-1] = later[0]
            before = each.smooth(after, None if weights is None else weights[each.rows.places])
        return before[0], normal.smooth(later[1]) if normal else None

    def _gathered(self, parts: list[Floats | None]) -> Floats:
        """An array for each group as one for the block, with NaN in the rows of those that have none."""
        found = [part for part in parts if part is not None]
        if len(found) == len(parts) == 1:
            return found[0]
        whole = np.empty((self.count, *(found[0].shape[1:] if found else [1])))
        for (_, rows), part in zip(self.groups, parts):
            whole[rows.places] = np.nan if part is None else part
        return whole

    def posteriors(self) -> Iterator[Floats]:
        """For each of the targets' scopes, its joint distribution in each row."""
        for at in range(len(self.job.targets.scopes)):
            yield self._gathered([each.posterior(each.stage.scopes[at]) for each in self.passes[0]])

    def moments(self) -> Iterator[Floats]:
        return iter(self.passes[1].moments() if self.passes[1] else ())

    @property
    def log_totals(self) -> Floats:
        """The logarithm of the probability of each row, given those before it and the model's
        observations."""
        logs = self._joint_logs()
        for stage, rows in self.groups if self.job.timeline.observations else ():
            logs[rows.places] -= _observed_logs(self.job.timeline)[stage.step - 1]
        return logs

    def _joint_logs(self) -> Floats:
        finite, normal = self.passes
        return self._gathered([each.log_totals for each in finite]) + (normal.log_totals if normal else 0)


@lru_cache(8)
def _observed_logs(timeline: Timeline) -> Floats:
    """For each step, the logarithm of the probability of what the model itself observes there."""
    steps = np.arange(min(timeline.steady, timeline.process.last or timeline.steady))
    return np.concatenate([block._joint_logs() for block in Filter(Job(timeline)).blocks({}, steps == 0)])


class Filter:
    """Takes readings a table at a time. `state` follows the latest block."""

    def __init__(self, job: Job, state: State = START) -> None:
        self.job, self.state, self._size = job, state, _MOST_ROWS

    def blocks(self, readings: Readings, firsts: np.ndarray) -> Iterator[Block]:
        """A block that fails is halved. That finds the row at fault, or else leaves more columns known."""
        start = 0
        while size := min(len(firsts) - start, self._size):
            own = {key: cells[start : start + size] for key, cells in readings.items()}
            try:
                block = Block(self.job, self.state, own, firsts[start : start + size], start)
                fewest = min(_FEWEST_ROWS, 1 + _KEPT_CELLS // 4 // block.cells)
                most = min(_MOST_ROWS, max(fewest, _MOST_CELLS // block.cells))
                if size > 2 * most:
                    self._size = most
                    continue
                self.state = block.run()
            except (ReadingError, PonderError) as error:
                if size > 1:
                    self._size = size // 2
                    continue
                fault = error if isinstance(error, ReadingError) else ReadingError(error)
                raise ReadingError(fault.error, start + fault.row, fault.name) from None
            start, self._size = start + size, min(2 * self._size, most)
            yield block

    def filtered(self, readings: Readings, firsts: np.ndarray) -> Iterator[Block]:
        for block in self.blocks(readings, firsts):
            block.filter()
            yield block

    def smoothed(
        self, readings: Readings, firsts: np.ndarray, weights: Floats | None = None
    ) -> Iterator[Block]:
        """From the last block to the first. Given a weight for each row, they find their expected counts."""
        waiting, cells, later, job = [], 0, _NOTHING_LATER, self.job
        self.job = job._replace(empty=Arena().empty) if len(firsts) > _MOST_ROWS else job
        for block in self.blocks(readings, firsts):
            waiting.append(block)
            if (cells := cells + block.cells * block.count) > _KEPT_CELLS:
                self.job = job
                del block.passes
        while waiting:
            block = waiting.pop()
            later = block.smooth(later, None if weights is None else weights[block.span])
            later = _NOTHING_LATER if block.firsts[0] else later
            yield block


def warm_up() -> None:
    """Load the compiled kernels now. Of those that are compiled for one size of state, it loads 2."""
    from ponder.language import parse_model, process_of

    for function in *kernels.PASSES, *kalman.PASSES:
        compiled(function)
    timeline = Timeline(process_of(parse_model(_SAMPLE)))
    readings, firsts = {"y[@]": np.zeros(1000), "z[@]": np.zeros(1000)}, np.arange(1000) == 0
    for best in False, True:
        list(Filter(Job(timeline, best=best)).smoothed(readings, firsts))
