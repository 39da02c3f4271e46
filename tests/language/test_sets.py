"""A set that names variables holds their values, against Python's sets in every world."""

import math
from fractions import Fraction as F
from itertools import product

import pytest

import ponder

DICE = "a, b ~ uniform(1..4); c ~ uniform({1, 2, 5})\n"
WORLDS = list(product(range(1, 5), range(1, 5), (1, 2, 5)))


def mean(values):
    values = list(values)
    return F(sum(values)) / len(values)


@pytest.mark.parametrize(
    ("quantity", "meaning"),
    [
        ("size({a, b}) = 1", lambda a, b, c: a == b),
        ("size({a, B, c, 2})", lambda a, b, c: len({a, b, c, 2})),
        ("size({a, a + b, 1..2})", lambda a, b, c: len({a, a + b, 1, 2})),
        ("size({(a, b), (b, a), (1, c)})", lambda a, b, c: len({(a, b), (b, a), (1, c)})),
        ("size({a > 2, b > 2})", lambda a, b, c: len({a > 2, b > 2})),
        ("size({v % 2 for v in {a, b, c} if v > 1})", lambda *w: len({v % 2 for v in w if v > 1})),
        ("size({sqrt(2 * a), sqrt(2) * sqrt(b)})", lambda a, b, c: len({a, b})),
        ("size({a * b, b * c, a * c + 7, a})", lambda a, b, c: len({a * b, b * c, a * c + 7, a})),
        ("size({a: 1, b: 2})", lambda a, b, c: len({a, b})),
        ("size(all_three)", lambda *w: len({*w})),
        ("sum({a, b, c})", lambda *w: sum({*w})),
        ("sum([a, b, c])", lambda *w: sum(w)),
        ("product({a, b}, c)", lambda a, b, c: math.prod({a, b}) * c),
        ("mean({a, b, 3})", lambda a, b, c: mean({a, b, 3})),
        ("min({a, b}) + max(all_three)", lambda a, b, c: min(a, b) + max(a, b, c)),
        ("sum(v * v for v in {a, b, c})", lambda *w: sum(v * v for v in {*w})),
        ("count(v > 1 for v in all_three)", lambda *w: sum(v > 1 for v in {*w})),
        ("count({a > 1, b > 1})", lambda a, b, c: (a > 1) + (b > 1)),
        ("c in {a, b, 5..6}", lambda a, b, c: c in {a, b, 5}),
        ("2 in all_three", lambda *w: 2 in w),
        ("size({a, b} if c > 1 else {a, 1})", lambda a, b, c: len({a, b} if c > 1 else {a, 1})),
    ],
)
def test_questions_and_definitions(quantity, meaning):
    model = ponder.parse(f"all_three := {{a, b, c}}\nq := {quantity}\n{DICE}")
    expected = mean(meaning(*world) for world in WORLDS)
    answer = model.ask(f"E({quantity})", exact=True)
    assert answer.fraction == model.ask("E(q)", exact=True).fraction == expected
    assert model.ask(str(answer.question), exact=True).fraction == expected
    assert not model.spec.notices
    estimate = model.ask(f"E({quantity})", method="sample-complete", samples=4_000, seed=1)
    assert estimate.value == pytest.approx(float(expected), rel=0.1)


@pytest.mark.parametrize(
    ("cpd", "weights"),
    [
        ("uniform({a, b})", lambda a, b, c: [(v, 1) for v in {a, b}]),
        ("uniform({a, b, c + 1, 3})", lambda a, b, c: [(v, 1) for v in {a, b, c + 1, 3}]),
        ("uniform([a, b, c])", lambda *w: [(v, 1) for v in w]),
        ("uniform({v for v in {a, b, c} if v >= a})", lambda *w: [(v, 1) for v in {*w} if v >= w[0]]),
        ("choice({a: 1/4, b: 3/4})", lambda a, b, c: [(a, 1), (b, 3)]),
        ("uniform({a, b}) if c > 1 else 7", lambda a, b, c: [(v, 1) for v in ({a, b} if c > 1 else {7})]),
    ],
)
def test_draws(cpd, weights):
    expected = {}
    for world in WORLDS:
        for value, weight in (pairs := weights(*world)):
            share = F(weight, len(WORLDS) * sum(each for _, each in pairs))
            expected[value, world[0]] = expected.get((value, world[0]), 0) + share
    table = ponder.parse(f"x ~ {cpd}\n{DICE}").ask("P(x, a)", exact=True).fraction
    assert {outcome: p for outcome, p in table.items() if p} == expected


@pytest.mark.parametrize(("days", "people"), [(6, 5), (20, 4), (100, 3)])
def test_birthdays(days, people):
    model = ponder.parse(f"b[i] ~ uniform(1..{days}) for i in 1..{people}")
    answer = model.ask(f"P(size({{b[i] for i in 1..{people}}}) < {people})")
    assert answer.value == pytest.approx(1 - math.perm(days, people) / days**people)


def test_other_kinds_of_variable():
    model = ponder.parse("x, y ~ normal(0, 1); z ~ uniform({x, y}); u, w ~ uniform({rain, sun})")
    assert model.ask("P(z = x)").value == pytest.approx(1 / 2)
    assert model.ask("E(size({x, y}))").value == pytest.approx(2)
    assert model.ask("E(size({u, w, sun, snow}))", exact=True).fraction == 2 + F(3, 4)


def test_an_observation_loops_over_values():
    model = ponder.parse("u, w ~ uniform({rain, sun}); observe v != sun for v in {u, w}")
    assert model.ask("P(u = rain)").value == 1


@pytest.mark.parametrize(
    ("text", "has_notice"),
    [
        ("w ~ uniform({a, b}); a := w = a; b := w = b", False),
        ("a := w = a; s := {a, b}; w ~ uniform(s)", False),
        ("a, b ~ chance(0.1); w ~ conditional({a, b}, rows: [0.5, 0.5])", False),
        ('a, b ~ chance(0.1); w ~ choice({"a": 0.5, "b": 0.5}); k[p] ~ chance(1) for p in {a, b}', False),
        ("a ~ chance(0.1); w ~ uniform({a, b})", True),
        ("a, b ~ chance(0.1); w ~ uniform({a, b}); flip := a if w = a else b", True),
        ("a, b ~ chance(0.1); s := {a, b}; w ~ uniform(s); observe w in {a, b}", True),
        ("a, b ~ uniform(1..6); w ~ uniform({a, b}); hit ~ chance({a: 0.1, b: 0.2}[w])", True),
        ("a, b ~ uniform(1..6); s := {a, b}; k[p] ~ chance(1) for p in s; w ~ uniform(s)", True),
    ],
)
def test_words_that_a_model_uses_as_states_stay_states(text, has_notice):
    model = ponder.parse(text)
    assert model.ask("P(w)", exact=True).fraction == {"a": F(1, 2), "b": F(1, 2)}
    assert model.ask("E(count(w = v for v in {a, b}))").value == 1
    assert bool(model.spec.notices) == has_notice


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("P(size({a, typo}) = 2)", "there is no variable typo"),
        ("P({a: 1, b: 2}[c] = 1)", "fixed keys"),
        ("P(size({a, 1 / (b - 1)}) = 2)", "divides by zero"),
    ],
)
def test_mistakes(question, message):
    with pytest.raises(ponder.QuestionError, match=message):
        ponder.parse(DICE).ask(question)
