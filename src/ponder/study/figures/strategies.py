"""The figures of `fit` and `power`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ponder.study.figures.style import ACCENT, COLOURS, INK, MUTED, panels, styled

if TYPE_CHECKING:
    from ponder.study.fitting.power import Power
    from ponder.study.fitting.strategies import Fit

_SHADES = LinearSegmentedColormap.from_list("shades", ["#f6f8fa", "#7fb0cd", ACCENT])


@styled
def fit_figure(fit: Fit) -> Figure:
    """Each person's posterior, with people grouped by their likeliest strategy, and the group's shares."""
    names = list(fit.share)
    figure, (people, group) = panels(
        2, (9, 1.6 + 0.36 * len(names)), fit.simulated, width_ratios=(3, 1), sharey=True
    )
    posteriors = np.array([list(person.posterior.values()) for person in fit.people])
    order = np.lexsort((-posteriors.max(axis=1), posteriors.argmax(axis=1)))
    image = _heat(people, posteriors[order].T, names)
    people.set(
        title="(a) Each person's posterior", xlabel=f"People by strategy, n = {len(order):,}", xticks=[]
    )
    figure.colorbar(image, ax=people, pad=0.02, ticks=(0, 0.5, 1)).outline.set_visible(False)
    bars = group.barh(range(len(names)), list(fit.share.values()), height=0.66, color=ACCENT)
    group.bar_label(bars, fmt="%.2f", padding=3)
    group.set(title="(b) The population", xlabel="Expected share", xlim=(0, 1.3 * max(fit.share.values())))
    group.tick_params(axis="y", length=0)
    return figure


@styled
def power_figure(power: Power) -> Figure:
    """How often each strategy is recovered, and the power of both tests as the study grows."""
    names = list(power.confusion)
    side = max(3.9, 0.48 * len(names))
    figure, (recovery, effects) = panels(2, (side + 5.5, side + 0.4), True, width_ratios=(side, 4.4))
    shares = np.array([list(row.values()) for row in power.confusion.values()])
    _heat(recovery, shares, names)
    for (row, column), share in np.ndenumerate(shares):
        if share > 0.005:
            colour = "white" if share > 0.6 else INK
            recovery.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour, size=8.5)
    recovery.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    recovery.set(
        title=f"(a) Recovery from {power.trials} trials", xlabel="Fitted strategy", ylabel="True strategy"
    )

    effects.axhline(power.target, color=MUTED, linewidth=0.8)
    for effect in power.effects:
        label, colour = f"{effect.farther} > {effect.nearer}", COLOURS[effect.nearer]
        for test, chances in {"crossed": effect.crossed, "paired": effect.paired}.items():
            if chances:
                effects.plot(
                    power.sizes, chances, "o-", color=colour, markersize=3.5, label=f"{label}, {test}"
                )
        if effect.mann_whitney:
            effects.plot(power.sizes, effect.mann_whitney, ":", color=colour, label=f"{label}, Mann-Whitney")
    effects.set(
        title=f"(b) Power for the {'sampling' if power.gold_shown else 'symmetry'} effect",
        xlabel="People kept",
        xlim=(0, None),
        ylim=(0, 1.03),
    )
    effects.set_ylabel(f"Chance that one-sided p < {power.alpha:g}")
    effects.grid(axis="y")
    if power.effects:
        effects.legend(loc="lower right")
    return figure


def _heat(panel: Axes, chances: np.ndarray, names: list[str]) -> AxesImage:
    panel.set_yticks(range(len(names)), names)
    panel.tick_params(length=0, labelcolor=INK)
    panel.spines[:].set_visible(False)
    return panel.imshow(chances, cmap=_SHADES, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
