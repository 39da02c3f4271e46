"""Expressions over an urn, with a slot in place of each part that concerns one draw."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import Any

from ponder.checker.counting.urns import NoUrn, Urn
from ponder.core.expressions import (
    COMPARISONS,
    MIRRORED,
    ORDERS,
    TRUE,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Var,
    evaluate,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import call, expand_definitions

_DUAL = {"and": "or", "or": "and"}
_JOINTS = {("max", "<"): "and", ("min", ">"): "and", ("max", ">"): "or", ("min", "<"): "or"}
_OPPOSITES = {">=": "<", ">": "<=", "!=": "="}


def slot(draw: int, table: int) -> Var:
    return Var(f"{draw} {table}")


def read_slot(name: str) -> tuple[int, int]:
    draw, table = name.split()
    return int(draw), int(table)


def slots_in(*terms: Expr) -> list[tuple[int, int]]:
    """The draw and the table of each."""
    return list(map(read_slot, names_in(*terms)))


def shared_table(terms: Sequence[Expr]) -> int | None:
    """If the terms are slots of different draws, all with the same table."""
    slots = [read_slot(term.name) for term in terms if isinstance(term, Var)]
    is_shared = len({table for _, table in slots}) == 1 and len({draw for draw, _ in slots}) == len(terms)
    return slots[0][1] if is_shared else None


def core(term: Expr) -> Expr:
    """The smallest part of which the whole is a function."""
    inner = set(map(core, (operand for operand in term.operands if not isinstance(operand, Const))))
    return next(iter(inner)) if len(inner) == 1 else term


def given(term: Expr, part: Expr, value: Any) -> Any:
    return evaluate(rewrite(term, {part: Const(value)}.get), {})


class Translation:
    """`tables` has, for each function of a draw that has come up, its value in each of the urn's states."""

    def __init__(self, urn: Urn) -> None:
        self.urn, self.definitions = urn, urn.spec.definitions
        self.tables: list[tuple[Any, ...]] = []
        self._numbers: dict[Hashable, int] = {}
        self._places = {
            name: (draw, at) for draw, names in enumerate(urn.draws) for at, name in enumerate(names)
        }
        self.draws_in, self.term = cache(self._draws_in), cache(self._term)
        self._blanked, self._table = cache(self._blank), cache(self._tabulate)

    def _draws_in(self, expression: Expr) -> frozenset[int]:
        self.urn.spend(2)
        if not isinstance(expression, (Var, Is, Level)):
            return frozenset().union(*map(self.draws_in, expression.operands))
        if (name := expression.name) in self._places or name in self.urn.fixed:
            return frozenset(self._places.get(name, ())[:1])
        if name not in self.definitions:
            raise NoUrn(f"{name} is not one of the draws")
        return self.draws_in(self.definitions[name])

    def _blank(self, part: Expr) -> Expr:
        """The same function of any draw, whose variables are named by their place in it."""
        if not isinstance(part, (Var, Is, Level)):
            return rewrite(part, lambda inner: None if inner is part else self._blanked(inner))
        if part.name in self.urn.fixed:
            return Const(evaluate(part, self.urn.fixed))
        subject = (
            Var(str(self._places[part.name][1]))
            if part.name in self._places
            else self._blanked(self.definitions[part.name])
        )
        if isinstance(part, Level):
            return Lookup(subject, part.states, tuple(map(Const, part.levels)))
        if isinstance(part, Is):
            return (
                Is(subject.name, part.states)
                if isinstance(subject, Var)
                else Call("in", (subject, *map(Const, part.states)))
            )
        return subject

    def _tabulate(self, blank: Expr) -> int:
        self.urn.spend(2 * len(self.urn.states))
        values = tuple(evaluate(blank, world) for world in self._worlds)
        if (key := (values, isinstance(values[0], bool))) not in self._numbers:
            self._numbers[key] = len(self.tables)
            self.tables.append(values)
        return self._numbers[key]

    @cached_property
    def _worlds(self) -> list[dict[str, Any]]:
        return [{str(at): value for at, value in enumerate(state)} for state in self.urn.states]

    def _term(self, expression: Expr, holds: bool = True) -> Expr:
        if len(draws := self.draws_in(expression)) < 2:
            blank = self._blanked(expression if holds else negate(expression))
            return slot(min(draws), self._table(blank)) if draws else Const(evaluate(blank, {}))
        match expression:
            case Var() | Is() | Level():
                return self.term(expand_definitions(expression, self.definitions, most=1), holds)
            case Call("not", (inner,)):
                return self.term(inner, not holds)
            case Call("implies", (premise, conclusion)):
                return self.term(call("or", negate(premise), conclusion), holds)
            case Call("and" | "or" as op, parts):
                by_draws: dict[Hashable, list[Expr]] = {}
                itemised = [each for part in parts for each in _itemised(part, op)]
                is_plain = all(len(self.draws_in(each)) < 2 for each in itemised)
                for part in dict.fromkeys(itemised if is_plain else parts):
                    by_draws.setdefault(own if len(own := self.draws_in(part)) == 1 else part, []).append(
                        part
                    )
                return call(
                    op if holds else _DUAL[op],
                    *(self.term(call(op, *own), holds) for own in by_draws.values()),
                )
            case Call(op, (left, Const() as limit)) if op in COMPARISONS and (
                items := self._unlike_items(left)
            ):
                below, within, equal = (
                    call(
                        "or",
                        *(
                            part
                            for part in (Call(sign, (item, limit)) for item in items)
                            if self._may_hold(part)
                        ),
                    )
                    for sign in ("<", "<=", "=")
                )
                claims = {"<": below, "<=": within, "=": call("and", negate(below), equal)}
                return self.term(claims[op] if op in claims else negate(claims[_OPPOSITES[op]]), holds)
            case Call("count", parts) if all(len(self.draws_in(p)) == 1 for p in parts) and len(parts) > len(
                draws
            ):
                shares = (tuple(p for p in parts if draw in self.draws_in(p)) for draw in sorted(draws))
                return Call("+", tuple(self.term(Call("count", share)) for share in shares))
            case Call("in", (subject, Const() as only)):
                return self.term(Call("=", (subject, only)), holds)
            case Call("=", (Call("order"), Const()) as sides):
                return self.term(call("and", Call("<=", sides), Call(">=", sides)), holds)
            case Call(op, (Const() as limit, Call("order") as ranked)) if op in ORDERS:
                return self.term(Call(MIRRORED[op], (ranked, limit)), holds)
            case Call(op, (Call("order", (Const(int(place)), *items)), Const() as limit)) if op in ORDERS:
                within = Call("count", tuple(Call(op, (item, limit)) for item in items))
                needed = place if op[0] == "<" else len(items) + 1 - place
                return self.term(Call(">=", (within, Const(needed))), holds)
            case Call(op, operands):
                term = Call(op, tuple(map(self.term, operands)))
                return term if holds else negate(term)
        raise NoUrn("it looks up a value by several draws")

    def _unlike_items(self, least: Expr) -> Sequence[Expr]:
        """Those of a minimum, unless they are one function of different draws."""
        least = self.definitions.get(least.name, least) if isinstance(least, Var) else least
        items = least.args if isinstance(least, Call) and least.op == "min" else ()
        return items if shared_table(list(map(self.term, items))) is None else ()

    def _may_hold(self, event: Expr) -> bool:
        return not isinstance(term := self.term(event), Var) or any(self.tables[read_slot(term.name)[1]])


