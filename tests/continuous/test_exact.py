"""Answers that are fractions."""

import math
from fractions import Fraction as F

import pytest

import ponder
from ponder.core.numbers.number_types import FRACTIONS
from ponder.inference.continuous import block_solver, reduction
from ponder.inference.continuous.monte_carlo import by_sampling
from ponder.inference.continuous.quadrature.integrator import by_quadrature

UNIT = "x ~ uniform(0, 1)\ny ~ uniform(0, 1)\nz ~ uniform(0, 1)\ntotal := x + y"
WAITS = "g ~ geometric(1/6)\nh ~ geometric(1/6)\nk ~ geometric(1/2)\ne[i] ~ exponential(i) for i in 1..3"
COIN = "p ~ uniform(0, 1)\nflip[i] ~ chance(p) for i in 1..5\nq ~ beta(2, 2)\nheads ~ binomial(10, q)"
PARENTS = """
wide ~ chance(1/4)
x ~ uniform(0, 4 if wide else 1)
high := x > 1/2
bell ~ chance(9/10 if high else 1/10)
y ~ uniform(0, 1) if high else uniform(1/2, 3/2)
noise ~ normal(0, 1)
"""
RAIN = "dry ~ chance(3/4)\nrain ~ 0 if dry else uniform(0, 10)"

CASES = [
    ("x ~ triangular(0, 1, 4)", "P(x > 0.5)", F(15, 16)),
    ("x ~ triangular(0, 0, 1)", "E(x | x < 0.5)", F(2, 9)),
    ("x, y ~ triangular(0, 1, 1)", "P(x + y < 1)", F(1, 6)),
    ("m ~ uniform(0, 10); x ~ triangular(m - 1, m, m + 2)", "E(m | x = 5)", F(14, 3)),
    ("x ~ weibull(2, 3)", "E(x ^ 2)", F(9)),
    ("a ~ chance(1/2); x ~ weibull(1 if a else 2, 3)", "P(a | x = 3)", F(1, 3)),
    ("d ~ uniform(1..4); x ~ student_t(d, 1)", "E(x ^ 2 | d > 2)", F(7, 2)),
    ("k ~ hypergeometric(52, 4, 5)", "P(k = 2)", F(2162, 54145)),
    ("k ~ hypergeometric(10000, 9000, 8000)", "P(k = 7000 | k <= 7001)", F(7001, 2007001)),
    ("n ~ negative_binomial(3, 1/2); g ~ geometric(1/2)", "P(n + g = 6)", F(10, 64)),
    ("p ~ beta(2, 2); n ~ negative_binomial(3, p)", "E(p | n = 10)", F(5, 14)),
    ("p ~ uniform(0, 1); g ~ geometric(p)", "E(p | g = 4)", F(1, 3)),
    ("r ~ exponential(1); x ~ gamma(2, r)", "E(r | x = 3)", F(3, 4)),
    (UNIT, "P(x < y)", F(1, 2)),
    (UNIT, "P(x < y < z)", F(1, 6)),
    (UNIT, "P(x < y | y < z)", F(1, 3)),
    (UNIT, "P(abs(x - y) < 1/4)", F(7, 16)),
    (UNIT, "P(x + y + z < 3/2)", F(1, 2)),
    (UNIT, "P(2 * x + 3 * y < 1)", F(1, 12)),
    (UNIT, "P(max(x, y, z) < 1/2)", F(1, 8)),
    (UNIT, "P(x = max(x, y, z))", F(1, 3)),
    (UNIT, "P(min(x, y) > 1/4, abs(x - y) > 1/4, max(x, y) < 3/4)", F(1, 16)),
    (UNIT, "P(x ^ 2 < 1/4)", F(1, 2)),
    (UNIT, "P(floor(3 * x) = 1)", F(1, 3)),
    (UNIT, "P(x < 1e-400)", F(1, 10**400)),
    (UNIT, "P(x < 1/4 | y = 1/2, total < 1)", F(1, 2)),
    (UNIT, "E(max(x, y))", F(2, 3)),
    (UNIT, "E(abs(x - y))", F(1, 3)),
    (UNIT, "E((x - y) ^ 2)", F(1, 6)),
    (UNIT, "E(x | total < 1)", F(1, 3)),
    (UNIT, "E(x | x > 1/2)", F(3, 4)),
    (UNIT, "E(x if y > 1/2 else 2)", F(5, 4)),
    (UNIT, "density(total = 1/2)", F(1, 2)),
    (UNIT, "density(x = 1/4 | x < y)", F(3, 2)),
    (UNIT, "density(x = 2)", 0),
    (UNIT, "P(total < 1 | do(x = 1/4))", F(3, 4)),
    (UNIT, "P(x < 1/4 | do(total = 5))", F(1, 4)),
    (WAITS, "P(g > 3)", F(125, 216)),
    (WAITS, "P(g > 5 | g > 3)", F(25, 36)),
    (WAITS, "P(g % 2 = 1)", F(6, 11)),
    (WAITS, "P(g < h)", F(5, 11)),
    (WAITS, "P(g = h)", F(1, 11)),
    (WAITS, "P(g + h = 5)", 4 * F(5, 6) ** 3 / 36),
    (WAITS, "P(g + k <= 3)", F(1, 12) + F(1, 24) + F(5, 72)),
    (WAITS, "E(g | g > 3)", 9),
    (WAITS, "E(g ^ 2)", 66),
    (WAITS, "E(g + h | g + h > 2)", (12 - F(2, 36)) / F(35, 36)),
    (WAITS, "P(e[1] < min(e[2], e[3]))", F(1, 6)),
    (WAITS, "P(e[1] < e[2] < e[3])", F(1, 15)),
    (COIN, "P(flip[4] | flip[1], flip[2], flip[3])", F(4, 5)),
    (COIN, "P(count(flip) = 2)", F(1, 6)),
    (COIN, "P(flip[1] | p > 1/2)", F(3, 4)),
    (COIN, "E(q | heads = 7)", F(9, 14)),
    (COIN, "P(heads = 7)", F(16, 143)),
    (COIN, "P(q < 1/4)", F(5, 32)),
    ("p ~ uniform(1/2, 1)\nflip ~ chance(p)", "E(p | flip)", F(7, 9)),
    ("rate ~ gamma(2, 1)\nn ~ poisson(3 * rate)", "E(rate | n = 4)", F(3, 2)),
    ("x ~ normal(1, 2)\ny ~ normal(3 * x, 1)", "E(y ^ 2)", 46),
    (PARENTS, "P(wide | x > 1/2)", F(7, 19)),
    (PARENTS, "P(wide | x = 1/2)", F(1, 13)),
    (PARENTS, "P(high | bell)", F(171, 184)),
    (PARENTS, "P(wide | likelihood(high, {true: 1, false: 0}))", F(7, 19)),
    (PARENTS, "P(x < y | not wide)", F(5, 8)),
    (PARENTS, "P(y < 1/2 | do(high))", F(1, 2)),
    (PARENTS, "P(high | noise > 1)", F(19, 32)),
    (RAIN, "P(dry | rain = 0)", 1),
    (RAIN, "P(dry | rain = 3)", 0),
    (RAIN, "P(rain < 4 | rain = 0, not dry)", 1),
    (RAIN, "density(rain = 3)", F(1, 40)),
    (RAIN, "E(rain)", F(5, 4)),
    ("d ~ uniform(0..3)\ny ~ uniform(0, 1)", "P(y / d > 0.3 | d > 0)", F(2, 5)),
]


