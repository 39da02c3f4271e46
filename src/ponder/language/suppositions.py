"""`a supposing x = 1`: what `a` would have been, had `x` been set to 1."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ponder.core.expressions import Call, Expr, Intervention, conjoin
from ponder.core.expressions.suppositions import setting
from ponder.errors import PonderError
from ponder.language.kinds import reading_as_number, reading_as_truth
from ponder.language.scope import Scope
from ponder.language.syntax import SupposingNode, SyntaxNode
from ponder.language.values import Meaning


def supposed(scope: Scope, value: Meaning, interventions: Sequence[Intervention]) -> Meaning:
    if len(dict(interventions)) < len(set(interventions)):
        raise PonderError("a variable is set twice", hint="keep one value")
    if not isinstance(value, Expr):
        return value
    settings = (setting(name, scope.variables[name].states, x) for name, x in dict(interventions).items())
    subject = reading_as_truth(scope, value) or reading_as_number(scope, value) or value
    return Call("supposing", (subject, conjoin(settings)))


def refuse_open_settings(scope: Scope, targets: Sequence[SyntaxNode]) -> None:
    """In `P(a supposing x, y)`, it is not clear whether `y` is set or asked about."""
    for one, other in pairwise(targets):
        if type(one) is SupposingNode and type(other) is not SupposingNode:
            hint = "to set it too, write: a supposing x and y; to ask about it, put it first"
            raise scope.source.error("it is not clear whether this is supposed", other.at, hint)
