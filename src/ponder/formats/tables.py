"""A network from Python's own tables: arrays, nested lists, dictionaries and data frames."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from math import isfinite, prod

import numpy as np

from ponder.core.expressions import State, state_label
from ponder.core.model import Free, Spec, Variable, exactly
from ponder.errors import ModelError, QuestionError, listing
from ponder.formats import Foreign
from ponder.formats.network import FileNode, NetworkBuilder

_FIELDS = {"table", "states", "parents"}
WEIGHT_COLUMNS = ("probability", "prob", "p", "pr", "value", "weight", "count")


@dataclass
class _Given:
    """A node's table: an array, or entries. An entry's key has a state of each parent, and then either the
    node's own state, with a number as the value, or nothing more, with a whole row as the value."""

    node: FileNode
    array: Foreign = None
    entries: list[tuple[tuple[object, ...], Foreign]] = field(default_factory=list)


def as_state(state: object) -> State:
    state = state.item() if isinstance(state, np.generic) else state
    if isinstance(state, (float, Decimal)) and isfinite(state):
        state = exactly(state)
    if isinstance(state, Fraction):
        return state.numerator if state.denominator == 1 else state
    return state if isinstance(state, (bool, int, str)) else str(state)


def from_tables(
    tables: Foreign,
    states: Mapping[str, Iterable[object]] | None = None,
    parents: Mapping[str, Iterable[str]] | None = None,
    name: str = "",
) -> Spec:
    """`Model.from_tables` describes the arguments."""
    states, parents = states or {}, parents or {}
    network = NetworkBuilder()
    network.name = name
    given = [_keyed(key, table, states, parents) for key, table in _named(tables)]
    for table in given:
        network.add(table.node)
    for stray in (*states, *parents):
        network.declared(str(stray), FileNode(""), "which has states or parents but no table")
    for table in given:
        table.node.states = table.node.states or _own_states(table) or _numbered_states(table)
    for table in given:
        table.node.table = _from_entries(network, table) if table.entries else _from_array(network, table)
    return network.spec()


def read_table(
    spec: Spec, key: str, table: Foreign, states: Iterable[object], parents: Iterable[str] | None
) -> tuple[Variable, list[str]]:
    """One table, whose parents are variables of a model, and any notices. With no table, it is uniform.

    A frame's columns name the parents, whatever `parents` says. A `key` may name them after a bar.
    """
    name = key if key in spec.by_name else key.partition("|")[0].strip()
    if _is_frame(table):
        parents = [str(column) for column in _columns(table) if str(column) in spec.by_name.keys() - {name}]
        if name in spec.by_name and name not in _columns(table):  # a state may be named like a variable
            parents = [one for one in parents if one not in spec[name].index_by_label]
    elif parents is None:
        parents = filter(None, map(str.strip, key[len(name) :].partition("|")[2].split(",")))
    network, given = NetworkBuilder(), _take(name, table, states, parents)
    node, named = given.node, [spec.variable(parent) for parent in given.node.parents]
    node.parents = [parent.name for parent in named]
    for parent in {parent.name: parent for parent in named if parent.name != name}.values():
        if not parent.states:
            raise ModelError(f"{parent.name} has no list of states, so it cannot be a parent in a table")
        network.add(FileNode(parent.name, "decision", parent.states))
    network.add(node)
    node.states = node.states or _own_states(given) or _numbered_states(given)
    if table is None:
        network.leave_unfilled(node)
        return network.spec()[name], []
    node.table = _from_entries(network, given) if given.entries else _from_array(network, given)
    return network.spec()[name], network.notices


def _is_frame(table: object) -> bool:
    return hasattr(table, "columns")


