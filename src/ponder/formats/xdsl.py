"""GeNIe's XDSL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from graphlib import TopologicalSorter
from html import escape
from math import prod
from xml.etree.ElementTree import Element

import numpy as np

from ponder.core.model import Spec
from ponder.errors import ModelError, listing
from ponder.formats.markup import attribute, only_text, parse, parts
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.plain_tables import Capabilities, nodes_of, off_states
from ponder.formats.properties import annotation, apply_annotation, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import identifier, is_plain_text, position_of, rows_of

_CONTENT = {
    "cpt": ("state", "probabilities"),
    "deterministic": ("state", "resultingstates"),
    "noisymax": ("state", "strengths", "parameters"),
    "decision": ("state",),
    "utility": ("utilities",),
    "mau": ("weights",),
}
_REFUSED = {
    "equation": "is an equation node; only discrete networks can be read",
    "noisyadder": "is a noisy-adder gate, which cannot be read; have GeNIe turn it into a general node",
}
_SECTIONS = ("nodes", "extensions", "properties", "property", "cases", "observationcost", "dynamic")

_AGRUM = re.compile(r"aGrUM (?:[12]|3\.[0-3])\.")  # seen in 1.17, 2.2 and 3.3

Fields = dict[str, list[Element]]
_ID = re.compile(r"[A-Za-z]\w*", re.A).fullmatch
_STATE_ID = re.compile(r"\w+", re.A).fullmatch
_HALF_WIDTH, _HALF_HEIGHT = 40, 20
_GRID_COLUMNS = 10
_STYLE = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'


def read(file: ModelFile) -> Spec:
    root = parse(file)
    if root.tag != "smile":
        raise ModelError(f"the XML's root is <{root.tag[:40]}>, but that of an XDSL file is <smile>")
    sections = parts(root, _SECTIONS, "the network")
    elements = [element for section in sections["nodes"] for element in section]
    _refuse_dynamic(sections["dynamic"], elements)
    network = NetworkBuilder(file)
    network.name = attribute(root, "id")
    if cases := [attribute(case, "name") for section in sections["cases"] for case in section]:
        network.notices.append(f"the file has saved cases, which are left out: {listing(cases)}")
    declared = [_declare(network, element) for element in elements]
    for element, (node, fields) in zip(elements, declared):
        _fill(network, node, element.tag, fields)
    for section in sections["extensions"]:
        _read_looks(network, section)
    if _AGRUM.match(app := next((genie.get("app", "") for genie in root.iter("genie")), "")):
        _undo_reversed_parents(network, app)
    for node, fields in declared:
        for element in fields["property"]:
            if element.get("id") == "ponder":
                apply_annotation(network, node, (element.text or "").strip())
    _fold_sums(network, [node for element, (node, _) in zip(elements, declared) if element.tag == "mau"])
    return network.spec()


def _refuse_dynamic(sections: list[Element], elements: list[Element]) -> None:
    in_time = [element for element in elements if element.get("dynamic") == "plate"]
    in_time += [element for section in sections for element in section]
    if in_time:
        raise ModelError(
            f"{attribute(in_time[0], 'id')} changes over time slices; dynamic networks cannot be read",
            hint="unroll the network in GeNIe, and save that",
        )


def _words(node: FileNode, elements: list[Element]) -> list[str]:
    return (only_text(elements, node.name) or "").split()


def _declare(network: NetworkBuilder, element: Element) -> tuple[FileNode, Fields]:
    node = FileNode(attribute(element, "id"))
    if element.tag not in _CONTENT:
        reason = _REFUSED.get(
            element.tag, f"is a <{element.tag[:40]}> node, which Ponder does not understand"
        )
        raise ModelError(f"{node.name} {reason}")
    fields = parts(element, (*_CONTENT[element.tag], "parents", "property"), node.name)
    node.kind = "decision" if element.tag == "decision" else "chance" if "state" in fields else "utility"
    node.states = [state.get("id") or attribute(state, "id") for state in fields.get("state", ())]
    if "" in node.states:
        raise ModelError(f"a state of {node.name} has no id")
    node.parents = _words(node, fields["parents"])
    return network.add(node), fields


def _fill(network: NetworkBuilder, node: FileNode, tag: str, fields: Fields) -> None:
    content = fields[_CONTENT[tag][-1]]
    if tag == "decision" or not content:
        return
    words = _words(node, content)
    if tag == "deterministic":
        indices = {state: index for index, state in enumerate(node.states)}
        if unknown := [word for word in words if word not in indices]:
            raise ModelError(f"{node.name} results in {unknown[0][:40]!r}, which is none of its states")
        network.set_deterministic(node, [indices[word] for word in words])
    elif tag == "noisymax":
        _fill_noisy_max(network, node, _words(node, fields["strengths"]), network.numbers(node, words))
    else:
        node.table = network.numbers(node, words)


def _fill_noisy_max(
    network: NetworkBuilder, node: FileNode, strengths: list[str], parameters: np.ndarray
) -> None:
    """Row j of a parent's block is for the state that its j-th strength names. The leak comes last."""
    parents = network.parents_of(node)
    count, width = sum(len(parent.states) for parent in parents), len(node.states)
    if len(strengths) != count or parameters.size != (count + 1) * width:
        raise ModelError(
            f"the noisy-MAX {node.name} has {len(strengths)} strengths and {parameters.size} parameters, "
            f"but needs {count} and {(count + 1) * width}"
        )
    rows = parameters.reshape(count + 1, width)
    effects, start = [], 0
    for parent in parents:
        size = len(parent.states)
        row_of = dict(zip(strengths[start : start + size], range(start, start + size)))
        if row_of.keys() != set(map(str, range(size))):
            raise ModelError(f"the strengths of {node.name} do not list each state of {parent.name} once")
        effects.append(rows[[row_of[str(state)] for state in range(size)]])
        start += size
    node.effects, node.table = effects, rows[-1]


