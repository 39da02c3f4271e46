"""Ponds from Python: making rocks, answering the paper's question on them, designing and drawing them.

Wherever a rock is wanted, well-known text or a Shapely polygon will do. `FAMILIES` holds the families of
rocks that `design` can tune, by name.
"""

from __future__ import annotations

import os

from ponder.api.model import Model, Names
from ponder.core.regions import (
    Region,
    as_region,
    box,
    circle,
    difference,
    ellipse,
    intersection,
    polygon,
    region,
    union,
)
from ponder.errors import ModelError
from ponder.formats import read
from ponder.formats.shapes import pond_spec
from ponder.inference.geometry.compass import answer, answer_given, quadrant_areas, sample_pairs
from ponder.inference.geometry.design import FAMILIES, Design, RockFamily, design
from ponder.inference.geometry.symmetry import Symmetries, classify
from ponder.render.ponds import draw_rock

__all__ = [
    "FAMILIES",
    "Design",
    "Region",
    "RockFamily",
    "Symmetries",
    "answer",
    "answer_given",
    "box",
    "circle",
    "classify",
    "design",
    "difference",
    "draw_rock",
    "ellipse",
    "intersection",
    "load_rock",
    "polygon",
    "pond",
    "quadrant_areas",
    "region",
    "sample_pairs",
    "union",
]


def pond(rock: Region | str, gold_rock: Region | str | None = None) -> Model:
    """Return a model of the points `blue` and `gold` on a `rock`. With `gold_rock`, each has its own."""
    return Model(pond_spec(as_region(rock), None if gold_rock is None else as_region(gold_rock)))


def load_rock(path: str | os.PathLike[str], **options: Names | None) -> Region:
    """Return the rock at `path`: a `.wkt`, `.geojson` or `.svg` file, or a model that defines `rock`.

    In a drawing, `rock=` and `water=` choose shapes, as in `ponder.load`.
    """
    rock = read(path, **options).constants.get("rock")
    if not isinstance(rock, Region):
        raise ModelError(f"{os.fspath(path)} holds no rock")
    return rock
