"""SVG drawings. What is painted is rock, except in white or in the colour of a background."""

from __future__ import annotations

from itertools import groupby
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from svgelements import Color

from ponder.errors import ModelError, Place, listing
from ponder.formats.shapes.svg_tree import Drawing, Painted, tag_of
from ponder.shapes import Region, split, union

_WHITE = "#ffffff"


def read_svg(text: str, notices: list[str]) -> Region:
    drawing = Drawing(_root(text.lstrip()))
    shapes = [shape._replace(fill=shape.fill and _colour(shape.fill)) for shape in drawing.shapes()]
    flat = [shape.label for shape in shapes if shape.fill and not shape.rock]
    filled = [(shape.fill, shape.rock) for shape in shapes if shape.fill and isinstance(shape.rock, Region)]
    outlined = [shape for shape in shapes if not shape.fill and shape.rock]
    water = _water(filled, drawing.page, bool(outlined))
    rock = _painted(filled, water)
    if any(fill in water for fill, _ in filled):
        notices.append(
            f"what is painted {listing(sorted(water & {fill for fill, _ in filled}))} is taken for water"
        )
    if not rock and outlined:
        rock = _within(outlined, drawing.page)
        notices.append("no shape is filled, so the rock is what the closed outlines enclose")
    else:
        drawing.unread["unfilled outline"] = sum(not shape.fill for shape in shapes)
    if not rock:
        raise ModelError(
            f"{listing(flat)} has no area"
            if flat
            else "the drawing is empty: it shows no filled or closed shape",
            hint="text, images and strokes are not rock until they are turned into paths",
        )
    if +drawing.unread:
        counts = (f"{count} {kind}{'s' * (count > 1)}" for kind, count in (+drawing.unread).items())
        notices.append(f"left out of the rock: {listing(counts)}")
    return rock


def _root(text: str) -> Element:
    try:
        root = fromstring(text)
    except ParseError as error:
        line, column = error.position
        raise ModelError(
            f"this is not valid XML: {str(error).partition(':')[0]}", Place(line, column + 1)
        ) from None
    except DefusedXmlException:
        raise ModelError("the drawing declares XML entities", hint="save it as plain SVG") from None
    if tag_of(root).lower() != "svg":
        raise ModelError(f"this is not an SVG drawing: it starts with <{tag_of(root)[:40]}>")
    return root


def _colour(fill: str) -> str:
    try:
        return fill if fill.startswith("url") else Color(fill).hexrgb
    except (ValueError, TypeError, ArithmeticError):
        raise ModelError(f"cannot read the colour {fill[:40]!r}") from None


def _fills_page(rock: Region, page: list[float]) -> bool:
    width, height = rock.extent
    return (
        rock.corners == 4
        and min(width, float(rock.area) / height) >= 0.99 * page[2] > 0
        and height >= 0.99 * page[3]
    )


def _water(filled: list[tuple[str, Region]], page: list[float], has_outlines: bool) -> set[str]:
    """White, and the colour of a bottom shape that fills the page, or is blue and lies under all."""
    colours = {fill for fill, _ in filled}
    if len(colours) + has_outlines < 2:
        return set()
    (colour, bottom), *others = [shape for shape in filled if shape[0] != _WHITE] or filled
    others = [shape for shape in others if shape[0] not in (colour, _WHITE)]
    shade = Color(colour)
    is_blue = colour.startswith("#") and shade.blue > shade.red + 20 and shade.blue >= shade.green
    if others and (
        _fills_page(bottom, page) or (is_blue and not split(union(*(r for _, r in others)), bottom)[0])
    ):
        return {_WHITE, colour}
    return {_WHITE}


def _painted(filled: list[tuple[str, Region]], water: set[str]) -> Region | None:
    rock = None
    for wet, run in groupby(filled, key=lambda shape: shape[0] in water):
        regions = [region for _, region in run] + ([] if wet or not rock else [rock])
        paint = regions[0] if len(regions) == 1 else union(*regions)
        rock = (rock and split(rock, paint)[0]) if wet else paint
    return rock


def _within(outlined: list[Painted], page: list[float]) -> Region:
    """A frame around the page is no rock, and an outline wholly within another is ambiguous."""
    rocks = []
    for shape in outlined:
        if not isinstance(shape.rock, Region):
            raise shape.rock or ModelError(shape.label)
        rocks.append(shape.rock)
    rocks = [rock for rock in rocks if not _fills_page(rock, page)] or rocks
    united = union(*rocks)
    if len(set(rocks)) > 1 and united in rocks:
        raise ModelError(
            "one unfilled outline holds all the others, so it is unclear what is rock", hint="fill the rock"
        )
    return united
