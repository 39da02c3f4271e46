"""A file that holds a shape opens as a pond: that rock, with the beetles `blue` and `gold` on it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePath

from ponder.core.expressions import Const
from ponder.core.model import Draw, Spec, Variable
from ponder.core.regions import Region, region
from ponder.formats.options import Options

QUESTION = "P(blue east of gold | blue north of gold)"


def pond_spec(
    rock: Region, gold_rock: Region | None = None, name: str = "pond", notices: Iterable[str] = ()
) -> Spec:
    rocks = {"blue": rock, "gold": gold_rock or rock}
    return Spec(
        tuple(
            Variable(beetle, (), Draw("point", (Const(on),)), kind="point") for beetle, on in rocks.items()
        ),
        name=name,
        questions=(QUESTION,),
        constants={f"{beetle}_rock": on for beetle, on in rocks.items()} if gold_rock else {"rock": rock},
        notices=tuple(dict.fromkeys(filter(None, (*notices, *(on.notice for on in rocks.values()))))),
    )


def read(text: str, file_name: str, options: Options) -> Spec:
    notices: list[str] = []
    if re.match(r"\s*<", text):
        from ponder.formats.shapes.svg import read_svg

        rock = read_svg(text, notices, options)
    elif re.match(r"\s*[{\[\x1e]", text) or '"coordinates"' in text:
        from ponder.formats.shapes.geojson import read_geojson

        rock = read_geojson(text, notices)
    else:
        rock = region(text, file_name)
    return pond_spec(rock, name=PurePath(file_name).name.partition(".")[0] or "pond", notices=notices)
