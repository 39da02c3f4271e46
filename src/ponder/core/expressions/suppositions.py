"""`a supposing x = 1 and y = 2`, which is held as `Call("supposing", (a, settings))`."""

from __future__ import annotations

from ponder.core.expressions.nodes import Call, Const, Expr, Is, State, Value, Var
from ponder.core.expressions.questions import Question
from ponder.core.expressions.rewriting import conjuncts, fixed_value


def is_counterfactual(question: Question) -> bool:
    return supposes(*question.targets, *question.premise.findings)


def supposes(*expressions: Expr) -> bool:
    stack, visited = list(expressions), set()
    while stack:
        if (part := stack.pop()).operands and id(part) not in visited:
            if type(part) is Call and part.op == "supposing":
                return True
            visited.add(id(part))
            stack += part.operands
    return False


def setting(name: str, states: tuple[State, ...], value: Value) -> Expr:
    """The proposition that a variable, which lists these states or none, has the value."""
    listed = tuple(state for state in states if state == value)
    return Is(name, listed) if listed else Call("=", (Var(name), Const(value)))


def settings_in(settings: Expr) -> dict[str, Value]:
    return dict(filter(None, map(fixed_value, conjuncts(settings))))
