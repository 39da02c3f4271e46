"""BIF in bnlearn's dialect, which more programs read than JavaBayes'."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from ponder.core.model import Spec
from ponder.formats.network import Node
from ponder.formats.plain_tables import Format, nodes_of
from ponder.formats.tokens import quoted
from ponder.formats.writers.names import (
    IDENTIFIER,
    annotation,
    is_plain_text,
    number,
    rows_of,
    use_aliases,
)

_DELIMITER = re.compile(r'[\s,;|(){}"]|//|/\*')
_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "default", "table")


def _is_bare(text: str) -> bool:
    return is_plain_text(text) and not _DELIMITER.search(text) and text not in _KEYWORDS


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Format("BIF"), notices)
    use_aliases(nodes, _is_bare, _is_bare, notices)
    by_name = {node.name: node for node in nodes}
    name = spec.name or "unknown"
    lines = [f"network {name if IDENTIFIER(name) else quoted(name)} {{", "}"]
    lines += (line for node in nodes for line in _variable(node))
    lines += (line for node in nodes for line in _probability(node, by_name))
    return "\n".join(lines) + "\n"


def _variable(node: Node) -> Iterator[str]:
    yield f"variable {node.name} {{"
    yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(map(str, node.states))} }};"
    if node.position:
        yield f"  property position = ({', '.join(map(number, node.position))});"
    if extra := annotation(node, written=("position",)):
        yield f'  property ponder = "{extra}";'
    yield "}"


def _probability(node: Node, by_name: dict[str, Node]) -> Iterator[str]:
    rows = rows_of(node.table, ", ")
    if node.parents:
        yield f"probability ( {node.name} | {', '.join(node.parents)} ) {{"
        keys = product(*(map(str, by_name[parent].states) for parent in node.parents))
        yield from (f"  ({', '.join(key)}) {row};" for key, row in zip(keys, rows))
    else:
        yield f"probability ( {node.name} ) {{"
        yield f"  table {rows[0]};"
    yield "}"
