"""The twin network of a counterfactual: the actual world, and a copy of whatever each supposition changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import inf, prod
from random import Random

import numpy as np

from ponder.core.expressions import (
    TRUE,
    TRUTHS,
    Call,
    Const,
    Expr,
    Premise,
    Question,
    Value,
    Var,
    World,
    conjoin,
    names_in,
    negate,
    rewrite,
    show_name,
)
from ponder.core.expressions.rewriting import substitute, weighted_terms
from ponder.core.expressions.steps import with_names
from ponder.core.expressions.suppositions import settings_in
from ponder.core.model import Dealt, Defined, Free, Joint, NoisyMax, Spec, Table, Variable, jointly_drawn
from ponder.core.model.horizons import bounded
from ponder.core.model.process import renamed
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotIdentifiable, PonderError, QuestionError
from ponder.inference.causes.graph import Names
from ponder.inference.relevance import intervened
from ponder.inference.solver import Solver
from ponder.limits import MAX_TERM_CELLS


class Twins:
    """The `question` is an ordinary one about `variables`, with the model's observations among its findings.

    A copy has its original's name with a prime. A variable whose causes are the same variables in two worlds
    is one variable. A chance variable with several copies takes one value wherever their causes have the same
    values. Elsewhere the model does not say how they go together, and here they are independent.
    `loose` has the copies of each such variable, and `tables` its table.
    """

    def __init__(self, spec: Spec, question: Question) -> None:
        premise = question.premise
        self.model = spec = bounded(spec, names_in(*question.targets), premise)
        self.variables = dict(spec.by_name)
        self.originals: dict[str, str] = {}
        self.set_to: dict[str, Value] = {}
        self.causes: dict[str, Names] = {}
        self.mentions: dict[frozenset[tuple[str, Value]], set[str]] = defaultdict(set)  # by what is set
        self._known, self._outside = spec.known_values(premise), intervened(spec, premise)
        self._copies: dict[str, dict[Names | Const, str]] = defaultdict(dict)
        targets, findings = (
            tuple(self._in_world(each, {}) for each in some)
            for some in (question.targets, spec.findings(premise))
        )
        self.question = Question(question.kind, targets, premise._replace(findings=findings))
        weighed = (name for potential in spec.potentials for name in potential.names)
        self._evidence = (*self.question.premise.names(), *weighed)
        self.used = self.spec().ancestors((*names_in(*targets), *self._evidence), self._outside)
        self.loose: dict[str, dict[Names, str]] = {}
        self.tables: dict[str, np.ndarray] = {}
        self._draws: dict[str, str] = {}
        for variable in spec.parents_first:
            every = {self._causes(variable): variable.name, **self._copies.get(variable.name, {})}
            drawn = {
                k: c for k, c in every.items() if isinstance(k, tuple) and c in self.used - self._outside
            }
            if len(drawn) > 1 and not isinstance(variable.cpd, Defined):
                self._tie(variable, drawn)

    def spec(self, coupled: Collection[str] = ()) -> Spec:
        """The copies of the `coupled` variables go together in some arbitrary way, which keeps each one's
        table.

        An answer is a polynomial in the numbers that say how. So if it depends on them at all, it almost
        surely differs from what it is for independent copies.
        """
        variables = dict(self.variables)
        for name in coupled:
            table, noise, random = self.tables[name], self._fresh(f"{name}#noise"), Random(name)
            tilts = np.array([Fraction(random.getrandbits(30), 2**31) for _ in table.flat]).reshape(
                table.shape
            )
            tilts -= (table * tilts).sum(axis=-1, keepdims=True)
            weights = np.stack([table * (1 + 2 * tilts), table * (1 - tilts)], axis=-2)
            variables[noise] = Variable(noise, TRUTHS, Table((), np.array([Fraction(1), Fraction(2)])))
            for causes, copy in self.loose[name].items():
                draw = self._draws.get(copy, copy)
                variables[draw] = replace(variables[draw], cpd=Table((*causes, noise), weights))
        return Spec(tuple(variables.values()), self.model.potentials)

    def _fresh(self, name: str) -> str:
        while name in self.variables:
            name += "′"
        return name

    def _in_world(self, expression: Expr, settings: World) -> Expr:
        def supposed(part: Expr) -> Expr | None:
            if type(part) is Call and part.op == "supposing":
                return self._in_world(part.args[0], {**settings, **settings_in(part.args[1])})
            return None if part.operands else with_names(part, lambda name: names.get(name, name))

        own = names_in(rewrite(expression, lambda p: TRUE if getattr(p, "op", "") == "supposing" else None))
        self.mentions[frozenset(settings.items())].update(own)
        names = self._world(settings, own)
        return rewrite(expression, supposed)

    def _world(self, settings: World, wanted: Names) -> dict[str, str]:
        """The copy that stands for each variable which the settings change."""
        spec, names = self.model, dict[str, str]()
        for name in settings:
            if isinstance(cpd := spec[name].cpd, (Joint, Dealt, Free)) or jointly_drawn(cpd):
                message = f"supposing cannot set {show_name(name)}: the model does not say what causes it"
                raise QuestionError(message, hint="to observe it instead, put it right of the bar")
        needed = spec.ancestors(wanted, {*settings, *self._outside}) if settings else ()
        for variable in (v for v in spec.parents_first if v.name in needed):
            name, causes = variable.name, self._causes(variable)
            key: Names | Const
            if name in settings:
                if self._known.get(name) == settings[name]:
                    continue
                key = Const(settings[name])
            elif name in self._outside or names.keys().isdisjoint(causes):
                continue
            else:
                key = tuple(names.get(cause, cause) for cause in causes)
            if key not in self._copies[name]:
                self._copies[name][key] = copy = self._fresh(name)
                self.originals[copy] = name
                self.variables[copy] = self._copy(variable, key, names | {name: copy})
            names[name] = self._copies[name][key]
        return names

    def _causes(self, variable: Variable) -> Names:
        """A hidden draw is part of its owner's mechanism, and so has all the causes of that."""
        owner = self.model.by_name.get(variable.name.rpartition("#")[0]) if variable.hidden else None
        if owner is None or isinstance(variable.cpd, Defined):
            return variable.parents
        return tuple(dict.fromkeys(variable.parents + self.model.visible_sources(owner.parents)))

    def _copy(self, variable: Variable, key: Names | Const, names: dict[str, str]) -> Variable:
        if isinstance(key, Const):
            self.set_to[names[variable.name]] = key.value
            return replace(variable, name=names[variable.name], cpd=Defined(key))
        self.causes[names[variable.name]] = key
        if isinstance(variable.cpd, Dealt) or jointly_drawn(variable.cpd):
            message = (
                f"supposing cannot change {show_name(variable.name)}, which is drawn together with others"
            )
            raise QuestionError(message, hint="ask with do")
        copy = renamed(variable, lambda name: names.get(name, name))
        if isinstance(copy.cpd, Defined):
            constants = {name: Const(value) for name, value in self.set_to.items()}
            return replace(copy, cpd=Defined(substitute(copy.cpd.expression, constants)))
        return copy

    def _table(self, variable: Variable) -> np.ndarray | None:
        cpd = None if variable.hidden else variable.cpd
        if isinstance(cpd, NoisyMax) and prod(len(rows) for rows in cpd.effects) <= MAX_TERM_CELLS:
            return cpd.expanded(FRACTIONS)
        return cpd.fractions if isinstance(cpd, Table) else None

    def _tie(self, variable: Variable, copies: dict[Names, str]) -> None:
        if (table := self._table(variable)) is None:
            self._tie_without_table(variable, copies)
        elif (table.max(axis=-1) < 1).any():
            self.loose[variable.name], self.tables[variable.name] = copies, table
            listed = list(copies.items())
            for at, (causes, copy) in enumerate(listed[1:], 1):
                self._draws[copy] = draw = self._fresh(f"{copy}#draw")
                self.variables[draw] = replace(self.variables[copy], name=draw, hidden=True)
                value: Expr = Var(draw)
                for others, earlier in listed[:at]:
                    value = Call("if", (_same(causes, others), Var(earlier), value))
                self.variables[copy] = replace(self.variables[copy], cpd=Defined(value))

    def _tie_without_table(self, variable: Variable, copies: dict[Names, str]) -> None:
        """Copies are one if their causes surely agree. Of any others, no term of a mean may need two."""
        apart: dict[Names, str] = {}
        for causes, copy in copies.items():
            if earlier := next(
                (c for others, c in apart.items() if self._surely(_same(causes, others))), None
            ):
                self.variables[copy] = replace(self.variables[copy], cpd=Defined(Var(earlier)))
            else:
                apart[causes] = copy
        spec = self.spec()
        for names in terms_of(self.question):
            if len(spec.ancestors(names + self._evidence, self._outside).intersection(apart.values())) > 1:
                raise hinging(
                    variable.name.rpartition("#")[0]
                    if variable.hidden and "#" in variable.name
                    else variable.name
                )

    def _surely(self, proposition: Expr) -> bool:
        premise = self.question.premise
        actual = tuple(f for f in premise.findings if self.originals.keys().isdisjoint(names_in(f)))
        question = Question("probability", (negate(proposition),), Premise(actual, *premise[1:]))
        with suppress(PonderError):
            solution = Solver(self.spec()).solve(question, seed=0)
            return solution.kind == "exact" and solution.log_value == -inf
        return False


def terms_of(question: Question) -> list[Names]:
    """The variables of each part of what is asked that can be answered on its own."""
    if question.kind != "expectation":
        return [names_in(*question.targets)]
    return [names_in(term) for _, term in weighted_terms(question.targets[0])]


def _same(causes: Names, others: Names) -> Expr:
    return conjoin(Call("=", (Var(one), Var(other))) for one, other in zip(causes, others) if one != other)


def hinging(mechanism: str, bounds: tuple[float, float] | None = None) -> NotIdentifiable:
    name = show_name(mechanism)
    return NotIdentifiable(
        f"the model does not determine this counterfactual: it hinges on how the chance mechanism of {name} "
        "would have gone with other causes"
        + ("; the answer lies between {:.6g} and {:.6g}".format(*bounds) if bounds else ""),
        hint=f"give its noise a variable of its own, and define {name} from that and its causes with :=",
        mechanism=mechanism,
        bounds=bounds,
    )
