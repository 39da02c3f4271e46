"""Noisy-OR and noisy-MAX, whose size is linear in their causes."""

from __future__ import annotations

from collections.abc import Iterator

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import TRUTHS, Call, Const, ExactNumber, Expr, Is, Number, State, negate
from ponder.core.model import NoisyMax, Variable, exactly
from ponder.core.numbers.decimals import as_weight
from ponder.errors import PonderError
from ponder.language.calls import arguments, flag
from ponder.language.collections import loop
from ponder.language.kinds import fixed_weight, read, truth
from ponder.language.models.definitions import HiddenVariables
from ponder.language.models.distributions import Recipe, as_weights, check_parameters
from ponder.language.models.tables import (
    as_array,
    as_variables,
    every_row,
    probabilities,
    read_states,
)
from ponder.language.scope import Scope
from ponder.language.syntax import CallNode, MapEachNode, MapNode, SetNode, SyntaxNode
from ponder.language.values import Meaning, Truth

Cause = tuple[Truth, ExactNumber]  # a proposition, and the chance that it alone brings the effect about

_MANY_CAUSES = 6
_ONE = exactly(1)


def _entries(scope: Scope, causes: SyntaxNode, usage: str) -> Iterator[tuple[SyntaxNode, SyntaxNode]]:
    """The keys and values of a map whose keys are expressions, each while its loop is bound."""
    if type(causes) is MapNode:
        yield from causes.entries
    elif type(causes) is MapEachNode:
        for guard in loop(scope, causes.clauses):
            if guard is not True:
                raise PonderError(
                    "the list of causes cannot depend on a variable",
                    hint="put the condition in the cause, with and",
                )
            yield causes.key, causes.body
    elif type(causes) is not SetNode or causes.items:
        raise scope.source.error("the causes must be written out as a map", causes.at, usage)


def _as_chance(scope: Scope, value: Meaning) -> ExactNumber:
    chance = fixed_weight(scope, value)
    check_parameters(FAMILIES["chance"], [chance])
    return chance


def noisy_or(scope: Scope, name: str, call: CallNode, auxiliary: HiddenVariables) -> Variable:
    found = arguments(scope, call, "causes", optional=["leak"])
    entries = _entries(scope, found["causes"], "write: noisy_or({flu: 0.8, cold: 0.4}, leak: 0.01)")
    causes = [(truth(scope, key), read(scope, strength, _as_chance)) for key, strength in entries]
    if "leak" in found:
        causes.append((True, read(scope, found["leak"], _as_chance)))
    return any_cause(name, causes, auxiliary)


def any_cause(name: str, causes: list[Cause], auxiliary: HiddenVariables) -> Variable:
    sparing: ExactNumber = _ONE
    spared_by: dict[
        str, list[ExactNumber]
    ] = {}  # for each state of a parent, the chance that it has no effect
    for cause, strength in causes:
        if type(cause) is bool:
            sparing *= 1 - strength * cause
            continue
        test: Meaning = cause if type(cause) is Is else auxiliary.standing_for(cause)
        states = auxiliary.scope.variables[test.name].states
        so_far = spared_by.get(test.name) or [_ONE] * len(states)
        spared_by[test.name] = [p * (1 - strength) if s in test.states else p for s, p in zip(states, so_far)]
    effects = [as_weights([q for p in row for q in (1 - p, p)]).reshape(-1, 2) for row in spared_by.values()]
    return _variable(
        name, TRUTHS, NoisyMax(tuple(spared_by), tuple(effects), as_weights([1 - sparing, sparing]))
    )


def _variable(name: str, states: tuple[State, ...], cpd: NoisyMax) -> Variable:
    return Variable(name, states, cpd)


def written_out_causes(cpd: Meaning) -> list[Cause] | None:
    """The causes in `chance(1 - q ^ count(...))` or `chance(1 - product(q if cause else 1 ...))`."""
    match cpd:
        case Recipe("chance", (Call("-", (Const(1), sparing)),)):
            factors = sparing.args if type(sparing) is Call and sparing.op == "*" else (sparing,)
            spared = [pair for factor in factors for pair in _spared(factor)]
            is_plain = all(q is not None and 0 <= q <= 1 for _, q in spared)
            if is_plain and len(spared) >= _MANY_CAUSES:
                return [(cause, 1 - as_weight(q)) for cause, q in spared]
    return None


def _spared(factor: Expr) -> list[tuple[Meaning, Meaning]]:
    match factor:
        case Const(chance):
            return [(True, chance)]
        case Call("if", (cause, Const(chance), Const(1))):
            return [(cause, chance)]
        case Call("if", (cause, Const(1), Const(chance))):
            return [(negate(cause), chance)]
        case Call("^", (Const(chance), Call("count" | "+", causes))) if all(type(c) is Is for c in causes):
            return [(cause, chance) for cause in causes]
    return [(None, None)]


def noisy_max(scope: Scope, name: str, call: CallNode) -> Variable:
    found = arguments(scope, call, "states", "causes", optional=["leak", "normalise"])
    states, normalise = read_states(scope, found["states"]), flag(scope, found, "normalise")

    def cells(row: SyntaxNode) -> list[Number]:
        return probabilities(scope, states, row, normalise)

    effects = {}
    usage = "write: causes: {flu: {true: [0.5, 0.3, 0.2], false: [0, 0, 1]}}"
    for key, rows in _entries(scope, found["causes"], usage):
        given = read(scope, key, as_variables)
        if len(given) != 1 or given[0].name in effects:
            raise scope.source.error("each cause is one variable, and appears only once", key.at, usage)
        effects[given[0].name] = as_array(every_row(scope, name, given, rows, cells), (-1, len(states)))
    absent = [[0] * (len(states) - 1) + [1]]
    leak = every_row(scope, f"the leak of {name}", [], found["leak"], cells) if "leak" in found else absent
    return _variable(name, states, NoisyMax(tuple(effects), tuple(effects.values()), as_array(leak, (-1,))))
