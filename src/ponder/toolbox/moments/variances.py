"""Chooses the argument for a variance or a covariance."""

from __future__ import annotations

from ponder.core.derivations import Step
from ponder.core.expressions import Question
from ponder.toolbox.calculations.answerer import Answerer
from ponder.toolbox.moments.definition import by_definition


def derive(question: Question, answerer: Answerer) -> Step:
    return by_definition(question, answerer)
