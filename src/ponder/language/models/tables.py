"""Tables written out in full, with rows keyed by state: conditional, joint, payoffs and potentials."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import TypeVar

import numpy as np

from ponder.core.expressions import TRUTHS, Is, Number, Real, State
from ponder.core.model import Free, Joint, Table, Variable, exactly
from ponder.core.numbers.decimals import as_weight
from ponder.errors import PonderError, listing
from ponder.language.calls import arguments, flag
from ponder.language.collections import as_collection, guarded_items, label
from ponder.language.kinds import fixed_weight, mismatch, read, variable_of
from ponder.language.models.distributions import (
    TOLERANCE,
    as_state,
    as_weights,
    check_weights,
    checked_states,
    normalised,
)
from ponder.language.scope import Scope
from ponder.language.syntax import (
    CallNode,
    ConstantNode,
    MapNode,
    MinusNode,
    NameNode,
    NotNode,
    RowNode,
    SyntaxNode,
    TextNode,
    TupleNode,
)
from ponder.language.values import Meaning, brief

_Row = TypeVar("_Row")

_PLAIN_DIGITS = 15
_LARGEST_FLOAT = sys.float_info.max


def as_states(scope: Scope, value: Meaning) -> tuple[State, ...]:
    items = list(guarded_items(scope, as_collection(scope, value)))
    if any(guard is not True for _, guard in items):
        raise PonderError("a list of states cannot depend on a variable", hint="list them all")
    return checked_states([item for item, _ in items])


def read_states(scope: Scope, node: SyntaxNode) -> tuple[State, ...]:
    with scope.listing_states():
        return read(scope, node, as_states)


def as_variables(scope: Scope, value: Meaning) -> list[Variable]:
    """One variable with listed states, or a list of them."""
    if type(value) is tuple:
        return [variable for part in value for variable in as_variables(scope, part)]
    variable = variable_of(scope, value)
    if variable is None:
        raise mismatch(
            scope, value, "a variable with listed states", "define it first with :=, and name it here"
        )
    return [variable]


def _given(scope: Scope, found: dict[str, SyntaxNode]) -> list[Variable]:
    given = read(scope, found["given"], as_variables) if "given" in found else []
    if len(set(given)) < len(given):
        raise scope.source.error("a variable is listed twice", found["given"].at, "keep one")
    return given


def _keyed(
    scope: Scope, given: list[Variable], rows: SyntaxNode
) -> Iterator[tuple[tuple[int, ...], SyntaxNode]]:
    """Each row of a map, with the indices of the states in its key."""
    if not given:
        yield (), rows
        return
    entries = rows.entries if type(rows) is MapNode else _computed_rows(scope, rows)
    for key, row in entries:
        parts = key.items if type(key) is TupleNode else (key,)
        if len(parts) != len(given):
            hint = f"it has a state for each of {listing(variable.name for variable in given)}"
            raise scope.source.error(f"this key needs {len(given)} parts, not {len(parts)}", key.at, hint)
        yield tuple(map(_state_index, [scope] * len(parts), given, parts)), row


def _computed_rows(scope: Scope, rows: SyntaxNode) -> list[tuple[SyntaxNode, SyntaxNode]]:
    entries, at = scope.value(rows), rows.at
    if type(entries) is not dict:
        raise scope.placed(
            mismatch(scope, entries, "a map of rows", "write: {(yes, no): [0.9, 0.1], ...}"), at
        )
    keys = ([ConstantNode(at, part) for part in (key if type(key) is tuple else (key,))] for key in entries)
    return [(TupleNode(at, [*parts]), ConstantNode(at, row)) for parts, row in zip(keys, entries.values())]


def _state_index(scope: Scope, variable: Variable, node: SyntaxNode) -> int:
    if isinstance(node, (NameNode, TextNode)) and not scope.bound and node.text in variable.index_by_label:
        return variable.index_by_label[node.text]
    try:
        return variable.state_index(as_state(label(scope, node)))
    except PonderError as error:
        raise scope.placed(error, node.at) from None


def every_row(
    scope: Scope, owner: str, given: list[Variable], rows: SyntaxNode, cells: Callable[[SyntaxNode], _Row]
) -> list[_Row]:
    """The rows in standard order, the last variable's state changing fastest."""

    def described(key: tuple[int, ...]) -> str:
        return ", ".join(brief(Is(variable.name, (variable.states[i],))) for variable, i in zip(given, key))

    found: dict[tuple[int, ...], _Row] = {}
    for key, row in _keyed(scope, given, rows):
        try:
            if key in found:
                raise PonderError("this row appears twice", hint="keep one")
            found[key] = cells(row)
        except PonderError as error:
            error.message = f"{owner}{f' given {described(key)}' if key else ''}: {error.message}"
            raise scope.placed(error, row.at) from None
    ordered = []
    for key in product(*(range(len(variable.states)) for variable in given)):
        if key not in found:
            raise scope.source.error(f"{owner} has no row for {described(key)}", rows.at, "add that row")
        ordered.append(found[key])
    return ordered


