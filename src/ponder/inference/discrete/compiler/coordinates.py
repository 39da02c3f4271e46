"""Sums and products of irrational numbers, tracked as whole numbers.

Each operand is a rational combination of a few monomials, or for a product its logarithm is. The coefficients
go side by side into one long integer. Partial results then add as integers, and are equal if those are.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from operator import mul
from typing import Any, cast

from ponder.core.expressions import ExactNumber, Real
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.reals import log

_MOST_BITS = 4_000


def _form(op: str, value: Any) -> dict[Any, Any]:
    """What the algebra cannot take apart is a monomial of its own."""
    from ponder.core.numbers.normal_forms import form_of

    if not isinstance(value, (int, Fraction, Real)):
        return {id(value): 1}
    if op == "*" and not value:
        return {"zero": 1}
    form = form_of(value if op == "+" else cast(ExactNumber, log(magnitude(value))))
    return {id(value): 1} if form is None else {**form, "minus": 1} if op == "*" and value < 0 else form


def coordinates(op: str, operands: list[Sequence[Any]]) -> list[list[int]]:
    """An integer for each value of each operand. Where those would be too long, no two results are equal."""
    numbers = {id(value): value for values in operands for value in values}
    forms = {key: _form(op, value) for key, value in numbers.items()}
    coefficients = [coefficient for form in forms.values() for coefficient in form.values()]
    unit = math.lcm(*{coefficient.denominator for coefficient in coefficients})
    width = int(2 * len(operands) * unit * max(map(abs, coefficients), default=0)).bit_length()
    shifts = {m: width * place for place, m in enumerate({m for form in forms.values() for m in form})}
    if width * len(shifts) > _MOST_BITS:
        strides = accumulate(map(len, operands), mul, initial=1)
        return [list(range(0, stride * len(values), stride)) for values, stride in zip(operands, strides)]
    packed = {key: sum(int(c * unit) << shifts[m] for m, c in form.items()) for key, form in forms.items()}
    return [[packed[id(value)] for value in values] for values in operands]
