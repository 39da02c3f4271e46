"""XMLBIF 0.3, with aGrUM's influence diagrams, and JavaBayes' older 0.2."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from ponder.core.model import Spec
from ponder.errors import ModelError
from ponder.formats.markup import attribute, only_text, parse, parts, texts
from ponder.formats.network import Kind, NetworkBuilder, Node
from ponder.formats.properties import apply_property

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("", "nature", "chance", "discrete"), "chance"),
    "decision": "decision",
    "utility": "utility",
}


def read(data: bytes) -> Spec:
    root = parse(data)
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
    network = NetworkBuilder()
    network.name = only_text(content["name"], "the network") or ""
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
    node = network.add(Node(only_text(content["name"], owner) or ""))
    kind = (attribute(element, "type") or only_text(content["type"], owner) or "").lower()
    if kind not in _KINDS:
        raise ModelError(f"{owner} is of the type {kind[:40]!r}; only discrete variables can be read")
    node.kind = _KINDS[kind]
    if node.kind != "utility":
        node.states = texts(content["outcome"] + content["value"])
    for text in texts(content["property"]):
        apply_property(network, node, text)


def _read_family(network: NetworkBuilder, element: Element) -> Node:
    owner = f"the definition of {(element.findtext('for') or '').strip()}"
    content = parts(element, ("for", "given", "table", "property"), owner)
    family = Node(only_text(content["for"], owner) or "", parents=texts(content["given"]))
    if table := only_text(content["table"], owner):
        family.table = network.numbers(family, table.replace(",", " ").split())
    return family
