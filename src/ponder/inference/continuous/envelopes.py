"""Drawing from a density with a formula, by rejection under an envelope that interval arithmetic proves.

Each variable is a function of one that runs over the whole line, in which poles at the ends of its range and
long tails both fall away. The envelope is constant on boxes of those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ponder.core.expressions import Expr, Var
from ponder.core.expressions.columns import Columns, evaluate_floats
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import ZERO, call
from ponder.core.model import Density
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import floats, side_by_side
from ponder.errors import QuestionError, TooLarge
from ponder.inference.continuous.arithmetic import PLAIN, enclose
from ponder.inference.continuous.densities import weighing
from ponder.inference.continuous.problems import Problem, Reading
from ponder.inference.continuous.quadrature.bounds import log_density_bounds
from ponder.inference.continuous.worlds import weighed

# The logarithms of the least distances from an end that floats can tell from it: from 0, and from any other.
_FAR, _NEAR = 230.0, 32.0
_ROUNDS, _MOST_SPLIT, _THINNEST = 120, 1_000, 1e-11
_GOOD_RATE, _LEAST_RATE = 0.2, 1e-4  # the shares of the proposals that are accepted
_LARGEST_BITS = int(np.finfo(float).max.view(np.int64))
_ENVELOPE_COST = 10_000  # in proposals
_PROPOSALS = 4_000  # at once, where few rows are left

Boxes = np.ndarray  # [low or high, variable, box]
Ranges = tuple[tuple[float, float], ...]  # the least and the greatest value of each parameter


class Stretched:
    """A density over stretched variables. Its parameters are named by their places."""

    def __init__(self, density: Density, parameters: int) -> None:
        self.names = [f"x{index}" for index in range(len(density.written.lows))]
        self.given = [str(index) for index in range(parameters)]
        self.density = filled = density.filled([*map(Var, self.names)], [*map(Var, self.given)])
        self.values, slopes, self.whole = zip(*map(_stretched, self.names, filled.lows, filled.highs))
        self.reading = Reading(weighing(filled.formula, *slopes), ZERO)

    def first_boxes(self) -> Boxes:
        boxes = np.transpose(self.whole)[..., None]
        for _ in range(8):
            boxes = halves(boxes)
        return boxes

    def at(self, places: np.ndarray, parameters: Sequence[Numbers]) -> dict[str, Numbers]:
        return self._columns(places, parameters, evaluate_floats)

    def over(self, boxes: Boxes, parameters: Sequence[Numbers]) -> dict[str, Numbers]:
        places = list(map(Enclosure, *boxes))
        return self._columns(places, parameters, lambda value, columns: enclose(value, columns, PLAIN))

    def _columns(
        self, places: Numbers, parameters: Sequence[Numbers], work_out: Callable[[Expr, Columns], Numbers]
    ) -> dict[str, Numbers]:
        columns = dict(zip(self.given, parameters)) | {f"{n}'": place for n, place in zip(self.names, places)}
        return columns | {name: work_out(value, columns) for name, value in zip(self.names, self.values)}

    def log_heights(self, columns: Columns, count: int) -> np.ndarray:
        return log_weights(Problem((), (self.reading,), (self.density.support,)), columns, count)

    def log_bounds(self, boxes: Boxes, parameters: Sequence[Numbers]) -> np.ndarray:
        columns = self.over(boxes, parameters)
        may_hold = Enclosure.of(enclose(self.density.support, columns, PLAIN)).high > 0
        return np.where(
            may_hold,
            np.fmin(floats(log_density_bounds(self.reading, columns, PLAIN).high), np.inf),
            -np.inf,
        )


def _stretched(name: str, low: Expr | None, high: Expr | None) -> tuple[Expr, Expr, tuple[float, float]]:
    """The variable's value and its slope in terms of the stretched one, and the range of that."""
    place = Var(f"{name}'")
    rising, falling = Formula.of("exp", place), Formula.of("exp", call("neg", place))
    reach = -_NEAR if low not in (None, ZERO) else -_FAR, _NEAR if high not in (None, ZERO) else _FAR
    if low and high:
        width = Formula(high) - low
        value = high - width / (1 + rising) if high == ZERO else low + width / (1 + falling)
        return value.expression, (width / (1 + rising) / (1 + falling)).expression, reach
    if low or high:
        value, slope = (low + rising, rising) if low else (high - falling, falling)
        return value.expression, slope.expression, reach
    return (rising - falling).expression, (rising + falling).expression, reach


