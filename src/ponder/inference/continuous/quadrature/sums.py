"""Weights and means by outcome, for many rows at once, with the weights held as logarithms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Value

Labels = tuple[tuple[int, Value], ...]  # an outcome, as the places of some outputs with their values

# What is averaged along with each weight: the moment, its size, and the errors of both.
MEAN, SIZE, WEIGHT_ERROR, MEAN_ERROR = range(4)
CHANNELS = 4


class Sums(NamedTuple):
    """`logs[outcome, row]` and `means[channel, outcome, row]`."""

    outcomes: list[Labels]
    logs: np.ndarray
    means: np.ndarray

    def only(self, rows: np.ndarray) -> Sums:
        return Sums(self.outcomes, self.logs[:, rows], self.means[:, :, rows])

    def times(self, other: Sums) -> Sums:
        """Row by row, for independent parts."""
        outcomes = [mine + theirs for mine in self.outcomes for theirs in other.outcomes]
        shape = len(outcomes), self.logs.shape[1]
        logs = self.logs[:, None] + other.logs[None]
        means = self.means[:, :, None] + other.means[:, None]
        return Sums(outcomes, logs.reshape(shape), means.reshape(CHANNELS, *shape))

    def followed_by(self, other: Sums) -> Sums:
        """The rows of both."""
        if self.outcomes == other.outcomes:
            return Sums(self.outcomes, *(np.concatenate(pair, axis=-1) for pair in zip(self[1:], other[1:])))
        rows = np.arange((first := self.logs.shape[1]) + other.logs.shape[1])
        return placed([(rows[:first], self), (rows[first:], other)], len(rows))

    def shared_out(self, groups: np.ndarray, count: int) -> tuple[Sums, np.ndarray, np.ndarray]:
        """Each group's total, each row's share of its group's weight, and what the row adds to its means."""
        tops, weights, totals = _grouped(self.logs, groups, count)
        shares = weights / np.where(totals > 0, totals, 1).take(groups, axis=1)
        parts = shares * self.means
        if np.isnan(parts.sum()):
            parts = np.where(shares > 0, parts, 0)  # what has no weight counts for nothing, even if infinite
        return Sums(self.outcomes, tops + np.log(totals), _added(parts, groups, count)), shares, parts

    def by_group(self, groups: np.ndarray, count: int) -> Sums:
        return self.shared_out(groups, count)[0]


def log_totals(logs: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The logarithm of each group's total, along the last axis."""
    tops, _, totals = _grouped(np.minimum(logs, 1e300), groups, count)
    return tops + np.log(totals)


def _grouped(logs: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's largest logarithm, and in units of that, each row's weight and each group's."""
    tops = np.full((len(logs), count), -np.inf)
    for top, line in zip(tops, logs):
        np.maximum.at(top, groups, line)
    tops[tops == -np.inf] = 0
    weights = np.exp(logs - tops.take(groups, axis=1))
    return tops, weights, _added(weights, groups, count)


def _added(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    if count == 1:
        return values.sum(axis=-1, keepdims=True)
    totals = np.zeros((*values.shape[:-1], count))
    if values.size:
        for total, line in zip(totals.reshape(-1, count), values.reshape(-1, len(groups))):
            if line.any():
                total[:] = np.bincount(groups, line, count)
    return totals


def beside(parts: Sequence[Sums]) -> Sums:
    """For independent parts that each have the outcome `()` for their whole: each outcome on its own."""
    if not all(part.outcomes for part in parts):
        return Sums([], parts[0].logs[:0], parts[0].means[:, :0])
    wholes = [part.outcomes.index(()) for part in parts]
    total = sum(part.logs[[whole]] for part, whole in zip(parts, wholes))
    error = sum(part.means[:, [whole]] for part, whole in zip(parts, wholes))
    outcomes, logs, means = list[Labels]([()]), [total], [error]
    for part, whole in zip(parts, wholes):
        outcomes += [outcome for outcome in part.outcomes if outcome]
        shares = np.delete(part.logs, whole, axis=0) - part.logs[[whole]]
        logs.append(np.where(total > -np.inf, total + shares, -np.inf))
        means.append(error + np.delete(part.means, whole, axis=1))
    return Sums(outcomes, np.concatenate(logs), np.concatenate(means, axis=1))


def placed(parts: Sequence[tuple[np.ndarray, Sums]], count: int) -> Sums:
    """Some rows from each part, with all their outcomes; any other row has no weight."""
    outcomes = dict.fromkeys(outcome for _, part in parts for outcome in part.outcomes)
    place = {outcome: index for index, outcome in enumerate(outcomes)}
    logs = np.full((len(place), count), -np.inf)
    means = np.zeros((len(parts[0][1].means), *logs.shape))
    for rows, part in parts:
        lines = np.array([place[outcome] for outcome in part.outcomes], np.intp)[:, None]
        logs[lines, rows], means[:, lines, rows] = part.logs, part.means
    return Sums(list(place), logs, means)
