"""Sets and membership. A set that names variables holds their values, and a value that several have counts
once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ponder.core.expressions import Call, Const, Expr, Is, Var, names_in
from ponder.errors import PonderError
from ponder.language.arithmetic import operate
from ponder.language.collections import COLLECTIONS, as_collection, guarded_items, label, listed_items, set_of
from ponder.language.comparisons import as_place, equal, equals_node
from ponder.language.connectives import every, some
from ponder.language.kinds import (
    TEXT,
    as_number,
    as_point,
    kind_of,
    reading_as_number,
    reading_as_truth,
    variable_of,
)
from ponder.language.scope import Handlers, Scope
from ponder.language.syntax import (
    EachNode,
    InNode,
    NameNode,
    RangeNode,
    SetNode,
    SyntaxNode,
    TextNode,
    TupleNode,
)
from ponder.language.values import (
    Cases,
    CellGrid,
    Distinct,
    Item,
    Meaning,
    Truth,
    as_expression,
    brief,
    is_region,
    is_scalar,
    select,
)


def _leaves(nodes: Sequence[SyntaxNode]) -> Iterator[SyntaxNode]:
    for node in nodes:
        yield from _leaves(node.items) if type(node) is TupleNode else (node,)


def _words_with_values(scope: Scope, nodes: Sequence[SyntaxNode], is_counted: bool) -> set[str]:
    """The bare words among the members that stand for values. Every other one is a state."""
    leaves = list(_leaves(nodes))
    names = {node.text: node for node in leaves if type(node) is NameNode and node.text not in scope.bound}
    words = [word for word, node in names.items() if label(scope, node, constants=True) is node.text]
    named = [word for word in words if scope.names_variable(word, is_counted)]
    others = [word for word in words if word not in named]
    texts = [node.text for node in leaves if type(node) is TextNode]
    pi = {"pi"} if others == ["pi"] and not texts and len(leaves) > 1 and not scope.has("pi") else set()
    states = [*(word for word in others if word not in pi), *texts]
    if is_counted and not (states and scope.words == "states"):
        return {*named, *pi}
    if scope.words == "states" or not (named or pi):
        return set()
    values = [scope.variable_value(word) for word in named]
    if None in values:  # it depends on what is being read
        return set()
    known = {
        state for v in values if (variable := variable_of(scope, v)) for state in variable.index_by_label
    }
    are_texts = all(kind_of(scope, value) == TEXT for value in values)
    if not (scope.is_model or are_texts) and any({*words} <= {*v.states} for v in scope.variables.values()):
        return set()
    fits = known.issuperset(states) if scope.is_model or not are_texts else True
    return (
        {*named, *pi}
        if scope.takes_values(named, fits and (are_texts or not states), bool(states))
        else set()
    )


def member_values(
    scope: Scope, nodes: Sequence[SyntaxNode], is_counted: bool = False, constants: bool = True
) -> list[Meaning]:
    """What each member of a set stands for. Where they are only counted, a variable's name is its value."""
    valued = _words_with_values(scope, nodes, is_counted)

    def value(node: SyntaxNode) -> Meaning:
        if type(node) is TupleNode:
            return tuple(map(value, node.items))
        return (
            scope.value(node)
            if type(node) is NameNode and node.text in valued
            else label(scope, node, constants)
        )

    return list(map(value, nodes))


def read_set(scope: Scope, node: SetNode, is_counted: bool = False) -> Meaning:
    pairs: list[Item] = []
    for item, value in zip(node.items, member_values(scope, node.items, is_counted)):
        is_family = (
            type(item) is NameNode
            and item.text not in scope.bound
            and is_counted
            and scope.members(item.text)
        )
        is_many = type(item) in (EachNode, RangeNode) or (is_family and type(value) is tuple)
        pairs += guarded_items(scope, value) if is_many else [(value, True)]
    members = set_of(scope, pairs)
    if type(members) is Distinct:
        _require_one_kind(scope, node, members)
    elif (
        not is_counted
        and len(pairs) == len(node.items)
        and type(members) is tuple
        and len(members) < len(pairs)
    ):
        raise PonderError("this set has a member twice", hint="keep one; a list [1, 1, 2] may repeat")
    return members


