"""The text of a rule that is written once for many turns of a statement's loop."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from ponder.core.expressions import show_exactly, show_name
from ponder.core.model import Spec, Table, Variable
from ponder.formats import prob
from ponder.formats.tokens import quoted
from ponder.language.lexer import END, NEWLINE, ModelSource
from ponder.language.models.statements import Statement
from ponder.language.values import member_name

Turn = Mapping[str, object]

_TEXT = r'"(?:\\.|[^"\\])*"'
_NAME = re.compile(rf"{_TEXT}|`(?:\\.|[^`\\])*`|[^\W\d]\w*\[[^\]]*\]")
_INDEX = re.compile(rf"{_TEXT}|[^,]+")
_MEMBER = re.compile(r"(.*?)\[(.*)\](#.*)?", re.S)


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_value, value))})"
    return quoted(value) if isinstance(value, str) else show_exactly(value)


def _key(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _turn(turn: Turn) -> str:
    return _key(list(map(_value, turn.values())))


def worded(spec: Spec, variable: Variable, spellings: Mapping[str, str], is_lookup: bool = False) -> str:
    """The statement that makes a variable, with other spellings for the names of members.

    A table that `is_lookup` is written as a map, which also takes constants and parents with fewer states.
    """
    if is_lookup and isinstance(variable.cpd, Table) and variable.parents:
        keys = product(*(map(_value, spec[parent].states) for parent in variable.parents))
        rows = variable.cpd.probabilities.reshape(-1, len(variable.states)).tolist()
        cells = (", ".join(f"{_value(s)}: {p!r}" for s, p in zip(variable.states, row)) for row in rows)
        body = "".join(f"  {_key(key)}: choice({{{row}}}),\n" for key, row in zip(keys, cells))
        text = f"{show_name(variable.name)} ~ {{\n{body}}}[{', '.join(map(show_name, variable.parents))}]"
    else:
        text = next(prob.statements(spec, variable, with_attributes=False), "")
    words = {shown: new for name, new in spellings.items() for shown in (show_name(name), f"`{name}`")}
    return _NAME.sub(lambda name: words.get(name[0], name[0]), text)


def _counters(turns: Sequence[Turn]) -> Iterator[tuple[str, list[object]]]:
    """What a loop counts, with its value on each turn."""
    for word in turns[0]:
        values = [turn[word] for turn in turns]
        yield word, values
        if len(cells := [v for v in values if isinstance(v, tuple) and len(v) == 2]) == len(values):
            yield from zip((f"{word}.x", f"{word}.y"), map(list, zip(*cells)))


def _literal(index: str) -> str:
    return quoted(index) if index.isidentifier() and index not in ("true", "false") else index


def _index(indices: Sequence[str], turns: Sequence[Turn]) -> str | None:
    """A counter, perhaps shifted, or a constant that has these values on these turns."""
    for word, values in _counters(turns):
        is_whole = all(type(value) is int for value in values) and indices[0].removeprefix("-").isdecimal()
        shift = int(indices[0]) - int(str(values[0])) if is_whole else 0
        moved = (value + shift if isinstance(value, int) and shift else value for value in values)
        if all(member_name("", [value]) == f"[{index}]" for value, index in zip(moved, indices)):
            return f"{word}{shift:+}" if shift else word
    return _literal(indices[0]) if len(set(indices)) == 1 else None


class LoopText:
    """The clauses and attributes of a statement as they were written. `turns` are all that it takes."""

    def __init__(
        self, source: ModelSource, starts: list[int], statement: Statement, turns: list[Turn]
    ) -> None:
        tokens, first = source.tokens, statement.clauses[0].at - 1
        end = next(at for at in range(first, len(tokens)) if tokens[at] in (END, NEWLINE, ";"))
        last = min((node.at for node in statement.attributes.values()), default=0)
        middle = next((at for at in range(last, statement.at, -1) if tokens[at] == "with"), end)

        def text(start: int, stop: int) -> str:
            return " " + source.text[starts[start] : starts[stop - 1] + len(tokens[stop - 1])]

        self.clauses = text(first, middle if middle > first else end)
        self.attributes = text(middle, end if middle > first else first) if middle < end else ""
        self.turns = turns

    @staticmethod
    def spelling(names: Sequence[str], turns: Sequence[Turn]) -> str:
        """What names each of these members of one family on its turn, such as `x[t-1]`."""
        members = [member for name in names if (member := _MEMBER.fullmatch(name))]
        if not members or len(set(names)) == 1:
            return show_name(names[0])
        indices = [member[2] for member in members]
        split = [_INDEX.findall(index) for index in indices]
        columns = [indices] if _index(indices, turns) else list(zip(*split))
        parts = [_index(column, turns) for column in columns]
        if None in parts:
            entries = (f"{_turn(turn)}: {_key(list(map(_literal, own)))}" for turn, own in zip(turns, split))
            parts = [f"{{{', '.join(entries)}}}[{', '.join(turns[0])}]"]
        return f"{show_name(members[0][1] + (members[0][3] or ''))}[{','.join(filter(None, parts))}]"

    def ending(self, turns: Sequence[Turn], is_auxiliary: bool) -> str:
        """What follows a distribution that holds on just these turns."""
        inside = dict.fromkeys(map(_turn, turns))
        outside = [turn for turn in map(_turn, self.turns) if turn not in inside]
        words = _key(list(turns[0]))
        if not outside:
            condition = ""
        elif len(outside) < len(inside):
            condition = f" if {words} not in {{{', '.join(outside)}}}"
        else:
            condition = f" if {words} in {{{', '.join(inside)}}}"
        return self.clauses + condition + (" with hidden: true" if is_auxiliary else self.attributes)
