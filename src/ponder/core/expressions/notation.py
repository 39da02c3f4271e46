"""Names and values as text that the question language reads back."""

from __future__ import annotations

import re
from fractions import Fraction
from itertools import chain, count

from ponder.core.numbers.numerals import rational_text
from ponder.core.numbers.reals import Real

RESERVED = frozenset({"not", "and", "or", "implies", "in", "if", "else", "for", "true", "false"})
STEP = "@"  # stands for the current step of a process, in a relative name such as "money[@-1]"

STEP_INDEX = re.compile(r"(?<=[\[,])@([+-][0-9]+)?(?=[,\]])")
_QUOTED = re.compile(r'''`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"''')
_WORD = re.compile(r"[^\W\d]\w*")
_INDEX = r"(0|-?[1-9][0-9]*|[^\W\d]\w*)"
_MEMBER = re.compile(rf"[^\W\d]\w*\[{_INDEX}(,{_INDEX})*\]")


def quoted(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n").replace("\r", "\\r")
    return mark + escaped + mark


def _is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.lower() not in RESERVED


def show_name(name: str) -> str:
    is_bare = _is_word(name) or (_MEMBER.fullmatch(name) and all(map(_is_word, _WORD.findall(name))))
    return name if is_bare else quoted(name, "`")


def with_step(text: str, step: str) -> str:
    """A text in which `show_name` wrote some relative names, with `step` for the current step in them."""

    def member(found: re.Match[str]) -> str:
        family, bracket, index = found[0].partition("[")
        if found[0] == f"`{STEP}`":
            return step
        if found[0][0] != "`" or not STEP_INDEX.search(found[0]):
            return found[0]
        index = STEP_INDEX.sub(lambda at: step + (at[1] or ""), bracket + index[:-1].replace("\\\\", "\\"))
        return (family[1:] if _is_word(family[1:]) else f"{family}`") + index

    return _QUOTED.sub(member, text)


def spare_letter(text: str) -> str:
    """A name for a loop that no word of the text has."""
    words = set(_WORD.findall(text))
    return next(word for word in chain("tnks", (f"t{n}" for n in count())) if word not in words)


def show_exactly(value: object) -> str:
    """As `show_value`, but an irrational number is its formula."""
    if type(value) is tuple:
        return f"({', '.join(map(show_exactly, value))})"
    return value.written()[0] if type(value) is Real else show_value(value)


def state_label(state: object) -> str:
    """A state as a heading or a JSON key has it: never quoted."""
    return state if isinstance(state, str) else show_value(state)


def show_value(value: object) -> str:
    """A value as it is written after `X =`. An irrational number is a decimal, unless that would mislead."""
    match value:
        case bool():
            return "true" if value else "false"
        case str():
            return value if _is_word(value) or value.lower() in ("true", "false") else quoted(value, '"')
        case int() | Fraction():
            return rational_text(value)
        case tuple():
            return f"({', '.join(map(show_value, value))})"
    return str(value)
