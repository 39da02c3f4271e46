"""Terms over like draws, in which all that concerns a single draw has become one feature of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ponder.core.expressions.evaluation import OPERATIONS, evaluate
from ponder.core.expressions.nodes import Call, Const, Expr, Is, Level, Lookup, Var, names_in
from ponder.core.expressions.rewriting import call, expand_definitions, is_truth, negate, rewrite
from ponder.errors import NotApplicable, PonderError

_SMALL, _MOST_MENTIONS = 2**31, 1_000


_UNORDERED = frozenset({"and", "or", "+", "*", "count", "size", "min", "max", "=", "!="})


ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "and": lambda *truths: reduce(np.logical_and, truths),
    "or": lambda *truths: reduce(np.logical_or, truths),
    "not": np.logical_not,
    "count": lambda *truths: sum(np.asarray(truth, bool) for truth in truths),
    "+": lambda *numbers: sum(numbers),
    "-": lambda left, right: left * 1 - right,
    "min": lambda *numbers: reduce(np.minimum, numbers),
    "max": lambda *numbers: reduce(np.maximum, numbers),
    "size": lambda *items: 1 + (np.diff(_sorted(items), axis=0) != 0).sum(axis=0),
    **{op: OPERATIONS[op] for op in ("=", "!=", "<", "<=", ">", ">=", "abs")},
}


class Feature(Expr):
    """A function of one draw. `table` numbers its list of values, and `label` is how it was written."""

    __slots__ = ("label", "member", "table")
    __match_args__ = ("member", "table")
    member: int
    table: int
    label: Expr

    def __init__(self, member: int, table: int, label: Expr) -> None:
        key = member, table
        for slot, value in zip(("member", "table", "label", "_key", "_hash"), (*key, label, key, hash(key))):
            object.__setattr__(self, slot, value)

    def __reduce__(self) -> tuple[object, ...]:
        return Feature, (self.member, self.table, self.label)


def is_call(term: Expr, *ops: str) -> bool:
    return isinstance(term, Call) and term.op in ops


def parts_in(*terms: Expr) -> Iterator[Expr]:
    """Each part once, wholes first and otherwise in the order of writing."""
    seen, stack = set(), list(reversed(terms))
    while stack:
        if (part := stack.pop()) not in seen:
            seen.add(part)
            yield part
            stack += reversed(part.operands)


def features_in(*terms: Expr) -> list[Feature]:
    return [part for part in parts_in(*terms) if isinstance(part, Feature)]


def members_in(*terms: Expr) -> list[int]:
    return list(dict.fromkeys(feature.member for feature in features_in(*terms)))


def tables_in(*terms: Expr) -> tuple[int, ...]:
    return tuple(dict.fromkeys(feature.table for feature in features_in(*terms)))


def like_features(terms: Sequence[Expr]) -> list[Feature]:
    """The terms, if they are one feature of different draws."""
    features = [term for term in terms if isinstance(term, Feature)]
    is_alike = len({f.table for f in features}) == 1 and len({f.member for f in features}) == len(terms)
    return features if is_alike else []


def like_operands(term: Expr, *ops: str) -> list[Feature]:
    """Those of one of these operations, if they are one feature of different draws."""
    return like_features(term.operands) if is_call(term, *ops) else []


def statistic_of(term: Expr) -> Expr:
    """The innermost part that settles the whole: the sum in `3 < a + b and a + b < 9`."""
    inner = {statistic_of(operand) for operand in term.operands if not isinstance(operand, Const)}
    return inner.pop() if len(inner) == 1 else term


def tally_of(term: Expr) -> list[Feature]:
    """The like features whose sum settles the term, if there are such."""
    return like_operands(statistic_of(term), "count", "+")


def value_at(term: Expr, statistic: Expr, value: Any) -> Any:
    """What the term comes to if its statistic has this value."""
    try:
        return evaluate(rewrite(term, {statistic: Const(value)}.get), {})
    except PonderError as error:
        raise NotApplicable(f"in one of the outcomes, {error.message}") from None


def opposite(term: Expr) -> Expr:
    match term:
        case Call("=" | "!=" as op, args):
            return Call("=" if op == "!=" else "!=", args)
    return Call("not", (term,)) if isinstance(term, Feature) else negate(term)


def combined(op: str, operands: Sequence[Expr]) -> Expr:
    """An operation with its constants folded. Draws that are equal or differ are spoken of by `size`."""
    if op in ("=", "!=") and like_features(operands):
        return Call(op, (Call("size", tuple(operands)), Const(1)))
    if op == "count" and any(isinstance(operand, Const) for operand in operands):
        unknown = tuple(operand for operand in operands if not isinstance(operand, Const))
        settled = Const(sum(bool(operand.value) for operand in operands if isinstance(operand, Const)))
        return call("+", settled, Call(op, unknown)) if unknown else settled
    term = call(op, *operands)
    if isinstance(term, Call) and term.op in ("and", "or"):
        parts = _gathered(_gathered(term.args, "=", term.op), "!=", term.op)
        return call(term.op, *parts)
    return term


def _gathered(parts: Sequence[Expr], relation: str, op: str) -> Sequence[Expr]:
    """Comparisons of pairs as one, if they say that all the draws are equal, or that all differ."""
    pairs: dict[int, dict[Expr, list[Feature]]] = {}
    for part in parts:
        match part:
            case Call(sign, (Call("size", (_, _) as items), Const(1))) if sign == relation:
                if features := like_features(items):
                    pairs.setdefault(features[0].table, {})[part] = features
    for group in pairs.values():
        draws = tuple(dict.fromkeys(feature for pair in group.values() for feature in pair))
        links = set(map(frozenset, group.values()))
        is_equal = (relation == "=") == (op == "and")
        if len(draws) > 2 and (_is_connected(links) if is_equal else len(links) == math.comb(len(draws), 2)):
            size = Call(
                "=" if op == "and" else "!=", (Call("size", draws), Const(1 if is_equal else len(draws)))
            )
            parts = [size, *(part for part in parts if part not in group)]
    return parts


def _is_connected(links: set[frozenset[Feature]]) -> bool:
    reached = set(next(iter(links)))
    while fresh := [link for link in links if len(link & reached) == 1]:
        reached.update(*fresh)
    return all(link <= reached for link in links)


def treats_draws_alike(term: Expr, members: Sequence[int]) -> bool:
    """Whether its form shows that the order of these draws makes no difference."""
    places = {member: place for place, member in enumerate(members)}

    def image(part: Expr, order: Sequence[int]) -> Hashable:
        return (order[places[part.member]], part.table) if isinstance(part, Feature) else None

    return _is_invariant(term, len(members), image)


def treats_kinds_alike(term: Expr, tables: Mapping[int, Sequence[Any]], kinds: int) -> bool:
    """Whether its form shows that only the pattern matters, such as three of one kind and two of another."""
    forms, images = dict[Hashable, int](), dict[Hashable, int]()

    def image(part: Expr, order: Sequence[int]) -> Hashable:
        if like := like_operands(part, "size"):
            return part if len(set(tables[like[0].table])) == kinds else None
        if not isinstance(part, Feature):
            return None
        if (key := (part.table, order[0], order[-1])) not in images:
            images[key] = forms.setdefault(tuple(tables[part.table][kind] for kind in order), len(forms))
        return part.member, images[key]

    return _is_invariant(term, kinds, image)


def _is_invariant(term: Expr, size: int, image: Callable[[Expr, Sequence[int]], Hashable]) -> bool:
    """Whether every permutation of so many things leaves the term as it is, up to the order of operands.

    A swap and a rotation generate them all. `image` gives a part's form under one, or None to look inside it.
    """
    numbers: dict[Hashable, int] = {}

    def form(part: Expr, order: Sequence[int], found: dict[Expr, int]) -> int:
        if part not in found:
            key = image(part, order)
            if key is None and isinstance(part, Call):
                inner = [form(arg, order, found) for arg in part.args]
                start = 1 if part.op in ("order", "in") else 0 if part.op in _UNORDERED else len(inner)
                key = part.op, *inner[:start], *sorted(inner[start:])
            found[part] = numbers.setdefault(part if key is None else key, len(numbers))
        return found[part]

    if size < 2:
        return True
    places = list(range(size))
    plain = form(term, places, {})
    return all(form(term, order, {}) == plain for order in (places[1::-1] + places[2:], [*places[1:], 0]))


def column(values: Iterable[Any]) -> np.ndarray:
    """In machine integers where no sum can overflow them."""
    listed = list(values)
    return np.array(listed, None if all(isinstance(v, int) and abs(v) < _SMALL for v in listed) else object)


def _sorted(items: Sequence[Any]) -> np.ndarray:
    stacked = np.stack(np.broadcast_arrays(*items))
    if stacked.dtype == object:
        codes: dict[Hashable, int] = {}
        stacked = np.array([codes.setdefault(v, len(codes)) for v in stacked.flat]).reshape(stacked.shape)
    return np.sort(stacked * 1, axis=0)


def values_of(term: Expr, tables: Mapping[int, np.ndarray], kinds: Mapping[int, np.ndarray]) -> np.ndarray:
    """The term in many outcomes at once. `kinds` has, for each member, its row of the tables in each
    outcome."""
    found: dict[Expr, np.ndarray] = {}

    def value(part: Expr) -> np.ndarray:
        if isinstance(part, Feature):
            return tables[part.table][kinds[part.member]]
        if isinstance(part, Const):
            return column([part.value])
        assert isinstance(part, Call)
        if part not in found:
            operands = list(map(value, part.args))
            if part.op == "order" and isinstance(part.args[0], Const):
                ranked = np.sort(np.stack(np.broadcast_arrays(*operands[1:])), axis=0)
                found[part] = ranked[operands[0][0] - 1]
            elif part.op in ON_ARRAYS:
                found[part] = ON_ARRAYS[part.op](*operands)
            else:
                rows = zip(*(operand.tolist() for operand in np.broadcast_arrays(*operands)))
                found[part] = column(OPERATIONS[part.op](*row) for row in rows)
        return found[part]

    try:
        return value(term)
    except (ArithmeticError, ValueError, PonderError):
        raise NotApplicable("in some outcome, a part of the question has no value") from None


def shape_of(part: Expr, describe: Callable[[str], Hashable]) -> Hashable:
    """An expression with each variable described, and no longer named."""
    match part:
        case Var(name) | Is(name) | Level(name):
            return (
                describe(name),
                type(part).__name__,
                getattr(part, "states", ()),
                getattr(part, "levels", ()),
            )
        case Call(op) | Lookup(_, op):
            return op, *(shape_of(operand, describe) for operand in part.operands)
    return part


def counted_events(quantity: Expr) -> list[Expr]:
    """The events whose number it is, or none."""
    events = []
    for term in quantity.args if isinstance(quantity, Call) and quantity.op in ("count", "+") else ():
        match term:
            case Call("if", (event, Const(1), Const(0))):
                events.append(event)
            case Call("count" | "+") if inner := counted_events(term):
                events += inner
            case _ if is_truth(term):
                events.append(term)
            case _:
                return []
    return events


def anonymous(term: Expr) -> Expr:
    """With its draws and its tables numbered from 0, in the order of writing."""
    members, tables = {member: place for place, member in enumerate(members_in(term))}, tables_in(term)
    renamed: dict[Expr, Expr] = {
        old: Feature(members[old.member], tables.index(old.table), old.label) for old in features_in(term)
    }
    return rewrite(term, renamed.get)


def spelled_out(target: Expr, definitions: Mapping[str, Expr], known: Container[str]) -> Expr:
    """With its definition in place of a name that is all that it mentions."""
    while len(names := names_in(target)) == 1 and names[0] in definitions and names[0] not in known:
        target = expand_definitions(target, {names[0]: definitions[names[0]]}, most=_MOST_MENTIONS)
    return target
