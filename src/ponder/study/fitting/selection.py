"""Group-level model selection, in which people may differ in the strategy they use."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammaln, logsumexp, softmax, xlogy

_MOST_ROUNDS = 1_000
_DRAWS = 200_000


class Selection(NamedTuple):
    """For each strategy: its expected share of the population, and the chance that it is the commonest.

    `protected` allows for `omnibus_risk`, the chance that all strategies are in truth equally common.
    """

    share: np.ndarray
    exceedance: np.ndarray
    protected: np.ndarray
    omnibus_risk: float


def select(log_evidence: np.ndarray) -> Selection:
    """Variational Bayes over a (people, strategies) array, with a flat Dirichlet prior on the shares."""
    strategies = log_evidence.shape[1]
    counts = np.ones(strategies)
    for _ in range(_MOST_ROUNDS):
        membership = softmax(log_evidence + digamma(counts), axis=1)
        counts, before = 1 + membership.sum(axis=0), counts
        if np.allclose(counts, before, rtol=0, atol=1e-9):
            break
    free_energy = (
        np.sum(membership * log_evidence - xlogy(membership, membership))
        + gammaln(counts).sum()
        - gammaln(counts.sum())
        + gammaln(strategies)
    )
    equal_shares = np.sum(logsumexp(log_evidence, axis=1) - np.log(strategies))
    risk = float(expit(equal_shares - free_energy))
    commonest = np.random.default_rng(0).standard_gamma(counts, (_DRAWS, strategies)).argmax(axis=1)
    exceedance = np.bincount(commonest, minlength=strategies) / _DRAWS
    return Selection(counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / strategies, risk)
