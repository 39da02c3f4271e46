"""Edits of a model. Each gives the text of the new model, and the server changes nothing that it holds."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ponder import Model
from ponder.analysis.edit.positions import with_positions
from ponder.analysis.edit.renaming import Renaming
from ponder.analysis.edit.tables import table_of
from ponder.core.expressions import show_name
from ponder.core.model import exactly
from ponder.errors import ModelError, PonderError, listing
from ponder.formats.registry import format_of
from ponder.render.networks import Diagram
from ponder.render.networks.layout import Point, settled, vacancy
from ponder.render.networks.nodes import Board, Node
from ponder.runtime.text import decode, unpack
from ponder.web.jobs.models import OpenModel
from ponder.web.jobs.rows import cell_text, read_row

_KEPT_FORMATS = ("bif", "xmlbif", "net", "xdsl")


def rewritten(
    opened: OpenModel, edited: Model, given: list[str], renaming: Renaming | None = None
) -> dict[str, object]:
    """The reply to every edit."""
    spec, source = edited.spec, opened.source
    format = "prob" if spec.source else format_of(decode(unpack(source.data)), source.name)
    if format not in _KEPT_FORMATS:
        format = "net" if spec.unfilled else "prob"  # only NET can leave a table out
    notices = [notice for notice in spec.notices if notice not in opened.model.spec.notices]
    if spec.original.unused and spec.original.format != format:
        notices.append(f"left behind from the original: {listing(spec.original.unused)}")
    findings = [_finding(text, opened.model, edited, renaming) for text in given]
    if lost := [text for text, now in zip(given, findings) if now is None]:
        notices.append(f"these findings no longer fit the model: {listing(lost)}")
    return {"text": edited.to_text(format), "format": format, "notices": notices, "given": findings}


def _finding(text: str, before: Model, edited: Model, renaming: Renaming | None) -> str | None:
    """The finding in the words of the edited model, or None if it no longer fits."""
    with suppress(PonderError):
        premise = before.premise(text)
        if renaming and (renamed := renaming.premise(premise)) != premise:
            text = str(renamed)
        edited.premise(text)
        return text
    return None


def table(opened: OpenModel, variable: str, given: list[str]) -> dict[str, object]:
    spec = opened.model.spec
    own = spec.variable(variable)
    found = table_of(spec, own.name)
    numbers = found.fractions if found.weights.dtype == object else found.probabilities
    return {
        "parents": [{"name": name, "states": list(spec[name].index_by_label)} for name in found.parents],
        "states": list(own.index_by_label),
        "rows": [list(map(cell_text, row)) for row in numbers.reshape(-1, len(own.states)).tolist()],
    }


def with_rows(
    opened: OpenModel, variable: str, rows: dict[int, list[str | None]], mend: str | None, given: list[str]
) -> dict[str, object]:
    """The rows that are distributions go into the table, and each of the others gets a reason."""
    model, own = opened.model, opened.model.spec.variable(variable)
    before = table_of(model.spec, own.name)
    is_exact = before.weights.dtype == object and not before.rounded
    numbers = (before.fractions if is_exact else before.probabilities).reshape(-1, len(own.states))
    sound, faults = {}, {}
    for at, cells in rows.items():
        if not 0 <= at < len(numbers):
            raise ModelError(f"the table of {show_name(own.name)} has no row {at}")
        try:
            sound[at] = read_row(cells, list(map(exactly, numbers[at].tolist())), mend)
        except ModelError as error:
            faults[at] = error.message
    # A text can hold a fraction such as 1/3, which a float would round.
    needs_fractions = any(exactly(float(number)) != number for row in sound.values() for number in row)
    numbers = numbers.astype(object if is_exact or (needs_fractions and model.spec.source) else float)
    for at, row in sound.items():
        numbers[at] = row
    edited = model.with_table(own.name, numbers) if sound else model
    reply = {"rows": {at: list(map(cell_text, row)) for at, row in sound.items()}, "faults": faults}
    return reply | ({} if edited.spec is model.spec else rewritten(opened, edited, given))


def with_link(opened: OpenModel, parent: str, child: str, given: list[str]) -> dict[str, object]:
    return rewritten(opened, opened.model.with_link(parent, child), given)


def without_link(opened: OpenModel, parent: str, child: str, given: list[str]) -> dict[str, object]:
    return rewritten(opened, opened.model.without_link(parent, child), given)


def with_variable(
    opened: OpenModel, variable: str, states: list[str], position: Point | None, given: list[str]
) -> dict[str, object]:
    """A layout that has positions keeps them. Any other is made afresh, unless the new card is given one."""
    model, edited = opened.model, opened.model.with_variable(variable, states=states)
    if variable not in edited.spec.by_name:
        raise ModelError("a name cannot have a bar in it, or spaces around it")
    if position or any(one.position for one in model.spec.variables):
        edited = _arranged(edited, model.diagram, (variable, False), position)
    return rewritten(opened, edited, given)


def without_variable(opened: OpenModel, variable: str, given: list[str]) -> dict[str, object]:
    return rewritten(opened, opened.model.without_variable(variable), given)


def with_state(opened: OpenModel, variable: str, state: str, given: list[str]) -> dict[str, object]:
    return rewritten(opened, opened.model.with_state(variable, state), given)


def without_state(opened: OpenModel, variable: str, state: str, given: list[str]) -> dict[str, object]:
    return rewritten(opened, opened.model.without_state(variable, state), given)


def renamed(
    opened: OpenModel, variable: str, name: str | None, states: Mapping[object, object], given: list[str]
) -> dict[str, object]:
    names, changes = {variable: name} if name else {}, {variable: states} if states else {}
    edited = opened.model.renamed(names, states=changes)
    return rewritten(opened, edited, given, Renaming(opened.model.spec, names, changes))


def move(opened: OpenModel, node: int, position: Point, given: list[str]) -> dict[str, object]:
    """Every other node gets the position at which it is drawn, so that only this one moves."""
    opened.model.spec.require_an_end("moving its cards")
    diagram = opened.model.diagram
    if not 0 <= node < len(diagram.nodes):
        raise ModelError(f"the drawing has no node {node}")
    key = _key(diagram.nodes[node])
    edited = _arranged(opened.model, diagram, key, position)
    if not edited.diagram.nodes[node].position:
        raise ModelError(f"{key[0]} follows its parents, since only a utility with a table has a position")
    return rewritten(opened, edited, given)


def _key(node: Node) -> tuple[str, bool]:
    """The name of what holds a node's position, and whether that is a utility."""
    return (node.first.name, False) if isinstance(node, Board) else (node.name, node.role == "utility")


def _arranged(model: Model, drawn: Diagram, moved: tuple[str, bool], position: Point | None) -> Model:
    """The model with its nodes where they are `drawn`, but for one, which goes as near a position as it
    can."""
    diagram = model.diagram
    keys = list(map(_key, diagram.nodes))
    others = {key: box for key, box in zip(map(_key, drawn.nodes), drawn.layout.boxes) if key != moved}
    known = {number: others[key].position for number, key in enumerate(keys) if key in others}
    if position:
        number = keys.index(moved)
        known[number] = vacancy(position, diagram.sizes[number], list(others.values()))
    boxes = dict(zip(keys, settled(diagram.sizes, list(diagram.links), known).boxes))
    variables = {name: box.position for (name, is_utility), box in boxes.items() if not is_utility}
    utilities = {name: box.position for (name, is_utility), box in boxes.items() if is_utility}
    return Model(with_positions(model.spec, variables, utilities))
