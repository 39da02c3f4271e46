"""BIF. It is read as bnlearn writes it (bare names, keyed rows) and as JavaBayes does (quoted names, one
`table`), and written in bnlearn's dialect, which more programs read.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product, starmap

from ponder.core.model import Spec
from ponder.formats.keyed import KeyedRows
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.plain_tables import Capabilities, nodes_of
from ponder.formats.properties import annotation, apply_property, setting_of, use_aliases
from ponder.formats.registry import ModelFile
from ponder.formats.tokens import (
    IDENTIFIER,
    IN_BRACES,
    SPACED_NAME,
    STRING,
    Scanner,
    is_plain_text,
    names_of,
    pattern,
    quoted,
    rows_of,
    unquoted,
    whole_position,
    without_comments,
)

_IN_BRACKETS = rf'(?:[^()"{{}};]++|{STRING})*+'

_BLOCK = pattern(
    rf"variable\b\s*+(?P<variable>{SPACED_NAME})\s*+\{{"
    rf"|probability\s*+\((?P<family>{_IN_BRACKETS})\)\s*+\{{"
    rf"|network\b(?P<network>{IN_BRACES})\{{"
)
_CLOSE = pattern(r"\}(?:\s*+;)?")
# The variable's closing brace usually follows at once, and is then taken too.
_TYPE = pattern(
    rf"type\s++discrete\s*+(?:\[\s*+(\d{{1,18}})\s*+\])?\s*+\{{({IN_BRACES})\}}(?:\s*+;)?(\s*+\}}(?:\s*+;)?)?"
)
_OTHER_TYPE = pattern(r"type\s++(?!discrete)(\w+)")
# Free text up to a semicolon. Where that was forgotten, up to the line that starts the next item.
_PROPERTY = pattern(
    rf'property\b((?:[^;"\n{{}}]++|{STRING}|\{{[^{{}}\n]*+\}}'
    r"|\n\s*+(?!(?:property|type|table|default)\b|\())*+);?"
)
_ROW = pattern(rf"(?:(table|default)\b|\(({_IN_BRACKETS})\))([^;{{}}()]*+)(?:;|(?=\}}))")
_ONLY_ROW = re.compile(r"\s*+table\s([^;{}()]*+);\s*+")  # the usual table of a variable without parents
_BODY = re.compile(rf"(?:{IN_BRACES}|\{{[^{{}}\n]*+\}})*+")
_STATES = re.compile(r'discrete\s*+\[[\s\d]*+\]\s*+\{([^{}"]*+)\}')
_INTERVAL = re.compile(rf"{STRING}|\([^][(),\"]++,[^][(),\"]++\]|\[[^][(),\"]++,[^][(),\"]++[])]")
_WORD = re.compile(r"\w+").fullmatch  # all that bnlearn takes for a name
_DELIMITER = re.compile(r'[\s,;|(){}"]|//|/\*')
_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "default", "table")


def _with_quoted_intervals(text: str) -> str:
    """pgmpy writes the states of `pandas.cut`, such as `(0, 5]`, bare."""
    lists = (states for states in _STATES.findall(text) if "[" in states or "(" in states)
    intervals = {interval for states in lists for interval in _INTERVAL.findall(states)}
    return _INTERVAL.sub(lambda m: f'"{m[0]}"' if m[0] in intervals else m[0], text) if intervals else text


def read(file: ModelFile) -> Spec:
    scanner = Scanner(_with_quoted_intervals(without_comments(file.text, "//")))
    network = NetworkBuilder(file, scanner.text)
    heads, bodies, states = [], [], {}
    while block := scanner.accept(_BLOCK):
        offset = block.start(block.lastgroup or 0)
        if block.lastgroup == "variable":
            node = network.add(FileNode(unquoted(block["variable"]), offset=offset))
            states[node.name] = _read_variable(scanner, node, network)
        elif block.lastgroup == "family":
            heads.append((block["family"], offset))
            bodies.append(_skip_body(scanner, block["family"].partition("|")[0].strip()))
        else:
            network.name = unquoted(block["network"].strip())
            while scanner.accept(_PROPERTY):
                network.unused["properties"] += 1
            scanner.expect(_CLOSE, "a property or '}'")
    if not scanner.at_end():
        raise scanner.unexpected("'variable NAME {' or 'probability ( NAMES ) {'")
    for node, body in zip(network.attach(starmap(network.family, heads)), bodies):
        labels = [states[parent.name] for parent in network.parents_of(node)]
        _read_table(scanner, KeyedRows(network, node, labels), body)
    return network.spec()


def _read_variable(scanner: Scanner, node: FileNode, network: NetworkBuilder) -> list[str]:
    """Fill in the node, and return its states."""
    states: list[str] = []
    properties = []
    while True:
        if not node.states and (declared := scanner.accept(_TYPE)):
            node.states = states = names_of(declared[2], int(declared[1] or 0))
            network.note_declared_size(node, declared[1])
            if declared[3]:
                break
        elif scanner.accept(_CLOSE):
            break
        elif found := scanner.accept(_PROPERTY):
            properties.append(unquoted(found[1].strip()))
        elif other := scanner.accept(_OTHER_TYPE):
            raise network.error(node, f"{node.name} is {other[1]}; only discrete variables can be read")
        else:
            raise scanner.unexpected(
                f"'type discrete [ N ] {{ STATES }};', a property or '}}' in {node.name}"
            )
    for text in properties:
        apply_property(network, node, text)
    return states


def _skip_body(scanner: Scanner, name: str) -> slice:
    """Where a table stands. It is read once all the variables are known."""
    start, end = scanner.offset, scanner.text.find("}", scanner.offset)
    if end >= 0 and scanner.text.find('"', start, end) == scanner.text.find("{", start, end) == -1:
        scanner.offset = end
    else:
        end = scanner.expect(_BODY, "a table").end()
    scanner.expect(_CLOSE, f"'}}' after the table of {name}")
    return slice(start, end)


def _read_table(scanner: Scanner, rows: KeyedRows, body: slice) -> None:
    node, network = rows.node, rows.network
    if rows.labels and rows.read_plain(scanner.text[body]):
        return
    if not rows.labels and (row := _ONLY_ROW.fullmatch(scanner.text, body.start, body.stop)):
        node.table = network.numbers(node, row[1].replace(",", " ").split())
        return
    scanner.offset = body.start
    while not scanner.accept(_CLOSE):
        offset = scanner.next_offset()
        if found := scanner.accept(_PROPERTY):
            _refuse_function(node, unquoted(found[1].strip()), network, offset)
            network.unused["properties"] += 1
            continue
        word, key, numbers = scanner.expect(_ROW, f"a row of {node.name} that ends in ';'").groups()
        is_whole = word is not None and word.lower() == "table"
        if node.table is not None or (is_whole and rows.rows):
            raise scanner.error(f"{node.name} has both a whole table and further rows", offset)
        if is_whole:
            network.set_child_slowest(node, network.numbers(node, numbers.replace(",", " ").split()))
        else:
            rows.add(key, numbers, offset)
    if node.table is None:
        rows.finish()


def _refuse_function(node: FileNode, text: str, network: NetworkBuilder, offset: int) -> None:
    if setting_of(text)[0] == "function":
        raise network.error(
            node,
            f"{node.name} has 'property {text[:40]}': its rows are those of a sparse noisy-MAX gate, "
            "and the file does not say whether they include the leak",
            "save the network with full tables, or as XDSL",
            offset,
        )


def _is_bare(text: str) -> bool:
    return is_plain_text(text) and not _DELIMITER.search(text) and text not in _KEYWORDS


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Capabilities("BIF"), notices)
    use_aliases(nodes, lambda name: _WORD(name) and _is_bare(name), _is_bare, notices)
    by_name = {node.name: node for node in nodes}
    name = spec.name or "unknown"
    lines = [f"network {name if IDENTIFIER(name) else quoted(name)} {{", "}"]
    lines += (line for node in nodes for line in _variable(node))
    lines += (line for node in nodes for line in _probability(node, by_name))
    return "\n".join(lines) + "\n"


def _variable(node: FileNode) -> Iterator[str]:
    yield f"variable {node.name} {{"
    yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(map(str, node.states))} }};"
    if node.position:
        yield f"  property position = {whole_position(node.position)};"
    if extra := annotation(node, written=("position",)):
        yield f'  property ponder = "{extra}";'
    yield "}"


def _probability(node: FileNode, by_name: dict[str, FileNode]) -> Iterator[str]:
    rows = rows_of(node.table, ", ")
    if node.parents:
        yield f"probability ( {node.name} | {', '.join(node.parents)} ) {{"
        keys = product(*(map(str, by_name[parent].states) for parent in node.parents))
        yield from (f"  ({', '.join(key)}) {row};" for key, row in zip(keys, rows))
    else:
        yield f"probability ( {node.name} ) {{"
        yield f"  table {rows[0]};"
    yield "}"
