"""The paper's analysis, from trials to numbers."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ponder.study.analysis.statistics import crossed_test, mann_whitney
from ponder.study.design.folder import Study
from ponder.study.design.ponds import FIFTY_CATEGORIES
from ponder.study.process.curves import ALL, SAMPLERS, Curves
from ponder.study.simulation import category_columns, correlation
from ponder.study.trials import Trials, TrialSource, screen


@dataclass(frozen=True)
class PondSummary:
    """`norm` and `mean` are on the canonical question."""

    pond: str
    category: str
    norm: float
    mean: float
    standard_error: float | None
    mean_distance: float
    trials: int


@dataclass(frozen=True)
class CategoryComparison:
    """Are ratings farther from 50 in the category `farther` than in `nearer`? That is the one-sided test.

    `crossed` is None with fewer than two people, or two ponds in either category.
    """

    farther: str
    nearer: str
    mann_whitney: dict[str, float | None]
    crossed: dict[str, float | None] | None


@dataclass(frozen=True)
class Analysis:
    """The paper's analysis of a study's trials. The fields are those of `ponder study analyze --json`.

    A correlation is None where nothing varies. A number of samples is None where it passes the limit.
    """

    simulated: bool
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
        """Write the report and Figures 3, 4 and 5 into a `folder`, and return the report's path."""
        from ponder.study.analysis.report import write_report

        return write_report(self, Path(folder))


def analyze(study: Study, trials: TrialSource, *, keep_all: bool = False) -> Analysis:
    """Return the paper's analysis of the `trials` of a `study`, given as a file or as `Trials`.

    With `keep_all`, the catch trials exclude nobody.
    """
    kept, exclusions = screen(study, trials, keep_all)
    distance, canonical = abs(kept.response - 50), kept.canonical
    norms = np.array([100 * pond.probability for pond in kept.ponds])
    ponds = [
        PondSummary(
            pond.name,
            pond.category,
            float(norm),
            float(canonical[rows].mean()),
            float(canonical[rows].std(ddof=1) / np.sqrt(len(rows))) if len(rows) > 1 else None,
            float(distance[rows].mean()),
            len(rows),
        )
        for pond, norm, rows in zip(kept.ponds, norms, _rows_of_each(kept.pond))
    ]
    distances = {name: distance[kept.in_category(name)] for name in category_columns(kept.ponds)}
    means = {name: float(values.mean()) for name, values in distances.items()}
    targets = means | ({ALL: float(np.concatenate([*distances.values()]).mean())} if means else {})
    curves = Curves(kept.ponds)
    return Analysis(
        simulated=kept.simulated,
        kept=len(kept.people),
        excluded=len(exclusions),
        correlation=_finite(correlation(np.array([pond.mean for pond in ponds]), norms)),
        mean_distance=means,
        median_distance={name: float(np.median(values)) for name, values in distances.items()},
        trial_counts={name: len(values) for name, values in distances.items()},
        comparisons=[_compare(kept, *pair) for pair in pairwise(n for n in FIFTY_CATEGORIES if n in means)],
        samples_needed={
            sampler: {name: curves.matching(sampler, name, observed) for name, observed in targets.items()}
            for sampler in SAMPLERS
        },
        ponds=ponds,
        individual_correlations={
            name: _finite(correlation(canonical[rows], norms[kept.pond[rows]]))
            for name, rows in zip(kept.people, _rows_of_each(kept.person))
        },
        exclusions=exclusions,
        title=study.settings["title"],
        trials=kept,
        curves=curves,
    )


def _rows_of_each(labels: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _compare(trials: Trials, farther: str, nearer: str) -> CategoryComparison:
    rows = [trials.in_category(name) for name in (farther, nearer)]
    # 100 - r and r are equally far from 50, which floats may miss by a hair, and ties matter to ranks.
    ranks = mann_whitney(*(np.round(abs(trials.response[side] - 50), 9) for side in rows))
    in_both = np.isin(trials.person, np.intersect1d(*(trials.person[side] for side in rows)))
    tables = [_distance_table(trials.select(side & in_both)) for side in rows]
    crossed = crossed_test(*tables) if all(min(table.shape) > 1 for table in tables) else None
    return CategoryComparison(
        farther, nearer, _plain(ranks._asdict()), _plain(crossed._asdict()) if crossed else None
    )


def _distance_table(trials: Trials) -> np.ndarray:
    """Each person's mean distance from 50 on each pond, or NaN."""
    totals, counts = np.zeros((2, len(trials.people), len(trials.ponds)))
    np.add.at(totals, (trials.person, trials.pond), abs(trials.response - 50))
    np.add.at(counts, (trials.person, trials.pond), 1)
    return totals / np.where(counts, counts, np.nan)


def _plain(values: dict[str, np.ndarray]) -> dict[str, float | None]:
    return {name: _finite(value) for name, value in values.items()}


def _finite(value: np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None
