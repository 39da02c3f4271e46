"""Recursion along a chain: on the state of a Markov chain, or on the progress of a pattern."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.expressions import Question
from ponder.errors import NotApplicable
from ponder.toolbox.methods.eliminate import or_by_elimination
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.networks import first_occurrence, forward_backward


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    reasons = []
    for recursion in (forward_backward, first_occurrence):
        try:
            yield from (or_by_elimination(each, goal, context) for each in recursion.propose(goal, context))
        except NotApplicable as reason:
            reasons.append(reason)
    if len(reasons) > 1:
        raise reasons[0]
