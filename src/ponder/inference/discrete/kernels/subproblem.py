"""The part of a model that a question needs.

Passing an array to compiled code costs as much as a small elimination, so a model and a query each come as
one array of sections: section i is `packed[packed[i] : packed[i + 1]]`. Factors and variables are numbered
the model's first, then the query's.
"""

from __future__ import annotations

from typing import NamedTuple

from ponder.inference.discrete.kernels.arrays import NONE, Heap, Integers, filled, integers
from ponder.runtime.jit import inline_kernel, kernel

# Both begin with these sections. A factor's scope is `scopes[starts[f] : starts[f + 1]]`, and its cells
# begin at `origins[f]`.
SIZES, CHILDREN, ORIGINS, STARTS, SCOPES = range(5)
# A model goes on with each variable's distribution, the variables that have none, and the factors that are
# not distributions.
CPDS, UNNORMALISED, POTENTIALS = range(5, 8)
# A query goes on with the variables whose distributions are cut, those asked about, and the findings.
CUT, WANTED, OBSERVED, OBSERVED_STATES = range(5, 9)

ONE = 0  # the leaf that holds just the number 1, which is also the first cell of every model


class Subproblem(NamedTuple):
    """The relevant variables, numbered afresh, and the relevant factors, called leaves.

    Variable v is the model's `variables[v]`. It can be in `sizes[v]` states, which are listed in `states`
    from `first_states[v]` on. Leaf l comes from `factors[l]`, or is all ones if that is NONE. Its variables
    are `scopes[starts[l] : stops[l]]`, and its cell for some states lies at `origins[l]` plus each state
    times the matching entry of `strides`.
    """

    variables: Integers
    sizes: Integers
    first_states: Integers
    states: Integers
    wanted: Integers
    factors: Integers
    origins: Integers
    starts: Integers
    stops: Integers
    scopes: Integers
    strides: Integers


@inline_kernel
def length(packed: Integers, section: int) -> int:
    return packed[section + 1] - packed[section]


@inline_kernel
def entry(packed: Integers, section: int, index: int) -> int:
    return packed[packed[section] + index]


@inline_kernel
def full_size(model: Integers, query: Integers, variable: int) -> int:
    own = length(model, SIZES)
    return entry(model, SIZES, variable) if variable < own else entry(query, SIZES, variable - own)


@kernel
def gather(heap: Heap, model: Integers, query: Integers) -> Subproblem:
    """Keep what the wanted variables, the findings and the factors that are not distributions depend on."""
    variable_count = length(model, SIZES) + length(query, SIZES)
    factor_count = length(model, CHILDREN) + length(query, CHILDREN)
    entry_count = length(model, SCOPES) + length(query, SCOPES) + variable_count
    leaf_count = 1 + factor_count + variable_count
    # Only the relevant part of this room is ever touched.
    room = Subproblem(
        integers(heap, variable_count),
        integers(heap, variable_count),
        integers(heap, variable_count),
        integers(heap, 0),
        integers(heap, length(query, WANTED)),
        integers(heap, leaf_count),
        integers(heap, leaf_count),
        integers(heap, leaf_count),
        integers(heap, leaf_count),
        integers(heap, entry_count),
        integers(heap, entry_count),
    )
    numbers = filled(heap, variable_count, NONE)
    variables, leaves = _reach(model, query, room, numbers, integers(heap, variable_count))
    leaves = _cover(room, variables, leaves, filled(heap, variables, 0))
    state_count = 0
    for variable in range(variables):
        room.sizes[variable] = full_size(model, query, room.variables[variable])
        room.first_states[variable] = state_count
        state_count += room.sizes[variable]
    problem = Subproblem(
        room.variables[:variables],
        room.sizes[:variables],
        room.first_states[:variables],
        integers(heap, state_count),
        room.wanted,
        room.factors[:leaves],
        room.origins[:leaves],
        room.starts[:leaves],
        room.stops[:leaves],
        room.scopes[: room.stops[leaves - 1]],
        room.strides[: room.stops[leaves - 1]],
    )
    _observe(problem, query, numbers)
    return problem


@inline_kernel
def _reach(
    model: Integers, query: Integers, room: Subproblem, numbers: Integers, cpds: Integers
) -> tuple[int, int]:
    """List the relevant variables and factors, and count both. `numbers` gets each variable's new number."""
    _find_cpds(model, query, cpds)
    room.factors[ONE], room.origins[ONE], room.starts[ONE], room.stops[ONE] = NONE, 0, 0, 0
    variables, leaves = _list_roots(model, query, room, numbers, cpds)
    followed, copied = 0, 1
    while followed < variables or copied < leaves:
        if copied < leaves:
            variables = _copy_scope(model, query, room, numbers, copied, variables)
            copied += 1
        else:
            cpd = cpds[room.variables[followed]]
            followed += 1
            if cpd != NONE:
                room.factors[leaves] = cpd
                leaves += 1
    return variables, leaves


