"""The rules for an effect in a model with unseen variables: the graph must identify it, and the formula must
give it from the seen variables alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

import numpy as np

from ponder.checker import bounds
from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import ZERO, Bounds
from ponder.checker.objections import require
from ponder.checker.outcomes import as_tabled
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.expressions import FALSE, TRUE, Premise, Question, Var, World, names_in
from ponder.core.expressions.suppositions import is_counterfactual, setting
from ponder.core.model import Choice, Defined, Table
from ponder.core.model.horizons import bounded
from ponder.core.model.parts import scope_of


class _Effect:
    """P(outcomes | do(causes), conditions), and the variables `on` which the witness rests."""

    def __init__(self, step: SavedStep, audit: Audit, on: Iterable[str]) -> None:
        self.step, self.audit, self.spec = step, audit, audit.spec
        premise, spec = step.question.premise, audit.spec
        model = audit.conditioned(premise, step.question.targets)
        weighed = (name for potential in spec.potentials for name in potential.names)
        named = {*model.asked, *premise.names(), *names_in(*model.findings), *weighed} - model.set_outside
        self.known, self.outcomes, self.conditions = (
            model.known,
            named - set(model.known),
            named & set(model.known),
        )
        self.causes = model.set_outside
        for name in sorted(self.conditions):
            if self.are_apart({name}, self.outcomes, (self.causes | self.conditions) - {name}, self.causes):
                self.conditions.remove(name)
        self.causes = self.causes & spec.ancestors(self.outcomes | self.conditions, self.causes)
        self._tables: dict[Question, JSON] = {}
        self.on = set(on)
        for name in sorted(self.outcomes | self.conditions | self.causes | self.on):
            require(not spec[name].unseen, f"no data showed {name}")

    def are_apart(
        self,
        left: set[str],
        right: set[str],
        given: set[str],
        set_: Collection[str] = (),
        mute: Collection[str] = (),
    ) -> bool:
        """By the moral graph, without the arrows into what is `set_` and out of what is `mute`."""
        links: dict[str, set[str]] = defaultdict(set)
        found = set(stack := [*left, *right, *given])
        while stack:
            name = stack.pop()
            family = {name} if name in set_ else {name} | set(scope_of(self.spec[name])).difference(mute)
            self.audit.spend(len(family) ** 2)
            for member in family:
                links[member] |= family
            stack += family - found
            found |= family
        return _reached(left, {name: linked - given for name, linked in links.items()}).isdisjoint(right)

    def may_set(self, name: str, also: set[str]) -> bool:
        """Whether seeing this condition is the same as setting it, when others are `also` set."""
        given = (self.causes | self.conditions) - {name}
        return self.are_apart({name}, self.outcomes, given, self.causes | also, {name})

    def is_unaffected(self, names: Iterable[str]) -> bool:
        return self.causes.isdisjoint(self.spec.ancestors(names))

    def value(self, formula: JSON, world: World) -> Bounds:
        """A factor after one that is 0 needs no value."""
        result = Bounds.around(1)
        for factor in formula:
            self.audit.spend(30)
            if result.is_zero():
                break
            if "sum" in factor:
                worlds = ({**world, **case} for case in self.cases(factor["sum"]))
                result *= bounds.total(self.value(factor["of"], each) for each in worlds)
            elif "divide" in factor:
                result *= self.value(factor["divide"], world) / self.value(factor["by"], world)
            else:
                asked, given = factor["probability"], factor["given"]
                require(not any(self.spec[name].unseen for name in (*asked, *given)), "a term cannot be seen")
                result *= self.chance(asked, world, self.seeing(given, world))
        return result

    def seeing(self, names: Iterable[str], world: World) -> Premise:
        return Premise(tuple(setting(name, self.spec[name].states, world[name]) for name in names))

    def cases(self, names: Collection[str]) -> list[World]:
        return [dict(zip(names, states)) for states in product(*(self.spec[name].states for name in names))]

    def chance(self, names: Collection[str], world: World, premise: Premise) -> Bounds:
        question = Question("distribution", (*map(Var, names), TRUE), premise)
        if question not in self._tables:
            require(self.audit.possible(premise), f"the formula needs the case {premise}, which never occurs")
            self._tables[question] = self.audit.solve(question)
        return self._tables[question].get((*(world[name] for name in names), True), ZERO)

    def conclude(self, formula: JSON, spare: World) -> None:
        """The formula is held against the effect in the model, where its variables have listed states."""
        step, audit, spec, outcomes = self.step, self.audit, self.spec, sorted(self.outcomes)
        names = self.outcomes | self.causes | self.conditions | self.on
        if all(spec[name].states for name in names) and not (spec.observations or spec.potentials):
            premise = self.seeing(sorted(self.conditions), self.known)
            premise = premise._replace(interventions=step.question.premise.interventions)
            for case in self.cases(outcomes):
                value = self.value(formula, {**spare, **self.known, **case})
                require(
                    value.meets(self.chance(outcomes, case, premise)), "the formula does not give the effect"
                )
        if step.uses:
            audit.expect_goals(step, [step.question])
            audit.follows(step, lambda value: value)
        else:
            require(step.question.kind in ("probability", "distribution", "expectation"), "it needs a step")
            audit.equals(step, audit.solve(as_tabled(step)))


def _reached(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    found = set(stack := list(names))
    while stack:
        stack += (fresh := links[stack.pop()] - found)
        found |= fresh
    return found


def _term(names: set[str], given: set[str]) -> JSON:
    return {"probability": sorted(names), "given": sorted(given)}


@rule("identify.back_door")
def back_door(step: SavedStep, audit: Audit) -> None:
    effect = _Effect(step, audit, step.field("on", list))
    x, y, z, w = effect.causes, effect.outcomes, effect.on, effect.conditions
    require(not z or (effect.is_unaffected(z | w) and z.isdisjoint(y | w)), "it adjusts for an effect")
    require(effect.are_apart(x, y, z | w, mute=x), "a back-door path is left open")
    effect.conclude([{"sum": sorted(z), "of": [*[_term(z, w)] * bool(z), _term(y, x | z | w)]}], {})


@rule("identify.front_door")
def front_door(step: SavedStep, audit: Audit) -> None:
    effect = _Effect(step, audit, step.field("on", list))
    x, y, m, w = effect.causes, effect.outcomes, effect.on, effect.conditions
    require(len(x) == 1 and m.isdisjoint(x | y | w) and effect.is_unaffected(w), "it has no such mediators")
    require(x.isdisjoint(audit.spec.ancestors(y, m)), "the cause acts in other ways as well")
    require(effect.are_apart(x, m, w, mute=x), "the cause and the mediators are confounded")
    require(effect.are_apart(m, y, x | w, mute=m), "the mediators and the outcome are confounded")
    inner = {"sum": sorted(x), "of": [_term(x, w), _term(y, m | x | w)]}
    effect.conclude([{"sum": sorted(m), "of": [_term(m, x | w), inner]}], {})


@rule("identify.districts")
def districts(step: SavedStep, audit: Audit) -> None:
    effect, spec, moved = _Effect(step, audit, on := step.field("on", list)), audit.spec, set[str]()
    for name in on:
        is_same = name in effect.conditions and effect.may_set(name, moved)
        require(is_same, f"seeing {name} is not the same as setting it")
        moved.add(name)
    effect.on |= _require_no_hedge(effect, moved)
    labels = step.field("spare", dict).items()
    spare = {name: spec[name].states[spec[name].index_by_label[label]] for name, label in labels}
    effect.conclude(step.field("formula", list), spare)


def require_determined(step: SavedStep, audit: Audit) -> None:
    """By whatever rule an effect is derived, it must be identified, or rest on no table that was guessed."""
    if step.is_decision or not audit.spec.unseen:
        return
    kind, targets, premise = step.question
    if kind in ("calculation", "table"):
        for used in step.uses:
            require_determined(used, audit)
        return
    if is_counterfactual(step.question) or all(audit.spec[name].is_choice for name in premise.intervened):
        return
    spec = bounded(audit.spec, names_in(*targets), premise)
    # What was set in every case had no causes in the data.
    tried = [v for v in map(spec.__getitem__, premise.intervened) if v.stated and v.gaps != FALSE]
    spec = spec.with_cpds({v.name: Table((), np.ones(len(v.states))) for v in tried}) if tried else spec
    model = (inner := Audit(spec, [step], is_thorough=True)).conditioned(premise, targets)
    named = (*model.asked, *premise.names(), *names_in(*model.findings))
    tables = (spec[name] for name in spec.ancestors(named, model.set_outside) - model.set_outside)
    learnt = [v for v in tables if not (v.stated or isinstance(v.cpd, (Defined, Choice)))]
    if set(model.asked) - set(model.known) and any(spec[n].unseen for v in learnt for n in scope_of(v)):
        effect, moved = _Effect(step, inner, ()), set[str]()
        while fresh := [name for name in sorted(effect.conditions - moved) if effect.may_set(name, moved)]:
            moved.add(fresh[0])
        _require_no_hedge(effect, moved)


def _require_no_hedge(effect: _Effect, moved: set[str]) -> set[str]:
    """No district of what the effect depends on may lie in a hedge: a larger one of its own ancestors. The
    `moved` conditions count as set. It gives the seen variables that a formula may read."""
    spec, audit = effect.spec, effect.audit
    x, y, w = effect.causes | moved, effect.outcomes, effect.conditions - moved
    every = spec.ancestors(x | y | w)
    latent = {name for name in every if spec[name].unseen or spec[name].hidden} - x - y - w
    parents = {name: set(scope_of(spec[name])) - {name} for name in every}

    def ancestors(names: set[str], within: set[str]) -> set[str]:
        return _reached(names, {name: own & (within | latent) for name, own in parents.items()}) - latent

    def district(name: str, within: set[str]) -> set[str]:
        links: dict[str, set[str]] = defaultdict(set)
        for member in within:
            for source in _reached([member], behind) - {member}:
                links[member].add(source)
                links[source].add(member)
        audit.spend(sum(map(len, links.values())))
        return _reached([name], links) - latent

    behind = {name: own & latent for name, own in parents.items()}
    needed = ancestors(y | w, every - latent - x)
    for name in needed:
        own, whole = district(name, needed), every - latent
        while whole != own:
            whole, before = district(name, ancestors(own, whole)), whole
            require(whole != before, f"the graph does not identify the effect on {name}")
    return needed.union(*(parents[name] for name in needed)) - latent
