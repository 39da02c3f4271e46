"""The grammar of Netica's DNET files: blocks `type name { ... };` that hold blocks and `field = value;`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ponder import limits
from ponder.formats.tokens import STRING, Scanner, pattern, unquoted, words_of

_PLAIN = rf'[^;"{{}}=]++|{STRING}'
_ITEM = pattern(
    rf"(?P<field>\w++)\s*+=(?P<value>(?:{_PLAIN}|\{{(?:[^\"{{}}]++|{STRING})*+\}})*+);"
    r"|(?P<close>\})(?:\s*+;)?"
    r"|(?P<head>\w[\w\s(),=]*+)\{"
    r"|;"
)
_ENTRY = re.compile(rf'{STRING}|[^\s,()"]++', re.S)
_BRACKETS = re.compile(r"[()]")
_CONTINUATION = re.compile(r"\\\n\s*+")
_SAID_ONCE = ("probs", "functable", "states", "levels", "parents", "kind")


@dataclass(slots=True)
class NeticaBlock:
    """`head` has the words before the brace. `fields` maps a name, in lower case, to its match."""

    head: list[str]
    offset: int
    fields: dict[str, re.Match[str]] = field(default_factory=dict)
    blocks: list[NeticaBlock] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.head[0].lower()

    def text(self, name: str) -> str:
        if name not in self.fields:
            return ""
        value = self.fields[name]["value"].strip()
        return unquoted(_CONTINUATION.sub("", value)) if '"' in value else value

    def entries(self, name: str) -> list[str]:
        """A list's entries, however it is nested."""
        if name not in self.fields:
            return []
        value = self.fields[name]["value"]
        if '"' in value:
            return [unquoted(entry) for entry in _ENTRY.findall(value)]
        return words_of(value)


def parse(scanner: Scanner) -> list[NeticaBlock]:
    """The outermost blocks."""
    stack = [NeticaBlock(["file"], 0)]
    while item := scanner.accept(_ITEM):
        if item.lastgroup == "value":
            name = item["field"].lower()
            if stack[-1].fields.setdefault(name, item) is not item and name in _SAID_ONCE:
                raise scanner.error(f"{' '.join(stack[-1].head)} has {name} twice", item.start())
        elif item.lastgroup == "head":
            block = NeticaBlock(item["head"].replace("(", " ( ").split(), item.start("head"))
            stack[-1].blocks.append(block)
            stack.append(block)
            if len(stack) > limits.MAX_NETICA_DEPTH:
                raise scanner.error(
                    f"blocks are nested more than {limits.MAX_NETICA_DEPTH} deep", block.offset
                )
        elif item.lastgroup == "close":
            if len(stack) == 1:
                raise scanner.error("this brace closes nothing", item.start())
            stack.pop()
    if len(stack) > 1 or not scanner.at_end():
        raise scanner.unexpected(f"'FIELD = VALUE;', a block or '}}' in {' '.join(stack[-1].head)}")
    return stack[0].blocks


def unmatched_bracket(item: re.Match[str]) -> int | None:
    """The offset of a parenthesis in a field's value that has no partner."""
    value = item["value"]
    if value.count("(") == value.count(")"):
        return None
    opened = []
    for bracket in _BRACKETS.finditer(item.string, *item.span("value")):
        if bracket[0] == "(":
            opened.append(bracket.start())
        elif opened:
            opened.pop()
        else:
            return bracket.start()
    return opened[-1]
