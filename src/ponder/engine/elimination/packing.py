"""Factors and queries as the flat arrays that `kernels.gathering` describes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from ponder.engine.factors import NO_CHILD, Factor, Query
from ponder.engine.kernels.arrays import NONE, Floats, Integers, Numbers
from ponder.engine.kernels.gathering import OBSERVED, OBSERVED_STATES

_SAFE_EXPONENT = 1000
_HEADER = OBSERVED_STATES + 2
_EMPTY_SECTIONS = (_HEADER,) * OBSERVED


class Cells(NamedTuple):
    """Tables side by side. A number beyond the range of floats has an entry other than 0 in `exponents`, which
    is None if there is none. `patterns` are floats that are zero, or equal, only where the numbers are."""

    values: Numbers
    exponents: Floats | None
    patterns: Floats


class Packed(NamedTuple):
    """`bounds` has the least and the greatest cell above zero of each factor of a model in floats."""

    numbers: Integers
    cells: Cells
    bounds: Floats = np.zeros(0)


class Request(NamedTuple):
    model: Packed
    query: Packed

    @property
    def exact(self) -> bool:
        return self.model.cells.values.dtype == object

    def observing(self, variables: Integers, states: Integers) -> Request:
        """The same with more findings."""
        numbers, middle = self.query.numbers, self.query.numbers[OBSERVED_STATES]
        numbers = np.concatenate((numbers[:middle], variables, numbers[middle:], states))
        numbers[OBSERVED_STATES], numbers[OBSERVED_STATES + 1] = middle + len(variables), len(numbers)
        return Request(self.model, Packed(numbers, self.query.cells))


def pack_model(sizes: Sequence[int], factors: Sequence[Factor], exact: bool) -> Packed:
    laws, anchors = [NONE] * len(sizes), []
    for number, factor in enumerate(factors):
        if factor.child == NO_CHILD:
            anchors.append(number)
        else:
            laws[factor.child] = number
    lawless = [variable for variable, law in enumerate(laws) if law == NONE]
    tables = [np.ones(1)]
    sections = _sections(factors, tables, 1)
    packed = Packed(_joined(sizes, *sections, laws, lawless, anchors), _cells(tables, exact))
    return packed if exact else packed._replace(bounds=_bounds(packed.cells.values, tables, sections[1]))


def _bounds(values: Floats, tables: list[np.ndarray], origins: list[int]) -> Floats:
    starts = np.array([0, *accumulate([table.size for table in tables[:-1]])])
    highs = np.maximum.reduceat(values, starts)
    lows = np.minimum(np.minimum.reduceat(np.where(values > 0, values, np.inf), starts), highs)
    return np.column_stack((lows, highs))[starts.searchsorted(origins)].ravel()


def pack_query(model: Packed, query: Query, wanted: Sequence[int]) -> Request:
    if not (query.factors or query.sizes or query.cut):
        return Request(model, Packed(pack_findings(query.observed, wanted), NO_CELLS))
    exact, tables = model.cells.values.dtype == object, list[np.ndarray]()
    sections = _sections(query.factors, tables, len(model.cells.values))
    numbers = _joined(query.sizes, *sections, query.cut, wanted, query.observed, query.observed.values())
    return Request(model, Packed(numbers, _cells(tables, exact) if tables else NO_CELLS))


def pack_findings(observed: Mapping[int, int], wanted: Sequence[int]) -> Integers:
    """The numbers of a query that adds nothing to the model, in a tenth of the time."""
    first, count = _HEADER + len(wanted), len(observed)
    bounds = first, first + count, first + 2 * count
    return np.array([*_EMPTY_SECTIONS, *bounds, *wanted, *observed, *observed.values()], np.int64)


def _sections(factors: Sequence[Factor], tables: list[np.ndarray], origin: int) -> list[list[int]]:
    """The children, origins, starts and scopes. Each table is added to `tables` once, however many share it."""
    origins: dict[int, int] = {}
    for _, table, _ in factors:
        if id(table) not in origins:
            origins[id(table)] = origin
            origin += table.size
            tables.append(table)
    return [
        [factor.child for factor in factors],
        [origins[id(factor.table)] for factor in factors],
        [0, *accumulate([len(factor.scope) for factor in factors])],
        [variable for factor in factors for variable in factor.scope],
    ]


def _joined(*sections: Any) -> Integers:
    bounds = list(accumulate(map(len, sections), initial=len(sections) + 1))
    return np.fromiter(chain(bounds, *sections), np.int64, bounds[-1])


def _cells(tables: list[np.ndarray], exact: bool) -> Cells:
    if exact:
        numbers = [number for table in tables for number in table.ravel().tolist()]
        fractions = {number: Fraction(number) for number in numbers if type(number) is not Fraction}
        numbers = [number if type(number) is Fraction else fractions[number] for number in numbers]
        codes = {(0, 1): 0}
        patterns = [codes.setdefault(number.as_integer_ratio(), len(codes)) for number in numbers]
        return Cells(np.fromiter(numbers, object, len(numbers)), None, np.array(patterns, np.float64))
    if all(table.dtype != object for table in tables):
        values = np.concatenate(tables, axis=None, dtype=np.float64)
        return Cells(values, None, values)
    values, exponents = (
        np.concatenate(part, axis=None, dtype=np.float64) for part in zip(*map(split, tables))
    )
    patterns = np.where(exponents == 0, values, -1.0 - np.arange(len(values)))
    return Cells(values, exponents if exponents.any() else None, patterns)


def split(table: np.ndarray) -> tuple[Floats, Floats]:
    """Floats, and the exponents of 2 that they need to stand for a table."""
    exponents = np.zeros(table.shape)
    if table.dtype != object:
        return table, exponents
    values = np.empty(table.shape)
    for index, number in enumerate(map(Fraction, table.flat)):
        exponent = number.numerator.bit_length() - number.denominator.bit_length()
        if abs(exponent) > _SAFE_EXPONENT:
            number, exponents.flat[index] = number / Fraction(2) ** exponent, exponent
        values.flat[index] = number
    return values, exponents


def log_of(number: Fraction) -> float:
    """
    >>> round(log_of(Fraction(1, 10**400)) / math.log(10))
    -400
    """
    if not number:
        return -math.inf
    value, exponent = split(np.array([number], object))
    return math.log(value[0]) + float(exponent[0]) * math.log(2)


NO_CELLS = Cells(np.zeros(0), None, np.zeros(0))
