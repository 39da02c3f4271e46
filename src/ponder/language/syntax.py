"""The tree that the parser builds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """`at` is the index of the token that an error should point at. A node is equal only to itself."""

    at: int


@dataclass(slots=True, eq=False, repr=False)
class LeafNode(Node):
    text: str


class NameNode(LeafNode):
    """A bare word, which may be a name or a state."""


class QuotedNode(LeafNode):
    """A name in backticks."""


class TextNode(LeafNode):
    """A text in quotes."""


class NumberNode(LeafNode):
    """A number, as it was written."""


class RowNode(LeafNode):
    """`[0.9, 0.1]` in a table, which is a single token."""


@dataclass(slots=True, eq=False, repr=False)
class ConstantNode(Node):
    """A value that is already known, such as `true`."""

    value: object


@dataclass(slots=True, eq=False, repr=False)
class UnaryNode(Node):
    operand: Node


class NotNode(UnaryNode):
    """`not a`"""


class MinusNode(UnaryNode):
    """`-a`"""


class PercentNode(UnaryNode):
    """`10%`"""


class GroupNode(UnaryNode):
    """`(a)`, which is kept only around a bare name."""


@dataclass(slots=True, eq=False, repr=False)
class AxisNode(UnaryNode):
    """`a.x` or `a.y`"""

    axis: str


@dataclass(slots=True, eq=False, repr=False)
class BinaryNode(Node):
    sign: str
    left: Node
    right: Node


class ComparisonNode(BinaryNode):
    """`a = b`, `a < b` and the like."""


class InNode(BinaryNode):
    """`a in b`"""


class ConnectiveNode(BinaryNode):
    """`a implies b`, `a iff b` or `a xor b`"""


class RangeNode(BinaryNode):
    """`a..b`"""


class PowerNode(BinaryNode):
    """`a ^ b`"""


@dataclass(slots=True, eq=False, repr=False)
class JunctionNode(Node):
    """A run of `and`, or of `or`."""

    sign: str
    parts: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class ArithmeticNode(Node):
    """A run of `+` and `-`, or of `*`, `/` and `%`. The first term has the sign `+` or `*`."""

    terms: list[tuple[str, Node]]


@dataclass(slots=True, eq=False, repr=False)
class TupleNode(Node):
    items: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class SetNode(Node):
    items: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class MapNode(Node):
    entries: list[tuple[Node, Node]]


@dataclass(slots=True, eq=False, repr=False)
class Clause(Node):
    """`for names in operand`, or `if operand` if it has no names."""

    names: list[str]
    operand: Node


@dataclass(slots=True, eq=False, repr=False)
class EachNode(Node):
    """`body for ...`"""

    body: Node
    clauses: list[Clause]


@dataclass(slots=True, eq=False, repr=False)
class MapEachNode(EachNode):
    """`{key: body for ...}`"""

    key: Node


@dataclass(slots=True, eq=False, repr=False)
class IfNode(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(slots=True, eq=False, repr=False)
class DirectionNode(Node):
    """`left toward vector of right`, or `left east of right`."""

    vector: Node
    left: Node
    right: Node


@dataclass(slots=True, eq=False, repr=False)
class CallNode(Node):
    function: str
    arguments: list[Node]
    named: dict[str, Node]


@dataclass(slots=True, eq=False, repr=False)
class IndexNode(Node):
    base: Node
    indices: list[Node]


def children(part: object) -> list[Node]:
    """The nodes directly below a node, or within a list or a dict of them."""
    if isinstance(part, Node):
        part = [] if type(part) is ConstantNode else [getattr(part, field) for field in part.__match_args__]
    inside = part.values() if type(part) is dict else part if isinstance(part, (list, tuple)) else ()
    return [node for item in inside for node in ([item] if isinstance(item, Node) else children(item))]
