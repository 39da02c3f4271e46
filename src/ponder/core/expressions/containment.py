"""When the form of two events shows that one lies within the other, and so is no more probable."""

from __future__ import annotations

import math
from collections import Counter

from ponder.core.expressions.nodes import FALSE, ORDERS, TRUE, Call, Const, Expr
from ponder.core.expressions.questions import Question
from ponder.core.expressions.rewriting import conjuncts


def is_no_likelier(one: Question, other: Question) -> bool:
    is_comparable = one.kind == other.kind == "probability" and one.premise == other.premise
    return is_comparable and implies(one.targets[0], other.targets[0])


def implies(one: Expr, other: Expr) -> bool:
    if one == FALSE or other == TRUE or set(conjuncts(other)) <= set(conjuncts(one)):
        return True
    if not _disjuncts(other).isdisjoint(conjuncts(one)) or _disjuncts(one) <= _disjuncts(other):
        return True
    match one, other:
        case Call("not", (denied,)), Call("not", (less,)):
            return implies(less, denied)
        case Call(op, (x, Const(number=bound))), Call(same, (y, Const(number=later))) if op == same in ORDERS:
            least, most = _gain(x, y)
            return bound + least >= later if op in (">", ">=") else bound + most <= later
    return False


def _disjuncts(event: Expr) -> set[Expr]:
    return set(event.args) if isinstance(event, Call) and event.op == "or" else {event}


def _gain(one: Expr, other: Expr) -> tuple[float, float]:
    """Bounds on how much the other exceeds the one, where they differ only in how many operands they have."""
    if one == other:
        return 0, 0
    if isinstance(one, Call) and isinstance(other, Call) and one.op == other.op:
        mine, its = Counter(one.args), Counter(other.args)
        lost, won = (mine - its).total(), (its - mine).total()
        if one.op in ("count", "size"):
            return -lost, won
        if one.op in ("max", "min"):
            falls, rises = (lost, won) if one.op == "max" else (won, lost)
            return -math.inf if falls else 0, math.inf if rises else 0
    return -math.inf, math.inf
