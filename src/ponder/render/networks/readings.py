"""What a drawing shows on its nodes under some evidence."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import State, state_label

_BINS = 32
_DOTS = 400


class Spread(NamedTuple):
    """A distribution too fine for a bar a state: a histogram's heights, and a line of words.

    A point in the plane has `dots` instead, about (0, 0) and at most 1/2 from it along either axis.
    """

    heights: Sequence[float]
    caption: str
    dots: Sequence[Sequence[float]] = ()

    @classmethod
    def of_states(cls, marginal: Mapping[State, float]) -> Spread:
        likeliest = max(marginal, key=marginal.__getitem__)
        chances = np.array(list(marginal.values()), dtype=float)
        run = -(-len(chances) // (4 * _BINS))
        heights = np.maximum.reduceat(chances, np.arange(0, len(chances), run))
        peak = percent(marginal[likeliest], is_estimate(marginal))
        return cls(heights.tolist(), f"peak {state_label(likeliest)}: {peak}")

    @classmethod
    def of_samples(cls, values: np.ndarray) -> Spread:
        if values.ndim == 2:
            least, most = values.min(axis=0), values.max(axis=0)
            dots = (values[:_DOTS] - (least + most) / 2) / ((most - least).max() or 1)
            return cls((), "mean ≈ ({:.3g}, {:.3g})".format(*values.mean(axis=0)), dots.tolist())
        low, high = np.quantile(values, [0.002, 0.998])
        if not 0 < high - low < np.inf or high - low < 1e-9 * abs(high):
            return cls([0.0] * 7 + [1.0] + [0.0] * 7, f"≈ {np.median(values):.4g}")
        bins = min(_BINS, int(high - low) + 1) if (values == np.round(values)).all() else _BINS
        heights, _ = np.histogram(values, bins, (low, high))
        return cls(heights.tolist(), f"mean ≈ {values.mean():.3g}, sd ≈ {values.std():.2g}")


@dataclass(frozen=True)
class Readings:
    """`marginals` list each variable's states in the model's order. `notes` say how to read the numbers."""

    marginals: Mapping[str, Mapping[State, float]] = field(default_factory=dict)
    spreads: Mapping[str, Spread] = field(default_factory=dict)
    observed: Collection[str] = ()
    notes: Sequence[str] = ()
    faded: Collection[str] = ()
    caption: str = ""


def is_estimate(marginal: Mapping[State, float]) -> bool:
    return getattr(marginal, "kind", "") == "estimate"


def percent(probability: float, estimated: bool = False) -> str:
    """Only the impossible reads 0%, and only the certain 100%. Samples can show neither."""
    if probability in (0, 1) and not estimated:
        return f"{float(probability):.0%}"
    return "≈" * estimated + (
        "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{float(probability):.1%}"
    )
