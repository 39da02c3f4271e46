"""A finished drawing."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ponder.errors import PonderError
from ponder.limits import MAX_PIXELS
from ponder.runtime.atomic import write_atomically
from ponder.runtime.extras import require

_SIZE = re.compile(r'viewBox="\S+ \S+ (\S+) (\S+)"')


@dataclass(frozen=True)
class Picture:
    """SVG text that displays itself in a notebook and saves as SVG or PNG."""

    svg: str

    @property
    def size(self) -> tuple[float, float]:
        found = _SIZE.search(self.svg)
        assert found, "every drawing is made by svg.document"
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
