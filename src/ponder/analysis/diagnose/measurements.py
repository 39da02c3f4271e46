"""What measuring a variable with infinitely many values would tell, estimated from samples.

The variable is drawn in each of the target's cases, and cut into bins that hold equally many draws. The
mutual information of the bins approaches the variable's own from below.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ponder.core.expressions import Expr, Premise, conjuncts, names_in
from ponder.core.model import Spec
from ponder.core.model.separation import are_connected
from ponder.errors import QuestionError, TooLarge
from ponder.inference.seeds import generator
from ponder.inference.solver import Solver

_DRAWS, _FEWEST_DRAWS, _MOST_CELLS = 50_000, 5_000, 10_000_000  # in each case; and of all cases together
_DRAWS_PER_BIN = 100
_SIGNIFICANCE = 4  # standard deviations by which the information must pass what chance alone would show


def relevant_names(spec: Spec, target: Expr, premise: Premise, names: Sequence[str]) -> list[str]:
    """Those of the names that are unknown, depend on no open choice, and are not d-separated from the
    target."""
    known = set(spec.known_values(premise))
    open_choices = {v.name for v in spec.variables if v.is_choice} - known
    return [
        name
        for name in names
        if not (open_choices and open_choices & spec.ancestors([name], known))
        if are_connected(spec, [name], names_in(target), premise)
    ]


def binned(
    solver: Solver, cases: Sequence[Expr], premise: Premise, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """For each name, `counts[case, bin]`. It is empty if independent draws cannot be had."""
    from ponder.inference.sampling.sampler import draw_equal

    count, rng = min(_DRAWS, _MOST_CELLS // (len(cases) * len(names))), generator()
    drawn = []
    for case in cases if count >= _FEWEST_DRAWS else ():
        try:
            given = premise.assuming(*conjuncts(case))
            columns, warning = draw_equal(
                solver, given, names, count, rng, lambda w: [w[n] for n in names], ()
            )
        except (TooLarge, QuestionError):
            return {}
        if warning:
            return {}
        drawn.append(columns)
    return {name: _counts(np.array(columns, dtype=float)) for name, columns in zip(names, zip(*drawn))}


def _counts(draws: np.ndarray) -> np.ndarray:
    """`draws[case, draw]` is a number, or a point."""
    cases, count = draws.shape[:2]
    coordinates = draws.reshape(cases * count, -1).T
    steps = round((count // _DRAWS_PER_BIN) ** (1 / len(coordinates)))
    bins = np.zeros(cases * count, np.int64)
    for values in coordinates:
        edges = np.sort(values)[np.arange(1, steps) * len(values) // steps]
        bins = bins * steps + edges.searchsorted(values, "right")
    _, bins = np.unique(bins, return_inverse=True)
    return np.array([np.bincount(row, minlength=bins.max() + 1) for row in bins.reshape(cases, count)])


def without_bias(bits: float, chances: np.ndarray, counts: np.ndarray) -> float | None:
    """The bins' information less what chance alone would show, or None if chance may explain it all."""
    free = counts.shape[1] - 1
    unit = float(chances @ (1 - chances)) / (2 * math.log(2) * int(counts[0].sum()))
    return bits - free * unit if bits > (free + _SIGNIFICANCE * math.sqrt(2 * free)) * unit else None
