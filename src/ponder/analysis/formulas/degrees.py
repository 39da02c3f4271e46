"""How expressions depend on one variable once it is large enough: as polynomials, perhaps periodically."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import RELATIONS, Call, Const, Expr, Is, Level, Lookup, Var
from ponder.core.expressions.rewriting import is_truth, weighted_terms
from ponder.core.model import Branch, Defined, Draw, Spec
from ponder.inference.continuous.problems import draws_of
from ponder.language.values import brief

Span = tuple[float | Fraction, float | Fraction]  # bounds on a value, which are exact unless infinite

_ANYWHERE: Span = -math.inf, math.inf


class NoPolynomial(Exception):
    """It holds the text of what is none, as far as can be seen, and the expression if there is one."""

    def __init__(self, text: str, part: Expr | None = None) -> None:
        super().__init__(text)
        self.part = part


class Degrees:
    """The degrees in the variable `name` where it is at least `start`, and has any one remainder by `period`.

    The period grows as remainders are met.
    """

    def __init__(self, spec: Spec, name: str, start: float) -> None:
        self.spec, self.name, self.start, self.period = spec, name, start, 1
        self.of, self.span = cache(self._degree), cache(self._span)
        for variable in spec.parents_first:  # in this order, a long chain of definitions is not deep
            if isinstance(variable.cpd, Defined):
                self.of(variable.cpd.expression)

    def _degree(self, expression: Expr) -> int:
        if type(expression) is Var:
            definition = self.spec.definitions.get(expression.name)
            return self.of(definition) if definition else int(expression.name == self.name)
        if isinstance(expression, (Is, Level)) and self.of(subject := Var(expression.name)):
            if type(expression) is Level:
                raise NoPolynomial(brief(expression), expression)
            return self.of(Call("in", (subject, *map(Const, expression.states))))
        degrees = list(map(self.of, expression.operands))
        if not any(degrees):
            return 0
        match expression:
            case Call("+" | "-" | "neg" | "if" | "/" as op) if op != "/" or not degrees[1]:
                return max(degrees)
            case Lookup() if not degrees[0]:
                return max(degrees)
            case Call("*"):
                return sum(degrees)
            case Call("^", (_, Const(int(power)))) if power >= 0:
                return degrees[0] * power
            case Call("%", (inner, Const(int(size)))) if size > 0 and self._steps_by_wholes(inner):
                self.period = math.lcm(self.period, size)
                return 0
            case Call(op, (one, *others)) if op in RELATIONS and all(
                self._sign(one, other) for other in others
            ):
                return 0
            case Call("abs", (inner,)) if self._sign(inner, Const(0)):
                return degrees[0]
            case Call("min" | "max" as op, operands) if sum(map(bool, degrees)) == 1:
                moving = operands[degrees.index(max(degrees))]
                signs = {self._sign(moving, other) for other in operands if other is not moving}
                if signs <= {-1} or signs == {1}:
                    return max(degrees) if not signs or (op == "max") == (1 in signs) else 0
        raise NoPolynomial(brief(expression), expression)

    def _steps_by_wholes(self, expression: Expr) -> bool:
        terms = [(weight, term) for weight, term in weighted_terms(expression) if self.of(term)]
        return self.start > -math.inf and all(type(w) is int and term == Var(self.name) for w, term in terms)

    def _sign(self, one: Expr, other: Expr) -> int:
        """Of their difference, or 0 if it may be either."""
        (low, high), (other_low, other_high) = self.span(one), self.span(other)
        return 1 if low > other_high else -1 if high < other_low else 0

    def _span(self, expression: Expr) -> Span:
        if is_truth(expression):
            return 0, 1
        match expression:
            case Const(int() | Fraction() as number):
                return number, number
            case Level(_, _, levels):
                return _hull(levels)
            case Var(name):
                return self._span_of(name)
            case Call("if", (_, *options)) | Lookup(_, _, options):
                return _hull([end for option in options for end in self.span(option)])
            case Call(op, operands):
                return _operated(op, list(map(self.span, operands)))
        return _ANYWHERE

    def _span_of(self, name: str) -> Span:
        variable = self.spec[name]
        if isinstance(variable.cpd, Defined) and (self.of(Var(name)) or not variable.states):
            return self.span(variable.cpd.expression)
        if variable.states:
            return _hull(variable.states)
        low, high = self.support(name)
        return (max(low, self.start), high) if name == self.name else (low, high)

    def support(self, name: str) -> Span:
        """Only a count's is used, since the values that stand in for another variable may lie outside its
        own."""
        cpd = self.spec[name].cpd
        if not isinstance(cpd, (Draw, Branch)) or not all(FAMILIES[d.family].is_count for d in draws_of(cpd)):
            return _ANYWHERE
        return 0, max(
            self.span(d.parameters[0])[1] if d.family == "binomial" else math.inf for d in draws_of(cpd)
        )


def _hull(values: Sequence[object]) -> Span:
    numbers = [value for value in values if isinstance(value, (int, Fraction, float))]
    return (min(numbers), max(numbers)) if len(numbers) == len(values) else _ANYWHERE


def _operated(op: str, spans: list[Span]) -> Span:
    lows, highs = zip(*spans)
    match op:
        case "+" | "count":
            return sum(lows), sum(highs)
        case "neg":
            return -highs[0], -lows[0]
        case "-":
            return lows[0] - highs[1], highs[0] - lows[1]
        case "min" | "max":
            return (min(lows), min(highs)) if op == "min" else (max(lows), max(highs))
        case "abs":
            return max(0, lows[0], -highs[0]), max(-lows[0], highs[0])
        case "%" if lows[1] > 0:
            return 0, highs[1]
        case "/" if lows[1] == highs[1] != 0:
            return _operated("*", [spans[0], (1 / Fraction(lows[1]),) * 2])
        case "^" if lows[1] == highs[1] and lows[1] in range(1, 9):
            return _operated("*", [spans[0]] * int(lows[1]))
        case "*":
            product = spans[0]
            for span in spans[1:]:
                product = _hull([one and other and one * other for one in product for other in span])
            return product
    return _ANYWHERE