def _itemised(bound: Expr, op: str) -> Sequence[Expr]:
    """What it says of each item, if it bounds a maximum or a minimum and `op` joins those claims."""
    match bound:
        case Call(sign, (Call(extreme, items), Const() as limit)) if _JOINTS.get((extreme, sign[0])) == op:
            return [Call(sign, (item, limit)) for item in items] if sign in ORDERS else [bound]
    return [bound]


def simplified(term: Expr, constants: dict[str, Const]) -> Expr:
    """With constants for some slots, and with `size` in place of comparisons between like slots."""

    @cache
    def simple(part: Expr) -> Expr:
        if not isinstance(part, Call):
            return constants.get(part.name, part) if isinstance(part, Var) else part
        op, args = part.op, tuple(map(simple, part.args))
        if op in ("=", "!=") and shared_table(args) is not None:
            return _has_size(args, 1, op == "=")
        if (
            op == "count"
            and (known := [arg for arg in args if isinstance(arg, Const)])
            and len(known) < len(args)
        ):
            return call(
                "+", call(op, *known), Call(op, tuple(arg for arg in args if not isinstance(arg, Const)))
            )
        whole = call(op, *args)
        return _sized(whole) if isinstance(whole, Call) and whole.op in _DUAL else whole

    return simple(term)


