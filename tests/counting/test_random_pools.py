"""Random questions about small pools, against a list of every world."""

import pytest

import ponder
from ponder.core.numbers.number_types import FRACTIONS
from tests.counting.random_pools import RandomPools


@pytest.mark.parametrize("backend", [None, "counting", "discrete"])
@pytest.mark.parametrize("seeds", [range(start, start + 25) for start in range(0, 100, 25)])
def test_answers_equal_brute_force(seeds, backend):
    answered = 0
    for seed in seeds:
        pools = RandomPools(seed)
        model, (text, truth) = ponder.parse(pools.text), pools.question()
        try:
            found = model.solver.solve(model.question(text), FRACTIONS, backend=backend).fraction
        except ponder.ImpossibleEvidence:
            found = None
        except (ponder.NotApplicable, ponder.TooLarge):
            assert backend, f"{pools.text}\n{text}"
            continue
        assert found == truth, f"{pools.text}\n{text}"
        answered += 1
    assert answered > 0.7 * len(seeds)
