"""A value from samples: its tally could have come about, gives that value, and is not far from the truth."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction

from ponder.checker.agreement import TOLERANCE, shown
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, Bounds, bounds_of
from ponder.checker.objections import Unchecked, require
from ponder.checker.outcomes import as_tabled, labelled
from ponder.checker.saved_steps import SavedStep
from ponder.core.derivations.estimates import Tally
from ponder.core.expressions import Call, Const

_TAIL = 1e-9  # the chance that a fair tally is taken to be too far from the truth
_ROUNDING = 1e-9


def _is_possible(tally: Tally, step: SavedStep) -> bool:
    numbers = (*tally[:4], *(tally.bounds or ()))
    if not all(type(number) in (int, float) and math.isfinite(number) for number in numbers):
        return False
    if type(tally.samples) is not int or not 0 < tally.effective <= tally.samples or tally.variance < 0:
        return False
    if tally.bounds is None or (step.is_chance and list(tally.bounds) != [0, 1]):
        return not step.is_chance
    low, high = tally.bounds
    slack = _ROUNDING * max(-low, high)
    # No samples vary more than those that all lie at the bounds, as those of a proposition do.
    most = (tally.mean - low) * (high - tally.mean)
    least = most if step.is_chance and step.rule == "sample-complete.worlds" else 0
    is_within = low - slack <= tally.mean <= high + slack
    return is_within and least - slack * (high - low) <= tally.variance <= most + slack * max(-low, high)


def _tallies(step: SavedStep) -> dict[str, Tally]:
    is_table = step.question.kind == "distribution"
    require(step.kind == "estimate", "a value from samples is an estimate")
    require(step.question.kind != "density", "samples give no density")
    require(is_table == step.is_table, "its value has the wrong shape")
    written = step.field("tally", dict) if is_table else {"": step.field("tally", dict)}
    require(written and written.keys() == step.rows.keys(), "the tally has other outcomes")
    tallies = {label: Tally(**fields) for label, fields in written.items()}
    for label, tally in tallies.items():
        require(_is_possible(tally, step), "the tally is impossible")
        for claimed, mine in zip((step.rows[label], *step.intervals[label]), (tally.mean, *tally.interval())):
            is_near = math.isinf(mine) or abs(claimed - Fraction(mine)) <= TOLERANCE * abs(Fraction(mine))
            require(is_near, "the value or its interval is not that of the tally")
    require(
        not is_table or abs(sum(step.rows.values(), Fraction(-1))) < TOLERANCE, "the rows do not add up to 1"
    )
    return tallies


@rule("sample-complete.worlds", "sample-partial.variables", "sample-partial.beetle")
def samples(step: SavedStep, audit: Audit) -> None:
    audit.expect_goals(step, [])
    tallies = _tallies(step)
    try:
        truth = audit.solve(as_tabled(step))
    except Unchecked as reason:
        raise type(reason)(f"the checker has no true value to hold the estimate against: {reason}") from None
    fewest = min(tallies.values(), key=lambda tally: tally.effective)
    for label, bounds in (dict.fromkeys(tallies, ZERO) | labelled(truth, step)).items():
        if label not in tallies:  # no sample had this outcome
            tallies[label] = fewest._replace(total=0, variance=0)
            low, high = tallies[label].interval()
            step.intervals[label] = Fraction(low), Fraction(high)
        low, high = tallies[label].interval(_TAIL)
        if math.isfinite(high - low):
            plausible = Bounds.between(Fraction(low), Fraction(high)).widened(TOLERANCE * bounds.scale)
            require(
                bounds.meets(plausible), f"the estimate is too far from the true value, {shown(bounds.high)}"
            )
    audit.equals(step, truth)
    if fewest.effective < 1:
        raise Unchecked("the samples are worth less than one, so the estimate says nothing")
    if step.is_mean:
        _require_attainable(step, bounds_of(truth), audit)


def _require_attainable(step: SavedStep, truth: Bounds, audit: Audit) -> None:
    """However wide its interval, a mean of samples lies between the least and the greatest possible value."""
    margin = TOLERANCE * max(abs(step.value), truth.scale)
    side, edge = (">=", step.value - margin) if step.value > truth.high else ("<=", step.value + margin)
    if not truth.widened(truth.scale / 10).meets(Bounds.around(step.value)):
        with suppress(Unchecked):
            is_beyond = audit.never(Call(side, (*step.question.targets, Const(edge))), step.question.premise)
            require(not is_beyond, "no samples can have this mean")
