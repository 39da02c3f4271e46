"""Variances, covariances and quantiles, against brute force and SciPy."""

import json
import math
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import ponder

MODEL = ponder.parse(
    "a ~ uniform(1..4)\nb ~ binomial(a, 1/3)\nc ~ chance(1/5)\nd ~ uniform(1..3)\ns := a + 2 * d"
)
WORLDS = [
    (
        {"a": a, "b": b, "c": c, "d": d, "s": a + 2 * d},
        math.comb(a, b) * Fraction(2 ** (a - b), 3**a) * (1 if c else 4),
    )
    for a, b, c, d in product(range(1, 5), range(5), (True, False), range(1, 4))
    if b <= a
]
TERMS = st.sampled_from(
    ["a", "b", "c", "d", "s", "a * d", "2 * b", "-d", "7", "(a > 2)", "max(b, d)", "c * d / 3"]
)
QUANTITIES = st.lists(TERMS, min_size=1, max_size=3).map(" + ".join)
PREMISES = st.sampled_from(["true", "c", "a > 1", "b == 1", "a + d > 3", "a == 3", "s == 5"])


def mean(text, premise):
    kept = [(world, weight) for world, weight in WORLDS if eval(premise, {"true": True}, world)]
    values = [eval(text, {}, {name: Fraction(v) for name, v in world.items()}) for world, _ in kept]
    return sum(value * weight for value, (_, weight) in zip(values, kept)) / sum(weight for _, weight in kept)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(QUANTITIES, QUANTITIES, PREMISES, st.booleans(), st.booleans())
def test_covariances_agree_with_brute_force(x, y, premise, is_variance, explain):
    y = x if is_variance else y
    truth = mean(f"({x}) * ({y})", premise) - mean(x, premise) * mean(y, premise)
    question = f"Var({x} | {premise})" if is_variance else f"Cov({x}, {y} | {premise})"
    answer = MODEL.ask(question, exact=True, explain=explain)
    assert answer.fraction == truth
    assert answer.derivation.check().verdict == "proved"
    assert MODEL.ask(question).value == pytest.approx(float(truth), rel=1e-11, abs=0)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(QUANTITIES, PREMISES, st.fractions("1/60", "59/60", max_denominator=60))
def test_a_discrete_quantile_is_the_least_value_that_reaches_the_level(x, premise, level):
    question = f"quantile({x}, {level} | {premise})"
    answer = MODEL.ask(question, exact=True)
    value = f"{answer.fraction.numerator}"
    scaled = f"({x}) * {answer.fraction.denominator}"
    assert mean(f"{scaled} < {value}", premise) < level <= mean(f"{scaled} <= {value}", premise)
    assert MODEL.ask(question).value == answer.value and answer.derivation.check().verdict == "proved"


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize(
    ("model", "question", "truth"),
    [
        ("x ~ normal(1e9, 1)", "Var(x)", 1),
        ("x ~ normal(1e9, 1)\ny ~ chance(1/2)", "Corr(x, x + 2 * y)", math.sqrt(0.5)),
        ("x ~ uniform(1e15..1e15 + 5)", "Var(x)", 35 / 12),
        ("x ~ uniform(1..6)", "SD(abs(x + 1e30))", math.sqrt(35 / 12)),
        ("x ~ chance(1 - 1e-20)", "Var(x)", 1e-20),
        ("x ~ chance(exp(-1))", "Var(max(x, 0) + 1e9)", math.exp(-1) - math.exp(-2)),
        ("x ~ uniform(1..6)", "Var(x / 10 | x = 3)", 0),
        ("x ~ normal(0, 1)", "Var(x | x > 0)", 1 - 2 / math.pi),
        ("p ~ beta(2, 2)\nk ~ binomial(10, p)", "Var(p | k = 7)", stats.beta(9, 5).var()),
        ("t ~ exponential(1)", "median(t | t > 2)", 2 + math.log(2)),
        ("t ~ gamma(3, 2)", "quantile(t, 1 - 1e-12)", stats.gamma(3, scale=0.5).isf(1e-12)),
        ("p ~ beta(2, 2)\nk ~ binomial(10, p)", "quantile(p, 0.05 | k = 7)", stats.beta(9, 5).ppf(0.05)),
        ("x ~ normal(1e9, 1)", "quantile(x, 0.9)", 1e9 + stats.norm.ppf(0.9)),
        ("x ~ student_t(1, 0, 1)", "quantile(x, 0.75)", 1),
        ("x ~ normal(0, 1)", "median(max(x - 1, 0))", 0),
        ("n ~ poisson(10)", "quantile(n / 3, 0.95)", stats.poisson(10).ppf(0.95) / 3),
        ("x ~ density(x^2, 1, 2, normalise: true)", "median(x)", 4.5 ** (1 / 3)),
        ("x ~ density(2 * x, 0, 1)", "quantile(x, 1e-40)", 1e-20),
        ("x ~ density(1/2, 0 < x < 3, x < 1 or x > 2)", "quantile(x, 3/4)", 2.5),
        ("x ~ uniform(1..6)", "median(x)", 3),
        ("x ~ uniform(1..6)", "quantile(x, 0.5 + 1e-30)", 4),
    ],
)
def test_no_digits_are_lost(model, question, truth, explain):
    answer = ponder.parse(model).ask(question, explain=explain)
    assert answer.kind != "estimate" and answer.value == pytest.approx(truth, rel=1e-9, abs=0)
    assert answer.derivation.check().verdict != "rejected"


