"""Expressions as text that the question language reads back."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ponder.core.expressions.nodes import COMPARISONS, Call, Const, Expr, Is, Level, Lookup, Var
from ponder.core.numbers.reals import Real, bottom_up, settled

RESERVED = frozenset({"not", "and", "or", "implies", "in", "if", "else", "for", "true", "false"})

_WORD = re.compile(r"[^\W\d]\w*")
_INDEX = r"(0|-?[1-9][0-9]*|[^\W\d]\w*)"
_MEMBER = re.compile(rf"[^\W\d]\w*\[{_INDEX}(,{_INDEX})*\]")
_LONGEST_DECIMAL = 20
_LONGEST_FORMULA, _DEEPEST_FORMULA = 5_000, 40
_ROUND_DIGITS = 11  # a decimal so short would be taken for the number itself
_FLOAT_BITS, _FLOAT_RANGE = 53, 1_020

_IF, _IMPLIES, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(11)
_BINDING = {
    "implies": _IMPLIES,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(COMPARISONS, _COMPARISON),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/%", _PRODUCT),
    "^": _POWER,
}
_DIRECTIONS = {("x", ">"): "east", ("x", "<"): "west", ("y", ">"): "north", ("y", "<"): "south"}


def _quoted(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n").replace("\r", "\\r")
    return mark + escaped + mark


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.lower() not in RESERVED


def show_name(name: str) -> str:
    is_bare = _is_word(name) or (_MEMBER.fullmatch(name) and all(map(_is_word, _WORD.findall(name))))
    return name if is_bare else _quoted(name, "`")


def fraction_text(fraction: Fraction | int) -> str:
    """`Decimal` prints integers of any length, which `str` refuses to."""
    top, bottom = Decimal(fraction.numerator), Decimal(fraction.denominator)
    return f"{top:f}" if bottom == 1 else f"{top:f}/{bottom:f}"


def _show_fraction(number: Fraction) -> str:
    if number.denominator > 1 and 10**_LONGEST_DECIMAL % number.denominator == 0:
        digits = number.numerator * 10**_LONGEST_DECIMAL // number.denominator
        return format(Decimal(f"{Decimal(digits)}e-{_LONGEST_DECIMAL}"), "f").rstrip("0")
    return fraction_text(number)


def decimal_text(number: Real) -> str:
    """The nearest float as Python prints it, or as many digits beyond the range of floats."""
    if number.op == "sqrt" and type(square := number.operands[0]) is int and square < 2**_FLOAT_BITS:
        return repr(math.sqrt(square))
    mantissa, exponent = number.digits(_FLOAT_BITS)
    if abs(exponent + mantissa.bit_length()) <= _FLOAT_RANGE:
        return repr(math.ldexp(mantissa, exponent))
    return _many_digits(number, 16)


def _many_digits(number: Real, digits: int) -> str:
    return next(each for each in number.intervals() if each.digits(5 * digits)).decimal(digits)


def _formula(number: Real) -> Expr | None:
    """None if it is too long to read back, as one may be that a loop builds by using each step twice."""
    made: dict[int, tuple[Expr, int, int]] = {}  # with its size and depth
    for part in bottom_up(number, lambda part: id(part) in made):
        inner = [made[id(each)] if type(each) is Real else (Const(each), 1, 1) for each in part.operands]
        operands, sizes, depths = zip(*inner) if inner else ((), (), ())
        size, depth = 1 + sum(sizes), 1 + max(depths, default=0)
        if part.op in ("+", "*") and type(operands[0]) is Call and operands[0].op == part.op:
            operands, depth = (*operands[0].args, *operands[1:]), max(depths[0], 1 + max(depths[1:]))
        if size > _LONGEST_FORMULA or depth > _DEEPEST_FORMULA:
            return None
        made[id(part)] = Call(part.op, operands) if operands else Var(part.op), size, depth
    return made[id(number)][0]


def show_exactly(value: Any) -> str:
    """As `show_value`, but an irrational number is its formula."""
    if type(value) is tuple:
        return f"({', '.join(map(show_exactly, value))})"
    return _spell_real(value)[0] if type(value) is Real else show_value(value)


def _spell_real(number: Real) -> tuple[str, int]:
    formula = _formula(number)
    return _spell(formula) if formula else (_many_digits(number, 40), _SIGN)


def state_label(state: Any) -> str:
    """A state as a heading or a JSON key has it: never quoted."""
    return state if isinstance(state, str) else show_value(state)


def show_value(value: Any) -> str:
    """A value as it is written after `X =`. An irrational number is a decimal, unless that would mislead."""
    match value:
        case bool():
            return "true" if value else "false"
        case str():
            return value if _is_word(value) or value.lower() in ("true", "false") else _quoted(value, '"')
        case int():
            return str(Decimal(value))  # `str` alone refuses a long one
        case Fraction():
            return _show_fraction(value)
        case tuple():
            return f"({', '.join(map(show_value, value))})"
        case Real() if type(rational := settled(value)) is not Real:
            return show_value(rational)
        case Real():
            text = decimal_text(value)
            is_round = len(text.partition("e")[0].replace(".", "").strip("-0")) <= _ROUND_DIGITS
            return show_exactly(value) if is_round or value.has_twin else text
    return str(value)


def show(expression: Expr, above: int = _IF) -> str:
    """The text of an expression, in brackets if it binds more loosely than `above`."""
    text, binding = _spell(expression)
    return f"({text})" if binding < above else text


def _spell_membership(name: str, states: tuple[Any, ...], holds: bool) -> tuple[str, int]:
    if len(states) != 1:
        listed = ", ".join(map(show_exactly, states))
        return f"{show_name(name)} {'in' if holds else 'not in'} {{{listed}}}", _COMPARISON
    if isinstance(states[0], bool):
        return (show_name(name), _ATOM) if states[0] == holds else (f"not {show_name(name)}", _NOT)
    return f"{show_name(name)} {'=' if holds else '!='} {show_exactly(states[0])}", _COMPARISON


def _spell(expression: Expr) -> tuple[str, int]:
    match expression:
        case Const(str(text)):
            return _quoted(text, '"'), _ATOM
        case Const(int() | Fraction() as number):
            text = show_value(number)
            return text, _PRODUCT if "/" in text else _SIGN if number < 0 else _ATOM
        case Const(Real() as number):
            return _spell_real(number)
        case Const(value):
            return show_exactly(value), _ATOM
        case Var(name) | Level(name):
            return show_name(name), _ATOM
        case Is(name, states):
            return _spell_membership(name, states, True)
        case Lookup(subject, keys, options):
            entries = ", ".join(f"{show(Const(key))}: {show(option)}" for key, option in zip(keys, options))
            return f"{{{entries}}}[{show(subject)}]", _ATOM
        case Call():
            return _spell_call(expression)
    raise TypeError(f"not an expression: {type(expression)}")


def _spell_call(call: Call) -> tuple[str, int]:
    match call.op, call.args:
        case "not", (Is(name, states),):
            return _spell_membership(name, states, False)
        case "not", (inner,):
            return f"not {show(inner, _SUM)}", _NOT
        case "neg", (inner,):
            return f"-{show(inner, _POWER)}", _SIGN
        case "if", (condition, then, otherwise):
            return f"{show(then, _IMPLIES)} if {show(condition, _IMPLIES)} else {show(otherwise)}", _IF
        case "in", (subject, *options):
            return f"{show(subject, _SUM)} in {{{', '.join(map(show, options))}}}", _COMPARISON
        case "size", members:
            return f"size({{{', '.join(map(show, members))}}})", _ATOM
        case "inside", (point, region):
            return f"{show(point, _SUM)} in {show(region, _SUM)}", _COMPARISON
        case "x" | "y", (point,):
            return f"{show(point, _ATOM)}.{call.op}", _ATOM
        case "<" | ">", (Call("x" | "y" as axis, (Var() as one,)), Call(other_axis, (Var() as other,))) if (
            axis == other_axis
        ):
            return f"{show(one)} {_DIRECTIONS[axis, call.op]} of {show(other)}", _COMPARISON
        case op, (first, *rest) if op in _BINDING:
            binding = _BINDING[op]
            groups_leftwards = binding in (_SUM, _PRODUCT)
            parts = [show(first, binding + (not groups_leftwards)), *(show(arg, binding + 1) for arg in rest)]
            return f" {op} ".join(parts), binding
    return f"{call.op}({', '.join(map(show, call.args))})", _ATOM
