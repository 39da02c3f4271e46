"""The analysis as one HTML file that needs nothing else, and its figures as files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ponder.core.documents.blocks import Grid
from ponder.render.writers.html import table
from ponder.runtime.atomic import write_atomically
from ponder.study import tables
from ponder.study.design.ponds import embedded
from ponder.study.figures.paper import accuracy_figure, distance_figure, error_figure, samples_figure
from ponder.study.figures.style import remove_figure, save_figure
from ponder.study.templates import render

if TYPE_CHECKING:
    from ponder.study.analysis.results import Analysis

_FEWEST_SAMPLES_DRAWN, _MOST_SAMPLES_DRAWN = 25, 50


def write_report(analysis: Analysis, folder: Path) -> Path:
    figures = {3: accuracy_figure(analysis)}
    if analysis.gold_shown:
        figures[4] = error_figure(analysis)
    elif analysis.mean_distance:
        needed = max(m or 0 for m in analysis.samples_needed["complete"].values())
        curves = analysis.curves.table(min(max(needed + 2, _FEWEST_SAMPLES_DRAWN), _MOST_SAMPLES_DRAWN))
        figures[4] = distance_figure(analysis)
        figures[5] = samples_figure(curves, analysis.mean_distance, analysis.simulated)
    files = {number: save_figure(figure, folder, f"figure-{number}") for number, figure in figures.items()}
    for number in {4, 5} - figures.keys():
        remove_figure(folder, f"figure-{number}")
    correlations = [(name, tables.decimal(r)) for name, r in analysis.individual_correlations.items()]
    page = render(
        "analysis/report.html",
        analysis=analysis,
        figures={number: embedded(path.read_text("utf-8")) for number, path in files.items()},
        pictures={pond.name: embedded(pond.svg()) for pond in analysis.trials.ponds},
        distances=tables.distances(analysis),
        tests=tables.tests(analysis),
        comparison=None if analysis.gold_shown else tables.beside_the_paper(analysis),
        kept=Grid(["participant", "correlation with the norm"], correlations),
        exclusions=Grid(["participant", "reason"], list(analysis.exclusions.items())),
        show=lambda grid, labels=1: table(replace(grid, labels=labels)),
        decimal=tables.decimal,
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"
