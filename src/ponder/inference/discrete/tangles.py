"""Refusing at once a question that compares so many wide variables with one another that no table would do.

The planner finds that out too, but only after every comparison has been tabulated, which can take minutes.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ponder.core.expressions import COMPARISONS, Call, Const, Expr, Var, names_in
from ponder.core.expressions.rewriting import parts_of
from ponder.inference.discrete.compiler.terms import too_large
from ponder.limits import MAX_CLUSTER_COST

WIDE = 12  # states
_MOST_NAMES = 4  # in a comparison that is tabulated whole


def require_untangled(expressions: Iterable[Expr], sizes: Mapping[str, int]) -> None:
    """`sizes` has the wide variables that are drawn and whose values are not known."""
    neighbours: dict[str, set[str]] = defaultdict(set)
    for part in parts_of(*expressions):
        if type(part) is Call and part.op in COMPARISONS and all(map(_keeps_values_apart, part.args)):
            names = sizes.keys() & names_in(part)
            for name in names if len(names) <= _MOST_NAMES else ():
                neighbours[name] |= names
    # In any order of elimination, each set of variables has one that goes first, with all its neighbours.
    while light := [
        n for n, near in neighbours.items() if math.prod(map(sizes.__getitem__, near)) <= MAX_CLUSTER_COST
    ]:
        for name in light:
            for other in neighbours.pop(name) - {name}:
                neighbours.get(other, set()).discard(name)
    if neighbours:
        raise too_large("this question")


def _keeps_values_apart(side: Expr) -> bool:
    if type(side) is Call:
        return side.op in ("+", "-", "neg", "*", "abs") and all(map(_keeps_values_apart, side.args))
    return type(side) in (Var, Const)
