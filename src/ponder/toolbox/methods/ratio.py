"""The ratio rule, which is the definition of conditional probability."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import divide
from ponder.core.expressions import Expr, Question, conjoin, conjuncts
from ponder.core.model import Spec
from ponder.toolbox.hypotheses import Normalisation, hypotheses_of, normalised
from ponder.toolbox.moves import Context, Move, Subgoals, evidence_of, texts


def propose(goal: Question, context: Context) -> Iterator[Move]:
    hypotheses = hypotheses_of(goal, context)
    evidence, background = evidence_of(goal, context)

    def and_evidence(proposition: Expr) -> Expr:
        return conjoin(dict.fromkeys((*conjuncts(proposition), *evidence)))

    if goal.kind == "probability":
        P = Subgoals(context, background)
        ratio = divide(P(and_evidence(goal.targets[0])), P(conjoin(evidence)))
        yield P.move(RatioRule(evidence), ratio, effort=2)
    P = Subgoals(context, background)
    terms = {hypothesis: P(and_evidence(hypothesis)) for hypothesis in hypotheses}
    yield P.move(NormalisedRatio(terms, evidence), normalised(goal, hypotheses, terms), effort=2)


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


class NormalisedRatio(Normalisation):
    """P(H | E) = P(H and E) / Σ P(h and E)"""

    name = "ratio.normalise"

    def witness(self) -> Witness:
        return {"rivals": texts(self.terms), "evidence": texts(self.evidence)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "Find the probability of each hypothesis together with the evidence, and take its share."
        return self.told(step, "Normalise", text, self.chance(step, ("hypothesis", *self.evidence)))
