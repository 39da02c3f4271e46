"""Narrow peaks, piled-up ends, cancellation and heavy tails: the interval holds the truth, or Ponder
refuses."""

import math

import mpmath as mp
import pytest

import ponder
from tests.continuous import hard_integrals

ROOT_PI = math.sqrt(math.pi)
WIDE = "x ~ uniform(0, 1000)"
VAGUE = "x, y ~ gamma(0.001, 0.001)"
TIME = "t, u ~ uniform(0, 10)"
UNITS = "x[i] ~ uniform(0, 1) for i in 1..6"
SCATTERED = ", ".join(f"s[{index}] = {24 * index}" for index in range(1, 41))


def holds(answer, expected, slack=1e-11):
    low, high = answer.interval or (answer.value, answer.value)
    return low - slack * abs(expected) <= expected <= high + slack * abs(expected)


def cubic_mean():
    def moment(power):
        def weighted(x):
            return x**power * mp.npdf((x - 1.5) * (x - 4.5) * (x - 8), 0, 0.3)

        return mp.quad(weighted, sorted(root + step for root in (1.5, 4.5, 8) for step in (-0.5, 0, 0.5)))

    return moment(1) / moment(0)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", hard_integrals.KINDS)
def test_random_peaks_and_piled_priors_agree_with_mpmath(kind, seed):
    model, question, expected = hard_integrals.case(kind, seed)
    answer = ponder.parse(model).ask(question)
    assert answer.kind != "estimate" and holds(answer, expected), (model, question, expected)
    assert answer.value == pytest.approx(expected, rel=1e-6, abs=1e-7 * (not expected))


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (
            "x ~ uniform(0, 10); o ~ normal((x - 1.5) * (x - 4.5) * (x - 8), 0.3)",
            "E(x | o = 0)",
            cubic_mean(),
        ),
        (f"{WIDE}; c ~ chance(0.0001 + 0.9 * exp(-(x - 637)^2))", "P(c)", 0.0001 + 0.0009 * ROOT_PI),
        (f"{WIDE}; c ~ chance(exp(-100 * (x - 637)^2))", "P(x > 500 | c)", 1),
        (f"{WIDE}; c ~ chance(exp(-100 * (x - 637)^2))", "E(x | c)", 637),
        (f"{WIDE}; y ~ uniform(0, 1)", "P(y < 0.001 + 0.9 * exp(-(x - 637)^2))", 0.001 + 0.0009 * ROOT_PI),
        (f"{WIDE}; n ~ poisson(0.001 + 9 * exp(-(x - 637)^2))", "E(n)", 0.001 + 0.009 * ROOT_PI),
        (f"{WIDE}; y ~ uniform(0, 1); c ~ chance(y if abs(x - 637) < 0.01 else 1e-5)", "P(c)", 2e-5 - 2e-10),
        ("x ~ normal(0, 1); c ~ chance(1e-100 + exp(-100 * (x - 15)^2))", "E(x | c)", 3000 / 201),
        (
            f"{WIDE}; b[i] ~ chance(0.5) for i in 1..40\n"
            "s[i] ~ uniform(0, 1000) if b[i] else normal(x, 0.001) for i in 1..40",
            f"P(x > 500 | {SCATTERED})",
            0.5,
        ),
        ("n ~ geometric(0.001)", "P(n % 1000 = 777)", 0.001 * 0.999**776 / (1 - 0.999**1000)),
        (VAGUE, "P(x > y)", 0.5),
        (VAGUE, "P(log(x) < -1000)", mp.gammainc(0.001, 0, 0.001 * mp.exp(-1000), regularized=True)),
        (f"{VAGUE}; z ~ normal(0, 1 / sqrt(x))", "P(abs(z) < 1)", mp.betainc(0.5, 0.001, 0, 1 / 1.002, True)),
        ("x ~ beta(0.1, 0.1)", "E(1 + log(x / (1 - x)))", 1),
        ("x ~ beta(1e-6, 1e-6)", "P(x > 0.1 and x < 0.9)", mp.betainc(1e-6, 1e-6, 0.1, 0.9, True)),
        (
            "x, y ~ beta(0.01, 0.01); j ~ binomial(10, x); k ~ binomial(10, y)",
            "P(x > y | j = 10, k = 10)",
            0.5,
        ),
        ("x, y ~ lognormal(0, 500)", "P(x > 2 * y)", mp.ncdf(-mp.log(2) / 500 / mp.sqrt(2))),
        (f"{TIME}; f ~ chance(1 - exp(-1e-15 * t))", "P(f)", 5e-15),
        (f"{TIME}; f ~ chance(exp(-1e-25 * t))", "E(t | not f)", 20 / 3),
        (f"{TIME}; f ~ chance(1 - (1 - 1e-15 * t)^100)", "E(t | f)", 20 / 3),
        (TIME, "E(log(1 + 1e-15 * t))", 5e-15),
        (TIME, "P(1 - exp(-1e-20 * t) > 3e-20)", 0.7),
        (TIME, "P(1 - exp(-1e-20 * t) > 1e-20 * u)", 0.5),
        ("x ~ uniform(800, 802); b ~ chance(1 / (1 + exp(-x)))", "P(x < 801 | not b)", 1 / (1 + 1 / math.e)),
        ("x ~ uniform(0, 1); y ~ normal(x, 1)", "P(x > 0.25 | y > x and y < x + 1e-20)", 0.75),
        ("n ~ geometric(0.5)", "E(1.9^n)", 19),
        ("n ~ geometric(0.5)", "E((-1.99)^n)", -0.995 / 1.995),
        ("x ~ exponential(1)", "E(exp(0.99 * x))", 100),
        ("x ~ uniform(0, 1)", "E(x^-0.9)", 10),
    ],
)
def test_what_floats_or_nodes_would_miss(model, question, expected):
    answer = ponder.parse(model).ask(question)
    assert answer.kind != "estimate" and holds(answer, float(expected))
    assert answer.value == pytest.approx(float(expected), rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("model", "question", "method"),
    [
        (UNITS, "E(1 / product(x))", None),
        (UNITS, "E(1 / product(x))", "sample-complete"),
        (UNITS, "E(1 + 1e-9 / (x[1] - 0.3)^2)", None),
        ("x[i] ~ normal(0, 1) for i in 1..6", "E(x[1] / sum(x))", None),
        ("x ~ normal(0, 1)", "E(exp(x^3 / 100))", None),
        ("x ~ exponential(1)", "E(exp(x))", None),
        ("x ~ weibull(0.5, 1)", "E(exp(x / 1000))", None),
        ("x ~ gamma(2, 1)", "E(1 / x^2)", None),
        ("x ~ lognormal(0, 1)", "E(exp(x / 1000))", None),
        ("x ~ lognormal(0, 1)", "E(exp(x / 1000))", "sample-complete"),
        ("x ~ exponential(1)", "E(exp(x^2 / 100000))", None),
        ("x ~ normal(0, 1)", "E(1 + exp(x^4 / 1e30) | x < 0)", None),
        ("x ~ beta(50, 2)", "E(exp(1e-9 / x))", None),
        ("n ~ poisson(1)", "E(exp(n^2 / 1e6))", None),
        ("x ~ student_t(500)", "E((x / 100)^600)", None),
        ("x, y ~ exponential(1)", "E(exp(x * y / 1e5))", None),
        ("r ~ gamma(90, 1); x ~ exponential(r)", "E(exp(x / 1000))", None),
        ("x[i] ~ lognormal(0, 1) for i in 1..6", "E(exp(min(x) / 1000))", None),
        ("x ~ lognormal(0, 1); y ~ normal(exp(x / 1000), 1)", "E(y | y > 0)", None),
        ("x ~ density(3 * x^2 * exp(-x^3), x > 0)", "E(exp(x^4 / 1e6))", None),
        ("x ~ student_t(1)", "E(x)", None),
        ("x ~ student_t(1)", "E(x)", "sample-complete"),
        ("x ~ student_t(1)", "E(x | x > 1)", None),
        ("x ~ student_t(2)", "E(x^2)", None),
        ("x ~ student_t(1); y ~ normal(0, 1)", "E(x * y)", None),
        ("x ~ student_t(1); y ~ normal(x, 1)", "E(y)", None),
        ("d ~ uniform(1..9); x ~ student_t(d)", "E(x)", None),
        ("d ~ gamma(20, 1); x ~ student_t(d)", "E(x)", None),
        ("p ~ uniform(0, 1); n ~ negative_binomial(3, p)", "E(n)", None),
    ],
)
def test_a_mean_that_does_not_exist_gets_no_interval(model, question, method):
    with pytest.raises(ponder.QuestionError, match="may be infinite"):
        ponder.parse(model).ask(question, method=method)


