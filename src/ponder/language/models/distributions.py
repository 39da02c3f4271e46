"""What follows `~`, read into a distribution whose parameters may depend on other variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.distributions import FAMILIES, family_named
from ponder.core.distributions.family import Constraint, Family, Parameter
from ponder.core.expressions import (
    Const,
    ExactNumber,
    Expr,
    Number,
    Real,
    State,
    settled,
    show_value,
    state_label,
)
from ponder.core.expressions.evaluation import tidy
from ponder.core.numbers.decimals import as_weight, number_named
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.reals import told_apart, total
from ponder.errors import PonderError, listing
from ponder.language.arithmetic import operate
from ponder.language.calls import arguments, flag
from ponder.language.collections import as_collection, guarded_items, varies
from ponder.language.functions import FUNCTIONS, read_call
from ponder.language.kinds import as_number, mismatch, number
from ponder.language.models.densities import read_density
from ponder.language.models.dependencies import target_name
from ponder.language.models.dirichlet import is_dirichlet
from ponder.language.models.members import ModelScope
from ponder.language.scope import Scope
from ponder.language.sets import member_values
from ponder.language.syntax import (
    CallNode,
    ComparisonNode,
    ConstantNode,
    IndexNode,
    MapNode,
    NameNode,
    NumberNode,
    QuotedNode,
    SyntaxNode,
    TextNode,
    TupleNode,
)
from ponder.language.values import (
    Cases,
    Meaning,
    Quantity,
    as_expression,
    as_key,
    brief,
    is_region,
    unwrapped,
)
from ponder.limits import MAX_STATES

TOLERANCE = 1e-9


class Recipe(NamedTuple):
    """A distribution as it was written, before it becomes a table or a `Draw`.

    Besides the registered families there are "choice" and "weights", whose parameters are the probabilities
    or the weights of the `states`, and "certain", which always gives its one parameter. If it draws among the
    values of variables, those are its `members`, and its states number them.
    """

    family: str
    parameters: tuple[Expr, ...]
    states: tuple[State, ...]
    at: int
    members: tuple[Meaning, ...] = ()


def check_parameters(family: Family, values: Sequence[Number | Expr]) -> None:
    """Refuse values that the family cannot take. Those that are still expressions pass."""
    for rule, places in family.rules:
        tested = [values[place] for place in places]
        if not any(isinstance(value, Expr) for value in tested) and not rule.holds(*tested):
            raise _out_of_range(family, rule, tested)


def _out_of_range(family: Family, rule: Constraint, values: list[Meaning]) -> PonderError:
    is_percentage = rule.names == ("p",) and 2 <= values[0] <= 100
    hint = f"{rule.words}; for a percentage write {brief(values[0])}%" if is_percentage else rule.words
    return PonderError(f"{family.name} cannot have {rule.describe(list(map(brief, values)))}", hint=hint)


def check_weights(states: Sequence[object], weights: Sequence[Meaning], normalise: bool) -> None:
    for state, weight in zip(states, weights):
        if weight < 0:
            message = f"the probability of {brief(state)} is {brief(weight)}"
            raise PonderError(message, hint="a probability cannot be negative")
    whole = total(weights)
    if whole == 0:
        raise PonderError(
            "there is nothing to draw: no value has any weight", hint="allow at least one value"
        )
    if not normalise and isinstance(whole, RationalFunction):
        remedy = "write one of them as 1 minus the others, or add normalise: true"
        raise PonderError(f"the probabilities sum to {whole}, which is not always 1; {remedy}")
    if not normalise and not 1 - TOLERANCE <= whole <= 1 + TOLERANCE:
        whole = tidy(whole)
        shown = f"{whole:.12g}" if isinstance(whole, (float, Real)) else brief(whole)
        hint = "write exact numbers such as 1/3, or add normalise: true to divide them by their sum"
        raise PonderError(f"the probabilities sum to {shown}, not 1", hint=hint)


def normalised(weights: Sequence[ExactNumber]) -> Sequence[ExactNumber]:
    whole = total(weights)
    if isinstance(whole, (Real, RationalFunction)):
        return [weight / whole for weight in weights]
    if whole == 1:
        return weights
    scaled = {weight: weight / Fraction(whole) for weight in set(weights)}
    return list(map(scaled.__getitem__, weights))


def row_of(recipe: Recipe, values: Sequence[Meaning]) -> Mapping[State, ExactNumber]:
    """The probability of each state, given the parameters' values."""
    if recipe.family in ("choice", "weights"):
        check_weights(recipe.states, values, normalise=recipe.family == "weights")
        return dict(zip(recipe.states, normalised(values)))
    if recipe.family == "certain":
        return {settled(values[0]): 1}
    check_parameters(FAMILIES[recipe.family], values)
    return FAMILIES[recipe.family].row(*values)