def _require_one_kind(scope: Scope, node: SetNode, members: Distinct) -> None:
    """An unknown word among numbers is a typing error, which would otherwise count as one more value."""
    kinds = {kind_of(scope, item) for item in members.items if isinstance(item, Expr)}
    if kinds and TEXT not in kinds:
        for item in node.items:
            if type(item) is NameNode and item.text in members.items:
                raise scope.placed(scope.unknown(item.text), item.at)


def set_of_numbers(scope: Scope, node: SetNode) -> Meaning:
    """A set in which no word is a state, and where a family or a list stands for its members."""
    pairs: list[Item] = []
    for value in map(scope.value, node.items):
        pairs += (
            listed_items(scope, as_collection(scope, value))
            if type(value) in COLLECTIONS
            else [(value, True)]
        )
    return set_of(scope, pairs)


def size_of(scope: Scope, members: Distinct) -> Expr | None:
    """The number of different values as one operation, where the members are alike and have listed values."""
    items = members.items
    if any(guard is not True for guard in members.guards) or not all(map(is_scalar, items)):
        return None
    if not all(scope.variables[name].states for name in names_in(*map(as_expression, items))):
        return None
    variables = [variable_of(scope, item) for item in items]
    if all(variables) and len({variable.states for variable in variables if variable}) == 1:
        return Call("size", items)
    for reading in (reading_as_truth, reading_as_number):
        readings = [reading(scope, item) for item in items]
        if all(each is not None for each in readings) and not any(v and v.levels for v in variables):
            return Call("size", tuple(map(as_expression, readings)))
    return None


def _read_membership(scope: Scope, node: InNode) -> Truth:
    subject, among = scope.value(node.left), node.right
    if type(subject) is not Var:
        scope.weigh(subject)
    is_real = type(subject) is Var and scope.variables[subject.name].kind == "real"
    if is_real and type(among) is TupleNode and len(among.items) == 2:
        low, high = (brief(scope.value(end)) for end in among.items)
        hint = f"for an interval write {low} <= {brief(subject)} <= {high}"
        raise PonderError(f"{brief(subject)} is continuous, and this is a list of two values", hint=hint)
    if not isinstance(among, (SetNode, TupleNode)) or {EachNode, RangeNode} & set(map(type, among.items)):
        return _member(scope, subject, scope.value(among))
    return _any_of(subject, [equals_node(scope, subject, item) for item in among.items])


def _member(scope: Scope, subject: Meaning, among: Meaning) -> Truth:
    if type(among) is Cases:
        return select(among.subject, among.keys, tuple(_member(scope, subject, o) for o in among.options))
    if is_region(among):
        return operate("inside", as_place(as_point(scope, subject)), among)
    if type(among) is CellGrid and type(subject) is tuple and not any(isinstance(i, Expr) for i in subject):
        return subject in among
    if type(among) is range and not isinstance(subject, Expr):
        return type(as_number(scope, subject)) is int and subject in among
    if type(among) is range and type(subject) is Var and scope.variables[subject.name].kind == "real":
        hint = f"for an interval write {among.start} <= {brief(subject)} <= {among.stop - 1}"
        raise PonderError(f"{brief(subject)} is continuous, and a range holds whole numbers only", hint=hint)
    items = listed_items(scope, as_collection(scope, among))
    if type(among) is range and (variable := variable_of(scope, subject)) and variable.numbers:
        inside = [n == int(n) and int(n) in among for n in variable.numbers]
        return Is(variable.name, tuple(state for state, kept in zip(variable.states, inside) if kept))
    return _any_of(subject, [every((guard, equal(scope, subject, item))) for item, guard in items])


def _any_of(subject: Meaning, tests: list[Truth]) -> Truth:
    """Tests of one subject against constants become one test."""
    if not isinstance(subject, Expr):
        return some(tests)
    states = [test.states[0] for test in tests if type(test) is Is]
    others = [test.args for test in tests if type(test) is Call and test.op == "="]
    constants = [args[1] for args in others if args[0] == subject and type(args[1]) is Const]
    if len(states) + len(constants) < len(tests) or len(tests) < 2:
        return some(tests)
    if type(subject) is Var and states:
        return Is(subject.name, tuple(dict.fromkeys(states)))
    return some(tests) if states else Call("in", (subject, *constants))


HANDLERS: Handlers = {SetNode: read_set, InNode: _read_membership}