@pytest.mark.parametrize(("text", "question", "expected"), CASES, ids=[case[1] for case in CASES])
def test_fractions(text, question, expected):
    model = ponder.parse(text)
    answer = model.ask(question, exact=True)
    assert (answer.fraction, answer.kind, answer.interval) == (expected, "exact", None)
    rounded = model.ask(question)
    assert (rounded.value, rounded.fraction) == (pytest.approx(float(expected), rel=1e-10), None)


@pytest.mark.parametrize(("text", "question", "expected"), CASES, ids=[case[1] for case in CASES])
def test_quadrature_alone_agrees(text, question, expected, monkeypatch):
    monkeypatch.setattr(block_solver, "RULES", ())
    monkeypatch.setattr(reduction, "EVERY_METHOD", (by_quadrature, by_sampling))
    answer = ponder.parse(text).ask(question)
    low, high = answer.interval or (answer.value - 1e-13, answer.value + 1e-13)
    assert answer.kind != "estimate" and low <= float(expected) <= high and high - low < 1e-7


def test_trap_29_a_threshold_is_not_snapped_to_a_bin():
    assert ponder.parse("X ~ uniform(0, 12)").ask("P(X < 5)", exact=True).fraction == F(5, 12)


def test_sums_of_many_uniforms_follow_irwin_and_hall():
    model = ponder.parse("x[i] ~ uniform(0, 1) for i in 1..30")
    expected = F(sum((-1) ** k * math.comb(30, k) * (12 - k) ** 30 for k in range(12)), math.factorial(30))
    assert model.ask("P(sum(x) < 12)", exact=True).fraction == expected
    assert model.ask("P(all(x[i] < x[i + 1] for i in 1..11))", exact=True).fraction == F(
        1, math.factorial(12)
    )


def test_a_binomial_too_large_for_a_table():
    model = ponder.parse("n ~ binomial(5000, 1/1000)")
    expected = sum(math.comb(5000, k) * F(1, 1000) ** k * F(999, 1000) ** (5000 - k) for k in range(3))
    assert model.ask("P(n < 3)", exact=True).fraction == expected


def test_a_distribution_may_depend_on_the_sum_of_many_dice():
    model = ponder.parse("die[i] ~ uniform(1..6) for i in 1..8\nx ~ uniform(0, sum(die))")
    assert model.ask("P(x < 1)", exact=True).fraction == model.ask("E(1 / sum(die))", exact=True).fraction


def test_distributions_and_marginals():
    assert ponder.parse(UNIT).ask("P(floor(total))", exact=True).fraction == {0: F(1, 2), 1: F(1, 2)}
    table = ponder.parse(WAITS).posterior("k", exact=True)
    assert (table[3], table["> 40"], sum(table.values())) == (F(1, 8), F(1, 2**40), 1)
    marginals = ponder.parse(PARENTS).marginals(given="bell", exact=True)
    assert list(marginals) == ["wide", "high", "bell"]
    assert marginals["high"][True] == F(171, 184)


def test_standing_observations_hold():
    model = ponder.parse(UNIT + "\nlow := z < 1/2\nobserve x < y, z = 1/4")
    assert model.ask("P(x < 1/2)", exact=True).fraction == F(3, 4)
    assert model.marginals(exact=True)["low"][True] == 1


def test_a_compiled_question_keeps_the_weight_of_its_premise():
    model = ponder.parse(PARENTS)
    premise = model.premise("x = 1/2, noise = 0")
    compiled = model.solver.compile(premise)
    joint = compiled.joint([compiled.number["wide"]])
    assert joint.table == pytest.approx([1 / 13, 12 / 13])
    assert joint.log_total == pytest.approx(math.log(13 / 16 / math.sqrt(math.tau)))
    assert model.solver.weight(premise).log == pytest.approx(joint.log_total)
    assert model.solver.weight(model.premise("x = 1/2"), FRACTIONS).fraction == F(13, 16)
