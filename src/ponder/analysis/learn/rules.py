"""Which members of a family follow one rule, and so share what is learnt.

They are those of one statement that are drawn alike from parents of the same families, and on which the
statement's uses of its index, such as `t < 5` or the place in `rate[group[t]]`, have the same values.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ponder.analysis.learn.loops import LoopText, worded
from ponder.core.model import Dealt, Spec, Table, Variable
from ponder.errors import ModelError, PonderError
from ponder.language import syntax
from ponder.language.lexer import ModelSource
from ponder.language.models.clocks import endless_clocks, finite_clocks
from ponder.language.models.compiler import compiled
from ponder.language.models.dependencies import target_name
from ponder.language.models.members import Member, ModelScope, family_of
from ponder.language.models.statements import nodes_within, read_script, word_of
from ponder.language.parser import Parser

_VALUES = (syntax.NameNode, syntax.ArithmeticNode, syntax.ComparisonNode, syntax.InNode)


class Use(NamedTuple):
    """A member's part in a rule: the `names` of its own variables, then of their other parents.

    If the parents have fewer states than the rule provides for, or are constants, `cells` says where each
    cell of the member's table lies in the rule's.
    """

    turn: dict[str, object]
    names: tuple[str, ...]
    cells: np.ndarray | None = None


@dataclass(frozen=True)
class Rule:
    """The first of the `uses` is the pattern, and makes the `variables`. It `is_alone` if no other shared
    rule makes members of their families. `is_lookup` is as in `worded`."""

    variables: list[Variable]
    uses: list[Use]
    loop: LoopText
    is_alone: bool = False
    is_lookup: bool = False

    def members(self, name: str) -> list[str]:
        """The variable that has the same part in each use as this one has in the pattern."""
        place = self.uses[0].names.index(name)
        return [use.names[place] for use in self.uses]

    @property
    def labels(self) -> dict[str, str]:
        """What a report calls the pattern's names, where they need other names: `x[t]` and `x[t-1]`."""
        return self.spellings if self.is_alone else {}

    @cached_property
    def spellings(self) -> dict[str, str]:
        turns = [use.turn for use in self.uses]
        turns = turns if self.loop.clauses(turns) else [{}]
        return {name: self.loop.spelling(self.members(name), turns) for name in self.uses[0].names}

    def lines(self, learnt: Spec) -> dict[str, list[str]]:
        """The statements that stand for each variable of the rule. The pattern's say it all."""
        turns = [use.turn for use in self.uses]
        lines = {name: list[str]() for variable in self.variables for name in self.members(variable.name)}
        for name in (variable.name for variable in self.variables):
            members = [learnt[member] for member in self.members(name)]
            if text := worded(learnt, learnt[name], self.spellings, self.is_lookup):
                lines[name] = [text + self.loop.clauses(turns) + self.loop.attributes(members, "]#" in name)]
        return lines


def _readings(node: syntax.SyntaxNode, loop: Collection[str], drawn: set[str]) -> Iterator[syntax.SyntaxNode]:
    """The parts of a distribution that read the loop's index, other than to name a variable."""
    words = set(map(word_of, nodes_within([node])))
    if isinstance(node, syntax.EachNode) or word_of(node) in drawn or words.isdisjoint(loop):
        return
    if words.isdisjoint(drawn) and isinstance(node, (syntax.IndexNode, *_VALUES)):
        yield from (
            [*node.indices, *_readings(node.base, loop, drawn)] if type(node) is syntax.IndexNode else [node]
        )
    else:
        for child in syntax.children(node):
            yield from _readings(child, loop, drawn)


