"""Counting: the method that tries each of the arguments about like draws on a goal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ponder.core.expressions import Question, conjoin, conjuncts
from ponder.errors import NotApplicable
from ponder.toolbox.counting import (
    extremes,
    indicators,
    multisets,
    outcomes,
    overlaps,
    patterns,
    positions,
    sequences,
    successes,
    totals,
    trials,
    variables,
)
from ponder.toolbox.counting.pools import find_pool
from ponder.toolbox.counting.readers import Reader, reader_of
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.terms import Feature
from ponder.toolbox.methods import ratio
from ponder.toolbox.methods.rules import chain
from ponder.toolbox.moves import Context, Finish, Move

# By the kind of goal, from the most direct argument to the least.
_ARGUMENTS = {
    "probability": (
        sequences.in_turn,
        positions.of_extreme,
        extremes.propose,
        successes.propose,
        patterns.all_different,
        overlaps.propose,
        patterns.propose,
        multisets.propose,
        totals.propose,
        sequences.by_paths,
    ),
    "distribution": (extremes.propose, successes.propose),
    "expectation": (extremes.propose, indicators.propose),
}
_SHORT = 1.2  # an argument that no later one would beat
_LONG = 2.2  # one that a plain list might beat


def propose(goal: Question, context: Context) -> Iterator[Move | Finish]:
    if goal.kind == "density":
        raise NotApplicable("it counts outcomes, and this is a density")
    moves: list[Move | Finish] = []
    reasons: list[NotApplicable] = []

    def attempt(argument: Callable[[], Iterable[Move | Finish]], unless_within: float) -> None:
        if all(move.effort > unless_within for move in moves):
            try:
                moves.extend(argument())
            except NotApplicable as reason:
                reasons.append(reason)

    pool = reader = None
    if goal.kind == "probability":
        attempt(partial(variables.propose, goal, context), _SHORT)
    try:
        pool = find_pool(goal, context)
        if not (found := reader_of(context.spec, pool)).conditions and len(goal.targets) == 1:
            reader = found
            sample = Sample(reader, reader.term(goal.targets[0]))
            for argument in _ARGUMENTS[goal.kind]:
                attempt(partial(argument, goal, sample), _SHORT)
            if goal.kind == "probability":
                attempt(partial(positions.by_place, goal, context, sample), _SHORT)
                attempt(partial(_singles_first, goal, context, reader), _SHORT)
    except NotApplicable as reason:
        reasons.append(reason)
    if goal.kind == "expectation":
        attempt(partial(indicators.of_events, goal, context, reader), _SHORT)
    elif goal.kind == "probability":
        attempt(partial(trials.propose, goal, context), _SHORT)
    attempt(partial(outcomes.propose, goal, context, pool), _LONG)
    if pool and not reader and not context.forced:
        attempt(partial(ratio.propose, goal, context), _LONG)
    if not moves:
        raise reasons[0] if reasons else NotApplicable("no counting argument fits the question")
    yield from moves


def _singles_first(goal: Question, context: Context, reader: Reader) -> Iterator[Move]:
    """What is said of single draws, and then the rest given that, since it is clear what those leave in a
    deck."""
    parts = conjuncts(goal.targets[0])
    singles = [part for part in parts if isinstance(reader.term(part), Feature)]
    if (
        0 < len(singles) < len(parts)
        and not context.forced
        and not context.never(conjoin(singles), goal.premise)
    ):
        yield chain(goal, [conjoin(singles), conjoin(part for part in parts if part not in singles)], context)
