"""Columns mean what single worlds mean."""

import random
from fractions import Fraction

import numpy as np
import pytest

from ponder.core.expressions import Call, Const, Is, Level, Lookup, Var, evaluate
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.regions import box
from ponder.errors import QuestionError

WORLDS = [
    {"n": n, "q": q, "x": x, "a": a, "w": w}
    for n in (-2, 0, 3)
    for q in (0, Fraction(1, 10), Fraction(3, 10))
    for x in (-1.5, 0.25)
    for a in (True, False)
    for w in ("sun", "rain")
]
COLUMNS = {name: as_column([world[name] for world in WORLDS]) for name in WORLDS[0]}


def random_number(rng, depth):
    if not depth:
        constant = Const(rng.choice([0, 1, 3, Fraction(1, 10), 10**18]))
        return rng.choice(
            [Var("n"), Var("q"), Var("x"), Var("a"), Level("w", ("sun", "rain"), (1, 2)), constant]
        )
    one, other = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    return rng.choice(
        [
            Call(rng.choice(["+", "-", "*", "/", "min", "max"]), (one, other)),
            Call(rng.choice(["neg", "abs", "sqrt"]), (one,)),
            Call("if", (random_truth(rng, depth - 1), one, other)),
            Call("count", (random_truth(rng, depth - 1), Is("a", (True,)))),
            Lookup(Var("w"), ("rain", "sun"), (one, other)),
        ]
    )


def random_truth(rng, depth):
    if not depth:
        return rng.choice([Is("a", (False,)), Is("w", ("sun",)), Is("n", (0, 3))])
    return rng.choice(
        [
            Call(rng.choice(["<", ">=", "=", "!=", "in"]), (random_number(rng, depth - 1), Var("q"))),
            Call(
                rng.choice(["and", "or", "implies"]),
                (random_truth(rng, depth - 1), random_truth(rng, depth - 1)),
            ),
            Call("not", (random_truth(rng, depth - 1),)),
        ]
    )


def test_random_expressions_agree_with_single_worlds():
    rng, refused = random.Random(1), 0
    for _ in range(600):
        expression = rng.choice([random_number, random_truth])(rng, 3)
        try:
            expected = [float(evaluate(expression, world)) for world in WORLDS]
        except QuestionError:
            refused += 1
            with pytest.raises(QuestionError):
                evaluate_columns(expression, COLUMNS)
        else:
            found = np.broadcast_to(evaluate_columns(expression, COLUMNS), len(WORLDS))
            assert found.astype(float) == pytest.approx(expected), expression
    assert 10 < refused < 300


def test_fractions_of_whole_numbers_stay_exact():
    tenths = Call("=", (Call("*", (Var("n"), Const(Fraction(1, 10)))), Const(Fraction(3, 10))))
    assert evaluate_columns(tenths, {"n": np.arange(5)}).tolist() == [False, False, False, True, False]


def test_a_guard_spares_the_rows_that_it_excludes():
    guarded = Call("if", (Call("!=", (Var("n"), Const(0))), Call("/", (Const(1), Var("n"))), Const(0)))
    assert evaluate_columns(guarded, {"n": np.array([0, 4])}).tolist() == [0, Fraction(1, 4)]
    assert evaluate_columns(guarded, {"n": np.array([0.0, 4.0])}).tolist() == [0, 0.25]


def test_points_and_regions():
    columns = {"p": np.array([[0.5, 0.5], [3.0, 4.0]]), "a": np.array([True, False])}
    assert evaluate_columns(Call("inside", (Var("p"), Const(box((0, 0), (1, 1))))), columns).tolist() == [
        1,
        0,
    ]
    assert evaluate_columns(Call("distance", (Var("p"), Const((0, 0)))), columns)[1] == 5
    assert evaluate_columns(Call("y", (Var("p"),)), columns).tolist() == [0.5, 4]
    either = Call("if", (Is("a", (True,)), Var("p"), Const((7, 8))))
    assert evaluate_columns(either, columns).tolist() == [[0.5, 0.5], [7, 8]]
