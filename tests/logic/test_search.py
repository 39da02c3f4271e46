"""The search of undirected models against elimination, and on a planning problem that is too wide for
that."""

import math
import random
from pathlib import Path

import numpy as np
import pytest

import ponder
from ponder.core.model import Free, Potential, Spec, Variable
from ponder.core.numbers.number_types import FLOATS, FRACTIONS

PLANNING = Path(__file__).resolve().parents[3] / "shared" / "logic" / "log-1.cnf.uai.gz"


def constraints(seed, count):
    """Random clauses, about as many as can be satisfied, and a few weights."""
    rng = random.Random(seed)
    variables = [Variable(f"x{i}", (0, 1) if i else (0, 1, 2), Free()) for i in range(count)]
    potentials = []
    for index in range(rng.randint(2 * count, 4 * count)):
        first = rng.randrange(count - 7)
        chosen = rng.sample(variables[first : first + 8], rng.choice([2, 3, 3, 3, 3, 3, 3, 4]))
        weights = np.ones([len(variable.states) for variable in chosen])
        weights.flat[rng.randrange(weights.size)] = 0 if index % 10 else rng.choice([0.25, 3])
        potentials.append(Potential(tuple(variable.name for variable in chosen), weights))
    return ponder.Model(Spec(tuple(variables), tuple(potentials)))


@pytest.mark.parametrize("seed", range(16))
def test_weights_and_marginals_are_those_of_elimination(seed):
    model = constraints(seed, 12 + seed)
    solver, premise = model.solver, model.premise([None, "x1 = 1 or x0 = 2", "x3 = 0"][seed % 3])
    weight = solver.weight(premise, FRACTIONS, "discrete")
    assert solver.weight(premise, FRACTIONS, "logic").fraction == weight.fraction
    assert solver.weight(premise, FLOATS, "logic").log == pytest.approx(weight.log)
    if weight.fraction:
        assert solver.marginals(premise, FRACTIONS, "logic") == solver.marginals(
            premise, FRACTIONS, "discrete"
        )
        question = model.question("P(x2 = x9 or x0 > 0)").under(premise)
        expected = solver.solve(question, backend="discrete").value
        assert solver.solve(question, backend="logic").value == pytest.approx(expected)


@pytest.mark.skipif(not PLANNING.exists(), reason="the shared instances are absent")
def test_a_planning_problem_has_its_published_weight():
    model = ponder.load(PLANNING)
    published = float(PLANNING.with_suffix(".PR").read_text().split()[1])
    assert model.solver.weight(model.premise(None)).log / math.log(10) == pytest.approx(published, rel=1e-9)