def test_a_quantile_at_a_gap_is_its_lower_end_or_is_refused():
    model = ponder.parse("c ~ chance(1/2)\nu ~ uniform(0, 3)\nz ~ normal(0, 1)\nn ~ geometric(1/2)")
    assert model.ask("median(u + 10 * c)", exact=True).fraction == 3
    assert model.ask("quantile(n, 3/4)", exact=True).fraction == 2
    with pytest.raises(ponder.QuestionError, match="too close to call"):
        model.ask("median(z + 100 * c)")


def test_estimates_have_intervals_that_hold_the_truth():
    model = ponder.parse("x[i] ~ lognormal(0, 1/4) for i in 1..4")
    law = stats.lognorm(0.5)
    for question, truth in [
        ("Var(abs(product(x)) + 1e6)", law.var()),
        ("quantile(product(x), 0.9)", law.ppf(0.9)),
    ]:
        answer = model.ask(question, seed=3)
        low, high = answer.interval or (answer.value * (1 - 1e-9), answer.value * (1 + 1e-9))
        assert low <= truth <= high < low + truth / 10
        with pytest.raises(ponder.QuestionError):
            model.ask(question, exact=True)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Corr(a, d | a = 1)", "a does not vary"),
        ("quantile(a, 95)", "above 0 and below 1"),
        ("quantile(a)", "two things"),
        ("Var(a, b)", "one thing"),
    ],
)
def test_mistakes_are_named(question, words):
    with pytest.raises(ponder.QuestionError, match=words):
        MODEL.ask(question)


@pytest.mark.parametrize(
    ("question", "other"),
    [
        ("Var(max(a, b))", "Var(max(a, d))"),
        ("Cov(a, b)", "Cov(a, b | a > 1)"),
        ("median(a + d)", "quantile(a + d, 0.9)"),
        ("median(a + d)", "median(a + b)"),
    ],
)
def test_the_checker_rejects_another_value_or_claim(question, other):
    saved = MODEL.ask(question, exact=True).derivation.render("json")
    for change in ({"claim": other}, {"value": "5"}, {"rule": "eliminate.blocks", "method": "eliminate"}):
        document = json.loads(saved)
        root = document["steps"][0]
        root.update(change)
        document.update(question=root["claim"], value=root["value"])
        assert ponder.check(MODEL, json.dumps(document)).verdict == "rejected"
