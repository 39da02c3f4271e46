"""Exact numbers and arithmetic as text that the question language reads back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal

from ponder.core.numbers.computations import Computation, Operand, bottom_up
from ponder.core.numbers.rationals import Rational

# How tightly a piece of text holds together, from the loosest to the tightest.
IF, IMPLIES, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(11)
ARITHMETIC = {**dict.fromkeys("+-", SUM), **dict.fromkeys("*/%", PRODUCT), "^": POWER}

Written = tuple[str, int]  # a text, and how tightly it holds together

_LONGEST_DECIMAL = 20
_LONGEST_FORMULA, _DEEPEST_FORMULA = 5_000, 40


def fraction_text(fraction: Rational) -> str:
    """`Decimal` prints integers of any length, which `str` refuses to."""
    top, bottom = Decimal(fraction.numerator), Decimal(fraction.denominator)
    return f"{top:f}" if bottom == 1 else f"{top:f}/{bottom:f}"


def rational_text(number: Rational) -> str:
    """A decimal if a short one is exact, and otherwise a fraction."""
    if number.denominator == 1:
        return str(Decimal(number.numerator))
    if 10**_LONGEST_DECIMAL % number.denominator == 0:
        digits = number.numerator * 10**_LONGEST_DECIMAL // number.denominator
        return format(Decimal(f"{Decimal(digits)}e-{_LONGEST_DECIMAL}"), "f").rstrip("0")
    return fraction_text(number)


def write_rational(number: Rational) -> Written:
    text = rational_text(number)
    return text, PRODUCT if "/" in text else SIGN if number < 0 else ATOM


def bracketed(written: Written, context: int) -> str:
    """The text, in brackets if it holds together less tightly than its context needs."""
    return f"({written[0]})" if written[1] < context else written[0]


def write_operation(op: str, operands: Sequence[Written], infix: Mapping[str, int] = ARITHMETIC) -> Written:
    """An operator between its operands if it is in `infix`, and otherwise a function of them."""
    if op == "neg":
        return f"-{bracketed(operands[0], POWER)}", SIGN
    if op not in infix or not operands:
        return f"{op}({', '.join(text for text, _ in operands)})", ATOM
    binding = infix[op]
    first = bracketed(operands[0], binding + (binding not in (SUM, PRODUCT)))  # those two group leftwards
    return f" {op} ".join([first, *(bracketed(other, binding + 1) for other in operands[1:])]), binding


def write_formula(number: Computation) -> Written | None:
    """None if it is too long to read back, as one may be that a loop builds by using each step twice."""
    made: dict[int, tuple[Written, int, int]] = {}  # with its size and depth

    def entry(part: Operand) -> tuple[Written, int, int]:
        return made[id(part)] if isinstance(part, Computation) else (write_rational(part), 1, 1)

    for part in bottom_up(number, lambda part: id(part) in made):
        if not part.operands:
            made[id(part)] = (part.op, ATOM), 1, 1
            continue
        operands, sizes, depths = zip(*map(entry, part.operands))
        is_run = part.op in ("+", "*") and getattr(part.operands[0], "op", None) == part.op
        size, depth = 1 + sum(sizes), max(depths[0], 1 + max(depths[is_run:]))
        if size > _LONGEST_FORMULA or depth > _DEEPEST_FORMULA:
            return None
        made[id(part)] = write_operation(part.op, operands), size, depth
    return made[id(number)][0]
