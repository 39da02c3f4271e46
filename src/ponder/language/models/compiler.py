"""From a model's text to its `Spec`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import FALSE, Expr, Number, State, conjuncts
from ponder.core.expressions.evaluation import tidy
from ponder.core.model import (
    Choice,
    Potential,
    Process,
    Spec,
    Utility,
    UtilityFormula,
    UtilityTable,
    Variable,
    exactly,
)
from ponder.core.numbers.decimals import as_weight
from ponder.errors import ModelError, PonderError, listing
from ponder.language.arithmetic import operate
from ponder.language.comparisons import observed
from ponder.language.kinds import CPD, as_whole_number, kind_of, mismatch, number, read
from ponder.language.lexer import ModelSource
from ponder.language.models import deals, densities, dirichlet, noisy, tables
from ponder.language.models.attributes import OF_UTILITIES, described, read_attributes
from ponder.language.models.clocks import endless_clocks, finite_clocks, without_summaries
from ponder.language.models.definitions import HiddenVariables, defined_variable
from ponder.language.models.dependencies import Ordering, fixed_turns, target_name
from ponder.language.models.distributions import read_distribution
from ponder.language.models.members import Member, ModelScope, family_of
from ponder.language.models.random_variables import drawn_variable
from ponder.language.models.statements import Script, Statement, read_script, word_of
from ponder.language.models.templates import Template
from ponder.language.models.unrolling import Clocks, ProcessScope, Survey, Unrolling
from ponder.language.parser import Parser
from ponder.language.questions import HANDLERS, resolve_question
from ponder.language.scope import Scope
from ponder.language.steps import naming_the_step
from ponder.language.syntax import CallNode, IfNode, SyntaxNode
from ponder.language.values import NUMBERS, Meaning, as_expression
from ponder.runtime.collector import collector_paused

_READ_AS_STATES = (
    "the words in the model's sets are taken for states, since the model has an error if they are variables"
)
_WHOLE_CPDS = {"conditional": tables.conditional, "free": tables.free, "noisy_max": noisy.noisy_max}


def _read_drawn(scope: Scope, call: CallNode) -> Meaning:
    return (deals.read_deal if call.function == "deal" else read_distribution)(scope, call)


_DRAWING = {**HANDLERS, CallNode: _read_drawn}


@collector_paused()
def compile_model(text: str, name: str, file: str, overrides: Mapping[str, Number]) -> Spec:
    if not isinstance(text, str):
        raise ModelError(f"a model is parsed from text, not {type(text).__name__}", hint="load reads a file")
    source = ModelSource(text, ModelError, file)
    script = read_script(Parser(source))
    spec = reading_of(source, script, overrides).spec
    return spec.read_from(
        text, script.name or name, {key: as_weight(value) for key, value in overrides.items()}
    )


@collector_paused()
def finite_process(spec: Spec) -> Process:
    source = ModelSource(spec.source, ModelError)
    script = read_script(Parser(source))
    scope = Scope(source, spec, HANDLERS)

    def end(node: SyntaxNode) -> float:
        with suppress(PonderError):
            return read(scope, node, as_whole_number)
        return math.nan

    if not (clocks := finite_clocks(script, end)):
        hint = "write one, as in x[t] ~ chance(0.7 if x[t-1] else 0.3) for t in 1..inf"
        raise ModelError("the model has no family that runs through time", hint=hint)
    script = without_summaries(script, clocks)
    words = {word_of(target) for statement in script.statements for target in statement.targets}
    overrides = {name: value for name, value in spec.overrides.items() if family_of(name) in words}
    process = reading_of(source, script, overrides, clocks).spec.process
    assert process
    return process


@collector_paused()
def with_steps(spec: Spec, last: int) -> Spec:
    """A model without end whose own variables go up to a step, if some family lists no states. Read from the
    text, each early member lists the values that it can have by then, and so has a table."""
    if (
        type(last) is not int
        or not spec.source
        or not spec.process
        or all(v.kind != "count" for v in spec.process.past)
    ):
        return spec
    source = ModelSource(spec.source, ModelError)
    return replace(
        reading_of(source, read_script(Parser(source)), spec.overrides, last=last).spec, name=spec.name
    )


class Reading(NamedTuple):
    """`words` says how the model's sets take the names of variables, as in `Scope`."""

    spec: Spec
    words: str


