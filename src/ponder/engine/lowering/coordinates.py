"""Sums and products of irrational numbers, tracked as whole numbers.

Each operand is a rational combination of a few monomials, or for a product its logarithm is. The coefficients
go side by side into one long integer. Partial results then add as integers, and are equal if those are.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ponder.logic import Real
from ponder.logic.reals import log

_MOST_BITS = 20_000


def coordinates(op: str, operands: list[Sequence[Any]]) -> list[list[int]] | None:
    """An integer for each value of each operand, if they all have one."""
    from ponder.logic.forms import form_of

    numbers = {id(value): value for values in operands for value in values}
    if not all(
        isinstance(value, (int, Fraction, Real)) and (op == "+" or value > 0) for value in numbers.values()
    ):
        return None
    forms: dict[int, Any] = {
        key: form_of(value if op == "+" else log(value)) for key, value in numbers.items()
    }
    if None in forms.values():
        return None
    coefficients = [coefficient for form in forms.values() for coefficient in form.values()]
    unit = math.lcm(*{coefficient.denominator for coefficient in coefficients})
    width = int(2 * len(operands) * unit * max(map(abs, coefficients), default=0)).bit_length()
    shifts = {m: width * place for place, m in enumerate({m for form in forms.values() for m in form})}
    if width * len(shifts) > _MOST_BITS:
        return None
    packed = {key: sum(int(c * unit) << shifts[m] for m, c in form.items()) for key, form in forms.items()}
    return [[packed[id(value)] for value in values] for values in operands]
