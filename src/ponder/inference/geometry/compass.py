"""The paper's question on one rock, for any two directions: its answer, the ratio rule, and its samples."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ponder.core.numbers.number_types import number_type
from ponder.core.regions import Region, as_region
from ponder.core.regions.points import as_point
from ponder.errors import ModelError, QuestionError
from ponder.inference.geometry.chances import side_chances
from ponder.inference.geometry.kernels import add_quadrant_areas
from ponder.inference.geometry.lines import Line
from ponder.inference.geometry.quadrants import SECONDS_A_STRIP
from ponder.inference.seeds import Seed, generator
from ponder.runtime.jit import fastest

Direction = str | tuple[float | Fraction, float | Fraction]

DIRECTIONS = {"east": (1, 0), "north": (0, 1), "west": (-1, 0), "south": (0, -1)}
DIRECTIONS |= {"northeast": (1, 1), "northwest": (-1, 1), "southwest": (-1, -1), "southeast": (1, -1)}


def _line(direction: Direction) -> Line:
    try:
        a, b = DIRECTIONS[direction.strip().lower()] if isinstance(direction, str) else as_point(direction)
    except (KeyError, ModelError):
        a = b = 0
    if not (a or b):
        raise QuestionError(
            f"{direction!r} is not a direction", hint="use north, east, south, west, or a vector (dx, dy)"
        )
    return Line(a, b)


def _rows(places: ArrayLike) -> np.ndarray:
    with suppress(TypeError, ValueError):
        rows = np.asarray(places, dtype=float)
        if rows.shape[-1:] == (2,) and np.isfinite(rows).all():
            return rows.reshape(-1, 2)
    raise QuestionError("places are pairs of numbers, as in [(1, 2), (3, 4)]")


def answer(
    rock: Region, conclusion: Direction = "east", premise: Direction = "north", *, exact: bool = False
) -> float | Fraction:
    """P(blue lies in the direction `conclusion` from gold | it lies in the direction `premise`)."""
    (asked, asked_side), (given, given_side) = _line(conclusion).standard(), _line(premise).standard()
    lines = tuple(dict.fromkeys((asked, given)))
    numbers = number_type(exact)
    chances = side_chances([as_region(rock)] * 2, lines, numbers)
    both = sum(
        chance for sides, chance in chances.items() if (sides[0], sides[-1]) == (asked_side, given_side)
    )
    return numbers.convert(2 * both)


def quadrant_areas(
    rock: Region, places: ArrayLike, first: Direction = "east", second: Direction = "north"
) -> np.ndarray:
    """`areas[place, i, j]`: the rock beyond a place in the first direction if i, and the second if j."""
    rock, one, other = as_region(rock), _line(first), _line(second)
    if not one.cross(other):
        raise QuestionError("quadrants need two directions that are not parallel")
    matrix = np.array([one[:2], other[:2]], dtype=float)
    offsets = (_rows(places) - np.array(rock.centre, dtype=float)) @ matrix.T
    edges = np.tensordot(matrix, rock.edges, axes=1)
    edges.flags.writeable = False  # like `Region.edges`, so that one compilation serves both
    areas = np.zeros((len(offsets), 2, 2))
    fastest(add_quadrant_areas, len(offsets) * rock.corners * SECONDS_A_STRIP)(edges, offsets, areas)
    return np.maximum(areas / float(one.cross(other)), 0)


def answer_given(
    rock: Region,
    places: ArrayLike,
    conclusion: Direction = "east",
    premise: Direction = "north",
    *,
    known: str = "gold",
) -> np.ndarray:
    """The ratio rule at each of the known beetle's places; NaN where the premise leaves the other no rock."""
    if known not in ("gold", "blue"):
        raise QuestionError(f"the known beetle is gold or blue, not {known!r}")
    asked, given = _line(conclusion), _line(premise)
    side = int(known == "gold")
    across = asked if asked.cross(given) else Line(-given.b, given.a)
    allowed = quadrant_areas(rock, places, across[:2], given[:2])[:, :, side]
    total = allowed.sum(axis=1)
    both = allowed[:, side] if across is asked else total * (given.at(asked[:2]) > 0)
    return np.divide(both, total, out=np.full_like(total, np.nan), where=total > 0)


def sample_pairs(
    rock: Region, count: int, rng: Seed = None, premise: Direction = "north"
) -> tuple[np.ndarray, np.ndarray]:
    """Places of blue and gold, given the premise: of two uniform points, blue is the one further on."""
    rock, rng = as_region(rock), generator(rng, requested=True)
    one, other = rock.sample(count, rng), rock.sample(count, rng)
    ahead = ((one - other) @ np.array(_line(premise)[:2], dtype=float) > 0)[:, None]
    return np.where(ahead, one, other), np.where(ahead, other, one)
