"""The paper's Figures 3, 4 and 5, from trials or from simulations."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ponder.limits import MAX_MATCHED_SAMPLES
from ponder.study.design.places import BANDS
from ponder.study.design.ponds import CATEGORIES
from ponder.study.figures.style import ACCENT, COLOURS, FAINT, INK, MARKERS, MUTED, panels, styled
from ponder.study.process.curves import ALL, SAMPLERS, sampling_error
from ponder.study.tables import samples
from ponder.study.trials import rows_of_each

if TYPE_CHECKING:
    from ponder.study.analysis.results import Analysis
    from ponder.study.simulation import Simulation

_DISTANCE = "Mean distance from 50"
_ERROR = "Mean distance from the norm"
_SCALE = (-3, 103)  # with room for a marker at either end
_MOST_COLUMNS = 4


@styled
def accuracy_figure(analysis: Analysis) -> Figure:
    """Figure 3: pond means, or trials, against the norm, and each person's own correlation with it."""
    figure, (means, people) = panels(2, (8.6, 4.1), analysis.simulated)
    means.plot([0, 100], [0, 100], color=FAINT, zorder=0)
    if analysis.gold_shown:
        trials = analysis.trials
        means.plot(trials.norm, trials.response, ".", color=ACCENT, alpha=0.35, mew=0, rasterized=True)
    else:
        for category, marker in MARKERS.items():
            if points := [(pond.norm, pond.mean) for pond in analysis.ponds if pond.category == category]:
                colour, label = COLOURS[category], CATEGORIES[category]
                means.plot(*zip(*points), marker, color=colour, fillstyle="none", mew=1.3, label=label)
        means.legend(loc="upper left", handletextpad=0.2)
    points_are, response = ("Trials", "Response") if analysis.gold_shown else ("Ponds", "Mean response")
    means.set(xlim=_SCALE, ylim=_SCALE, xlabel="Normative response", ylabel=response)
    means.set_title(
        f"(a) {points_are}" + ("" if analysis.correlation is None else f", r = {analysis.correlation:.2f}")
    )

    defined = [r for r in analysis.individual_correlations.values() if r is not None]
    people.hist(defined, np.linspace(-1, 1, 21).tolist(), color=ACCENT, edgecolor="white")
    people.set(xlim=(-1, 1), xlabel="Correlation with the normative responses", ylabel="People")
    people.set_title(f"(b) Individuals, n = {len(defined):,}")
    people.locator_params(axis="y", integer=True)
    people.locator_params(axis="x", nbins=4)
    people.grid(axis="y")
    return figure


@styled
def distance_figure(analysis: Analysis) -> Figure:
    """Figure 4: the data beside each sampler at the m that matches it overall. A dot is a pond."""
    figure, axes = panels(3, (8.6, 3.6), analysis.simulated, sharey=True)
    names = list(analysis.mean_distance)
    dots = {name: [pond.mean_distance for pond in analysis.ponds if pond.category == name] for name in names}
    _bars(
        axes[0], "(a) Simulated people" if analysis.simulated else "(a) People", analysis.mean_distance, dots
    )
    for letter, sampler, panel in zip("bc", SAMPLERS, axes[1:]):
        m = analysis.samples_needed[sampler][ALL]
        dots = {name: analysis.curves.by_pond(sampler, m or MAX_MATCHED_SAMPLES, name) for name in names}
        heights = {name: float(np.mean(values)) for name, values in dots.items()}
        _bars(panel, f"({letter}) {sampler.capitalize()} sampling, {_matched(m)}", heights, dots)
    axes[0].set(ylabel=_DISTANCE, ylim=(0, None))
    return figure


def _matched(m: int | None) -> str:
    return f"m = {m}" if m else f"m {samples(m)}"


