"""The likelihood of people's ratings under every candidate process and every style of responding.

A rating r has probability

    lapse * Guess(r) + (1 - lapse) * [s * K_slip(r | shortcut) + (1 - s) * sum_z Law(z) * K_noise(r | z)]

where s is the chance of the process's shortcut, and K adds noise, clips to the scale and rounds.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtr

from ponder.study.design.directions import PAIRS
from ponder.study.design.ponds import Pond
from ponder.study.process import Guessing, PondTask, Process, Style
from ponder.study.process.base import Law

_SCALE = np.arange(101)
# Someone who rounds to fives or tens is finer now and then.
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
    guess = Guessing.LAW.on_scale()
    for style in STYLES:
        blurred = np.vstack([_blur(style.noise), _blur(style.slip)])
        habit = sum(share * _rounding(step) for step, share in _HABITS[style.rounding].items())
        kernels.append(((1 - style.lapse) * blurred + style.lapse * guess) @ habit)
    return np.ascontiguousarray(np.transpose(kernels))


def sources(candidates: Sequence[Process], pond: Pond) -> np.ndarray:
    """[question, candidate, source]: where each candidate's rating of a pond comes from."""
    table = np.empty((len(PAIRS), len(candidates), 2, len(_SCALE)))
    for question, pair in enumerate(PAIRS):
        task = PondTask(pond, pair)
        for index, process in enumerate(candidates):
            chance, answer = process.shortcut(task)
            table[question, index] = (1 - chance) * process.law(task).on_scale(), chance * _point(answer)
    return table.reshape(len(PAIRS), len(candidates), -1)


@cache
def _point(value: float) -> np.ndarray:
    return Law(np.array([value]), np.ones(1)).on_scale()


def log_likelihoods(
    table: np.ndarray, person: np.ndarray, pond: np.ndarray, question: np.ndarray, response: np.ndarray
) -> np.ndarray:
    """[person, candidate, style], from the ponds' stacked `sources` and a row for each trial."""
    totals = np.zeros((person.max() + 1, table.shape[2], len(STYLES)))
    cells = np.column_stack([pond, question, np.rint(response).astype(int)])
    distinct, cell = np.unique(cells, axis=0, return_inverse=True)
    raters = np.split(person[np.argsort(cell)], np.cumsum(np.bincount(cell))[:-1])
    for (which_pond, which_question, rating), people in zip(distinct, raters):
        logs = np.log(table[which_pond, which_question] @ _kernels()[rating])
        for rater in people:
            totals[rater] += logs
    return totals
