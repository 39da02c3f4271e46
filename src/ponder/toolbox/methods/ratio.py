"""The ratio rule: P(A | E) = P(A and E) / P(E); or by normalisation, P(X | E) = α P(X, E)."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.derivations.formulas import divide, use
from ponder.core.expressions import Expr, Question, conjoin, conjuncts
from ponder.toolbox.hypotheses import hypotheses_of, normalised
from ponder.toolbox.moves import Context, Move, evidence_of


def propose(goal: Question, context: Context) -> Iterator[Move]:
    rivals = hypotheses_of(goal, context)
    events, background = evidence_of(goal, context)

    def with_evidence(proposition: Expr) -> Question:
        return context.chance(conjoin(dict.fromkeys((*conjuncts(proposition), *events))), background)

    if goal.kind == "probability":
        goals = (with_evidence(goal.targets[0]), context.chance(conjoin(events), background))
        yield Move("ratio.rule", 2, goals, divide(use(0), use(1)), {"evidence": list(map(str, events))})
    terms = {place: use(place) for place in range(len(rivals.propositions))}
    yield Move(
        "ratio.normalise",
        2,
        tuple(map(with_evidence, rivals.propositions)),
        normalised(goal, rivals, terms),
        {"rivals": list(map(str, rivals.propositions)), "evidence": list(map(str, events))},
        {"terms": list(terms.values())},
    )
