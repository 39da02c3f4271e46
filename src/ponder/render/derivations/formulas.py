"""Claims and arithmetic as lines of text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ponder.core.expressions import Call, Const, Expr, Question, Var
from ponder.render.numbers import show_number

_LONGEST_SIDE = 110
_MOST_ENTRIES = 12
_SIGNS = {"+": " + ", "-": " − ", "*": " × "}


class Quotient(str):
    """A line that a format may set as a built-up fraction."""

    top: str
    bottom: str

    def __new__(cls, top: str, bottom: str) -> Quotient:
        line = super().__new__(cls, f"{_bracketed(top, '+−')} / {_bracketed(bottom, '+−×')}")
        line.top, line.bottom = top, bottom
        return line


def _bracketed(text: str, signs: str) -> str:
    """In brackets if it is a fraction, or has one of the signs outside all brackets."""
    depth, outside = 0, ""
    for character in text:
        depth += (character == "(") - (character == ")")
        outside += character * (depth == 0)
    return f"({text})" if any(sign in outside for sign in signs) or "/" in outside else text


def shortened(text: str, most: int = _LONGEST_SIDE) -> str:
    """The start and the end of a long text, cut between words."""
    if len(text) <= most:
        return text
    start, end = text[: most * 2 // 3].rpartition(" ")[0], text[-most // 3 :].partition(" ")[2]
    return f"{start or text[: most * 2 // 3]} … {end}"


def show_claim(claim: Question | str, whole: bool = False) -> str:
    if whole or isinstance(claim, str):
        return str(claim)
    asked, given = str(claim._replace(premise=type(claim.premise)()))[:-1], str(claim.premise)
    return f"{shortened(asked)}{' | ' * bool(given)}{shortened(given)})"


def vector(entries: Iterable[str]) -> str:
    texts = list(entries)
    return f"⟨{', '.join(texts[:_MOST_ENTRIES])}{', …' * (len(texts) > _MOST_ENTRIES)}⟩"


def show_amount(value: Any) -> str:
    return vector(map(show_number, value.values())) if isinstance(value, Mapping) else show_number(value)


def spell(formula: Expr, operands: Sequence[str]) -> str:
    """A step's formula, with a text in place of each step that it uses."""
    match formula:
        case Var(name):
            return operands[int(name)]
        case Const(number):
            return show_number(number)
        case Call("/", (top, bottom)):
            return Quotient(spell(top, operands), spell(bottom, operands))
        case Call(op, args) if op in _SIGNS:
            parts = [spell(arg, operands) for arg in args]
            for place, (arg, part) in enumerate(zip(args, parts)):
                is_sum = isinstance(arg, Call) and arg.op in "+-"
                if (is_sum and (op == "*" or (op == "-" and place))) or (place and part.startswith("-")):
                    parts[place] = f"({part})"
            return _SIGNS[op].join(parts)
    assert isinstance(formula, Call)
    return f"{formula.op}({', '.join(spell(arg, operands) for arg in formula.args)})"