@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (
            "x ~ exponential(1)",
            "E(exp(x^2 / 100000) | x < 1)",
            mp.quad(lambda x: mp.exp(x**2 / 1e5 - x), [0, 1]) / (1 - 1 / mp.e),
        ),
        ("x ~ exponential(1)", "E(exp(0.99 * x))", 100),
        ("x ~ normal(0, 1)", "E(exp(0.49 * x^2))", math.sqrt(50)),
        ("x ~ weibull(2, 1)", "E(exp(x^2 / 2))", 2),
        ("x ~ student_t(3)", "E(1 / (1 + exp(-x)))", 0.5),
        ("n ~ poisson(1)", "E(exp(n))", math.exp(math.e - 1)),
        ("x ~ lognormal(0, 1); y ~ normal(x, 1); observe y = 1", "E(exp(x / 1e12))", 1),
    ],
)
def test_a_mean_whose_tail_falls_away_is_given(model, question, expected):
    assert ponder.parse(model).ask(question).value == pytest.approx(float(expected), rel=1e-8)


def test_a_region_too_thin_to_integrate_is_not_called_impossible():
    with pytest.raises(ponder.TooLarge):
        ponder.parse("x, y ~ normal(0, 1)").ask("E(x^3 * y^3 | x > 1 and x < 1 + 1e-20)", samples=1000)


