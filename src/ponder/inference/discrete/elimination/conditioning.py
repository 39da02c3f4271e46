"""Cutset conditioning: runs every branch of a program, here or on a cluster, and merges what is read from
each."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Generic, NamedTuple, TypeVar

from ponder.inference.discrete.elimination.execution import NoRoomForExponents, Runner
from ponder.inference.discrete.elimination.planner import Program, finish
from ponder.inference.discrete.elimination.tree_search import TreeSearch
from ponder.runtime.budget import current
from ponder.runtime.progress import progress

Found = TypeVar("Found")

_SILENT_COST = 1e10
_TASK_COST = 2e9  # cheaper branches travel together
_FEWEST_TASKS = 16


class ResultReader(NamedTuple, Generic[Found]):
    """What a run is for, how to read a branch, and how to merge two. Both functions have to pickle."""

    purpose: int
    read: Callable[[Runner], Found]
    merge: Callable[[Found, Found], Found]


def answer(search: TreeSearch, reader: ResultReader[Found]) -> Found:
    return with_room(search, reader.purpose, lambda program: run_branches(program, reader))


def with_room(search: TreeSearch, purpose: int, job: Callable[[Program], Found]) -> Found:
    """Do a job with a program, or with one for half the memory if floats turn out to be too narrow."""
    try:
        return job(finish(search, purpose))
    except NoRoomForExponents:
        pass  # leaving the handler frees the first arena
    return job(finish(search, purpose, wide=True))


def run_branches(program: Program, reader: ResultReader[Found]) -> Found:
    branches, cost = program.branches, program.schedule.cost
    if branches == 1 and cost < _SILENT_COST:
        return reader.read(Runner.once(program))
    step = max(1, min(int(_TASK_COST / program.branch_cost), branches // _FEWEST_TASKS))
    tasks = [range(first, min(first + step, branches)) for first in range(0, branches, step)]
    label = f"Summing over {branches:,} cases" if branches > 1 else "Eliminating"
    with progress(label, branches * cost) as advance:
        scheduler = current().scheduler
        if scheduler is None or branches == 1:
            runner = Runner(program, advance if cost > _TASK_COST else None)
            results = (_run_task(runner, reader, task) for task in tasks)
        else:
            from ponder.runtime.cluster import ordered_map

            results = ordered_map(_run_remotely, (program, reader), tasks, scheduler)
        merged = None
        for task, found in zip(tasks, results):
            merged = found if merged is None else reader.merge(merged, found)
            if scheduler is not None or cost <= _TASK_COST:
                advance(len(task) * cost)
        results.close()
    assert merged is not None
    return merged


def _run_task(runner: Runner, reader: ResultReader[Found], branches: range) -> Found:
    return reduce(reader.merge, map(reader.read, map(runner.run, map(runner.program.branch, branches))))


def _run_remotely(shared: tuple[Program, ResultReader[Found]], branches: range) -> Found:
    program, reader = shared
    return _run_task(Runner(program), reader, branches)
