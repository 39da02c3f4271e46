"""Densities that are given by a formula."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import ponder

RAMP = "x ~ density(2 * x, 0, 1)\nhit ~ chance(x)\ny ~ normal(x, 1)"
SQUARE = "x, y ~ density(x + y, 0, 1)\nhit ~ chance(y)"
WEDGE = "x, y ~ density(8 * x * y, 0 < y < x < 1)"
POWERS = "k ~ uniform(1..3)\nx ~ density(x^k, 0, 1, normalise: true)"
KINDS = """a ~ uniform({s, t})
x ~ density({s: 2 * x, t: 3 * x^2}[a], 0, 1)
w ~ 0 if a = s else density(2 * w, 0, 1)"""


@pytest.mark.parametrize(
    ("model", "question", "answer"),
    [
        (RAMP, "P(x < 1/2)", "1/4"),
        (RAMP, "E(x | hit)", "3/4"),
        (RAMP, "density(x = 1/4)", "1/2"),
        (RAMP, "density(x = 2)", "0"),
        (RAMP, "E(y | do(x = 3))", "3"),
        (SQUARE, "P(x + y < 1)", "1/3"),
        (SQUARE, "density(x = 1/4)", "3/4"),
        (SQUARE, "density(y = 1/4 | x = 0)", "1/2"),
        (SQUARE, "P(hit | x = 0)", "2/3"),
        (SQUARE, "P(hit | do(x = 0))", "7/12"),
        (SQUARE, "E(x * y | do(y = 2))", "7/6"),
        (WEDGE, "E(y)", "8/15"),
        (WEDGE, "E(x | y = 1/2)", "7/9"),
        (POWERS, "P(k = 1 | x = 1/2)", "4/9"),
        (POWERS, "E(x | do(k = 3))", "4/5"),
        (KINDS, "P(a = s | x > 1/2)", "6/13"),
        (KINDS, "E(w)", "1/3"),
        ("x ~ density(x if 0 < x < 1 else 2 - x if 1 <= x < 2 else 0)", "P(x > 3/2)", "1/8"),
        ("x ~ density(3/4 * (1 - x^2), abs(x) < 1)", "E(x^2)", "1/5"),
        ("x ~ density(3 / x^4, 1, inf)", "P(x > 2)", "1/8"),
        ("x, y ~ density(exp(-y), 0 < x < y < inf)", "E(x * y)", "3"),
        ("x, y ~ density(2, x > 0, y > 0, x + y < 1)", "E(x)", "1/3"),
        ("x, y, z ~ density(6, 0 < x < y < z < 1)", "P(x + y > z)", "1/2"),
        ("t ~ uniform(1, 2)\nx ~ density(2 * x / t^2, 0, t)", "E(x | do(t = 6))", "4"),
        ("x[i] ~ density(2 * x[i], 0, 1) for i in 1..30", "E(sum(x))", "20"),
        ("n ~ uniform(1..2)\nx, y ~ density(2 / n^2, 0 < y < x < n)", "P(n = 1 | x < 1)", "4/5"),
        ("inf := 2\ndensity ~ density(1/2, 0, inf)", "E(density)", "1"),
    ],
)
def test_fractions(model, question, answer):
    assert ponder.parse(model).ask(question, exact=True).fraction == Fraction(answer)


LINKED = "x, y ~ density(exp(-(x^2 + y^2 - 1.8 * x * y)), normalise: true)"


@pytest.mark.parametrize(
    ("model", "question", "truth"),
    [
        ("x ~ density(exp(-x^2 / 2), normalise: true)", "P(x > 1)", stats.norm.sf(1)),
        ("x ~ density(exp(-x^4), normalise: true)", "density(x = 0)", 1 / (2 * math.gamma(5 / 4))),
        ("x ~ density(exp(-50 * (x - 1000)^2), x > 0, normalise: true)", "E(x)", 1000),
        ("x ~ density(exp(x) / (1 + exp(x))^2)", "E(x^2)", math.pi**2 / 3),
        ("x ~ density(sin(x) / 2, 0, pi)", "P(x < pi / 3)", 1 / 4),
        ("x ~ density(x, 0, sqrt(2))", "E(x)", math.sqrt(8) / 3),
        ("x ~ density(exp(-x - exp(-x)))", "E(x)", np.euler_gamma),
        ("x ~ density(exp(-x) / sqrt(pi * x), x > 0)", "P(x < 1)", math.erf(1)),
        ("x ~ density(exp(x), x < 0)", "E(log(-x))", -np.euler_gamma),
        ("x, y ~ density(exp(-x / y) * exp(-y) / y, 0, inf)", "P(x > 1 | y = 2)", math.exp(-1 / 2)),
        (LINKED, "P(x > 0 and y > 0)", 1 / 4 + math.asin(0.9) / (2 * math.pi)),
        ("r ~ gamma(2, 1)\nx ~ density(r * exp(-r * x), x > 0)", "E(r | x = 1)", 3 / 2),
        ("u ~ uniform(0, 1)\nx ~ density(2 * x, 0, 1) if u < 0.3 else uniform(0, 2)", "P(x > 0.5)", 0.75),
    ],
)
def test_nine_digits(model, question, truth):
    answer = ponder.parse(model).ask(question)
    assert answer.kind != "estimate"
    assert answer.value == pytest.approx(truth, rel=1e-9)


def test_a_normaliser_from_quadrature_is_not_called_exact():
    assert (
        ponder.parse("x ~ density(exp(-x^4 - x), normalise: true)").ask("density(x = 0)").kind == "numerical"
    )


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (RAMP, stats.beta(2, 1)),
        (WEDGE, stats.beta(4, 1)),
        ("x ~ density(1 / (pi * sqrt(x * (1 - x))), 0, 1)", stats.arcsine),
        ("x ~ density(1 / (pi * (1 + x^2)))", stats.cauchy),
        ("x ~ density(exp(x) / (1 + exp(x))^2)", stats.logistic),
        ("x, y ~ density(exp(-y), 0 < x < y)", stats.expon),
        ("m ~ normal(0, 3)\nx ~ density(exp(-(x - m)^2 / 32) / sqrt(32 * pi))", stats.norm(0, 5)),
        (LINKED, stats.norm(0, math.sqrt(1 / 0.38))),
        ("r ~ gamma(3, 1)\nx ~ density(r * exp(-r * x), x > 0)", stats.lomax(3)),
    ],
)
def test_samples_follow_the_density(model, truth):
    assert stats.kstest(ponder.parse(model).sample(5_000, seed=1)["x"], truth.cdf).pvalue > 0.001


@pytest.mark.parametrize(("given", "mean"), [("x = 0", 2 / 3), ("do(x = 0)", 7 / 12), ("hit", 5 / 7)])
def test_samples_of_a_joint_density_heed_the_premise(given, mean):
    assert np.mean(ponder.parse(SQUARE).sample(8_000, given=given, seed=1)["y"]) == pytest.approx(
        mean, abs=0.015
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("x ~ density(x, 0, 1)", r"column 5: x: the formula integrates to 1/2, not 1(?s:.*)normalise: true"),
        ("x ~ density(exp(-x), 0, 1)", "integrates to 0.6321205588"),
        ("x ~ density(3 * x - 1/2, 0, 1)", r"is -[\d.]+ at x = .*its integral is 1\)"),
        ("x ~ density((x - 0.3)^2 - 1e-12, 0, 1, normalise: true)", "is -1e-12 at x = 0.3"),
        ("x, y ~ density(x - y, 0, 1, normalise: true)", "cannot be negative"),
        ("x ~ density(1)", "infinite"),
        ("x ~ density(1 / x, 0, 1, normalise: true)", "infinite"),
        ("x ~ density(0, 0, 1, normalise: true)", "integrates to 0"),
        ("x ~ density(sqrt(x), -1, 1)", r"sqrt\(x\) has no value"),
        ("k ~ uniform(1..2)\nx ~ density(2 * x^k, 0, 1)", "2/3, not 1 where k = 2"),
        ("t ~ uniform(1, 2)\nx ~ density(t * x, 0, 1)", "not 1 where t = 1"),
        ("t ~ uniform(1, 2)\nx ~ density(x^t, 0, 1, normalise: true)", "divide the formula"),
        ("x, y ~ density(2 * x, 0, 1)", "does not mention y"),
        ("x ~ density(1, 1, 0)", "low end must be less"),
        ("x ~ density(1, 2)", "two ends"),
        ("x ~ density(x / inf, 0, 1)", "inf can only be an end"),
    ],
)
def test_a_formula_that_is_no_density_is_refused(model, words):
    with pytest.raises(ponder.ModelError, match=words):
        ponder.parse(model)


def test_a_formula_need_not_be_a_density_where_it_cannot_apply():
    model = ponder.parse(
        "k ~ choice({1: 1/2, 2: 1/2, 3: 0})\nx ~ density(k * x, 0, 1) if k != 1 else uniform(0, 1)"
    )
    assert model.ask("E(x)", exact=True).fraction == Fraction(7, 12)


def test_a_parameter_that_is_set_must_leave_a_density():
    model = ponder.parse("t ~ uniform(-1, 1)\nx ~ density((1 + t * x) / 2, -1, 1)")
    assert model.ask("E(x | do(t = 1))", exact=True).fraction == Fraction(1, 3)
    with pytest.raises(ponder.QuestionError, match="is -"):
        model.ask("E(x | do(t = 3))")


@pytest.mark.parametrize("model", ["x ~ density(1 / x^2, x > 1)", "y, x ~ density(2 / x^3, 1 < y < x)"])
def test_a_mean_that_does_not_exist_is_refused(model):
    with pytest.raises(ponder.QuestionError, match="infinite"):
        ponder.parse(model).ask("E(x)")


@pytest.mark.parametrize(
    ("model", "question"),
    [(RAMP, "E(x | y = 2)"), (WEDGE, "P(y < 1/4 | x = 1/2)"), ("x ~ density(3 / x^4, x > 1)", "E(x)")],
)
def test_the_checker_verifies_it(model, question):
    verdict = ponder.parse(model).ask(question, explain=True).derivation.check().verdict
    assert verdict in ("proved", "checked numerically")


@pytest.mark.parametrize("text", [RAMP, WEDGE, POWERS, KINDS, "x[i] ~ density(exp(-x), x > 0) for i in 1..2"])
def test_it_is_saved_and_opened_again(text, tmp_path):
    model = ponder.parse(f"unused := 1\n{text}", unused=2)  # so the model is written out, and not its text
    question = "E(x[2])" if "[i]" in text else "E(x)"
    model.save(tmp_path / "saved.prob")
    for copy in (ponder.load(tmp_path / "saved.prob"), pickle.loads(pickle.dumps(model))):
        assert copy.ask(question).value == pytest.approx(model.ask(question).value, rel=1e-12)
    assert "density" in [row.law for row in model.info().variables]
    with pytest.raises(ponder.ModelError, match="x"):
        model.save(tmp_path / "saved.bif")
