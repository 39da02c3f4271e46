"""Questions about nothing but beetles on fixed rocks, which need no factor graph."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from ponder.core.expressions import Question, evaluate, names_in
from ponder.core.model import Draw, Spec
from ponder.core.numbers.number_types import NumberType
from ponder.errors import NotApplicable
from ponder.inference.geometry.placements import Setting, setting_of


class DirectQuery(NamedTuple):
    setting: Setting

    def chances(self, numbers: NumberType) -> tuple[Any, Any] | None:
        """The odds for and against the conclusion, given the premise; None if there is no exact method."""
        try:
            return self.setting.chances(numbers)
        except NotApplicable:
            return None


def plan(spec: Spec, question: Question) -> DirectQuery | None:
    """None for any other question, and where the premise leaves a beetle no rock."""
    premise = question.premise
    findings = spec.findings(premise)
    beetles = [spec[name] for name in names_in(*question.targets, *findings)]
    if premise.likelihoods or premise.interventions or spec.potentials:
        return None
    if not all(v.kind == "point" and isinstance(v.cpd, Draw) and not v.parents for v in beetles):
        return None
    with suppress(NotApplicable):
        setting = setting_of(question, spec)
        places = setting.places
        dry = all(setting.homes[name].contains(place) for name, place in places.items())
        settled = (finding for finding in findings if places.keys() >= set(names_in(finding)))
        if dry and all(evaluate(finding, places) for finding in settled):
            return DirectQuery(setting)
    return None
