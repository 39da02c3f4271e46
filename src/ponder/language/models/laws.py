"""What stands right of `~`, read into a law whose parameters may depend on other variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb
from typing import Any, NamedTuple

from ponder.errors import PonderError
from ponder.language.arithmetic import operate, tidy
from ponder.language.calls import arguments, flag
from ponder.language.collections import as_collection, as_key, guarded_items
from ponder.language.kinds import as_number, mismatch, number
from ponder.language.limits import MAX_STATES
from ponder.language.scope import Handler, Scope
from ponder.language.syntax import Node
from ponder.language.values import Cases, as_expression, brief, is_region
from ponder.logic import Const, Expr, Value, show_value, state_label

TOLERANCE = 1e-9


class Recipe(NamedTuple):
    """A law before its parents are known. `states` are those that the parameters weigh, where they do."""

    family: str
    parameters: tuple[Expr, ...]
    states: tuple[Value, ...]
    at: int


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
    total = sum(weights)
    if total == 0:
        raise PonderError(
            "there is nothing to draw: no value has any weight", hint="allow at least one value"
        )
    if not normalise and abs(total - 1) > TOLERANCE:
        shown = f"{total:.12g}" if isinstance(total, float) else brief(tidy(Fraction(total)))
        hint = "write exact numbers such as 1/3, or add normalise: true to divide them by their sum"
        raise PonderError(f"the probabilities sum to {shown}, not 1", hint=hint)


def row_of(recipe: Recipe, values: Sequence[Any]) -> dict[Value, Any]:
    """The probability of each state, given the parameters' values."""
    if recipe.family in ("choice", "weights"):
        check_weights(recipe.states, values, normalise=recipe.family == "weights")
        total = sum(values)
        scale = 1 if total == 1 else 1 / (total if isinstance(total, float) else Fraction(total))
        scaled = {weight: weight * scale for weight in set(values)}
        return dict(zip(recipe.states, map(scaled.__getitem__, values)))
    if recipe.family == "certain":
        return {values[0]: 1}
    check_parameters(recipe.family, values)
    if recipe.family == "chance":
        return {True: values[0], False: 1 - values[0]}
    trials, chance = int(values[0]), values[1]
    return {k: comb(trials, k) * chance**k * (1 - chance) ** (trials - k) for k in range(trials + 1)}


def as_state(value: Any) -> Value:
    """A cell is a state by its label, "(1, 3)"."""
    return show_value(value) if type(as_key(value)) is tuple else value


def checked_states(values: Sequence[Any]) -> tuple[Value, ...]:
    states = tuple(map(as_state, values))
    if not states:
        raise PonderError(
            "there is nothing to draw from", hint="list at least one value; a range runs upwards"
        )
    if len(states) > MAX_STATES:
        hint = "use a continuous law, such as uniform(low, high)"
        raise PonderError(f"a variable may have at most {MAX_STATES:,} states", hint=hint)
    if len(set(map(state_label, states))) < len(states):
        raise PonderError("two of these states read the same", hint="give each state its own name")
    return states


def _with_numbers(scope: Scope, call: Node) -> Recipe:
    _, at, family, plain, named = call
    converters = {}
    for (owner, other), (name, convert) in _ALTERNATIVES.items() if named else ():
        if owner == family and other in named and name not in named:
            named = {name if key == other else key: node for key, node in named.items()}
            converters[name] = convert
    found = arguments(scope, ("call", at, family, plain, named), *_PARAMETERS[family])
    values = [number(scope, found[name]) for name in _PARAMETERS[family]]
    if converters:
        values = [converters[n](v) if n in converters else v for n, v in zip(_PARAMETERS[family], values)]
    check_parameters(family, values)
    return Recipe(family, tuple(map(as_expression, values)), (), at)


def _choice(scope: Scope, call: Node) -> Any:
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
        return Recipe(family, weights, checked_states(list(entries)), call[1])

    return recipe(scope.value(found["probabilities"]))


def _uniform(scope: Scope, call: Node) -> Any:
    if len(call[3]) != 1 or call[4]:
        return _with_numbers(scope, call)
    if call[3][0][0] == "tuple" and len(call[3][0][2]) == 2:
        hint = "write uniform(18, 26) for an interval, or uniform({18, 26}) for the two values"
        raise PonderError("this could be an interval or two values", hint=hint)

    def recipe(among: Any) -> Any:
        if type(among) is Cases:
            return among.apply(recipe)
        if is_region(among):
            return Recipe("point", (Const(among),), (), call[1])
        weights: dict[Any, Any] = {}
        for item, guard in guarded_items(scope, as_collection(scope, among)):
            if as_key(item) in weights:
                guard = operate("+", weights[item], guard)
            weights[item] = guard
        states = checked_states(list(weights))
        return Recipe("weights", tuple(map(as_expression, weights.values())), states, call[1])

    return recipe(scope.value(call[3][0]))


LAW_FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys(_PARAMETERS, _with_numbers),
    "choice": _choice,
    "uniform": _uniform,
}
