"""A process as it is followed: its variables step by step, and the columns that may hold their readings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import Const, Expr, Var, names_in, show_name
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import CPD, Branch, Defined, Draw, Joint, Spec, Variable
from ponder.core.model.process import Process, at_step, stand_in
from ponder.errors import ImpossibleEvidence, NotApplicable, PonderError
from ponder.formats.datasets.cells import BLANK

Names = tuple[str, ...]
# A column of states or of numbers for each key, which is a name in the template or of a static variable.
Readings = Mapping[str, np.ndarray]

_MOST_EXPANDED = 1000


class ReadingError(Exception):
    """The `error` arose at a row of the readings, counted from 0, and in the column of the key `name`."""

    def __init__(self, error: PonderError, row: int = 0, name: str = "") -> None:
        super().__init__(error, row, name)
        self.error, self.row, self.name = error, row, name

    def placed(self, place: str, noun: str = "") -> PonderError:
        """The error, at the place of its row. That of row 0 stands in for a row before it."""
        place += f", {noun}{show_name(heading_of(self.name))}" if self.name else ""
        place += f", at step t-{-self.row}" if self.row < 0 else ""
        self.error.message = f"{place}: {self.error.message}"
        return self.error


def impossible() -> ImpossibleEvidence:
    return ImpossibleEvidence("this reading cannot happen, given the model and the readings before it")


class Source(NamedTuple):
    """Where a step finds a value: `lag` rows up in the column of `key`, unless the model has `fixed` it."""

    key: str
    lag: int
    fixed: float | None


class Rows(NamedTuple):
    """Some `length` rows of readings, at `places`. Each column starts with `depth` rows of history.

    The `bounds` cut them into sequences, and `going` marks those that go on in the next such rows.
    """

    readings: Readings
    depth: int
    places: slice | np.ndarray
    length: int
    bounds: np.ndarray
    going: np.ndarray

    def column(self, source: Source) -> np.ndarray:
        if source.fixed is not None:
            return np.full(self.length, source.fixed)
        return self.readings[source.key][self.depth - source.lag :][self.places]


def is_blank(cells: np.ndarray) -> np.ndarray:
    return np.isnan(cells) if cells.dtype.kind == "f" else cells == BLANK


def blanks(variable: Variable, count: int) -> np.ndarray:
    return np.full(count, BLANK, np.int32) if variable.states else np.full(count, np.nan)


def expanded(cpd: CPD, definitions: Mapping[str, Expr]) -> CPD:
    """A formula with the definitions in place of their names."""

    def whole(expression: Expr) -> Expr:
        return expand_definitions(expression, definitions, most=_MOST_EXPANDED)

    def drawn(draw: Draw | Branch) -> Draw | Branch:
        if isinstance(draw, Branch):
            return Branch(whole(draw.condition), drawn(draw.then), drawn(draw.otherwise))
        return Draw(draw.family, tuple(map(whole, draw.parameters)))

    if definitions.keys().isdisjoint(cpd.parents):
        return cpd
    if isinstance(cpd, Defined):
        return Defined(whole(cpd.expression))
    return drawn(cpd) if isinstance(cpd, (Draw, Branch)) else cpd


def linked_to(variable: Variable) -> Names:
    return variable.cpd.names if isinstance(variable.cpd, Joint) else variable.parents


class Timeline:
    """The network is written out a little beyond the step `steady`, which stands for every later one too.

    A variable's `step` is the first at which it and its parents exist. Step 1 also has all that comes before.
    """

    def __init__(self, process: Process, spec: Spec | None = None) -> None:
        self.process, self.spec = process, spec or Spec(())
        self.observations = self.spec.findings()
        written = [variable for variable in self.spec.parents_first if not process.locate(variable.name)]
        needed = self.spec.ancestors(self.spec.by_name.keys() & names_in(*self.observations))
        horizon = process.horizon(*self.observations, *map(Var, (*needed, *process.static)))
        if horizon is None:
            raise NotApplicable("the model observes its whole run, so it cannot be followed step by step")
        self.steady = max(process.start, 2, max(horizon, 0) + process.look_back + 1)
        later = range(process.start, self.steady + max(process.look_back, 1) + 1)
        members = [variable for step in later for variable in process.step(step)]
        variables = *process.initial, *members, *(v for v in written if v.name in needed)
        self.network = Spec(tuple({variable.name: variable for variable in variables}.values()))
        self.place = {v.name: process.locate(v.name) or (v.name, 0) for v in self.network.variables}
        self.step: dict[str, int] = {}
        for variable in self.network.parents_first:
            steps = (self.step[parent] for parent in variable.parents)
            self.step[variable.name] = max(1, self.place[variable.name][1], *steps)
        self.keys = {v.name: v for v in process.template} | {
            v.name: v for v in process.initial if self.place[v.name][0] == v.name and self.step[v.name] == 1
        }
        self.schedule = lru_cache(64)(self._schedule)

    def __reduce__(self) -> tuple[type[Timeline], tuple[Process, Spec]]:
        return Timeline, (self.process, self.spec)

    @cached_property
    def key_of(self) -> dict[str, str]:
        """The key of each column's heading, which is the variable's name without the step."""
        return {heading_of(key): key for key, variable in self.keys.items() if not variable.hidden}

    @cached_property
    def columns(self) -> Spec:
        """A variable for each heading, against which columns and targets are read."""
        families = self.process.families
        constants = {name: value for name, value in self.spec.constants.items() if name not in families}
        variables = (stand_in(heading, self.keys[key]) for heading, key in self.key_of.items())
        return Spec(tuple(variables), constants=constants)

    @cached_property
    def fixed(self) -> dict[str, float]:
        """The variables that are constant or observed, each with its number or its state's index."""
        fixed: dict[str, float] = {v.name: 0 for v in self.network.variables if len(v.states) == 1}
        constants = [(n, e.value) for n, e in self.network.definitions.items() if isinstance(e, Const)]
        for name, value in *constants, *filter(None, map(self.network.fixed_value, self.observations)):
            variable = self.network[name]
            fixed[name] = variable.state_index(value) if variable.states else float(value)  # type: ignore[arg-type]
        return fixed

    @cached_property
    def tracked(self) -> list[str]:
        """The keys that may be read or asked about at any step: the families, and the static variables
        that involve nothing continuous."""
        return [
            key
            for key in self.keys
            if key not in self.step or all(self.network[n].states for n in self.network.ancestors([key]))
        ]

    def source(self, name: str, step: int) -> Source:
        key, own = self.place[name]
        return Source(key, step - own if key != name else 0, self.fixed.get(name))

    def earlier(self, name: str) -> str:
        """What a variable of the steady step is called when that step comes round again."""
        key, step = self.place[name]
        return name if key == name or name in self.process.static else at_step(key, step - 1)

    def _schedule(self, columns: frozenset[str], targets: frozenset[str], keeps_all: bool) -> Schedule:
        return Schedule(self, columns, targets, keeps_all)


