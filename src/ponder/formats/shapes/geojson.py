"""GeoJSON. The rock is the union of all the polygons; coordinates are taken as flat, x east and y north."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from ponder.core.expressions import Point
from ponder.core.numbers.decimals import number_named
from ponder.core.regions import Region, enclosed, union
from ponder.core.regions.operations import check_corners
from ponder.core.regions.points import as_point
from ponder.errors import ModelError, Place, TooLarge, listing
from ponder.limits import MAX_GEOJSON_VALUES, MAX_GROUP_DEPTH

_MEMBERS = {"featurecollection": "features", "geometrycollection": "geometries"}
_NO_AREA = {kind.lower(): kind for kind in ("Point", "MultiPoint", "LineString", "MultiLineString")}
_SEPARATORS = re.compile(r"[\s\x1e]*")

_Rings = list[list[object]]


def read_geojson(text: str) -> tuple[Region, str]:
    """The rock, and a notice of anything that was left out."""
    if text.count(",") > MAX_GEOJSON_VALUES:
        raise TooLarge(f"the file has more than {MAX_GEOJSON_VALUES:,} values", hint="simplify its outlines")
    skipped: Counter[str] = Counter()
    polygons = [polygon for item in _documents(text) for polygon in _polygons(item, "", skipped, 0)]
    check_corners(sum(len(ring) for _, rings in polygons for ring in rings))
    shapes = [_region(rings, path) for path, rings in polygons if rings]
    others = listing(f"{count} {kind}" for kind, count in skipped.items())
    if not shapes:
        raise ModelError(
            f"the shape is empty: the file holds no polygon{f', only {others}' if others else ''}",
            hint="a rock is a Polygon or a MultiPolygon",
        )
    return shapes[0] if len(shapes) == 1 else union(*shapes), others and f"left out, having no area: {others}"


def _documents(text: str) -> Iterator[object]:
    """One JSON value, or several in a row as in newline-delimited GeoJSON."""
    decoder = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=Decimal)
    at = 0
    while (gap := _SEPARATORS.match(text, at)) and gap.end() < len(text):
        try:
            item, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise ModelError(f"this is not valid JSON: {error.msg}", Place.at(text, error.pos)) from None
        except (RecursionError, ArithmeticError):
            raise ModelError("the JSON is nested too deeply, or holds a number of absurd size") from None
        yield from item if isinstance(item, list) else [item]


def _listed(value: object, path: str, what: str) -> list[object]:
    if not isinstance(value, list):
        raise ModelError(f"{path}expected a list of {what}")
    return value


def _polygons(item: object, path: str, skipped: Counter[str], depth: int) -> Iterator[tuple[str, _Rings]]:
    """Each polygon's rings, after a `path` that says where it is, for messages."""
    if depth > MAX_GROUP_DEPTH:
        raise ModelError(f"collections are nested more than {MAX_GROUP_DEPTH} deep")
    item = item if isinstance(item, dict) else {}
    kind = str(item.get("type", "")).strip().lower()
    if kind in _MEMBERS:
        for number, member in enumerate(_listed(item.get(_MEMBERS[kind]), path, _MEMBERS[kind]), 1):
            label = "feature" if kind == "featurecollection" else "geometry"
            yield from _polygons(member, f"{path}{label} {number}: ", skipped, depth + 1)
    elif kind == "feature":
        if item.get("geometry") is not None:
            yield from _polygons(item["geometry"], path, skipped, depth + 1)
    elif kind == "polygon":
        yield _rings(item.get("coordinates"), path)
    elif kind == "multipolygon":
        for number, rings in enumerate(_listed(item.get("coordinates"), path, "polygons"), 1):
            yield _rings(rings, f"{path}polygon {number}: ")
    elif kind in _NO_AREA:
        skipped[_NO_AREA[kind]] += 1
    else:
        raise ModelError(
            f"{path}this is not GeoJSON" + (f": its type is {kind[:40]!r}" if kind else ""),
            hint='its "type" should be Polygon, MultiPolygon, Feature or a collection',
        )


def _corner(position: object) -> Point:
    """Some programs put numbers in quotes."""
    numbers = _listed(position, "", "numbers for each corner")[:2]
    quoted = (number_named(number.strip()) if isinstance(number, str) else None for number in numbers)
    return as_point([number if read is None else read for number, read in zip(numbers, quoted)])


def _rings(rings: object, path: str) -> tuple[str, _Rings]:
    return path, [_listed(ring, path, "corners") for ring in _listed(rings, path, "rings")]


def _region(rings: _Rings, path: str) -> Region:
    try:
        return enclosed([list(map(_corner, ring)) for ring in rings])
    except ModelError as error:
        raise ModelError(path + error.message, hint=error.hint) from None
