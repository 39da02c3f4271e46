"""A model's text, read again with some constants as symbols."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.distributions.family import Parameter
from ponder.core.expressions import At, Call, Const, Expr, Over, Question, Var, evaluate, names_in, show_name
from ponder.core.expressions.rewriting import expand_definitions, parts_of, rewrite
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Dealt, Defined, Free, Spec, Table, Utility, Variable
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.errors import ModelError, Place, PonderError, QuestionError, TooLarge, listing
from ponder.language.lexer import ModelSource
from ponder.language.models.compiler import ModelCompiler, reading_of
from ponder.language.models.distributions import Recipe
from ponder.language.models.members import Member, ModelScope
from ponder.language.models.statements import Script, Statement, read_script
from ponder.language.parser import Parser
from ponder.language.scope import Scope
from ponder.language.symbols import NotRational, is_symbolic, symbolic_weight, with_functions
from ponder.language.syntax import SyntaxNode
from ponder.language.values import Cases, Meaning, brief
from ponder.runtime.collector import collector_paused

_MOST_EXPANDED = 200  # definitions that depend on a symbol, in one parameter of a distribution
_MOST_CELLS = 10_000  # of the table of one card, from a deck with symbols
_UNSUITED = {
    "density": ("no formula is known for a density", "ask for a probability, a mean or a variance"),
    "quantile": ("a quantile is where a probability crosses a threshold", "ask for that probability"),
    "table": ("a conditional table has one for each row", "give each variable right of the bar a state"),
}


class SymbolicModel(NamedTuple):
    """A model whose weights may be rational functions of some symbols.

    `symbolic` names the variables whose values vary with those too. `obstacles` has the reason why a variable
    has no rational distribution, which matters only to the questions that depend on it.
    """

    spec: Spec
    symbolic: frozenset[str] = frozenset()
    obstacles: Mapping[str, PonderError] = {}

    def relevant_to(self, question: Question) -> Spec:
        """The part of the model that the question depends on. Both must be rational in the symbols."""
        spec, (kind, targets, premise) = self.spec, question
        if kind in _UNSUITED:
            raise NotRational(_UNSUITED[kind][0], hint=_UNSUITED[kind][1])
        if kind == "calculation":
            formula, parts = question.calculation.formula, question.calculation.parts
            answers = {str(place): Var(spelled(part)) for place, part in enumerate(parts)}
            targets = (rewrite(formula, lambda part: answers.get(part.name) if type(part) is Var else None),)
            try:
                is_symbolic(targets[0], {*names_in(*targets)})
            except NotRational as error:
                raise NotRational(error.message.replace("`", "")) from None
            for part in parts:
                self.relevant_to(part.under(premise))
            targets = tuple(Var(name) for name in names_in(formula) if name not in answers)
        named = [*names_in(*targets, *spec.observations), *premise.names()]
        named += [name for potential in spec.potentials for name in potential.names]
        if spec.process:
            asked = [spec.process.expanded(target) for target in targets]
            if kind != "distribution":  # a symbol may be a factor of a total, but not part of a step
                is_symbolic(Call("+", tuple(asked)), self.symbolic)
                asked = [part for part in parts_of(*asked) if isinstance(part, (Over, At))]
            return self._whole_process(names_in(*asked, *spec.findings(premise)))
        needed = spec.ancestors(named, premise.intervened)
        decks = {cpd.deck for name in needed if isinstance(cpd := spec[name].cpd, Dealt)}
        needed |= spec.ancestors((name for deck in decks for name in deck.names), premise.intervened)
        for name, obstacle in self.obstacles.items():
            if name in needed and name not in premise.intervened:
                raise obstacle
        weighed = [Var(likelihood.name) for likelihood in premise.likelihoods]
        for quantity in (*premise.findings, *weighed, *targets):
            if is_symbolic(quantity, self.symbolic) and (kind == "distribution" or quantity not in targets):
                raise NotRational(
                    f"the values of {brief(quantity)} depend on it",
                    hint="ask for its mean, with E",
                    part=quantity,
                )
        settings = {name: Defined(Const(value)) for name, value in premise.interventions}
        variables = (  # one that is set loses its parents, which the question need not depend on
            replace(variable, cpd=settings[variable.name]) if variable.name in settings else variable
            for variable in spec.variables
            if variable.name in needed
        )
        return Spec(tuple(variables), spec.potentials, spec.observations)

    def _whole_process(self, asked: Sequence[str]) -> Spec:
        """Any step may depend on any rule, so all must be rational."""
        process = self.spec.process
        for obstacle in self.obstacles.values():
            raise obstacle
        for name in sorted(self.symbolic):
            if name in asked or (process and process.locate(name)):
                raise NotRational(f"the values of {show_name(name)} depend on it")
        return self.spec


def _is_count(parameter: Parameter) -> bool:
    domain = parameter.domain
    return domain is not None and bool(domain.contains(2)) and not domain.contains(Fraction(5, 2))


def _place_of(part: Expr | None, text: str) -> Place | None:
    """Where the text has the expression, however it is spaced, or else the first of its names."""
    for wanted in () if part is None else (str(part), *map(show_name, names_in(part))):
        pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", wanted)))
        if found := re.search(rf"(?<!\w){pattern}(?!\w)", text):
            return Place.at(text, found.start())
    return None


def refusal(error: PonderError, symbols: Sequence[str], question: str = "") -> PonderError:
    """Why there is no formula, from an error that only the symbols can have caused."""
    if isinstance(error, TooLarge):
        return error
    excerpt = error.place.text if error.place else error.message
    words = set("".join(c if c.isalnum() or c == "_" else " " for c in excerpt).split())
    named = [name for name in symbols if name.partition("[")[0] in words] or symbols
    hint = "a symbol stands for any number, so it can only be added, multiplied or divided"
    return QuestionError(
        f"there is no formula in terms of {listing(map(show_name, named), 6)}: {error.message}",
        error.place or _place_of(error.part if isinstance(error, NotRational) else None, question),
        error.hint if isinstance(error, NotRational) and error.hint else hint,
    )


@collector_paused()
def symbolic_model(spec: Spec, symbols: Mapping[str, RationalFunction]) -> SymbolicModel:
    """The model with these functions in place of some constants. It must have been read from text."""
    source = ModelSource(spec.source, ModelError)
    script = read_script(Parser(source))
    compiler = _SymbolicCompiler(source, script, spec, symbols)
    compiler.scope.words = reading_of(source, script, spec.overrides).words
    return SymbolicModel(compiler.compile(), frozenset(compiler.symbolic), compiler.obstacles)


class _SymbolicCompiler(ModelCompiler):
    def __init__(
        self, source: ModelSource, script: Script, written: Spec, symbols: Mapping[str, RationalFunction]
    ) -> None:
        super().__init__(source, script, written.overrides)
        self.written, self.symbols = written, symbols
        self.symbolic: set[str] = set()
        self.obstacles: dict[str, PonderError] = {}
        self._definitions: dict[str, Expr] = {}  # of the symbolic variables that are not constants

    def _compile_member(self, scope: ModelScope, member: Member) -> list[Variable]:
        try:
            variables = super()._compile_member(scope, member)
        except PonderError as error:
            if isinstance(error, TooLarge) or member.names[0] in self.written.constants:
                raise
            variables = [replace(self.written[name], cpd=Free()) for name in member.names]
            scope.variables.update(zip(member.names, variables))
            self.obstacles |= dict.fromkeys(member.names, scope.placed(error, member.statement.at))
        for variable in variables:
            if variable.name not in self.symbolic:
                self._examine(variable, member.statement)
        return variables

    def _examine(self, variable: Variable, statement: Statement) -> None:
        try:
            varies = sum(is_symbolic(part, self.symbolic) for part in expressions_of(variable.cpd)) > 0
        except NotRational as error:
            self.obstacles[variable.name] = self.scope.placed(error, statement.body[0].at)
            varies = not variable.states
        if varies and isinstance(variable.cpd, Defined):
            self.symbolic.add(variable.name)
            self._definitions[variable.name] = variable.cpd.expression

    def _define(self, member: Member) -> list[Variable]:
        scope, name = self.scope, member.names[0]
        function: Meaning = self.symbols.get(name)
        if function is None:
            if name in self.overrides:
                scope.constants[name] = self.written.constants[name]
                return []
            variables = super()._define(member)
            if not variables or name not in self.written.constants:
                return variables
            cpd = variables[0].cpd
            assert isinstance(cpd, Defined)
            try:
                function = symbolic_weight(scope.variables, scope.constants, cpd.expression)
            except PonderError:  # it is an obstacle to whatever reads it
                function = None
            if function is None:
                return variables
        scope.constants[name] = Var(name)
        self.symbolic.add(name)
        return [Variable(name, (), Defined(Const(function)), "real", hidden=True)]

    def _deal(self, member: Member) -> list[Variable]:
        """With symbols among the copies, each card has a table over the earlier ones."""
        scope = self.scope
        recipe = scope.value(member.statement.body[0])
        if type(recipe) is not Recipe or not any(is_symbolic(n, self.symbolic) for n in recipe.parameters):
            return super()._deal(member)
        copies = dict(zip(recipe.states, map(self._parameter, recipe.parameters)))
        variables = []
        for card in map(self.written.__getitem__, member.names):
            if not isinstance(card.cpd, Dealt) or card.cpd.deck.parents:
                raise NotRational("this deck has cards of several parts, or depends on a variable")
            if len(card.states) ** (card.cpd.place + 1) > _MOST_CELLS:
                raise NotRational("too many cards come from this deck before this one")
            # A count falls below 0 only after a card that had the weight 0.
            taken = np.eye(len(card.states), dtype=int).astype(object)
            full = np.array([evaluate(copies[state], {}) for state in card.states], object)
            weights = reduce(lambda left, _: left[..., None, :] - taken, card.parents, full)
            variables.append(replace(card, cpd=Table(card.parents, weights)))
        scope.variables.update((variable.name, variable) for variable in variables)
        return variables

    def _distribution(self, node: SyntaxNode) -> Meaning:
        return self._with_functions(super()._distribution(node))

    def _with_functions(self, cpd: Meaning) -> Meaning:
        """The distribution with rational functions for the symbols in its parameters."""
        if type(cpd) is Cases:
            is_symbolic(cpd.subject, self.symbolic)
            return cpd._replace(options=tuple(map(self._with_functions, cpd.options)))
        if type(cpd) is not Recipe:
            return cpd
        for parameter, value in zip(getattr(FAMILIES.get(cpd.family), "parameters", ()), cpd.parameters):
            if _is_count(parameter) and is_symbolic(value, self.symbolic):
                raise NotRational(f"{brief(value)} fixes the range of this {cpd.family} variable")
        return cpd._replace(parameters=tuple(map(self._parameter, cpd.parameters)))

    def _parameter(self, value: Expr) -> Expr:
        if not is_symbolic(value, self.symbolic):
            return value
        value = expand_definitions(value, self._definitions, most=_MOST_EXPANDED, deepest=_MOST_EXPANDED / 10)
        if not self._definitions.keys().isdisjoint(names_in(value)):
            raise NotRational("this reaches it through too long a chain of definitions")
        is_symbolic(value, self.symbolic)
        return with_functions(self.scope.variables, self.scope.constants, value)

    def _observations(self, statement: Statement) -> Iterator[Expr]:
        for observation in super()._observations(statement):
            with self.scope.pointing_at(statement.body[0]):
                is_symbolic(observation, self.symbolic)
            yield observation

    def _check_names(self) -> None:
        """They were checked when the model was first read."""

    def _utilities(self) -> tuple[Utility, ...]:
        return ()

    def _questions(self, scope: Scope) -> tuple[str, ...]:
        return ()
