"""A number type that Ponder has never heard of runs on the same plan and kernels."""

from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from sympy import QQ, field

from ponder.core.numbers.number_types import FRACTIONS, ExactType
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.runtime.budget import spending
from tests.discrete.graphs import grid

FORMULAS, p = field("p", QQ)


class InTermsOfP(ExactType):
    """Quotients of polynomials in p. Sizes are judged where p is 1/3."""

    zero, one = FORMULAS.zero, FORMULAS.one

    def convert(self, number):
        return FORMULAS(Fraction(number) if isinstance(number, float) else number)

    def normalised(self, weights):
        return weights / weights.sum(axis=-1, keepdims=True)

    def table(self, weights):
        return np.frompyfunc(self.convert, 1, 1)(weights)

    def divide(self, top, bottom):
        return np.frompyfunc(lambda one, other: FORMULAS(one) / other, 2, 1)(top, bottom)

    def as_ratio(self, number):
        return self.convert(number).numer, self.convert(number).denom

    def common_denominator(self, denominators):
        return reduce(lambda one, other: one.lcm(other), denominators)

    def bits(self, denominator):
        return 64 * len(denominator)

    def log(self, number):
        return FRACTIONS.log(at_a_third(number))


def at_a_third(formula):
    return Fraction(str(formula.subs(p, QQ(1, 3))))


def test_two_of_three_in_terms_of_p():
    majority = np.array([[sum(cell) >= 2, sum(cell) < 2] for cell in np.ndindex(2, 2, 2)], float)
    parts = [Factor((part,), np.array([1 - p, p]), part) for part in range(3)]
    graph = FactorGraph([2] * 4, [*parts, Factor((0, 1, 2, 3), majority.reshape([2] * 4), 3)], InTermsOfP())
    assert graph.joint(Query({}), [3]).table[0] == 3 * p**2 - 2 * p**3
    given = graph.marginals(Query({3: 0}), [0])
    assert given.total == 3 * p**2 - 2 * p**3
    assert given.flat[1] == (2 - p) / (3 - 2 * p)


@pytest.mark.parametrize("memory", [None, "60KB"])
def test_a_formula_agrees_with_fractions(memory):
    sizes, factors = grid(4, 4, states=3)
    factors = [factor._replace(table=np.ceil(factor.table * 3)) for factor in factors]
    with spending(memory):
        found, expected = (
            FactorGraph(sizes, [*factors, Factor((0,), np.array([x, 1 - x, 1 / x]))], numbers).joint(
                Query({}), [15]
            )
            for x, numbers in ((p, InTermsOfP()), (Fraction(1, 3), FRACTIONS))
        )
    assert list(map(at_a_third, found.table)) == list(expected.table)
