"""Positions in a model, and the drawing that follows them."""

import random

import pytest

import ponder
from ponder.analysis.edit.positions import with_positions
from ponder.render.networks.layout import Box, layered, pinned, vacancy

TEXT = """# Two causes.
a ~ chance(0.3) with label: "A", position: (1 + 2, 4)  # rare
b[i] ~ chance(0.5 if a else 0.1) for i in 1..2
choose go in {yes, no}
maximize table(given: [go], rows: {yes: 1, no: 0}) with name: "gain"
P(a | b[1])
"""


def test_positions_change_nothing_else_in_a_text():
    once = with_positions(ponder.parse(TEXT).spec, {"a": (10, 20), "b[2]": (5, 6)}, {"gain": (7, 8)})
    twice = with_positions(once, {"b[2]": (50, 60), "go": (0, 1)}, {})
    expected = TEXT.replace("(1 + 2, 4)", "(10, 20)").replace('"gain"', '"gain", position: (7, 8)')
    added = "\ndescribe `b[2]` with position: (50, 60)\ndescribe go with position: (0, 1)\n"
    assert twice.source == expected + added
    assert (twice["b[2]"].position, twice.utilities[0].position) == ((50, 60), (7, 8))


@pytest.mark.parametrize("seed", range(10))
def test_a_drawings_own_positions_give_the_same_drawing(seed):
    chance = random.Random(seed)
    sizes = [(chance.randint(64, 216), chance.randint(30, 150)) for _ in range(chance.randint(1, 25))]
    links = [(a, b) for b in range(len(sizes)) for a in range(b) if chance.random() < 0.15]
    boxes = layered(sizes, links).boxes
    again = pinned(sizes, links, [box.position for box in boxes]).boxes
    assert len({(one.x - other.x, one.y - other.y) for one, other in zip(boxes, again)}) == 1


def test_a_box_with_no_position_goes_below_its_parent():
    first, second, new = pinned([(100, 40)] * 3, [(1, 2)], [(0, 0), (300, 10), None]).boxes
    assert (second.x - first.x, second.y - first.y) == (300, 10)
    assert new.x == second.x and new.y > second.y + second.height


def test_a_box_that_is_dropped_on_another_stops_beside_it():
    others = [Box(0, 0, 100, 200), Box(-120, 0, 100, 200)]
    assert vacancy((400, 7), (100, 40), others) == (400, 7)
    assert vacancy((140, 90), (100, 40), others) == (164, 90)
    assert vacancy((-10, 150), (100, 40), others) == (-10, 234)


def test_a_cycle_is_named():
    with pytest.raises(ponder.errors.ModelError) as refused:
        ponder.load("asia").with_link("xray", "asia")
    assert refused.value.hint == "it would be asia → tub → either → xray → asia"
