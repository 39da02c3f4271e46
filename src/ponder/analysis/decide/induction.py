"""Backward induction, on numbered variables.

The last choice is settled first: the utilities that it can affect are averaged given the relevant part of
what is known, and the best option's average takes their place as one new term. Each average is a query
to the engine, so the cost is that of eliminating in a strong order, and policies are never enumerated.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.analysis.decide.relevance import Relevance
from ponder.core.numbers.number_types import Scalar
from ponder.errors import TooLarge
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.discrete.factors import Factor
from ponder.limits import MAX_POLICY_CELLS

FORBIDDEN = -math.inf
_GAIN, _LOSS, _BARRED, _REST = range(4)
_TIE = 1e-13
_FEW_CELLS = 2048  # a table so small costs less than one more query
_FEW_UNKNOWN_CELLS = 8


class UtilityTerm(NamedTuple):
    """A utility for each combination of states. `last_cause` is the last turn that can affect it, or -1."""

    scope: tuple[int, ...]
    table: np.ndarray
    last_cause: int


class DecisionRule(NamedTuple):
    """How to make one choice. `utilities` has an axis for each of `knowing`, then one for the options.

    `chances` are those of the situations if the earlier choices are made at random; `most` is the utility
    of the `best` option.
    """

    choice: int
    knowing: tuple[int, ...]
    chances: np.ndarray
    utilities: np.ndarray
    best: np.ndarray
    most: np.ndarray


class InductionResult(NamedTuple):
    rules: list[DecisionRule]
    expected_utility: Scalar

    def options(self) -> np.ndarray:
        """The expected utility of committing to each option of the first choice."""
        first = self.rules[0]
        return _weighted(first.utilities, first.chances[..., None], len(first.knowing))


def _lottery(table: np.ndarray) -> tuple[np.ndarray, Scalar]:
    """A utility as the distribution of a prize, and its size. Gains and losses are kept from cancelling."""
    barred = table == FORBIDDEN
    finite = np.where(barred, 0, table)
    stake = np.abs(finite).max() or 1
    shares = finite / (Fraction(stake) if table.dtype == object else stake)
    cpd = np.empty((*table.shape, 4), dtype=table.dtype)
    cpd[..., _GAIN] = np.maximum(shares, 0)
    cpd[..., _LOSS] = np.maximum(-shares, 0)
    cpd[..., _BARRED] = barred * 1
    cpd[..., _REST] = 1 - np.abs(shares) - barred
    return cpd, stake


def _aligned(term: UtilityTerm, over: tuple[int, ...]) -> np.ndarray:
    """The table with an axis for each of `over`, of length 1 where the term does not vary."""
    axes = sorted(range(len(term.scope)), key=lambda axis: over.index(term.scope[axis]))
    lengths = dict(zip(term.scope, term.table.shape))
    return term.table.transpose(axes).reshape([lengths.get(variable, 1) for variable in over])


def _best(utilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first option that no other beats by more than rounding, and the most utility."""
    most = utilities.max(axis=-1, keepdims=True)
    least = most if utilities.dtype == object else most - _TIE * np.abs(most)
    return np.asarray((utilities >= least).argmax(axis=-1)), most[..., 0]


def _weighted(utilities: np.ndarray, chances: np.ndarray, axes: int) -> Scalar:
    """Summed over the leading axes. What is forbidden where it cannot happen does no harm."""
    return np.asarray(np.where(chances > 0, utilities, 0) * chances).sum(axis=tuple(range(axes)))


class Induction:
    """`learnt[place]` are the variables first known at a turn, and last of them its choice.

    `last_cause` gives, for each of those, the last turn that can affect it.
    """

    def __init__(
        self, compiled: CompiledQuery, learnt: Sequence[Sequence[int]], last_cause: dict[int, int]
    ) -> None:
        self.compiled, self.learnt, self.last_cause = compiled, learnt, last_cause
        self.sizes = compiled.sizes
        self.relevance = Relevance(compiled.factors, compiled.observed, learnt)
        self.rank = {variable: rank for rank, variable in enumerate(v for turn in learnt for v in turn)}

    def solve(self, terms: Sequence[UtilityTerm]) -> InductionResult:
        due: list[list[UtilityTerm]] = [[] for _ in range(len(self.learnt) + 1)]
        for term in terms:
            due[term.last_cause].append(term)
        rules = []
        for place in reversed(range(len(self.learnt))):
            rule = self._rule(place, due[place], due[-1] if place == 0 else ())
            last_cause = max((self.last_cause[variable] for variable in rule.knowing), default=-1)
            due[last_cause].append(UtilityTerm(rule.knowing, rule.most, last_cause))
            rules.append(rule)
        if not rules:
            return InductionResult([], self._expected(due[-1], ())[0][()])
        return InductionResult(rules[::-1], _weighted(rule.most, rule.chances, len(rule.knowing)))

    def _cells(self, variables: Iterable[int]) -> int:
        return math.prod([self.sizes[variable] for variable in variables])

    def _rule(
        self, place: int, affected: Sequence[UtilityTerm], others: Sequence[UtilityTerm]
    ) -> DecisionRule:
        choice = self.learnt[place][-1]
        border = self.relevance.border((v for term in affected for v in term.scope), place)
        knowing = tuple(sorted(border - {choice}, key=self.rank.__getitem__))
        over = (*knowing, choice)
        if (cells := self._cells(over)) > MAX_POLICY_CELLS:
            raise TooLarge(
                f"choice {place + 1} depends on {len(knowing)} known variables, so its policy would have"
                f" {cells:,} cells; the limit is {MAX_POLICY_CELLS:,}",
                hint="give some of them as findings, or let the choice know a summary of them",
                cost=8 * cells,
            )
        utilities, chances = self._expected(affected, over)
        best, most = _best(utilities)
        if others:
            unaffected = self._expected(others, knowing)[0]
            utilities, most = utilities + unaffected[..., None], most + unaffected
        chances = np.asarray(chances.sum(axis=-1))
        return DecisionRule(choice, knowing, chances, utilities, best, np.asarray(most))

    def _expected(self, terms: Sequence[UtilityTerm], over: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The expected sum of the terms given each combination of `over`, and each combination's chance."""
        unknown = tuple({v: None for term in terms for v in term.scope if v not in over})
        if self._cells(unknown) <= max(_FEW_UNKNOWN_CELLS, _FEW_CELLS // self._cells(over)):
            joint = self.compiled.joint((*unknown, *over)).table
            table = sum([_aligned(term, (*unknown, *over)) for term in terms], np.zeros((), joint.dtype))
            weighted = _weighted(table, joint, len(unknown))
            chances = np.asarray(joint.sum(axis=tuple(range(len(unknown)))))
        elif len(terms) > 1:
            parts = [self._expected([term], over) for term in terms]
            return np.asarray(sum(utilities for utilities, _ in parts)), parts[0][1]
        else:
            weighted, chances = self._by_lottery(terms[0], over)
        return np.asarray(weighted / np.where(chances > 0, chances, 1)), np.asarray(chances)

    def _by_lottery(self, term: UtilityTerm, over: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The term as a factor, so that the engine sums out its unknown variables in an order of its own."""
        cpd, stake = _lottery(term.table)
        prize = len(self.sizes)
        lottery = self.compiled.with_factors(Factor((*term.scope, prize), cpd, prize), sizes=cpd.shape[-1:])
        joint = lottery.joint((prize, *over)).table
        weighted = np.where(joint[_BARRED] > 0, FORBIDDEN, (joint[_GAIN] - joint[_LOSS]) * stake)
        return weighted, joint.sum(axis=0)
