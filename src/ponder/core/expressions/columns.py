"""What an expression means in many worlds at once: `evaluate` over NumPy columns, a row per world.

A column of floats is worked in floats. All else stays exact, irrational numbers too. A column of
points has the shape (rows, 2). A plain value may stand for a column in which every row is the same.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from ponder.core.expressions import (
    COMPARISONS,
    OPERATIONS,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Number,
    State,
    Value,
    Var,
    settled,
)
from ponder.core.expressions.ball_columns import BALL_OPERATIONS, BallColumn, Column, operated, picked
from ponder.core.numbers.decimals import as_float
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import QuestionError

Columns = Mapping[str, Numbers]

_Result = TypeVar("_Result")
_SAFE_WHOLE = 2**62
_FEW_OPTIONS = 8
_MANY_ROWS = 200


def _folded(function: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda *columns: reduce(function, columns)


def _order_statistic(place: np.ndarray, *columns: np.ndarray) -> np.ndarray:
    """By minima and maxima alone, which arrays of intervals and of wide numbers have too."""
    rest = list(columns)
    for _ in range(int(place)):
        least, *rest = rest
        for at, other in enumerate(rest):
            least, rest[at] = np.minimum(least, other), np.maximum(least, other)
    return least


_ON_WHOLES: dict[str, Callable[..., np.ndarray]] = {
    **{sign: OPERATIONS[sign] for sign in COMPARISONS},
    "+": _folded(np.add),
    "-": np.subtract,
    "neg": np.negative,
    "*": _folded(np.multiply),
    "min": _folded(np.minimum),
    "max": _folded(np.maximum),
    "order": _order_statistic,
    "abs": np.abs,
}
ON_FLOATS: dict[str, Callable[..., np.ndarray]] = {
    **_ON_WHOLES,
    "/": np.divide,
    "%": np.mod,
    "^": np.power,
    "floor": np.floor,
    **{name: getattr(np, name) for name in FUNCTIONS},
    "x": np.real,
    "y": np.imag,
    "distance": lambda one, other: np.abs(one - other),
}
_PARTIAL = frozenset({"/", "%", "^", *FUNCTIONS} - {"exp", "atan"})


def evaluate_columns(expression: Expr, columns: Columns, where: np.ndarray | bool = True) -> np.ndarray:
    """The expression's value in each row; an array with no axes if it is the same in all.

    A row in which it has no value is an error, unless `where` is false there.
    """
    with np.errstate(all="ignore"):
        values = _array(expression, columns, np.asarray(where))
    return np.stack([values.real, values.imag], axis=-1) if values.dtype.kind == "c" else values


def as_column(values: Sequence[Any]) -> np.ndarray:
    """Values, such as a variable's states, in the fastest type of array that holds them exactly."""
    kinds = set(map(type, values))
    if kinds in ({bool}, {float}) or (kinds == {int} and max(map(abs, values)) < _SAFE_WHOLE):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def evaluate_floats(expression: Expr, columns: Columns, where: np.ndarray | bool = True) -> np.ndarray:
    """As `evaluate_columns`, for a number that is wanted as a float. One too large becomes infinite."""
    with np.errstate(all="ignore"):
        return _floats(_column(expression, columns, np.asarray(where)), np.asarray(where))


def _floats(column: Column, live: np.ndarray) -> np.ndarray:
    if type(column) is not BallColumn and column.dtype != object:
        return column if column.dtype.kind == "c" else column.astype(float, copy=False)
    if type(column) is not BallColumn and not column.ndim:
        return np.asarray(as_float(column.item()))
    return BallColumn.of(column).floats(live)


def _array(expression: Expr, columns: Columns, live: np.ndarray) -> np.ndarray:
    return _written_out(_column(expression, columns, live), live)


def _written_out(column: Column, live: np.ndarray) -> np.ndarray:
    if type(column) is not BallColumn:
        return column
    rows = np.flatnonzero(np.broadcast_to(live if len(column) > 1 else live.any(), len(column)))
    values, codes = column.exact(rows)
    places = np.zeros(len(column), np.intp)
    places[rows] = codes
    return as_column(list(map(settled, values)) or [0])[places]


