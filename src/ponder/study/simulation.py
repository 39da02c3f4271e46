"""Simulated experiments. Each piece of the work has its own seed, so a cluster gives the same results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ponder.limits import MAX_PEOPLE, MAX_PREDICTIONS, MAX_SIMULATED_PEOPLE
from ponder.runtime.cluster import ordered_map
from ponder.runtime.progress import progress
from ponder.study.design.folder import Study
from ponder.study.design.places import BANDS, gold_places
from ponder.study.design.ponds import FIFTY_CATEGORIES, PAIRS, QUESTIONS, Pair, Pond, catch_pair
from ponder.study.process import PondTask, Population, Process, Style
from ponder.study.process.base import PLAIN, check_range
from ponder.study.process.population import People, as_process
from ponder.study.process.tasks import ShownTask, task_for
from ponder.study.trials import SIMULATED, Trials, rows_of_each

if TYPE_CHECKING:
    from ponder import Evidence, Model
    from ponder.api.model import Scheduler

_PEOPLE_PER_PIECE = 5_000
_RATINGS_PER_PIECE = 5_000
_PLACES_PER_QUESTION = 20  # people who are simulated together take these places of the gold beetle in turn

Measure = Callable[[Trials, tuple[int, int, int]], np.ndarray]


def rate_ponds(
    ponds: Sequence[Pond],
    raters: Sequence[tuple[Process, Style]],
    rater: np.ndarray,
    rng: np.random.Generator,
    gold_shown: bool = False,
) -> Trials:
    """Person i, who is a `raters[rater[i]]`, rates every pond in turn, each with a question drawn at
    random."""
    question = rng.integers(len(PAIRS), size=(len(rater), len(ponds)))
    response, gold = np.empty(question.shape), np.empty((*question.shape, 2))
    turns = min(len(rater), _PLACES_PER_QUESTION) if gold_shown else 1
    for column, pond in enumerate(ponds):
        which = question[:, column] * turns + np.arange(len(rater)) % turns
        tasks: Sequence[PondTask] = [PondTask(pond, pair) for pair in PAIRS]
        if gold_shown:
            tasks = shown = [task for pair in PAIRS for task in _shown_tasks(pond, pair, turns, rng)]
            gold[:, column] = np.array([task.gold for task in shown])[which]
        for rows in rows_of_each(rater * len(tasks) + which):
            process, style = raters[rater[rows[0]]]
            response[rows, column] = style.rate(process, tasks[which[rows[0]]], len(rows), rng)
    return _simulated(ponds, question, response, gold if gold_shown else None)


def _shown_tasks(pond: Pond, pair: Pair, count: int, rng: np.random.Generator) -> Iterator[ShownTask]:
    places = gold_places(pond, pair.premise, count, rng)
    return map(partial(ShownTask, pond, pair), places, pond.answer_given(pair, places).tolist())


def _simulated(
    ponds: Sequence[Pond], question: np.ndarray, response: np.ndarray, gold: np.ndarray | None
) -> Trials:
    """The arrays have a row for each person and a column for each pond."""
    names = tuple(f"{SIMULATED}-{number:03}" for number in range(1, len(question) + 1))
    person, pond = np.indices(question.shape).reshape(2, -1)
    places = None if gold is None else gold.reshape(-1, 2)
    return Trials(
        names, tuple(ponds), person, pond, question.ravel(), response.ravel(), simulated=True, gold=places
    )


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
    gold_shown: bool

    @classmethod
    def of(cls, study: Study, model: People, style: Style, people: int, seed: int) -> Experiment:
        return cls(study.rated_ponds, Population.of(model), style, people, seed, study.gold_shown)

    def __post_init__(self) -> None:
        check_range("the number of people", self.people, 1, MAX_PEOPLE, whole=True)

    def rate(self, runs: int, piece: int) -> Trials:
        rng = generator(self.seed, piece)
        raters = [(process, self.style) for process in self.population.processes]
        return rate_ponds(
            self.ponds, raters, self.population.draw(runs * self.people, rng), rng, self.gold_shown
        )

    def repeat(self, runs: int, measure: Measure, client: Scheduler) -> np.ndarray:
        """`measure` takes some trials and their shape, (runs, people, ponds), and gives a row for each
        run."""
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


def _run_piece(job: tuple[Experiment, Measure], piece: tuple[int, int]) -> np.ndarray:
    (experiment, measure), (number, runs) = job, piece
    return measure(experiment.rate(runs, number), (runs, experiment.people, len(experiment.ponds)))


@dataclass(frozen=True)
class Simulation:
    """Means over simulated experiments: the `mean_distance` from 50 by category, and the `correlation`.

    `interval` holds the middle 95% of the experiments' mean distances. With `gold_shown`, distances are from
    the norm, by band.
    """

    model: str
    experiments: int
    people: int
    seed: int
    mean_distance: dict[str, float]
    interval: dict[str, tuple[float, float]]
    correlation: float | None
    simulated: bool = True
    gold_shown: bool = False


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
    experiment = Experiment.of(study, model, style, people, seed)
    *columns, correlations = experiment.repeat(experiments, _summary, client).T
    names = BANDS if study.gold_shown else FIFTY_CATEGORIES
    distances = {name: defined for name, means in zip(names, columns) if len(defined := _defined(means))}
    return Simulation(
        str(experiment.population),
        experiments,
        people,
        seed,
        {name: float(means.mean()) for name, means in distances.items()},
        {name: tuple(np.percentile(means, [2.5, 97.5]).tolist()) for name, means in distances.items()},
        float(_defined(correlations).mean()) if len(_defined(correlations)) else None,
        gold_shown=study.gold_shown,
    )


def _defined(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _summary(trials: Trials, shape: tuple[int, int, int]) -> np.ndarray:
    runs = shape[0]
    distance = trials.distance.reshape(runs, -1)
    means = [mean_where(distance, rows.reshape(runs, -1)) for rows in trials.conditions.values()]
    # Without the gold beetle, the paper correlates the ponds' means.
    sides = (
        side.reshape(shape).mean(axis=1) if trials.gold is None else side.reshape(runs, -1)
        for side in (trials.canonical, trials.norm)
    )
    return np.column_stack([*means, correlation(*sides)])


def mean_where(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The mean along the last axis of the values in a mask; NaN where there are none."""
    counts = mask.sum(axis=-1)
    return (values * mask).sum(axis=-1) / np.where(counts, counts, np.nan)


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
    rated = Experiment.of(study, model, style, people, seed).rate(1, 0)
    question, response = [rated.question.reshape(people, -1)], [rated.response.reshape(people, -1)]
    gold, rng = [] if rated.gold is None else [rated.gold.reshape(people, -1, 2)], generator(seed, 1)
    for position, pond in enumerate(study.catch_ponds):
        pair = catch_pair(position)
        question.append(np.full((people, 1), QUESTIONS.index(pair)))
        response.append(np.zeros((people, 1)))
        if gold:
            gold.append(gold_places(pond, pair.premise, people, rng)[:, None])
    ponds = study.rated_ponds + study.catch_ponds
    trials = _simulated(ponds, np.hstack(question), np.hstack(response), np.hstack(gold) if gold else None)
    return replace(trials, catch_trials=dict.fromkeys(trials.people, len(study.catch_ponds)))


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
