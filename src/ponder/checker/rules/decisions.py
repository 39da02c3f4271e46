"""The steps of a decision tree.

Each claims `EU(premise)`: the expected utility given the premise, if the choices that it leaves open are made
well. Which step must come next follows from the model alone, so nothing can be learnt too early or forgotten.
"""

from __future__ import annotations

import math
from itertools import starmap

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, Bounds, bounds_of, greatest, total
from ponder.checker.objections import Rejected, require
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import (
    Expr,
    Intervention,
    Is,
    Premise,
    Question,
    State,
    Var,
    evaluate,
    names_in,
    state_label,
)
from ponder.core.model import Spec, UtilityFormula, UtilityTable, Variable, exactly
from ponder.language import parse_premise


def _choices(spec: Spec) -> list[Variable]:
    """In the order of play: as written, except that a choice waits for those that it depends on."""
    waiting = [variable for variable in spec.variables if variable.is_choice]
    ordered = []
    while waiting:
        names = {choice.name for choice in waiting}
        ordered.append(next(choice for choice in waiting if not names & spec.ancestors(choice.parents)))
        waiting.remove(ordered[-1])
    return ordered


class _Position:
    """A node of the tree. `constraints` are the findings that speak of choices alone."""

    def __init__(self, premise: Premise, audit: Audit) -> None:
        self.premise, self.audit, self.spec = premise, audit, audit.spec
        self.choices = _choices(self.spec)
        audit.spend(20 * len(self.choices) * len(self.spec.variables))
        names = {choice.name for choice in self.choices}
        self.constraints = [finding for finding in premise.findings if names.issuperset(names_in(finding))]
        self.made = premise.intervened
        for constraint in self.constraints:
            if len(names_in(constraint)) == 1:
                (name,) = names_in(constraint)
                left = [option for option in self.spec[name].states if evaluate(constraint, {name: option})]
                if len(left) == 1:
                    self.made.setdefault(name, left[0])
        self.open = [choice for choice in self.choices if choice.name not in self.made]
        findings = tuple(finding for finding in premise.findings if finding not in self.constraints)
        # An open choice may be set anyhow, once it is plain that nothing asked or given depends on it.
        settings = self.made | {choice.name: choice.states[0] for choice in self.open}
        self.evidence = Premise(findings, premise.likelihoods, tuple(starmap(Intervention, settings.items())))
        given = [*names_in(*findings, *self.spec.observations), *(item.name for item in premise.likelihoods)]
        causes = self.spec.ancestors(given, cut=self.made)
        require(not any(c.name in causes for c in self.open), "the evidence depends on an open choice")

    def _is_seen(self, name: str) -> bool:
        seen = (f.name for f in self.premise.findings if isinstance(f, Is) and len(f.states) == 1)
        return name in self.made or name in seen

    def next(self) -> Variable | None:
        """What is seen or chosen next; None once no choice is open."""
        if not self.open:
            return None
        earlier = self.choices[: self.choices.index(self.open[0]) + 1]
        unseen = (name for choice in earlier for name in choice.parents if not self._is_seen(name))
        return self.spec[next(unseen, self.open[0].name)]

    def after(self, variable: Variable, state: State) -> Premise:
        return self.premise.assuming(Is(variable.name, (state,)))

    def chances(self, variable: Variable) -> dict[State, Bounds]:
        chances = {state: self._chance(Is(variable.name, (state,))) for state in variable.states}
        return {state: chance for state, chance in chances.items() if not chance.is_zero()}

    def _chance(self, proposition: Expr) -> Bounds:
        return bounds_of(self.audit.solve(Question("probability", (proposition,), self.evidence)))

    def _table(self, utility: UtilityTable) -> Bounds | None:
        parents = [self.spec[name] for name in utility.parents]
        question = Question("distribution", tuple(map(Var, utility.parents)), self.evidence)
        mean = ZERO
        chances = self.audit.solve(question) if parents else {(): Bounds.around(1)}
        assert isinstance(chances, dict)
        for outcome, chance in chances.items():
            states = outcome if isinstance(outcome, tuple) else [outcome]
            payoff = utility.values.item(tuple(v.states.index(state) for v, state in zip(parents, states)))
            if payoff != -math.inf:
                mean += chance * exactly(payoff)
            elif not chance.is_zero():
                return None
        return mean

    def utility(self) -> Bounds | None:
        """The expected utility once every choice is made, or None if something may happen that is not
        allowed."""
        if not all(evaluate(constraint, self.made) for constraint in self.constraints):
            return None
        means = [
            bounds_of(self.audit.solve(Question("expectation", (utility.expression,), self.evidence)))
            if isinstance(utility, UtilityFormula)
            else self._table(utility)
            for utility in self.spec.utilities
        ]
        return None if None in means else total(filter(None, means))


def _is_forbidden(premise: Premise, audit: Audit) -> bool:
    """Whether every way of going on may end in something that is not allowed."""
    position = _Position(premise, audit)
    variable = position.next()
    if variable is None:
        return position.utility() is None
    if variable.is_choice:
        return all(_is_forbidden(position.after(variable, option), audit) for option in variable.states)
    return any(_is_forbidden(position.after(variable, state), audit) for state in position.chances(variable))


def _premise(step: SavedStep, audit: Audit) -> Premise:
    if not (step.claim.startswith("EU(") and step.claim.endswith(")")):
        raise Rejected("a step of a decision must claim an expected utility, EU(...)")
    return parse_premise(step.claim[3:-1], audit.spec)


@rule("decide.choose")
def choose(step: SavedStep, audit: Audit) -> None:
    position = _Position(_premise(step, audit), audit)
    choice = position.next()
    if choice is None or not choice.is_choice:
        raise Rejected("no choice is made at this point")
    options = {position.after(choice, option): option for option in choice.states}
    compared = [_premise(branch, audit) for branch in step.uses]
    require(all(premise in options for premise in compared), f"a branch is not an option of {choice.name}")
    for premise, option in options.items():
        is_covered = premise in compared or _is_forbidden(premise, audit)
        require(is_covered, f"the option {state_label(option)} is allowed, but left out")
    audit.follows(step, lambda *values: greatest(values))


@rule("decide.average")
def average(step: SavedStep, audit: Audit) -> None:
    position = _Position(_premise(step, audit), audit)
    variable = position.next()
    if variable is None or variable.is_choice:
        raise Rejected("nothing is learnt at this point")
    chances = position.chances(variable)
    require(
        [_premise(branch, audit) for branch in step.uses] == [position.after(variable, s) for s in chances],
        f"the branches are not the possible states of {variable.name}",
    )
    audit.follows(step, lambda *values: total(p * value for p, value in zip(chances.values(), values)))


@rule("decide.utility")
def expected_utility(step: SavedStep, audit: Audit) -> None:
    position = _Position(_premise(step, audit), audit)
    require(not position.open, "a choice is still open")
    require(audit.possible(position.evidence), "the premise is impossible")
    utility = position.utility()
    if utility is None:
        raise Rejected("this may end in something that is not allowed")
    audit.equals(step, utility)