def _named(tables: Foreign) -> Iterable[tuple[Foreign, Foreign]]:
    if isinstance(tables, Mapping):
        return tables.items()
    frames: list[Foreign] = list(tables) if isinstance(tables, Iterable) and not _is_frame(tables) else [None]
    if not all(_is_frame(frame) and len(frame.columns) > 1 for frame in frames):
        raise ModelError(
            "the tables must be a dictionary from each variable to its table, or a list of data frames"
        )
    frames = [frame.rename(columns=str) if hasattr(frame, "index") else frame for frame in frames]
    return [(list(_columns(frame))[-2], frame) for frame in frames]


def _listed(items: object, what: str) -> list[object]:
    if isinstance(items, (set, frozenset)) or not isinstance(items, Iterable):
        raise ModelError(f"{what} must be a list, since their order matters")
    return [items] if isinstance(items, str) else list(items)


def _keyed(
    key: object,
    table: Foreign,
    states: Mapping[str, Iterable[object]],
    parents: Mapping[str, Iterable[object]],
) -> _Given:
    name, _, after_bar = str(key).partition("|")
    name = name.strip() if after_bar else str(key)
    own_parents = parents.get(name, [parent.strip() for parent in after_bar.split(",") if parent.strip()])
    return _take(name, table, states.get(name, ()), own_parents)


def _take(name: str, table: Foreign, own_states: Iterable[object], own_parents: Iterable[object]) -> _Given:
    if (
        isinstance(table, Mapping)
        and "table" in table
        and table.keys() <= _FIELDS
        and not _is_number(table["table"])
    ):
        own_parents, own_states = table.get("parents", own_parents), table.get("states", own_states)
        table = table["table"]
    node = FileNode(name, parents=list(map(str, _listed(own_parents, f"the parents of {name}"))))
    node.states = list(map(as_state, _listed(own_states, f"the states of {name}")))
    if _is_frame(table):
        return _Given(node, entries=_frame_entries(node, _columns(table)))
    if hasattr(table, "items"):
        return _Given(node, entries=list(_flattened(table, (), node)))
    return _Given(node, array=table)


def _is_number(value: object) -> bool:
    return isinstance(value, (numbers.Real, Decimal))


def _flattened(
    table: Foreign, prefix: tuple[object, ...], node: FileNode
) -> Iterator[tuple[tuple[object, ...], Foreign]]:
    for key, value in table.items():
        whole = prefix + (key if isinstance(key, tuple) else (key,))
        if hasattr(value, "items") and len(prefix) <= len(node.parents):
            yield from _flattened(value, whole, node)
        else:
            yield whole, value


def _columns(frame: Foreign) -> dict[Foreign, list[Foreign]]:
    import narwhals

    if any(getattr(getattr(frame, "index", None), "names", ())):  # pandas keeps labels in a named index
        frame = frame.reset_index()
    table = narwhals.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(table, narwhals.DataFrame):
        raise ModelError(f"a {type(frame).__name__} is not a data frame that Ponder can read")
    return {column.name: column.to_list() for column in table.iter_columns()}


def _holds_labels(cells: list[Foreign]) -> bool:
    return any(isinstance(cell, (str, bool)) for cell in cells)


def _frame_entries(
    node: FileNode, columns: dict[Foreign, list[Foreign]]
) -> list[tuple[tuple[object, ...], Foreign]]:
    """A long frame has a column for the node and one of probabilities. A wide one has one for each state."""
    columns = {  # a number may label a variable as well as a state
        str(label) if str(label) in node.parents or _holds_labels(cells) else label: cells
        for label, cells in columns.items()
    }
    others = [column for column in columns if column not in node.parents and column != node.name]
    if missing := [parent for parent in node.parents if parent not in columns]:
        raise ModelError(f"the data frame of {node.name} has no column for its parent {missing[0]}")
    if node.name in columns:
        columns, others = {str(label): cells for label, cells in columns.items()}, list(map(str, others))
        weight = next(
            (c for c in reversed(others) if str(c).lower() in WEIGHT_COLUMNS), others[-1] if others else None
        )
        if weight is None or (node.parents and len(others) > 1):
            raise ModelError(
                f"the data frame of {node.name} needs one column of probabilities, not {len(others)}"
            )
        node.parents = node.parents or [column for column in others if column != weight]
        return list(zip(zip(*(columns[name] for name in (*node.parents, node.name))), columns[weight]))
    labels = [c for c in others if _holds_labels(columns[c])]
    node.parents = node.parents or labels
    keys = list(zip(*(columns[parent] for parent in node.parents)))
    outcomes = [column for column in others if column not in node.parents]
    return [
        ((*(keys[row] if keys else ()), state), cell)
        for state in outcomes
        for row, cell in enumerate(columns[state])
    ]


