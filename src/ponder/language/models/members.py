"""The names of a model that is still being compiled, in whatever order they were written."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from ponder.core.expressions import Var
from ponder.core.model import Spec, Variable
from ponder.errors import listing
from ponder.language.lexer import Source
from ponder.language.models.statements import Script, Statement, is_compared, word_of
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import (
    ArithmeticNode,
    IndexNode,
    MapEachNode,
    MapNode,
    NameNode,
    NumberNode,
    SyntaxNode,
)
from ponder.language.values import Meaning
from ponder.limits import MAX_MODEL_STEPS

_MAKES_NAMES = ("draw", "define", "choose")
_FEW_INDICES = 4
_is_small = re.compile(r"[0-9]{1,9}").fullmatch


@dataclass(eq=False, slots=True)
class Member:
    """One turn of a statement that makes names. `variables` is None until it is compiled."""

    statement: Statement
    names: tuple[str, ...]
    bound: dict[str, Meaning]
    following: Member | None = None
    variables: list[Variable] | None = field(default=None)


Task = Statement | Member


class Needs(Exception):
    """Reading must wait until a statement's names are listed, or a member is compiled.

    A need is soft where the word could also stand for itself.
    """

    def __init__(self, task: Task, is_soft: bool = False) -> None:
        self.task = task
        self.is_soft = is_soft


def family_of(name: str) -> str:
    return name.partition("[")[0]


def index_shift(index: SyntaxNode) -> tuple[str, int] | None:
    """`t - 1` as ("t", -1)."""
    match index:
        case NameNode(text=word):
            return word, 0
        case ArithmeticNode(terms=[("+", NameNode(text=word)), (sign, NumberNode(text=n))]) if _is_small(n):
            return word, int(sign + n)
    return None


def names_by_turn(node: SyntaxNode, turns: list[dict[str, Meaning]]) -> list[str] | None:
    """The name that `x[t-1]` or `pit[i,j]` has on every turn of a loop, if the indices are that simple."""
    if type(node) is not IndexNode or type(node.base) is not NameNode:
        return None
    if len(node.indices) > _FEW_INDICES or not turns:
        return None
    columns = []
    for shift in map(index_shift, node.indices):
        if shift is None or shift[0] not in turns[0]:
            return None
        word, by = shift
        values = [turn[word] for turn in turns]
        if set(map(type, values)) != {int} or max(map(abs, values)) > sys.maxsize:
            return None
        columns.append([str(value + by) for value in values])
    return [f"{node.base.text}[{index}]" for index in map(",".join, zip(*columns))]


def _family_made_by(target: SyntaxNode) -> str:
    return family_of(word_of(target))


class ModelScope(Scope):
    max_steps = MAX_MODEL_STEPS
    is_model = True

    def __init__(self, source: Source, script: Script, handlers: Handlers) -> None:
        super().__init__(source, Spec(()), handlers)
        self.script = script
        self.makers = statements = [s for s in script.statements if s.verb in _MAKES_NAMES]
        self.statement: Statement | None = None  # the one that is being compiled, if it makes names
        self.readings: set[str] = set()  # how its sets have taken the names of variables
        self.variables: dict[str, Variable] = {}
        self.constants: dict[str, Meaning] = {}
        self.declared: dict[str, Member] = {}
        self.listed: dict[Statement, list[Member]] = {}
        self.only_words: set[tuple[Statement | None, Task]] = set()  # a statement, and what depends on it
        self._compared: dict[tuple[object, ...], bool] = {}
        self.tables: dict[object, Variable] = {}
        self._waiting: dict[str, list[Statement]] = {}
        self._by_family: dict[str, list[str]] = {}
        self._spellings: dict[str, set[str]] = {}
        self._indexed = {
            _family_made_by(t).casefold() for s in statements for t in s.targets if type(t) is IndexNode
        }
        for statement in reversed(statements):
            for family in map(_family_made_by, statement.targets):
                self._waiting.setdefault(family, []).append(statement)
                self._spellings.setdefault(family.casefold(), set()).add(family)

    def declare(self, name: str, member: Member) -> None:
        self.declared[name] = member
        if "[" in name:
            self._by_family.setdefault(family_of(name), []).append(name)

    def _await_listing(self, family: str) -> None:
        waiting = self._waiting.get(family)
        while waiting:
            if waiting[-1] not in self.listed:
                raise Needs(waiting[-1])
            waiting.pop()

    def has(self, name: str) -> bool:
        if name in self.declared:
            return True
        waiting = self._waiting.get(family_of(name), ())
        if "[" in name or any(type(target) is not IndexNode for s in waiting[-1:] for target in s.targets):
            self._await_listing(family_of(name))
        return name in self.declared

    def exact(self, name: str) -> Meaning:
        if name in self.variables:
            return Var(name)
        if name not in self.constants and self.has(name):
            raise Needs(self.declared[name])
        return self.constants.get(name)

    def constant(self, word: str) -> Meaning:
        member = self.declared[word] if self.has(word) else None
        is_open = member and member.variables is None and (self.statement, member) not in self.only_words
        if member and is_open and member.statement.verb == "define":
            raise Needs(member, is_soft=True)
        return self.constants.get(word)

    def variable_value(self, word: str) -> Meaning:
        member = self.declared[word]
        if (self.statement, member) in self.only_words:
            return None
        if member.variables is None:
            raise Needs(member, is_soft=True)
        return self.exact(word)

    def takes_values(self, named: Sequence[str], fits: bool, has_states: bool) -> bool:
        """Where the model could mean either, a notice says which it is taken to mean."""
        key = (self.statement, *named)
        if self.statement and self.words != "values" and key not in self._compared:
            self._compared[key] = is_compared(self.script.statements, self.statement, named)
        takes = fits and not self._compared.get(key)
        if fits:
            self.readings.add("values" if takes else "states")
        if named and (has_states or not takes):
            read, other = (
                ("the values of variables", f'for a state, write "{named[0]}"')
                if takes
                else (
                    "states, although they name variables too",
                    f"for a variable's value, write ({named[0]})",
                )
            )
            line = f"line {self.source.place(self.statement.at).line}: " if self.statement else ""
            self.notices[f"{line}the set takes the words {listing(named)} for {read}; {other}"] = None
        return takes

    def names(self) -> list[str]:
        return [*self.declared, *(family for family, waiting in self._waiting.items() if waiting)]

    def members(self, family: str) -> list[str]:
        self._await_listing(family)
        return self._by_family.get(family, [])

    def has_family(self, word: str) -> bool:
        return word.casefold() in self._indexed or super().has_family(word)

    def indexes_family(self, word: str) -> bool:
        if word in self.constants:
            return False
        if not self.has(word):
            return True
        is_map = any(type(node) in (MapNode, MapEachNode) for node in self.declared[word].statement.body)
        return word.casefold() in self._indexed and not is_map

    def alike(self, name: str) -> str | None:
        family = family_of(name)
        others = (other + name[len(family) :] for other in self._spellings.get(family.casefold(), ()))
        found = [other for other in others if self.has(other)]
        return found[0] if len(found) == 1 else None
