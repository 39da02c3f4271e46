"""Hugin's NET language, as Hugin, SamIam, UnBBayes, GeNIe and bnlearn write it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from operator import ne
from typing import NamedTuple

import numpy as np

from ponder.core.model import Spec
from ponder.errors import listing
from ponder.formats.network import FileNode, NetworkBuilder, NodeKind
from ponder.formats.plain_tables import Capabilities, nodes_of
from ponder.formats.properties import annotation, apply_annotation, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.revisions import Counterpart, counterparts, original_file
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
    whole_position,
    without_comments,
    words_of,
)

_NAME = r"[^\s{}()|:;]++"
_BLOCK = pattern(
    rf"(?P<keyword>(?:discrete\s++)?(?:node|decision)|utility)\s++(?P<node>{_NAME}(?:[ ]++{_NAME})*+)\s*+\{{"
    r"|potential\s*+\((?P<family>[^(){}]*+)\)\s*+\{"
    r"|(?P<net>net)\s*+\{"
)
_CLASS = pattern(rf"class\s++({_NAME})\s*+\{{")
_UNSUPPORTED = pattern(
    rf"(continuous|(?:discrete\s++)?function|class|instance|temporal)\s++(?:node\s++)?({_NAME})"
)
_REASONS = {
    "continuous": "is a continuous node; only discrete networks can be read",
    "function": "is a function node, which cannot be read",
    "class": "is a further class; object-oriented networks cannot be read",
    "instance": "is an instance of a class; object-oriented networks cannot be read",
    "temporal": "is a temporal clone; dynamic networks cannot be read",
}
_ATTRIBUTE = pattern(
    rf'([^\s=;{{}}"]++)\s*+=((?:[^;"{{}}=]++|{STRING}|(?<=[<>=!])=|=(?==))*+)(?:;|(?=\}}))|\}};?'
)
_STRING = re.compile(STRING, re.S)
_KINDS: dict[str, NodeKind] = {"node": "chance", "decision": "decision", "utility": "utility"}
_KEYWORDS = {"chance": "node", "decision": "decision", "utility": "utility"}
_FORMAT = Capabilities("NET", decisions=True)
_USED = {"states", "label", "position", "subtype", "state_values", "ponder", "data", "name", "model_nodes"}
_UNUSED = {"model_data": "expressions", "experience": "tables of experience", "fading": "tables of fading"}
_EXPRESSION = {"model_nodes", "model_data", "samples_per_interval"}
_RESERVED = {"continuous", "discrete", "node", "decision", "utility", "potential", "net", "class", "instance"}
_RESERVED |= {"function", "temporal", "NaN", "__Map__"}
_COMMENT = re.compile(rf"{STRING}|(%[^\n]*+)", re.S)
_MENTION = re.compile(rf"{STRING}|\w++(?!\s*+\()", re.S)


class NetBlock(NamedTuple):
    """`kind` is "node", "family" or "net". The `attributes` are keyed in lower case."""

    kind: str
    head: re.Match[str]
    attributes: dict[str, re.Match[str]]
    end: int

    def value(self, key: str) -> str:
        return self.attributes[key][2] if key in self.attributes else ""


def _blocks(scanner: Scanner) -> Iterator[NetBlock]:
    """A class without instances is a plain network. Its own attributes come last, as those of the net."""
    wrapper, own = scanner.accept(_CLASS), {}
    while True:
        if head := scanner.accept(_BLOCK):
            owner = head["node"] or f"the potential of {(head['family'] or '').partition('|')[0].strip()}"
            attributes = _attributes(scanner, "the net" if head["net"] else owner)
            yield NetBlock(head.lastgroup or "", head, attributes, scanner.offset)
        elif wrapper and (found := scanner.accept(_ATTRIBUTE)):
            if found[1]:
                own[found[1].lower()] = found
            else:
                yield NetBlock("net", wrapper, own, scanner.offset)
                wrapper = None
        else:
            _check_end(scanner)
            if wrapper:
                raise scanner.unexpected(f"the '}}' that closes the class {wrapper[1]}")
            return


def _network(file: ModelFile, text: str) -> tuple[NetworkBuilder, dict[tuple[str, str], NetBlock]]:
    """The network, and each block under its kind and the name of its node."""
    network = NetworkBuilder(file, text)
    network.whole_rows = True  # Hugin scales every row, and leaves one that was never edited as ones
    blocks, potentials = {}, []
    for block in _blocks(Scanner(text)):
        network.unused.update(_UNUSED.get(key, "attributes") for key in block.attributes.keys() - _USED)
        if block.kind == "node":
            kind = _KINDS[block.head["keyword"].lower().split()[-1]]
            node = network.add(FileNode(block.head["node"], kind, offset=block.head.start("node")))
            _describe(network, node, {key: found[2] for key, found in block.attributes.items()})
            blocks["node", node.name] = block
        elif block.kind == "family":
            potentials.append(block)
        else:
            network.name = _text(block.value("name")) or (block.head[1] if block.head.re is _CLASS else "")
            blocks["net", ""] = block
    for node, block in zip(network.attach(_family(network, block) for block in potentials), potentials):
        _fill(network, node, block)
        blocks["family", node.name] = block
    network.note_expressions(
        [name for (_, name), b in blocks.items() if b.value("model_data").strip("() \t\n")]
    )
    return network, blocks


def read(file: ModelFile) -> Spec:
    text = without_comments(file.text, "%")
    network, _ = _network(file, text)
    if len(text) < len(file.text):
        network.unused["comments"] = sum(map(ne, text.split("\n"), file.text.split("\n")))
    return network.spec("net")


def _family(network: NetworkBuilder, block: NetBlock) -> FileNode:
    children, _, parents = block.head["family"].replace(",", " ").partition("|")
    family = FileNode(children.strip(), offset=(offset := block.head.start("family")))
    if family.name not in network.nodes and len(family.name.split()) != 1:
        raise network.error(family, f"a potential over ({family.name}) is not the table of one node")
    family.parents = network.spaced_names(parents, offset)
    return family


def _check_end(scanner: Scanner) -> None:
    if found := scanner.accept(_UNSUPPORTED):
        raise scanner.error(f"{found[2]} {_REASONS[found[1].lower().split()[-1]]}", found.start(1))
    if not scanner.at_end():
        raise scanner.unexpected("a node, decision, utility or potential")


def _attributes(scanner: Scanner, owner: str) -> dict[str, re.Match[str]]:
    """Each `name = value;` up to the closing brace."""
    attributes: dict[str, re.Match[str]] = {}
    while (found := scanner.accept(_ATTRIBUTE)) and found[1]:
        key = found[1].lower()
        if key in attributes and key in ("data", "states"):
            raise scanner.error(f"{owner} has {key} twice", found.start(1))
        attributes[key] = found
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


def _fill(network: NetworkBuilder, node: FileNode, block: NetBlock) -> None:
    if node.kind == "decision":  # its data is a policy, and no part of the model
        return
    if "data" in block.attributes:
        node.table = network.numbers(node, words_of(block.value("data")))
    elif "model_data" in block.attributes:
        hint = "have Hugin generate the tables, and save them with the network"
        raise network.error(node, f"{node.name} has an expression (model_data) in place of a table", hint)
    elif node.kind == "chance" and not block.attributes.keys() - _UNUSED.keys():
        network.leave_unfilled(node)


def _is_string(text: str) -> bool:
    """Programs disagree about escapes, and bnlearn takes any brace for the end of a block."""
    return is_plain_text(text) and set(text).isdisjoint('"\\{}')


def _is_state(text: str) -> bool:
    """bnlearn would end the list at a bracket, or start a comment."""
    return _is_string(text) and set(text).isdisjoint("%)")


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, _FORMAT, notices)
    use_aliases(nodes, lambda name: IDENTIFIER(name) and name not in _RESERVED, _is_state, notices)
    kept, names = _Kept(spec, nodes), tuple(node.name for node in nodes)
    blocks = [
        *(kept.node(node, _node(node, names)) for node in nodes),
        *(kept.potential(node, _potential(node)) for node in nodes),
    ]
    if kept.outdated:
        notices.append(f"left behind, since the edits made them out of date: {listing(kept.outdated)}")
    if kept.wrapper:
        notices.append("the network is a class, as in the original, and bnlearn reads no class; give it BIF")
    return kept.net(f"name = {quoted(spec.name)};", "".join(blocks))


def _node(node: FileNode, names: tuple[str, ...]) -> dict[str, str]:
    values, written = {}, ["position"]
    if node.states:
        values["states"] = f"({' '.join(quoted(str(state)) for state in node.states)})"
    # bnlearn would take such words for the start of that node's block.
    if _is_string(node.label) and not any(rest.startswith(names) for rest in node.label.split("node ")[1:]):
        written.append("label")
        values["label"] = quoted(node.label)
    if node.position:
        x, y = whole_position(node.position)
        values["position"] = f"({x} {-y})"
    # Hugin takes only values that rise.
    if node.levels and np.isfinite(node.levels).all() and (np.diff(node.levels) > 0).all():
        written.append("level")
        values["subtype"] = "number" if len(node.levels) == len(node.states) else "interval"
        values["state_values"] = f"({' '.join(map(number_text, node.levels))})"
    if extra := annotation(node, written):
        values["ponder"] = f'"{extra}"'
    return values


def _potential(node: FileNode) -> dict[str, str]:
    if node.table is None:
        return {}
    groups = [f"({row.replace('e+', 'e')})" for row in rows_of(node.table)]
    for size in reversed(node.table.shape[:-1]):
        groups = ["(" + "\n    ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
    return {"data": groups[0]}


class _Kept:
    """Writes each block, with the other attributes and the comments that it has in the model's own file."""

    def __init__(self, spec: Spec, nodes: list[FileNode]) -> None:
        self.blocks: dict[tuple[str, str], NetBlock] = {}
        self.before: dict[str, Counterpart] = {}
        self.text = ""
        self.outdated: list[str] = []
        if file := original_file(spec, "net"):
            self.text = file.text
            blanked = _COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], file.text)
            network, self.blocks = _network(file, blanked)
            self.before = counterparts(spec, nodes, network, _FORMAT)
        net = self.blocks.get(("net", ""))
        self.wrapper = net.head[1] if net and net.head.re is _CLASS else ""
        self.names = {old.id: name for name, old in self.before.items()}
        self.gone = {name for _, name in self.blocks} - self.names.keys()
        ends = sorted(block.end for block in self.blocks.values())
        self.starts = dict(zip(ends, [0, *ends]))

    def _renamed(self, text: str) -> str:
        return _MENTION.sub(lambda m: "" if m[0] in self.gone else self.names.get(m[0], m[0]), text)

    def _comments(self, start: int, end: int) -> list[str]:
        return list(filter(None, _COMMENT.findall(self.text, start, end)))

    def _lines(self, block: NetBlock | None, values: dict[str, str], dropped: set[str]) -> list[str]:
        lines = [f"{key} = {value};" for key, value in values.items()]
        if block is None:
            return lines
        at = self.starts[block.end]
        for key, found in block.attributes.items():
            if found.start(1) >= at:
                lines += self._comments(at, found.start(1))
                at = found.end()
            if key not in values and key not in dropped:
                value = self.text[found.start(2) : found.end(2)].lstrip()
                mentions = key in _EXPRESSION or key in ("inputs", "outputs")
                lines.append(f"{found[1]} = {self._renamed(value) if mentions else value};")
        return lines + self._comments(at, block.end)

    def node(self, node: FileNode, values: dict[str, str]) -> str:
        old, dropped = self.before.get(node.name), {"ponder"}
        block = self.blocks["node", old.id] if old else None
        if old and block:
            if old.id != node.name and _text(block.value("id")) == old.id:  # SamIam repeats the name
                values["ID"] = quoted(node.name)
                dropped.add("id")
            if old.node.label != node.label or (old.id != node.name and not node.label):
                dropped.add("label")
            if old.node.levels != node.levels or (old.states != list(node.states) and not node.levels):
                dropped |= {"subtype", "state_values"}
        return _block(f"{_KEYWORDS[node.kind]} {node.name}", self._lines(block, values, dropped))

    def potential(self, node: FileNode, values: dict[str, str]) -> str:
        old, dropped = self.before.get(node.name), set()
        block = self.blocks.get(("family", old.id)) if old else None
        if old and block:
            family = [(self.before.get(name), name) for name in (*node.parents, node.name)]
            same_states = all(one and one.same_states for one, _ in family)
            dropped |= set() if old.same_numbers and same_states else _EXPRESSION
            dropped |= set() if old.same_shape else {"experience", "fading", "data"}
            if lost := [key for key in _UNUSED if key in dropped and block.value(key).strip("() \t\n")]:
                self.outdated.append(f"{' and '.join(lost)} of {node.name}")
            same_names = same_states and all(one and one.id == name for one, name in family)
            data = block.attributes.get("data")
            has_comments = data and "%" in self.text[data.start(2) : data.end(2)]
            if has_comments and old.same_numbers and same_names and old.is_normalised:
                values = {}
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        return _block(f"potential ({node.name}{given})", self._lines(block, values, dropped))

    def net(self, name: str, blocks: str) -> str:
        lines = [name, *self._lines(self.blocks.get(("net", "")), {}, {"name"})]
        last = "".join(f"{line}\n" for line in self._comments(max(self.starts, default=0), len(self.text)))
        if self.wrapper:
            return _block(f"class {self.wrapper}", lines).removesuffix("}\n") + blocks + "}\n" + last
        return _block("net", lines) + blocks + last


def _block(head: str, lines: list[str]) -> str:
    return f"{head}\n{{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
