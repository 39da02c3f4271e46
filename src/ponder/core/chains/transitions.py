"""One step of a chain: what it works out from a state, and what it hands to the next step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ponder.core.expressions import TRUE, Const, Expr, Value, evaluate
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import Joint, Variable
from ponder.errors import QuestionError

Row = tuple[Any, ...]  # a state, whose values have their variables' types; None is one that is yet to come


class Gaps(dict[str, Any]):
    """Values by name. To read one that is missing is an error, whose message is that name's `reasons`."""

    def __init__(self, values: Mapping[str, object], reasons: Mapping[str, QuestionError]) -> None:
        super().__init__(values)
        self.reasons = reasons

    def __missing__(self, name: str) -> object:
        raise self.reasons.get(name) or QuestionError(f"{name} is read before the step that gives it a value")

    def value(self, part: Expr) -> Value:
        """An operand that settles a conjunction or a product makes up for one that has no value."""
        try:
            return evaluate(part, self)
        except QuestionError:
            if type(rest := self.put_into(part)) is Const:
                return rest.value
            raise

    def put_into(self, part: Expr) -> Expr:
        return substitute(part, {name: Const(value) for name, value in self.items()})


class Assignment(NamedTuple):
    """Where the `guard` fails, nothing needs the variable. It is then not drawn, but is `otherwise`."""

    variable: Variable
    guard: Expr = TRUE
    otherwise: Expr = TRUE


class Transition(NamedTuple):
    """`handed` maps each name in a state to the name whose value it has in the next state.

    The `factors` weigh each move, as findings and likelihoods do. `labels` say what users call the names.
    """

    step: int
    assignments: Sequence[Assignment]
    handed: Mapping[str, str]
    factors: Sequence[Expr]
    rewards: Sequence[str]
    reasons: Mapping[str, QuestionError]
    labels: Mapping[str, str]


def parents_of(variable: Variable) -> tuple[str, ...]:
    """Variables that are drawn together are taken one at a time."""
    cpd = variable.cpd
    return cpd.names[: cpd.names.index(variable.name)] if isinstance(cpd, Joint) else cpd.parents
