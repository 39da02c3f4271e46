"""What the group says: priors that people lend one another, and model selection for the population."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammaln, logsumexp, softmax, xlogy

_PRIOR_PEOPLE = 10  # the fixed priors count as much as this many people
_ROUNDS = 50
_NEGLIGIBLE = -50  # a log likelihood ratio; anything smaller would make the arithmetic subnormal and slow
_MOST_ROUNDS = 1_000
_DRAWS = 200_000


def pooled_priors(logs: np.ndarray, priors: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each person's priors, as [person, candidate] within each strategy and as [person, style].

    With fixed priors, a group that shares an unusual m and some noise pays for that surprise once for each
    person, and is confidently assigned to a vaguer strategy. So each person's priors are the fixed ones
    updated by everyone else's posteriors (collapsed variational Bayes, for Dirichlet priors).

    `logs` is [person, candidate, style], and `priors` has the fixed prior over each strategy's candidates.
    """
    people, candidates, styles = logs.shape
    relative = np.maximum(logs - logs.max(axis=(1, 2), keepdims=True), _NEGLIGIBLE)
    likelihood = np.exp(relative, dtype=np.float32)
    strategy = np.repeat(np.arange(len(priors)), [len(prior) for prior in priors])
    membership, fixed = np.eye(len(priors))[strategy], _PRIOR_PEOPLE * np.concatenate(priors)
    uses_candidate, uses_style = np.zeros((people, candidates)), np.zeros((people, styles))
    for _ in range(_ROUNDS):
        others = _of_the_others(uses_candidate)
        same_strategy = (others @ membership)[:, strategy]
        candidate_prior = (fixed + others) / (_PRIOR_PEOPLE + same_strategy)
        style_prior = _normalised(_PRIOR_PEOPLE / styles + _of_the_others(uses_style))
        weight = candidate_prior * (1 + same_strategy)
        uses_candidate = _normalised(
            weight * (likelihood @ style_prior[..., None].astype(np.float32))[..., 0]
        )
        uses_style = _normalised(style_prior * (weight[:, None].astype(np.float32) @ likelihood)[:, 0])
    return candidate_prior, style_prior


def _of_the_others(posteriors: np.ndarray) -> np.ndarray:
    return posteriors.sum(axis=0) - posteriors


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)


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
