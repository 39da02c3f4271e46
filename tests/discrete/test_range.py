"""Weights far outside the range of floats, and models far longer than wide."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from tests.discrete.graphs import in_floats, random_case

HALVES, SIGN = np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]])


def test_trap_03_underflow_is_not_impossibility(kernels):
    rare = np.array([[3e-200, 1], [1e-200, 1]])
    graph = FactorGraph([2] * 3, [Factor((0,), HALVES, 0), Factor((0, 1), rare, 1), Factor((0, 2), rare, 2)])
    found = graph.joint(Query({1: 0, 2: 0}), [0])
    assert_allclose(found.table, [0.9, 0.1], rtol=1e-14)
    assert found.log_total == pytest.approx(math.log(5) - 400 * math.log(10), rel=1e-14)


def signs(count, through_copies):
    """A cause and its signs, which read either the cause or each their own link in a chain of its copies."""
    factors = [Factor((0,), HALVES, 0)]
    factors += [Factor((v - 1, v), np.eye(2), v) for v in range(1, count)] * through_copies
    first = count if through_copies else 1
    factors += [Factor((v * through_copies, first + v), SIGN, first + v) for v in range(count)]
    return FactorGraph([2] * len(factors), factors), range(first, first + count)


@pytest.mark.parametrize("through_copies", [False, True])
@pytest.mark.parametrize("count", [1999, 19_999])
def test_trap_05_a_cell_that_underflows_comes_back(compiled, count, through_copies):
    graph, variables = signs(count, through_copies)
    query = Query({variable: int(place > count // 2) for place, variable in enumerate(variables)})
    assert_allclose(graph.posterior(query.observed, 0), [0.9, 0.1], rtol=1e-11)
    marginals = graph.marginals(query)
    assert_allclose(marginals.tables()[: variables[0]], [[0.9, 0.1]] * variables[0], rtol=1e-11)
    assert marginals.log_total == pytest.approx(math.log(0.5) + count // 2 * math.log(0.09), rel=1e-13)
    assert graph.maximise(query).states[0] == 0
    assert_allclose(graph.gradients(query).tables[0], [1.8, 0.2], rtol=1e-11)


def test_a_posterior_too_small_for_a_float_keeps_its_logarithm(kernels):
    graph, variables = signs(400, False)
    found = graph.joint(Query(dict.fromkeys(variables, 0)), [0], logs=True)
    assert found.table.tolist() == [1, 0]
    assert_allclose(found.log_table, [0, -400 * math.log(9)], rtol=1e-13)


def test_a_vanishing_case_is_all_that_is_left(kernels):
    graph, variables = signs(800, True)
    query = Query(dict.fromkeys(variables, 0), (), [Factor((799,), np.array([0.0, 1.0]))])
    assert graph.joint(query, [0]).table.tolist() == [0, 1]
    assert graph.sample(query, 5, np.random.default_rng(0)).states[:, :800].all()


@pytest.mark.parametrize("seed", range(40))
def test_cells_from_the_least_float_to_the_greatest_agree_with_fractions(compiled, seed):
    rng = np.random.default_rng(seed)
    sizes, factors, _ = random_case(seed)
    scales = [2.0 ** rng.choice([-1070, -600, -300, 0, 300, 600, 1020], f.table.shape) for f in factors]
    factors = [Factor(f.scope, np.asarray(f.table * scale)) for f, scale in zip(in_floats(factors), scales)]
    exact, rounded = (
        FactorGraph(sizes, factors, numbers).marginals(Query({})) for numbers in (FRACTIONS, FLOATS)
    )
    assert rounded.log_total == pytest.approx(exact.log_total, rel=1e-13, abs=1e-12)
    if exact.total:
        assert_allclose(rounded.flat, exact.flat.astype(float), rtol=1e-12, atol=1e-300)


def test_a_long_exact_chain():
    step = np.array([[Fraction(3, 4), Fraction(1, 4)], [Fraction(1, 6), Fraction(5, 6)]])
    factors = [Factor((0,), step[0], 0), *(Factor((v - 1, v), step, v) for v in range(1, 300))]
    found = FactorGraph([2] * 300, factors, FRACTIONS).joint(Query({}), [299])
    assert found.table[0] == Fraction(2, 5) + Fraction(3, 5) * Fraction(7, 12) ** 300


def test_a_question_keeps_only_what_it_depends_on(compiled):
    graph, variables = signs(20_000, True)
    assert graph.plan(Query({variables[2]: 0}), [1]).kept == (0, 1, 2, variables[2])
    assert graph.plan(Query({}), [variables[-1]]).operations <= 8 * 20_001
