"""Gibbs sampling, for models that are too wide to eliminate and whose evidence is too unlikely for forward
sampling.

Each chain starts from a world drawn at random and is cooled slowly, which gives it a weight by annealed
importance sampling. Impossible cells are made merely very unlikely, so that a chain can find its way out of
them; the worlds in which one is used are thrown away.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ponder.inference.discrete.factors import NO_CHILD, Factor
from ponder.inference.seeds import generator
from ponder.runtime.jit import compiled, fastest, kernel

_COOLING_SWEEPS, _SETTLING_SWEEPS = 300, 100
_IMPOSSIBLE_GAP = 20.0  # how far the logarithm of an impossible cell lies below the least possible one's
_SECONDS_PER_LINK = 2e-6
_FEWEST_CHAINS, _MOST_CHAINS = 32, 512
_WORK = 200_000_000  # links followed while the chains cool


class Wiring(NamedTuple):
    """`logs` and `allowed` hold every table's cells, end to end. The links of variable v are those from
    `first_link[v]` up to `first_link[v + 1]`; each names a table, and the variable's stride in it."""

    sizes: np.ndarray
    first_link: np.ndarray
    tables: np.ndarray
    strides: np.ndarray
    first_cell: np.ndarray
    logs: np.ndarray
    allowed: np.ndarray


def _relevant(factors: Sequence[Factor], observed: Mapping[int, int]) -> list[Factor]:
    """The factors other than the distributions on which no evidence depends."""
    cpds = {factor.child: factor for factor in factors if factor.child != NO_CHILD}
    kept = [factor for factor in factors if factor.child == NO_CHILD]
    stack = [*observed, *(variable for factor in kept for variable in factor.scope)]
    while stack:
        if cpd := cpds.pop(stack.pop(), None):
            kept.append(cpd)
            stack += cpd.scope
    return kept


class Chains:
    """`variables` are those that a chain moves."""

    def __init__(self, sizes: Sequence[int], factors: Sequence[Factor], observed: Mapping[int, int]) -> None:
        links: dict[int, list[tuple[int, int]]] = {}
        logs, allowed = [], []
        for number, (scope, whole, _) in enumerate(_relevant(factors, observed)):
            table = np.array(whole[tuple(observed.get(v, slice(None)) for v in scope)], float, order="C")
            for variable, stride in zip((v for v in scope if v not in observed), table.strides):
                links.setdefault(variable, []).append((number, stride // table.itemsize))
            allowed.append(table.ravel() > 0)
            cells = np.log(table.ravel(), where=allowed[-1], out=np.full(table.size, np.inf))
            logs.append(np.where(allowed[-1], cells, cells.min(initial=0) - _IMPOSSIBLE_GAP))
        self.variables = sorted(links)
        tables, strides = np.array([link for v in self.variables for link in links[v]], int).reshape(-1, 2).T
        self.wiring = Wiring(
            np.array([sizes[variable] for variable in self.variables], int),
            np.cumsum([0, *(len(links[variable]) for variable in self.variables)]),
            tables.copy(),
            strides.copy(),
            np.cumsum([0, *map(len, logs)])[:-1],
            np.concatenate(logs),
            np.concatenate(allowed),
        )

    @property
    def affordable(self) -> int:
        """How many chains to run."""
        work = (_COOLING_SWEEPS + _SETTLING_SWEEPS) * (len(self.wiring.tables) + 1)
        return min(max(_WORK // work, _FEWEST_CHAINS), _MOST_CHAINS)

    def run(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """The possible worlds among `count` sweeps of a new chain, as `states[world, variable]`, and the
        logarithm of the chain's weight."""
        cooling = np.linspace(0, 1, _COOLING_SWEEPS) ** 2
        schedule = np.concatenate([cooling, np.ones(_SETTLING_SWEEPS + count)])
        states, possible = np.zeros((count, len(self.variables)), np.int32), np.zeros(count, bool)
        seconds = self.affordable * len(schedule) * len(self.wiring.tables) * _SECONDS_PER_LINK
        log_weight = fastest(_run_chain, seconds)(self.wiring, schedule, rng, states, possible)
        return states[possible], log_weight


def warm_up() -> None:
    """Load the compiled kernel now."""
    compiled(_run_chain)
    Chains([2], [Factor((0,), np.ones(2))], {}).run(1, generator())


@kernel
def _run_chain(
    wiring: Wiring, schedule: np.ndarray, rng: np.random.Generator, states: np.ndarray, possible: np.ndarray
) -> float:
    """One sweep for each inverse temperature of the `schedule`. The last sweeps fill `states`, and say in
    `possible` which may be kept."""
    sizes, first_link, tables, strides, first_cell, logs, allowed = wiring
    world, cells, weights = np.zeros(len(sizes), np.int32), first_cell.copy(), np.empty(sizes.max())
    log_weight = 0.0
    for sweep in range(len(schedule)):
        if sweep and schedule[sweep] > schedule[sweep - 1]:
            log_weight += (schedule[sweep] - schedule[sweep - 1]) * logs[cells].sum()
        for variable in range(len(sizes)):
            start, stop, old = first_link[variable], first_link[variable + 1], world[variable]
            highest, total = -np.inf, 0.0
            for state in range(sizes[variable]):
                log = 0.0
                for link in range(start, stop):
                    log += logs[cells[tables[link]] + (state - old) * strides[link]]
                weights[state] = log
                highest = max(highest, log)
            for state in range(sizes[variable]):
                total += math.exp(schedule[sweep] * (weights[state] - highest))
                weights[state] = total
            chance, new = rng.random() * total, 0
            while weights[new] < chance:
                new += 1
            for link in range(start, stop):
                cells[tables[link]] += (new - old) * strides[link]
            world[variable] = new
        kept = sweep - len(schedule) + len(states)
        if kept >= 0:
            for variable in range(len(sizes)):
                states[kept, variable] = world[variable]
            possible[kept] = allowed[cells].all()
    return log_weight
