"""Backward induction, on numbered variables.

The last choice is settled first: the utilities that it can affect are averaged given the relevant part of
what is known, and the best option's average takes their place as one new term. Each average is a query
to the engine, so the cost is that of eliminating in a strong order, and policies are never enumerated.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ponder.decide.limits import MOST_POLICY_CELLS
from ponder.decide.relevance import Relevance
from ponder.engine.factors import Factor, Query
from ponder.engine.graph import FactorGraph
from ponder.errors import TooLarge

FORBIDDEN = -math.inf
_GAIN, _LOSS, _BARRED, _REST = range(4)
_TIE = 1e-13


class Term(NamedTuple):
    """A utility for each combination of states. `last_cause` is the last turn that can affect it, or -1."""

    scope: tuple[int, ...]
    table: np.ndarray
    last_cause: int


class Rule(NamedTuple):
    """How to make one choice. `utilities` has an axis for each of `knowing`, then one for the options."""

    choice: int
    knowing: tuple[int, ...]
    utilities: np.ndarray
    best: np.ndarray


class Solved(NamedTuple):
    """`options` has the expected utility of committing to each option of the first choice."""

    rules: list[Rule]
    expected_utility: Any
    options: np.ndarray


def _lottery(table: np.ndarray) -> tuple[np.ndarray, Any]:
    """A utility as the law of a prize, and the prize's size. Gains and losses stay apart, so none cancel."""
    barred = table == FORBIDDEN
    finite = np.where(barred, 0, table)
    stake = np.abs(finite).max() or 1
    shares = finite / (Fraction(stake) if table.dtype == object else stake)
    law = np.empty((*table.shape, 4), dtype=table.dtype)
    law[..., _GAIN] = np.maximum(shares, 0)
    law[..., _LOSS] = np.maximum(-shares, 0)
    law[..., _BARRED] = barred * 1
    law[..., _REST] = 1 - np.abs(shares) - barred
    return law, stake


def _aligned(term: Term, over: tuple[int, ...]) -> np.ndarray:
    """The table with an axis for each of `over`, of length 1 where the term does not vary."""
    axes = sorted(range(len(term.scope)), key=lambda axis: over.index(term.scope[axis]))
    lengths = dict(zip(term.scope, term.table.shape))
    return term.table.transpose(axes).reshape([lengths.get(variable, 1) for variable in over])


def _best(utilities: np.ndarray) -> np.ndarray:
    """The first option that no other beats by more than rounding."""
    most = utilities.max(axis=-1, keepdims=True)
    least = most if utilities.dtype == object else most - _TIE * np.abs(most)
    return np.asarray((utilities >= least).argmax(axis=-1))


def _mean(utilities: np.ndarray, chances: np.ndarray) -> Any:
    """Over the leading axes. What is forbidden where it cannot happen does no harm."""
    possible = chances > 0
    return (utilities[possible].T * chances[possible]).sum(axis=-1)


class Induction:
    """`learnt[place]` are the variables first known at a turn, and last of them its choice.

    `last_cause` gives, for each of those, the last turn that can affect it.
    """

    def __init__(
        self, graph: FactorGraph, query: Query, learnt: Sequence[Sequence[int]], last_cause: dict[int, int]
    ) -> None:
        self.graph, self.query, self.learnt, self.last_cause = graph, query, learnt, last_cause
        self.sizes = [*graph.sizes, *query.sizes]
        self.relevance = Relevance(graph.factors, query, learnt)
        self.rank = {variable: rank for rank, variable in enumerate(v for turn in learnt for v in turn)}

    def solve(self, terms: Sequence[Term], exact: bool) -> Solved:
        due: list[list[Term]] = [[] for _ in range(len(self.learnt) + 1)]
        for term in terms:
            due[term.last_cause].append(term)
        zero = np.array(Fraction(0) if exact else 0.0)
        rules = []
        for place in reversed(range(len(self.learnt))):
            rule = self._rule(place, due[place], due[-1] if place == 0 else (), zero)
            last_cause = max((self.last_cause[variable] for variable in rule.knowing), default=-1)
            due[last_cause].append(Term(rule.knowing, _chosen(rule), last_cause))
            rules.append(rule)
        if not rules:
            return Solved([], self._expected(due[-1], (), (), zero)[()], np.empty(0))
        first = rules[-1]
        chances = self.graph.joint(self.query, first.knowing).table if first.knowing else np.array(1)
        return Solved(rules[::-1], _mean(_chosen(first), chances), _mean(first.utilities, chances))

    def _rule(self, place: int, affected: Sequence[Term], others: Sequence[Term], zero: np.ndarray) -> Rule:
        choice = self.learnt[place][-1]
        border, idle = self.relevance.border((v for term in affected for v in term.scope), place)
        knowing = tuple(sorted(border - {choice}, key=self.rank.__getitem__))
        over = (*knowing, choice)
        if (cells := math.prod(self.sizes[variable] for variable in over)) > MOST_POLICY_CELLS:
            raise TooLarge(
                f"choice {place + 1} depends on {len(knowing)} known variables, so its policy would have"
                f" {cells:,} cells; the limit is {MOST_POLICY_CELLS:,}",
                hint="give some of them as findings, or let the choice know a summary of them",
                cost=8 * cells,
            )
        utilities = self._expected(affected, over, tuple(idle), zero)
        best = _best(utilities)
        if others:
            utilities = utilities + self._expected(others, knowing, (), zero)[..., None]
        return Rule(choice, knowing, utilities, best)

    def _expected(
        self, terms: Sequence[Term], over: tuple[int, ...], idle: tuple[int, ...], zero: np.ndarray
    ) -> np.ndarray:
        """The expected sum of the terms given each combination of `over`. The laws of `idle` are left out."""
        total = np.full([self.sizes[variable] for variable in over], zero)
        for term in terms:
            is_known = all(variable in over for variable in term.scope)
            total += _aligned(term, over) if is_known else self._averaged(term, over, idle)
        return total

    def _averaged(self, term: Term, over: tuple[int, ...], idle: tuple[int, ...]) -> np.ndarray:
        law, stake = _lottery(term.table)
        prize, query = len(self.sizes), self.query
        factors = [*query.factors, Factor((*term.scope, prize), law, prize)]
        cut = [*query.cut, *(variable for variable in idle if variable < len(self.graph.sizes))]
        joint = self.graph.joint(Query(query.observed, [*query.sizes, 4], factors, cut), (*over, prize)).table
        chance = joint.sum(axis=-1)
        average = (joint[..., _GAIN] - joint[..., _LOSS]) / np.where(chance > 0, chance, 1) * stake
        return np.where(joint[..., _BARRED] > 0, FORBIDDEN, average)


def _chosen(rule: Rule) -> np.ndarray:
    return np.take_along_axis(rule.utilities, rule.best[..., None], axis=-1)[..., 0]
