"""How far each finding moved the conclusion, and how well the findings agree."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ponder.analysis.diagnose.measurements import bearing
from ponder.core.expressions import NOTHING, Call, Expr, Likelihood, Premise, names_in
from ponder.core.model import Choice
from ponder.inference.solver import Solver
from ponder.runtime.progress import progress

_BITS = 1 / math.log(2)
_ROUNDING = 1e-13


class Probability(NamedTuple):
    """The logarithms of the conclusion's probability, of its negation's, and of the premise's weight."""

    log_true: float
    log_false: float
    log_total: float
    kind: str

    @property
    def probability(self) -> float:
        return math.exp(self.log_true)


class Impact(NamedTuple):
    """One finding's part.

    | field | meaning |
    |---|---|
    | without, alone | the conclusion's probability given all the other findings, or only this one |
    | shift | the posterior less `without` |
    | weight | log2 of the factor by which it multiplies the odds, given the others |
    | expected, expected_alone | its own probability given the others, or none; None if it has no such |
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


class Weighing(NamedTuple):
    """`conflict` is log2 of the product of the findings' probabilities over their joint probability."""

    prior: Probability
    impacts: list[Impact]
    conflict: float


def believe(solver: Solver, conclusion: Expr, premise: Premise) -> Probability:
    compiled = solver.compile(premise, [conclusion])
    weighed = compiled.joint(compiled.targets, logs=True)
    if weighed.log_total == -math.inf:
        solver.refuse(premise)
    assert weighed.log_table is not None
    holds = np.array(compiled.values[0], dtype=bool)
    true, false = (np.logaddexp.reduce(weighed.log_table[side], initial=-np.inf) for side in (holds, ~holds))
    return Probability(min(float(true), 0.0), min(float(false), 0.0), weighed.log_total, compiled.kind)


def _bits(*logs: float) -> float:
    """The sum of some logarithms, in bits. It is 0 if it is no more than their rounding."""
    total = sum(logs)
    is_rounding = math.isfinite(total) and abs(total) <= _ROUNDING * (1 + sum(map(abs, logs)))
    return 0.0 if is_rounding else total * _BITS


def _weight(after: Probability, before: Probability) -> float:
    if -math.inf in (before.log_true, before.log_false):
        return 0.0
    return _bits(after.log_true, -after.log_false, -before.log_true, before.log_false)


def _shift(after: Probability, before: Probability) -> float:
    """From the less likely side, which keeps its digits where the other rounds to 1."""
    if before.log_true > before.log_false:
        return math.exp(before.log_false) - math.exp(after.log_false)
    return after.probability - before.probability


def _adding(context: Premise, items: list[Expr | Likelihood]) -> Premise:
    findings = tuple(item for item in items if isinstance(item, Expr))
    return context.plus(Premise(findings, tuple(item for item in items if isinstance(item, Likelihood))))


def weigh_findings(solver: Solver, conclusion: Expr, premise: Premise, posterior: Probability) -> Weighing:
    """Interventions and choices are the setting: they hold throughout, and are not weighed."""
    spec = solver.spec
    chosen = [f for f in premise.findings if all(isinstance(spec[n].cpd, Choice) for n in names_in(f))]
    context = Premise(tuple(chosen), (), premise.interventions)
    items: list[Expr | Likelihood] = [
        *(finding for finding in premise.findings if finding not in chosen),
        *premise.likelihoods,
    ]
    # A finding given twice is one finding, whereas a likelihood given twice counts twice.
    items = [item for at, item in enumerate(items) if isinstance(item, Likelihood) or item not in items[:at]]
    prior = believe(solver, conclusion, context)
    impacts, apart = [], list[float]()
    with progress("Weighing the findings", len(items)) as advance:
        for place, item in enumerate(items):
            alone = believe(solver, conclusion, _adding(context, [item]))
            others = _adding(context, items[:place] + items[place + 1 :])
            without = believe(solver, conclusion, others)
            by_itself, after_others = (
                alone.log_total - prior.log_total,
                posterior.log_total - without.log_total,
            )
            is_event = isinstance(item, Expr) and not _is_measurement(item, solver)
            weight = _weight(posterior, without)
            if weight and posterior.kind != "exact":  # its error is more than rounding, so the graph is asked
                weight = (
                    weight if bearing(spec, conclusion, others, _adding(NOTHING, [item]).names()) else 0.0
                )
            impacts.append(
                Impact(
                    str(item),
                    without.probability,
                    alone.probability,
                    _shift(posterior, without) if weight else 0.0,
                    weight,
                    math.exp(min(after_others, 0)) if is_event else None,
                    math.exp(min(by_itself, 0)) if is_event else None,
                    _bits(alone.log_total, -prior.log_total, -posterior.log_total, without.log_total),
                )
            )
            apart += [alone.log_total, -prior.log_total]
            advance(1)
    impacts.sort(key=lambda impact: -abs(impact.weight))
    return Weighing(prior, impacts, _bits(*apart, -posterior.log_total, prior.log_total))


def _is_measurement(finding: Expr, solver: Solver) -> bool:
    """The value of a continuous variable, which has a density and no probability."""
    is_equation = isinstance(finding, Call) and finding.op == "="
    return is_equation and any(solver.spec[name].kind in ("real", "point") for name in names_in(finding))