def as_weights(cells: Sequence[Number]) -> np.ndarray:
    """An array of fractions. It holds a `Real` only if some cell is irrational."""
    weights = np.fromiter(map(as_weight, cells), object, len(cells))
    for place in [place for place, cell in enumerate(cells) if type(cell) is Real]:
        weights[place] = as_weight(settled(cells[place]))
        if type(weights[place]) is Real:
            break
    return weights


def as_state(value: Meaning) -> State:
    """A cell is a state by its label, "(1, 3)"."""
    return show_value(value) if type(as_key(value)) is tuple else value


def checked_states(values: Sequence[Meaning]) -> tuple[State, ...]:
    states = tuple(map(as_state, values))
    if not states:
        raise PonderError(
            "there is nothing to draw from", hint="list at least one value; a range runs upwards"
        )
    if len(states) > MAX_STATES:
        hint = "use a continuous distribution, such as uniform(low, high)"
        raise PonderError(f"a variable may have at most {MAX_STATES:,} states", hint=hint)
    if Real in map(type, states):
        canonical = {number: number for number in told_apart(s for s in states if not isinstance(s, str))}
        states = tuple(canonical[state] if type(state) is Real else state for state in states)
    if len(set(map(state_label, states))) < len(states):
        raise PonderError("two of these states are written the same way", hint="give each state its own name")
    return states


def _with_numbers(scope: Scope, call: CallNode, family: Family) -> Recipe:
    is_complete = len(call.arguments) == len(family.parameters)
    is_plain = is_complete and not call.named and ComparisonNode not in map(type, call.arguments)
    values = [number(scope, node) for node in call.arguments] if is_plain else _by_name(scope, call, family)
    check_parameters(family, values)
    return Recipe(family.name, tuple(map(as_expression, values)), (), call.at)


def _by_name(scope: Scope, call: CallNode, family: Family) -> list[Meaning]:
    """The parameters of a call that names some of them, or leaves some out."""
    named, written = dict(call.named), {}
    for parameter in family.parameters if named else ():
        others = [name for name in (*parameter.aliases, *parameter.conversions) if name in named]
        if others and (parameter.name in named or others[1:]):
            hint = f"give only one of {listing([parameter.name, *parameter.aliases, *parameter.conversions])}"
            raise scope.source.error(f"{parameter.name} is given twice", named[others[-1]].at, hint)
        if others:
            named[parameter.name], written[parameter.name] = named.pop(others[0]), others[0]
    required = [parameter.name for parameter in family.parameters if parameter.default is None]
    optional = [parameter.name for parameter in family.parameters[len(required) :]]
    call = CallNode(call.at, family.name, call.arguments, named)
    found = arguments(scope, call, *required, optional=optional, in_order=len(optional))
    values: list[Meaning] = []
    for parameter in family.parameters:
        value = number(scope, found.get(parameter.name) or ConstantNode(call.at, parameter.default))
        if (name := written.get(parameter.name, "")) in parameter.conversions:
            value = _converted(family, parameter, name, value)
        values.append(value)
    return values


def _converted(family: Family, parameter: Parameter, name: str, value: Quantity) -> Quantity:
    """The parameter, from a quantity that is given in its place."""
    from ponder.core.expressions.polynomials import Formula

    if (domain := parameter.domain) and not isinstance(value, Expr) and not domain.contains(value):
        raise _out_of_range(family, domain.of(name), [value])
    return unwrapped(parameter.conversions[name](Formula(value)).expression)


def _choice(scope: Scope, call: CallNode) -> Recipe | Cases:
    found = arguments(scope, call, "probabilities", optional=["normalise"])
    family = "weights" if flag(scope, found, "normalise") else "choice"

    def recipe(entries: Meaning) -> Recipe | Cases:
        if type(entries) is Cases:
            return entries.apply(recipe)
        if type(entries) is not dict:
            hint = "write: choice({sunny: 0.7, rain: 0.3}); for equal chances, uniform({sunny, rain})"
            raise mismatch(scope, entries, "a map from state to probability", hint)
        scope.spend(len(entries))
        weights = tuple(as_expression(as_number(scope, weight)) for weight in entries.values())
        return Recipe(family, weights, checked_states(list(entries)), call.at)

    node = found["probabilities"]
    if family_members := _members_by_key(scope, node):
        return recipe(family_members)
    if type(node) is MapNode:
        keys = [key for key, _ in node.entries]
        if any(type(key) not in (NumberNode, TextNode) for key in keys) and varies(
            tuple(members := member_values(scope, keys, constants=False))
        ):
            return _among(
                family, [(m, number(scope, weight)) for m, (_, weight) in zip(members, node.entries)], call
            )
    return recipe(scope.value(node))


