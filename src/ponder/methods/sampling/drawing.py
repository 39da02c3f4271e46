"""Worlds given a premise, by the first of these ways that suits it.

| way | the worlds are |
|---|---|
| forward | drawn with the evidence held fixed, and kept in proportion to their weights: independent |
| backward | drawn from the tables of an elimination, however unlikely the evidence: independent |
| weighted | drawn with the evidence held fixed and with rare causes favoured: independent, unequal in weight |
| chains | visited by Gibbs samplers: related within each chain |
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count as numbers
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from ponder.errors import NotApplicable, TooLarge
from ponder.logic import Premise
from ponder.methods.sampling.forward import Forward, Worlds
from ponder.model import Defined
from ponder.support import budget, memory
from ponder.support.progress import progress

if TYPE_CHECKING:
    from ponder.engine.solver import Lowered, Solver

CHAINS = 32
_PILOT = 2_000
_BATCH_CELLS, _LARGEST_BATCH = 8_000_000, 2**15
_PATIENCE = 200_000_000  # worlds times variables that may be drawn in vain
_EASY_SHARE, _USEFUL_SHARE = 0.2, 0.01
_CHEAP_OPERATIONS = 1e9

Batches = Iterator[tuple[Worlds, np.ndarray]]  # worlds, and the rows of them to keep


class Drawn(NamedTuple):
    """`weights` is None if all are equal. `chains` numbers each world's chain, if there are any."""

    way: str
    columns: list[np.ndarray]
    weights: np.ndarray | None = None
    chains: np.ndarray | None = None


def draw_worlds(
    solver: Solver,
    premise: Premise,
    names: Sequence[str],
    count: int,
    rng: np.random.Generator,
    read: Callable[[Worlds], Iterable[np.ndarray]],
) -> Drawn:
    """The columns that `read` takes from `count` possible worlds; from fewer if they are very hard to find."""
    source = _Source(solver, premise, names, count, rng)
    way, batches = source.choose()
    parts, logs, missing = [], [], count
    with progress("Sampling", count) as advance:
        for worlds, rows in batches:
            if len(rows := rows[:missing]):
                parts.append([column[rows] for column in read(worlds)])
                logs.append(worlds.log_weights[rows] if way == "weighted" else np.zeros(len(rows), np.int8))
                missing -= len(rows)
                advance(len(rows))
            if not missing:
                break
    if not parts:
        source.give_up()
    columns = [np.concatenate(column) for column in zip(*parts)]
    if way == "weighted":
        log_weights = np.concatenate(logs)
        return Drawn(way, columns, np.exp(log_weights - log_weights.max()))
    chains = np.repeat(np.arange(len(logs)), list(map(len, logs))) if way == "chains" else None
    return Drawn(way, columns, chains=chains)


def effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


class _Source:
    def __init__(
        self, solver: Solver, premise: Premise, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> None:
        self.solver, self.premise, self.names, self.count, self.rng = solver, premise, names, count, rng
        self.forward = Forward(solver.spec, premise, names)
        width = max(len(self.forward.variables), 1)
        self.batch = min(max(_BATCH_CELLS // width, _PILOT), _LARGEST_BATCH)
        self.patience = max(_PATIENCE // max(width, 40), 10 * count)

    def choose(self) -> tuple[str, Batches]:
        share = self._share_kept(_PILOT)
        if share >= _EASY_SHARE:
            return "forward", self._thinned(share)
        lowered = self._lowered()
        if lowered and _is_cheap(lowered):
            return "backward", self._backward(lowered)
        if (share := self._share_kept(self.batch)) * self.patience >= 2 * self.count:
            return "forward", self._thinned(share)
        cautious = Forward(self.solver.spec, self.premise, self.names, caution=True)
        if lowered and not self._is_useful(cautious):
            return "chains", self._chains(lowered)
        return "weighted", self._weighted(cautious)

    def give_up(self) -> NoReturn:
        if self.solver.weight(self.premise).log == -math.inf:
            self.solver.refuse(self.premise)
        raise NotApplicable("the premise is possible, but so unlikely that no world which meets it turned up")

    def _share_kept(self, count: int) -> float:
        if not math.isfinite(self.forward.bound):
            return 0
        return float(np.exp(self.forward.draw(count, self.rng).log_weights - self.forward.bound).mean())

    def _is_useful(self, forward: Forward) -> bool:
        logs = forward.draw(self.batch, self.rng).log_weights
        return logs.max() > -np.inf and effective_size(np.exp(logs - logs.max())) > _USEFUL_SHARE * len(logs)

    def _lowered(self) -> Lowered | None:
        try:
            return self.solver.lower(self.premise) if self.solver.spec.is_finite else None
        except TooLarge:
            return None

    def _thinned(self, share: float) -> Batches:
        size = min(self.batch, int(1.05 * self.count / share) + 30)
        for _ in numbers():
            worlds = self.forward.draw(size, self.rng)
            chances = np.exp(worlds.log_weights - self.forward.bound)
            yield worlds, np.flatnonzero(self.rng.random(size) < chances)

    def _weighted(self, forward: Forward) -> Batches:
        for _ in range(math.ceil(self.patience / self.batch)):
            worlds = forward.draw(self.batch, self.rng)
            yield worlds, np.flatnonzero(worlds.log_weights > -np.inf)

    def _completed(self, lowered: Lowered, variables: Iterable[int], states: np.ndarray) -> Worlds:
        """Whole worlds, from the states of some of the factor graph's variables."""
        column = dict(zip(variables, states.T))
        column |= {
            variable: np.full(len(states), state) for variable, state in lowered.query.observed.items()
        }
        drawn = {
            variable.name: column[number]
            for variable in self.forward.variables
            if not isinstance(variable.law, Defined) and (number := lowered.number[variable.name]) in column
        }
        return self.forward.draw(len(states), self.rng, drawn)

    def _backward(self, lowered: Lowered) -> Batches:
        size = min(self.count, max(4 * _BATCH_CELLS // len(lowered.graph.sizes), _PILOT))
        while (draws := lowered.graph.sample(lowered.query, size, self.rng)).log_total > -math.inf:
            yield self._completed(lowered, numbers(), draws.states), np.arange(size)

    def _chains(self, lowered: Lowered) -> Batches:
        from ponder.methods.sampling.chains import Chains

        chains = Chains(lowered.graph.sizes, lowered.graph.factors, lowered.query)
        for _ in range(CHAINS):
            states = chains.run(math.ceil(self.count / CHAINS), self.rng)
            yield self._completed(lowered, chains.variables, states), np.arange(len(states))


def _is_cheap(lowered: Lowered) -> bool:
    try:
        plan = lowered.graph.plan(lowered.query)
    except TooLarge:
        return False
    return plan.operations <= _CHEAP_OPERATIONS and plan.memory <= memory.budget(budget.current().memory)
