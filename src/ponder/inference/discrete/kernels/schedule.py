"""Adds the reverse pass to a tree, and gives each table a place in one arena.

The adjoint of a table is the product of everything else, summed down to the table's own variables: the
derivative of the total by each cell. It is the product of the parent's adjoint and the sibling, so the
reverse pass is only more steps. A table times its adjoint is the weight of each of its cells.
"""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import NONE, Floats, Heap, Integers, filled, floats, integers
from ponder.inference.discrete.kernels.subproblem import ONE, Subproblem
from ponder.inference.discrete.kernels.trees import Tree, TreeNodes, add_table, cost_of
from ponder.runtime.jit import inline_kernel, kernel, lean_kernel

# What a run is for, besides the root: nothing; every table, left in place; the weights of the states of each
# wanted variable; the adjoint of each leaf; the weights of the cells of each leaf.
ROOT, TRACE, MARGINALS, ADJOINTS, BELIEFS = range(5)
REVERSE_PASSES = 3.0  # about how many times its cost a tree takes with a reverse pass

SMALL_CELLS = 16  # the place of a smaller table is not worth using twice
_ENDLESS = 1 << 62


class Schedule(NamedTuple):
    """Table t begins at `places[t]` in an arena of `cells` cells. The leaves come first, side by side, and
    then the `outputs`, each of which also has the axes of the root."""

    outputs: Integers
    places: Integers
    cells: int
    cost: float


class _ReversePass(NamedTuple):
    """For each table of the tree: whether its adjoint is `needed`, that adjoint, the table that stands in for
    it (NONE while it is forgotten), and the first output read from it. Outputs are chained by `nexts`, and
    `ranks` has the variable of each."""

    needed: Integers
    adjoints: Integers
    current: Integers
    firsts: Integers
    nexts: Integers
    ranks: Integers
    stack: Integers


@kernel
def schedule(heap: Heap, problem: Subproblem, tree: Tree, purpose: int, stretch: float) -> Schedule:
    """Stretches of the tree of up to `stretch` cells are not kept for the reverse pass, but made again."""
    tables, count = tree.tables, tree.root + 1
    tables.used[0] = count
    outputs = integers(
        heap, len(problem.wanted) if purpose == MARGINALS else tree.leaves * (purpose > MARGINALS)
    )
    if len(outputs):
        reverse = _ReversePass(
            filled(heap, count, 0),
            integers(heap, count),
            integers(heap, count),
            filled(heap, count, NONE),
            integers(heap, len(outputs)),
            integers(heap, len(outputs)),
            integers(heap, count),
        )
        if purpose == MARGINALS:
            _choose_sources(
                problem,
                tree,
                reverse,
                filled(heap, len(problem.sizes), NONE),
                integers(heap, len(tree.order)),
            )
        else:
            for leaf in range(ONE + 1, tree.leaves):
                reverse.firsts[leaf], reverse.nexts[leaf] = leaf, NONE
            outputs[ONE] = _add_step(tree, tree.root, ONE, ONE, NONE)
        _forget_stretches(tree, reverse, stretch, floats(heap, count))
        _reverse(tree, reverse, purpose, outputs)
    total = tables.used[0]
    places, last_uses = filled(heap, total, NONE), filled(heap, total, NONE)
    fixed = _place_lasting(tree, outputs, purpose == TRACE, places, last_uses)
    cells = _place_passing(
        tables, places, last_uses, fixed, integers(heap, total + 1), integers(heap, total + 1)
    )
    return Schedule(outputs, places, cells, cost_of(tables, ONE, total))


@inline_kernel
def _choose_sources(
    problem: Subproblem, tree: Tree, reverse: _ReversePass, ranks: Integers, smallest: Integers
) -> None:
    """Read each wanted variable from the smallest table that has it, and a fixed one from the root."""
    tables = tree.tables
    for rank in range(len(tree.order)):
        ranks[tree.order[rank]], smallest[rank] = rank, NONE
    for table in range(tree.root + 1):
        for index in range(tables.starts[table], tables.starts[table + 1]):
            rank = tables.scopes[index]
            if smallest[rank] == NONE or tables.cells[table] <= tables.cells[smallest[rank]]:
                smallest[rank] = table
    for output in range(len(problem.wanted)):
        reverse.ranks[output] = rank = ranks[problem.wanted[output]]
        source = tree.root if rank == NONE else smallest[rank]
        reverse.nexts[output], reverse.firsts[source] = reverse.firsts[source], output


@inline_kernel
def _forget_stretches(tree: Tree, reverse: _ReversePass, stretch: float, unsaved: Floats) -> None:
    """Find the needed adjoints, and keep only the tables that end a stretch."""
    tables = tree.tables
    for table in range(tree.root + 1):
        reverse.needed[table] = reverse.firsts[table] != NONE
        reverse.current[table], unsaved[table] = table, 0.0
        if table >= tree.leaves:
            left, right = tables.left[table], tables.right[table]
            reverse.needed[table] |= reverse.needed[left] | reverse.needed[right]
            cells = tables.cells[table] + unsaved[left] + unsaved[right]
            if cells <= stretch and table < tree.root:
                reverse.current[table], unsaved[table] = NONE, cells


