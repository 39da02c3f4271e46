import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from ponder.core.regions import box, circle, difference, ellipse, in_the_water, polygon, region, split, union
from ponder.errors import ModelError, PonderError, TooLarge
from tests.ponds.rocks import T, random_rock, star


def as_shapely(rock):
    return shapely.from_wkt(rock.wkt)


@pytest.mark.parametrize("seed", range(40))
def test_combinations_are_exact_and_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    one, other = random_rock(rng), random_rock(rng)
    outside, inside = split(one, other)
    shared = inside.area if inside else 0
    assert (outside.area if outside else 0) + shared == one.area
    assert union(one, other).area == one.area + other.area - shared
    assert union(*filter(None, (outside, inside))) == one
    peer = shapely.intersection(
        *(shapely.make_valid(as_shapely(rock)) for rock in (one, other)), grid_size=1e-10
    )
    assert shared == pytest.approx(peer.area, abs=1e-7)
    assert union(*one.parts) == one
    assert all(union(part) == part for part in one.parts)
    points = rng.random((30, 2)) * 6
    assert [one.contains(point) for point in points] == one.contains_many(points).tolist()


def test_edges_may_cross_at_points_that_are_no_decimals():
    both = union(polygon((0, 0), (1, 0), (0, 2)), polygon((0, 0), (2, 0), (0, 1)))
    assert (Fraction(2, 3), Fraction(2, 3)) in both.rings[0]
    assert both.area == Fraction(4, 3)


def test_equal_sets_are_equal_regions_however_they_are_written():
    square = box((1, 1), (0, 0))
    assert square == polygon((0, 1), (1, 1), (1, 0.5), (1, 0), (1, 0), (0, 0), (0, 1))
    assert (
        len({square, union(box((0, 0), (0.7, 1)), box((0.2, 0), (1, 1))), pickle.loads(pickle.dumps(square))})
        == 1
    )
    with pytest.raises(AttributeError):
        square.rings = ()


def test_holes_belong_to_their_own_part():
    ring = difference(box((0, 0), (9, 9)), box((1, 1), (8, 8)))
    island = difference(
        box((2, 2), (7, 7)), box((3, 3), (4, 4)), box((3, 5), (4, 6)), polygon((2, 2), (6, 3), (5, 3))
    )
    both = union(ring, island, box((9, 9), (10, 10)))
    assert set(both.parts) == {ring, island, box((9, 9), (10, 10))}
    assert both.holes == 4
    assert as_shapely(both).is_valid
    assert region(both.wkt) == both


def test_the_shore_is_rock():
    assert all(T.contains(point) for point in [(4, 1), (5, 1), (4, 3), (5, 7), (1, 9)])
    assert not any(T.contains(point) for point in [(0, 7), (3, 1), (4 - Fraction(1, 10**30), 3), (10, 9)])
    assert in_the_water("gold", (2, 3), T) == "gold is in the water at (2, 3): the nearest rock is at (4, 3)"


@pytest.mark.parametrize("seed", range(4))
def test_samples_are_uniform(seed):
    rng = np.random.default_rng(seed)
    rock = random_rock(rng) if seed else star(200, rng)
    points = rock.sample(20_000, rng)
    assert rock.contains_many(points).all()
    half = box((-9, -9), rock.centroid)
    share = split(rock, half)[1].area / rock.area
    assert half.contains_many(points[:10_000]).mean() == pytest.approx(share, abs=0.02)
    assert points.mean(axis=0) == pytest.approx(np.array(rock.centroid, float), abs=0.04)


