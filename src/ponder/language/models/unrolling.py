"""Compiling families whose loops run through time, and proving that their rules repeat.

A rule is read once with its loop's name bound to `NOW`, a number of which nothing is known. What comes out
holds at every step, unless it still depends on `NOW`. A comparison such as `t > 3` is read as what it is in
the end, and puts off the first regular step.

The rule is read over stand-ins for the members that it looks back at, and their states depend on the rule. So
the text is first surveyed: the rule is read again and again, until the states no longer grow.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from ponder.core.expressions import COMPARISONS, NOW, Call, Const, Expr, Number, evaluate, names_in, show_name
from ponder.core.expressions.steps import at_step, current, lag_of, locate
from ponder.core.model import Defined, Free, Process, Spec, Variable
from ponder.core.model.process import CLOCK, stand_in
from ponder.errors import ModelError, PonderError, TooLarge
from ponder.language.collections import label, loop_turns
from ponder.language.kinds import as_whole_number, read
from ponder.language.lexer import Source
from ponder.language.models import deals, dirichlet, tables
from ponder.language.models.definitions import ancestors_first, defined_variable
from ponder.language.models.dependencies import Compile, Ordering, fixed_turns, statement_of
from ponder.language.models.members import Member, ModelScope, Needs, Task, index_shift
from ponder.language.models.statements import Script, Statement, word_of
from ponder.language.models.step_states import merged, with_states
from ponder.language.scope import Handlers
from ponder.language.steps import as_line, relative_name, step_at
from ponder.language.syntax import (
    CallNode,
    Clause,
    ComparisonNode,
    ConstantNode,
    IndexNode,
    InNode,
    NameNode,
    RangeNode,
    SyntaxNode,
    children,
    nodes_within,
)
from ponder.language.values import SCALARS, Meaning, as_key
from ponder.limits import MAX_VARIABLES

Clocks = Mapping[Statement, Clause]  # the loop of each statement that runs through time

_FEW_ROUNDS = 4
_MOST_SURVEYED = 2_500  # states of the families that still grow, summed over the rounds
_MOST_STEPS = 400_000  # of work, as the scope counts it
_IRREGULAR = "the rule of a family in time must be the same at every late enough step"
_WHOLE_RUN = "a step cannot depend on the whole run"
_STATE_HINT = "keep what it needs in a family, as in odd[t] := not odd[t-1] or n[t] := min(n[t-1] + 1, 9)"


class Survey(NamedTuple):
    """The first regular step, and for each relative name a stand-in with the states of its members."""

    start: float = -math.inf
    states: Mapping[str, Variable] = {}


class ProcessScope(ModelScope):
    def __init__(self, source: Source, script: Script, handlers: Handlers, clocks: Clocks) -> None:
        super().__init__(source, script, handlers)
        self.clocks = clocks
        self.endless = {word_of(target) for statement in clocks for target in statement.targets}
        self.variables[CLOCK.name] = CLOCK
        self.unrolling: Unrolling

    def value(self, node: SyntaxNode) -> Meaning:
        value = super().value(node)
        is_test = type(node) in (ComparisonNode, InNode) and isinstance(value, Expr)
        if is_test and self.statement in self.clocks and names_in(value) == (NOW.name,):
            with self.pointing_at(node):
                return self.unrolling.in_the_end(value)
        return value

    def has(self, name: str) -> bool:
        return super().has(name) or ("[" in name and self.unrolling.admits(name))

    def exact(self, name: str) -> Meaning:
        self.has(name)
        return super().exact(name)

    def require_whole_run(self) -> None:
        if self.statement in self.clocks:
            raise PonderError(_WHOLE_RUN, hint=_STATE_HINT)
        if not self.unrolling.is_closed:  # whatever is being compiled has come to need itself
            self.unrolling.needs_whole_run = self.statement
            raise Needs(self.unrolling.root)
        if self.statement and self.statement.verb != "define":
            raise _drawn_from_run()


def _drawn_from_run() -> PonderError:
    return PonderError("only a definition can depend on the whole run", hint="use :=, or ask about it")


class Unrolling(Ordering):
    """With `is_survey`, it finds states beyond those of the `survey` so far. Otherwise those are final."""

    scope: ProcessScope

    def __init__(self, scope: ProcessScope, compile_member: Compile, survey: Survey, is_survey: bool) -> None:
        super().__init__(scope, self._compiled)
        scope.unrolling, scope.is_survey = self, is_survey
        self.compile_plainly = compile_member
        self.start, self.states = survey.start, dict(survey.states)
        self.is_repeat = bool(survey.states)
        self.last, self.horizon = math.inf, -math.inf
        self.template: dict[str, Member] = {}  # by relative name
        self.past: dict[str, Variable] = {}
        self.listed_to: dict[Statement, int] = {}
        self.is_closed = False
        self.root: Task  # the task that all the others under way are needed for
        self.task: Task | None = None
        self.needs_whole_run: Statement | None = None

    # Listing

    def _attempt(self, task: Task) -> Needs | None:
        self.task = task
        return super()._attempt(task)

    def _settle(self, task: Task, need: Needs | None) -> None:
        self.root = task
        super()._settle(task, need)

    def _finish(self, tasks: Iterable[Task]) -> None:
        for self.root in tasks:
            is_done = self.root.variables is not None if isinstance(self.root, Member) else False
            if not is_done and self.root not in self.scope.listed and (need := self._attempt(self.root)):
                self._settle(self.root, need)

    def _cycle_error(self, cycle: list[Task]) -> PonderError:
        if self.needs_whole_run is statement_of(cycle[-1]):
            return self.scope.source.error(_WHOLE_RUN, statement_of(cycle[0]).at, _STATE_HINT)
        return super()._cycle_error(cycle)

    def _list(self, statement: Statement) -> None:
        scope = self.scope
        if statement not in scope.clocks:
            return super()._list(statement)
        _require_repeatable(scope, statement)
        clock, places = scope.clocks[statement], _step_places(scope, statement)
        shift, ends = places[0][1], clock.operand
        assert type(ends) is RangeNode
        words, turns = loop_turns(scope, statement.clauses[: statement.clauses.index(clock)])
        lows = []
        for values, _ in turns:
            scope.bound = dict(zip(words, values))
            lows.append(read(scope, ends.left, as_whole_number) + shift)
            if word_of(ends.right) != "inf" or scope.knows("inf"):
                self.last = min(self.last, read(scope, ends.right, as_whole_number) + shift)
        members = []
        for scope.bound in self._turns(statement, NOW):
            names = []
            for target, (place, _) in zip(statement.targets, places):
                assert type(target) is IndexNode
                others = (n if at != place else ConstantNode(n.at, 0) for at, n in enumerate(target.indices))
                indices = [as_key(label(scope, node, constants=True)) for node in others]
                names.append(relative_name(word_of(target), indices, place))
            members.append(Member(statement, tuple(names), scope.bound))
        if not members:
            raise scope.source.error(
                "this loop makes nothing at late steps", clock.at, "give its range an end"
            )
        for member in members:
            for name, target in zip(member.names, statement.targets):
                if name in scope.declared:
                    raise self._repeat_error(name, statement, target)
                scope.declared[name] = self.template[name] = member
        scope.listed[statement], self.listed_to[statement] = [], min(lows) - 1

    def _turns(self, statement: Statement, step: int | Expr) -> list[dict[str, object]]:
        """What the statement's loops bind at one step."""
        clock, shift = self.scope.clocks[statement], _step_places(self.scope, statement)[0][1]
        assert type(clock.operand) is RangeNode
        value, at = step_at(-shift) if isinstance(step, Expr) else step - shift, clock.at
        begun = Clause(at, [], ComparisonNode(at, ">=", ConstantNode(at, value), clock.operand.left))
        once = [Clause(at, clock.names, ConstantNode(at, (value,))), begun]
        self.scope.bound = {}
        clauses = [each for clause in statement.clauses for each in (once if clause is clock else [clause])]
        return fixed_turns(self.scope, replace(statement, clauses=clauses))

    def _reach(self, step: int) -> list[Member]:
        """List the members up to a step, and give the new ones."""
        scope, members = self.scope, []
        earliest = min(self.listed_to.values())
        if (step - earliest) * len(self.template) > MAX_VARIABLES:
            hint = "a question can name any step; the model itself only early ones"
            raise TooLarge(f"the model expands to more than {MAX_VARIABLES:,} names", hint=hint)
        with self._aside():
            for each in range(earliest + 1, step + 1):
                for statement in (s for s, done in self.listed_to.items() if done < each):
                    scope.statement = statement
                    members += (new := self._declared(statement, self._turns(statement, each)))
                    scope.listed[statement] += new
                    self.listed_to[statement] = each
        return members

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """For work that comes up while a statement is being read."""
        scope = self.scope
        reading = scope.bound, scope.statement, scope.handlers, self.task
        try:
            yield
        finally:
            scope.bound, scope.statement, scope.handlers, self.task = reading

    def _step_of(self, name: str) -> int | None:
        found = locate(name, self.template)
        return found[1] if found else None

    # Reading

    def admits(self, name: str) -> bool:
        """Whether a name that is not declared is a member at a step not yet listed, or gets a stand-in."""
        scope, lag, step = self.scope, lag_of(name), self._step_of(name)
        if name in scope.variables or (step is None and current(name) not in self.template):
            return name in scope.variables
        own = self._step_of(self.task.names[0]) if isinstance(self.task, Member) else None
        is_later = step is not None and own is not None and self.start <= own < step
        if scope.statement in scope.clocks and (is_later or (lag or 0) < 0):
            hint = "a step may read its own and earlier ones: x[t] may depend on y[t] and x[t-1]"
            raise PonderError(f"{name} belongs to a later step", hint=hint)
        if step is not None:
            members = self._reach(step)
            with self._aside():
                self._finish(members if self.is_closed else ())
            return name in scope.declared
        if not self.is_closed and not scope.has(earliest := at_step(name, int(self.start))):
            hint = f"give it a statement of its own, such as {earliest} := 0, or start the range later"
            raise PonderError(f"there is no variable {earliest}, at which the rule looks back", hint=hint)
        if current(name) not in self.states:
            raise Needs(self.template[current(name)])
        scope.variables[name] = stand_in(name, self.states[current(name)])
        self.past |= {} if self.is_closed else {name: scope.variables[name]}
        return True

    def in_the_end(self, test: Expr) -> bool:
        """What a test of the step's number says at every late enough step."""
        settled = math.floor(max(_turning_points(test), default=self.start)) + 1
        before, after = (evaluate(test, {NOW.name: step}) for step in (settled - 1, settled))
        self.start = max(self.start, settled - (before == after))
        return bool(after)

    def _compiled(self, scope: ModelScope, member: Member) -> list[Variable]:
        """The member, with the states of its family."""
        variables = self.compile_plainly(scope, member)
        for name in member.names:
            if not (found := (name, 0) if name in self.template else locate(name, self.template)):
                continue
            if not variables:
                value = scope.constants.pop(name) if name in self.template else scope.constants[name]
                if type(value) not in SCALARS:
                    raise PonderError("a member of a family in time is a number, a text or a proposition")
                variables = [defined_variable(scope, name, Const(value))]
            if scope.is_survey:
                self._note(found[0], next(variable for variable in variables if variable.name == name))
            variables = with_states(variables, name, self.states[found[0]].states)
        if member.names[0] in self.template:
            if not self.states[member.names[0]].states and isinstance(variables[-1].cpd, Defined):
                variables[-1] = replace(variables[-1], states=(), kind=self.states[member.names[0]].kind)
            self._require_regular(member, variables)
        scope.variables.update((variable.name, variable) for variable in variables)
        return variables

    def _note(self, relative: str, member: Variable) -> None:
        self.states[relative] = merged(self.states.get(relative) or stand_in(relative, member), member)

    def _require_regular(self, member: Member, variables: list[Variable]) -> None:
        if any(NOW.name in variable.parents for variable in variables):
            word = self.scope.clocks[member.statement].names[0]
            at = min(_uses(member.statement.body[0], word), default=member.statement.at)
            raise self.scope.source.error(f"{_IRREGULAR}, and this one depends on {word}", at, _STATE_HINT)

    # Closing

    def survey(self) -> Survey:
        """List every statement, and compile the rule and what it needs."""
        scope = self.scope
        self._finish(scope.makers)
        steps = (self._step_of(name) for name, m in scope.declared.items() if m.statement not in scope.clocks)
        self.start = max([self.start, *(step + 1 for step in steps if step is not None)])
        for name, member in self.template.items() if scope.is_survey else ():
            body, scope.bound, scope.statement = member.statement.body[0], member.bound, member.statement
            if type(body) is CallNode and body.function in ("conditional", "noisy_max") and body.arguments:
                self._declare_states(name, body.arguments[0])
        grown: set[str] = set()
        rounds = work = 0
        fault = None
        while True:
            before = Survey(self.start, dict(self.states))
            try:
                self._round()
            except ModelError as error:  # perhaps only in a state that is listed but cannot be reached
                defined = (
                    n for n, m in self.template.items() if m.statement.verb == "define" and n in self.states
                )
                if not (self._unlist(grown) or self._unlist(defined)):
                    raise fault or error from None
                fault = fault or error
                continue
            if before == (self.start, self.states) or not scope.is_survey:
                return before
            changed = {name for name, known in before.states.items() if known is not self.states[name]}
            grown |= changed if rounds else set()
            rounds, work = rounds + 1, work + sum(len(self.states[name].states) for name in changed)
            is_long = rounds > _FEW_ROUNDS and (work > _MOST_SURVEYED or scope.steps > _MOST_STEPS)
            if self.is_repeat or is_long:
                self._unlist(changed)

    def _declare_states(self, name: str, node: SyntaxNode) -> None:
        """A table's rows may name states of its own family before any member has them."""
        try:
            self._note(name, Variable(name, tables.read_states(self.scope, node), Free()))
        except Needs:
            return

    def _unlist(self, names: Iterable[str]) -> bool:
        """Give up listing the values of those that are numbers. False if there are none."""
        listed = [
            n
            for n in names
            if self.states[n].states and {str, bool}.isdisjoint(map(type, self.states[n].states))
        ]
        self.states |= {name: Variable(name, (), Free(), "count") for name in listed}
        return bool(listed)

    def _round(self) -> None:
        scope = self.scope
        if self.start > self.last:
            raise scope.source.error(f"{_IRREGULAR}, and none of these steps is", next(iter(scope.clocks)).at)
        for name in [name for name in scope.variables if lag_of(name) is not None]:
            del scope.variables[name]
        self.past.clear()
        for member in self.template.values():
            member.variables = None
        self._reach(int(self.start) - 1)
        early = [n for n in scope.declared if (step := self._step_of(n)) is not None and step < self.start]
        self._finish([*map(scope.declared.__getitem__, early), *self.template.values()])
        read = [p for v in self._rule() for p in v.parents if lag_of(p) is None]
        steps = (self._step_of(variable.name) for variable in ancestors_first(scope, [*read, *early]))
        self.start = max([self.start, *(step + 1 for step in steps if step is not None)])

    def _rule(self) -> list[Variable]:
        return [v for member in dict.fromkeys(self.template.values()) for v in member.variables or ()]

    def run(self, statements: list[Statement]) -> None:
        self.survey()
        members = self._reach(int(min(max(self.start + 1, self.horizon), self.last)))
        self.is_closed = True
        self._finish(members)
        super().run(statements)

    def with_process(self, spec: Spec) -> Spec:
        """The model with its process, and without the definitions that depend on the whole run."""
        scope, start = self.scope, int(self.start)
        outcomes: dict[str, Variable] = {}
        late: set[str] = set()
        for variable in ancestors_first(scope, list(spec.by_name)):
            if any(parent == NOW.name or parent in outcomes for parent in variable.parents):
                outcomes[variable.name] = variable
                if not isinstance(variable.cpd, Defined) or variable.hidden:
                    owner = scope.declared[
                        variable.name.partition("#")[0] if variable.hidden else variable.name
                    ]
                    raise scope.placed(_drawn_from_run(), owner.statement.at)
            step = self._step_of(variable.name)
            if (step is not None and step >= start) or not late.isdisjoint(variable.parents):
                late.add(variable.name)
        weighed = [*(u.parents for u in spec.utilities), *(factor.names for factor in spec.potentials)]
        if any(name == NOW.name or name in outcomes for names in weighed for name in names):
            verbs = ("weigh", "maximize", "minimize")
            raise scope.placed(
                _drawn_from_run(), next(s.at for s in scope.script.statements if s.verb in verbs)
            )
        variables = tuple(variable for variable in spec.variables if variable.name not in outcomes)
        rule = Spec((*self._rule(), *(stand_in(p, scope.variables[p]) for p in self._read_by_rule())))
        process = Process(
            min(s for s in map(self._step_of, spec.by_name) if s is not None),
            start,
            None if self.last == math.inf else int(self.last),
            Spec(tuple(v for v in variables if v.name not in late)).parents_first,
            tuple(variable for variable in rule.parents_first if lag_of(variable.name) == 0),
            tuple(variable for variable in rule.parents_first if lag_of(variable.name)),
            tuple(outcomes.values()),
            max(self.listed_to.values()),
        )
        return replace(spec, variables=variables, process=process)

    def _read_by_rule(self) -> dict[str, None]:
        return dict.fromkeys(p for variable in self._rule() for p in variable.parents if lag_of(p) != 0)


