"""Going through the outcomes of like draws, with one for all those that symmetry makes alike."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import chain, combinations, combinations_with_replacement, pairwise, product
from typing import Any

import numpy as np

from ponder.checker.counting.draws import Draws, read_slot, shared_table, slots_in
from ponder.core.expressions import OPERATIONS, TRUE, Call, Const, Expr, Var, conjuncts

_UNORDERED = {
    "and": 0,
    "or": 0,
    "+": 0,
    "*": 0,
    "count": 0,
    "size": 0,
    "min": 0,
    "max": 0,
    "=": 0,
    "!=": 0,
    "order": 1,
    "in": 1,
}
_FOLDS = {
    "and": np.logical_and,
    "or": np.logical_or,
    "+": np.add,
    "count": np.add,
    "min": np.minimum,
    "max": np.maximum,
}
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_MOST_STAGES = 16

Row = tuple[int, ...]  # the kind of each draw


def weights_of(draws: Draws, quantity: Expr, condition: Expr) -> Counter[Any]:
    """The number of ordered outcomes that meet the condition, by the value of the quantity."""
    size, both = len(draws.draws), Call("list", (quantity, condition))
    shares: Callable[[Row], int]
    if not _ignores_order(draws, both):
        rows, shares = _sequences(draws), _once
    elif _ignores_kinds(draws, both):
        most = draws.weights[0] if draws.is_dealt else size
        rows = [
            tuple(k for k, n in enumerate(p) for _ in range(n))
            for p in _partitions(draws, size, most, len(draws.weights))
        ]
        shares = partial(_with_pattern, len(draws.weights))
    else:
        rows, shares = _multisets(draws, both, condition), _orders
    rows, weights = _meeting(draws, rows, condition), Counter[Any]()
    draws.spend(len(rows) * (5 + size))
    for row, value in zip(rows, evaluated(draws, rows, quantity)):
        weights[value] += shares(row) * math.prod(
            draws.ways(draws.weights[k], n) for k, n in Counter(row).items()
        )
    return weights


def _orders(row: Sequence[int]) -> int:
    return math.factorial(len(row)) // math.prod(map(math.factorial, Counter(row).values()))


def _once(row: Row) -> int:
    return 1


def _with_pattern(kinds: int, row: Row) -> int:
    """The sequences of kinds that have the same pattern as this one."""
    counts = list(Counter(row).values())
    return math.comb(kinds, len(counts)) * _orders(counts) * _orders(row)


def _sequences(draws: Draws) -> list[Row]:
    size, rows = len(draws.draws), list[Row]([()])
    limits = list(enumerate(weight if draws.is_dealt else size for weight in draws.weights))
    for _ in range(size):
        draws.spend(len(rows) * len(limits) * (2 + size / 5))
        rows = [(*row, kind) for row in rows for kind, limit in limits if row.count(kind) < limit]
    return rows


def _partitions(draws: Draws, size: int, most: int, parts: int) -> Iterator[tuple[int, ...]]:
    draws.spend(3)
    if not size:
        yield ()
    elif size <= most * parts:
        for first in range(1, min(most, size) + 1):
            yield from ((first, *rest) for rest in _partitions(draws, size - first, first, parts - 1))


def _multisets(draws: Draws, whole: Expr, condition: Expr) -> list[Row]:
    """Kinds are told apart only as each part of the condition needs, so that few multisets are ever made."""
    size, kinds = len(draws.draws), range(len(draws.weights))
    parts = [part for part in conjuncts(condition)[:_MOST_STAGES] if _ignores_order(draws, part)]
    parts.sort(key=lambda part: len(set(zip(*(draws.tables[t] for t in {t for _, t in slots_in(part)})))))
    rows, leaders, tables = [(0,) * size], [0] * len(kinds), set[int]()
    for part in (*parts, whole):
        tables.update(table for _, table in slots_in(part))
        marks = list(zip(*(draws.tables[table] for table in tables)))
        finer = list(map(marks.index, marks))
        pieces = {old: [k for k in kinds if leaders[k] == old and finer[k] == k] for old in set(leaders)}
        is_single = draws.is_dealt and finer == list(kinds) and max(draws.weights) == 1
        pick, coarse, rows, leaders = (
            combinations if is_single else combinations_with_replacement,
            rows,
            [],
            finer,
        )
        for counts in map(Counter, coarse):
            draws.spend(
                (2 + size / 4)
                * math.prod(
                    math.comb(len(pieces[k]) + (n - 1) * (not is_single), n) for k, n in counts.items()
                )
            )
            rows += (
                tuple(chain(*picked)) for picked in product(*(pick(pieces[k], n) for k, n in counts.items()))
            )
        rows = _meeting(draws, rows, TRUE if part is whole else part)
    return rows


def _meeting(draws: Draws, rows: list[Row], condition: Expr) -> list[Row]:
    return [row for row, holds in zip(rows, evaluated(draws, rows, condition)) if holds]


def _array(values: Sequence[Any]) -> np.ndarray:
    return np.array(
        values, np.int64 if all(isinstance(v, int) and abs(v) < 2**31 for v in values) else object
    )


def evaluated(draws: Draws, rows: Sequence[Row], term: Expr, places: Sequence[int] = ()) -> list[Any]:
    """A row has the kinds at the `places`, or else of all the draws. Truths come out as 0 and 1."""
    places = places or draws.draws
    kinds = dict(zip(places, np.array(rows, int).reshape(len(rows), len(places)).T))
    tables = {number: _array(values) for number, values in draws.tables.items()}

    @cache
    def value(part: Expr) -> np.ndarray:
        draws.spend(3 + len(rows) * (1 + len(part.operands)) / 300)
        if isinstance(part, Var):
            draw, table = read_slot(part.name)
            return tables[table][kinds[draw]]
        if isinstance(part, Const):
            return _array([part.value]).repeat(len(rows))
        assert isinstance(part, Call)
        operands = list(map(value, part.args))
        if part.op in _FOLDS:
            return np.asarray(reduce(_FOLDS[part.op], operands) * 1)
        if part.op in _COMPARISONS:
            return np.asarray(OPERATIONS[part.op](*operands) * 1)
        draws.spend(len(rows) * len(operands) / 5)
        return _array(list(map(OPERATIONS[part.op], *(operand.tolist() for operand in operands))))

    return list(value(term).tolist())


def _is_kept(term: Expr, count: int, leaf: Callable[[Expr, Sequence[int]], Hashable]) -> bool:
    """Whether a transposition and a cycle of so many things, and hence all permutations, keep the term."""
    codes: dict[Hashable, int] = {}

    def code(order: Sequence[int]) -> int:
        @cache
        def coded(part: Expr) -> int:
            if (form := leaf(part, order)) is None:
                inner, op = list(map(coded, part.operands)), getattr(part, "op", part)
                ordered = _UNORDERED.get(op, len(inner))  # type: ignore[arg-type]
                form = op, tuple(inner[:ordered] + sorted(inner[ordered:]))
            return codes.setdefault(form, len(codes))

        return coded(term)

    return count < 2 or code(range(count)) == code([1, 0, *range(2, count)]) == code([*range(1, count), 0])


def is_symmetric(draws: Draws) -> bool:
    """Whether the order of the draws makes no difference to the term, by its form or else by its values."""
    if _ignores_order(draws, draws.term):
        return True
    rows = _sequences(draws)
    return evaluated(draws, rows, draws.term) == evaluated(
        draws, [tuple(sorted(r)) for r in rows], draws.term
    )


def keeps_apart(draws: Draws) -> bool:
    """Whether, in a whole deck of two kinds, the term turns on whether two of one kind are neighbours."""
    if len(draws.weights) != 2 or sum(draws.weights) != len(draws.draws):
        return False
    truths = evaluated(draws, rows := _sequences(draws), draws.term, sorted(draws.draws))
    return any(len({((k, k) in pairwise(row)) == t for row, t in zip(rows, truths)}) == 1 for k in (0, 1))


def _ignores_order(draws: Draws, term: Expr) -> bool:
    places = {draw: place for place, draw in enumerate(draws.draws)}

    def leaf(part: Expr, order: Sequence[int]) -> Hashable:
        if not isinstance(part, Var):
            return None
        draw, table = read_slot(part.name)
        return order[places[draw]], table

    return _is_kept(term, len(places), leaf)


def _ignores_kinds(draws: Draws, term: Expr) -> bool:
    count, codes, moved = len(draws.weights), dict[Hashable, int](), dict[Hashable, int]()

    def leaf(part: Expr, order: Sequence[int]) -> Hashable:
        if isinstance(part, Call) and part.op == "size" and (table := shared_table(part.args)) is not None:
            return part if len(set(draws.tables[table])) == count else None
        if not isinstance(part, Var):
            return None
        draw, table = read_slot(part.name)
        if (key := (table, order[0], order[-1])) not in moved:
            moved[key] = codes.setdefault(tuple(draws.tables[table][kind] for kind in order), len(codes))
        return draw, moved[key]

    return len(set(draws.weights)) == 1 and _is_kept(term, count, leaf)
