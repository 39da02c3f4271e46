"""Sampling, and random models against a simulation that shares no code with Ponder."""

import math
from collections import Counter

import pytest

import ponder
from tests.continuous.random_models import RandomModel

SQUARE = "rock := box((0, 0), (1, 1))\nblue ~ uniform(rock)\ngold ~ uniform(rock)\nred ~ uniform(rock)"


def within(distance):
    """The chance that two points of the unit square are nearer than this."""
    return math.pi * distance**2 - 8 * distance**3 / 3 + distance**4 / 2


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("P(distance(blue, gold) < 0.5)", within(0.5)),
        ("P(distance(blue, gold) < 0.02)", within(0.02)),
        ("P(blue east of gold | gold east of red)", 1 / 3),
        ("E(distance(blue, gold))", (2 + math.sqrt(2) + 5 * math.asinh(1)) / 15),
    ],
)
def test_intervals_cover_the_truth_about_as_often_as_they_claim(question, expected):
    model = ponder.parse(SQUARE)
    answers = [model.ask(question, samples=2_500, seed=seed) for seed in range(40)]
    assert {answer.kind for answer in answers} == {"estimate"}
    assert sum(low <= expected <= high for low, high in (answer.interval for answer in answers)) >= 35
    assert max(high - low for low, high in (answer.interval for answer in answers)) < 0.1


def test_a_seed_fixes_an_estimate():
    model, question = ponder.parse(SQUARE), "P(distance(blue, gold) < 0.5)"
    values = [model.ask(question, samples=1_000, seed=seed).value for seed in (1, 1, 2, None, None)]
    assert values[0] == values[1] != values[2] and values[3] == values[4]


def test_an_outcome_that_no_sample_met_still_widens_the_interval():
    model = ponder.parse(SQUARE + "\nfluke ~ chance(1e-12)")
    answer = model.ask("P(fluke | fluke or distance(blue, gold) < 1e-4)", samples=10_000)
    assert answer.interval[0] < 1e-12 / within(1e-4) < answer.interval[1]


def test_what_is_unrelated_to_an_estimate_stays_exact():
    model = ponder.parse(SQUARE + "\nx ~ uniform(0, 4)")
    answer = model.ask("P(x < 1 | distance(blue, gold) < 0.5)", samples=1_000)
    assert (answer.kind, answer.value) == ("exact", 0.25)


def test_random_models_agree_with_simulation():
    kinds = Counter()
    for seed in range(100):
        simulated = RandomModel(seed, 40_000)
        question, mean, error = simulated.question()
        if mean is not None and simulated.text.count("~") <= 4:
            answer = ponder.parse(simulated.text).ask(question, samples=20_000)
            low, high = answer.interval or (answer.value, answer.value)
            assert low - 4.5 * error <= mean <= high + 4.5 * error, (simulated.text, question)
            kinds[answer.kind] += 1
    assert min(kinds["exact"], kinds["numerical"]) >= 15


def test_a_mean_from_partial_samples_has_an_interval():
    low, high = ponder.parse("x, y ~ uniform(0, 1)").ask("E(x * y)", method="sample-partial", seed=0).interval
    assert 0.2 < low < 1 / 4 < high < 0.3
