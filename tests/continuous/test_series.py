"""Counts that depend on one another, against sums over a grid of their values."""

import numpy as np
import pytest
from scipy import stats

import ponder

A, B, C = np.ogrid[:50, :90, :50]
SHARES = (
    "a ~ poisson(4); b ~ binomial(a, 0.5); c ~ binomial(a, 0.25)",
    stats.poisson.pmf(A, 4) * stats.binom.pmf(B, A, 0.5) * stats.binom.pmf(C, A, 0.25),
)
CHAIN = (
    "a ~ poisson(4); b ~ poisson(a + 1); c ~ binomial(b, 0.25)",
    stats.poisson.pmf(A, 4) * stats.poisson.pmf(B, A + 1) * stats.binom.pmf(C, B, 0.25),
)


@pytest.mark.parametrize(
    ("model", "question", "quantity", "given"),
    [
        (SHARES, "E(max(b, c))", np.maximum(B, C), True),
        (SHARES, "E(b * c | b > c)", B * C, B > C),
        (SHARES, "P(c + b - a > 1)", C + B - A > 1, True),
        (CHAIN, "P(c > a)", C > A, True),
        (CHAIN, "E(a | c = 2)", A, C == 2),
        (CHAIN, "P(b > a | c = 1)", B > A, C == 1),
    ],
)
def test_nested_counts_are_summed_exactly(model, question, quantity, given):
    answer, weights = ponder.parse(model[0]).ask(question), model[1] * given
    assert answer.kind == "exact"
    assert answer.value == pytest.approx((weights * quantity).sum() / weights.sum(), rel=1e-10)


def _shortfall():
    """E(max(t - n, 0)), where n is geometric from 0 and t given n is gamma(n + 1, 3.5)."""
    n = np.arange(300)
    beyond = (n + 1) / 3.5 * stats.gamma.sf(3.5 * n, n + 2) - n * stats.gamma.sf(3.5 * n, n + 1)
    return (stats.geom.pmf(n + 1, 1 / 7) * beyond).sum()


@pytest.mark.parametrize(
    ("model", "question", "truth"),
    [
        ("r ~ gamma(2, 1); n ~ poisson(r); m ~ poisson(2 * r)", "P(n > m)", (2 - 2**0.5) / 4),
        ("t ~ exponential(0.5); n ~ poisson(3 * t)", "P(n % 2 = 0)", 7 / 13),
        ("t ~ exponential(0.5); n ~ poisson(3 * t)", "E(abs(n - t))", 4 + 2 * _shortfall()),
        (
            "p ~ uniform(0, 1); n ~ poisson(6); k ~ binomial(n, p)",
            "E(min(k, 3))",
            3 - sum((3 - k) * stats.poisson.sf(k, 6) / 6 for k in range(3)),
        ),
    ],
)
def test_counts_with_a_continuous_parent_are_not_sampled(model, question, truth):
    answer = ponder.parse(model).ask(question)
    assert answer.kind != "estimate"
    assert answer.value == pytest.approx(truth, rel=1e-8)
