"""A GeNIe file with a model's edits made in it, and everything else as it was."""

from __future__ import annotations

from graphlib import TopologicalSorter
from xml.etree.ElementTree import Element, fromstring, indent, tostring

from ponder.errors import listing
from ponder.formats.network import FileNode
from ponder.formats.revisions import Counterpart
from ponder.formats.tokens import position_of, whole_position

_NUMBERS = ("probabilities", "resultingstates", "strengths", "parameters", "utilities")
_MENTIONS = ("node", "parent", "child")  # attributes that name a node, as in saved cases and comments on arcs


def revised(
    root: Element,
    written: str,
    nodes: list[FileNode],
    before: dict[str, Counterpart],
    in_order: bool,
    notices: list[str],
) -> str:
    """`written` is the XDSL of the `nodes` alone. Unless the file's tables are `in_order`, none is kept."""
    fresh = fromstring(written)
    section, genie = _part(root, "nodes"), _part(_part(root, "extensions"), "genie")
    new_genie = _part(_part(fresh, "extensions"), "genie")
    genie.attrib = new_genie.attrib | genie.attrib | ({} if in_order else {"app": "Ponder"})
    elements = {element.get("id", ""): element for element in section if isinstance(element.tag, str)}
    old = {counterpart.id: (name, counterpart) for name, counterpart in before.items()}
    sums = [name for name, element in elements.items() if element.tag == "mau"]
    terms = {word for name in sums for word in _words(elements[name], "parents")}.difference(sums)
    if sums and not (in_order and all(name in old and old[name][1].same_numbers for name in terms)):
        notices.append(f"the utilities are multiplied by their weights, in place of {listing(sums)}")
        before = {name: c._replace(same_numbers=False) if c.id in terms else c for name, c in before.items()}
        sums = []
    names = {name: name for name in sums} | {name: now for name, (now, _) in old.items()}
    states = {node.name: list(map(str, node.states)) for node in nodes}
    renamed = {c.id: _new_names(c.states, states[name]) for name, c in before.items()}
    links = {(parent, node.name) for node in nodes for parent in node.parents}
    links |= {(names[parent], name) for name in sums for parent in _words(elements[name], "parents")}
    looks = {element.get("id"): element for element in genie.iter("node")}
    if lost := _follow_names(root, section, names, renamed, links):
        notices.append(
            f"left behind with the variables, states or links that they were about: {listing(lost)}"
        )
    section[:] = [
        element for element in section if not isinstance(element.tag, str) or element.get("id") in names
    ]
    for node, element, look in zip(nodes, _part(fresh, "nodes"), new_genie):
        counterpart = before.get(node.name)
        if counterpart is None:
            section.append(element)
        else:
            keep = in_order and counterpart.same_numbers and counterpart.is_normalised
            _revise(elements[counterpart.id], element, renamed[counterpart.id], keep)
        if counterpart and counterpart.id in looks:
            _revise_look(looks[counterpart.id], look, node, counterpart)
        else:
            genie.append(look)
    for name in sums:
        _part(elements[name], "parents").text = " ".join(
            map(names.__getitem__, _words(elements[name], "parents"))
        )
    _parents_first(section)
    indent(root, "\t")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _new_names(old: list[str], new: list[str]) -> dict[str, str]:
    """States keep their places, unless some came or went. One that went has an empty name."""
    return dict(zip(old, new if len(old) == len(new) else (name if name in new else "" for name in old)))


def _part(element: Element, tag: str) -> Element:
    """The child with that tag, which is added if there is none."""
    if (found := element.find(tag)) is None:
        element.append(found := Element(tag))
    return found


def _words(element: Element, tag: str) -> list[str]:
    part = element.find(tag)
    return [] if part is None else "".join([part.text or "", *(inner.tail or "" for inner in part)]).split()


def _follow_names(
    root: Element,
    section: Element,
    names: dict[str, str],
    states: dict[str, dict[str, str]],
    links: set[tuple[str, str]],
) -> list[str]:
    """Outside the `section` of nodes, rename what mentions a node. Return what went with a node or a link."""
    lost = []
    for owner in [inner for part in root if part is not section for inner in part.iter()]:
        for element in list(owner):
            keys = ["id"] if element.tag == "node" else [key for key in _MENTIONS if key in element.attrib]
            mentioned, parents = [element.get(key, "") for key in keys], _words(element, "parents")
            now = [names.get(name, "") for name in (*mentioned, *parents)]
            state = states.get(mentioned[0], {}).get(element.get("state", "")) if mentioned else None
            if "" in (*now, state) or (keys == ["parent", "child"] and (now[0], now[1]) not in links):
                owner.remove(element)
                if element.find("position") is None:
                    lost.append(f"<{element.tag}> of {mentioned[0]} in <{owner.tag}>")
                continue
            element.attrib.update(zip(keys, now))
            if parents:
                _part(element, "parents").text = " ".join(now[len(keys) :])
            if state:
                element.set("state", state)
    return lost


def _revise(element: Element, fresh: Element, states: dict[str, str], keep_numbers: bool) -> None:
    element.set("id", fresh.get("id", ""))
    known = dict(zip(states.values(), element.findall("state")))
    for name, state in known.items():
        state.set("id", name)
    if results := _words(element, "resultingstates"):
        _part(element, "resultingstates").text = " ".join(states[word] for word in results)
    if not keep_numbers:
        element.tag = fresh.tag
    source = element if keep_numbers else fresh
    numbers = [part for part in source if part.tag in _NUMBERS]
    others = [p for p in element if p.tag not in ("state", "parents", *_NUMBERS) and p.get("id") != "ponder"]
    listed = [known.get(state.get("id", ""), state) for state in fresh.findall("state")]
    own = [*listed, *fresh.findall("parents"), *numbers]
    element[:] = [*own, *others, *fresh.findall("property")]


def _revise_look(element: Element, fresh: Element, node: FileNode, old: Counterpart) -> None:
    if node.label != old.node.label or (not node.label and node.name != old.id):
        _part(element, "name").text = fresh.findtext("name")
    if node.position != old.node.position:
        box = fresh.findtext("position")
        if node.position and (size := _size(element)):
            left, top = whole_position((node.position[0] - size[0] / 2, node.position[1] - size[1] / 2))
            box = f"{left} {top} {left + size[0]} {top + size[1]}"
        _part(element, "position").text = box


def _size(look: Element) -> tuple[int, int] | None:
    """The width and height of a node's box, which stay as they are when it moves."""
    words = _words(look, "position")
    near, far = position_of(" ".join(words[:2])), position_of(" ".join(words[2:]))
    return whole_position((far[0] - near[0], far[1] - near[1])) if near and far else None


def _parents_first(section: Element) -> None:
    """GeNIe needs each node after its parents. Nodes move only if a new link makes them."""
    places = {element.get("id"): place for place, element in enumerate(section)}
    parents = {
        at: [places[name] for name in _words(element, "parents")] for at, element in enumerate(section)
    }
    if any(parent > at for at, own in parents.items() for parent in own):
        section[:] = [section[at] for at in TopologicalSorter(parents).static_order()]
