"""Bayes' rule, from diagnostic to causal: P(H | E) = P(E | H) P(H) / P(E) = α P(H) Π P(Eᵢ | H)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.derivations.formulas import divide, multiply, use
from ponder.core.expressions import Expr, Premise, Question, conjoin, names_in
from ponder.errors import NotApplicable
from ponder.inference.relevance import intervened
from ponder.toolbox.hypotheses import Hypotheses, hypotheses_of, normalised
from ponder.toolbox.moves import Context, Move, assume, evidence_of

_MOST_GROUPED = 200


def propose(goal: Question, context: Context) -> Iterator[Move]:
    rivals = hypotheses_of(goal, context)
    moves = [move for effects in _evidence(goal, context) for move in _turn(goal, rivals, effects, context)]
    if not moves:
        raise NotApplicable("the conclusion has probability 0 before any finding, so nothing follows from it")
    yield from moves


def _evidence(goal: Question, context: Context) -> list[tuple[Expr, ...]]:
    """The findings to turn round: those downstream of the conclusion, or all that are not upstream of it."""
    events, _ = evidence_of(goal, context)
    spec, asked, cut = context.spec, names_in(*goal.targets), intervened(context.spec, goal.premise)
    downstream, upstream = set(asked), spec.ancestors(asked, cut)
    for variable in spec.parents_first:
        if variable.name not in cut and not downstream.isdisjoint(variable.parents):
            downstream.add(variable.name)
    downstream -= upstream
    effects = tuple(event for event in events if not downstream.isdisjoint(names_in(event)))
    if not effects and not context.forced:
        raise NotApplicable("no finding is an effect of the conclusion")
    others = tuple(event for event in events if not upstream.issuperset(names_in(event)))
    return list(dict.fromkeys((effects, others))) if effects else [events]


def _turn(goal: Question, rivals: Hypotheses, effects: Sequence[Expr], context: Context) -> Iterator[Move]:
    kept = tuple(finding for finding in goal.premise.findings if finding not in effects)
    background = goal.premise._replace(findings=kept)
    possible = [at for at, rival in enumerate(rivals.propositions) if not context.never(rival, background)]
    if goal.kind == "probability":
        if not any(rivals.outcomes[place] for place in possible):
            return
        evidence, hypothesis = conjoin(effects), goal.targets[0]
        goals = (
            context.chance(evidence, assume(background, hypothesis)),
            context.chance(hypothesis, background),
            context.chance(evidence, background),
        )
        formula = divide(multiply(use(0), use(1)), use(2))
        # The textbook's form reads best for one finding; for several, the denominator is a chore.
        effort = 0.1 if len(effects) == 1 else 4
        yield Move("bayes.rule", effort, goals, formula, {"evidence": list(map(str, effects))})
    yield _normalise(goal, rivals, possible, [list(effects)], background, context)
    if _are_independent(effects, [assume(background, rivals.propositions[at]) for at in possible], context):
        yield _normalise(goal, rivals, possible, [[effect] for effect in effects], background, context)


def _are_independent(effects: Sequence[Expr], premises: Sequence[Premise], context: Context) -> bool:
    """Whether there are several effects, and under every hypothesis none bears on another: naive Bayes."""
    return 1 < len(effects) <= _MOST_GROUPED and not any(
        set(effects[:place])
        & set(context.chance(effect, premise.assuming(*effects[:place])).premise.findings)
        for premise in premises
        for place, effect in enumerate(effects[1:], 1)
    )


def _normalise(
    goal: Question,
    rivals: Hypotheses,
    possible: Sequence[int],
    groups: list[list[Expr]],
    background: Premise,
    context: Context,
) -> Move:
    goals: list[Question] = []
    terms = {}
    for place in possible:
        rival, start = rivals.propositions[place], len(goals)
        goals.append(context.chance(rival, background))
        goals += [context.chance(conjoin(group), assume(background, rival)) for group in groups]
        terms[place] = multiply(*map(use, range(start, len(goals))))
    witness = {
        "rivals": [str(rivals.propositions[place]) for place in possible],
        "evidence": [list(map(str, group)) for group in groups],
    }
    formula = normalised(goal, rivals, terms)
    # A run of like factors is read at a glance, so each of them costs less than it would alone.
    effort = 1.2 - 0.3 * len(possible) * (len(groups) - 1)
    return Move("bayes.normalise", effort, tuple(goals), formula, witness, {"terms": list(terms.values())})
