"""The part of a model without end that a question about causes needs."""

from __future__ import annotations

from collections.abc import Iterable

from ponder.core.expressions import Premise, Var
from ponder.core.model.spec import Spec
from ponder.errors import QuestionError


def bounded(spec: Spec, names: Iterable[str], premise: Premise) -> Spec:
    """An ordinary model that has the named variables, and those of the premise."""
    if not spec.process:
        return spec
    horizon = spec.process.horizon(*map(Var, (*names, *premise.names())), *spec.observations)
    if horizon is None:
        message = "a counterfactual, or an effect with unseen variables, cannot be about a run without end"
        raise QuestionError(message, hint="ask about fixed steps, such as x[10]")
    return spec.unrolled(horizon)
