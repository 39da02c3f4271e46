"""Exact real numbers, against SymPy."""

import math
import os
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

import ponder
from ponder.core.expressions import Real, Undecidable, evaluate, show_exactly, show_value
from ponder.core.expressions.columns import evaluate_columns, evaluate_floats
from ponder.language import parse_expression

ROUNDS = int(os.environ.get("ROUNDS", 120))
SPEC = ponder.parse("n, m ~ uniform(1..40)").spec
LEAVES = ["2", "3", "12", "(1/3)", "0.5", "40", "1e-20", "1e20", "1009", "pi"]


def value(text, **world):
    return evaluate(parse_expression(text, SPEC), world)


def reference(text, digits=400, **world):
    """SymPy's value, worked to so many digits that cancellation leaves enough."""
    exact = sympy.sympify(text.replace("^", "**"), locals=world, rational=True)
    return exact.evalf(digits, maxn=3_000)


def agrees(number, expected, error=1e-13):
    mantissa, exponent = number.frexp() if type(number) is Real else (Fraction(number), 0)
    return abs(sympy.Rational(mantissa) * sympy.Float(2, 60) ** exponent - expected) <= error * abs(expected)


def positive(rng, depth, leaves=LEAVES):
    """The text of a positive number."""
    if not depth:
        return rng.choice(leaves)
    a, b = positive(rng, depth - 1, leaves), positive(rng, rng.randrange(depth), leaves)
    small = f"({a} / (1 + {a}))"
    return rng.choice(
        [
            *(f"({a} {op} {b})" for op in "+*/"),
            f"sqrt({a})",
            f"({a} ^ {rng.choice(['2', '(1/3)', '(-1.5)', '(-1)'])})",
            f"exp({rng.choice(['', '-', '-900 * ', '1e-18 * '])}{small})",
            f"log(1 + {a})",
            f"(1 - exp(-{small}))",
            f"(sqrt({a} + 1) - sqrt({a}))",
            f"(1 - 1 / (1 + {a}))",
        ]
    )


def test_random_formulas_have_their_digits_and_read_back():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        text = positive(rng, 3)
        number, expected = value(text), reference(text, 1_500)
        assert agrees(number, expected), text
        assert value(show_exactly(number)) == number == pickle.loads(pickle.dumps(number)), text
        if expected < 1e60 and abs(expected - round(expected)) > 1e-25 * expected:
            assert math.floor(number) == int(expected), text


IDENTITIES = [
    ("sqrt(A) * sqrt(B)", "sqrt(A * B)"),
    ("sqrt(A) ^ 2", "A"),
    ("sqrt(A ^ 2 * B)", "A * sqrt(B)"),
    ("(A ^ (1/3)) ^ 3", "A"),
    ("A ^ 0.25 * A ^ 0.75", "A"),
    ("log(A * B)", "log(A) + log(B)"),
    ("log(A ^ 3 / B)", "3 * log(A) - log(B)"),
    ("exp(log(A))", "A"),
    ("log(exp(A))", "A"),
    ("exp(A) * exp(B)", "exp(A + B)"),
    ("A ^ log(B)", "B ^ log(A)"),
    ("(A + B) * (A - B)", "A ^ 2 - B ^ 2"),
    ("1 / (1 + exp(-A)) + 1 / (1 + exp(A))", "1"),
    ("log(1 / (1 + exp(-A)) / (1 - 1 / (1 + exp(-A))))", "A"),
    ("1 / (sqrt(A + 1) - sqrt(A))", "sqrt(A + 1) + sqrt(A)"),
    ("sqrt(A + B + 2 * sqrt(A * B))", "sqrt(A) + sqrt(B)"),
    ("sqrt((A - B) ^ 2)", "abs(A - B)"),
    ("log((1 + A) ^ 2 - 1)", "log(A) + log(2 + A)"),
    ("log((1 + A) ^ 5) / log(1 + A)", "5"),
]
PARTS = [
    "2",
    "12",
    "(7/18)",
    "1000003",
    "(1009 * 1013)",
    "sqrt(3)",
    "pi",
    "exp(-2)",
    "log(6)",
    "(1 + sqrt(5))",
]


