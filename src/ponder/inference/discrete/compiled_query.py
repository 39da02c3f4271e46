"""A question as numbered variables and factors: what analyses such as decisions and learning work on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from ponder.core.expressions import Kind, Value
from ponder.inference.discrete.factors import Factor, Query
from ponder.limits import MAX_BIT_OPERATIONS

if TYPE_CHECKING:
    from ponder.inference.discrete.elimination.batches import Plans
    from ponder.inference.discrete.factors import Assignment, Batch, Draws, EliminationPlan, JointTable
    from ponder.inference.discrete.graph import FactorGraph


class CompiledQuery:
    """A model under a premise. Its methods are those of `FactorGraph`, with the premise filled in.

    `number` maps the name of a variable to its number. `targets[i]` is the number of the i-th expression
    that was asked about, and `values[i][s]` is the value that its state s stands for. `kind` says how far
    the tables can be trusted, since those that stand for continuous variables may be approximate.
    """

    kind: Kind = "exact"

    def __init__(
        self,
        graph: FactorGraph,
        query: Query,
        number: Mapping[str, int] = {},
        targets: Sequence[int] = (),
        values: Sequence[Sequence[Value]] = (),
    ) -> None:
        self._graph, self._query = graph, query
        self.number, self.targets, self.values = number, targets, values

    @property
    def names(self) -> dict[int, str]:
        """The name of each numbered variable that is the model's own."""
        return {number: name for name, number in self.number.items()}

    @property
    def sizes(self) -> list[int]:
        """How many states each variable has."""
        return [*self._graph.sizes, *self._query.sizes]

    @property
    def observed(self) -> Mapping[int, int]:
        """The state of each variable that is observed or set."""
        return self._query.observed

    @property
    def factors(self) -> list[Factor]:
        """All that count, which leaves out the distributions that an intervention replaces."""
        cut = set(self._query.cut)
        return [*(factor for factor in self._graph.factors if factor.child not in cut), *self._query.factors]

    def with_factors(self, *factors: Factor, sizes: Sequence[int] = ()) -> CompiledQuery:
        """The same with more factors, and with more variables of the given `sizes`, numbered on from the
        last."""
        other, query = copy(self), self._query
        other._query = query._replace(sizes=[*query.sizes, *sizes], factors=[*query.factors, *factors])
        return other

    def with_tables(self, tables: Mapping[int, np.ndarray]) -> CompiledQuery:
        """The same with other tables for the `factors` at some places."""
        other, factors = copy(self), self.factors
        for place, table in tables.items():
            factors[place] = factors[place]._replace(table=table)
        other._graph = type(self._graph)(self.sizes, factors, self._graph.numbers)
        other._query = Query(self.observed)
        return other

    def log_weight(self) -> float:
        """The logarithm of the premise's weight, which is minus infinity if the premise is impossible."""
        return self.joint(()).log_total

    def joint(self, variables: Sequence[int], logs: bool = False) -> JointTable:
        return self._graph.joint(self._query, variables, logs)

    def plan(self) -> EliminationPlan:
        """How the joint distribution of the targets would be found. Nothing is run."""
        return self._graph.plan(self._query, list(dict.fromkeys(self.targets)))

    def is_affordable(self, bits: int) -> bool:
        """Whether the whole graph can be worked in fractions of so many bits."""
        everything = [Factor((variable,), np.ones(size)) for variable, size in enumerate(self.sizes)]
        operations = self._graph.plan(self.with_factors(*everything)._query).operations
        return operations * len(everything) * bits <= MAX_BIT_OPERATIONS

    def gradients(self) -> list[np.ndarray]:
        """The derivative of `log_weight` by each entry of each of the `factors`."""
        tables, own, cut = (
            self._graph.gradients(self._query).tables,
            self._graph.factors,
            set(self._query.cut),
        )
        return [
            *(table for table, factor in zip(tables, own) if factor.child not in cut),
            *tables[len(own) :],
        ]

    def heaviest(self, variables: Sequence[int], most: int) -> list[Assignment]:
        return self._graph.heaviest(self._query, variables, most)

    def sample(self, count: int, rng: np.random.Generator, whole: bool = True) -> Draws:
        return self._graph.sample(self._query, count, rng, whole)

    def posteriors(self, columns: Sequence[int], rows: np.ndarray, variables: Sequence[int]) -> Batch:
        """The distributions of some variables given each row, which has a state or a blank for each
        column."""
        return self._graph.batch(self._query, columns, rows, variables)

    def expected_counts(
        self, columns: Sequence[int], rows: np.ndarray, weights: np.ndarray, plans: Plans
    ) -> Batch:
        """How often each entry of the `factors` is expected to occur in the rows, for the E step of EM.

        Calls on the same rows may share a dictionary of `plans`, whatever their tables.
        """
        whole = self.with_tables({}) if self._query.factors or self._query.cut else self
        return whole._graph.batch(whole._query, columns, rows, (), True, weights, plans)
