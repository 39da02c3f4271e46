"""How a model differs from the file that it was read from, so that a writer can keep the rest of that
file."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ponder.core.model import Spec
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.plain_tables import Capabilities, nodes_of
from ponder.formats.registry import ModelFile
from ponder.formats.rows import sums_to_one
from ponder.runtime.text import decode


class Counterpart(NamedTuple):
    """A `node` as it was read, with the `id` and the `states` that the file spells out.

    It has the same shape if its parents and the size of its table are the same, whatever they are now called.
    """

    node: FileNode
    id: str
    states: list[str]
    is_normalised: bool
    same_states: bool
    same_shape: bool
    same_numbers: bool


def original_file(spec: Spec, format: str) -> ModelFile | None:
    data = spec.original.data
    return ModelFile("", data, decode(data), {}) if spec.original.format == format else None


def _numbers(node: FileNode) -> list[np.ndarray]:
    return [*(node.effects or ()), *([] if node.table is None else [node.table])]


def counterparts(
    spec: Spec, nodes: list[FileNode], network: NetworkBuilder, format: Capabilities
) -> dict[str, Counterpart]:
    """For each of the `nodes` to be written that the original's `network` has too, how it stands there."""
    filed = {n.true_name: (n, n.name, list(map(str, n.states))) for n in network.nodes.values()}
    before = {node.name: node for node in nodes_of(network.spec(), format, [])}
    names = {node.name: spec.original.names.get(node.true_name, node.true_name) for node in nodes}
    found, sizes = {}, {node.name: len(node.states) for node in nodes}
    for node in nodes:
        old = before.get(names[node.name])
        if old and old.name in filed and old.kind == node.kind:
            read, name, states = filed[old.name]
            is_normalised = read.kind != "chance" or (
                read.table is not None and sums_to_one(read.table.reshape(-1, len(states)))
            )
            ours, theirs = _numbers(node), _numbers(old)
            same_shape = list(old.parents) == [names[parent] for parent in node.parents] and all(
                sizes[one] == len(before[names[one]].states) for one in (*node.parents, node.name)
            )
            same = same_shape and len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
            same_states = list(node.states) in (states, list(old.states))
            found[node.name] = Counterpart(old, name, states, is_normalised, same_states, same_shape, same)
    return found
