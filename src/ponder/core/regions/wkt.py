"""Well-known text, read without rounding."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from ponder.core.expressions import Point
from ponder.core.regions.operations import check_corners, enclosed, union
from ponder.core.regions.points import as_number
from ponder.core.regions.region import Region
from ponder.errors import ModelError, Place
from ponder.limits import MAX_COLLECTION_DEPTH

_NUMBER = r"[+-]?(?:[0-9]{1,200}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][+-]?[0-9]{1,4})?"
_POINT = re.compile(rf"\s*({_NUMBER})\s+({_NUMBER})(?:\s+{_NUMBER}){{0,2}}(?=\s*(?:[,)]|\Z))")
_KIND = re.compile(r"\s*([A-Z]{1,30}?)(?:\s*+(?:ZM|Z|M))?\b(\s+EMPTY\b)?", re.IGNORECASE)
_EMPTY = re.compile(r"\s*EMPTY\b", re.IGNORECASE)
# Titles and the other columns of a table, but nothing that could be the wreck of a geometry.
_BETWEEN = re.compile(
    r"(?:#.*+|\((?!\s*+[-+.\d]++\s++[-+.\d])[^()\n]*+\)|[^()\w]"
    r"|(?!\w*?(?:POLYGON|TRIANGLE|COLLECTION|POINT|STRING|SURFACE)\s*+[ZM]{0,2}\s*+"
    r"(?:\((?![A-Z\s]*+\))|EMPTY))\w++)*+",
    re.IGNORECASE,
)
_SPACE = re.compile(r"\s*")

Item = TypeVar("Item")


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file, self.at = text, file, 0
        self.corners = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def error(self, message: str, hint: str = "") -> ModelError:
        self.take(_SPACE)
        return ModelError(message, Place.at(self.text, self.at, self.file), hint)

    def mark(self, marks: str) -> str:
        self.take(_SPACE)
        found = self.text[self.at : self.at + 1]
        if not found or found not in marks:
            wanted = " or ".join(f"'{mark}'" for mark in marks)
            raise self.error(f"expected {wanted}" if found else f"the text ends where {wanted} should be")
        self.at += 1
        return found

    def listed(self, read: Callable[[], Item]) -> list[Item]:
        if self.take(_EMPTY):
            return []
        self.mark("(")
        items = [read()]
        while self.mark(",)") == ",":
            items.append(read())
        return items

    def point(self) -> Point:
        match = self.take(_POINT)
        if not match:
            raise self.error(
                "expected a corner: two numbers with a space between them",
                "corners are written 0 0, 1.5 0, 1 1: a point for decimals, commas between corners",
            )
        self.corners += 1
        check_corners(self.corners)
        return as_number(Decimal(match[1])), as_number(Decimal(match[2]))

    def polygon(self) -> list[Region]:
        start = self.at
        try:
            rings = self.listed(lambda: self.listed(self.point))
            return [enclosed(rings)] if rings else []
        except ModelError as error:
            self.at = start
            raise error if error.place else self.error(error.message, error.hint) from None

    def geometry(self, depth: int = 0) -> list[Region]:
        start = self.at
        match = self.take(_KIND)
        kind = match[1].upper() if match else ""
        if match and match[2]:
            return []
        if kind in ("POLYGON", "TRIANGLE"):
            return self.polygon()
        if kind == "MULTIPOLYGON":
            return [shape for shapes in self.listed(self.polygon) for shape in shapes]
        if kind == "GEOMETRYCOLLECTION" and depth < MAX_COLLECTION_DEPTH:
            return [shape for shapes in self.listed(lambda: self.geometry(depth + 1)) for shape in shapes]
        self.at = start
        if kind == "GEOMETRYCOLLECTION":
            raise self.error(f"collections are nested more than {MAX_COLLECTION_DEPTH} deep")
        if kind.endswith(("POINT", "LINESTRING")):
            raise self.error(f"a {kind} has no area", "a region is a POLYGON or a MULTIPOLYGON")
        hint = "convert its curves to straight segments" if kind.endswith(("CURVEPOLYGON", "SURFACE")) else ""
        raise self.error("expected POLYGON, MULTIPOLYGON or GEOMETRYCOLLECTION", hint)


def region(text: object, file: str = "") -> Region:
    """The union of the polygons in well-known text. Heights and measures are ignored."""
    if not isinstance(text, str):
        raise ModelError(
            f"expected a region or well-known text, not {type(text).__name__}",
            hint='write, for example, "POLYGON ((0 0, 1 0, 0 1, 0 0))"; a model keeps its regions in .rocks',
        )
    reader = _Reader(text, file)
    shapes: list[Region] = []
    while reader.take(_BETWEEN) and reader.at < len(text):
        shapes += reader.geometry()
    if not shapes:
        raise ModelError("the shape is empty: it holds no polygon", Place(file=file) if file else None)
    return shapes[0] if len(shapes) == 1 else union(*shapes)


def as_region(shape: object) -> Region:
    """From a region, well-known text, or anything with a `wkt`, such as a Shapely polygon."""
    return shape if isinstance(shape, Region) else region(getattr(shape, "wkt", shape))


def quoted_region(text: str) -> Region:
    """For text within a model or a question, where an error is to point at the call."""
    try:
        return region(text)
    except ModelError as error:
        if not error.place:
            raise
        rest = error.place.text[error.place.column - 1 :][:30]
        raise ModelError(
            f"{error.message}, at {rest!r}" if rest else error.message, hint=error.hint
        ) from None
