"""The paper's analysis, from trials to numbers."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ponder.study.analysis.statistics import crossed_test, mann_whitney, paired_test
from ponder.study.design.folder import Study
from ponder.study.design.places import COMPARED_BANDS
from ponder.study.process.curves import ALL, SAMPLERS, Curves, matching_samples, sampling_error
from ponder.study.screening import TrialSource, screen
from ponder.study.simulation import correlation
from ponder.study.trials import Trials, rows_of_each


@dataclass(frozen=True)
class PondSummary:
    """`norm` and `mean` are on the canonical question or, if gold was shown, means over the trials."""

    pond: str
    category: str
    norm: float
    mean: float
    standard_error: float | None
    mean_distance: float
    trials: int

    @property
    def is_replaced(self) -> bool:
        """Whether the study no longer has this rock, so that its name ends in its fingerprint."""
        return "." in self.pond


@dataclass(frozen=True)
class CategoryComparison:
    """Are ratings farther from 50 in the category `farther` than in `nearer`? That is the one-sided test.

    `crossed` is None with fewer than two people, or two ponds in either category. If the gold beetle was
    shown, the distances are from the norm, the categories are bands of it, and the only test is `paired`.
    """

    farther: str
    nearer: str
    mann_whitney: dict[str, float | None] | None
    crossed: dict[str, float | None] | None
    paired: dict[str, float | None] | None = None


@dataclass(frozen=True)
class Analysis:
    """The paper's analysis of a study's trials. The fields are those of `ponder study analyze --json`.

    A correlation is None where nothing varies. A number of samples is None where it passes the limit.
    """

    simulated: bool
    gold_shown: bool
    kept: int
    excluded: int
    correlation: float | None
    mean_distance: dict[str, float]
    median_distance: dict[str, float]
    trial_counts: dict[str, int]
    comparisons: list[CategoryComparison]
    samples_needed: dict[str, dict[str, int | None]]
    ponds: list[PondSummary] = field(repr=False)
    individual_correlations: dict[str, float | None] = field(repr=False)
    exclusions: dict[str, str] = field(repr=False)
    title: str = field(repr=False)
    trials: Trials = field(repr=False, compare=False, metadata={"working": True})
    curves: Curves = field(repr=False, compare=False, metadata={"working": True})

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, as `--json` prints it."""
        data = {item.name: getattr(self, item.name) for item in fields(self) if not item.metadata}
        return data | {name: [*map(asdict, data[name])] for name in ("comparisons", "ponds")}

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report and its figures into a `folder`, and return the report's path."""
        from ponder.study.analysis.report import write_report

        return write_report(self, Path(folder))


def analyze(study: Study, trials: TrialSource, *, keep_all: bool = False) -> Analysis:
    """Return the paper's analysis of the `trials` of a `study`, given as a file or as `Trials`.

    With `keep_all`, the catch trials exclude nobody.
    """
    kept, exclusions = screen(study, trials, keep_all)
    distance, canonical, norm = kept.distance, kept.canonical, kept.norm
    gold_shown = kept.gold is not None
    ponds = [
        PondSummary(
            pond.name,
            pond.category,
            float(norm[rows].mean() if gold_shown else norm[rows[0]]),
            float(canonical[rows].mean()),
            float(canonical[rows].std(ddof=1) / np.sqrt(len(rows))) if len(rows) > 1 else None,
            float(distance[rows].mean()),
            len(rows),
        )
        for pond, rows in zip(kept.ponds, rows_of_each(kept.pond))
    ]
    conditions = {name: rows for name, rows in kept.conditions.items() if rows.any()}
    distances = {name: distance[rows] for name, rows in conditions.items()}
    targets = conditions | ({ALL: np.any([*conditions.values()], axis=0)} if conditions else {})
    curves = Curves(() if gold_shown else kept.ponds)
    if gold_shown:
        overall = correlation(canonical, norm)
        comparisons = _compare_bands(kept)
        needed = {"complete": {name: _samples_needed(kept, rows) for name, rows in targets.items()}}
    else:
        overall = correlation(*np.array([(pond.mean, pond.norm) for pond in ponds]).T)
        comparisons = [_compare(kept, *pair) for pair in pairwise(conditions)]
        needed = {
            sampler: {
                name: curves.matching(sampler, name, distance[rows].mean()) for name, rows in targets.items()
            }
            for sampler in SAMPLERS
        }
    return Analysis(
        simulated=kept.simulated,
        gold_shown=gold_shown,
        kept=len(kept.people),
        excluded=len(exclusions),
        correlation=_finite(overall),
        mean_distance={name: float(values.mean()) for name, values in distances.items()},
        median_distance={name: float(np.median(values)) for name, values in distances.items()},
        trial_counts={name: len(values) for name, values in distances.items()},
        comparisons=comparisons,
        samples_needed=needed,
        ponds=ponds,
        individual_correlations={
            name: _finite(correlation(canonical[rows], norm[rows]))
            for name, rows in zip(kept.people, rows_of_each(kept.person))
        },
        exclusions=exclusions,
        title=study.settings["title"],
        trials=kept,
        curves=curves,
    )


def _samples_needed(trials: Trials, rows: np.ndarray) -> int | None:
    norms = trials.norm[rows]
    return matching_samples(lambda m: sampling_error(m, norms).mean(), trials.distance[rows].mean())


def _compare_bands(trials: Trials) -> list[CategoryComparison]:
    def means(rows: np.ndarray) -> np.ndarray:
        counts = np.bincount(trials.person, rows)
        return np.bincount(trials.person, trials.distance * rows) / np.where(counts, counts, np.nan)

    first, second = (means(trials.conditions[band]) for band in COMPARED_BANDS)
    if np.isfinite(first - second).sum() < 2:
        return []
    return [CategoryComparison(*COMPARED_BANDS, None, None, _plain(paired_test(first, second)._asdict()))]


def _compare(trials: Trials, farther: str, nearer: str) -> CategoryComparison:
    rows = [trials.in_category(name) for name in (farther, nearer)]
    ranks = mann_whitney(*(trials.distance[side] for side in rows))
    in_both = np.isin(trials.person, np.intersect1d(*(trials.person[side] for side in rows)))
    tables = [_distance_table(trials.select(side & in_both)) for side in rows]
    crossed = crossed_test(*tables) if all(min(table.shape) > 1 for table in tables) else None
    return CategoryComparison(
        farther, nearer, _plain(ranks._asdict()), _plain(crossed._asdict()) if crossed else None
    )


def _distance_table(trials: Trials) -> np.ndarray:
    """Each person's mean distance from 50 on each pond, or NaN."""
    totals, counts = np.zeros((2, len(trials.people), len(trials.ponds)))
    np.add.at(totals, (trials.person, trials.pond), trials.distance)
    np.add.at(counts, (trials.person, trials.pond), 1)
    return totals / np.where(counts, counts, np.nan)


def _plain(values: dict[str, np.ndarray]) -> dict[str, float | None]:
    return {name: _finite(value) for name, value in values.items()}


def _finite(value: np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None
