"""Simplifies a circuit, and splits it into modules: gates that share nothing with the rest of it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ponder.inference.logic.circuit import Circuit


class Module(NamedTuple):
    """Its `variables` are events and earlier modules, each with the number of inputs that it stands for.

    Its `gates` map each node, after those that it reads, to its inputs. The last gate is the module itself,
    or in the last module stands for the roots.
    """

    variables: dict[int, int]
    gates: dict[int, tuple[int, ...]]


def simplified(circuit: Circuit, roots: Sequence[int]) -> list[int]:
    """Literals that equal the roots, and have fewer gates and more modules below them."""
    return _grouped(circuit, _coalesced(circuit, list(roots)))


def _coalesced(circuit: Circuit, roots: list[int]) -> list[int]:
    """A conjunction that is read by one other conjunction alone becomes part of it."""
    nodes, inputs = circuit.below(roots), circuit.inputs
    uses = Counter([literal for node in nodes for literal in inputs[node]] + 2 * roots)
    absorbed = {
        2 * node for node in nodes if inputs[node] and uses[2 * node] == 1 and 2 * node + 1 not in uses
    }
    new = list(range(0, 2 * len(inputs), 2))
    for node in nodes:
        if inputs[node] and 2 * node not in absorbed:
            parts, stack = [], list(inputs[node][::-1])
            while stack:
                if (literal := stack.pop()) in absorbed:
                    stack += inputs[literal >> 1][::-1]
                else:
                    parts.append(new[literal >> 1] ^ (literal & 1))
            new[node] = circuit.all_of(parts)
    return [new[root >> 1] ^ (root & 1) for root in roots]


def _grouped(circuit: Circuit, roots: list[int]) -> list[int]:
    """Events that are always read together become a module, and so do gates whose events are all their
    own."""
    nodes, inputs = circuit.below(roots), circuit.inputs
    readers = defaultdict(list, {root: [0] for root in roots})
    for node in nodes:
        for literal in inputs[node]:
            readers[literal].append(node)
    company, is_private = dict[int, tuple[int, ...]](), dict[int, bool]()
    for node in nodes:
        is_module = all(is_private[literal >> 1] for literal in inputs[node])
        gates, denying = readers.get(2 * node, []), readers.get(2 * node + 1, [])
        is_private[node] = is_module and len(gates) + len(denying) == 1
        if is_module and not (gates and denying):
            company[2 * node + (not gates)] = tuple(gates or denying)
    new = list(range(0, 2 * len(inputs), 2))
    for node in nodes:
        if inputs[node]:
            groups = defaultdict(list)
            for literal in inputs[node]:
                groups[company.get(literal, literal)].append(new[literal >> 1] ^ (literal & 1))
            new[node] = circuit.all_of([g[0] if len(g) == 1 else circuit.all_of(g) for g in groups.values()])
    return [new[root >> 1] ^ (root & 1) for root in roots]


def modules_of(circuit: Circuit, roots: Sequence[int]) -> list[Module]:
    """By Dutuit and Rauzy's test: in a depth-first walk, whatever lies below a module is met only between
    entering and leaving it. Every root is a gate or a variable of the last module."""
    top, nodes = len(circuit.inputs), circuit.below(roots)
    inputs = [*circuit.inputs, tuple(root for root in roots if root > 1)]
    first, last, left = ([0] * (top + 1) for _ in range(3))
    stack, time = [top], 0
    while stack:
        node, time = stack.pop(), time + 1
        if node < 0:
            left[~node] = time
        elif first[node]:
            last[node] = time
        else:
            first[node] = last[node] = time
            stack += [~node, *[literal >> 1 for literal in inputs[node]]]
    modules: dict[int, Module] = {}
    for node in [*nodes, top]:  # from here on, the times of a node take in all that is below it
        if parts := [literal >> 1 for literal in inputs[node]]:
            earliest, latest = min([first[part] for part in parts]), max([last[part] for part in parts])
            if first[node] < earliest and latest < left[node]:
                modules[node] = Module({}, {})
            first[node], last[node] = min(first[node], earliest), max(last[node], latest)
    owners = {top: modules.setdefault(top, Module({}, {}))}
    for node in [top, *reversed(nodes)]:
        owner = modules.get(node) or owners[node]
        for literal in inputs[node]:
            owners[literal >> 1] = owner
    for node in nodes:
        if node in modules or not inputs[node]:
            owners[node].variables[node] = len(inputs[node]) or 1
        if inputs[node]:
            (modules.get(node) or owners[node]).gates[node] = inputs[node]
    read = {literal >> 1 for gate in modules[top].gates.values() for literal in gate}
    modules[top].gates[top] = tuple(root for root in inputs[top] if root >> 1 not in read)
    return list(modules.values())
