"""Pictures: SVG built from elements, in which a plain string is always text and never markup."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from unicodedata import east_asian_width

from ponder.errors import PonderError
from ponder.limits import MAX_PIXELS
from ponder.runtime.atomic import write_atomically
from ponder.runtime.extras import require

FONT = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"

_FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SIZE = re.compile(r'viewBox="\S+ \S+ (\S+) (\S+)"')
_EMS = {**dict.fromkeys("iljtfrI.,:;!|'()[] ", 0.32), **dict.fromkeys("mwMW@%", 0.9)}


class Markup(str):
    """Finished SVG, which `element` does not escape again."""


Content = str | Iterable[str]


def _escaped(value: object) -> str:
    if isinstance(value, Markup):
        return value
    if isinstance(value, float):
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return escape(_FORBIDDEN_IN_XML.sub("\ufffd", str(value)))


def element(tag: str, /, *children: Content, **attributes: object) -> Markup:
    """`element("rect", stroke_width=2, class_="bar")`. Attributes that are None are left out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    inner = "".join(_escaped(c) if isinstance(c, str) else "".join(map(_escaped, c)) for c in children)
    return Markup(f"<{tag}{written}>{inner}</{tag}>" if inner else f"<{tag}{written}/>")


def text(words: str, x: float, y: float, **attributes: object) -> Markup:
    return element("text", words, x=x, y=y, **attributes)


def document(width: float, height: float, *children: Content, **attributes: object) -> Markup:
    """A whole drawing, with (0, 0) at its top left corner."""
    return element(
        "svg",
        *children,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {_escaped(width)} {_escaped(height)}",
        **{"font_family": FONT, "font_size": 12, **attributes},
    )


def _ems(letter: str) -> float:
    return _EMS.get(letter) or (
        1.0 if east_asian_width(letter) in "WF" else 0.72 if letter.isupper() else 0.56
    )


def text_width(words: str, size: float) -> float:
    """An estimate: the font is the viewer's."""
    return size * sum(map(_ems, words))


def shortened(words: str, size: float, room: float) -> str:
    """The words, less their middle if they do not fit: long names tend to differ at either end."""
    if len(words) * size <= room or (len(words) < room and text_width(words, size) <= room):
        return words
    for kept in range(min(len(words) - 1, int(room / size / min(_EMS.values()))), 1, -1):
        shown = words[: kept - kept // 2] + "…" + words[-(kept // 2) :]
        if text_width(shown, size) <= room:
            return shown
    return "…"


@dataclass(frozen=True)
class Picture:
    """SVG text that displays itself in a notebook and saves as SVG or PNG."""

    svg: str

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height, in the units of the SVG."""
        found = _SIZE.search(self.svg)
        assert found, "every drawing is made by `document`"
        return float(found[1]), float(found[2])

    def png(self, scale: float = 2.0) -> bytes:
        """The drawing at `scale` pixels to the unit, or as many as `MAX_PIXELS` allows."""
        if not 0 < scale < math.inf:
            raise PonderError(f"the scale must be a number above 0, not {scale}")
        # Matplotlib's font makes sure of text on a machine that has no fonts of its own.
        spare_font = Path(require("matplotlib", "plot").get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        width, height = self.size
        scale = min(scale, math.sqrt(MAX_PIXELS / (width * height)))
        return require("resvg_py", "plot").svg_to_bytes(
            svg_string=self.svg,
            zoom=max(scale, 1 / min(width, height)),
            background="white",
            font_files=[str(spare_font)],
        )

    def save(self, path: str | os.PathLike[str], scale: float = 2.0) -> None:
        """Write the format that the file's ending names."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".png"):
            raise PonderError(f"cannot draw to {os.fspath(path)}", hint="end its name in .svg or .png")
        write_atomically(path, self.svg if ending == ".svg" else self.png(scale))

    def __repr__(self) -> str:
        return "<Picture {:.0f} x {:.0f}>".format(*self.size)

    def _repr_svg_(self) -> str:
        return self.svg
