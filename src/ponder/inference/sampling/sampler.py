"""Worlds given a premise, by the first of these ways that suits it.

| way | the worlds are |
|---|---|
| forward | drawn with the evidence held fixed, and kept in proportion to their weights: independent |
| backward | drawn from the tables of an elimination, however unlikely the evidence: independent |
| weighted | drawn with the evidence held fixed and rare causes favoured: independent, unequal in weight |
| chains | visited by Gibbs samplers: related within each chain, which may have a weight |
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, NoReturn

import numpy as np

from ponder.core.expressions import Expr, Premise
from ponder.core.model import Defined, NoisyMax, Spec, Table, Variable
from ponder.errors import NotApplicable, TooLarge
from ponder.inference.discrete.compiled_query import CompiledQuery
from ponder.inference.sampling.forward import ForwardSampler, Worlds
from ponder.inference.solver import Solver
from ponder.inference.world_weights import is_drawn
from ponder.runtime.progress import progress

FEWEST_TRUSTED = 25  # independent samples that unequal weights must be worth
_PILOT = 2_000
_BATCH_CELLS, _LARGEST_BATCH = 8_000_000, 2**15
_PATIENCE = 200_000_000  # worlds times variables that may be drawn in vain
_EASY_SHARE, _USEFUL_SHARE = 0.2, 0.01
_CHEAP_OPERATIONS = 1e9
_LARGEST_EXPANDED = 2**17

Batches = Iterator[tuple[Worlds, np.ndarray]]  # worlds, and the rows of them to keep
_POOL_PER_WORLD = 5  # in effective samples
_POOL_CELLS = 20_000_000
_LEAST_POOL = 20_000


class Drawn(NamedTuple):
    """`weights` is None if all are equal. `chains` numbers each world's chain, if there are any.

    `sampler` drew them, and `example` is the batch with the heaviest world.
    """

    way: str
    columns: list[np.ndarray]
    sampler: ForwardSampler
    example: Worlds
    weights: np.ndarray | None = None
    chains: np.ndarray | None = None


def draw_worlds(
    solver: Solver,
    premise: Premise,
    names: Sequence[str],
    count: int,
    rng: np.random.Generator,
    read: Callable[[Worlds], Iterable[np.ndarray]],
    asked: Sequence[Expr] = (),
) -> Drawn:
    """The columns that `read` takes from `count` possible worlds; from fewer if they are hard to find.

    `asked` are the expressions that `read` works out.
    """
    source = _WorldSource(solver, premise, names, count, rng)
    source.forward.choose_arithmetic(asked)
    example = None
    way, batches = source.choose()
    parts, logs, chains, missing = [], [], [], count
    with progress("Sampling", count) as advance:
        for worlds, rows in batches:
            if len(rows := rows[:missing]):
                parts.append([np.asarray(column)[rows] for column in read(worlds)])
                if example is None or worlds.log_weights.max() > example.log_weights.max():
                    example = worlds
                logs += [worlds.log_weights[rows]] if way in ("weighted", "chains") else []
                chains += [] if worlds.chains is None else [worlds.chains[rows]]
                missing -= len(rows)
                advance(len(rows))
            if not missing:
                break
    if example is None:
        source.give_up()
    drawn = Drawn(way, [np.concatenate(column) for column in zip(*parts)], source.forward, example)
    if logs:
        log_weights = np.concatenate(logs)
        drawn = drawn._replace(weights=np.exp(log_weights - log_weights.max()))
    return _of_chains(drawn, np.concatenate(chains)) if chains else drawn


def _of_chains(drawn: Drawn, chains: np.ndarray) -> Drawn:
    """Their weights make up for chains that stay apart, but are of no use if a few swamp the rest."""
    totals = np.bincount(chains, drawn.weights)
    is_weighed = effective_size(totals) >= max(FEWEST_TRUSTED, _EASY_SHARE / 2 * len(totals))
    return drawn._replace(chains=chains, weights=drawn.weights if is_weighed else None)


def accepted(
    forward: ForwardSampler, share: float, count: int, batch: int, rng: np.random.Generator
) -> Batches:
    """Rejection sampling without end: each world is kept in proportion to its weight.

    A `share` of them is expected to be kept, so a batch is no larger than `count` calls for.
    """
    size = min(batch, int(1.05 * count / share) + 30)
    while True:
        worlds = forward.draw(size, rng)
        yield worlds, np.flatnonzero(rng.random(size) < np.exp(worlds.log_weights - forward.bound))


def effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


class _WorldSource:
    def __init__(
        self, solver: Solver, premise: Premise, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> None:
        self.solver, self.premise, self.names, self.count, self.rng = solver, premise, names, count, rng
        self.forward = ForwardSampler(solver.spec, premise, names)
        width = max(len(self.forward.variables), 1)
        self.batch = min(max(_BATCH_CELLS // width, _PILOT), _LARGEST_BATCH)
        self.patience = max(_PATIENCE // max(width, 40), 10 * count)

    def choose(self) -> tuple[str, Batches]:
        share = self._share_kept(_PILOT)
        if share >= _EASY_SHARE:
            return "forward", accepted(self.forward, share, self.count, self.batch, self.rng)
        causes, compiled = self._finite_causes(), None
        with suppress(TooLarge):
            compiled = causes.compile(self.premise) if causes else None
            if compiled and compiled.plan().operations <= _CHEAP_OPERATIONS:
                batches = self._backward(compiled)
                # The first batch shows whether the tables fit in memory.
                return "backward", chain(list(islice(batches, 1)), batches)
        if (share := self._share_kept(self.batch)) * self.patience >= 2 * self.count:
            return "forward", accepted(self.forward, share, self.count, self.batch, self.rng)
        defensive = ForwardSampler(self.solver.spec, self.premise, self.names, defensive=True)
        defensive.extended = self.forward.extended
        if causes and compiled and not self._is_useful(defensive):
            return "chains", self._chains(causes.spec)
        return "weighted", self._weighted(defensive)

    def give_up(self) -> NoReturn:
        if self.solver.weight(self.premise).log == -math.inf:
            self.solver.refuse(self.premise)
        raise NotApplicable("the premise is possible, but so unlikely that no world which meets it turned up")

    def _finite_causes(self) -> Solver | None:
        """A solver for all that the evidence depends on, unless some of that is continuous."""
        spec = self.solver.spec
        if spec.is_finite:
            return self.solver
        names = spec.ancestors(self.forward.causes)
        variables = tuple(variable for variable in spec.variables if variable.name in names)
        return None if any(map(is_drawn, variables)) else Solver(replace(spec, variables=variables))

    def _share_kept(self, count: int) -> float:
        if not math.isfinite(self.forward.bound):
            return 0
        return float(np.exp(self.forward.draw(count, self.rng).log_weights - self.forward.bound).mean())

    def _is_useful(self, forward: ForwardSampler) -> bool:
        logs = forward.draw(self.batch, self.rng).log_weights
        return logs.max() > -np.inf and effective_size(np.exp(logs - logs.max())) > _USEFUL_SHARE * len(logs)

    def _weighted(self, forward: ForwardSampler) -> Batches:
        for _ in range(math.ceil(self.patience / self.batch)):
            worlds = forward.draw(self.batch, self.rng)
            yield worlds, np.flatnonzero(worlds.log_weights > -np.inf)

    def _completed(self, compiled: CompiledQuery, column: dict[int, np.ndarray], count: int) -> Worlds:
        """Whole worlds, from the states of some of the factor graph's variables."""
        column |= {variable: np.full(count, state) for variable, state in compiled.observed.items()}
        causes = (name for name in self.forward.causes if not isinstance(self.solver.spec[name].cpd, Defined))
        drawn = {name: column[number] for name in causes if (number := compiled.number.get(name)) in column}
        return self.forward.draw(count, self.rng, drawn)

    def _backward(self, compiled: CompiledQuery) -> Batches:
        size = min(self.count, max(4 * _BATCH_CELLS // len(compiled.sizes), _PILOT))
        while (draws := compiled.sample(size, self.rng, whole=False)).log_total > -math.inf:
            yield (
                self._completed(compiled, {v: draws.states[:, v] for v in draws.only}, size),
                np.arange(size),
            )

    def _chains(self, spec: Spec) -> Batches:
        from ponder.inference.sampling.gibbs import Chains

        compiled = Solver(_with_plain_tables(spec)).compile(self.premise)
        chains = Chains(compiled.sizes, compiled.factors, compiled.observed)
        length = math.ceil(self.count / chains.affordable)
        together = max(self.batch // length, 1)
        total = math.ceil(self.count / length)
        for first in range(0, total, together):
            runs, logs = zip(*(chains.run(length, self.rng) for _ in range(min(together, total - first))))
            lengths = [*map(len, runs)]
            worlds = self._completed(compiled, dict(zip(chains.variables, np.vstack(runs).T)), sum(lengths))
            worlds.log_weights = np.repeat(logs, lengths)
            worlds.chains = first + np.repeat(range(len(runs)), lengths)
            yield worlds, np.arange(worlds.count)


def _with_plain_tables(spec: Spec) -> Spec:
    """A noisy distribution compiles to a chain of hidden variables, in which a Gibbs sampler would
    stick."""

    def plain(variable: Variable) -> Variable:
        cpd = variable.cpd
        if isinstance(cpd, NoisyMax) and math.prod(map(len, (cpd.leak, *cpd.effects))) <= _LARGEST_EXPANDED:
            return replace(variable, cpd=Table(cpd.parents, cpd.expanded()))
        return variable

    return replace(spec, variables=tuple(map(plain, spec.variables)))


def draw_equal(
    solver: Solver,
    premise: Premise,
    names: Sequence[str],
    count: int,
    rng: np.random.Generator,
    read: Callable[[Worlds], Iterable[np.ndarray]],
    asked: Sequence[Expr],
) -> tuple[list[np.ndarray], str]:
    """The columns of `count` worlds, and a warning if they are much less than independent."""
    drawn = draw_worlds(solver, premise, names, count, rng, read, asked)
    if drawn.way == "weighted" and drawn.weights is not None:
        wanted = _POOL_PER_WORLD * count * len(drawn.weights) / effective_size(drawn.weights)
        pool = max(count, min(max(int(wanted), _LEAST_POOL), _POOL_CELLS // len(solver.spec.variables)))
        drawn = draw_worlds(solver, premise, names, pool, rng, read, asked)
    found, warning = len(drawn.columns[0]), ""
    if drawn.weights is None and drawn.chains is None and found == count:
        return drawn.columns, warning
    weights = np.ones(found) if drawn.weights is None else drawn.weights
    if drawn.chains is not None:
        warning = "these worlds come from Gibbs samplers, so they are related and may be biased"
    elif (worth := effective_size(weights)) < count:
        warning = (
            f"the evidence is so unlikely that these worlds are worth only {worth:,.0f} independent ones"
        )
    # Evenly spaced picks repeat a world only if its weight calls for that.
    marks = (np.arange(count) + rng.random()) * weights.sum() / count
    rows = rng.permutation(np.minimum(np.searchsorted(weights.cumsum(), marks, "right"), found - 1))
    return [column[rows] for column in drawn.columns], warning
