"""Where, as one variable moves, an expression may jump or bend.

A place is an expression in the other variables, and always has a value. At some of those that are found
nothing may happen, but none is missed.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from ponder.core.expressions import FALSE, RELATIONS, TRUE, Call, Const, Expr, Lookup, Var, names_in, rewrite
from ponder.core.expressions.polynomials import Formula, in_powers
from ponder.core.expressions.rewriting import call, is_truth, mentions, parts_of, substitute
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.reals import PI

_MOST_FORKS = 64
_LARGEST_LOG = 700
_MOST_HALF_TURNS = 200

Span = Callable[[Expr], tuple[float, float]]  # bounds on an expression, which limit an angle's turns


class Unsolved(Exception):
    """Some comparison cannot be solved for the variable."""


def _unbounded(_: Expr) -> tuple[float, float]:
    return -math.inf, math.inf


def breaks(expressions: list[Expr], name: str, span: Span = _unbounded) -> list[Expr]:
    """Between these places, each comparison keeps its truth and each min, max and abs keeps its branch."""
    places = (place for pair in switches(expressions, name) for place in meetings(*pair, name, span))
    return list(dict.fromkeys(place.expression for place in places))


def domain_edges(expressions: list[Expr], name: str, span: Span = _unbounded) -> list[Expr]:
    """Where a root, a logarithm or an inverse sine may begin or cease to have a value."""
    places: list[Formula] = []
    for part in dict.fromkeys(parts_of(*expressions)):
        match part:
            case Call("log" | "sqrt", (inner,)):
                ends = [0]
            case Call("^", (inner, power)) if type(power) is not Const or power.number % 1:
                ends = [0]
            case Call("asin" | "acos", (inner,)):
                ends = [-1, 1]
            case _:
                continue
        low, high = span(inner)
        for end in (end for end in ends if low < end < high):
            with suppress(Unsolved):  # then no comparison of it is solved either, and nodes will meet it
                places += meetings(inner, Const(end), name, span)
    return [place.expression for place in places]


def switches(expressions: list[Expr], name: str) -> list[tuple[Expr, Expr]]:
    """The pairs at whose meeting something jumps or bends."""
    parts = dict.fromkeys(parts_of(*expressions))
    if all(is_stepwise(expression, name) for expression in expressions):
        # Of all the steps of a `floor`, only those matter at which a comparison changes.
        parts = {part: None for part in parts if type(part) is not Call or part.op != "floor"}
    return [pair for part in parts for pair in switches_of(part, name)]


def switches_of(part: Expr, name: str) -> list[tuple[Expr, Expr]]:
    match part:
        case Call(op, (subject, *others)) if op in RELATIONS:
            return [(subject, other) for other in others]
        case Call("min" | "max", options) if mentions(part, name):
            moving = [option for option in options if mentions(option, name)]
            return [(one, other) for one in moving for other in options if other is not one]
        case Call("abs", (inner,)):
            return [(inner, Const(0))]
        case Call("floor" | "%" | "inside") if mentions(part, name):
            raise Unsolved
        case Lookup(subject, keys) if not is_stepwise(subject, name):
            return [(subject, Const(key)) for key in keys]
    return []


def is_stepwise(expression: Expr, name: str) -> bool:
    """Whether the variable matters only through comparisons."""
    if type(expression) is Call and expression.op in RELATIONS:
        return True
    if not expression.operands:
        return not mentions(expression, name)
    return all(is_stepwise(operand, name) for operand in expression.operands)


def meetings(left: Expr, right: Expr, name: str, span: Span = _unbounded) -> list[Formula]:
    """Where the two sides may become equal, or pass each other at a pole."""
    if is_stepwise(left, name):
        left, right = right, left
    if is_stepwise(left, name):
        return []
    moving, target = (call("-", left, right), Const(0)) if mentions(right, name) else (left, right)
    return [
        place
        for branch in _branches(moving, name)
        for place in _solutions(branch, Formula(target), name, span)
    ]


def _branches(expression: Expr, name: str) -> list[Expr]:
    """The smooth expressions that it follows by turns."""
    smooth, pending = list[Expr](), [expression]
    for _ in range(2 * _MOST_FORKS):
        if not pending:
            return smooth
        current = pending.pop()
        for part in parts_of(current):
            if (options := _options(part)) and mentions(part, name):
                pending += [_replaced(current, part, option) for option in options]
                break
        else:
            smooth.append(current)
    raise Unsolved


def _replaced(whole: Expr, part: Expr, option: Expr) -> Expr:
    return substitute(rewrite(whole, lambda found: option if found == part else None), {})


def _options(part: Expr) -> list[Expr]:
    match part:
        case Call("min" | "max", options) | Call("if", (_, *options)) | Lookup(_, _, options):
            return list(options)
        case Call("abs", (inner,)):
            return [inner, call("neg", inner)]
        case Call("count", parts):
            return [Const(total) for total in range(len(parts) + 1)]
    return [TRUE, FALSE] if is_truth(part) else []


def _over(top: Formula | int, bottom: Formula | Expr) -> Formula:
    return Formula.of("if", Formula.of("=", bottom, 0), 0, Formula(top) / bottom)


def _log(number: Formula | Expr) -> Formula:
    return Formula.of("if", Formula.of(">", number, 0), Formula.of("log", number), 0)


def _solutions(expression: Expr, target: Formula, name: str, span: Span) -> list[Formula]:
    """Undo one operation at a time while a single operand holds the variable; else try a quadratic."""
    if type(expression) is Var or not mentions(expression, name):
        return [target] if expression == Var(name) else []
    if type(expression) is not Call:
        raise Unsolved
    moving = [operand for operand in expression.args if name in names_in(operand)]
    match expression:
        case Call("/", (top, bottom)) if bottom in moving:
            cleared = (top - target * bottom).expression
            return _solutions(cleared, Formula(0), name, span) + _solutions(bottom, Formula(0), name, span)
    if len(moving) == 1:
        inner = moving[0]
        return [
            place
            for goal in _undone(expression, inner, target, span)
            for place in _solutions(inner, goal, name, span)
        ]
    coefficients = in_powers((expression - target).expression, name)
    return _roots(coefficients) if coefficients else _by_substitution(expression, target, name, span)


def _by_substitution(expression: Call, target: Formula, name: str, span: Span) -> list[Formula]:
    """If the variable stands only within copies of one part, such as a square root: solve for that first."""
    for part in islice(parts_of(*expression.args), _MOST_FORKS):
        if part.operands and mentions(part, name):
            outer = _replaced(expression, part, Var(f"{name}#"))
            if not mentions(outer, name):
                goals = _solutions(outer, target, f"{name}#", span)
                return [place for goal in goals for place in _solutions(part, goal, name, span)]
    raise Unsolved


def _undone(whole: Call, inner: Expr, target: Formula, span: Span) -> list[Formula]:
    """The values of the operand at which the operation may reach the target."""
    others, is_first = [operand for operand in whole.args if operand is not inner], whole.args[0] is inner
    match whole.op:
        case "+":
            return [target - call("+", *others)]
        case "-":
            return [target + others[0] if is_first else others[0] - target]
        case "neg":
            return [0 - target]
        case "*":
            return [_over(target, call("*", *others))]
        case "/":
            return [target * others[0]]
        case "floor":
            return [Formula.of("floor", target), Formula.of("floor", target) + 1]
        case "sqrt":
            return [target * target]
        case "exp":
            return [_log(target)]
        case "log":
            return [Formula.of("exp", Formula.of("min", target, _LARGEST_LOG))]
        case "sin" | "cos" | "tan":
            return _angles(whole.op, target, *span(inner))
        case "asin" | "acos":
            return [Formula.of(whole.op[1:], target)]
        case "atan":
            return [_over(Formula.of("sin", target), Formula.of("cos", target))]
        case "^" if not is_first:
            return [_over(_log(target), _log(others[0]))]
        case "^" if type(others[0]) is Const and (power := others[0].number):
            size = Formula.of("abs", target if power > 0 else _over(1, target))
            root = Formula.of("sqrt", size) if abs(power) == 2 else size ** (Formula(1) / magnitude(power))
            return [root] if power % 1 else [root, 0 - root, Formula(0)][: 2 + (power < 0)]
    raise Unsolved


def _angles(function: str, target: Formula, low: float, high: float) -> list[Formula]:
    """Within the bounds, one angle for each half turn over which the function only rises or only falls."""
    if not high - low < _MOST_HALF_TURNS * math.pi:
        raise Unsolved
    start = 0 if function == "cos" else -1 / 2
    halves = range(math.floor(low / math.pi - start), math.floor(high / math.pi - start) + 1)
    if function == "tan":
        return [angle + k * PI for k in halves for angle in (Formula.of("atan", target), Formula(PI / 2))]
    angle = Formula.of(f"a{function}", Formula.of("max", Formula.of("min", target, 1), -1))
    return [(k + (function == "cos")) * PI - angle if k % 2 else k * PI + angle for k in halves]


def _roots(coefficients: list[Formula]) -> list[Formula]:
    c, b, a = (*coefficients, Formula(0), Formula(0))[:3]
    if a.expression == Const(0):
        return [_over(0 - c, b)]
    # This form of the quadratic formula subtracts nothing that is nearly equal.
    root = Formula.of("sqrt", Formula.of("max", b * b - 4 * a * c, 0))
    half = Formula.of("if", Formula.of("<", b, 0), root - b, 0 - root - b) / 2
    return [_over(half, a), _over(c, half)]
