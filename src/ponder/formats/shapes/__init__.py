"""A file that holds a shape opens as a pond: that rock, with the points `blue` and `gold` on it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ponder.core.expressions import Const
from ponder.core.model import Draw, Spec, Variable
from ponder.core.regions import Region, region
from ponder.formats.registry import ModelFile
from ponder.formats.shapes.geojson import read_geojson

QUESTION = "P(blue east of gold | blue north of gold)"


def pond_spec(
    rock: Region, gold_rock: Region | None = None, name: str = "", notices: Iterable[str] = ()
) -> Spec:
    rocks = {"blue": rock, "gold": gold_rock or rock}
    return Spec(
        tuple(Variable(point, (), Draw("point", (Const(on),)), kind="point") for point, on in rocks.items()),
        name=name or "pond",
        questions=(QUESTION,),
        constants={f"{point}_rock": on for point, on in rocks.items()} if gold_rock else {"rock": rock},
        notices=tuple(dict.fromkeys(filter(None, (*notices, *(on.notice for on in rocks.values()))))),
    )


def read(file: ModelFile) -> Spec:
    """Well-known text or GeoJSON."""
    if re.match(r"\s*[{\[\x1e]", file.text) or '"coordinates"' in file.text:
        rock, notice = read_geojson(file.text)
        return pond_spec(rock, name=file.stem, notices=[notice])
    return pond_spec(region(file.text, file.name), name=file.stem)