def _as_floats(token: str) -> list[Number] | None:
    """A row's numbers as floats, if each float stands for exactly the decimal that was written."""
    texts = token[1:-1].split(",")
    floats: list[Number] = list(map(float, texts))
    if "e" not in token and max(map(len, texts)) <= _PLAIN_DIGITS:
        return floats
    is_exact = all(
        repr(number) == text.strip() or text.strip() in "01" for number, text in zip(floats, texts)
    )
    return floats if is_exact else None


def probabilities(scope: Scope, states: Sequence[State], row: SyntaxNode, normalise: bool) -> list[Number]:
    """A list with a number for each state in order, or a map from state to number."""
    numbers: list[Number] | None = _as_floats(row.text) if type(row) is RowNode else None
    if numbers and len(numbers) == len(states) and -TOLERANCE <= sum(numbers) - 1 <= TOLERANCE:
        return numbers
    numbers = numbers or _computed_numbers(scope, states, row)
    if len(numbers) != len(states):
        hint = scope.source.comma_hint(row.at, f"the states are {listing(map(brief, states))}")
        raise PonderError(f"the row has {len(numbers)} numbers for {len(states)} states", hint=hint)
    check_weights(states, numbers, normalise)
    return numbers


def _computed_numbers(scope: Scope, states: Sequence[State], row: SyntaxNode) -> list[Number]:
    written = scope.value(row)
    if type(written) is dict:
        variable = Variable("it", tuple(states), Free())
        by_index = {variable.state_index(as_state(key)): number for key, number in written.items()}
        written = tuple(by_index.get(index, 0) for index in range(len(states)))
    if type(written) is not tuple:
        raise mismatch(scope, written, "a list of probabilities", "write: [0.9, 0.1]")
    return [fixed_weight(scope, number) for number in written]


def as_array(rows: Sequence[Sequence[Number]], shape: Sequence[int]) -> np.ndarray:
    """Floats where every row was read as floats, and else exact numbers."""
    if all(type(row[0]) is float for row in rows):
        return np.array(rows).reshape(shape)
    if any(Real in map(type, row) for row in rows):
        rows = [list(normalised(list(map(as_weight, row)))) for row in rows]
    return as_weights([cell for row in rows for cell in row]).reshape(shape)


def conditional(scope: Scope, name: str, call: CallNode) -> Variable:
    found = arguments(scope, call, "states", "rows", optional=["given", "normalise"])
    states, given = read_states(scope, found["states"]), _given(scope, found)
    normalise = flag(scope, found, "normalise")
    rows = every_row(
        scope, name, given, found["rows"], lambda row: probabilities(scope, states, row, normalise)
    )
    weights = as_array(rows, [*(len(variable.states) for variable in given), len(states)])
    cpd = Table(tuple(variable.name for variable in given), weights)
    return Variable(name, states, cpd)


def free(scope: Scope, name: str, call: CallNode) -> Variable:
    return Variable(name, read_states(scope, arguments(scope, call, "states")["states"]), Free())


