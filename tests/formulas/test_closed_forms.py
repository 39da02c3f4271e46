"""Variances, calculations, and variables without a table, against SymPy's series and integrals."""

import random

import pytest
import sympy
from sympy import stats

import ponder

p, r, a, b = sympy.symbols("p r a b")
COINS = "p := 0.9\na := 5\nh[i] ~ chance(p) for i in 1..3\nmost := count(h) >= 2\nwin := a if most else 0"
MOST = 3 * p**2 - 2 * p**3
MODEL = ponder.parse("""
    p := 0.3; r := 0.5; a := 2; b := 3
    x ~ geometric(p)
    y ~ geometric(r)
    k ~ negative_binomial(3, p)
    coin ~ chance(0.5)
    z ~ geometric(p if coin else r)
    many ~ binomial(3000, p)
    bias ~ beta(a, b)
    h[i] ~ chance(bias) for i in 1..4
    heads ~ binomial(3, bias)
    e ~ exponential(a)
    eggs ~ poisson(a)
    chicks ~ binomial(eggs, p)
    rate ~ gamma(a, b)
    calls ~ poisson(rate)
    n ~ normal(a, b)
    u ~ uniform(a, b)
    w ~ weibull(a, b)
    share ~ dirichlet([a, b, 1])
    pick ~ choice({1: share[1], 2: share[2], 3: share[3]})
    capped ~ dirichlet([min(a, 5), 1])
    f ~ density(2 * f / a^2, 0, a)
""")


def holds(answer, expected):
    assert sympy.cancel(sympy.sympify(answer.formula) - expected) == 0
    written = {sympy.Symbol(name): value for name, value in (("p", 0.3), ("r", 0.5), ("a", 2), ("b", 3))}
    return float(expected.subs(written))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Var(count(h))", 3 * p * (1 - p)),
        ("Var(win)", a**2 * MOST * (1 - MOST)),
        ("Cov(h[1], count(h) | h[2])", p * (1 - p)),
        ("P(most | do(h[1])) - P(most | do(not h[1]))", 2 * p * (1 - p)),
        ("a * P(most) / (1 - p) | h[2]", a * p * (2 - p) / (1 - p)),
        ("sum(k * P(count(h) = k) for k in 0..3)", 3 * p),
    ],
)
def test_questions_that_are_made_of_others(question, expected):
    for explain in (False, True):
        answer = ponder.parse(COINS).ask(question, in_terms_of="p, a", explain=explain)
        holds(answer, expected)
        assert answer.value == pytest.approx(float(expected.subs({p: 0.9, a: 5})))
        assert answer.derivation.check().verdict == "proved"
        assert "In terms of p, a" in str(answer.derivation)


@pytest.mark.parametrize(
    "question", ["SD(win)", "Corr(h[1], win)", "median(win)", "P(most) > p", "max(P(most), 0.5)"]
)
def test_those_that_are_not_rational(question):
    with pytest.raises(ponder.QuestionError, match="no formula in terms of p"):
        ponder.parse(COINS).ask(question, in_terms_of="p")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("E(x)", 1 / p),
        ("Var(x + 2 * y)", (1 - p) / p**2 + 4 * (1 - r) / r**2),
        ("P(x > 7 | x > 3)", (1 - p) ** 4),
        ("E(x | x > 3)", 3 + 1 / p),
        ("P(x % 2 = 1)", 1 / (2 - p)),
        ("P(x = 1 | x + y = 3)", (1 - r) / (2 - p - r)),
        ("P(k = 5)", 6 * p**3 * (1 - p) ** 2),
        ("Var(k)", 3 * (1 - p) / p**2),
        ("P(coin | z = 2)", p * (1 - p) / (p * (1 - p) + r * (1 - r))),
        ("E(z | do(coin))", 1 / p),
        ("E(x + y | do(y = 4))", 4 + 1 / p),
        ("Var(many)", 3000 * p * (1 - p)),
        ("P(h[4] | h[1], h[2], not h[3])", (a + 2) / (a + b + 3)),
        ("E(bias | heads = 2)", (a + 2) / (a + b + 3)),
        ("Var(heads)", 3 * a * b * (a + b + 3) / ((a + b) ** 2 * (a + b + 1))),
        ("Var(chicks)", a * p),
        ("Var(calls)", a / b + a / b**2),
        ("E(e ^ 3)", 6 / a**3),
        ("E(n ^ 4)", a**4 + 6 * a**2 * b**2 + 3 * b**4),
        ("E(share[2] | pick = 3)", b / (a + b + 2)),
        ("Var(u)", (b - a) ** 2 / 12),
    ],
)
def test_variables_without_a_table(question, expected):
    answer = MODEL.ask(question, in_terms_of="p, r, a, b")
    assert holds(answer, expected) == pytest.approx(answer.value)


