"""Hugin's NET language."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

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

_KEYWORDS = {"chance": "node", "decision": "decision", "utility": "utility"}


def _is_string(text: str) -> bool:
    """Programs disagree about escapes."""
    return is_plain_text(text) and '"' not in text and "\\" not in text


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Format("NET", decisions=True), notices)
    use_aliases(nodes, IDENTIFIER, _is_string, notices)
    lines = ["net", "{", f"  name = {quoted(spec.name)};", "}"]
    lines += (line for node in nodes for line in _node(node))
    lines += (line for node in nodes for line in _potential(node))
    return "\n".join(lines) + "\n"


def _node(node: Node) -> Iterator[str]:
    written = ["position"]
    yield from (f"{_KEYWORDS[node.kind]} {node.name}", "{")
    if node.states:
        yield f"  states = ({' '.join(quoted(str(state)) for state in node.states)});"
    if _is_string(node.label):
        written.append("label")
        yield f"  label = {quoted(node.label)};"
    if node.position:
        yield f"  position = ({number(node.position[0])} {number(0.0 - node.position[1])});"
    # Hugin takes only values that rise.
    if node.levels and np.isfinite(node.levels).all() and (np.diff(node.levels) > 0).all():
        written.append("level")
        yield f"  subtype = {'number' if len(node.levels) == len(node.states) else 'interval'};"
        yield f"  state_values = ({' '.join(map(number, node.levels))});"
    if extra := annotation(node, written):
        yield f'  ponder = "{extra}";'
    yield "}"


def _potential(node: Node) -> Iterator[str]:
    given = f" | {' '.join(node.parents)}" if node.parents else ""
    yield from (f"potential ({node.name}{given})", "{")
    if node.table is not None:
        groups = [f"({row})" for row in rows_of(node.table)]
        for size in reversed(node.table.shape[:-1]):
            groups = ["(" + "\n    ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
        yield f"  data = {groups[0]};"
    yield "}"
