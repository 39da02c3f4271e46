"""Results as tables of text, which the command line and the report both show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ponder.core.documents.blocks import Grid
from ponder.limits import MAX_MATCHED_SAMPLES
from ponder.study.design.places import BANDS
from ponder.study.design.ponds import CATEGORIES

if TYPE_CHECKING:
    from ponder.study.analysis.results import Analysis
    from ponder.study.design.folder import Study
    from ponder.study.fitting.power import Power
    from ponder.study.fitting.strategies import Fit
    from ponder.study.simulation import Simulation

_MISSING = "n/a"
_SHOWN_SAMPLES = (1, 3, 5, 6, 8, 10, 20)
_PAPER_MEDIANS = {"none": "16", "single": "13", "double": "0"}


def decimal(value: float | None, places: int = 2) -> str:
    """A half, such as 15.625, rounds up whichever side of it the arithmetic has landed."""
    return _MISSING if value is None else f"{value + 1e-9:z.{places}f}"


def samples(m: int | None) -> str:
    return str(m or f"over {MAX_MATCHED_SAMPLES}")


def _p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value, 3)


def ponds(study: Study) -> Grid:
    rows = []
    for pond in study.ponds:
        norm = 0 if pond.category == "catch" else 100 * pond.probability
        varies = study.gold_shown and pond.category != "catch"
        rows.append(
            [pond.name, "varies" if varies else decimal(norm), str(pond.mirrors), str(pond.rock.holes)]
        )
    return Grid(["pond", "norm", "mirrors", "holes"], rows)


def distances(analysis: Analysis) -> Grid:
    rows = []
    for name, mean in analysis.mean_distance.items():
        median, count = analysis.median_distance[name], analysis.trial_counts[name]
        needed = [samples(m[name]) for m in analysis.samples_needed.values()]
        rows.append([(CATEGORIES | BANDS)[name], f"{count:,}", decimal(mean), decimal(median, 1), *needed])
    return Grid(
        [
            "band of the norm" if analysis.gold_shown else "ponds",
            "trials",
            "mean",
            "median",
            *(f"m, {name}" for name in analysis.samples_needed),
        ],
        rows,
    )


def tests(analysis: Analysis) -> Grid:
    rows = []
    for comparison in analysis.comparisons:
        results = []
        if ranks := comparison.mann_whitney:
            results.append(("Mann-Whitney", f"U = {decimal(ranks['u'], 1).removesuffix('.0')}", ranks))
        for name, t_test in {"crossed": comparison.crossed, "paired": comparison.paired}.items():
            if t_test:
                results.append((name, f"t({decimal(t_test['df'], 1)}) = {decimal(t_test['t'])}", t_test))
        for test, statistic, result in results:
            sides = [_p_value(result[side]) for side in ("p_one_sided", "p_two_sided")]
            rows.append([f"{comparison.farther} > {comparison.nearer}", test, statistic, *sides])
    return Grid(["hypothesis", "test", "statistic", "p, one-sided", "p, two-sided"], rows)


def beside_the_paper(analysis: Analysis) -> Grid:
    """The right-hand column quotes Kemp and Eddy (2017)."""
    accurate = sum(r is not None and r > 0.5 for r in analysis.individual_correlations.values())
    rows = [
        [
            "participants excluded",
            f"{analysis.excluded:,} of {analysis.kept + analysis.excluded:,}",
            "16 of 36",
        ],
        ["correlation of pond means with the norm", decimal(analysis.correlation), "0.83"],
        ["people whose own correlation is above 0.5", f"{accurate:,} of {analysis.kept:,}", "half of 20"],
    ]
    for name, median in analysis.median_distance.items():
        rows.append(
            [f"median distance from 50, {CATEGORIES[name]}", decimal(median, 1), _PAPER_MEDIANS[name]]
        )
    return Grid(["", "this simulation" if analysis.simulated else "this study", "the paper"], rows)


def simulations(results: Sequence[Simulation]) -> Grid:
    rows = [
        [one.model, *map(decimal, one.mean_distance.values()), decimal(one.correlation)] for one in results
    ]
    return Grid(["model", *results[0].mean_distance, "r"], rows)


def curves(table: dict[str, dict[str, list[float]]]) -> Grid:
    rows = [
        [f"{sampler}, {name}", *(decimal(curve[m - 1]) for m in _SHOWN_SAMPLES)]
        for sampler, by_category in table.items()
        for name, curve in by_category.items()
    ]
    return Grid(["m", *map(str, _SHOWN_SAMPLES)], rows)


def people(fit: Fit) -> Grid:
    rows = [[one.participant, one.strategy, *map(decimal, one.posterior.values())] for one in fit.people]
    return Grid(["participant", "strategy", *fit.share], rows)


def group(fit: Fit) -> Grid:
    columns = (fit.share, fit.exceedance, fit.protected_exceedance)
    rows = [
        [name, str(count), *(decimal(column[name]) for column in columns)]
        for name, count in fit.counts.items()
    ]
    return Grid(["strategy", "people", "share", "exceedance", "protected"], rows)


def recovery(power: Power) -> Grid:
    rows = [[name, *(f"{share:.0%}" for share in row.values())] for name, row in power.confusion.items()]
    return Grid(["true strategy", *power.confusion], rows)


def effects(power: Power) -> Grid:
    headings, columns = ["people"], []
    for effect in power.effects:
        headings.append(f"{effect.farther} > {effect.nearer}")
        columns.append(effect.crossed or effect.paired)
        if effect.mann_whitney:
            headings.append("by Mann-Whitney")
            columns.append(effect.mann_whitney)
    return Grid(
        headings, [[str(size), *(f"{x:.0%}" for x in row)] for size, *row in zip(power.sizes, *columns)]
    )
