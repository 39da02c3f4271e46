"""Compiling a family's distribution once for all its members.

In `state[t] ~ chance(0.75 if state[t-1] else 1/6)` the loop is felt only through `state[t-1]`. Such a part is
a hole. The distribution is compiled with a stand-in for each hole, and a member only has to name what fills
them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from ponder.core.expressions import Var
from ponder.core.model import Free, Table, Variable
from ponder.errors import PonderError
from ponder.language.models.definitions import HiddenVariables
from ponder.language.models.members import Member, ModelScope, names_by_turn
from ponder.language.models.random_variables import copy_of
from ponder.language.models.statements import Statement, word_of
from ponder.language.syntax import (
    CallNode,
    ConstantNode,
    EachNode,
    IndexNode,
    NameNode,
    QuotedNode,
    SyntaxNode,
    children,
)
from ponder.language.values import SCALARS, Meaning

CompileCPD = Callable[[str, SyntaxNode, HiddenVariables], Variable]

_STEPS_PER_NAME = 4


def _holes(node: SyntaxNode, loop_names: Collection[str]) -> list[IndexNode] | None:
    """The innermost indexed names that mention the loop, or None if anything else does."""
    if isinstance(node, (NameNode, QuotedNode)):
        return None if node.text in loop_names else []
    is_opaque = isinstance(node, EachNode) or (type(node) is CallNode and node.function == "density")
    found = [None] if is_opaque else [_holes(child, loop_names) for child in children(node)]
    if None in found:
        return [node] if type(node) is IndexNode else None
    return [hole for holes in found for hole in holes or ()]


def _filled(part: Any, fillings: dict[SyntaxNode, object]) -> Any:
    """A copy of a node, or of one of its fields, with constants in the holes."""
    if isinstance(part, SyntaxNode) and type(part) is not ConstantNode:
        if part in fillings:
            return ConstantNode(part.at, fillings[part])
        return type(part)(*[_filled(getattr(part, field), fillings) for field in part.__match_args__])
    if type(part) is dict:
        return {key: _filled(inner, fillings) for key, inner in part.items()}
    return type(part)([_filled(inner, fillings) for inner in part]) if type(part) in (tuple, list) else part


def _signature(value: object) -> object:
    """All that the distribution can tell about a hole's value. 1 equals true, so the types count too."""
    if type(value) is not Variable:
        return (type(value), value) if type(value) in SCALARS else None
    return (value.states, type(value.states[0]), value.levels) if value.states else None


class Template:
    def __init__(self, scope: ModelScope, statement: Statement, compile_cpd: CompileCPD) -> None:
        self.scope = scope
        self.cpd = statement.body[0]
        self.compile_cpd = compile_cpd
        self.holes = _holes(self.cpd, scope.bound)
        self.stand_ins = {f"\0{place}": place for place in range(len(self.holes or ()))}
        self.compiled: dict[object, Variable | None] = {}
        self.names = self._names_in_holes(scope.listed[statement])

    def _names_in_holes(self, members: list[Member]) -> dict[Member, tuple[str, ...]]:
        """For each member, the names that fill the holes, if they can be told without reading each."""
        turns, columns = [member.bound for member in members], []
        self.scope.spend(len(turns) * len(self.stand_ins) * _STEPS_PER_NAME)
        for hole in self.holes or ():
            names = names_by_turn(hole, turns)
            if names is None or word_of(hole) in turns[0] or not self.scope.indexes_family(word_of(hole)):
                return {}
            columns.append(names)
        return dict(zip(members, zip(*columns)))

    def variable(self, member: Member) -> Variable | None:
        """The member, whose turn is bound; None if it must be compiled on its own."""
        name, values = member.names[0], self._fillings(member)
        if values is None:
            return None
        key = tuple(map(_signature, values))
        try:
            pattern = self.compiled[key]
        except KeyError:
            pattern = self.compiled[key] = None if None in key else self._compile(name, values)
        if pattern is None:
            return None
        places = self.stand_ins
        parents = tuple([values[places[p]].name if p in places else p for p in pattern.cpd.parents])
        return copy_of(pattern, name, parents) if len(set(parents)) == len(parents) else None

    def _fillings(self, member: Member) -> list[Meaning] | None:
        """A variable or a constant for each hole."""
        variables = self.scope.variables
        if self.holes is None:
            return None
        if member in self.names and all(found := list(map(variables.get, self.names[member]))):
            return found
        try:
            values = [self.scope.value(hole) for hole in self.holes]
        except PonderError:
            return None
        return [variables[value.name] if type(value) is Var else value for value in values]

    def _compile(self, name: str, values: list[Meaning]) -> Variable | None:
        variables, fillings = self.scope.variables, dict[SyntaxNode, object]()
        auxiliary = HiddenVariables(self.scope, name)
        for stand_in, hole, value in zip(self.stand_ins, self.holes or (), values):
            if type(value) is Variable:
                variables[stand_in] = Variable(stand_in, value.states, Free(), levels=value.levels)
            fillings[hole] = Var(stand_in) if type(value) is Variable else value
        try:
            pattern = self.compile_cpd(name, _filled(self.cpd, fillings), auxiliary)
        except PonderError:
            return None
        finally:
            for scrap in (*self.stand_ins, *(variable.name for variable in auxiliary.variables)):
                variables.pop(scrap, None)
        return pattern if isinstance(pattern.cpd, Table) and not auxiliary.variables else None
