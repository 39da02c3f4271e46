"""Collections, and the loops over them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from ponder.core.expressions import Expr, Is, Var, negate
from ponder.errors import PonderError
from ponder.language.arithmetic import operate
from ponder.language.connectives import every, some
from ponder.language.kinds import COLLECTION, as_whole_number, mismatch, number, read, truth
from ponder.language.possible import possible_values
from ponder.language.scope import Scope
from ponder.language.syntax import Node
from ponder.language.values import SCALARS, Cases, CellGrid, Distinct, Guarded, brief
from ponder.limits import STEPS_PER_TURN

COLLECTIONS = (tuple, range, dict, CellGrid, Guarded, Distinct, Cases)

Turn = tuple[tuple[Any, ...], Any]  # the values of a loop's names, and the condition for its being taken


def as_collection(scope: Scope, value: Any) -> Any:
    if type(value) is Cases:
        return _merged_cases(scope, value)
    if type(value) not in COLLECTIONS:
        raise mismatch(scope, value, COLLECTION, "write a range 1..6, a set {a, b} or a grid")
    return value


def _merged_cases(scope: Scope, cases: Cases) -> Any:
    from ponder.language.sets import set_of

    pairs = []
    for key, option in zip(cases.keys, cases.options):
        holds = is_value(cases.subject, key)
        items = guarded_items(scope, as_collection(scope, option))
        pairs += [(item, every((holds, guard))) for item, guard in items]
    return set_of(scope, pairs)


def is_value(subject: Expr, value: Any) -> Expr:
    if type(subject) is Var:
        return Is(subject.name, (value,))
    if type(value) is bool:
        return subject if value else negate(subject)
    return operate("=", subject, value)


def guarded_items(scope: Scope, collection: Any) -> Iterable[tuple[Any, Any]]:
    """Each member, with the condition for its being one."""
    if type(collection) is Distinct:
        from ponder.language.sets import first_occurrences

        return first_occurrences(scope, collection)
    return listed_items(scope, collection)


def listed_items(scope: Scope, collection: Any) -> Iterable[tuple[Any, Any]]:
    """As `guarded_items`, where it does no harm that a value comes twice."""
    if type(collection) in (Guarded, Distinct):
        scope.spend(STEPS_PER_TURN * len(collection.items))
        return zip(collection.items, collection.guards)
    size = max(0, collection.stop - collection.start) if type(collection) is range else len(collection)
    scope.spend(STEPS_PER_TURN * size)
    return zip(collection, repeat(True))


def _collected(pairs: Iterable[tuple[Any, Any]]) -> Any:
    items, guards = tuple(zip(*pairs)) or ((), ())
    return items if all(guard is True for guard in guards) else Guarded(items, guards)


def without_repeats(pairs: Iterable[tuple[Any, Any]]) -> Any:
    guards: dict[Any, list[Any]] = {}
    for item, guard in pairs:
        guards.setdefault(as_key(item), []).append(guard)
    return _collected((item, some(conditions)) for item, conditions in guards.items())


def as_key(value: Any) -> Any:
    """A value that can be a state, a key or an index."""
    if type(value) is tuple:
        for part in value:
            as_key(part)
    elif type(value) not in SCALARS:
        hint = "use a fixed number, word, text or tuple; square brackets make a list of anything"
        raise PonderError(f"{brief(value)} is not a fixed value", hint=hint)
    return value


def label(scope: Scope, node: Node, constants: bool = False) -> Any:
    """A key, where a bare word stands for itself unless a loop binds it."""
    if node[0] == "tuple":
        return tuple(label(scope, part, constants) for part in node[2])
    if node[0] != "name" or node[2] in scope.bound:
        return scope.value(node)
    constant = scope.constant(node[2]) if constants else None
    return constant if type(constant) in (*SCALARS, tuple) else node[2]


def _add_entry(scope: Scope, entries: dict[Any, Any], key_node: Node, value_node: Node) -> None:
    try:
        key = as_key(label(scope, key_node))
        if key in entries:
            raise PonderError(f"the key {brief(key)} stands twice", hint="keep one of the entries")
    except PonderError as error:
        raise scope.placed(error, key_node[1]) from None
    entries[key] = scope.value(value_node)


def _read_map(scope: Scope, node: Node) -> dict[Any, Any]:
    entries: dict[Any, Any] = {}
    scope.spend(len(node[2]))
    for key, value in node[2]:
        _add_entry(scope, entries, key, value)
    return entries


def _read_map_loop(scope: Scope, node: Node) -> dict[Any, Any]:
    entries: dict[Any, Any] = {}
    for guard in loop(scope, node[3]):
        if guard is not True:
            raise PonderError("a map's keys cannot depend on a variable", hint="put the if in the value")
        _add_entry(scope, entries, *node[2])
    return entries


def _read_range(scope: Scope, node: Node) -> Any:
    low, high = number(scope, node[2]), number(scope, node[3])
    ends = [_extreme(scope, low, min), _extreme(scope, high, max)]
    numbers = range(ends[0], ends[1] + 1)
    if not isinstance(low, Expr) and not isinstance(high, Expr):
        return numbers
    scope.weigh((low, high))
    least, most = _extreme(scope, high, min), _extreme(scope, low, max)
    return _collected(
        (item, every((item >= most or operate("<=", low, item), item <= least or operate(">=", high, item))))
        for item, _ in guarded_items(scope, numbers)
    )


def _extreme(scope: Scope, end: Any, pick: Any) -> int:
    values = possible_values(scope, end) if isinstance(end, Expr) else (end,)
    if values is None:
        hint = "bound it first, as in min(n, 50)"
        raise PonderError(f"{brief(end)} has too many values to end a range", hint=hint)
    return pick(as_whole_number(scope, int(value) if type(value) is bool else value) for value in values)


def loop_turns(
    scope: Scope, clauses: list[Node], members: Any = guarded_items
) -> tuple[list[str], list[Turn]]:
    """The names that the clauses bind, and their values on each turn."""
    outer = scope.bound
    names: list[str] = []
    turns: list[Turn] = [((), True)]
    try:
        for clause in clauses:
            extensions = []
            for values, guard in scope.turns(turns, clause[1]):
                scope.bound = {**outer, **dict(zip(names, values))} if names else outer
                extensions.append(_extend(scope, clause, values, guard, members))
            # Only now that all the turns are paid for are they made.
            turns = list(chain.from_iterable(extensions))
            names += clause[2] if clause[0] == "for" else ()
    finally:
        scope.bound = outer
    return names, turns


def _extend(scope: Scope, clause: Node, values: tuple[Any, ...], guard: Any, members: Any) -> Iterable[Turn]:
    if clause[0] == "where":
        holds = truth(scope, clause[2])
        return [] if holds is False else [(values, holds if guard is True else every((guard, holds)))]
    width = len(clause[2])
    try:
        collection = read(scope, clause[3], as_collection)
        if clause[3][0] not in ("call", "name"):
            scope.weigh(collection)
        items = members(scope, collection)
    except PonderError as error:
        raise scope.placed(error, clause[3][1]) from None
    return (
        (
            (*values, item) if width == 1 else values + _unpacked(scope, clause, item),
            inner if guard is True else every((guard, inner)),
        )
        for item, inner in items
    )


def _unpacked(scope: Scope, clause: Node, item: Any) -> tuple[Any, ...]:
    if type(item) is not tuple or len(item) != len(clause[2]):
        message = f"{brief(item)} does not have {len(clause[2])} parts"
        raise scope.source.error(message, clause[1], "loop with one name for each part")
    return item


def loop(scope: Scope, clauses: list[Node]) -> Iterator[Any]:
    """Bind the clauses' names for each turn, and give the condition for that turn's being taken."""
    names, turns = loop_turns(scope, clauses)
    outer = scope.bound
    scope.bound = bound = dict(outer)
    for values, guard in scope.turns(turns, clauses[0][1]):
        bound.update(zip(names, values))
        yield guard
    scope.bound = outer


HANDLERS = {
    "tuple": lambda scope, node: tuple(map(scope.value, node[2])),
    "map": _read_map,
    "range": _read_range,
    "each": lambda scope, node: _collected([(scope.value(node[2]), guard) for guard in loop(scope, node[3])]),
    "map_each": _read_map_loop,
}
