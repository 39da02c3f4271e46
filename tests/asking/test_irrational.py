"""Answers that hang on irrational numbers, against sums that SymPy works to many digits."""

import json
import math
import os
import random
import subprocess
import sys
from fractions import Fraction as F
from functools import cache
from itertools import product

import pytest
from sympy import E, Rational, binomial, exp, log, sqrt

import ponder
from ponder.core.expressions import evaluate
from ponder.language import parse_expression

TINY = Rational(1, 10**15)


def logistic(x):
    return 1 / (1 + exp(-x))


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def two_logistics(z):
    return f"a ~ chance(0.5); b ~ chance(1 / (1 + exp(-{z})) if a else 1 / (1 + exp(-{z} - 1)))"


ANSWERS = [
    ("f ~ chance(1 - exp(-1e-15))", "P(f)", 1 - exp(-TINY)),
    ("f ~ chance((1 - 1e-40) ^ 0.5)", "P(not f)", 1 - sqrt(1 - Rational(1, 10**40))),
    ("n ~ uniform(1..3); f ~ chance(log(1 + n * 1e-15))", "P(f)", mean(log(1 + n * TINY) for n in (1, 2, 3))),
    (two_logistics(40), "P(a | not b)", logistic(-40) / (logistic(-40) + logistic(-41))),
    (two_logistics(1000), "P(a | not b)", logistic(-1000) / (logistic(-1000) + logistic(-1001))),
    (two_logistics("1e11"), "P(a | not b)", logistic(1)),
    (
        two_logistics("1e11") + "; c[i] ~ chance(1) for i in 1..3",
        "P(a, c[1], c[2], c[3] | not b)",
        logistic(1),
    ),
    ("x ~ choice({u: exp(-2000), v: exp(-2001)}, normalise: true)", "P(x = u)", logistic(1)),
    ("x ~ binomial(40, 1 - exp(-1000))", "P(x = 38 | x < 40)", binomial(40, 2) * exp(-1000) / 40),
    ("a ~ chance(0.5); x ~ noisy_or({a: 1 - exp(-90)}, leak: 0.5)", "P(a | not x)", logistic(-90)),
    ("a ~ conditional({u, v}, rows: [exp(-900), 1 - exp(-900)])", "P(a = u)", exp(-900)),
    ("a, b ~ table({(1, 1): exp(1), (1, 2): 1}, normalise: true)", "P(a = b)", logistic(1)),
    ("a ~ free({u, v}); weigh table(given: [a], rows: {u: exp(900), v: exp(899)})", "P(a = u)", logistic(1)),
    ("a ~ chance(0.5)", "P(a | likelihood(a, {true: exp(-900), false: exp(-901)}))", logistic(1)),
    ("x ~ uniform({-1, 1})", "E(x * exp(50) + 1)", Rational(1)),
    ("x ~ uniform({-1, 1})", "E(x * exp(1e-15 * x))", (exp(TINY) - exp(-TINY)) / 2),
    ("n ~ uniform(1..50)", "E(sqrt(1e30 + n) - 1e15)", mean(sqrt(10**30 + n) - 10**15 for n in range(1, 51))),
    ("n ~ uniform(1..3)", "E(exp(-1000 * n))", mean(exp(-1000 * n) for n in (1, 2, 3))),
    ("a ~ chance(1 / (1 + exp(-1e-15)))", "E(1 if a else -1)", 2 * logistic(TINY) - 1),
    ("a ~ chance(1/2 + exp(-300)); b ~ chance(1/2)", "E(a - b)", exp(-300)),
    ("a ~ chance(exp(-900))", "E(exp(901) * a)", E),
]


