"""The likelihood of people's ratings under every candidate process and every style of responding.

A rating r has probability

    lapse * Guess(r) + (1 - lapse) * [s * K_slip(r | shortcut) + (1 - s) * sum_z P(z) * K_noise(r | z)]

where s is the chance of the process's shortcut, z is its estimate, and K adds noise, clips to the scale and
rounds.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from ponder.study.process import Guessing, Process, RatingTask, Style
from ponder.study.process.base import EstimateDistribution

_SCALE = np.arange(101)
# Someone who rounds to fives or tens sometimes rounds more finely.
_HABITS = {1: {1: 1.0}, 5: {5: 0.9, 1: 0.1}, 10: {10: 0.85, 5: 0.1, 1: 0.05}}
_NOISE_AND_SLIP = ((0, 0), (2, 0), (2, 2), (4, 0), (4, 4), (8, 0))
_LAPSES = (0.01, 0.05, 0.15)

STYLES = tuple(
    Style(noise, rounding, lapse, slip)
    for (noise, slip), rounding, lapse in product(_NOISE_AND_SLIP, _HABITS, _LAPSES)
)


def _blur(deviation: float) -> np.ndarray:
    """[z, r]: the chance that z plus noise, clipped to the scale, is nearest to r."""
    if not deviation:
        return np.eye(len(_SCALE))
    edges = np.concatenate([[-np.inf], _SCALE[:-1] + 0.5, [np.inf]])
    return np.diff(ndtr((edges - _SCALE[:, None]) / deviation), axis=1)


def _rounding(step: int) -> np.ndarray:
    """[z, r]: the chance that z is rounded to r."""
    nearness = np.clip(step / 2 + 0.5 - abs(_SCALE - _SCALE[:, None]), 0, 1)
    return nearness * (_SCALE % step == 0)


@cache
def _kernels() -> np.ndarray:
    """[rating, source, style], where the sources are 101 estimates and then 101 answers seen outright."""
    kernels = []
    guess = Guessing.GUESSES.on_scale()
    for style in STYLES:
        blurred = np.vstack([_blur(style.noise), _blur(style.slip)])
        habit = sum(share * _rounding(step) for step, share in _HABITS[style.rounding].items())
        kernels.append(((1 - style.lapse) * blurred + style.lapse * guess) @ habit)
    return np.ascontiguousarray(np.transpose(kernels))


class Predictions:
    """What each candidate predicts for one task. A distribution that many share is kept once."""

    def __init__(self, candidates: Sequence[Process], task: RatingTask) -> None:
        estimators: dict[Process, int] = {}
        self._estimated = np.array(
            [estimators.setdefault(one.estimator, len(estimators)) for one in candidates]
        )
        chances, answers = np.array([one.shortcut(task) for one in candidates], float).T
        answers, which = np.unique(answers, return_inverse=True)
        self._chance, self._outright = chances[:, None], len(estimators) + which
        self._sources = block_diag(
            [estimator.distribution(task).on_scale() for estimator in estimators],
            [EstimateDistribution(np.array([answer]), np.ones(1)).on_scale() for answer in answers],
        )

    def log_likelihood(self, rating: int) -> np.ndarray:
        """[candidate, style]"""
        by_source = self._sources @ _kernels()[rating]
        return np.log(
            self._chance * by_source[self._outright] + (1 - self._chance) * by_source[self._estimated]
        )
