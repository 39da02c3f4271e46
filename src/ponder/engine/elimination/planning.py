"""From a request to a program that fits in memory, or to the reason why there is none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, NoReturn

import numpy as np

from ponder.engine.elimination.limits import MOST_COST, MOST_EXACT_COST
from ponder.engine.elimination.packing import Request
from ponder.engine.elimination.searching import Search
from ponder.engine.elimination.switch import PER_LEAF, quickest
from ponder.engine.kernels.arrays import NO_HEAP, NONE, Integers
from ponder.engine.kernels.drafting import Aim
from ponder.engine.kernels.gathering import ANCHORS, OBSERVED, WANTED, Problem, gather, length
from ponder.engine.kernels.ordering import HOPELESS_BITS, KEPT, SUMMED
from ponder.engine.kernels.scheduling import ADJOINTS, MARGINALS, REVERSE_PASSES, ROOT, Schedule, schedule
from ponder.engine.kernels.trees import Tree
from ponder.engine.results import Plan
from ponder.errors import TooLarge
from ponder.support.budget import current
from ponder.support.memory import budget, show_size

SURE_CELLS = 2**22  # so few are taken without asking how much memory is free
_FLOAT_BYTES, _EXACT_BYTES = 8, 128
_EXACT_SLOWDOWN = 100
_REMEMBERED_CELLS = 2**24
_CASE_COST, _CASE_COST_PER_LEAF = 2e6, 2e3
_PATIENCE, _FIRST_PATIENCE = 3e11, 2e10  # effort before a plan is run, and before a hopeless one is refused
_BRIEF_PATIENCE = 5e8
_ANSWER_COPIES = 4
_HOPE = 30  # how many times over a longer search might still cut the cost


class Program(NamedTuple):
    """How to run a request. The problem's variables in `split` take each of their `split_sizes` states in turn.

    `spare` says whether memory has room for an exponent beside each cell.
    """

    request: Request
    problem: Problem
    tree: Tree
    schedule: Schedule
    split: Sequence[int] = ()
    split_sizes: Sequence[int] = ()
    spare: bool = True

    @property
    def cases(self) -> int:
        return math.prod(self.split_sizes)

    @property
    def case_cost(self) -> float:
        return self.schedule.cost + _CASE_COST + _CASE_COST_PER_LEAF * self.tree.leaves

    def case(self, number: int) -> Problem:
        if not self.split:
            return self.problem
        states = self.problem.states.copy()
        for variable, size in zip(self.split, self.split_sizes):
            number, position = divmod(number, size)
            first = self.problem.first_states[variable]
            states[first] = states[first + position]
        return self.problem._replace(states=states)


def relevant_part(request: Request) -> Problem:
    model, query = request.model.numbers, request.query.numbers
    roots = length(model, ANCHORS) + length(query, OBSERVED) + length(query, WANTED)
    return quickest(gather, PER_LEAF * roots)(NO_HEAP, model, query)


def start_search(request: Request, purpose: int, fate: int = SUMMED, singly: bool = False) -> Search:
    """`fate` is that of the wanted variables."""
    problem = relevant_part(request)
    fates = np.full(len(problem.sizes), SUMMED)
    fates[problem.wanted] = fate
    passes = (REVERSE_PASSES if purpose >= MARGINALS else 1.0) * (_EXACT_SLOWDOWN if request.exact else 1)
    # What is found for each cell of a leaf needs all of its cells, even those that are zero.
    return Search(request, problem, Aim(fates, passes, singly, narrowable=purpose < ADJOINTS))


def memory_in_cells(request: Request, wanted: float) -> float:
    """How many cells there is room for, or at least that many as are wanted."""
    memory = current().memory
    if memory is None and wanted <= SURE_CELLS:
        return SURE_CELLS
    return (budget() if memory is None else memory) / _cell_bytes(request)


def finish(search: Search, purpose: int, wide: bool = False) -> Program:
    """Search as long as it pays, then split into cases until a case fits. `wide` leaves room for exponents."""
    request = search.request
    most_cost = MOST_EXACT_COST * _EXACT_SLOWDOWN if request.exact else MOST_COST
    search.improve(_FIRST_PATIENCE)
    if search.cost < most_cost * _HOPE:
        search.improve(_PATIENCE)
    whole, split, sizes = search.tree, list[int](), list[int]()
    if search.cost > most_cost:
        _refuse(request, whole, None)
    room = memory_in_cells(request, 4 * whole.cost)
    while True:
        laid_out, cells = _lay_out(search.problem, search.tree, purpose, room / (1 + wide))
        program = Program(request, search.problem, search.tree, laid_out, split, sizes, 2 * cells <= room)
        if program.cases * max(program.case_cost, search.cost) > most_cost:
            _refuse(request, whole, room)
        if cells * (1 + wide) <= room:
            return program
        variable = None if purpose >= ADJOINTS else _best_split(search.tree)
        if variable is None:
            _refuse(request, whole, room)
        split.append(variable)
        sizes.append(int(search.problem.sizes[variable]))
        search.settle(variable)


def _lay_out(problem: Problem, tree: Tree, purpose: int, room: float) -> tuple[Schedule, float]:
    """A schedule, and the cells that it takes beyond the copy of the leaves and the outputs."""
    kernel, cells = quickest(schedule, PER_LEAF * tree.leaves), tree.tables.cells
    steps = cells[tree.leaves : tree.root + 1]
    largest, total = steps.max(), steps.sum()
    # Fresh memory is slower to touch than a table is to compute again.
    is_forgetful = purpose >= MARGINALS and total > min(room / 2, _REMEMBERED_CELLS)
    laid_out = kernel(NO_HEAP, problem, tree, purpose, math.sqrt(largest * total) if is_forgetful else 0.0)
    return laid_out, laid_out.cells - cells[: tree.leaves].sum() - cells[laid_out.outputs].sum()


def _best_split(tree: Tree) -> int | None:
    """The variable that takes the most cells out of the tables for each doubling of the number of cases."""
    if not tree.eliminated:
        return None
    tables, first, stop = tree.tables, tree.leaves, tree.root + 1
    widths, cells = np.diff(tables.starts[first : stop + 1]), tables.cells[first:stop]
    ranks = tables.scopes[tables.starts[first] : tables.starts[stop]]
    stakes = cells**2 / (cells**2).sum() + tables.operations[first:stop] / tables.operations[first:stop].sum()
    gains = np.bincount(ranks, np.repeat(stakes, widths), len(tree.order))
    gains = gains * (1 - 1 / tables.sizes) / np.log(tables.sizes)
    # Cases of a summed variable are added up after everything else, too late for maximising.
    candidates = slice(tree.summed if tree.summed < tree.eliminated else 0, tree.eliminated)
    best = candidates.start + int(gains[candidates].argmax())
    return int(tree.order[best]) if gains[best] > 0 else None


def _largest_cells(tree: Tree) -> float:
    return float(tree.tables.cells[: tree.root + 1].max()) if tree.leaves else 2.0**HOPELESS_BITS


def _refuse(request: Request, tree: Tree, room: float | None) -> NoReturn:
    size, within = _largest_cells(tree) * _cell_bytes(request), ""
    if tree.leaves:
        needs = f"the best plan found takes {tree.cost:.1e} operations and a table of {show_size(size)}"
    else:
        needs = f"every plan found needs a table of over {_largest_cells(tree):.0e} cells"
    hint = 'to estimate the answer, use --method sample-complete (in Python, method="sample-complete")'
    if room is not None:
        within = f" in {show_size(room * _cell_bytes(request))} of memory"
        hint = f"allow more with --memory; or, {hint}"
    if request.exact:
        hint = f"floats are much quicker than exact fractions; or, {hint}"
    raise TooLarge(f"this question is too large to answer exactly{within}: {needs}", hint=hint, cost=size)


def _cell_bytes(request: Request) -> int:
    return _EXACT_BYTES if request.exact else _FLOAT_BYTES


def possible_states(problem: Problem, variable: int) -> Integers:
    first = problem.first_states[variable]
    return problem.states[first : first + problem.sizes[variable]]


def require_room(request: Request, cells: int) -> None:
    """Refuse an answer that would not fit, along with the copies made of it on the way out."""
    if cells > SURE_CELLS and _ANSWER_COPIES * cells > memory_in_cells(request, cells):
        message = f"the answer would be a table of {Decimal(cells):.1e} cells, which is too large for memory"
        raise TooLarge(message, hint="ask about fewer variables", cost=min(cells, 1e300) * _FLOAT_BYTES)


def describe(request: Request, factor_count: int) -> Plan:
    search = start_search(request, ROOT, KEPT)
    if search.is_possible:
        search.improve(_BRIEF_PATIENCE)
    problem, tree, is_kept = search.problem, search.tree, np.zeros(factor_count, bool)
    is_kept[problem.factors[problem.factors != NONE]] = True
    kept, dropped = (tuple(np.flatnonzero(chosen).tolist()) for chosen in (is_kept, ~is_kept))
    order, largest = tuple(problem.variables[tree.order[: tree.eliminated]].tolist()), _largest_cells(tree)
    operations = float(tree.tables.operations[: tree.root + 1].sum()) if tree.leaves else largest
    cells = max(largest, float(tree.tables.cells[: tree.root + 1].sum()))
    return Plan(kept, dropped, order, largest, operations, cells * _cell_bytes(request))
