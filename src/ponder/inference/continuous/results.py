"""The answer to a `Problem`, and how far one that is not exact may be from the truth.

Each number of an estimate comes in `VARIANTS`. The first is from all the samples. Each of the next `BATCHES`
leaves out one batch, and their scatter gives the jackknife's error. Each of the next `TRIALS` adds, to some
outcomes, a few worlds as extreme as any that the samples may have missed. The last adds such worlds to the
outcomes that no sample met.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import KINDS, Expr, Kind, Value
from ponder.core.expressions.rewriting import is_truth
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import Weight, plain, quotient

Interval = tuple[float, float]
JointValue = tuple[Value, ...]  # an outcome: a value for each of a problem's outputs

BATCHES, TRIALS = 16, 6
VARIANTS = 1 + BATCHES + TRIALS + 1

_STUDENT = 2.132  # the 97.5% point of Student's t with BATCHES - 1 degrees of freedom
_ROUNDING = 1e-15
_MOST_IMAGINED = 8


class Accuracy(NamedTuple):
    """A numerical weight is wrong by at most the share `error`, and a mean by `error * magnitude`."""

    kind: Kind = "exact"
    error: float = 0.0
    magnitude: float = 0.0

    @staticmethod
    def total(factors: Iterable[Accuracy]) -> Accuracy:
        """That of a product, in which errors add up."""
        kinds, errors, magnitudes = zip(Accuracy(), *factors)
        return Accuracy(max(kinds, key=KINDS.index), sum(errors), sum(magnitudes))

    @staticmethod
    def worst(terms: Iterable[Accuracy]) -> Accuracy:
        """That of a sum of weights."""
        kinds, errors, magnitudes = zip(Accuracy(), *terms)
        return Accuracy(max(kinds, key=KINDS.index), max(errors), max(magnitudes))


class Cell(NamedTuple):
    weight: Weight
    mean: Numbers = 0  # for an estimate, an array with one for each variant


class Solved(NamedTuple):
    """A cell for each outcome that can occur. Every weight is still to be multiplied by `scale`."""

    cells: dict[JointValue, Cell]
    scale: Weight = 1
    accuracy: Accuracy = Accuracy()


def gathered(found: Iterable[tuple[JointValue, Cell]]) -> dict[JointValue, Cell]:
    """The cells added up by outcome, leaving out those of no weight."""
    cells: dict[JointValue, Cell] = {}
    for outcome, cell in found:
        if cell.weight and outcome in cells:
            before = cells[outcome]
            weight = before.weight + cell.weight
            share = plain(quotient(cell.weight, weight)) if np.any(cell.mean != before.mean) else 0
            cells[outcome] = Cell(weight, before.mean * (1 - share) + cell.mean * share)
        elif cell.weight:
            cells[outcome] = cell
    return cells


def are_few_truths(outputs: tuple[Expr, ...]) -> bool:
    return len(outputs) <= _MOST_IMAGINED and all(map(is_truth, outputs))


def imagined(outputs: tuple[Expr, ...], any_met: bool) -> Iterator[JointValue]:
    """Outcomes to allow for where it is not known which can occur: all, if they are few, and at least one."""
    if are_few_truths(outputs):
        yield from product((True, False), repeat=len(outputs))
    elif not any_met:
        yield tuple(False if is_truth(output) else 0 for output in outputs)


def standard_error(variants: Sequence[float]) -> float:
    """The jackknife's, from the answers that each leave out one batch of samples."""
    return float(np.sqrt((BATCHES - 1) * np.var(variants[1 : 1 + BATCHES])))


def _reach(variants: Sequence[float]) -> float:
    return _STUDENT * standard_error(variants) if len(variants) > 1 else 0.0


def _shifts(variants: Sequence[float]) -> Interval:
    """How far down and up the worlds that sampling may have missed could move the answer."""
    moves = [0.0, *(variant - variants[0] for variant in variants[1 + BATCHES :])]
    return min(moves), max(moves)


def around_probability(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    """Errors multiply the odds, which keeps the interval within 0 and 1 and skews it as a rare event's is."""
    chance = variants[0]
    low = high = chance
    if 0 < chance < 1:
        factor = math.exp(min(2 * accuracy.error + _reach(variants) / (chance * (1 - chance)), 100))
        low, high = (odds / (odds + 1 - chance) for odds in (chance / factor, chance * factor))
    down, up = _shifts(variants)
    return max(low + down, 0.0) * (1 - _ROUNDING), min((high + up) * (1 + _ROUNDING) + math.ulp(0), 1.0)


def around_mean(variants: Sequence[float], accuracy: Accuracy) -> Interval:
    mean, (down, up) = variants[0], _shifts(variants)
    reach = _reach(variants) + 4 * accuracy.error * max(accuracy.magnitude, abs(mean)) + math.ulp(0)
    return mean + down - reach, mean + up + reach


def around_weight(logs: Sequence[float], accuracy: Accuracy) -> Interval:
    """In logarithms, as the variants are."""
    if logs[0] == -math.inf:
        return logs[0], max(logs)
    reach = _reach(np.exp(np.array(logs[: 1 + BATCHES]) - logs[0]).tolist()) + accuracy.error
    return logs[0] - reach, logs[0] + reach + _shifts(logs)[1]
