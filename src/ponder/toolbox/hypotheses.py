"""Hypotheses: exclusive and exhaustive propositions, among which a normalisation shares out 1."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.formulas import Formulas, add, apply, divide, use
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.labels import Outcome
from ponder.core.documents.mathematics import Addition, Claim, Math
from ponder.core.expressions import Call, Const, Expr, Is, Question, Var, conjoin, negate
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.limits import MAX_CASES
from ponder.toolbox.moves import Context, conclusion_of

Hypotheses = dict[Expr, Outcome]  # the value that what is asked takes under each

FEW_STATES = 6


def states_of(spec: Spec, names: Sequence[str]) -> Hypotheses:
    """One proposition for each combination of the variables' states."""
    for name in names:
        if not spec[name].states:
            raise NotApplicable(f"{name} has too many values to take one by one")
    if (count := math.prod(len(spec[name].states) for name in names)) > MAX_CASES:
        raise NotApplicable(f"there would be {count:,} cases, and the limit is {MAX_CASES}")
    return {
        conjoin(Is(name, (state,)) for name, state in zip(names, row)): row if len(names) > 1 else row[0]
        for row in product(*(spec[name].states for name in names))
    }


def hypotheses_of(goal: Question, context: Context) -> Hypotheses:
    spec = context.spec
    if goal.kind == "distribution":
        names = [target.name for target in goal.targets if isinstance(target, Var)]
        if len(set(names)) < len(goal.targets):
            raise NotApplicable("it finds the distribution of distinct variables, not of expressions")
        return states_of(spec, names)
    match conclusion := conclusion_of(goal):
        case Is(name, states) | Call("not", (Is(name, states),)) if len(spec[name].states) <= FEW_STATES:
            is_denied = isinstance(conclusion, Call)
            return {each: (state in states) != is_denied for each, state in states_of(spec, [name]).items()}
    return {conclusion: True, negate(conclusion): False}


def normalised(goal: Question, hypotheses: Hypotheses, terms: Mapping[Expr, Expr]) -> Formulas:
    """Each hypothesis's term over the sum of them all. One without a term has probability 0."""
    total = add(*terms.values())
    if goal.kind == "probability":
        return divide(add(*(term for each, term in terms.items() if hypotheses[each])), total)
    return {
        outcome: divide(terms[each], total) if each in terms else Const(0)
        for each, outcome in hypotheses.items()
    }


@dataclass
class Normalisation(Rule):
    """P(H | E) is the term of H, as a share of the terms of all the hypotheses."""

    terms: Mapping[Expr, Expr]
    evidence: Sequence[Expr]

    def chance(self, step: Step, asked: Sequence[Expr | str]) -> Math:
        """`P(asked)`, given what is in the premise besides the evidence."""
        premise = step.question.premise
        rest = premise._replace(findings=tuple(f for f in premise.findings if f not in self.evidence))
        return Claim(phrase(*asked), phrase(rest) if str(rest) else None)

    def told(self, step: Step, title: str, text: str, form: Math) -> Narration:
        """`form` is what a distribution is proportional to."""
        values = [used.number for used in step.uses]
        weights, total = (
            [apply(t, values) for t in self.terms.values()],
            apply(add(*self.terms.values()), values),
        )
        rows: list[list[Inline]] = [
            [phrase(each), numeral(weight), numeral(apply(divide(use(0), use(1)), [weight, total]))]
            for each, weight in zip(self.terms, weights)
        ]
        grid = Grid(["hypothesis", form, "share"], [*rows, ["total", numeral(total), numeral(1)]], labels=1)
        if not isinstance(step.formula, Expr):
            return Narration(title, text, grid)
        whole = Addition(list(map(numeral, weights))) if len(weights) <= FEW_STATES else numeral(total)
        return Narration(
            title, text, grid, working=[numeral(apply(step.formula.operands[0], values)) / whole]
        )