def _turning_points(test: Expr) -> Iterator[Number]:
    """Numbers past which a test of the step's number says the same."""
    match test:
        case Call("and" | "or" | "not", parts):
            for part in parts:
                yield from _turning_points(part)
            return
        case Call(op, (left, *rights)) if op in COMPARISONS or op == "in":
            lines = [as_line(Call("-", (left, right))) for right in rights]
            if all(lines):
                yield from (Fraction(-1) * line[1] / line[0] for line in lines if line and line[0])
                return
    raise PonderError(f"{_IRREGULAR}, and this test of the step's number keeps changing", hint=_STATE_HINT)


def _uses(node: SyntaxNode, word: str) -> Iterator[int]:
    """Where a name stands other than in a member's index."""
    if type(node) is NameNode and node.text == word:
        yield node.at
    elif type(node) is not IndexNode or not word_of(node):
        for child in children(node):
            yield from _uses(child, word)


def _step_places(scope: ProcessScope, statement: Statement) -> list[tuple[int, int]]:
    """For each name that the statement makes, which of its indices is the step, and what that adds to it."""
    word, found = scope.clocks[statement].names[0], list[tuple[int, int]]()
    for target in statement.targets:
        indices = target.indices if type(target) is IndexNode else []
        places = [at for at, index in enumerate(indices) if any(True for _ in _uses(index, word))]
        shift = index_shift(indices[places[0]]) if len(places) == 1 else None
        if shift is None or (found and shift[1] != found[0][1]):
            hint = f"write: {show_name(word_of(target))}[{word}], with any other indices beside it"
            raise scope.source.error("one index of this name must be the step", target.at, hint)
        found.append((places[0], shift[1]))
    return found


def _require_repeatable(scope: ProcessScope, statement: Statement) -> None:
    body = statement.body[0]
    for node in nodes_within([body]):
        if type(node) is CallNode and node.function == "density" and (node.named or statement.targets[1:]):
            raise scope.source.error("a joint or normalised density cannot be drawn at every step", node.at)
    if statement.verb == "draw" and (deals.is_deal(body) or dirichlet.is_dirichlet(body)):
        hint = "keep count of what is left in a family, and draw with chance or choice"
        raise scope.source.error("this cannot be drawn at every step", body.at, hint * deals.is_deal(body))
