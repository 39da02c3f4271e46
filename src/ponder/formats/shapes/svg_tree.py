"""Walking an SVG document: groups, copies, transforms, styles and clips, down to painted shapes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from svgelements import Length, Matrix, Viewbox

from ponder.core.expressions import Point
from ponder.core.regions import Region, enclosed, overlay, split, union
from ponder.core.regions.operations import untangled
from ponder.core.regions.points import doubled_area, turn
from ponder.errors import ModelError, TooLarge
from ponder.formats.shapes.svg_paths import SHAPES, Rings, numbers_in, outline_of, path_text, transform_of
from ponder.limits import MAX_GROUP_DEPTH, MAX_PATH_CHARACTERS, MAX_SVG_ELEMENTS

_INHERITED = ("fill", "fill-rule", "clip-rule", "fill-opacity", "visibility", "color", "stroke")
_CONTAINERS = ("svg", "g", "a", "switch")
_UNREAD = {"text": "text", "flowroot": "text", "image": "image", "line": "line", "foreignobject": "text"}
_UNSEEN_SHARE = 1e-4
_SELECTOR = re.compile(r"(\w*|\*)((?:[.#][\w-]+)*)")
_LENGTH = re.compile(r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:px|pt|pc|mm|cm|in|%)?\s*")
_StyleRule = tuple[tuple[int, ...], set[str], dict[str, str]]  # its precedence, names and declarations


class Painted(NamedTuple):
    """`fill` is None for a shape that is only outlined; `rock` is then its error, if it encloses nothing.

    `names` are its own id and classes, and those of the groups around it.
    """

    label: str
    fill: str | None
    rock: Region | ModelError | None
    stroke: str | None
    opacity: float
    names: tuple[str, ...] = ()


def _declarations(text: str) -> dict[str, str]:
    pairs = (part.partition(":") for part in text.split(";"))
    return {
        name.strip().lower(): value.replace("!important", "").strip() for name, colon, value in pairs if colon
    }


def _opacity(text: str) -> float:
    return next((number / 100 if "%" in text else number for number in numbers_in(text)), 1)


def _paint_of(style: dict[str, str], part: str, default: str) -> str | None:
    paint = style.get(part, default).lower()
    paint = style.get("color", "black").lower() if paint == "currentcolor" else paint
    return None if paint in ("none", "transparent") else paint


class Drawing:
    """`page` is the viewport in the drawing's own units: x, y, width and height."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.by_id = {element.get("id"): element for element in root.iter()}
        self.unread: Counter[str] = Counter()
        self.visited = self.characters = 0
        self.rules = self._rules("".join(e.text or "" for e in root.iter() if e.tag == "style"))
        self.page = [0.0, 0.0, 0.0, 0.0]
        view = numbers_in(root.get("viewBox", ""))
        self.page = (
            view if len(view) == 4 else [0, 0, *(self._length(root, side) for side in ("width", "height"))]
        )

    @staticmethod
    def _rules(sheet: str) -> dict[str, list[_StyleRule]]:
        """The style rules, each under the last of its selector's names."""
        rules: dict[str, list[_StyleRule]] = {}
        for order, rule in enumerate(re.sub(r"/\*.*?(?:\*/|\Z)", "", sheet, flags=re.S).split("}")):
            selectors, _, body = rule.partition("{")
            declared = _declarations(body)
            for selector in filter(None, map(str.strip, selectors.split(","))):
                if _SELECTOR.fullmatch(selector):
                    names = [
                        n if n[0] in ".#" else n.lower() for n in re.findall(r"[.#]?[\w-]+|\*", selector)
                    ]
                    precedence = selector.count("#"), selector.count("."), selector[0].isalpha(), order
                    rules.setdefault(names[-1], []).append((precedence, set(names), declared))
                elif declared.keys() & {"fill", "fill-rule", "display", "visibility", "transform"}:
                    raise ModelError(
                        f"cannot apply the style rule {selector[:40]!r}", hint="save as plain SVG"
                    )
        return rules

    def _style(self, element: Element, inherited: dict[str, str]) -> dict[str, str]:
        names = {
            "*",
            element.tag,
            f"#{element.get('id')}",
            *(f".{c}" for c in element.get("class", "").split()),
        }
        matching = [rule for name in names for rule in self.rules.get(name, ()) if rule[1] <= names]
        self.visited += len(matching)
        own = dict(element.attrib)
        for _, _, declared in sorted(matching, key=lambda rule: rule[0]):
            own |= declared
        own |= _declarations(element.get("style", ""))
        return {key: inherited[key] for key in _INHERITED if key in inherited} | {
            key: value.strip() for key, value in own.items() if value.strip() != "inherit"
        }

    def _length(self, element: Element, name: str, default: float = 0) -> float:
        text = element.get(name, "auto")
        if text.strip() in ("", "auto"):
            return default
        if not _LENGTH.fullmatch(text) or len(numbers_in(text)) != 1:
            raise ModelError(f"cannot read {name}={text[:20]!r}", hint="numbers are written as in 1.5")
        whole = self.page[3 if name in ("y", "cy", "ry", "height") else 2]
        return numbers_in(text)[0] * whole / 100 if "%" in text else float(Length(text.strip()).value(ppi=96))

    def _linked(self, link: str) -> Element:
        found = re.search(r"#([^)'\"]+)", link)
        if not found or found[1] not in self.by_id or not re.match(r"(url\(['\"]?)?#", link):
            raise ModelError(f"it refers to {link[:40]!r}, which is not in the drawing")
        return self.by_id[found[1]]

    def shapes(self) -> list[Painted]:
        """From the bottom up, with north up: y is measured from the foot of the page."""
        upright = Matrix(1, 0, 0, -1, 0, 2 * self.page[1] + self.page[3])
        return list(self._walk(self.root, upright, {}, 0))

    def _walk(
        self, element: Element, matrix: Matrix, inherited: dict[str, str], depth: int
    ) -> Iterator[Painted]:
        self.visited += 1
        if depth > MAX_GROUP_DEPTH or self.visited > MAX_SVG_ELEMENTS:
            raise TooLarge(
                f"the drawing has over {MAX_SVG_ELEMENTS:,} elements, "
                f"or nests them over {MAX_GROUP_DEPTH} deep"
            )
        tag, style = element.tag, self._style(element, inherited)
        opacity = _opacity(style.get("opacity", ""))
        if style.get("display") == "none" or not opacity:
            return
        if tag in _UNREAD:
            self.unread[_UNREAD[tag]] += 1
        if tag not in (*SHAPES, *_CONTAINERS, "use"):
            return
        label = f'<{tag} id="{element.get("id", "")[:40]}">' if element.get("id") else f"<{tag}>"
        try:
            if style.get("mask", "none") != "none":
                raise ModelError("a mask has no outline", hint="cut the shape with Path > Difference instead")
            matrix = transform_of(style.get("transform", "")) * matrix
            clip = self._clip(style.get("clip-path", "none"), matrix, depth)
            found = self._content(element, label, matrix, style, depth)
        except ModelError as error:
            raise error if error.message.startswith("<") else _labelled(error, label) from None
        names = tuple(f"{element.get('id', '')} {element.get('class', '')}".split())
        for shape in found:
            if clip is not True and isinstance(shape.rock, Region):
                shape = shape._replace(rock=split(shape.rock, clip)[1] if clip else None)
            yield shape._replace(names=shape.names + names, opacity=shape.opacity * opacity)

    def _content(
        self, element: Element, label: str, matrix: Matrix, style: dict[str, str], depth: int
    ) -> list[Painted]:
        tag, children = element.tag, list(element)
        if tag in SHAPES:
            return (
                []
                if style.get("visibility") in ("hidden", "collapse")
                else [self._paint(element, label, matrix, style)]
            )
        if tag == "use" or (tag == "svg" and depth):
            matrix = Matrix.translate(self._length(element, "x"), self._length(element, "y")) * matrix
            viewport = element
            if tag == "use":
                viewport = self._linked(
                    element.get("href") or element.get("{http://www.w3.org/1999/xlink}href", "")
                )
                children = list(viewport) if viewport.tag == "symbol" else [viewport]
            if tag == "svg" or viewport.tag == "symbol":
                matrix, style = self._fitted(viewport, element) * matrix, self._style(viewport, style)
        return [shape for child in children for shape in self._walk(child, matrix, style, depth + 1)]

    def _fitted(self, viewport: Element, sized: Element) -> Matrix:
        view = numbers_in(viewport.get("viewBox", ""))
        if len(view) != 4 or not (view[2] and view[3]):
            return Matrix()
        size = (self._length(sized, side, whole) for side, whole in zip(("width", "height"), self.page[2:]))
        return Matrix(Viewbox.viewbox_transform(0, 0, *size, *view, viewport.get("preserveAspectRatio")))

    def _clip(self, link: str, matrix: Matrix, depth: int) -> Region | bool:
        """What a clip lets through; True for everything and False for nothing."""
        if link == "none":
            return True
        clip = self._linked(link)
        if clip.get("clipPathUnits", "userSpaceOnUse") != "userSpaceOnUse":
            raise ModelError(
                "its clip is measured by its bounding box", hint="use Path > Intersection instead"
            )
        matrix = transform_of(clip.get("transform", "")) * matrix
        style = self._style(clip, {}) | {"stroke": "clip"}
        rocks = [shape.rock for child in clip for shape in self._walk(child, matrix, style, depth + 1)]
        return any(rocks) and union(*(rock for rock in rocks if isinstance(rock, Region)))

    def _paint(self, element: Element, label: str, matrix: Matrix, style: dict[str, str]) -> Painted:
        data = path_text(element.tag, element.attrib, lambda name: self._length(element, name))
        self.characters += len(data)
        if self.characters > MAX_PATH_CHARACTERS:
            raise TooLarge(f"the drawing's paths are longer than {MAX_PATH_CHARACTERS:,} characters")
        outline = outline_of(data, matrix)
        fill, stroke = _paint_of(style, "fill", "black"), _paint_of(style, "stroke", "none")
        opacity = _opacity(style.get("fill-opacity", ""))
        even_odd = (
            style.get("clip-rule" if style.get("stroke") == "clip" else "fill-rule", "").lower() == "evenodd"
        )
        if stroke == "clip" or (fill and opacity):
            return Painted(label, fill, self._filled(outline, even_odd), stroke, opacity)
        try:
            return Painted(
                label, None, self._filled(outline, even_odd) if outline.closed else None, stroke, 1
            )
        except ModelError as error:
            return Painted(label, None, _labelled(error, label), stroke, 1)

    def _filled(self, outline: Rings, even_odd: bool) -> Region | None:
        """The subpaths together, by the fill rule."""
        layers = []
        for ring in outline.rings:
            other = next((point for point in ring if point != ring[0]), ring[0])
            if any(turn(ring[0], other, point) for point in ring):
                layers.append((self._enclosed(ring, outline.tolerance), 1 if doubled_area(ring) > 0 else -1))
        if len(layers) == 1:
            return layers[0][0]
        return overlay(layers, (lambda winding: winding % 2 == 1) if even_odd else bool)

    def _enclosed(self, ring: list[Point], tolerance: float) -> Region:
        """Editors round their numbers, which can leave a loop where curves meet that is too small to see."""
        try:
            return enclosed([ring], tolerance)
        except ModelError:
            if not (rock := untangled(ring, tolerance, _UNSEEN_SHARE)):
                raise
        self.unread["tiny loop"] += 1
        return rock


def _labelled(error: ModelError, label: str) -> ModelError:
    return ModelError(f"{label}: {error.message}", hint=error.hint)
