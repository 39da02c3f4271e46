"""Trigonometry, in every arithmetic that has `exp` and `log`."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import ponder
from ponder.checker.integrals.intervals import between
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import Extended
from ponder.core.numbers.reals import FUNCTIONS, PI, TRIGONOMETRIC, Undecidable, settled

CLOCK = ponder.parse("n ~ uniform(1..12)")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("P(sin(n * pi / 6) = 1/2)", "1/6"),
        ("P(tan(n * pi / 13) > 0)", "1/2"),
        ("E(sin(n * pi / 12)^2)", "1/2"),
        ("E(cos(n * pi / 2))", "0"),
        ("P(sin(n)^2 + cos(n)^2 = 1)", "1"),
        ("P(sin(n + pi / 2) = cos(-n))", "1"),
        ("P(asin(sin(n * pi / 12)) = n * pi / 12)", "1/2"),
        ("P(arccos(-1/2) = n * pi / 6)", "1/12"),
        ("P(tan(atan(n)) = n and cos(acos(1 / n)) = 1 / n)", "1"),
        ("P(cos(pi / 5) - cos(2 * pi / 5) = 1 / n)", "1/12"),
        ("P(sin(pi / 6 + 1e-200 * (n - 3)) > 1/2)", "3/4"),
        ("P(cos(1e-200 * n) < 1)", "1"),
    ],
)
def test_comparisons_are_exact(question, answer):
    assert CLOCK.ask(question, exact=True).fraction == Fraction(answer)


@pytest.mark.parametrize("name", TRIGONOMETRIC)
def test_the_algebra_and_the_digits_agree_with_mpmath(name):
    from ponder.core.numbers.intervals import interval_of
    from ponder.core.numbers.normal_forms import simplified

    rng = np.random.default_rng(0)
    for share, rest in zip(rng.integers(-250, 250, 120).tolist(), rng.integers(-3, 4, 120).tolist()):
        angle = PI * Fraction(share, 120) + rest * (share % 2)
        with mpmath.workdps(60):
            number, truth = angle, mpmath.pi * share / 120 + rest * (share % 2)
            if name in ("asin", "acos"):
                number, truth = FUNCTIONS["cos"](angle), mpmath.cos(truth)
            if name == "tan" and share % 120 == 60:
                continue
            value, truth = FUNCTIONS[name](number), getattr(mpmath, name)(truth)
            for form in (value, simplified(value) if hasattr(value, "op") else value, settled(value)):
                assert abs(mpmath.mpf(interval_of(form, 512).low) - truth) < 1e-28


def test_what_cannot_be_decided_is_refused():
    with pytest.raises(Undecidable):
        CLOCK.ask("P(sin(3 * n) = 3 * sin(n) - 4 * sin(n)^3)")


@pytest.mark.parametrize("call", ["tan(n * pi / 2)", "asin(n)", "acos(-n)"])
def test_a_function_outside_its_domain_has_no_value(call):
    with pytest.raises(ponder.QuestionError, match="has no value"):
        CLOCK.ask(f"E({call})")


def test_the_names_stay_free_for_variables():
    model = ponder.parse("sin ~ chance(0.2)\ntan[i] ~ uniform({cos, acos}) for i in 1..2")
    assert model.ask("P(sin and tan[1] = cos)", exact=True).fraction == Fraction(1, 10)


@pytest.mark.parametrize("name", TRIGONOMETRIC)
def test_bounds_hold_every_value(name):
    rng, function = np.random.default_rng(1), getattr(np, name)
    scale = 1 if name in ("asin", "acos") else 9
    ends = np.sort(rng.uniform(-scale, scale, (2, 500)) * 10.0 ** rng.integers(-3, 1, 500), axis=0)
    values = function(np.linspace(*ends, 50))
    with np.errstate(all="ignore"):
        box = function(Enclosure.moving(*ends))
        bounds = [(box.low, box.high)]
        if name in ("sin", "cos", "atan"):
            bounds.append(getattr(between(*ends), name)().floats())
        assert np.asarray(function(Extended.of(ends[0]))) == pytest.approx(values[0], rel=1e-11)
    for low, high in bounds:
        assert ((low <= values) & (values <= high)).all()
        assert np.median((high - low) / np.ptp(values, axis=0)) < 1.5


NEEDLE = "d ~ uniform(0, 1/2)\nth ~ uniform(0, pi)"
INTEGRALS = [
    (NEEDLE, "P(d < sin(th) / 2)", 2 / math.pi),
    (NEEDLE, "E(sin(100 * th)^2)", 1 / 2),
    (NEEDLE, "E(asin(2 * d))", math.pi / 2 - 1),
    ("x ~ normal(0, 1)", "E(cos(x))", math.exp(-1 / 2)),
    ("x ~ exponential(1)", "E(sin(x))", 1 / 2),
]


@pytest.mark.parametrize(("model", "question", "truth"), INTEGRALS)
def test_integrals_have_nine_digits_and_are_verified(model, question, truth):
    answer = ponder.parse(model).ask(question, explain=True)
    assert answer.kind != "estimate"
    assert answer.value == pytest.approx(truth, rel=1e-9)
    assert answer.derivation.check().verdict in ("proved", "checked numerically")


def test_a_cosine_next_to_one_keeps_its_digits():
    assert ponder.parse(NEEDLE).ask("E(1 - cos(1e-12 * d))").value == pytest.approx(1e-24 / 24, 1e-9, 0)


def test_a_tangent_across_its_pole_has_no_mean():
    with pytest.raises(ponder.QuestionError, match="may be infinite"):
        ponder.parse(NEEDLE).ask("E(tan(th))")
