"""Tiny regions, far tails and powers of e that cancel: a right number, an honest interval, or a refusal."""

import math
from fractions import Fraction as F

import pytest

import ponder

CUBE = ponder.parse("x, y, z ~ uniform(0, 1)")
LENS = "z > (x - y - 0.113)^4 + (x + y - 0.917)^4 + 0.3 and z < 0.3000000001"
LENS_VOLUME = math.gamma(1 / 4) ** 2 / (6 * math.sqrt(math.pi)) * 1e-15
TAILS = ponder.parse("x, y ~ normal(0, 1); c ~ chance(0.5); r ~ normal(1 if c else 0, 1); t ~ exponential(2)")
COUNTS = ponder.parse("""
    n ~ poisson(3); m ~ poisson(2); c ~ chance(0.5)
    k ~ binomial(n, 0.5 if c else 0.25)
    t ~ exponential(2); u ~ exponential(2 if c else 4)
""")


@pytest.mark.parametrize(
    ("region", "volume", "kind"),
    [
        ("(x - 0.313)^2 + (y - 0.617)^2 + (z - 0.7)^2 < 1e-10", 4 / 3 * math.pi * 1e-15, "numerical"),
        ("y > exp(x - 0.4137) - x - 0.2863 and y < 0.30000001", 4 / 3 * math.sqrt(2) * 1e-12, "numerical"),
        ("y > 0.3 + (x - 0.4137)^4 + (x - 0.4137)^2 and y < 0.3 + 1e-14", 4 / 3 * 1e-21, "numerical"),
        (LENS, LENS_VOLUME, "estimate"),
        (f"({LENS}) or z < 1e-15", LENS_VOLUME + 1e-15, "estimate"),
    ],
)
def test_the_interval_holds_a_tiny_region(region, volume, kind):
    answer = CUBE.ask(region)
    assert answer.kind == kind
    assert answer.interval[0] <= volume * (1 + 1e-8) and volume * (1 - 1e-8) <= answer.interval[1]


def test_only_what_is_shown_to_be_empty_is_impossible():
    with pytest.raises(ponder.ImpossibleEvidence):
        CUBE.ask("z < 0.5", given="x * y > 2")
    for model, question in (CUBE, f"x < 0.5 | {LENS}"), (COUNTS, "c | n % 10000 = 9999"):
        with pytest.raises(ponder.TooLarge, match="too unlikely"):
            model.ask(question, samples=1000)


@pytest.mark.parametrize(
    "question", ["c | r = 1e200", "c | r = 1e20", "c | x + y > 1e200", "x > 1e200", "c | t > 1e305"]
)
def test_a_tail_too_far_to_weigh_is_refused(question):
    with pytest.raises(ponder.TooLarge, match="too far out"):
        TAILS.ask(question)


def test_a_far_tail_that_settles_nothing_close_is_answered():
    assert TAILS.ask("c | r = 1e7").value == 1
    assert TAILS.ask("x > 0 | x < 1e200").value == 0.5


def test_a_ratio_of_normals_has_no_mean():
    with pytest.raises(ponder.QuestionError, match="does not converge"):
        TAILS.ask("E(x / y)")
    assert TAILS.ask("E(x / (1 + y^2))").value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(n = 1 | n <= 2)", F(6, 17)),
        ("E(n | n <= 2)", F(24, 17)),
        ("P(n = 1 | n + m = 4)", 4 * F(3, 5) * F(2, 5) ** 3),
        ("E(n | n + m = 4)", F(12, 5)),
        ("P(c | k = 1, n <= 2)", F(20, 33)),
        ("E(t | t > 3)", F(7, 2)),
        ("P(c | u = 0)", F(1, 3)),
    ],
)
def test_a_power_of_e_that_cancels_leaves_a_fraction(question, expected):
    assert COUNTS.ask(question, exact=True).fraction == expected
    assert COUNTS.ask(question).value == pytest.approx(expected)


@pytest.mark.parametrize("question", ["n = 0", "n > 2 | n > 1", "c | u = 1", "n = 2 | n + 2 * m = 6"])
def test_a_fraction_that_is_not_found_is_neither_made_up_nor_called_impossible(question):
    with pytest.raises(ponder.QuestionError, match="no rule gives a fraction"):
        COUNTS.ask(question, exact=True)
