"""The words that a model's statements compare each name with, which tells whether they are its states."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ponder.language.models.statements import Statement
from ponder.language.syntax import Node


def _nodes(part: Any) -> Iterator[Node]:
    stack = [part]
    while stack:
        part = stack.pop()
        if type(part) is tuple and part and type(part[0]) is str:
            yield part
        if type(part) in (tuple, list, dict):
            stack += part.values() if type(part) is dict else part


def _word(node: Node) -> str | None:
    """A name, or the family of a member."""
    base = node[2] if node[0] == "index" else node
    return base[2] if base[0] in ("name", "quoted", "text") else None


def is_compared(statements: Sequence[Statement], maker: Statement, words: Sequence[str]) -> bool:
    """Whether what the statement draws, or what is drawn from the set it defines, is said to equal a word."""
    owners = set(map(_word, maker.targets))
    if maker.verb == "define":
        users = (s for s in statements if any(n[0] == "name" and n[2] in owners for n in _nodes(s.body)))
        owners = {_word(target) for user in users if user.verb == "draw" for target in user.targets}
    for node in _nodes([statement.body for statement in statements]):
        match node:
            case ("compare", _, "=" | "!=", left, right):
                sides = [(left, right), (right, left)]
            case ("in", _, subject, ("set" | "tuple", _, list(options))):
                sides = [(subject, option) for option in options]
            case _:
                continue
        if any(
            _word(one) in owners and other[0] != "index" and _word(other) in words for one, other in sides
        ):
            return True
    return False
