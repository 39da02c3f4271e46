"""Recursion along a chain: on the state of a Markov chain, the progress of a pattern, or running totals."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.expressions import Question
from ponder.errors import NotApplicable
from ponder.toolbox.methods.eliminate import or_by_elimination
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.networks import first_occurrence, forward_backward, running_totals


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    reasons, recursions = [], [forward_backward.propose, first_occurrence.propose]
    recursions += [running_totals.finishes] * context.forced
    for recursion in recursions:
        try:
            yield from [or_by_elimination(each, goal, context) for each in recursion(goal, context)]
            return
        except NotApplicable as reason:
            reasons.append(reason)
    raise reasons[0]
