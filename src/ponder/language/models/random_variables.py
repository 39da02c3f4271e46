"""A recipe, or cases of recipes, as a variable: a table where one can hold it, else a `Draw`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import (
    TRUTHS,
    Call,
    Const,
    ExactNumber,
    Expr,
    Is,
    Level,
    Number,
    State,
    Var,
    World,
    disjoin,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.evaluation import unsettled_value
from ponder.core.expressions.rewriting import ZERO, call
from ponder.core.model import Branch, Draw, Table, Variable
from ponder.errors import PonderError
from ponder.language.collections import is_value
from ponder.language.connectives import choose
from ponder.language.kinds import TRUTH, kind_of
from ponder.language.models.definitions import (
    HiddenVariables,
    check_in_few_worlds,
    defined_variable,
    in_each_world,
)
from ponder.language.models.distributions import Recipe, as_weights, check_parameters, checked_states, row_of
from ponder.language.models.members import ModelScope
from ponder.language.possible import count_worlds, possible_values
from ponder.language.values import Cases, Meaning, as_expression, brief, select

CPD = Recipe | Cases

_FOLDS = frozenset({"count", "+", "*", "min", "max", "floor", "size", "order"})
_SMALL_PART = 8
_STEPS_PER_CELL = 6


def drawn_variable(scope: ModelScope, name: str, cpd: Meaning, auxiliary: HiddenVariables) -> Variable:
    match cpd:
        case Recipe("chance", (Const(Fraction() as chance),)):  # the commonest case, and already checked
            return Variable(name, TRUTHS, Table((), np.array([chance, 1 - chance], dtype=object)))
    if isinstance(cpd, Recipe) and cpd.members:
        return defined_variable(scope, name, _member_drawn(scope, name, cpd, auxiliary))
    cpd = _with_certainties(cpd, lambda recipe: _member_drawn(scope, name, recipe, auxiliary))
    recipes = list(recipes_in(cpd))
    if all(_own_states(scope, recipe) for recipe in recipes):
        cpd = narrowed(cpd, auxiliary)
        parents = names_in(*expressions_in(cpd))
        if all(scope.variables[parent].states for parent in parents):
            variable = _tabled(scope, name, cpd, parents)
            if all(recipe.family in ("binomial", "hypergeometric") for recipe in recipes):
                assert isinstance(variable.cpd, Table)
                return replace(variable, cpd=replace(variable.cpd, source=_as_draw(scope, cpd)))
            return variable
    if all(r.states or (r.family == "certain" and type(r.parameters[0]) is Const) for r in recipes):
        states = _states(scope, cpd)
        scope.spend(len(states) * sum(len(recipe.parameters) for recipe in recipes))
        return Variable(name, states, Draw("choice", tuple(_chance_of(state, cpd) for state in states)))
    is_listed = any(recipe.states or recipe.family == "certain" for recipe in recipes)
    if is_listed or len(kinds := {FAMILIES[recipe.family].kind for recipe in recipes}) > 1:
        return _mixture(scope, name, cpd, auxiliary)
    draw = _as_draw(scope, cpd)
    if draw.parents:
        check_in_few_worlds(scope, draw.parents, partial(_check, cpd))
    kind = kinds.pop()
    return Variable(name, TRUTHS if kind == "finite" else (), draw, kind)


def _chance_of(state: State, cpd: CPD) -> Expr:
    if isinstance(cpd, Cases):
        return select(cpd.subject, cpd.keys, tuple(_chance_of(state, option) for option in cpd.options))
    if cpd.family == "certain":
        return Const(int(cpd.parameters[0] == Const(state)))
    weight = dict(zip(cpd.states, cpd.parameters)).get(state, ZERO)
    return call("/", weight, call("+", *cpd.parameters)) if cpd.family == "weights" else weight


def _check(cpd: CPD, world: World) -> None:
    recipe, values = picked(cpd, world)
    check_parameters(FAMILIES[recipe.family], values)


def _member_drawn(scope: ModelScope, name: str, recipe: Recipe, auxiliary: HiddenVariables) -> Expr:
    """The member that a hidden variable picks."""
    pick = drawn_variable(scope, name, recipe._replace(members=()), auxiliary)
    place = auxiliary.add(replace(pick, name=auxiliary.next_name(), hidden=True))
    return choose(scope, place, recipe.states, recipe.members)


def _with_certainties(cpd: Meaning, drawn: Callable[[Recipe], Expr]) -> CPD:
    """A plain value among the cases, or a member once it is drawn, is a distribution that is certain."""
    if type(cpd) is Cases:
        return cpd._replace(options=tuple(_with_certainties(option, drawn) for option in cpd.options))
    if type(cpd) is Recipe and not cpd.members:
        return cpd
    return Recipe("certain", (drawn(cpd) if type(cpd) is Recipe else as_expression(cpd),), (), 0)


def recipes_in(cpd: CPD) -> Iterator[Recipe]:
    if isinstance(cpd, Recipe):
        yield cpd
    else:
        for option in cpd.options:
            yield from recipes_in(option)


def expressions_in(cpd: CPD) -> list[Expr]:
    if isinstance(cpd, Recipe):
        return list(cpd.parameters)
    return [cpd.subject, *(expression for option in cpd.options for expression in expressions_in(option))]


def _mapped(cpd: CPD, change: Callable[[Expr], Expr]) -> CPD:
    if isinstance(cpd, Recipe):
        return cpd._replace(parameters=tuple(map(change, cpd.parameters)))
    return Cases(change(cpd.subject), cpd.keys, tuple(_mapped(option, change) for option in cpd.options))


def _own_states(scope: ModelScope, recipe: Recipe) -> Sequence[State]:
    """The states that one recipe can draw; none if they cannot be listed."""

    def greatest(size: Expr) -> Number:
        return max(
            (n for n in possible_values(scope, size) or () if not isinstance(n, str)), default=math.inf
        )

    if recipe.family == "certain":
        return possible_values(scope, recipe.parameters[0]) or ()
    return recipe.states or FAMILIES[recipe.family].states(greatest, *recipe.parameters)


def _narrows(part: Expr) -> bool:
    """Whether the part rounds, or folds several variables into one number."""
    if type(part) is not Call or part.op not in _FOLDS:
        return False
    return (
        part.op == "floor" or min(len(names_in(part)), sum(type(arg) is not Const for arg in part.args)) > 1
    )


def narrowed(cpd: CPD, auxiliary: HiddenVariables) -> CPD:
    """Make hidden parents of the parts that have many or continuous inputs, such as `count(...) >= 3`."""

    def is_small(part: Expr) -> bool:
        return not part.operands or auxiliary.is_narrow(part, most=_SMALL_PART)

    def whole(part: Expr) -> Expr:
        return part if is_small(part) else auxiliary.standing_for(part) or part

    def inner(part: Expr) -> Expr | None:
        if is_small(part):
            return part
        stands_alone = _narrows(part) or kind_of(auxiliary.scope, part) == TRUTH
        return auxiliary.standing_for(part) if stands_alone else None

    for change in (lambda expression: rewrite(expression, inner), whole):
        if not auxiliary.is_narrow(*expressions_in(cpd)):
            cpd = _mapped(cpd, change)
    return cpd


def _shape(part: Meaning, places: Mapping[str, int]) -> object:
    """A distribution or an expression with each name replaced by its place among the parents."""
    kind = type(part)
    if kind is Const:
        return part
    if kind is Is:
        return places[part.name], part.states
    if kind is Call:
        return part.op, *[_shape(operand, places) for operand in part.args]
    if kind is Recipe:
        states = part.states, *map(type, part.states[:2])  # 1 equals true
        return part.family, states, *[_shape(parameter, places) for parameter in part.parameters]
    if kind in (Var, Level):
        return kind, places[part.name], getattr(part, "levels", None)
    return kind, part.keys, *[_shape(operand, places) for operand in (part.subject, *part.options)]


def _tabled(scope: ModelScope, name: str, cpd: CPD, parents: tuple[str, ...]) -> Variable:
    """The members of a family mostly have one table between them, which is worked out once."""
    places = {name: place for place, name in enumerate(parents)}
    key = (_shape(cpd, places), *[scope.variables[name].states for name in parents])
    if key in scope.tables:
        return copy_of(scope.tables[key], name, parents)
    states = _states(scope, cpd)
    count = count_worlds((scope.variables[name] for name in parents), scope.max_steps) or scope.max_steps
    scope.spend(count * _row_cost(cpd, len(states)))
    rows = in_each_world(scope, parents, lambda world: row_of(*picked(cpd, world)))
    table = _table(scope, parents, states, rows)
    variable = Variable(name, states, table)
    if None not in rows:
        scope.tables[key] = variable
    return variable


def copy_of(pattern: Variable, name: str, parents: tuple[str, ...]) -> Variable:
    """A variable with the pattern's states and table, over other parents."""
    cpd = Table(parents, pattern.cpd.weights) if parents and isinstance(pattern.cpd, Table) else pattern.cpd
    return Variable(name, pattern.states, cpd)


