"""Rows of a joint table that add up other rows. They may have any name, so the numbers must show them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ponder.formats.rows import ROUNDING
from ponder.formats.spreadsheet.cells import says_total

_NAMED_ROUNDING = 0.1  # a row that is called a total may also count cases that the others leave out
_MOST = 0.75  # of a margin's rows add up, even if one is mistyped
_FEWEST_TERMS = 2  # a state that equals one other is merely as likely


def find_margins(columns: dict[str, list[str]], weights: np.ndarray) -> dict[str, int]:
    """Each label that could be that of a margin, with its first row."""
    coded = [_coded(cells) for cells in columns.values()]
    # A row's key is the sum of a hash of each cell, so any one cell can be taken out of it.
    hashes = [np.array([hash(f"{at} {label}") for label in own]) for at, (own, _) in enumerate(coded)]
    keys = sum(own[codes] for own, (_, codes) in zip(hashes, coded))
    is_heavy = weights.max() >= (1 - _NAMED_ROUNDING) * weights.sum() / 2
    found: dict[str, int] = {}
    for own, (labels, codes) in zip(hashes, coded):
        named = np.array([says_total(label) for label in labels])[codes]
        rows = list(_sums(codes, keys - own[codes], weights, named))
        if is_heavy:  # a grand total adds up every other row, and has a label of its own
            grand = _sums(codes, np.zeros_like(codes), weights, named)
            rows += [row for row in grand if np.count_nonzero(codes == codes[row]) == 1]
        for row in rows:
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
    if not telling.any():
        return
    mostly = np.bincount(codes, adds_up) >= _MOST * np.bincount(codes, terms > 0)
    for code in np.unique(codes[telling & mostly[codes]]):
        rows = np.flatnonzero((codes == code) & (terms > 0))
        # One sum is easily chance, as in the genotypes' 1 : 2 : 1, unless it stands where totals do.
        if len(rows) > 1 or named[rows[0]] or rows[0] in np.flatnonzero(groups == groups[rows[0]])[[0, -1]]:
            yield int(rows[0])