@pytest.mark.parametrize(("text", "question", "expected"), ANSWERS, ids=range(len(ANSWERS)))
@pytest.mark.parametrize("explain", [False, True])
def test_cancellation_and_underflow_change_no_answer(text, question, expected, explain):
    if explain and "1e11" in text:
        with pytest.raises(ponder.TooLarge, match="too small to be worked as a fraction"):
            ponder.parse(text).ask(question, method="enumerate")
        return
    answer = ponder.parse(text).ask(question, explain=explain)
    assert answer.kind == "exact"
    assert answer.value == pytest.approx(float(expected.evalf(30, maxn=2000)), rel=1e-12, abs=0)
    assert answer.log_value == pytest.approx(float(log(expected.evalf(30, maxn=2000))), abs=1e-11)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("n ~ uniform(1..1000)", "P(exp(-n) > 0)", 1),
        ("n ~ uniform(1..100)", "P(sqrt(n) * sqrt(2) = sqrt(2 * n))", 1),
        ("n ~ uniform(1..1000)", "P(1 / (1 + exp(-n)) < 1)", 1),
        ("n ~ uniform(1..100)", "P(sqrt(1e40 + n) = 1e20)", 0),
        ("n ~ uniform(1..100)", "P(sqrt(n) % 1 = 0)", F(1, 10)),
        ("n ~ uniform(1..1000)", "P(floor(log(n) / log(10)) = 3)", F(1, 1000)),
        ("n ~ uniform(0..99)", "P((log(n) if n > 0 else 0) >= log(50))", F(1, 2)),
        ("n ~ uniform(1..99); y := sqrt(n); observe y * y < 4", "P(y = sqrt(8) / 2)", F(1, 3)),
        ("x ~ uniform({4, 9})", "E(sqrt(x))", F(5, 2)),
        ("n ~ uniform(1..99)", "E(sqrt(n + 1) - sqrt(n))", F(1, 11)),
        ("x ~ uniform({2, 8, 32})", "E(log(x) / log(4))", F(3, 2)),
        ("a ~ chance(exp(-1)); b ~ chance(sqrt(2) * sqrt(1/8))", "P(b)", F(1, 2)),
    ],
)
def test_exact_answers(text, question, expected):
    model = ponder.parse(text)
    assert model.ask(question, exact=True).fraction == expected
    assert model.ask(question, exact=True, method="enumerate").fraction == expected


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("x ~ uniform({4, 8})", "E(sqrt(x))"),
        ("a ~ chance(0.5)", "P(a | likelihood(a, {true: pi, false: 1}))"),
        ("a ~ free({u, v}); weigh table(given: [a], rows: {u: pi, v: 1})", "P(a = u)"),
        ("a ~ chance(0.5); x ~ noisy_or({a: exp(-1)})", "P(x)"),
    ],
)
@pytest.mark.parametrize("explain", [False, True])
def test_an_irrational_answer_has_no_fraction(text, question, explain):
    with pytest.raises(ponder.QuestionError, match="not rational"):
        ponder.parse(text).ask(question, exact=True, explain=explain)


@pytest.mark.parametrize(
    ("quantity", "key"),
    [
        ("sum(log(d[i]) for i in 1..7)", lambda d: log(math.prod(d))),
        ("sum(sqrt(2 * d[i]) for i in 1..7)", lambda d: sum(sqrt(2 * each) for each in d)),
        ("product(sqrt(d[i]) for i in 1..7)", lambda d: sqrt(math.prod(d))),
        ("1 - exp(-50 * d[1] * d[2])", lambda d: 1 - exp(-50 * d[0] * d[1])),
        ("sqrt(2) + exp(-900 - d[1] - d[2])", lambda d: sqrt(2) + exp(-900 - d[0] - d[1])),
    ],
)
def test_a_distribution_has_a_row_for_each_value(quantity, key):
    counts, key = {}, cache(key)
    for dice in product(range(1, 5), repeat=7):
        counts[value] = counts.get(value := key((*dice[:2], *sorted(dice[2:]))), 0) + 1
    expected = [F(counts[value], 4**7) for value in sorted(counts, key=lambda value: value.evalf(500))]
    answer = ponder.parse("d[i] ~ uniform(1..4) for i in 1..7").ask(f"P({quantity})", exact=True)
    assert list(answer.fraction.values()) == expected
    assert len(json.loads(json.dumps(answer.as_json()))["value"]) == len(expected)


def random_number(rng, depth):
    if not depth:
        return rng.choice(["a", "a", "b", "c", "(a + b * c)", "2", "(1/2)", "pi"])
    x, y = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    return rng.choice(
        [f"({x} {op} {y})" for op in "+-*/%"]
        + [f"{name}({x})" for name in ("sqrt", "log", "floor", "abs")]
        + [f"exp(-abs({x}))", f"max({x}, {y})", f"({x} if b > c else {y})", f"sqrt(abs({x}))", f"({x} ^ 2)"]
        + [f"(sqrt(a) * {y} + log(b) + sqrt(c))"]
    )


