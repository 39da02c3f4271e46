"""The Kalman filter and smoother, in square roots, which keep their digits when a sharp reading meets a vague
prior.

Each variable is a row: its mean, and then its share of each of some independent standard noises. Rotating
the noises changes no distribution. They are rotated until a reading depends on one alone, which is then
known, and until the new state depends on the first few alone. The smoother follows what became of the old
state's noises, so nothing is inverted, and a state may have parts that are certain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ponder.analysis.streams.timeline import Rows, impossible
from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.runtime.jit import fastest, kernel

if TYPE_CHECKING:
    from ponder.analysis.streams.stages import Stage

_LOG_ROOT_TAU = math.log(math.tau) / 2
_CERTAIN = 1e-13  # the share of its spread that rounding leaves to a variable that others determine
_AGREEMENT = 1e-9  # between such a variable and its reading
_SECONDS = 1e-6  # uncompiled, for each cell that is rotated


@kernel
def _gather(rows: Floats, row: int, column: int) -> None:
    """Rotate the noises from `column` on, until the row has a share of that one alone."""
    for other in range(column + 1, rows.shape[1]):
        if rows[row, other] != 0:
            length = math.hypot(rows[row, column], rows[row, other])
            cos, sin = rows[row, column] / length, rows[row, other] / length
            for at in range(len(rows)):
                one, two = rows[at, column], rows[at, other]
                rows[at, column], rows[at, other] = cos * one + sin * two, cos * two - sin * one
            rows[row, other] = 0.0


@kernel
def _filter(terms: Floats, kept: Integers, state: Floats, links: Floats, logs: Floats) -> bool:
    """Whether every row is possible. `terms[row]` are the equations, as `Equation.fill` leaves them, of
    which the last are the targets. `links[row]` gets the rows of the old noises and of the targets."""
    size, count = len(state), terms.shape[1]
    rows, scales = np.zeros((2 * size + count, links.shape[2])), np.zeros(count)
    for step in range(len(terms)):
        rows[:] = 0.0
        for at in range(size):
            rows[size + count + at, 1 + at] = 1.0
            for column in range(size + 1):
                rows[at, column] = state[at, column]
        for at in range(count):
            row, scales[at] = size + at, 0.0
            rows[row, 0], rows[row, 1 + row] = terms[step, at, 2], terms[step, at, 1]
            for parent in range(row):
                share = terms[step, at, 3 + parent]
                if share != 0:
                    for column in range(parent + 2 if parent >= size else size + 1):
                        rows[row, column] += share * rows[parent, column]
                        scales[at] += abs(share * rows[parent, column]) if column else 0.0
        for at in range(count):
            row, reading = size + at, terms[step, at, 0]
            if math.isnan(reading):
                continue
            _gather(rows, row, 1)
            gap, spread = reading - rows[row, 0], rows[row, 1]
            if terms[step, at, 1] > 0 or abs(spread) > _CERTAIN * scales[at]:
                logs[step] -= min(abs(gap / spread), 1e140) ** 2 / 2 + math.log(abs(spread)) + _LOG_ROOT_TAU
                for other in range(len(rows)):
                    rows[other, 0] += rows[other, 1] * (gap / spread)
                    rows[other, 1] = 0.0
            elif abs(gap) > _AGREEMENT * (abs(reading) + scales[at]):
                return False
            rows[row, 0], rows[row, 1] = reading, 0.0
        for at in range(size):
            if kept[step, at] >= 0:
                _gather(rows, kept[step, at], 1 + at)
        for at in range(size):
            for column in range(size + 1):
                state[at, column] = rows[kept[step, at], column] if kept[step, at] >= 0 else 0.0
        for at in range(links.shape[1]):
            for column in range(links.shape[2]):
                links[step, at, column] = rows[len(rows) - links.shape[1] + at, column]
    return True


@kernel
def _smooth(links: Floats, noises: Floats) -> None:
    """`noises` has a row for each of the last state's noises, given all the readings, and leaves with those
    of the first state. The links are smoothed in place."""
    size, sums = len(noises), np.zeros(len(noises) + 1)
    for step in range(len(links) - 1, -1, -1):
        rows = links[step]
        for row in range(len(rows)):
            for column in range(size + 1):
                sums[column] = 0.0 if column else rows[row, 0]
                for at in range(size):
                    sums[column] += rows[row, 1 + at] * noises[at, column]
            for column in range(size + 1):
                rows[row, column] = sums[column]
        for at in range(size):
            _gather(rows, len(rows) - size + at, 1 + at)
            for column in range(size + 1):
                noises[at, column] = rows[len(rows) - size + at, column]


PASSES = _filter, _smooth


def _padded(state: Floats, size: int, rest: float) -> Floats:
    """With further variables, which have a noise each if `rest` is 1, and none if it is 0."""
    padded = np.eye(size, size + 1, 1) * rest
    padded[: len(state), : len(state) + 1] = state
    return padded


class KalmanPass:
    """The filter over `count` rows, from a state that has a row for each normal variable, to the `state`
    after them."""

    def __init__(self, groups: Sequence[tuple[Stage, Rows]], count: int, start: Floats, last: Stage) -> None:
        self._incoming, self._targets = len(start), len(groups[0][0].forms)
        size = max(len(names.normal) for stage, _ in groups for names in (stage.incoming, stage.state))
        equations = max(len(stage.equations) for stage, _ in groups) + self._targets
        terms, kept = np.zeros((count, equations, 3 + size + equations)), np.full((count, size), -1)
        terms[..., 0], self._present = np.nan, np.zeros((count, self._targets), bool)
        for stage, rows in groups:
            places = {name: at for at, name in enumerate(stage.incoming.normal)}
            places |= {equation.name: size + at for at, equation in enumerate(stage.equations)}
            for at, equation in enumerate(stage.equations):
                equation.fill(terms[:, at], rows, places)
            for at, form in enumerate(stage.forms):
                if form is not None:
                    form.fill(terms[:, at - self._targets], rows, places)
                    self._present[rows.places, at] = True
            kept[rows.places, : len(stage.state.normal)] = [places[name] for name in stage.state.normal]
        self._links = np.zeros((count, self._targets + size, 1 + size + equations))
        self._seconds, self._size = _SECONDS * count * (size + equations) ** 2 * (1 + size), size
        state, self.log_totals = _padded(start, size, 0), np.zeros(count)
        if not fastest(_filter, self._seconds)(terms, kept, state, self._links, self.log_totals):
            raise impossible()
        self.state = state[: len(last.state.normal), : len(last.state.normal) + 1]

    def smooth(self, later: Floats | None) -> Floats:
        """Take in what the `later` readings say of the last state, and return the same for the first."""
        noises = _padded(np.zeros((0, 1)) if later is None else later, self._size, 1)
        fastest(_smooth, self._seconds)(self._links, noises)
        return noises[: self._incoming, : self._incoming + 1]

    def moments(self) -> list[Floats]:
        """For each of the targets' forms, its mean and standard deviation in each row."""
        rows = np.where(self._present[..., None], self._links[:, : self._targets], np.nan).swapaxes(0, 1)
        return [np.column_stack([form[:, 0], np.linalg.norm(form[:, 1:], axis=1)]) for form in rows]
