"""The values that an expression can take. A list may hold values that never occur, but misses none."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, product
from math import prod
from typing import TypeVar

from ponder.core.expressions import (
    TRUTHS,
    At,
    Call,
    Const,
    Expr,
    Level,
    Lookup,
    State,
    Undecidable,
    Var,
    evaluate,
    names_in,
)
from ponder.core.expressions.evaluation import calculate, tidy
from ponder.core.expressions.suppositions import supposes
from ponder.core.model import Variable
from ponder.core.numbers.reals import told_apart
from ponder.errors import PonderError
from ponder.language.kinds import TRUTH, kind_of
from ponder.language.scope import Scope
from ponder.language.values import Meaning, unwrapped
from ponder.limits import MAX_LISTED_STATES

Values = tuple[State, ...]

_Case = TypeVar("_Case")

_FEW_WORLDS = 4_096
_MOST_ALIKE = 32
_MOST_PAIRS = 50_000
_ASSOCIATIVE = ("+", "*", "min", "max")


def count_worlds(variables: Iterable[Variable], most: int) -> int | None:
    """How many combinations of states there are, unless that is more than `most`, or infinite."""
    count = 1
    for variable in variables:
        count *= len(variable.states)
        if not 0 < count <= most:
            return None
    return count


def worlds(variables: list[Variable]) -> Iterable[dict[str, State]]:
    names = [variable.name for variable in variables]
    return (dict(zip(names, states)) for states in product(*(variable.states for variable in variables)))


def possible_values(scope: Scope, expression: Expr) -> Values | None:
    """Numbers come sorted, texts in order of first mention. None where there are too many to list."""
    if type(expression) is Var:
        return scope.variables[expression.name].states or None
    if kind_of(scope, expression) == TRUTH:
        return TRUTHS
    try:
        values = _bound(scope, expression)
        numbers = [+value for value in values or () if not isinstance(value, str)]  # a truth as 0 or 1
        return tuple(told_apart(numbers)) if values and len(numbers) == len(values) else values
    except Undecidable:
        return None


def _distinct(values: Iterable[State]) -> Values | None:
    """Numbers that agree in all their leading digits hash alike, so many such are too slow to list."""
    distinct: dict[State, None] = {}
    hashes: set[int] = set()
    values = iter(values)
    while batch := dict.fromkeys(islice(values, 2 * _MOST_ALIKE)):
        distinct |= batch
        hashes.update(map(hash, batch))
        if len(distinct) > min(MAX_LISTED_STATES, 4 * len(hashes) + _MOST_ALIKE):
            return None
    return tuple(distinct) or None


def _where_defined(function: Callable[[_Case], Meaning], cases: Iterable[_Case]) -> Iterator[State]:
    for case in cases:
        try:
            yield function(case)
        except Undecidable:
            raise
        except PonderError:
            continue


def _bound(scope: Scope, expression: Expr) -> Values | None:
    match expression:
        case Const():
            return (unwrapped(expression),)
        case Var(name) | At(name):
            return scope.variables[name].states or None
        case Level(_, _, levels):
            return _distinct(levels)
    if kind_of(scope, expression) == TRUTH:
        return TRUTHS
    match expression:
        case Call("count", parts):
            return _distinct(range(len(parts) + 1))
        case Call("size", members):
            bounds = [_bound(scope, member) for member in members]
            most = len({value for bound in bounds for value in bound or ()}) if all(bounds) else len(members)
            return _distinct(range(1, min(most, len(members)) + 1))
        case Call("order", (_, *members)) | Call("supposing", (*members, _)):
            return _union(scope, members)
        case Call("if", (_, *options)) | Lookup(_, _, options):
            return _by_enumeration(scope, expression) or _union(scope, options)
        case Call(op, parts):
            return _by_operands(scope, op, parts)
    return None


def _union(scope: Scope, options: Iterable[Expr]) -> Values | None:
    bounds = [_bound(scope, option) for option in options]
    return _distinct(value for bound in bounds for value in bound or ()) if all(bounds) else None


def _by_enumeration(scope: Scope, expression: Expr) -> Values | None:
    """Tighter than taking the options one by one, since it heeds the conditions that guard them."""
    variables = [scope.variables[name] for name in names_in(expression)]
    count = count_worlds(variables, _FEW_WORLDS)
    if count is None or (scope.is_asking and supposes(expression)):
        return None
    scope.spend(count)
    return _distinct(_where_defined(lambda world: tidy(evaluate(expression, world)), worlds(variables)))


def _by_operands(scope: Scope, op: str, parts: tuple[Expr, ...]) -> Values | None:
    values = _bound(scope, parts[0])
    if len(parts) == 1:
        return values if op in _ASSOCIATIVE else _results(scope, op, values)
    for part in parts[1:]:
        if values is None:
            break
        values = _results(scope, op, values, _bound(scope, part))
    return values


def _results(scope: Scope, op: str, *operands: Meaning) -> Values | None:
    if not all(operands) or (pairs := prod(map(len, operands))) > _MOST_PAIRS:
        return None
    if op in ("+", "-") and all(type(value) in (int, bool) for values in operands for value in values):
        scope.spend(pairs // 32)
        sign = 1 if op == "+" else -1
        return _distinct({left + sign * right for right in operands[1] for left in operands[0]})
    scope.spend(pairs)
    return _distinct(_where_defined(partial(calculate, op), product(*operands)))
