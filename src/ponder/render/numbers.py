"""The numbers of a derivation as a reader likes them: exact where that is short."""

from __future__ import annotations

from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from ponder.core.derivations import rounded
from ponder.core.derivations.values import WIDE
from ponder.core.documents.labels import number_text
from ponder.core.numbers.numerals import fraction_text

_LONGEST_TERM = 100_000  # numerator or denominator
_LONGEST_PLAIN = 9  # characters in a small number without an exponent
_SHORT = Context(prec=6, Emin=WIDE.Emin, Emax=WIDE.Emax)


def show_decimal(number: Any) -> str:
    near = rounded(Fraction(number)) if isinstance(number, (int, Fraction)) else number
    if isinstance(near, Decimal):
        return f"{near.normalize(_SHORT):e}"
    text = number_text(float(near))
    return f"{Decimal(text):f}" if "e" in text and len(f"{Decimal(text):f}") <= _LONGEST_PLAIN else text


def _is_short(number: Any) -> bool:
    return (
        isinstance(number, (int, Fraction)) and max(abs(number.numerator), number.denominator) < _LONGEST_TERM
    )


def is_shown_exactly(number: Any, text: str) -> bool:
    return "/" in text or Fraction(Decimal(text)) == (
        Fraction(str(number)) if type(number) is float else number
    )


def show_number(number: Any) -> str:
    """Tenths and their kind read best as decimals, and other short fractions as fractions.

    >>> [show_number(Fraction(text)) for text in ("3/5", "3/4", "9/29", "123456/1000003")]
    ['0.6', '3/4', '9/29', '0.123456']
    """
    decimal = show_decimal(number)
    if _is_short(number) and not (number.denominator % 5 == 0 and is_shown_exactly(number, decimal)):
        return fraction_text(number)
    return decimal
