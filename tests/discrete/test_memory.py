"""Questions past the memory budget are split into cases and stay exact; hopeless ones are refused."""

import math
import tracemalloc
from contextlib import contextmanager
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import TooLarge
from ponder.inference.discrete.elimination import planner
from ponder.inference.discrete.elimination.compiled_kernels import warm_up
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.runtime.budget import spending
from ponder.runtime.progress import showing_progress
from tests.discrete.graphs import grid

pytestmark = pytest.mark.usefixtures("compiled")

FINDINGS = Query({3: 1, 20: 0})
FEW_BYTES = 4000


@contextmanager
def splitting(memory):
    """Holds to a budget, and checks that cases were reported to the end."""
    reports = []

    @contextmanager
    def display(label, total):
        done = []
        yield done.append
        reports.append((label, sum(done) / total))

    with spending(memory), showing_progress(display):
        yield
    assert reports
    for label, share in reports:
        assert "cases" in label
        assert share == pytest.approx(1)


@pytest.fixture(params=["float", "wide"])
def graph(request):
    sizes, factors = grid(6, 6, states=3)
    factors[7].table[0, :2] = factors[30].table[1:, 1] = 0
    tiny = [Factor((9,), np.array([Fraction(n, 10**400) for n in (1, 2, 3)]))]
    return FactorGraph(sizes, factors + tiny * (request.param == "wide"))


def test_split_joint_and_marginals_equal_the_whole(graph):
    whole, marginals = graph.joint(FINDINGS, [30, 5], logs=True), graph.marginals(FINDINGS)
    with splitting(FEW_BYTES):
        split, split_marginals = graph.joint(FINDINGS, [30, 5], logs=True), graph.marginals(FINDINGS)
    assert_allclose(split.table, whole.table, rtol=1e-11)
    assert_allclose(split.log_table, whole.log_table, rtol=1e-11)
    assert_allclose(split_marginals.flat, marginals.flat, rtol=1e-11)
    assert_allclose([split.log_total, split_marginals.log_total], whole.log_total, rtol=1e-13)


def test_split_maximum_equals_the_whole(graph):
    whole = graph.maximise(FINDINGS)
    with splitting(FEW_BYTES):
        split = graph.maximise(FINDINGS)
    assert split.states == whole.states
    assert split.log_weight == pytest.approx(whole.log_weight, rel=1e-13)


def test_split_ranking_equals_the_whole(graph):
    over = range(len(graph.sizes))
    whole = graph.heaviest(FINDINGS, over, 20)
    with splitting(FEW_BYTES):
        split = graph.heaviest(FINDINGS, over, 20)
    assert [best.states for best in split] == [best.states for best in whole]
    assert [best.log_weight for best in split] == pytest.approx(
        [best.log_weight for best in whole], rel=1e-13
    )


def test_split_samples_follow_the_marginals(graph):
    with splitting(4 * FEW_BYTES):
        draws = graph.sample(FINDINGS, 4000, np.random.default_rng(0))
    expected = graph.marginals(FINDINGS)
    assert draws.log_total == pytest.approx(expected.log_total)
    assert_allclose((draws.states[:, :, None] == range(3)).mean(axis=0).ravel(), expected.flat, atol=0.04)


def test_split_fractions_equal_the_whole():
    sizes, factors = grid(4, 4, states=3)
    graph = FactorGraph(sizes, [f._replace(table=np.ceil(f.table * 5)) for f in factors], FRACTIONS)
    whole = graph.marginals(Query({}))
    with splitting(20_000):
        split = graph.marginals(Query({}))
    assert (split.total, split.flat.tolist()) == (whole.total, whole.flat.tolist())


def test_a_summed_variable_is_never_split_under_a_maximum():
    graph = FactorGraph(*grid(6, 6, states=3))
    with spending(FEW_BYTES), pytest.raises(TooLarge, match="--memory"):
        graph.maximise(Query({}), [0])


def test_the_budget_bounds_the_peak():
    warm_up()  # or loading Numba might be counted
    graph, budget = FactorGraph(*grid(17, 17)), 2**21
    whole = graph.marginals(Query({}))
    assert graph.plan(Query({})).memory > 2 * budget
    peaks = []
    for _ in range(3):  # the first run imports modules, and other tests may have left threads that allocate
        tracemalloc.start()
        try:
            with spending(budget):
                split = graph.marginals(Query({}))
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert min(peaks) < budget + 2**22  # plans take some too
    assert_allclose(split.flat, whole.flat, rtol=1e-11)


def test_tables_made_again_give_the_same_reverse_pass(monkeypatch):
    graph = FactorGraph(*grid(7, 7))
    kept = graph.gradients(FINDINGS)
    monkeypatch.setattr(planner, "_REMEMBERED_CELLS", 0)
    for again, once in zip(graph.gradients(FINDINGS).tables, kept.tables, strict=True):
        assert_allclose(again, once, rtol=1e-12)


@pytest.mark.parametrize("count", [70, 130])
def test_a_hopeless_question_is_refused_and_names_sampling(count, monkeypatch):
    monkeypatch.setattr(planner, "_FIRST_PATIENCE", 1e8)
    rng = np.random.default_rng(0)
    graph = FactorGraph(
        [2] * count, [Factor(pair, rng.random((2, 2))) for pair in combinations(range(count), 2)]
    )
    with pytest.raises(TooLarge, match="--method sample-complete") as caught:
        graph.posterior({}, 0)
    assert caught.value.cost > 2**50
    plan = graph.plan(Query({}))
    assert sorted(plan.order) == list(range(count))
    assert plan.operations > 2**50


def test_long_fractions_are_refused_where_floats_are_quick():
    sizes, factors = grid(19, 19)
    with pytest.raises(TooLarge, match="floats are much quicker"):
        FactorGraph(sizes, factors, FRACTIONS).posterior({}, 0)


def test_an_answer_too_large_to_hold_is_refused():
    graph = FactorGraph([2] * 1100, [])
    with pytest.raises(TooLarge, match="fewer variables"):
        graph.joint(Query({}), range(1100))


def test_marginals_of_a_tangled_network_are_taken_a_sink_at_a_time():
    """Every pair of 50 causes has a child, so that the whole has a table of 2 ** 50 cells."""
    rng = np.random.default_rng(0)
    priors, pairs = rng.dirichlet([1, 1], 50), list(combinations(range(50), 2))
    cpds = rng.dirichlet([1, 1], (len(pairs), 2, 2))
    factors = [Factor((v,), prior, v) for v, prior in enumerate(priors)]
    factors += [Factor((*pair, 50 + i), cpds[i], 50 + i) for i, pair in enumerate(pairs)]
    found = FactorGraph([2] * len(factors), factors).marginals(Query({0: 1}))
    assert found.log_total == pytest.approx(math.log(priors[0, 1]))
    priors[0] = 0, 1
    expected = [priors[a] @ (priors[b] @ cpd) for (a, b), cpd in zip(pairs, cpds)]
    assert_allclose(found.tables(), [*priors, *expected], rtol=1e-12)
