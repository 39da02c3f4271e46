"""An estimate from samples, as a step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ponder.core.derivations import Step, outcome_label
from ponder.core.derivations.estimates import Tally
from ponder.core.expressions import Question
from ponder.errors import NotApplicable
from ponder.inference.sampling.estimates import Estimate


def require_mean(goal: Question) -> None:
    if goal.kind == "density":
        raise NotApplicable("samples estimate probabilities and means, and this is a density")


def estimate(rule: str, goal: Question, found: Estimate, shown: Mapping[str, Any]) -> Step:
    (drawn, tally), solution = found, found.solution()
    value: Any = solution.value if solution.table is None else solution.table
    if isinstance(tally, Tally):
        witness, least = tally.witness(), tally.effective
    else:
        witness = {outcome_label(outcome): row.witness() for outcome, row in tally.items()}
        least = min(row.effective for row in tally.values())
    shown = {**shown, "way": drawn.way, "count": len(drawn.columns[0]), "effective": least}
    shown["is_weighed"] = drawn.weights is not None
    return Step(
        rule,
        goal,
        value,
        witness={"tally": witness},
        shown=shown,
        kind="estimate",
        interval=solution.interval,
    )
