"""Turns all of the engine's kernels from plain to compiled at once, when the work so far has paid for it."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from ponder.inference.discrete.elimination.flat_arrays import pack_model, pack_query
from ponder.inference.discrete.factors import Factor, Query
from ponder.inference.discrete.kernels.annealing import anneal
from ponder.inference.discrete.kernels.arrays import NO_HEAP, NONE
from ponder.inference.discrete.kernels.first_tree import TreeGoal, first_tree
from ponder.inference.discrete.kernels.greedy_order import MIN_FILL, find_order
from ponder.inference.discrete.kernels.interpreter import float_arena, run
from ponder.inference.discrete.kernels.leaves import load
from ponder.inference.discrete.kernels.quick import RESERVED_CELLS, answer_quickly
from ponder.inference.discrete.kernels.schedule import TRACE, schedule
from ponder.inference.discrete.kernels.subproblem import gather
from ponder.inference.discrete.kernels.traceback import trace_best
from ponder.inference.discrete.kernels.trees import build_tree
from ponder.runtime.collector import collector_paused
from ponder.runtime.jit import Function, Kernel, compiled, pays, stop_compiling
from ponder.runtime.signals import Result, aside

# What plain kernels take, in seconds.
PER_LEAF = 4e-5  # in each stage
PER_CELL = 1e-6
PER_MOVE = 2e-5
PER_COST = 2e-7

_BEARABLE_SECONDS = 1.0

ready: dict[Kernel, Any] = {}  # the compiled kernels, once they are loaded
_loading = Lock()


def quickest(function: Function, seconds: float) -> Function:
    """The kernel to use for a job that would take a plain one `seconds`.

    A short job does not wait for another thread's compilation.
    """
    if (
        not ready
        and pays(answer_quickly, seconds)
        and not (_loading.locked() and seconds < _BEARABLE_SECONDS)
    ):
        warm_up()
    return ready.get(function, function)


def warm_up() -> None:
    """Load the compiled kernels, compiling them if they are not cached."""
    if not ready:
        aside(_load)


def _load() -> None:
    with _loading:
        if not ready:
            with collector_paused():
                ready.update(_compiled_kernels())


def _compiled_kernels() -> dict[Kernel, Kernel]:
    """Each is run on a tiny problem, those that others call first."""
    loaded: dict[Kernel, Kernel] = {}

    def call(function: Callable[..., Result], *arguments: object) -> Result:
        loaded[function] = compiled(function)
        result = loaded[function](*arguments)
        stop_compiling(function)  # or a caller's constant would get a version of its own
        return result

    model, query = pack_query(pack_model([2], [Factor((0,), np.ones(2))]), Query({}), ())
    cells, roles = (model.cells.values, query.cells.values), np.zeros(1, np.int64)
    problem = call(gather, NO_HEAP, model.numbers, query.numbers)
    tree = call(
        build_tree, NO_HEAP, problem, call(find_order, NO_HEAP, problem, roles, MIN_FILL, np.ones(1)), False
    )
    call(anneal, NO_HEAP, problem, tree, 1, 1.0, 1.0, 1)
    call(first_tree, NO_HEAP, problem, TreeGoal(roles, 1.0, False, True), *cells)
    _, places, size, _ = call(schedule, NO_HEAP, problem, tree, TRACE, 0.0)
    arena = call(float_arena, NO_HEAP, problem, np.empty(size), model.bounds, len(places))
    call(load, NO_HEAP, problem, tree, *cells, arena.values)
    call(run, NO_HEAP, tree, places, arena, np.zeros(0), tree.leaves, len(places), 0, 1)
    call(trace_best, NO_HEAP, tree, places, arena, np.zeros(len(tree.order), np.int64), NONE, np.zeros(0))
    room, found = np.empty(2 * RESERVED_CELLS), np.zeros(1)
    call(answer_quickly, model.numbers, cells[0], model.bounds, query.numbers, cells[1], True, room, found)
    return loaded
