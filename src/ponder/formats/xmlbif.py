"""XMLBIF 0.3, with aGrUM's influence diagrams. JavaBayes' older 0.2 is read too."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from xml.etree.ElementTree import Element

from ponder.core.model import Spec
from ponder.errors import ModelError
from ponder.formats.markup import attribute, only_text, parse, parts, texts
from ponder.formats.network import FileNode, NetworkBuilder, NodeKind
from ponder.formats.plain_tables import Capabilities, nodes_of
from ponder.formats.properties import annotation, apply_property, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import identifier, is_plain_text, rows_of, whole_position

_KINDS: dict[str, NodeKind] = {
    **dict.fromkeys(("", "nature", "chance", "discrete"), "chance"),
    "decision": "decision",
    "utility": "utility",
}
_TYPES = {"chance": "nature", "decision": "decision", "utility": "utility"}


def read(file: ModelFile) -> Spec:
    root = parse(file)
    if root.tag != "bif":
        raise ModelError(
            f"the XML's root is <{root.tag[:40]}>, so it is neither XMLBIF <BIF> nor XDSL <smile>"
        )
    if root.find("header") is not None:
        raise ModelError("this is UnBBayes' own XML, not XMLBIF", hint="save it from UnBBayes as .net")
    networks = parts(root, ("network",), "<BIF>")["network"]
    if len(networks) != 1:
        raise ModelError(f"the file holds {len(networks)} networks, not one")
    content = parts(networks[0], ("name", "property", "variable", "definition", "probability"), "the network")
    network = NetworkBuilder(file)
    network.name = only_text(content["name"], "the network") or ""
    network.unused["properties"] += len(content["property"])
    for element in content["variable"]:
        _read_variable(network, element)
    definitions = content["definition"] + content["probability"]
    families = [_read_family(network, element) for element in definitions]
    is_old = attribute(root, "version") != "0.3"
    for node, element in zip(network.attach(families), definitions):
        if is_old and element.tag == "probability" and node.kind == "chance" and node.table is not None:
            network.set_child_slowest(node, node.table)
    return network.spec()


def _read_variable(network: NetworkBuilder, element: Element) -> None:
    owner = f"the variable {(element.findtext('name') or '').strip()}"
    content = parts(element, ("name", "type", "outcome", "value", "property"), owner)
    node = network.add(FileNode(only_text(content["name"], owner) or ""))
    kind = (attribute(element, "type") or only_text(content["type"], owner) or "").lower()
    if kind not in _KINDS:
        raise ModelError(f"{owner} is of the type {kind[:40]!r}; only discrete variables can be read")
    node.kind = _KINDS[kind]
    if node.kind != "utility":
        node.states = texts(content["outcome"] + content["value"])
    for text in texts(content["property"]):
        apply_property(network, node, text)


def _read_family(network: NetworkBuilder, element: Element) -> FileNode:
    owner = f"the definition of {(element.findtext('for') or '').strip()}"
    content = parts(element, ("for", "given", "table", "property"), owner)
    family = FileNode(only_text(content["for"], owner) or "", parents=texts(content["given"]))
    network.unused["properties"] += len(content["property"])
    if table := only_text(content["table"], owner):
        family.table = network.numbers(family, table.replace(",", " ").split())
    return family


def _element(tag: str, text: object) -> str:
    return f"  <{tag}>{escape(str(text), quote=False)}</{tag}>"


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Capabilities("XMLBIF", decisions=True), notices)
    use_aliases(nodes, is_plain_text, is_plain_text, notices)
    name = spec.name or "unknown"
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(_element("NAME", name if is_plain_text(name) else identifier(name)).lstrip())
    lines += (line for node in nodes for line in _variable(node))
    lines += (line for node in nodes for line in _definition(node))
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _variable(node: FileNode) -> Iterator[str]:
    yield f'<VARIABLE TYPE="{_TYPES[node.kind]}">'
    yield _element("NAME", node.name)
    yield from (_element("OUTCOME", state) for state in node.states or ["0"])
    if node.position:
        yield _element("PROPERTY", f"position = {whole_position(node.position)}")
    if extra := annotation(node, written=("position",)):
        yield _element("PROPERTY", f"ponder = {extra}")
    yield "</VARIABLE>"


def _definition(node: FileNode) -> Iterator[str]:
    yield "<DEFINITION>"
    yield _element("FOR", node.name)
    yield from (_element("GIVEN", parent) for parent in node.parents)
    if node.table is not None:
        yield f"  <TABLE>{' '.join(rows_of(node.table))}</TABLE>"
    yield "</DEFINITION>"
