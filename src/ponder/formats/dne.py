"""Netica's DNE files: blocks `type name { ... };` that hold further blocks and `field = value;`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise
from math import prod

import numpy as np

from ponder import limits
from ponder.core.model import Spec
from ponder.errors import ModelError
from ponder.formats.network import FileNode, NetworkBuilder, NodeKind
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import STRING, Scanner, pattern, position_of, unquoted, without_comments, words_of

_PLAIN = rf'[^;"{{}}=]++|{STRING}'
_ITEM = pattern(
    rf"(?P<field>\w++)\s*+=(?P<value>(?:{_PLAIN}|\{{(?:[^\"{{}}]++|{STRING})*+\}})*+);"
    r"|(?P<close>\})(?:\s*+;)?"
    r"|(?P<head>\w[\w\s(),=]*+)\{"
    r"|;"
)
_ENTRY = re.compile(rf'{STRING}|[^\s,()"]++', re.S)
_BRACKETS = re.compile(r"[()]")
_CONTINUATION = re.compile(r"\\\n\s*+")
_SAID_ONCE = ("probs", "functable", "states", "levels", "parents", "kind")
_KINDS: dict[str, NodeKind] = {
    "NATURE": "chance",
    "DECISION": "decision",
    "UTILITY": "utility",
    "CONSTANT": "chance",
    "ASSUME": "chance",
}
_DECORATIONS = ("visual", "user", "nodeset")
_UNUSED = {
    "comment": "comments",
    "statecomments": "comments",
    "equation": "equations",
    "numcases": "tables of experience",
    "fading": "tables of fading",
}
_INDEX = re.compile(r"#?(\d{1,9})", re.A)
_IMPOSSIBLE = "@imposs"


@dataclass(slots=True)
class NeticaBlock:
    """`head` has the words before the brace. `fields` maps a name, in lower case, to its match."""

    head: list[str]
    offset: int
    fields: dict[str, re.Match[str]] = field(default_factory=dict)
    blocks: list[NeticaBlock] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.head[0].lower()

    def text(self, name: str) -> str:
        if name not in self.fields:
            return ""
        value = self.fields[name]["value"].strip()
        return unquoted(_CONTINUATION.sub("", value)) if '"' in value else value

    def entries(self, name: str) -> list[str]:
        """A list's entries, however it is nested."""
        if name not in self.fields:
            return []
        value = self.fields[name]["value"]
        if '"' in value:
            return [unquoted(entry) for entry in _ENTRY.findall(value)]
        return words_of(value)


def _outermost_blocks(scanner: Scanner) -> list[NeticaBlock]:
    stack = [NeticaBlock(["file"], 0)]
    while item := scanner.accept(_ITEM):
        if item.lastgroup == "value":
            name = item["field"].lower()
            if stack[-1].fields.setdefault(name, item) is not item and name in _SAID_ONCE:
                raise scanner.error(f"{' '.join(stack[-1].head)} has {name} twice", item.start())
        elif item.lastgroup == "head":
            block = NeticaBlock(item["head"].replace("(", " ( ").split(), item.start("head"))
            stack[-1].blocks.append(block)
            stack.append(block)
            if len(stack) > limits.MAX_NETICA_DEPTH:
                raise scanner.error(
                    f"blocks are nested more than {limits.MAX_NETICA_DEPTH} deep", block.offset
                )
        elif item.lastgroup == "close":
            if len(stack) == 1:
                raise scanner.error("this brace closes nothing", item.start())
            stack.pop()
    if len(stack) > 1 or not scanner.at_end():
        raise scanner.unexpected(f"'FIELD = VALUE;', a block or '}}' in {' '.join(stack[-1].head)}")
    return stack[0].blocks


def _unmatched_bracket(item: re.Match[str]) -> int | None:
    """The offset of a parenthesis in a field's value that has no partner."""
    value = item["value"]
    if value.count("(") == value.count(")"):
        return None
    opened = []
    for bracket in _BRACKETS.finditer(item.string, *item.span("value")):
        if bracket[0] == "(":
            opened.append(bracket.start())
        elif opened:
            opened.pop()
        else:
            return bracket.start()
    return opened[-1]


def read(file: ModelFile) -> Spec:
    scanner = Scanner(without_comments(file.text, "//"))
    network = NetworkBuilder(file, scanner.text)
    blocks = _node_blocks(scanner, network)
    constants = {block.offset for block in blocks if block.text("kind").upper() in ("CONSTANT", "ASSUME")}
    if constants:
        needed = {parent for block in blocks for parent in block.entries("parents")}
        blocks = [block for block in blocks if block.offset not in constants or block.head[1] in needed]
        network.unused["captions and constants"] = len(constants - {block.offset for block in blocks})
    nodes = [network.add(_declare(network, block)) for block in blocks]
    for node, block in zip(nodes, blocks):
        _save_finding(network, node, block)
        if block.offset in constants:
            _fix_constant(network, node)
        elif node.kind != "decision":  # a decision's table is a policy saved earlier
            _fill(network, node, block)
    drawn = (block for node, block in zip(nodes, blocks) if node.table is not None)
    network.note_expressions(
        [b.head[1] for b in drawn if b.offset not in constants and b.text("equation").strip()]
    )
    return network.spec()


