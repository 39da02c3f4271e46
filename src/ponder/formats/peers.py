"""Models that were built with pgmpy or pyAgrum. Neither library is imported: their objects say enough."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ponder.core.model import Free, Potential, Spec
from ponder.errors import ModelError, listing
from ponder.formats import Foreign
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.tables import as_state


def _undirected(network: NetworkBuilder, potentials: list[Potential]) -> Spec:
    for potential in potentials:
        if not (np.isfinite(potential.weights) & (potential.weights >= 0)).all():
            raise ModelError(
                f"the factor over {listing(potential.names)} holds a negative or infinite number"
            )
    variables = tuple(node.variable(Free()) for node in network.nodes.values())
    return Spec(variables, tuple(potentials), name=network.name)


def from_pgmpy(model: Foreign) -> Spec:
    is_directed = hasattr(model, "get_cpds") and hasattr(model, "cpds")
    if not (is_directed or hasattr(model, "get_factors")) or hasattr(model, "get_inter_edges"):
        raise ModelError(f"a {type(model).__name__} is not a discrete Bayesian or Markov network of pgmpy")
    factors = list(model.cpds if is_directed else model.get_factors())
    states: dict[Hashable, Sequence[Hashable]] = {}
    for factor in factors:
        if not hasattr(factor, "cardinality"):
            raise ModelError(
                f"{factor.variable} has a {type(factor).__name__}; only discrete tables can be read"
            )
        states |= {name: factor.state_names[name] for name in factor.variables[: 1 if is_directed else None]}
    network = NetworkBuilder()
    network.name = str(getattr(model, "name", "") or "")
    for name in (name for name in model.nodes() if name not in factors):
        if name not in states:
            raise ModelError(f"{name} has no table")
        network.add(FileNode(str(name), states=list(map(as_state, states[name]))))
    if not is_directed:
        return _undirected(
            network, [Potential(tuple(map(str, f.variables)), _aligned(f, states)) for f in factors]
        )
    for cpd in factors:
        child, *parents = cpd.variables
        if set(parents) != set(model.predecessors(child)):
            raise ModelError(f"the table of {child} is over ({listing(parents)}), which are not its parents")
        node = network.nodes[str(child)]
        node.parents, node.table = list(map(str, parents)), np.moveaxis(_aligned(cpd, states), 0, -1).copy()
    return network.spec()


def _aligned(factor: Foreign, states: Mapping[Hashable, Sequence[Hashable]]) -> np.ndarray:
    """The factor's values, with the states of each axis in their variable's own order."""
    values = np.array(factor.values, dtype=np.float64)
    for axis, name in enumerate(factor.variables):
        listed = list(factor.state_names[name])
        if listed != list(states[name]):
            if set(listed) != set(states[name]):
                raise ModelError(f"the table over {listing(factor.variables)} has other states for {name}")
            values = values.take([listed.index(state) for state in states[name]], axis)
    return values


def from_pyagrum(model: Foreign) -> Spec:
    if not hasattr(model, "variable") or not (hasattr(model, "cpt") or hasattr(model, "factors")):
        kinds = "Bayesian network, influence diagram or Markov random field"
        raise ModelError(f"a {type(model).__name__} is not a {kinds} of pyAgrum")
    network = NetworkBuilder()
    for number in sorted(model.nodes()):
        variable = model.variable(number)
        node = network.add(FileNode(variable.name(), states=variable.labels(), label=variable.description()))
        with suppress(NotImplementedError):  # only a discretised variable has edges
            low, *inner, high = map(float, variable.ticks())
            node.levels = (-np.inf, *inner, np.inf) if variable.isEmpirical() else (low, *inner, high)
        if hasattr(model, "isDecisionNode") and model.isDecisionNode(number):
            node.kind = "decision"
            node.parents = [model.variable(parent).name() for parent in sorted(model.parents(number))]
        elif hasattr(model, "isUtilityNode") and model.isUtilityNode(number):
            node.kind, node.states = "utility", ()
            _take_tensor(node, model.utility(number))
        elif hasattr(model, "cpt"):
            _take_tensor(node, model.cpt(number))
    if hasattr(model, "cpt"):
        return network.spec()
    return _undirected(network, [Potential(*_tensor(model.factor(scope))) for scope in model.factors()])


def _tensor(tensor: Foreign) -> tuple[tuple[str, ...], np.ndarray]:
    """pyAgrum lists a tensor's variables in the reverse of its array's axes."""
    names = tuple(tensor.variable(axis).name() for axis in reversed(range(tensor.nbrDim())))
    # A noisy gate stores no table, and its own array is arbitrary memory.
    dense = tensor.reorganize(list(reversed(names)))
    return names, np.array(dense.toarray(), dtype=np.float64)


def _take_tensor(node: FileNode, tensor: Foreign) -> None:
    names, values = _tensor(tensor)
    node.parents = [name for name in names if name != node.name]
    node.table = np.moveaxis(values, names.index(node.name), -1).copy()
