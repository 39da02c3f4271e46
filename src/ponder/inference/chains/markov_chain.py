"""A finite Markov chain: its classes, where it ends, its long run, and its distribution at any step.

A move may earn rewards. Their totals are followed through their moments: an array with a row for each of some
`powers`, which holds the expectation of that product of totals, times the indicator of each state.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from ponder.core.numbers.number_types import Scalar
from ponder.inference.chains.arithmetic import MOST_VISITS, Arithmetic, OutOfRange
from ponder.inference.chains.state_reduction import StateReduction

Powers = Sequence[tuple[int, ...]]  # products of totals, as sorted rewards; each follows its factors
Product = Callable[[np.ndarray], np.ndarray]

_STRIDE = 120  # steps between two looks at whether a distribution has settled; most periods divide it
_CALL, _DENSE_PRICE, _PATIENCE = 15_000, 0.025, 2e9
_LARGE_CLASS, _SHALLOW, _MOST_ROUNDS = 2_000, 60, 2_000


def powers_up_to(degree: int, rewards: Sequence[int]) -> Powers:
    return [power for size in range(degree + 1) for power in combinations_with_replacement(rewards, size)]


@dataclass(frozen=True, eq=False)
class MarkovChain:
    """Each move has a source, a target, a chance and an entry in each of the `rewards`.

    Every move is possible. Several may join the same two states.
    """

    size: int
    sources: np.ndarray
    targets: np.ndarray
    chances: np.ndarray
    arithmetic: Arithmetic
    rewards: Sequence[np.ndarray] = ()

    @cached_property
    def _links(self) -> csr_array:
        return csr_array((np.ones(len(self.sources)), (self.sources, self.targets)), (self.size, self.size))

    @cached_property
    def classes(self) -> np.ndarray:
        """The communicating class of each state. No move leads to a class with a lower number."""
        count, labels = connected_components(self._links, connection="strong")
        assert (labels[self.sources] >= labels[self.targets]).all()  # SciPy finishes the last classes first
        return count - 1 - labels

    @cached_property
    def is_recurrent(self) -> np.ndarray:
        origins = self.classes[self.sources]
        return ~np.isin(self.classes, origins[origins != self.classes[self.targets]])

    def visits(self, start: np.ndarray) -> np.ndarray:
        """The expected visits to each transient state, and the chance that each other is the first
        recurrent."""
        found = self._by_restarts(start) if self._mixes_widely(~self.is_recurrent) else None
        return self._transient.visits(start) if found is None else found

    def to_come(self, amounts: np.ndarray) -> np.ndarray:
        """From each state, the expected sum of the states' amounts, up to the first recurrent one."""
        return self._transient.to_come(amounts)

    def at_absorption(self, moments: np.ndarray, powers: Powers = ((),)) -> np.ndarray:
        """The moments when a recurrent state is first reached. Those of transient states mean nothing."""
        found, is_open = moments.copy(), ~self.is_recurrent[self.sources]
        for place in range(len(powers)):
            for lower, weights in self._gains(powers, place):
                if lower < place:
                    flows = found[lower, self.sources[is_open]] * weights[is_open]
                    found[place] += self.arithmetic.sums(self.targets[is_open], flows, self.size)
            found[place] = self.visits(found[place])
        if self.arithmetic.is_float and not (found[0].max() < MOST_VISITS and np.isfinite(found).all()):
            raise OutOfRange
        return found

    @cached_property
    def stationary(self) -> np.ndarray:
        """The long-run share of each state, given that the chain ends in its class. A transient one has 0."""
        start, shares = self.arithmetic.zeros(self.size), None
        if self._mixes_widely(self.is_recurrent):
            start[np.unique(self.classes, return_index=True)[1]] = 1
            product = self._product(self.sources, self.targets, self.chances, self.size)
            shares = _equilibrium(product, start * self.is_recurrent, self.classes)
        if shares is None:
            reduction, start = self._reduction(self.is_recurrent), self.arithmetic.zeros(self.size)
            start[reduction.last[self.is_recurrent[reduction.last]]] = self.arithmetic.one
            shares = reduction.visits(start)
        if self.arithmetic.is_float and not shares.max() < MOST_VISITS:
            raise OutOfRange
        totals = self.arithmetic.sums(self.classes, shares, self.size)[self.classes]
        return shares / np.where(self.is_recurrent, totals, self.arithmetic.one)

    def rates(self, reward: np.ndarray) -> dict[int, Scalar]:
        """What a step earns in the long run, in each closed class in which it can earn anything."""
        moves = np.flatnonzero(self.is_recurrent[self.sources] & (reward != 0))
        if not len(moves):
            return {}
        earned = self.stationary[self.sources[moves]] * self.chances[moves] * reward[moves]
        classes, places = np.unique(self.classes[self.sources[moves]], return_inverse=True)
        totals = self.arithmetic.sums(places, earned, len(classes))
        if self.arithmetic.numbers.is_exact:
            return dict(zip(classes.tolist(), totals))
        sizes = self.arithmetic.sums(places, abs(earned), len(classes))
        return dict(zip(classes.tolist(), map(self.arithmetic.cleaned, totals, sizes)))

    def after(self, steps: int, moments: np.ndarray, powers: Powers = ((),)) -> np.ndarray:
        """The moments so many steps later, by repeated products or by squaring, whichever is less work."""
        arithmetic, size = self.arithmetic, moments.size
        blocks = [
            (self.sources + lower * self.size, self.targets + place * self.size, weights)
            for place in range(len(powers))
            for lower, weights in self._gains(powers, place)
        ]
        sources, targets, weights = map(np.concatenate, zip(*blocks))
        job = f"follow {self.size:,} states for {steps:,} steps"
        step_work = len(weights) + 3 * size + _CALL / arithmetic.price()
        square_work = size**3 * (_DENSE_PRICE if arithmetic.is_float else 1)
        all_squares = (steps.bit_length() - 1) * square_work
        if 0 < all_squares < steps * step_work and arithmetic.can_afford(all_squares * arithmetic.price()):
            matrix = arithmetic.sums(sources * size + targets, weights, size**2).reshape(size, size)
            found = self._by_squaring(moments.ravel(), matrix, steps, square_work, job)
        else:
            product = self._product(sources, targets, weights, size)
            found = self._by_products(moments.ravel(), product, steps, step_work, job)
        return found.reshape(moments.shape)

    def _by_squaring(
        self, vector: np.ndarray, matrix: np.ndarray, steps: int, work: float, job: str
    ) -> np.ndarray:
        arithmetic = self.arithmetic
        while True:
            if steps % 2:
                vector = arithmetic.multiplier(matrix.T)(vector)
            if steps == 1:
                return vector
            arithmetic.spend(work * arithmetic.price(matrix, steps), job)
            matrix, steps = arithmetic.multiplier(matrix)(matrix), steps // 2
            if not arithmetic.numbers.is_exact:  # or each squaring would double the error in a row's sum
                matrix /= np.resize(matrix[: self.size, : self.size].sum(axis=1), len(matrix))[:, None]

    def _by_products(
        self, vector: np.ndarray, product: Product, steps: int, work: float, job: str
    ) -> np.ndarray:
        """More steps than can be afforded are begun all the same, since the chain may soon
        settle."""
        arithmetic, done = self.arithmetic, 0
        while done < steps:
            stride, earlier = min(_STRIDE, steps - done), vector
            price = work * arithmetic.price(vector, steps / max(done, 1))
            is_hopeful = done * price < (_PATIENCE if arithmetic.is_float else _PATIENCE / 10)
            if not (is_hopeful or arithmetic.can_afford((steps - done) * price)):
                arithmetic.refuse(job)
            arithmetic.spend(stride * price, job)
            for _ in range(stride):
                vector = product(vector)
            done += stride
            if np.allclose(vector, earlier, 1e-14, 0) if arithmetic.is_float else (vector == earlier).all():
                done = steps - (steps - done) % _STRIDE
        return vector

    def _gains(self, powers: Powers, place: int) -> Iterator[tuple[int, np.ndarray]]:
        """By the binomial theorem, what each move adds to one moment for a unit of each that divides it."""
        for lower, factor in enumerate(powers[: place + 1]):
            counts = {
                reward: (powers[place].count(reward), factor.count(reward))
                for reward in {*powers[place], *factor}
            }
            if ways := math.prod(math.comb(*pair) for pair in counts.values()):
                gains = (
                    self.rewards[reward] ** (all - had) for reward, (all, had) in counts.items() if all > had
                )
                yield lower, math.prod(gains, start=self.chances * ways)

    def _product(self, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, size: int) -> Product:
        if self.arithmetic.is_float:
            return self.arithmetic.multiplier(csr_array((weights, (targets, sources)), (size, size)))
        return lambda vector: self.arithmetic.sums(targets, vector[sources] * weights, size)

    @cached_property
    def _transient(self) -> StateReduction:
        return self._reduction(~self.is_recurrent)

    def _reduction(self, states: np.ndarray) -> StateReduction:
        kept = states[self.sources] & (self.sources != self.targets)
        moves = self.sources[kept], self.targets[kept], self.chances[kept]
        return StateReduction(self.classes, moves, self.arithmetic)

    def _mixes_widely(self, states: np.ndarray) -> bool:
        """Whether to try iteration first: reduction fills the matrix of a large class that is shallow."""
        sizes = np.bincount(self.classes[states], minlength=1)
        if not self.arithmetic.is_float or sizes.max() <= _LARGE_CLASS:
            return False
        members = np.flatnonzero(self.classes == sizes.argmax())
        return bool(dijkstra(self._links, indices=members[0], unweighted=True)[members].max() < _SHALLOW)

    def _by_restarts(self, start: np.ndarray) -> np.ndarray | None:
        """Visits are in proportion to the long-run shares of a chain that starts again when it is
        absorbed."""
        if start.min() < 0:
            gains, losses = self.visits(np.maximum(start, 0)), self.visits(np.maximum(-start, 0))
            return gains - losses
        product = self._product(self.sources, self.targets, self.chances, self.size)
        is_open = ~self.is_recurrent
        if not (total := start[is_open].sum()):
            return start
        again = start * is_open / total

        def restarting(shares: np.ndarray) -> np.ndarray:
            moved = product(shares)
            return moved * is_open + moved[self.is_recurrent].sum() * again

        shares = _equilibrium(
            restarting, 1.0 * (np.arange(self.size) == again.argmax()), np.zeros(self.size, int), again
        )
        if shares is None:
            return None
        absorbed = product(shares) * self.is_recurrent
        return (shares + absorbed) * (total / absorbed.sum()) + start * self.is_recurrent


def _equilibrium(
    product: Product, start: np.ndarray, groups: np.ndarray, others: np.ndarray | float = 0
) -> np.ndarray | None:
    """The shares within each group, if a run from `start` and a run from all states soon agree on every
    one."""

    def moved(shares: np.ndarray) -> np.ndarray:
        for _ in range(_SHALLOW):
            shares = (shares + 3 * product(shares)) / 4  # staying put now and then removes any period
        return shares / np.maximum(np.bincount(groups, shares), 1e-300)[groups]

    one = moved(start)
    other = 1.0 * (one + others > 0)
    if (product(other)[other == 0] > 0).any():
        return None
    for turn in range(_MOST_ROUNDS // _SHALLOW):
        one, other = moved(one), moved(other)
        if np.allclose(one, other, rtol=1e-10, atol=0):
            for _ in range(turn // 2 + 1):  # half as many rounds again give half as many digits again
                one = moved(one)
            return one
    return None