@pytest.mark.parametrize("tolerance", [None, 0.5, 1e-5])
def test_curves_keep_their_tolerance_and_their_mirrors(tolerance):
    disc = circle((0, 0), 2, tolerance)
    corners = disc.outlines[0]
    for points in (corners, (corners + np.roll(corners, 1, axis=0)) / 2):
        assert np.abs(np.hypot(*points.T) - 2).max() <= disc.tolerance
    assert disc.transformed(-1, 0, 0, 1) == disc == disc.transformed(0, -1, 1, 0)
    assert "within" in disc.notice
    assert ellipse((1, 1), 2, 1).area == pytest.approx(2 * math.pi, rel=2e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("POLYGON EMPTY", "empty"),
        ("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))", r"crosses itself at \(1, 1\)"),
        ("POLYGON ((0 0, 3 3, 3 0, 1 1, 0 1.5, 0 0))", r"crosses itself at \(1, 1\)"),
        ("POLYGON ((0 0, 1 0, 1 1, 0 0, 1 0, 1 1, 0 0))", "crosses itself"),
        ("POLYGON ((0 0, 1 1, 2 2, 0 0))", r"starts at \(0, 0\) has no area"),
        ("POLYGON ((0 0, 1 1))", "three corners"),
        ("POLYGON ((0 0, 4 0, 0 4), (5 5, 6 5, 5 6))", r"hole reaches outside .* \(5, 5\)"),
        ("POLYGON ((0 0, 4 0, 0 4), (0 0, 4 0, 0 4))", "leave nothing"),
        ("LINESTRING (0 0, 1 1)", "no area"),
        ("POLYGON ((0 0, 1 0,\n 0,5 1))", "line 2, column 2: expected a corner"),
        ("POLYGON ((0 0, 1 0, 0 1", "text ends"),
        ("POLYGON ((0 0, 1e999 0, 0 1))", "cannot be"),
        ("GEOMETRYCOLLECTION (" * 5000, "nested"),
    ],
)
def test_bad_shapes_say_what_and_where(text, message):
    with pytest.raises(ModelError, match=message):
        region(text)


@pytest.mark.parametrize(
    "make",
    [
        lambda: box((0, 0), (0, 1)),
        lambda: box((0, 0), (math.nan, 1)),
        lambda: box(0, 1),
        lambda: polygon(),
        lambda: polygon(3),
        lambda: union(),
        lambda: union(T, 3),
        lambda: difference(T, T),
        lambda: circle((0, 0), -1),
        lambda: circle((0, 0), 1, 0),
    ],
)
def test_bad_arguments_are_model_errors(make):
    with pytest.raises(ModelError):
        make()


def test_too_fine_a_curve_is_refused():
    with pytest.raises(TooLarge):
        circle((0, 0), 1, 1e-200)


def test_well_known_text_as_programs_write_it():
    for text in [
        "SRID=4326;MultiPolygonZ (((0 0 5, 1 0 5, 1 1 5, 0 1 5, 0 0 5)))",
        "polygon z((0 0 1,1 0 1,1. 1e0 1,+0 1 1))",
        "GEOMETRYCOLLECTION (POLYGON EMPTY, POLYGON ((0 0, 1 0, 1 1)), POLYGON ((0 0, 0 1, 1 1)))",
        "POLYGON ((0 0, 1 0, 1 1))\nPOLYGON ((0 0, 0 1, 1 1));\n",
    ]:
        assert region(text) == box((0, 0), (1, 1))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=3, max_size=7))
def test_a_polygon_that_shapely_accepts_is_accepted_with_the_same_area(corners):
    peer = shapely.Polygon(corners)
    try:
        assert polygon(corners).area == peer.area
    except ModelError:
        assert not peer.is_valid


@given(
    st.lists(
        st.sampled_from(
            ["POLYGON", "MULTIPOLYGON", "EMPTY", "(", "((", ")", ",", "0 0,", "1 0,", "1 1", "-", "e"]
        )
    )
)
def test_any_text_gives_a_region_or_a_clear_error(words):
    try:
        assert region(" ".join(words)).area > 0
    except PonderError as error:
        assert error.message


def test_a_seed_gives_the_same_points_on_any_version_of_python_and_numpy():
    """The reference uses only the generator's uniform stream. The rock's two halves have equal shares."""
    rng, uniform = np.random.default_rng(5), np.random.default_rng(5).random(1000)
    points = union(box((0, 0), (1, 1)), box((2, 0), (3, 1))).sample(1000, rng)
    assert ((points[:, 0] < 1.5) == (uniform < 0.5)).all()
