"""Comparisons and directions."""

from __future__ import annotations

import math
from itertools import pairwise

from ponder.core.expressions import (
    MIRRORED,
    OPERATIONS,
    Call,
    Expr,
    Is,
    Number,
    Real,
    Var,
    negate,
    show_name,
    show_value,
)
from ponder.core.model import Free, Variable, exactly, truth_of
from ponder.errors import PonderError, listing
from ponder.language import kinds
from ponder.language.arithmetic import gather, operate
from ponder.language.connectives import every, opposite
from ponder.language.kinds import as_number, as_point, kind_of, read, truth, variable_of
from ponder.language.possible import possible_values
from ponder.language.scope import Handlers, Scope
from ponder.language.steps import is_inf
from ponder.language.syntax import (
    ArithmeticNode,
    AxisNode,
    ComparisonNode,
    DirectionNode,
    IndexNode,
    JunctionNode,
    NameNode,
    NumberNode,
    QuotedNode,
    SyntaxNode,
    TextNode,
)
from ponder.language.values import (
    NUMBERS,
    SCALARS,
    Meaning,
    Quantity,
    Truth,
    as_key,
    brief,
    cell_named,
    select,
)

_NAMING = (QuotedNode, IndexNode)


def observed(scope: Scope, node: SyntaxNode) -> Truth:
    """A finding. Here alone `x = 3.5` stands for the bin that holds the number, since a model in bins gives
    no probability to one number."""
    if type(node) is JunctionNode and node.sign == "and" and any(_bin_read(scope, p) for p in node.parts):
        return every(observed(scope, part) for part in node.parts)
    return _bin_read(scope, node) or truth(scope, node)


def _bin_read(scope: Scope, node: SyntaxNode) -> Is | None:
    if type(node) is not ComparisonNode or node.sign != "=":
        return None
    if type(node.left) is NameNode and (plain := scope.variables.get(node.left.text)) and not plain.bins:
        return None
    subject = scope.find(node.left.text) if type(node.left) is NameNode else None
    variable = variable_of(scope, scope.value(node.left) if type(node.left) in _NAMING else subject)
    if not variable or not variable.bins:
        return None
    with scope.pointing_at(node.right):
        value = _compared_value(scope, Var(variable.name), node.right)
        is_number = type(value) in NUMBERS
        return Is(variable.name, (variable.states[variable.state_index(value)],)) if is_number else None


def _read_comparison(scope: Scope, node: ComparisonNode) -> Truth:
    sign, left, right = node.sign, node.left, node.right
    if scope.endless and is_inf(scope, right) and kind_of(scope, time := scope.value(left)) == kinds.NUMBER:
        return operate(sign, time, math.inf)
    if sign not in ("=", "!="):
        return _order(scope, sign, scope.value(left), scope.value(right))
    variable = scope.variables.get(left.text) if type(left) is NameNode and not scope.bound else None
    label = right.text if isinstance(right, (NameNode, TextNode, NumberNode)) else None
    if variable and label in variable.index_by_label:
        holds: Truth = Is(variable.name, (variable.states[variable.index_by_label[label]],))
    else:
        holds = _equality(scope, left, right)
    if sign == "=":
        return holds
    return Call("!=", holds.args) if type(holds) is Call and holds.op == "=" else opposite(holds)


def _equality(scope: Scope, left: SyntaxNode, right: SyntaxNode) -> Truth:
    if type(left) is NameNode and type(right) is NameNode and not scope.knows(left.text):
        other = variable_of(scope, scope.find(right.text))
        if other and left.text in other.states:
            left, right = right, left
    return equals_node(scope, scope.value(left), right)


def equals_node(scope: Scope, subject: Meaning, node: SyntaxNode) -> Truth:
    try:
        return equal(scope, subject, _compared_value(scope, subject, node))
    except PonderError as error:
        raise scope.placed(error, node.at) from None


