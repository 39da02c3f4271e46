"""Enumerate cases: P(A | E) = Σ P(A | v, E) P(v | E), over exclusive and exhaustive cases v."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.derivations.formulas import add, multiply, use
from ponder.core.expressions import Expr, Question, names_in
from ponder.core.model import Joint
from ponder.errors import NotApplicable
from ponder.inference.relevance import scope_of
from ponder.limits import MAX_CASES
from ponder.toolbox.hypotheses import states_of
from ponder.toolbox.moves import Context, Move, assume

_FEW_STATES = 6
_MOST_TRIED = 2


def propose(goal: Question, context: Context) -> Iterator[Move]:
    # Cases make a joint table no simpler.
    useful = [
        n for n in pivots(goal, context) if context.forced or not isinstance(context.spec[n].cpd, Joint)
    ]
    choices = [context.on] if context.on else [(name,) for name in useful[:_MOST_TRIED]]
    if not choices:
        raise NotApplicable("no other unknown variable with a few states bears on the conclusion")
    for names in choices:
        yield split(goal, states_of(context.spec, names).propositions, context)


def pivots(goal: Question, context: Context) -> list[str]:
    """The variables worth supposing known, the best first: causes of the conclusion, then the best linked."""
    spec, locality = context.spec, context.locate(goal)
    asked = [name for name in names_in(*goal.targets) if name not in locality.known]
    causes = {parent for name in asked for parent in spec[name].parents}
    links = dict.fromkeys(locality.free, 0)
    for part in locality.parts:
        for name in links.keys() & scope_of(part):
            links[name] += 1
    most = MAX_CASES if context.forced else _FEW_STATES
    names = [
        name
        for name in locality.free
        if 1 < len(spec[name].states) <= most and not spec[name].hidden and asked != [name]
    ]
    return sorted(
        names, key=lambda n: (len(spec[n].states) > _FEW_STATES, n not in causes, n not in asked, -links[n])
    )


def split(goal: Question, cases: Sequence[Expr], context: Context) -> Move:
    """A case of probability 0 has no conditional to work out."""
    impossible = [case for case in cases if context.never(case, goal.premise)]
    possible = [case for case in cases if case not in impossible]
    goals: list[Question] = []
    for case in possible:
        supposing = goal._replace(premise=assume(goal.premise, case))
        goals += [context.trim(supposing), context.chance(case, goal.premise)]
    formula = add(*(multiply(use(place), use(place + 1)) for place in range(0, len(goals), 2)))
    witness = {"cases": list(map(str, possible)), "impossible": list(map(str, impossible))}
    return Move("cases.total", 0.4 * len(possible), tuple(goals), formula, witness)
