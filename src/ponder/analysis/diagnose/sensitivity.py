"""How the conclusion's probability moves with each entry of the model's tables.

The weight of the evidence with the conclusion, and with its negation, are both linear in any one entry, so
long as the rest of its row shrinks or grows in proportion. A reverse pass gives a weight's slope by every
entry at once, and from the two slopes the probability follows exactly, for any size of change.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.analysis.diagnose.findings import Belief
from ponder.analysis.diagnose.sources import as_tables
from ponder.core.expressions import Expr, Premise
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.discrete.factors import NO_CHILD, Factor
from ponder.inference.solver import Solver

ODDS_FACTOR = 2.0
_ROUNDING = 1e-11


class SensitiveParameter(NamedTuple):
    """An entry of a table. `derivative` is the slope of the conclusion's probability by it.

    With its odds halved it would be `low`, and the conclusion's probability `at_low`; doubled, `high` and
    `at_high`.
    """

    parameter: str
    variable: str
    value: float
    derivative: float
    low: float
    high: float
    at_low: float
    at_high: float


def _others(cells: np.ndarray) -> np.ndarray:
    """For each cell the sum of the rest of its row, with no subtraction to lose it beside a large cell."""
    rest = np.zeros_like(cells)
    rest[..., 1:] += cells[..., :-1].cumsum(axis=-1)
    rest[..., :-1] += cells[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return rest


def _figures(table: np.ndarray, gradients: list[np.ndarray], belief: Belief) -> tuple[np.ndarray, np.ndarray]:
    """For each cell the numbers of a `SensitiveParameter`; and its swing, which is 0 if it is not worth
    listing."""
    rest = _others(table)
    movable = (table > 0) & (rest > 0)
    # Slopes of the two log-weights by the entry's log-odds.
    true, false = (table * rest * gradient - table * _others(table * gradient) for gradient in gradients)
    for_it, against = np.exp([belief.log_true, belief.log_false])
    derivative = np.divide(for_it * against * (true - false), table * rest, where=movable, out=0 * table)
    values, answers = [], []
    for factor in (1 / ODDS_FACTOR, ODDS_FACTOR):
        step = (factor - 1) / (factor * table + rest)
        values.append(factor * table / (factor * table + rest))
        answers.append(for_it * (1 + true * step) / (1 + (for_it * true + against * false) * step))
    matters = movable & (np.abs(true - false) > _ROUNDING * (np.abs(true) + np.abs(false) + table * rest))
    # Two entries that make up a row are one parameter.
    matters &= (movable.sum(axis=-1, keepdims=True) > 2) | (movable.cumsum(axis=-1) == 1)
    swings = np.where(matters, np.abs(answers[1] - answers[0]), 0)
    return np.stack([table, derivative, *values, *answers], axis=-1), swings


def _gradients(compiled: CompiledQuery, truth: bool) -> list[np.ndarray]:
    mask = np.array([bool(value) == truth for value in compiled.values[0]], dtype=float)
    return compiled.with_factors(Factor((compiled.targets[0],), mask)).gradients()


def rank_parameters(
    solver: Solver, conclusion: Expr, premise: Premise, belief: Belief, top: int | None
) -> list[SensitiveParameter]:
    """The entries with the widest swings. A certain conclusion has none: zeros stay zeros."""
    if -np.inf in (belief.log_true, belief.log_false):
        return []
    spec, sources = as_tables(solver.spec, premise.intervened)
    compiled = (solver if spec is solver.spec else Solver(spec)).compile(premise, [conclusion])
    passes = [_gradients(compiled, truth) for truth in (True, False)]
    factors = compiled.factors
    place_of = {factor.child: place for place, factor in enumerate(factors) if factor.child != NO_CHILD}
    found = []
    for name, source in sources.items():
        place = place_of.get(compiled.number.get(name, NO_CHILD), -1)
        # The factor of a table over a very wide definition has merged rows, which no entry names.
        shape = tuple(len(spec[member].states) for member in (*spec[name].parents, name))
        is_as_written = place >= 0 and factors[place].table.shape == shape
        if is_as_written and any(tables[place].any() for tables in passes):
            table = np.asarray(factors[place].table, dtype=float)
            figures, swings = _figures(table, [tables[place] for tables in passes], belief)
            for flat in np.argsort(-swings, axis=None, kind="stable")[:top].tolist():
                if swings.flat[flat] > 0:
                    found.append((swings.flat[flat], source, figures, np.unravel_index(flat, table.shape)))
    found.sort(key=lambda entry: -entry[0])
    return [
        SensitiveParameter(s.describe(at), s.variable, *figures[at].tolist())
        for _, s, figures, at in found[:top]
    ]
