"""Weights and means by outcome, for many rows at once, with the weights held as logarithms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# What is averaged along with each weight: the moment, its size, and the errors of both.
MEAN, SIZE, WEIGHT_ERROR, MEAN_ERROR = range(4)
CHANNELS = 4


class Sums(NamedTuple):
    """`logs[row, outcome]` and `means[row, outcome, channel]`. An outcome lists (output's place, value)."""

    outcomes: list[tuple[tuple[int, Any], ...]]
    logs: np.ndarray
    means: np.ndarray

    def only(self, rows: Any) -> Sums:
        return Sums(self.outcomes, self.logs[rows], self.means[rows])

    def times(self, other: Sums) -> Sums:
        """Row by row, for independent parts."""
        outcomes = [mine + theirs for mine in self.outcomes for theirs in other.outcomes]
        shape = len(self.logs), len(outcomes)
        logs = self.logs[:, :, None] + other.logs[:, None, :]
        means = self.means[:, :, None] + other.means[:, None, :]
        return Sums(outcomes, logs.reshape(shape), means.reshape(*shape, CHANNELS))

    def shares(self, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The log of each group's total, and each row's share of its group's."""
        tops = np.full((count, len(self.outcomes)), -np.inf)
        np.maximum.at(tops, groups, self.logs)
        tops[tops == -np.inf] = 0
        weights = np.exp(self.logs - tops[groups])
        totals = _added(weights, groups, count)
        return tops + np.log(totals), weights / np.where(totals > 0, totals, 1)[groups]

    def by_group(self, groups: np.ndarray, count: int) -> Sums:
        logs, shares = self.shares(groups, count)
        return Sums(self.outcomes, logs, _added(weighted(shares, self.means), groups, count))


def beside(parts: Sequence[Sums]) -> Sums:
    """For independent parts that each have the outcome `()` for their whole: each outcome on its own."""
    if not all(part.outcomes for part in parts):
        return Sums([], parts[0].logs[:, :0], parts[0].means[:, :0])
    wholes = [part.outcomes.index(()) for part in parts]
    total = sum(part.logs[:, [whole]] for part, whole in zip(parts, wholes))
    error = sum(part.means[:, [whole]] for part, whole in zip(parts, wholes))
    outcomes: list[Any] = [()]
    logs: list[Any] = [total]
    means: list[Any] = [error]
    for part, whole in zip(parts, wholes):
        outcomes += [outcome for outcome in part.outcomes if outcome]
        shares = np.delete(part.logs, whole, axis=1) - part.logs[:, [whole]]
        logs.append(np.where(total > -np.inf, total + shares, -np.inf))
        means.append(error + np.delete(part.means, whole, axis=1))
    return Sums(outcomes, np.hstack(logs), np.hstack(means))


def weighted(weights: np.ndarray, means: np.ndarray) -> np.ndarray:
    """What has no weight counts for nothing, even if it is infinite."""
    return np.where(weights[..., None] > 0, weights[..., None] * means, 0)


def _added(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    width = int(np.prod(values.shape[1:]))
    places = (groups[:, None] * width + np.arange(width)).ravel()
    totals = np.bincount(places, values.ravel(), count * width).astype(float, copy=False)
    return totals.reshape(count, *values.shape[1:])


def placed(parts: Sequence[tuple[Any, Sums]], count: int) -> Sums:
    """Some rows from each part, with all their outcomes; any other row has no weight."""
    place = {outcome: None for _, part in parts for outcome in part.outcomes}
    columns = {outcome: index for index, outcome in enumerate(place)}
    logs = np.full((count, len(columns)), -np.inf)
    means = np.zeros((*logs.shape, parts[0][1].means.shape[-1]))
    for rows, part in parts:
        cells = np.ix_(rows, np.array([columns[outcome] for outcome in part.outcomes], np.intp))
        logs[cells], means[cells] = part.logs, part.means
    return Sums(list(columns), logs, means)
