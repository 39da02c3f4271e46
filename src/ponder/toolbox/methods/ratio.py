"""The ratio rule, which is the definition of conditional probability."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import divide
from ponder.core.expressions import Expr, Premise, Question, conjoin, conjuncts, names_in, negate
from ponder.core.model import Spec
from ponder.core.model.contradictions import unfold
from ponder.errors import PonderError
from ponder.toolbox.hypotheses import Normalisation, hypotheses_of, normalised
from ponder.toolbox.moves import Context, Move, Subgoals, evidence_of, texts

_MOST_SHARED = 60  # variables


def propose(goal: Question, context: Context) -> Iterator[Move]:
    hypotheses = hypotheses_of(goal, context)
    evidence, background = evidence_of(goal, context)

    def and_evidence(proposition: Expr) -> Expr:
        return conjoin(dict.fromkeys((*conjuncts(proposition), *evidence)))

    if goal.kind == "probability":
        P = Subgoals(context, background)
        is_implied = _implies(goal.targets[0], conjoin(evidence), background, context)
        both = goal.targets[0] if is_implied else and_evidence(goal.targets[0])
        rule = (NestedRatio if is_implied else RatioRule)(evidence)
        yield P.move(rule, divide(P(both), P(conjoin(evidence))), effort=2 - is_implied)
    P = Subgoals(context, background)
    terms = {hypothesis: P(and_evidence(hypothesis)) for hypothesis in hypotheses}
    yield P.move(NormalisedRatio(terms, evidence), normalised(goal, hypotheses, terms), effort=2)


def _implies(conclusion: Expr, evidence: Expr, premise: Premise, context: Context) -> bool:
    """It is looked for only where the two speak of the same variables, and are cheap to weigh."""
    spec, exception = context.spec, conjoin([conclusion, negate(evidence)])
    ones, others = (set(names_in(unfold(spec, each, premise))) for each in (conclusion, evidence))
    is_listed = all(spec[name].states for name in spec.ancestors([*others, *premise.names()]))
    if not is_listed or not ones <= others or len(others) > _MOST_SHARED:
        return False
    with suppress(PonderError):
        return context.never(exception, premise)
    return False


@dataclass
class RatioRule(Rule):
    """P(A | E) = P(A and E) / P(E)"""

    name = "ratio.rule"
    evidence: tuple[Expr, ...]

    def witness(self) -> Witness:
        return {"evidence": texts(self.evidence)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "The share of the premise's probability in which the conclusion holds too."
        return Narration("Ratio rule", text)


class NestedRatio(RatioRule):
    """P(A | E) = P(A) / P(E), where A implies E."""

    name = "ratio.nested"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "The conclusion implies the premise, so both hold exactly when the conclusion does."
        return Narration("Ratio rule", text)


class NormalisedRatio(Normalisation):
    """P(H | E) = P(H and E) / Σ P(h and E)"""

    name = "ratio.normalise"

    def witness(self) -> Witness:
        return {"rivals": texts(self.terms), "evidence": texts(self.evidence)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "Find the probability of each hypothesis together with the evidence, and take its share."
        return self.told(step, "Normalise", text, self.chance(step, ("hypothesis", *self.evidence)))
