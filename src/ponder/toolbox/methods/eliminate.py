"""Variable elimination: multiply the tables that mention a variable, sum it out, and repeat."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.narration import MOST_TERMS, in_full, named, phrase
from ponder.core.documents.blocks import Block, Details
from ponder.core.documents.labels import counted
from ponder.core.expressions import Expr, Question, Var, names_in, show
from ponder.core.model import Branch, Dealt, Defined, Draw, Spec, density_of, jointly_drawn
from ponder.errors import NotApplicable, QuestionError, TooLarge
from ponder.inference.relevance import ancestry
from ponder.inference.solutions import Counted, Diagnosed, Diagrammed
from ponder.inference.world_weights import is_drawn
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.networks import block_diagrams, direct_causes, likelihood_ratios
from ponder.toolbox.networks.factors import with_factors

if TYPE_CHECKING:
    from ponder.inference.solutions import Solution
    from ponder.inference.solver import Solver

_EFFORT = 25  # any argument that a reader can follow by hand is worth more than this one


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    parts = context.locate(goal).parts
    effort = 1 if len(parts) == 1 and is_drawn(parts[0]) else _EFFORT

    def work() -> Step:
        with suppress(NotApplicable):
            return with_factors(goal, context)
        return record(goal, context.solve(goal), context.solver, context.forced)

    yield Finish(work, effort)
    # These are eliminations that a reader can follow, and they serve on a goal of any size.
    for module in () if context.forced else (block_diagrams, likelihood_ratios, direct_causes):
        with suppress(NotApplicable):
            yield from (or_by_elimination(each, goal, context) for each in module.propose(goal, context))


def or_by_elimination(finish: Finish, goal: Question, context: Context) -> Finish:
    """For a step whose work alone shows whether it is too large, or meets an expression with no value.

    A method that the user named says so. Otherwise the step is then a plain elimination.
    """

    def work() -> Step:
        try:
            return finish.work()
        except (QuestionError, NotApplicable, TooLarge) as error:
            if context.forced:
                raise NotApplicable(error.message) from None
            return record(goal, context.solve(goal), context.solver, False)

    return finish._replace(work=work)


def record(goal: Question, solution: Solution, solver: Solver, is_first: bool = True) -> Step:
    """How the solver got its solution. Only a first step needs to name what is dropped."""
    spec, asked = solver.spec, names_in(*goal.targets)
    kept, known = ancestry(spec, goal.premise, asked), spec.known_values(goal.premise)
    visible = [variable.name for variable in spec.visible]
    groups = (
        [name for name in visible if is_first and name not in kept],
        [name for name in visible if name in known],
        [name for name in visible if name in kept and name not in known],
    )
    rule: Rule = Integration(*groups)
    if spec.has_finite_draws and isinstance(solution.working, Counted):
        rule = LiftedElimination(*groups, solution.working)
    elif spec.has_finite_draws and isinstance(solution.working, Diagrammed):
        rule = DecisionDiagram(*groups, solution.working)
    elif spec.has_finite_draws and isinstance(solution.working, Diagnosed):
        rule = NoisyOrPass(*groups)
    elif spec.is_finite:
        compiled = solver.compile(goal.premise, _kept(goal))
        plan, names = compiled.plan(), compiled.names
        order = [names[number] for number in plan.order if number in names]
        rule = VariableElimination(*groups, order, plan.operations, plan.largest)
    return Step(rule, goal, solution.amount(), kind=solution.kind, interval=solution.interval)


def _kept(goal: Question) -> tuple[Expr, ...]:
    """What is left when all else is summed out. The terms of a mean are never tabulated together."""
    names = names_in(*goal.targets)
    if goal.kind == "expectation":
        return ()
    return (Var(names[0]),) if len(names) == 1 else goal.targets


@dataclass
class SolverRule(Rule):
    """A step that the solver takes whole, on the variables that are left when the others are dropped."""

    dropped: list[str]
    known: list[str]
    unknown: list[str]

    def setting_up(self) -> tuple[str, str]:
        count = counted(len(self.dropped), "variable")
        drop = f"Drop {count} on which nothing asked or given depends: {named(self.dropped)}."
        return drop * bool(self.dropped), f"Put in what is known: {named(self.known)}." * bool(self.known)


@dataclass
class VariableElimination(SolverRule):
    """P(X | e) ∝ Σ Π factors, with each sum moved as far inside the product as it can go."""

    name = "eliminate.order"
    order: list[str]
    operations: float
    largest: float

    def witness(self) -> Witness:
        return {"order": self.order}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        title, order = "Variable elimination", self.order
        if step.question.kind == "expectation":
            text = f"Sum out the others, for each term of the quantity: {named(self.unknown)}."
            return Narration(title, *self.setting_up(), text, in_full({"Dropped": self.dropped}))
        operations, cells = counted(self.operations, "operation"), counted(self.largest, "cell")
        is_compound = not set(order).isdisjoint(names_in(*step.question.targets))
        return Narration(
            title,
            *self.setting_up(),
            "Make what is asked a variable of its own, which is kept." * is_compound,
            f"Sum out {counted(len(order), 'variable')} one at a time, each from the product of the tables "
            f"that mention it: {named(order)}." * bool(order),
            "Normalise what is left." * bool(step.question.premise.findings or spec.observations),
            Details([f"That takes {operations}, and the largest table has {cells}."]),
            in_full({"Dropped": self.dropped, "Fixed": self.known, "Summed out, in order": order}),
        )


@dataclass
class LiftedElimination(SolverRule):
    """As variable elimination, where like variables are summed out together, by how many take each value."""

    name = "eliminate.counts"
    counted: Counted

    def narrate(self, step: Step, spec: Spec) -> Narration:
        pools, cases = self.counted
        sentences = [
            f"{named([spec.children[n][0] if spec[n].hidden else n for n in pool])} are dealt from one deck, "
            "so every order of the cards is equally likely."
            if isinstance(spec[pool[0]].cpd, Dealt)
            else f"{named(pool)} are independent and have one distribution."
            for pool in pools[:MOST_TERMS]
            if len(pool) > 1
        ]
        return Narration(
            "Counting",
            f"Take each case of {named(cases)} in turn." * bool(cases),
            *sentences,
            "Group the outcomes by how many of these take each value, and add up the ways in which each "
            "group can arise.",
        )


@dataclass
class DecisionDiagram(SolverRule):
    """P(f) = P(x) P(f | x) + P(not x) P(f | not x), for one event x after another."""

    name = "eliminate.diagram"
    sizes: Diagrammed

    def narrate(self, step: Step, spec: Spec) -> Narration:
        events, modules, nodes = self.sizes
        return Narration(
            "Decision diagram",
            *self.setting_up(),
            f"Write what is asked and what is given as gates over {counted(events, 'independent event')}.",
            "Work out on its own each part that shares no event with the rest, and treat it as one event."
            * bool(modules),
            "Split into the cases of one event at a time, and merge the cases that leave the same "
            "proposition. A case has the probability of its two halves, weighted by the chance of each.",
            "Divide by the probability of what is given."
            * bool(step.question.premise.findings or spec.observations),
            Details([f"That makes {counted(modules, 'independent part')} and {counted(nodes, 'case')}."]),
            in_full({"Dropped": self.dropped, "Fixed": self.known}),
        )


class NoisyOrPass(SolverRule):
    """A sum over the causes one at a time, which remembers only which positive findings are explained."""

    name = "eliminate.causes"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration(
            "Noisy-OR diagnosis",
            *self.setting_up(),
            "A finding is absent only if every cause fails to produce it, so it weighs each cause alone.",
            "Take the causes one at a time, and keep the probability of each set of the findings that are "
            "present being those explained so far. In the end all of them must be explained.",
            "Do that with what is asked and without it, and divide.",
            in_full({"Dropped": self.dropped, "Fixed": self.known}),
        )


class Integration(SolverRule):
    """As variable elimination, with an integral in place of the sum over each continuous variable."""

    name = "eliminate.blocks"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        unknown, known = self.unknown, self.known
        cpds = {name: cpd for name in (*unknown, *known) if isinstance(cpd := spec[name].cpd, (Draw, Branch))}
        drawn = [name for name in unknown if name in cpds and spec[name].kind in ("real", "point")]
        listed = [name for name in unknown if name not in drawn and not isinstance(spec[name].cpd, Defined)]
        done = step.question.premise.intervened
        read = [name for name in known if spec[name].kind in ("real", "point") and name not in done]
        how = {"exact": "in closed form", "numerical": "numerically", "estimate": "by sampling"}[step.kind]
        groups = {jointly_drawn(cpd) or (n,): _written(n, cpd) for n, cpd in cpds.items() if n not in done}
        alike = grouped_by(groups, lambda names: names if names[1:] else groups[names]).values()
        stated = [phrase(f"{named(list(chain(*own)))} ~ {groups[own[0]]}") for own in alike]
        start: list[Block] = [*self.setting_up(), *stated * (len(stated) <= MOST_TERMS // 2)]
        if step.question.kind == "density" and len(unknown) == len(cpds) == 1:
            return Narration("Density", *start, "Read off the distribution's density at that value.")
        return Narration(
            "Integrate" if drawn else "Sum",
            *start,
            f"Weigh each world by the density of the known value of {named(read)}." * bool(read),
            f"Integrate over {named(drawn)} {how}." * bool(drawn),
            f"Sum over {named(listed)}." * bool(listed),
        )


def _written(name: str, cpd: Draw | Branch) -> str:
    if isinstance(cpd, Branch):
        return f"{_written(name, cpd.then)} if {cpd.condition} else {_written(name, cpd.otherwise)}"
    if density := density_of(cpd):
        return density.text(name, cpd.parameters)
    return f"{'uniform' if cpd.family == 'point' else cpd.family}({', '.join(map(show, cpd.parameters))})"
