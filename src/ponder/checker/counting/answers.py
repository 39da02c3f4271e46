"""The checker's own answer to a question about like draws."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from typing import Any

from ponder.checker.context import CheckContext
from ponder.checker.counting.draws import Draws, UrnTranslation
from ponder.checker.counting.enumeration import weights_of
from ponder.checker.counting.statistics import Weights, statistic
from ponder.checker.counting.urns import Urn
from ponder.checker.objections import Unchecked
from ponder.core.expressions import TRUE, Const, Question
from ponder.core.expressions.features import statistic_of, value_at
from ponder.errors import PonderError


def counted(question: Question, context: CheckContext) -> Weights | None:
    """None if it cannot be counted, as where a part has no value in some outcome that may not come up."""
    if len(question.targets) == 1:
        with suppress(Unchecked, PonderError, ArithmeticError):
            draws = Draws(translation_of(question, context), question.targets[0])
            return outcome_weights(draws, question.kind)
    return None


def translation_of(question: Question, context: CheckContext) -> UrnTranslation:
    return UrnTranslation(Urn(context.conditioned(question.premise, question.targets), context.spend))


def outcome_weights(draws: Draws, kind: str) -> Weights:
    """Of each value of the term."""
    term, condition, part = draws.term, draws.condition, statistic_of(draws.term)
    if isinstance(term, Const):
        return {term.value: 1}
    if condition == TRUE and (found := statistic(draws, part)) is not None:
        weights: dict[Any, int | Fraction] = {}
        for value, ways in found.items():
            if ways:
                result = value_at(term, part, value)
                weights[result] = weights.get(result, 0) + ways
        return weights
    if kind != "probability" or condition != TRUE:
        return weights_of(draws, term, condition)
    favourable = sum(weights_of(draws, TRUE, term).values())
    return {True: favourable, False: draws.ways(sum(draws.weights), len(draws.draws)) - favourable}