def _node_blocks(scanner: Scanner, network: NetworkBuilder) -> list[NeticaBlock]:
    outermost = _outermost_blocks(scanner)
    if [block.kind for block in outermost] != ["bnet"]:
        raise ModelError("a Netica file should hold exactly one 'bnet NAME { ... };' and nothing else")
    network.name = " ".join(outermost[0].head[1:])
    blocks = [block for block in outermost[0].blocks if block.kind not in _DECORATIONS]
    classes: dict[str, NeticaBlock] = {}
    for block in blocks:
        head = " ".join(block.head)
        if "(" in block.head:
            block.head, named = block.head[: block.head.index("(")], words_of(head.partition("(")[2])
            for name in reversed(named):  # a later class overrides an earlier one, and the node both
                if name not in classes:
                    raise scanner.error(f"the class {name} of {block.head[-1]} is not defined", block.offset)
                inherited = sum(len(found[0]) for found in classes[name].fields.values())
                network.reserve(FileNode(block.head[-1], offset=block.offset), inherited)
                block.fields = classes[name].fields | block.fields
        if block.kind == "define" and len(block.head) == 3:
            classes[block.head[2]] = block
        elif block.kind not in ("node", "param") or len(block.head) != 2:
            raise scanner.error(f"'{head}' is not a block that Ponder knows", block.offset)
    for block in (outermost[0], *blocks):
        network.unused.update(_UNUSED[name] for name in _UNUSED if block.text(name))
        network.unused["titles of states"] += block.fields.keys() >= {"states", "statetitles"}
        network.unused["user fields"] += sum(inner.kind == "user" for inner in block.blocks)
    return [block for block in blocks if block.kind != "define"]


def _declare(network: NetworkBuilder, block: NeticaBlock) -> FileNode:
    node = FileNode(
        block.head[1], parents=block.entries("parents"), label=block.text("title"), offset=block.offset
    )
    kind = block.text("kind").upper() or "NATURE"
    if kind == "DISCONNECTED":
        raise network.error(node, f"{node.name} is a disconnected link: the file is a fragment of a network")
    if kind not in _KINDS:
        raise network.error(node, f"{node.name} is of the kind {kind[:40]}, which Ponder does not know")
    if any(delay.strip("0.") for delay in block.entries("delays")):
        raise network.error(node, f"{node.name} has time delays; dynamic networks cannot be read")
    node.kind = _KINDS[kind]
    if node.kind != "utility":
        node.levels = _levels(network, node, block) or None
        node.states = block.entries("states") or _unnamed_states(network, node, block)
    centres = (inner.text("center") for inner in block.blocks if inner.kind == "visual")
    node.position = position_of(next(centres, ""))
    return node


def _levels(network: NetworkBuilder, node: FileNode, block: NeticaBlock) -> tuple[float, ...]:
    words = block.entries("levels")
    return tuple(network.numbers(node, words, "list of levels").tolist()) if words else ()


def _unnamed_states(network: NetworkBuilder, node: FileNode, block: NeticaBlock) -> list[str]:
    titles = block.entries("statetitles")
    if titles and all(titles) and len(set(titles)) == len(titles) >= len(node.levels or ()) - 1:
        return titles
    is_continuous = block.text("discrete").upper() == "FALSE"
    if node.levels:
        return network.numbered_states(node, len(node.levels) - is_continuous, "#")
    if is_continuous:
        hint = "give it levels in Netica, and turn its equation into a table"
        raise network.error(
            node, f"{node.name} is continuous, and has no levels to divide it into states", hint
        )
    count = _INDEX.fullmatch(block.text("numstates"))
    return network.numbered_states(node, int(count[1]) if count else len(block.entries("statetitles")), "#")


def _bin_of(node: FileNode, word: str) -> int | None:
    """The state that holds a real value. A bin has its lower edge, and the highest bin its upper one too."""
    try:
        value, levels = float(word), node.levels or ()
    except ValueError:
        return None
    if len(levels) == len(node.states):
        return levels.index(value) if value in levels else None
    bins = [sorted(edges) for edges in pairwise(levels)]
    inside = [index for index, (low, high) in enumerate(bins) if low <= value < high or low == value == high]
    inside = inside or [index for index, (_, high) in enumerate(bins) if value == high]
    return inside[0] if inside and inside[0] < len(node.states) else None


