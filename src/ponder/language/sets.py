"""Sets. One that names variables holds their values, and a value that several have counts once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ponder.core.expressions import Call, Expr, Undecidable, names_in
from ponder.errors import PonderError
from ponder.language.collections import (
    COLLECTIONS,
    as_collection,
    guarded_items,
    label,
    listed_items,
    without_repeats,
)
from ponder.language.comparisons import equal
from ponder.language.connectives import every, opposite
from ponder.language.kinds import TEXT, kind_of, reading_as_number, reading_as_truth, variable_of
from ponder.language.scope import Scope
from ponder.language.syntax import Node
from ponder.language.values import Distinct, as_expression, brief, is_scalar


def _leaves(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield from _leaves(node[2]) if node[0] == "tuple" else (node,)


def _words_with_values(scope: Scope, nodes: Sequence[Node], is_counted: bool) -> set[str]:
    """The bare words among the members that stand for values. Every other one is a state."""
    leaves = list(_leaves(nodes))
    names = dict.fromkeys(node[2] for node in leaves if node[0] == "name" and node[2] not in scope.bound)
    words = [word for word in names if label(scope, ("name", 0, word), constants=True) is word]
    named = [word for word in words if scope.names_variable(word, is_counted)]
    others = [word for word in words if word not in named]
    texts = [node[2] for node in leaves if node[0] == "text"]
    pi = {"pi"} if others == ["pi"] and not texts and len(leaves) > 1 and not scope.has("pi") else set()
    states = [*(word for word in others if word not in pi), *texts]
    if is_counted and not (states and scope.words == "states"):
        return {*named, *pi}
    if scope.words == "states" or not (named or pi):
        return set()
    values = [scope.variable_value(word) for word in named]
    if None in values:  # it depends on what is being read
        return set()
    known = {
        state for v in values if (variable := variable_of(scope, v)) for state in variable.index_by_label
    }
    are_texts = all(kind_of(scope, value) == TEXT for value in values)
    if not (scope.is_model or are_texts) and any({*words} <= {*v.states} for v in scope.variables.values()):
        return set()
    fits = known.issuperset(states) if scope.is_model or not are_texts else True
    return (
        {*named, *pi}
        if scope.takes_values(named, fits and (are_texts or not states), bool(states))
        else set()
    )


def member_values(
    scope: Scope, nodes: Sequence[Node], is_counted: bool = False, constants: bool = True
) -> list[Any]:
    """What each member of a set stands for. Where they are only counted, a variable's name is its value."""
    valued = _words_with_values(scope, nodes, is_counted)

    def value(node: Node) -> Any:
        if node[0] == "tuple":
            return tuple(map(value, node[2]))
        return scope.value(node) if node[0] == "name" and node[2] in valued else label(scope, node, constants)

    return list(map(value, nodes))


def read_set(scope: Scope, node: Node, is_counted: bool = False) -> Any:
    pairs: list[tuple[Any, Any]] = []
    for item, value in zip(node[2], member_values(scope, node[2], is_counted)):
        is_family = item[0] == "name" and item[2] not in scope.bound and is_counted and scope.members(item[2])
        is_many = item[0] in ("each", "range") or (is_family and type(value) is tuple)
        pairs += guarded_items(scope, value) if is_many else [(value, True)]
    members = set_of(scope, pairs)
    if type(members) is Distinct:
        _require_one_kind(scope, node, members)
    elif (
        not is_counted and len(pairs) == len(node[2]) and type(members) is tuple and len(members) < len(pairs)
    ):
        raise PonderError("this set has a member twice", hint="keep one; a list [1, 1, 2] may repeat")
    return members


def _require_one_kind(scope: Scope, node: Node, members: Distinct) -> None:
    """A stray word among numbers is a slip, which would otherwise count as one more value."""
    if not any(isinstance(item, Expr) and kind_of(scope, item) == TEXT for item in members.items):
        for item in node[2]:
            if item[0] == "name" and item[2] in members.items and any(map(_is_expression, members.items)):
                raise scope.placed(scope.unknown(item[2]), item[1])


def _is_expression(item: Any) -> bool:
    return isinstance(item, Expr)


def varies(item: Any) -> bool:
    """Whether it depends on a variable."""
    return any(map(varies, item)) if type(item) is tuple else isinstance(item, Expr)


def set_of(scope: Scope, pairs: list[tuple[Any, Any]]) -> Any:
    """From each member and the condition for its being one."""
    if not any(varies(item) for item, _ in pairs):
        return without_repeats(pairs)
    for item, _ in pairs:
        if not is_scalar(item) and type(item) is not tuple:
            raise PonderError(f"{brief(item)} cannot be a member of a set", hint="list its members instead")
    return Distinct(*zip(*pairs))


def set_of_numbers(scope: Scope, node: Node) -> Any:
    """A set in which no word is a state, and where a family or a list stands for its members."""
    pairs: list[tuple[Any, Any]] = []
    for value in map(scope.value, node[2]):
        pairs += (
            listed_items(scope, as_collection(scope, value))
            if type(value) in COLLECTIONS
            else [(value, True)]
        )
    return set_of(scope, pairs)


def first_occurrences(scope: Scope, members: Distinct) -> list[tuple[Any, Any]]:
    """Each member, with the condition that it is one and equals none before it."""
    pairs = list(zip(*members))
    scope.spend(4 * len(pairs) ** 2)

    def is_same(one: Any, other: Any) -> Any:
        try:
            return one is other or equal(scope, one, other)
        except Undecidable:
            raise
        except PonderError:  # they have no value in common
            return False

    firsts = [
        (
            item,
            every([guard, *(opposite(every((held, is_same(item, other)))) for other, held in pairs[:place])]),
        )
        for place, (item, guard) in enumerate(pairs)
    ]
    return [(item, guard) for item, guard in firsts if guard is not False]


def size_of(scope: Scope, members: Distinct) -> Expr | None:
    """The number of different values as one operation, where the members are alike and have listed values."""
    items = members.items
    if any(guard is not True for guard in members.guards) or not all(map(is_scalar, items)):
        return None
    if not all(scope.variables[name].states for name in names_in(*map(as_expression, items))):
        return None
    variables = [variable_of(scope, item) for item in items]
    if all(variables) and len({variable.states for variable in variables if variable}) == 1:
        return Call("size", items)
    for reading in (reading_as_truth, reading_as_number):
        readings = [reading(scope, item) for item in items]
        if all(each is not None for each in readings) and not any(v and v.levels for v in variables):
            return Call("size", tuple(map(as_expression, readings)))
    return None


HANDLERS = {"set": read_set}
