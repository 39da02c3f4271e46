from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import shapely

from ponder.api import ponds
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.numbers.number_types import number_type
from ponder.core.regions import box, circle, polygon, region, split, union
from ponder.errors import ModelError, QuestionError, TooLarge
from ponder.formats.shapes import pond_spec
from ponder.inference.geometry import cells, quadrants, warm_up
from ponder.inference.geometry.symmetry import describe
from ponder.language import parse_expression
from tests.ponds.rocks import PINWHEEL, SQUARE, TRIANGLE, TWO_SQUARES, S, T, random_rock, shared_rocks, star

EAST, NORTH = "blue east of gold", "blue north of gold"


def atoms(*texts):
    return [parse_expression(text, pond_spec(SQUARE)) for text in texts]


def joint(blue, gold, *texts, exact=True):
    return cells({"blue": blue, "gold": gold}, atoms(*texts), number_type(exact))


def east_given_north(blue, gold, exact):
    found = joint(blue, gold, EAST, NORTH, exact=exact)
    return found.get((True, True), 0) / (found.get((True, True), 0) + found.get((False, True), 0))


def test_every_shared_rock_comes_out_as_its_fraction(shared):
    for row in shared_rocks(shared):
        rock = region(row["wkt"])
        for gold, key in ((rock, "p_east_given_north"), (tuple(row["gold_at"]), "p_given_gold")):
            assert east_given_north(rock, gold, True) == Fraction(row[key]), row["name"]
            assert east_given_north(rock, gold, False) == pytest.approx(Fraction(row[key]), abs=1e-13)
        assert ponds.classify(rock).category == row["mirror"]
        assert ponds.answer_given(rock, [row["gold_at"]]) == pytest.approx(
            [float(Fraction(row["p_given_gold"]))]
        )


QUESTIONS = [
    (EAST, NORTH),
    (EAST, NORTH, "blue northeast of gold", "blue toward (-2, 1) of gold", "gold.x <= blue.x"),
    (
        "blue.x > gold.x + 1",
        "blue.x - gold.x < 2.5",
        "2 * blue.y >= 2 * gold.y - 1",
        "blue southeast of gold",
    ),
    ("blue.y > gold.y + 1", "blue.y > gold.y"),
    (EAST, NORTH, "blue in box((1, 1), (4, 9))", "gold.x + gold.y / 2 > 4"),
    (
        "blue.x > 3",
        "blue.y < blue.x",
        "blue in polygon((0, 0), (6, 1), (2, 6))",
        "gold.y > 2",
        "blue.x = gold.x",
    ),
]


