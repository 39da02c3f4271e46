"""The rule for a counterfactual, on a twin network that the checker builds for itself."""

from __future__ import annotations

import secrets
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import BoundedAnswer, bounds_of, total
from ponder.checker.conditioned_model import fixed_by, weight
from ponder.checker.objections import Unchecked, require
from ponder.checker.outcomes import as_tabled
from ponder.checker.saved_steps import SavedStep
from ponder.core.expressions import (
    TRUTHS,
    Call,
    Const,
    Expr,
    Premise,
    Question,
    Var,
    World,
    conjoin,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import call, expand_definitions, substitute, summands, weighted_terms
from ponder.core.expressions.steps import with_names
from ponder.core.expressions.suppositions import settings_in
from ponder.core.model import (
    Dealt,
    Defined,
    Draw,
    Free,
    Joint,
    NoisyMax,
    Spec,
    Table,
    Variable,
    jointly_drawn,
)
from ponder.core.model.horizons import bounded
from ponder.core.model.process import renamed
from ponder.language import parse_question
from ponder.limits import MAX_DEFINITIONS


class _Worlds:
    """The model's variables, and a version of each for every other way in which its causes come about."""

    def __init__(self, step: SavedStep, audit: Audit) -> None:
        self.step, self.audit, premise = step, audit, step.question.premise
        self.model = bounded(audit.spec, names_in(*step.question.targets), premise)
        self.known = fixed_by(self.model.findings(premise), self.model) | premise.intervened
        self.outside = {name for name in self.known if self.model[name].is_choice}.union(premise.intervened)
        self.variables = dict(self.model.by_name)
        self.versions: dict[str, dict[object, str]] = defaultdict(dict)
        self.constants: dict[str, Expr] = {}
        targets, findings = (
            tuple(self.moved(each, {}) for each in some)
            for some in (step.question.targets, self.model.findings(premise))
        )
        self.question = Question(step.question.kind, targets, premise._replace(findings=findings))

    @property
    def spec(self) -> Spec:
        return Spec(tuple(self.variables.values()), self.model.potentials)

    def causes(self, name: str) -> tuple[str, ...]:
        """A draw that the language has split off a variable has that variable's causes."""
        variable, owner = self.model[name], name.rpartition("#")[0]
        if variable.hidden and owner in self.model.by_name and name not in self.model.definitions:
            return variable.parents + self.model.visible_sources(self.model[owner].parents)
        return variable.parents

    def moved(self, expression: Expr, settings: World) -> Expr:
        names: dict[str, str] = {}
        needed = self.model.ancestors(names_in(expression), settings) if settings else ()
        for variable in (v for v in self.model.parents_first if v.name in needed):
            self.audit.spend(20)
            names[variable.name] = self.version(variable, settings, names)

        def part(each: Expr) -> Expr | None:
            if type(each) is Call and each.op == "supposing":
                return self.moved(each.args[0], {**settings, **settings_in(each.args[1])})
            return None if each.operands else with_names(each, lambda name: names.get(name, name))

        return rewrite(expression, part)

    def version(self, variable: Variable, settings: World, names: dict[str, str]) -> str:
        name, cpd, causes = variable.name, variable.cpd, self.causes(variable.name)
        key = Const(settings[name]) if name in settings else tuple(names.get(each, each) for each in causes)
        if key == Const(self.known.get(name, "\0")) or (
            name not in settings and (key == causes or name in self.outside)
        ):
            return name
        require(
            not isinstance(cpd, (Joint, Dealt, Free)) and not jointly_drawn(cpd), f"{name} has no mechanism"
        )
        if key not in self.versions[name]:
            self.versions[name][key] = new = f"\0{len(self.variables)}"
            copy = renamed(variable, lambda each: new if each == name else names.get(each, each))
            if isinstance(key, Const):
                self.constants[new], copy = key, replace(copy, cpd=Defined(key))
            elif isinstance(copy.cpd, Defined):
                copy = replace(copy, cpd=Defined(substitute(copy.cpd.expression, self.constants)))
            self.variables[new] = copy
        return self.versions[name][key]

    def needs(self, *asked: Expr) -> set[str]:
        weighed = (name for potential in self.model.potentials for name in potential.names)
        named = (*names_in(*asked), *self.question.premise.names(), *weighed)
        return self.spec.ancestors(named, self.outside) - self.outside

    def couple(self) -> None:
        """Tie the versions of each chance variable together, in a way that nobody can foresee. An answer that
        is right under that is almost surely right under every way."""
        needed, (kind, targets, premise) = self.needs(*self.question.targets), self.question
        for variable in (v for v in self.model.parents_first if v.name not in self.model.definitions):
            every = {self.causes(name := variable.name): name, **self.versions[name]}
            versions = [(key, each) for key, each in every.items() if type(key) is tuple and each in needed]
            if len(versions) < 2:
                continue
            if isinstance(variable.cpd, (Table, NoisyMax)) and not variable.hidden:
                self.tie(variable, versions)
                continue
            actual = premise._replace(
                findings=tuple(f for f in premise.findings if "\0" not in "".join(names_in(f)))
            )
            for at, (causes, each) in enumerate(versions):
                for others, earlier in versions[:at]:
                    if self.auditor(self.spec).never(negate(_alike(causes, others)), actual):
                        self.variables[each] = replace(self.variables[each], cpd=Defined(Var(earlier)))
            drawn = {each for _, each in versions if not isinstance(self.variables[each].cpd, Defined)}
            parts = [[t] for _, t in weighted_terms(targets[0])] if kind == "expectation" else [targets]
            is_free = all(len(self.needs(*part) & drawn) < 2 for part in parts)
            require(is_free, f"it hinges on the chance mechanism of {name}")

    def tie(self, variable: Variable, versions: list[tuple[tuple[str, ...], str]]) -> None:
        """A shared coin picks one of two tables, whose mixture is the variable's own."""
        names, model = (*variable.parents, variable.name), self.model
        shape = [len(model[name].states) for name in names]
        self.audit.spend(100 * np.prod(shape, dtype=float))
        worlds = (dict(zip(names, states)) for states in product(*(model[name].states for name in names)))
        table = np.array([Fraction(weight(model, variable, world)) for world in worlds]).reshape(shape)
        heads = table * np.array([2**30 + secrets.randbits(30) for _ in table.flat], object).reshape(shape)
        heads /= heads.sum(axis=-1, keepdims=True)
        coin = f"\0coin {variable.name}"
        self.variables[coin] = Variable(coin, TRUTHS, Table((), np.array([Fraction(1), Fraction(2)])))
        for at, (causes, name) in enumerate(versions):
            cpd = Table((coin, *causes), np.stack([heads, 3 * table - heads]))
            draw = f"\0draw {name}"
            self.variables[draw] = Variable(draw, variable.states, cpd)
            value: Expr = Var(draw)
            for others, earlier in versions[:at]:
                value = call("if", _alike(causes, others), Var(earlier), value)
            self.variables[name] = Variable(name, variable.states, Defined(value) if at else cpd)

    def abduce(self, name: str, noise: str) -> None:
        """The reading `name = value` of a definition that is linear in the noise."""
        spec, premise = self.spec, self.question.premise
        known = {**self.known, **fixed_by(premise.findings, spec)}
        value, draw = Const(known.pop(name)), spec[noise].cpd
        body = substitute(
            expand_definitions(Var(name), spec.definitions, most=MAX_DEFINITIONS, known=known), {}
        )
        terms = list(weighted_terms(body))
        scale, rest = sum(w for w, term in terms if term == Var(noise)), substitute(body, {noise: Const(0)})
        others = spec.ancestors(names_in(*(term for _, term in terms if term != Var(noise))))
        is_noise = (
            type(draw) is Draw and spec[noise].kind == spec[name].kind == "real" and name not in self.outside
        )
        require(is_noise and scale and noise not in others, f"{name} is not linear in {noise}")
        assert isinstance(draw, Draw)
        solution = call("/", call("-", value, rest), Const(scale))
        if type(solution) is Const:
            kept = (f for f in premise.findings if fixed_by([f], spec) != {name: value.value})
            findings = (*kept, Call("=", (Var(noise), solution)))
            self.question = self.question._replace(premise=premise._replace(findings=findings))
            return
        require(draw.family in ("normal", "uniform") and not draw.parents, f"{noise} cannot be shifted")
        shifted = [call("+", rest, call("*", Const(scale), each)) for each in draw.parameters]
        if draw.family == "normal":
            shifted[1] = call("*", call("abs", Const(scale)), draw.parameters[1])
        elif scale < 0:
            shifted.reverse()
        self.variables[name] = replace(spec[name], cpd=Draw(draw.family, tuple(shifted)))
        self.variables[noise] = replace(spec[noise], cpd=Defined(solution))

    def auditor(self, spec: Spec) -> Audit:
        self.audit.spend(len(spec.variables))
        return Audit(spec, [self.step], is_thorough=True)


def _alike(causes: tuple[str, ...], others: tuple[str, ...]) -> Expr:
    return conjoin(Call("=", (Var(one), Var(other))) for one, other in zip(causes, others) if one != other)


def _solved(question: Question, audit: Audit) -> BoundedAnswer:
    if question.kind == "quantile":
        raise Unchecked("the checker finds no quantile on a twin network")
    if question.kind == "expectation":
        return total(
            bounds_of(audit.solve(question._replace(targets=(t,)))) for t in summands(question.targets[0])
        )
    if question.kind not in ("variance", "covariance"):
        return audit.solve(question)
    x, y = question.targets[0], question.targets[-1]
    means = (Question("expectation", (each,), question.premise) for each in (Call("*", (x, y)), x, y))
    both, one, other = (bounds_of(audit.solve(mean)) for mean in means)
    return both - one * other


@rule("counterfactual.twins")
def counterfactual(step: SavedStep, audit: Audit) -> None:
    require(step.question.kind not in ("calculation", "table"), "it is made of several questions")
    worlds = _Worlds(step, audit)
    model = worlds.model
    worlds.couple()
    for name, noise in step.field("noise", dict).items():
        worlds.abduce(name, noise)
    spec, (kind, targets, premise) = worlds.spec, worlds.question
    if not step.uses:
        inner, twin = worlds.auditor(spec), replace(step, spec=spec)
        twin.question = worlds.question
        require(inner.possible(premise), "the premise is impossible")
        value = _solved(as_tabled(twin), inner)
        audit.weaken(inner.verdict)
        audit.equals(step, value)
        return
    changed = {name: body for name, body in spec.definitions.items() if name not in model.by_name}
    targets, findings = (
        tuple(substitute(expand_definitions(each, changed, most=MAX_DEFINITIONS), {}) for each in some)
        for some in (targets, premise.findings)
    )
    is_own = all(
        model.by_name.get(name) is spec[name] for name in spec.ancestors(names_in(*targets, *findings))
    )
    require(is_own and set(findings) >= set(model.findings()), "more than definitions change")
    left = tuple(finding for finding in findings if finding not in model.findings())
    text = str(Question(kind, targets, Premise(left, *premise[1:])))
    goal = parse_question(f"distribution{text[1:]}" if kind == "distribution" else text, model)
    require(audit.possible(goal.premise), "the premise is impossible")
    audit.expect_goals(step, [goal])
    audit.follows(step, lambda value: value)
