"""Readings in blocks of rows, each of which takes the state that the one before it leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ponder.analysis.streams.arena import Arena
from ponder.analysis.streams.forward_backward import ForwardBackward, finite_cells
from ponder.analysis.streams.kalman import KalmanPass, kalman_cells
from ponder.analysis.streams.stages import Layout, Stage, Targets
from ponder.analysis.streams.timeline import ReadingError, Readings, Rows, Timeline, blanks, is_blank
from ponder.core.model.process import at_step, lag_of
from ponder.errors import ImpossibleEvidence, PonderError, QuestionError, TooLarge
from ponder.inference.discrete.kernels.arrays import Floats
from ponder.runtime.frozen import FrozenDict

_MOST_ROWS, _MOST_CELLS = 30_000, 500_000  # of a block, so that it stays in the processor's cache
_FEWEST_ROWS = 100  # unless they are huge, since smoothing keeps the state before each block
_LONG_SEQUENCE = 2_000  # rows that are worth blocks of their own
_KEPT_CELLS = 30_000_000  # beyond which smoothing works a block out again rather than keep it
_MOST_STAGES = 500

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
    empty: Callable[..., np.ndarray] = np.empty


class Block:
    """Some rows from a state, with `firsts` marking those that start a sequence. `run` filters them."""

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
        self.cells = max(finite_cells(stage) + kalman_cells(stage) for stage, _ in self.groups)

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
        if (differs := (cells[1:] != cells[:-1]) & ~is_blank(cells[:-1]) & ~self.firsts).any():
            message = "this differs from an earlier row, but the variable is the same at every step"
            raise ReadingError(ImpossibleEvidence(message), int(differs.argmax()), key)

    def _add(self, step: int, layout: Layout, starts: np.ndarray, stops: np.ndarray) -> None:
        """Give a stage to each row of some sequences, which are at the same step and layout at their
        starts."""
        last = self.job.timeline.process.last
        if last is not None and (beyond := starts + last - step + 1 < stops).any():
            error = QuestionError(f"the model ends at step {last:,}", hint="let its ranges end in inf")
            raise ReadingError(error, int(starts[beyond][0]) + last - step + 1)
        while len(starts):
            try:
                stage = self._stage(min(step, self.depth), layout)
            except ReadingError as error:
                raise ReadingError(error.error, error.row + int(starts[0]), error.name) from None
            is_settled = step >= self.depth and stage.outgoing == layout
            lengths = stops - starts if is_settled else np.ones_like(starts)
            count = int(lengths.sum())
            places: slice | np.ndarray = slice(starts[0], starts[0] + count)
            if len(starts) > 1:
                places = np.arange(count) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
            rows = Rows(self.readings, self.depth, places, count)
            self._check(stage, rows)
            self.groups.append((stage, rows))
            if (starts + lengths)[-1] == self.count:
                self.last = stage
            going = starts + lengths < stops
            step, layout, starts, stops = step + 1, stage.outgoing, (starts + lengths)[going], stops[going]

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
                if (wrong := ~is_blank(cells) & (cells != timeline.fixed.get(name, np.nan))).any():
                    error = _impossible() if name in timeline.step else QuestionError(f"there is no {name}")
                    raise ReadingError(error, np.arange(self.count)[rows.places][wrong.argmax()], key)

    @cached_property
    def passes(self) -> tuple[ForwardBackward, KalmanPass | None]:
        """The forward passes. Delete this to free their memory until they are needed again."""
        start = START if self.firsts[0] else self.start
        finite = ForwardBackward(
            self.groups, self.count, start.finite, self.last, self.job.best, self.job.empty
        )
        is_normal = any(stage.equations or stage.forms or stage.incoming.normal for stage, _ in self.groups)
        normal = KalmanPass(self.groups, self.count, start.normal, self.last) if is_normal else None
        return finite, normal

    @property
    def done(self) -> int:
        """How many rows are possible."""
        return min(each.done for each in self.passes if each)

    def run(self) -> State:
        """The state after the last row."""
        if self.done < self.count:
            raise ReadingError(_impossible(), self.done, self._blamed() if self.count == 1 else "")
        finite, normal = self.passes
        step = self.count - int(self._starts[-1]) if len(self._starts) else self.start.step + self.count
        history = {key: cells[-self.depth :].copy() for key, cells in self.readings.items()}
        return State(
            step, history, self.last.outgoing, finite.state, normal.state if normal else START.normal
        )

    def _blamed(self) -> str:
        """The first column of this one row that cannot hold together with those before it."""
        shown = {key: blanks(self.job.timeline.keys[key], 1) for key in self.given}
        for key in ("", *self.given):
            shown |= {key: self.given[key]} if key else {}
            with suppress(ReadingError, PonderError):  # some readings cannot be left blank
                if not Block(self.job, self.start, shown, self.firsts).done:
                    return key
        return ""

    def smooth(
        self, ends: np.ndarray | None, later: Later = _NOTHING_LATER, weights: Floats | None = None
    ) -> Later:
        """As `ForwardBackward.smooth`."""
        finite, normal = self.passes
        noises = normal.smooth(later[1]) if normal and ends is not None else None
        return finite.smooth(ends, later[0], weights), noises

    def posteriors(self) -> Iterator[Floats]:
        return self.passes[0].posteriors()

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
        return finite.log_totals + normal.log_totals if normal else finite.log_totals


@lru_cache(8)
def _observed_logs(timeline: Timeline) -> Floats:
    """For each step, the logarithm of the probability of what the model itself observes there."""
    steps = np.arange(min(timeline.steady, timeline.process.last or timeline.steady))
    return np.concatenate([block._joint_logs() for block in Filter(Job(timeline)).blocks({}, steps == 0)])


def _impossible() -> ImpossibleEvidence:
    return ImpossibleEvidence("this reading cannot happen, given the model and the readings before it")


class Filter:
    """Takes readings a table at a time. `state` follows the latest block, and `rows` counts them all."""

    def __init__(self, job: Job, state: State = START) -> None:
        self.job, self.state, self.rows, self._size = job, state, 0, _MOST_ROWS

    def _cuts(self, firsts: np.ndarray) -> list[int]:
        """Where blocks must end, so that the steady steps of a long sequence have blocks of their own."""
        timeline, starts = self.job.timeline, np.append(np.flatnonzero(firsts), len(firsts))
        long = np.flatnonzero(np.diff(starts) >= _LONG_SEQUENCE)
        settled = np.minimum(starts[long] + timeline.steady + timeline.process.look_back, len(firsts))
        return sorted(np.concatenate([starts[long], settled, starts[long + 1], starts[[0, -1]]]).tolist())

    def blocks(self, readings: Readings, firsts: np.ndarray) -> Iterator[Block]:
        """A block that fails is halved. That finds the row at fault, or else leaves more columns known."""
        start = 0
        for stop in self._cuts(firsts):
            while size := min(stop - start, self._size):
                own = {key: cells[start : start + size] for key, cells in readings.items()}
                try:
                    block = Block(self.job, self.state, own, firsts[start : start + size], self.rows)
                    fewest = min(_FEWEST_ROWS, 1 + _KEPT_CELLS // 4 // block.cells)
                    most = min(_MOST_ROWS, max(fewest, _MOST_CELLS // block.cells))
                    if size > 2 * most:
                        self._size = most
                        continue
                    self.state = block.run()
                except (ReadingError, QuestionError, TooLarge) as error:
                    if size > 1:
                        self._size = size // 2
                        continue
                    fault = error if isinstance(error, ReadingError) else ReadingError(error, 0)
                    raise ReadingError(fault.error, self.rows + int(fault.row), fault.name) from None
                start, self.rows, self._size = start + size, self.rows + size, min(2 * self._size, most)
                yield block

    def filtered(self, readings: Readings, firsts: np.ndarray) -> Iterator[Block]:
        for block in self.blocks(readings, firsts):
            block.smooth(None)
            yield block

    def smoothed(
        self, readings: Readings, firsts: np.ndarray, weights: Floats | None = None
    ) -> Iterator[Block]:
        """From the last block to the first. Given a weight for each row, they find their expected counts."""
        waiting, cells, job = [], 0, self.job
        self.job = job._replace(empty=Arena().empty) if len(firsts) >= _LONG_SEQUENCE else job
        for block in self.blocks(readings, firsts):
            waiting.append(block)
            if (cells := cells + block.cells * block.count) > _KEPT_CELLS:
                self.job = job
                del block.passes
        ends, later = np.append(firsts[1:], True), _NOTHING_LATER
        while waiting:
            block = waiting.pop()
            later = _NOTHING_LATER if ends[block.span][-1] else later
            later = block.smooth(ends[block.span], later, None if weights is None else weights[block.span])
            yield block
