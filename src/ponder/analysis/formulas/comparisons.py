"""Comparisons of continuous variables, which are no polynomials, as propositions about a finite variable."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import permutations

import numpy as np

from ponder.core.expressions import (
    RELATIONS,
    Call,
    Const,
    Expr,
    Lookup,
    Question,
    Var,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import among, call, expand_definitions, is_truth, parts_of
from ponder.core.model import CPD, Branch, Defined, Draw, Spec, Table, Variable
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import QuestionError, TooLarge, listing
from ponder.inference.solver import Solver
from ponder.language.symbols import NotRational, holds_function

_MOST_EXPANDED, _DEEPEST = 1_000, 20
_MOST_RACING, _MOST_THRESHOLDS = 5, 8
_ORDER, _SIDES = "#order", "#sides"

Problem = tuple[Spec, Question]


def with_finite_comparisons(spec: Spec, question: Question) -> Problem:
    """The same answer, with a finite variable for the order of a race, and one for the sides of
    thresholds."""
    reals = {name: body for name, body in spec.definitions.items() if spec[name].kind == "real"}
    spec, question = _rewritten(
        (spec, question), lambda part: expand_definitions(part, reals, most=_MOST_EXPANDED, deepest=_DEEPEST)
    )
    return _with_race(*_with_thresholds(spec, question))


def _with_thresholds(spec: Spec, question: Question) -> Problem:
    """Where no symbol enters some variables, the solver finds how their propositions are distributed."""
    plain: dict[str, Variable] = {}
    for variable in _continuous(spec):
        if plain.keys() >= {*variable.parents} and not any(map(holds_function, expressions_of(variable.cpd))):
            plain[variable.name] = variable
    cases = [
        part
        for part in dict.fromkeys(parts_of(*_written(spec, question)))
        if _is_relation(part) and plain.keys() >= {*names_in(part)} and not holds_function(part)
    ]
    # A reading has probability 0, and is evidence all the same.
    if not cases or any(type(case) is Call and case.op in ("=", "!=", "in") for case in cases):
        return spec, question
    if len(cases) > _MOST_THRESHOLDS:
        raise TooLarge(f"a formula allows at most {_MOST_THRESHOLDS} thresholds on continuous variables")
    used = spec.ancestors(names_in(*cases))
    try:
        solver = Solver(Spec(tuple(variable for name, variable in plain.items() if name in used)))
        table = solver.solve(Question("distribution", tuple(cases)), FRACTIONS).table or {}
    except QuestionError:
        raise NotRational(f"the probability of {listing(cases, 3)} is not rational", part=cases[0]) from None
    rows = [row if type(row) is tuple else (row,) for row in table]
    sides = Variable(_SIDES, tuple(range(len(rows))), Table((), np.array([*table.values()], object)))
    standing = {case: _holding(sides, (row[at] for row in rows)) for at, case in enumerate(cases)}
    found = _rewritten((spec, question), lambda part: rewrite(part, standing.get), sides)
    return found if used.isdisjoint(found[0].by_name) else (spec, question)  # or the values matter too


def _with_race(spec: Spec, question: Question) -> Problem:
    """Exponential times have no memory. So each is next with a chance in proportion to its rate, and given
    their order, the gaps between them are independent exponentials."""
    rates = {
        variable.name: cpd.parameters[0]
        for variable in _continuous(spec)
        if type(cpd := variable.cpd) is Draw and cpd.family == "exponential"
        if all(spec[name].states for name in spec.ancestors(cpd.parents))
    }

    def is_finish(part: Expr) -> bool:
        """Whether it is always one of the times, and their order says which."""
        if type(part) is Call and part.op in ("min", "max", "order"):
            return all(map(is_finish, part.args[part.op == "order" :]))
        return type(part) is Var and part.name in rates

    def is_race(part: Expr) -> bool:
        return all(map(is_finish, part.operands)) if _is_relation(part) else is_finish(part)

    racing = names_in(*(p for p in parts_of(*_written(spec, question)) if p.operands and is_race(p)))
    if not racing:
        return spec, question
    if len(racing) > _MOST_RACING:
        raise TooLarge(f"a formula allows a race of at most {_MOST_RACING} variables")
    orders = list(permutations(racing))
    places, states = range(len(racing)), tuple(range(len(orders)))
    left = [[Call("+", tuple(rates[name] for name in each[at:])) for each in orders] for at in places]
    chances = (
        call("*", *(Call("/", (rates[each[at]], left[at][state])) for at in places))
        for state, each in enumerate(orders)
    )
    order = Variable(_ORDER, states, Draw("choice", tuple(chances)))
    gaps = [
        Variable(
            f"#gap{at}", (), Draw("exponential", (Lookup(Var(_ORDER), states, tuple(left[at])),)), "real"
        )
        for at in places
    ]

    times: dict[object, Expr] = {at: call("+", *(Var(gap.name) for gap in gaps[: at + 1])) for at in places}

    def by_order(part: Expr) -> Expr | None:
        if not is_race(part) or names_in(part)[0] not in racing:
            return None
        found = [evaluate(part, dict(zip(each, places))) for each in orders]
        if is_truth(part):
            return _holding(order, found)
        return Lookup(Var(_ORDER), states, tuple(times[place] for place in found))

    return _rewritten((spec, question), lambda part: rewrite(part, by_order), order, *gaps)


def _continuous(spec: Spec) -> list[Variable]:
    return [v for v in spec.parents_first if v.kind == "real" and isinstance(v.cpd, (Draw, Branch))]


def _is_relation(part: Expr) -> bool:
    return type(part) is Call and part.op in RELATIONS and bool(names_in(part))


def _holding(variable: Variable, truths: Iterable[object]) -> Expr:
    states = tuple(state for state, holds in zip(variable.states, truths) if holds)
    return among(Var(variable.name), states) if states else Const(False)


def _written(spec: Spec, question: Question) -> list[Expr]:
    parts = (part for variable in spec.variables for part in expressions_of(variable.cpd))
    return [*question.targets, *spec.findings(question.premise), *parts]


def _rewritten(problem: Problem, change: Callable[[Expr], Expr], *more: Variable) -> Problem:
    """With every expression changed, and without the continuous variables that no longer matter."""

    def changed(cpd: CPD) -> CPD:
        if isinstance(cpd, Branch):
            then, otherwise = changed(cpd.then), changed(cpd.otherwise)
            assert isinstance(then, (Draw, Branch)) and isinstance(otherwise, (Draw, Branch))
            return Branch(change(cpd.condition), then, otherwise)
        if isinstance(cpd, Draw):
            return Draw(cpd.family, tuple(map(change, cpd.parameters)))
        return Defined(change(cpd.expression)) if isinstance(cpd, Defined) else cpd

    spec, (kind, targets, premise) = problem
    premise = premise._replace(findings=tuple(map(change, premise.findings)))
    targets, observations = tuple(map(change, targets)), tuple(map(change, spec.observations))
    spec = Spec(
        (*(replace(v, cpd=changed(v.cpd)) for v in spec.variables), *more), spec.potentials, observations
    )
    named = [*names_in(*targets, *observations), *premise.names()]
    needed = spec.ancestors([*named, *(v.name for v in spec.variables if v.kind != "real")])
    variables = tuple(variable for variable in spec.variables if variable.name in needed)
    return replace(spec, variables=variables), Question(kind, targets, premise)