def _members_by_key(scope: Scope, node: SyntaxNode) -> dict[Meaning, Meaning]:
    """`p` as a map from 1 to `p[1]`, and so on; and `p[a]` as one from 1 to `p[a,1]`. Else it is empty."""
    base, indices = (node.base, node.indices) if type(node) is IndexNode else (node, [])
    if not isinstance(base, (NameNode, QuotedNode)) or base.text in scope.bound or scope.has(base.text):
        return {}
    written = (name[len(base.text) + 1 : -1].split(",") for name in scope.members(base.text))
    lasts = dict.fromkeys(parts[-1] for parts in written if len(parts) == len(indices) + 1)
    if lasts or not indices:
        scope.require_members(base.text)
    keys = [key if (n := number_named(key)) is None else tidy(n) for key in lasts]
    keys = [key.strip('"') if type(key) is str else key for key in keys]
    return {k: scope.value(IndexNode(node.at, base, [*indices, ConstantNode(node.at, k)])) for k in keys}


def _among(family: str, weighted: Sequence[tuple[Meaning, Quantity]], call: CallNode) -> Recipe:
    """A draw of one of several values that depend on variables."""
    members = tuple(item if isinstance(item, Expr) else as_state(item) for item, _ in weighted)
    weights = tuple(as_expression(weight) for _, weight in weighted)
    return Recipe(family, weights, tuple(range(1, len(members) + 1)), call.at, members)


def _uniform(scope: Scope, call: CallNode) -> Recipe | Cases:
    """`uniform` of a collection or a region."""
    if type(call.arguments[0]) is TupleNode and len(call.arguments[0].items) == 2:
        hint = "write uniform(18, 26) for an interval, or uniform({18, 26}) for the two values"
        raise PonderError("this could be an interval or two values", hint=hint)

    def recipe(among: Meaning) -> Recipe | Cases:
        if type(among) is Cases:
            return among.apply(recipe)
        if is_region(among):
            return Recipe("point", (Const(among),), (), call.at)
        weights: dict[Meaning, Quantity] = {}
        items = list(guarded_items(scope, as_collection(scope, among)))
        if type(among) is not range and any(varies(item) for item, _ in items):
            return _among("weights", items, call)
        for item, guard in items:
            if as_key(item) in weights:
                guard = operate("+", weights[item], guard)
            weights[item] = guard
        states = checked_states(list(weights))
        return Recipe("weights", tuple(map(as_expression, weights.values())), states, call.at)

    return recipe(scope.value(call.arguments[0]))


def read_distribution(scope: Scope, call: CallNode) -> Meaning:
    """A call on the right of `~`, which may also be of an ordinary function."""
    if call.function == "choice":
        return _choice(scope, call)
    if call.function == "density" and isinstance(scope, ModelScope) and scope.statement:
        names = [target_name(scope, target) for target in scope.statement.targets]
        if len(names) > 1:
            hint = "write: x, y ~ density(FORMULA if CONDITION else FORMULA, ...)"
            raise PonderError("a joint density stands alone to the right of ~", hint=hint)
        return Recipe(*read_density(scope, names, call), (), call.at)
    if is_dirichlet(call):
        hint = "put the condition inside: p ~ dirichlet([1 if flat else 5, 1, 1])"
        raise PonderError("dirichlet stands alone to the right of ~", hint=hint)
    if call.function in FUNCTIONS or (family := family_named(call.function)) is None:
        return read_call(scope, call)
    if family.name == "uniform" and not {"replace", "replacement"}.isdisjoint(call.named):
        hint = (
            "uniform always puts back; to draw without replacement, write: x[i] ~ deal(1..52) for i in 1..5"
        )
        raise PonderError("uniform takes no word on replacement", hint=hint)
    if family.name == "uniform" and len(call.arguments) == 1 and not call.named:
        return _uniform(scope, call)
    return _with_numbers(scope, call, family)
