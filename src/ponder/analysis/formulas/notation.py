"""A formula as text for SymPy, and as mathematics for a reader."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path

from ponder.analysis.formulas.forms import Function, Product, Sum, expanded_form, simplest_form
from ponder.core.derivations.narration import decimal, fraction
from ponder.core.documents import mathematics as m
from ponder.core.numbers.numerals import fraction_text, rational_text
from ponder.core.numbers.rational_functions import RationalFunction

_LONGEST_RUN = 100  # of terms in one bracket, since Python's parser recurses on each
_LONGEST_COEFFICIENT = 10**9
_GREEK = {"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "theta": "θ", "lambda": "λ"}
_GREEK |= {"mu": "μ", "rho": "ρ", "sigma": "σ", "tau": "τ", "phi": "φ"}


class Formula:
    """`text` is exact. So is `math`, unless its `sign` is ≈: the coefficients of a real network's sensitivity
    function run to hundreds of digits, and a reader gets six."""

    def __init__(self, function: Function) -> None:
        self.function, self._form = function, simplest_form(function)
        self.text = _text(self._form)
        is_linear = (
            isinstance(function, RationalFunction)
            and max(*function.top.degrees(), *function.bottom.degrees(), 1) == 1
        )
        is_long = any(
            max(map(abs, p.scale.as_integer_ratio())) > _LONGEST_COEFFICIENT for p in self._form.parts()
        )
        self.sign = "≈" if is_linear and is_long else "="

    @property
    def math(self) -> m.Math:
        if self.sign == "=" or not isinstance(function := self.function, RationalFunction):
            return as_math(self._form)
        largest = max(map(abs, function.bottom.coeffs()))
        scale = Fraction(1 if function.bottom.coeffs()[-1] > 0 else -1, int(largest))
        top, bottom = (
            _sum_math(expanded_form(part * scale).spread(), True)
            if isinstance(part, RationalFunction)
            else decimal(part * scale)
            for part in function.as_ratio()
        )
        return top if function.bottom.is_constant() else top / bottom


@cache
def _taken_names() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("sympy_names.txt").read_text(encoding="utf-8").split())


def _name_text(name: str) -> str:
    """SymPy has meanings of its own for E, N, beta and a thousand other names."""
    is_free = name.isascii() and name.isidentifier() and name[0] != "_" and name not in _taken_names()
    return name if is_free else f"Symbol({name!r})"


def _text(form: Product) -> str:
    if form.lone_sum and form.scale == 1:
        return _sum_text(form.lone_sum)
    sides: list[list[str]] = [[fraction_text(abs(n))] * (abs(n) != 1) for n in form.scale.as_integer_ratio()]
    for base, power in form.factors:
        text = _name_text(base) if isinstance(base, str) else f"({_sum_text(base)})"
        sides[power < 0].append(text + f"**{abs(power)}" * (abs(power) > 1))
    top, bottom = map("*".join, sides)
    return (
        "-" * (form.scale < 0) + (top or "1") + (f"/({bottom})" if sides[1][1:] else bottom and f"/{bottom}")
    )


def _sum_text(whole: Sum) -> str:
    def joined(parts: Sequence[str]) -> str:
        return parts[0] + "".join(f" - {part[1:]}" if part[0] == "-" else f" + {part}" for part in parts[1:])

    parts = list(map(_text, whole.terms))
    while len(parts) > _LONGEST_RUN:
        parts = [f"({joined(parts[at : at + _LONGEST_RUN])})" for at in range(0, len(parts), _LONGEST_RUN)]
    return joined(parts)


def symbol_math(name: str) -> m.Math:
    word = name.rstrip("0123456789")
    return m.Symbol(_GREEK[word] + name[len(word) :] if word in _GREEK else name)


def as_math(form: Product, is_rounded: bool = False) -> m.Math:
    """Tenths and their kind are decimals, as they were most likely written."""
    size = abs(form.scale)
    is_decimal = is_rounded or (size.denominator % 5 == 0 and _LONGEST_COEFFICIENT % size.denominator == 0)
    if form.lone_sum and (form.scale == 1 or is_decimal):
        return _sum_math(form.spread(), is_rounded, is_decimal)
    return _product_math(form, is_rounded, is_decimal)


def _product_math(form: Product, is_rounded: bool, is_decimal: bool) -> m.Math:
    size = abs(form.scale)
    if is_decimal:
        digits = decimal(size) if is_rounded else m.Numeral(rational_text(size))
        sides: list[list[m.Math]] = [[digits] * (size != 1 or not form.factors), []]
    elif not form.factors:
        sides = [[fraction(size)], []]
    else:
        sides = [[fraction(number)] * (number != 1) for number in size.as_integer_ratio()]
    for base, power in form.factors:
        factor = symbol_math(base) if isinstance(base, str) else _sum_math(base, is_rounded)
        sides[power < 0].append(factor ** abs(power) if abs(power) > 1 else factor)
    top, bottom = (
        side[0] if len(side) == 1 else m.Multiplication(side, "")
        for side in (sides[0] or [fraction(1)], sides[1])
    )
    body = top / bottom if sides[1] else top
    return m.Negation(body) if form.scale < 0 else body


def _sum_math(whole: Sum, is_rounded: bool, is_decimal: bool = False) -> m.Math:
    terms = [
        _product_math(t, is_rounded, True) if is_decimal else as_math(t, is_rounded) for t in whole.terms
    ]
    return terms[0] if len(terms) == 1 else m.Addition(terms)
