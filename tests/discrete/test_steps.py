"""Tables large enough for every inner loop, for annealing and for threads, against the whole table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ponder.core.numbers.number_types import number_type
from ponder.inference.discrete.elimination import compiled_kernels as switch
from ponder.inference.discrete.elimination import exact_arithmetic as whole_numbers
from ponder.inference.discrete.elimination import execution
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.inference.discrete.kernels.quick import DECLINED
from tests.discrete.graphs import every_weight, grid, summed_to


def dense_case(seed, most_cells):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([2, 2, 3, 5, 17, 40, 150], 12).tolist()
    sizes = sizes[: max(2, np.searchsorted(np.cumprod(sizes), most_cells))]
    scopes = [tuple(rng.permutation(len(sizes))[: rng.integers(1, 6)].tolist()) for _ in range(5)]
    return sizes, [Factor(scope, rng.integers(0, 9, [sizes[v] for v in scope]) / 8) for scope in scopes], rng


def check_against_the_whole_table(graph, rng):
    weights = every_weight(graph.sizes, graph.factors, Query({}))
    targets = rng.permutation(weights.ndim)[: rng.integers(4)].tolist()
    assert_allclose(
        graph.joint(Query({}), targets).table.astype(float), summed_to(weights, targets) / weights.sum()
    )
    for variable, table in enumerate(graph.marginals(Query({})).tables()):
        assert_allclose(table.astype(float), summed_to(weights, [variable]) / weights.sum())
    for over in (targets, list(range(weights.ndim))):
        best, summed = graph.maximise(Query({}), over), summed_to(weights, over)
        assert summed[tuple(best.states[variable] for variable in over)] == summed.max()
        assert np.exp(best.log_weight) == pytest.approx(summed.max())


@pytest.mark.parametrize("shared", [False, True])
def test_large_steps(compiled, monkeypatch, shared):
    if shared:
        monkeypatch.setattr(FactorGraph, "_quickly", lambda *arguments: (None, DECLINED))
        monkeypatch.setattr(execution, "_SHARED_COST", 1000)
        monkeypatch.setattr(execution, "_CALL_COST", 50_000)
    for seed in range(60):
        sizes, factors, rng = dense_case(seed, 300_000)
        check_against_the_whole_table(FactorGraph(sizes, factors), rng)


@pytest.mark.parametrize("exact", [False, True])
def test_middling_steps(kernels, monkeypatch, exact):
    monkeypatch.setattr(whole_numbers, "_UNBROKEN_OPERATIONS", 1000)
    for seed in range(8):
        sizes, factors, rng = dense_case(seed, 4000)
        check_against_the_whole_table(FactorGraph(sizes, factors, number_type(exact)), rng)


def test_a_grid_is_planned_near_its_best_and_summed_right(compiled):
    sizes, factors = grid(14, 14)
    graph = FactorGraph(sizes, factors)
    assert graph.plan(Query({})).largest <= 2**17
    front, tables = np.ones([2] * 14), {factor.scope: factor.table for factor in factors}
    for variable in range(14 * 14):
        column = variable % 14
        if variable >= 14:
            front = np.moveaxis(np.moveaxis(front, column, -1) @ tables[variable - 14, variable], -1, column)
        if column:
            front = front * tables[variable - 1, variable].reshape(2, 2, *[1] * (13 - column))
    assert_allclose(graph.posterior({}, 14 * 14 - 1), summed_to(front, [13]) / front.sum(), rtol=1e-12)


def test_plain_kernels_plan_and_draw_as_the_compiled_ones_do(compiled, monkeypatch):
    def outcomes():
        draws = FactorGraph(*grid(3, 3)).sample(Query({4: 0}), 50, np.random.default_rng(1))
        return FactorGraph(*grid(4, 5, states=12)).plan(Query({})), draws.states.tolist()

    expected = outcomes()
    monkeypatch.setattr(switch, "pays", lambda function, seconds: False)
    for function in list(switch.ready):
        monkeypatch.delitem(switch.ready, function)
    assert outcomes() == expected
