"""Terms: functions of a few numbered variables, held as the list of their values."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ponder.engine.lowering.limits import MAX_TERM_CELLS
from ponder.errors import TooLarge
from ponder.logic import OPERATIONS

Function = Callable[..., Any]

_CACHED_CELLS = 4096
_FAULTS = (ArithmeticError, ValueError, TypeError, LookupError)
DECISIVE = {OPERATIONS["and"]: False, OPERATIONS["or"]: True}  # the operand that settles the result alone


class Term(NamedTuple):
    """`values` runs over the states of `scope` in row-major order. A constant has an empty scope."""

    scope: tuple[int, ...]
    values: Sequence[Any]


class Undefined:
    """The value of 1/0. It is an error only if it turns out to have some probability."""

    def __init__(self, message: str) -> None:
        self.message = message

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError(self.message)

    __bool__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__


def constant(value: Any) -> Term:
    return Term((), (value,))


def simplest(scope: tuple[int, ...], values: Sequence[Any]) -> Term:
    """The term, or a constant if it does not vary."""
    return Term(scope, values) if len(set(values)) > 1 else constant(values[0])


def too_large(what: str) -> TooLarge:
    hint = "ask about a threshold or an expectation, or estimate it with --method sample-complete"
    return TooLarge(f"{what} has too many combinations of values to work through exactly", hint=hint)


def joint_scope(terms: Sequence[Term]) -> tuple[int, ...]:
    return tuple(dict.fromkeys([variable for term in terms for variable in term.scope]))


def tabulate(function: Function, terms: Sequence[Term], size_of: Callable[[int], int], origin: Any) -> Term:
    """`function` of the terms, over all their variables. `origin` names the expression in messages."""
    scope = joint_scope(terms)
    shape = tuple(map(size_of, scope))
    cells = math.prod(shape)
    if cells > MAX_TERM_CELLS:
        raise too_large(brief(origin))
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


def apply(function: Function, columns: Sequence[Sequence[Any]], origin: Any) -> list[Any]:
    """`function` of each row of the columns, `Undefined` where it has no value."""
    try:
        return list(map(function, *columns))
    except _FAULTS:
        faults: dict[type, Undefined] = {}
        return [_guarded(function, row, origin, faults) for row in zip(*columns)]


def apply_one(function: Function, values: Sequence[Any], origin: Any) -> list[Any]:
    """As `apply`, for a function of one value that might take `Undefined` for an ordinary one."""
    results = apply(function, [values], origin)
    if Undefined in map(type, values):
        return [value if type(value) is Undefined else result for value, result in zip(values, results)]
    return results


def _guarded(function: Function, row: Sequence[Any], origin: Any, faults: dict[type, Undefined]) -> Any:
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


def brief(origin: Any) -> str:
    text = str(origin)
    return text if len(text) <= 80 else text[:77] + "..."


def _places(shape: tuple[int, ...], axes: tuple[int, ...]) -> list[int]:
    """For each cell of a table, the matching cell of a table over some of its axes."""
    indices = np.indices(shape, sparse=True)
    flat = np.ravel_multi_index([indices[axis] for axis in axes], [shape[axis] for axis in axes])
    return np.broadcast_to(flat, shape).ravel().tolist()


_cached_places = lru_cache(1024)(_places)
