"""Not, and, or, implies and if. A part that a constant rules out is not read, so its names need not exist."""

from __future__ import annotations

from collections.abc import Iterable

from ponder.core.expressions import Expr, State, conjoin, disjoin, negate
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
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import ConnectiveNode, IfNode, JunctionNode, NotNode
from ponder.language.values import Meaning, Truth, as_expression, select, unwrapped


def opposite(proposition: Truth) -> Truth:
    return not proposition if type(proposition) is bool else negate(proposition)


def every(propositions: Iterable[Truth]) -> Truth:
    return unwrapped(conjoin(map(as_expression, propositions)))


def some(propositions: Iterable[Truth]) -> Truth:
    return unwrapped(disjoin(map(as_expression, propositions)))


def choose(scope: Scope, subject: Expr, keys: tuple[State, ...], options: Iterable[Meaning]) -> Meaning:
    """The option whose key is the subject's value. The options must be of one kind."""
    options = tuple(options)
    kinds = {kind_of(scope, option) for option in options}
    if TRUTH in kinds or (TEXT in kinds and any(type(option) is not str for option in options)):
        for reading in (reading_as_truth, reading_as_number):
            readings = tuple(reading(scope, option) for option in options)
            if not any(option is None for option in readings):
                return select(subject, keys, readings)
    if len(kinds) > 1 and common_kind(kinds) == MIXED and kinds != {POINT, COLLECTION}:
        hint = "give every case a value of the same kind"
        raise PonderError(f"this is {' in one case and '.join(sorted(kinds)[:2])} in another", hint=hint)
    return select(subject, keys, options)


def _read_junction(scope: Scope, node: JunctionNode) -> Truth:
    settles = node.sign == "or"
    parts = []
    for operand in node.parts:
        part = truth(scope, operand)
        if part is settles:
            return part
        if type(part) is not bool:
            parts.append(part)
    return unwrapped(disjoin(parts) if settles else conjoin(parts))


def _read_connective(scope: Scope, node: ConnectiveNode) -> Truth:
    left = truth(scope, node.left)
    if node.sign == "implies" and type(left) is bool:
        return truth(scope, node.right) if left else True
    return operate({"iff": "=", "xor": "!="}.get(node.sign, node.sign), left, truth(scope, node.right))


def _read_if(scope: Scope, node: IfNode) -> Meaning:
    condition = truth(scope, node.condition)
    if type(condition) is bool:
        return scope.value(node.then if condition else node.otherwise)
    return choose(scope, condition, (True, False), (scope.value(node.then), scope.value(node.otherwise)))


HANDLERS: Handlers = {
    NotNode: lambda scope, node: opposite(truth(scope, node.operand)),
    JunctionNode: _read_junction,
    ConnectiveNode: _read_connective,
    IfNode: _read_if,
}