@pytest.mark.parametrize("seed", range(18))
def test_cells_agree_with_sampling_and_floats_with_fractions(seed):
    rng = np.random.default_rng(seed)
    blue = random_rock(rng)
    gold = (blue, random_rock(rng), (Fraction(5, 2), 3))[seed // len(QUESTIONS)]
    texts = QUESTIONS[seed % len(QUESTIONS)]
    exact, floats = joint(blue, gold, *texts), joint(blue, gold, *texts, exact=False)
    assert sum(exact.values()) == 1
    assert min(exact.values()) > 0
    assert floats == pytest.approx(exact, rel=1e-9)
    count = 20_000
    golds = np.tile(np.array(gold, float), (count, 1)) if isinstance(gold, tuple) else gold.sample(count, rng)
    columns = {"blue": blue.sample(count, rng), "gold": golds}
    seen = Counter(zip(*(evaluate_columns(atom, columns).tolist() for atom in atoms(*texts))))
    assert seen.keys() <= exact.keys()
    assert {key: seen[key] / count for key in exact} == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_is_exactly_the_sum_of_its_pieces(seed):
    rng = np.random.default_rng(seed)
    blue, gold = random_rock(rng), random_rock(rng)
    total = Counter()
    for piece in filter(None, split(blue, polygon((0, 0), (7, 2), (1, 7)))):
        total.update({k: p * piece.area / blue.area for k, p in joint(piece, gold, EAST, NORTH).items()})
    assert total == joint(blue, gold, EAST, NORTH)


@pytest.mark.parametrize("width", [Fraction(1, 10**power) for power in (2, 4, 8, 14, 40)])
@pytest.mark.parametrize("corners", [5, 40])
def test_slivers_at_map_coordinates_keep_their_digits(width, corners):
    sliver = star(corners, np.random.default_rng(1)).transformed(
        1, 0, Fraction(7, 10), width, 500_000, 4_649_776
    )
    for gold in (sliver, sliver.centroid):
        assert joint(sliver, gold, EAST, NORTH, exact=False) == pytest.approx(
            joint(sliver, gold, EAST, NORTH), rel=1e-9, abs=0
        )


@pytest.mark.parametrize("scale", [Fraction(1, 10**90), 10**90])
def test_the_scale_does_not_matter(scale):
    assert ponds.answer(TRIANGLE.transformed(scale, 0, 0, 1 / Fraction(scale))) == pytest.approx(
        1 / 3, abs=1e-14
    )
    assert ponds.answer(TRIANGLE.transformed(scale, 0, 0, scale)) == pytest.approx(1 / 3, abs=1e-14)


def test_compiled_kernels_agree_with_fractions():
    warm_up()
    spiky = star(120, np.random.default_rng(2))
    assert ponds.answer(spiky) == pytest.approx(ponds.answer(spiky, exact=True), abs=1e-13)
    larger = star(3000, np.random.default_rng(3))
    assert ponds.answer(larger) + ponds.answer(larger.transformed(0, 1, -1, 0)) == pytest.approx(1, abs=1e-12)


def test_a_long_thin_coast_stays_in_floats_and_keeps_its_digits(monkeypatch):
    coast = star(100, np.random.default_rng(4), 0.1).transformed(1, 0, 1, Fraction(1, 100))
    exact = joint(coast, coast, EAST, NORTH)
    monkeypatch.setattr(
        "ponder.inference.geometry.chances.DECIMALS", quadrants.DECIMALS._replace(most_pairs=0)
    )
    assert joint(coast, coast, EAST, NORTH, exact=False) == pytest.approx(exact, rel=1e-9, abs=0)


def test_what_cannot_happen_is_left_out_even_in_floats():
    upper = polygon((4, 0), (4, 4), (0, 4))
    assert (False, False) not in joint(upper, polygon((0, 0), (4, 0), (0, 4)), EAST, NORTH, exact=False)
    assert joint(T, (5, 9), NORTH, exact=False) == {(False,): 1}
    assert joint((1, 2), (0, 3), EAST, NORTH, "distance(blue, gold) < 2") == {(True, False, True): 1}


@pytest.mark.parametrize("text", ["distance(blue, gold) < 2", "blue.x * blue.y > 3", "blue.x > gold.y"])
def test_other_atoms_have_no_exact_method(text):
    assert joint(T, T, text) is None


def test_too_much_exact_work_is_refused(monkeypatch):
    few = quadrants.UNROUNDED._replace(most_pairs=10)
    monkeypatch.setattr("ponder.inference.geometry.chances.UNROUNDED", few)
    with pytest.raises(TooLarge, match="pairs"):
        joint(PINWHEEL, PINWHEEL, EAST, NORTH)


@pytest.mark.parametrize(
    ("rock", "words"),
    [
        (T, ["vertical mirror"]),
        (S, ["half turn"]),
        (TRIANGLE, ["diagonal mirror"]),
        (PINWHEEL, ["quarter turn", "half turn"]),
        (union(box((0, 0), (1, 1)), box((2, 0), (4, 1))), ["horizontal mirror", "product shape"]),
        (union(T, box((8, 7), (9 + Fraction(1, 10**30), 9))), []),
        (
            circle((1, 2), 3),
            ["vertical mirror", "horizontal mirror", "quarter turn", "half turn", "diagonal mirror"],
        ),
    ],
)
def test_symmetries_are_exact(rock, words):
    found = ponds.classify(rock)
    assert found.words == words
    assert not found.forces_half or ponds.answer(rock, exact=True) == Fraction(1, 2)


def test_a_rock_is_described_in_one_line():
    assert describe(T) == "area 28, 8 corners, 1 part; vertical mirror; centre (5, 5)"


def test_a_tolerance_forgives_rounding():
    nearly = union(T, box((8, 7), (9.000001, 9)))
    assert ponds.classify(nearly, 1e-5).category == "single"
    assert ponds.classify(nearly, 1e-8).category == "none"


@pytest.mark.parametrize(("conclusion", "premise"), [("east", "north"), ("south", "west"), ((1, 2), "south")])
def test_partial_samples_average_to_the_answer(conclusion, premise):
    blue, gold = ponds.sample_pairs(TWO_SQUARES, 5000, np.random.default_rng(0), premise)
    truth = ponds.answer(TWO_SQUARES, conclusion, premise)
    for known, places in (("gold", gold), ("blue", blue)):
        assert ponds.answer_given(
            TWO_SQUARES, places, conclusion, premise, known=known
        ).mean() == pytest.approx(truth, abs=0.02)


def test_a_rock_may_be_text_or_a_shapely_polygon():
    for shape in (S.wkt, shapely.from_wkt(S.wkt)):
        assert ponds.answer(shape, exact=True) == Fraction(11, 16)
        assert ponds.classify(shape).words == ["half turn"]
    with pytest.raises(ModelError, match="expected a region"):
        ponds.answer(3)
    with pytest.raises(QuestionError, match="pairs of numbers"):
        ponds.answer_given(S, [1, 2, 3])


def test_parallel_directions_and_empty_premises():
    assert (ponds.answer(T, "east", "east"), ponds.answer(T, "west", "east")) == (1, 0)
    assert ponds.answer_given(T, [(5, 5), (5, 9)], "south", "north") == pytest.approx(
        [0, np.nan], nan_ok=True
    )
    with pytest.raises(QuestionError, match="not a direction"):
        ponds.answer(T, "up")


@pytest.mark.parametrize("family", ["parallelogram", "band"])
@pytest.mark.parametrize("target", [1e-11, 0.001, 0.3, 0.5, Fraction(2, 3), 0.999999])
def test_designs_reach_any_probability(family, target):
    found = ponds.design(family, target)
    assert abs(ponds.answer(found.rock, exact=True) - target) <= min(1e-9, target / 100)


@pytest.mark.parametrize("family", ["lopsided-t", "kite", "pierced"])
def test_lopsided_designs_give_one_half_with_no_symmetry(family):
    rock = ponds.design(family, 0.5).rock
    assert abs(ponds.answer(rock, exact=True) - Fraction(1, 2)) <= 1e-9
    assert ponds.classify(rock, 0.1).words == []


def test_a_family_of_your_own():
    def leaning(lean):
        return polygon((0, 0), (1 - lean, 0), (1, 1), (lean, 1))

    assert ponds.design(leaning, 0.75, between=(0, 1)).dimension == Fraction(1, 2)
    with pytest.raises(QuestionError, match=r"run from 0\.5 to"):
        ponds.design(leaning, 0.2, between=(0, 1))
    for family, target in ((leaning, 0.6), ("band", 1), ("bend", 0.5)):
        with pytest.raises(QuestionError):
            ponds.design(family, target)
