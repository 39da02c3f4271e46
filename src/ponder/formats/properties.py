"""Free-form properties of nodes, and the one in which Ponder saves what a format has no place for.

That one is named `ponder`. Its values are percent-encoded, so that every format carries it as it is:
`name:2nd%20reading&state:very%20low&state:high&level:0&level:1.5`. Unknown keys are ignored.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from urllib.parse import quote, unquote, urlencode

from ponder.errors import listing
from ponder.formats.network import FileNode, NetworkBuilder
from ponder.formats.tokens import identifier, number_text, position_of, unquoted, whole_position

_SETTING = re.compile(r"\s*(\w*)\s*=?(.*)", re.S)


def setting_of(text: str) -> tuple[str, str]:
    """The key and the value of `key = value`."""
    setting = _SETTING.match(text)
    return (setting[1].lower(), unquoted(setting[2].strip())) if setting else ("", "")


def apply_property(network: NetworkBuilder, node: FileNode, text: str) -> None:
    key, value = setting_of(text)
    if key == "position":
        node.position = node.position or position_of(value)
    elif key == "label":
        node.label = value
    elif key == "observed" and value in node.states:  # JavaBayes' saved finding
        node.finding = node.states.index(value)
    elif key == "ponder":
        apply_annotation(network, node, value)
    else:
        network.unused["properties"] += 1


def apply_annotation(network: NetworkBuilder, node: FileNode, annotation: str) -> None:
    values: dict[str, list[str]] = {}
    for pair in annotation.split("&"):
        key, _, text = pair.partition(":")
        values.setdefault(key, []).append(unquote(text) if "%" in text else text)
    if "name" in values:
        node.alias_of = values["name"][0], values.get("state", ())
    if "label" in values:
        node.label = values["label"][0]
    if "position" in values:
        node.position = position_of(values["position"][0])
    if "level" in values:
        node.levels = tuple(network.numbers(node, values["level"], "list of levels").tolist())
    whole = {key: int(text) for key, (text, *_) in values.items() if text.isdecimal() and len(text) < 10}
    node.rank, node.hidden = whole.get("rank"), "hidden" in values
    node.unseen, node.stated, node.gaps = "unseen" in values, "stated" in values, values.get("gaps", [""])[0]
    if whole.get("finding", len(node.states)) < len(node.states):
        node.finding = whole["finding"]


def _aliases(names: Sequence[str], allowed: Callable[[str], object]) -> list[str]:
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


def use_aliases(
    nodes: list[FileNode],
    allowed_name: Callable[[str], object],
    allowed_state: Callable[[str], object],
    notices: list[str],
) -> None:
    """Give each name and state that breaks the format's rules a near one that obeys them."""
    names = [node.name for node in nodes]
    aliases = dict(zip(names, _aliases(names, allowed_name)))
    for node in nodes:
        states = list(map(str, node.states))
        name, safe = aliases[node.name], _aliases(states, allowed_state)
        if name != node.name or safe != states:
            node.alias_of = node.name, states
        node.name, node.states, node.parents = name, safe, [aliases[parent] for parent in node.parents]
    if changed := [node.alias_of[0] for node in nodes if node.alias_of]:
        notices.append(
            f"the format forbids the names or states of {listing(changed, 6)}; "
            "other programs will see them changed, and Ponder reads back the originals"
        )


def annotation(node: FileNode, written: Collection[str] = ()) -> str:
    """What there is to say about a node, apart from the keys that the format has `written` in its own way.
    A position is written in whole numbers, so any other is said here too."""
    if node.position and node.position != whole_position(node.position):
        written = set(written) - {"position"}
    name, states = node.alias_of or (None, ())
    values: dict[str, object] = {
        "name": name,
        "state": states,
        "label": node.label or None,
        "position": node.position and " ".join(map(number_text, node.position)),
        "level": list(map(number_text, node.levels or ())),
        "finding": node.finding,
        "rank": node.rank,
        "hidden": 1 if node.hidden else None,
        "unseen": 1 if node.unseen else None,
        "stated": 1 if node.stated else None,
        "gaps": node.gaps or None,
    }
    kept = {key: value for key, value in values.items() if value is not None and key not in written}
    # pgmpy fails on a property with a second equals sign.
    return urlencode(kept, doseq=True, quote_via=quote, errors="replace").replace("=", ":")
