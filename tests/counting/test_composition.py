"""Pools inside a network: counting, with elimination around it, against elimination alone."""

import random

import pytest

import ponder
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from tests.counting.random_pools import RandomPools

CAUSES = """
root ~ chance(0.3)
mode ~ choice({1: 0.5, 2: 0.2, 3: 0.3}) if root else uniform(1..3)
shift := mode + (1 if root else 0)
"""
EFFECTS = [
    "sign ~ chance(0.9 if x[1] = 1 else 0.2)",
    "sign ~ chance(0.7 if count(x[i] = 1 for i in 1..2) >= mode else 0.1)",
    "total := sum(x)\nsign ~ chance(1 / (1 + total))",
    "sign := max(x) > shift",
    "wide ~ uniform(1..70)\nreach := 9 * sum(x) + wide\nsign ~ chance(0.8 if reach > 90 else 0.1)",
    "sign := y[1] < x[1]\ny[i] ~ uniform(1..4) for i in 1..3\nobserve size({y[i] for i in 1..3}) = 3",
    "sign := x[1] = y[3]\ny[i] ~ uniform(1..3) for i in 1..3\nobserve y[1] != y[2] != y[3] != y[1]",
    "sign := y[1] = y[3]\ny[i] ~ uniform(1..3) for i in 1..3\nobserve y[1] != y[2], y[2] != y[3]",
    "sign ~ chance(0.6 if root else 0.3)\nobserve x[1] <= x[2] or root",
]
OUTER = [
    "root",
    "not root",
    "mode = 2",
    "sign",
    "not sign",
    "shift > 2",
    "x[1] >= mode",
    "sum(x) > 2 * shift",
]
PREMISES = [*OUTER, "do(mode = 3)", "do(shift = 2)", "do(sign)", "likelihood(mode, {1: 1, 2: 3, 3: 0})"]


def invented(seed):
    pick, pools = random.Random(seed), RandomPools(seed)
    while pools.is_wide or len(pools.sizes) > 1:
        pools = RandomPools(pick.random())
    text = pools.text if pick.random() < 0.3 else pools.text.replace("{1: ", "{1: mode + ")
    model = ponder.parse(f"{CAUSES}{text}\n{pick.choice(EFFECTS)}")
    inner, number = pools.proposition()[0], pools.number()[0]
    asked = pick.choice(
        [
            f"P({inner}",
            f"P({pick.choice(OUTER)}",
            f"P(({inner}) {pick.choice(['and', 'or'])} {pick.choice(OUTER)}",
            f"E({number} {pick.choice('+*')} mode",
            f"distribution({number} + x[1], mode",
            "distribution(x[2]",
        ]
    )
    given = pick.sample([*PREMISES, *(pools.proposition()[0] for _ in range(8))], pick.randint(0, 2))
    return model, f"{asked}{' | ' * bool(given)}{', '.join(given)})"


def answer(model, text, numbers, backend):
    try:
        solution = model.solver.solve(model.question(text), numbers, backend=backend)
    except ponder.ImpossibleEvidence:
        return {}
    return {row: p for row, p in solution.table.items() if p} if solution.table else {(): solution.value}


@pytest.mark.parametrize("start", range(0, 90, 30))
def test_counting_agrees_with_elimination(start):
    compared = 0
    for seed in range(start, start + 30):
        model, text = invented(seed)
        try:
            truth = answer(model, text, FLOATS, "discrete")
            found = [answer(model, text, numbers, "counting") for numbers in (FLOATS, FRACTIONS)]
        except (ponder.NotApplicable, ponder.TooLarge):
            continue
        assert found == [pytest.approx(truth, rel=1e-10, abs=1e-14)] * 2, f"{model.to_text()}\n{text}"
        compared += 1
    assert compared >= 20


def test_impossible_cards_that_another_variable_reads():
    model = ponder.parse("c[i] ~ deal(1..3) for i in 1..3\ny ~ chance(c[1] / 4)")
    with pytest.raises(ponder.ImpossibleEvidence):
        model.ask("P(y | c[2] = c[3])")
