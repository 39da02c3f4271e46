"""Which variables of a model are drawn alike, and so form a pool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from fractions import Fraction

from ponder.core.model.cpds import Dealt, Table
from ponder.core.model.spec import Spec
from ponder.core.model.variables import Variable


def likeness(variable: Variable) -> Hashable | None:
    """Equal for the variables of one pool. Those of one statement mostly share their array of weights."""
    cpd = variable.cpd
    if type(cpd) is Dealt:
        return cpd.deck
    if type(cpd) is not Table or cpd.weights.dtype != object:  # a network file has no families
        return None
    if cpd.weights.size == 2 and not cpd.parents and all(type(w) in (int, Fraction) for w in cpd.weights):
        return variable.states, *(weight.as_integer_ratio() for weight in cpd.weights)
    return cpd.parents, len(variable.states), variable.states[0], id(cpd.weights)


def pools_of(spec: Spec) -> dict[str, Hashable]:
    """The pool of each variable that is dealt or has a like one."""
    keys = {variable.name: key for variable in spec.variables if (key := likeness(variable)) is not None}
    sizes = Counter(keys.values())
    return {name: key for name, key in keys.items() if sizes[key] > 1 or type(spec[name].cpd) is Dealt}


def has_pools(spec: Spec) -> bool:
    seen = set()
    for variable in spec.variables:
        if (key := likeness(variable)) is not None:
            if key in seen or type(variable.cpd) is Dealt:
                return True
            seen.add(key)
    return False
