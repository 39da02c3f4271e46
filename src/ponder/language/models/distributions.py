"""What stands right of `~`, read into a distribution whose parameters may depend on other variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import Const, Expr, Real, State, settled, show_value, state_label
from ponder.core.expressions.evaluation import tidy
from ponder.core.numbers.decimals import as_weight
from ponder.core.numbers.reals import told_apart, total
from ponder.errors import PonderError
from ponder.language.arithmetic import operate
from ponder.language.calls import arguments, flag
from ponder.language.collections import as_collection, guarded_items, varies
from ponder.language.kinds import as_number, mismatch, number
from ponder.language.scope import Function, Scope
from ponder.language.sets import member_values
from ponder.language.syntax import CallNode, MapNode, NumberNode, TextNode, TupleNode
from ponder.language.values import Cases, as_expression, as_key, brief, is_region
from ponder.limits import MAX_STATES

TOLERANCE = 1e-9


class Recipe(NamedTuple):
    """A distribution before its parents are known. `states` are those that the parameters weigh, where they
    do.

    If it draws among the values of variables, those are its `members`, and its states number them.
    """

    family: str
    parameters: tuple[Expr, ...]
    states: tuple[State, ...]
    at: int
    members: tuple[Any, ...] = ()


# Each family's parameters, with the test that a value must pass and the words for it.
_ANY = (lambda value: True, "")
_POSITIVE = (lambda value: value > 0, "above 0")
_PROBABILITY = (lambda value: 0 <= value <= 1, "between 0 and 1")
_PARAMETERS: dict[str, dict[str, tuple[Callable[[Any], bool], str]]] = {
    "chance": {"p": _PROBABILITY},
    "binomial": {"n": (lambda n: n >= 0 and n == int(n), "a whole number, 0 or more"), "p": _PROBABILITY},
    "poisson": {"rate": (lambda rate: rate >= 0, "0 or more")},
    "geometric": {"p": (lambda p: 0 < p <= 1, "above 0 and at most 1")},
    "uniform": {"low": _ANY, "high": _ANY},
    "normal": {"mean": _ANY, "sd": _POSITIVE},
    "exponential": {"rate": _POSITIVE},
    "beta": {"alpha": _POSITIVE, "beta": _POSITIVE},
    "gamma": {"shape": _POSITIVE, "rate": _POSITIVE},
    "lognormal": {"mu": _ANY, "sigma": _POSITIVE},
}
# Other names that textbooks use, each with the parameter that it gives and how.
_ALTERNATIVES: dict[tuple[str, str], tuple[str, Callable[[Any], Any]]] = {
    ("normal", "mu"): ("mean", lambda value: value),
    ("normal", "sigma"): ("sd", lambda value: value),
    ("normal", "variance"): ("sd", lambda value: operate("sqrt", value)),
    ("poisson", "mean"): ("rate", lambda value: value),
    ("poisson", "lambda"): ("rate", lambda value: value),
    ("exponential", "lambda"): ("rate", lambda value: value),
    ("exponential", "mean"): ("rate", lambda value: operate("/", 1, value)),
    ("gamma", "scale"): ("rate", lambda value: operate("/", 1, value)),
}


def check_parameters(family: str, values: Sequence[Any]) -> None:
    """Refuse a value that the family cannot take. Those that are still expressions pass."""
    for (name, (holds, words)), value in zip(_PARAMETERS.get(family, {}).items(), values):
        if not isinstance(value, Expr) and not holds(value):
            hint = f"{name} must be {words}"
            if name == "p" and 2 <= value <= 100:
                hint += f"; for a percentage write {brief(value)}%"
            raise PonderError(f"{family} cannot have {name} = {brief(value)}", hint=hint)
    if (
        family == "uniform"
        and not any(isinstance(value, Expr) for value in values)
        and values[0] >= values[1]
    ):
        message = f"uniform cannot run from {brief(values[0])} to {brief(values[1])}"
        raise PonderError(message, hint="low must be less than high")


def check_weights(states: Sequence[Any], weights: Sequence[Any], normalise: bool) -> None:
    for state, weight in zip(states, weights):
        if weight < 0:
            message = f"the probability of {brief(state)} is {brief(weight)}"
            raise PonderError(message, hint="a probability cannot be negative")
    whole = total(weights)
    if whole == 0:
        raise PonderError(
            "there is nothing to draw: no value has any weight", hint="allow at least one value"
        )
    if not normalise and not 1 - TOLERANCE <= whole <= 1 + TOLERANCE:
        whole = tidy(whole)
        shown = f"{whole:.12g}" if isinstance(whole, (float, Real)) else brief(whole)
        hint = "write exact numbers such as 1/3, or add normalise: true to divide them by their sum"
        raise PonderError(f"the probabilities sum to {shown}, not 1", hint=hint)


def normalised(weights: Sequence[Any]) -> Sequence[Any]:
    whole = total(weights)
    if type(whole) is Real:
        return [weight / whole for weight in weights]
    if whole == 1:
        return weights
    scaled = {weight: Fraction(weight, whole) for weight in set(weights)}
    return list(map(scaled.__getitem__, weights))


def row_of(recipe: Recipe, values: Sequence[Any]) -> dict[State, Any]:
    """The probability of each state, given the parameters' values."""
    if recipe.family in ("choice", "weights"):
        check_weights(recipe.states, values, normalise=recipe.family == "weights")
        return dict(zip(recipe.states, normalised(values)))
    if recipe.family == "certain":
        return {settled(values[0]): 1}
    check_parameters(recipe.family, values)
    if recipe.family == "chance":
        return {True: values[0], False: 1 - values[0]}
    trials, chance = int(values[0]), values[1]
    miss = 1 - chance
    return {k: comb(trials, k) * chance**k * miss ** (trials - k) for k in range(trials + 1)}


