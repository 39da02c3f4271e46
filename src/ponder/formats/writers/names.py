"""Names that a format forbids, numbers to the last bit, and the `ponder` property of `formats.properties`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from urllib.parse import quote, urlencode

import numpy as np

from ponder.errors import listing
from ponder.formats.network import Node
from ponder.formats.tokens import identifier

Rule = Callable[[str], object]

IDENTIFIER: Rule = re.compile(r"[A-Za-z_]\w*", re.A).fullmatch


def is_plain_text(text: str) -> bool:
    return text.isprintable() and text == text.strip() and text != ""


def _aliases(names: Sequence[str], allowed: Rule) -> list[str]:
    taken = {name for name in names if allowed(name)}
    aliases = []
    for index, name in enumerate(names):
        alias = name
        if not allowed(name):
            alias = identifier(name)
            while alias in taken or not allowed(alias):
                alias += f"_{index}"
            taken.add(alias)
        aliases.append(alias)
    return aliases


def use_aliases(nodes: list[Node], allowed_name: Rule, allowed_state: Rule, notices: list[str]) -> None:
    """Give each name and state that breaks the format's rules a near one that keeps them."""
    names = [node.name for node in nodes]
    aliases = dict(zip(names, _aliases(names, allowed_name)))
    for node in nodes:
        states = list(map(str, node.states))
        name, spelt = aliases[node.name], _aliases(states, allowed_state)
        if name != node.name or spelt != states:
            node.alias_of = node.name, states
        node.name, node.states, node.parents = name, spelt, [aliases[parent] for parent in node.parents]
    if changed := [node.alias_of[0] for node in nodes if node.alias_of]:
        notices.append(
            f"the format forbids the names or states of {listing(changed, 6)}; "
            "other programs will see them respelt, and Ponder reads back the originals"
        )


def annotation(node: Node, written: Collection[str] = ()) -> str:
    """What there is to say about a node, apart from the keys that the format has `written` in its own way."""
    name, states = node.alias_of or (None, ())
    values: dict[str, object] = {
        "name": name,
        "state": states,
        "label": node.label or None,
        "position": node.position and " ".join(map(number, node.position)),
        "level": list(map(number, node.levels or ())),
        "finding": node.finding,
        "rank": node.rank,
        "hidden": 1 if node.hidden else None,
    }
    kept = {key: value for key, value in values.items() if value is not None and key not in written}
    # pgmpy fails on a property with a second equals sign.
    return urlencode(kept, doseq=True, quote_via=quote, errors="replace").replace("=", ":")


def number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def rows_of(table: np.ndarray | None, separator: str = " ") -> list[str]:
    """The text of each row, which runs along the last axis."""
    if table is None:
        return []
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1).tolist()
    return [separator.join(map(repr, row)) for row in rows]
