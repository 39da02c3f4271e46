"""The rock coloured by the answer when one beetle is known to be there."""

from __future__ import annotations

import struct
import zlib
from base64 import b64encode

import numpy as np

from ponder.core.documents.pictures import Markup, element, text
from ponder.toolbox.ponds.canvas import INK, SHORE, WATER, Canvas
from ponder.toolbox.ponds.partial import answers_at
from ponder.toolbox.ponds.plane import Plane

KEY_HEIGHT = 38

# Purple through a light middle to orange, which people with any colour vision can tell apart.
_STOPS = np.array([(84, 39, 136), (153, 142, 195), (247, 244, 238), (241, 163, 64), (166, 74, 6)])
_NO_ANSWER = (150, 150, 150)
_FINEST, _COARSEST = 180, 24
# Cells times corners.
_MOST_STRIPS = 100_000_000


def _colours(values: np.ndarray) -> np.ndarray:
    shades = [np.interp(values, np.linspace(0, 1, len(_STOPS)), channel) for channel in _STOPS.T]
    return (
        np.where(np.isnan(values)[..., None], _NO_ANSWER, np.stack(shades, axis=-1)).round().astype(np.uint8)
    )


def _image(values: np.ndarray, **placement: float) -> Markup:
    """A grid of values as an embedded PNG, which viewers smooth as they enlarge it."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in _colours(values)))
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return element(
        "image",
        href=f"data:image/png;base64,{b64encode(png).decode()}",
        preserveAspectRatio="none",
        **placement,
    )


def paint_heat(canvas: Canvas, plane: Plane, known: str) -> None:
    """Colour the bounds of the known beetle's rock, and flood all that is not that rock."""
    rock = plane.setting.rocks[known]
    corners = max(each.corners for each in plane.setting.rocks.values())
    cells = int(np.clip(np.sqrt(_MOST_STRIPS / corners), _COARSEST, _FINEST))
    west, south, east, north = rock.bounds
    steps = (np.arange(cells) + 0.5) / cells
    places = np.stack(
        np.meshgrid(float(west) + steps * rock.extent[0], float(north) - steps * rock.extent[1]), axis=-1
    )
    values = answers_at(plane, known, places.reshape(-1, 2)).reshape(cells, cells)
    (left, top), (right, bottom) = canvas.pixel((west, north)), canvas.pixel((east, south))
    canvas.marks.append(_image(values, x=left, y=top, width=right - left, height=bottom - top))
    flood = f"M0 0H{canvas.width:.2f}V{canvas.height:.2f}H0Z{canvas.path(rock)}"
    canvas.add("path", d=flood, fill=WATER, fill_rule="evenodd")
    for each in dict.fromkeys(plane.setting.homes.values()):
        canvas.rock(each, fill="none", stroke=SHORE)


def heat_key(canvas: Canvas) -> list[Markup]:
    left, width, top = canvas.width * 0.2, canvas.width * 0.6, canvas.height + 10
    ticks = ((0, "0"), (0.25, "1/4"), (0.5, "1/2"), (0.75, "3/4"), (1, "1"))
    return [
        _image(np.linspace(0, 1, 64)[None], x=left, y=top, width=width, height=10),
        element("rect", x=left, y=top, width=width, height=10, fill="none", stroke=SHORE, stroke_width=0.6),
        *(
            text(words, left + width * share, top + 24, text_anchor="middle", fill=INK, font_size=11)
            for share, words in ticks
        ),
    ]
