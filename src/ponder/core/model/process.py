"""Families whose rule is the same at every late enough step: a dynamic Bayesian network."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ponder.core.expressions import NOW, At, Expr, Over, names_in, rewrite
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.expressions.steps import at_step, current, lag_of, locate, shifted, with_names
from ponder.core.model.cpds import CPD, Branch, Defined, Draw, Free, Joint, Table
from ponder.core.model.variables import Variable
from ponder.runtime.frozen import FrozenDict

__all__ = ["CLOCK", "NOW", "Process", "at_step", "lag_of", "renamed", "shifted", "stand_in"]

CLOCK = Variable(NOW.name, (), Free(), "count", hidden=True)

_MOST_EXPANDED = 10_000  # definitions in one expression


@dataclass(frozen=True, eq=False)
class Process:
    """The steps run from `first` to `last`, which is None if they never end. Each one from `start` on is the
    `template`, whose names are relative ones; see `core.expressions.steps`.

    `initial` is a network of the static variables and the members before `start`. `past` has a stand-in for
    each earlier member that the template reads. All three have parents first. A stand-in that lists states
    has those of the members that it stands for. One whose values keep growing lists none, and it takes a
    search to tell which can be reached.

    `outcomes` are the definitions that depend on the whole run, such as a stopping time. The model's own
    `variables` go up to the step `written`.
    """

    first: int
    start: int
    last: int | None
    initial: tuple[Variable, ...]
    template: tuple[Variable, ...]
    past: tuple[Variable, ...]
    outcomes: tuple[Variable, ...] = ()
    written: int = 0

    @cached_property
    def by_name(self) -> Mapping[str, Variable]:
        variables = CLOCK, *self.initial, *self.template, *self.past, *self.outcomes
        return FrozenDict({variable.name: variable for variable in variables})

    @cached_property
    def static(self) -> tuple[str, ...]:
        """The variables that every step reads."""
        return tuple(dict.fromkeys(p for v in self.template for p in v.parents if lag_of(p) is None))

    @cached_property
    def look_back(self) -> int:
        return max((lag_of(variable.name) or 0 for variable in self.past), default=0)

    @cached_property
    def families(self) -> Mapping[str, tuple[str, ...]]:
        """The relative names of each family's members in one step."""
        families: dict[str, list[str]] = {}
        for variable in self.template:
            if not variable.hidden:
                families.setdefault(variable.name.partition("[")[0], []).append(variable.name)
        return FrozenDict(zip(families, map(tuple, families.values())))

    def locate(self, name: str) -> tuple[str, int] | None:
        """The relative name and the step of a member. None for a static variable."""
        return locate(name, self.by_name)

    def step(self, step: int) -> tuple[Variable, ...]:
        """The variables of one step."""
        if step >= self.start:
            return _all_renamed(self.template, partial(at_step, step=step))
        owners = (self.locate(v.name.partition("#")[0] if v.hidden else v.name) for v in self.initial)
        return tuple(v for v, owner in zip(self.initial, owners) if owner and owner[1] == step)

    def variable(self, name: str) -> Variable | None:
        """The variable of any name: static, relative, an outcome's, or a member's at any step."""
        if name in self.by_name:
            return self.by_name[name]
        if (pattern := self.by_name.get(current(name))) is not None:
            return stand_in(name, pattern)
        relative, step = self.locate(name) or ("", self.start - 1)
        if step < self.start or (self.last is not None and step > self.last):
            return None
        return renamed(self.by_name[relative], partial(at_step, step=step))

    @cached_property
    def _definitions(self) -> Mapping[str, Expr]:
        return FrozenDict({v.name: v.cpd.expression for v in self.outcomes if isinstance(v.cpd, Defined)})

    def expanded(self, expression: Expr) -> Expr:
        """The expression with the definitions of the outcomes in place of their names."""

        def within(part: Expr) -> Expr | None:
            if not isinstance(part, (Over, At)):
                return None
            fields = (getattr(part, field) for field in part.__match_args__)
            return type(part)(*(self.expanded(f) if isinstance(f, Expr) else f for f in fields))

        return rewrite(expand_definitions(expression, self._definitions, most=_MOST_EXPANDED), within)

    def horizon(self, *expressions: Expr) -> int | None:
        """The latest step that the expressions name. None if no number of steps settles them."""
        names = names_in(*expressions)
        if any(name == NOW.name or name in self._definitions for name in names):
            return None
        return max((found[1] for found in map(self.locate, names) if found), default=self.first)


def stand_in(name: str, like: Variable) -> Variable:
    """A variable with the other's values, and no distribution."""
    return replace(like, name=name, cpd=Free())


def renamed(variable: Variable, rename: Callable[[str], str]) -> Variable:
    """The variable under another name, and over its parents' other names."""
    return _all_renamed([variable], rename)[0]


def _all_renamed(variables: Iterable[Variable], rename: Callable[[str], str]) -> tuple[Variable, ...]:
    joints: dict[Joint, Joint] = {}

    def draw(cpd: Draw | Branch) -> Draw | Branch:
        if isinstance(cpd, Branch):
            return Branch(with_names(cpd.condition, rename), draw(cpd.then), draw(cpd.otherwise))
        return Draw(cpd.family, tuple(with_names(parameter, rename) for parameter in cpd.parameters))

    def distribution(cpd: CPD) -> CPD:
        match cpd:
            case Table(parents, weights, source):
                return Table(tuple(map(rename, parents)), weights, source and draw(source))
            case Defined(expression):
                return Defined(with_names(expression, rename))
            case Draw() | Branch():
                return draw(cpd)
            case Joint(names):
                return joints.setdefault(cpd, replace(cpd, names=tuple(map(rename, names))))
        return replace(cpd, parents=tuple(map(rename, cpd.parents)))  # type: ignore[arg-type]  # no step deals

    return tuple(replace(v, name=rename(v.name), cpd=distribution(v.cpd)) for v in variables)
