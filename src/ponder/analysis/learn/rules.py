"""Which members of a family follow one rule, and so share what is learnt.

They are those of one statement that are drawn alike from parents of the same families, and on which the
statement's uses of its index, such as `t < 5` or the place in `rate[group[t]]`, have the same values.
"""

from __future__ import annotations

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
    """The first of the `uses` is the pattern, and makes the `variables`. `is_alone` if no other rule that is
    learnt makes members of their families."""

    variables: list[Variable]
    uses: list[Use]
    loop: LoopText
    is_alone: bool = True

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
        return {name: self.loop.spelling(self.members(name), turns) for name in self.uses[0].names}

    def lines(self, learnt: Spec) -> dict[str, list[str]]:
        """The statements that stand for each variable of the rule. The pattern's say it all."""
        turns = [use.turn for use in self.uses]
        is_lookup = any(use.cells is not None for use in self.uses)
        lines = {name: list[str]() for variable in self.variables for name in self.members(variable.name)}
        for variable in self.variables:
            if text := worded(learnt, learnt[variable.name], self.spellings, is_lookup):
                lines[variable.name] = [text + self.loop.ending(turns, "#" in variable.name)]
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
        return [self.spec[variable.name] for variable in member.variables or ()]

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


def find_rules(spec: Spec, only: Collection[str] | None, kept: Collection[str]) -> list[Rule]:
    """The rules that several members share, of those members that are among `only` and are not `kept`."""
    if not spec.source or not any("[" in name for name in spec.by_name):
        return []
    source = ModelSource(spec.source, ModelError)
    scope = compiled(source, read_script(Parser(source)), spec.overrides)[1]
    finder, starts, rules = _Rules(spec, scope), list(source.offsets()), list[Rule]()
    for statement, members in scope.listed.items():
        if statement.verb == "draw" and statement.clauses:
            loop = LoopText(source, starts, statement, [member.bound for member in members])
            members = [
                member
                for member in members
                if not isinstance(spec[member.names[0]].cpd, Dealt)
                and all(name not in kept and (only is None or name in only) for name in member.names)
            ]
            rules += finder.of(members, loop) if members else ()
    rules = [rule for rule in rules if len(rule.uses) > 1]
    made = Counter(family_of(rule.variables[0].name) for rule in rules)
    return [replace(rule, is_alone=made[family_of(rule.variables[0].name)] == 1) for rule in rules]
