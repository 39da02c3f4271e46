"""Discretisation: bins of equal frequency, or those that tell most about a class."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np

from ponder.analysis.discovery.columns import Column
from ponder.analysis.discovery.scores import x_log_x
from ponder.formats.datasets.cells import BLANK

_MOST_BINS = 8
_LEAST_GAIN = 1  # in log-likelihood
_MOST_CUTS_TRIED = 1000


def _round_edge(low: float, high: float) -> float:
    """A short decimal that parts two neighbouring values."""
    middle, gap = low / 2 + high / 2, high - low
    for digits in count(-math.ceil(math.log10(gap)) - 1):
        if round(high, digits) == high and round(low, digits) == low and gap < 1.5 * 10.0**-digits <= 1.5:
            break
        if low < (edge := round(middle, digits)) and abs(edge - middle) <= gap / 4:
            return edge
        if edge == middle:
            break
    return high + 0.0


def _equal_frequency(weights: np.ndarray, bins: int) -> list[int]:
    """The index of the first value of each bin but the lowest. A common value gets a bin to itself."""
    below, cuts = np.append(0, np.cumsum(weights)), [0]
    if len(weights) <= bins:
        return list(range(1, len(weights)))
    for left in range(bins, 1, -1):
        goal = below[cuts[-1]] + (below[-1] - below[cuts[-1]]) / left
        cut = int(np.searchsorted(below, goal))
        cut -= below[cut] - goal > goal - below[cut - 1]
        cuts.append(min(max(int(cut), cuts[-1] + 1), len(weights) - 1))
    return sorted(set(cuts) - {0})


def _information(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row of counts, times its total."""
    return x_log_x(counts.sum(axis=-1)) - x_log_x(counts).sum(axis=-1)


def _best_cut(counts: np.ndarray) -> tuple[float, int]:
    """Where a cut leaves the least entropy, and by how much it passes Fayyad and Irani's MDL test."""
    below = np.cumsum(counts, axis=0)
    whole, below = below[-1], below[:-1]
    if len(counts) < 2 or whole.sum() <= 2:
        return -math.inf, 0
    remaining = _information(below) + _information(whole - below)
    cut = int(remaining.argmin())
    parts = np.array([whole, below[cut], whole - below[cut]])
    classes, entropies = (parts > 0).sum(axis=1), _information(parts) / np.maximum(parts.sum(axis=1), 1e-300)
    cost = math.log(whole.sum() - 1) + math.log(3 ** int(classes[0]) - 2) - classes * entropies @ [1, -1, -1]
    return float(_information(whole) - remaining[cut] - cost), cut + 1


def _by_class(counts: np.ndarray, most: int, least: int) -> list[int]:
    """Split the bin that gains most, while one passes the test or there are too few."""
    splits = {(0, len(counts)): _best_cut(counts)}
    while len(splits) < most:
        (start, end), (gain, cut) = max(splits.items(), key=lambda item: item[1])
        if not cut or (gain <= 0 and len(splits) >= least):
            break
        del splits[start, end]
        splits |= {(a, b): _best_cut(counts[a:b]) for a, b in pairwise((start, start + cut, end))}
    return sorted(start for start, _ in splits if start)


def _refined(counts: np.ndarray, cuts: list[int], even: list[int]) -> list[int]:
    """With those of the `even` cuts that are far from the others and tell anything of the class.

    The MDL test alone leaves so few bins that close cases cannot be told apart.
    """
    below, ends = np.cumsum(np.vstack([0 * counts[0], counts]), axis=0), [0, *cuts, len(counts)]
    for cut in even:
        at = bisect_left(ends, cut)
        parts = np.diff(below[[ends[at - 1], cut, ends[at]]], axis=0)
        gain = _information(parts.sum(axis=0)) - _information(parts).sum()
        if parts.sum(axis=1).min() > below[-1].sum() / (2 * len(even) + 2) and gain > _LEAST_GAIN:
            ends.insert(at, cut)
    return ends[1:-1]


def choose_cuts(
    numbers: np.ndarray, weights: np.ndarray, target: Column | None, bins: int | None
) -> list[float]:
    """The edges between the bins. A column that says nothing of the target alone is cut as if there were
    none, since it may yet say something beside another."""
    seen = ~np.isnan(numbers)
    values, codes = np.unique(numbers[seen], return_inverse=True)
    totals, cuts = np.bincount(codes, weights[seen]), list[int]()
    usual = int(np.clip(round(totals.sum() ** 0.25), 2, _MOST_BINS))
    if target is not None:
        starts = [0, *_equal_frequency(totals, _MOST_CUTS_TRIED)]
        classes, width = target.cells[seen], len(target.states)
        cells = (np.searchsorted(starts, codes, "right") - 1) * width + classes
        known = classes != BLANK
        counts = np.bincount(cells[known], weights[seen][known], len(starts) * width).reshape(-1, width)
        cuts = [starts[cut] for cut in _by_class(counts, bins or 2 * _MOST_BINS, bins or 1)]
        if cuts and not bins:
            even = [int(np.searchsorted(starts, cut)) for cut in _equal_frequency(totals, usual + 1)]
            cuts = [starts[cut] for cut in _refined(counts, [starts.index(cut) for cut in cuts], even)]
        usual = min(usual, 3)
    cuts = cuts or _equal_frequency(totals, bins or usual)
    return [_round_edge(float(values[cut - 1]), float(values[cut])) for cut in cuts]


def binned(column: Column, cuts: Sequence[float]) -> Column:
    """The outer bins have no end, so that every later number has a bin."""
    edges = [repr(float(cut)).removesuffix(".0") for cut in cuts]
    inner = [f"{low} to {high}" for low, high in pairwise(edges)]
    states = (f"below {edges[0]}", *inner, f"{edges[-1]} or more") if edges else ("any",)
    cells = np.where(np.isnan(column.cells), BLANK, np.searchsorted(cuts, column.cells, "right"))
    return Column(column.name, states, cells.astype(np.int16), (-math.inf, *map(float, cuts), math.inf))
