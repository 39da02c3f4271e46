"""Anything else: draw every variable, and weigh each world by the readings.

Each number comes in `VARIANTS`: from all the samples; from all but one of `BATCHES`, for each in turn, whose
scatter gives the error; and last as if every outcome that no sample met had just been missed.
"""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from ponder.continuous.algebra import call
from ponder.continuous.limits import MAX_CELLS
from ponder.continuous.problems import Cell, Effort, Problem, Solved, imagined
from ponder.continuous.sampling import draw, log_density
from ponder.continuous.weights import Log
from ponder.errors import QuestionError, TooLarge
from ponder.logic import Expr, conjoin
from ponder.model import Defined
from ponder.model.columns import Columns, evaluate_columns, evaluate_floats

BATCHES = 20
VARIANTS = BATCHES + 2

_USUAL_SAMPLES, _FEWEST, _USUAL_VALUES = 200_000, 10_000, 20_000_000
_VALUES_AT_ONCE = 4_000_000
_JUST_MISSED = -math.log(0.025)  # the most hits that may be expected where there were none


def by_sampling(problem: Problem, effort: Effort) -> Solved:
    affordable = _USUAL_VALUES // (len(problem.laws) + len(problem.readings))
    usual = min(_USUAL_SAMPLES * effort.persistence, affordable * math.isqrt(effort.persistence))
    size = -(-(effort.samples or max(usual, _FEWEST)) // BATCHES)
    chunk = max(_VALUES_AT_ONCE // len(problem.laws), 100)
    sums: dict[tuple[Any, ...], np.ndarray] = {}  # [weight or weighted moment, batch], over exp(top)
    top, squares = -math.inf, 0.0
    for batch, start in product(range(BATCHES), range(0, size, chunk)):
        outcomes, places, logs, moments = _worlds(problem, min(chunk, size - start), effort.rng)
        if len(logs) and logs.max() > top:
            shrink, top = math.exp(top - logs.max()), float(logs.max())
            sums, squares = {key: table * shrink for key, table in sums.items()}, squares * shrink**2
        weights = np.exp(logs - top)
        squares += float(weights @ weights)
        for outcome, *totals in zip(
            outcomes, np.bincount(places, weights), np.bincount(places, weights * moments)
        ):
            sums.setdefault(outcome, np.zeros((2, BATCHES)))[:, batch] += totals
        if len(sums) * VARIANTS > MAX_CELLS:
            raise TooLarge(
                "the question has too many outcomes to estimate each", hint="ask about fewer things"
            )
    typical = squares / sum(table[0].sum() for table in sums.values()) if sums else 1.0
    unit = (top if sums else 0.0) - math.log(size * BATCHES)
    cells = {outcome: _cell(table, unit) for outcome, table in sums.items()}
    missed = Cell(Log(np.append(np.full(VARIANTS - 1, -np.inf), unit + math.log(_JUST_MISSED * typical))))
    cells |= {outcome: missed for outcome in imagined(problem.outputs, bool(sums)) if outcome not in cells}
    return Solved(cells, kind="estimate")


def _worlds(problem: Problem, count: int, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
    """The outcomes met, and for each world of any weight its outcome's place, log weight and moment."""
    columns: dict[str, np.ndarray] = {}
    for name, law in problem.laws:
        if isinstance(law, Defined):
            columns[name] = evaluate_columns(law.expression, columns)
        else:
            columns[name] = draw(law, columns, count, rng)
    kept, logs, columns = weighed(problem, columns, count)
    moments = moments_of(problem, columns, len(kept))
    if not np.isfinite(moments).all():
        raise unbounded()
    return *outcomes_of(problem.outputs, columns, len(kept)), logs, moments


def unbounded() -> QuestionError:
    return QuestionError(
        "the expectation does not settle to a finite number", hint="min and max can bound it"
    )


def weighed(problem: Problem, columns: Columns, count: int) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """The rows that the conditions and readings leave any weight, its logarithm, and their columns."""
    rows = np.arange(count)
    if problem.conditions:
        rows = rows[
            np.broadcast_to(evaluate_columns(conjoin(problem.conditions), columns).astype(bool), count)
        ]
        columns = taken(columns, rows)
    logs = np.zeros(len(rows))
    for law, value in problem.readings if len(rows) else ():
        logs += log_density(law, evaluate_columns(value, columns), columns, len(rows))
    if (logs == np.inf).any():
        raise infinite_density()
    kept = logs > -np.inf
    return (rows, logs, dict(columns)) if kept.all() else (rows[kept], logs[kept], taken(columns, kept))


def infinite_density() -> QuestionError:
    return QuestionError(
        "a reading lies where its density is infinite", hint="give a range, such as x < 0.001"
    )


def taken(columns: Columns, rows: np.ndarray) -> dict[str, Any]:
    return {name: column[rows] if column.ndim else column for name, column in columns.items()}


def moments_of(problem: Problem, columns: Columns, count: int) -> np.ndarray:
    return np.broadcast_to(evaluate_floats(call("+", *problem.moments), columns, count > 0), count)


def outcomes_of(outputs: tuple[Expr, ...], columns: Columns, count: int) -> tuple[list[Any], np.ndarray]:
    """The combinations of the outputs' values that occur, and each row's place among them."""
    outcomes: list[tuple[Any, ...]] = [()] if count else []
    places = np.zeros(count, np.intp)
    for output in outputs if count else ():
        column = np.broadcast_to(evaluate_columns(output, columns), count)
        values, codes = _distinct(column)
        pairs = places * len(values) + codes
        occurs = np.bincount(pairs) > 0
        places = (np.cumsum(occurs) - 1)[pairs]
        found = (divmod(pair, len(values)) for pair in np.flatnonzero(occurs).tolist())
        outcomes = [(*outcomes[before], values[code]) for before, code in found]
    return outcomes, places


def _distinct(column: np.ndarray) -> tuple[list[Any], np.ndarray]:
    if column.dtype == bool:
        return [False, True], column
    if column.dtype == object:
        codes: dict[Any, int] = {}
        places = np.array([codes.setdefault(value, len(codes)) for value in column.tolist()])
        return list(codes), places
    values, places = np.unique(column, return_inverse=True)
    return [int(v) if type(v) is float and v.is_integer() else v for v in values.tolist()], places


def _cell(sums: np.ndarray, unit: float) -> Cell:
    total = sums.sum(axis=1, keepdims=True)
    without = (sums[:, None, :] * (1 - np.eye(BATCHES))).sum(axis=2) * BATCHES / (BATCHES - 1)
    weights, moments = np.hstack([total, without, total])
    with np.errstate(all="ignore"):
        return Cell(Log(np.log(weights) + unit), np.where(weights > 0, moments / weights, 0))
