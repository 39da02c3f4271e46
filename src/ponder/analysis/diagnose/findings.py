"""How far each finding moved the conclusion, and how well the findings agree."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.analysis.diagnose.measurements import relevant_names
from ponder.core.expressions import NOTHING, Call, Expr, Kind, Likelihood, Premise, names_in
from ponder.inference.solver import Solver
from ponder.runtime.progress import progress

_BITS = 1 / math.log(2)
_ROUNDING = 1e-13


class Belief(NamedTuple):
    """The logarithms of the conclusion's probability, of its negation's, and of the premise's weight."""

    log_true: float
    log_false: float
    log_total: float
    kind: Kind

    @property
    def probability(self) -> float:
        return math.exp(self.log_true)


class Impact(NamedTuple):
    """What one finding did to the conclusion.

    | field | meaning |
    |---|---|
    | without, alone | the conclusion's probability given all the other findings, or only this one |
    | shift | the posterior less `without` |
    | weight | log2 of the factor by which it multiplies the odds, given the others |
    | expected, expected_alone | its own probability given the others, or none; None if it is not an event |
    | conflict | log2 of `expected_alone / expected`: positive if the others speak against it |
    """

    finding: str
    without: float
    alone: float
    shift: float
    weight: float
    expected: float | None
    expected_alone: float | None
    conflict: float


def belief_in(solver: Solver, conclusion: Expr, premise: Premise) -> Belief:
    compiled = solver.compile(premise, [conclusion])
    weighed = compiled.joint(compiled.targets, logs=True)
    if weighed.log_total == -math.inf:
        solver.refuse(premise)
    assert weighed.log_table is not None
    holds = np.array(compiled.values[0], dtype=bool)
    true, false = (np.logaddexp.reduce(weighed.log_table[side], initial=-np.inf) for side in (holds, ~holds))
    return Belief(min(float(true), 0.0), min(float(false), 0.0), weighed.log_total, compiled.kind)


def _bits(*logs: float) -> float:
    """The sum of some logarithms, in bits. It is 0 if it is no more than their rounding."""
    total = sum(logs)
    is_rounding = math.isfinite(total) and abs(total) <= _ROUNDING * (1 + sum(map(abs, logs)))
    return 0.0 if is_rounding else total * _BITS


def _weight(after: Belief, before: Belief) -> float:
    if -math.inf in (before.log_true, before.log_false):
        return 0.0
    return _bits(after.log_true, -after.log_false, -before.log_true, before.log_false)


def _shift(after: Belief, before: Belief) -> float:
    """The change in probability, from the less likely side, which keeps its digits where the other rounds to
    1."""
    if before.log_true > before.log_false:
        return math.exp(before.log_false) - math.exp(after.log_false)
    return after.probability - before.probability


def _adding(context: Premise, items: list[Expr | Likelihood]) -> Premise:
    findings = tuple(item for item in items if isinstance(item, Expr))
    return context.plus(Premise(findings, tuple(item for item in items if isinstance(item, Likelihood))))


def weigh_findings(
    solver: Solver, conclusion: Expr, premise: Premise, posterior: Belief
) -> tuple[Belief, list[Impact], float]:
    """The prior, each finding's impact, and the conflict among the findings.

    The conflict is log2 of the product of their probabilities over their joint probability. Interventions and
    choices hold throughout, and are not weighed.
    """
    spec = solver.spec
    chosen = [f for f in premise.findings if all(spec[n].is_choice for n in names_in(f))]
    context = Premise(tuple(chosen), (), premise.interventions)
    # A finding given twice is one finding, whereas a likelihood given twice counts twice.
    findings = dict.fromkeys(finding for finding in premise.findings if finding not in chosen)
    items: list[Expr | Likelihood] = [*findings, *premise.likelihoods]
    prior = belief_in(solver, conclusion, context)
    impacts, apart = [], list[float]()
    with progress("Weighing the findings", len(items)) as advance:
        for place, item in enumerate(items):
            alone = belief_in(solver, conclusion, _adding(context, [item]))
            others = _adding(context, items[:place] + items[place + 1 :])
            without = belief_in(solver, conclusion, others)
            weight, names = _weight(posterior, without), _adding(NOTHING, [item]).names()
            # An inexact answer errs by more than rounding, so the graph must show that the finding matters.
            if weight and posterior.kind != "exact" and not relevant_names(spec, conclusion, others, names):
                weight = 0.0
            shift = _shift(posterior, without) if weight else 0.0
            logs = posterior.log_total - without.log_total, alone.log_total - prior.log_total
            is_event = isinstance(item, Expr) and not _is_measurement(item, solver)
            expected, expected_alone = (math.exp(min(log, 0)) if is_event else None for log in logs)
            conflict = _bits(alone.log_total, -prior.log_total, -posterior.log_total, without.log_total)
            chances = without.probability, alone.probability
            impacts.append(Impact(str(item), *chances, shift, weight, expected, expected_alone, conflict))
            apart += [alone.log_total, -prior.log_total]
            advance(1)
    impacts.sort(key=lambda impact: -abs(impact.weight))
    return prior, impacts, _bits(*apart, -posterior.log_total, prior.log_total)


def _is_measurement(finding: Expr, solver: Solver) -> bool:
    """The value of a continuous variable, which has a density and no probability."""
    is_equation = isinstance(finding, Call) and finding.op == "="
    return is_equation and any(solver.spec[name].kind in ("real", "point") for name in names_in(finding))
