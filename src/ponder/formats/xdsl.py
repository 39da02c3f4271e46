"""GeNIe's XDSL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from html import escape
from math import ceil, floor, prod
from xml.etree.ElementTree import Element

import numpy as np

from ponder.core.model import Spec
from ponder.errors import ModelError, listing
from ponder.formats.markup import attribute, only_text, parse, parts
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.plain_tables import Capabilities, nodes_of, off_states
from ponder.formats.properties import annotation, apply_annotation, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.revisions import counterparts, original_file
from ponder.formats.tokens import identifier, is_plain_text, position_of, rows_of, whole_position
from ponder.formats.xdsl_dynamic import DynamicNetwork, is_dynamic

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
_HALF_WIDTH, _HALF_HEIGHT = 40, 20
_GRID_COLUMNS = 10
_FORMAT = Capabilities("XDSL", decisions=True, noisy_max=True)
_UNUSED_TAGS = {
    "textbox": "text boxes",
    "comment": "comments",
    "arccomment": "comments",
    "link": "links to documents",
    "submodel": "submodels",
    "property": "properties",
    "case": "saved cases",
    "cost": "costs of observations",
    "mau": "weighted sums of utilities",
}
_UNUSED_KEYS = {"label": "labels of states", "fault": "fault states"}
_COLOUR = "e5f6f7"
_STYLE = (
    f'<interior color="{_COLOUR}" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'
)


def read(file: ModelFile) -> Spec:
    root = parse(file)
    network = _network(file, root)
    if is_dynamic(root):
        return DynamicNetwork(network, root, _fill_later, file).spec()
    if file.options:
        raise ModelError(
            "the reading options slices and first are for a dynamic network, and this is not one"
        )
    return network.spec("xdsl")


def _network(file: ModelFile, root: Element) -> NetworkBuilder:
    if root.tag != "smile":
        raise ModelError(f"the XML's root is <{root.tag[:40]}>, but that of an XDSL file is <smile>")
    sections = parts(root, _SECTIONS, "the network")
    elements = [element for section in sections["nodes"] for element in section]
    network = NetworkBuilder(file)
    network.name = attribute(root, "id")
    if cases := [attribute(case, "name") for section in sections["cases"] for case in section]:
        network.notices.append(f"the file has saved cases, which are left out: {listing(cases)}")
    declared = [_declare(network, element) for element in elements]
    for element, (node, fields) in zip(elements, declared):
        _fill(network, node, element.tag, fields)
    for section in sections["extensions"]:
        _read_looks(network, section)
    if app := _agrum_version(root):
        _undo_reversed_parents(network, app)
    for node, fields in declared:
        for element in fields["property"]:
            if element.get("id") == "ponder":
                apply_annotation(network, node, (element.text or "").strip())
    _fold_sums(network, [node for element, (node, _) in zip(elements, declared) if element.tag == "mau"])
    network.unused.update(_unused(root))
    return network


def _agrum_version(root: Element) -> str:
    app = next((genie.get("app", "") for genie in root.iter("genie")), "")
    return app if _AGRUM.match(app) else ""


def _unused(root: Element) -> Iterator[str]:
    """A word for each thing that the model has no place for."""
    for element in root.iter():
        if element.tag in _UNUSED_TAGS and element.get("id") != "ponder":
            yield _UNUSED_TAGS[element.tag]
        elif element.tag == "interior" and element.get("color") != _COLOUR:
            yield "colours"
        elif element.tag == "state" and len(element.attrib) > 1:
            yield from (_UNUSED_KEYS.get(key, "settings of states") for key in element.attrib if key != "id")
        elif "diagtype" in element.attrib:
            yield "diagnostic roles"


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


def _fill_later(network: NetworkBuilder, node: FileNode, element: Element) -> None:
    """From a definition for later time slices, which does not list the states again."""
    _fill(network, node, element.tag, parts(element, (*_CONTENT[element.tag], "parents"), node.name))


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
    nodes = nodes_of(spec, _FORMAT, notices)
    file = original_file(spec, "xdsl")
    network = _network(file, parse(file)) if file else NetworkBuilder()
    # Whatever GeNIe itself wrote is allowed.
    given = {name for node in network.nodes.values() for name in (node.name, *node.states)}

    def is_id(name: str) -> bool:
        return bool(_ID(name)) or (name in given and len(name.split()) == 1)

    use_aliases(nodes, is_id, is_id, notices)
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
    text = "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])
    if file is None:
        return text
    from ponder.formats.xdsl_revision import revised

    before = counterparts(spec, nodes, network, _FORMAT)
    root = parse(file, comments=True)
    return revised(root, text, nodes, before, not _agrum_version(root), notices)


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
    yield f'<{tag} id="{escape(node.name)}">'
    yield from (f'  <state id="{escape(str(state))}" />' for state in node.states)
    if node.parents:
        yield f"  <parents>{escape(' '.join(node.parents))}</parents>"
    if node.effects:
        yield from _gate(node)
    elif node.table is not None:
        field = "utilities" if node.kind == "utility" else "probabilities"
        yield f"  <{field}>{' '.join(rows_of(node.table))}</{field}>"
    in_box = all(abs(x) < 2**30 and 2 * x == round(2 * x) for x in node.position or ())
    if extra := annotation(
        replace(node, position=None) if in_box else node, ["label"] * is_plain_text(node.label)
    ):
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


def _looks(node: FileNode, place: int) -> str:
    """GeNIe needs a box for every node, so those without a position stand in a grid."""
    row, column = divmod(place, _GRID_COLUMNS)
    x, y = node.position or ((3 * column + 2) * _HALF_WIDTH, (4 * row + 2) * _HALF_HEIGHT)
    corners = (
        (floor(x) - _HALF_WIDTH, floor(y) - _HALF_HEIGHT),
        (ceil(x) + _HALF_WIDTH, ceil(y) + _HALF_HEIGHT),
    )
    box = " ".join(str(coordinate) for corner in corners for coordinate in whole_position(corner))
    title = next(filter(is_plain_text, (node.label, node.true_name)), "")
    inside = f"<name>{escape(title)}</name>{_STYLE}<position>{box}</position>"
    return f'<node id="{escape(node.name)}">{inside}</node>'
