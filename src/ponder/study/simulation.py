"""Simulated experiments. Each piece of the work has its own seed, so a cluster gives the same results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ponder.limits import MAX_PEOPLE, MAX_PREDICTIONS, MAX_SIMULATED_PEOPLE
from ponder.runtime.cluster import ordered_map
from ponder.runtime.progress import progress
from ponder.study.design.folder import Study
from ponder.study.design.ponds import FIFTY_CATEGORIES, PAIRS, QUESTIONS, Pond, as_canonical, catch_pair
from ponder.study.process import PondTask, Population, Process, Style
from ponder.study.process.base import PLAIN, check_range
from ponder.study.process.population import People, as_process
from ponder.study.process.tasks import task_for
from ponder.study.trials import SIMULATED, Trials

if TYPE_CHECKING:
    from ponder import Evidence, Model
    from ponder.api.model import Scheduler

_PEOPLE_PER_PIECE = 5_000
_RATINGS_PER_PIECE = 5_000


class Ratings(NamedTuple):
    """Both are (people, ponds). `question` indexes `PAIRS`."""

    question: np.ndarray
    response: np.ndarray


def rate_ponds(
    ponds: Sequence[Pond],
    raters: Sequence[tuple[Process, Style]],
    rater: np.ndarray,
    rng: np.random.Generator,
) -> Ratings:
    """Person i, who is a `raters[rater[i]]`, rates every pond, each with a question drawn at random."""
    question = rng.integers(len(PAIRS), size=(len(rater), len(ponds)))
    response = np.empty(question.shape)
    for column, pond in enumerate(ponds):
        tasks = [PondTask(pond, pair) for pair in PAIRS]
        groups = rater * len(PAIRS) + question[:, column]
        for group in np.unique(groups):
            (process, style), rows = raters[group // len(PAIRS)], np.flatnonzero(groups == group)
            response[rows, column] = style.rate(process, tasks[group % len(PAIRS)], len(rows), rng)
    return Ratings(question, response)


def generator(seed: int, *piece: int) -> np.random.Generator:
    check_range("the seed", seed, 0, 2**128, whole=True)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=piece))


@dataclass(frozen=True)
class Experiment:
    ponds: tuple[Pond, ...]
    population: Population
    style: Style
    people: int
    seed: int

    def __post_init__(self) -> None:
        check_range("the number of people", self.people, 1, MAX_PEOPLE, whole=True)

    def rate(self, runs: int, piece: int) -> Ratings:
        rng = generator(self.seed, piece)
        raters = [(process, self.style) for process in self.population.processes]
        return rate_ponds(self.ponds, raters, self.population.draw(runs * self.people, rng), rng)

    def repeat(self, runs: int, measure: Callable[[np.ndarray], np.ndarray], client: Scheduler) -> np.ndarray:
        """`measure` takes canonical responses as (runs, people, ponds), and gives a row for each run."""
        check_range("the number of experiments", runs, 1, MAX_SIMULATED_PEOPLE // self.people, whole=True)
        generator(self.seed)
        size = max(1, _PEOPLE_PER_PIECE // self.people)
        pieces = enumerate(min(size, runs - start) for start in range(0, runs, size))
        rows = []
        with progress(f"Simulating {self.population}", runs) as advance:
            for measured in ordered_map(_run_piece, (self, measure), pieces, client):
                rows.append(measured)
                advance(len(measured))
        return np.concatenate(rows)


def _run_piece(
    job: tuple[Experiment, Callable[[np.ndarray], np.ndarray]], piece: tuple[int, int]
) -> np.ndarray:
    (experiment, measure), (number, runs) = job, piece
    canonical = as_canonical(*experiment.rate(runs, number))
    return measure(canonical.reshape(runs, experiment.people, -1))


def category_columns(ponds: Sequence[Pond]) -> dict[str, list[int]]:
    """The positions of the ponds in each category whose norm is 50, for the categories that have any."""
    columns = {
        name: [i for i, pond in enumerate(ponds) if pond.category == name] for name in FIFTY_CATEGORIES
    }
    return {name: members for name, members in columns.items() if members}


@dataclass(frozen=True)
class Simulation:
    """Means over simulated experiments: the `mean_distance` from 50 by category, and the `correlation`.

    `interval` holds the middle 95% of the experiments' mean distances.
    """

    model: str
    experiments: int
    people: int
    seed: int
    mean_distance: dict[str, float]
    interval: dict[str, tuple[float, float]]
    correlation: float | None
    simulated: bool = True


def simulate(
    study: Study,
    model: People,
    *,
    experiments: int = 1000,
    people: int = 20,
    style: Style = PLAIN,
    seed: int = 0,
    client: Scheduler = None,
) -> Simulation:
    """Simulate `experiments` runs of a `study`, each with so many `people`, and return their means.

    `model` is a process, a mapping from process to weight, or text such as "0.3*toolbox + 0.7*complete:m=6".
    `style` adds noise and rounding. The same `seed` gives the same result, on a Dask `client` or without one.
    """
    experiment = Experiment(study.rated_ponds, Population.of(model), style, people, seed)
    columns = category_columns(experiment.ponds)
    norms = np.array([pond.probability for pond in experiment.ponds])
    *distances, correlations = experiment.repeat(experiments, partial(_summary, columns, norms), client).T
    defined = correlations[~np.isnan(correlations)]
    return Simulation(
        str(experiment.population),
        experiments,
        people,
        seed,
        {name: float(means.mean()) for name, means in zip(columns, distances)},
        {name: tuple(np.percentile(means, [2.5, 97.5]).tolist()) for name, means in zip(columns, distances)},
        float(defined.mean()) if len(defined) else None,
    )


def _summary(columns: dict[str, list[int]], norms: np.ndarray, canonical: np.ndarray) -> np.ndarray:
    distances = [abs(canonical[..., members] - 50).mean(axis=(1, 2)) for members in columns.values()]
    return np.column_stack([*distances, correlation(canonical.mean(axis=1), 100 * norms)])


def correlation(ratings: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Pearson's r along the last axis; NaN where either side varies by less than a hundredth of a point."""
    one, other = (values - values.mean(axis=-1, keepdims=True) for values in (ratings, norms))
    varies = (np.ptp(ratings, axis=-1) > 0.01) & (np.ptp(norms, axis=-1) > 0.01)
    scale = np.sqrt((one**2).sum(axis=-1) * (other**2).sum(axis=-1))
    return np.clip((one * other).sum(axis=-1) / np.where(varies, scale, np.nan), -1, 1)


