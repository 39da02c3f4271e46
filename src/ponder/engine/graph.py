"""Exact inference over numbered variables."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ponder.engine.factors import NO_CHILD, Factor, Query
from ponder.engine.results import Batch, Best, Draws, Gradients, Marginals, Plan, Weighed
from ponder.errors import TooLarge


def _log(x: Any) -> float:
    if not x:
        return -math.inf
    return math.log(x.numerator) - math.log(x.denominator) if isinstance(x, Fraction) else float(np.log(x))


def warm_up() -> None:
    """Load the compiled kernels."""


class FactorGraph:
    def __init__(self, sizes: Sequence[int], factors: Sequence[Factor], exact: bool | None = None) -> None:
        self.sizes, self.factors = tuple(sizes), tuple(factors)
        self.exact = any(f.table.dtype == object for f in factors) if exact is None else exact
        self.offsets = [0, *np.cumsum(self.sizes, dtype=int).tolist()]

    def _numbers(self, table: Any) -> np.ndarray:
        table = np.asarray(table)
        if self.exact:
            return np.array([Fraction(x) for x in table.ravel().tolist()], object).reshape(table.shape)
        if table.dtype == object:
            return np.exp(np.array([_log(Fraction(x)) for x in table.flat], np.longdouble)).reshape(
                table.shape
            )
        return table.astype(np.longdouble)

    def _kept(self, query: Query, needed: Any) -> list[int]:
        factors = [*self.factors, *query.factors]
        cut = set(query.cut)
        laws = {
            f.child: i
            for i, f in enumerate(factors)
            if f.child != NO_CHILD and not (f.child in cut and i < len(self.factors))
        }
        kept = [i for i, f in enumerate(factors) if f.child == NO_CHILD]
        stack = [*needed, *query.observed, *(v for i in kept for v in factors[i].scope)]
        stack += [v for v in range(len(self.sizes) + len(query.sizes)) if v not in laws]
        while stack:
            law = laws.pop(stack.pop(), None)
            if law is not None:
                kept.append(law)
                stack += factors[law].scope
        return sorted(kept)

    def _order(self, sizes: Any, scopes: Any, keep: Any, late: Any = ()) -> tuple[list[int], list[int]]:
        near: dict[int, set[int]] = {}
        for scope in scopes:
            for v in scope:
                near.setdefault(v, set()).update(scope)

        def score(v: int) -> tuple:
            if len(near[v]) > 40:
                return (v in late, 10**9, v)
            return (v in late, sum(len(near[v] - near[u]) for u in near[v]), v)

        heap = sorted(score(v) for v in near if v not in keep)
        order, cells = [], []
        while heap:
            entry = heapq.heappop(heap)
            v = entry[2]
            if v in near and entry == score(v):
                clique = near.pop(v)
                order.append(v)
                cells.append(math.prod(sizes[u] for u in clique))
                for u in clique - {v}:
                    near[u] |= clique
                    near[u].discard(v)
                for u in clique - {v} - set(keep):
                    heapq.heappush(heap, score(u))
            elif v in near:
                heapq.heappush(heap, score(v))
        return order, cells

    def _tables(self, query: Query, kept: Any, keep: Any) -> tuple[list[int], list]:
        sizes, factors = [*self.sizes, *query.sizes], [*self.factors, *query.factors]
        fixed = {v: s for v, s in query.observed.items() if v not in keep}
        tables = []
        for i in kept:
            scope, table, _ = factors[i]
            index = tuple(fixed.get(v, slice(None)) for v in scope)
            tables.append(([v for v in scope if v not in fixed], self._numbers(table[index])))
        lawful = {f.child for f in query.factors} | ({f.child for f in self.factors} - set(query.cut))
        for v in sorted({*keep, *(v for v in range(len(sizes)) if v not in lawful)} - set(fixed)):
            weights = np.eye(sizes[v])[query.observed[v]] if v in query.observed else np.ones(sizes[v])
            tables.append(([v], self._numbers(weights)))
        return sizes, tables

    def _product(self, sizes: Any, tables: Any, scope: list[int]) -> np.ndarray:
        result = self._numbers(np.ones([1] * len(scope)))
        for own, table in tables:
            moved = np.asarray(table).transpose(sorted(range(len(own)), key=lambda i: scope.index(own[i])))
            result = result * moved.reshape([sizes[v] if v in own else 1 for v in scope])
        return np.asarray(result)

    def _eliminate(self, sizes: Any, tables: Any, keep: Any, maximised: Any = ()) -> tuple[np.ndarray, list]:
        order, cells = self._order(sizes, [s for s, _ in tables], set(keep), set(maximised))
        if max([*cells, math.prod(sizes[v] for v in keep)]) > 5e7:
            raise TooLarge(
                "this question is too large to answer exactly", hint="try --method sample-complete"
            )
        place = {v: i for i, v in enumerate(order)}
        buckets: list[list] = [[] for _ in range(len(order) + 1)]
        trace = []

        def put(scope: Any, table: Any) -> None:
            buckets[min((place.get(v, len(order)) for v in scope), default=-1)].append((scope, table))

        for scope, table in tables:
            put(scope, table)
        for v, bucket in zip(order, buckets):
            rest = sorted({u for s, _ in bucket for u in s} - {v})
            product = self._product(sizes, bucket, [*rest, v])
            trace.append((v, rest, product))
            put(rest, np.asarray(product.max(-1) if v in maximised else product.sum(-1), product.dtype))
        return self._product(sizes, buckets[-1], list(keep)), trace

    def joint(
        self,
        query: Query,
        targets: Sequence[int],
        logs: bool = False,
        memory: Any = None,
        scheduler: Any = None,
    ) -> Weighed:
        table, _ = self._eliminate(*self._tables(query, self._kept(query, targets), targets), targets)
        total = table.sum()
        table = np.asarray(table / (total or 1))
        log_table = np.array([_log(x) for x in table.flat]).reshape(table.shape) if logs else None
        return Weighed(
            table if self.exact else table.astype(float),
            _log(total),
            total if self.exact else None,
            log_table,
        )

    def posterior(self, observed: Mapping[int, int], target: int) -> list[float] | None:
        found = self.joint(Query(observed), [target])
        return found.table.tolist() if found.log_total > -math.inf else None

    def marginals(
        self, query: Query, wanted: Sequence[int] | None = None, memory: Any = None, scheduler: Any = None
    ) -> Marginals:
        tables = [
            self.joint(query, [v]).table for v in (range(len(self.sizes)) if wanted is None else wanted)
        ]
        whole = self.joint(query, [])
        offsets = [0, *np.cumsum([len(t) for t in tables], dtype=int).tolist()]
        return Marginals(
            np.concatenate(tables) if tables else np.zeros(0), offsets, whole.log_total, whole.total
        )

    def plan(self, query: Query, targets: Sequence[int] = (), memory: Any = None) -> Plan:
        kept = self._kept(query, targets)
        sizes, tables = self._tables(query, kept, targets)
        order, cells = self._order(sizes, [s for s, _ in tables], set(targets))
        dropped = sorted(set(range(len(self.factors) + len(query.factors))) - set(kept))
        return Plan(
            tuple(kept), tuple(dropped), tuple(order), max(cells, default=1), sum(cells), 8 * sum(cells)
        )

    @cached_property
    def rank(self) -> list[int]:
        scopes = [f.scope for f in self.factors] + [(v,) for v in range(len(self.sizes))]
        return np.argsort(self._order(self.sizes, scopes, ())[0]).tolist()

    def gradients(self, query: Query, memory: Any = None) -> Gradients:
        whole, kept = self.joint(query, []), self._kept(query, ())
        factors = [*self.factors, *query.factors]
        found = [np.zeros(f.table.shape, object if self.exact else float) for f in factors]
        for i in kept if whole.log_total > -math.inf else ():
            scope = factors[i].scope
            table, _ = self._eliminate(*self._tables(query, [k for k in kept if k != i], scope), scope)
            found[i][...] = table / (table * self._numbers(factors[i].table)).sum()
        return Gradients(found, whole.log_total, whole.total)

    def maximise(self, query: Query, over: Sequence[int] | None = None, memory: Any = None) -> Best:
        over = range(len(self.sizes) + len(query.sizes)) if over is None else over
        table, trace = self._eliminate(*self._tables(query, self._kept(query, over), ()), (), set(over))
        states = dict(query.observed)
        for v, rest, product in reversed(trace):
            if v in over:
                states[v] = int(product[tuple(states[u] for u in rest)].argmax())
        return Best({v: states[v] for v in over}, _log(table[()]), table[()] if self.exact else None)

    def sample(self, query: Query, count: int, rng: np.random.Generator, memory: Any = None) -> Draws:
        everything = range(len(self.sizes) + len(query.sizes))
        table, trace = self._eliminate(*self._tables(query, self._kept(query, everything), ()), ())
        states = np.zeros((count, len(everything)), np.int32)
        states[:, list(query.observed)] = list(query.observed.values())
        for v, rest, product in reversed(trace) if table[()] else ():
            sums = np.atleast_2d(product[tuple(states[:, u] for u in rest)]).cumsum(-1)
            states[:, v] = ((sums / sums[:, -1:]).astype(float) <= rng.random((count, 1))).sum(-1)
        return Draws(states, _log(table[()]))

    def batch(
        self,
        query: Query,
        columns: Sequence[int],
        rows: np.ndarray,
        targets: Sequence[int] = (),
        counts: bool = False,
        weights: np.ndarray | None = None,
        memory: Any = None,
    ) -> Batch:
        sizes = [*self.sizes, *query.sizes]
        posteriors = [np.zeros((len(rows), sizes[v])) for v in targets]
        logs = np.full(len(rows), -math.inf)
        expected = [np.zeros(f.table.shape) for f in self.factors] if counts else None
        for r, row in enumerate(rows.tolist()):
            seen = {v: s for v, s in zip(columns, row) if s >= 0}
            if all(query.observed.get(v, s) == s for v, s in seen.items()):
                case = query._replace(observed={**query.observed, **seen})
                logs[r] = self.joint(case, []).log_total
                for v, posterior in zip(targets, posteriors):
                    posterior[r] = self.joint(case, [v]).table
                for f, count in zip(self.factors, expected or ()):
                    count += self.joint(case, f.scope).table * (1 if weights is None else weights[r])
        return Batch(posteriors, logs, expected)
