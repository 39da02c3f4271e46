"""The DSC format of Microsoft's MSBN, as bnlearn writes it. Rows are keyed by the parents' state numbers."""

from __future__ import annotations

import re

from ponder.core.model import Spec
from ponder.formats.keyed import KeyedRows
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import (
    IN_BRACES,
    SPACED_NAME,
    STRING,
    Scanner,
    names_of,
    pattern,
    position_of,
    unquoted,
    without_comments,
)

_HEADER = pattern(rf'(?:belief\s++)?network\b[ \t]*+({STRING}|[^\s{{"]*+)(?:\s*+\{{{IN_BRACES}\}})?')
_BLOCK = pattern(
    rf"node\s++(?P<node>{SPACED_NAME})\s*+\{{"
    rf"|probability\s*+\((?P<family>[^(){{}}]*+)\)\s*+\{{(?P<body>{IN_BRACES})\}}"
    rf"|(?P<properties>properties)\s*+\{{{IN_BRACES}\}}"
)
_TYPE = pattern(
    rf"type\s*+[:=]\s*+discrete\s*+\[\s*+(\d{{1,18}})\s*+\](?:\s*+=?\s*+\{{({IN_BRACES})\}})?\s*+;"
)
_ATTRIBUTE = pattern(rf'(?!type\b)(\w++)\s*+[:=]((?:[^;"{{}}]++|{STRING})*+);')
_CLOSE = pattern(r"\}")
_ROW = pattern(r"(?:(default)\s*+[:=]|\(([^()]*+)\)\s*+[:=])?([^;{}():]*+);")
_FUNCTION = pattern(r"function\s*+[:=]\s*+(\w+)")


def read(file: ModelFile) -> Spec:
    scanner = Scanner(without_comments(file.text, "//"))
    network = NetworkBuilder(file, scanner.text)
    if header := scanner.accept(_HEADER):
        network.name = unquoted(header[1])
    blocks = []
    while block := scanner.accept(_BLOCK):
        if block["node"]:
            _read_node(
                scanner, network, network.add(FileNode(unquoted(block["node"]), offset=block.start("node")))
            )
        elif not block["properties"]:
            blocks.append(block)
    if not scanner.at_end():
        raise scanner.unexpected("'node NAME { ... }' or 'probability ( NAMES ) { ... }'")
    families = [network.family(block["family"], block.start("family")) for block in blocks]
    numerals = list(map(str, range(max((len(node.states) for node in network.nodes.values()), default=0))))
    for node, block in zip(network.attach(families), blocks):
        labels = [numerals[: len(parent.states)] for parent in network.parents_of(node)]
        _read_table(scanner, KeyedRows(network, node, labels), block)
    return network.spec()


def _read_node(scanner: Scanner, network: NetworkBuilder, node: FileNode) -> None:
    while not scanner.accept(_CLOSE):
        if not node.states and (declared := scanner.accept(_TYPE)):
            count = int(declared[1])
            node.states = (
                names_of(declared[2], count) if declared[2] else network.numbered_states(node, count)
            )
            network.note_declared_size(node, declared[1])
            continue
        wanted = f"'type : discrete [ N ] = {{ STATES }};', 'NAME : VALUE;' or '}}' in {node.name}"
        key, value = scanner.expect(_ATTRIBUTE, wanted).groups()
        if key.lower() == "name":
            node.label = unquoted(value.strip())
        elif key.lower() == "position":
            node.position = position_of(value)
        else:
            network.unused["properties"] += 1


def _read_table(scanner: Scanner, rows: KeyedRows, block: re.Match[str]) -> None:
    if rows.read_plain(block["body"].replace(":", " ") if rows.labels else f"(){block['body']}"):
        return
    name = rows.node.name
    scanner.offset = block.start("body")
    while not scanner.accept(_CLOSE):
        offset = scanner.next_offset()
        if gate := scanner.accept(_FUNCTION):
            raise scanner.error(f"{name} is a '{gate[1]}' gate, which cannot be read from DSC", offset)
        default, key, numbers = scanner.expect(_ROW, f"a row of {name} that ends in ';'").groups()
        rows.add(None if default else key or "", numbers, offset)
    rows.finish()
