"""Expectations. If the terms of one cancel so far that floats lose its digits, it is worked again in
fractions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Expr, Real, settled
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.numbers.decimals import PRECISION
from ponder.core.numbers.number_types import Scalar
from ponder.core.numbers.reals import total
from ponder.errors import QuestionError
from ponder.inference.discrete.compiler.premises import CompiledPremise
from ponder.inference.discrete.compiler.terms import brief
from ponder.inference.discrete.readout import NEAR_UNDERFLOW, observable
from ponder.inference.solutions import Solution

Weighted = tuple[np.ndarray, Sequence[Scalar]]  # the probabilities of a term's values, and the values
InFractions = Callable[[int], CompiledPremise | None]

_TRUSTED = 1e-11  # a bound on the relative error of a mean in floats
_ROUNDING = 1e-14  # of a probability in floats
_PRECISIONS = (160, 1_280)  # in bits
_FLOAT_BITS = 53
_SPARE_BITS = 80  # for the digits of the answer, and for the errors of many factors
_NEGLIGIBLE = 1e-250  # an error that comes from underflow alone
_SMALLEST_FLOAT = Fraction(1, 2**1_075)


class Mean(NamedTuple):
    """`error` is how far rounding may have moved it."""

    value: float
    error: float


def expectation(
    compiled: CompiledPremise, target: Expr, is_rounded: bool, in_fractions: InFractions
) -> Solution | None:
    """None if the premise is impossible. `in_fractions(bits)` is the premise in an exact graph, where an
    irrational weight, if one `is_rounded`, has so many bits; or None if that would take too long."""
    terms = _weighted(compiled, target)
    if terms is None:
        return None
    if (numbers := compiled.network.numbers).is_exact:
        if type(mean := settled(_exact_mean(terms))) is Real:
            message = f"the expectation of {brief(target)} is not rational, as far as can be shown"
            raise QuestionError(message, hint="leave out exact")
        return Solution.of(numbers.convert(mean))
    rough = _rough_mean(terms)
    is_trusted = rough.error <= _TRUSTED * abs(rough.value) < math.inf
    solution = Solution.of(rough.value) if is_trusted else _refined(target, rough, is_rounded, in_fractions)
    if not math.isfinite(solution.value or 0):
        is_irrational = any(type(values) is BallColumn or Real in map(type, values) for _, values in terms)
        hint = "ask for its logarithm, or scale it" if is_irrational else "ask for it with exact"
        raise QuestionError(f"the expectation of {brief(target)} is too large for floating point", hint=hint)
    return solution._replace(fraction=None)


def _weighted(compiled: CompiledPremise, target: Expr) -> list[Weighted] | None:
    """The expectation of a sum is the sum of the expectations, all of which one pass gives."""
    terms = [observable(compiled, term) for term in compiled.summands(target)]
    query = compiled.finish()
    single = list({term.scope[0]: None for term in terms if len(term.scope) == 1})
    marginals = compiled.graph.marginals(query, single)
    if marginals.log_total == -math.inf:
        return None
    tables: dict[tuple[int, ...], np.ndarray] = {
        (variable,): table for variable, table in zip(single, marginals.tables())
    }
    tables[()] = np.ones(1, compiled.network.numbers.dtype)
    return [
        (tables[scope] if scope in tables else compiled.graph.joint(query, scope).table.ravel(), values)
        for scope, values in terms
    ]


def _exact_mean(terms: Sequence[Weighted]) -> Scalar:
    pairs = ((cell, value) for cells, values in terms for cell, value in zip(cells.tolist(), values) if cell)
    return total(cell * (Fraction(value) if isinstance(value, float) else value) for cell, value in pairs)


@np.errstate(all="ignore")
def _rough_mean(terms: list[Weighted]) -> Mean:
    listed = [term for term in terms if type(term[1]) is not BallColumn]
    wide = [term for term in terms if type(term[1]) is BallColumn]
    cells = np.concatenate([cells for cells, _ in (*listed, *wide)])
    joined = [value for _, values in listed for value in values]
    columns = list(map(BallColumn.of, (joined, *(values for _, values in wide))))
    centres, radii = (np.concatenate(part) for part in zip(*((c.centre, c.radius) for c in columns)))
    if not radii @ cells <= _TRUSTED / 2 * abs(centres @ cells):
        centres = np.concatenate([column.floats() for column in columns])
        radii = np.minimum(np.nan_to_num(radii, nan=np.inf), PRECISION * np.abs(centres) + NEAR_UNDERFLOW)
    sizes = np.abs(centres)
    lost = NEAR_UNDERFLOW * sizes.max(initial=0)  # a probability may have underflowed
    error = float((radii + _ROUNDING * sizes) @ cells + lost)
    products = centres * cells
    return Mean(math.fsum(products.tolist()) if math.isfinite(error) else float(products.sum()), error)


def _refined(target: Expr, rough: Mean, is_rounded: bool, in_fractions: InFractions) -> Solution:
    """Where that takes too long, the mean in floats is given with its error."""
    for bits in _PRECISIONS:
        if (compiled := in_fractions(bits if is_rounded else _FLOAT_BITS)) is None:
            break
        terms = _weighted(compiled, target) or []
        mean = _exact_mean(terms)
        if not is_rounded:
            return Solution.of(mean)
        sizes = [(cells, list(map(abs, values))) for cells, values in terms]
        margin = _exact_mean(sizes) / 2 ** (bits - _SPARE_BITS)
        if not -margin < mean < margin or not margin:
            return Solution.of(mean)
        if margin < _SMALLEST_FLOAT:
            return Solution(0.0)
    if rough.error < _NEGLIGIBLE:
        return Solution.of(rough.value)
    return Solution(
        rough.value, None, None, "numerical", (rough.value - rough.error, rough.value + rough.error)
    )
