"""What a model determines about causes: effects where some variables were unseen, and counterfactuals."""

from __future__ import annotations

from ponder.core.expressions import FALSE, Question, show_name
from ponder.core.expressions.suppositions import is_counterfactual
from ponder.core.model import Spec
from ponder.errors import NotIdentifiable
from ponder.inference.relevance import intervened
from ponder.inference.solver import Solver


def lacks_data(spec: Spec) -> bool:
    """Whether the model remembers a variable, or a combination of states, that no case showed."""
    return any(variable.unseen or variable.gaps != FALSE for variable in spec.variables)


def require_seen(spec: Spec, name: str) -> None:
    """For the value of learning a variable: the data do not even say what an unseen one's states mean."""
    if spec[name].unseen:
        message = f"the data do not determine the value of learning {show_name(name)}, which no case showed"
        raise NotIdentifiable(message, hint=f"learn from cases that show {show_name(name)}")


def is_about_causes(spec: Spec, question: Question) -> bool:
    """Whether it is a counterfactual, or an effect that the model's data may not determine."""
    return is_counterfactual(question) or bool(intervened(spec, question.premise) and lacks_data(spec))


def solver_for(spec: Spec) -> Solver:
    """The solver for a user's questions, which refuses the effects that the model's data do not determine."""
    if not lacks_data(spec):
        return Solver(spec)
    from ponder.inference.causes.solver import CausalSolver

    return CausalSolver(spec)
