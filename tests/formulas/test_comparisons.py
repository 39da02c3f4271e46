"""Races, thresholds, interventions on continuous variables, and decks whose copies are symbols."""

import pytest
import sympy

import ponder
from ponder.analysis.formulas import solver

a, b, p, r, g = sympy.symbols("a b p r g")
MODEL = ponder.parse("""
    a := 2; b := 3; p := 0.3; r := 1; g := 13
    x ~ exponential(a); y ~ exponential(b); z ~ exponential(mean: 1)
    first := min(x, y)
    coin ~ chance(p)
    w ~ exponential(a if coin else b)
    u, v ~ uniform(0, 1)
    n ~ normal(0, 1)
    h ~ chance(p * u)
    k ~ chance(p if u + v < 1/2 else 1/2)
    ball[i] ~ deal({red: r, green: g}) for i in 1..5
""")


def answered(question):
    return MODEL.ask(question, in_terms_of="a, b, p, r, g")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(x < y)", a / (a + b)),
        ("P(first = y)", b / (a + b)),
        ("P(x < y < z)", a / (a + b + 1) * b / (b + 1)),
        ("Var(first)", 1 / (a + b) ** 2),
        ("E(max(x, y))", 1 / a + 1 / b - 1 / (a + b)),
        ("E(y | x < y)", 1 / (a + b) + 1 / b),
        ("P(w < z)", p * a / (a + 1) + (1 - p) * b / (b + 1)),
        ("E(min(x, w) | not coin)", 1 / (a + b)),
        ("P(k)", p / 8 + sympy.Rational(7, 16)),
        ("P(u < 1/4 | k)", (5 + 6 * p) / (28 + 8 * p)),
        ("P(coin or n > 0)", (1 + p) / 2),
        ("P(h | do(u = 1/2))", p / 2),
        ("P(k | do(u = 1/4))", p / 4 + sympy.Rational(3, 8)),
        ("P(ball[4] = red)", r / (r + g)),
        ("P(ball[1] = red | ball[5] = red)", (r - 1) / (r + g - 1)),
        ("Var(count(ball[i] = red for i in 1..5))", 5 * r * g * (r + g - 5) / (r + g) ** 2 / (r + g - 1)),
    ],
)
def test_formula(question, expected):
    answer = answered(question)
    assert sympy.cancel(sympy.sympify(answer.formula) - expected) == 0
    assert answer.value == pytest.approx(float(expected.subs({a: 2, b: 3, p: 0.3, r: 1, g: 13})))


@pytest.mark.parametrize("question", ["P(x < y)", "P(ball[2] = green | ball[1] = green)"])
def test_the_checker_tells_right_from_wrong(question, monkeypatch):
    assert answered(question).derivation.check().verdict == "proved"
    solved = solver.solved

    def right_only_as_written(*problem, **options):
        function = solved(*problem, **options)
        return 2 * function - function.written

    monkeypatch.setattr(solver, "solved", right_only_as_written)
    assert answered(question).derivation.check().verdict == "rejected"


@pytest.mark.parametrize(
    ("question", "column"),
    [
        ("P(coin or u>p)", 11),
        ("P(coin and n > 1)", 12),
        ("P(x < y | y = 1)", 11),
        ("P(h | u = 1/2)", 7),
        ("E(u | k)", 3),
        ("P(x < 2 * y)", 3),
    ],
)
def test_a_refusal_has_its_place(question, column):
    with pytest.raises(ponder.QuestionError, match="there is no formula") as caught:
        answered(question)
    assert caught.value.place[:3] == (1, column, question)
