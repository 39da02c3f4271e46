"""Files of version 1 mean the same in every release."""

import math
from fractions import Fraction as F
from pathlib import Path

import pytest

import ponder

FOLDER = Path(__file__).parent / "version-1"


def test_every_statement_and_finite_distribution():
    model = ponder.load(FOLDER / "everything.prob")
    assert [model.ask(question, exact=True).fraction for question in model.questions] == [
        F(3, 8),
        9,
        F(1, 6),
        F(5, 9),
        F(3, 4),
        F(9, 40),
        F(9, 10) * F(1, 2) * F(17, 20),
        F(8, 25),
        F(1, 10),
        F(3, 5),
    ]
    assert model.decide().expected_utility == pytest.approx(-(0.75 * 0.4 + 0.25 * 1))
    assert (model.name, model.saved_findings) == ("Version 1", {"wet grass": True})
    assert (model.spec["sky"].label, model.spec["sky"].position) == ("The sky", (10, -2.5))
    assert "spin" not in model.variables


def test_every_infinite_distribution():
    model = ponder.load(FOLDER / "infinite.prob")
    assert [model.ask(question).value for question in model.questions] == pytest.approx(
        [22, 5, 1 / 2, 2 / 3, 3 / 2, 0.8413447460685429, math.exp(-3), 1 / 4, 2 / 3]
    )


@pytest.mark.parametrize("word", ["deal", "sorted", "Var", "SD", "median", "quantile", "sin", "dirichlet"])
@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("W ~ chance(1/4)\ny ~ W if W else false", "W | W = y"),
        ("W[i] ~ chance(1/2) for i in 1..2", "all(W)"),
        ("x ~ uniform({W, a, b, c})", "x = W"),
        ("W := 1/8\nx ~ chance(W * (1 + 1))", "x"),
        ("x[W] ~ chance(W / 4) for W in 1..3", "any(x[W] for W in 1..1)"),
    ],
)
def test_later_words_are_still_names(word, text, question):
    model = ponder.parse(text.replace("W", word))
    assert model.ask(question.replace("W", word)).value == pytest.approx(1 / 4)
