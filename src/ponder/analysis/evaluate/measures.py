"""The measures of a set of predictions."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from ponder.analysis.evaluate.predictions import Predictions
from ponder.core.expressions import State, show_name, state_label
from ponder.core.model import Variable
from ponder.errors import DataError
from ponder.formats.datasets.cells import BLANK

_CALIBRATION_BINS = 10
_MOST_ROC_POINTS = 200
_Z = NormalDist().inv_cdf(0.975)

Refit = Literal["nothing", "tables", "structure"]


class BaseRate(NamedTuple):
    """The measures of giving every case the classes' frequencies, and so always predicting `state`."""

    state: State
    accuracy: float
    log_loss: float
    brier: float


class CalibrationBin(NamedTuple):
    """Of the `cases` with a probability above `low` and up to `high`: its mean, and the share that came
    true."""

    low: float
    high: float
    cases: float
    predicted: float
    observed: float


class ClassMeasures(NamedTuple):
    """One class against the rest. `roc` has false and true positive rates. What is undefined is None."""

    cases: float
    recall: float | None
    precision: float | None
    auc: float | None
    roc: list[tuple[float, float]]


def _count(weight: float) -> float:
    return int(weight) if weight % 1 == 0 else float(weight)


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _roc(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> tuple[float | None, list[Any]]:
    """The area under the curve, in which a tie counts half, and enough of its corners to draw it."""
    if hits.all() or not hits.any():
        return None, []
    _, ranks = np.unique(-chances, return_inverse=True)
    false, true = (np.append(0, np.bincount(ranks, weights * side).cumsum()) for side in (~hits, hits))
    false, true = false / false[-1], true / true[-1]
    ends = np.searchsorted(false + true, np.linspace(0, 2, _MOST_ROC_POINTS))
    kept = np.unique(np.r_[0, ends[1:] - 1, ends])
    return float(np.trapezoid(true, false)), list(zip(false[kept].tolist(), true[kept].tolist()))


def _calibration(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> list[CalibrationBin]:
    edges = np.arange(_CALIBRATION_BINS + 1) / _CALIBRATION_BINS
    bins = np.searchsorted(edges[1:-1], chances.round(12))  # or rounding would split a tie on an edge
    sums = (np.bincount(bins, weights * values).tolist() for values in (1, chances, hits))
    return [
        CalibrationBin(low, high, _count(cases), expected / cases, true / cases)
        for low, high, cases, expected, true in zip(edges.tolist(), edges[1:].tolist(), *sums)
        if cases
    ]


def _wilson(share: float, cases: float) -> tuple[float, float]:
    spread = _Z * math.sqrt(max(share * (1 - share), 0) * cases + _Z**2 / 4)
    middle, scale = share * cases + _Z**2 / 2, cases + _Z**2
    return max((middle - spread) / scale, 0.0), min((middle + spread) / scale, 1.0)


class Measures:
    """`refit` says what was learnt again in each of the `folds`."""

    def __init__(self, target: Variable, found: Predictions, folds: int | None, refit: Refit) -> None:
        self.target, self.folds, self.refit, self.kind = target.name, folds, refit, found.kind
        blank = found.truths == BLANK
        impossible = np.isnan(found.chances).any(axis=1) & ~blank
        used = ~blank & ~impossible & (found.weights > 0)
        if not used.any():
            fault = "is impossible under the model" if impossible.any() else "lacks its true value"
            raise DataError(f"{show_name(target.name)} cannot be evaluated, since every case {fault}")
        self.unlabelled, self.impossible, self.cases = (
            _count(found.weights[rows].sum()) for rows in (blank, impossible, used)
        )
        chances, truths, weights = (part[used] for part in found[:3])
        states, size = target.states, len(target.states)

        def mean(values: np.ndarray) -> float:
            return float(np.average(values, weights=weights))

        guesses, granted = chances.argmax(axis=1), chances[np.arange(len(truths)), truths]
        self.accuracy = mean(guesses == truths)
        self.accuracy_interval = _wilson(self.accuracy, self.cases)
        self.ruled_out = _count(weights[granted == 0].sum())
        self.log_loss = math.inf if self.ruled_out else 0 - mean(np.log(granted))
        self.brier = mean((chances**2).sum(axis=1) - 2 * granted + 1)

        matrix = np.bincount(truths * size + guesses, weights, size * size).reshape(size, size)
        actual, predicted = matrix.sum(axis=1), matrix.sum(axis=0)
        self.confusion = {state: dict(zip(states, map(_count, row))) for state, row in zip(states, matrix)}
        self.classes = {
            state: ClassMeasures(
                _count(actual[at]),
                _share(matrix[at, at], actual[at]),
                _share(matrix[at, at], predicted[at]),
                *_roc(chances[:, at], truths == at, weights),
            )
            for at, state in enumerate(states)
        }
        shares = actual[actual > 0] / actual.sum()
        entropy, brier = 0 - float(shares @ np.log(shares)), 1 - float(shares @ shares)
        self.base_rate = BaseRate(states[int(actual.argmax())], float(shares.max()), entropy, brier)

        self.positive: State | None = None
        if size == 2:
            at = 1 - int(actual.argmax()) if target.true_state is None else states.index(target.true_state)
            self.positive, self.auc = states[at], self.classes[states[at]].auc
            self.calibration = _calibration(chances[:, at], truths == at, weights)
        else:
            areas = [each.auc for each in self.classes.values() if each.auc is not None]
            self.auc = _share(sum(areas), len(areas))
            self.calibration = _calibration(chances.max(axis=1), guesses == truths, weights)
        gaps = (row.cases * abs(row.predicted - row.observed) for row in self.calibration)
        self.calibration_error = sum(gaps) / self.cases

    def to_json(self) -> dict[str, Any]:
        def labelled(by_state: dict[State, Any]) -> dict[str, Any]:
            return {state_label(state): value for state, value in by_state.items()}

        return vars(self) | {
            "log_loss": None if self.ruled_out else self.log_loss,
            "positive": None if self.positive is None else state_label(self.positive),
            "base_rate": self.base_rate._asdict() | {"state": state_label(self.base_rate.state)},
            "confusion": labelled({state: labelled(row) for state, row in self.confusion.items()}),
            "classes": labelled({state: each._asdict() for state, each in self.classes.items()}),
            "calibration": [row._asdict() for row in self.calibration],
        }
