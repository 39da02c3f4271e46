"""Ignore what is irrelevant: P(A | E, F) = P(A | E) when A is independent of F given E."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ponder.core.derivations.formulas import use
from ponder.core.expressions import Expr, Question, names_in
from ponder.core.model import Joint
from ponder.errors import NotApplicable
from ponder.inference.relevance import unrelated
from ponder.inference.world_weights import is_drawn
from ponder.toolbox.moves import Context, Move, split_premise

_MOST_TESTED = 8


def propose(goal: Question, context: Context) -> Iterator[Move]:
    is_trimmed, move = context.trim(goal) != goal, by_the_graph(goal, context)
    if not is_trimmed and (by_numbers := by_the_numbers(goal, context)):
        yield by_numbers
    elif is_trimmed or (context.forced and move.witness["variables"]):
        yield move
    else:
        raise NotApplicable("every finding and every variable bears on the conclusion")


def by_the_graph(goal: Question, context: Context) -> Move:
    locality, trimmed = context.locate(goal), context.trim(goal)
    kept = {*trimmed.premise.findings, *trimmed.premise.likelihoods}
    given = (*goal.premise.findings, *goal.premise.likelihoods)
    witness = {
        "findings": [str(item) for item in given if item not in kept],
        "variables": [name for name in unrelated(context.spec, locality) if name not in locality.known],
    }
    asked = names_in(*goal.targets)
    shown = {
        "known": [v.name for v in context.spec.visible if v.name in locality.known],
        "border": [v.name for v in context.spec.visible if v.name in locality.border],
        "fringe": [name for name in locality.free if name not in asked and not context.spec[name].hidden],
    }
    return Move("ignore.graph", 0.5, (trimmed,), use(0), witness, shown)


def _without(goal: Question, idle: list[Expr]) -> Question:
    kept = tuple(finding for finding in goal.premise.findings if finding not in idle)
    return goal._replace(premise=goal.premise._replace(findings=kept))


def by_the_numbers(goal: Question, context: Context) -> Move | None:
    idle = _idle_findings(goal, context)
    witness = {"findings": list(map(str, idle))}
    return Move("ignore.numbers", 1, (_without(goal, idle),), use(0), witness) if idle else None


def _idle_findings(goal: Question, context: Context) -> list[Expr]:
    """The findings whose loss leaves the answer exactly as it is, although the graph links them to it."""
    spec, locality = context.spec, context.locate(goal)
    events, _ = split_premise(goal, context)
    # A joint table has no graph to show its independences; elsewhere they are too rare to seek unasked.
    worth_a_look = context.forced or any(isinstance(spec[name].cpd, Joint) for name in locality.free)
    if (
        not worth_a_look
        or not 0 < len(events) <= _MOST_TESTED
        or any(map(is_drawn, locality.parts))
        or context.is_rounded(goal)
    ):
        return []
    idle: list[Expr] = []
    for finding in events:
        smaller = _without(goal, [*idle, finding])
        if _look_alike(context.roughly(smaller), context.roughly(goal)) and (
            context.exactly(smaller) == context.exactly(goal) is not None
        ):
            idle.append(finding)
    return idle


def _look_alike(one: Any, other: Any) -> bool:
    if isinstance(one, Mapping):
        return all(_look_alike(chance, other.get(outcome, 0)) for outcome, chance in one.items())
    return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-15)
