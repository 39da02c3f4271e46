"""The numbers on the drawing, and the analyst's reports."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from ponder.core.documents.labels import number_text
from ponder.core.expressions import Premise
from ponder.errors import PonderError, TooLarge
from ponder.render.networks.svg import faces
from ponder.render.writers import html
from ponder.web.jobs.open_model import Bench

_EXPLANATIONS = 3


def marginals(bench: Bench, given: list[str]) -> dict[str, Any]:
    model, premise = bench.model, bench.premise(given)
    readings = model.readings(premise)
    try:
        drawn = faces(model.diagram, readings)
    except TooLarge:
        drawn = {}
    return {
        "marginals": {
            name: dict(zip(model.spec[name].index_by_label, marginal.values()))
            for name, marginal in readings.marginals.items()
        },
        "evidence": _chance_of(bench, premise),
        "observed": sorted(readings.observed),
        "notes": readings.notes,
        "faces": drawn,
    }


def _chance_of(bench: Bench, premise: Premise) -> str | None:
    """None where the evidence has a weight but no probability: a likelihood, a density, an open choice."""
    if premise.findings and not (premise.likelihoods or premise.interventions) and bench.model.spec.is_finite:
        with suppress(PonderError):
            log = bench.model.solver.weight(premise).log - bench.standing_weight
            return number_text(math.exp(log), log)
    return None


def diagnose(bench: Bench, question: str, given: list[str]) -> dict[str, Any]:
    return _report(bench.model.diagnose(question, bench.premise(given)))


def likeliest(bench: Bench, given: list[str]) -> dict[str, Any]:
    return _report(bench.model.most_likely(bench.premise(given), top=_EXPLANATIONS))


def decide(bench: Bench, given: list[str]) -> dict[str, Any]:
    return _report(bench.model.decide(bench.premise(given)))


def _report(result: Any) -> dict[str, Any]:
    return {"result": result.to_json(), "html": html.fragment(result.outline()), "css": html.stylesheet()}
