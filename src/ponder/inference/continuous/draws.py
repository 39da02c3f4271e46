"""Drawing variables in many worlds at once. `columns` hold the values so far, with a row for each world."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Expr, Var, World, names_in
from ponder.core.expressions.columns import Columns, evaluate_floats
from ponder.core.model import Branch, Density, Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import floats
from ponder.inference.continuous.arithmetic import PLAIN, Arithmetic
from ponder.inference.continuous.densities import weighted, without_lines
from ponder.inference.continuous.envelopes import drawn, log_weights
from ponder.inference.continuous.worlds import leaves


def draw(
    cpd: Draw | Branch,
    columns: Columns,
    count: int,
    rng: np.random.Generator,
    arithmetic: Arithmetic = PLAIN,
) -> Numbers:
    """A value for each of `count` rows: reals, whole numbers, truths, or points of shape (count, 2)."""
    values = None
    for rows, family, parameters in leaves(cpd, columns, np.ones(count, bool), arithmetic):
        with np.errstate(all="ignore"):
            if type(family) is Density:
                part = drawn(family, rng, int(rows.sum()), parameters)[0]
            else:
                part = FAMILIES[family].draw(rng, int(rows.sum()), *parameters)
        if not rows.all():
            part = part[np.maximum(np.cumsum(rows) - 1, 0)]
        values = part if values is None else np.where(rows[:, None] if part.ndim > 1 else rows, part, values)
    return values


def drawn_jointly(
    density: Density,
    parameters: Sequence[Expr],
    seen: World,
    columns: Columns,
    count: int,
    rng: np.random.Generator,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """A column for each variable of a joint density, and the logarithms of the weights that any `seen`
    give."""
    given = {name: np.asarray(columns[name]) for name in names_in(*parameters)}
    if seen.keys().isdisjoint(density.names):
        numbers = [evaluate_floats(parameter, given) for parameter in parameters]
        return dict(zip(density.names, drawn(density, rng, count, numbers))), np.zeros(count)
    names = [None if name in seen else name for name in density.names]
    problem = without_lines(
        weighted(density.filled(list(map(Var, density.names)), parameters), names).problem()
    )
    found = {name: draw(cast(Draw, cpd), given, count, rng) for name, cpd in problem.cpds}
    found |= {name: np.full(count, floats(seen[name])) for name in density.names if name in seen}
    return found, log_weights(problem, given | found, count)