def _state_of(node: FileNode, word: str) -> int | None:
    """A state given by its name, its number, or a value within it."""
    if word in node.states:
        return node.states.index(word)
    has_bins = len(node.levels or ()) == len(node.states) + 1
    number = _INDEX.fullmatch(word)
    if number and int(number[1]) < len(node.states) and (word[0] == "#" or not has_bins):
        return int(number[1])
    return _bin_of(node, word)


def _save_finding(network: NetworkBuilder, node: FileNode, block: NeticaBlock) -> None:
    if node.kind == "utility":
        return
    if "evidence" in block.fields:
        node.finding = _state_of(node, block.text("evidence"))
    elif "value" in block.fields:
        node.finding = _bin_of(node, block.text("value"))
    if node.finding is None and not block.fields.keys().isdisjoint(("evidence", "value", "likelihood")):
        network.notices.append(f"the finding saved for {node.name} is not a single state, and is left out")


def _fix_constant(network: NetworkBuilder, node: FileNode) -> None:
    if node.finding is None:
        raise network.error(node, f"the constant {node.name} is a parent, but has no value")
    node.parents = ()
    network.set_deterministic(node, [node.finding])
    node.finding = None


def _fill(network: NetworkBuilder, node: FileNode, block: NeticaBlock) -> None:
    key = "probs" if "probs" in block.fields and node.kind == "chance" else "functable"
    if key not in block.fields:
        if node.kind == "chance" and "equation" not in block.fields:
            return network.leave_unfilled(node)
        hint = "have Netica turn its equation into a table" if "equation" in block.fields else ""
        raise network.error(node, f"{node.name} has no table", hint)
    node.offset = block.fields[key].start("field")
    if (offset := _unmatched_bracket(block.fields[key])) is not None:
        raise network.error(node, f"this parenthesis in the {key} of {node.name} has no partner", "", offset)
    words, text = block.entries(key), block.fields[key]["value"]
    if "@undef" in text or "*" in text:
        raise network.error(node, f"the table of {node.name} has entries that were never filled in (@undef)")
    if node.kind == "utility":
        node.table = _utilities(network, node, block, words)
    elif key == "probs":
        _fill_probabilities(network, node, words, _IMPOSSIBLE in text)
    else:
        _fill_function(network, node, words)


def _utilities(network: NetworkBuilder, node: FileNode, block: NeticaBlock, words: list[str]) -> np.ndarray:
    levels = list(map(repr, _levels(network, node, block)))
    meanings = {f"#{index}": level for index, level in enumerate(levels)}
    meanings |= dict(zip(block.entries("states"), levels)) | {_IMPOSSIBLE: "-inf"}
    return network.numbers(node, [meanings.get(word, word) for word in words])


def _fill_probabilities(
    network: NetworkBuilder, node: FileNode, words: list[str], has_impossible: bool
) -> None:
    count, width = prod(network.parent_sizes(node)), len(node.states)
    numbers = network.numbers(
        node, ["0" if w == _IMPOSSIBLE else w for w in words] if has_impossible else words
    )
    if width > 1 and len(words) == count * (width - 1):  # old files leave out the last number of each row
        rows = numbers.reshape(count, width - 1)
        # Rounding keeps the complement the decimal that it is: 1 - 0.8 is 0.2.
        with np.errstate(all="ignore"):
            rest = np.round(1 - rows.sum(axis=1, keepdims=True), 15)
        numbers = np.hstack([rows, np.maximum(rest, 0)])
    network.check_count(node, numbers.size, count * width)
    node.table = numbers
    if has_impossible:
        _spread_impossible(network, node, numbers, words)


def _fill_function(network: NetworkBuilder, node: FileNode, words: list[str]) -> None:
    network.reserve(node, len(set(words)) * len(node.states))  # the work of looking the states up
    states = {word: 0 if word == _IMPOSSIBLE else _state_of(node, word) for word in dict.fromkeys(words)}
    for word, state in states.items():
        if state is None or not node.states:
            raise network.error(
                node, f"the table of {node.name} holds {word[:40]!r}, which is none of its states"
            )
    table = network.set_deterministic(node, [states[word] or 0 for word in words])
    if _IMPOSSIBLE in states:
        _spread_impossible(network, node, table, words)


def _spread_impossible(network: NetworkBuilder, node: FileNode, table: np.ndarray, words: list[str]) -> None:
    """A row marked impossible is never reached, so any distribution serves."""
    rows = table.reshape(-1, len(node.states))
    marked = np.array([word == _IMPOSSIBLE for word in words]).reshape(len(rows), -1)
    rows[marked.all(axis=1)] = 1 / len(node.states)
    if marked.all(axis=1).any():
        network.notices.append(
            f"rows of {node.name} are marked as never reached (@imposs), and were made uniform"
        )
