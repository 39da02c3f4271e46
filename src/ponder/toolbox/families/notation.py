"""The formulas of an integral as a calculus book sets them: 2 x, |x|, π, e^(−x)."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from ponder.core.derivations.narration import numeral, phrase
from ponder.core.derivations.values import Amount, rounded
from ponder.core.documents import mathematics as m
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Number, Real, Var, negate, rewrite, show_name
from ponder.core.model import exactly
from ponder.core.numbers.reals import FUNCTIONS, settled
from ponder.inference.continuous.closed_forms.antiderivatives import Limit
from ponder.inference.continuous.closed_forms.cylinders import Limits
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.wording import power, total

_SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_DENIALS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_LONGEST_LINE = 200


def amount_of(number: Number) -> Amount:
    number = settled(number)
    return Fraction(number) if isinstance(number, (int, Fraction)) else rounded(exactly(number))


def symbol(name: str) -> Math:
    return m.Phrase(name if name.endswith((".x", ".y")) else show_name(name))


def formula(value: Expr | Limit | Number) -> Math:
    match value:
        case float():
            return m.INFINITY if value > 0 else -m.INFINITY
        case int() | Fraction() | Const(int() | Fraction() | float()):
            return numeral(value.number if isinstance(value, Const) else value)
        case Real() | Const(Real()):
            return formula(Sum.of(value)) if not _is_pi(value) else m.Symbol("π")
        case Sum() if not value.names and value.rational is None and _is_one_root(value):
            root = m.Root(formula(value * value))
            return root if value.number > 0 else -root
        case Sum():
            return formula(value.rational) if value.rational is not None else _factored(value)
        case Var(name):
            return symbol(name)
        case Call("+" | "-" as op, (first, *others)):
            terms = [formula(first), *(formula(o) if op == "+" else -formula(o) for o in others)]
            return m.Addition([part for each in terms for part in _terms(each)])
        case Call("neg", (inner,)):
            return -formula(inner)
        case Call("*", (Const(rational=share), *others)) if share < 0:
            return -formula(Call("*", (Const(-share), *others)))
        case Call("*", factors):
            counts = Counter(factor for factor in factors if factor != Const(1)) or {Const(1): 1}
            return _product([power(formula(factor), n) for factor, n in counts.items()])
        case Call("/", (Const(int(top)), Const(int(bottom)))):
            return numeral(Fraction(top, bottom))
        case Call("/", (top, bottom)):
            return formula(top) / formula(bottom)
        case Call("^", (base, exponent)):
            return formula(base) ** formula(exponent)
        case Call("sqrt", (inner,)):
            return m.Root(formula(inner))
        case Call("exp", (inner,)):
            return m.Symbol("e") if inner == Const(1) else m.Symbol("e") ** formula(inner)
        case Call("abs", (inner,)):
            return m.Application("", [formula(inner)], "||")
        case Call(op, operands) if op in ("min", "max", *FUNCTIONS):
            return m.Application(op, list(map(formula, operands)))
        case Call(op, (left, right)) if op in _SIGNS:
            return m.Relation(formula(left), _SIGNS[op], formula(right))
        case Call("if", (condition, then, otherwise)):
            sides = (then, condition), (otherwise, _denied(condition))
            return m.Piecewise([(tidied(value), formula(when)) for value, when in sides])
    return phrase(value)


def _denied(condition: Expr) -> Expr:
    if type(condition) is Call and condition.op in _DENIALS:
        return Call(_DENIALS[condition.op], condition.args)
    return negate(condition)


def _factored(function: Sum) -> Math:
    """A power of a linear form is written as one."""
    for name in sorted(function.names, reverse=True) if len(function.terms) > 2 else ():
        if found := function.as_power(name):
            share, base, power = found
            scale = math.lcm(*(own.denominator for own in base.terms.values())) if len(base.names) == 1 else 1
            scale *= -1 if base.terms.get(frozenset(), 0) < 0 else 1
            multiple = (Sum.of(Var("#")) * share / Fraction(scale) ** power).expression
            raised = Call("^", ((base * scale).expression, Const(power)))
            return formula(rewrite(multiple, dict[Expr, Expr]({Var("#"): raised}).get))
    return formula(function.expression)


def _is_one_root(value: Sum) -> bool:
    """Whether it is the root of a fraction, which would otherwise be written as the roots of several
    primes."""
    return (value * value).rational is not None and len(value.atoms) > 1


def _is_pi(value: Real | Const) -> bool:
    return getattr(value.value if isinstance(value, Const) else value, "op", "") == "pi"


def _terms(written: Math) -> Sequence[m.Operand]:
    if isinstance(written, m.Numeral) and written.digits.startswith("-"):
        return [-m.Numeral(written.digits[1:])]
    if isinstance(written, m.Ratio) and written.numerator < 0:
        return [-m.Ratio(-written.numerator, written.denominator)]
    return written.terms if isinstance(written, m.Addition) else [written]


def _product(factors: list[Math]) -> Math:
    """Factors stand side by side unless a number or a quotient could then be misread."""
    has_quotient = any(isinstance(factor, (m.Ratio, m.Quotient)) for factor in factors)
    is_plain = not has_quotient and not any(str(factor)[0].isdigit() for factor in factors[1:])
    return m.Multiplication(factors, "" if is_plain else "×") if factors[1:] else factors[0]


def tidied(expression: Expr) -> Math:
    """Multiplied out, if that makes it no longer."""
    plain = formula(expression)
    try:
        return min(formula(Sum.of(expression)), plain, key=lambda written: len(str(written)))
    except Declined:
        return plain


def stretch(limits: Limits) -> Math:
    """0 < x < 1"""
    name, low, high = limits
    if isinstance(high, float) and not isinstance(low, float):
        return m.Relation(symbol(name), ">", formula(low))
    if isinstance(low, float) and not isinstance(high, float):
        return m.Relation(symbol(name), "<", formula(high))
    return m.Relation(m.Relation(formula(low), "<", symbol(name)), "<", formula(high))


def added(terms: Sequence[Math]) -> Math:
    """Like terms are counted."""
    if len(terms) > 2 and len(set(map(str, terms))) == 1:
        return len(terms) * terms[0]
    return total(terms or [numeral(0)])


def legible(lines: Iterable[Math]) -> list[Math]:
    """The first line of a calculation, and those after it that are short enough to follow."""
    distinct = list({str(line): line for line in lines}.values())
    return distinct[:1] + [line for line in distinct[1:] if len(str(line)) <= _LONGEST_LINE]


def ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
