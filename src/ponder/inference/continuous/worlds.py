"""What a problem's conditions, readings, outputs and moments come to in many worlds at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from ponder.core.expressions import Expr, conjoin
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import call
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import Extended, floats
from ponder.errors import QuestionError
from ponder.inference.continuous.arithmetic import EXTENDED, Arithmetic
from ponder.inference.continuous.draws import log_density, taken
from ponder.inference.continuous.problems import Problem, draws_of

LARGEST_MOMENT = 1e200


def unbounded() -> QuestionError:
    return QuestionError(
        "the expectation may be infinite, since it does not settle to a finite number",
        hint="min and max can bound the quantity",
    )


def infinite_density() -> QuestionError:
    return QuestionError(
        "a reading lies where its density is infinite", hint="give a range, such as x < 0.001"
    )


def weighed(
    problem: Problem, columns: Columns, count: int, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray, dict[str, Numbers]]:
    """The rows that the conditions and readings leave any weight, its logarithm, and their columns."""
    rows = np.arange(count)
    if problem.conditions:
        holds = arithmetic.values(conjoin(problem.conditions), columns).astype(bool)
        rows = rows[np.broadcast_to(holds, count)]
        columns = taken(columns, rows)
    logs = np.zeros(len(rows))
    for cpd, value in problem.readings if len(rows) else ():
        is_number = arithmetic is EXTENDED and not any(draw.family == "point" for draw in draws_of(cpd))
        seen = (arithmetic.numbers if is_number else arithmetic.values)(value, columns)
        logs += log_density(cpd, seen, columns, len(rows), arithmetic)
    if (logs == np.inf).any():
        raise infinite_density()
    kept = logs > -np.inf
    return (rows, logs, dict(columns)) if kept.all() else (rows[kept], logs[kept], taken(columns, kept))


def moments_of(
    problem: Problem, columns: Columns, count: int, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray | float]:
    """The moment in each row. Of one too large for floats, the logarithm of the excess is given apart."""
    moments, excess = arithmetic.numbers(call("+", *problem.moments), columns, count > 0), 0.0
    if isinstance(moments, Extended):
        bounded = np.clip(moments, -LARGEST_MOMENT, LARGEST_MOMENT)
        moments, excess = floats(bounded), np.fmax(floats(np.log(moments / bounded)), 0)
    return np.broadcast_to(moments, count), excess


def outcomes_of(
    outputs: tuple[Expr, ...], columns: Columns, count: int, arithmetic: Arithmetic
) -> tuple[list[Any], np.ndarray]:
    """The combinations of the outputs' values that occur, and each row's place among them."""
    outcomes: list[tuple[Any, ...]] = [()] if count else []
    places = np.zeros(count, np.intp)
    for output in outputs if count else ():
        column = np.broadcast_to(arithmetic.values(output, columns), count)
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
