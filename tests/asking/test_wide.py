"""Expressions over hundreds of variables, against closed forms, with tables that stay small."""

import random
from fractions import Fraction
from functools import reduce
from math import comb

import numpy as np
import pytest

import ponder

PARTS = "fail[i] ~ chance(0.01) for i in 1..{n}\nfailed := count(fail[i] for i in 1..{n})\n"


def binomial(n, k, p=Fraction(1, 100)):
    return comb(n, k) * p**k * (1 - p) ** (n - k)


def largest_table(model, text):
    question = model.question(text)
    return model.solver.compile(question.premise, question.targets).plan().largest


@pytest.mark.parametrize("n", [200, 2000])
def test_at_least_three_parts_fail(n):
    model = ponder.parse(PARTS.format(n=n) + "alarm ~ chance(0.9 if failed >= 3 else 0)")
    expected = 1 - sum(binomial(n, k) for k in range(3))
    assert model.ask("P(failed >= 3)").value == pytest.approx(expected, rel=1e-10)
    assert model.ask("P(alarm)").value == pytest.approx(expected * 0.9, rel=1e-10)
    assert model.ask("E(failed)").value == pytest.approx(n / 100)


def test_a_count_keeps_only_the_states_that_matter():
    model = ponder.parse(PARTS.format(n=200))
    assert largest_table(model, "P(failed >= 3)") <= 64
    assert largest_table(model, "P(failed % 2 = 0)") <= 16
    assert model.ask("P(failed = 2)", exact=True).fraction == binomial(200, 2)
    assert model.posterior("failed") == pytest.approx({k: binomial(200, k) for k in range(201)}, rel=1e-9)


def test_a_shuffled_count_follows_the_chain():
    model = ponder.parse("s[0] ~ chance(1/3)\ns[t] ~ chance(0.75 if s[t-1] else 1/6) for t in 1..199")
    question = f"P(count({', '.join(f's[{t}]' for t in random.Random(0).sample(range(200), 200))}) <= 60)"
    true, false = np.eye(201)[1] / 3, np.eye(201)[0] * 2 / 3
    for _ in range(199):
        true, false = np.roll(true * 0.75 + false / 6, 1), true * 0.25 + false * 5 / 6
    assert model.ask(question).value == pytest.approx((true + false)[:61].sum(), rel=1e-10)
    assert largest_table(model, question.replace("60", "2")) <= 1024


def test_a_sum_with_many_values_is_held_as_digits():
    model = ponder.parse("die[i] ~ uniform(1..6) for i in 1..300")
    chances = reduce(np.convolve, [np.array([0, *[1 / 6] * 6])] * 300)
    assert model.ask("P(sum(die) >= 1100)").value == pytest.approx(chances[1100:].sum(), rel=1e-10)
    assert model.ask("P(sum(die))")[1000] == pytest.approx(chances[1000], rel=1e-10)


def test_two_counts_are_compared_through_their_difference():
    model = ponder.parse("a[i] ~ chance(1/2) for i in 1..60\nb[i] ~ chance(1/2) for i in 1..60")
    question = "P(count(a[i] for i in 1..60) > count(b[i] for i in 1..60))"
    assert model.ask(question).value == pytest.approx((1 - comb(120, 60) / 2**120) / 2)


def test_definitions_chained_by_the_thousand():
    text = (
        "x[t] ~ chance(0.001) for t in 0..1500\nodd[0] := x[0]\nodd[t] := odd[t-1] != x[t] for t in 1..1500"
    )
    assert ponder.parse(text).ask("P(odd[1500])").value == pytest.approx((1 - 0.998**1501) / 2)


def test_a_long_conjunction_below_the_range_of_floats():
    answer = ponder.parse(PARTS.format(n=300)).ask("P(all(fail[i] for i in 1..300) | fail[1])")
    assert (answer.value, answer.log_value) == (0, pytest.approx(299 * np.log(0.01)))


def test_dice_with_many_sides():
    model = ponder.parse("die[i] ~ uniform(1..400) for i in 1..2")
    assert model.ask("P(die[1] > die[2])").value == pytest.approx(399 / 800)
    assert model.ask("P(die[1] + die[2])")[401] == pytest.approx(1 / 400)
    assert model.ask("E(max(die[1], die[2]))").value == pytest.approx(401 * 1599 / 2400)


def test_one_of_many_variables_is_picked():
    options = ", ".join(f"{i}: x[{i}]" for i in range(1, 41))
    model = ponder.parse(
        f"x[i] ~ chance(i/50) for i in 1..40\nk ~ uniform(1..40)\npicked := {{{options}}}[k]"
    )
    assert model.ask("P(k = 40 | picked)", exact=True).fraction == Fraction(40, 820)


def test_overlapping_definitions_do_not_tie_the_marginals_in_knots():
    text = "cave := grid(24, 24)\npit[c] ~ chance(0.2) for c in cave\n"
    model = ponder.parse(text + "breeze[c] := any(pit[n] for n in neighbours(cave, c)) for c in cave")
    marginals = model.marginals("breeze[1,1]")
    assert marginals["breeze[9,9]"][False] == pytest.approx(0.8**4)
    assert marginals["pit[1,2]"][True] == pytest.approx(0.2 / 0.36)


def test_a_huge_cave_gives_the_small_caves_answers():
    small = ponder.load("wumpus")
    huge = ponder.parse(small.spec.source.replace("grid(4, 4)", "grid(40, 40)"))
    for question in small.questions * 10:  # at first in parts, then on the whole graph
        assert huge.ask(question).value == pytest.approx(small.ask(question).value)


def test_gamblers_ruin():
    step = "x[t-1] if x[t-1] in {0, 10} else x[t-1] + (1 if win[t] else -1)"
    model = ponder.parse(f"x[0] := 5\nwin[t] ~ chance(0.5) for t in 1..200\nx[t] := {step} for t in 1..200")
    moves = (np.eye(11, k=1) + np.eye(11, k=-1)) / 2
    moves[[0, 10]] = np.eye(11)[[0, 10]]
    assert model.ask("P(x[200] = 10)").value == pytest.approx(np.linalg.matrix_power(moves, 200)[5, 10])


@pytest.mark.parametrize("claim", ["sqrt(d)^2 = d", "exp(log(d)) = d", "floor(log(3^d) / log(3)) = d"])
def test_rounding_does_not_break_an_identity(claim):
    model = ponder.parse("d ~ uniform(1..20)")
    assert model.ask(claim).value == model.ask(claim, method="sample-complete", samples=500).value == 1


def test_a_table_that_cannot_fit_is_refused():
    model = ponder.parse(PARTS.format(n=40))
    with pytest.raises(ponder.TooLarge, match="rows"):
        model.posterior([f"fail[{i}]" for i in range(1, 41)])


def test_division_by_zero_matters_only_where_it_can_happen():
    model = ponder.parse("a ~ uniform(0..3)\nb ~ uniform(0..2)")
    assert model.ask("E(a / b | b != 0)", exact=True).fraction == Fraction(9, 8)
    assert model.ask("P(b = 0 or a / b > 1)", exact=True).fraction == Fraction(7, 12)
    assert model.ask("P(a = 2 | a / b > 1, b > 0)", exact=True).fraction == Fraction(1, 3)
    for question in ("E(a / b)", "P(a / b = 1)", "P(a = 2 | a / b > 1)", "P(not (a / b in {1, 2}))"):
        with pytest.raises(ponder.QuestionError, match="divides by zero"):
            model.ask(question)
