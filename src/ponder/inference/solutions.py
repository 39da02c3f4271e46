"""What a backend answers with."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ponder.core.expressions import TRUTHS, Kind, Real, State, Undecidable
from ponder.core.numbers.decimals import as_float, logarithm
from ponder.core.numbers.number_types import Scalar
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.reals import told_apart

Outcome: TypeAlias = Any  # the value of a question's target, or a tuple of values if it has several targets
Marginal = dict[State, Scalar]

LEAST_LOG = math.log(sys.float_info.min)


class Counted(NamedTuple):
    """The `working` of an answer that was counted: the members of each pool, and what the pools depend on."""

    pools: tuple[tuple[str, ...], ...]
    cases: tuple[str, ...]


class Diagrammed(NamedTuple):
    """The `working` of an answer that was read off decision diagrams: how many there were of each thing."""

    events: int
    modules: int
    nodes: int


class Diagnosed:
    """The `working` of an answer that came from a pass over the causes of noisy-OR findings."""


class Solution(NamedTuple):
    """A number, or for a distribution a `table` from each outcome to its probability.

    `fraction` is the number itself if the number type is exact. `log_value` is right even where `value` is
    too small for a float; a negative number has none, and a distribution has `log_rows` for such rows.
    An answer that is not exact has an
    `interval`, which for a distribution maps each outcome to one. `working` is whatever the backend keeps of
    how it got the answer, for a derivation to show.
    """

    value: float | None = None
    log_value: float | None = None
    fraction: Scalar | None = None
    kind: Kind = "exact"
    interval: Any = None
    table: Mapping[Outcome, Scalar] | None = None
    note: str = ""
    working: object = None
    log_rows: Mapping[Outcome, float] = {}

    @classmethod
    def of(cls, number: Scalar) -> Solution:
        if type(number) is RationalFunction:
            return cls(fraction=number)
        fraction = None if isinstance(number, (int, float, Real)) else number
        try:
            log = logarithm(number) if number >= 0 else None
        except Undecidable:  # it is too near 0 to tell, and so is 0 as a float
            log = None
        return cls(as_float(number), log, fraction)

    @classmethod
    def of_rows(cls, rows: Mapping[Outcome, Solution]) -> Solution:
        """A distribution, from the probability of each outcome."""
        table = {row: p.value if p.fraction is None else p.fraction for row, p in rows.items()}
        logs = {row: p.log_value for row, p in rows.items() if p.fraction is None and p.log_value is not None}
        return cls(table=table, log_rows={row: log for row, log in logs.items() if underflows(log)})

    def amount(self) -> Scalar | dict[Outcome, Scalar]:
        """The number or the table, with a `Decimal` for any probability that is too small for a float."""
        from ponder.core.derivations.values import from_log

        if self.table is not None:
            logs = self.log_rows
            return {row: from_log(logs[row]) if row in logs else chance for row, chance in self.table.items()}
        if self.fraction is not None:
            return self.fraction
        return (
            from_log(self.log_value)
            if self.log_value is not None and underflows(self.log_value)
            else self.value
        )

    def marginal(self) -> Marginal:
        """The table of one variable, marked if it is not exact."""
        table = dict(self.table or {})
        return table if self.kind == "exact" else Approximate(table, self.kind, self.interval)


class Approximate(dict[State, float]):
    """A marginal distribution that is not exact."""

    def __init__(
        self, table: Mapping[State, float], kind: Kind, interval: Mapping[State, tuple[float, float]]
    ) -> None:
        super().__init__(table)
        self.kind = kind
        self.interval = interval


class Weight(NamedTuple):
    """The weight of a premise together with the model's observations: its natural logarithm, and the weight
    itself if the number type is exact."""

    log: float
    fraction: Scalar | None = None
    kind: Kind = "exact"

    @classmethod
    def of(cls, number: Scalar) -> Weight:
        return cls(logarithm(number), None if isinstance(number, float) else number)

    def share_of(self, whole: Weight) -> Solution:
        """The probability that this weight makes up of one that is not zero."""
        if whole.fraction is not None:
            return Solution.of((self.fraction or 0) / whole.fraction)
        log_value = min(self.log - whole.log, 0.0)
        return Solution(math.exp(log_value), log_value)


def underflows(log: float) -> bool:
    """Whether the number with this logarithm is above zero, but too small for a float to keep its digits."""
    return -math.inf < log < LEAST_LOG


def outcomes_in_order(values: Iterable[Outcome]) -> Sequence[Outcome]:
    """The distinct values as a distribution lists them: both truths, numbers in order, texts as they come."""
    distinct = list(dict.fromkeys(values))
    if all(type(value) is bool for value in distinct):
        return TRUTHS
    return distinct if any(isinstance(value, str) for value in distinct) else told_apart(distinct)
