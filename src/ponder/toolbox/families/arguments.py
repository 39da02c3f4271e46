"""The method itself: find the distribution of the quantity that a goal is about, and read the answer off
it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ponder.core.expressions import Question
from ponder.errors import NotApplicable, PonderError
from ponder.inference.continuous.problems import Declined
from ponder.toolbox.moves import Context, Finish


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    if context.spec.has_finite_draws:
        raise NotApplicable("the model has no continuous variable, and no count without a table")
    # A model that is all tables never imports these.
    from ponder.toolbox.families import conjugates, extremes, leads, normals, series, sums, towers, waits
    from ponder.toolbox.families.answers import answered
    from ponder.toolbox.families.situations import Situation, quantity_of

    situation = Situation(goal, context)
    # Where a formula meets a number that is out of range, the solver has the error to give.
    beyond = PonderError, Declined, ArithmeticError
    for whole in (sums.settled_by_premise, waits.race):
        with suppress(*beyond):
            yield whole(situation)
            return
    with suppress(*beyond):
        yield answered(situation, conjugates.dirichlet(situation))
        return
    with suppress(*beyond):
        quantity = quantity_of(situation)
        ways = sums.named, normals.normal, conjugates.conjugate, sums.thinning, sums.splitting, leads.lead
        for way in (*ways, waits.order_of_ending, waits.winning_time, extremes.extreme, sums.squares):
            with suppress(*beyond):
                yield answered(situation, way(situation, quantity))
                return
    for whole in (towers.tower, series.comparison):
        with suppress(*beyond):
            yield whole(situation)
            return
    raise NotApplicable("no fact about named distributions gives this in closed form")
