"""The three kinds of number in which the integrals run, from fastest to surest."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import Rational
from ponder.core.regions import Region
from ponder.core.regions.points import sides
from ponder.limits import MAX_DECIMAL_PAIRS, MAX_FLOAT_PAIRS, MAX_FRACTION_PAIRS

LONG = Context(prec=76)


class Precision(NamedTuple):
    """`number` makes one from a rational, with a relative error of up to `rounding`."""

    name: str
    number: Callable[[Rational], Any]
    rounding: float
    most_pairs: int

    def edges(self, rock: Region) -> np.ndarray:
        """As `Region.edges`, in this arithmetic."""
        if self is DOUBLES:
            return rock.edges
        x, y = rock.centre
        rings = (
            [(self.number(east - x), self.number(north - y)) for east, north in ring] for ring in rock.rings
        )
        return np.array([side for ring in rings for side in sides(ring)], dtype=object).T

    def total(self, terms: np.ndarray) -> Any:
        """A sum taken pairwise, which keeps the errors of floats and the lengths of fractions down."""
        if self is DOUBLES:
            return float(terms.sum())
        half = len(terms) // 2
        return self.total(terms[:half]) + self.total(terms[half:]) if half > 4 else terms.sum()


def _as_decimal(number: Rational) -> Decimal:
    return LONG.divide(number.numerator, number.denominator)


DOUBLES = Precision("floats", float, 2.0**-53, MAX_FLOAT_PAIRS)
DECIMALS = Precision("long decimals", _as_decimal, 10.0 ** (1 - LONG.prec), MAX_DECIMAL_PAIRS)
UNROUNDED = Precision("exact fractions", Fraction, 0.0, MAX_FRACTION_PAIRS)