def _undo_reversed_parents(network: NetworkBuilder, app: str) -> None:
    """aGrUM writes the first parent fastest, where GeNIe has the last."""
    network.notices.append(
        f"the file is from {app[:20]}, so its tables are read in aGrUM's order, not GeNIe's"
    )
    for node in network.nodes.values():
        if node.table is not None and node.effects is None and len(node.parents) > 1:
            sizes = network.parent_sizes(node)
            network.check_count(node, node.table.size, prod(sizes) * len(node.states))
            table = node.table.reshape(*reversed(sizes), len(node.states))
            node.table = np.ascontiguousarray(np.moveaxis(table.T, 0, -1))


def _read_looks(network: NetworkBuilder, extensions: Element) -> None:
    for genie in extensions.iter("genie"):
        if identifier(genie.get("name", "")) == network.name:
            network.name = genie.get("name", "")
    for element in extensions.iter("node"):
        if node := network.nodes.get(element.get("id", "")):
            node.label = (element.findtext("name") or "").strip()
            box = (element.findtext("position") or "").split()
            corner, opposite = position_of(" ".join(box[:2])), position_of(" ".join(box[2:]))
            if corner and opposite:
                node.position = corner[0] / 2 + opposite[0] / 2, corner[1] / 2 + opposite[1] / 2


def _fold_sums(network: NetworkBuilder, sums: list[FileNode]) -> None:
    """Utilities add up anyway, so each weighted sum (a MAU node) gives way to its scaled terms."""
    if not sums:
        return
    summed = {parent for node in sums for parent in node.parents}
    scales = Counter({node.name: 1 for node in sums if node.name not in summed})
    done: set[str] = set()
    for node in reversed(sums):  # a node comes after its parents
        done.add(node.name)
        if node.table is None or len(node.table) != len(node.parents):
            raise ModelError(f"the MAU node {node.name} needs one weight for each of its parents")
        for parent, weight in zip(network.parents_of(node), node.table.tolist()):
            if parent.kind != "utility" or parent.name in done:
                raise ModelError(
                    f"{parent.name}, a parent of the MAU node {node.name}, is not an earlier utility"
                )
            scales[parent.name] += scales[node.name] * weight
    for name in done:
        del network.nodes[name]
    for name in summed - done:
        if (table := network.nodes[name].table) is not None:
            with np.errstate(all="ignore"):
                network.nodes[name].table = table * scales[name]


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Capabilities("XDSL", decisions=True, noisy_max=True), notices)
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


def _parents_first(nodes: list[FileNode]) -> list[FileNode]:
    """The order that GeNIe needs. If it is not the model's, each node remembers its place."""
    place = {node.name: index for index, node in enumerate(nodes)}
    if all(place[parent] < place[node.name] for node in nodes for parent in node.parents):
        return nodes
    for node in nodes:
        node.rank = place[node.name]
    order = TopologicalSorter({node.name: node.parents for node in nodes}).static_order()
    return [nodes[place[name]] for name in order]


def _node(node: FileNode) -> Iterator[str]:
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


def _gate(node: FileNode) -> Iterator[str]:
    """Each parent's state of no effect comes last."""
    strengths, rows = [], []
    for effect in node.effects or ():
        off = off_states(effect)[-1]
        order = [*(state for state in range(len(effect)) if state != off), off]
        strengths += order
        rows += rows_of(effect[order])
    yield f"  <strengths>{' '.join(map(str, strengths))}</strengths>"
    yield f"  <parameters>{' '.join(rows + rows_of(node.table))}</parameters>"


def _box_is_exact(node: FileNode) -> bool:
    return all(
        coordinate == round(coordinate) and abs(coordinate) < 2**30 for coordinate in node.position or ()
    )


def _looks(node: FileNode, place: int) -> str:
    """GeNIe needs a box for every node, so those without a position stand in a grid."""
    row, column = divmod(place, _GRID_COLUMNS)
    x, y = map(round, node.position or ((3 * column + 2) * _HALF_WIDTH, (4 * row + 2) * _HALF_HEIGHT))
    box = f"{x - _HALF_WIDTH} {y - _HALF_HEIGHT} {x + _HALF_WIDTH} {y + _HALF_HEIGHT}"
    name = node.alias_of[0] if node.alias_of else node.name
    title = next(filter(is_plain_text, (node.label, name)), "")
    return f'<node id="{node.name}"><name>{escape(title)}</name>{_STYLE}<position>{box}</position></node>'
