"""What a model determines about causes: effects where some variables were unseen, and counterfactuals."""

from __future__ import annotations

from ponder.core.expressions import Question
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.inference.relevance import intervened
from ponder.inference.solver import Solver


def is_about_causes(spec: Spec, question: Question) -> bool:
    """Whether it is a counterfactual, or an effect that the model's data may not determine."""
    return is_counterfactual(question) or bool(spec.unseen and intervened(spec, question.premise))


def solver_for(spec: Spec) -> Solver:
    """The solver for a user's questions, which refuses the effects that the model's data do not determine."""
    if not spec.unseen:
        return Solver(spec)
    from ponder.inference.causes.solver import CausalSolver

    return CausalSolver(spec)
