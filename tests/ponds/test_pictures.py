import io
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

import ponder
from ponder import ponds
from ponder.errors import QuestionError
from ponder.formats import read_bytes
from ponder.toolbox.ponds.canvas import AXIS, BLUE, GOLD
from tests.ponds.rocks import PINWHEEL, SQUARE, TRIANGLE, TWO_SQUARES, T

QUESTION = "P(blue east of gold | blue north of gold)"
FRAME = (0, 0, 10, 10)


def pixels(picture):
    image = pytest.importorskip("PIL.Image").open(io.BytesIO(picture.png(scale=1)))
    return np.asarray(image.convert("RGB")).astype(int)


def at(image, x, y):
    return image[int((10 - y) / 10 * len(image)), int(x / 10 * len(image))]


def test_a_plain_rock_has_north_up_and_reads_back():
    picture = ponds.draw_rock(T, frame=FRAME, size=10)
    assert read_bytes(picture.svg.encode(), "pond.svg").constants["rock"] == T


@pytest.mark.parametrize(
    ("rock", "method", "signs"),
    [
        (T, "symmetry", [AXIS, "x = 5"]),
        (PINWHEEL, "symmetry", [AXIS, "quarter turn"]),
        (T, "twins", [AXIS, "twins"]),
        (SQUARE, "ignore", ["Only x"]),
        (TWO_SQUARES, "cases", ["weight 1/4", "ruled out"]),
        (TWO_SQUARES, "sample-complete", ["samples", BLUE, GOLD]),
        (TWO_SQUARES, "sample-partial", ["places of gold"]),
        (TRIANGLE, "bayes", [BLUE, GOLD]),
        (TRIANGLE, None, ["1/3"]),
    ],
)
def test_each_method_has_its_picture_alone_and_in_html(rock, method, signs):
    model = ponds.pond(rock)
    svg = model.draw_pond(method=method).svg
    words = " ".join(fromstring(svg).itertext())
    assert all(sign in svg or sign in words for sign in signs)
    assert " id=" not in svg
    assert "<svg" in model.ask(QUESTION, explain=True, method=method).derivation.render("html")


def test_the_ratio_rule_hatches_only_what_it_measures():
    image = pixels(ponds.pond(SQUARE).draw_pond(given="gold = (4, 5)", frame=FRAME))

    def stripes(x, y):
        row, column = int((10 - y) * 42), int(x * 42)
        patch = image[row : row + 20, column : column + 20, 0]
        return np.ptp(patch.mean(axis=0)) > 30, np.ptp(patch.mean(axis=1)) > 30

    assert [stripes(6, 7), stripes(2.5, 7), stripes(6, 4)] == [(True, True), (True, False), (False, False)]


def test_the_heat_map_is_warm_where_the_answer_is_high():
    image = pixels(ponds.pond(SQUARE).draw_pond(heat=True, frame=FRAME))
    warmth = [at(image, x, 5)[0] - at(image, x, 5)[2] for x in (2.5, 5, 7.5)]
    assert warmth[0] > 100 and abs(warmth[1]) < 30 and warmth[2] < -20
    with pytest.raises(QuestionError, match="no heat map"):
        ponds.pond(SQUARE).draw_pond("P(distance(blue, gold) < 1)", heat=True)


def test_uncertain_rocks_are_drawn_side_by_side():
    words = list(fromstring(ponder.load("which-rock").draw().svg).itertext())
    assert {"rising", "falling"} <= set(words)


def test_names_stay_text():
    model = ponder.parse(f"`<script>` ~ uniform({T})\ngold ~ uniform({T})")
    for method in ("twins", "sample-partial", "cases"):
        svg = model.draw_pond(method=method).svg
        assert "<script>" not in svg
        assert "<script>" in "".join(fromstring(svg).itertext())
