"""What the narrations of rules are made of: a derivation's numbers, claims and names as a reader likes
them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from ponder.core.derivations.values import Amount, Result, rounded
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Details
from ponder.core.documents.labels import Outcome, number_text, outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Number, Premise, Question, Var, show, show_name
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import listing

MOST_TERMS = 16  # in a sum that is written out
_LARGEST_SHORT = 100_000  # numerator or denominator
_LONGEST_PLAIN = 9  # characters in a small number without an exponent
_LONGEST_SIDE, _LONGEST_HEADING = 110, 40
_MOST_ENTRIES, _MOST_NAMED, _MOST_IN_FULL = 12, 10, 2_000


def decimal(number: Amount | Number) -> m.Numeral:
    near = rounded(Fraction(number)) if isinstance(number, (int, Fraction)) else number
    text = number_text(near if isinstance(near, Decimal) else float(near))
    is_plain = "e" in text and abs(Decimal(text).adjusted()) + 1 < _LONGEST_PLAIN
    return m.Numeral(full if is_plain and len(full := f"{Decimal(text):f}") <= _LONGEST_PLAIN else text)


def fraction(number: Fraction | int) -> Math:
    top, bottom = number.as_integer_ratio()
    return m.Numeral(str(Decimal(top))) if bottom == 1 else m.Ratio(top, bottom)


def is_exactly(number: Amount | Number, shown: Math) -> bool:
    """Whether nothing was rounded away. A float stands for the decimal that prints it."""
    meant = Fraction(str(number)) if type(number) is float else number
    return not isinstance(shown, m.Numeral) or Fraction(Decimal(shown.digits)) == meant


def numeral(number: Amount | Number) -> Math:
    """Tenths and their kind read best as decimals, and other short fractions as fractions.

    >>> [str(numeral(Fraction(text))) for text in ("3/5", "3/4", "9/29", "123456/1000003")]
    ['0.6', '3/4', '9/29', '0.123456']
    """
    digits = decimal(number)
    if (
        isinstance(number, (int, Fraction))
        and max(abs(number.numerator), number.denominator) < _LARGEST_SHORT
    ):
        return digits if number.denominator % 5 == 0 and is_exactly(number, digits) else fraction(number)
    return digits


def vector(entries: Iterable[Math]) -> Math:
    listed = list(entries)
    return m.Application("", listed[:_MOST_ENTRIES] + [m.DOTS] * (len(listed) > _MOST_ENTRIES), "⟨⟩")


def amount(value: Result) -> Math:
    return vector(map(numeral, value.values())) if isinstance(value, Mapping) else numeral(value)


def summed(numbers: Sequence[Number]) -> Math:
    """Term by term if they are few, and otherwise their total."""
    return (
        m.Addition(list(map(numeral, numbers))) if 0 < len(numbers) <= MOST_TERMS else numeral(sum(numbers))
    )


def weighted_sum(pairs: Iterable[tuple[Amount | Number, Amount | Number]]) -> Math:
    return m.Addition([numeral(one) * numeral(other) for one, other in pairs])


def shortened(text: str, most: int = _LONGEST_SIDE) -> str:
    """The start and the end of a long text, cut between words."""
    if len(text) <= most:
        return text
    start, end = text[: most * 2 // 3].rpartition(" ")[0], text[-most // 3 :].partition(" ")[2]
    return f"{start or text[: most * 2 // 3]} … {end}"


def phrase(*parts: Expr | Premise | str, between: str = ", ", most: int = _LONGEST_SIDE) -> m.Phrase:
    """Expressions as the language writes them, one after another, and cut short if they are long."""
    return m.Phrase(shortened(between.join(filter(None, map(str, parts))), most))


def claim(question: Question | str, whole: bool = False) -> Math:
    if isinstance(question, str):
        return m.Phrase(question)
    head, _, asked = str(question._replace(premise=Premise()))[:-1].partition("(")
    side = m.Phrase if whole else phrase
    return m.Claim(side(asked), side(given) if (given := str(question.premise)) else None, head)


def arithmetic(formula: Expr, variable: Callable[[str], Math] = m.Phrase) -> Math:
    """An expression as mathematics, with `variable(name)` in place of each variable."""
    parts = [arithmetic(operand, variable) for operand in formula.operands]
    match formula:
        case Var(name):
            return variable(name)
        case Const(int() | float() | Fraction() as number):
            return numeral(number)
        case Call("+" | "*" as op):
            return m.Addition(parts) if op == "+" else m.Multiplication(parts)
        case Call("-"):
            return m.Addition([parts[0], *map(m.Negation, parts[1:])])
        case Call("/" | "^" as op, (_, _)):
            return parts[0] / parts[1] if op == "/" else parts[0] ** parts[1]
        case Call("neg" | "sqrt" as op):
            return m.Negation(*parts) if op == "neg" else m.Root(*parts)
        case Call(op) if op in ("max", "min", "abs", *FUNCTIONS):
            return m.Application(op, parts)
    return m.Phrase(f"({formula})" if formula.operands else str(formula))


def filled(formula: Expr, operands: Sequence[Math]) -> Math:
    """A step's formula, with an operand in place of each step that it uses."""
    return arithmetic(formula, lambda place: operands[int(place)])


def named(names: Sequence[str]) -> str:
    return listing(map(show_name, names), _MOST_NAMED)


def in_full(groups: Mapping[str, Sequence[str]]) -> Details | None:
    """A paragraph for each group of names that `named` cuts short."""
    long = {label: map(show_name, names) for label, names in groups.items() if len(names) > _MOST_NAMED}
    return Details([f"{label}: {listing(long[label], _MOST_IN_FULL)}." for label in long]) if long else None


def asked_heading(question: Question) -> m.Phrase:
    asked = ", ".join(map(show, question.targets))
    return m.Phrase(asked if len(asked) <= _LONGEST_HEADING else "conclusion")


def outcome_cell(question: Question, outcome: Outcome) -> str:
    return ("yes" if outcome else "no") if question.kind == "probability" else outcome_label(outcome)
