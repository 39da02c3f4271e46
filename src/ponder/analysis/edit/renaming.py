"""Other names for a model's variables and states, with every answer the same."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from ponder.core.expressions import (
    Call,
    Const,
    Expr,
    Intervention,
    Is,
    Level,
    Likelihood,
    Lookup,
    Premise,
    Question,
    State,
    Var,
    rewrite,
    show_name,
    state_label,
)
from ponder.core.model import (
    CPD,
    Branch,
    Dealt,
    Deck,
    Defined,
    Density,
    Draw,
    Joint,
    Spec,
    Table,
    Utility,
    UtilityTable,
    Variable,
    density_of,
)
from ponder.errors import ModelError
from ponder.formats.tables import as_state


class Renaming:
    """`names` and `states` are keyed by the variables' old names. `families` are renamed with all members."""

    def __init__(
        self, spec: Spec, names: Mapping[str, str], states: Mapping[str, Mapping[object, object]]
    ) -> None:
        self.spec = spec
        self.names: dict[str, str] = {}
        self.families: dict[str, str] = {}
        self.states: dict[str, dict[State, State]] = {}
        self._joints: dict[Joint, Joint] = {}
        self._decks: dict[Deck, Deck] = {}
        for old, new in names.items():
            if not isinstance(new, str) or not new.strip():
                raise ModelError(f"the new name of {old} must be a text that is not empty")
            for name in self._members(old):
                is_family = name.startswith(f"{old}[")
                self.names[name] = new + name.removeprefix(old) if is_family else new
                self.families |= {old: new} if is_family else {}
        for variable in spec.variables:
            owner, mark, number = variable.name.rpartition("#")
            if variable.hidden and owner in self.names:
                self.names[variable.name] = self.names[owner] + mark + number
        if taken := [new for new in self.names.values() if new in spec.constants]:
            raise ModelError(f"the model already has {show_name(taken[0])}")
        earlier = {new: old for old, new in names.items() if not spec.find(new)}
        for key, changes in states.items():
            if not isinstance(changes, Mapping):
                raise ModelError(f"the states of {key} need a dictionary from old name to new")
            for variable in map(spec.__getitem__, self._members(earlier.get(key, key))):
                own = {variable.states[variable.state_index(a)]: as_state(b) for a, b in changes.items()}
                # A proposition, or the result of a formula, cannot be a text in some cases only.
                is_texts = any(isinstance(state, str) for state in own.values()) and (
                    isinstance(variable.cpd, Defined) or isinstance(variable.states[0], bool)
                )
                states_now = (own.get(state, state) for state in variable.states)
                self.states[variable.name] = dict(
                    zip(variable.states, map(state_label, states_now) if is_texts else states_now)
                )

    def _members(self, name: str) -> list[str]:
        members = [v.name for v in self.spec.visible if v.name.startswith(f"{name}[")]
        return members if members and name not in self.spec.by_name else [self.spec.variable(name).name]

    def name(self, name: str) -> str:
        return self.names.get(name, name)

    def _all(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(self.name, names))

    def _states(self, name: str, states: tuple[State, ...]) -> tuple[State, ...]:
        return tuple(self.states.get(name, {}).get(state, state) for state in states)

    def _part(self, part: Expr) -> Expr | None:
        match part:
            case Is(name, states):
                return Is(self.name(name), self._states(name, states))
            case Level(name, states, levels):
                return Level(self.name(name), self._states(name, states), levels)
            case Lookup(Var(name), keys, options):
                return Lookup(Var(self.name(name)), self._states(name, keys), tuple(map(self._in, options)))
            case Var(name) if name in self.states:  # a formula goes on reading the old values
                old = self.spec[name].states
                return Lookup(Var(self.name(name)), self._states(name, old), tuple(map(Const, old)))
            case Var(name):
                return Var(self.name(name))
        return None

    def _in(self, expression: Expr) -> Expr:
        return rewrite(expression, self._part)

    def _results(self, expression: Expr, states: dict[State, State]) -> Expr:
        """The expression, giving the new states."""
        match expression:
            case Const(value) if isinstance(value, str):
                return Const(states.get(value, value))
            case Call("if", (condition, *cases)):
                return Call("if", (condition, *(self._results(case, states) for case in cases)))
            case Lookup(subject, keys, options):
                return Lookup(subject, keys, tuple(self._results(option, states) for option in options))
        return Lookup(expression, tuple(states), tuple(map(Const, states.values())))

    def _draw(self, cpd: Draw | Branch) -> Draw | Branch:
        if isinstance(cpd, Branch):
            return Branch(self._in(cpd.condition), self._draw(cpd.then), self._draw(cpd.otherwise))
        family = cpd.family
        if own := density_of(cpd):
            family = Density(own.written, own.is_proportional, self._all(own.names), own.member, own.place)
        return Draw(family, tuple(map(self._in, cpd.parameters)))

    def _cpd(self, variable: Variable) -> CPD:
        cpd, states = variable.cpd, self.states.get(variable.name)
        match cpd:
            case Table(parents, weights):
                return Table(self._all(parents), weights)
            case Defined(expression):
                return Defined(
                    self._results(self._in(expression), states) if states else self._in(expression)
                )
            case Draw() | Branch():
                if states and getattr(cpd, "family", "") != "choice":
                    raise ModelError(
                        f"the states of {show_name(variable.name)} are those of its distribution"
                    )
                return self._draw(cpd)
            case Joint():
                return self._joints.setdefault(cpd, replace(cpd, names=self._all(cpd.names)))
            case Dealt(deck, place):
                if self.states.get(deck.names[0]) != states:
                    raise ModelError(f"{show_name(variable.name)} is dealt, so all the cards need its states")
                renamed = replace(deck, names=self._all(deck.names), parents=self._all(deck.parents))
                return Dealt(self._decks.setdefault(deck, renamed), place)
        return replace(cpd, parents=self._all(cpd.parents))

    def _variable(self, variable: Variable) -> Variable:
        name = variable.name
        states, gaps = self._states(name, variable.states), self._in(variable.gaps)
        return replace(variable, name=self.name(name), states=states, cpd=self._cpd(variable), gaps=gaps)

    def _utility(self, utility: Utility) -> Utility:
        if isinstance(utility, UtilityTable):
            return replace(utility, parents=self._all(utility.parents))
        return replace(utility, expression=self._in(utility.expression))

    def premise(self, premise: Premise) -> Premise:
        return Premise(
            tuple(map(self._in, premise.findings)),
            tuple(
                Likelihood(self.name(name), self._states(name, states), weights)
                for name, states, weights in premise.likelihoods
            ),
            tuple(
                Intervention(self.name(name), self._states(name, (cast(State, value),))[0])
                for name, value in premise.interventions
            ),
        )

    def question(self, question: Question) -> Question:
        premise = self.premise(question.premise)
        return question._replace(targets=tuple(map(self._in, question.targets)), premise=premise)

    def applied(self) -> Spec:
        spec, filed = self.spec, self.spec.original.names
        names = {
            self.name(name): filed.get(name, name) for name in {*filed, *self.names} & spec.by_name.keys()
        }
        findings = spec.saved_findings.items()
        return spec.edited(
            variables=tuple(map(self._variable, spec.variables)),
            potentials=tuple(replace(factor, names=self._all(factor.names)) for factor in spec.potentials),
            observations=tuple(map(self._in, spec.observations)),
            utilities=tuple(map(self._utility, spec.utilities)),
            saved_findings={self.name(name): self._states(name, (state,))[0] for name, state in findings},
            unfilled=self._all(spec.unfilled),
            original=spec.original._replace(names=names),
            notices=(),
        )
