"""Each person's posterior over strategies, with parameters and response style summed out."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ponder.errors import NotApplicable, PonderError
from ponder.formats.spreadsheet import writing_sheet
from ponder.runtime.progress import Advance, progress
from ponder.study.design.folder import Study
from ponder.study.design.ponds import PAIRS, Pond
from ponder.study.fitting.group import pooled_priors, select
from ponder.study.fitting.likelihood import STYLES, Predictions
from ponder.study.process import PondTask, Process, RatingTask
from ponder.study.process.population import process_class
from ponder.study.process.tasks import NormTask, ShownTask
from ponder.study.screening import TrialSource, screen
from ponder.study.trials import SIMULATED, Trials, rows_of_each

Strategies = Iterable[str | type[Process]]

DEFAULT_STRATEGIES = ("complete", "partial", "toolbox", "bayesian", "fifty", "guess")
# With the gold beetle shown, `toolbox` has no symmetry to use, and is just its sampler.
GOLD_SHOWN_STRATEGIES = tuple(name for name in DEFAULT_STRATEGIES if name != "toolbox")
_PEOPLE_AT_ONCE = 200
_NORM_STEPS = 400  # norms that are within an eighth of a point of a step share its predictions


class LogEvidence(NamedTuple):
    """Both are [person, strategy]. `best` is the likeliest candidate and style, as one flat index."""

    log: np.ndarray
    best: np.ndarray


class Fitter:
    """The predictions of some strategies, against which anyone's ratings can be weighed."""

    def __init__(self, strategies: Strategies | None, gold_shown: bool = False) -> None:
        if strategies is None:
            strategies = GOLD_SHOWN_STRATEGIES if gold_shown else DEFAULT_STRATEGIES
        kinds = list(dict.fromkeys(map(process_class, strategies)))
        if len(kinds) < 2:
            raise PonderError("name at least two strategies to choose between")
        self.names = [kind.name for kind in kinds]
        self.candidates = [kind.candidates() for kind in kinds]
        weights = [np.array([one.prior_weight for one in members]) for members in self.candidates]
        self.priors = [each / each.sum() for each in weights]
        self._predictions: dict[tuple[Pond, int] | int, Predictions] = {}
        self._needs_rock = False

    def _predict(self, task: RatingTask) -> Predictions:
        return Predictions([*chain(*self.candidates)], task)

    def _predicted(self, trials: Trials, row: int) -> Predictions:
        """Worked out when first needed, so that a fitter is small when it travels to a cluster."""
        pond, question = trials.ponds[trials.pond[row]], trials.question[row]
        if trials.gold is None:
            if (pond, question) not in self._predictions:
                self._predictions[pond, question] = self._predict(PondTask(pond, PAIRS[question]))
            return self._predictions[pond, question]
        norm = trials.norm[row] / 100
        step = round(norm * _NORM_STEPS)
        if step not in self._predictions and not self._needs_rock:
            try:
                self._predictions[step] = self._predict(NormTask(step / _NORM_STEPS, str(step)))
            except NotApplicable:
                self._needs_rock = True
        if self._needs_rock:
            return self._predict(ShownTask(pond, PAIRS[question], trials.gold[row], norm))
        return self._predictions[step]

    def weigh(self, trials: Trials, *, pool: bool, advance: Advance = lambda trials: None) -> LogEvidence:
        ends = np.cumsum([len(members) for members in self.candidates])
        logs = np.zeros((len(trials.people), ends[-1], len(STYLES)))
        rating = np.rint(trials.response).astype(int)
        stimulus = (
            trials.pond * len(PAIRS) + trials.question if trials.gold is None else np.arange(len(trials))
        )
        for rows in rows_of_each(stimulus * 101 + rating):
            log_likelihood = self._predicted(trials, rows[0]).log_likelihood(rating[rows[0]])
            for rater in trials.person[rows]:
                logs[rater] += log_likelihood
            advance(len(rows))
        alone = np.concatenate(self.priors), np.full(len(STYLES), 1 / len(STYLES))
        candidate_prior, style_prior = pooled_priors(logs, self.priors) if pool else alone
        logs += np.log(candidate_prior)[..., None] + np.log(style_prior)[..., None, :]
        blocks = [block.reshape(len(logs), -1) for block in np.split(logs, ends[:-1], axis=1)]
        return LogEvidence(
            np.column_stack([logsumexp(block, axis=1) for block in blocks]),
            np.column_stack([block.argmax(axis=1) for block in blocks]),
        )


