"""Whether the first steps of a process are enough for a question."""

from __future__ import annotations

from ponder.core.expressions import Expr, Premise, Question, Var, names_in
from ponder.core.model.process import Process
from ponder.core.model.spec import Spec

MOST_EARLY = 12  # regular steps that are taken together, as the start of a chain
_FEW_VARIABLES, _MOST_NAMED = 200, 5_000  # in the steps that a question passes over; steps that it names


def is_early(process: Process, *expressions: Expr) -> bool:
    """Whether they are settled soon enough to be part of how a chain starts."""
    horizon = process.horizon(*expressions)
    return horizon is not None and horizon <= process.start + MOST_EARLY


def near_horizon(spec: Spec, question: Question) -> int | None:
    """The last step that bears on a question, if the steps up to it serve as an ordinary model. They do
    not if it passes over many, or if a count that lists no values leaves a draw without a table."""
    process = spec.process
    assert process
    named = *question.targets, *named_in(question.premise), *spec.observations
    horizon = process.horizon(*named)
    if horizon is None or horizon <= process.written:
        return horizon
    is_counted = any(variable.kind == "count" for variable in process.past)
    lacks_table = is_counted and not Spec(process.template).has_finite_draws
    unnamed = horizon - process.written - min(len(names_in(*named)), _MOST_NAMED)
    return None if lacks_table or unnamed * len(process.template) > _FEW_VARIABLES else horizon


def named_in(premise: Premise) -> list[Expr]:
    return list(map(Var, premise.names()))
