"""Variables that are functions of other variables, and the checking of a value in every possible world."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ponder.core.expressions import (
    TRUTHS,
    Call,
    Expr,
    Is,
    Lookup,
    Undecidable,
    Value,
    Var,
    World,
    evaluate,
    names_in,
)
from ponder.core.expressions.evaluation import unsettled_value
from ponder.core.model import Dealt, Defined, Table, Variable
from ponder.core.numbers.reals import FUNCTIONS
from ponder.errors import PonderError
from ponder.language.kinds import POINT, TRUTH, kind_of
from ponder.language.possible import count_worlds, possible_values, worlds
from ponder.language.scope import Scope
from ponder.language.values import Meaning, brief

_Result = TypeVar("_Result")

FEW_WORLDS = 1_024
_MOST_COMBINATIONS = 20_000
_PARTIAL_OPERATIONS = frozenset({"/", "%", "^", *FUNCTIONS} - {"exp"})


def defined_variable(scope: Scope, name: str, expression: Expr, hidden: bool = False) -> Variable:
    cpd, kind = Defined(expression), kind_of(scope, expression)
    if _may_lack_a_value(expression):
        check_in_few_worlds(scope, cpd.parents, lambda world: unsettled_value(expression, world))
    if kind == POINT:
        return Variable(name, (), cpd, "point", hidden)
    states = TRUTHS if kind == TRUTH else possible_values(scope, expression)
    if states:
        return Variable(name, states, cpd, hidden=hidden)
    return Variable(name, (), cpd, "real" if is_continuous(scope, expression) else "count", hidden)


def _may_lack_a_value(expression: Expr) -> bool:
    if type(expression) is Is:
        return False
    if type(expression) is Lookup or (type(expression) is Call and expression.op in _PARTIAL_OPERATIONS):
        return True
    return any(map(_may_lack_a_value, expression.operands))


def is_continuous(scope: Scope, expression: Expr) -> bool:
    if type(expression) is Var:
        return scope.variables[expression.name].kind in ("real", "point")
    if kind_of(scope, expression) == TRUTH or (
        type(expression) is Call and expression.op in ("floor", "size")
    ):
        return False
    return any(is_continuous(scope, operand) for operand in expression.operands)


def in_each_world(
    scope: Scope, names: tuple[str, ...], compute: Callable[[World], _Result]
) -> list[_Result | None]:
    """`compute` for each combination of states; None for one where it fails but that cannot occur."""
    results: list[_Result | None] = []
    possible = None
    for world in worlds([scope.variables[name] for name in names]):
        try:
            results.append(compute(world))
        except PonderError as error:
            possible = possible or _reachable(scope, names)
            if possible is None or tuple(world.values()) in possible:
                where = ", ".join(brief(Is(name, (state,))) for name, state in world.items())
                error.message += f" where {where}" if where else ""
                raise
            results.append(None)
    return results


def check_in_few_worlds(scope: Scope, names: tuple[str, ...], check: Callable[[World], object]) -> None:
    if count := count_worlds((scope.variables[name] for name in names), FEW_WORLDS):
        scope.spend(count * 4)
        in_each_world(scope, names, check)


class HiddenVariables:
    """The hidden, auxiliary variables that one `~` statement needs."""

    def __init__(self, scope: Scope, owner: str) -> None:
        self.scope = scope
        self.owner = owner
        self.variables: list[Variable] = []
        self._standing_for: dict[Expr, Expr] = {}

    def next_name(self) -> str:
        name = f"{self.owner}#{len(self.variables) + 1}"
        while self.scope.has(name):
            name += "#"
        return name

    def add(self, variable: Variable) -> Var:
        self.variables.append(variable)
        self.scope.variables[variable.name] = variable
        return Var(variable.name)

    def standing_for(self, expression: Expr) -> Expr | None:
        """A variable with listed states that equals the expression, if it has few enough values."""
        if expression not in self._standing_for:
            variable = defined_variable(self.scope, self.next_name(), expression, hidden=True)
            if type(expression) is Call and expression.op == "count":
                variable = replace(variable, states=tuple(range(len(expression.args) + 1)), kind="finite")
            if not variable.states:
                return None
            value = self.add(variable)
            self._standing_for[expression] = Is(value.name, (True,)) if variable.states is TRUTHS else value
        return self._standing_for[expression]

    def is_narrow(self, *expressions: Expr, most: int = FEW_WORLDS) -> bool:
        return count_worlds((self.scope.variables[name] for name in names_in(*expressions)), most) is not None


def _reachable(scope: Scope, names: Sequence[str]) -> set[tuple[Value | None, ...]] | None:
    """A set that holds every combination of states with a positive probability, unless it is too large.

    A distribution need not make sense for the others. In drawing from an urn, `chance(red_left / balls_left)`
    is not a probability where `red_left` is -1, but that never happens.
    """
    order = ancestors_first(scope, names)
    last_use = {parent: step for step, variable in enumerate(order) for parent in variable.parents}
    last_use.update(dict.fromkeys(names, len(order)))
    carried: list[str] = []
    combinations: set[tuple[Value | None, ...]] = {()}
    for step, variable in enumerate(order):
        kept = [name for name in (*carried, variable.name) if last_use[name] > step]
        scope.spend(len(combinations) * 4)
        extended = set()
        for combination in combinations:
            world = dict(zip(carried, combination))
            for state in _states_allowed(scope, variable, world):
                world[variable.name] = state
                extended.add(tuple(world[name] for name in kept))
            if len(extended) > _MOST_COMBINATIONS:
                return None
        carried, combinations = kept, extended
    places = [carried.index(name) for name in names]
    return {tuple(combination[place] for place in places) for combination in combinations}


def ancestors_first(scope: Scope, names: Sequence[str]) -> list[Variable]:
    """Each after its parents, and as late as it can be, so that few are carried at a time."""
    order: list[Variable] = []
    seen: set[str] = set()
    stack = [(name, False) for name in reversed(names)]
    while stack:
        name, parents_done = stack.pop()
        if parents_done:
            order.append(scope.variables[name])
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((parent, False) for parent in reversed(scope.variables[name].parents))]
    return order


def _states_allowed(scope: Scope, variable: Variable, world: Mapping[str, Meaning]) -> Iterable[Value | None]:
    """None stands for any value of a variable that lists no states."""
    cpd = variable.cpd
    is_known = all(world[parent] is not None for parent in cpd.parents)
    if isinstance(cpd, Defined) and is_known:
        try:
            return (evaluate(cpd.expression, world),)
        except Undecidable:
            return variable.states or (None,)
        except PonderError:
            return ()
    if isinstance(cpd, Table) and is_known:
        row = cpd.weights[
            tuple(scope.variables[parent].states.index(world[parent]) for parent in cpd.parents)
        ]
        return [state for state, weight in zip(variable.states, row) if weight]
    if isinstance(cpd, Dealt) and is_known:
        left = cpd.left([scope.variables[parent].states.index(world[parent]) for parent in cpd.parents])
        return [state for state, copies in zip(variable.states, left) if copies]
    return variable.states or (None,)
