"""`sorted`, whose members are the order statistics."""

from __future__ import annotations

from collections.abc import Sequence

from ponder.core.expressions import Call, Const, Expr
from ponder.errors import PonderError
from ponder.language.calls import arguments, flag
from ponder.language.collections import COLLECTIONS, as_collection, guarded_items
from ponder.language.kinds import as_number
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode
from ponder.language.values import Meaning, Quantity, as_expression


def read_sorted(scope: Scope, call: CallNode, wanted: Meaning = None) -> Meaning:
    """The sorted list, or only the members at the `wanted` place or range of places, which count from 1."""
    found = arguments(scope, CallNode(call.at, call.function, [], call.named), optional=["descending"])
    items = [item for node in call.arguments for item in _numbers(scope, scope.value(node))]
    count, is_descending = len(items), flag(scope, found, "descending")
    places = range(1, count + 1) if wanted is None else wanted if type(wanted) is range else [wanted]
    if places and not 1 <= places[0] <= places[-1] <= count:
        missing = places[0] if places[0] < 1 else places[-1]
        hint = f"the places of a list count from 1, so they are 1..{count}"
        raise PonderError(f"this sorted list has no place {missing}", hint=hint)
    scope.spend(len(places) * count // 8)
    members = _order_statistics(items, [count + 1 - place if is_descending else place for place in places])
    return members[0] if type(wanted) is int else tuple(members)


def _numbers(scope: Scope, value: Meaning) -> list[Quantity]:
    if type(value) not in COLLECTIONS:
        return [as_number(scope, value)]
    pairs = list(guarded_items(scope, as_collection(scope, value)))
    if any(guard is not True for _, guard in pairs):
        hint = "sort a family or a list, such as sorted(d) or sorted([a, b, c]), with no if on a variable"
        raise PonderError("the length of a sorted list cannot depend on a variable", hint=hint)
    return [as_number(scope, item) for item, _ in pairs]


def _order_statistics(items: Sequence[Meaning], places: Sequence[int]) -> list[Quantity]:
    if len(items) == 1 or not any(isinstance(item, Expr) for item in items):
        ordered = sorted(items)
        return [ordered[place - 1] for place in places]
    operands, extremes = tuple(map(as_expression, items)), {1: "min", len(items): "max"}
    return [
        Call(extremes[place], operands) if place in extremes else Call("order", (Const(place), *operands))
        for place in places
    ]
