"""A model as the page needs it, and as a file."""

from __future__ import annotations

from base64 import b64encode
from typing import Any

from ponder import examples, formats
from ponder.core.expressions import show_name, show_value, state_label
from ponder.core.model import Spec, Variable
from ponder.errors import ModelError, TooLarge, listing
from ponder.limits import MAX_EDITED_CELLS, MAX_EDITED_CHARACTERS
from ponder.render.networks import Readings, draw_network
from ponder.render.networks.diagram import role_of, visible_sources
from ponder.toolbox.registry import METHODS
from ponder.web.jobs.open_model import Bench
from ponder.web.jobs.ponds import scene_of

_FIRST_EXAMPLE = "asia"


def start(model: dict[str, str] | None) -> dict[str, Any]:
    return {
        "model": model,
        "examples": examples.names(),
        "first_example": _FIRST_EXAMPLE,
        "methods": list(METHODS),
        "formats": [*formats.writable(), "svg", "png"],
    }


def describe(bench: Bench) -> dict[str, Any]:
    model, spec = bench.model, bench.model.spec
    try:
        picture = {"drawing": draw_network(model.diagram, Readings()).svg}
    except TooLarge as error:
        picture = {"undrawn": f"Not drawn: {error.message}. Search, evidence and questions still work."}
    return {
        "id": bench.id,
        "variables": [_variable(spec, variable) for variable in spec.visible],
        "observations": [listing(spec.observations)] if spec.observations else [],
        "saved_findings": [{"name": n, "is": state_label(state)} for n, state in spec.saved_findings.items()],
        "questions": spec.questions,
        "notices": spec.notices,
        "text": _text(spec),
        "pond": scene_of(model),
        **picture,
    }


def _variable(spec: Spec, variable: Variable) -> dict[str, Any]:
    return {
        "name": variable.name,
        "written": show_name(variable.name),
        "label": variable.label,
        "kind": variable.kind,
        "role": role_of(variable),
        "states": list(variable.index_by_label),
        "written_states": [show_value(state) for state in variable.states],
        "true_state": None if variable.true_state is None else state_label(variable.true_state),
        "parents": visible_sources(spec, variable.parents),
    }


def _text(spec: Spec) -> str | None:
    if spec.source or not spec.variables:
        return spec.source if len(spec.source) <= MAX_EDITED_CHARACTERS else None
    cpds = {id(cpd): cpd for cpd in [*spec.potentials, *(variable.cpd for variable in spec.variables)]}
    if sum(cpd.weights.size for cpd in cpds.values() if hasattr(cpd, "weights")) > MAX_EDITED_CELLS:
        return None
    try:
        return formats.to_text(spec, "prob")
    except ModelError:
        return None


def export(bench: Bench, format: str, given: list[str]) -> dict[str, str]:
    """The model in a file format, or its drawing under the evidence."""
    if format not in ("svg", "png"):
        return {"text": formats.to_text(bench.model.spec, format)}
    picture = bench.model.draw(bench.premise(given))
    return {"text": picture.svg} if format == "svg" else {"base64": b64encode(picture.png()).decode()}
