"""From a request to a program that fits in memory, or to the reason why there is none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, NoReturn

import numpy as np

from ponder.core.numbers.number_types import ExactType
from ponder.errors import TooLarge
from ponder.inference.discrete.elimination.compiled_kernels import PER_LEAF, quickest
from ponder.inference.discrete.elimination.flat_arrays import PackedRequest
from ponder.inference.discrete.elimination.tree_search import TreeSearch
from ponder.inference.discrete.factors import EliminationPlan
from ponder.inference.discrete.kernels.arrays import NO_HEAP, NONE, Integers
from ponder.inference.discrete.kernels.first_tree import TreeGoal
from ponder.inference.discrete.kernels.greedy_order import HOPELESS_BITS, KEPT, SUMMED
from ponder.inference.discrete.kernels.schedule import (
    ADJOINTS,
    MARGINALS,
    REVERSE_PASSES,
    ROOT,
    SMALL_CELLS,
    TRACE,
    Schedule,
    schedule,
)
from ponder.inference.discrete.kernels.subproblem import (
    OBSERVED,
    POTENTIALS,
    WANTED,
    Subproblem,
    gather,
    length,
)
from ponder.inference.discrete.kernels.trees import Tree
from ponder.limits import MAX_CLUSTER_COST, MAX_COST, MAX_EXACT_COST
from ponder.runtime.budget import current
from ponder.runtime.memory import budget, show_size

SURE_CELLS = 2**22  # so few are taken without asking how much memory is free
_FLOAT_BYTES, _EXACT_BYTES = 8, 128
_EXACT_SLOWDOWN = 100
_SAMPLED_RATIOS, _QUICK_BITS = 100, 1000
_REMEMBERED_CELLS = 2**24
_BRANCH_COST, _BRANCH_COST_PER_LEAF = 2e6, 2e3
_PATIENCE, _FIRST_PATIENCE = 2e11, 1e10  # effort before a plan is run, and before a hopeless one is refused
_BRIEF_PATIENCE = 5e8
_TABLES_SHARE = 0.875  # of the budget; the process needs the rest
_ANSWER_COPIES = 4
_TABLE_COPIES = 6  # for the reverse pass, exponents, and holes in the arena
_MOST_GAIN = 1000  # how many times over a longer search might still cut the cost
_PASS_COST, _PASS_COST_PER_LEAF = 2e6, 2e4
_LEAST_GAIN = 4  # since a longer search would make the whole cheaper too


class Program(NamedTuple):
    """How to run a request. To save memory it may use cutset conditioning: the variables in `cutset` are
    fixed, and each combination of their states is a branch that is run on its own.

    `spare` says whether memory has room for an exponent beside each cell.
    """

    request: PackedRequest
    problem: Subproblem
    tree: Tree
    schedule: Schedule
    cutset: Sequence[int] = ()
    cutset_sizes: Sequence[int] = ()
    spare: bool = True

    @property
    def branches(self) -> int:
        return math.prod(self.cutset_sizes)

    @property
    def branch_cost(self) -> float:
        return self.schedule.cost + _BRANCH_COST + _BRANCH_COST_PER_LEAF * self.tree.leaves

    def branch(self, number: int) -> Subproblem:
        if not self.cutset:
            return self.problem
        states = self.problem.states.copy()
        for variable, size in zip(self.cutset, self.cutset_sizes):
            number, position = divmod(number, size)
            first = self.problem.first_states[variable]
            states[first] = states[first + position]
        return self.problem._replace(states=states)


def relevant_part(request: PackedRequest) -> Subproblem:
    model, query = request.model.numbers, request.query.numbers
    roots = length(model, POTENTIALS) + length(query, OBSERVED) + length(query, WANTED)
    return quickest(gather, PER_LEAF * roots)(NO_HEAP, model, query)


def start_search(
    request: PackedRequest, purpose: int, role: int = SUMMED, singly: bool = False
) -> TreeSearch:
    """`role` says whether the wanted variables are summed, maximised or kept."""
    problem = relevant_part(request)
    roles = np.full(len(problem.sizes), SUMMED)
    roles[problem.wanted] = role
    passes = (REVERSE_PASSES if purpose >= MARGINALS else 1.0) * (
        _EXACT_SLOWDOWN if request.numbers.is_exact else 1
    )
    # What is found for each cell of a leaf needs all of its cells, even those that are zero.
    return TreeSearch(request, problem, TreeGoal(roles, passes, singly, may_simplify=purpose < ADJOINTS))


def memory_in_cells(request: PackedRequest, wanted: float) -> float:
    """How many cells there is room for, or at least that many as are wanted."""
    memory = current().memory
    if memory is None and wanted <= SURE_CELLS:
        return SURE_CELLS
    return _TABLES_SHARE * budget(memory) / _cell_bytes(request)


def finish(search: TreeSearch, purpose: int, wide: bool = False) -> Program:
    """Search as long as it pays, and fit the tree to memory. `wide` leaves room for exponents."""
    most_cost, patience, before = _most_cost(search), _FIRST_PATIENCE, math.inf
    search.improve(patience)
    while most_cost < search.cost < min(before / 2, _MOST_GAIN * most_cost):
        patience, before = 2 * patience, search.cost
        search.improve(patience)
    if search.cost > most_cost:
        _refuse(search.request, search.tree, None)
    room = memory_in_cells(
        search.request, _TABLE_COPIES * search.tree.tables.cells[: search.tree.root + 1].sum()
    )
    program = _fit(search, purpose, room, wide)
    if program is None:
        _refuse(search.request, search.tree, room)
    # Only a question that is sure to be answered is worth a long search.
    tree = search.tree
    search.improve(_PATIENCE, max(1.0, program.branches * program.tree.cost / tree.cost))
    better = None if search.tree is tree else _fit(search, purpose, room, wide)
    return (
        better
        if better and better.branches * better.branch_cost < program.branches * program.branch_cost
        else program
    )


def _most_cost(search: TreeSearch) -> float:
    if isinstance(numbers := search.request.numbers, ExactType):
        # Exact numbers grow by about a denominator with each leaf, and long ones are slow.
        sampled = search.request.model.cells.ratios[:_SAMPLED_RATIOS]
        bits = (
            search.tree.leaves * sum(numbers.bits(denominator) for _, denominator in sampled) / len(sampled)
        )
        return MAX_EXACT_COST * _EXACT_SLOWDOWN / (1 + bits / _QUICK_BITS)
    return MAX_COST if current().scheduler is None else MAX_CLUSTER_COST


def _fit(search: TreeSearch, purpose: int, room: float, wide: bool) -> Program | None:
    """Condition on more variables until a branch fits in `room` cells. None if that takes too many."""
    search, cutset, sizes = copy(search), list[int](), list[int]()
    while True:
        laid_out, cells = _lay_out(search.problem, search.tree, purpose, room / (1 + wide))
        program = Program(
            search.request, search.problem, search.tree, laid_out, cutset, sizes, 2 * cells <= room
        )
        if program.branches * max(program.branch_cost, search.cost) > _most_cost(search):
            return None
        if cells * (1 + wide) <= room:
            return program
        is_maximising = purpose == TRACE and not search.goal.singly
        variable = None if purpose >= ADJOINTS else _best_to_condition_on(search.tree, is_maximising)
        if variable is None:
            return None
        cutset.append(variable)
        sizes.append(int(search.problem.sizes[variable]))
        search.condition_on(variable)


def _lay_out(problem: Subproblem, tree: Tree, purpose: int, room: float) -> tuple[Schedule, float]:
    """A schedule, and the cells that it takes beyond the leaves, the results and the smallest tables."""
    kernel, cells = quickest(schedule, PER_LEAF * tree.leaves), tree.tables.cells
    steps = cells[tree.leaves : tree.root + 1]
    largest, total = steps.max(), steps.sum()
    # Fresh memory is slower to touch than a table is to compute again.
    recomputes = purpose >= MARGINALS and total > min(room / 2, _REMEMBERED_CELLS)
    laid_out = kernel(NO_HEAP, problem, tree, purpose, math.sqrt(largest * total) if recomputes else 0.0)
    cells = cells[: len(laid_out.places)]
    is_free = cells < SMALL_CELLS
    is_free[: tree.leaves] = is_free[laid_out.outputs] = is_free[tree.root] = True
    return laid_out, laid_out.cells - cells[is_free].sum()


def _best_to_condition_on(tree: Tree, is_maximising: bool) -> int | None:
    """The variable that takes the most cells out of the tables for each doubling of the number of
    branches."""
    # A maximum over branches cannot stand for a sum over them.
    candidates = slice(tree.summed if is_maximising else 0, tree.eliminated)
    if candidates.start == candidates.stop:
        return None
    tables, first, stop = tree.tables, tree.leaves, tree.root + 1
    widths, cells = np.diff(tables.starts[first : stop + 1]), tables.cells[first:stop]
    ranks = tables.scopes[tables.starts[first] : tables.starts[stop]]
    stakes = cells**2 / (cells**2).sum() + tables.operations[first:stop] / tables.operations[first:stop].sum()
    gains = np.bincount(ranks, np.repeat(stakes, widths), len(tree.order))
    gains = gains * (1 - 1 / tables.sizes) / np.log(tables.sizes)
    best = candidates.start + int(gains[candidates].argmax())
    return int(tree.order[best]) if gains[best] > 0 else None


def _largest_cells(tree: Tree) -> float:
    return float(tree.tables.cells[: tree.root + 1].max()) if tree.leaves else 2.0**HOPELESS_BITS


def _refuse(request: PackedRequest, tree: Tree, room: float | None) -> NoReturn:
    size, within = _largest_cells(tree) * _cell_bytes(request), ""
    if tree.leaves:
        needs = f"the best plan found takes {tree.cost:.1e} operations and a table of {show_size(size)}"
    else:
        needs = f"every plan found needs a table of over {_largest_cells(tree):.0e} cells"
    hint = 'for an estimate, use ponder ask with --method sample-complete (or method="sample-complete")'
    if room is not None:
        within = f" in {show_size(room * _cell_bytes(request) / _TABLES_SHARE)} of memory"
        hint = f"allow more with --memory; or, {hint}"
    if request.numbers.is_exact:
        hint = f"floats are much quicker than exact fractions; or, {hint}"
    raise TooLarge(
        f"this question is too large to answer exactly{within}: {needs}",
        hint=hint,
        cost=size,
        suggests_sampling=True,
    )


def _cell_bytes(request: PackedRequest) -> int:
    return _EXACT_BYTES if request.numbers.is_exact else _FLOAT_BYTES


def possible_states(problem: Subproblem, variable: int) -> Integers:
    first = problem.first_states[variable]
    return problem.states[first : first + problem.sizes[variable]]


def require_room(request: PackedRequest, cells: int) -> None:
    """Refuse an answer that would not fit, along with the copies made of it on the way out."""
    if cells > SURE_CELLS and _ANSWER_COPIES * cells > memory_in_cells(request, cells):
        message = f"the answer, a table of about 10^{math.log10(cells):.0f} cells, is too large for memory"
        raise TooLarge(message, hint="ask about fewer variables", cost=min(cells, 1e300) * _FLOAT_BYTES)


def describe(request: PackedRequest, factor_count: int) -> EliminationPlan:
    search = start_search(request, ROOT, KEPT)
    if search.is_possible:
        search.improve(_BRIEF_PATIENCE)
    problem, tree, is_kept = search.problem, search.tree, np.zeros(factor_count, bool)
    is_kept[problem.factors[problem.factors != NONE]] = True
    kept, dropped = (tuple(np.flatnonzero(chosen).tolist()) for chosen in (is_kept, ~is_kept))
    order, largest = tuple(problem.variables[tree.order[: tree.eliminated]].tolist()), _largest_cells(tree)
    operations = float(tree.tables.operations[: tree.root + 1].sum()) if tree.leaves else largest
    cells = max(largest, float(tree.tables.cells[: tree.root + 1].sum()))
    return EliminationPlan(kept, dropped, order, largest, operations, cells * _cell_bytes(request))


def cheaper_parts(whole: TreeSearch) -> list[TreeSearch]:
    """For all marginals of a network that is too wide as a whole, though no variable's ancestors are.

    There is a search for each variable that nothing depends on, which also wants those of its ancestors that
    no other search does. There are none if they would cost more than the whole."""
    request, allowance = whole.request, min(whole.cost / _LEAST_GAIN, MAX_COST)
    if allowance < 2 * (_PASS_COST + _PASS_COST_PER_LEAF * whole.tree.leaves):
        return []
    sinks, parts = _sinks(request), []
    if len(sinks) < 2 or len(sinks) * _PASS_COST > allowance:
        return []
    is_waiting = np.zeros(whole.problem.variables.max() + 1, bool)
    is_waiting[whole.problem.variables[whole.problem.wanted]] = True
    for sink in sinks:
        ancestry = relevant_part(request.wanting(np.array([sink]))).variables
        parts.append(part := start_search(request.wanting(ancestry[is_waiting[ancestry]]), MARGINALS))
        is_waiting[ancestry] = False
        allowance -= part.cost + _PASS_COST + _PASS_COST_PER_LEAF * len(part.problem.factors)
        if allowance < 0 or not part.is_possible:
            return []
    return parts


def _sinks(request: PackedRequest) -> list[int]:
    """The wanted variables that are in their own distributions alone."""
    problem = relevant_part(request)
    is_alone = np.bincount(problem.scopes, minlength=len(problem.sizes)) == 1
    lone = problem.wanted[is_alone[problem.wanted]]
    return np.intersect1d(request.children_of_leaves(problem), problem.variables[lone]).tolist()
