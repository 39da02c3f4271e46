"""Names, members of families, and entries of maps."""

from __future__ import annotations

from collections.abc import Iterable

from ponder.core.expressions import Expr, State, names_in, show_value
from ponder.core.expressions.notation import STEP
from ponder.core.model import Free, Variable
from ponder.core.numbers.decimals import number_named
from ponder.core.numbers.reals import PI
from ponder.errors import PonderError, listing
from ponder.language.connectives import choose
from ponder.language.kinds import MAP, TRUTH, kind_of, mismatch, reading_as_truth
from ponder.language.order_statistics import read_sorted
from ponder.language.possible import possible_values
from ponder.language.scope import Handlers, Scope
from ponder.language.steps import is_time, member_in_time, offset_of, varies_by_step
from ponder.language.syntax import (
    CallNode,
    ConstantNode,
    GroupNode,
    IndexNode,
    LeafNode,
    NameNode,
    QuotedNode,
    SyntaxNode,
    TextNode,
)
from ponder.language.values import Cases, Meaning, as_key, brief, cell_named, member_name
from ponder.limits import STEPS_PER_TURN

_BUILT_IN = {"true": True, "false": False, "pi": PI}


def _read_name(scope: Scope, node: LeafNode) -> Meaning:
    name = node.text
    if name in scope.bound:
        return scope.bound[name]
    value = None if scope.endless and STEP in name else scope.find(name)
    if value is not None:
        return value
    scope.require_members(name)
    if members := scope.members(name):
        scope.spend(len(scope.variables) // 16 + len(members))
        return tuple(map(scope.exact, members))
    if type(node) is NameNode and name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()]
    raise scope.unknown(name)


def _read_index(scope: Scope, node: IndexNode) -> Meaning:
    base = node.base
    if (
        isinstance(base, (NameNode, QuotedNode))
        and base.text not in scope.bound
        and scope.indexes_family(base.text)
    ):
        return _member(scope, base.text, node.indices)
    if type(base) is CallNode and base.function == "sorted" and len(node.indices) == 1:
        wanted = scope.value(node.indices[0])
        if type(wanted) in (int, range):
            return read_sorted(scope, base, wanted)
    return _entry(scope, scope.value(base), node.indices)


def index_value(scope: Scope, node: SyntaxNode) -> Meaning:
    """An index, where a word that names nothing stands for itself."""
    if type(node) is NameNode:
        word = node.text
        if word in scope.bound:
            return scope.bound[word]
        if not scope.has(word):
            return word
    return scope.value(node)


def _words_first(scope: Scope, indices: list[SyntaxNode]) -> list[Meaning] | None:
    """The indices with every free word standing for itself, if some such word is also a name."""
    words = [node.text if type(node) is NameNode and node.text not in scope.bound else "" for node in indices]
    if not any(word and scope.has(word) for word in words):
        return None
    values = [word or scope.value(node) for word, node in zip(words, indices)]
    return None if any(isinstance(value, Expr) for value in _flat(values)) else values


def _flat(values: Meaning) -> list[Meaning]:
    return [part for value in values for part in (_flat(value) if type(value) is tuple else (value,))]


def _member(scope: Scope, family: str, indices: list[SyntaxNode]) -> Meaning:
    if len(indices) == 1 and (type(indices[0]) is not NameNode or indices[0].text in scope.bound):
        index = scope.value(indices[0])
        if type(index) is int:
            return scope.find(f"{family}[{index}]") or _member_at(scope, family, [index])
        if type(index) is tuple and len(index) == 2 and type(index[0]) is type(index[1]) is int:
            return scope.find(f"{family}[{index[0]},{index[1]}]") or _member_at(scope, family, [*index])
        return _member_at(scope, family, _flat([index]))
    words = _words_first(scope, indices)
    if words and scope.has(name := member_name(family, as_key(tuple(words)))):
        return scope.exact(name)
    return _member_at(scope, family, _flat([index_value(scope, node) for node in indices]))


def _member_at(scope: Scope, family: str, indices: list[Meaning], guarded: bool = False) -> Meaning:
    """A member picked by indices that may be variables. Values with no member are left out of the cases."""
    times = [place for place, index in enumerate(indices) if is_time(scope, index)]
    time = next((place for place in times if offset_of(indices[place]) is not None), None)
    if time is None and times and family in scope.endless:
        time = times[-1]
    for place, index in enumerate(indices):
        if type(index) is int or place == time:
            continue
        if isinstance(index, Expr):
            if not guarded and not scope.has_family(family):
                raise scope.unknown(f"{family}[{brief(index)}]")
            options = {
                key: _member_at(
                    scope, family, [*indices[:place], *_indices_of(key), *indices[place + 1 :]], guarded=True
                )
                for key in _values_of(scope, index)
            }
            found = {key: option for key, option in options.items() if option is not None}
            if found or guarded:
                return _cases(scope, index, found) if found else None
            raise scope.unknown(f"{family}[{brief(index)}]")
        as_key(index)
    if time is not None:
        member = member_in_time(scope, family, indices, time)
        if member is None and not guarded:
            raise scope.unknown(f"{family}[{','.join(map(brief, indices))}]")
        return member
    name = member_name(family, indices)
    member = scope.exact(name) if guarded else scope.find(name)
    if member is None and not guarded:
        raise scope.unknown(name)
    return member


def _indices_of(state: State) -> tuple[object, ...]:
    """The indices that a state stands for: the text "2" for 2, and "(1, 3)" for a cell."""
    number = number_named(state) if type(state) is str else None
    return cell_named(state) or (state if number is None else number,)


