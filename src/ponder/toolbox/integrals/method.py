"""The method `integrate`, which pools the arguments about a few continuous variables."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ponder.core.expressions import Question
from ponder.errors import NotApplicable, PonderError
from ponder.toolbox.moves import Context, Finish, Move


def propose(goal: Question, context: Context) -> Iterator[Move | Finish]:
    if context.spec.is_finite or goal.kind == "distribution":
        raise NotApplicable("it needs a probability, a mean or a density about continuous variables")
    from ponder.inference.continuous.problems import Declined
    from ponder.toolbox.integrals import areas, iterated, uniforms
    from ponder.toolbox.integrals.settings import setting_of

    found: list[Move | Finish] = list(uniforms.by_rank(goal, context))
    with suppress(Declined):
        setting = setting_of(goal, context)
        of_uniforms = uniforms.by_spacings, uniforms.by_volumes, uniforms.by_order_statistics
        for argument in (*of_uniforms, areas.moves, iterated.moves):
            with suppress(Declined, PonderError, OverflowError):  # its numbers may be past some limit
                found = found or list(argument(setting, context))
    if not found:
        raise NotApplicable("it needs at most three variables, with boundaries that can be solved for them")
    yield from found
