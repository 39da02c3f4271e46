"""All the members of a long conflict, from one pass over the elimination tree.

Each part of the premise becomes a mask, a factor of zeros and ones, and the pass lifts every mask that the
weight can stay zero without.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ponder.core.expressions import Expr, Likelihood, Premise
from ponder.errors import QuestionError, TooLarge
from ponder.inference.conflicts import Item, premise_of
from ponder.inference.discrete.compiler.premises import CompiledPremise
from ponder.inference.discrete.factors import Factor

# What a search by halving spends on each member, in the units of the pass's cost.
_COST_PER_PART, _COST_PER_OPERATION = 3e4, 0.2

# Compiles a premise on a finite model, and rewrites further items for that model, with None where it cannot.
Compiler = Callable[[Premise, list[Item]], tuple[CompiledPremise, Sequence[Item | None]]]


def needed_items(compiler: Compiler, fixed: list[Item], items: list[Item], members: int) -> list[Item] | None:
    """See `conflicts.OnePass`."""
    with suppress(TooLarge, QuestionError):
        whole, _ = compiler(premise_of(fixed + items), [])
        query = whole.finish(check=False)
        cost = _COST_PER_PART * (len(items) + len(query.factors))
        cost += _COST_PER_OPERATION * whole.graph.plan(query).operations
        compiled, rewritten = compiler(premise_of(fixed), items)
        cpds = {factor.child: factor for factor in compiled.graph.factors}
        masks = {item: _mask(compiled, cpds, finite) for item, finite in zip(items, rewritten) if finite}
        needed = compiled.graph.needed_masks(
            compiled.finish(check=False), list(masks.values()), members * cost
        )
        if needed is not None:
            return list(map(list(masks).__getitem__, needed))
    return None


def _mask(compiled: CompiledPremise, cpds: dict[int, Factor], item: Item) -> Factor:
    """A factor that does what the item does, and whose absence undoes it."""
    circuit = compiled.circuit
    if isinstance(item, Likelihood):
        return Factor((compiled.numbered(item.name),), np.array([float(w > 0) for w in item.weights]))
    if isinstance(item, Expr):
        truth = circuit.gate(circuit.defined(compiled.translator.term(item), True))
        return Factor(truth.scope, np.array([float(bool(value)) for value in truth.values]))
    variable = compiled.network.spec[item.name]
    number = compiled.network.number[item.name]
    setting = np.eye(1, len(variable.states), variable.state_index(item.value))[0]
    if number not in cpds:
        return Factor((number,), setting)
    # A switch chooses between the setting and the variable's own distribution.
    switch, (scope, table, _) = circuit.variable(2), cpds[number]
    circuit.cut.append(number)
    either = np.stack([np.broadcast_to(setting, table.shape), (table != 0).astype(float)])
    circuit.factors.append(Factor((switch, *scope), either, number))
    return Factor((switch,), np.array([1.0, 0.0]))