def test_whole_columns_and_folds_agree_with_single_worlds():
    model, rng = ponder.parse("a ~ uniform(0..35); b ~ uniform(1..4); c ~ uniform(1..2)"), random.Random(6)
    worlds = [dict(zip("abc", row)) for row in product(range(36), range(1, 5), (1, 2))]
    refused, rounds = 0, int(os.environ.get("ROUNDS", 40))
    for _ in range(rounds):
        x, y = random_number(rng, 2), random_number(rng, 2)
        text = rng.choice([f"{x} = {y}", f"{x} <= {y}", f"{x} + a", f"a > 0 and {x} > {y}"])
        try:
            expression = parse_expression(text, model.spec)
            expected = mean(float(evaluate(expression, world)) for world in worlds)
        except ponder.QuestionError:
            refused += 1
            with pytest.raises(ponder.QuestionError):
                model.ask(f"E({text})")
        else:
            assert model.ask(f"E({text})").value == pytest.approx(expected, rel=1e-9), text
    assert 0 < refused < rounds / 2


@pytest.mark.parametrize("question", ["P(c)", "E(w * x)", "P(w = pi | c)", "P(y = pi + 1 | x > 1)"])
def test_irrational_states_beside_a_continuous_variable_are_checked(question):
    text = "w ~ uniform({sqrt(2), pi}); x ~ normal(w, 1); c ~ chance(exp(-1) if x > w else 0.5); y := w + c"
    assert ponder.parse(text).ask(question).derivation.check()


def test_a_row_is_found_by_its_float():
    assert ponder.parse("n ~ uniform(1..4)").ask("P(sqrt(n))")[2**0.5] == 0.25


@pytest.mark.parametrize("cpd", ["poisson(800)", "geometric(0.05)"])
@pytest.mark.parametrize("claim", ["exp(-40 * n) > 0", "y * sqrt(2) = sqrt(2 * n)", "1 - exp(-n) < 1"])
@pytest.mark.parametrize("method", [None, "sample-complete"])
def test_counts_without_bound_are_compared_exactly(cpd, claim, method):
    model = ponder.parse(f"n ~ {cpd}; y := sqrt(n)")
    assert model.ask(f"P({claim})", method=method, samples=2_000, seed=1).value == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("n ~ poisson(3)", "E(1 - exp(-1e-15 * n))", 1 - exp(3 * (exp(-TINY) - 1))),
        ("n ~ poisson(3)", "E(sqrt(1e30 + n) - 1e15)", 3 * TINY / 2),
        ("n ~ poisson(3)", "E(exp(-n) * (sqrt(n) ^ 2 % 1))", Rational(0)),
        ("n ~ poisson(3); c ~ chance(1 - exp(-50 - n))", "P(not c)", exp(-50 + 3 * (1 / E - 1))),
        ("n ~ geometric(1 - exp(-500))", "P(n > 1)", exp(-500)),
        ("n ~ binomial(5000, 1 - exp(-50))", "P(n < 5000)", 5000 * exp(-50)),
    ],
)
def test_counts_without_bound_keep_their_digits(text, question, expected):
    assert ponder.parse(text).ask(question).value == pytest.approx(float(expected.evalf(40)), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "text",
    [
        "maximize 1 / (1 + exp(-x))",
        "maximize -exp(-1000 - x)",
        "maximize sqrt(1e40 + x)",
        "win ~ chance(1 - exp(-x)); maximize 1 if win else 0",
        "maximize table(given: [x], rows: {50: 1 - exp(-400), 70: 1 - exp(-401), 60: sqrt(1/2)})",
    ],
)
def test_the_best_choice_is_found_where_floats_tie(text):
    model = ponder.parse(f"choose x in {{50, 70, 60}}\n{text}")
    assert model.decide().policy == {"x": 70}
    with pytest.raises(ponder.QuestionError, match="not rational"):
        model.decide(exact=True)


def test_a_mean_that_cancels_in_a_large_model_states_its_error():
    chain = "x[0] ~ chance(1/2)\nx[t] ~ chance(exp(-1) if x[t-1] else 1 - exp(-1)) for t in 1..1400"
    answer = ponder.parse(chain).ask("E(x[1400] - 1/2)")
    assert answer.kind == "numerical" and -1e-12 < answer.interval[0] < 0 < answer.interval[1] < 1e-12


def test_ordinary_numbers_need_no_mpmath():
    code = (
        "import ponder, sys\n"
        "model = ponder.parse('n ~ uniform(1..99); b ~ chance(1 / (1 + exp(3 - n / 2)))')\n"
        "[model.ask(q) for q in ('E(sqrt(n) | not b)', 'P(log(n) > 2)', 'P(sqrt(n) ^ 2 = n)')]\n"
        "print('mpmath' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
