"""The ratio rule, which is the definition of conditional probability."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import add, apply, divide, use
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid
from ponder.core.documents.labels import Outcome
from ponder.core.expressions import (
    Call,
    Expr,
    Is,
    Premise,
    Question,
    Var,
    conjoin,
    conjuncts,
    names_in,
    negate,
)
from ponder.core.model import Spec
from ponder.core.model.contradictions import unfold
from ponder.errors import NotApplicable, PonderError
from ponder.limits import MAX_CASES
from ponder.toolbox.moves import (
    FEW_STATES,
    Context,
    Move,
    Subgoals,
    conclusion_of,
    evidence_of,
    outcome_in,
    texts,
)
from ponder.toolbox.networks.case_layout import conditional
from ponder.toolbox.networks.case_table import cases_of, proposition_of

_MOST_SHARED = 60  # variables


def propose(goal: Question, context: Context) -> Iterator[Move]:
    hypotheses = _hypotheses(goal, context.spec)
    evidence, background = evidence_of(goal, context)

    def and_evidence(proposition: Expr) -> Expr:
        return conjoin(dict.fromkeys((*conjuncts(proposition), *evidence)))

    if goal.kind == "probability":
        P = Subgoals(context, background)
        is_implied = _implies(goal.targets[0], conjoin(evidence), background, context)
        both = goal.targets[0] if is_implied else and_evidence(goal.targets[0])
        rule: Rule = (NestedRatio if is_implied else RatioRule)(evidence)
        yield P.move(rule, divide(P(both), P(conjoin(evidence))), effort=2 - is_implied)
    P = Subgoals(context, background)
    terms = {hypothesis: P(and_evidence(hypothesis)) for hypothesis in hypotheses}
    whole, rule = add(*terms.values()), NormalisedRatio(evidence, list(terms))
    if goal.kind == "probability":
        yield P.move(rule, divide(add(*(terms[h] for h, holds in hypotheses.items() if holds)), whole), 2)
    else:
        yield P.move(rule, {outcome: divide(terms[h], whole) for h, outcome in hypotheses.items()}, 2)


def _hypotheses(goal: Question, spec: Spec) -> dict[Expr, Outcome]:
    """Exclusive and exhaustive propositions, with the value that what is asked takes under each."""
    if goal.kind == "distribution":
        if len({target for target in goal.targets if isinstance(target, Var)}) < len(goal.targets):
            raise NotApplicable("it finds the distribution of distinct variables, not of expressions")
        cases = cases_of(goal.targets, spec, MAX_CASES)
        return {proposition_of(goal.targets, case): case if case[1:] else case[0] for case in cases}
    match conclusion := conclusion_of(goal):
        case Is(name) | Call("not", (Is(name),)) if len(spec[name].states) <= FEW_STATES:
            return {Is(name, (state,)): outcome_in(goal, {name: state}) for state in spec[name].states}
    return {conclusion: True, negate(conclusion): False}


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


@dataclass
class NormalisedRatio(RatioRule):
    """P(H | E) = P(H and E) / Σ P(h and E)"""

    name = "ratio.normalise"
    hypotheses: list[Expr]

    def witness(self) -> Witness:
        return {"rivals": texts(self.hypotheses), **super().witness()}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = "Find the probability of each hypothesis together with the evidence, and take its share."
        weights = [used.number for used in step.uses]
        total = apply(add(*map(use, range(len(weights)))), weights)
        shares = (apply(divide(use(0), use(1)), [weight, total]) for weight in weights)
        rows = [
            [phrase(h), numeral(w), numeral(share)] for h, w, share in zip(self.hypotheses, weights, shares)
        ]
        joint = conditional(["hypothesis", *self.evidence], step.question.premise.without(self.evidence))
        grid = Grid(["hypothesis", joint, "share"], [*rows, ["total", numeral(total), numeral(1)]], labels=1)
        if not isinstance(step.formula, Expr):
            return Narration("Normalise", text, grid)
        top = numeral(apply(step.formula.operands[0], weights))
        whole = m.Addition(list(map(numeral, weights if len(weights) <= FEW_STATES else [total])))
        return Narration("Normalise", text, grid, working=[top / whole])