def _given(value: np.ndarray | Value) -> np.ndarray:
    """Points are held as complex numbers, so that every column has one axis at most."""
    if type(value) is tuple:
        return np.asarray(complex(*map(float, value)))
    if not isinstance(value, (np.ndarray, np.generic)):
        return as_column([value]).reshape(())
    column = np.asarray(value)
    return column[:, 0].astype(float) + 1j * column[:, 1].astype(float) if column.ndim == 2 else column


def _column(expression: Expr, columns: Columns, live: np.ndarray) -> Column:
    """An array or a `BallColumn`. `live` marks the rows whose value is needed; the others are arbitrary."""
    match expression:
        case Is(name, states):
            return _among(_given(columns[name]), states)
        case Const(value):
            return _given(value)
        case Var(name):
            return _given(columns[name])
        case Level(name, states, levels):
            return as_column(levels)[_places(_given(columns[name]), states)]
        case Call("not", (inner,)):
            return np.asarray(~_truths(inner, columns, live))
        case Call("and" | "or" as op, parts):
            undecided = np.asarray(True)
            for part in parts:
                undecided = undecided & (_truths(part, columns, live & undecided) == (op == "and"))
            return np.asarray(undecided == (op == "and"))
        case Call("implies", (premise, conclusion)):
            holds = _truths(premise, columns, live)
            return np.asarray(~holds | _truths(conclusion, columns, live & holds))
        case Call("count", parts):
            return np.asarray(sum(_truths(part, columns, live).astype(np.int64) for part in parts))
        case Call("if", (condition, then, otherwise)):
            return _picked(_truths(condition, columns, live), (otherwise, then), columns, live)
        case Lookup(subject, keys, options):
            found = _array(subject, columns, live)
            places = _places(found, keys)
            if (missing := (places < 0) & live).any():
                key = np.broadcast_to(found, missing.shape)[missing][0]
                raise QuestionError(f"{expression} has no entry for {key}")
            return _picked(places, options, columns, live)
        case Call("in", (subject, *options)):
            return _column(
                Call("or", tuple(Call("=", (subject, option)) for option in options)), columns, live
            )
        case Call("inside", (point, Const(region))) if not isinstance(region, (str, tuple, Number)):
            return np.asarray(region.contains_many(evaluate_columns(point, columns, live)))
        case Call(_, operands):
            return _operated(expression, [_column(operand, columns, live) for operand in operands], live)
    raise TypeError(f"not an expression: {expression!r}")


def _truths(proposition: Expr, columns: Columns, live: np.ndarray) -> np.ndarray:
    return _array(proposition, columns, live).astype(bool, copy=False)


def _among(column: np.ndarray, states: Sequence[State]) -> np.ndarray:
    if len(states) > _FEW_OPTIONS:
        return np.asarray(_places(column, states) >= 0)
    return np.asarray(reduce(np.logical_or, (column == s for s in states), np.zeros(column.shape, bool)))


def _places(column: np.ndarray, states: Sequence[State]) -> np.ndarray:
    """Each row's index among the states, or -1."""
    if len(states) <= _FEW_OPTIONS:
        return np.asarray(sum((index + 1) * (column == state) for index, state in enumerate(states)) - 1)
    place = {state: index for index, state in enumerate(states)}
    return _row_by_row(lambda value: place.get(value, -1), [column]).astype(np.intp)


def _kind(column: Column) -> str:
    return "O" if type(column) is BallColumn else column.dtype.kind


def _picked(places: np.ndarray, options: Sequence[Expr], columns: Columns, live: np.ndarray) -> Column:
    chosen = {index: rows for index in range(len(options)) if (rows := live & (places == index)).any()}
    parts = {index: _column(options[index], columns, rows) for index, rows in chosen.items()}
    if "f" in map(_kind, parts.values()):
        parts = {index: _floats(part, chosen[index]) for index, part in parts.items()}
    elif balls := [part for part in parts.values() if type(part) is BallColumn]:
        places = np.broadcast_arrays(places, balls[0].centre)[0]
        return picked(places, {index: BallColumn.of(part) for index, part in parts.items()})
    result, *others = [_written_out(part, live) for part in parts.values()] or [np.asarray(0)]
    for index, part in zip(list(parts)[1:], others):
        result = np.where(places == index, part, result)
    return np.broadcast_arrays(result, places)[0]


