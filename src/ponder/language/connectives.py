"""Not, and, or, implies and if. A part that a constant settles is not read, so it may name what is absent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ponder.core.expressions import Expr, conjoin, disjoin, negate
from ponder.errors import PonderError
from ponder.language.arithmetic import operate
from ponder.language.kinds import (
    COLLECTION,
    MIXED,
    POINT,
    TEXT,
    TRUTH,
    common_kind,
    kind_of,
    reading_as_number,
    reading_as_truth,
    truth,
)
from ponder.language.scope import Scope
from ponder.language.syntax import Node
from ponder.language.values import as_expression, select, unwrapped


def opposite(proposition: Any) -> Any:
    return not proposition if type(proposition) is bool else negate(proposition)


def every(propositions: Iterable[Any]) -> Any:
    return unwrapped(conjoin(map(as_expression, propositions)))


def some(propositions: Iterable[Any]) -> Any:
    return unwrapped(disjoin(map(as_expression, propositions)))


def choose(scope: Scope, subject: Expr, keys: tuple[Any, ...], options: Iterable[Any]) -> Any:
    """The option whose key is the subject's value. The options must be of one kind."""
    options = tuple(options)
    kinds = {kind_of(scope, option) for option in options}
    if TRUTH in kinds or (TEXT in kinds and any(type(option) is not str for option in options)):
        for reading in (reading_as_truth, reading_as_number):
            readings = tuple(reading(scope, option) for option in options)
            if not any(option is None for option in readings):
                return select(subject, keys, readings)
    if len(kinds) > 1 and common_kind(kinds) == MIXED and kinds != {POINT, COLLECTION}:
        raise PonderError(f"this is {' in one case and '.join(sorted(kinds)[:2])} in another", hint=_ONE_KIND)
    return select(subject, keys, options)


_ONE_KIND = "give every case a value of the same kind"


def _read_junction(scope: Scope, node: Node) -> Any:
    settles = node[0] == "or"
    parts = []
    for operand in node[2]:
        part = truth(scope, operand)
        if part is settles:
            return part
        if type(part) is not bool:
            parts.append(part)
    return unwrapped(disjoin(parts) if settles else conjoin(parts))


def _read_implication(scope: Scope, node: Node) -> Any:
    premise = truth(scope, node[2])
    if type(premise) is bool:
        return truth(scope, node[3]) if premise else True
    return operate("implies", premise, truth(scope, node[3]))


def _read_if(scope: Scope, node: Node) -> Any:
    _, _, test, then, otherwise = node
    condition = truth(scope, test)
    if type(condition) is bool:
        return scope.value(then if condition else otherwise)
    return choose(scope, condition, (True, False), (scope.value(then), scope.value(otherwise)))


HANDLERS = {
    "not": lambda scope, node: opposite(truth(scope, node[2])),
    "and": _read_junction,
    "or": _read_junction,
    "implies": _read_implication,
    "iff": lambda scope, node: operate("=", truth(scope, node[2]), truth(scope, node[3])),
    "xor": lambda scope, node: operate("!=", truth(scope, node[2]), truth(scope, node[3])),
    "if": _read_if,
}
