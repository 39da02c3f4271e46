"""What the page shows of a model without end: its first steps, whose states can be clicked like any
others."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ponder import Distribution, Model
from ponder.core.expressions import Premise
from ponder.language.models.compiler import with_steps
from ponder.render.networks import Readings

_REGULAR_STEPS = 3
_NOTE = "The model has no end. These are its first steps, and a question or a finding may name any other."


def first_steps(model: Model) -> Model:
    """For drawing only: it leaves out what the model observes or weighs, which may lie further on."""
    spec = model.spec
    assert spec.process
    last = spec.process.start + _REGULAR_STEPS - 1
    return Model(replace(with_steps(spec, last), observations=(), utilities=(), potentials=())).unrolled(last)


def first_readings(model: Model, drawn: Model, premise: Premise) -> Readings:
    """If there is evidence beyond the `drawn` steps, each bar is a question to the whole model."""
    spec = model.spec
    named = premise.assuming(*spec.observations).names()
    if not spec.potentials and all(name in drawn.spec.by_name for name in named):
        readings = drawn.readings(premise.assuming(*spec.observations))
        return replace(readings, notes=[_NOTE, *readings.notes])
    marginals: dict[str, Any] = {}
    for variable in drawn.spec.visible:
        if variable.states:
            found = model.posterior(variable.name, premise)
            chances = {state: found.get(state, 0.0) for state in variable.states}
            marginals[variable.name] = Distribution.of(variable.name, chances, found.kind, None)
    blank = [] if drawn.spec.is_finite else ["There are no histograms under evidence about other steps."]
    return Readings(marginals, notes=[_NOTE, *blank])
