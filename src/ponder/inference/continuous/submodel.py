"""The part of a model that a question needs, sorted into what stays finite and what is integrated out."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import (
    TRUE,
    Call,
    Const,
    Expr,
    Likelihood,
    Lookup,
    Number,
    Premise,
    State,
    Var,
    conjuncts,
    names_in,
)
from ponder.core.expressions.polynomials import Formula, in_powers
from ponder.core.expressions.rewriting import substitute
from ponder.core.model import (
    Branch,
    Choice,
    Dealt,
    Defined,
    Density,
    Draw,
    Free,
    Joint,
    Spec,
    Table,
    Variable,
    density_of,
    jointly_drawn,
)
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.weights import Weight, exact_or_log
from ponder.errors import QuestionError
from ponder.inference.continuous.densities import weighted
from ponder.inference.continuous.observations import Observed
from ponder.inference.continuous.problems import CPD, Reading, centred, draws_of, mapped_cpd

_MOST_LISTED_STATES = 128
_DEEPEST = 40
_MOST_WRITTEN_OUT = 200_000
_MOST_REPEATED, _FREE_REPEATS = 3_000, 4  # every copy of a part is worked out anew for each sample


def _distinct_parts(expression: Expr) -> int:
    seen, level = {expression}, {expression}
    while level := {operand for part in level for operand in part.operands} - seen:
        seen |= level
    return len(seen)


def _greatest(size: Expr) -> Number:
    return size.number if type(size) is Const else math.inf


class ReductionRequest(NamedTuple):
    """`premise` includes any standing observations. `kept` variables must stay finite and keep their names.

    Without targets or kept variables, what is wanted is the premise's weight. `probe` is the `x = value` of a
    density, which is treated as a reading. `as_densities` is explained at `Observed`.
    """

    premise: Premise
    targets: Sequence[Expr] = ()
    is_expectation: bool = False
    kept: Sequence[str] = ()
    probe: Expr | None = None
    as_densities: bool = False
    is_hasty: bool = False  # decline rather than sample, or go through many cases


class Survey:
    """What holds of a model whatever is asked."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.finite: set[str] = set()  # the variables on which nothing continuous bears
        for variable in spec.parents_first:
            if not isinstance(variable.cpd, (Draw, Branch)) and self.finite.issuperset(variable.parents):
                self.finite.add(variable.name)
        self.choices = [variable.name for variable in spec.variables if isinstance(variable.cpd, Choice)]

    @cached_property
    def place(self) -> dict[str, int]:
        return {variable.name: place for place, variable in enumerate(self.spec.parents_first)}


