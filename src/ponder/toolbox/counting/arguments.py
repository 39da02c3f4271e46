"""Counting: the method that tries each of the arguments about like draws on a goal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.expressions import Const, Question, conjoin, conjuncts
from ponder.core.expressions.features import Feature, features_in, tally_of
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.counting import (
    extremes,
    gaps,
    indicators,
    multisets,
    outcomes,
    overlaps,
    pairs,
    patterns,
    positions,
    sequences,
    successes,
    totals,
    trials,
)
from ponder.toolbox.counting.pools import find_pool
from ponder.toolbox.counting.readers import Reader, reader_of
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.methods import ratio
from ponder.toolbox.methods.rules import chain
from ponder.toolbox.moves import Context, Finish, Move

# By the kind of goal, from the most direct argument to the least.
_ARGUMENTS = {
    "probability": (
        sequences.in_turn,
        positions.of_extreme,
        positions.in_order,
        extremes.propose,
        successes.propose,
        indicators.first_success,
        gaps.propose,
        patterns.all_different,
        overlaps.propose,
        patterns.propose,
        multisets.propose,
        totals.propose,
        sequences.by_arrangement,
        sequences.by_paths,
    ),
    "distribution": (extremes.propose, successes.propose, indicators.first_success, totals.propose),
    "expectation": (extremes.propose, indicators.propose, indicators.first_success, successes.propose),
}
_SHORT = 1.2  # an argument that no later one would beat
_LONG = 2.2  # one that a plain list might beat
_LISTED = 3.5  # one that nothing with steps of its own would beat
_MOST_HANDS = 8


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
    if len(goal.targets) == 1:
        attempt(partial(successes.of_variable, goal, context), _SHORT)
    try:
        pool = find_pool(goal, context)
        if not (found := reader_of(context.spec, pool)).conditions and len(goal.targets) == 1:
            reader = found
            if isinstance(term := reader.term(goal.targets[0]), Const) and goal.kind == "probability":
                moves.append(Finish(partial(Step, Settled(), goal, Fraction(bool(term.value))), 0.6))
            sample = Sample(reader, term)
            for argument in _ARGUMENTS[goal.kind]:
                attempt(partial(argument, goal, sample), _SHORT)
            if goal.kind == "probability":
                attempt(partial(positions.by_place, goal, context, sample), _SHORT)
                attempt(partial(positions.by_exchange, goal, context, sample), _SHORT)
                attempt(partial(_part_by_part, goal, context, reader), _SHORT)
    except NotApplicable as reason:
        reasons.append(reason)
    if goal.kind == "expectation":
        attempt(partial(indicators.of_events, goal, context, reader), _SHORT)
    elif goal.kind == "probability":
        attempt(partial(trials.propose, goal, context), _SHORT)
    if len(goal.targets) == 1 and goal.kind != "expectation":
        attempt(partial(positions.by_any_value, goal, context), _SHORT)
    attempt(partial(outcomes.propose, goal, context, pool), _LONG)
    if goal.kind == "probability":
        attempt(partial(pairs.propose, goal, context), _LISTED)
    if pool and not reader and not context.forced:
        attempt(partial(ratio.propose, goal, context), _LONG)
    if not moves:
        raise reasons[0] if reasons else NotApplicable("no counting argument fits the question")
    yield from moves


class Settled(Rule):
    """The conclusion has the same truth in every outcome that the premise allows."""

    name = "count.settled"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration(f"It holds in {'every' if step.value else 'no'} possible outcome")


def _part_by_part(goal: Question, context: Context, reader: Reader) -> Iterator[Move]:
    """The chain rule, in an order in which it is clear what each part leaves in the deck."""
    parts, premise = conjuncts(goal.targets[0]), goal.premise
    if context.forced or len(parts) < 2:
        return
    terms = list(map(reader.term, parts))
    singles = [part for part, term in zip(parts, terms) if isinstance(term, Feature)]
    members = [feature.member for term in terms for feature in features_in(term)]
    if 0 < len(singles) < len(parts):
        if not context.never(conjoin(singles), premise):
            yield chain(goal, [conjoin(singles), conjoin(p for p in parts if p not in singles)], context)
    elif len(parts) <= _MOST_HANDS and all(map(tally_of, terms)) and len(set(members)) == len(members):
        yield chain(goal, parts, context, is_zero=context.never(goal.targets[0], premise))
