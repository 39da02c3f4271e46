"""Closed forms, integrals and series, against SciPy's distributions and formulas from the textbooks."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import ponder

PHI = stats.norm.cdf


def agrees(answer, expected, kind):
    assert answer.kind == kind
    assert answer.value == pytest.approx(expected, rel=1e-9, abs=0)
    if kind == "numerical":
        low, high = answer.interval
        assert low <= expected <= high and high - low < 1e-7 * abs(expected)


@pytest.mark.parametrize(
    ("text", "question", "log"),
    [
        ("x ~ normal(0, 1)", "P(x > 100)", special.log_ndtr(-100)),
        ("x ~ normal(0, 1)", "P(x < -1e5)", special.log_ndtr(-1e5)),
        ("x ~ normal(0, 1)", "P(x > 51 | x > 50)", special.log_ndtr(-51) - special.log_ndtr(-50)),
        ("x ~ normal(0, 1)", "P(1 < x < 1 + 1e-20)", stats.norm.logpdf(1) + math.log(1e-20)),
        ("x ~ normal(1e9, 1e-3)", "P(x > 1e9 + 1e-3)", special.log_ndtr(-1)),
        ("x ~ exponential(2)", "P(x > 5000)", -10_000),
        ("x ~ gamma(2, 1)", "P(x > 2000)", math.log(2001) - 2000),
        ("x ~ gamma(3, 1)", "P(x < 1e-200)", 3 * math.log(1e-200) - math.log(6)),
        ("x ~ beta(1, 2000)", "P(x > 0.5)", 2000 * math.log(0.5)),
        ("x ~ beta(1, 0.5)", "P(x > 1 - 1e-30)", math.log(1e-15)),
        ("x ~ lognormal(0, 0.1)", "P(x > 1000)", special.log_ndtr(-10 * math.log(1000))),
        ("n ~ poisson(3)", "P(n >= 500)", special.logsumexp(stats.poisson(3).logpmf(range(500, 600)))),
        ("n ~ poisson(5000)", "P(n <= 1)", math.log(5001) - 5000),
        ("n ~ geometric(0.5)", "P(n > 1e9)", 1e9 * math.log(0.5)),
        ("n ~ binomial(10000, 0.5)", "P(n >= 9999)", math.log(10_001) + 10_000 * math.log(0.5)),
        ("x ~ weibull(2, 3)", "P(x > 300)", -10_000),
        ("x ~ weibull(2, 1)", "P(x < 1e-200)", -400 * math.log(10)),
        ("x ~ student_t(2)", "P(x < -1e200)", -400 * math.log(10) - math.log(2)),
        ("x ~ student_t(1)", "density(x = 1e200)", -400 * math.log(10) - math.log(math.pi)),
        ("x ~ student_t(1, 1e9, 1e-9)", "P(x > 1e9 + 1e-9)", math.log(0.25)),
        (
            "k ~ hypergeometric(6000, 3000, 3000)",
            "P(k <= 1)",
            math.log(9_000_001) - math.log(math.comb(6000, 3000)),
        ),
        ("a ~ chance(0.5)\nx ~ normal(0 if a else 1, 1)", "P(a | x = 1000)", -999.5),
        ("x ~ exponential(1)\ny ~ exponential(2)", "P(x + y > 1000)", math.log(2) - 1000),
    ],
)
def test_far_tails_do_not_underflow(text, question, log):
    assert ponder.parse(text).ask(question).log_value == pytest.approx(log, rel=1e-9)


NORMALS = "x ~ normal(0, 1)\ny ~ normal(x, 1)\nz ~ normal(0, 1)\nsum3 := x + y + z"
COUNTS = "n ~ poisson(3)\nm ~ poisson(2)\nkept ~ binomial(n, 0.5)\ng ~ geometric(1/6)"
UNIT = "x ~ uniform(0, 1)\ny ~ uniform(0, 1)"
PARKING = "stay ~ exponential(1/20)\nfee := 1 + 2 * ceil(stay / 15)"
SHARP = "x ~ uniform(0, 1e9)\nseen ~ normal(x, 1e-3)"
CASES = [
    (NORMALS, "P(y > z + 1)", PHI(-1 / math.sqrt(3)), "exact"),
    (NORMALS, "P(x > 0 | y = 1)", PHI(math.sqrt(0.5)), "exact"),
    (NORMALS, "P(abs(x - z) < 1)", 2 * PHI(math.sqrt(0.5)) - 1, "exact"),
    (NORMALS, "E(x * x | y = 1)", 0.75, "exact"),
    (NORMALS, "E(x | y > 0)", 1 / math.sqrt(math.pi), "exact"),
    (NORMALS, "density(sum3 = 1)", stats.norm(0, math.sqrt(6)).pdf(1), "exact"),
    (NORMALS, "P(x > 0, y > 0)", 3 / 8, "numerical"),
    (NORMALS, "P(x ^ 2 + z ^ 2 < 1)", 1 - math.exp(-0.5), "numerical"),
    (NORMALS, "E(exp(x))", math.exp(0.5), "numerical"),
    ("x ~ normal(0, 1e8)\ny ~ normal(x, 1e-6)", "P(x > 1e-6 | y = 0)", PHI(-1), "exact"),
    (COUNTS, "P(n + m = 4)", stats.poisson(5).pmf(4), "exact"),
    (COUNTS, "P(n = 1 | n + m = 4)", stats.binom(4, 0.6).pmf(1), "exact"),
    (COUNTS, "P(n > m)", stats.skellam(3, 2).sf(0), "exact"),
    (COUNTS, "P(kept = 2)", stats.poisson(1.5).pmf(2), "exact"),
    (COUNTS, "E(n | kept = 2)", 3.5, "exact"),
    (COUNTS, "P(n % 2 = 0)", (1 + math.exp(-6)) / 2, "exact"),
    (COUNTS, "P(g > n)", math.exp(-0.5), "exact"),
    (COUNTS, "E(1 / g)", math.log(6) / 5, "exact"),
    (COUNTS, "E(2 ^ n)", math.exp(3), "exact"),
    (COUNTS, "P(n / 10 = 0.3)", stats.poisson(3).pmf(3), "exact"),
    ("g[i] ~ geometric(0.5) for i in 1..50", "P(sum(g) > 110)", stats.nbinom(50, 0.5).sf(60), "exact"),
    ("t[i] ~ exponential(2) for i in 1..50", "P(sum(t) > 30)", stats.gamma(50, scale=0.5).sf(30), "exact"),
    ("rate ~ gamma(2, 1)\nn ~ poisson(rate)", "P(rate > 2 | n = 3)", stats.gamma(5, 0, 0.5).sf(2), "exact"),
    ("rate ~ gamma(2, 1)\nn ~ poisson(rate)", "P(n > 3)", stats.nbinom(2, 0.5).sf(3), "exact"),
    ("p ~ uniform(0, 1)\nf[i] ~ chance(p) for i in 1..99", "P(count(f) < 25)", 0.25, "exact"),
    (UNIT, "P(x * y < 0.5)", (1 + math.log(2)) / 2, "numerical"),
    (UNIT, "P(x ^ 2 + y ^ 2 < 1)", math.pi / 4, "numerical"),
    (UNIT, "P((x - 0.3) ^ 2 + (y - 0.7) ^ 2 < 1e-8)", math.pi * 1e-8, "numerical"),
    (UNIT, "P(x < sqrt(2) / 2)", math.sqrt(0.5), "exact"),
    (UNIT, "E(log(x))", -1, "numerical"),
    (PARKING, "P(fee > 5)", math.exp(-1.5), "exact"),
    (PARKING, "P(10 - fee / 2 = 7.5)", math.exp(-0.75) - math.exp(-1.5), "exact"),
    ("x ~ uniform(0, 1)\ny ~ uniform(0, x)", "P(y < 0.5)", (1 + math.log(2)) / 2, "numerical"),
    ("x, y ~ student_t(1)", "P(x + y > 3)", stats.cauchy(0, 2).sf(3), "numerical"),
    ("x, y ~ student_t(1, 0, 1e-20)", "P(x - y > 2e-20)", 0.25, "numerical"),
    ("x, y ~ student_t(0.05)", "P(x > y)", 0.5, "numerical"),
    ("x ~ student_t(1)", "E(x | 0 < x < 1)", 2 * math.log(2) / math.pi, "numerical"),
    ("x ~ student_t(1)", "E(abs(x) ^ 0.5)", math.sqrt(2), "numerical"),
    ("x ~ student_t(2)", "E(x | x > 1)", 1 + math.sqrt(3), "exact"),
    ("d ~ gamma(20, 1)\nx ~ student_t(d, 2)", "E(x | d > 1.5)", 2, "exact"),
    ("d ~ uniform(3, 10)\nx ~ student_t(d)", "E(x ^ 2)", 1 + 2 * math.log(8) / 7, "numerical"),
    ("x ~ weibull(0.01, 1)\ny ~ weibull(0.01, 5)", "P(x > y)", 1 / (1 + 5**0.01), "numerical"),
    (
        "k ~ uniform(1, 2)\nx ~ weibull(k, 2)",
        "P(x < 2 * exp(-1))",
        1 - special.exp1(math.exp(-2)) + special.exp1(1 / math.e),
        "numerical",
    ),
    ("h ~ uniform(1, 2)\nx ~ triangular(0, h, h)", "E(h | x = 1)", 2 * math.log(2), "numerical"),
    ("r ~ geometric(0.5)\nn ~ negative_binomial(r, 0.5)", "P(n = 4)", 0.75**3 / 4, "exact"),
    ("p ~ beta(2, 3)\nK ~ binomial(99, p)\nk ~ hypergeometric(99, K, 10)", "E(p | k = 4)", 0.4, "exact"),
    ("n ~ poisson(3)\nk ~ hypergeometric(n + 2, 1, n + 1)", "P(k = 0)", (2 + math.exp(-3)) / 9, "exact"),
    (SHARP, "P(x < 12.001 | seen = 12)", PHI(1), "numerical"),
]


@pytest.mark.parametrize(("text", "question", "expected", "kind"), CASES, ids=[case[1] for case in CASES])
def test_formulas(text, question, expected, kind):
    agrees(ponder.parse(text).ask(question), expected, kind)


def test_the_thermometer():
    def weight(low, high):
        return 0.05 / 40 * (high - low) + 0.95 * (PHI((high - 21.6) / 0.5) - PHI((low - 21.6) / 0.5))

    model = ponder.load("temperature")
    agrees(model.ask("P(temp < 22 | reading = 21.6)"), weight(18, 22) / weight(18, 26), "numerical")
    agrees(model.ask("density(reading = 21.6)"), weight(18, 26) / 8, "numerical")
    broken = model.marginals(given="reading = 21.6")["broken"]
    assert (broken.kind, broken[True]) == ("numerical", pytest.approx(0.01 / weight(18, 26)))


def test_a_sliver_between_curves_is_found():
    model = ponder.parse(UNIT)
    answer = model.ask("P(y < exp(x) - 1, y > exp(2 * x - 0.3) - 1, x * y > 0.1048)")

    def height(x):
        return max(math.expm1(x) - max(math.expm1(2 * x - 0.3), 0.1048 / x), 0)

    assert answer.value == pytest.approx(integrate.quad(height, 0.2997, 0.3, epsabs=1e-16)[0], rel=1e-5)


def test_a_mean_and_a_spread_from_readings():
    data = np.array([4.1, 5.3, 3.2, 4.8, 6.0, 4.4])
    model = ponder.parse("mu ~ normal(0, 10)\nsd ~ gamma(2, 1)\ny[i] ~ normal(mu, sd) for i in 0..5")

    def weight(sd):
        spread = stats.multivariate_normal(np.zeros(6), 100 + sd**2 * np.eye(6))
        return stats.gamma(2).pdf(sd) * spread.pdf(data)

    given = {f"y[{index}]": value for index, value in enumerate(data.tolist())}
    total = integrate.quad(weight, 0.05, 40, epsabs=0)[0]
    agrees(
        model.ask("P(sd < 1)", given=given), integrate.quad(weight, 0.05, 1, epsabs=0)[0] / total, "numerical"
    )
    assert model.solver.weight(model.premise(given)).log == pytest.approx(math.log(total))


def test_the_distribution_of_a_count_ends_in_its_tails():
    table = ponder.parse("n ~ poisson(100)").posterior("n")
    first, *values, last = table
    assert (first, last) == (f"< {values[0]}", f"> {values[-1]}")
    assert [table[value] for value in values] == pytest.approx(
        stats.poisson(100).pmf(values), rel=1e-9, abs=0
    )
    assert (
        table[last] == pytest.approx(stats.poisson(100).sf(values[-1]), rel=1e-9, abs=0)
        and table[last] < 1e-12
    )
    gaps = ponder.parse(COUNTS).posterior("n - m")
    assert gaps[-2] == pytest.approx(stats.skellam(3, 2).pmf(-2))
    assert sum(gaps.values()) == pytest.approx(1)


def test_outliers_make_several_peaks():
    readings = (-30, 40, 40.5)
    model = ponder.parse("m ~ normal(0, 100)\ny[i] ~ student_t(2, m, 0.01) for i in 0..2")

    def weight(low):
        def density(m):
            return math.exp(-(m**2) / 2e4) * math.prod((2 + (100 * (y - m)) ** 2) ** -1.5 for y in readings)

        marks = [y + step for y in readings for step in (-0.1, 0, 0.1) if y > low]
        return integrate.quad(density, low, 900, points=marks, epsabs=0, epsrel=1e-12, limit=500)[0]

    answer = model.ask("P(m > 40.25)", given={f"y[{index}]": y for index, y in enumerate(readings)})
    agrees(answer, weight(40.25) / weight(-900), "numerical")
