"""Each person's posterior over strategies, with parameters and response style summed out."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ponder.errors import PonderError
from ponder.formats.spreadsheet import writing_sheet
from ponder.runtime.progress import Advance, progress
from ponder.study.design.folder import Study
from ponder.study.design.ponds import PAIRS, Pond
from ponder.study.fitting.group import pooled_priors, select
from ponder.study.fitting.likelihood import STYLES, Predictions
from ponder.study.process import PondTask, Process
from ponder.study.process.population import process_class
from ponder.study.trials import SIMULATED, Trials, TrialSource, screen

Strategies = Iterable[str | type[Process]]

DEFAULT_STRATEGIES = ("complete", "partial", "toolbox", "bayesian", "fifty", "guess")
_PEOPLE_AT_ONCE = 200


class LogEvidence(NamedTuple):
    """Both are [person, strategy]. `best` is the likeliest candidate and style, as one flat index."""

    log: np.ndarray
    best: np.ndarray


class Fitter:
    """The predictions of some strategies on some ponds, against which anyone's ratings can be weighed."""

    def __init__(self, strategies: Strategies, ponds: Sequence[Pond]) -> None:
        kinds = list(dict.fromkeys(map(process_class, strategies)))
        if len(kinds) < 2:
            raise PonderError("name at least two strategies to choose between")
        self.names = [kind.name for kind in kinds]
        self.candidates = [kind.candidates() for kind in kinds]
        weights = [np.array([one.prior_weight for one in members]) for members in self.candidates]
        self.priors = [each / each.sum() for each in weights]
        self.ponds = ponds
        self._predictions: dict[tuple[int, int], Predictions] = {}

    def _predicted(self, pond: int, question: int) -> Predictions:
        """Worked out when first needed, so that a fitter is small when it travels to a cluster."""
        if (pond, question) not in self._predictions:
            task = PondTask(self.ponds[pond], PAIRS[question])
            self._predictions[pond, question] = Predictions([*chain(*self.candidates)], task)
        return self._predictions[pond, question]

    def weigh(
        self,
        person: np.ndarray,
        pond: np.ndarray,
        question: np.ndarray,
        response: np.ndarray,
        *,
        pool: bool,
        advance: Advance = lambda trials: None,
    ) -> LogEvidence:
        """The arrays have a row for each trial, and people are numbered from 0."""
        ends = np.cumsum([len(members) for members in self.candidates])
        logs = np.zeros((person.max() + 1, ends[-1], len(STYLES)))
        trials = sorted(np.column_stack([pond, question, np.rint(response), person]).astype(int).tolist())
        for (which_pond, which_question, rating), alike in groupby(trials, key=lambda trial: trial[:3]):
            log_likelihood = self._predicted(which_pond, which_question).log_likelihood(rating)
            for *_, rater in alike:
                logs[rater] += log_likelihood
                advance(1)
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
    strategies: Strategies = DEFAULT_STRATEGIES,
    keep_all: bool = False,
    pool: bool = True,
) -> Fit:
    """Return each person's posterior over the `strategies`, from the `trials` of a `study`.

    The prior is uniform over strategies and response styles. With `pool`, each person's priors over
    parameters and styles are updated by the other people's ratings. With `keep_all`, the catch trials exclude
    nobody.
    """
    kept, excluded = screen(study, trials, keep_all)
    fitter = Fitter(strategies, kept.ponds)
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
            rows = np.isin(trials.person, group)
            columns = (trials.person - group[0], trials.pond, trials.question, trials.response)
            parts.append(fitter.weigh(*(column[rows] for column in columns), pool=pool, advance=advance))
    return LogEvidence(*map(np.concatenate, zip(*parts)))