def reading_of(
    source: ModelSource,
    script: Script,
    overrides: Mapping[str, Number],
    clocks: Clocks | None = None,
    last: float = -math.inf,
) -> Reading:
    """A word in a set may be a state or a variable. If one reading fails, the other is tried."""
    first = ModelCompiler(source, script, overrides, clocks)
    try:
        return Reading(first.compile(last), "")
    except ModelError as error:
        for reading in sorted(first.scope.readings):
            other = ModelCompiler(source, script, overrides, clocks)
            other.scope.words = words = "states" if reading == "values" else "values"
            if reading == "values":
                place = error.place.label() if error.place else ""
                other.scope.notices[f"{_READ_AS_STATES} ({place}: {error.message})"] = None
            with suppress(PonderError):
                return Reading(other.compile(last), words)
        raise


def compiled(source: ModelSource, script: Script, overrides: Mapping[str, Number]) -> tuple[Spec, ModelScope]:
    """A model, and the scope that lists the members of each of its statements."""
    compiler = ModelCompiler(source, script, overrides)
    try:
        return compiler.compile(), compiler.scope
    except ModelError:
        compiler = ModelCompiler(source, script, overrides)
        compiler.scope.words = reading_of(source, script, overrides).words
        return compiler.compile(), compiler.scope


