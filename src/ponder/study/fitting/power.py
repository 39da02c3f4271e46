"""What a design can show: how often it recovers each strategy, and how many people an effect needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ponder.errors import PonderError
from ponder.limits import MAX_PEOPLE
from ponder.runtime.cluster import ordered_map
from ponder.runtime.progress import progress
from ponder.study.analysis.statistics import crossed_test, mann_whitney
from ponder.study.design.folder import Study
from ponder.study.fitting.likelihood import STYLES
from ponder.study.fitting.strategies import DEFAULT_STRATEGIES, Fitter, Strategies
from ponder.study.process import Population, Style
from ponder.study.process.base import check_range
from ponder.study.process.population import People
from ponder.study.simulation import Experiment, category_columns, generator, rate_ponds

if TYPE_CHECKING:
    from ponder.api.model import Scheduler

# Half the people have symmetry in their toolbox, which gives distances from 50 near those the paper implies.
DEFAULT_POPULATION = "toolbox + complete:m=6"
DEFAULT_STYLE = Style(noise=4, rounding=5, lapse=0.02)
DEFAULT_SIZES = (4, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 80, 120)
PAPER_EXCLUSION = 16 / 36
_PEOPLE_PER_PIECE = 50


@dataclass(frozen=True)
class Effect:
    """The chance, at each of the sizes, that a one-sided test finds `farther` farther from 50 than `nearer`.

    `people_needed` is the first size from which the crossed test reaches the target, if any does.
    """

    farther: str
    nearer: str
    crossed: list[float]
    mann_whitney: list[float]
    people_needed: int | None
    people_to_recruit: int | None


@dataclass(frozen=True)
class Power:
    """What a design can show. `effects` has the power of each test at each of the `sizes`.

    `confusion[true][fitted]` is the share of a strategy's simulated users that `fit` assigns to each
    strategy.
    """

    recovery: dict[str, float]
    confusion: dict[str, dict[str, float]]
    people_per_strategy: int
    trials: int
    model: str
    experiments: int
    sizes: list[int]
    effects: list[Effect]
    alpha: float
    target: float
    exclusion: float
    seed: int
    simulated: bool = True

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, as `--json` prints it."""
        return asdict(self)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the figure into a `folder`, and return its path."""
        from ponder.study.figures.strategies import power_figure
        from ponder.study.figures.style import save_figure

        return save_figure(power_figure(self), Path(folder), "power")


def power(
    study: Study,
    model: People = DEFAULT_POPULATION,
    *,
    sizes: Sequence[int] = DEFAULT_SIZES,
    experiments: int = 500,
    style: Style = DEFAULT_STYLE,
    alpha: float = 0.05,
    target: float = 0.8,
    exclusion: float = PAPER_EXCLUSION,
    strategies: Strategies = DEFAULT_STRATEGIES,
    people_per_strategy: int = 200,
    seed: int = 0,
    client: Scheduler = None,
) -> Power:
    """Return how often a `study` would find the effect of symmetry, and recover each of the `strategies`.

    It simulates `experiments` of each of the `sizes`, with people of this `model` and `style`, and tests at
    the level `alpha`. It finds how many people reach the `target` power if the share `exclusion` of them fail
    the catch trials. Recovery is measured on `people_per_strategy` people. `seed` and `client` are as in
    `simulate`.
    """
    for name, chance in {"alpha": alpha, "the target": target, "the exclusion rate": exclusion}.items():
        check_range(name, chance, 0, 0.999)
    check_range("the number of people for each strategy", people_per_strategy, 1, MAX_PEOPLE, whole=True)
    for size in sizes:
        check_range("a number of people", size, 2, MAX_PEOPLE, whole=True)
    if not len(sizes):
        raise PonderError("name at least one number of people")
    sizes = sorted(set(map(int, sizes)))
    experiment = Experiment(study.rated_ponds, Population.of(model), style, sizes[-1], seed)
    fitter = Fitter(strategies, study.rated_ponds)

    columns = {
        name: members for name, members in category_columns(experiment.ponds).items() if len(members) > 1
    }
    effects = []
    if len(columns) > 1:
        found = experiment.repeat(experiments, partial(_p_values, [*columns.values()], sizes), client) < alpha
        for names, (crossed, ranks) in zip(pairwise(columns), found.mean(axis=0).tolist()):
            needed = next((size for i, size in enumerate(sizes) if min(crossed[i:]) >= target), None)
            recruited = needed and math.ceil(round(needed / (1 - exclusion), 9))
            effects.append(Effect(*names, crossed, ranks, needed, recruited))

    shares = _confusion(fitter, people_per_strategy, seed, client).tolist()
    confusion = {name: dict(zip(fitter.names, row)) for name, row in zip(fitter.names, shares)}
    return Power(
        recovery={name: row[name] for name, row in confusion.items()},
        confusion=confusion,
        people_per_strategy=people_per_strategy,
        trials=len(experiment.ponds),
        model=str(experiment.population),
        experiments=experiments,
        sizes=sizes,
        effects=effects,
        alpha=alpha,
        target=target,
        exclusion=exclusion,
        seed=seed,
    )


def _p_values(columns: list[list[int]], sizes: list[int], canonical: np.ndarray) -> np.ndarray:
    """[run, comparison, test, size]. A smaller experiment is the first people of the largest."""
    distance = np.round(abs(canonical - 50), 9)
    values = np.empty((len(distance), len(columns) - 1, 2, len(sizes)))
    for comparison, sides in enumerate(pairwise(columns)):
        for index, size in enumerate(sizes):
            tables = [distance[:, :size, members] for members in sides]
            pooled = [table.reshape(len(table), -1) for table in tables]
            values[:, comparison, 0, index] = crossed_test(*tables).p_one_sided
            values[:, comparison, 1, index] = mann_whitney(*pooled).p_one_sided
    return values


def _confusion(fitter: Fitter, people: int, seed: int, client: Scheduler) -> np.ndarray:
    counts = np.zeros((len(fitter.names),) * 2)
    pieces = [
        (strategy, first, min(_PEOPLE_PER_PIECE, people - first))
        for strategy in range(len(counts))
        for first in range(0, people, _PEOPLE_PER_PIECE)
    ]
    with progress("Recovering strategies", len(pieces)) as advance:
        for (strategy, _, _), fitted in zip(
            pieces, ordered_map(_recover, (fitter, seed), pieces, client), strict=True
        ):
            counts[strategy] += np.bincount(fitted, minlength=len(counts))
            advance(1)
    return counts / people


def _recover(job: tuple[Fitter, int], piece: tuple[int, int, int]) -> np.ndarray:
    """The best-fitting strategy of people drawn from the fit's own priors, each fitted alone."""
    (fitter, seed), (strategy, first, people) = job, piece
    rng, candidates = generator(seed, strategy, first), fitter.candidates[strategy]
    drawn = rng.choice(len(candidates), people, p=fitter.priors[strategy])
    raters = [(candidates[candidate], STYLES[rng.integers(len(STYLES))]) for candidate in drawn]
    question, response = rate_ponds(fitter.ponds, raters, np.arange(people), rng)
    person, pond = np.indices(question.shape).reshape(2, -1)
    return fitter.weigh(person, pond, question.ravel(), response.ravel(), pool=False).log.argmax(axis=1)
