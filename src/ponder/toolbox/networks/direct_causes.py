"""A prediction in a large network: cases on the direct causes of what is asked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import phrase
from ponder.core.expressions import Expr, Question, Var, names_in
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Finish, answer_from
from ponder.toolbox.networks.case_layout import Layout
from ponder.toolbox.networks.case_table import Row, Stated
from ponder.toolbox.networks.solved_tables import affordable_solutions, as_solved, concluded, effort_of, joint
from ponder.toolbox.networks.total_probability import TotalProbability

_MOST_CASES, _MOST_ON_ONE = 16, 64


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    spec, effort, free = context.spec, effort_of(goal, context), context.locate(goal).free
    asked = [name for name in names_in(*goal.targets) if name in free]
    if context.on or math.prod(len(spec[name].states) for name in asked) > _MOST_ON_ONE:
        raise NotApplicable("what is asked has too many values for a table")
    parents = dict.fromkeys(parent for name in asked for parent in spec[name].parents)
    sizes = {n: len(spec[n].states) for n in parents if n in free and n not in asked and not spec[n].hidden}
    # The parents with the fewest states are kept, and the table sums over the others.
    causes = sorted(sizes, key=sizes.__getitem__)
    while math.prod(sizes[name] for name in causes) > (_MOST_CASES if causes[1:] else _MOST_ON_ONE):
        causes.pop()
    on = tuple(Var(name) for name in free if name in causes)
    if not on or (context.forced and not _is_affordable(goal, on, context)):
        raise NotApplicable("what is asked has no unknown cause to take cases on")
    yield Finish(lambda: _predict(goal, on, context), effort + 0.25)


def _is_affordable(goal: Question, on: tuple[Expr, ...], context: Context) -> bool:
    return affordable_solutions(goal, (*on, *goal.targets), context) > 1


def _predict(goal: Question, on: tuple[Expr, ...], context: Context) -> Step:
    if not _is_affordable(goal, on, context):
        raise NotApplicable("the network is too large to solve for each case")
    rows = []
    for case, chances in joint(on, goal.targets, goal.premise, context).items():
        answer = answer_from(
            goal, ((values if values[1:] else values[0], p) for values, p in chances.items())
        )
        prior, answer = (as_solved(each, goal, context) for each in (Fraction(sum(chances.values())), answer))
        rows.append(Row(case, Stated(prior), (), Stated(answer)))
    return concluded(DirectCauses(on, (), rows, False), goal, context)


class DirectCauses(TotalProbability):
    """P(A | E) = Σ P(u | E) P(A | u, E), over the values u of the parents of A."""

    def narrate(self, step: Step, spec: Spec) -> Narration:
        premise, causes = step.question.premise, set(names_in(*self.on))
        known, asked = spec.known_values(premise), names_in(*step.question.targets)
        is_whole = len(asked) == 1 and {*causes, *known}.issuperset(spec[asked[0]].parents)
        is_read = is_whole and asked[0] not in spec.ancestors(premise.names() + names_in(*spec.observations))
        start = (
            "Take cases on ",
            phrase(*self.on, between=" and "),
            ", on which what is asked depends directly. ",
            "The answer in each case is in the model's table, and the probability of the case comes"
            if is_read and not spec.potentials
            else "The probability of each case, and the answer in it, come",
            " from summing out the other unknown variables.",
        )
        blocks, working = self.shown(Layout(self, step, spec), premise, premise)
        title = "Total expectation" if step.question.kind == "expectation" else "Total probability"
        return Narration(title, start, *blocks, working=working)
