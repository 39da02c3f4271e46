"""GeNIe's XDSL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from graphlib import TopologicalSorter
from html import escape

from ponder.core.model import Spec
from ponder.formats.network import Node
from ponder.formats.plain_tables import Format, nodes_of, off_states
from ponder.formats.tokens import identifier
from ponder.formats.writers.names import annotation, is_plain_text, rows_of, use_aliases

_ID = re.compile(r"[A-Za-z]\w*", re.A).fullmatch
_STATE_ID = re.compile(r"\w+", re.A).fullmatch
_HALF_WIDTH, _HALF_HEIGHT = 40, 20
_GRID_COLUMNS = 10
_STYLE = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Format("XDSL", decisions=True, noisy_max=True), notices)
    use_aliases(nodes, _ID, _STATE_ID, notices)
    nodes = _parents_first(nodes)
    name = spec.name or "unknown"
    title = escape(name if is_plain_text(name) else identifier(name))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<smile version="1.0" id="{identifier(name)}">',
        "  <nodes>",
    ]
    lines += (f"    {line}" for node in nodes for line in _node(node))
    lines += ["  </nodes>", "  <extensions>", f'    <genie version="1.0" app="Ponder" name="{title}">']
    lines += (f"      {_looks(node, place)}" for place, node in enumerate(nodes))
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])


def _parents_first(nodes: list[Node]) -> list[Node]:
    """The order that GeNIe needs. If it is not the model's, each node remembers its place."""
    place = {node.name: index for index, node in enumerate(nodes)}
    if all(place[parent] < place[node.name] for node in nodes for parent in node.parents):
        return nodes
    for node in nodes:
        node.rank = place[node.name]
    order = TopologicalSorter({node.name: node.parents for node in nodes}).static_order()
    return [nodes[place[name]] for name in order]


def _node(node: Node) -> Iterator[str]:
    tag = "noisymax" if node.effects else "cpt" if node.kind == "chance" else node.kind
    yield f'<{tag} id="{node.name}">'
    yield from (f'  <state id="{state}" />' for state in node.states)
    if node.parents:
        yield f"  <parents>{' '.join(node.parents)}</parents>"
    if node.effects:
        yield from _gate(node)
    elif node.table is not None:
        field = "utilities" if node.kind == "utility" else "probabilities"
        yield f"  <{field}>{' '.join(rows_of(node.table))}</{field}>"
    written = ["label"] * is_plain_text(node.label) + ["position"] * _box_is_exact(node)
    if extra := annotation(node, written):
        yield f'  <property id="ponder">{escape(extra)}</property>'
    yield f"</{tag}>"


def _gate(node: Node) -> Iterator[str]:
    """Each parent's state of no effect comes last."""
    strengths, rows = [], []
    for effect in node.effects or ():
        off = off_states(effect)[-1]
        order = [*(state for state in range(len(effect)) if state != off), off]
        strengths += order
        rows += rows_of(effect[order])
    yield f"  <strengths>{' '.join(map(str, strengths))}</strengths>"
    yield f"  <parameters>{' '.join(rows + rows_of(node.table))}</parameters>"


def _box_is_exact(node: Node) -> bool:
    return all(
        coordinate == round(coordinate) and abs(coordinate) < 2**30 for coordinate in node.position or ()
    )


def _looks(node: Node, place: int) -> str:
    """GeNIe needs a box for every node, so those without a position stand in a grid."""
    row, column = divmod(place, _GRID_COLUMNS)
    x, y = map(round, node.position or ((3 * column + 2) * _HALF_WIDTH, (4 * row + 2) * _HALF_HEIGHT))
    box = f"{x - _HALF_WIDTH} {y - _HALF_HEIGHT} {x + _HALF_WIDTH} {y + _HALF_HEIGHT}"
    name = node.alias_of[0] if node.alias_of else node.name
    title = next(filter(is_plain_text, (node.label, name)), "")
    return f'<node id="{node.name}"><name>{escape(title)}</name>{_STYLE}<position>{box}</position></node>'
