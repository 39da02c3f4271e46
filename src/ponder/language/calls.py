"""Matching a call's arguments to a function's parameters."""

from __future__ import annotations

from collections.abc import Iterable

from ponder.errors import listing
from ponder.language.scope import Scope
from ponder.language.syntax import Node


def arguments(scope: Scope, call: Node, *required: str, optional: Iterable[str] = ()) -> dict[str, Node]:
    """The arguments by parameter. Required ones come in order or by name; optional ones by name only."""
    _, at, function, plain, named = call
    parameters = [*required, *optional]
    usage = f"write: {function}({', '.join([*required, *(f'{name}: ...' for name in optional)])})"
    if len(plain) > len(required):
        extra = plain[len(required)][1]
        message = f"{function} takes {len(required)} argument{'s' * (len(required) != 1)}, not {len(plain)}"
        raise scope.source.error(message, extra, scope.source.comma_hint(extra, usage))
    found = dict(zip(required, plain))
    for name, node in named.items():
        if name in found or name not in parameters:
            fault = f"{name} is given twice" if name in found else f"{function} has no argument {name}"
            raise scope.source.error(fault, node[1], usage)
        found[name] = node
    if missing := [name for name in required if name not in found]:
        raise scope.source.error(f"{function} needs {listing(missing)}", at, usage)
    return found


def plain_arguments(scope: Scope, call: Node) -> list[Node]:
    """The arguments of a function that takes any number, none by name."""
    _, at, function, plain, named = call
    if named or not plain:
        raise scope.source.error(
            f"{function} takes one or more plain arguments", at, f"write: {function}(a, b)"
        )
    return plain


def flag(scope: Scope, found: dict[str, Node], name: str) -> bool:
    """An optional argument that is true or false."""
    value = scope.value(found[name]) if name in found else False
    if type(value) is not bool:
        raise scope.source.error(f"{name} is true or false", found[name][1], f"write: {name}: true")
    return value
