"""Points on regions, alone and among other variables."""

from fractions import Fraction as F

import pytest

import ponder

MODEL = ponder.parse("""
small := box((0, 0), (1, 1))
big ~ chance(1/2)
blue ~ uniform(box((0, 0), (2, 2))) if big else uniform(small)
gold ~ uniform(small)
ahead := blue east of gold
call ~ chance(3/4 if ahead else 1/4)
""")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(blue east of gold)", F(5, 8)),
        ("P(big | ahead)", F(3, 5)),
        ("P(ahead | call)", F(5, 6)),
        ("P(big | blue = (1/2, 1/2))", F(1, 5)),
        ("P(big | blue = (3/2, 1/2))", 1),
        ("P(big | blue in small)", F(1, 5)),
        ("P(ahead | gold = (1/4, 1/4), big)", F(7, 8)),
        ("P(ahead | do(blue = (1/4, 9)))", F(1, 4)),
        ("P(gold.x < 1/4 | gold.y > 1/2)", F(1, 4)),
        ("P(gold.x > 2)", 0),
        ("E(blue.x)", F(3, 4)),
        ("density(blue = (1/2, 1/2))", F(5, 8)),
    ],
)
def test_fractions(question, expected):
    assert MODEL.ask(question, exact=True).fraction == expected
    answer = MODEL.ask(question)
    assert (answer.value, answer.kind, answer.fraction) == (pytest.approx(expected), "exact", None)


def test_a_beetle_in_the_water():
    with pytest.raises(ponder.ImpossibleEvidence, match=r"blue is in the water at \(5, 1\)") as caught:
        MODEL.ask("P(ahead | call, blue = (5, 1))")
    assert caught.value.conflict == ["blue = (5, 1)"]


def test_a_premise_that_leaves_no_rock():
    with pytest.raises(ponder.ImpossibleEvidence, match="leaves no rock for blue") as caught:
        MODEL.ask("P(ahead | blue.x > 1, call, not big)")
    assert caught.value.conflict == ["blue.x > 1", "not big"]


def test_a_premise_that_no_sample_meets_is_not_called_impossible():
    with pytest.raises(ponder.TooLarge, match="too few samples"):
        MODEL.ask("P(ahead | distance(blue, gold) < 1e-6)", samples=1_000)


def test_a_distance_has_no_fraction():
    with pytest.raises(ponder.QuestionError, match="not rational"):
        MODEL.ask("P(distance(blue, gold) < 1)", exact=True)
