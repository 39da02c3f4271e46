"""Columns of exact numbers at the speed of floats: only rows that floats leave open are worked exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, cast, final

import numpy as np

from ponder.core.expressions import COMPARISONS, OPERATIONS, Number, Rational, Real, Value, settled
from ponder.core.numbers.balls import BALLS, MARGIN, TINY, UNKNOWN, Ball, ball_of
from ponder.core.numbers.decimals import PRECISION, as_float

Coded = tuple[list[Value], np.ndarray]  # some values, and each row's index among them
Work = Callable[[str, list[list[Value]]], list[Value]]  # an operation on columns of exact values


_RULES: dict[str, Callable[..., Ball]] = {
    **BALLS,
    "min": lambda _, a, r, b, s: (np.minimum(a, b), np.maximum(r, s)),
    "max": lambda _, a, r, b, s: (np.maximum(a, b), np.maximum(r, s)),
}
BALL_OPERATIONS = frozenset({*_RULES, *COMPARISONS, "floor", "%"})
_NEXT_TO_NOTHING = 1e-300
_LARGEST_EXACT = 2.0**53


@final
class BallColumn(Sequence[Any]):
    """Each row's number lies within `radius` of `centre`; where it has no value, the radius is not finite.

    `exact(rows)` works out some rows, and reading it as a sequence works out all. A column of one row stands
    for a constant.
    """

    def __init__(self, ball: Ball, exact: Callable[[np.ndarray], Coded]) -> None:
        self.centre, self.radius = np.broadcast_arrays(*ball)
        self._exact = exact

    @classmethod
    def of(cls, values: Sequence[Value] | np.ndarray) -> BallColumn:
        if type(values) is BallColumn:
            return values
        column = np.atleast_1d(values) if isinstance(values, np.ndarray) else _as_array(values)
        if column.dtype == object:
            distinct, codes = _by_identity(column)
            centre, radius = np.array(list(map(_ball, distinct))).reshape(-1, 2).T[:, codes]
            return cls((centre, radius), lambda rows: _compacted(distinct, codes[rows]))
        centre = column.astype(float)
        radius = np.where(np.abs(centre) < _LARGEST_EXACT, 0.0, np.abs(centre) / _LARGEST_EXACT)
        return cls((centre, radius), lambda rows: _by_value(column[rows]))

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, row: Any) -> Any:
        return self._values[row]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._values)

    @cached_property
    def _values(self) -> list[Value]:
        return self.values_at(np.arange(len(self)))

    def exact(self, rows: np.ndarray) -> Coded:
        if len(self) == 1 and len(rows):
            return self._exact(np.zeros(1, np.intp))[0], np.zeros(len(rows), np.intp)
        return self._exact(rows)

    def values_at(self, rows: np.ndarray) -> list[Value]:
        values, codes = self.exact(rows)
        return list(map(list(map(settled, values)).__getitem__, codes.tolist()))

    def taken(self, places: np.ndarray) -> BallColumn:
        return BallColumn((self.centre[places], self.radius[places]), lambda rows: self._once(places[rows]))

    def _once(self, rows: np.ndarray) -> Coded:
        distinct, places = np.unique(rows, return_inverse=True)
        values, codes = self.exact(distinct)
        return values, codes[places]

    def possibly_undefined(self) -> np.ndarray:
        """The rows that may have no value."""
        return np.flatnonzero(~np.isfinite(self.radius))

    def floats(self, live: np.ndarray | bool = True) -> np.ndarray:
        """Within `PRECISION` in the live rows, or infinite, or as good as 0."""
        size = np.abs(self.centre)
        is_near = ((self.radius <= PRECISION * size) & (size < np.inf)) | (
            self.radius + size < _NEXT_TO_NOTHING
        )
        floats = np.where(size > self.radius, self.centre, 0.0)
        if len(rows := _live_rows(~is_near, live)):
            values, codes = self.exact(rows)
            floats[rows] = np.array(list(map(as_float, cast(list[Number], values))))[codes]
        return floats


Column = np.ndarray | BallColumn


def _ball(value: Value) -> Ball[float]:
    if type(value) is Real:
        return value.centre, value.radius
    try:
        return ball_of(cast(Rational, value))
    except (AttributeError, ArithmeticError, ValueError):  # it is not a finite number
        return UNKNOWN


def _as_array(values: Sequence[Value]) -> np.ndarray:
    if set(map(type, values)) in ({int}, {bool}) and (column := np.array(values)).dtype.kind in "bi":
        return column
    return np.fromiter(values, object, len(values))


def _by_value(column: np.ndarray) -> Coded:
    values, codes = np.unique(column, return_inverse=True)
    return values.tolist(), codes


def _by_identity(column: np.ndarray) -> Coded:
    """Rows mostly share a few objects, and hashing those would be slow."""
    identities = np.fromiter(map(id, column.tolist()), np.int64, len(column))
    _, firsts, codes = np.unique(identities, return_index=True, return_inverse=True)
    return column[firsts].tolist(), codes


def _compacted(values: list[Value], codes: np.ndarray) -> Coded:
    used, codes = np.unique(codes, return_inverse=True)
    return [values[code] for code in used.tolist()], codes


def _live_rows(wanted: np.ndarray, live: np.ndarray | bool) -> np.ndarray:
    return np.flatnonzero(wanted & (live if len(wanted) > 1 else np.any(live)))


def _worked(op: str, operands: list[BallColumn], work: Work, rows: np.ndarray) -> Coded:
    """Once for each combination of the operands' values."""
    coded = [operand.exact(rows) for operand in operands]
    firsts, codes = np.zeros(min(len(rows), 1), np.intp), np.zeros(len(rows), np.intp)
    for values, own in coded:
        if len(values) > 1:
            _, firsts, codes = np.unique(codes * len(values) + own, return_index=True, return_inverse=True)
    return work(op, [list(map(values.__getitem__, own[firsts].tolist())) for values, own in coded]), codes


