"""What a solver answers with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from ponder.core.expressions import Kind, Real, Undecidable
from ponder.core.numbers.decimals import as_float, logarithm
from ponder.inference.discrete.factors import Query

if TYPE_CHECKING:
    from ponder.inference.discrete.graph import FactorGraph


class Solution(NamedTuple):
    """A number, or for a distribution a `table` from each outcome to its probability.

    An outcome is a value, or a tuple of them if there are several targets. `log_value` is right even where
    `value` is too small for a float; a distribution and a negative number have none.
    """

    value: float | None = None
    log_value: float | None = None
    fraction: Fraction | None = None
    kind: Kind = "exact"
    interval: Any = None
    table: Mapping[Any, Any] | None = None
    note: str = ""

    @classmethod
    def of(cls, number: Fraction | float | Real) -> Solution:
        fraction = None if isinstance(number, (int, float, Real)) else number
        try:
            log = logarithm(number) if number >= 0 else None
        except Undecidable:  # it is too near 0 to tell, and so is 0 as a float
            log = None
        return cls(as_float(number), log, fraction)


class Approximate(dict[Any, float]):
    """Among the marginals, a distribution that is not exact. `interval` has a pair for each state."""

    def __init__(self, table: Mapping[Any, float], kind: Kind, interval: Any) -> None:
        super().__init__(table)
        self.kind = kind
        self.interval = interval


class Weight(NamedTuple):
    """The weight of a premise together with the standing observations."""

    log: float
    fraction: Fraction | None = None


class FactorQuery(NamedTuple):
    """A question as numbered variables: `values[i][s]` is what state s of `targets[i]` stands for."""

    graph: FactorGraph
    query: Query
    targets: Sequence[int]
    values: Sequence[Sequence[Any]]
    number: Mapping[str, int]
    kind: Kind = "exact"

    @property
    def names(self) -> dict[int, str]:
        """The name of each numbered variable that is the model's own."""
        return {number: name for name, number in self.number.items()}
