"""Uses the zeros and repetitions in the leaves to make a problem smaller without changing its weights."""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import Floats, Heap, Integers, filled, floats, unsigned
from ponder.inference.discrete.kernels.leaves import Copier, copy_leaf, make_copier
from ponder.inference.discrete.kernels.subproblem import Subproblem
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

_MOST_SWEEPS = 200  # stopping early only leaves some impossible states in
_MOST_CELLS = 2**22  # larger leaves are passed over
_AT_FIRST, _NEVER = 1, 0


class _Revisions(NamedTuple):
    """How many leaves hold each variable, when it last lost a state, and when each leaf was last revised."""

    holders: Integers
    changed_at: Integers
    revised_at: Integers


@kernel
def simplify(heap: Heap, problem: Subproblem, model_cells: Floats, query_cells: Floats, small: float) -> bool:
    """Strike out each state that some leaf rules out (arc consistency), and take each variable out of the
    leaves that do not vary with it. False if a leaf is all zeros.

    A leaf of over `small` cells is looked at only once one of its variables has lost a state. Only which
    cells are zero and which are equal matters, so any numbers that agree on that will do.
    """
    variables, leaves = len(problem.sizes), len(problem.factors)
    revisions = _Revisions(
        filled(heap, variables, 0), filled(heap, variables, _NEVER), filled(heap, leaves, _NEVER)
    )
    largest = _start(revisions, problem, small)
    return _sweep(
        problem,
        revisions,
        make_copier(heap, problem, model_cells, query_cells, largest),
        floats(heap, largest),
    )


@lean_kernel
def _start(revisions: _Revisions, problem: Subproblem, small: float) -> int:
    """Count the holders, make the small and the observed leaves due, and find the most cells to revise."""
    largest = 1
    for leaf in range(len(problem.factors)):
        cells = 1
        for index in range(problem.starts[leaf], problem.stops[leaf]):
            variable = problem.scopes[index]
            revisions.holders[variable] += 1
            revisions.changed_at[variable] = _AT_FIRST if problem.sizes[variable] == 1 else _NEVER
            cells *= problem.sizes[variable]
        revisions.revised_at[leaf] = _NEVER - (cells <= small)
        largest = max(largest, cells)
    return min(largest, _MOST_CELLS)


@lean_kernel
def _sweep(problem: Subproblem, revisions: _Revisions, copier: Copier, table: Floats) -> bool:
    leaves, clock = len(problem.factors), _AT_FIRST
    for sweep in range(_MOST_SWEEPS):
        began = clock
        for turn in range(leaves):
            leaf = turn if sweep % 2 else leaves - 1 - turn
            count, cells, changed = _list_axes(problem, leaf, copier.axes, revisions.changed_at)
            if changed > revisions.revised_at[leaf] and cells <= len(table):
                revisions.revised_at[leaf] = clock = clock + 1
                copy_leaf(problem, leaf, copier, count, table, 0)
                if not _has_support(table, cells, 1, cells, 0):
                    return False
                _revise(problem, revisions, leaf, copier.axes, count, table, cells)
        if clock == began:
            break
    return True


@inline_kernel
def _list_axes(problem: Subproblem, leaf: int, axes: Integers, changed_at: Integers) -> tuple[int, int, int]:
    """List a leaf's unfixed variables. Return their count, its cells, and when a variable last changed."""
    count, cells, changed = 0, 1, _NEVER
    for index in range(problem.stops[leaf] - 1, problem.starts[leaf] - 1, -1):
        variable = problem.scopes[index]
        changed = max(changed, changed_at[variable])
        if problem.sizes[variable] > 1:
            axes[count] = variable
            count, cells = count + 1, cells * problem.sizes[variable]
    return count, cells, changed


@inline_kernel
def _revise(
    problem: Subproblem,
    revisions: _Revisions,
    leaf: int,
    axes: Integers,
    count: int,
    table: Floats,
    cells: int,
) -> None:
    run = cells
    for axis in range(count):
        variable = axes[axis]
        size, first, left = problem.sizes[variable], problem.first_states[variable], 0
        run //= size
        if revisions.holders[variable] > 1 and _is_flat(table, cells, size, run):
            revisions.holders[variable] -= 1
            _forget(problem, leaf, variable)
            continue
        for position in range(size):
            if _has_support(table, cells, size, run, position):
                problem.states[first + left] = problem.states[first + position]
                left += 1
        if left < size:
            # This leaf is due again too, since what is left of it may be flat.
            problem.sizes[variable], revisions.changed_at[variable] = left, revisions.revised_at[leaf] + 1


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
def _forget(problem: Subproblem, leaf: int, variable: int) -> None:
    """Read a leaf at the first possible state of a variable, and drop that from its scope."""
    kept = problem.starts[leaf]
    for index in range(problem.starts[leaf], problem.stops[leaf]):
        if problem.scopes[index] == variable:
            problem.origins[leaf] += problem.states[problem.first_states[variable]] * problem.strides[index]
        else:
            problem.scopes[kept], problem.strides[kept] = problem.scopes[index], problem.strides[index]
            kept += 1
    problem.stops[leaf] = kept