def _own_states(table: _Given) -> list[State]:
    count = len(table.node.parents)
    return list(dict.fromkeys(as_state(key[count]) for key, _ in table.entries if len(key) == count + 1))


def _numbered_states(table: _Given) -> list[State]:
    """Rows of bare numbers do not name the states, which are then numbered from 0."""
    row = table.entries[0][1] if table.entries else table.array
    shape = _numbers(table.node, row).shape
    return list(range(shape[-1])) if shape else []


def _numbers(node: FileNode, table: Foreign) -> np.ndarray:
    """A copy, of floats; or of Fractions if any number is one."""
    try:
        array = np.array(table)
    except ValueError:
        raise ModelError(f"the rows in the table of {node.name} differ in length") from None
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        array = array.astype(str).astype(np.float64)  # single precision stands for its shortest decimal too
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    for cell in array.ravel().tolist():
        if not _is_number(cell) or cell != cell or abs(cell) > 1e300:
            raise ModelError(f"the table of {node.name} holds {str(cell)[:40]!r}, which is not a probability")
    return np.array([exactly(cell) for cell in array.flat], dtype=object).reshape(array.shape)


def _from_array(network: NetworkBuilder, table: _Given) -> np.ndarray:
    node, array = table.node, _numbers(table.node, table.array)
    sizes = network.parent_sizes(node)
    shape, rows = (*sizes, len(node.states)), (prod(sizes), len(node.states))
    if array.shape not in (shape, rows):
        raise ModelError(
            f"the table of {node.name} has the shape {array.shape}, but needs {shape}",
            hint=f"its axes are {listing([*node.parents, node.name])}, in that order",
        )
    return array


def _from_entries(network: NetworkBuilder, table: _Given) -> np.ndarray:
    node = table.node
    axes = [other.variable(Free()) for other in (*network.parents_of(node), node)]
    width, count = len(node.states), prod(network.parent_sizes(node))
    network.reserve(node, count * width)
    cells: dict[int, Foreign] = {}
    for key, value in table.entries:
        row = [value] if np.ndim(value) == 0 else list(value)
        if len(key) != len(axes) - (np.ndim(value) > 0) or len(row) != (width if np.ndim(value) else 1):
            raise ModelError(
                f"the entry of {node.name} for ({listing(key)}) does not fit its table",
                hint=f"it has the parents ({listing(node.parents)}) and {width} states",
            )
        start = _place(node, axes, key)
        for place, number in enumerate(row, start):
            if place in cells:
                raise ModelError(f"{network.row_name(node, place // width)} is given twice")
            cells[place] = number
    if missing := set(range(count)).difference(place // width for place in cells):
        raise ModelError(f"{network.row_name(node, min(missing))} is missing")
    return _numbers(node, [cells.get(place, 0) for place in range(count * width)])


def _place(node: FileNode, axes: Sequence[Variable], key: tuple[object, ...]) -> int:
    """Where a key's cell, or the first cell of its row, stands in the flat table."""
    place = 0
    try:
        for axis, state in zip(axes, key):
            place = place * len(axis.states) + axis.state_index(as_state(state))
    except QuestionError as error:
        shown = listing(state_label(as_state(state)) for state in key)
        raise ModelError(
            f"the entry of {node.name} for ({shown}): {error.message}", hint=error.hint
        ) from None
    return place * len(node.states) if len(key) < len(axes) else place
