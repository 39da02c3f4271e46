"""Free-form properties of nodes, and the one in which Ponder saves what a format has no place for.

That one is named `ponder`. Its values are percent-encoded, so that every format carries it as it is:
`name:2nd%20reading&state:very%20low&state:high&level:0&level:1.5`. Unknown keys are ignored.
"""

from __future__ import annotations

import re

from ponder.formats.network import NetworkBuilder, Node
from ponder.formats.tokens import position_of, unquoted

_SETTING = re.compile(r"\s*(\w*)\s*=?(.*)", re.S)


def setting_of(text: str) -> tuple[str, str]:
    """The key and the value of `key = value`."""
    setting = _SETTING.match(text)
    return (setting[1].lower(), unquoted(setting[2].strip())) if setting else ("", "")


def apply_property(network: NetworkBuilder, node: Node, text: str) -> None:
    key, value = setting_of(text)
    if key == "position":
        node.position = position_of(value)
    elif key == "label":
        node.label = value
    elif key == "observed" and value in node.states:  # JavaBayes' saved finding
        node.finding = node.states.index(value)
    elif key == "ponder":
        apply_annotation(network, node, value)


def apply_annotation(network: NetworkBuilder, node: Node, annotation: str) -> None:
    from urllib.parse import unquote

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
    if whole.get("finding", len(node.states)) < len(node.states):
        node.finding = whole["finding"]