def simulate_trials(
    study: Study, model: People, *, people: int = 20, style: Style = PLAIN, seed: int = 0
) -> Trials:
    """Return the trials of one simulated run of a `study`, in which everyone passes the catch trials.

    `model`, `people`, `style` and `seed` are as in `simulate`.
    """
    question, response = Experiment(study.rated_ponds, Population.of(model), style, people, seed).rate(1, 0)
    catches = np.array([QUESTIONS.index(catch_pair(i)) for i in range(len(study.catch_ponds))], int)
    question = np.hstack([question, np.tile(catches, (people, 1))])
    response = np.hstack([response, np.zeros((people, len(catches)))])
    person, pond = np.indices(question.shape).reshape(2, -1)
    names = tuple(f"{SIMULATED}-{number:03}" for number in range(1, people + 1))
    ponds = study.rated_ponds + study.catch_ponds
    arrays = person, pond, question.ravel(), response.ravel()
    return Trials(names, ponds, *arrays, simulated=True, catch_trials=dict.fromkeys(names, len(catches)))


def predict(
    process: Process | str,
    model: Model,
    question: str,
    given: Evidence = None,
    *,
    people: int = 10_000,
    style: Style = PLAIN,
    seed: int = 0,
) -> np.ndarray:
    """Return the ratings, from 0 to 100, that `people` who use a `process` give to a `question` on a `model`.

    `given` is further evidence. `style` and `seed` are as in `simulate`.
    """
    check_range("the number of people", people, 1, MAX_PREDICTIONS, whole=True)
    process, task, rng = as_process(process), task_for(model, question, given), generator(seed)
    sizes = (min(_RATINGS_PER_PIECE, people - start) for start in range(0, people, _RATINGS_PER_PIECE))
    return np.concatenate([style.rate(process, task, size, rng) for size in sizes])
