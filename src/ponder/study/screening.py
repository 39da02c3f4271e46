"""The exclusion of people who fail catch trials."""

from __future__ import annotations

from os import PathLike
from typing import NamedTuple

import numpy as np

from ponder.errors import DataError
from ponder.study.design.folder import Study
from ponder.study.design.ponds import (
    CATCH_PAIRS,
)
from ponder.study.trials import Trials
from ponder.study.trials_reader import read_trials

TrialSource = Trials | str | PathLike[str]


class Screened(NamedTuple):
    """The kept people's trials, less the catch trials, and the reason why each other person is out."""

    trials: Trials
    excluded: dict[str, str]


def screen(study: Study, source: TrialSource, keep_all: bool = False) -> Screened:
    trials = source if isinstance(source, Trials) else read_trials(study, source)
    is_catch = trials.in_category("catch")

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(trials.person[rows], minlength=len(trials.people))

    reasons = np.full(len(trials.people), "", object)
    reasons[count(~is_catch) == 0] = "rated no ponds"
    if not keep_all:
        too_high = trials.response > study.settings["design"]["catch_tolerance"]
        usual = min(len(study.catch_ponds), len(CATCH_PAIRS))
        given = [trials.catch_trials.get(name, usual) for name in trials.people]
        reasons[count(is_catch) < given] = "missed a catch trial"
        reasons[count(is_catch & too_high) > 0] = "failed a catch trial"
    if all(reasons):
        tally = ", ".join(
            f"{number} {reason}" for reason, number in zip(*np.unique(reasons, return_counts=True))
        )
        raise DataError(f"nobody is left to analyse: {tally}", hint="--keep-all ignores the catch trials")
    return Screened(
        trials.select((reasons == "")[trials.person] & ~is_catch),
        {name: reason for name, reason in zip(trials.people, reasons) if reason},
    )
