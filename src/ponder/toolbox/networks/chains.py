"""A chain: variables in stages, each of which depends on the past only through the state before it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeVar

from ponder.core.expressions import Expr, Question, Value, World, names_in
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import Defined, NoisyMax, Spec, Table, Variable
from ponder.core.model.parts import Part, scope_of
from ponder.errors import NotApplicable
from ponder.inference.relevance import Locality
from ponder.toolbox.moves import Context
from ponder.toolbox.networks.worlds import WorldTree

_NUMBERED = re.compile(r"(.*[\[,])(-?\d+)(\])|(.*?)(\d+)()")
_MOST_TRANSITIONS, _MOST_EXPANDED = 40_000, 20

ChainState = tuple[Value, ...]
Key = TypeVar("Key")


class Place(NamedTuple):
    """A variable's family, with {} for the time, and its time: ("x[{}]", 3) for x[3]."""

    family: str
    time: int

    @property
    def name(self) -> str:
        return self.at(self.time)

    def at(self, time: object) -> str:
        start, _, end = self.family.rpartition("{}")
        return f"{start}{time}{end}"


def place_of(name: str) -> Place | None:
    if not (match := _NUMBERED.fullmatch(name)):
        return None
    start, time, end = (group for group in match.groups() if group is not None)
    return Place(f"{start}{{}}{end}", int(time))


class Stage(NamedTuple):
    """`names` are its unknown variables, parents first, and `state` are those on which the future depends."""

    time: int
    names: list[str]
    evidence: list[Part]
    state: tuple[str, ...]

    def tree(self, context: Context, with_evidence: bool = False) -> WorldTree:
        variables = (context.spec[name] for name in self.names)
        return WorldTree(context, self.names, [*variables, *self.evidence * with_evidence])

    def witness(self, **more: object) -> dict[str, object]:
        return {"variables": self.names, "state": list(self.state), **more}


class Chain(NamedTuple):
    """`start` is the state before the first stage if the premise gives it, and is otherwise empty."""

    stages: list[Stage]
    places: dict[str, Place]
    known: World
    start: dict[str, Value]

    def kernel(
        self,
        stage: Stage,
        names: Sequence[str],
        sources: Iterable[ChainState],
        context: Context,
        with_evidence: bool,
    ) -> dict[ChainState, dict[ChainState, Fraction]]:
        """The weight of each move in a stage, from some values of the named variables before it."""
        tree = stage.tree(context, with_evidence)
        return {
            source: grouped(
                (tuple(world.values[name] for name in stage.state), world.weight)
                for world in tree.grow({**self.known, **dict(zip(names, source))})
            )
            for source in sources
        }

    def written(self, time: str) -> str:
        """The state's variables at a time such as t + 1."""
        state = self.stages[0].state
        return ", ".join(self.places[name].at(time) for name in state)


def unfolded(goal: Question, spec: Spec) -> Question:
    """With definitions such as `ruined := x[200] = 0` put in place of their names, if they are unnumbered."""
    plain = {name: spec.definitions[name] for name in _unnumbered(names_in(*goal.targets), spec)}
    targets = (expand_definitions(target, plain, most=_MOST_EXPANDED) for target in goal.targets)
    return goal._replace(targets=tuple(targets))


def _unnumbered(names: Iterable[str], spec: Spec, depth: int = 3) -> list[str]:
    found = [name for name in names if name in spec.definitions and not place_of(name)]
    below = (parent for name in found for parent in spec[name].parents)
    return found + (_unnumbered(below, spec, depth - 1) if found and depth else [])


