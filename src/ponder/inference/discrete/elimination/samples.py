"""Exact samples: backwards through the tree for what the findings depend on, then forwards for the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from operator import add

import numpy as np

from ponder.inference.discrete.elimination.conditioning import ResultReader, run_branches
from ponder.inference.discrete.elimination.execution import Runner
from ponder.inference.discrete.elimination.planner import Program
from ponder.inference.discrete.factors import Factor
from ponder.inference.discrete.kernels.arrays import Floats, Integers
from ponder.inference.discrete.kernels.schedule import TRACE
from ponder.inference.discrete.table_sampler import TableSampler

_CHUNK_CELLS = 2**18


def draw_relevant(states: Integers, rng: np.random.Generator, program: Program) -> float:
    """Fill the rows of `states[variable, draw]` that the problem has, and give the logarithm of the total."""
    runner = Runner(program) if program.branches == 1 else None
    logs = np.array(_log_totals(runner.run(program.problem)) if runner else run_branches(program, _TOTALS))
    if logs.max() == -math.inf:
        return -math.inf
    weights = np.exp(logs - logs.max())
    if runner:
        states[program.problem.variables] = _draw_branch(runner, states.shape[1], rng)
    else:
        runner, branches = Runner(program), rng.choice(len(logs), states.shape[1], p=weights / weights.sum())
        for branch in np.unique(branches).tolist():
            draws = np.flatnonzero(branches == branch)
            drawn = _draw_branch(runner.run(program.branch(branch)), len(draws), rng)
            states[np.ix_(program.problem.variables, draws)] = drawn
    return float(logs.max() + math.log(weights.sum()))


def _log_totals(runner: Runner) -> list[float]:
    return [runner.total()[0]]


_TOTALS = ResultReader(TRACE, _log_totals, add)


def _draw_branch(runner: Runner, count: int, rng: np.random.Generator) -> Integers:
    """Each step eliminates at most its first rank, whose weights given the later ranks are its products."""
    problem, tree, tables = runner.problem, runner.tree, runner.tree.tables
    starts, sizes = tables.starts[: tree.root + 2].tolist(), tables.sizes.tolist()
    positions = np.zeros((len(problem.sizes), count), np.int32)
    by_rank = [positions[variable] for variable in tree.order.tolist()]
    for step in range(tree.root, tree.leaves - 1, -1):
        if tables.operations[step] > tables.cells[step]:
            operands = tables.left[step], tables.right[step]
            scopes = [tables.scopes[starts[table] : starts[table + 1]].tolist() for table in operands]
            rank = min(scope[0] for scope in scopes if scope)
            for draws in _chunks(count, sizes[rank]):
                weights, powers = np.ones(1), None
                for table, scope in zip(operands, scopes):
                    if scope and scope[0] == rank:
                        columns = _flat_index([(by_rank[r][draws], sizes[r]) for r in scope[1:]])
                        values, exponents = runner.weights(table)
                        weights = weights * values.reshape(sizes[rank], -1).take(columns, axis=1)
                        if exponents is not None:
                            own = exponents.reshape(sizes[rank], -1).take(columns, axis=1)
                            powers = own if powers is None else powers + own
                if powers is not None:
                    powers = np.where(weights > 0, powers, powers.min())
                    weights = np.ldexp(weights, powers - powers.max(axis=0))
                by_rank[rank][draws] = _pick(_running_sums(weights), rng.random(draws.stop - draws.start))
    for variable in range(len(positions)):
        positions[variable] = problem.states[problem.first_states[variable] :].take(positions[variable])
    return positions


def draw_forwards(states: Integers, cpds: Mapping[int, Factor], rng: np.random.Generator) -> None:
    """Fill the rows of the variables that have these distributions, from the rows of their parents."""
    from graphlib import TopologicalSorter

    for variable in TopologicalSorter({child: cpd.scope[:-1] for child, cpd in cpds.items()}).static_order():
        if variable in cpds:
            scope, table, _ = cpds[variable]
            rows = _flat_index([(states[parent], size) for parent, size in zip(scope, table.shape[:-1])])
            states[variable] = TableSampler(table.astype(float)).draw(
                np.broadcast_to(rows, states.shape[1]), rng
            )


def _chunks(count: int, size: int) -> Iterator[slice]:
    step = max(1, _CHUNK_CELLS // size)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _flat_index(axes: list[tuple[Integers, int]]) -> Integers:
    index = np.zeros(1, np.intp)
    for states, size in axes:
        index = index * size + states
    return index


def _running_sums(weights: Floats) -> Floats:
    """In place and a row at a time, which is several times quicker than `cumsum` on a few long rows."""
    if len(weights) > weights.shape[1]:
        return weights.cumsum(axis=0)
    for state in range(1, len(weights)):
        weights[state] += weights[state - 1]
    return weights


def _pick(sums: Floats, uniform: Floats) -> Integers:
    """For each draw, the first state whose running sum passes a share `uniform` of the whole."""
    return (sums[:-1] <= uniform * sums[-1]).sum(axis=0, dtype=np.int32)
