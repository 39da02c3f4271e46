"""The pieces of which every method's sentences and formulas are made."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, zip_longest
from typing import Any, TypeVar

from ponder.core.derivations import Step
from ponder.core.derivations.narration import claim, numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math, Operand
from ponder.core.expressions import show_value

VAST = 10**15  # a count of outcomes that is too long to read
MINUS_ONE = m.Negation(1)
_Item = TypeVar("_Item")


def words(template: str, *parts: Inline) -> Inline:
    """Text with a formula, or more text, in place of each `{}`."""
    return tuple(zip_longest(template.split("{}"), parts, fillvalue=""))


def listed(items: Iterable[Inline], last: str = " and ", between: str = ", ") -> Inline:
    """a, b and c"""
    *others, final = items
    marks = [*[between] * (len(others) - 1), last]
    return (*(part for pair in zip(others, marks) for part in pair), final)


def whole(number: int) -> Math:
    return m.Numeral(f"{number:,}" if number >= 10_000 else str(number)) if number < VAST else numeral(number)


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last of each stretch of consecutive numbers."""
    stretches = (list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in stretches]


def spans(values: Sequence[Any], write: Callable[[Any], str] = show_value) -> list[str]:
    """Three or more whole numbers in a row are a range."""
    if not all(type(value) is int for value in values):
        return list(map(write, values))
    texts: list[str] = []
    for low, high in runs(values):
        texts += [f"{low}..{high}"] if high > low + 1 else map(str, range(low, high + 1))
    return texts


def dotted(items: Sequence[_Item], most: int, first: int = 2, dots: Any = m.DOTS) -> list[_Item]:
    """All of them, or if they are more than `most`, the first few and the last."""
    return list(items) if len(items) <= most else [*items[:first], dots, items[-1]]


def total(terms: Sequence[Math]) -> Math:
    return m.Addition(terms) if terms[1:] else terms[0]


def product(*factors: Operand, sign: str = "×") -> Math:
    """Without its factors of 1."""
    kept = [whole(f) if isinstance(f, int) else f for f in factors if str(f) != "1"] or [whole(1)]
    return m.Multiplication(kept, sign) if kept[1:] else kept[0]


def power(base: Operand, exponent: Operand) -> Math:
    """Without an exponent of 0 or 1."""
    if str(exponent) == "0" or str(base) == "1":
        return whole(1)
    return product(base) if str(exponent) == "1" else m.Exponentiation(base, exponent)


def shifted(term: Math, step: int) -> Math:
    """k + 2, k or k − 2."""
    return term + step if step > 0 else term - -step if step else term


def alternating(term: Callable[[Any], Math], first: int, last: int, most: int) -> Math:
    """A sum whose signs alternate from a plus, with a Σ if it has more than `most` terms. `term` takes a
    number or the index."""
    if last - first < most:
        return m.Addition([-term(k) if (k - first) % 2 else term(k) for k in range(first, last + 1)])
    index = m.Symbol("j" if first else "k")
    return m.Summation(MINUS_ONE ** shifted(index, first) * term(index), index, first, last)


def in_symbols_and_numbers(step: Step, formula: Callable[[list[Math]], Math]) -> list[Math]:
    """A formula of the steps that are used: with their claims, and then with their values."""
    claims, values = [claim(used.claim) for used in step.uses], [numeral(used.number) for used in step.uses]
    return [formula(claims), formula(values)]
