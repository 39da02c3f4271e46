"""The checker's bounds on integrals hold the truth, by closed forms in mpmath, and are close."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mpf

import ponder
from ponder.checker.audit import Audit
from ponder.checker.integrals import cubature
from ponder.checker.integrals.intervals import between
from ponder.checker.integrals.ranges import Drift, FormulaRange
from ponder.checker.objections import Unchecked
from ponder.checker.saved_steps import read_step
from ponder.core.expressions import Call, Const, Var
from tests.toolbox.helpers import leaf

PHI, ROOT_PI = mpmath.ncdf, mpmath.sqrt(mpmath.pi)


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(40):
        yield


def bounds(text, question):
    spec = ponder.parse(text).spec
    step = read_step(leaf(question, "0.5") | {"step": 1}, 1, spec)
    found = Audit(spec, [step], is_thorough=False).solve(step.question)
    return tuple(mpf(end.numerator) / end.denominator for end in (found.low, found.high))


def assert_closely_bounded(text, question, truth):
    low, high = bounds(text, question)
    slack = 1e-15 * abs(truth)
    assert low - slack <= truth <= high + slack, (text, question)
    assert high - low < 2e-6 * abs(truth), (text, question)


def gamma_below(shape, x):
    return mpmath.gammainc(shape, 0, x, regularized=True)


CASES = [
    ("x ~ uniform(0, 1000); c ~ chance(0.0001 + 0.9 * exp(-(x - 637)^2))", "P(c)", 0.0001 + 0.0009 * ROOT_PI),
    ("x ~ uniform(0, 1000); c ~ chance(exp(-100 * (x - 637)^2))", "P(x > 500 | c)", 1),
    ("x ~ normal(0, 1)", "P(x > 100)", PHI(-100)),
    ("x ~ normal(0, 1)", "P(x * x > 9)", 2 * PHI(-3)),
    ("x ~ normal(0, 1)", "P((x - 0.3) * (x - 0.3000001) < 0)", 1e-7 * mpmath.npdf(0.30000005)),
    ("x ~ normal(0, 1); y ~ normal(x, 1e-5)", "E(x | y = 30)", 30 / (1 + mpf(10) ** -10)),
    ("x ~ normal(0, 1); y ~ normal(x, 2)", "density(x = 1 | y = 2)", mpmath.npdf(1, 0.4, mpmath.sqrt(0.8))),
    ("x ~ gamma(0.001, 0.001)", "P(log(x) < -1000)", gamma_below(mpf(1) / 1000, mpmath.exp(-1000) / 1000)),
    ("x, y ~ gamma(0.001, 0.001)", "P(x > y)", 0.5),
    ("x ~ weibull(1.5, 2); y ~ weibull(1.5, 8)", "P(x > y)", mpf(1) / 9),
    ("s ~ uniform(1, 2); x ~ weibull(2, s)", "density(x = 1)", ROOT_PI * (mpmath.erf(1) - mpmath.erf(0.5))),
    ("m ~ uniform(0, 10); x ~ triangular(m - 1, m, m + 2)", "E(m | x = 5)", mpf(14) / 3),
    ("x ~ triangular(0, 0, 1)", "E(1 / sqrt(x))", mpf(8) / 3),
    ("x ~ student_t(1, 3, 2)", "P(x > 1e6 + 3)", mpmath.atan(2e-6) / mpmath.pi),
    ("x ~ student_t(3, 1, 2)", "E(x^2)", 13),
    ("p ~ beta(3, 2); n ~ negative_binomial(3, p)", "E(p | n = 10)", mpf(2) / 5),
    ("n ~ poisson(3); k ~ hypergeometric(2 * n + 2, n + 1, n)", "E(k)", 1.5),
    ("x ~ beta(0.1, 0.2)", "E(log(x / (1 - x)))", mpmath.digamma(mpf(1) / 10) - mpmath.digamma(mpf(1) / 5)),
    ("x ~ beta(0.01, 0.01); k ~ binomial(10, x)", "E(1 - x | k = 10)", mpf(1) / 1002),
    ("x ~ lognormal(0, 10)", "E(x)", mpmath.exp(50)),
    ("x ~ uniform(0, 1)", "E(log(x))", -1),
    ("x ~ uniform(0, 1)", "E(1 / sqrt(x))", 2),
    ("x ~ exponential(1)", "E(floor(x))", 1 / (mpmath.e - 1)),
    ("x, y ~ uniform(0, 60)", "E(abs(x - y) | x < 10)", mpf(230) / 9),
    ("x, y ~ uniform(0, 1)", "P(x * x + y * y < 1)", mpmath.pi / 4),
    ("x, y ~ uniform(0, 1000)", "P((x - 637)^2 + (y - 211)^2 < 1e-4)", mpmath.pi / 10**10),
    ("x, y ~ normal(0, 1)", "P(abs(x - y) < 0.001)", mpmath.erf(mpf(1) / 2000)),
    ("x ~ uniform(0, 2); y ~ uniform(0, x) if x > 1 else exponential(1)", "E(y)", mpf(7) / 8),
    ("x ~ normal(0, 1); hit := x > 1; bell ~ chance(0.75 if hit else 0.25)", "P(bell)", 0.25 + PHI(-1) / 2),
    ("n ~ geometric(0.5)", "E(1.9^n)", 19),
    ("n ~ geometric(1/6)", "P(n % 2 = 1)", mpf(6) / 11),
    ("n ~ poisson(1000)", "P(n > 3000)", gamma_below(3001, 1000)),
    ("r ~ gamma(3, 1); n ~ poisson(r)", "P(n > 3)", mpf(11) / 32),
    ("n ~ poisson(3); k ~ binomial(n, 0.5)", "E(n | k = 2)", 3.5),
]


@pytest.mark.parametrize(("text", "question", "truth"), CASES, ids=[case[1] for case in CASES])
def test_the_bounds_hold_the_truth_and_are_close(text, question, truth):
    assert_closely_bounded(text, question, truth)


@pytest.mark.parametrize("budget", [20_000, 50_000])
def test_the_bounds_hold_the_truth_however_soon_the_budget_ends(monkeypatch, budget):
    monkeypatch.setattr(cubature, "INTEGRAL_BUDGET", budget)
    bounded = 0
    for text, question, truth in CASES:
        try:
            low, high = bounds(text, question)
        except Unchecked:
            continue
        bounded += 1
        assert low - 1e-15 * abs(truth) <= truth <= high + 1e-15 * abs(truth), question
    assert bounded > 10


@pytest.mark.parametrize("seed", range(12))
def test_no_peak_is_too_narrow(seed):
    rng = random.Random(seed)
    place, width, floor = rng.randrange(1000, 9000), rng.randrange(-1, 4), rng.randrange(3, 12)
    text = f"x ~ uniform(0, 1000); c ~ chance(1e-{floor} + exp(-((x - {place} / 10) * 10^{width})^2) / 2)"
    peak = ROOT_PI / 2000 / mpf(10) ** width
    assert_closely_bounded(text, "P(c)", mpf(10) ** -floor + peak)


@pytest.mark.parametrize("seed", range(12))
def test_no_end_is_too_piled_up(seed):
    rng = random.Random(seed)
    one, other = (rng.randint(1, 9) * Fraction(10) ** rng.randint(-5, 1) for _ in range(2))
    a, b, power = (
        mpf(one.numerator) / one.denominator,
        mpf(other.numerator) / other.denominator,
        rng.randint(1, 300),
    )
    near = mpf(10) ** -power
    assert_closely_bounded(f"x ~ gamma({one}, {other})", f"P(x < 10^-{power})", gamma_below(a, b * near))
    below = mpmath.betainc(b, a, 0, near, regularized=True)
    assert_closely_bounded(f"x ~ beta({one}, {other})", f"P(1 - x < 10^-{power})", below)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("x ~ uniform(0, 1)", "E(1 / x)"),
        ("x ~ exponential(1)", "E(1 + exp(2 * x - 3000))"),
        ("n ~ geometric(0.5)", "E(2^n / n)"),
        ("x ~ normal(0, 1)", "E(exp(x^3) if x > 1e8 else 1)"),
        ("x ~ normal(0, 1)", "E(log(x))"),
        ("s ~ uniform(-1, 1); x ~ normal(1, s)", "E(x)"),
        ("a ~ chance(0.5); x ~ gamma(1e20 if a else 1, 1)", "P(x > 1)"),
    ],
)
def test_what_is_infinite_or_has_no_value_or_is_out_of_reach_gets_no_close_bounds(
    monkeypatch, text, question
):
    monkeypatch.setattr(cubature, "INTEGRAL_BUDGET", 200_000)
    try:
        low, high = bounds(text, question)
    except Unchecked:
        return
    assert high > 1.1 * low


X = Var("x")
FUNCTIONS = {
    "+": lambda one, other: one + other,
    "*": lambda one, other: one * other,
    "^": lambda base, power: base ** int(power.real),
    "exp": mpmath.exp,
    "log": mpmath.log,
    "log_factorial": lambda number: mpmath.loggamma(number + 1),
}


def worked(formula, x):
    if isinstance(formula, Call):
        return FUNCTIONS[formula.op](*(worked(part, x) for part in formula.args))
    return x if formula == X else mpf(formula.value.numerator) / formula.value.denominator


def positive(formula):
    return Call("+", (Call("^", (formula, Const(2))), Const(Fraction(1, 100))))


def compounds(parts):
    return st.one_of(
        st.builds(Call, st.sampled_from("+*"), st.tuples(parts, parts)),
        st.builds(lambda part, power: Call("^", (part, Const(power))), parts, st.sampled_from([2, 3])),
        st.builds(lambda part: Call("^", (positive(part), Const(-1))), parts),
        st.builds(
            lambda op, part: Call(op, (positive(part),)), st.sampled_from(["log", "log_factorial"]), parts
        ),
        st.builds(
            lambda scale: Call("exp", (Call("*", (Const(scale), X)),)), st.sampled_from([-2000, -1, 3, 900])
        ),
    )


CONSTANTS = st.sampled_from([Fraction(-1, 3), -1, 7, Fraction(1, 10**400), -(10**400)]).map(Const)


@settings(max_examples=150)
@given(
    st.recursive(st.just(X) | CONSTANTS, compounds, max_leaves=6),
    st.floats(-3, 3),
    st.sampled_from([1e-9, 0.01, 2]),
)
def test_a_formula_stays_within_its_range_and_its_drift(formula, centre, radius):
    with np.errstate(all="ignore"), mpmath.workdps(60):
        found = FormulaRange({"x": between(centre - radius, centre + radius)})(formula)
        drift = Drift(FormulaRange({"x": between(centre, centre)}), {"x": np.log([radius])})(formula).item()
        low, high = (mpmath.ldexp(mpf(m), int(e)) for m, e in zip(found.mantissa.flat, found.exponent.flat))
        middle = worked(formula, mpf(centre))
        for turn in range(6):
            assert low <= worked(formula, mpf(centre - radius + 0.4 * turn * radius * 0.999)) <= high
            if drift < np.inf:
                moved = worked(formula, centre + radius * mpmath.expjpi(mpf(turn) / 3))
                assert abs(moved - middle) <= 1.001 * mpmath.exp(drift) + abs(middle) / 10**50
