"""Compiling every name after those that it needs, without recursion, and finding cycles on the way."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from ponder.core.expressions import show_name
from ponder.core.model import Variable
from ponder.errors import PonderError, TooLarge
from ponder.language.collections import label, listed_items, loop_turns
from ponder.language.models.dirichlet import is_dirichlet, share_names
from ponder.language.models.members import Member, ModelScope, Needs, Task, names_by_turn
from ponder.language.models.statements import Statement, word_of
from ponder.language.syntax import IndexNode, SyntaxNode
from ponder.language.values import as_key, member_name
from ponder.limits import MAX_NAME_LENGTH, MAX_VARIABLES

Compile = Callable[[ModelScope, Member], list[Variable]]

_PAST = {"draw": "drawn", "define": "defined", "choose": "chosen"}


def target_name(scope: ModelScope, target: SyntaxNode) -> str:
    if type(target) is not IndexNode:
        return word_of(target)
    # Left of `~` or `:=`, no word in an index is a variable.
    indices = [as_key(label(scope, node, constants=True)) for node in target.indices]
    name = member_name(word_of(target), indices)
    if len(name) > MAX_NAME_LENGTH:
        raise PonderError(
            f"this name is longer than {MAX_NAME_LENGTH:,} characters", hint="use smaller indices"
        )
    return name


def fixed_turns(scope: ModelScope, statement: Statement) -> list[dict[str, object]]:
    """What the statement's loops bind on each turn."""
    if not statement.clauses:
        return [{}]
    if statement.verb == "observe":  # to observe something twice does no harm
        names, turns = loop_turns(scope, statement.clauses, listed_items)
    else:
        with scope.listing_states():
            names, turns = loop_turns(scope, statement.clauses)
    count = len(scope.declared) + len(turns) * len(statement.targets) if statement.targets else len(turns)
    if count > MAX_VARIABLES:
        message = f"the model expands to more than {MAX_VARIABLES:,} names"
        raise TooLarge(message, scope.source.place(statement.clauses[-1].at), "shorten the range")
    if any(guard is not True for _, guard in turns):
        hint = "loop over fixed values, and put the condition inside with if or implies"
        raise scope.source.error(
            "a statement's loop cannot depend on a variable", statement.clauses[-1].at, hint
        )
    return [dict(zip(names, values)) for values, _ in turns]


def statement_of(task: Task) -> Statement:
    return task.statement if isinstance(task, Member) else task


class Ordering:
    def __init__(self, scope: ModelScope, compile_member: Compile) -> None:
        self.scope = scope
        self.compile_member = compile_member

    def run(self, statements: list[Statement]) -> None:
        for statement in statements:
            if statement not in self.scope.listed and (need := self._attempt(statement)):
                self._settle(statement, need)
        # Families go first: a total over one of them would otherwise be read again for each member.
        for statement in sorted(statements, key=lambda statement: not statement.clauses):
            for member in self.scope.turns(self.scope.listed[statement], statement.at):
                if member.variables is None and (need := self._attempt(member)):
                    self._settle(member, need)

    def _attempt(self, task: Task) -> Needs | None:
        scope, steps = self.scope, self.scope.steps
        scope.statement = statement = statement_of(task)
        try:
            if isinstance(task, Member):
                scope.bound = task.bound
                task.variables = self.compile_member(scope, task)
            else:
                scope.bound = {}
                self._list(task)
        except Needs as need:
            scope.steps = steps + (scope.steps - steps) // 4
            return need
        except PonderError as error:
            placed = scope.placed(error, statement.at)
            if isinstance(task, Member) and task.bound:
                placed.message += f" (in {task.names[0]})"
            raise placed from None
        return None

    def _settle(self, task: Task, need: Needs | None) -> None:
        """Finish a task that had to wait, and first whatever it waits for."""
        stack = {task: False}  # each task, and whether the need for it was soft
        while stack:
            if need is None:
                self._run_on(stack.popitem()[0], stack)
            elif need.task in stack:
                self._break_cycle(stack, need)
            else:
                stack[need.task] = need.is_soft
            need = self._attempt(next(reversed(stack))) if stack else None

    def _run_on(self, task: Task, stack: dict[Task, bool]) -> None:
        """Whoever needed one member is likely to need the next ones: take all that are ready."""
        member = task.following if isinstance(task, Member) and stack else None
        while member and member.variables is None and member not in stack and not self._attempt(member):
            member = member.following

    def _break_cycle(self, stack: dict[Task, bool], need: Needs) -> None:
        tasks = list(stack)
        cycle = tasks[tasks.index(need.task) :]
        soft = need.task if need.is_soft else next((task for task in cycle[1:] if stack[task]), None)
        if soft is None:
            raise self._cycle_error(cycle)
        asker = cycle[-1] if need.is_soft else cycle[cycle.index(soft) - 1]
        self.scope.only_words.add((statement_of(asker), soft))
        while not need.is_soft and soft in stack:
            stack.popitem()

    def _cycle_error(self, cycle: list[Task]) -> PonderError:
        members = [task for task in cycle if isinstance(task, Member)]
        last = statement_of(cycle[-1])
        if len(members) < len(cycle):
            message = "the model has a cycle: this loop or index depends on the names that it makes"
            return self.scope.source.error(message, last.at, "loop over values that are fixed beforehand")
        names = [show_name(member.names[0]) for member in (members[-1], *members)]
        shown = names if len(names) < 12 else [*names[:5], "...", *names[-3:]]
        hint = "nothing can depend on itself; for feedback, index by time: x[t] may depend on y[t-1]"
        return self.scope.source.error(f"the model has a cycle: {' needs '.join(shown)}", last.at, hint)

    def _list(self, statement: Statement) -> None:
        self.scope.listed[statement] = self._declared(statement, fixed_turns(self.scope, statement))

    def _declared(self, statement: Statement, turns: list[dict[str, object]]) -> list[Member]:
        scope = self.scope
        columns = [names_by_turn(t, turns) or self._names(t, turns) for t in statement.targets]
        members = [Member(statement, names, bound) for bound, names in zip(turns, zip(*columns))]
        for member in members if statement.verb == "draw" and is_dirichlet(statement.body[0]) else ():
            scope.bound = member.bound
            member.names = share_names(scope, member.names, statement.body[0])
        for member, following in zip(members, [*members[1:], None]):
            member.following = following
            for name, target in zip(member.names, itertools.cycle(statement.targets)):
                if name in scope.declared:
                    raise self._repeat_error(name, statement, target)
                scope.declare(name, member)
        return members

    def _names(self, target: SyntaxNode, turns: list[dict[str, object]]) -> list[str]:
        scope, names = self.scope, []
        for bound in scope.turns(turns, target.at):
            scope.bound = bound
            names.append(target_name(scope, target))
        return names

    def _repeat_error(self, name: str, statement: Statement, target: SyntaxNode) -> PonderError:
        other = self.scope.declared[name].statement
        first, second = sorted((other, statement), key=lambda statement: statement.at)
        verbs = _PAST[first.verb], _PAST[second.verb]
        fault = f"{verbs[0]} twice" if verbs[0] == verbs[1] else f"both {verbs[0]} and {verbs[1]}"
        hint = (
            f"it first appears on line {self.scope.source.place(first.at).line}; a name has one distribution"
        )
        if other is statement and statement.clauses:
            hint = "put every name of the loop in the index, as in x[i] ~ ... for i in 1..3"
        return self.scope.source.error(f"{show_name(name)} is {fault}", max(target.at, second.at), hint)