@pytest.mark.parametrize(("left", "right"), IDENTITIES)
def test_identities_are_proved_and_near_misses_are_not(left, right):
    rng = random.Random(left)
    for _ in range(ROUNDS // 12):
        a, b = rng.choices(PARTS, k=2)
        one, other = (side.replace("A", a).replace("B", b) for side in (left, right))
        assert value(one) == value(other), (one, other)
        assert hash(value(one)) == hash(value(other)), (one, other)
        assert value(one) < value(f"({other}) + exp(-300) * abs({other}) + 1e-200 * ({other} = 0)"), one


def test_the_order_of_close_numbers():
    rng = random.Random(2)
    for _ in range(ROUNDS):
        text = positive(rng, 2, LEAVES[:6])
        near = reference(text, rng.choice([12, 16, 17, 40, 120]))
        gap = reference(f"{text} - {near}", 20)
        if type(number := value(text)) is Real and gap:
            assert (number > Fraction(str(near))) == (gap > 0) != (number <= Fraction(str(near))), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(2) * sqrt(8)", 4),
        ("(8/27) ^ (2/3)", Fraction(4, 9)),
        ("log(8) / log(4)", Fraction(3, 2)),
        ("log(36) / log(6)", 2),
        ("(sqrt(1e30 + 1) + 1) * (sqrt(1e30 + 1) - 1)", 10**30),
        ("sqrt(3 + 2 * sqrt(2)) - sqrt(2)", 1),
        ("exp(2 * log(0.123456789))", Fraction("0.123456789") ** 2),
        ("(-sqrt(2)) ^ 3 * sqrt(2)", -4),
        ("(-2) ^ (sqrt(3) ^ 2)", -8),
        ("floor(exp(pi * sqrt(163)))", 262537412640768743),
        ("floor(exp(100))", int(sympy.floor(sympy.exp(100)))),
        ("floor(1 - exp(-1e9))", 0),
        ("ceil(sqrt(1e40 + 1)) - 1e20", 1),
        ("round(sqrt(2) * sqrt(1/8))", 1),
        ("sqrt(18) % sqrt(2)", 0),
        ("max(1 - exp(-800), 1)", 1),
        ("distance((0, 0), (sqrt(2), sqrt(7)))", 3),
        ("sum(log(k) for k in 1..300) - log(product(1..300))", 0),
    ],
)
def test_a_rational_result_is_a_fraction(text, expected):
    assert (value(text), type(value(text))) == (expected, type(expected))


@pytest.mark.parametrize(
    "text", ["log(sqrt(2) ^ 2 - 2)", "sqrt(-exp(-900))", "1 / (exp(log(3)) - 3)", "(-8) ^ 0.5"]
)
def test_what_has_no_value_is_refused_however_near_it_comes(text):
    with pytest.raises(ponder.QuestionError):
        value(text)


def test_an_equality_that_cannot_be_proved_is_refused():
    cardano = "(2 + sqrt(5)) ^ (1/3) - (sqrt(5) - 2) ^ (1/3)"
    assert reference(f"{cardano} - 1", 20) < 1e-100
    with pytest.raises(Undecidable, match="cannot tell whether 1 equals"):
        value(f"{cardano} < n", n=1)
    assert value(f"abs({cardano} - n) < 1e-12", n=1) and value(f"{cardano} < n", n=2)


def test_numbers_beyond_floats():
    assert show_value(value("exp(-1000)")) == str(reference("exp(-1000)", 16))
    assert float(value("exp(-1000)")) == 0 and value("exp(-exp(10000)) > 0")
    assert len({value("1 - exp(-n)", n=n) for n in range(30, 1000)}) == 970


def test_a_chaotic_chain_of_constants_keeps_its_digits():
    model = ponder.parse(
        "p[0] := exp(-1)\np[t] := 4 * p[t-1] * (1 - p[t-1]) for t in 1..70\nx ~ chance(p[70])"
    )
    expected = (sympy.sin(2**70 * sympy.asin(sympy.exp(sympy.Rational(-1, 2)))) ** 2).evalf(20)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.ask("x").value == pytest.approx(float(expected), rel=1e-12)


def test_a_long_chain_of_constants_that_settles():
    chain = "p[0] := exp(-1)\np[t] := 2.5 * p[t-1] * (1 - p[t-1]) for t in 1..500\nx ~ chance(p[500])"
    assert ponder.parse(chain).ask("x").value == pytest.approx(0.6, rel=1e-14)


def test_columns_of_whole_numbers_agree_with_single_worlds():
    rng = random.Random(3)
    columns = {"n": np.array([1, 2, 4, 8, 9, 900, 2, 10**17 + 1]), "m": np.array([1, 8, 2, 2, 4, 901, 8, 3])}
    worlds = [dict(zip(columns, row)) for row in zip(*(column.tolist() for column in columns.values()))]
    for _ in range(ROUNDS):
        a, b = (positive(rng, rng.randrange(1, 3), ["n", "m", "n", "2", "0.5"]) for _ in range(2))
        text = rng.choice(
            [f"{a} {op} {b}" for op in ("<", ">=", "=", "-", "%")]
            + [f"floor({a})", f"min({a}, {b})", f"{a} if n > m else {b}", f"sqrt({a}) ^ 2 = {a}"]
        )
        expression = parse_expression(text, SPEC)
        expected = [evaluate(expression, world) for world in worlds]
        assert np.broadcast_to(evaluate_columns(expression, columns), 8).tolist() == expected, text
        floats = np.broadcast_to(evaluate_floats(expression, columns), 8)
        assert floats == pytest.approx(list(map(float, expected)), rel=1e-12, abs=1e-299), text