def chain_of(
    locality: Locality,
    context: Context,
    further: Sequence[Expr] = (),
    times: Iterable[int] = (),
    may_round: bool = False,
) -> Chain:
    """The stages of the variables that matter. `further` is evidence besides the premise's.

    There is a stage for each of `times`, even if all its variables are known.
    """
    spec, free = context.spec, locality.free
    for variable in (*(spec[name] for name in free), *(p for p in locality.parts if isinstance(p, Variable))):
        is_tabled = isinstance(variable.cpd, (Table, NoisyMax, Defined)) and variable.states
        if not is_tabled or (variable.rounded and not may_round):
            raise NotApplicable(f"{variable.name} does not have a table of rational numbers")
    places = _places(free, spec)
    order = {time: index for index, time in enumerate(sorted({*(p.time for p in places.values()), *times}))}
    names: list[list[str]] = [[] for _ in order]
    evidence: list[list[Part]] = [[] for _ in order]
    for name in free:
        names[order[places[name].time]].append(name)
    carried = set()
    for part in (*locality.parts, *further):
        indices = {name: order[places[name].time] for name in scope_of(part) if name in places}
        last = max(indices.values(), default=0)
        is_own = isinstance(part, Variable) and part.name in places
        if (getattr(part, "rounded", False) and not may_round) or min(indices.values(), default=0) < last - 1:
            raise NotApplicable("a step depends on more than the step before it")
        if isinstance(part, Variable) and is_own and indices[part.name] < last:
            raise NotApplicable(f"{part.name} depends on a later step")
        carried |= {places[name].family for name, index in indices.items() if index < last}
        evidence[last] += [part] * (not is_own)
    stages = []
    for time, own, found in zip(order, names, evidence):
        state = sorted((n for n in own if places[n].family in carried), key=lambda n: places[n].family)
        stages.append(Stage(time, own, found, tuple(state)))
    sizes = [math.prod(len(spec[name].states) for name in stage.state) for stage in stages]
    if sum(size * stage.tree(context).size for size, stage in zip([1, *sizes], stages)) > _MOST_TRANSITIONS:
        raise NotApplicable(f"the chain has more than {_MOST_TRANSITIONS:,} transitions")
    known = {name: locality.known[name] for name in locality.border}
    return Chain(stages, places, known, _start(stages[0], places, known, spec))


def _start(first: Stage, places: Mapping[str, Place], known: World, spec: Spec) -> dict[str, Value]:
    """A first state that is defined as a number is a constant, and no longer a parent."""
    parents = {parent for name in first.names for parent in spec[name].parents if parent in known}
    before = [places[name].at(first.time - 1) for name in first.state]
    given = {**spec.constants, **{name: known[name] for name in parents}}
    is_given = all(isinstance(given.get(name), (str, int, Fraction)) for name in before)
    return {name: given[name] for name in before} if is_given else {}


def _places(free: Sequence[str], spec: Spec) -> dict[str, Place]:
    """By the numbers in their names, or else along a path of like variables such as mon, tue and wed."""
    # A hidden draw belongs to the step of the variable that is read off it.
    places = [place_of(name.partition("#")[0]) for name in free]
    if all(places):
        return {n: Place(p.family + "".join(n.partition("#")[1:]), p.time) for n, p in zip(free, places) if p}
    is_path = all(set(spec[b].parents) & set(free) == {a} for a, b in pairwise(free))
    are_alike = len({spec[name].states for name in free}) == 1 and spec.definitions.keys().isdisjoint(free)
    if not is_path or len(free) < 3 or not are_alike:
        raise NotApplicable("the variables that matter are not the numbered steps of a chain")
    return {name: Place("state[{}]", time) for time, name in enumerate(free, 1)}


def grouped(pairs: Iterable[tuple[Key, Fraction]]) -> dict[Key, Fraction]:
    """The total weight of each key."""
    totals: dict[Key, Fraction] = {}
    for key, weight in pairs:
        totals[key] = totals[key] + weight if key in totals else weight
    return totals


def advanced(
    row: Mapping[Key, Fraction], kernel: Mapping[Key, Mapping[Key, Fraction]]
) -> dict[Key, Fraction]:
    """The weights of the states one step later."""
    return grouped((to, p * q) for state, p in row.items() for to, q in kernel[state].items())
