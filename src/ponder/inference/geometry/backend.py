"""Probabilities about nothing but points on fixed regions, which need no factor graph."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial

from ponder.core.expressions import Expr, Premise, Question, evaluate, names_in
from ponder.core.model import Draw, Spec
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.backend import Backend, SolverTask
from ponder.inference.geometry.placements import Setting, setting_of
from ponder.inference.solutions import Solution

_COST = 1e6  # typical of a sweep over a few hundred corners


class GeometryBackend(Backend):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._setting = lru_cache(maxsize=256)(partial(_setting, spec))

    def cost(self, task: SolverTask) -> float | None:
        applies = task.kind == "probability" and task.numbers in (FLOATS, FRACTIONS)
        return _COST if applies and self._setting(task.targets, task.premise) else None

    def probability(self, task: SolverTask) -> Solution:
        setting = self._setting(task.targets, task.premise)
        supporting, refuting = setting.chances(task.numbers) if setting else (0, 0)
        if not supporting:  # the continuous backend says why: the premise is impossible, or the event is thin
            raise NotApplicable("the conclusion and the premise have no area in common")
        solution = Solution.of(supporting / (supporting + refuting))
        return (
            solution
            if task.numbers.is_exact or solution.fraction is None
            else solution._replace(fraction=None)
        )

    solve = probability


def _setting(spec: Spec, targets: tuple[Expr, ...], premise: Premise) -> Setting | None:
    """None unless the question is about points alone, and the premise leaves each of them some room."""
    findings = spec.findings(premise)
    points = [spec[name] for name in names_in(*targets, *findings)]
    if premise.likelihoods or premise.interventions or spec.potentials:
        return None
    if not all(v.kind == "point" and isinstance(v.cpd, Draw) and not v.parents for v in points):
        return None
    with suppress(NotApplicable):
        setting = setting_of(Question("probability", targets, premise), spec)
        places = setting.places
        are_inside = all(setting.homes[name].contains(place) for name, place in places.items())
        settled = (finding for finding in findings if places.keys() >= set(names_in(finding)))
        if are_inside and all(evaluate(finding, places) for finding in settled):
            return setting
    return None
