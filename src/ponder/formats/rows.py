"""Which rows of numbers pass as distributions.

A row within `ROUNDING` of 1 was rounded. A table of whole numbers, or of percentages, holds weights.
Anything else is a mistake: (0.7, 0.7) is not scaled to (0.5, 0.5).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ponder.errors import listing

ROUNDING = 2e-3


class Fault(NamedTuple):
    row: int
    reason: str


def _totals(rows: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return rows.astype(np.float64, copy=False).sum(axis=-1)


def _near(totals: np.ndarray, whole: float, rounding: float = ROUNDING) -> np.ndarray:
    return np.abs(totals / whole - 1) <= rounding + 1e-12  # a row written exactly on the border passes


def sums_to_one(rows: np.ndarray, rounding: float = ROUNDING) -> bool:
    return bool(_near(_totals(rows), 1, rounding).all())


def plainly_sound(tables: Sequence[np.ndarray], rounding: float = ROUNDING) -> bool:
    """Whether every row of every table is a distribution, in one pass for the whole network."""
    if not tables:
        return True
    cells = np.concatenate(tables, axis=None).astype(np.float64, copy=False)
    if not (cells.min() >= 0 and cells.max() <= 2):
        return False
    widths = np.repeat([table.shape[-1] for table in tables], [t.size // t.shape[-1] for t in tables])
    return bool(_near(np.add.reduceat(cells, np.cumsum(widths) - widths), 1, rounding).all())


def first_fault(rows: np.ndarray, weights_allowed: bool = True, whole_rows: bool = False) -> Fault | None:
    """The first row of a two-dimensional table that is refused, if there is one. With `whole_rows`, any row
    of whole numbers holds weights, whatever the others hold."""
    rows = rows.astype(np.float64, copy=False)
    totals = _totals(rows)
    checks = [
        (np.isfinite(totals), "holds something that is not a finite number"),
        ((rows >= 0).all(axis=1), "holds a negative number"),
        (totals > 0, "is all zeros"),
    ]
    if not (weights_allowed and (rows == np.floor(rows)).all()):
        whole = 100 if weights_allowed and _near(totals, 100).mean() > 0.5 else 1
        counts = (rows == np.floor(rows)).all(axis=1) & whole_rows
        checks.append((_near(totals, whole) | counts, f"sums to {{total:.6g}}, not {whole}"))
    for passed, reason in checks:
        if not passed.all():
            row = int(np.argmin(passed))
            shown = listing(f"{number:g}" for number in rows[row, :1000].tolist())
            return Fault(row, f"{reason.format(total=totals[row])}: ({shown})")
    return None
