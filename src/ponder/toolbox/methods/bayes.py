"""Bayes' rule, which turns a diagnostic question into causal ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import divide, multiply
from ponder.core.documents.mathematics import DOTS, Multiplication
from ponder.core.expressions import Expr, Premise, Question, conjoin, names_in
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.inference.relevance import intervened
from ponder.toolbox.hypotheses import Hypotheses, Normalisation, hypotheses_of, normalised
from ponder.toolbox.moves import Context, Move, Subgoals, assume, evidence_of, texts

_MOST_GROUPED = 200
_MOST_FACTORS_SHOWN = 5


def propose(goal: Question, context: Context) -> Iterator[Move]:
    hypotheses = hypotheses_of(goal, context)
    moves = [move for each in _evidence(goal, context) for move in _turn(goal, hypotheses, each, context)]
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


def _turn(
    goal: Question, hypotheses: Hypotheses, effects: Sequence[Expr], context: Context
) -> Iterator[Move]:
    kept = tuple(finding for finding in goal.premise.findings if finding not in effects)
    background = goal.premise._replace(findings=kept)
    possible = [hypothesis for hypothesis in hypotheses if not context.never(hypothesis, background)]

    def normalise(groups: list[Sequence[Expr]]) -> Move:
        P = Subgoals(context, background)
        terms = {H: multiply(P(H), *(P(conjoin(group), given=H) for group in groups)) for H in possible}
        # A run of like factors is read at a glance, so each of them costs less than it would alone.
        effort = 1.2 - 0.3 * len(possible) * (len(groups) - 1)
        return P.move(NormalisedBayes(terms, effects, groups), normalised(goal, hypotheses, terms), effort)

    if goal.kind == "probability":
        if not any(hypotheses[hypothesis] for hypothesis in possible):
            return
        P, E, H = Subgoals(context, background), conjoin(effects), goal.targets[0]
        # The textbook's form reads best for one finding; for several, the denominator is a chore.
        effort = 0.1 if len(effects) == 1 else 4
        yield P.move(BayesRule(effects), divide(multiply(P(E, given=H), P(H)), P(E)), effort)
    yield normalise([effects])
    if _are_independent(effects, [assume(background, hypothesis) for hypothesis in possible], context):
        yield normalise([[effect] for effect in effects])


def _are_independent(effects: Sequence[Expr], premises: Sequence[Premise], context: Context) -> bool:
    """Whether there are several effects, and under every hypothesis none bears on another: naive Bayes."""
    return 1 < len(effects) <= _MOST_GROUPED and not any(
        set(effects[:place])
        & set(context.chance(effect, premise.assuming(*effects[:place])).premise.findings)
        for premise in premises
        for place, effect in enumerate(effects[1:], 1)
    )


@dataclass
class BayesRule(Rule):
    """P(H | E) = P(E | H) P(H) / P(E)"""

    name = "bayes.rule"
    evidence: Sequence[Expr]

    def witness(self) -> Witness:
        return {"evidence": texts(self.evidence)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            "Turn the question round: the likelihood times the prior, over the probability of the evidence."
        )
        return Narration("Bayes' rule", text)


@dataclass
class NormalisedBayes(Normalisation):
    """P(H | E) = α P(H) Π P(Eᵢ | H), where the groups of findings Eᵢ are independent given H."""

    name = "bayes.normalise"
    groups: Sequence[Sequence[Expr]]

    def witness(self) -> Witness:
        return {"rivals": texts(self.terms), "evidence": list(map(texts, self.groups))}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        asked, is_naive = step.question.targets, len(self.groups) > 1
        text = "Turn the question round: weigh the prior of each hypothesis by the chance of the evidence."
        text += " Under each one the findings are independent, so their chances multiply." * is_naive
        factors = [self.chance(step, group, *asked) for group in self.groups[:_MOST_FACTORS_SHOWN]]
        form = Multiplication(
            [self.chance(step, asked), *factors, *[DOTS] * (len(factors) < len(self.groups))]
        )
        return self.told(step, "Naive Bayes" if is_naive else "Bayes' rule, normalised", text, form)
