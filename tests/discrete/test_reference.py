"""Real networks and the UAI instances, where the reference folder is present."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ponder
from benchmarks.uai import findings, largest_error, published
from ponder.inference.discrete.factors import Query

pytestmark = pytest.mark.usefixtures("compiled")

INSTANCES = ("Alchemy_11", "Grids_13", "ObjectDetection_11", "Pedigree_13", "Promedus_17", "linkage_21")


@pytest.mark.parametrize("name", INSTANCES)
def test_uai_marginals(shared, name):
    instance = shared / "uai" / f"{name}.uai.gz"
    assert largest_error(instance, ponder.load(instance)) < 1e-6


def test_uai_marginals_split_into_cases(shared):
    instance = shared / "uai" / "linkage_21.uai.gz"
    tables = ponder.load(instance).marginals(findings(instance), memory="2MB").values()
    assert_allclose([chance for table in tables for chance in table.values()], published(instance), atol=1e-6)


@pytest.mark.parametrize("name", ["hailfinder", "water", "mildew", "pigs", "munin1", "link"])
def test_the_kinds_of_answer_agree_on_real_networks(shared, name):
    graph = ponder.load(shared / "networks" / f"{name}.bif.gz").solver.backend("discrete").network().graph
    rng = np.random.default_rng(0)
    for world in graph.sample(Query({}), 2, rng).states.tolist():
        chosen = rng.permutation(len(world)).tolist()
        query = Query({variable: world[variable] for variable in chosen[: len(world) // 10]})
        marginals, best = graph.marginals(query), graph.maximise(query)
        for variable in chosen[-4:]:
            assert_allclose(
                graph.posterior(query.observed, variable), marginals.tables()[variable], atol=1e-12
            )
        logs = [
            sum(math.log(table[tuple(states[v] for v in scope)]) for scope, table, _ in graph.factors)
            for states in (best.states, world)
        ]
        assert best.log_weight == pytest.approx(logs[0])
        assert logs[1] - 1e-9 <= best.log_weight <= marginals.log_total
