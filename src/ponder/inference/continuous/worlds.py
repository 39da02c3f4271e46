"""Densities, conditions, outputs and moments in many worlds at once.

`columns` hold the values of the variables so far, with a row for each world.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Const, Expr, Value, conjoin
from ponder.core.expressions.columns import Columns
from ponder.core.expressions.rewriting import call
from ponder.core.model import Branch, Draw
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.extended import Extended, floats
from ponder.errors import QuestionError
from ponder.inference.continuous.arithmetic import EXTENDED, PLAIN, Arithmetic
from ponder.inference.continuous.problems import Problem, draws_of
from ponder.inference.continuous.results import JointValue

LARGEST_MOMENT = 1e200


def unbounded() -> QuestionError:
    return QuestionError(
        "the expectation may be infinite, since it does not converge to a finite number",
        hint="min and max can bound the quantity",
    )


def infinite_density() -> QuestionError:
    return QuestionError(
        "a reading lies where its density is infinite", hint="give a range, such as x < 0.001"
    )


def log_density(
    cpd: Draw | Branch, values: Numbers, columns: Columns, count: int, arithmetic: Arithmetic = PLAIN
) -> np.ndarray:
    """For each row, the logarithm of the density at its value; of the probability, for a count or a truth.

    `values` is a column, or one value for all rows.
    """
    logs = np.empty(count)
    values = values if isinstance(values, Extended) else floats(values)
    for rows, family, parameters in leaves(cpd, columns, np.ones(count, bool), arithmetic):
        at = np.broadcast_to(values, (count, 2)) if family == "point" else values
        with np.errstate(all="ignore"):
            logs[rows if isinstance(cpd, Branch) else ...] = floats(
                FAMILIES[family].log_density(_in(rows, at), *parameters)
            )
    return logs


def leaves(
    cpd: Draw | Branch, columns: Columns, rows: np.ndarray, arithmetic: Arithmetic = PLAIN
) -> Iterator[tuple[np.ndarray, str, list[Numbers]]]:
    """For each branch of a distribution: the rows that take it, its family, and its checked parameters."""
    if isinstance(cpd, Branch):
        holds = arithmetic.values(cpd.condition, columns, rows).astype(bool)
        for side, chosen in ((cpd.then, rows & holds), (cpd.otherwise, rows & ~holds)):
            if chosen.any() or not rows.any():
                yield from leaves(side, columns, chosen, arithmetic)
    elif cpd.family == "point":
        yield rows, cpd.family, [region.value for region in cpd.parameters if isinstance(region, Const)]
    else:
        parameters = [_in(rows, arithmetic.numbers(p, columns, rows)) for p in cpd.parameters]
        if rows.any():
            FAMILIES[cpd.family].check(*parameters)
        yield rows, cpd.family, parameters


def _in(rows: np.ndarray, column: Numbers) -> Numbers:
    return column[rows] if column.ndim and not rows.all() else column


def taken(columns: Columns, rows: np.ndarray) -> dict[str, Numbers]:
    return {name: column[rows] if column.ndim else column for name, column in columns.items()}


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
) -> tuple[list[JointValue], np.ndarray]:
    """The combinations of the outputs' values that occur, and each row's place among them."""
    outcomes: list[JointValue] = [()] if count else []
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


def _distinct(column: np.ndarray) -> tuple[list[Value], np.ndarray]:
    if column.dtype == bool:
        return [False, True], column
    if column.dtype == object:
        codes: dict[Value, int] = {}
        places = np.array([codes.setdefault(value, len(codes)) for value in column.tolist()])
        return list(codes), places
    values, places = np.unique(column, return_inverse=True)
    return [int(v) if type(v) is float and v.is_integer() else v for v in values.tolist()], places
