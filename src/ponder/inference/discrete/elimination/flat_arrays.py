"""Factors and queries as the flat arrays that `kernels.subproblem` describes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from ponder.core.numbers.decimals import scaled
from ponder.core.numbers.number_types import FLOATS, ExactType, NumberType, Scalar
from ponder.inference.discrete.factors import NO_CHILD, Factor, Query
from ponder.inference.discrete.kernels.arrays import NONE, Floats, Integers
from ponder.inference.discrete.kernels.subproblem import (
    CHILDREN,
    OBSERVED,
    OBSERVED_STATES,
    WANTED,
    Subproblem,
)

_HEADER = OBSERVED_STATES + 2
_EMPTY_SECTIONS = (_HEADER,) * OBSERVED


class Cells(NamedTuple):
    """Tables side by side. `patterns` are floats that are zero, or equal, only where the numbers are.

    A number beyond the range of floats has an entry other than 0 in `exponents`, which is None if there is no
    such number. In exact tables a value is an index into `ratios`, which has numerators and denominators.
    """

    values: Floats
    exponents: Floats | None
    patterns: Floats
    ratios: Sequence[tuple[Scalar, Scalar]] = ()
    numbers: NumberType = FLOATS


class Packed(NamedTuple):
    """`bounds` has the least and the greatest cell above zero of each factor of a model in floats."""

    numbers: Integers
    cells: Cells
    bounds: Floats = np.zeros(0)


class PackedRequest(NamedTuple):
    model: Packed
    query: Packed

    @property
    def numbers(self) -> NumberType:
        return self.model.cells.numbers

    def children_of_leaves(self, problem: Subproblem) -> Integers:
        """For each leaf of a problem, the model's or the query's variable whose distribution it is, or
        NONE."""
        children = [numbers[numbers[CHILDREN] : numbers[CHILDREN + 1]] for numbers, _, _ in self]
        return np.concatenate([*children, [NONE]])[problem.factors]

    def observing(self, variables: Integers, states: Integers) -> PackedRequest:
        """The same with more findings."""
        numbers, middle = self.query.numbers, self.query.numbers[OBSERVED_STATES]
        numbers = np.concatenate((numbers[:middle], variables, numbers[middle:], states))
        numbers[OBSERVED_STATES], numbers[OBSERVED_STATES + 1] = middle + len(variables), len(numbers)
        return PackedRequest(self.model, Packed(numbers, self.query.cells))

    def wanting(self, variables: Integers) -> PackedRequest:
        """The same about other variables."""
        start, stop = self.query.numbers[WANTED : WANTED + 2]
        numbers = np.concatenate((self.query.numbers[:start], variables, self.query.numbers[stop:]))
        numbers[WANTED + 1 : _HEADER] += len(variables) - (stop - start)
        return PackedRequest(self.model, Packed(numbers, self.query.cells))


def pack_model(sizes: Sequence[int], factors: Sequence[Factor], numbers: NumberType = FLOATS) -> Packed:
    cpds, potentials = [NONE] * len(sizes), []
    for number, factor in enumerate(factors):
        if factor.child == NO_CHILD:
            potentials.append(number)
        else:
            cpds[factor.child] = number
    unnormalised = [variable for variable, cpd in enumerate(cpds) if cpd == NONE]
    tables = [np.ones(1)]
    sections = _sections(factors, tables, 1)
    packed = Packed(_joined(sizes, *sections, cpds, unnormalised, potentials), _cells(tables, numbers))
    return (
        packed
        if numbers.is_exact
        else packed._replace(bounds=_bounds(packed.cells.values, tables, sections[1]))
    )


def _bounds(values: Floats, tables: list[np.ndarray], origins: list[int]) -> Floats:
    starts = np.array([0, *accumulate([table.size for table in tables[:-1]])])
    highs = np.maximum.reduceat(values, starts)
    lows = np.minimum(np.minimum.reduceat(np.where(values > 0, values, np.inf), starts), highs)
    return np.column_stack((lows, highs))[starts.searchsorted(origins)].ravel()


def pack_query(model: Packed, query: Query, wanted: Sequence[int]) -> PackedRequest:
    if not (query.factors or query.sizes or query.cut):
        return PackedRequest(model, Packed(pack_findings(query.observed, wanted), NO_CELLS))
    tables: list[np.ndarray] = []
    sections = _sections(query.factors, tables, len(model.cells.values))
    numbers = _joined(query.sizes, *sections, query.cut, wanted, query.observed, query.observed.values())
    return PackedRequest(model, Packed(numbers, _cells(tables, model.cells.numbers) if tables else NO_CELLS))


def pack_findings(observed: Mapping[int, int], wanted: Sequence[int]) -> Integers:
    """The numbers of a query that adds nothing to the model, in a tenth of the time."""
    first, count = _HEADER + len(wanted), len(observed)
    bounds = first, first + count, first + 2 * count
    return np.array([*_EMPTY_SECTIONS, *bounds, *wanted, *observed, *observed.values()], np.int64)


def _sections(factors: Sequence[Factor], tables: list[np.ndarray], origin: int) -> list[list[int]]:
    """The children, origins, starts and scopes. A table is added to `tables` once, however many share it."""
    known: dict[int, int] = {}
    children, origins, starts, scopes = [], [], [0], list[int]()
    for scope, table, child in factors:
        own_origin = known.setdefault(id(table), origin)
        if own_origin == origin:
            origin += table.size
            tables.append(table)
        children.append(child)
        origins.append(own_origin)
        scopes += scope
        starts.append(len(scopes))
    return [children, origins, starts, scopes]


def _joined(*sections: Collection[int]) -> Integers:
    bounds = list(accumulate(map(len, sections), initial=len(sections) + 1))
    return np.fromiter(chain(bounds, *sections), np.int64, bounds[-1])


def _cells(tables: list[np.ndarray], numbers: NumberType) -> Cells:
    if isinstance(numbers, ExactType):
        return _exact_cells(tables, numbers)
    if all(table.dtype != object for table in tables):
        values = np.concatenate(tables, axis=None, dtype=np.float64)
        return Cells(values, None, values)
    parts = zip(*map(_with_exponents, tables))
    values, exponents = (np.concatenate(part, axis=None, dtype=np.float64) for part in parts)
    patterns = np.where(exponents == 0, values, -1.0 - np.arange(len(values)))
    return Cells(values, exponents if exponents.any() else None, patterns)


def _exact_cells(tables: list[np.ndarray], numbers: ExactType) -> Cells:
    codes, cells = {numbers.as_ratio(numbers.zero): 0}, list[int]()
    for table in tables:
        entries = table.ravel().tolist()
        if table.dtype == object:
            cells += [codes.setdefault(numbers.as_ratio(entry), len(codes)) for entry in entries]
        else:
            known = {entry: codes.setdefault(numbers.as_ratio(entry), len(codes)) for entry in set(entries)}
            cells += map(known.__getitem__, entries)
    values = np.array(cells, np.float64)
    return Cells(values, None, values, list(codes), numbers)


def _with_exponents(table: np.ndarray) -> tuple[Floats, Floats]:
    """Floats, and the exponents of 2 that they need to stand for a table."""
    exponents = np.zeros(table.shape)
    if table.dtype != object:
        return table, exponents
    values = np.empty(table.shape)
    for index, number in enumerate(table.flat):
        values.flat[index], exponents.flat[index] = scaled(number)
    return values, exponents


NO_CELLS = Cells(np.zeros(0), None, np.zeros(0))
