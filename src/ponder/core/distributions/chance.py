"""Draws among a few listed values.

Nearly every model reads this module, so it imports what only inference needs when that is first used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.distributions.family import PROBABILITY, Family, Parameter
from ponder.core.expressions import TRUTHS, Const, Expr, Number, Rational, State
from ponder.errors import QuestionError

if TYPE_CHECKING:
    from ponder.core.numbers.duck_arrays import Numbers

_TOLERANCE = 1e-9


class Categorical(Family):
    """An index from 0, given the probability of each, where those are continuous or have to be integrated."""

    name, kind, is_log_concave = "choice", "finite", True

    def check(self, *chances: Numbers) -> None:
        if self.parameters:
            return super().check(*chances)
        columns = np.array(np.broadcast_arrays(*(np.asarray(chance, float) for chance in chances)))
        if columns.min() < -_TOLERANCE or np.abs(columns.sum(axis=0) - 1).max() > _TOLERANCE:
            raise QuestionError(
                "choice has probabilities that are negative or do not sum to 1, which the model allows",
                hint="they must do so in every possible world; normalise: true divides them by their sum",
            )

    def support(self, *chances: Numbers) -> tuple[int, int]:
        return 0, len(chances) - 1

    def log_density(self, k: Numbers, *chances: Numbers) -> Numbers:
        from ponder.core.numbers.enclosures import log_of_factor

        return log_of_factor(self._probability(k, *chances))

    def _probability(self, k: Numbers, *chances: Numbers) -> Numbers:
        return np.maximum(sum(np.where(k == index, chance, 0) for index, chance in enumerate(chances)), 0)

    def draw(self, rng: np.random.Generator, count: int, *chances: Numbers) -> Numbers:
        columns = np.broadcast_arrays(*(np.asarray(chance, float) for chance in chances))
        sums = np.cumsum(np.stack(columns, axis=-1), axis=-1)
        drawn = rng.random(count) * sums[..., -1]
        return sums.searchsorted(drawn, "right") if sums.ndim == 1 else (drawn[:, None] >= sums).sum(axis=1)

    def exact_density(self, x: Rational, *chances: Numbers) -> Rational:
        return chances[int(x)]

    def landmarks(self, *chances: Numbers) -> list[Numbers]:
        return [0, self.support(*chances)[1] + 1]

    def corners(self, *chances: Numbers) -> list[Numbers]:
        return []


class Bernoulli(Categorical):
    """True with probability p, and otherwise false."""

    name = "chance"
    parameters = (Parameter("p", PROBABILITY),)

    def states(self, greatest: Callable[[Expr], Number], *parameters: Expr) -> Sequence[State]:
        return TRUTHS

    def row(self, p: Numbers) -> dict[State, Numbers]:
        return {True: p, False: 1 - p}

    def support(self, p: Numbers) -> tuple[int, int]:
        return 0, 1

    def _probability(self, k: Numbers, p: Numbers) -> Numbers:
        is_true = k == 1
        if isinstance(is_true, (bool, np.bool_)):  # the usual reading, which needs only one of the two
            return p if is_true else 1 - p
        return np.where(is_true, p, 1 - p)

    def draw(self, rng: np.random.Generator, count: int, p: Numbers) -> Numbers:
        return rng.random(count) < np.asarray(p, float)

    def exact_density(self, x: Rational, p: Rational) -> Rational:
        return p if x else 1 - p

    def generalised(self, p: Expr) -> tuple[str, tuple[Expr, ...]]:
        return "binomial", (Const(1), p)

    def unwarp(self, t: Numbers) -> Numbers:
        return t == 1
