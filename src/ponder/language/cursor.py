"""A position in a list of tokens, and the tokens that stand alone."""

from __future__ import annotations

import re

from ponder.errors import PonderError
from ponder.language.lexer import CLOSERS, END, NEWLINE, NUMBER, QUOTES, Source
from ponder.language.syntax import (
    ConstantNode,
    LeafNode,
    NameNode,
    NumberNode,
    PercentNode,
    QuotedNode,
    SyntaxNode,
    TextNode,
)
from ponder.limits import MAX_EXPRESSION_DEPTH

_is_number = re.compile(NUMBER).fullmatch
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KEYWORDS = frozenset({"not", "and", "or", "implies", "in", "if", "else", "for"})

_STRAY_HINTS = {
    "|": "| means 'given' and appears only once in a question; write or for a disjunction",
    "||": "write or for a disjunction, and one | for 'given'",
    "//": "a comment starts with #; floor(a / b) divides whole numbers",
    ":=": "each statement starts on a line of its own; = compares",
    "~": "each statement starts on a line of its own",
    "\\": "write and, or, not, or the signs ∧ ∨ ¬",
    "else": "write: A if CONDITION else B",
    "if": "write: A if CONDITION else B",
    "is": "= compares: x = sunny, or x % 2 = 0",
    "mod": "% gives the remainder: x % 2 = 0",
    "?": "write: A if CONDITION else B",
    "for": "a loop goes inside brackets, as in any(x[i] for i in 1..3), or at the end of a statement",
    **dict.fromkeys(("<", ">", "<=", ">="), 'a state with signs in it goes in double quotes: X = "<5"'),
}


class Cursor:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tokens = source.tokens
        self.at = 0
        self.depth = 0

    def take(self, token: str) -> bool:
        """Step over the token if it comes next."""
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, token: str, hint: str) -> None:
        if not self.take(token):
            raise self.unexpected(token, hint)

    def close(self, opened_at: int) -> None:
        """Step over the bracket that closes the one at `opened_at`."""
        opener = self.tokens[opened_at]
        if self.take(CLOSERS[opener]):
            return
        is_unmatched = self.tokens.count(opener) > self.tokens.count(CLOSERS[opener])
        starts_line = self.source.place(self.at).line > self.source.place(self.at - 1).line
        if self.tokens[self.at] == END or (is_unmatched and starts_line):
            raise self.source.error(f"this {opener} is never closed", opened_at, f"add {CLOSERS[opener]}")
        hint = "is a comma or an operator missing? Text with spaces or signs goes in double quotes"
        raise self.unexpected(CLOSERS[opener], hint)

    def unexpected(self, wanted: str, hint: str) -> PonderError:
        token = self.tokens[self.at]
        found = {END: "the end", NEWLINE: "the end of the line"}.get(token, token[:40])
        if not found.isprintable():
            found = ascii(found)
        return self.source.error(f"expected {wanted}, found {found}", self.at, _STRAY_HINTS.get(token, hint))

    def too_deep(self) -> PonderError:
        return self.source.error(
            f"this is nested more than {MAX_EXPRESSION_DEPTH} deep",
            self.at,
            "give inner parts names of their own with :=, or use a map for a long chain of else",
        )

    def leaf(self, at: int) -> SyntaxNode | None:
        """The name, number or text at a position, if there is one."""
        token = self.tokens[at]
        first = token[:1]
        if first.isalpha() or first == "_":
            if token in _KEYWORDS:
                return None
            return ConstantNode(at, token == "true") if token in ("true", "false") else NameNode(at, token)
        if first in QUOTES:
            return (QuotedNode if first == "`" else TextNode)(at, self._unquoted(token, at))
        if _is_number(token):
            return NumberNode(at, token)
        if token.endswith("%") and len(token) > 1:
            return PercentNode(at, NumberNode(at, token[:-1]))
        return NameNode(at, token) if first.isalnum() else None

    def _unquoted(self, token: str, at: int) -> str:
        inside = token[1:-1]
        escaped = "\\" in inside
        ends_escaped = escaped and (len(inside) - len(inside.rstrip("\\"))) % 2
        if len(token) < 2 or token[-1] not in QUOTES[token[0]] or ends_escaped:
            closer = QUOTES[token[0]][0]
            raise self.source.error("this quotation is never closed", at, f"add {closer} on the same line")
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), inside) if escaped else inside

    def name(self, what: str) -> LeafNode:
        """Read a plain or quoted name."""
        node = self.leaf(self.at)
        if not isinstance(node, (NameNode, QuotedNode)):
            raise self.unexpected(what, "a name starts with a letter; backticks make a name of any text")
        self.at += 1
        return node
