"""The distributions of the usual statistics of like draws, each by a recurrence or a formula."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, combinations, pairwise, permutations, product
from typing import Any

from ponder.checker.counting.draws import Draws
from ponder.checker.counting.enumeration import evaluated
from ponder.core.expressions import ORDERS, Call, Const, Expr, evaluate, rewrite
from ponder.core.expressions.features import (
    Feature,
    is_call,
    like_features,
    like_operands,
    members_in,
    statistic_of,
    tables_in,
    value_at,
)

Weights = Mapping[Any, int | Fraction]  # in proportion to the probability of each value


def statistic(draws: Draws, part: Expr) -> Weights | None:
    """None if it is not one of them."""
    match part:
        case Feature(_, table):
            return _by_value(draws, table)
        case Call("order", (Const(int(place)), *items)) if like := like_features(items):
            return _order_statistic(draws, like[0].table, len(items), place)
        case Call("min" | "max" as op, items) if like := like_features(items):
            return _order_statistic(draws, like[0].table, len(items), 1 if op == "min" else len(items))
        case Call("min" | "max" as op, items) if len(draws.weights) == 2:
            return _least(draws, items, 1 if op == "min" else -1)
        case Call("size", items) if like := like_features(items):
            weights = list(_by_value(draws, like[0].table).values())
            return _occupied(draws, len(weights), weights[0], len(items)) if len(set(weights)) == 1 else None
        case Call("count" | "+", items) if like := like_features(items):
            return _total(draws, like[0].table, len(items))
        case Call("and" | "or" | "count" | "+" as op, events):
            found = all_or_any(draws, op, events) if op in ("and", "or") else None
            found = rising(draws, events) if found is None and op == "and" else found
            if found is None and op in ("and", "or") and (gap := least_gap(draws, part)):
                return _apart(draws, gap, op == "and")
            if found is None and (counts := overlapping(draws, events)):
                found = Counter[Any]()
                for k, weight in counts.items():
                    found[k == len(events) if op == "and" else k > 0 if op == "or" else k] += weight
            return found
    return None


def _by_value(draws: Draws, table: int) -> Counter[Any]:
    weights = Counter[Any]()
    for value, weight in zip(draws.tables[table], draws.weights):
        weights[value] += weight
    return weights


def successes(size: int, good: int, bad: int, is_dealt: bool) -> list[int]:
    """The weight of each number of them."""
    if is_dealt:
        return [math.comb(good, k) * math.comb(bad, size - k) for k in range(size + 1)]
    weights = [good**size]
    for k in range(size, 0, -1):
        weights.append(weights[-1] * k * bad // ((size - k + 1) * good) if good else bad**size * (k == 1))
    return weights[::-1]


def _total(draws: Draws, table: int, size: int) -> Weights | None:
    faces = _by_value(draws, table)
    if len(faces) == 2:
        draws.spend(size * (20 + size // 50))
        (one, good), (other, bad) = faces.items()
        weights = successes(size, good, bad, draws.is_dealt)
        return {k * one + (size - k) * other: weight for k, weight in enumerate(weights)}
    if draws.is_dealt:
        return None
    totals = Counter[Any]({0: 1})
    for _ in range(size):
        draws.spend(len(totals) * len(faces) / 3)
        before, totals = totals, Counter()
        for face, weight in faces.items():
            for total, ways in before.items():
                totals[total + face] += ways * weight
    return totals


def _order_statistic(draws: Draws, table: int, size: int, place: int) -> Weights:
    """The k-th smallest is at most a value if k or more of the draws are."""
    faces, total, within, reached = _by_value(draws, table), sum(draws.weights), 0, [0]
    counts = range(place, size + 1) if 2 * place > size else range(place)
    for value in sorted(faces):
        draws.spend(5 * len(counts))
        within += faces[value]
        ways = sum(
            math.comb(size, k) * draws.ways(within, k) * draws.ways(total - within, size - k) for k in counts
        )
        reached.append(ways if 2 * place > size else draws.ways(total, size) - ways)
    return {value: high - low for value, (low, high) in zip(sorted(faces), pairwise(reached))}


def _least(draws: Draws, items: Sequence[Expr], sign: int) -> Weights | None:
    """Of two kinds of draw, where each item is above a bound for one kind, for both or for neither. With a
    `sign` of -1 it is the greatest."""
    features = [item for item in items if isinstance(item, Feature)]
    constants = [item.number for item in items if isinstance(item, Const)]
    if len(members_in(*features)) + len(constants) < len(items):
        return None
    pairs = [*(draws.tables[feature.table] for feature in features), *([number] * 2 for number in constants)]
    pairs = [[sign * value for value in pair] for pair in pairs]
    values, total = sorted({value for pair in pairs for value in pair}), sum(draws.weights)
    draws.spend(len(values) * len(pairs))
    chances = []
    for value in values:
        allowed = Counter((one >= value, other >= value) for one, other in pairs)
        counts = allowed[True, False], allowed[False, True]
        ways = math.prod(map(draws.ways, draws.weights, counts)) * (not allowed[False, False])
        chances.append(Fraction(ways, draws.ways(total, sum(counts))))
    return {sign * value: high - low for value, (high, low) in zip(values, pairwise([*chances, Fraction(0)]))}


def _occupied(draws: Draws, groups: int, weight: int, size: int) -> dict[int, int]:
    """How many of some disjoint groups of equal weight are drawn from, worked out draw by draw."""
    total, ways = sum(draws.weights), [1]
    for drawn in range(size):
        draws.spend(len(ways))
        fresh = [(groups - seen) * weight for seen in range(len(ways))]
        stay = [count * (total - drawn * draws.is_dealt - new) for count, new in zip(ways, fresh)]
        ways = [old + count * new for old, count, new in zip([*stay, 0], [0, *ways], [0, *fresh])]
        del ways[groups + 1 :]
    return dict(enumerate(ways))


def _sets(draws: Draws, events: Sequence[Expr]) -> list[frozenset[int]]:
    """The kinds for which each holds, if they are events about different single draws."""
    features = [event for event in events if isinstance(event, Feature)]
    sets = {table: draws.where(table) for table in tables_in(*features)}
    is_plain = len(members_in(*features)) == len(events) and all(set(draws.tables[t]) <= {0, 1} for t in sets)
    return [sets[feature.table] for feature in features] if is_plain else []


def all_or_any(draws: Draws, op: str, events: Sequence[Expr]) -> Counter[Any] | None:
    """In a deal, the sets must be nested or disjoint. The draws for the smaller ones are then made first."""
    everything, ways, earlier = frozenset(range(len(draws.weights))), 1, Counter[frozenset[int]]()
    sets = [kinds if op == "and" else everything - kinds for kinds in _sets(draws, events)]
    for kinds in sorted(sets, key=len):
        draws.spend(len(earlier) + len(kinds))
        if any(other & kinds and not other <= kinds for other in earlier):
            return None
        ways *= max(0, draws.weight(kinds) - sum(count for other, count in earlier.items() if other <= kinds))
        earlier.update([kinds] * draws.is_dealt)
    whole = draws.ways(sum(draws.weights), len(events))
    return Counter({op == "and": ways, op != "and": whole - ways}) if sets else None


def rising(draws: Draws, comparisons: Sequence[Expr]) -> Counter[Any] | None:
    """For comparisons that put draws in one row, from the smallest to the largest."""
    above: dict[Expr, tuple[Expr, bool]] = {}
    for part in comparisons:
        if not isinstance(part, Call) or part.op not in ORDERS or not like_features(part.args):
            return None
        low, high = part.args if part.op[0] == "<" else part.args[::-1]
        above[low] = high, len(part.op) == 1
    starts, size = above.keys() - {high for high, _ in above.values()}, len(comparisons) + 1
    if len(starts) != 1 or len(draws.tables) != 1 or (draws.is_dealt and max(draws.weights) > 1):
        return None
    weights = [weight for _, weight in sorted(_by_value(draws, *draws.tables).items())]
    draws.spend(size * len(weights))
    last, ways = starts.pop(), weights
    for _ in comparisons:
        if last not in above:
            return None
        last, is_strict = above.pop(last)
        below = list(accumulate(ways, initial=0))
        ways = [weight * count for weight, count in zip(weights, below[not (is_strict or draws.is_dealt) :])]
    whole = draws.ways(sum(weights), size)
    return Counter({True: sum(ways), False: whole - sum(ways)}) if len(draws.draws) == size else None


def least_gap(draws: Draws, whole: Expr) -> int:
    """d, if the term turns on whether any two different values of a row are within d. Otherwise 0."""
    size, count, is_or = len(draws.draws), len(draws.weights), is_call(whole, "or")
    if not draws.is_dealt or set(draws.weights) != {1}:
        return 0
    near: dict[tuple[int, ...], set[tuple[int, int]]] = {}
    for part in (rewrite(part, lambda each: _as_feature(draws, each)) for part in whole.operands):
        if len(two := sorted(members_in(part))) != 2:
            return 0
        rows = list((combinations if two[1] < 0 else permutations)(range(count), 2))
        truths = evaluated(draws, rows, part, two)
        near.setdefault(tuple(two), set()).update(row for row, t in zip(rows, truths) if bool(t) == is_or)
    is_ranked = near.keys() == set(pairwise(range(-size, 0)))
    gap = max((abs(x - y) for rows in near.values() for x, y in rows), default=0)
    within = {
        (x, y) for x, y in permutations(range(count), 2) if abs(x - y) <= gap and (x < y or not is_ranked)
    }
    is_whole = is_ranked or near.keys() == set(combinations(sorted(draws.draws), 2))
    return gap * (is_whole and all(rows == within for rows in near.values()))


def _as_feature(draws: Draws, part: Expr) -> Expr | None:
    """An order statistic of all the draws, as a draw with a negative number, if the kinds are in order."""
    size = len(draws.draws)
    if not isinstance(part, Call) or part.op not in ("order", "min", "max"):
        return None
    items = part.args[part.op == "order" :]
    place = {"min": 1, "max": size}.get(part.op) or evaluate(part.args[0], {})
    if len(like := like_features(items)) != size or not isinstance(place, int):
        return None
    values = draws.tables[like[0].table]
    return Feature(place - size - 1, like[0].table, part) if values == sorted(values) else None


def _apart(draws: Draws, gap: int, holds: bool) -> Counter[Any]:
    """The sets are counted by their largest value."""
    count, size = len(draws.weights), len(draws.draws)
    ways = [1] * count
    for _ in range(size - 1):
        ways = [*[0] * (gap + 1), *accumulate(ways)][:count]
    return Counter({holds: sum(ways), not holds: math.comb(count, size) - sum(ways)})


def overlapping(draws: Draws, events: Sequence[Expr]) -> dict[int, int] | None:
    return _matches(draws, events) or _present(draws, events) or _neighbours(draws, events)


def _common_weight(draws: Draws, sets: Sequence[frozenset[int]]) -> int:
    """Of sets that are disjoint and equally heavy, and else 0."""
    weights = set(map(draws.weight, sets))
    return min(weights) if len(weights) == 1 and len(frozenset().union(*sets)) == sum(map(len, sets)) else 0


def _matches(draws: Draws, events: Sequence[Expr]) -> dict[int, int] | None:
    """How many hold, if each draw has kinds of its own to match, or to miss."""
    size, total, everything = len(events), sum(draws.weights), frozenset(range(len(draws.weights)))
    sets = _sets(draws, events)
    for is_match, own in ((True, sets), (False, [everything - kinds for kinds in sets])):
        if draws.is_dealt and (weight := _common_weight(draws, own)):
            draws.spend(size**2)
            return _exactly([weight**k * math.perm(total - k, size - k) for k in range(size + 1)], is_match)
    return None


def _exactly(together: Sequence[int], holds: bool) -> dict[int, int]:
    """The coefficients of Σ C(n, k) (ways for k given events) (x − 1)^k are the ways for exactly so many."""
    ways: list[int] = []
    for k in range(len(together) - 1, -1, -1):
        ways = [lower - same for lower, same in zip([0, *ways], [*ways, 0])]
        ways[0] += math.comb(len(together) - 1, k) * together[k]
    return dict(enumerate(ways if holds else ways[::-1]))


def _neighbours(draws: Draws, events: Sequence[Expr]) -> dict[int, int] | None:
    """How many hold, if each says that two draws of its own are adjacent in a row or a ring, or are not."""
    total, pairs = len(draws.weights), [sorted(members_in(event)) for event in events]
    is_paired = set(map(len, pairs)) == {2} and len(members_in(*events)) == 2 * len(pairs)
    if not (is_paired and draws.is_dealt and set(draws.weights) == {1}):
        return None
    rows = list(permutations(range(total), 2))
    truths = {tuple(evaluated(draws, rows, event, pair)) for event, pair in zip(events, pairs)}
    for steps, holds in product(({1}, {1, total - 1}), (True, False)):
        if truths == {tuple((abs(x - y) in steps) == holds for x, y in rows)}:
            ring = len(steps) - 1
            return _exactly([2**k * math.factorial(total - k - ring) for k in range(len(pairs) + 1)], holds)
    return None


def _present(draws: Draws, events: Sequence[Expr]) -> dict[int, int] | None:
    """How many hold, if each says that some draw is of its own kinds, or each says that none is."""
    size, everything, sets, senses = len(draws.draws), frozenset(range(len(draws.weights))), [], set()
    for event in events:
        inner = statistic_of(event)
        if (
            not isinstance(inner, Call)
            or len(like := like_operands(inner, "and", "or", "count", "+")) != size
        ):
            return None
        if not set(draws.tables[table := like[0].table]) <= {0, 1}:
            return None
        draws.spend(10 * size)
        values = {"and": (True, False), "or": (False, True)}.get(inner.op, range(size + 1))
        none, *some = (value_at(event, inner, value) for value in values)
        if none not in (0, 1) or set(some) != {not none}:
            return None
        sets.append(everything - draws.where(table) if inner.op == "and" else draws.where(table))
        senses.add(not none)
    if len(senses) > 1 or not (weight := _common_weight(draws, sets)):
        return None
    present = _occupied(draws, len(sets), weight, size)
    return present if True in senses else {len(sets) - k: ways for k, ways in present.items()}
