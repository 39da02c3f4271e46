"""Change of variables: where a function of one variable takes a value, and how steep it is there."""

from __future__ import annotations

import math
from typing import Any

from ponder.core.expressions import Call, Const, Expr, Var, evaluate, names_in, settled
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import call, is_truth, mentions, parts_of
from ponder.core.numbers.duck_arrays import Numbers
from ponder.inference.continuous.closed_forms.cylinders import height
from ponder.inference.continuous.closed_forms.thresholds import resolved
from ponder.inference.continuous.crossings import Span, Unsolved, breaks, meetings
from ponder.inference.continuous.problems import Declined

_CLOSE = 1e-12


def preimages(equation: Expr, span: Span) -> list[tuple[Numbers, Numbers]]:
    """Each solution within the variable's span, with the size of the slope there.

    It declines unless the function is smooth and not level at each, so that the density is f(x) / |g′(x)|.
    """
    left, right = equation.operands
    gap = Call("-", (left, right))
    (name,), found = names_in(gap), {}
    low, high = span(Var(name))
    try:
        places: list[Any] = [evaluate(place.expression, {}) for place in meetings(left, right, name, span)]
        bends: list[Any] = [evaluate(place, {}) for place in breaks([gap], name, span)]
    except Unsolved:
        raise Declined from None
    if any(map(is_truth, parts_of(gap))):
        raise Declined  # it may jump to the value and stay there
    for place in (place for place in [*places, *bends] if low <= place <= high or place in bends):
        # Some are no solutions, as where a root was squared. Algebra cannot always tell, so floats do.
        reached, level = (height(side, {name: place}) for side in (left, right))
        if math.isclose(reached, level, rel_tol=_CLOSE, abs_tol=_CLOSE * (not level)):
            found[settled(place)] = _derivative(resolved(gap, {name: place}), name).expression
    slopes: list[Any] = [evaluate(slope, {name: place}) for place, slope in found.items()]
    if not all(slopes) or not found.keys().isdisjoint(bends):
        raise Declined
    return sorted(zip(found, map(abs, slopes)))


def _derivative(expression: Expr, name: str) -> Formula:
    if type(expression) is not Call or not mentions(expression, name):
        return Formula(int(expression == Var(name)))
    whole, parts = Formula(expression), expression.args
    (u, *others), (du, *slopes) = map(Formula, parts), (_derivative(part, name) for part in parts)
    match expression.op:
        case "+" | "-" | "neg":
            return Formula.of(expression.op, du, *slopes)
        case "*":
            return du * (rest := call("*", *parts[1:])) + u * _derivative(rest, name)
        case "/":
            return (du - whole * slopes[0]) / others[0]
        case "^" if type(parts[1]) is Const:
            return others[0] * u ** (others[0] - 1) * du
        case "^":
            return whole * (slopes[0] * Formula.of("log", u) + others[0] * du / u)
        case "sqrt":
            return du / (2 * whole)
        case "exp":
            return whole * du
        case "log":
            return du / u
        case "sin":
            return Formula.of("cos", u) * du
        case "cos":
            return 0 - Formula.of("sin", u) * du
        case "tan":
            return (1 + whole * whole) * du
        case "atan":
            return du / (1 + u * u)
    raise Declined