def _values_of(scope: Scope, index: Expr, keys: Iterable[State] = ()) -> tuple[State, ...]:
    """The state of a process may list no values, and is then taken to be among the `keys`."""
    values = possible_values(scope, index)
    if values is None and scope.endless and STEP not in names_in(index):
        values = tuple(dict.fromkeys(keys)) or None
    if values is None and scope.endless and varies_by_step(index):
        hint = "the rule of a family in time must be the same at every late enough step"
        raise PonderError(f"{brief(index)} has no bound, so it cannot be an index here", hint=hint)
    if values is None:
        hint = "bound it first, as in min(n, 10), or use if and else"
        raise PonderError(f"{brief(index)} has too many values to be an index", hint=hint)
    scope.spend(len(values) * STEPS_PER_TURN)
    scope.weigh(index)
    return values


def _cases(scope: Scope, subject: Expr, options: dict[Meaning, Meaning]) -> Meaning:
    if kind_of(scope, subject) == TRUTH and len(options) == 2:
        return choose(scope, reading_as_truth(scope, subject), (True, False), (options[True], options[False]))
    return choose(scope, subject, tuple(options), options.values())


def _entry(scope: Scope, entries: Meaning, indices: list[SyntaxNode]) -> Meaning:
    if type(entries) is Cases:
        return choose(
            scope, entries.subject, entries.keys, (_entry(scope, o, indices) for o in entries.options)
        )
    if type(entries) is tuple:
        return _item(scope, entries, indices)
    if type(entries) is not dict:
        raise mismatch(scope, entries, MAP, "only families, maps and lists take an index")
    words = _words_first(scope, indices)
    for written in (words, None):
        wanted = _flat(written or [index_value(scope, node) for node in indices])
        if not any(isinstance(index, Expr) for index in wanted):
            key = as_key(wanted[0] if len(wanted) == 1 else tuple(wanted))
            if key in entries:
                return entries[key]
    scope.spend(len(entries))
    if len(wanted) == 1 and all(type(key) is tuple for key in entries) and isinstance(wanted[0], Expr):
        entries = {show_value(key) if cell_named(show_value(key)) else key: v for key, v in entries.items()}
    rows = [(_flat([key]), value) for key, value in entries.items()]
    if all(len(key) == 1 and type(value) is dict for key, value in rows) and len(indices) > 1:
        return _entry(scope, _entry(scope, entries, indices[:1]), indices[1:])
    if any(len(key) != len(wanted) for key, _ in rows):
        hint = f"the keys are {listing(map(brief, entries))}"
        raise PonderError(f"every key needs {len(wanted)} parts, one for each index", hint=hint)
    return _narrowed(scope, rows, wanted)


def _item(scope: Scope, items: tuple[Meaning, ...], indices: list[SyntaxNode]) -> Meaning:
    """A list counts from 1, as grids do. An index that may be 0 is refused, since it was meant to count from
    0."""
    index = scope.value(indices[0])
    every = range(1, len(items) + 1)
    places: tuple[Meaning, ...] = _values_of(scope, index, every) if isinstance(index, Expr) else (index,)
    if any(type(place) is not int or place < 1 for place in places) or min(places) > len(items):
        hint = f"its items are numbered from 1 to {len(items)}; a map takes any keys: {{0: 0.2, 1: 0.5}}[i]"
        raise PonderError(f"{brief(index)} is not the position of an item in the list", hint=hint)
    options = {place: items[place - 1] for place in places if place <= len(items)}
    item = _cases(scope, index, options) if isinstance(index, Expr) else options[index]
    return _entry(scope, item, indices[1:]) if indices[1:] else item


def _narrowed(scope: Scope, rows: list[tuple[list[Meaning], Meaning]], wanted: list[Meaning]) -> Meaning:
    """The entry that the indices pick, taking them one at a time."""
    if not wanted:
        if len(rows) > 1:
            raise PonderError("two keys of the map name the same states", hint="keep one of them")
        return rows[0][1]
    index = wanted[0]
    keys = (key[0] for key, _ in rows)
    values = _values_of(scope, index, keys) if isinstance(index, Expr) else (as_key(index),)
    known, states = set(values), Variable("index", values, Free())
    groups: dict[Meaning, list[tuple[list[Meaning], Meaning]]] = {}
    strays = []
    for key, entry in rows:
        if key[0] in known:
            groups.setdefault(key[0], []).append((key[1:], entry))
        elif type(key[0]) is not type(values[0]) and (place := states.find_state(key[0])) is not None:
            groups.setdefault(values[place], []).append((key[1:], entry))
        else:
            strays.append(key[0])
    missing = [value for value in values if value not in groups]
    # A value with no entry may never occur, or be guarded against; next to an unused word it is a typing
    # error.
    if not groups or (missing and str in map(type, strays)):
        hint = f"the keys are {listing(map(brief, dict.fromkeys(key[0] for key, _ in rows)))}"
        if named := [key for key in strays if type(key) is str and key in scope.variables]:
            hint += (
                f"; {named[0]} is a word here, since a map that is looked up has fixed keys: use if and else"
            )
        raise PonderError(f"the map has no entry for {brief(missing[0])}", hint=hint)
    options = {value: _narrowed(scope, groups[value], wanted[1:]) for value in values if value in groups}
    return _cases(scope, index, options) if isinstance(index, Expr) else options[index]


HANDLERS: Handlers = {
    NameNode: _read_name,
    QuotedNode: _read_name,
    IndexNode: _read_index,
    GroupNode: lambda scope, node: scope.value(node.operand),
    TextNode: lambda scope, node: node.text,
    ConstantNode: lambda scope, node: node.value,
}