def _listed(scope: Scope, subject: object) -> Variable | None:
    """The subject as a variable with listed states, which for an expression are the texts it may be."""
    if variable := variable_of(scope, subject):
        return variable
    if isinstance(subject, Expr) and kind_of(scope, subject) in (kinds.TEXT, kinds.TRUTH):
        return Variable(brief(subject), possible_values(scope, subject) or (), Free())
    return None


def _compared_value(scope: Scope, subject: Meaning, node: SyntaxNode) -> Meaning:
    """What follows `subject =`, where a word means a state rather than a variable of the same name."""
    if not isinstance(node, (NameNode, NumberNode)) or node.text in scope.bound:
        return _computed_value(scope, subject, node)
    word = node.text
    if type(subject) is str and type(node) is NameNode:
        is_text = scope.has(word) and kind_of(scope, scope.exact(word)) == kinds.TEXT
        return scope.value(node) if is_text and word != subject else word
    variable = _listed(scope, subject)
    if variable is None:
        return scope.value(node)
    if word in variable.index_by_label:
        return variable.states[variable.index_by_label[word]]
    if type(node) is NumberNode:
        return scope.value(node)
    index = variable.find_state(word)
    if index is None:
        return scope.value(node) if scope.knows(word) or (word == "pi" and variable.numbers) else word
    if scope.has(word) and kind_of(scope, scope.exact(word)) == kind_of(scope, subject):
        return scope.value(node)
    return variable.states[index]


def _computed_value(scope: Scope, subject: Meaning, node: SyntaxNode) -> Meaning:
    try:
        return scope.value(node)
    except PonderError as error:
        variable = variable_of(scope, subject)
        if variable and type(node) is ArithmeticNode and kind_of(scope, subject) == kinds.TEXT:
            error.hint = (
                f"a state with signs goes in double quotes: {listing(map(show_value, variable.states))}"
            )
        raise


def equal(scope: Scope, left: Meaning, right: Meaning) -> Truth:
    if not isinstance(left, Expr) and isinstance(right, Expr):
        left, right = right, left
    pair = {kind_of(scope, left), kind_of(scope, right)}
    known = _listed(scope, left) if scope.is_survey and type(right) is str else None
    if known and known.find_state(right) is None:  # a later round may find it
        return False
    if type(right) is tuple and (variable := variable_of(scope, left)) and cell_named(variable.states[0]):
        label = show_value(as_key(right))
        return label in variable.index_by_label and Is(variable.name, (label,))
    if type(right) in SCALARS and (variable := variable_of(scope, left)):
        if type(right) in NUMBERS and variable.bins and not (variable.numbers and right in variable.states):
            name, state = show_name(variable.name), variable.states[variable.state_index(right)]
            raise PonderError(
                f"{name} is in bins, so a single number can only be observed",
                hint=f"for the whole bin that holds {brief(right)}, write {name} = {show_value(state)}",
            )
        if pair == {kinds.NUMBER} and right not in variable.states:
            return operate("=", left, right)
        return Is(variable.name, (variable.states[variable.state_index(right)],))
    if type(left) is tuple and type(right) is tuple and len(left) == len(right):
        return every(equal(scope, *parts) for parts in zip(left, right))
    if type(right) in (str, bool) and (listed := _listed(scope, left)) and listed.states:
        state = listed.states[listed.state_index(right)]
        return operate("=", left, state) if type(state) is not bool else left if state else negate(left)
    if pair == {kinds.POINT}:
        points = as_point(scope, left), as_point(scope, right)
        return operate("=", *(map(as_place, points) if isinstance(left, Expr) else points))
    return operate("=", *_comparable(scope, left, right, pair))


def as_place(point: Meaning) -> Meaning:
    """A place in a region is rounded as the region's corners are."""
    if type(point) is not tuple:
        return point
    return tuple(float(part.decimal()) if type(part) is Real else part for part in point)


