"""Terms: functions of a few numbered variables, held as the list of their values."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from ponder.core.expressions import OPERATIONS, Real
from ponder.core.expressions.ball_columns import BALL_OPERATIONS, BallColumn, operated, picked
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import TooLarge
from ponder.limits import MAX_TERM_CELLS

Entry: TypeAlias = Any  # whatever an expression gives: a truth, number, text, set or `Undefined`
Function = Callable[..., Entry]

_CACHED_CELLS = 4096
_MANY_CELLS = 32  # from which on irrational numbers are worked a column at a time
_NAMES = {OPERATIONS[op]: op for op in (*BALL_OPERATIONS, "if") if op in OPERATIONS}
_FAULTS = (ArithmeticError, ValueError, TypeError, AttributeError, LookupError)
DECISIVE = {OPERATIONS["and"]: False, OPERATIONS["or"]: True}  # the operand that settles the result alone


class Term(NamedTuple):
    """`values` runs over the states of `scope` in row-major order. A constant has an empty scope.

    Many irrational values are a `BallColumn`, which is slow to go through.
    """

    scope: tuple[int, ...]
    values: Sequence[Entry]


class Undefined:
    """The value of 1/0. It is an error only if it turns out to have some probability."""

    def __init__(self, message: str) -> None:
        self.message = message

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(self.message)

    __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__


@dataclass(eq=False)
class Applied:
    """A function of one value, which stands between some fixed ones."""

    function: Function
    before: Sequence[Entry] = ()
    after: Sequence[Entry] = ()

    def __call__(self, value: Entry) -> Entry:
        return self.function(*self.before, value, *self.after)


def lacks_a_value(values: Sequence[Entry]) -> bool:
    return Undefined in map(
        type, values.values_at(values.possibly_undefined()) if type(values) is BallColumn else values
    )


def is_irrational(values: Sequence[Entry]) -> bool:
    """At a glance, which may miss a few irrational values among many that are not."""
    return type(values) is BallColumn or Real in map(type, (*values[:2], values[-1]))


def count_distinct(values: Sequence[Entry]) -> int:
    """Roughly, for a `BallColumn`."""
    return len(np.unique(values.centre) if type(values) is BallColumn else set(values))


def constant(value: Entry) -> Term:
    return Term((), (value,))


def simplest(scope: tuple[int, ...], values: Sequence[Entry]) -> Term:
    """The term, or a constant if it does not vary."""
    varies = is_irrational(values) or len(set(values)) > 1
    return Term(scope, values) if varies and scope else constant(values[0])


def too_large(what: str) -> TooLarge:
    hint = "ask about a threshold or an expectation, or estimate it with --method sample-complete"
    return TooLarge(
        f"{what} has too many combinations of values to work through exactly",
        hint=hint,
        suggests_sampling=True,
    )


def joint_scope(terms: Sequence[Term]) -> tuple[int, ...]:
    return tuple(dict.fromkeys([variable for term in terms for variable in term.scope]))


def tabulate(
    function: Function, terms: Sequence[Term], size_of: Callable[[int], int], origin: object
) -> Term:
    """`function` of the terms, over all their variables. `origin` names the expression in messages."""
    scope = joint_scope(terms)
    shape = tuple(map(size_of, scope))
    cells = math.prod(shape)
    if cells > MAX_TERM_CELLS:
        raise too_large(brief(origin))
    if cells >= _MANY_CELLS and _suits_balls(function, [term.values for term in terms]):
        balls = [_spread(term, scope, shape) for term in terms]
        return simplest(scope, in_balls(function, balls, origin))
    places = _cached_places if cells <= _CACHED_CELLS else _places
    columns = [
        term.values
        if term.scope == scope
        else list(map(term.values.__getitem__, places(shape, tuple(map(scope.index, term.scope)))))
        if term.scope
        else list(repeat(term.values[0], cells))
        for term in terms
    ]
    return simplest(scope, apply(function, columns, origin))


def _suits_balls(function: Function, operands: Sequence[Sequence[Entry]]) -> bool:
    """Whether it is an operation that balls can do, and is likely to meet irrational numbers."""
    op = _NAMES.get(function)
    if op in FUNCTIONS or (op == "^" and not _are_whole(operands[1])):
        return True
    return bool(op) and any(map(is_irrational, operands))


def _are_whole(values: Sequence[Entry]) -> bool:
    return type(values) is not BallColumn and {int, bool}.issuperset(map(type, values))


def _spread(term: Term, scope: tuple[int, ...], shape: tuple[int, ...]) -> BallColumn:
    column = BallColumn.of(term.values)
    if term.scope in (scope, ()):
        return column
    return column.taken(_place_array(shape, tuple(map(scope.index, term.scope))))


def in_balls(function: Function, operands: list[BallColumn], origin: object) -> Sequence[Entry]:
    def work(op: str, columns: list[list[Entry]]) -> list[Entry]:
        return apply(OPERATIONS[op], columns, origin)

    if _NAMES[function] != "if":
        result = operated(_NAMES[function], operands, work)
        return result if type(result) is BallColumn else result.tolist()
    condition, then, otherwise = operands
    places = np.where(np.isfinite(condition.radius), condition.centre != 0, -1)
    cells = max(map(len, operands))
    return picked(np.broadcast_to(places, cells), {1: then, 0: otherwise, -1: condition})


def apply(function: Function, columns: Sequence[Sequence[Entry]], origin: object) -> list[Entry]:
    """`function` of each row of the columns, `Undefined` where it has no value."""
    try:
        return list(map(function, *columns))
    except _FAULTS:
        faults: dict[type, Undefined] = {}
        return [_guarded(function, row, origin, faults) for row in zip(*columns)]


def apply_one(function: Function, values: Sequence[Entry], origin: object) -> Sequence[Entry]:
    """As `apply`, for a function of one value that might take `Undefined` for an ordinary one."""
    if type(function) is Applied:
        operands = [*zip(function.before), values, *zip(function.after)]
        if len(values) >= _MANY_CELLS and _suits_balls(function.function, operands):
            return in_balls(function.function, list(map(BallColumn.of, operands)), origin)
    results = apply(function, [values], origin)
    if Undefined in map(type, values):
        return [value if type(value) is Undefined else result for value, result in zip(values, results)]
    return results


def _guarded(
    function: Function, row: Sequence[Entry], origin: object, faults: dict[type, Undefined]
) -> Entry:
    try:
        return function(*row)
    except _FAULTS as error:
        known = [value for value in row if type(value) is not Undefined]
        if function in DECISIVE and DECISIVE[function] in map(bool, known):
            return DECISIVE[function]
        if len(known) < len(row):
            return next(value for value in row if type(value) is Undefined)
        if type(error) not in faults:
            faults[type(error)] = Undefined(f"{brief(origin)} {_explain(error)}")
        return faults[type(error)]


def _explain(error: Exception) -> str:
    if isinstance(error, ZeroDivisionError):
        return "divides by zero"
    return f"has no entry for {error}" if isinstance(error, KeyError) else f"has no value ({error})"


def brief(origin: object) -> str:
    text = str(origin)
    return text if len(text) <= 80 else text[:77] + "..."


def _places(shape: tuple[int, ...], axes: tuple[int, ...]) -> list[int]:
    return _place_array(shape, axes).tolist()


def _place_array(shape: tuple[int, ...], axes: tuple[int, ...]) -> np.ndarray:
    """For each cell of a table, the matching cell of a table over some of its axes."""
    indices = np.indices(shape, sparse=True)
    flat = np.ravel_multi_index([indices[axis] for axis in axes], [shape[axis] for axis in axes])
    return np.broadcast_to(flat, shape).ravel()


_cached_places = lru_cache(1024)(_places)
