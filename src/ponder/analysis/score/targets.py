"""What is asked of every case, and the columns that hold the answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import Expr, Question, State, Var, names_in, state_label
from ponder.core.model import Spec
from ponder.errors import QuestionError


class Target(NamedTuple):
    """A column for the probability of each of `outcomes`; with none, one column for the expectation.

    That of a quantity whose values cannot be listed `is_integral`, and takes a question for each case.
    """

    expression: Expr
    outcomes: tuple[State, ...]
    headings: tuple[str, ...]
    is_integral: bool = False

    def read(self, posteriors: np.ndarray, values: Sequence[Any]) -> np.ndarray:
        """The columns, from `posteriors[row, state]` of a variable whose states stand for `values`."""
        if tuple(values) == self.outcomes:
            return posteriors
        weights = [[value == outcome for outcome in self.outcomes] or [value] for value in values]
        return np.einsum("rs,sc->rc", posteriors, np.array(weights, dtype=float))


def target_of(question: Question, spec: Spec) -> Target:
    if str(question.premise):
        raise QuestionError(
            f"the target {question} has a premise of its own",
            hint="pass what holds in every case as --given (given= in Python)",
        )
    expression = question.targets[0]
    if question.kind == "probability":
        return Target(expression, (True,), (str(question),))
    if question.kind == "expectation":
        is_integral = not all(spec[name].states for name in names_in(expression))
        return Target(expression, (), (str(question),), is_integral)
    if len(question.targets) > 1 or not isinstance(expression, Var) or not spec[expression.name].states:
        raise QuestionError(
            f"cannot score {question}",
            hint="a target is one variable with a list of states, a proposition, or E(...)",
        )
    variable = spec[expression.name]
    headings = tuple(f"P({variable.name}={state_label(state)})" for state in variable.states)
    return Target(expression, variable.states, headings)
