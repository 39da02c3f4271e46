"""Adjustment for confounders: the effect of an intervention, from probabilities that can be observed."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import named, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Question, Var, names_in, show_name
from ponder.core.model import Joint, Spec
from ponder.errors import NotApplicable
from ponder.inference.causes.graph import CausalGraph
from ponder.toolbox.moves import Context, Move, assume
from ponder.toolbox.networks.case_layout import Layout
from ponder.toolbox.networks.case_table import Tabulator, proposition_of
from ponder.toolbox.networks.total_probability import TotalProbability

_EFFORT, _UNEXPLAINED = 1, 8


def propose(goal: Question, context: Context) -> Iterator[Move]:
    spec, premise, asked = context.spec, goal.premise, names_in(*goal.targets)
    if len(premise.interventions) != 1 or context.on or goal.kind == "density":
        raise NotApplicable("an adjustment is for one intervention")
    ((cause, value),), seen = premise.interventions, premise._replace(interventions=())
    fixed = spec.known_values(seen)
    has_more = spec.potentials or spec.observations or premise.likelihoods or len(fixed) != len(seen.findings)
    is_settable = spec[cause].states and not spec[cause].is_choice
    if has_more or not is_settable or cause in (*spec.ancestors(fixed), *asked):
        raise NotApplicable("the rest of the premise does not suit an adjustment")
    graph = CausalGraph(spec, [cause, *asked, *fixed])
    if any(isinstance(spec[name].cpd, Joint) for name in graph.parents):
        raise NotApplicable("a joint table does not say what causes what")
    path = graph.back_door([cause], asked, fixed)
    if not path or cause not in spec.ancestors(asked):
        raise NotApplicable("nothing confounds the intervention")
    observed = assume(seen, proposition_of([Var(cause)], (value,)))
    for names in _adjustment_sets(spec, graph, cause, asked, fixed):
        tabulator = Tabulator(goal, list(map(Var, names)), context)
        cases = [proposition_of(tabulator.on, case) for case in tabulator.cases]
        if all(context.never(case, seen) or context.possible(assume(observed, case)) for case in cases):
            yield tabulator.filled(partial(Adjustment, path=graph.written(path)), (), seen, observed, _EFFORT)


def effort_of_not_adjusting(goal: Question, context: Context) -> float:
    """What it costs a reader to see a confounder summed out without being told that it is one."""
    causes = context.spec.ancestors(goal.premise.intervened)
    return 0 if causes.isdisjoint(context.locate(goal).free) else _UNEXPLAINED


def _adjustment_sets(
    spec: Spec, graph: CausalGraph, cause: str, asked: Collection[str], fixed: Collection[str]
) -> set[tuple[str, ...]]:
    """The common causes, and the parents of the cause, each without the members that it does not need."""
    before = spec.ancestors([cause]) - {cause, *fixed, *asked}
    common = [v.name for v in spec.parents_first if v.name in before & set(spec.ancestors(asked, [cause]))]
    found = set()
    for names in ([name for name in spec[cause].parents if name in before], common):
        listed = [name for name in names if spec[name].states]
        if kept := graph.adjustment([cause], asked, fixed, listed):
            found.add(kept)
    return found


@dataclass
class Adjustment(TotalProbability):
    """P(y | do(x)) = Σ P(z) P(y | x, z), where z blocks each back-door path and x is no cause of z."""

    name = "cases.adjust"
    path: str

    def narrate(self, step: Step, spec: Spec) -> Narration:
        ((cause, value),), names = step.question.premise.interventions, list(names_in(*self.on))
        seen, shown = step.question.premise._replace(interventions=()), show_name(cause)
        is_one = len(names) == 1
        why: Inline = (
            f"Seeing {shown} is not the same as setting it, because of the back-door path ",
            m.Phrase(self.path),
            f". Adjust for {named(names)}: {'it blocks' if is_one else 'they block'} every such path, and "
            f"{shown} has no effect on {'it' if is_one else 'them'}. So within each case, setting ",
            phrase(setting := proposition_of([Var(cause)], (value,))),
            " has the same effect as seeing it, while the cases keep the probabilities that they had.",
        )
        blocks, working = self.shown(Layout(self, step, spec), seen, assume(seen, setting))
        return Narration("Back-door adjustment", why, *blocks, working=working)
