"""Independent exponential or geometric waits, followed from each ending to the next."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations

from ponder.checker.families.laws import Exact
from ponder.checker.integrals.changes import rank_and_items
from ponder.checker.objections import Rejected, Spend
from ponder.core.expressions import COMPARISONS, OPERATIONS, Call, Expr, Var, names_in


def picked(expression: Expr) -> tuple[int, tuple[Expr, ...]]:
    """The rank that an order statistic picks, from 1, and what it picks among."""
    if not (found := rank_and_items(expression)) or not 1 <= found[0] <= len(found[1]):
        raise Rejected(f"{expression} is not an order statistic")
    return found


def ending_moments(rank: int, rates: list[Exact], spend: Spend) -> tuple[Exact, Exact]:
    """The mean and the mean square of the time at which so many exponentials have ended.

    A state is how many of each rate still run. With it go its probability, and the means over it of the time
    so far and of its square.
    """
    counts = Counter(rates)
    states: dict[tuple[int, ...], list[Exact]] = {tuple(counts.values()): [Fraction(1), 0, 0]}
    for _ in range(rank):
        following: dict[tuple[int, ...], list[Exact]] = defaultdict(lambda: [0, 0, 0])
        for state, (chance, time, square) in states.items():
            spend(100 * len(state))
            gap = 1 / sum(count * rate for count, rate in zip(state, counts))
            sums = chance, time + chance * gap, square + 2 * time * gap + 2 * chance * gap * gap
            for kind, rate in enumerate(counts):
                if state[kind]:
                    fewer = (*state[:kind], state[kind] - 1, *state[kind + 1 :])
                    share = state[kind] * rate * gap
                    following[fewer] = [old + share * new for old, new in zip(following[fewer], sums)]
        states = following
    return sum(sums[1] for sums in states.values()), sum(sums[2] for sums in states.values())


def _turn(time: Expr, ended: Mapping[str, int]) -> float:
    """The round in which a time falls, or infinity if it is still to come."""
    if type(time) is Var:
        return ended.get(time.name, math.inf)
    rank, options = picked(time)
    return sorted(_turn(option, ended) for option in options)[rank - 1]


def truth(event: Expr, ended: Mapping[str, int]) -> bool | None:
    """None if the waits that have ended do not settle it."""
    match event:
        case Call(op, (left, right)) if op in COMPARISONS:
            turns = _turn(left, ended), _turn(right, ended)
            return None if min(turns) == math.inf else bool(OPERATIONS[op](*turns))
        case Call("not", (inner,)):
            return None if (found := truth(inner, ended)) is None else not found
        case Call("and" | "or" as op, parts):
            truths, decisive = {truth(part, ended) for part in parts}, op == "or"
            return decisive if decisive in truths else None if None in truths else not decisive
    raise Rejected("the event is about more than the order of the waits")


def order_chance(event: Expr, waits: Mapping[str, Exact], may_tie: bool, spend: Spend) -> Exact:
    """The probability of an event that depends only on the order in which the waits end."""

    def onward(ended: dict[str, int]) -> Exact:
        spend(30 * len(waits))
        if (found := truth(event, ended)) is not None:
            return int(found)
        running = [name for name in names_in(event) if name not in ended]
        weights: dict[tuple[str, ...], Exact] = {(name,): waits[name] for name in running}
        if may_tie:
            spend(30 * 2 ** min(len(running), 60))
            ties = (tie for size in range(len(running)) for tie in combinations(running, size + 1))
            weights = {
                tie: math.prod(waits[n] if n in tie else 1 - waits[n] for n in running) for tie in ties
            }
        chances = (w * onward(ended | dict.fromkeys(first, len(ended))) for first, w in weights.items())
        return sum(chances) / sum(weights.values())

    return onward({})
