"""Deals, order statistics, moments, tables, interventions and symbols, mixed and checked by brute force."""

import math
import random
from collections import Counter
from fractions import Fraction as F
from itertools import permutations, product
from types import SimpleNamespace

import pytest

import ponder

MODEL = """
p := {p}
a ~ chance(p)
k ~ uniform(1..3)
c[i] ~ {deck} for i in 1..3
d[i] ~ choice({{1: p, 2: (1 - p) / 2, 3: (1 - p) / 2}}) for i in 1..2
y ~ chance(p if c[1] > k else 1/4)
"""
DECKS = {
    "deal(1..4)": lambda a, k: [1, 2, 3, 4],
    "deal(1..3)": lambda a, k: [1, 2, 3],
    "deal(1..3, copies: 2)": lambda a, k: [1, 2, 3] * 2,
    "deal({1: k, 2: 2, 3: 1})": lambda a, k: [1] * k + [2, 2, 3],
    "deal(1..4) if a else deal({1: 2, 2: 1, 3: 1})": lambda a, k: [1, 2, 3, 4] if a else [1, 1, 2, 3],
}
NUMBERS = {
    "k": lambda w: w.k,
    "c[1]": lambda w: w.c[0],
    "c[3]": lambda w: w.c[2],
    "c[k]": lambda w: w.c[w.k - 1],
    "sum(c)": lambda w: sum(w.c),
    "mean(d)": lambda w: F(sum(w.d), 2),
    "(max(c) - min(d))": lambda w: max(w.c) - min(w.d),
    "sorted(c)[2]": lambda w: sorted(w.c)[1],
    "sorted(c)[k]": lambda w: sorted(w.c)[w.k - 1],
    "sorted([c[1], d[1], k], descending: true)[2]": lambda w: sorted([w.c[0], w.d[0], w.k])[1],
    "sum(sorted(c)[2..3])": lambda w: sum(w.c) - min(w.c),
    "size({c[1], c[2], d[1]})": lambda w: len({w.c[0], w.c[1], w.d[0]}),
    "count(c[i] = i for i in 1..3)": lambda w: sum(w.c[i] == i + 1 for i in range(3)),
    "sum(c[i] for i in 1..k)": lambda w: sum(w.c[: w.k]),
    "(c[2] * d[2])": lambda w: w.c[1] * w.d[1],
    "count(a, y)": lambda w: w.a + w.y,
}
SETTINGS = {"": {}, "do(a)": {"a": True}, "do(k = 2)": {"k": 2}, "do(d[2] = 3)": {"second": 3}}


def worlds(deck, p, a=None, k=None, second=None):
    faces = {1: p, 2: (1 - p) / 2, 3: (1 - p) / 2}
    for its_a, its_k in product([a] if a else [True, False], [k] if k else [1, 2, 3]):
        hands = Counter(permutations(DECKS[deck](its_a, its_k), 3))
        for c, d, y in product(hands, product(faces, repeat=2), [True, False]):
            chance = p if c[0] > its_k else F(1, 4)
            weight = F(hands[c], hands.total()) * faces[d[0]] * faces[d[1]] * (p if its_a else 1 - p)
            world = SimpleNamespace(a=its_a, k=its_k, c=c, d=(d[0], second or d[1]), y=y)
            yield world, weight * (chance if y else 1 - chance)


def mean(rows, value):
    weights = Counter()
    for world, weight in rows:
        weights[value(world)] += weight
    return sum(x * weight for x, weight in weights.items()) / weights.total()


def covariance(rows, x, y):
    return mean(rows, lambda w: x(w) * y(w)) - mean(rows, x) * mean(rows, y)


def quantile(rows, x, level):
    return next(v for v in sorted({x(w) for w, _ in rows}) if mean(rows, lambda w, v=v: x(w) <= v) >= level)


def above_mean(rows, x, y):
    centre = mean(rows, y)
    return mean(rows, lambda w: x(w) > centre)


QUESTIONS = {
    "P(X > Y | G)": lambda rows, x, y: mean(rows, lambda w: x(w) > y(w)),
    "E(X * Y | G)": lambda rows, x, y: mean(rows, lambda w: x(w) * y(w)),
    "Var(X - Y | G)": lambda rows, x, y: covariance(rows, *[lambda w: x(w) - y(w)] * 2),
    "Cov(X, Y | G)": covariance,
    "SD(X | G)^2 - E(Y | G)": lambda rows, x, y: covariance(rows, x, x) - mean(rows, y),
    "quantile(X, 2/3 | G)": lambda rows, x, y: quantile(rows, x, F(2, 3)),
    "P(X > E(Y | G) | G)": above_mean,
}
WITH_FORMULAS = list(QUESTIONS)[:4]


@pytest.mark.parametrize("seed", [*range(8, 19), 50])
def test_a_random_question(seed):
    rng = random.Random(seed)
    deck, setting, form = (rng.choice(list(each)) for each in (DECKS, SETTINGS, QUESTIONS))
    x, y, seen = rng.choices(list(NUMBERS), k=3)
    bound = NUMBERS[seen](rng.choice(list(worlds(deck, F(1, 3), **SETTINGS[setting])))[0])
    given = ", ".join(filter(None, [setting, f"{seen} >= {bound}"]))
    model = ponder.parse(MODEL.format(p="1/3", deck=deck))

    def text(premise):
        return form.replace("X", x).replace("Y", y).replace("G", premise)

    def truth(p, face=None):
        rows = [
            (w, weight)
            for w, weight in worlds(deck, p, **SETTINGS[setting])
            if NUMBERS[seen](w) >= bound and face in (None, w.d[0])
        ]
        return QUESTIONS[form](rows, NUMBERS[x], NUMBERS[y]) if rows else None

    expected = truth(F(1, 3))
    assert math.isclose(model.ask(text(given)).value, expected, abs_tol=1e-12), text(given)
    answer = model.ask(text(given), exact=True, explain=True)
    assert answer.fraction == expected, text(given)
    assert answer.derivation.check().verdict == "proved", text(given)
    if form in WITH_FORMULAS:
        table = model.ask(text(given + ", d[1]"), exact=True).fraction
        assert table == {face: truth(F(1, 3), face) for face in (1, 2, 3)}, text(given)
        formula = model.ask(text(given), in_terms_of="p").formula
        assert pytest.importorskip("sympy").sympify(formula).subs("p", F(2, 7)) == truth(F(2, 7)), text(given)
