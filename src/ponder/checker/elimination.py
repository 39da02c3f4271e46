"""Variable elimination at its plainest: in whole numbers, in logarithms, or in truths."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from ponder.checker.objections import OverBudget
from ponder.checker.tables import DenseFactor, TabulatedModel
from ponder.core.derivations.values import from_log
from ponder.core.model import as_fractions
from ponder.core.numbers.decimals import logarithm
from ponder.limits import MAX_CHECKED_CELLS

_WORTH_ANOTHER_ORDER = 1e6
_MOST_NEIGHBOURS = 50
_ROUNDING = 2.0**-51


class Semiring(NamedTuple):
    """A table may be scaled as a whole, since only ratios are wanted in the end."""

    read: Callable[[DenseFactor], np.ndarray]
    times: np.ufunc
    add_up: Callable[[np.ndarray], np.ndarray]  # over the first axis
    as_fraction: Callable[..., Fraction]
    cost: float  # of one operation


def _fractions(factor: DenseFactor) -> np.ndarray:
    cells = as_fractions(factor.cells)
    return cells if factor.totals is None else cells / as_fractions(factor.totals).sum(axis=-1, keepdims=True)


def _wholes(factor: DenseFactor) -> np.ndarray:
    if factor.cells.dtype == bool:
        return factor.cells.astype(np.int8).astype(object)
    cells = _fractions(factor)
    scale = math.lcm(*{cell.denominator for cell in cells.flat})
    return np.array([int(cell * scale) for cell in cells.flat], object).reshape(cells.shape)


def _logs(factor: DenseFactor) -> np.ndarray:
    if factor.cells.dtype == object:
        cells = _fractions(factor)
        return np.reshape(list(map(logarithm, cells.flat)), cells.shape)
    totals = 1 if factor.totals is None else factor.totals.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore"):
        return np.log(factor.cells.astype(float)) - np.log(totals)


def _add_logs(cells: np.ndarray) -> np.ndarray:
    sums = np.logaddexp.reduce(cells)
    return sums - sums.max() if sums.max() > -np.inf else sums


WHOLES = Semiring(_wholes, np.multiply, np.add.reduce, Fraction, 0.15)
LOGS = Semiring(_logs, np.add, _add_logs, lambda log: Fraction(from_log(log)), 0.015)
UNSCALED_LOGS = LOGS._replace(add_up=np.logaddexp.reduce)  # the others keep only proportions
TRUTHS = Semiring(lambda f: f.cells != 0, np.logical_and, np.logical_or.reduce, Fraction, 0.003)


class OrderCost(NamedTuple):
    cells: float
    largest: float
    keys: list[Hashable]


class Elimination:
    """Sums out all but `kept`: smallest table first, or if that is expensive, as given or by least fill.

    After a run in logarithms, `error` bounds the relative error of each cell.
    """

    def __init__(self, tables: TabulatedModel, kept: Sequence[Hashable], given: Sequence[str]) -> None:
        self.tables, self.kept = tables, list(dict.fromkeys(kept))
        self.size = {key: len(values) for key, values in tables.values.items()}
        self.factors = tables.factors + [
            DenseFactor((key,), np.ones(self.size[key], bool)) for key in self.kept
        ]
        self.order, self.error = self._order({}, False), 0.0
        for ranks, by_fill in ((self._ranks(given), False), ({}, True)):
            if self.order.cells > _WORTH_ANOTHER_ORDER:
                self.order = min(self.order, self._order(ranks, by_fill), key=lambda order: order.cells)

    def _ranks(self, given: Sequence[str]) -> dict[Hashable, int]:
        """The given order, with each gate placed just after its last input."""
        ranks: dict[Hashable, int] = {name: place for place, name in enumerate(given)}
        for *inputs, output in (factor.scope for factor in self.factors if len(factor.scope) > 1):
            ranks.setdefault(output, max(ranks.get(key, 0) for key in inputs))
        return ranks

    def cost(self, semiring: Semiring) -> float:
        exact = (f for f in self.factors if f.cells.dtype == object or semiring is WHOLES)
        fractions = sum(f.cells.size for f in exact if f.cells.dtype != bool and semiring is not TRUTHS)
        return 3 * self.order.cells * semiring.cost + 40 * len(self.factors) + 10 * fractions

    def _open(self, factor: DenseFactor) -> list[Hashable]:
        return [key for key in factor.scope if self.size[key] > 1 or key in self.kept]

    def _order(self, ranks: dict[Hashable, int], by_fill: bool) -> OrderCost:
        near: dict[Hashable, set[Hashable]] = {}
        for scope in map(self._open, self.factors):
            for key in scope:
                near.setdefault(key, set()).update(scope)
        size, place = self.size, {key: at for at, key in enumerate(near)}

        def entry(key: Hashable) -> tuple[float, float, int, Hashable]:
            if len(near[key]) > _MOST_NEIGHBOURS:
                return ranks.get(key, math.inf), math.inf, place[key], key
            fills = (size[one] * size[other] for one in near[key] for other in near[key] - near[one])
            cells = math.prod(size[other] for other in near[key])
            return sum(fills) if by_fill else ranks.get(key, 0), cells, place[key], key

        heap = sorted(entry(key) for key in near if key not in self.kept)
        keys: list[Hashable] = []
        cells: list[float] = [math.prod(self.size[key] for key in self.kept)]
        while heap and cells[-1] <= MAX_CHECKED_CELLS:
            *_, key = first = heapq.heappop(heap)
            if key in near and first != (now := entry(key)):
                heapq.heappush(heap, now)
            elif key in near:
                keys.append(key)
                cells.append(first[1])
                others = near.pop(key) - {key}
                self.tables.spend(min(len(others), _MOST_NEIGHBOURS) ** (1 + by_fill) * 5)
                for other in others if cells[-1] <= MAX_CHECKED_CELLS else ():
                    near[other] |= others
                    near[other].discard(key)
                    if other not in self.kept:
                        heapq.heappush(heap, entry(other))
        return OrderCost(sum(cells) if max(cells) <= MAX_CHECKED_CELLS else math.inf, max(cells), keys)

    def run(self, semiring: Semiring) -> np.ndarray:
        """A table over `kept`."""
        if self.order.largest > MAX_CHECKED_CELLS:
            raise OverBudget(f"it needs a table of over {MAX_CHECKED_CELLS:,} cells, the checker's budget")
        self.tables.spend(self.cost(semiring))
        axis = {key: place for place, key in enumerate((*self.order.keys, *self.kept))}
        buckets: list[list[tuple[list[Hashable], np.ndarray]]] = [[] for _ in range(len(self.order.keys) + 1)]

        def put(keys: list[Hashable], cells: np.ndarray) -> None:
            buckets[min([len(buckets) - 1, *map(axis.__getitem__, keys)])].append((keys, cells))

        def product(bucket: list[tuple[list[Hashable], np.ndarray]]) -> tuple[list[Hashable], np.ndarray]:
            keys = sorted({key for own, _ in bucket for key in own}, key=axis.__getitem__)
            if semiring.read is _logs:
                # Each addition errs by a rounding of its result, which is at most the sum of these sizes.
                size = sum(1 + np.abs(cells).max(initial=0, where=cells > -np.inf) for _, cells in bucket)
                additions = len(bucket) + (self.size[keys[0]] if keys else 0) + 4
                self.error += _ROUNDING * float(size) * additions
            spread = (
                cells.transpose(np.argsort([axis[key] for key in own]).tolist()).reshape(
                    [self.size[key] if key in own else 1 for key in keys] + [1]
                )
                for own, cells in sorted(bucket, key=lambda pair: pair[1].size)
            )
            return keys, reduce(semiring.times, spread)

        for factor in self.factors:
            keys = self._open(factor)
            put(keys, semiring.read(factor).reshape([self.size[key] for key in keys]))
        for place in range(len(self.order.keys)):
            keys, cells = product(buckets[place])
            buckets[place] = []
            put(keys[1:], semiring.add_up(cells)[..., 0])
        put([], semiring.read(DenseFactor((), np.ones(1, bool))).reshape(()))
        return semiring.add_up(product(buckets[-1])[1][None])[..., 0]
