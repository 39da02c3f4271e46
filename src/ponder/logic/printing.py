"""Expressions as text that the question language reads back."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ponder.logic.expressions import Call, Const, Expr, Is, Level, Lookup, Var

RESERVED = frozenset({"not", "and", "or", "implies", "in", "if", "else", "for", "true", "false"})

_WORD = re.compile(r"[^\W\d]\w*")
_INDEX = r"(0|-?[1-9][0-9]*|[^\W\d]\w*)"
_MEMBER = re.compile(rf"[^\W\d]\w*\[{_INDEX}(,{_INDEX})*\]")
_LONGEST_DECIMAL = 20

_IF, _IMPLIES, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(11)
_BINDING = {
    "implies": _IMPLIES,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("=", "!=", "<", "<=", ">", ">="), _COMPARISON),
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


def state_label(state: Any) -> str:
    """A state as a heading or a JSON key has it: never quoted."""
    return state if isinstance(state, str) else show_value(state)


def show_value(value: Any) -> str:
    """A value as it is written after `X =`."""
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
    return str(value)


def show(expression: Expr, above: int = _IF) -> str:
    """The text of an expression, in brackets if it binds more loosely than `above`."""
    text, binding = _spell(expression)
    return f"({text})" if binding < above else text


def _spell_membership(name: str, states: tuple[Any, ...], holds: bool) -> tuple[str, int]:
    if len(states) != 1:
        listed = ", ".join(map(show_value, states))
        return f"{show_name(name)} {'in' if holds else 'not in'} {{{listed}}}", _COMPARISON
    if isinstance(states[0], bool):
        return (show_name(name), _ATOM) if states[0] == holds else (f"not {show_name(name)}", _NOT)
    return f"{show_name(name)} {'=' if holds else '!='} {show_value(states[0])}", _COMPARISON


def _spell(expression: Expr) -> tuple[str, int]:
    match expression:
        case Const(str(text)):
            return _quoted(text, '"'), _ATOM
        case Const(int() | Fraction() as number):
            text = show_value(number)
            return text, _PRODUCT if "/" in text else _SIGN if number < 0 else _ATOM
        case Const(value):
            return show_value(value), _ATOM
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