def _with_truths(names: Sequence[str], rows: SyntaxNode) -> SyntaxNode:
    """Keys that name the variables, as textbooks write them: `(cavity, not catch)` becomes `(true,
    false)`."""
    if type(rows) is not MapNode:
        return rows
    keys = [key.items if type(key) is TupleNode else [key] for key, _ in rows.entries]

    def stated(part: SyntaxNode, name: str) -> bool | None:
        word = part.operand if type(part) is NotNode else part
        return word is part if type(word) is NameNode and word.text.casefold() == name.casefold() else None

    negates = any(stated(part, name) is False for key in keys for part, name in zip(key, names))
    if not negates or any(len(key) != len(names) for key in keys):
        return rows

    def plain(part: SyntaxNode, name: str) -> SyntaxNode:
        truth = stated(part, name)
        return part if truth is None else ConstantNode(part.at, truth)

    written = [list(map(plain, key, names)) for key in keys]
    plain_keys = [parts[0] if len(parts) == 1 else TupleNode(parts[0].at, parts) for parts in written]
    return MapNode(rows.at, [(key, weight) for key, (_, weight) in zip(plain_keys, rows.entries)])


def joint(scope: Scope, names: Sequence[str], call: CallNode) -> list[Variable]:
    found = arguments(scope, call, "rows", optional=["states", "normalise"])
    entries = scope.value(_with_truths(names, found["rows"]))
    if type(entries) is not dict:
        raise mismatch(scope, entries, "a map of rows", "write: a, b ~ table({(true, false): 0.3, ...})")
    keys = [key if type(key) is tuple and len(names) > 1 else (key,) for key in entries]
    for key in keys:
        if len(key) != len(names):
            hint = f"each key has a state for each of {listing(names)}"
            raise PonderError(f"the key {brief(key)} needs {len(names)} parts", hint=hint)
    weights = [fixed_weight(scope, weight) for weight in entries.values()]
    check_weights(list(entries), weights, flag(scope, found, "normalise"))
    with scope.listing_states():
        columns = (
            scope.value(found["states"]) if "states" in found else tuple(map(_column_states, zip(*keys)))
        )
    if type(columns) is not tuple or len(columns) != len(names):
        raise PonderError(f"states needs {len(names)} sets", hint="write: states: [{a, b}, {c, d}]")
    drafts = [Variable(name, as_states(scope, column), Free()) for name, column in zip(names, columns)]
    rows = [tuple(draft.state_index(as_state(part)) for draft, part in zip(drafts, key)) for key in keys]
    if len(set(rows)) < len(rows):
        raise PonderError("two keys name the same states", hint="keep one row for each combination")
    cpd = Joint(tuple(names), np.array(rows), as_array([weights], (-1,)))
    return [Variable(draft.name, draft.states, cpd) for draft in drafts]


def _column_states(column: tuple[Meaning, ...]) -> tuple[Meaning, ...]:
    return TRUTHS if all(type(state) is bool for state in column) else tuple(dict.fromkeys(column))


def extended_number(scope: Scope, node: SyntaxNode) -> Number:
    """A fixed number, `inf` or `-inf`."""
    sign, bare = (-1, node.operand) if type(node) is MinusNode else (1, node)
    if type(bare) is NameNode and bare.text == "inf":
        return sign * math.inf
    return read(scope, node, fixed_weight)


def valued_table(
    scope: Scope, owner: str, call: CallNode, least: float
) -> tuple[tuple[str, ...], np.ndarray]:
    """`table(given: [...], rows: {key: number})`: the names, and an array with an axis for each."""

    def cell(node: SyntaxNode) -> Number:
        number = extended_number(scope, node)
        if not least <= number < math.inf:
            hint = "a weight is finite and 0 or more; a payoff is finite or -inf"
            raise PonderError(f"{brief(number)} is not allowed in this table", hint=hint)
        return number

    found = arguments(scope, call, "rows", optional=["given"])
    given = _given(scope, found)
    cells = every_row(scope, owner, given, found["rows"], cell)
    is_plain = all(
        type(cell) is float
        or (
            isinstance(cell, (int, Fraction))
            and -_LARGEST_FLOAT <= cell <= _LARGEST_FLOAT
            and exactly(float(cell)) == cell
        )
        for cell in cells
    )
    values = np.array(cells, dtype=float if is_plain else object)
    return tuple(variable.name for variable in given), values.reshape([len(v.states) for v in given])
