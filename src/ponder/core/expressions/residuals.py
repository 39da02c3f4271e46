"""What is left of an expression once some of its variables are known."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache

from ponder.core.expressions import ORDERS, Call, Const, Expr, State, Var, World, names_in
from ponder.core.expressions.evaluation import OPERATIONS
from ponder.core.expressions.rewriting import call, is_truth, substitute

Range = tuple[Fraction | float, Fraction | float]
_ANY: Range = -math.inf, math.inf


class Residuals:
    """Besides folding constants, it settles a comparison or a minimum by the ranges of its operands."""

    def __init__(self, states_of: Callable[[str], Sequence[State]]) -> None:
        self._states_of = states_of
        self._range, self._names = cache(self._range_of), cache(lambda part: frozenset(names_in(part)))

    def given(self, part: Expr, values: World) -> Expr:
        if not (isinstance(part, Call) and len(part.args) > 8) and self._names(part).isdisjoint(values):
            return part
        if isinstance(part, Call) and part.op == "if":  # the branch that is not taken may have no value
            if isinstance(condition := self.given(part.args[0], values), Const):
                return self.given(part.args[1 if condition.value else 2], values)
        elif not isinstance(part, Call):
            return substitute(part, {name: Const(value) for name, value in values.items()})
        args = [self.given(arg, values) for arg in part.args]
        if part.op == "min":
            ranges = list(map(self._range, args))
            best = min(range(len(args)), key=lambda at: ranges[at][::-1])
            args = [arg for at, arg in enumerate(args) if at == best or ranges[at][0] < ranges[best][1]]
            return call("min", *args) if args[1:] else args[0]
        if part.op in (*ORDERS, "=", "!="):
            (low, high), (least, most) = map(self._range, args)
            signs = [
                s
                for s, may in ((-1, low < most), (0, low <= most and least <= high), (1, high > least))
                if may
            ]
            if len(truths := {OPERATIONS[part.op](sign, 0) for sign in signs}) == 1:
                return Const(truths.pop())
        return call("+" if part.op == "count" and all(map(is_truth, args)) else part.op, *args)

    def _range_of(self, part: Expr) -> Range:
        match part:
            case Const() | Var():
                values = [part.value] if isinstance(part, Const) else self._states_of(part.name)
                numbers = [Fraction(value) for value in values if isinstance(value, (int, Fraction))]
                return (min(numbers), max(numbers)) if 0 < len(numbers) == len(values) else _ANY
            case Call("if", (_, *options)):
                lows, highs = zip(*map(self._range, options))
                return min(lows), max(highs)
            case Call("min" | "+" | "count" as op, args) if op != "count" or all(map(is_truth, args)):
                lows, highs = zip(*map(self._range, args))
                return (min(lows), min(highs)) if op == "min" else (sum(lows), sum(highs))
        return (0, 1) if is_truth(part) else _ANY
