"""Collections, and the loops over them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

from ponder.core.expressions import Expr, Is, State, Undecidable, Var, negate
from ponder.errors import PonderError
from ponder.language.arithmetic import operate
from ponder.language.comparisons import equal
from ponder.language.connectives import every, opposite, some
from ponder.language.kinds import COLLECTION, as_whole_number, mismatch, number, read, truth
from ponder.language.possible import possible_values
from ponder.language.scope import Handlers, Scope
from ponder.language.steps import FIXED_LOOK_BACK, is_inf, offset_of, step_at
from ponder.language.syntax import (
    CallNode,
    Clause,
    EachNode,
    MapEachNode,
    MapNode,
    NameNode,
    RangeNode,
    SyntaxNode,
    TupleNode,
)
from ponder.language.values import (
    Cases,
    CellGrid,
    Distinct,
    Guarded,
    Item,
    Meaning,
    Quantity,
    Truth,
    as_key,
    brief,
    is_scalar,
)
from ponder.limits import STEPS_PER_TURN

COLLECTIONS = (tuple, range, dict, CellGrid, Guarded, Distinct, Cases)

Turn = tuple[
    tuple[Meaning, ...], Truth
]  # the values of a loop's names, and the condition under which it happens
Members = Callable[[Scope, Meaning], Iterable[Item]]


def as_collection(scope: Scope, value: Meaning) -> Meaning:
    if type(value) is Cases:
        return _merged_cases(scope, value)
    if type(value) not in COLLECTIONS:
        raise mismatch(scope, value, COLLECTION, "write a range 1..6, a set {a, b} or a grid")
    return value


def _merged_cases(scope: Scope, cases: Cases) -> Meaning:
    pairs = []
    for key, option in zip(cases.keys, cases.options):
        holds = is_value(cases.subject, key)
        items = guarded_items(scope, as_collection(scope, option))
        pairs += [(item, every((holds, guard))) for item, guard in items]
    return set_of(scope, pairs)


def is_value(subject: Expr, value: State) -> Expr:
    if type(subject) is Var:
        return Is(subject.name, (value,))
    if type(value) is bool:
        return subject if value else negate(subject)
    return operate("=", subject, value)


def guarded_items(scope: Scope, collection: Meaning) -> Iterable[Item]:
    """Each member, with the condition under which it belongs."""
    if type(collection) is Distinct:
        return _first_occurrences(scope, collection)
    return listed_items(scope, collection)


def listed_items(scope: Scope, collection: Meaning) -> Iterable[Item]:
    """As `guarded_items`, where it does no harm that a value comes twice."""
    if type(collection) in (Guarded, Distinct):
        scope.spend(STEPS_PER_TURN * len(collection.items))
        return zip(collection.items, collection.guards)
    size = max(0, collection.stop - collection.start) if type(collection) is range else len(collection)
    scope.spend(STEPS_PER_TURN * size)
    return zip(collection, repeat(True))


def _collected(pairs: Iterable[Item]) -> Meaning:
    items, guards = tuple(zip(*pairs)) or ((), ())
    return items if all(guard is True for guard in guards) else Guarded(items, guards)


def without_repeats(pairs: Iterable[Item]) -> Meaning:
    guards: dict[Meaning, list[Truth]] = {}
    for item, guard in pairs:
        guards.setdefault(as_key(item), []).append(guard)
    return _collected((item, some(conditions)) for item, conditions in guards.items())


def varies(item: object) -> bool:
    """Whether it depends on a variable."""
    return any(map(varies, item)) if type(item) is tuple else isinstance(item, Expr)


def set_of(scope: Scope, pairs: list[Item]) -> Meaning:
    """A set, from its members and the conditions under which they belong."""
    if not any(varies(item) for item, _ in pairs):
        return without_repeats(pairs)
    for item, _ in pairs:
        if not is_scalar(item) and type(item) is not tuple:
            raise PonderError(f"{brief(item)} cannot be a member of a set", hint="list its members instead")
    return Distinct(*zip(*pairs))


def _first_occurrences(scope: Scope, members: Distinct) -> list[Item]:
    """Each member, with the condition that it is one and equals none before it."""
    pairs = list(zip(*members))
    scope.spend(4 * len(pairs) ** 2)

    def is_same(one: Meaning, other: Meaning) -> Truth:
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


def label(scope: Scope, node: SyntaxNode, constants: bool = False) -> Meaning:
    """A key, where a bare word stands for itself unless a loop binds it."""
    if type(node) is TupleNode:
        return tuple(label(scope, part, constants) for part in node.items)
    if type(node) is not NameNode or node.text in scope.bound:
        return scope.value(node)
    constant = scope.constant(node.text) if constants else None
    return constant if is_scalar(constant) or type(constant) is tuple else node.text


def _add_entry(
    scope: Scope, entries: dict[Meaning, Meaning], key_node: SyntaxNode, value_node: SyntaxNode
) -> None:
    try:
        key = as_key(label(scope, key_node))
        if key in entries:
            raise PonderError(f"the key {brief(key)} appears twice", hint="keep one of the entries")
    except PonderError as error:
        raise scope.placed(error, key_node.at) from None
    entries[key] = scope.value(value_node)


def _read_map(scope: Scope, node: MapNode) -> dict[Meaning, Meaning]:
    entries: dict[Meaning, Meaning] = {}
    scope.spend(len(node.entries))
    for key, value in node.entries:
        _add_entry(scope, entries, key, value)
    return entries


def _read_map_loop(scope: Scope, node: MapEachNode) -> dict[Meaning, Meaning]:
    entries: dict[Meaning, Meaning] = {}
    for guard in loop(scope, node.clauses):
        if guard is not True:
            raise PonderError("a map's keys cannot depend on a variable", hint="put the if in the value")
        _add_entry(scope, entries, node.key, node.body)
    return entries


def _read_range(scope: Scope, node: RangeNode) -> Meaning:
    if is_inf(scope, node.right):
        hint = (
            "it can be one loop of a ~ or := statement; in a model that has such a loop, it can also be "
            "that of any, all, count, sum, mean, min or max"
        )
        raise scope.source.error("a range to inf cannot be used here", node.right.at, hint)
    low, high = number(scope, node.left), number(scope, node.right)
    if scope.endless and (offsets := [n for n in map(offset_of, (low, high)) if n is not None]):
        if len(offsets) == 1:
            raise PonderError("the length of this range changes from step to step", hint=FIXED_LOOK_BACK)
        return tuple(step_at(n) for n, _ in listed_items(scope, range(offsets[0], offsets[1] + 1)))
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


def _extreme(scope: Scope, end: Quantity, pick: Callable[[Iterable[int]], int]) -> int:
    values = possible_values(scope, end) if isinstance(end, Expr) else (end,)
    if values is None:
        hint = "bound it first, as in min(n, 50)"
        raise PonderError(f"{brief(end)} has too many possible values to be the end of a range", hint=hint)
    return pick(as_whole_number(scope, int(value) if type(value) is bool else value) for value in values)


def loop_turns(
    scope: Scope, clauses: list[Clause], members: Members = guarded_items
) -> tuple[list[str], list[Turn]]:
    """The names that the clauses bind, and their values on each turn."""
    outer = scope.bound
    names: list[str] = []
    turns: list[Turn] = [((), True)]
    try:
        for clause in clauses:
            extensions = []
            for values, guard in scope.turns(turns, clause.at):
                scope.bound = {**outer, **dict(zip(names, values))} if names else outer
                extensions.append(_extend(scope, clause, values, guard, members))
            # The turns are made only now that all of them have been counted against the budget.
            turns = list(chain.from_iterable(extensions))
            names += clause.names
    finally:
        scope.bound = outer
    return names, turns


def _extend(
    scope: Scope, clause: Clause, values: tuple[Meaning, ...], guard: Truth, members: Members
) -> Iterable[Turn]:
    if not clause.names:
        holds = truth(scope, clause.operand)
        return [] if holds is False else [(values, holds if guard is True else every((guard, holds)))]
    width = len(clause.names)
    try:
        collection = read(scope, clause.operand, as_collection)
        if type(clause.operand) not in (CallNode, NameNode):
            scope.weigh(collection)
        items = members(scope, collection)
    except PonderError as error:
        raise scope.placed(error, clause.operand.at) from None
    return (
        (
            (*values, item) if width == 1 else values + _unpacked(scope, clause, item),
            inner if guard is True else every((guard, inner)),
        )
        for item, inner in items
    )


def _unpacked(scope: Scope, clause: Clause, item: Meaning) -> tuple[Meaning, ...]:
    if type(item) is not tuple or len(item) != len(clause.names):
        message = f"{brief(item)} does not have {len(clause.names)} parts"
        raise scope.source.error(message, clause.at, "loop with one name for each part")
    return item


def loop(scope: Scope, clauses: list[Clause]) -> Iterator[Truth]:
    """Bind the clauses' names for each turn, and give the condition under which that turn happens."""
    names, turns = loop_turns(scope, clauses)
    outer = scope.bound
    scope.bound = bound = dict(outer)
    for values, guard in scope.turns(turns, clauses[0].at):
        bound.update(zip(names, values))
        yield guard
    scope.bound = outer


def _read_each(scope: Scope, node: EachNode) -> Meaning:
    return _collected([(scope.value(node.body), guard) for guard in loop(scope, node.clauses)])


HANDLERS: Handlers = {
    TupleNode: lambda scope, node: tuple(map(scope.value, node.items)),
    MapNode: _read_map,
    RangeNode: _read_range,
    EachNode: _read_each,
    MapEachNode: _read_map_loop,
}
