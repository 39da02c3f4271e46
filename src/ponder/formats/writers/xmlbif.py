"""XMLBIF 0.3, with decisions and utilities as aGrUM has them."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from ponder.core.model import Spec
from ponder.formats.network import Node
from ponder.formats.plain_tables import Format, nodes_of
from ponder.formats.tokens import identifier
from ponder.formats.writers.names import annotation, is_plain_text, number, rows_of, use_aliases

_TYPES = {"chance": "nature", "decision": "decision", "utility": "utility"}


def _element(tag: str, text: object) -> str:
    return f"  <{tag}>{escape(str(text), quote=False)}</{tag}>"


def write(spec: Spec, notices: list[str]) -> str:
    nodes = nodes_of(spec, Format("XMLBIF", decisions=True), notices)
    use_aliases(nodes, is_plain_text, is_plain_text, notices)
    name = spec.name or "unknown"
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(_element("NAME", name if is_plain_text(name) else identifier(name)).lstrip())
    lines += (line for node in nodes for line in _variable(node))
    lines += (line for node in nodes for line in _definition(node))
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _variable(node: Node) -> Iterator[str]:
    yield f'<VARIABLE TYPE="{_TYPES[node.kind]}">'
    yield _element("NAME", node.name)
    yield from (_element("OUTCOME", state) for state in node.states or ["0"])
    if node.position:
        yield _element("PROPERTY", f"position = ({', '.join(map(number, node.position))})")
    if extra := annotation(node, written=("position",)):
        yield _element("PROPERTY", f"ponder = {extra}")
    yield "</VARIABLE>"


def _definition(node: Node) -> Iterator[str]:
    yield "<DEFINITION>"
    yield _element("FOR", node.name)
    yield from (_element("GIVEN", parent) for parent in node.parents)
    if node.table is not None:
        yield f"  <TABLE>{' '.join(rows_of(node.table))}</TABLE>"
    yield "</DEFINITION>"
