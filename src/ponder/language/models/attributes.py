"""What follows `with`: labels, places in a drawing, and the other things that network files carry."""

from __future__ import annotations

from dataclasses import replace

from ponder.core.expressions import Number, State
from ponder.core.model import Variable
from ponder.errors import PonderError, listing
from ponder.language.collections import label
from ponder.language.kinds import mismatch, truth
from ponder.language.models.distributions import as_state
from ponder.language.models.tables import extended_number
from ponder.language.scope import Scope
from ponder.language.syntax import RowNode, SyntaxNode, TupleNode
from ponder.language.values import Meaning, as_expression, is_point

OF_VARIABLES = ("label", "position", "levels", "hidden", "finding", "unseen", "stated", "gaps")
OF_UTILITIES = ("name", "label", "position")
_FLAGS = ("hidden", "unseen", "stated")


def _as_float(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        raise PonderError("this number is too large", hint="use a smaller one") from None


def _value(scope: Scope, key: str, node: SyntaxNode) -> Meaning:
    if key == "finding":
        return as_state(label(scope, node))
    if key == "gaps":
        return as_expression(truth(scope, node))
    if key == "levels" and type(node) is TupleNode:
        return tuple(_as_float(extended_number(scope, part)) for part in node.items)
    value = scope.value(node)
    if (key == "position" and is_point(value)) or (key == "levels" and type(node) is RowNode):
        return tuple(map(_as_float, value))
    if type(value) is {"label": str, "name": str, **dict.fromkeys(_FLAGS, bool)}.get(key):
        return value
    wanted = {"position": "a point", "levels": "a list of numbers", **dict.fromkeys(_FLAGS, "true or false")}
    raise mismatch(scope, value, wanted.get(key, "a text in double quotes"))


def read_attributes(
    scope: Scope, nodes: dict[str, SyntaxNode], allowed: tuple[str, ...]
) -> dict[str, Meaning]:
    values = {}
    for key, node in nodes.items():
        with scope.pointing_at(node):
            if key not in allowed:
                hint = f"the attributes are {listing(allowed)}" if allowed else "this statement takes none"
                raise PonderError(f"there is no attribute {key}", hint=hint)
            values[key] = _value(scope, key, node)
    return values


def described(
    scope: Scope, variable: Variable, nodes: dict[str, SyntaxNode], findings: dict[str, State]
) -> Variable:
    """The variable with its attributes. Its saved finding, if it has one, goes into `findings`."""
    values = read_attributes(scope, nodes, OF_VARIABLES)
    if "finding" in values:
        with scope.pointing_at(nodes["finding"]):
            findings[variable.name] = variable.states[variable.state_index(values.pop("finding"))]
    if "levels" in values and not 0 <= len(values["levels"]) - len(variable.states) <= 1:
        hint = "give a number for each state, or one more for the edges of bins"
        raise scope.source.error(
            f"{variable.name} has {len(variable.states)} states", nodes["levels"].at, hint
        )
    return replace(variable, **values)
