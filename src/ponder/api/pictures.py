"""What the pictures of a model show: the posteriors on a network, or a question's working on a pond."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ponder.api.answers import Answer
from ponder.core.documents.pictures import Picture
from ponder.core.expressions import Premise, conjuncts, names_in, show_name
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Choice, Spec, Table
from ponder.errors import NotApplicable, QuestionError, TooLarge, listing
from ponder.render.networks import Diagram, Readings, Spread, draw_network
from ponder.render.networks.readings import is_estimate

if TYPE_CHECKING:
    from ponder.api.model import Model
    from ponder.formats.evidence import Evidence

_HISTOGRAM_SAMPLES = 4000


def draw_model(
    model: Model, given: Evidence, bars: bool, question: str | None, method: str | None
) -> Picture:
    if method and not question:
        raise QuestionError("there is no question for the method to answer", hint="give one")
    diagram = model.diagram if bars else Diagram(model._outline, bars=False)
    answer = model.ask(question, given, explain=True, method=method, seed=0) if question else None
    premise = (
        model.premise(given)
        if answer is None or is_counterfactual(answer.question)
        else answer.question.premise
    )
    shown = readings(model, premise) if bars else Readings(observed=_observed(premise))
    if answer is not None:
        shown = replace(shown, faded=set(answer.derivation.ignored), caption=str(answer))
    elif evidence := [*premise.interventions, *premise.findings, *premise.likelihoods]:
        shown = replace(shown, caption=f"Given {listing(evidence, 6)}.")
    return draw_network(diagram, shown)


def readings(model: Model, premise: Premise) -> Readings:
    spec, at_random = model.spec, model._choosing_at_random
    marginals = at_random.solver.marginals(premise)
    notes = []
    if at_random is not model and _choices(spec) - set(premise.names()):
        notes.append("A choice that is not yet made counts as made at random.")
    if rough := [name for name, table in marginals.items() if is_estimate(table)]:
        notes.append(f"The bars of {listing(rough, 4)} are estimates from samples.")
    spreads = {} if spec.is_finite else _sampled_spreads(at_random, premise, notes)
    return Readings(marginals, spreads, _observed(premise.assuming(*spec.observations)), notes)


def _choices(spec: Spec) -> set[str]:
    return {variable.name for variable in spec.variables if isinstance(variable.cpd, Choice)}


def with_random_choices(spec: Spec) -> Spec:
    """The model with a uniform distribution in place of each choice, since a choice has no probability."""
    if not (choices := _choices(spec)):
        return spec
    uniform = {name: Table((), np.ones(len(spec[name].states))) for name in choices}
    return spec.with_cpds(uniform, utilities=())


def _observed(premise: Premise) -> set[str]:
    """The variables that have evidence of their own. A count over a whole board marks none of its cells."""
    parts = (part for finding in premise.findings for part in conjuncts(finding))
    return set(premise._replace(findings=tuple(part for part in parts if len(names_in(part)) == 1)).names())


def _sampled_spreads(model: Model, premise: Premise, notes: list[str]) -> dict[str, Spread]:
    try:
        worlds = model.sample(_HISTOGRAM_SAMPLES, given=premise, seed=0, frame="numpy")
    except (NotApplicable, TooLarge) as error:
        notes.append(f"No histograms: {error.message}.")
        return {}
    notes.append(f"Histograms marked ≈ are estimates from {_HISTOGRAM_SAMPLES:,} samples.")
    unlisted = (variable.name for variable in model.spec.visible if variable.kind != "finite")
    return {name: Spread.of_samples(np.asarray(worlds[name], dtype=float)) for name in unlisted}


def draw_pond(
    model: Model,
    question: str | Answer | None,
    given: Evidence,
    method: str | None,
    heat: bool,
    frame: tuple[float, float, float, float] | None,
) -> Picture:
    from ponder.render.ponds import draw_heat, draw_rocks, draw_step

    if not model.is_pond:
        raise QuestionError("the model is not a pond: nothing in it is drawn from a region")
    asked = question if isinstance(question, Answer) else question or _pond_question(model)
    if asked is None:
        if heat or method or given:
            raise QuestionError("there is no question to draw", hint="give one")
        return draw_rocks(model.spec, frame)
    if not isinstance(asked, Answer):
        if heat:  # it needs no derivation, and the plain answer is enough to refuse impossible evidence
            return draw_heat(model.ask(asked, given, seed=0).question, model.spec, frame)
        asked = model.ask(asked, given, explain=True, method=method, seed=0)
    if heat:
        return draw_heat(asked.question, model.spec, frame)
    return draw_step(asked.derivation.steps[0], model.spec, frame)


def _pond_question(model: Model) -> str | None:
    if model.questions:
        return model.questions[0]
    if len(model._points) < 2:
        return None
    first, second = map(show_name, model._points[:2])
    return f"P({first} east of {second} | {first} north of {second})"
