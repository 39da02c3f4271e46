"""Hugin's NET language, as Hugin, SamIam, UnBBayes, GeNIe and bnlearn write it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ponder.core.model import Spec
from ponder.formats.network import FileNode, NetworkBuilder, NodeKind
from ponder.formats.plain_tables import Capabilities, nodes_of
from ponder.formats.properties import annotation, apply_annotation, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import (
    IDENTIFIER,
    STRING,
    Scanner,
    is_plain_text,
    names_of,
    number_text,
    pattern,
    position_of,
    quoted,
    rows_of,
    unquoted,
    without_comments,
    words_of,
)

_NAME = r"[^\s{}()|:;]++"
_BLOCK = pattern(
    rf"(?P<keyword>(?:discrete\s++)?(?:node|decision)|utility)\s++(?P<node>{_NAME})\s*+\{{"
    r"|potential\s*+\((?P<family>[^(){}]*+)\)\s*+\{"
    r"|(?P<net>net)\s*+\{"
)
_UNSUPPORTED = pattern(
    rf"(continuous|(?:discrete\s++)?function|class|instance|temporal)\s++(?:node\s++)?({_NAME})"
)
_REASONS = {
    "continuous": "is a continuous node; only discrete networks can be read",
    "function": "is a function node, which cannot be read",
    "class": "is a class; object-oriented and dynamic networks cannot be read",
    "instance": "is an instance of a class; object-oriented networks cannot be read",
    "temporal": "is a temporal clone; dynamic networks cannot be read",
}
_ATTRIBUTE = pattern(
    rf'([^\s=;{{}}"]++)\s*+=((?:[^;"{{}}=]++|{STRING}|(?<=[<>=!])=|=(?==))*+)(?:;|(?=\}}))|\}};?'
)
_STRING = re.compile(STRING, re.S)
_KINDS: dict[str, NodeKind] = {"node": "chance", "decision": "decision", "utility": "utility"}
_KEYWORDS = {"chance": "node", "decision": "decision", "utility": "utility"}


def read(file: ModelFile) -> Spec:
    scanner = Scanner(without_comments(file.text, "%"))
    network = NetworkBuilder(file, scanner.text)
    families, contents = [], []
    while block := scanner.accept(_BLOCK):
        offset = block.start(block.lastgroup or 0)
        if block.lastgroup == "node":
            node = FileNode(block["node"], _KINDS[block["keyword"].lower().split()[-1]], offset=offset)
            _describe(network, network.add(node), _attributes(scanner, node.name))
        elif block.lastgroup == "family":
            children, _, parents = block["family"].partition("|")
            if len(names_of(children)) != 1:
                raise scanner.error(
                    f"a potential over ({children.strip()}) is not the table of one node", offset
                )
            families.append(FileNode(children.strip(), parents=names_of(parents), offset=offset))
            contents.append(_attributes(scanner, f"the potential of {children.strip()}"))
        else:
            network.name = _text(_attributes(scanner, "the net").get("name", ""))
    _check_end(scanner)
    for node, attributes in zip(network.attach(families), contents):
        _fill(network, node, attributes)
    pairs = zip(families, contents)
    network.note_expressions([node.name for node, own in pairs if own.get("model_data", "").strip("() \t\n")])
    return network.spec()


def _check_end(scanner: Scanner) -> None:
    if found := scanner.accept(_UNSUPPORTED):
        raise scanner.error(f"{found[2]} {_REASONS[found[1].lower().split()[-1]]}", found.start(1))
    if not scanner.at_end():
        raise scanner.unexpected("a node, decision, utility or potential")


def _attributes(scanner: Scanner, owner: str) -> dict[str, str]:
    """Each `name = value;` up to the closing brace."""
    attributes: dict[str, str] = {}
    while (found := scanner.accept(_ATTRIBUTE)) and found[1]:
        key = found[1].lower()
        if key in attributes and key in ("data", "states"):
            raise scanner.error(f"{owner} has {key} twice", found.start(1))
        attributes[key] = found[2]
    if not found:
        raise scanner.unexpected(f"'NAME = VALUE;' or '}}' in {owner}")
    return attributes


def _text(value: str) -> str:
    return "".join(map(unquoted, _STRING.findall(value)))


def _describe(network: NetworkBuilder, node: FileNode, attributes: dict[str, str]) -> None:
    if node.kind != "utility":
        node.states = names_of(attributes.get("states", "").strip().removeprefix("(").removesuffix(")"))
        subtype = attributes.get("subtype", "").strip().lower()
        if values := words_of(attributes.get("state_values", "")):
            node.levels = tuple(network.numbers(node, values, "list of state values").tolist())
        if not any(node.states):
            node.states = _implied_states(subtype, values) or node.states
    node.label = _text(attributes["label"]) if "label" in attributes else ""
    if "position" in attributes and (position := position_of(attributes["position"])):
        node.position = position[0], 0.0 - position[1]  # Hugin's y points up
    if "ponder" in attributes:
        apply_annotation(network, node, _text(attributes["ponder"]))


def _implied_states(subtype: str, values: list[str]) -> list[str]:
    """Hugin leaves the labels of numbered and interval nodes empty."""
    if subtype == "boolean":
        return ["false", "true"]
    return [f"{low} - {high}" for low, high in pairwise(values)] if subtype == "interval" else values


def _fill(network: NetworkBuilder, node: FileNode, attributes: dict[str, str]) -> None:
    if node.kind == "decision":  # its data is a policy, and no part of the model
        return
    if "data" in attributes:
        node.table = network.numbers(node, words_of(attributes["data"]))
    elif "model_data" in attributes:
        hint = "have Hugin generate the tables, and save them with the network"
        raise network.error(node, f"{node.name} has an expression (model_data) in place of a table", hint)


def _is_string(text: str) -> bool:
    """Programs disagree about escapes."""
    return is_plain_text(text) and '"' not in text and "\\" not in text


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Capabilities("NET", decisions=True), notices)
    use_aliases(nodes, IDENTIFIER, _is_string, notices)
    lines = ["net", "{", f"  name = {quoted(spec.name)};", "}"]
    lines += (line for node in nodes for line in _node(node))
    lines += (line for node in nodes for line in _potential(node))
    return "\n".join(lines) + "\n"


def _node(node: FileNode) -> Iterator[str]:
    written = ["position"]
    yield from (f"{_KEYWORDS[node.kind]} {node.name}", "{")
    if node.states:
        yield f"  states = ({' '.join(quoted(str(state)) for state in node.states)});"
    if _is_string(node.label):
        written.append("label")
        yield f"  label = {quoted(node.label)};"
    if node.position:
        yield f"  position = ({number_text(node.position[0])} {number_text(0.0 - node.position[1])});"
    # Hugin takes only values that rise.
    if node.levels and np.isfinite(node.levels).all() and (np.diff(node.levels) > 0).all():
        written.append("level")
        yield f"  subtype = {'number' if len(node.levels) == len(node.states) else 'interval'};"
        yield f"  state_values = ({' '.join(map(number_text, node.levels))});"
    if extra := annotation(node, written):
        yield f'  ponder = "{extra}";'
    yield "}"


def _potential(node: FileNode) -> Iterator[str]:
    given = f" | {' '.join(node.parents)}" if node.parents else ""
    yield from (f"potential ({node.name}{given})", "{")
    if node.table is not None:
        groups = [f"({row})" for row in rows_of(node.table)]
        for size in reversed(node.table.shape[:-1]):
            groups = ["(" + "\n    ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
        yield f"  data = {groups[0]};"
    yield "}"
