"""Equally likely draws that are known to differ are a deal."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from ponder.core.expressions import Call, Const, Expr, Var, conjoin, conjuncts, names_in
from ponder.inference.counting.outcomes import Query
from ponder.inference.counting.pools import Pool


def as_deals(query: Query) -> tuple[Query, Fraction]:
    """The query with decks in place of such conditions, and the probability that they hold."""
    pools, chance, conditions = dict(query.pools), Fraction(1), list(_parts(query.condition))
    groups = {part: group for part in conditions if (group := _differing(part)) and group <= pools.keys()}
    unequal: dict[str, set[str]] = defaultdict(set)
    for group in groups.values():
        for name in group:
            unequal[name] |= group
    dealt: set[str] = set()
    for clique in dict.fromkeys(map(frozenset, unequal.values())):
        pool, *others = {pools[name] for name in clique}
        is_uniform = not others and not pool.is_dealt and len(set(pool.weights.values())) == 1
        if (
            is_uniform
            and len(clique) <= len(pool.weights)
            and all(unequal[name] == clique for name in clique)
        ):
            pools |= dict.fromkeys(clique, Pool(dict.fromkeys(pool.weights, 1), is_dealt=True))
            chance *= Fraction(math.perm(len(pool.weights), len(clique)), len(pool.weights) ** len(clique))
            dealt |= clique
    if not dealt:
        return query, chance
    others_left = [part for part in conditions if part not in groups or not groups[part] <= dealt]
    return query._replace(pools=pools, condition=conjoin(others_left)), chance


def _parts(condition: Expr) -> Iterator[Expr]:
    for part in conjuncts(condition):
        match part:
            case Call("not", (Call("or", options),)) if all(getattr(o, "op", "") == "=" for o in options):
                yield from (Call("!=", option.operands) for option in options)
            case _:
                yield part


def _differing(condition: Expr) -> frozenset[str] | None:
    """The variables of a condition that says only that they all differ."""
    match condition:
        case Call("!=", items):
            count: object = 2
        case Call("=", (Call("size", items), Const(count))):
            pass
        case _:
            return None
    is_plain = all(type(item) is Var for item in items)
    return frozenset(names) if is_plain and len(names := names_in(*items)) == count else None
