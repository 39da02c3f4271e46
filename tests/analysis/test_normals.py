"""Linear Gaussian distributions are learnt with no bins."""

import json

import numpy as np
import pytest
from scipy import stats

import ponder
from ponder.errors import DataError

ROOTS = "g ~ choice({a: 0.2, b: 0.3, c: 0.5})\nm ~ chance(0.5)\nx ~ normal(0, 1)\n"
RNG = np.random.default_rng(0)
G, M, X = RNG.choice(list("abc"), 200), RNG.random(200) < 0.3, RNG.normal(5, 2, 200)
Y = 1 + 2 * X + 3 * M - (G == "b") + RNG.normal(0, 1 + M)
CASES = {"g": G.tolist(), "m": M.tolist(), "x": X.tolist(), "y": Y.tolist()}
ONE, ALL, GIVEN = np.ones(200), np.ones(200, bool), "g = b, m, x = 3"


def least_squares(columns, at, rows=ALL):
    design = np.column_stack(columns)[rows].astype(float)
    numbers = np.linalg.solve(design.T @ design, design.T @ Y[rows])
    return numbers @ at, np.mean((Y[rows] - design @ numbers) ** 2)


@pytest.mark.parametrize(
    ("distribution", "columns", "at", "rows"),
    [
        ("normal(0, 1)", [ONE], [1], ALL),
        ("normal(x, 1)", [ONE, X], [1, 3], ALL),
        ("normal(0 + 0 * x, 1)", [ONE, X], [1, 3], ALL),
        ("normal(4 - 2 * (x + 1) + x / 3, variance: 4)", [ONE, X], [1, 3], ALL),
        ("normal(x + x^2, 1)", [ONE, X, X**2], [1, 3, 9], ALL),
        ("normal(2 * z, 1)\nz := x - 1", [ONE, X], [1, 3], ALL),
        ("normal(x + (3 if m else 0), 1)", [ONE, X, M], [1, 3, 1], ALL),
        ("normal(1 + x + 2 * m, 1)", [ONE, X, M], [1, 3, 1], ALL),
        ("normal(5 + (x if m else 2 * x), 1)", [ONE, X, X * M], [1, 3, 3], ALL),
        ("normal({a: 0, b: 0, c: 1}[g] + x, 1)", [ONE, X, G == "a", G == "b"], [1, 3, 0, 1], ALL),
        ("normal(7 + {a: 0, b: 0, c: 1}[g], 1)", [ONE, G == "a", G == "b"], [1, 0, 1], ALL),
        ("normal(x, 2 if m else 1)", [ONE, X], [1, 3], M),
        ("normal(0, 1) if g = a else normal(x, 2)", [ONE, X], [1, 3], G != "a"),
    ],
)
def test_the_fit_is_that_of_least_squares(distribution, columns, at, rows):
    learnt = ponder.parse(ponder.parse(f"{ROOTS}y ~ {distribution}").learn(CASES, prior=0).to_text())
    mean, variance = least_squares(columns, at, rows)
    assert learnt.ask("E(y)", GIVEN).value == pytest.approx(mean)
    assert learnt.ask("E(y^2)", GIVEN).value == pytest.approx(variance + mean**2)
    assert learnt.ask("P(m)").value == pytest.approx(M.mean())


def test_weights_blanks_and_the_report():
    model = ponder.parse("x ~ normal(0, 1)\ny ~ normal(x, 1)")
    weighted = model.learn(
        {"x": [1, 2, 4, 7, "NA"], "y": [1, 5, 2, None, 3], "n": [1, 2, 1, 0, 1]}, weight="n"
    )
    line = stats.linregress([1, 2, 2, 4], [1, 5, 5, 2])
    assert weighted.ask("E(y | x = 10)").value == pytest.approx(line.intercept + 10 * line.slope)
    assert weighted.ask("E(x)").value == pytest.approx(9 / 4)
    fit = json.loads(json.dumps(weighted.learning.to_json()))["normals"][0]
    assert fit["log_likelihood"] == pytest.approx(
        stats.norm(9 / 4, np.std([1, 2, 2, 4])).logpdf([1, 2, 2, 4]).sum()
    )
    assert "Of the 5 cases" in str(weighted.learning)


def test_what_no_case_bears_on_is_kept():
    model = ponder.parse(f"{ROOTS}y ~ normal({{a: 1, b: 2, c: 3}}[g], 1)")
    learnt = model.learn({"g": list("aabb"), "y": [4, 6, 7, 9]}, only="y")
    assert [learnt.ask("E(y)", {"g": g}).value for g in "abc"] == pytest.approx([5, 8, 3])
    assert learnt.ask("P(g = a)").value == pytest.approx(0.2)
    assert "y keeps 1 of its coefficients" in str(learnt.learning)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"y": [1, 2, 4]}, "no column shows x"),
        ({"x": [1, 2], "y": [3, 5]}, "leaves no spread"),
        ({"x": [1, 2], "y": [3, "tall"]}, "row 2, column y: y needs a number"),
    ],
)
def test_refusals(cases, message):
    with pytest.raises(DataError, match=message):
        ponder.parse("x ~ normal(0, 1)\ny ~ normal(x, 1)").learn(cases)


def test_experience_counts_as_cases_drawn_from_the_model():
    model, x, y = ponder.parse("x ~ uniform(0, 9); y ~ normal(1 + 2 * x, 3)"), [1, 2, 4], [9, 5, 20]
    imagined = [1 + 2 * each + noise for noise in (-3, 3) for each in x]
    learnt, pooled = model.learn({"x": x, "y": y}, experience=6), model.learn({"x": x * 3, "y": y + imagined})
    for question in ("E(y | x = 3)", "E(y^2 | x = 5)"):
        assert learnt.ask(question).value == pytest.approx(pooled.ask(question).value)
