"""`any`, `sum` and the like, over a range that ends in `inf` or at a stopping time."""

from __future__ import annotations

from dataclasses import replace

from ponder.core.expressions import NOW, Expr, Over
from ponder.core.expressions.steps import at_step
from ponder.errors import PonderError
from ponder.language.connectives import every
from ponder.language.kinds import as_whole_number, number, truth
from ponder.language.scope import Scope
from ponder.language.steps import (
    FIXED_LOOK_BACK,
    is_inf,
    is_time,
    names_of_step,
    naming_the_step,
    varies_by_step,
)
from ponder.language.syntax import (
    CallNode,
    Clause,
    EachNode,
    NameNode,
    RangeNode,
    SyntaxNode,
    nodes_within,
)
from ponder.language.values import as_expression

OVER_TRUTHS = ("any", "all", "count")
OVER_NUMBERS = ("sum", "mean", "product", "min", "max")


def read_over(scope: Scope, call: CallNode) -> Over | None:
    """None unless the call has such a range. Its other loops are read within each step."""
    match call:
        case CallNode(_, op, [EachNode(_, body, clauses)], named) if not named:
            clock = next((c for c in clauses if _is_open(scope, c, clauses)), None)
        case _:
            return None
    if clock is None or op not in (*OVER_TRUTHS, *OVER_NUMBERS):
        return None
    assert type(clock.operand) is RangeNode
    outer, others = scope.bound, [clause for clause in clauses if clause is not clock]
    if _mentions(call, {word for word, value in outer.items() if varies_by_step(value)}):
        raise PonderError("this range is read within another one of steps", hint=FIXED_LOOK_BACK)
    scope.require_whole_run()
    low, high = clock.operand.left, clock.operand.right
    first, last = _end(scope, low), None if is_inf(scope, high) else _end(scope, high)
    if any(clause.names for clause in others):
        if op in ("mean", "min", "max"):
            hint = f"put the other loop inside: {op}({op}(x[i, t] for i in 1..3) for t in 1..inf)"
            raise PonderError(f"{op} takes the loop over steps alone", hint=hint)
        body = replace(call, arguments=[EachNode(call.arguments[0].at, body, others)])
        op, others = "sum" if op == "count" else op, []
    scope.bound = {**outer, clock.names[0]: NOW}
    try:
        with naming_the_step():
            guard = every([truth(scope, clause.operand) for clause in others])
            term = (truth if op in OVER_TRUTHS else number)(scope, body)
    finally:
        scope.bound = outer
    over = Over(op, as_expression(term), first, last, as_expression(guard))
    if type(step := getattr(first, "value", None)) is int:
        for name in (at_step(name, step) for name in names_of_step(over.body, over.guard)):
            if name != NOW.name and not scope.has(name):
                hint = "start the range at a step where all that it reads exists"
                raise scope.source.error(f"there is no variable {name}", low.at, hint)
    return over


def _mentions(node: SyntaxNode, words: set[str]) -> bool:
    return any(type(inner) is NameNode and inner.text in words for inner in nodes_within([node]))


def _is_open(scope: Scope, clause: Clause, clauses: list[Clause]) -> bool:
    ends = clause.operand
    if type(ends) is not RangeNode or len(clause.names) != 1:
        return False
    if is_inf(scope, ends.right):
        return True
    if _mentions(ends, {name for other in clauses for name in other.names}):
        return False
    values = scope.value(ends.left), scope.value(ends.right)
    return not any(map(varies_by_step, values)) and any(is_time(scope, value) for value in values)


def _end(scope: Scope, node: SyntaxNode) -> Expr:
    with scope.pointing_at(node):
        value = number(scope, node)
        return value if isinstance(value, Expr) else as_expression(as_whole_number(scope, value))
