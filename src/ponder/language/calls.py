"""Matching a call's arguments to a function's parameters."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.errors import PonderError, listing
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, ComparisonNode, NameNode, SyntaxNode

_USAGES = {
    "choice": "choice({sunny: 0.7, rain: 0.3})",
    "uniform": "uniform(low, high), uniform(1..6) or uniform({sunny, rain})",
    "neighbours": "neighbours(cave, (x, y)), with diagonal: true for all eight",
    "table": "a, b ~ table({(true, false): 0.3, ...})",
}


def arguments(
    scope: Scope, call: CallNode, *required: str, optional: Sequence[str] = (), in_order: int = 0
) -> dict[str, SyntaxNode]:
    """The arguments by parameter. Required ones come in order or by name, and so may the first `in_order`
    optional ones."""
    function, plain, ordered = call.function, call.arguments, [*required, *optional[:in_order]]

    def fault(message: str, at: int) -> PonderError:
        listed = ", ".join([*required, *(f"{name}: ..." for name in optional)])
        usage = f"write: {_USAGES.get(function) or f'{function}({listed})'}"
        is_surplus = len(plain) > len(ordered)
        return scope.source.error(message, at, scope.source.comma_hint(at, usage) if is_surplus else usage)

    for node in plain:
        if type(node) is ComparisonNode and node.sign == "=" and type(node.left) is NameNode:
            name = node.left.text
            if name in (*required, *optional) and not scope.knows(name):
                raise scope.source.error(
                    "= compares two values, and does not name an argument", node.at, f"write: {name}: ..."
                )
    if len(plain) > len(ordered):
        takes = f"{'at most ' * bool(in_order)}{len(ordered)} argument{'s' * (len(ordered) != 1)}"
        raise fault(f"{function} takes {takes}, not {len(plain)}", plain[len(ordered)].at)
    found = dict(zip(ordered, plain))
    for name, node in call.named.items():
        if name in found:
            raise fault(f"{name} is given twice", node.at)
        if name not in required and name not in optional:
            raise fault(f"{function} has no argument {name}", node.at)
        found[name] = node
    if len(plain) < len(required) and (missing := [name for name in required if name not in found]):
        raise fault(f"{function} needs {listing(missing)}", call.at)
    return found


def plain_arguments(scope: Scope, call: CallNode) -> list[SyntaxNode]:
    """The arguments of a function that takes any number of them, and none by name."""
    if call.named or not call.arguments:
        message = f"{call.function} takes one or more arguments, without names"
        raise scope.source.error(message, call.at, f"write: {call.function}(a, b)")
    return call.arguments


def flag(scope: Scope, found: dict[str, SyntaxNode], name: str) -> bool:
    """An optional argument that is true or false."""
    value = scope.value(found[name]) if name in found else False
    if type(value) is not bool:
        raise scope.source.error(f"{name} is true or false", found[name].at, f"write: {name}: true")
    return value
