"""Where the gold beetle stands in a study that shows it, and the bands into which the norms then fall."""

from __future__ import annotations

import numpy as np

from ponder import ponds as geometry
from ponder.study.design.ponds import COMPASS, Pond

# A sampler errs most where the norm is near 50, and the ratio rule errs alike everywhere.
BANDS = {"middle": "middle, 30 to 70", "outer": "outer, 10 to 30 or 70 to 90", "extreme": "extreme, the rest"}
# The ends of the scale cut noise short, so the extreme band would differ even for the ratio rule.
COMPARED_BANDS = ("middle", "outer")
_BAND_EDGES = (20, 40)
_LEAST_ROOM = 0.1  # the share of the rock that the premise should leave to blue
_CLEARANCE = 0.025  # the beetle's body, as a share of the rock's longer side
_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


def gold_places(pond: Pond, premise: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform places that leave blue some room and, unless the rock is too thin, are clear of the water."""
    rock, (x, y) = pond.rock, COMPASS[premise]
    places = rock.sample(4 * count + 60, rng)
    room = geometry.quadrant_areas(rock, places, (y, x), premise)[:, :, 1].sum(axis=1) / float(rock.area)
    is_clear = rock.contains_many(places[:, None] + _CLEARANCE * max(rock.extent) * _AROUND).all(axis=1)
    return places[np.lexsort((~is_clear, room < _LEAST_ROOM))[:count]]


def bands(norm: np.ndarray) -> dict[str, np.ndarray]:
    """For each of the `BANDS`, a mask of the norms in it."""
    band = np.searchsorted(_BAND_EDGES, np.round(abs(norm - 50), 9))
    return {name: band == index for index, name in enumerate(BANDS)}