def _comparable(scope: Scope, left: Meaning, right: Meaning, pair: set[str]) -> tuple[Meaning, Meaning]:
    has_levels = all((variable := variable_of(scope, side)) and variable.levels for side in (left, right))
    for reading in (kinds.reading_as_truth, kinds.reading_as_number)[: 2 - has_levels]:
        one, other = reading(scope, left), reading(scope, right)
        if one is not None and other is not None:
            return one, other
    if pair <= {kinds.TEXT, kinds.MIXED} or pair == {kinds.MIXED, kinds.NUMBER}:
        values = [possible_values(scope, side) for side in (left, right) if isinstance(side, Expr)]
        if len(values) == 2 and values[0] and values[1] and not set(values[0]) & set(values[1]):
            hint = "compare each with one of its own states"
            raise PonderError(f"{brief(left)} and {brief(right)} have no state in common", hint=hint)
        return left, right
    if pair == {kinds.TEXT, kinds.TRUTH} and not isinstance(left, Expr):
        one, other = truth_of(left), truth_of(right)
        if one is not None and other is not None:
            return one, other
    raise PonderError(
        f"{brief(left)} is {kind_of(scope, left)} and {brief(right)} is {kind_of(scope, right)}",
        hint="numbers, texts, propositions and points can each be compared only with their own kind",
    )


def _order(scope: Scope, sign: str, left: Meaning, right: Meaning) -> Truth:
    if type(left) in NUMBERS and type(right) is Var:
        return _order(scope, MIRRORED[sign], right, left)
    variable = variable_of(scope, left)
    if variable and type(right) in NUMBERS:
        if variable.bins:
            return _bins_beyond(variable, [each[:2] for each in variable.bins.intervals], sign, right)
        if variable.levels and len(variable.levels) == len(variable.states) + 1:
            return _bins_beyond(variable, list(pairwise(variable.levels)), sign, right)
    return operate(sign, as_number(scope, left), as_number(scope, right))


def _bins_beyond(variable: Variable, ranges: list[tuple[float, float]], sign: str, threshold: Number) -> Expr:
    """The bins on one side of a threshold. A file does not say how a bin's weight lies within it."""
    bins = [[edge if abs(edge) == float("inf") else exactly(edge) for edge in ends] for ends in ranges]
    edges = dict.fromkeys(edge for ends in bins for edge in ends)
    states = []
    for state, ends in zip(variable.states, bins):
        low, high = sorted(ends)
        if low < threshold < high:
            raise PonderError(
                f"{brief(threshold)} lies inside the bin {show_value(state)} of {show_name(variable.name)}",
                hint=f"compare with an edge: {listing(map(show_value, edges))}",
            )
        if OPERATIONS[sign](low if low == high else low if low < threshold else high, threshold):
            states.append(state)
    return Is(variable.name, tuple(states))


def coordinate(point: Meaning, axis: str) -> Quantity:
    return point["xy".index(axis)] if type(point) is tuple else Call(axis, (point,))


def _read_axis(scope: Scope, node: AxisNode) -> Quantity:
    subject = scope.value(node.operand)
    variable = variable_of(scope, subject)
    cells = [cell_named(state) for state in variable.states] if variable else ()
    if variable and all(cells):
        return select(subject, variable.states, tuple(coordinate(cell, node.axis) for cell in cells))
    return coordinate(as_point(scope, subject), node.axis)


def _read_direction(scope: Scope, node: DirectionNode) -> Truth:
    vector, one, other = (read(scope, part, as_point) for part in (node.vector, node.left, node.right))
    if isinstance(vector, Expr) or not any(vector):
        raise PonderError("a direction is two fixed numbers, not both 0", hint="write: toward (2, 1) of")
    if not all(vector):
        axis = "x" if vector[0] else "y"
        return operate(">" if sum(vector) > 0 else "<", coordinate(one, axis), coordinate(other, axis))
    return operate(">", _along(vector, one), _along(vector, other))


def _along(vector: tuple[Number, Number], point: Meaning) -> Quantity:
    parts = [(weight, coordinate(point, axis)) for weight, axis in zip(vector, "xy")]
    return gather("+", [part if weight == 1 else operate("*", weight, part) for weight, part in parts])


HANDLERS: Handlers = {ComparisonNode: _read_comparison, DirectionNode: _read_direction, AxisNode: _read_axis}