def _row_cost(cpd: CPD, width: int) -> int:
    """The fractions in a count's row grow with its width."""
    is_count = any(r.family in FAMILIES and FAMILIES[r.family].kind == "count" for r in recipes_in(cpd))
    return _STEPS_PER_CELL * width * (1 + is_count * (width // 64) ** 2 // 4)


def _states(scope: ModelScope, cpd: CPD) -> tuple[State, ...]:
    states = [state for recipe in recipes_in(cpd) for state in _own_states(scope, recipe)]
    kinds = {type(state) is bool for state in states}
    if kinds == {True}:
        return TRUTHS
    if len(kinds) > 1:
        hint = "use true and false in every case, or in none"
        raise PonderError("this is a proposition in one case and not in another", hint=hint)
    distinct = list(dict.fromkeys(states))
    is_numeric = type(cpd) is Cases and not any(type(state) is str for state in distinct)
    return checked_states(sorted(distinct) if is_numeric else distinct)


def picked(cpd: CPD, world: World) -> tuple[Recipe, list[Meaning]]:
    while isinstance(cpd, Cases):
        key = evaluate(cpd.subject, world)
        if key not in cpd.keys:
            raise PonderError(
                f"there is no distribution for {brief(key)}", hint="give the map an entry for it"
            )
        cpd = cpd.options[cpd.keys.index(key)]
    return cpd, [unsettled_value(parameter, world) for parameter in cpd.parameters]


def _table(
    scope: ModelScope,
    parents: tuple[str, ...],
    states: tuple[State, ...],
    rows: list[Mapping[State, ExactNumber] | None],
) -> Table:
    """A row that cannot occur gives the first state."""
    cells = [(row or {states[0]: 1}).get(state, 0) for row in rows for state in states]
    shape = (*(len(scope.variables[name].states) for name in parents), len(states))
    return Table(parents, as_weights(cells).reshape(shape))


def _as_draw(scope: ModelScope, cpd: CPD) -> Draw | Branch:
    if isinstance(cpd, Recipe):
        return Draw(cpd.family, cpd.parameters)
    if len(cpd.keys) < len(possible_values(scope, cpd.subject) or ()):
        check_in_few_worlds(scope, names_in(cpd.subject), lambda world: picked(_keys_only(cpd), world))
    return _branches(cpd.subject, cpd.keys, [_as_draw(scope, option) for option in cpd.options])


def _keys_only(cases: Cases) -> Cases:
    return cases._replace(options=(Recipe("certain", (), (), 0),) * len(cases.keys))


def _branches(subject: Expr, keys: tuple[State, ...], draws: list[Draw | Branch]) -> Draw | Branch:
    """A balanced tree, so that many cases are not deep."""
    if len(keys) == 1:
        return draws[0]
    half = len(keys) // 2
    condition = disjoin(is_value(subject, key) for key in keys[:half])
    then, otherwise = (
        _branches(subject, keys[:half], draws[:half]),
        _branches(subject, keys[half:], draws[half:]),
    )
    return Branch(condition, then, otherwise)


def _mixture(scope: ModelScope, name: str, cpd: CPD, auxiliary: HiddenVariables) -> Variable:
    """Each kind of distribution gets a hidden variable, and this variable equals the one that is picked."""

    def value(option: CPD) -> Expr:
        if isinstance(option, Cases):
            return select(option.subject, option.keys, tuple(map(value, option.options)))
        if option.family == "certain":
            return option.parameters[0]
        variable = drawn_variable(scope, name, option, auxiliary)
        return auxiliary.add(replace(variable, name=auxiliary.next_name(), hidden=True))

    if any(r.family in ("chance", "point") or str in map(type, r.states) for r in recipes_in(cpd)):
        hint = "give every case a distribution of the same kind: propositions, texts, numbers or points"
        raise PonderError("these distributions draw different kinds of value", hint=hint)
    return defined_variable(scope, name, value(cpd))