class _Rules:
    def __init__(self, spec: Spec, scope: ModelScope) -> None:
        self.spec, self.scope = spec, scope
        self.drawn = {family_of(name) for name in spec.by_name}
        self.made: dict[str, list[Variable]] = defaultdict(list)  # each variable, after its auxiliary ones
        for variable in spec.variables:
            self.made[re.sub(r"(?<=\])#.*", "", variable.name)].append(variable)
        self.numbers: dict[int, bytes] = {}

    def of(self, members: list[Member], loop: LoopText) -> Iterator[Rule]:
        readings = list(_readings(members[0].statement.body[0], members[0].bound, self.drawn))
        groups: dict[Hashable, dict[Hashable, list[Member]]] = defaultdict(lambda: defaultdict(list))
        for member in members:
            self.scope.bound, values = member.bound, []
            for node in readings:
                with suppress(PonderError):  # it stands in a branch that this member does not take
                    values.append(repr(self.scope.value(node)))
            groups[tuple(values)][self._shape(member)].append(member)
        for shapes in groups.values():
            main, *others = sorted(shapes.values(), key=self._size, reverse=True)
            uses = list(map(self._use, main))
            for other in others:
                parts = [use for member in other if (use := self._part(member, main[0]))]
                if len(parts) == len(other):
                    uses += parts
                else:
                    yield Rule(self._variables(other[0]), list(map(self._use, other)), loop)
            yield Rule(self._variables(main[0]), uses, loop)

    def _variables(self, member: Member) -> list[Variable]:
        return [variable for name in member.names for variable in self.made[name]]

    def _use(self, member: Member) -> Use:
        variables = self._variables(member)
        names = (*(v.name for v in variables), *(parent for v in variables for parent in v.parents))
        return Use(member.bound, tuple(dict.fromkeys(names)))

    def _size(self, members: list[Member]) -> tuple[int, int]:
        cpd = self._variables(members[0])[-1].cpd
        return cpd.weights.size if isinstance(cpd, Table) else 0, len(members)

    def _shape(self, member: Member) -> Hashable:
        """Equal for members that differ only in the indices of their names."""
        roles = {name: str(place) for place, name in enumerate(self._use(member).names)}
        shape: list[Hashable] = [(family_of(name), self.spec[name].states) for name in roles]
        for variable in self._variables(member):
            if isinstance(cpd := variable.cpd, Table):
                if id(cpd.weights) not in self.numbers:  # members mostly share one array
                    self.numbers[id(cpd.weights)] = cpd.probabilities.tobytes()
                shape.append((self.numbers[id(cpd.weights)], *map(roles.get, cpd.parents)))
            else:
                shape.append(worded(self.spec, variable, roles))
        return tuple(shape)

    def _mentions(self, member: Member) -> dict[syntax.IndexNode, str]:
        self.scope.bound, names = member.bound, {}
        for node in nodes_within(member.statement.body):
            if type(node) is syntax.IndexNode and word_of(node) in self.drawn:
                with suppress(PonderError):
                    names[node] = target_name(self.scope, node)
        return names

    def _part(self, member: Member, pattern: Member) -> Use | None:
        """The use of a member whose table is some rows of the pattern's, as after `x[0] := sunny`."""
        own, whole = (self._variables(each)[0] for each in (member, pattern))
        is_alone = len(self._variables(member)) == len(self._variables(pattern)) == 1
        if not (is_alone and isinstance(own.cpd, Table) and isinstance(whole.cpd, Table)):
            return None
        mentions = self._mentions(member)
        instead = {name: mentions.get(node, name) for node, name in self._mentions(pattern).items()}
        parents = [instead.get(parent, parent) for parent in whole.parents]
        cells = np.arange(whole.cpd.weights.size).reshape(whole.cpd.weights.shape)
        axes = [name for name in parents if name in self.spec.by_name]
        if sorted(axes) != sorted(own.parents) or len(own.states) != len(whole.states):
            return None
        for axis, (name, role) in reversed(
            [*enumerate(zip((*parents, own.name), (*whole.parents, whole.name)))]
        ):
            variable, known = self.spec.by_name.get(name), self.spec[role].states
            states = variable.states if variable else [self.scope.constants.get(name)]
            if not all(state in known for state in states):
                return None
            places = [known.index(state) for state in states]
            cells = cells.take(places if variable else places[0], axis)
        cells = cells.transpose(*map(axes.index, own.parents), -1)
        fits = np.allclose(whole.cpd.probabilities.ravel()[cells], own.cpd.probabilities, rtol=1e-12, atol=0)
        return Use(member.bound, (own.name, *parents), cells) if fits else None


def all_rules(spec: Spec, network: Spec, wanted: Collection[str]) -> list[Rule]:
    """The rules in a model's text, for the wanted variables as a `network` has them."""
    source = ModelSource(spec.source, ModelError)
    script = read_script(Parser(source))
    scope = compiled(source, script, spec.overrides)[1]
    clocks = endless_clocks(script) or finite_clocks(script, lambda end: np.nan)
    finder, starts, rules = _Rules(network, scope), list(source.offsets()), list[Rule]()
    drawn = {v.name for v in network.variables if v.name in wanted and not isinstance(v.cpd, Dealt)}
    for statement, members in scope.listed.items():
        if statement.verb != "choose" and (found := [m for m in members if drawn.issuperset(m.names)]):
            turns = [member.bound for member in members]
            rules += finder.of(found, LoopText(source, starts, statement, turns, clocks.get(statement)))
    shared = Counter(family_of(rule.variables[0].name) for rule in rules if rule.uses[1:])

    def is_lookup(use: Use) -> bool:
        variables = [network[name] for name in use.names if name in network.by_name]
        if use.cells is not None or any(state in use.turn for v in variables for state in v.states):
            return True
        return any(v.name not in spec.by_name or spec[v.name].states != v.states for v in variables[1:])

    return [
        replace(
            rule,
            is_alone=len(rule.uses) > 1 and shared[family_of(rule.variables[0].name)] == 1,
            is_lookup=any(map(is_lookup, rule.uses)),
        )
        for rule in rules
    ]


def shared_rules(spec: Spec, only: Collection[str] | None, kept: Collection[str]) -> list[Rule]:
    """Those that several members follow, of the members that are among `only` and are not `kept`."""
    if not spec.source or not any("[" in name for name in spec.by_name):
        return []
    wanted = set(spec.by_name if only is None else only).difference(kept, spec.definitions)
    rules = all_rules(spec, spec, wanted)
    return [rule for rule in rules if rule.uses[1:]]