class Submodel:
    """The `inner` variables are integrated out. The `outer` ones stay finite, though they may be defined by
    inner ones.

    Inner definitions are written out in `values`, which also has each value that is known. Finite variables
    that are `absorbed` become inner.
    """

    def __init__(self, survey: Survey, request: ReductionRequest, absorbed: Collection[str] = ()) -> None:
        premise, targets, self.is_expectation, kept, probe, as_densities, _ = request
        self.spec, self.absorbed = survey.spec, absorbed
        self.observed = Observed(survey.spec, premise, survey.finite, as_densities)
        named = [*kept, *premise.names(), *names_in(*targets, probe or TRUE)]
        named += [name for potential in survey.spec.potentials for name in potential.names]
        self.relevant = survey.spec.ancestors(named, [*self.observed.done, *survey.choices])
        self._order = sorted(self.relevant, key=survey.place.__getitem__)
        self.scale: Weight = 1
        self._sort()
        if isinstance(probe, Call):
            self._probe(*probe.args)
            self._sort()
        self.targets = [self._written_out(target) for target in targets]
        findings = (*self._supports, *map(self._written_out, self.observed.findings))
        self.findings = [part for found in findings for part in conjuncts(found)]
        self.interventions = tuple(done for done in premise.interventions if done.name in self.outer)
        self.likelihoods = tuple(item for item in premise.likelihoods if item.name in self.outer)
        for likelihood in premise.likelihoods:
            if likelihood.name not in self.outer:
                self._read_likelihood(likelihood)

    def _sort(self) -> None:
        self.outer: dict[str, Variable] = {}
        self.inner: dict[str, CPD] = {}
        self.readings: list[Reading] = []
        self._supports: list[Expr] = []
        self.known = self.observed.known
        self.values: dict[str, Expr] = {name: Const(value) for name, value in self.known.items()}
        self._measures: dict[Expr, tuple[int, int]] = {}
        self._room, self._repeat_room = _MOST_WRITTEN_OUT, _MOST_REPEATED
        for name in self._order:
            variable = self.spec[name]
            cpd = self.observed.mixed.get(name, variable.cpd)
            is_reached = name in self.absorbed or not all(parent in self.outer for parent in cpd.parents)
            if self.observed.done and name not in self.observed.done and density_of(cpd):
                from ponder.inference.continuous.normalisers import check_as_set

                check_as_set(name, mapped_cpd(cpd, self._put))
            if isinstance(cpd, Choice):
                self.outer[name] = replace(variable, cpd=Choice())
            elif any(n in self.relevant and n not in self.observed.done for n in jointly_drawn(cpd)):
                self._add_member(name, mapped_cpd(cpd, self._put))
            elif name in self.observed.done:
                if variable.states:
                    cut = (
                        cpd
                        if isinstance(cpd, (Joint, Dealt, Free))
                        else Table((), np.ones(len(variable.states)))
                    )
                    self.outer[name] = Variable(name, variable.states, cut, hidden=variable.hidden)
            elif name in self.observed.opened:
                self.outer[name] = replace(variable, cpd=Defined(Const(self.observed.opened[name])))
            elif isinstance(cpd, (Draw, Branch)):
                self._add_draw(variable, mapped_cpd(cpd, self._put))
            elif isinstance(cpd, Defined) and (is_reached or variable.kind == "point"):
                self._add_definition(variable, self._put(cpd.expression))
            elif isinstance(cpd, Table) and is_reached:
                self._add_table(variable, cpd)
            else:
                self.outer[name] = variable

    def _put(self, expression: Expr) -> Expr:
        return substitute(expression, self.values)

    def _written_out(self, expression: Expr) -> Expr:
        return (
            expression if all(name in self.outer for name in names_in(expression)) else self._put(expression)
        )

    def _add_draw(self, variable: Variable, cpd: Draw | Branch) -> None:
        name, is_choice = variable.name, isinstance(cpd, Draw) and cpd.family == "choice"
        if name in self.observed.seen:
            self.values[name] = self.observed.seen[name]
            self.readings.append(Reading(cpd, self.values[name]))
        elif name not in self.absorbed and (states := variable.states or self._few_states(cpd)):
            self.outer[name] = Variable(name, states, Free(), hidden=variable.hidden or not variable.states)
            places = tuple(map(Const, range(len(states))))
            value = Lookup(Var(name), states, places) if is_choice else Var(name)
            self.readings.append(Reading(cpd, self._put(value)))
        elif is_choice:
            self._add_index(variable, cpd)
        elif self.is_expectation and (found := centred(name, cpd)):
            self.inner[name], self.values[name] = found
        else:
            self.inner[name] = cpd

    def _add_member(self, name: str, cpd: Draw) -> None:
        """One variable of a joint density, whose weight comes with the last. One that is set is still
        drawn."""
        density, seen, done = cast(Density, cpd.family), self.observed.seen, self.observed.done
        drawn = [None if n in seen else f"{n}#drawn" if n in done else n for n in density.names]
        values = [Var(own) if own else seen[n] for own, n in zip(drawn, density.names)]
        joint = weighted(density.filled(values, cpd.parameters), drawn)
        if own := drawn[density.member]:
            self.inner[own] = joint.cpds[own]
        else:
            self.values[name] = seen[name]
        if density.is_last:
            self.readings.append(joint.reading)
            self._supports.append(joint.support)

    def _few_states(self, cpd: Draw | Branch) -> tuple[State, ...]:
        """The states of a small count, such as a binomial whose p is unknown. Each is a reading of p."""
        if isinstance(cpd, Branch) or self.inner.keys().isdisjoint(cpd.parents):
            return ()
        states = FAMILIES[cpd.family].states(_greatest, *cpd.parameters)
        return tuple(states) if len(states) <= _MOST_LISTED_STATES else ()

    def _add_definition(self, variable: Variable, expression: Expr) -> None:
        name = variable.name
        if variable.states and name not in self.absorbed:
            self.outer[name] = replace(variable, cpd=Defined(expression))
            return
        depth, size = self._measure(expression)
        fits = depth <= _DEEPEST and size <= max(self._room, _DEEPEST)
        if fits and size > _DEEPEST and (repeats := size - _FREE_REPEATS * _distinct_parts(expression)) > 0:
            self._repeat_room -= repeats
            fits = self._repeat_room >= 0
        if fits:
            self.values[name] = expression
            self._room -= size
        else:
            self.inner[name] = Defined(expression)

    def _measure(self, expression: Expr) -> tuple[int, int]:
        """Its depth and its size, which a chain of definitions could double at each link."""
        if expression not in self._measures:
            depths, sizes = zip((0, 1), *map(self._measure, expression.operands))
            self._measures[expression] = max(depths) + 1, sum(sizes)
        return self._measures[expression]

    def _add_table(self, variable: Variable, table: Table) -> None:
        def chance(rows: np.ndarray, parents: tuple[str, ...]) -> Expr:
            if not parents:
                return Const(float(rows))
            options = tuple(chance(row, parents[1:]) for row in rows)
            return Lookup(Var(parents[0]), self.spec[parents[0]].states, options)

        columns = np.moveaxis(table.probabilities, -1, 0)
        self._add_index(variable, Draw("choice", tuple(self._put(chance(c, table.parents)) for c in columns)))

    def _add_index(self, variable: Variable, cpd: Draw | Branch) -> None:
        """A variable whose distribution gives the index of its state."""
        name, states = variable.name, variable.states
        if name in self.known:
            self.outer[name] = Variable(name, states, Free())
            self.readings.append(Reading(cpd, Const(states.index(self.known[name]))))
        else:
            self.inner[name] = cpd
            self.values[name] = Lookup(Var(name), tuple(range(len(states))), tuple(map(Const, states)))

    def _read_likelihood(self, likelihood: Likelihood) -> None:
        top = Fraction(1) * (max(likelihood.weights) or 1)
        shares = tuple(Const(weight / top) for weight in likelihood.weights)
        chance = self._put(Lookup(Var(likelihood.name), likelihood.states, shares))
        self.readings.append(Reading(Draw("chance", (chance,)), TRUE))
        self.scale *= exact_or_log(top)

    def _probe(self, subject: Any, value: Any) -> None:
        """The density of a linear definition is that of its last variable, by a change of variables."""
        expression = self._put(subject)
        if type(expression) is Const:
            raise QuestionError(
                f"{subject} is given, so it has no density", hint="leave it out of the premise"
            )
        if self.observed.see(subject.name, value, as_density=True):
            return
        names = set(names_in(expression))
        last = next((name for name in reversed(self.inner) if name in names), "")
        is_drawn = last and any(draws_of(self.inner[last])) and self.spec[last].kind == "real"
        match in_powers(expression, last) if is_drawn else None:
            case [rest, Formula(expression=Const(number=slope))] if slope:
                self.observed.seen[last] = ((value - rest) / slope).expression
                self.scale = exact_or_log(Fraction(1) / magnitude(slope))
            case _:
                raise QuestionError(
                    f"{subject} has no known density: it is neither drawn nor linear in a drawn variable",
                    hint=f"ask for the probability of a range, such as {subject} < {value}",
                )

    def absorbable(self, names: Iterable[str]) -> set[str]:
        """Those of the outer variables that can become inner, with the finite variables that must follow."""
        found: set[str] = set()
        for name in names:
            family, pending = set[str](), [name]
            while pending and all(self._can_be_drawn(member) for member in pending):
                fresh = {member for member in pending if member not in self.known} - family - found
                family |= fresh
                pending = [child for member in fresh for child in self.followers(member)]
            found |= set() if pending else family
        return found

    def _can_be_drawn(self, name: str) -> bool:
        return isinstance(self.spec[name].cpd, (Table, Defined, Draw, Branch))

    def followers(self, name: str) -> list[str]:
        """The children that could not stay finite if this variable did not."""
        children = (child for child in self.spec.children[name] if child in self.relevant)
        cpds = ((child, self.spec[child].cpd) for child in children if child not in self.observed.done)
        return [child for child, cpd in cpds if not isinstance(cpd, (Draw, Branch, Choice))]
