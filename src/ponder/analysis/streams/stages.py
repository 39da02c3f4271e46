"""How one step is done, given what the state holds before it and which of its readings are known."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple, NoReturn

import numpy as np

from ponder.analysis.streams.equations import Equation, NotLinear, equation_of
from ponder.analysis.streams.factors import Indicator, Rule, StepFactor
from ponder.analysis.streams.kernels import Code
from ponder.analysis.streams.operations import FEW_STATES, ordered
from ponder.analysis.streams.timeline import ReadingError, Schedule, Source, expanded, heading_of, linked_to
from ponder.core.expressions import Expr, names_in
from ponder.core.expressions.steps import current
from ponder.core.model import CPD, Defined, Variable
from ponder.core.model.process import at_step
from ponder.errors import NotApplicable

_MIXED = -115.0  # the logarithm of a transition probability that makes up for any underflow

Names = tuple[str, ...]


class Layout(NamedTuple):
    """The variables that a state holds: those with `finite` lists of states, and the `normal` ones."""

    finite: Names = ()
    normal: Names = ()


class Targets(NamedTuple):
    """The `scopes` whose joint distributions are wanted, and the linear `forms` of normal variables whose
    means and standard deviations are. Both are in terms of keys."""

    scopes: tuple[Names, ...] = ()
    forms: tuple[Expr, ...] = ()

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(map(current, chain(names_in(*self.forms), *self.scopes)))


class Stage:
    """A variable is *known* if every row has its reading, or if nothing reads it; else it is hidden.

    Given the known ones, the hidden finite variables and the hidden continuous ones must be independent. The
    first take the `operations`, and the second the `equations`. An error says why they are not.
    """

    def __init__(
        self, schedule: Schedule, step: int, incoming: Layout, full: frozenset[str], targets: Targets
    ) -> None:
        self.schedule, self.step, self.incoming = schedule, step, incoming
        timeline, variables = schedule.timeline, schedule.variables
        self.scopes = [tuple(at_step(key, step) for key in scope) for scope in targets.scopes]
        forms = [at_step(form, step) for form in targets.forms]
        asked, held = set(names_in(*forms)).union(*self.scopes), [*incoming.finite, *incoming.normal]
        findings = [finding for finding in timeline.observations if schedule.step_of(finding) == step]
        own = self._needed(asked.union(names_in(*findings)))

        def is_known(name: str) -> bool:
            if name in held or name not in own or name in timeline.fixed:
                return name not in held
            key = timeline.place[name][0]
            if key != name and name in timeline.process.static:  # its row will soon be out of reach
                return False
            return self._is_read(name) and (key in full or (name in schedule.leaves and name not in asked))

        self.sources = {name: timeline.source(name, step) for name in variables if is_known(name)}
        hidden = [name for name in (*held, *own) if name not in self.sources]
        self.finite = {name: size for name in hidden if (size := len(timeline.network[name].states))}
        self.normal = [name for name in hidden if name not in self.finite]
        kept = [name for name in hidden if schedule.last_use.get(name, 0) > step]
        factors: list[StepFactor] = []
        self.equations: list[Equation] = []
        for variable in map(variables.__getitem__, own):
            is_formula = isinstance(variable.cpd, Defined) and not variable.states
            if variable.is_choice and variable.name in self.finite:
                self._blame(variable, variable.cpd, "is a choice, which every step must be given")
            elif is_formula or not {variable.name, *variable.parents}.isdisjoint(self.normal):
                self.equations.append(self._equation(variable))
            else:
                factors.append(Rule(variable, variables, self.sources))
        for finding in findings:
            if not timeline.network.fixed_value(finding):
                if not set(names_in(finding)).isdisjoint(self.normal):
                    _refuse(f"the model observes {finding}, after which nothing is normal")
                factors.append(Rule(finding, variables, self.sources))
        read = [name for name in self.finite if self._is_read(name)]
        factors += [Indicator(variables[name], timeline.source(name, step)) for name in read]
        self.forms = [self._form(form) for form in forms]
        outgoing = [name for name in kept if name in self.finite]
        self.probes = {
            scope: StepFactor([variables[name] for name in scope], self.sources)
            for scope in self.scopes
            if variables.keys() >= set(scope) and not set(scope) <= set(outgoing)
        }
        self.operations = ordered(incoming.finite, [*factors, *self.probes.values()], outgoing, self.finite)
        self.state = Layout(self.operations[-1].outputs, tuple(name for name in kept if name in self.normal))
        self.outgoing, self.size = self.state, self.operations[-1].cells(self.state.finite)
        if step == timeline.steady:
            self.outgoing = Layout(*(tuple(map(timeline.earlier, names)) for names in self.state))
        self.is_settled = step == timeline.steady and self.outgoing == incoming  # it is its own successor

    def _is_read(self, name: str) -> bool:
        """Whether this step's row has a cell for it."""
        source = self.schedule.timeline.source(name, self.step)
        return source.key in self.schedule.columns and not source.lag

    def _needed(self, wanted: set[str]) -> dict[str, None]:
        """This step's variables that are wanted, read or used later, and their ancestors in it."""
        schedule = self.schedule
        own = [name for name in schedule.variables if schedule.timeline.step[name] == self.step]
        wanted |= {name for name in own if self._is_read(name) or schedule.last_use[name] > self.step}
        for name in reversed(own):
            wanted.update(linked_to(schedule.variables[name]) if name in wanted else ())
        return dict.fromkeys(name for name in own if name in wanted)

    def _equation(self, variable: Variable) -> Equation:
        timeline = self.schedule.timeline
        same_step = {n: e for n, e in timeline.network.definitions.items() if timeline.step[n] == self.step}
        cpd = expanded(variable.cpd, {n: e for n, e in same_step.items() if n in self.finite})
        if switches := [name for name in cpd.parents if name in self.finite and not variable.states]:
            reason = f"has no list of states, and switches with the hidden {self._shown(switches[0])}"
            self._blame(variable, cpd, reason)
        is_read = self._is_read(variable.name) or variable.name in timeline.fixed
        source = timeline.source(variable.name, self.step) if is_read else None
        with suppress(NotLinear):
            if not variable.states:
                return self._linear(variable.name, cpd, source)
        self._blame(
            variable, cpd, "is not normal with a mean that is linear in the hidden continuous variables"
        )

    def _form(self, form: Expr) -> Equation | None:
        if not self.schedule.variables.keys() >= set(names_in(form)):
            return None
        with suppress(NotLinear):
            if self.finite.keys().isdisjoint(names_in(form)):
                return self._linear("", Defined(form), None)
        _refuse(f"the target {form} is not linear in the normal variables")

    def _linear(self, name: str, cpd: CPD, source: Source | None) -> Equation:
        known = [(self.schedule.variables[p], self.sources[p]) for p in cpd.parents if p not in self.normal]
        return equation_of(name, cpd, source, known)

    def _shown(self, name: str) -> str:
        key, step = self.schedule.timeline.place[name]
        return heading_of(key) if step > 0 else name

    def _blame(self, variable: Variable, cpd: CPD, reason: str) -> NoReturn:
        """Blame a blank, if its reading would have made the variable or one of its parents known."""
        reason = f"{self._shown(variable.name)} {reason}"
        for name in (*cpd.parents, variable.name):
            key, lag, _ = self.schedule.timeline.source(name, self.step)
            if key in self.schedule.columns and name not in self.sources and lag < self.step:
                error = NotApplicable(f"this reading cannot be left blank, since {reason}")
                raise ReadingError(error, -lag, key)
        _refuse(reason)

    @cached_property
    def code(self) -> Code:
        cuts = np.cumsum([0, *(op.cells(op.outputs) for op in self.operations)])
        runs = [op.runs for op in self.operations]
        return Code(cuts, np.cumsum([0, *map(len, runs[:-1])]), np.concatenate(runs))

    @cached_property
    def cells(self) -> int:
        """About how many numbers are kept for each row."""
        finite = sum(op.cells(op.outputs) + (0 if op.is_tabulated else op.size) for op in self.operations)
        return finite + (len(self.incoming.normal) + len(self.equations) + len(self.forms)) ** 2

    @cached_property
    def mixes(self) -> bool:
        """Whether each state can lead to every other, so that one too unlikely for floats never matters."""
        if not self.is_settled or self.schedule.keeps_all:
            return False
        incoming = set(self.incoming.finite)
        tables = [f.table for op in self.operations for f in op.factors if not incoming.isdisjoint(f.names)]
        least = sum(-np.inf if table is None else table.min() for table in tables)
        return least > _MIXED and incoming.isdisjoint(self.state.finite)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it is a small full matrix and then a weight for each state."""
        first, *rest = self.operations
        is_matrix = first.scope == (*first.inputs, *self.state.finite) and first.outputs == first.new
        is_square = first.cells(first.inputs) == first.cells(first.outputs) <= FEW_STATES
        return len(rest) == 1 and not self.probes and is_matrix and is_square and rest[0].scope == first.new


def _refuse(reason: str) -> NoReturn:
    hint = "a hidden variable must be linear Gaussian, or have a list of states, as a bounded count has"
    raise NotApplicable(f"this cannot be followed exactly: {reason}", hint=hint)