BUMP = "exp(-200 * sum((x[i] - 0.5)^2 for i in 1..6))"
BUMP_VOLUME = (math.pi / 200) ** 3


@pytest.mark.parametrize("method", [None, "sample-complete"])
@pytest.mark.parametrize(
    ("model", "question", "expected"),
    [
        (UNITS, "E(product(x)^-0.3)", 0.7**-6),
        (UNITS, "P(product(x) > 0.3)", mp.gammainc(6, 0, -mp.log(0.3), regularized=True)),
        (UNITS, f"E(1e-9 + {BUMP})", 1e-9 + BUMP_VOLUME),
        (f"{UNITS}; c ~ chance(1e-6 + 0.9 * {BUMP})", "P(c)", 1e-6 + 0.9 * BUMP_VOLUME),
        (f"{UNITS}; c ~ chance(1 - exp(-1e-18 * sum(x)))", "E(sum(x) | c)", 9.5 / 3),
        ("x[i] ~ normal(0, 1) for i in 1..5", "E(exp(sum(x[i]^2 for i in 1..5) / 10))", 1.25**2.5),
        ("x[i] ~ gamma(0.001, 1) for i in 1..6", "P(x[1] * x[2] * x[3] > x[4] * x[5] * x[6])", 0.5),
        ("x[i] ~ beta(0.01, 0.01) for i in 1..6", "P(x[1] + x[2] + x[3] > x[4] + x[5] + x[6])", 0.5),
    ],
)
def test_hard_estimates_cover_the_truth(model, question, expected, method):
    parsed = ponder.parse(model)
    answers = [parsed.ask(question, samples=3_000, seed=seed, method=method) for seed in range(12)]
    assert {answer.kind for answer in answers} == {"estimate"}
    assert sum(holds(answer, float(expected)) for answer in answers) >= 11