class ModelCompiler:
    """`clocks` are the loops that run through time, by default those that end in `inf`."""

    def __init__(
        self,
        source: ModelSource,
        script: Script,
        overrides: Mapping[str, Number],
        clocks: Clocks | None = None,
    ) -> None:
        self.source, self.script, self.overrides = source, script, overrides
        self.clocks = clocks = clocks or endless_clocks(script)
        self.scope = (
            ProcessScope(source, script, HANDLERS, clocks) if clocks else ModelScope(source, script, HANDLERS)
        )
        self.templates: dict[Statement, Template] = {}
        self.findings: dict[str, State] = {}
        self.dealt: dict[Member, list[Variable]] = {}

    def compile(self, last: float = -math.inf) -> Spec:
        """A process gets variables up to the step `last`, or further if the text names them."""
        if not self.clocks:
            spec = self._compiled(Ordering(self.scope, self._compile_member))
            return replace(spec, questions=self._questions(self.scope), notices=tuple(self.scope.notices))
        with naming_the_step():
            unrolling = self._unrolling(self._survey(), is_survey=False)
            unrolling.horizon = last
            spec = unrolling.with_process(self._compiled(unrolling))
        return replace(spec, questions=self._questions(Scope(self.source, spec, HANDLERS)))

    def _unrolling(self, survey: Survey, is_survey: bool) -> Unrolling:
        assert isinstance(self.scope, ProcessScope)
        return Unrolling(self.scope, self._compile_member, survey, is_survey)

    def _survey(self) -> Survey:
        """Early members that gain states may give later ones more, so it is repeated until none does."""
        survey, before = Survey(), None
        while survey != before:
            trial = ModelCompiler(self.source, self.script, self.overrides, self.clocks)
            trial.scope.words, trial.scope.readings = self.scope.words, self.scope.readings
            trial.scope.tables = self.scope.tables
            survey, before = trial._unrolling(survey, is_survey=True).survey(), survey
        return survey

    def _compiled(self, ordering: Ordering) -> Spec:
        scope = self.scope
        ordering.run(scope.makers)
        scope.handlers, scope.statement = HANDLERS, None
        self._check_names()
        for statement in self._turns("describe"):
            self._describe(statement)
        # These may name later members of a process, which are listed only then.
        observations = tuple(part for s in self._turns("observe") for part in self._observations(s))
        potentials, utilities = tuple(map(self._potential, self._turns("weigh"))), self._utilities()
        members = (member for statement in scope.makers for member in scope.listed[statement])
        return Spec(
            tuple(
                scope.variables[variable.name] for member in members for variable in member.variables or ()
            ),
            observations=observations,
            potentials=potentials,
            utilities=utilities,
            saved_findings=self.findings,
            constants={name: scope.constants[name] for name in scope.declared if name in scope.constants},
            notices=tuple(scope.notices),
        )

    def _check_names(self) -> None:
        scope = self.scope
        if not scope.variables:
            at = self.script.statements[0].at if self.script.statements else 0
            raise scope.source.error("the model has no variables", at, "draw one, as in rain ~ chance(0.2)")
        numeric = [name for name, value in scope.constants.items() if type(value) in NUMBERS]
        for name in self.overrides:
            if name not in numeric:
                hint = f"its constants are {listing(numeric)}" if numeric else f"define it: {name} := 1000"
                raise ModelError(f"the model has no numeric constant {name}", hint=hint)

    def _compile_member(self, scope: ModelScope, member: Member) -> list[Variable]:
        statement = member.statement
        scope.handlers = _DRAWING if statement.verb == "draw" else HANDLERS
        if statement in self.templates and (drawn := self.templates[statement].variable(member)):
            variables = [drawn]
        elif statement.verb == "draw":
            variables = self._draw(member)
        else:
            variables = self._define(member) if statement.verb == "define" else [self._choose(member)]
        for place, variable in enumerate(variables):
            if statement.attributes and variable.name in member.names:
                variables[place] = variable = described(scope, variable, statement.attributes, self.findings)
            scope.variables[variable.name] = variable
        return variables

    def _draw(self, member: Member) -> list[Variable]:
        scope, node = self.scope, member.statement.body[0]
        function = node.function if type(node) is CallNode else ""
        try:
            if type(node) is CallNode and function == "table":
                return tables.joint(scope, member.names, node)
            if type(node) is CallNode and function == "density" and len(member.names) > 1:
                return densities.joint(scope, member.names, node)
            if dirichlet.is_dirichlet(node):
                return dirichlet.shares(scope, member.names, node)
            if type(node) is CallNode and function in _WHOLE_CPDS:
                return [_WHOLE_CPDS[function](scope, name, node) for name in member.names]
            if member in self.dealt or (member.statement not in self.templates and deals.is_deal(node)):
                return self._deal(member)
            if member.bound and len(member.names) == 1 and member.statement not in self.templates:
                self.templates[member.statement] = Template(scope, member.statement, self._drawn)
            variables = []
            for name in member.names:
                auxiliary = HiddenVariables(scope, name)
                drawn = self._drawn(name, node, auxiliary)
                variables += [*auxiliary.variables, drawn]
            return variables
        except PonderError as error:
            if error.place is None and not member.bound and function not in _WHOLE_CPDS:
                error.message = f"{listing(member.names)}: {error.message}"
            raise scope.placed(error, node.at) from None

    def _deal(self, member: Member) -> list[Variable]:
        """A card depends on the earlier ones, so all of a statement's are made at once."""
        if member not in self.dealt:
            dealt = deals.dealt_variables(self.scope, member.statement)
            self.scope.variables.update((v.name, v) for variables in dealt.values() for v in variables)
            self.dealt |= dealt
        return self.dealt[member]

    def _drawn(self, name: str, node: SyntaxNode, auxiliary: HiddenVariables) -> Variable:
        scope = self.scope
        if type(node) is CallNode and node.function == "noisy_or":
            return noisy.noisy_or(scope, name, node, auxiliary)
        cpd = self._distribution(node)
        if kind_of(scope, cpd) != CPD and type(node) is not IfNode:
            hint = (
                "~ draws from a distribution, such as chance(0.2), uniform(1..6) or choice({...}); := defines"
            )
            raise scope.source.error(f"this is {kind_of(scope, cpd)}, not a distribution", node.at, hint)
        if causes := noisy.written_out_causes(cpd):
            return noisy.any_cause(name, causes, auxiliary)
        return drawn_variable(scope, name, cpd, auxiliary)

    def _distribution(self, node: SyntaxNode) -> Meaning:
        return self.scope.value(node)

    def _define(self, member: Member) -> list[Variable]:
        scope, name, node = self.scope, member.names[0], member.statement.body[0]
        value = scope.value(node)
        if isinstance(value, Expr):
            try:
                return [defined_variable(scope, name, value)]
            except PonderError as error:
                raise scope.placed(error, node.at) from None
        read_attributes(scope, member.statement.attributes, ())
        scope.weigh(value)
        if name in self.overrides and type(value) in NUMBERS:
            value = tidy(exactly(self.overrides[name]))
        scope.constants[name] = value
        return []

    def _choose(self, member: Member) -> Variable:
        options, *known = member.statement.body
        states = tables.read_states(self.scope, options)
        parents = [
            variable.name for node in known for variable in read(self.scope, node, tables.as_variables)
        ]
        return Variable(member.names[0], states, Choice(tuple(dict.fromkeys(parents))))

    def _turns(self, *verbs: str) -> Iterator[Statement]:
        """Each statement with one of the verbs, once for each turn of its loops and while that is bound."""
        scope = self.scope
        for statement in self.script.statements:
            if statement.verb in verbs:
                scope.bound = {}
                for bound in scope.turns(fixed_turns(scope, statement), statement.at):
                    scope.bound = bound
                    yield statement
        scope.bound = {}

    def _describe(self, statement: Statement) -> None:
        scope, target = self.scope, statement.targets[0]
        with scope.pointing_at(target):
            if (name := target_name(scope, target)) not in scope.variables:
                raise scope.unknown(name)
        scope.variables[name] = described(scope, scope.variables[name], statement.attributes, self.findings)

    def _observations(self, statement: Statement) -> Iterator[Expr]:
        read_attributes(self.scope, statement.attributes, ())
        for node in statement.body:
            observation = as_expression(observed(self.scope, node))
            if observation == FALSE:
                raise self.scope.source.error(
                    "this observation can never hold", node.at, "remove it or correct it"
                )
            yield from conjuncts(observation)

    def _table(self, statement: Statement, owner: str, least: float) -> tuple[tuple[str, ...], np.ndarray]:
        scope, node = self.scope, statement.body[0]
        with scope.pointing_at(node):
            if type(node) is not CallNode or node.function != "table":
                raise mismatch(scope, scope.value(node), "a table", "write: table(given: [a], rows: {...})")
            return tables.valued_table(scope, owner, node, least)

    def _potential(self, statement: Statement) -> Potential:
        read_attributes(self.scope, statement.attributes, ())
        return Potential(*self._table(statement, "the weight", least=0))

    def _utilities(self) -> tuple[Utility, ...]:
        utilities: list[Utility] = []
        for statement in self._turns("maximize", "minimize"):
            node = statement.body[0]
            attributes = read_attributes(self.scope, statement.attributes, OF_UTILITIES)
            name = attributes.pop("name", f"utility {len(utilities) + 1}" if utilities else "utility")
            if statement.verb == "maximize" and type(node) is CallNode and node.function == "table":
                utilities.append(UtilityTable(name, *self._table(statement, name, -math.inf), **attributes))
            else:
                value = number(self.scope, node)
                gain = value if statement.verb == "maximize" else operate("neg", value)
                utilities.append(UtilityFormula(name, as_expression(gain), statement.verb == "minimize"))
        return tuple(utilities)

    def _questions(self, scope: Scope) -> tuple[str, ...]:
        source = self.source
        offsets = list(source.offsets()) if self.script.questions else []
        texts = []
        scope.is_model, scope.words = False, ""
        for asked, span in self.script.questions:
            resolve_question(scope, asked)
            gaps = (offsets[at] > offsets[at - 1] + len(source.tokens[at - 1]) for at in span[1:])
            texts.append("".join(" " * gap + source.tokens[at] for at, gap in zip(span, (False, *gaps))))
        return tuple(texts)
