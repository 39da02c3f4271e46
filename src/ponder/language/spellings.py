"""How things were typed: the text that a syntax node was read from, and the numbers in a text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ponder.core.expressions import Const, show
from ponder.core.numbers import numerals
from ponder.core.numbers.numerals import Written
from ponder.errors import PonderError
from ponder.language import parser, syntax
from ponder.language.lexer import CLOSERS, Source
from ponder.language.syntax import SyntaxNode
from ponder.language.values import SCALARS, Meaning

_BINDINGS = {
    parser.IMPLIES: numerals.IMPLIES,
    parser.OR: numerals.OR,
    parser.AND: numerals.AND,
    parser.COMPARISON: numerals.COMPARISON,
    parser.SUM: numerals.SUM,
    parser.PRODUCT: numerals.PRODUCT,
    parser.POWER: numerals.POWER,
}
_ATOMS = (syntax.CallNode, syntax.IndexNode, syntax.AxisNode, syntax.LeafNode, syntax.GroupNode)
_SPACED = (syntax.ComparisonNode, syntax.InNode, syntax.ConnectiveNode, syntax.JunctionNode)
_SIGNS = {t: sign for t, (_, sign) in parser.INFIX.items() if not t.isalpha()} | {"∉": "not in"}
_SIGNS |= dict.fromkeys(parser.NEGATIONS, "not")
LONGEST_SEARCHED = 20_000  # characters
_is_decimal = re.compile(r"[0-9]{0,9}\.[0-9]{1,12}%?|[0-9]{1,9}%|[0-9.]{1,9}e-[0-9]{1,2}").fullmatch
_is_fraction = re.compile(r"[0-9]{1,9}/[1-9][0-9]{0,8}").fullmatch
_WORDS = frozenset({"and", "or", "not", "in", "not in", "implies", "iff", "xor"})


def spelling_of(source: Source, node: SyntaxNode, bound: Mapping[str, Meaning]) -> Written | None:
    """The node as it was typed, with the values of the loops around it put in.

    Each operator gets its usual sign. There is no spelling if a loop's value cannot be written.
    """
    nodes = list(_descendants(node))
    texts = {at: _SIGNS.get(source.tokens[at], source.tokens[at]) for at in _span(source.tokens, nodes)}
    if not _reads_as(" ".join(source.tokens[at] for at in texts), nodes) or not _put_in(texts, nodes, bound):
        return None
    spaced = {each.at for each in nodes if isinstance(each, _SPACED)}
    spaced |= {at for at, text in texts.items() if text in _WORDS}
    pieces, before = [], None
    for at, text in texts.items():
        if before is not None and texts[before] not in CLOSERS and text not in (*CLOSERS.values(), ","):
            pieces.append(" " * (at in spaced or before in spaced or source.follows_space(at)))
        pieces.append(text)
        before = at
    return "".join(pieces), _binding(source, node)


def typed_numbers(text: str) -> Iterator[str]:
    """The decimals, percentages and fractions near the start of a model or a question: 0.25, 9.6%, 12/51."""
    tokens = Source(text[:LONGEST_SEARCHED], PonderError).tokens
    for before, token, sign, after, beyond in zip(["", *tokens], tokens, tokens[1:], tokens[2:], tokens[3:]):
        if token.startswith("["):
            yield from filter(_is_decimal, map(str.strip, token[1:-1].split(",")))
        elif _is_decimal(token):
            yield token
        elif (
            sign == "/" and _is_fraction(fraction := f"{token}/{after}") and {before, beyond}.isdisjoint("/^")
        ):
            yield fraction


def is_chain(source: Source, node: syntax.JunctionNode) -> bool:
    """Whether it was typed as `a < b < c`."""
    return parser.INFIX[source.tokens[node.at]][0] == parser.COMPARISON


def _descendants(node: SyntaxNode) -> Iterator[SyntaxNode]:
    """The node and all below it, wholes before their parts."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += syntax.children(node)


def _reads_as(text: str, nodes: list[SyntaxNode]) -> bool:
    """A node that the parser makes up, such as the `a in b` within `a not in b`, has no text of its own."""
    try:
        again = parser.Parser(Source(text, PonderError)).expression()
    except PonderError:
        return False
    return list(map(type, _descendants(again))) == list(map(type, nodes))


def _span(tokens: list[str], nodes: list[SyntaxNode]) -> range:
    """The tokens that the nodes point at and those between, widened until every bracket has its partner."""
    start = min(node.at for node in nodes)
    end = 1 + max(node.at + isinstance(node, (syntax.AxisNode, syntax.CallNode)) for node in nodes)
    end += tokens[end] == "%" and any(type(n) is syntax.PercentNode and n.at == end - 1 for n in nodes)
    depth = 0
    for token in tokens[start:end]:
        depth += (token in CLOSERS) - (token in CLOSERS.values())
        if depth < 0:
            start, depth = start - 1, 0
    while depth:
        depth += (tokens[end] in CLOSERS) - (tokens[end] in CLOSERS.values())
        end += 1
    return range(start, end)


def _put_in(texts: dict[int, str], nodes: list[SyntaxNode], bound: Mapping[str, Meaning]) -> bool:
    """Write each loop's value for its name, and `k - 1` as one number. False if that cannot be done."""
    inner = {name for node in nodes if type(node) is syntax.Clause for name in node.names}
    done = set()
    for node in nodes:
        match node:
            case syntax.ArithmeticNode(
                terms=[("+", syntax.NameNode(at, name)), (sign, syntax.NumberNode(last, step))]
            ) if type(bound.get(name)) is int and name not in inner and step.isdecimal() and last == at + 2:
                if (shifted := bound[name] + int(sign + step)) >= 0:
                    texts[at] = str(shifted)
                    done.add(at)
                    del texts[at + 1], texts[last]
            case syntax.NameNode(at, name) | syntax.QuotedNode(at, name) if name in bound and at not in done:
                parts = value if type(value := bound[name]) is tuple else (value,)
                if name in inner or not all(type(part) in SCALARS for part in parts):
                    return False
                texts[at] = show(Const(value), numerals.ATOM)
    return True


def _binding(source: Source, node: SyntaxNode) -> int:
    if isinstance(node, _ATOMS):
        return numerals.ATOM
    if type(node) is syntax.MinusNode:
        return numerals.SIGN
    if type(node) is syntax.NotNode:
        return numerals.NOT
    return _BINDINGS.get(parser.INFIX.get(source.tokens[node.at], (None,))[0] or 0, numerals.IF)
