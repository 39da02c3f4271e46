"""Conditional probability distributions (CPDs), and the other numeric parts of a model.

Arrays of weights hold the numbers as they were written: float64 from a network file, or an object array
of `Fraction`s from `.prob` text. Irrational ones are `Real`s, and then the rows already sum to 1. A
distribution keeps a read-only copy of each array that it is given.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ponder.core.expressions import Call, Expr, names_in
from ponder.core.numbers.decimals import holds_reals
from ponder.core.numbers.number_types import FLOATS, FRACTIONS, NumberType
from ponder.runtime.frozen import HoldsArrays, frozen_array


class _HoldsWeights(HoldsArrays):
    weights: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", frozen_array(self.weights))

    @cached_property
    def rounded(self) -> bool:
        """Whether it holds an irrational number."""
        return holds_reals(self.weights)


class _Weighted(_HoldsWeights):
    @cached_property
    def _normalised(self) -> dict[NumberType, np.ndarray]:
        return {}

    def normalised(self, numbers: NumberType) -> np.ndarray:
        if numbers not in self._normalised:
            self._normalised[numbers] = frozen_array(numbers.normalised(self.weights))
        return self._normalised[numbers]

    @property
    def probabilities(self) -> np.ndarray:
        return self.normalised(FLOATS)

    @property
    def fractions(self) -> np.ndarray:
        return self.normalised(FRACTIONS)


@dataclass(frozen=True, eq=False)
class Table(_Weighted):
    """A conditional table. The axes of `weights` are the parents in order, then the variable itself.

    `source` is the named distribution that it was worked out from, where a derivation would cite that.
    """

    parents: tuple[str, ...]
    weights: np.ndarray
    source: Draw | Branch | None = None


@dataclass(frozen=True, eq=False)
class NoisyMax(HoldsArrays):
    """Each parent, and the leak, draws an effect on its own; the variable takes the strongest.

    The variable's states run from strongest to absent. `effects[i][s]` is the distribution of the effect
    of parent i in its state s, leak excluded. Noisy-OR is the case of two states.
    """

    parents: tuple[str, ...]
    effects: tuple[np.ndarray, ...]
    leak: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "effects", tuple(map(frozen_array, self.effects)))
        object.__setattr__(self, "leak", frozen_array(self.leak))

    @cached_property
    def rounded(self) -> bool:
        return any(map(holds_reals, (self.leak, *self.effects)))

    def rows(self, numbers: NumberType = FLOATS) -> tuple[list[np.ndarray], np.ndarray]:
        """The effects and the leak, normalised."""
        return list(map(numbers.normalised, self.effects)), numbers.normalised(self.leak)

    def expanded(self, numbers: NumberType = FLOATS) -> np.ndarray:
        """The full conditional table, whose size is exponential in the parents."""
        effects, table = self.rows(numbers)
        states = np.arange(len(table))
        for effect in effects:
            so_far = table[..., None, :]
            table = np.zeros((*table.shape[:-1], *effect.shape), dtype=table.dtype)
            for state in states:
                wins = so_far[..., state] * effect[:, state:].sum(axis=-1)
                table[..., state] = wins + so_far[..., state + 1 :].sum(axis=-1) * effect[:, state]
        return table


@dataclass(frozen=True, eq=False)
class Joint(_Weighted):
    """One table that draws several variables at once; each of them has this same object as its distribution.

    `rows[r, i]` is the index of the state of `names[i]` in row r. Rows are distinct; absent ones weigh 0.
    """

    names: tuple[str, ...]
    rows: np.ndarray
    weights: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rows", frozen_array(self.rows))

    @property
    def parents(self) -> tuple[str, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Deck(HoldsArrays):
    """What the variables `names` are dealt from, in order and without replacement. They all have the same
    states.

    The axes of `copies` are the parents in order, then the states. Every row has enough copies for all the
    names.
    """

    names: tuple[str, ...]
    parents: tuple[str, ...]
    copies: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "copies", frozen_array(self.copies))


@dataclass(frozen=True, eq=False)
class Dealt:
    """The card at one place in a deal: any of the copies that the earlier ones left, with equal
    probability."""

    deck: Deck
    place: int

    @property
    def parents(self) -> tuple[str, ...]:
        return self.deck.parents + self.deck.names[: self.place]

    def left(self, cell: Sequence[int]) -> np.ndarray:
        """The copies of each state that are left, given the indices of the parents' states."""
        given, earlier = tuple(cell[: len(self.deck.parents)]), cell[len(self.deck.parents) :]
        copies = self.deck.copies[given]
        return np.maximum(copies - np.bincount(np.array(earlier, int), minlength=len(copies)), 0)

    def expanded(self) -> np.ndarray:
        """The weights of the full conditional table, whose size is exponential in the place."""
        return reduce(lambda left, _: after_one_more(left), range(self.place), self.deck.copies)


def after_one_more(copies: np.ndarray) -> np.ndarray:
    """The copies that are left once a card is taken, with a new axis for that card before the last."""
    return np.maximum(copies[..., None, :] - np.eye(copies.shape[-1], dtype=int), 0)


@dataclass(frozen=True, eq=False)
class Defined:
    """A function of other variables."""

    expression: Expr

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return names_in(self.expression)


@dataclass(frozen=True)
class Draw:
    """A distribution that no finite table holds: one of `ponder.core.distributions.FAMILIES`, by its name.

    The parameter of the family `point` is a region, on which the point is uniform. Those of `choice` are the
    probabilities of the variable's states, in order. The name of a formula's family is a `Density`.
    """

    family: str
    parameters: tuple[Expr, ...]

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return names_in(*self.parameters)


@dataclass(frozen=True)
class Branch:
    """`then if condition else otherwise`, between distributions that are not tables."""

    condition: Expr
    then: Draw | Branch
    otherwise: Draw | Branch

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names_in(self.condition) + self.then.parents + self.otherwise.parents))


@dataclass(frozen=True)
class Choice:
    """A decision, made knowing the parents. In a question it is set by `do(...)` or by a finding."""

    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class Free:
    """No distribution of its own: every state weighs 1, and the model's potentials do the rest."""

    parents: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Potential(_HoldsWeights):
    """A factor of an undirected model, with an axis for each name. It is never normalised."""

    names: tuple[str, ...]
    weights: np.ndarray


CPD = Table | NoisyMax | Joint | Dealt | Defined | Draw | Branch | Choice | Free


@dataclass(frozen=True, eq=False)
class UtilityTable(HoldsArrays):
    """A payoff for each combination of the parents' states; minus infinity where it is not allowed."""

    name: str
    parents: tuple[str, ...]
    values: np.ndarray
    label: str = ""
    position: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", frozen_array(self.values))


@dataclass(frozen=True, eq=False)
class UtilityFormula:
    """`maximize expression`. If it `is_cost`, the model said to minimise the negative of the expression."""

    name: str
    expression: Expr
    is_cost: bool = False

    @cached_property
    def parents(self) -> tuple[str, ...]:
        return names_in(self.expression)

    @property
    def cost(self) -> Expr:
        """The negative of the utility."""
        match self.expression:
            case Call("neg", (cost,)):
                return cost
        return Call("neg", (self.expression,))


Utility = UtilityTable | UtilityFormula
