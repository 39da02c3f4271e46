"""Uses the zeros and repetitions in the leaves to make a problem smaller without changing its weights."""

from __future__ import annotations

from ponder.engine.kernels.arrays import Floats, Integers, filled, floats, integers, unsigned
from ponder.engine.kernels.gathering import Problem
from ponder.engine.kernels.loading import copy_leaf
from ponder.support.compiling import kernel, lean_kernel

_MOST_SWEEPS = 200  # stopping early only leaves some impossible states in


@kernel
def narrow(problem: Problem, model_cells: Floats, query_cells: Floats, most_cells: int) -> bool:
    """Strike out each state that some leaf rules out (arc consistency), and take each variable out of the
    leaves that do not vary with it. False if a leaf is all zeros. Leaves over `most_cells` are passed over.

    Only which cells are zero and which are equal matters, so any numbers that agree on that will do.
    """
    variables, leaves = len(problem.sizes), len(problem.factors)
    table, rows = floats(most_cells), integers(most_cells)
    strides, axes = integers(variables), integers(variables)
    holders, changed_at, revised_at = filled(variables, 0), filled(variables, 1), filled(leaves, 0)
    for leaf in range(leaves):
        for index in range(problem.starts[leaf], problem.stops[leaf]):
            holders[problem.scopes[index]] += 1
    clock = 1
    for sweep in range(_MOST_SWEEPS):
        began = clock
        for turn in range(leaves):
            leaf = turn if sweep % 2 else leaves - 1 - turn
            count, cells, changed = _list_axes(problem, leaf, axes, changed_at)
            if changed > revised_at[leaf] and cells <= most_cells:
                revised_at[leaf] = clock = clock + 1
                copy_leaf(problem, leaf, axes, count, strides, rows, model_cells, query_cells, table, 0)
                if not _revise(problem, leaf, axes, count, table, cells, holders, changed_at, clock):
                    return False
        if clock == began:
            break
    return True


@lean_kernel
def _list_axes(problem: Problem, leaf: int, axes: Integers, changed_at: Integers) -> tuple[int, int, int]:
    """List a leaf's unsettled variables. Return their count, its cells, and when a variable last changed."""
    count, cells, changed = 0, 1, 1
    for index in range(problem.stops[leaf] - 1, problem.starts[leaf] - 1, -1):
        variable = problem.scopes[index]
        changed = max(changed, changed_at[variable])
        if problem.sizes[variable] > 1:
            axes[count] = variable
            count, cells = count + 1, cells * problem.sizes[variable]
    return count, cells, changed


@lean_kernel
def _revise(
    problem: Problem,
    leaf: int,
    axes: Integers,
    count: int,
    table: Floats,
    cells: int,
    holders: Integers,
    changed_at: Integers,
    clock: int,
) -> bool:
    if not _has_support(table, cells, 1, cells, 0):
        return False
    run = cells
    for axis in range(count):
        variable = axes[axis]
        size, first, left = problem.sizes[variable], problem.first_states[variable], 0
        run //= size
        if holders[variable] > 1 and _is_flat(table, cells, size, run):
            holders[variable] -= 1
            _forget(problem, leaf, variable)
            continue
        for position in range(size):
            if _has_support(table, cells, size, run, position):
                problem.states[first + left] = problem.states[first + position]
                left += 1
        if left < size:
            # This leaf is due again too, since what is left of it may be flat.
            problem.sizes[variable], changed_at[variable] = left, clock + 1
    return True


@lean_kernel
def _has_support(table: Floats, cells: int, size: int, run: int, position: int) -> bool:
    """Whether any cell is above zero at one position of an axis, each of whose states lasts `run` cells."""
    for start in range(position * run, cells, size * run):
        for cell in range(start, start + run):
            if table[unsigned(cell)] != 0:
                return True
    return False


@lean_kernel
def _is_flat(table: Floats, cells: int, size: int, run: int) -> bool:
    for start in range(0, cells, size * run):
        for cell in range(start + run, start + size * run):
            if table[unsigned(cell)] != table[unsigned(cell - run)]:
                return False
    return True


@lean_kernel
def _forget(problem: Problem, leaf: int, variable: int) -> None:
    """Read a leaf at the first possible state of a variable, and drop that from its scope."""
    kept = problem.starts[leaf]
    for index in range(problem.starts[leaf], problem.stops[leaf]):
        if problem.scopes[index] == variable:
            problem.origins[leaf] += problem.states[problem.first_states[variable]] * problem.strides[index]
        else:
            problem.scopes[kept], problem.strides[kept] = problem.scopes[index], problem.strides[index]
            kept += 1
    problem.stops[leaf] = kept
