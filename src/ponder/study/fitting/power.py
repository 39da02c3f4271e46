"""What a design can show: how often it recovers each strategy, and how many people an effect needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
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
from ponder.study.analysis.statistics import crossed_test, mann_whitney, paired_test
from ponder.study.design.folder import Study
from ponder.study.design.places import COMPARED_BANDS
from ponder.study.design.ponds import FIFTY_CATEGORIES, Pond
from ponder.study.fitting.likelihood import STYLES
from ponder.study.fitting.strategies import Fitter, Strategies
from ponder.study.process import Style
from ponder.study.process.base import check_range
from ponder.study.process.population import People
from ponder.study.simulation import Experiment, Measure, generator, mean_where, rate_ponds
from ponder.study.trials import Trials

if TYPE_CHECKING:
    from ponder.api.model import Scheduler

# Half the people have symmetry in their toolbox, which gives distances from 50 near those the paper implies.
DEFAULT_POPULATION = "toolbox + complete:m=6"
GOLD_SHOWN_POPULATION = "complete:m=6"
DEFAULT_STYLE = Style(noise=4, rounding=5, lapse=0.02)
DEFAULT_SIZES = (4, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 80, 120)
PAPER_EXCLUSION = 16 / 36
_PEOPLE_PER_PIECE = 50


@dataclass(frozen=True)
class Effect:
    """The chance, at each of the sizes, that a one-sided test finds `farther` farther from 50 than `nearer`.

    `people_needed` is the first size from which the crossed test reaches the target, if any does. With the
    gold beetle shown, the distances are from the norm, and the only test is `paired`.
    """

    farther: str
    nearer: str
    crossed: list[float]
    mann_whitney: list[float]
    people_needed: int | None
    people_to_recruit: int | None
    paired: list[float] = field(default_factory=list)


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
    gold_shown: bool = False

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
    model: People | None = None,
    *,
    sizes: Sequence[int] = DEFAULT_SIZES,
    experiments: int = 500,
    style: Style = DEFAULT_STYLE,
    alpha: float = 0.05,
    target: float = 0.8,
    exclusion: float = PAPER_EXCLUSION,
    strategies: Strategies | None = None,
    people_per_strategy: int = 200,
    seed: int = 0,
    client: Scheduler = None,
) -> Power:
    """Return how often a `study` would find the effect of symmetry, and recover each of the `strategies`.

    It simulates `experiments` of each of the `sizes`, with people of this `model` and `style`, and tests at
    the level `alpha`. It finds how many people reach the `target` power if the share `exclusion` of them fail
    the catch trials. Recovery is measured on `people_per_strategy` people. `seed` and `client` are as in
    `simulate`. With the gold beetle shown, the effect is that of sampling: larger errors at middling norms.
    """
    for name, chance in {"alpha": alpha, "the target": target, "the exclusion rate": exclusion}.items():
        check_range(name, chance, 0, 0.999)
    check_range("the number of people for each strategy", people_per_strategy, 1, MAX_PEOPLE, whole=True)
    for size in sizes:
        check_range("a number of people", size, 2, MAX_PEOPLE, whole=True)
    if not len(sizes):
        raise PonderError("name at least one number of people")
    sizes = sorted(set(map(int, sizes)))
    if model is None:
        model = GOLD_SHOWN_POPULATION if study.gold_shown else DEFAULT_POPULATION
    experiment = Experiment.of(study, model, style, sizes[-1], seed)
    fitter = Fitter(strategies, study.gold_shown)

    def needs(chances: list[float]) -> tuple[int | None, int | None]:
        kept = next((size for i, size in enumerate(sizes) if min(chances[i:]) >= target), None)
        return kept, kept and math.ceil(round(kept / (1 - exclusion), 9))

    def powers(measure: Measure) -> Any:
        return (experiment.repeat(experiments, measure, client) < alpha).mean(axis=0).tolist()

    columns = _category_columns(experiment.ponds)
    effects = []
    if study.gold_shown:
        paired = powers(partial(_paired_p_values, sizes))
        effects.append(Effect(*COMPARED_BANDS, [], [], *needs(paired), paired))
    elif len(columns) > 1:
        for names, (crossed, ranks) in zip(
            pairwise(columns), powers(partial(_p_values, [*columns.values()], sizes))
        ):
            effects.append(Effect(*names, crossed, ranks, *needs(crossed)))

    shares = _confusion(fitter, experiment, people_per_strategy, client).tolist()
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
        gold_shown=study.gold_shown,
    )


def _category_columns(ponds: Sequence[Pond]) -> dict[str, list[int]]:
    """The positions of the ponds in each category whose norm is 50, if it has the two that a test needs."""
    columns = {
        name: [i for i, pond in enumerate(ponds) if pond.category == name] for name in FIFTY_CATEGORIES
    }
    return {name: members for name, members in columns.items() if len(members) > 1}


def _paired_p_values(sizes: list[int], trials: Trials, shape: tuple[int, int, int]) -> np.ndarray:
    """[run, size]"""
    distance, conditions = trials.distance.reshape(shape), trials.conditions
    first, second = (mean_where(distance, conditions[band].reshape(shape)) for band in COMPARED_BANDS)
    return np.column_stack([paired_test(first[:, :size], second[:, :size]).p_one_sided for size in sizes])


def _p_values(
    columns: list[list[int]], sizes: list[int], trials: Trials, shape: tuple[int, int, int]
) -> np.ndarray:
    """[run, comparison, test, size]. A smaller experiment is the first people of the largest."""
    distance = trials.distance.reshape(shape)
    values = np.empty((len(distance), len(columns) - 1, 2, len(sizes)))
    for comparison, sides in enumerate(pairwise(columns)):
        for index, size in enumerate(sizes):
            tables = [distance[:, :size, members] for members in sides]
            pooled = [table.reshape(len(table), -1) for table in tables]
            values[:, comparison, 0, index] = crossed_test(*tables).p_one_sided
            values[:, comparison, 1, index] = mann_whitney(*pooled).p_one_sided
    return values


def _confusion(fitter: Fitter, experiment: Experiment, people: int, client: Scheduler) -> np.ndarray:
    counts = np.zeros((len(fitter.names),) * 2)
    pieces = [
        (strategy, first, min(_PEOPLE_PER_PIECE, people - first))
        for strategy in range(len(counts))
        for first in range(0, people, _PEOPLE_PER_PIECE)
    ]
    with progress("Recovering strategies", len(pieces)) as advance:
        for (strategy, _, _), fitted in zip(
            pieces, ordered_map(_recover, (fitter, experiment), pieces, client), strict=True
        ):
            counts[strategy] += np.bincount(fitted, minlength=len(counts))
            advance(1)
    return counts / people


def _recover(job: tuple[Fitter, Experiment], piece: tuple[int, int, int]) -> np.ndarray:
    """The best-fitting strategy of people drawn from the fit's own priors, each fitted alone."""
    (fitter, experiment), (strategy, first, people) = job, piece
    rng, candidates = generator(experiment.seed, strategy, first), fitter.candidates[strategy]
    drawn = rng.choice(len(candidates), people, p=fitter.priors[strategy])
    raters = [(candidates[candidate], STYLES[rng.integers(len(STYLES))]) for candidate in drawn]
    trials = rate_ponds(experiment.ponds, raters, np.arange(people), rng, experiment.gold_shown)
    return fitter.weigh(trials, pool=False).log.argmax(axis=1)