def _has_size(slots: Iterable[Expr], size: int, holds: bool) -> Expr:
    equation = Call("=", (Call("size", tuple(slots)), Const(size)))
    return equation if holds else negate(equation)


def _sized(whole: Call) -> Expr:
    """Pairs that all differ, or equal pairs that link their draws, as one statement about all of those."""
    is_and, parts = whole.op == "and", list(whole.args)
    pairs: dict[tuple[int, bool], dict[Expr, tuple[Expr, ...]]] = {}
    for part in parts:
        inner, is_equal = (
            (part.args[0], False) if isinstance(part, Call) and part.op == "not" else (part, True)
        )
        match inner:
            case Call("=", (Call("size", (_, _) as pair), Const(1))) if (
                table := shared_table(pair)
            ) is not None:
                pairs.setdefault((table, is_equal == is_and), {})[part] = pair
    for (_, is_equal), found in pairs.items():
        slots = list(dict.fromkeys(each for pair in found.values() for each in pair))
        reached = set(slots[:1])
        for _ in slots if is_equal else ():
            reached.update(*(pair for pair in found.values() if not reached.isdisjoint(pair)))
        is_clique = set(map(frozenset, found.values())) == set(map(frozenset, combinations(slots, 2)))
        if len(reached) == len(slots) if is_equal else is_clique:
            parts = [
                _has_size(slots, 1 if is_equal else len(slots), is_and),
                *(p for p in parts if p not in found),
            ]
    return call(whole.op, *parts)


