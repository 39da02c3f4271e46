"""SVG drawings. Shapes that are all painted alike are the rock; of others, the user says which are."""

from __future__ import annotations

from contextlib import suppress
from itertools import groupby

from svgelements import Color

from ponder.core.documents.labels import counted
from ponder.core.model import Spec
from ponder.core.regions import Region, split, union
from ponder.errors import ModelError, listing
from ponder.formats.markup import parse
from ponder.formats.registry import ModelFile, how_to_say
from ponder.formats.shapes import pond_spec
from ponder.formats.shapes.svg_tree import Drawing, Painted

_MOST_LISTED = 20


def read(file: ModelFile) -> Spec:
    root, options = parse(file), file.options
    if root.tag != "svg":
        raise ModelError(f"this is not an SVG drawing: it starts with <{root.tag[:40]}>")
    drawing = Drawing(root)
    drawn = drawing.shapes()
    shapes = [shape for shape in drawn if shape.rock]
    shapes = [shape for shape in shapes if shape.fill or shape.stroke] or shapes
    if not shapes:
        flat = [shape.label for shape in drawn if shape.fill]
        raise ModelError(
            f"{listing(flat)} has no area"
            if flat
            else "the drawing is empty: it shows no filled or closed shape",
            hint="text, images and strokes are not rock until they are turned into paths",
        )
    if not any(options.values()):
        if all("rock" in shape.names or "water" in shape.names for shape in shapes):
            options = {"water": ["water"] if any("water" in shape.names for shape in shapes) else []}
        else:
            _refuse_unclear(shapes)
    water = _chosen(shapes, options.get("water", []))
    land = _chosen(shapes, options.get("rock", [])) or set(range(len(shapes)))
    rock = _painted([(index in water, _region(shapes[index])) for index in sorted(land | water)])
    if not rock:
        raise ModelError(f"no rock is left above the water. {_listed(shapes)}")
    drawing.unread["unfilled outline"] = sum(not s.fill for s in drawn) - sum(not s.fill for s in shapes)
    unread = listing(counted(count, kind) for kind, count in (+drawing.unread).items())
    return pond_spec(rock, name=file.stem, notices=[unread and f"left out of the rock: {unread}"])


def _colour(paint: str | None) -> str | None:
    """One spelling for `white`, `#fff` and `rgb(255, 255, 255)`."""
    with suppress(ValueError, TypeError, ArithmeticError):
        # The library takes any word that it does not know for black.
        if paint and (hexa := Color(paint).hexa) not in (None, "#000000ff"):
            return hexa
    return "black" if paint in ("#000", "#000000", "rgb(0,0,0)", "rgb(0, 0, 0)") else paint


def _region(shape: Painted) -> Region:
    if not isinstance(shape.rock, Region):
        raise shape.rock or ModelError(shape.label)
    return shape.rock


def _refuse_unclear(shapes: list[Painted]) -> None:
    paints = {(shape.fill, shape.stroke, shape.opacity) for shape in shapes}
    if len({(_colour(fill), _colour(stroke), opacity) for fill, stroke, opacity in paints}) > 1:
        reason = "the shapes are not all painted alike"
    elif (shapes[0].stroke or not shapes[0].fill or shapes[0].opacity < 1) and _are_nested(shapes):
        reason = "one outline lies within another"
    else:
        return
    raise ModelError(
        f"{reason}, so it is unclear what is rock. {_listed(shapes)}",
        hint=f"choose by number, id or fill, as in {how_to_say('rock', str(len(shapes)))}, and likewise any "
        "water to cut out of it; or give every shape the class rock or water",
    )


def _are_nested(shapes: list[Painted]) -> bool:
    import shapely

    parts = [part for region in set(map(_region, shapes)) for part in region.parts]
    polygons = [shapely.Polygon(part.outlines[0], part.outlines[1:]) for part in parts]
    outer, inner = shapely.STRtree(polygons).query(polygons, "covers")
    return bool((outer != inner).any())


def _listed(shapes: list[Painted]) -> str:
    lines = ["From the bottom up, the shapes are:"]
    for number, shape in enumerate(shapes[:_MOST_LISTED], 1):
        area = f", area {float(shape.rock.area):.4g}" if isinstance(shape.rock, Region) else ""
        stroke = f", stroke {shape.stroke[:40]}" if shape.stroke else ""
        lines.append(f"  {number}. {shape.label}, fill {(shape.fill or 'none')[:40]}{stroke}{area}")
    if len(shapes) > _MOST_LISTED:
        lines.append(f"  and {len(shapes) - _MOST_LISTED:,} more")
    return "\n".join(lines)


def _chosen(shapes: list[Painted], words: list[str]) -> set[int]:
    """The shapes that have one of the words as their number, else as a name, else as their fill."""
    chosen: set[int] = set()
    for word in words:
        colour = _colour(word.lower())
        found = (
            [index for index in range(len(shapes)) if str(index + 1) == word]
            or [index for index, shape in enumerate(shapes) if word in shape.names]
            or [index for index, shape in enumerate(shapes) if _colour(shape.fill or "none") == colour]
        )
        if not found:
            raise ModelError(f"no shape has the number, id or fill {word[:40]!r}. {_listed(shapes)}")
        chosen.update(found)
    return chosen


def _painted(layers: list[tuple[bool, Region]]) -> Region | None:
    """Water hides the rock under it."""
    rock = None
    for wet, run in groupby(layers, key=lambda layer: layer[0]):
        regions = [region for _, region in run] + ([] if wet or not rock else [rock])
        paint = regions[0] if len(regions) == 1 else union(*regions)
        rock = (rock and split(rock, paint)[0]) if wet else paint
    return rock
