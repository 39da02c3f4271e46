"""Bayes' rule, from diagnostic to causal: P(H | E) = P(E | H) P(H) / P(E) = α P(H) Π P(Eᵢ | H)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.derivation.formulas import divide, multiply, use
from ponder.errors import NotApplicable
from ponder.logic import Expr, Premise, Question, conjoin, names_in
from ponder.methods.locality import lawless
from ponder.methods.moves import Context, Move, assume, evidence_of
from ponder.methods.partitions import Rivals, normalised, rivals_of

_MOST_GROUPED = 200


def propose(goal: Question, context: Context) -> Iterator[Move]:
    rivals = rivals_of(goal, context)
    effects, background = _effects(goal, context)
    possible = [
        place for place, rival in enumerate(rivals.propositions) if not context.never(rival, background)
    ]
    if goal.kind == "probability" and not any(rivals.outcomes[place] for place in possible):
        raise NotApplicable("the conclusion has probability 0 before any finding, so nothing follows from it")
    groups = _independent_groups(effects, [assume(background, rivals.propositions[p]) for p in possible], context)
    if goal.kind == "probability":
        evidence, hypothesis = conjoin(effects), goal.targets[0]
        goals = (
            context.chance(evidence, assume(background, hypothesis)),
            context.chance(hypothesis, background),
            context.chance(evidence, background),
        )
        formula = divide(multiply(use(0), use(1)), use(2))
        # The textbook's form reads best for one finding; for several, the denominator is a chore.
        effort = 0.5 if len(effects) == 1 else 4
        yield Move("bayes.rule", effort, goals, formula, {"evidence": list(map(str, effects))})
    yield _normalise(goal, rivals, possible, groups, background, context)


def _effects(goal: Question, context: Context) -> tuple[tuple[Expr, ...], Premise]:
    """The findings that lie downstream of the conclusion, and the rest of the premise."""
    events, _ = evidence_of(goal, context)
    spec, cut = context.spec, lawless(context.spec, goal.premise)
    downstream = set(names_in(*goal.targets))
    for variable in spec.parents_first:
        if variable.name not in cut and not downstream.isdisjoint(variable.parents):
            downstream.add(variable.name)
    downstream -= set() if context.forced else set(names_in(*goal.targets))
    effects = tuple(event for event in events if not downstream.isdisjoint(names_in(event)))
    if not effects and not context.forced:
        raise NotApplicable("no finding is an effect of the conclusion")
    effects = effects or events
    kept = tuple(finding for finding in goal.premise.findings if finding not in effects)
    return effects, goal.premise._replace(findings=kept)


def _independent_groups(
    effects: Sequence[Expr], premises: Sequence[Premise], context: Context
) -> list[list[Expr]]:
    """Each effect alone if they are independent under every hypothesis (naive Bayes), else all together."""
    if not 1 < len(effects) <= _MOST_GROUPED:
        return [list(effects)]
    for premise in premises:
        for place, effect in enumerate(effects[1:], 1):
            earlier = effects[:place]
            kept = context.chance(effect, premise.assuming(*earlier)).premise.findings
            if any(finding in kept for finding in earlier):
                return [list(effects)]
    return [[effect] for effect in effects]


def _normalise(
    goal: Question,
    rivals: Rivals,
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
    return Move("bayes.normalise", 2, tuple(goals), formula, witness, {"terms": list(terms.values())})