@styled
def error_figure(analysis: Analysis) -> Figure:
    """Figure 4 with the gold beetle shown: errors by the norm, beside those of the best matching sampler."""
    figure, (panel,) = panels(1, (8.6, 3.8), analysis.simulated)
    trials, m = analysis.trials, analysis.samples_needed["complete"][ALL]
    norms = np.linspace(0, 100, 401)
    errors = sampling_error(m or MAX_MATCHED_SAMPLES, norms)
    panel.plot(norms, errors, color=COLOURS["middle"], label=f"complete sampling, {_matched(m)}")
    panel.plot([0, 100], [0, 0], color=COLOURS["outer"], linewidth=2, label="the ratio rule")
    tenths = rows_of_each(np.minimum(trials.norm // 10, 9))
    x, y = ([values[rows].mean() for rows in tenths] for values in (trials.norm, trials.distance))
    panel.plot(x, y, "o", color=INK, label="simulated people" if analysis.simulated else "people")
    panel.set(xlim=_SCALE, xlabel="Normative response", ylabel=_ERROR)
    panel.grid(axis="y")
    panel.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


@styled
def simulated_distance_figure(simulations: Sequence[Simulation]) -> Figure:
    """Figures 4b and 4c, and their like for other models."""
    columns, rows = min(len(simulations), _MOST_COLUMNS), math.ceil(len(simulations) / _MOST_COLUMNS)
    figure, axes = panels(columns, (0.9 + 2.7 * columns, 0.3 + 3.2 * rows), True, rows, sharey=True)
    for panel, simulation in zip(axes, simulations):
        title = simulation.model.replace(":", ": ").replace(",", ", ")
        _bars(panel, textwrap.fill(title, 30), simulation.mean_distance, {})
        panel.vlines(range(len(simulation.interval)), *zip(*simulation.interval.values()), color=INK)
    figure.supxlabel("Lines span the middle 95% of experiments.", size=8.5, color=MUTED)
    for panel in axes[::columns]:
        panel.set(ylabel=_ERROR if simulations[0].gold_shown else _DISTANCE, ylim=(0, None))
    for panel in axes[len(simulations) :]:
        panel.remove()
    return figure


def _bars(panel: Axes, title: str, heights: Mapping[str, float], dots: Mapping[str, list[float]]) -> None:
    labels = [f"{name}\n{height:.1f}" for name, height in heights.items()]
    panel.bar(labels, list(heights.values()), width=0.68, color=[COLOURS[name] for name in heights])
    for position, values in enumerate(dots.values()):
        across = position + np.linspace(-0.26, 0.26, len(values) + 2)[1:-1]
        panel.scatter(across, values, s=13, facecolor="white", edgecolor=INK, linewidth=0.7)
    panel.set(title=title, xlabel="Band of the norm" if heights.keys() <= BANDS.keys() else "Symmetry")
    panel.tick_params(axis="x", length=0, labelcolor=INK)
    panel.grid(axis="y")


@styled
def samples_figure(
    table: Mapping[str, Mapping[str, Sequence[float]]], observed: Mapping[str, float], simulated: bool
) -> Figure:
    """Figure 5: each sampler's distance from 50 as m grows, with a dashed line for each observed distance."""
    figure, axes = panels(len(table), (8.6, 3.8), simulated, sharey=True)
    for letter, panel, (sampler, curves) in zip(ascii_lowercase, axes, table.items()):
        # Complete sampling depends on a pond only through its normative response, which is the same for all.
        drawn = {"every category": next(iter(curves.values()))} if sampler == "complete" else curves
        # The curves lie almost on one another, so each is thinner than the one beneath it.
        for width, (name, curve) in zip((5, 3, 1.2)[-len(drawn) :], drawn.items()):
            counts = range(1, len(curve) + 1)
            colour, label = COLOURS.get(name, INK), CATEGORIES.get(name, name)
            panel.plot(counts, curve, "o-", markersize=2.5, color=colour, linewidth=width, label=label)
        for name, distance in observed.items():
            panel.axhline(distance, color=COLOURS[name], linestyle="--", linewidth=1.1)
        if observed:
            panel.plot([], [], "--", color=MUTED, label="simulated people" if simulated else "people")
        panel.set(title=f"({letter}) {sampler.capitalize()} sampling", xlabel="Number of samples, m")
        panel.set(xlim=(0, None), ylim=(-1, 52))
        panel.locator_params(axis="x", integer=True)
        panel.grid(axis="y")
        panel.legend(loc="upper right", frameon=True, framealpha=1, edgecolor="white")
    axes[0].set_ylabel(_DISTANCE)
    return figure
