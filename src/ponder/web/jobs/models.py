"""A model that is open in a worker, and the forms in which the page gets it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import ponder
from ponder import examples, formats
from ponder.core.expressions import NOTHING, Premise, show_name, show_value, state_label
from ponder.core.model import Spec, Variable
from ponder.errors import ModelError, PonderError, QuestionError, TooLarge, listing
from ponder.language.functions import FUNCTIONS
from ponder.language.parser import HEADS
from ponder.language.values import NUMBERS
from ponder.limits import MAX_EDITED_CELLS, MAX_EDITED_CHARACTERS
from ponder.render.networks import Readings, draw_network
from ponder.render.networks.diagram import role_of
from ponder.toolbox.registry import METHODS
from ponder.web.jobs.first_steps import first_readings, first_steps
from ponder.web.jobs.scenes import describe_pond
from ponder.web.replies import Upload

_FIRST_EXAMPLE = "asia"


class OpenModel:
    def __init__(self, source: Upload) -> None:
        self.id = source.id
        self.source = source
        self.model = ponder.Model.from_bytes(source.data, source.name)

    @cached_property
    def log_normaliser(self) -> float:
        """The logarithm of the partition function, with the model's own observations."""
        return self.model.solver.weight(NOTHING).log

    @cached_property
    def drawn(self) -> ponder.Model:
        """The model whose variables the page shows."""
        return first_steps(self.model) if self.model.spec.process else self.model

    def readings(self, premise: Premise) -> Readings:
        if self.drawn is self.model:
            return self.model.readings(premise)
        return first_readings(self.model, self.drawn, premise)

    def premise(self, given: Sequence[str]) -> Premise:
        """An error's place would be taken for one in the question, so it names the finding instead."""
        premise = NOTHING
        for text in given:
            try:
                premise = premise.plus(self.model.premise(text))
            except QuestionError as error:
                raise QuestionError(
                    f"in the finding {text[:200]}: {error.message}", hint=error.hint
                ) from None
        return premise

    def locate_conflict(self, conflict: Sequence[str], given: Sequence[str]) -> dict[str, object]:
        """The variables of the findings in conflict, and the request's own texts that hold those findings."""
        variables: list[str] = []
        for finding in conflict:
            with suppress(PonderError):
                variables += self.model.premise(finding).names()
        premises = {text: self.model.premise(text) for text in given}
        involved = [
            text
            for text, parts in premises.items()
            if any(str(p) in conflict for part in parts for p in part)
        ]
        return {"variables": list(dict.fromkeys(variables)), "given": involved}


def start(model: dict[str, str] | None) -> dict[str, object]:
    return {
        "model": model,
        "examples": examples.names(),
        "first_example": _FIRST_EXAMPLE,
        "methods": list(METHODS),
        "functions": [*dict.fromkeys(HEADS.values()), "likelihood", *FUNCTIONS],
        "formats": [*formats.writable(), "svg", "png"],
    }


def describe(opened: OpenModel) -> dict[str, object]:
    model, spec = opened.model, opened.model.spec
    text = _text(spec)
    try:
        picture = {"drawing": draw_network(opened.drawn.diagram, Readings()).svg}
    except TooLarge as error:
        picture = {"undrawn": f"Not drawn: {error.message}. Search, evidence and questions still work."}
    return {
        "id": opened.id,
        "variables": [_variable(opened.drawn.spec, variable) for variable in opened.drawn.spec.visible],
        "endless": spec.process is not None,
        "constants": [
            show_name(n) for n, value in spec.constants.items() if type(value) in NUMBERS and not spec.find(n)
        ],
        "observations": [listing(spec.observations)] if spec.observations else [],
        "saved_findings": [{"name": n, "is": state_label(state)} for n, state in spec.saved_findings.items()],
        "questions": spec.questions,
        "notices": spec.notices,
        "text": text,
        **describe_pond(model, text),
        **picture,
    }


def _variable(spec: Spec, variable: Variable) -> dict[str, object]:
    return {
        "name": variable.name,
        "written": show_name(variable.name),
        "label": variable.label,
        "kind": variable.kind,
        "role": role_of(variable),
        "states": list(variable.index_by_label),
        "written_states": [show_value(state) for state in variable.states],
        "binned": variable.bins is not None,
        "true_state": None if variable.true_state is None else state_label(variable.true_state),
        "parents": list(spec.visible_sources(variable.parents)),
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


def export(opened: OpenModel, format: str, given: list[str]) -> dict[str, object]:
    """The model in a file format, or its drawing under the evidence."""
    if format not in ("svg", "png"):
        notices: list[str] = []
        return {"text": formats.to_text(opened.model.spec, format, notices), "notices": notices}
    premise, drawn = opened.premise(given), opened.drawn
    picture = (
        drawn.draw(premise)
        if drawn is opened.model
        else draw_network(drawn.diagram, opened.readings(premise))
    )
    return {"text": picture.svg} if format == "svg" else {"base64": b64encode(picture.png()).decode()}