@lru_cache(8)
def timeline_of(spec: Spec) -> Timeline:
    from ponder.language import process_of

    spec.require_tables()
    return Timeline(process_of(spec), spec)


class Schedule:
    """The part of a timeline on which some columns and targets depend, given as keys.

    If it `keeps_all`, the state is fit for any later column or target. `last_use` is the last step that
    needs each variable. Definitions with no list of states are written into the formulas of their own step.
    """

    def __init__(
        self, timeline: Timeline, columns: frozenset[str], targets: frozenset[str], keeps_all: bool
    ) -> None:
        self.timeline, self.columns, self.keeps_all = timeline, columns, keeps_all
        self.stages: dict[object, object] = {}
        network, step, place = timeline.network, timeline.step, timeline.place
        self.definitions: dict[int, dict[str, Expr]] = {}
        for name, expression in network.definitions.items():
            if name not in timeline.fixed and place[name][0] not in columns and not network[name].states:
                self.definitions.setdefault(step[name], {})[name] = expression
        self.variables = self._ancestors({*columns, *targets, *(timeline.tracked if keeps_all else ())})
        self.last_use = dict.fromkeys(self.variables, 0)
        for name, variable in self.variables.items():
            for parent in variable.parents:
                self.last_use[parent] = max(self.last_use[parent], step[name])
        for finding in timeline.observations:
            for name in names_in(finding):
                self.last_use[name] = max(self.last_use[name], self.step_of(finding))
        self.leaves = {name for name, use in self.last_use.items() if not use and place[name][0] != name}
        for name in self.variables.keys() & timeline.keys if keeps_all else (columns | targets) & step.keys():
            self.last_use[name] = timeline.steady + 1

    def step_of(self, finding: Expr) -> int:
        return max(map(self.timeline.step.__getitem__, names_in(finding)), default=1)

    def _ancestors(self, keys: Iterable[str]) -> dict[str, Variable]:
        """Parents first. A family that one step needs is needed at the later ones too."""
        timeline, found, keys = self.timeline, dict[str, Variable](), set(keys)
        wanted = [name for name, (key, _) in timeline.place.items() if key in keys]
        wanted += names_in(*timeline.observations)
        while wanted:
            if (name := wanted.pop()) not in found:
                variable = timeline.network[name]
                cpd = expanded(variable.cpd, self.definitions.get(timeline.step[name], {}))
                found[name] = variable if cpd is variable.cpd else replace(variable, cpd=cpd)
                wanted += linked_to(found[name])
                key, is_regular = timeline.place[name][0], timeline.step[name] >= timeline.process.start
                if is_regular and key not in keys:
                    keys.add(key)
                    wanted += [other for other, (same, _) in timeline.place.items() if same == key]
        return {v.name: found[v.name] for v in timeline.network.parents_first if v.name in found}


def heading_of(key: str) -> str:
    """
    >>> heading_of("rain[@]"), heading_of("x[2,@]")
    ('rain', 'x[2]')
    """
    return key.replace("[@]", "").replace(",@", "").replace("@,", "")
