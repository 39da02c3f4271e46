"""Mathematics as it is to be read: a tree that is never simplified, and its plain Unicode notation.

>>> sixth = Ratio(1, 6)
>>> print(1 - Ratio(5, 6) ** 12 - BinomialCoefficient(12, 1) * sixth * (1 - sixth) ** 11)
1 − (5/6)^12 − C(12, 1) × 1/6 × (1 − 1/6)^11
>>> k = Symbol("k")
>>> print(Summation(Numeral("-1") ** k / Factorial(k), k, 0, 13))
Σ (-1)^k / k! for k in 0..13
>>> x, y = Symbol("x"), Symbol("y")
>>> print(Integral(Integral(x + y, y, 0, 1 - x), x, 0, 1), "and", Evaluation(x**3 / 3, 0, 1))
∫_0^1 ∫_0^(1 − x) (x + y) dy dx and [x³ / 3]_0^1
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import dataclass_transform

# How tightly each form binds. A part that binds more loosely than its place needs is put in brackets.
RELATION, SERIES, SUM, PRODUCT, POWER, ATOM = range(6)


@dataclass_transform(eq_default=False)
class Math:
    """A formula. Python's operators build larger ones, and `str` gives the plain notation.

    Each subclass is a dataclass, with no comparison or repr: those would slow every start of the program.
    """

    binding = ATOM

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)

    def __add__(self, other: Operand) -> Math:
        return Addition((self, other))

    def __sub__(self, other: Operand) -> Math:
        return Addition((self, Negation(other)))

    def __radd__(self, other: int) -> Math:
        return Addition((other, self))

    def __neg__(self) -> Math:
        return Negation(self)

    def __rmul__(self, other: int) -> Math:
        return Multiplication((other, self))

    def __rtruediv__(self, other: int) -> Math:
        return Quotient(other, self)

    def __rsub__(self, other: int) -> Math:
        return Addition((other, Negation(self)))

    def __mul__(self, other: Operand) -> Math:
        return Multiplication((self, other))

    def __truediv__(self, other: Operand) -> Math:
        return Quotient(self, other)

    def __pow__(self, other: Operand) -> Math:
        return Exponentiation(self, other)

    def __str__(self) -> str:
        return Notation().set(self)

    __repr__ = __str__


Operand = Math | int


class Numeral(Math):
    """A number in digits, such as 0.25, -3, 1,000, 9.6% or 1.5e-09. `exact` is the fraction that it was
    rounded from, if there is one."""

    digits: str
    is_rounded: bool = False
    exact: Fraction | None = None


class Ratio(Math):
    """An exact fraction, which need not be reduced: 12/51."""

    numerator: int
    denominator: int
    binding = PRODUCT


class Symbol(Math):
    """A name, perhaps with a subscript: k, α, h[k]."""

    name: str
    index: Operand | None = None


class Phrase(Math):
    """Text in the language of models and questions, which may be the user's own: die[1] >= 4.

    A list of propositions may have a shorter text `as_one`, which says that all of them hold."""

    text: str
    as_one: str = ""


class Words(Math):
    """Ordinary words within a formula: favourable outcomes."""

    text: str


class Claim(Math):
    """P(asked | given), or the same with another head, such as E."""

    asked: Math
    given: Math | None = None
    head: str = "P"


class Addition(Math):
    """A term that is a `Negation` is subtracted."""

    terms: Sequence[Operand]
    binding = SUM


class Negation(Math):
    term: Operand
    binding = SUM


class Multiplication(Math):
    """With an empty `sign`, the factors stand side by side."""

    factors: Sequence[Operand]
    sign: str = "×"
    binding = PRODUCT


class Quotient(Math):
    top: Operand
    bottom: Operand
    binding = PRODUCT


class Exponentiation(Math):
    base: Operand
    exponent: Operand
    binding = POWER


class Root(Math):
    radicand: Operand
    binding = POWER


class BinomialCoefficient(Math):
    total: Operand
    chosen: Operand


class Factorial(Math):
    number: Operand
    binding = POWER


class Summation(Math):
    """Σ, or Π as its `sign`: for `index` from `low` to `high`, or without those over all its values."""

    term: Operand
    index: Math
    low: Operand | None = None
    high: Operand | None = None
    sign: str = "Σ"
    binding = SERIES


class Integral(Math):
    """An integrand that is itself an integral makes a multiple one."""

    integrand: Operand
    variable: Math
    low: Operand
    high: Operand
    binding = SERIES


class Evaluation(Math):
    """An antiderivative in square brackets, to be taken between the limits."""

    antiderivative: Operand
    low: Operand
    high: Operand
    binding = POWER


class Piecewise(Math):
    """Each value, with the condition under which it holds."""

    pieces: Sequence[tuple[Operand, Math]]


class Application(Math):
    """A function at its arguments, such as Φ(1.3) or beta(9, 5). With other `marks` and no name: ⟨a, b⟩ or
    |x|."""

    name: str
    arguments: Sequence[Operand]
    marks: str = "()"


class Relation(Math):
    """`sign` is one of = ≈ ≠ < ≤ > ≥ ∝ ∼ ↔ →. A side that is itself a relation makes a chain."""

    left: Operand
    sign: str
    right: Operand
    binding = RELATION


DOTS, INFINITY = Symbol("…"), Symbol("∞")


class Notation:
    """Sets mathematics on one line. A format overrides the small methods, and `form` for what it stacks."""

    def sign(self, sign: str) -> str:
        """An operator, a relation or a space, as it stands between two parts."""
        return {",": ", ", "": " "}.get(sign, f" {sign} ")

    def phrase(self, text: str) -> str:
        return text

    def brackets(self, inner: str, marks: str = "()") -> str:
        return marks[0] + inner + marks[1]

    def limits(self, mark: str, low: Operand, high: Operand) -> str:
        """An integral sign or a bracket, with its limits."""
        return f"{mark}_{self.set(low, ATOM)}^{self.set(high, ATOM)}"

    def binding(self, math: Math) -> int:
        """A number with a minus, an exponent or a percent sign cannot be the base of a power as it stands."""
        is_compound = isinstance(math, Numeral) and not set(math.digits).isdisjoint("-e%")
        return POWER if is_compound else math.binding

    def set(self, operand: Operand, least: int = RELATION) -> str:
        """The operand, in brackets if it binds more loosely than `least`."""
        math = Numeral(str(Decimal(operand))) if isinstance(operand, int) else operand
        if isinstance(math, Addition) and len(math.terms) == 1:
            return self.set(math.terms[0], least)
        return self.brackets(self.form(math)) if self.binding(math) < least else self.form(math)

    def _after(self, sign: str, operand: Operand, least: int) -> str:
        """No minus follows another sign."""
        text = self.set(operand, least)
        return self.sign(sign) + (self.brackets(text) if text.startswith(("-", "−")) else text)

    def form(self, math: Math) -> str:
        match math:
            case Numeral(text) | Phrase(text) | Words(text) | Symbol(text, None):
                return self.phrase(text)
            case Symbol(name, Math() | int() as index):
                return self.phrase(name) + self.brackets(self.set(index), "[]")
            case Ratio(numerator, denominator):
                return f"{self.set(numerator)}/{self.set(denominator)}"
            case Claim(asked, given, head):
                whole = (
                    Phrase(s.as_one) if isinstance(s, Phrase) and s.as_one else s for s in (asked, given)
                )
                sides = (self.set(side) for side in whole if side)
                return self.phrase(head) + self.brackets(self.sign("|").join(sides))
            case Addition((first, *terms)):
                return self.set(first, SUM) + "".join(
                    self._after("−", t.term, PRODUCT) if isinstance(t, Negation) else self._after("+", t, SUM)
                    for t in terms
                )
            case Negation(term):
                return self._after("−", term, PRODUCT).replace(" ", "", 2)
            case Multiplication((first, *factors), sign):
                return self.set(first, PRODUCT) + "".join(self._after(sign, f, PRODUCT) for f in factors)
            case Quotient(top, bottom) if _is_whole(top) and _is_whole(bottom):
                return f"{self.set(top)}/{self.set(bottom)}"
            case Quotient(top, bottom):
                return self.set(top, POWER if _has_slash(top) else PRODUCT) + self._after("/", bottom, POWER)
            case Exponentiation(base, exponent):
                raised = f"^{self.set(exponent, ATOM)}"
                return self.set(base, ATOM) + {"^2": "²", "^3": "³"}.get(raised, raised)
            case Root(radicand):
                return f"√{self.set(radicand, ATOM)}"
            case BinomialCoefficient(total, chosen):
                return self.form(Application("C", (total, chosen)))
            case Factorial(number):
                return f"{self.set(number, ATOM)}!"
            case Summation(term, index, low, high, sign):
                span = "" if low is None or high is None else f" in {self.set(low)}..{self.set(high)}"
                return f"{sign} {self.set(term, PRODUCT)} for {'each ' * (not span)}{self.set(index)}{span}"
            case Integral(integrand, variable, low, high):
                inner = self.set(integrand, SERIES if isinstance(integrand, Integral) else PRODUCT)
                name = self.set(variable)
                if isinstance(variable, (Symbol, Phrase)) and re.match(r"d$|\w\w", str(variable)):
                    name = self.brackets(name)  # dth and dd would read as words
                return self.sign("").join((self.limits("∫", low, high), inner, f"d{name}"))
            case Evaluation(antiderivative, low, high):
                return self.limits(self.brackets(self.set(antiderivative), "[]"), low, high)
            case Piecewise(pieces):
                rows = (self.set(value) + self.form(Words(" if ")) + self.set(when) for value, when in pieces)
                return self.brackets("; ".join(rows), "{}")
            case Application(name, arguments, marks):
                return self.phrase(name) + self.brackets(self.sign(",").join(map(self.set, arguments)), marks)
            case Relation(left, sign, right):
                return self.set(left) + self.sign(sign) + self.set(right)
        raise ValueError(f"{type(math).__name__} has no notation")


def _is_whole(operand: Operand) -> bool:
    return isinstance(operand, (int, Numeral)) and str(operand).isdecimal()


def _has_slash(operand: Operand) -> bool:
    if isinstance(operand, Addition) and len(operand.terms) == 1:
        return _has_slash(operand.terms[0])
    if isinstance(operand, Multiplication):
        return any(map(_has_slash, operand.factors))
    return isinstance(operand, (Ratio, Quotient))