def test_the_checker_sums_the_series_itself():
    assert MODEL.ask("E(x | x > 3)", in_terms_of="p").derivation.check().verdict == "checked numerically"


def test_a_rare_event_among_very_many_trials():
    answer = MODEL.ask("P(many >= 2)", in_terms_of="p")
    assert answer.formula == "1 - (1 - p)**2999*(1 + 2999*p)"


def test_a_bounded_function_of_a_count_has_a_table():
    formulas = MODEL.ask("P(min(x, 3))", in_terms_of="p").formula
    assert formulas == {1: "p", 2: "p*(1 - p)", 3: "(1 - p)**2"}


@pytest.mark.parametrize("seed", range(12))
def test_random_functions_of_a_count_against_its_series(seed):
    rng = random.Random(seed)
    edge, period, left = rng.randrange(1, 6), rng.randrange(1, 4), rng.randrange(3)
    value, function = rng.choice(
        [
            (f"max(x, {edge}) ^ 2", lambda x: max(x, edge) ** 2),
            (f"abs(x - {edge})", lambda x: abs(x - edge)),
            (f"(x if 2 * x > {edge} else 7) / 3", lambda x: (x if 2 * x > edge else 7) / 3),
            (f"x * (x * x < {edge} * 5)", lambda x: x * (x * x < edge * 5)),
        ]
    )
    formula = MODEL.ask(f"E({value} | (x + {left}) % {period} = 0)", in_terms_of="p").formula
    weights = {x: 0.45 * 0.55 ** (x - 1) for x in range(1, 200) if (x + left) % period == 0}
    expected = sum(function(x) * weight for x, weight in weights.items()) / sum(weights.values())
    assert float(sympy.sympify(formula).subs(p, sympy.Rational(45, 100))) == pytest.approx(expected)


def test_high_moments():
    for name, variable in (
        ("bias", stats.Beta("v", 2, 5)),
        ("rate", stats.Gamma("v", 2, sympy.Rational(1, 5))),
    ):
        formula = MODEL.ask(f"E({name} ^ 5)", in_terms_of="a, b").formula
        assert sympy.sympify(formula).subs({a: 2, b: 5}) == stats.E(variable**5)


@pytest.mark.parametrize(
    "question",
    [
        "P(e < 1)",
        "P(u < 2.5)",
        "P(eggs = 0)",
        "P(chicks = 0)",
        "E(1 / x)",
        "P(x)",
        "E(w)",
        "E(f)",
        "P(k % 2 = 0)",
    ],
)
def test_what_is_not_known_to_be_rational(question):
    with pytest.raises(ponder.QuestionError, match="no formula is known for"):
        MODEL.ask(question, in_terms_of="p, a")


def test_a_threshold_among_the_weights_of_a_prior():
    with pytest.raises(ponder.QuestionError, match="threshold"):
        MODEL.ask("E(capped[1])", in_terms_of="a")


def test_factors_are_positive_at_the_written_values():
    model = ponder.parse("p := 0.1; s := 0.9; c := 0.8\nill ~ chance(p)\npos ~ chance(s if ill else 1 - c)")
    formula = model.ask("P(ill | pos) - P(ill)", in_terms_of="p, s, c").formula
    assert formula == "p*(1 - p)*(s + c - 1)/(p*s + (1 - p)*(1 - c))"
    urn = ponder.parse("r := 3; b := 2\nx ~ chance(r / (r + b))\ny ~ chance((r - x) / (r + b - 1))")
    assert urn.ask("P(x and y)", in_terms_of="r, b").formula == "r*(r - 1)/((r + b)*(r + b - 1))"