def _operated(call: Call, operands: list[Column], live: np.ndarray) -> Column:
    op, kinds = call.op, set(map(_kind, operands))
    arrays = [operand for operand in operands if type(operand) is not BallColumn]
    has_balls = len(arrays) < len(operands)
    if kinds <= set("bi") and op in _ON_WHOLES and _stay_small(op, arrays):
        return np.asarray(_ON_WHOLES[op](*(array.astype(np.int64) for array in arrays)))
    if op in ("=", "!=") and not kinds & set("fc") and not has_balls:
        return np.asarray(OPERATIONS[op](*operands), dtype=bool)
    if not live.any():
        return np.asarray(0)
    if op == "size":
        return _sizes([_written_out(operand, live) for operand in operands])
    if kinds & set("fc"):
        return _checked(call, _in_floats, op, operands, live)
    # A remainder of rational numbers is mostly wanted exactly.
    if has_balls or (op in BALL_OPERATIONS and op != "%" and any(array.ndim for array in arrays)):
        return operated(op, list(map(BallColumn.of, operands)), partial(_checked, call, _each_row), live)
    return _checked(call, _exactly, op, operands, live)


def _checked(call: Call, work: Callable[..., _Result], *arguments: object) -> _Result:
    try:
        return work(*arguments)
    except ZeroDivisionError:
        raise QuestionError(f"{call} divides by zero") from None
    except (ArithmeticError, ValueError) as error:
        raise QuestionError(f"{call} has no value: {error}") from None


def _each_row(op: str, operands: list[list[Value]]) -> list[Value]:
    return list(map(OPERATIONS[op], *operands))


def _sizes(members: list[np.ndarray]) -> np.ndarray:
    """How many different values each row has."""
    if any(member.dtype.kind not in "bifc" for member in members):
        return _row_by_row(OPERATIONS["size"], members)
    ordered = np.sort(np.broadcast_arrays(*members), axis=0)
    return np.asarray(1 + (ordered[1:] != ordered[:-1]).sum(axis=0))


def _stay_small(op: str, operands: list[np.ndarray]) -> bool:
    sizes = [float(np.abs(operand.astype(float)).max(initial=0)) for operand in operands]
    return bool((np.prod(sizes) if op == "*" else sum(sizes)) < _SAFE_WHOLE)


def _in_floats(op: str, operands: list[Column], live: np.ndarray) -> np.ndarray:
    floats = [_floats(operand, live) for operand in operands]
    result = np.asarray(ON_FLOATS[op](*floats))
    if op in _PARTIAL and (failed := ~np.isfinite(result) & live).any():
        # One world's own arithmetic says what is wrong. A float that overflows is merely infinite.
        with suppress(OverflowError):
            OPERATIONS[op](*(float(np.broadcast_to(column, failed.shape)[failed][0]) for column in floats))
    return result


def _exactly(op: str, operands: list[np.ndarray], live: np.ndarray) -> np.ndarray:
    if live.all() or not any(operand.ndim for operand in operands):
        return _row_by_row(OPERATIONS[op], operands)
    values = _row_by_row(OPERATIONS[op], [operand[live] if operand.ndim else operand for operand in operands])
    result = np.full(live.shape, values[0], dtype=values.dtype)
    result[live] = values
    return result


def _row_by_row(function: Callable[..., Value], operands: list[np.ndarray]) -> np.ndarray:
    """Python's own arithmetic, once for each distinct row."""
    spread = np.broadcast_arrays(*operands)
    varying = [operand for operand in operands if operand.ndim]
    if len(varying) == 1 and varying[0].dtype.kind in "bi" and len(varying[0]) > _MANY_ROWS:
        found, places = np.unique(varying[0], return_inverse=True)
        if len(found) < len(places):
            return _row_by_row(function, [found if operand.ndim else operand for operand in operands])[places]
    rows = list(zip(*(operand.ravel().tolist() for operand in spread)))
    distinct = {row: index for index, row in enumerate(dict.fromkeys(rows))}
    values = as_column([settled(function(*row)) for row in distinct])
    return values[np.fromiter(map(distinct.__getitem__, rows), np.intp, len(rows))].reshape(spread[0].shape)
