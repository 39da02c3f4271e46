"""Every kind of answer on random graphs, in each arithmetic, against the table of all assignments."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ponder.core.numbers.number_types import number_type
from ponder.inference.discrete.elimination import batches
from ponder.inference.discrete.factors import NO_CHILD, Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from tests.discrete.graphs import every_weight, in_floats, random_case, summed_to

SEEDS = range(60)
TINY = Fraction(1, 10**400)


class Case:
    """A random graph and query. `scale` is how much lighter the graph is than `weights` says."""

    def __init__(self, seed, arithmetic):
        self.rng = np.random.default_rng(seed)
        sizes, factors, query = random_case(seed)
        self.exact_parts = sizes, factors, query
        self.weights, self.scale, self.exact = every_weight(sizes, factors, query), 1, arithmetic == "exact"
        self.total, self.count = self.weights.sum(), self.weights.ndim
        if not self.exact:
            factors, query = in_floats(factors), query._replace(factors=in_floats(query.factors))
        if arithmetic == "wide":
            self.scale = TINY
            query = query._replace(factors=[*query.factors, Factor((), np.array(TINY, object))])
        self.graph, self.query = FactorGraph(sizes, factors, number_type(self.exact)), query

    def some(self, most):
        return self.rng.permutation(self.count)[: self.rng.integers(most + 1)].tolist()

    def check(self, found, expected):
        if self.exact:
            assert np.array_equal(found, expected)
        else:
            assert_allclose(found, np.asarray(expected, float), rtol=1e-12, atol=1e-15)

    def check_total(self, log, fraction, expected):
        assert fraction == (expected if self.exact else None)
        scale = -math.log(self.scale.denominator)
        assert log == pytest.approx(math.log(expected) + scale if expected else -math.inf, abs=1e-11)


@pytest.fixture(params=["float", "wide", "exact"])
def cases(request, kernels):
    return (Case(seed, request.param) for seed in SEEDS)


def test_joint(cases):
    for case in cases:
        targets = case.some(3)
        found = case.graph.joint(case.query, targets, logs=True)
        case.check_total(found.log_total, found.total, case.total)
        if case.total:
            expected = np.asarray(summed_to(case.weights, targets) / Fraction(case.total))
            case.check(found.table, expected)
            assert_allclose(np.exp(found.log_table), expected.astype(float), rtol=1e-12)


def test_marginals(cases):
    for case in cases:
        wanted = case.some(case.count)
        found = case.graph.marginals(case.query, wanted)
        case.check_total(found.log_total, found.total, case.total)
        for variable, table in zip(wanted, found.tables(), strict=True) if case.total else ():
            case.check(table, summed_to(case.weights, [variable]) / Fraction(case.total))


def test_maximise(cases):
    for case in cases:
        for over in (case.some(3), list(range(case.count))):
            found, weights = case.graph.maximise(case.query, over), summed_to(case.weights, over)
            case.check_total(found.log_weight, found.weight, weights.max())
            assert weights[tuple(found.states[variable] for variable in over)] == weights.max()


def test_heaviest(cases):
    for case in cases:
        for over in (case.some(3), list(range(case.count))):
            found, weights = case.graph.heaviest(case.query, over, 30), summed_to(case.weights, over)
            cells = [tuple(best.states[variable] for variable in over) for best in found]
            assert len(set(cells)) == len(cells)
            assert [weights[cell] for cell in cells] == sorted(filter(None, weights.flat), reverse=True)[:30]
            logs = [math.log(weights[cell]) - math.log(case.scale.denominator) for cell in cells]
            assert [best.log_weight for best in found] == pytest.approx(logs, abs=1e-11)


def test_gradients(cases):
    for case in (case for case in cases if case.total and case.weights.size < 500):
        sizes, factors, query = case.exact_parts
        found, kept = case.graph.gradients(case.query), case.graph.plan(case.query).kept
        for number, factor in enumerate([*factors, *query.factors]):
            expected = 0 * factor.table
            if number in kept:
                ones = [factor._replace(table=expected + 1)]
                both = [*factors, *query.factors]
                both[number : number + 1] = ones
                rest = every_weight(sizes, both[: len(factors)], query._replace(factors=both[len(factors) :]))
                expected = summed_to(rest, factor.scope) / Fraction(case.total)
            else:
                assert factor.child != NO_CHILD
            case.check(found.tables[number], expected)


def test_samples_follow_the_posterior(cases):
    for case in cases:
        draws = case.graph.sample(case.query, 3000, case.rng)
        assert (draws.log_total > -math.inf) == bool(case.total)
        if case.total:
            assert case.weights[tuple(draws.states.T)].all()
            targets = case.some(2) or [0]
            chances = (summed_to(case.weights, targets) / case.total).astype(float)
            seen = np.zeros(chances.shape)
            np.add.at(seen, tuple(draws.states.T[targets]), 1 / 3000)
            assert_allclose(seen, chances, atol=0.045)


@pytest.mark.parametrize(
    ("arithmetic", "count", "rowwise_cost"),
    [("float", 21, 1e6), ("float", 21, 1000), ("float", 3, 0), ("wide", 3, 0), ("wide", 21, 0)],
)
def test_batch(kernels, monkeypatch, arithmetic, count, rowwise_cost):
    monkeypatch.setattr(batches, "_MOST_ROWWISE_COST", rowwise_cost)
    for seed in SEEDS[:20]:
        case = Case(seed, arithmetic)
        weights, columns, targets = case.weights.astype(float), case.some(4), case.some(2)
        rows = case.rng.integers(-1, [weights.shape[v] for v in columns], (count, len(columns)), np.int32)
        times = case.rng.random(count)
        found = case.graph.batch(case.query, columns, rows, targets, counts=True, weights=times)
        counts = [np.zeros(factor.table.shape) for factor in case.graph.factors]
        for row, states in enumerate(rows):
            agreeing = weights
            for variable, state in zip(columns, states):
                agreeing = agreeing * ((state < 0) | (np.indices(weights.shape)[variable] == state))
            case.check_total(found.log_totals[row], None, agreeing.sum())
            agreeing = agreeing / (agreeing.sum() or 1)
            for target, posteriors in zip(targets, found.posteriors, strict=True):
                case.check(posteriors[row], summed_to(agreeing, [target]))
            for factor, expected in zip(case.graph.factors, counts):
                if factor.child not in case.query.cut:
                    expected += times[row] * summed_to(agreeing, factor.scope)
        for table, expected in zip(found.counts, counts, strict=True):
            case.check(table, expected)


def test_factors_that_share_a_table_are_counted_apart(kernels):
    step = np.array([[0.75, 0.25], [0.5, 0.5]])
    graph = FactorGraph(
        [2, 2, 2], [Factor((0,), np.full(2, 0.5), 0), Factor((0, 1), step, 1), Factor((1, 2), step, 2)]
    )
    _, first, second = graph.batch(Query({}), [0, 1, 2], np.array([[0, 1, -1]] * 8), counts=True).counts
    assert_allclose([first, second], [[[0, 8], [0, 0]], [[0, 0], [4, 4]]])


def test_a_sample_may_leave_out_what_no_finding_depends_on(kernels):
    step = np.array([[0.75, 0.25], [0.5, 0.5]])
    factors = [Factor((0,), np.full(2, 0.5), 0), Factor((0, 1), step, 1), Factor((1, 2), step, 2)]
    draws = FactorGraph([2, 2, 2], factors).sample(Query({1: 1}), 4000, np.random.default_rng(0), whole=False)
    assert sorted(draws.only) == [0, 1]
    assert_allclose(draws.states[:, :2].mean(axis=0), [2 / 3, 1], atol=0.03)
