"""The tree that the parser builds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(slots=True, eq=False, repr=False)
class SyntaxNode:
    """`at` is the index of the token that an error should point at. A node is equal only to itself."""

    at: int


@dataclass(slots=True, eq=False, repr=False)
class LeafNode(SyntaxNode):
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
class ConstantNode(SyntaxNode):
    """A value that is already known, such as `true`."""

    value: object


@dataclass(slots=True, eq=False, repr=False)
class UnaryNode(SyntaxNode):
    operand: SyntaxNode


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
class BinaryNode(SyntaxNode):
    sign: str
    left: SyntaxNode
    right: SyntaxNode


class ComparisonNode(BinaryNode):
    """`a = b`, `a < b` and the like."""


class InNode(BinaryNode):
    """`a in b`"""


class ConnectiveNode(BinaryNode):
    """`a implies b`, `a iff b` or `a xor b`"""


class SupposingNode(BinaryNode):
    """`a supposing b`"""


class RangeNode(BinaryNode):
    """`a..b`"""


class PowerNode(BinaryNode):
    """`a ^ b`"""


@dataclass(slots=True, eq=False, repr=False)
class JunctionNode(SyntaxNode):
    """A run of `and`, or of `or`."""

    sign: str
    parts: list[SyntaxNode]


@dataclass(slots=True, eq=False, repr=False)
class ArithmeticNode(SyntaxNode):
    """A run of `+` and `-`, or of `*`, `/` and `%`. The first term has the sign `+` or `*`."""

    terms: list[tuple[str, SyntaxNode]]


@dataclass(slots=True, eq=False, repr=False)
class TupleNode(SyntaxNode):
    items: list[SyntaxNode]


@dataclass(slots=True, eq=False, repr=False)
class SetNode(SyntaxNode):
    items: list[SyntaxNode]


@dataclass(slots=True, eq=False, repr=False)
class MapNode(SyntaxNode):
    entries: list[tuple[SyntaxNode, SyntaxNode]]


@dataclass(slots=True, eq=False, repr=False)
class Clause(SyntaxNode):
    """`for names in operand`, or `if operand` if it has no names."""

    names: list[str]
    operand: SyntaxNode


@dataclass(slots=True, eq=False, repr=False)
class EachNode(SyntaxNode):
    """`body for ...`"""

    body: SyntaxNode
    clauses: list[Clause]


@dataclass(slots=True, eq=False, repr=False)
class MapEachNode(EachNode):
    """`{key: body for ...}`"""

    key: SyntaxNode


@dataclass(slots=True, eq=False, repr=False)
class IfNode(SyntaxNode):
    condition: SyntaxNode
    then: SyntaxNode
    otherwise: SyntaxNode


@dataclass(slots=True, eq=False, repr=False)
class DirectionNode(SyntaxNode):
    """`left toward vector of right`, or `left east of right`."""

    vector: SyntaxNode
    left: SyntaxNode
    right: SyntaxNode


@dataclass(slots=True, eq=False, repr=False)
class CallNode(SyntaxNode):
    function: str
    arguments: list[SyntaxNode]
    named: dict[str, SyntaxNode]


@dataclass(slots=True, eq=False, repr=False)
class IndexNode(SyntaxNode):
    base: SyntaxNode
    indices: list[SyntaxNode]


def children(part: object) -> list[SyntaxNode]:
    """The nodes directly below a node, or within a list or a dict of them."""
    if isinstance(part, SyntaxNode):
        part = [] if type(part) is ConstantNode else [getattr(part, field) for field in part.__match_args__]
    inside = part.values() if type(part) is dict else part if isinstance(part, (list, tuple)) else ()
    return [node for item in inside for node in ([item] if isinstance(item, SyntaxNode) else children(item))]


def nodes_within(nodes: list[SyntaxNode]) -> Iterator[SyntaxNode]:
    stack = list(nodes)
    while stack:
        yield (node := stack.pop())
        stack += children(node)
