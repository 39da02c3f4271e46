"""Going through the outcomes of like draws, with one for all those that symmetry makes alike."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, combinations, combinations_with_replacement, pairwise, product
from typing import Any

import numpy as np

from ponder.checker.counting.draws import Draws
from ponder.core.expressions import TRUE, Call, Expr, conjuncts
from ponder.core.expressions.features import (
    ON_ARRAYS,
    column,
    is_call,
    parts_in,
    tables_in,
    treats_draws_alike,
    treats_kinds_alike,
    values_of,
)

_MOST_STAGES = 16

Row = tuple[int, ...]  # the kind of each draw


def weights_of(draws: Draws, quantity: Expr, condition: Expr) -> Counter[Any]:
    """The number of ordered outcomes that meet the condition, by the value of the quantity."""
    size, both = len(draws.draws), Call("list", (quantity, condition))
    shares: Callable[[Row], int]
    if not treats_draws_alike(both, draws.draws):
        rows, shares = _sequences(draws), _once
    elif len(set(draws.weights)) == 1 and treats_kinds_alike(both, draws.tables, len(draws.weights)):
        most = draws.weights[0] if draws.is_dealt else size
        patterns = _partitions(draws, size, most, len(draws.weights))
        rows = [tuple(kind for kind, n in enumerate(pattern) for _ in range(n)) for pattern in patterns]
        shares = partial(_with_pattern, len(draws.weights))
    else:
        rows, shares = _multisets(draws, both, condition), _orders
    rows, weights = _meeting(draws, rows, condition), Counter[Any]()
    draws.spend(len(rows) * (5 + size))
    for row, value in zip(rows, evaluated(draws, rows, quantity)):
        ways = (draws.ways(draws.weights[kind], n) for kind, n in Counter(row).items())
        weights[value] += shares(row) * math.prod(ways)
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
    parts = [part for part in conjuncts(condition)[:_MOST_STAGES] if treats_draws_alike(part, draws.draws)]
    parts.sort(key=lambda part: len(set(zip(*(draws.tables[t] for t in tables_in(part))))))
    rows, leaders, tables = [(0,) * size], [0] * len(kinds), set[int]()
    for part in (*parts, whole):
        tables.update(tables_in(part))
        marks = list(zip(*(draws.tables[table] for table in tables)))
        finer = list(map(marks.index, marks))
        pieces = {old: [k for k in kinds if leaders[k] == old and finer[k] == k] for old in set(leaders)}
        is_single = draws.is_dealt and finer == list(kinds) and max(draws.weights) == 1
        pick = combinations if is_single else combinations_with_replacement
        coarse, rows, leaders = rows, [], finer
        for row in coarse:
            options = [(pieces[kind], n) for kind, n in Counter(row).items()]
            ways = (math.comb(len(own) + (n - 1) * (not is_single), n) for own, n in options)
            draws.spend((2 + size / 4) * math.prod(ways))
            rows += (tuple(chain(*picked)) for picked in product(*(pick(own, n) for own, n in options)))
        rows = _meeting(draws, rows, TRUE if part is whole else part)
    return rows


def _meeting(draws: Draws, rows: list[Row], condition: Expr) -> list[Row]:
    return [row for row, holds in zip(rows, evaluated(draws, rows, condition)) if holds]


def evaluated(draws: Draws, rows: Sequence[Row], term: Expr, places: Sequence[int] = ()) -> list[Any]:
    """A row has the kinds at the `places`, or else of all the draws."""
    for part in parts_in(term):
        draws.spend(3 + len(rows) * len(part.operands) / (150 if is_call(part, *ON_ARRAYS) else 5))
    places = places or draws.draws
    kinds = dict(zip(places, np.array(rows, int).reshape(len(rows), len(places)).T))
    tables = {number: column(values) for number, values in draws.tables.items()}
    return list(np.broadcast_to(values_of(term, tables, kinds), len(rows)).tolist()) if rows else []


def is_symmetric(draws: Draws) -> bool:
    """Whether the order of the draws makes no difference to the term, by its form or else by its values."""
    if treats_draws_alike(draws.term, draws.draws):
        return True
    rows = _sequences(draws)
    in_order = [tuple(sorted(row)) for row in rows]
    return evaluated(draws, rows, draws.term) == evaluated(draws, in_order, draws.term)


def keeps_apart(draws: Draws) -> bool:
    """Whether, in a whole deck of two kinds, the term turns on whether two of one kind are neighbours."""
    if len(draws.weights) != 2 or sum(draws.weights) != len(draws.draws):
        return False
    truths = evaluated(draws, rows := _sequences(draws), draws.term, sorted(draws.draws))
    return any(len({((k, k) in pairwise(row)) == t for row, t in zip(rows, truths)}) == 1 for k in (0, 1))