class Draws:
    """A term and a condition over some `draws`, each of which is of one kind or another by the `weights`.

    Kinds are the urn's states, merged as far as the tables allow. Draws about which enough is known are gone.
    """

    def __init__(self, translation: Translation, expression: Expr) -> None:
        urn, tables = translation.urn, translation.tables
        self.is_dealt, self.spend, self.deck = urn.is_dealt, urn.spend, sum(urn.weights) * urn.is_dealt
        term, conditions = translation.term(expression), list(map(translation.term, urn.conditions))
        seen: dict[int, list[int]] = {}
        for draw, table in slots_in(*(each for each in conditions if isinstance(each, Var))):
            seen[draw] = [state for state in seen.get(draw, range(len(urn.states))) if tables[table][state]]
        others = [each for each in conditions if not isinstance(each, Var)]
        if urn.is_dealt and (
            hands := _hands_seen(translation, others, [*seen, *(d for d, _ in slots_in(term))])
        ):
            seen, others = seen | hands, []
        slots = slots_in(term, *others)
        self.spend(3 * len(slots))
        shared = {table for draw, table in slots if draw not in seen and urn.is_dealt}
        is_settled = all(
            len({tables[table][state] for state in states}) == 1
            for draw, states in seen.items()
            for table in shared.union(table for own, table in slots if own == draw)
        )
        if not is_settled:
            seen, others, slots = {}, conditions, slots_in(term, *conditions)
        weights = list(urn.weights)
        for states in seen.values() if urn.is_dealt else ():
            weights[states[0]] -= 1  # the tables cannot tell which of them it was
        kinds = _merged(tables, {table for draw, table in slots if draw not in seen}, weights)
        constants = {slot(d, t).name: Const(tables[t][seen[d][0]]) for d, t in slots if d in seen}
        fixed = {t for t in {t for _, t in slots} if len({tables[t][state] for state in kinds}) == 1}
        constants |= {
            slot(d, t).name: Const(tables[t][min(kinds)]) for d, t in slots if t in fixed and d not in seen
        }
        self.term, self.condition = simplified(term, constants), simplified(call("and", *others), constants)
        slots = slots_in(self.term, self.condition)
        kinds = _merged(tables, used := {table for _, table in slots}, kinds)
        self.draws, self.weights = list(dict.fromkeys(draw for draw, _ in slots)), list(kinds.values())
        self.tables = {table: [tables[table][state] for state in kinds] for table in used}
        self._fix_the_count()

    def _fix_the_count(self) -> None:
        """Given how many independent draws are of each of two kinds, they are dealt from just those."""
        size, tally = len(self.draws), core(self.condition)
        if (
            self.is_dealt
            or len(self.weights) != 2
            or not isinstance(tally, Call)
            or tally.op not in ("count", "+")
        ):
            return
        if len(tally.args) == size and (table := shared_table(tally.args)) is not None:
            one, other = self.tables[table]
            counts = [
                k for k in range(size + 1) if given(self.condition, tally, k * one + (size - k) * other)
            ]
            if len(counts) == 1:
                self.is_dealt, self.deck, self.weights = True, size, [counts[0], size - counts[0]]
                self.condition, self.draws = (
                    TRUE,
                    list(dict.fromkeys(draw for draw, _ in slots_in(self.term))),
                )

    def where(self, table: int) -> frozenset[int]:
        return frozenset(kind for kind, holds in enumerate(self.tables[table]) if holds)

    def weight(self, kinds: Iterable[int]) -> int:
        return sum(self.weights[kind] for kind in kinds)

    def ways(self, weight: int, count: int) -> int:
        """The ordered ways to draw so many from a part of the urn."""
        return math.perm(weight, count) if self.is_dealt else int(weight**count)

    def likeness(self) -> Hashable:
        """The same for terms that differ only in which draws and which states they name."""
        slots = slots_in(self.term, self.condition)
        tables = list(dict.fromkeys(table for _, table in slots))
        places = {draw: place for place, draw in enumerate(self.draws)}
        renamed: dict[Expr, Expr] = {slot(d, t): slot(places[d], tables.index(t)) for d, t in slots}
        rows = Counter(zip(self.weights, *(self.tables[table] for table in tables)))
        return (
            rewrite(self.term, renamed.get),
            rewrite(self.condition, renamed.get),
            self.is_dealt,
            frozenset(rows.items()),
        )


def _hands_seen(
    translation: Translation, conditions: Sequence[Expr], taken: list[int]
) -> dict[int, list[int]]:
    """If each condition fixes a count among draws that nothing else mentions, it may as well be the first
    that count."""
    seen: dict[int, list[int]] = {}
    for condition in conditions:
        tally = core(condition)
        if (
            not isinstance(tally, Call)
            or tally.op not in ("count", "+")
            or (table := shared_table(tally.args)) is None
        ):
            return {}
        draws, values = [draw for draw, _ in slots_in(tally)], translation.tables[table]
        if set(values) != {0, 1} or {*taken, *seen}.intersection(draws):
            return {}
        counts = [k for k in range(len(draws) + 1) if given(condition, tally, k)]
        if len(counts) != 1:
            return {}
        for place, draw in enumerate(draws):
            seen[draw] = [state for state, value in enumerate(values) if value == (place < counts[0])]
    return seen


def _merged(
    tables: Sequence[Sequence[Any]], used: Iterable[int], weights: list[int] | dict[int, int]
) -> dict[int, int]:
    """The weight of each kind that is left, by one of its states."""
    rows, firsts, merged = (
        list(zip(*(tables[table] for table in used))),
        dict[Hashable, int](),
        Counter[int](),
    )
    for state, weight in weights.items() if isinstance(weights, dict) else enumerate(weights):
        merged[firsts.setdefault(rows[state] if rows else (), state)] += weight
    return {state: weight for state, weight in merged.items() if weight}
