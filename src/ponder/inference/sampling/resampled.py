"""Worlds of equal weight, even where only weighted ones can be drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.expressions import Expr, Premise
from ponder.inference.sampling.forward import Worlds
from ponder.inference.sampling.sampler import draw_worlds, effective_size

if TYPE_CHECKING:
    from ponder.inference.solver import Solver

_POOL_PER_WORLD = 5  # in effective samples
_POOL_CELLS = 20_000_000
_LEAST_POOL = 20_000


def draw_equal(
    solver: Solver,
    premise: Premise,
    names: Sequence[str],
    count: int,
    rng: np.random.Generator,
    read: Callable[[Worlds], Iterable[np.ndarray]],
    asked: Sequence[Expr],
) -> tuple[list[np.ndarray], str]:
    """The columns of `count` worlds, and a warning if they are much less than independent."""
    drawn = draw_worlds(solver, premise, names, count, rng, read, asked)
    if drawn.way == "weighted" and drawn.weights is not None:
        wanted = _POOL_PER_WORLD * count * len(drawn.weights) / effective_size(drawn.weights)
        pool = max(count, min(max(int(wanted), _LEAST_POOL), _POOL_CELLS // len(solver.spec.variables)))
        drawn = draw_worlds(solver, premise, names, pool, rng, read, asked)
    found, doubt = len(drawn.columns[0]), ""
    if drawn.weights is None and drawn.chains is None and found == count:
        return drawn.columns, doubt
    weights = np.ones(found) if drawn.weights is None else drawn.weights
    if drawn.chains is not None:
        doubt = "these worlds come from Gibbs samplers, so they are related and may be biased"
    elif (worth := effective_size(weights)) < count:
        doubt = f"the evidence is so unlikely that these worlds are worth only {worth:,.0f} independent ones"
    # Evenly spaced picks repeat a world only if its weight calls for that.
    marks = (np.arange(count) + rng.random()) * weights.sum() / count
    rows = rng.permutation(np.minimum(np.searchsorted(weights.cumsum(), marks, "right"), found - 1))
    return [column[rows] for column in drawn.columns], doubt