@np.errstate(all="ignore")
def operated(op: str, operands: list[BallColumn], work: Work, live: np.ndarray | bool = True) -> Column:
    """A `BallColumn`; for a comparison or a floor, an array that is exact in the live rows."""
    first, last = operands[0], operands[-1]
    if op == "%":
        times = operated("floor", [BallColumn.of(operated("/", operands, work))], work, live)
        return operated("-", [first, BallColumn.of(operated("*", [last, BallColumn.of(times)], work))], work)
    if op in COMPARISONS:
        gap, margin = first.centre - last.centre, (first.radius + last.radius) * MARGIN
        result, is_open = OPERATIONS[op](gap, 0), ~(np.abs(gap) > margin)
    elif op == "floor":
        floors, margin = np.floor(first.centre), first.radius * MARGIN + 2 / _LARGEST_EXACT
        is_open = ~((first.centre - floors > margin) & (floors + 1 - first.centre > margin))
        result = np.where(is_open, 0, floors).astype(np.int64)
    else:
        balls = [(operand.centre, operand.radius) for operand in operands]
        rule = _RULES[op]
        if len(balls) == 1 and op not in ("+", "*", "min", "max"):
            centre, radius = rule(np, *balls[0])
        else:
            centre, radius = reduce(lambda one, other: rule(np, *one, *other), balls)
        return BallColumn((centre, radius), lambda rows: _worked(op, operands, work, rows))
    if len(rows := _live_rows(is_open, live)):
        values, codes = _worked(op, operands, work, rows)
        found = _as_array(values)
        result = result.astype(np.result_type(result, found))
        result[rows] = found[codes]
    return result


def picked(places: np.ndarray, options: dict[int, BallColumn]) -> BallColumn:
    """In each row, the option that its place names."""
    centre, radius = np.zeros(len(places)), np.full(len(places), TINY)
    for place, option in options.items():
        np.copyto(centre, option.centre, where=places == place)
        np.copyto(radius, option.radius, where=places == place)

    def exact(rows: np.ndarray) -> Coded:
        values, codes = list[Value](), np.zeros(len(rows), np.intp)
        for place, option in options.items():
            own, own_codes = option.exact(rows[is_own := places[rows] == place])
            codes[is_own] = own_codes + len(values)
            values += own
        return values, codes

    return BallColumn((centre, radius), exact)