@dataclass(frozen=True)
class PersonFit:
    """`model` and `style` are the likeliest setting of the likeliest strategy."""

    participant: str
    strategy: str
    posterior: dict[str, float]
    log_evidence: dict[str, float]
    model: str
    style: dict[str, float]


@dataclass(frozen=True)
class Fit:
    """Which strategy each of the `people` used. `counts` is how many people each strategy fits best.

    `share` is each strategy's expected share of the population, and `exceedance` the probability that it is
    the commonest. `protected_exceedance` allows for `omnibus_risk`, the probability that all are equally
    common.
    """

    simulated: bool
    kept: int
    excluded: int
    counts: dict[str, int]
    share: dict[str, float]
    exceedance: dict[str, float]
    protected_exceedance: dict[str, float]
    omnibus_risk: float
    people: list[PersonFit] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, as `--json` prints it."""
        return asdict(self)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a table of the people and a figure into a `folder`, and return the table's path."""
        from ponder.study.figures.strategies import fit_figure
        from ponder.study.figures.style import save_figure

        save_figure(fit_figure(self), Path(folder), "strategies")
        path, source = Path(folder, "strategies.csv"), SIMULATED if self.simulated else ""
        with writing_sheet(path, ["participant", "strategy", "model", *self.share, "source"]) as out:
            for one in self.people:
                posterior = (f"{p:.6g}" for p in one.posterior.values())
                out.write_rows([[one.participant, one.strategy, one.model, *posterior, source]])
        return path


def fit(
    study: Study,
    trials: TrialSource,
    *,
    strategies: Strategies | None = None,
    keep_all: bool = False,
    pool: bool = True,
) -> Fit:
    """Return each person's posterior over the `strategies`, from the `trials` of a `study`.

    The default strategies are complete, partial, bayesian, fifty, guess and, unless the gold beetle is shown,
    toolbox. The prior is uniform over strategies and response styles. With `pool`, each person's priors over
    parameters and styles are updated by the other people's ratings. With `keep_all`, the catch trials exclude
    nobody.
    """
    kept, excluded = screen(study, trials, keep_all)
    fitter = Fitter(strategies, kept.gold is not None)
    evidence = _weigh_everyone(fitter, kept, pool)
    group = select(evidence.log)

    def named(values: np.ndarray) -> dict[str, Any]:
        return dict(zip(fitter.names, values.tolist()))

    people = []
    for name, logs, best in zip(kept.people, *evidence):
        winner = int(logs.argmax())
        candidate, style = divmod(best[winner], len(STYLES))
        model = fitter.candidates[winner][candidate]
        people.append(
            PersonFit(name, model.name, named(softmax(logs)), named(logs), str(model), asdict(STYLES[style]))
        )
    return Fit(
        kept.simulated,
        len(people),
        len(excluded),
        named(np.bincount(evidence.log.argmax(axis=1), minlength=len(fitter.names))),
        named(group.share),
        named(group.exceedance),
        named(group.protected),
        group.omnibus_risk,
        people,
    )


def _weigh_everyone(fitter: Fitter, trials: Trials, pool: bool) -> LogEvidence:
    parts, count = [], len(trials.people)
    with progress("Fitting", len(trials)) as advance:
        for group in np.array_split(np.arange(count), math.ceil(count / _PEOPLE_AT_ONCE)):
            parts.append(
                fitter.weigh(trials.select(np.isin(trials.person, group)), pool=pool, advance=advance)
            )
    return LogEvidence(*map(np.concatenate, zip(*parts)))
