"""What the narrations of rules are made of: a derivation's numbers, claims and names as a reader likes
them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from itertools import groupby

from ponder.core.derivations.number_styles import NumberStyle
from ponder.core.derivations.number_styles import decimal as decimal
from ponder.core.derivations.number_styles import fraction as fraction
from ponder.core.derivations.number_styles import is_exactly as is_exactly
from ponder.core.derivations.values import Amount, Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Details
from ponder.core.documents.labels import Outcome, outcome_label
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Number, Premise, Question, Var, show, show_name
from ponder.core.expressions.spellings import Spellings, without_middle
from ponder.core.numbers.numerals import ATOM
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import listing

MOST_TERMS = 16  # in a sum that is written out
LOOKUP = "From the model"  # the title of a step that only reads a number, which its user shows anyway
_LONGEST_SIDE, _LONGEST_HEADING = 110, 40
_MOST_ENTRIES, _MOST_NAMED, _MOST_IN_FULL = 12, 10, 2_000
_PLAIN = None, NumberStyle()
_CONVENTIONS: ContextVar[tuple[Spellings | None, NumberStyle]] = ContextVar("conventions", default=_PLAIN)


@contextmanager
def writing(spellings: Spellings, style: NumberStyle) -> Iterator[None]:
    """Within this, expressions and numbers are written as one question and its model have them."""
    token = _CONVENTIONS.set((spellings, style))
    try:
        yield
    finally:
        _CONVENTIONS.reset(token)


def _spellings() -> Spellings:
    return _CONVENTIONS.get()[0] or Spellings()


def numeral(number: Amount | Number) -> Math:
    """A number as the model has it, or else in the model's style.

    >>> [str(numeral(Fraction(text))) for text in ("3/5", "3/4", "9/29", "123456/1000003")]
    ['0.6', '3/4', '9/29', '0.123456']
    """
    return _CONVENTIONS.get()[1].numeral(number)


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
    return without_middle(text, most)


def phrase(*parts: Expr | Premise | str, between: str = ", ", most: int = _LONGEST_SIDE) -> m.Phrase:
    """Expressions as they were typed, one after another. A long list loses some items from its middle."""
    spellings = _spellings()

    def text(op: str) -> str:
        texts: list[object] = []
        for is_expression, group in groupby(parts, lambda part: isinstance(part, Expr)):
            if is_expression:
                texts += spellings.listed([part for part in group if isinstance(part, Expr)], op)
            else:
                texts += (spellings.premise(part) if isinstance(part, Premise) else part for part in group)
        return shortened(between.join(filter(None, map(str, texts))), most)

    return m.Phrase(text(between.strip()), text("and") if between == ", " and len(parts) > 1 else "")


def claim(question: Question | str, whole: bool = False) -> Math:
    if isinstance(question, str):
        return m.Phrase(question)
    question = _spellings().question(question)
    if question.kind in ("calculation", "table"):
        return m.Phrase(str(question))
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
        case Call("+", terms):
            signed = (
                m.Negation(numeral(-t.rational))
                if place and getattr(t, "rational", 0) < 0 and type(t) is Const
                else part
                for place, (t, part) in enumerate(zip(terms, parts))
            )
            return m.Addition(list(signed))
        case Call("*"):
            return m.Multiplication(parts)
        case Call("-"):
            return m.Addition([parts[0], *map(m.Negation, parts[1:])])
        case Call("/" | "^" as op, (_, _)):
            return parts[0] / parts[1] if op == "/" else parts[0] ** parts[1]
        case Call("neg" | "sqrt" as op):
            return m.Negation(*parts) if op == "neg" else m.Root(*parts)
        case Call(op) if op in ("max", "min", "abs", *FUNCTIONS):
            return m.Application(op, parts)
    return m.Phrase(show(_spellings().expression(formula), ATOM))


def filled(formula: Expr, operands: Sequence[Math]) -> Math:
    """A step's formula, with an operand in place of each step that it uses."""
    return arithmetic(formula, lambda place: operands[int(place)])


def named(names: Sequence[str]) -> str:
    runs = Spellings().listed(list(map(Var, names[:_MOST_IN_FULL])))
    is_whole = len(runs) <= _MOST_NAMED and len(names) <= _MOST_IN_FULL
    return listing(map(str, runs) if is_whole else map(show_name, names), _MOST_NAMED)


def in_full(groups: Mapping[str, Sequence[str]]) -> Details | None:
    """A paragraph for each group of names that `named` cuts short."""
    long = {label: map(show_name, names) for label, names in groups.items() if len(names) > _MOST_NAMED}
    return Details([f"{label}: {listing(long[label], _MOST_IN_FULL)}." for label in long]) if long else None


def asked_heading(question: Question) -> m.Phrase:
    asked = phrase(*question.targets).text
    return m.Phrase(asked if len(asked) <= _LONGEST_HEADING else "conclusion")


def outcome_cell(question: Question, outcome: Outcome) -> str:
    return ("yes" if outcome else "no") if question.kind == "probability" else outcome_label(outcome)
