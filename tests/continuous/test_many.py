"""Models with many continuous variables."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, stats

import ponder

READINGS = np.random.default_rng(0).normal(22, 1, 300).round(2)


def given(name, values):
    return {f"{name}[{index}]": value for index, value in enumerate(values.tolist())}


def sensors(count, temperature):
    return ponder.parse(
        f"shared ~ uniform(18, 26)\nown[i] ~ uniform(18, 26) for i in 0..{count - 1}\n"
        f"broken[i] ~ chance(0.05) for i in 0..{count - 1}\n"
        f"seen[i] ~ uniform(0, 40) if broken[i] else normal({temperature}, 0.5) for i in 0..{count - 1}"
    )


def test_hundreds_of_separate_sensors():
    working = 0.95 * (stats.norm(READINGS, 0.5).cdf(26) - stats.norm(READINGS, 0.5).cdf(18)) / 8
    expected = (0.05 / 40) / (0.05 / 40 + working)
    model, seen = sensors(300, "own[i]"), given("seen", READINGS)
    marginals = model.marginals(given=seen)
    assert [marginals[f"broken[{index}]"][True] for index in range(300)] == pytest.approx(expected)
    assert model.ask("P(any(broken))", given=seen).value == pytest.approx(1 - np.prod(1 - expected))


def test_many_sensors_on_one_temperature():
    values = READINGS[:12]

    def weight(temperature):
        return np.prod(0.05 / 40 + 0.95 * stats.norm.pdf(values, temperature, 0.5))

    def first_broken(temperature):
        return weight(temperature) / (1 + 760 * stats.norm.pdf(values[0], temperature, 0.5))

    low, high = (integrate.quad(weight, *ends, epsabs=0)[0] for ends in ((18, 22), (22, 26)))
    model, seen = sensors(12, "shared"), given("seen", values)
    answer = model.ask("P(shared < 22)", given=seen)
    assert (answer.kind, answer.value) == ("numerical", pytest.approx(low / (low + high)))
    broken = integrate.quad(first_broken, 18, 26, epsabs=0, points=[22])[0] / (low + high)
    assert model.marginals(given=seen)["broken[0]"][True] == pytest.approx(broken)
    unbroken = model.ask("P(shared < 22 | likelihood(broken[1], {true: 0, false: 5}))", given=seen)
    assert unbroken.value == pytest.approx(model.ask("P(shared < 22 | not broken[1])", given=seen).value)


def test_the_marginals_of_many_sensors_on_one_temperature():
    values = np.append(READINGS[:99], 30)
    model, seen = sensors(100, "shared"), given("seen", values) | {"broken[0]": True}
    places = np.linspace(18, 26, 20_001)[:, None]
    working = 0.95 * stats.norm.pdf(values[1:], places, 0.5)
    either = 0.05 / 40 + working
    weights = either.prod(axis=1)
    marginals = model.marginals(given=seen)
    assert marginals["broken[0]"] == {True: 1, False: 0}
    assert marginals["broken[50]"].kind == "numerical"
    assert [marginals[f"broken[{index}]"][False] for index in range(1, 100)] == pytest.approx(
        weights @ (working / either) / weights.sum(), rel=1e-8, abs=0
    )


def test_a_chain_agrees_with_the_kalman_filter():
    model = ponder.parse(
        "x[-1] ~ normal(20, 3)\nx[t] ~ normal(x[t-1], 1) for t in 0..299\n"
        "y[t] ~ normal(x[t], 2) for t in 0..299"
    )
    mean, variance = 20, 9
    for value in READINGS:
        gain = (variance + 1) / (variance + 5)
        mean, variance = mean + gain * (value - mean), 4 * gain
    answer = model.ask("P(x[299] > 22)", given=given("y", READINGS))
    assert (answer.kind, answer.value) == ("exact", pytest.approx(stats.norm(mean, variance**0.5).sf(22)))


def test_a_long_chain_of_definitions():
    model = ponder.parse(
        "e[t] ~ normal(0, 1) for t in 0..500\ns[0] := e[0]\ns[t] := 0.9 * s[t-1] + e[t] for t in 1..500"
    )
    answer = model.ask("P(s[500] > 1)")
    assert (answer.kind, answer.value) == ("exact", pytest.approx(stats.norm.sf(math.sqrt(0.19))))


def test_lifetimes_are_separate_blocks():
    model, fails = ponder.parse("life[i] ~ exponential(0.01) for i in 1..200"), -math.expm1(-0.01)
    answer = model.ask("P(count(life[i] < 1 for i in 1..200) >= 3)")
    assert (answer.kind, answer.value) == ("exact", pytest.approx(stats.binom(200, fails).sf(2)))
    assert model.ask("P(min(life) > 1)").value == pytest.approx(math.exp(-2))


def test_a_sum_over_more_cases_than_can_be_listed():
    model = ponder.parse(
        "claim[i] ~ chance(0.1) for i in 1..30\ncost[i] ~ exponential(1) for i in 1..30\n"
        "total := sum(cost[i] if claim[i] else 0 for i in 1..30)"
    )
    claims = np.arange(1, 31)
    expected = stats.binom(30, 0.1).pmf(claims) @ stats.gamma(claims).sf(4)
    answer = model.ask("P(total > 4)", samples=50_000)
    assert (answer.kind, answer.value) == ("estimate", pytest.approx(expected, abs=0.01))
    assert model.ask("E(total)").value == pytest.approx(3)


def test_textbook_questions_leave_scipy_stats_alone():
    script = (
        "import ponder, sys\n"
        "ponder.load('temperature').ask('P(temp < 22 | reading = 21.6)')\n"
        "print('scipy' in sys.modules)\n"
        "ponder.parse('n ~ poisson(3)\\nx ~ normal(n, 1)').ask('P(x > 2)')\n"
        "print('scipy.stats' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["False", "False"]
