"""Lets people inform one another's priors.

With fixed priors, a group that shares an unusual m and some noise pays for that surprise once for each
person, and is confidently given to a vaguer rival. So each person's priors over parameters and styles are
the fixed ones updated by everyone else's posteriors (collapsed variational Bayes, for Dirichlet priors).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_PRIOR_PEOPLE = 10  # the fixed priors count as much as this many people
_ROUNDS = 50
_NEGLIGIBLE = -50  # a log likelihood ratio; anything smaller would make the arithmetic subnormal and slow


def pooled_priors(logs: np.ndarray, priors: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each person's priors, as [person, candidate] within each strategy and as [person, style].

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
        colleagues = (others @ membership)[:, strategy]
        candidate_prior = (fixed + others) / (_PRIOR_PEOPLE + colleagues)
        style_prior = _normalised(_PRIOR_PEOPLE / styles + _of_the_others(uses_style))
        weight = candidate_prior * (1 + colleagues)
        uses_candidate = _normalised(
            weight * (likelihood @ style_prior[..., None].astype(np.float32))[..., 0]
        )
        uses_style = _normalised(style_prior * (weight[:, None].astype(np.float32) @ likelihood)[:, 0])
    return candidate_prior, style_prior


def _of_the_others(posteriors: np.ndarray) -> np.ndarray:
    return posteriors.sum(axis=0) - posteriors


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