def halves(boxes: Boxes) -> Boxes:
    """Each box in two, across its longest side, where far places count for less."""
    warped, each = np.arcsinh(boxes), np.arange(boxes.shape[2])
    axes = (warped[1] - warped[0]).argmax(axis=0)
    lower, upper = boxes.copy(), boxes.copy()
    lower[1, axes, each] = upper[0, axes, each] = np.sinh(warped[:, axes, each].mean(axis=0))
    return np.concatenate([lower, upper], axis=2)


def _log_volumes(boxes: Boxes) -> np.ndarray:
    return np.log(boxes[1] - boxes[0]).sum(axis=0)


@lru_cache(64)
def _stretched_density(density: Density, parameters: int) -> Stretched:
    return Stretched(density, parameters)


@lru_cache(1024)
def _envelope(density: Stretched, ranges: Ranges) -> tuple[Boxes, np.ndarray]:
    """Boxes, and the logarithm of a bound on each. The heaviest are split while that lowers the envelope."""
    parameters = [
        floats(low) if low == high else Enclosure(floats(low), floats(high)) for low, high in ranges
    ]
    is_fixed = all(low == high for low, high in ranges)
    boxes = density.first_boxes()
    bounds, totals = density.log_bounds(boxes, parameters), list[float]()
    for _ in range(_ROUNDS):
        # Floats cannot tell a box around a pole from the pole itself, which has no probability.
        is_kept = (bounds > -np.inf) & ((bounds < np.inf) | ((boxes[1] - boxes[0]).max(axis=0) > _THINNEST))
        boxes, bounds = boxes[..., is_kept], bounds[is_kept]
        masses = bounds + _log_volumes(boxes)
        totals.append(total := np.logaddexp.reduce(masses))
        has_stalled = len(totals) > 3 and not totals[-4] - total > 0.3 and (total < np.inf or not is_fixed)
        if not len(masses) or np.exp(-total) > 2 * _GOOD_RATE or (has_stalled and not is_fixed):
            break
        worst = np.argsort(-masses)[:_MOST_SPLIT]
        worst = worst[masses[worst] >= min(masses.max() - 5, 0)]
        fresh = halves(boxes[..., worst])
        boxes = np.concatenate([np.delete(boxes, worst, axis=2), fresh], axis=2)
        bounds = np.append(np.delete(bounds, worst), density.log_bounds(fresh, parameters))
    return boxes, bounds


@np.errstate(all="ignore")
def drawn(
    density: Density, rng: np.random.Generator, count: int, parameters: Sequence[Numbers]
) -> np.ndarray:
    """`[variable, row]`. Rows share an envelope, and are parted by their parameters where it fits badly."""
    stretched = _stretched_density(density, len(parameters))
    table = side_by_side(list(map(floats, parameters)), count).T
    values, groups = np.empty((len(stretched.names), count)), [(np.arange(count), 0)]
    while groups:
        rows, depth = groups.pop()
        if not len(rows):
            continue
        ranges = tuple(map(_range_around, table[:, rows]))
        varying = [place for place, (low, high) in enumerate(ranges) if low < high]
        for accepted, found in _accepted(stretched, ranges, table[:, rows], rng, bool(varying)):
            values[:, rows[accepted]] = found
            rows = np.delete(rows, accepted)
        if len(rows) and not varying:
            raise TooLarge(
                "this density cannot be sampled, since no close bound on its formula was found",
                hint="give it a narrower range, or write the formula as a product",
            )
        if len(rows):
            place = varying[depth % len(varying)]
            is_low = _in_lower_half(table[place, rows])
            groups += [(rows[is_low], depth + 1), (rows[~is_low], depth + 1)]
    return values


