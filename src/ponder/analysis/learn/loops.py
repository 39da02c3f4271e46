"""The text of a rule that is written once for many turns of a statement's loop."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product

from ponder.analysis.edit.words import last_token
from ponder.core.expressions import show_exactly, show_name
from ponder.core.model import Spec, Table, Variable
from ponder.formats import prob
from ponder.formats.tokens import quoted
from ponder.language.lexer import ModelSource
from ponder.language.models.statements import Statement
from ponder.language.syntax import Clause
from ponder.language.values import member_name

Turn = Mapping[str, object]

_MARKS = ("unseen", "stated")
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

    A table that `is_lookup` is written as a map, which also takes constants, parents with fewer states
    and states that have the name of a loop.
    """
    if is_lookup and isinstance(variable.cpd, Table):
        keys = product(*(map(_value, spec[parent].states) for parent in variable.parents))
        rows = variable.cpd.probabilities.reshape(-1, len(variable.states)).tolist()
        cells = (", ".join(f"{_value(s)}: {p!r}" for s, p in zip(variable.states, row)) for row in rows)
        choices = [f"choice({{{row}}})" for row in cells]
        body = "".join(f"  {_key(key)}: {choice},\n" for key, choice in zip(keys, choices))
        lookup = f"{{\n{body}}}[{', '.join(map(show_name, variable.parents))}]"
        text = f"{show_name(variable.name)} ~ {lookup if variable.parents else choices[0]}"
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
    """The clauses and attributes of a statement as they were written. `turns` are all that it takes, and
    `clock` is the clause that runs through time. `span` is where they stand in the text."""

    def __init__(
        self,
        source: ModelSource,
        starts: list[int],
        statement: Statement,
        turns: Sequence[Turn],
        clock: Clause | None,
    ) -> None:
        tokens, end = source.tokens, last_token(source, statement.at) + 1
        first = statement.clauses[0].at - 1 if statement.clauses else end
        keys, at = dict[str, int](), statement.at
        for key in statement.attributes:
            signs = (",",) if keys else ("with",)
            at = keys[key] = next(
                i for i in range(at, end) if tokens[i] in signs and tokens[i + 1 : i + 3] == [key, ":"]
            )
        cuts = sorted({first, end, *keys.values()})
        texts = {
            a: source.text[starts[a + 1] : starts[b - 1] + len(tokens[b - 1])] for a, b in pairwise(cuts)
        }
        self.loop = f" for {texts[first]}" if statement.clauses else ""
        self.settings = [texts[at] for key, at in keys.items() if key not in (*_MARKS, "gaps")]
        self.span = starts[cuts[0] - 1] + len(tokens[cuts[0] - 1]), starts[end - 1] + len(tokens[end - 1])
        self.turns, self.step = turns, clock.names[0] if clock else None

    @staticmethod
    def spelling(names: Sequence[str], turns: Sequence[Turn]) -> str:
        """What names each of these members of one family on its turn, such as `x[t-1]`."""
        members = [member for name in names if (member := _MEMBER.fullmatch(name))]
        if not members or len(set(names)) == 1 < len(names):
            return show_name(names[0])
        indices = [member[2] for member in members]
        split = [_INDEX.findall(index) for index in indices]
        columns = [indices] if _index(indices, turns) else list(zip(*split))
        parts = [_index(column, turns) for column in columns]
        if None in parts:
            entries = (f"{_turn(turn)}: {_key(list(map(_literal, own)))}" for turn, own in zip(turns, split))
            parts = [f"{{{', '.join(entries)}}}[{', '.join(turns[0])}]"]
        return f"{show_name(members[0][1] + (members[0][3] or ''))}[{','.join(filter(None, parts))}]"

    def clauses(self, turns: Sequence[Turn]) -> str:
        """The loop over just these turns. Unless they stop short of its last step, it is the one written."""
        loop = self.loop
        own = {word: dict.fromkeys(_value(turn[word]) for turn in turns) for word in turns[0]}
        for word, inside in own.items():
            if outside := dict.fromkeys(v for turn in self.turns if (v := _value(turn[word])) not in inside):
                is_denied = word == self.step or len(outside) < len(inside)
                loop += f" if {word} {'not ' * is_denied}in {{{', '.join(outside if is_denied else inside)}}}"
        chosen = [turn for turn in self.turns if all(_value(turn[word]) in own[word] for word in own)]
        stops_short = self.step is not None and _value(self.turns[-1][self.step]) not in own[self.step]
        if len(turns) == 1 and not self.settings and stops_short:
            return ""
        if stops_short or len(chosen) > len(turns):
            return f" for {_key(list(own))} in {{{', '.join(map(_turn, turns))}}}"
        return loop

    def attributes(self, members: Sequence[Variable], is_auxiliary: bool = False) -> str:
        """Those that were written, and the marks of learning that all these members have."""
        marks = [mark for mark in _MARKS if all(getattr(member, mark) for member in members)]
        settings = [
            *(["hidden: true"] if is_auxiliary else self.settings),
            *(f"{mark}: true" for mark in marks),
        ]
        return f" with {', '.join(settings)}" if settings else ""