@inline_kernel
def _find_cpds(model: Integers, query: Integers, cpds: Integers) -> None:
    own = length(model, CPDS)
    model_cpds = model[model[CPDS] :]
    for variable in range(own):
        cpds[variable] = model_cpds[variable]
    for variable in range(own, len(cpds)):
        cpds[variable] = NONE
    for index in range(length(query, CUT)):
        cpds[entry(query, CUT, index)] = NONE
    for index in range(length(query, CHILDREN)):
        if entry(query, CHILDREN, index) != NONE:
            cpds[entry(query, CHILDREN, index)] = length(model, CHILDREN) + index


@inline_kernel
def _list_roots(
    model: Integers, query: Integers, room: Subproblem, numbers: Integers, cpds: Integers
) -> tuple[int, int]:
    """List what counts even if nothing depends on it, such as a variable that has no distribution."""
    variables, leaves = 0, 1
    for index in range(length(query, WANTED)):
        variables = _number(room.variables, numbers, entry(query, WANTED, index), variables)
        room.wanted[index] = numbers[entry(query, WANTED, index)]
    for index in range(length(query, OBSERVED)):
        variables = _number(room.variables, numbers, entry(query, OBSERVED, index), variables)
    for packed, section in ((model, UNNORMALISED), (query, CUT)):
        for index in range(length(packed, section)):
            if cpds[entry(packed, section, index)] == NONE:
                variables = _number(room.variables, numbers, entry(packed, section, index), variables)
    for variable in range(length(model, SIZES), len(cpds)):
        if cpds[variable] == NONE:
            variables = _number(room.variables, numbers, variable, variables)
    for index in range(length(model, POTENTIALS)):
        room.factors[leaves] = entry(model, POTENTIALS, index)
        leaves += 1
    for index in range(length(query, CHILDREN)):
        if entry(query, CHILDREN, index) == NONE:
            room.factors[leaves] = length(model, CHILDREN) + index
            leaves += 1
    return variables, leaves


@inline_kernel
def _number(listed: Integers, numbers: Integers, variable: int, count: int) -> int:
    """Give a variable the next number unless it has one, and count the numbered."""
    if numbers[variable] != NONE:
        return count
    numbers[variable], listed[count] = count, variable
    return count + 1


@inline_kernel
def _copy_scope(
    model: Integers, query: Integers, room: Subproblem, numbers: Integers, leaf: int, variables: int
) -> int:
    factor, packed = room.factors[leaf], model
    if factor >= length(model, CHILDREN):
        factor, packed = factor - length(model, CHILDREN), query
    room.origins[leaf] = entry(packed, ORIGINS, factor)
    room.starts[leaf] = stop = room.stops[leaf - 1]
    stride = 1
    for index in range(entry(packed, STARTS, factor + 1) - 1, entry(packed, STARTS, factor) - 1, -1):
        variable = entry(packed, SCOPES, index)
        variables = _number(room.variables, numbers, variable, variables)
        room.scopes[stop], room.strides[stop] = numbers[variable], stride
        stride *= full_size(model, query, variable)
        stop += 1
    room.stops[leaf] = stop
    return variables


@inline_kernel
def _cover(room: Subproblem, variables: int, leaves: int, covered: Integers) -> int:
    """Add a leaf of ones for each variable that is in no leaf, and count the leaves."""
    stop = room.stops[leaves - 1]
    for index in range(stop):
        covered[room.scopes[index]] = 1
    for variable in range(variables):
        if not covered[variable]:
            room.factors[leaves], room.origins[leaves] = NONE, 0
            room.starts[leaves], room.stops[leaves] = stop, stop + 1
            room.scopes[stop], room.strides[stop] = variable, 0
            leaves, stop = leaves + 1, stop + 1
    return leaves


@inline_kernel
def _observe(problem: Subproblem, query: Integers, numbers: Integers) -> None:
    for variable in range(len(problem.sizes)):
        for state in range(problem.sizes[variable]):
            problem.states[problem.first_states[variable] + state] = state
    for index in range(length(query, OBSERVED)):
        variable = numbers[entry(query, OBSERVED, index)]
        problem.sizes[variable] = 1
        problem.states[problem.first_states[variable]] = entry(query, OBSERVED_STATES, index)
