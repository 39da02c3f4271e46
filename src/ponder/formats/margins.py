"""Rows of a joint table that add up other rows. They may have any name, so the numbers must show them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ponder.formats.rows import ROUNDING
from ponder.support.spreadsheet.cells import says_total

_NAMED_ROUNDING = 0.1  # a row that is called a total may also count cases that the others leave out
_MOST = 0.75  # of a margin's rows add up, even if one is mistyped
_FEWEST_TERMS = 2  # a state that equals one other is merely as likely


def find_margins(columns: dict[str, list[str]], weights: np.ndarray) -> dict[str, int]:
    """Each label that could be that of a margin, with its first row."""
    coded = [_coded(cells) for cells in columns.values()]
    # A row's key is the sum of a random number for each cell, so any one cell can be taken out of it.
    rng = np.random.default_rng(0)
    salts = [rng.integers(2**64, size=len(labels), dtype=np.uint64) for labels, _ in coded]
    keys = sum(salt[codes] for salt, (_, codes) in zip(salts, coded))
    found: dict[str, int] = {}
    for salt, (labels, codes) in zip(salts, coded):
        named = np.array([says_total(label) for label in labels])[codes]
        by_state = _sums(codes, keys - salt[codes], weights, named)
        # A grand total adds up every other row, and has a label of its own.
        grand = _sums(codes, np.zeros_like(codes), weights, named)
        for row in (*by_state, *(row for row in grand if np.count_nonzero(codes == codes[row]) == 1)):
            found.setdefault(labels[codes[row]], row)
    return found


def _coded(cells: list[str]) -> tuple[list[str], np.ndarray]:
    places = {label: place for place, label in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def _sums(codes: np.ndarray, keys: np.ndarray, weights: np.ndarray, named: np.ndarray) -> Iterator[int]:
    """The first row of each label whose rows weigh as much as the others with the same key."""
    groups = np.unique(keys, return_inverse=True)[1]
    rest = np.bincount(groups, weights)[groups] - weights
    terms = np.bincount(groups, weights > 0)[groups] - (weights > 0)
    adds_up = (terms > 0) & (abs(rest - weights) <= np.where(named, _NAMED_ROUNDING, ROUNDING) * weights)
    telling = adds_up & (named | (terms >= _FEWEST_TERMS))
    for code in np.unique(codes[telling]):
        rows = np.flatnonzero((codes == code) & (terms > 0))
        if adds_up[rows].mean() < _MOST:
            continue
        # One sum is easily chance, as in the genotypes' 1 : 2 : 1, unless it stands where totals do.
        if len(rows) > 1 or named[rows[0]] or rows[0] in np.flatnonzero(groups == groups[rows[0]])[[0, -1]]:
            yield int(rows[0])
