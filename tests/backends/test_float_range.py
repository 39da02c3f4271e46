"""Answers that floats alone would get wrong: means whose terms cancel, and rows below the range of floats."""

import math
from decimal import Decimal

import pytest

import ponder


@pytest.mark.parametrize(
    ("text", "question", "mean"),
    [
        ("a ~ chance(0.5 + 1e-20)", "E(1 if a else -1)", 2e-20),
        ("a ~ chance(1/3)\nb ~ chance(1/3 + 1e-30)", "E(count(b) - count(a))", 1e-30),
        ("a ~ chance(0.1)\nb ~ chance(0.3)", "E(3 * count(a) - count(b))", 0),
        ("a ~ chance(1/3)", "E((1e20 if a else -5e19) + 1)", 1),
        ("a ~ chance(1e-200)\nb ~ chance(1e-200)", "E(1e300 if a and b else 0)", 1e-100),
        ("a ~ chance(0.5 + 1e-20)\nx ~ uniform(0, 1)", "E(x if a else -x)", 1e-20),
    ],
)
def test_a_rational_mean_keeps_its_digits(text, question, mean):
    answer = ponder.parse(text).ask(question)
    assert (answer.value, answer.kind) == (pytest.approx(mean, rel=1e-12, abs=0), "exact")


def test_a_mean_that_cancels_on_too_large_a_model_has_an_interval(monkeypatch):
    monkeypatch.setattr("ponder.inference.discrete.compiled_query.MAX_BIT_OPERATIONS", 0)
    model = ponder.parse("a ~ chance(0.5 + 1e-20)\nb ~ chance(0 if a else 1)")
    answer = model.ask("E(1 if a else -1)")
    assert answer.kind == "numerical" and answer.interval[0] < 2e-20 < answer.interval[1] < 1e-13
    certain = model.ask("E(count(b) | a)")
    assert (certain.value, certain.kind) == (0, "exact")


@pytest.mark.parametrize(
    ("text", "question", "row", "log"),
    [
        ("a ~ chance(exp(-2000))", "distribution(a)", True, -2000),
        ("a ~ chance(exp(-2000))\nx ~ normal(0, 1)", "distribution(a | x > 0)", True, -2000),
        (
            "a[i] ~ chance(1e-200) for i in 1..3",
            "distribution(count(a))",
            2,
            math.log(3) - 400 * math.log(10),
        ),
    ],
)
def test_a_row_below_the_range_of_floats_is_saved_and_checked(text, question, row, log):
    model = ponder.parse(text)
    saved = model.solver.solve(model.question(question)).amount()[row]
    assert float(Decimal(saved).ln()) == pytest.approx(log)
    assert ponder.check(model, model.ask(question).derivation.render("json")).ok


@pytest.mark.parametrize("question", ["distribution(count(a) + c)", "P(a, c | b)"])
def test_an_argument_does_not_take_a_tiny_row_for_impossible(question):
    model = ponder.parse("a ~ chance(exp(-2000))\nb ~ chance(0.9 if a else 0.2)\nc ~ uniform(1..3)")
    assert ponder.check(model, model.ask(question, explain=True).derivation.render("json")).ok
