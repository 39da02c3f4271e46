"""Tests of whether ratings lie farther from the norm in one condition than in another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import stats


class RankTest(NamedTuple):
    """`u` counts the pairs of trials in which the second category is the farther, ties as a half."""

    u: np.ndarray
    p_one_sided: np.ndarray
    p_two_sided: np.ndarray


class TTest(NamedTuple):
    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    t: np.ndarray
    df: np.ndarray
    p_one_sided: np.ndarray
    p_two_sided: np.ndarray


def mann_whitney(first: np.ndarray, second: np.ndarray) -> RankTest:
    """The paper's test, along the last axis, which takes every trial for an independent observation."""
    greater, two_sided = (
        stats.mannwhitneyu(first, second, alternative=side, axis=-1, method="asymptotic")
        for side in ("greater", "two-sided")
    )
    u = first.shape[-1] * second.shape[-1] - greater.statistic
    return RankTest(u, np.nan_to_num(greater.pvalue, nan=1), np.nan_to_num(two_sided.pvalue, nan=1))


def paired_test(first: np.ndarray, second: np.ndarray) -> TTest:
    """A paired t-test of people's means, along the last axis. It leaves out anyone who has a NaN."""
    differences = np.ma.masked_invalid(first - second)
    people = differences.count(axis=-1)
    variance = differences.var(axis=-1, ddof=1) / np.maximum(people, 1)
    return _t_test(
        np.ma.filled(differences.mean(axis=-1), np.nan), np.ma.filled(variance, np.nan), people - 1
    )


def crossed_test(first: np.ndarray, second: np.ndarray) -> TTest:
    """A quasi-F test, as a t, that takes both the people and the ponds for random samples.

    Each array is (..., people, ponds), with NaN for a missing rating. Every person needs a rating in both,
    and every pond a rating. The variance of the difference is that between people plus that between ponds,
    less the residual, which both contain. No component may be negative. The degrees of freedom are
    Satterthwaite's.
    """
    people = first.shape[-2]
    one, other = _decompose(first), _decompose(second)
    differences = one.person_means - other.person_means
    between_people = differences.var(axis=-1, ddof=1) / people
    between_ponds = one.pond_variance + other.pond_variance
    residual = np.minimum(
        one.residual_variance + other.residual_variance, np.minimum(between_people, between_ponds)
    )
    variance = between_people + between_ponds - residual
    uncertainty = between_people**2 / (people - 1) + sum(
        part.pond_variance**2 / (ratings.shape[-1] - 1) for part, ratings in ((one, first), (other, second))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        df = np.where(variance > 0, variance**2 / uncertainty, people - 1)
    return _t_test(differences.mean(axis=-1), variance, df)


def _t_test(difference: np.ndarray, variance: np.ndarray, df: np.ndarray) -> TTest:
    error = np.sqrt(variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(difference == 0, 0, difference / error)
    margin = stats.t.ppf(0.975, df) * error
    return TTest(
        difference,
        difference - margin,
        difference + margin,
        t,
        df,
        stats.t.sf(t, df),
        2 * stats.t.sf(abs(t), df),
    )


class _Decomposition(NamedTuple):
    """One category's mean for each person, and two estimates of the variance of its overall mean."""

    person_means: np.ndarray
    pond_variance: np.ndarray
    residual_variance: np.ndarray


def _decompose(ratings: np.ndarray) -> _Decomposition:
    people, ponds = ratings.shape[-2:]
    person_means = np.nanmean(ratings, axis=-1, keepdims=True)
    pond_effects = np.nanmean(ratings - person_means, axis=-2, keepdims=True)
    squares = np.nansum((ratings - person_means - pond_effects) ** 2, axis=(-2, -1))
    count = np.sum(~np.isnan(ratings), axis=(-2, -1))
    return _Decomposition(
        person_means[..., 0],
        pond_effects[..., 0, :].var(axis=-1, ddof=1) / ponds,
        squares / np.maximum(count - people - ponds + 1, 1) / count,
    )