def as_weights(cells: Sequence[Any]) -> np.ndarray:
    """An array of fractions. It holds a `Real` only if some cell is irrational."""
    weights = np.fromiter(map(as_weight, cells), object, len(cells))
    for place in [place for place, cell in enumerate(cells) if type(cell) is Real]:
        weights[place] = as_weight(settled(cells[place]))
        if type(weights[place]) is Real:
            break
    return weights


def as_state(value: Any) -> State:
    """A cell is a state by its label, "(1, 3)"."""
    return show_value(value) if type(as_key(value)) is tuple else value


def checked_states(values: Sequence[Any]) -> tuple[State, ...]:
    states = tuple(map(as_state, values))
    if not states:
        raise PonderError(
            "there is nothing to draw from", hint="list at least one value; a range runs upwards"
        )
    if len(states) > MAX_STATES:
        hint = "use a continuous distribution, such as uniform(low, high)"
        raise PonderError(f"a variable may have at most {MAX_STATES:,} states", hint=hint)
    if Real in map(type, states):
        spelt = {number: number for number in told_apart(s for s in states if not isinstance(s, str))}
        states = tuple(spelt[state] if type(state) is Real else state for state in states)
    if len(set(map(state_label, states))) < len(states):
        raise PonderError("two of these states read the same", hint="give each state its own name")
    return states


def _with_numbers(scope: Scope, call: CallNode) -> Recipe:
    at, family, plain, named = call.at, call.function, call.arguments, call.named
    converters = {}
    for (owner, other), (name, convert) in _ALTERNATIVES.items() if named else ():
        if owner == family and other in named and name not in named:
            named = {name if key == other else key: node for key, node in named.items()}
            converters[name] = convert
    found = arguments(scope, CallNode(at, family, plain, named), *_PARAMETERS[family])
    values = [number(scope, found[name]) for name in _PARAMETERS[family]]
    if converters:
        values = [converters[n](v) if n in converters else v for n, v in zip(_PARAMETERS[family], values)]
    check_parameters(family, values)
    return Recipe(family, tuple(map(as_expression, values)), (), at)


def _choice(scope: Scope, call: CallNode) -> Any:
    found = arguments(scope, call, "probabilities", optional=["normalise"])
    family = "weights" if flag(scope, found, "normalise") else "choice"

    def recipe(entries: Any) -> Any:
        if type(entries) is Cases:
            return entries.apply(recipe)
        if type(entries) is not dict:
            hint = "write: choice({sunny: 0.7, rain: 0.3}); for equal chances, uniform({sunny, rain})"
            raise mismatch(scope, entries, "a map from state to probability", hint)
        scope.spend(len(entries))
        weights = tuple(as_expression(as_number(scope, weight)) for weight in entries.values())
        return Recipe(family, weights, checked_states(list(entries)), call.at)

    node = found["probabilities"]
    if type(node) is MapNode:
        keys = [key for key, _ in node.entries]
        if any(type(key) not in (NumberNode, TextNode) for key in keys) and varies(
            tuple(members := member_values(scope, keys, constants=False))
        ):
            return _among(
                family, [(m, number(scope, weight)) for m, (_, weight) in zip(members, node.entries)], call
            )
    return recipe(scope.value(node))


def _among(family: str, weighted: list[tuple[Any, Any]], call: CallNode) -> Recipe:
    """A draw of one of several values that depend on variables."""
    members = tuple(item if isinstance(item, Expr) else as_state(item) for item, _ in weighted)
    weights = tuple(as_expression(weight) for _, weight in weighted)
    return Recipe(family, weights, tuple(range(1, len(members) + 1)), call.at, members)


def _uniform(scope: Scope, call: CallNode) -> Any:
    if len(call.arguments) != 1 or call.named:
        return _with_numbers(scope, call)
    if type(call.arguments[0]) is TupleNode and len(call.arguments[0].items) == 2:
        hint = "write uniform(18, 26) for an interval, or uniform({18, 26}) for the two values"
        raise PonderError("this could be an interval or two values", hint=hint)

    def recipe(among: Any) -> Any:
        if type(among) is Cases:
            return among.apply(recipe)
        if is_region(among):
            return Recipe("point", (Const(among),), (), call.at)
        weights: dict[Any, Any] = {}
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


DISTRIBUTION_FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(_PARAMETERS, _with_numbers),
    "choice": _choice,
    "uniform": _uniform,
}