def _range_around(column: np.ndarray) -> tuple[float, float]:
    """All the floats that share its leading bits. Such ranges come up again, and their envelopes with
    them."""
    low, high = float(column.min()), float(column.max())
    if high < 0:
        low, high = _range_around(-column)
        return -high, -low
    if low < 0:
        return low, high
    first, last = np.abs([low, high]).view(np.int64).tolist()
    free = (1 << (first ^ last).bit_length()) - 1
    low, high = np.array([first & ~free, min(first | free, _LARGEST_BITS)]).view(float).tolist()
    return low, high


def _in_lower_half(column: np.ndarray) -> np.ndarray:
    """By their sign, or else by the first bit in which they differ."""
    if column.min() < 0 <= column.max():
        return column < 0
    bits = np.abs(column).view(np.int64)
    return bits & (1 << int(bits.min() ^ bits.max()).bit_length() - 1) == 0


def log_weights(problem: Problem, columns: Columns, count: int) -> np.ndarray:
    rows, logs, _ = weighed(problem, columns, count, PLAIN)
    weights = np.full(count, -np.inf)
    weights[rows] = logs
    return weights


def _accepted(
    density: Stretched, ranges: Ranges, table: np.ndarray, rng: np.random.Generator, can_part: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places among the rows that are left, with their values, for as long as enough proposals are
    accepted."""
    boxes, bounds = _envelope(density, ranges)
    masses = bounds + _log_volumes(boxes)
    rate = np.exp(-np.logaddexp.reduce(masses))  # since the density's own integral is 1
    if rate > 1.01:
        raise _no_density()
    if not rate > max(can_part * min(_GOOD_RATE, table.shape[1] / _ENVELOPE_COST), _LEAST_RATE):
        return
    misses = 0
    while table.shape[1]:
        rows = np.resize(
            np.arange(table.shape[1]), max(table.shape[1], min(int(4 * table.shape[1] / rate), _PROPOSALS))
        )
        picked = rng.choice(len(masses), len(rows), p=np.exp(masses) / np.exp(masses).sum())
        columns = density.at(rng.uniform(*boxes[..., picked]), list(table[:, rows]))
        is_under = np.log(rng.random(len(rows))) + bounds[picked] < density.log_heights(columns, len(rows))
        accepted, firsts = np.unique(rows[is_under], return_index=True)
        yield accepted, np.array([columns[name][is_under][firsts] for name in density.names])
        table = np.delete(table, accepted, axis=1)
        misses = 0 if len(accepted) else misses + len(rows)
        if misses * rate > 50:
            raise _no_density()


def _no_density() -> QuestionError:
    return QuestionError(
        "a density's formula does not integrate to 1 for these values of its parameters",
        hint="check the values that the model or the question gives them",
    )


def negative_places(density: Density, parameters: Sequence[float]) -> Iterator[tuple[float, ...]]:
    """Values at which the formula is negative in floats. The search looks wherever bounds allow that."""
    stretched, given = _stretched_density(density, len(parameters)), list(map(floats, parameters))
    formula = call("if", stretched.density.support, stretched.density.formula, ZERO)
    boxes = stretched.first_boxes()
    for _ in range(_ROUNDS // 3):
        with np.errstate(all="ignore"):
            columns = stretched.at(boxes.mean(axis=0), given)
            heights = np.broadcast_to(enclose(formula, columns, PLAIN), boxes.shape[2])
            least = floats(Enclosure.of(enclose(formula, stretched.over(boxes, given), PLAIN)).low)
        if (heights < 0).any():
            middlemost = np.where(heights < 0, np.abs(boxes.mean(axis=0)).sum(axis=0), np.inf).argmin()
            yield tuple(float(columns[name][middlemost]) for name in stretched.names)
        least = np.broadcast_to(least, heights.shape)
        suspects = np.flatnonzero(least < 0)
        if not len(suspects):
            return
        boxes = halves(boxes[..., suspects[np.argsort(least[suspects])[:_MOST_SPLIT]]])
