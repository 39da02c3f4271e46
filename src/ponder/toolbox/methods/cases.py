"""Reasoning by cases, which is the law of total probability."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import add, multiply
from ponder.core.derivations.narration import phrase
from ponder.core.documents.labels import counted
from ponder.core.expressions import Expr, Question, names_in
from ponder.core.model import Joint, Spec
from ponder.errors import NotApplicable
from ponder.inference.relevance import scope_of
from ponder.limits import MAX_CASES
from ponder.toolbox.hypotheses import FEW_STATES, states_of
from ponder.toolbox.moves import Context, Move, Subgoals, assume, texts

_MOST_TRIED = 2


def propose(goal: Question, context: Context) -> Iterator[Move]:
    # Cases make a joint table no simpler.
    useful = [
        n for n in candidates(goal, context) if context.forced or not isinstance(context.spec[n].cpd, Joint)
    ]
    choices = [context.on] if context.on else [(name,) for name in useful[:_MOST_TRIED]]
    if not choices:
        raise NotApplicable("no other unknown variable with a few states bears on the conclusion")
    for names in choices:
        yield _split(goal, list(states_of(context.spec, names)), context)


def candidates(goal: Question, context: Context) -> list[str]:
    """The variables to split on, the best first: parents of the conclusion, then those in most factors."""
    spec, locality = context.spec, context.locate(goal)
    asked = [name for name in names_in(*goal.targets) if name not in locality.known]
    causes = {parent for name in asked for parent in spec[name].parents}
    links = dict.fromkeys(locality.free, 0)
    for part in locality.parts:
        for name in links.keys() & scope_of(part):
            links[name] += 1
    most = MAX_CASES if context.forced else FEW_STATES
    names = [
        name
        for name in locality.free
        if 1 < len(spec[name].states) <= most and not spec[name].hidden and asked != [name]
    ]
    return sorted(
        names, key=lambda n: (len(spec[n].states) > FEW_STATES, n not in causes, n not in asked, -links[n])
    )


def _split(goal: Question, cases: Sequence[Expr], context: Context) -> Move:
    """A case of probability 0 has no conditional to work out."""
    impossible = [case for case in cases if context.never(case, goal.premise)]
    possible = [case for case in cases if case not in impossible]
    P = Subgoals(context, goal.premise)
    terms = [multiply(P.value_of(goal._replace(premise=assume(goal.premise, c))), P(c)) for c in possible]
    return P.move(TotalProbability(possible, impossible), add(*terms), effort=0.4 * len(possible))


@dataclass
class TotalProbability(Rule):
    """P(A | E) = Σ P(A | v, E) P(v | E), over exclusive and exhaustive cases v."""

    name = "cases.total"
    cases: list[Expr]
    impossible: list[Expr]

    def witness(self) -> Witness:
        return {"cases": texts(self.cases), "impossible": texts(self.impossible)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        cases, impossible = (phrase(*each, between="; ", most=300) for each in (self.cases, self.impossible))
        start = f"Exactly one of {counted(len(self.cases), 'case')} holds: "
        ruled_out = (" The premise rules out ", impossible, ".") * bool(self.impossible)
        return Narration("Cases", (start, cases, ". Weigh the answer in each by its probability.", ruled_out))
