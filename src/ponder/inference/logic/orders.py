"""Orders of a module's variables. The size of a diagram depends on the order, and no one rule is best."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ponder.inference.logic.kernels import quickest, share_out
from ponder.inference.logic.modules import Module

_FEW_INPUTS = 32  # of a gate whose inputs are sorted again after each is taken
_MOST_PAIRS = 3e8  # of variables and gates, for the rules that take time in proportion to those
_PULLS = 20


def _depth_first(module: Module, key: Callable[[int], float], place: Callable[[int], None]) -> None:
    """Places the variables as they are met, always taking the input of least key next."""
    seen, stack = set(), [[next(reversed(module.gates))]]
    while stack:
        if not (waiting := stack[-1]):
            stack.pop()
            continue
        if 1 < len(waiting) <= _FEW_INPUTS:
            waiting.sort(key=key, reverse=True)
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if node in module.gates:
                fresh = [each >> 1 for each in reversed(module.gates[node]) if each >> 1 not in seen]
                stack.append(sorted(fresh, key=key, reverse=True) if len(fresh) > _FEW_INPUTS else fresh)
            else:
                place(node)


def smallest_first(module: Module, sign: int = 1) -> list[int]:
    """Depth first, by the size of each input if it were written out as a tree."""
    sizes, order = dict.fromkeys(module.variables, float(sign)), list[int]()
    for node, inputs in module.gates.items():
        sizes[node] = sum([sizes[literal >> 1] for literal in inputs])
    _depth_first(module, sizes.__getitem__, order.append)
    return order


def most_settled_first(module: Module) -> list[int]:
    """Depth first, by the share of each input's variables that have no place yet."""
    if len(module.variables) * len(module.gates) > _MOST_PAIRS:
        return smallest_first(module, -1)
    supports, order = {node: 1 << bit for bit, node in enumerate(module.variables)}, list[int]()
    unplaced = (1 << len(supports)) - 1
    for node, inputs in module.gates.items():
        support = 0
        for literal in inputs:
            support |= supports[literal >> 1]
        supports[node] = support

    def place(node: int) -> None:
        nonlocal unplaced
        unplaced ^= supports[node]
        order.append(node)

    _depth_first(module, lambda n: (supports[n] & unplaced).bit_count() / supports[n].bit_count(), place)
    return order


def _wires(module: Module) -> tuple[np.ndarray, np.ndarray]:
    """The gate and the input of each wire. The variables are numbered first, and then the gates."""
    number = {node: place for place, node in enumerate([*module.variables, *module.gates])}
    inputs = np.array([number[literal >> 1] for gate in module.gates.values() for literal in gate], np.int64)
    gates = np.arange(len(module.variables), len(number)).repeat(list(map(len, module.gates.values())))
    return gates, inputs


def heaviest_first(module: Module) -> list[int]:
    """Minato's dynamic weights: a weight flows down from the top, and the variable that gets most is taken
    out."""
    count, (gates, inputs) = len(module.variables), _wires(module)
    if count * len(inputs) > _MOST_PAIRS:
        return smallest_first(module, 0)
    order, nodes = np.zeros(count, np.int64), count + len(module.gates)
    live = np.array([*module.variables.values(), *[0] * len(module.gates)], float)
    quickest(share_out, count * len(inputs) / 3)(gates, inputs, live, np.zeros(nodes), order)
    return np.array([*module.variables])[order].tolist()


def pulled_together(module: Module) -> list[int]:
    """Aloul, Markov and Sakallah's FORCE: each node moves, time after time, to the centre of its gates."""
    count, (gates, inputs) = len(module.variables), _wires(module)
    start = {node: float(place) for place, node in enumerate(smallest_first(module, -1))}
    for node, literals in module.gates.items():
        start[node] = sum([start[literal >> 1] for literal in literals]) / len(literals)
    places = np.array([start[node] for node in (*module.variables, *module.gates)])
    own = np.arange(count, len(places))
    gates, members = np.concatenate([gates, own]) - count, np.concatenate([inputs, own])
    for _ in range(_PULLS):
        centres = np.bincount(gates, places[members]) / np.bincount(gates)
        pulls = np.bincount(members, centres[gates]) / np.bincount(members)
        places[pulls.argsort(kind="stable")] = np.arange(len(places))
    return np.array([*module.variables])[places[:count].argsort()].tolist()


ORDERS = (most_settled_first, heaviest_first, smallest_first, pulled_together)