@inline_kernel
def _reverse(tree: Tree, reverse: _ReversePass, purpose: int, outputs: Integers) -> None:
    tables = tree.tables
    reverse.adjoints[tree.root] = ONE
    _read_outputs(tree, reverse, tree.root, purpose, outputs)
    for table in range(tree.root, tree.leaves - 1, -1):
        left, right = tables.left[table], tables.right[table]
        for child, sibling in ((left, right), (right, left)):
            if reverse.needed[child]:
                other = _recompute(tree, reverse, sibling)
                reverse.adjoints[child] = _add_step(tree, reverse.adjoints[table], other, child, NONE)
                _read_outputs(tree, reverse, child, purpose, outputs)


@lean_kernel
def _read_outputs(tree: Tree, reverse: _ReversePass, table: int, purpose: int, outputs: Integers) -> None:
    output, adjoint = reverse.firsts[table], reverse.adjoints[table]
    while output != NONE:
        if purpose == ADJOINTS:
            outputs[output] = adjoint
        else:
            like, rank = (ONE, reverse.ranks[output]) if purpose == MARGINALS else (table, NONE)
            outputs[output] = _add_step(tree, _recompute(tree, reverse, table), adjoint, like, rank)
        output = reverse.nexts[output]


@lean_kernel
def _recompute(tree: Tree, reverse: _ReversePass, wanted: int) -> int:
    """A table of the tree, computed again along with its operands if it was forgotten."""
    tables, current, stack = tree.tables, reverse.current, reverse.stack
    stack[0], height = wanted, 1
    while current[wanted] == NONE:
        table = stack[height - 1]
        left, right = tables.left[table], tables.right[table]
        if current[left] == NONE or current[right] == NONE:
            stack[height] = left if current[left] == NONE else right
            height += 1
        else:
            stop = tables.starts[tables.used[0]]
            for index in range(tables.starts[table], tables.starts[table + 1]):
                tables.scopes[stop] = tables.scopes[index]
                stop += 1
            cells, operations = tables.cells[table], tables.operations[table]
            current[table] = add_table(tables, current[left], current[right], stop, cells, operations)
            height -= 1
    return current[wanted]


@inline_kernel
def _add_step(tree: Tree, left: int, right: int, like: int, extra: int) -> int:
    """Add the product of two tables, summed down to the ranks of `like`, the rank `extra` and the root's."""
    tables = tree.tables
    start = stop = tables.starts[tables.used[0]]
    if extra != NONE:
        tables.scopes[stop] = extra
        stop += 1
    for index in range(tables.starts[like], tables.starts[like + 1]):
        if tables.scopes[index] < tree.eliminated:
            tables.scopes[stop] = tables.scopes[index]
            stop += 1
    for rank in range(tree.eliminated, len(tree.order)):
        tables.scopes[stop] = rank
        stop += 1
    cells = 1.0
    for index in range(start, stop):
        cells *= tables.sizes[tables.scopes[index]]
    operations, in_left = tables.cells[left], tables.starts[left]
    for index in range(tables.starts[right], tables.starts[right + 1]):
        while in_left < tables.starts[left + 1] and tables.scopes[in_left] < tables.scopes[index]:
            in_left += 1
        if in_left == tables.starts[left + 1] or tables.scopes[in_left] != tables.scopes[index]:
            operations *= tables.sizes[tables.scopes[index]]
    return add_table(tables, left, right, stop, cells, max(cells, operations))


@inline_kernel
def _place_lasting(
    tree: Tree, outputs: Integers, keep_all: bool, places: Integers, last_uses: Integers
) -> int:
    """Place the tables that stay to the end, say where they end, and find the last use of the others."""
    tables, top = tree.tables, 0
    for index in range(tree.leaves + len(outputs)):
        table = index if index < tree.leaves else outputs[index - tree.leaves]
        places[table], top = top, top + int(tables.cells[table])
    for table in range(tree.leaves, len(places)):
        if places[table] == NONE and (keep_all or table == tree.root or tables.cells[table] < SMALL_CELLS):
            places[table], top = top, top + int(tables.cells[table])
        for operand in (tables.left[table], tables.right[table]):
            if places[operand] == NONE:
                last_uses[operand] = table
    return top


@inline_kernel
def _place_passing(
    tables: TreeNodes, places: Integers, last_uses: Integers, top: int, starts: Integers, stops: Integers
) -> int:
    """Put each remaining table in the first hole that fits it. Holes are sorted; the last is endless."""
    starts[0], stops[0], holes = top, _ENDLESS, 1
    for table in range(len(places)):
        if places[table] == NONE:
            cells, hole = int(tables.cells[table]), 0
            while stops[hole] - starts[hole] < cells:
                hole += 1
            places[table] = starts[hole]
            starts[hole] += cells
            top = max(top, starts[hole])
        if tables.left[table] != NONE:
            for operand in (tables.left[table], tables.right[table]):
                if last_uses[operand] == table:
                    start = places[operand]
                    holes = _free(starts, stops, holes, start, start + int(tables.cells[operand]))
    return top


@lean_kernel
def _free(starts: Integers, stops: Integers, holes: int, start: int, stop: int) -> int:
    """Add a hole, merge those that touch, drop the empty ones, and count what is left."""
    hole = holes
    while hole > 0 and starts[hole - 1] > start:
        starts[hole], stops[hole] = starts[hole - 1], stops[hole - 1]
        hole -= 1
    starts[hole], stops[hole] = start, stop
    left = 0
    for hole in range(holes + 1):
        if left and stops[left - 1] == starts[hole]:
            stops[left - 1] = stops[hole]
        elif starts[hole] < stops[hole]:
            starts[left], stops[left] = starts[hole], stops[hole]
            left += 1
    return left
