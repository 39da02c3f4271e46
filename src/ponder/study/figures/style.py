"""The look that all the figures share, and their files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ponder.runtime.atomic import replacing

INK, MUTED, FAINT, ACCENT = "#1f2933", "#5f6c7b", "#d5dce4", "#22577a"
COLOURS = {"none": "#e08a3c", "single": "#3aa394", "double": ACCENT, "non50": "#8a6fb0"}
COLOURS |= {"middle": COLOURS["none"], "outer": COLOURS["single"], "extreme": ACCENT}
MARKERS = {"none": "o", "single": "s", "double": "D", "non50": "^"}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_LOOK: Any = {
    "font.size": 9.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.titlepad": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8ecf0",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.hashsalt": "ponder",
    "pdf.fonttype": 42,
}


# Decorates a function that draws, and leaves the user's own Matplotlib settings as they were.
styled = rc_context(_LOOK)


def panels(
    columns: int, size: tuple[float, float], simulated: bool, rows: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(size, layout="constrained")
    if simulated:
        figure.suptitle("SIMULATED DATA", x=0.99, ha="right", color="#b3261e", size=9, weight="bold")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def remove_figure(folder: Path, stem: str) -> None:
    """Remove a figure of an earlier run, which would pass for one of this run."""
    for ending in _UNDATED:
        (folder / f"{stem}.{ending}").unlink(missing_ok=True)


@styled
def save_figure(figure: Figure, folder: Path, stem: str) -> Path:
    """Write the figure as SVG, PDF and PNG, and return the path of the SVG."""
    folder.mkdir(parents=True, exist_ok=True)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for ending, metadata in _UNDATED.items():
        with replacing(folder / f"{stem}.{ending}") as scratch:
            figure.savefig(scratch, dpi=160, metadata=metadata)
    return folder / f"{stem}.svg"
