"""What the text formats share: comments, words, quoted strings and lists of numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import isfinite

import numpy as np

from ponder.errors import ModelError, Place

STRING = r'"(?:[^"\\]++|\\.)*+"'
IN_BRACES = rf'(?:[^{{}}"]++|{STRING})*+'
SPACED_NAME = rf'{STRING}|[^\s{{}}"]++(?:[ ]++[^\s{{}}"]++)*+'
IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.A).fullmatch

_SPACE = re.compile(r"\s*+")
_SHOWN = re.compile(r"\w{1,40}|.")
_NAMES = re.compile(rf'{STRING}?|[^\s,"]++', re.S)
_LISTED = re.compile(rf'(?:{STRING}|[^,"])++', re.S)
_ESCAPE = re.compile(r"\\([\"\\nr\n])")
_ESCAPED = {"n": "\n", "r": "\r", "\n": ""}
_TINY_EXPONENT = re.compile(r"-(?<=[eE]-)\d{3,}+(?=[\s,;)<]|\Z)")
_MANTISSA = re.compile(r"(?<![\w.-])(\d++\.?\d*+|\.\d++)[eE]\Z")
_NUMBER = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|infinity)", re.I | re.A)


def pattern(source: str) -> re.Pattern[str]:
    """A pattern for `Scanner`: it skips white space first, and its keywords match in any case."""
    return re.compile(rf"\s*+(?:{source})", re.S | re.I)


def without_comments(text: str, opener: str) -> str:
    """The text with all its lines, but without what follows `opener` on them outside strings.
    With `//`, comments in `/* */` go too."""
    first = opener[0]
    if first not in text:
        return text
    if opener == "//" and "/*" in text:
        text = re.sub(rf"{STRING}?|//[^\n]*+|(/\*.*?(?:\*/|\Z))", _blanked, text, flags=re.S)
    if opener not in text:
        return text
    code = rf'(?:[^"{first}]++|{STRING}?|(?!{opener}){first})*+'
    return "".join(re.findall(rf"({code})[^\n]*+", text, re.S))


def _blanked(match: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in match[1].split("\n")) if match[1] else match[0]


def has_comment(text: str) -> bool:
    """Whether some line of `.prob` text has one."""
    return bool(re.search(r'(?m)^(?:[^"`#\n]|"[^"\n]*+"|`[^`\n]*+`)*+#', text))


def unquoted(word: str) -> str:
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    inner = word[1:-1]
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), inner) if "\\" in inner else inner


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


def identifier(text: str) -> str:
    """The nearest name that every tool accepts."""
    word = re.sub(r"\W", "_", text, flags=re.A)
    return word if word[:1].isalpha() else f"x{word}"


def is_plain_text(text: str) -> bool:
    return text.isprintable() and text == text.strip() and text != ""


def names_of(text: str, expected: int | None = None) -> list[str]:
    """Bare or quoted names, between commas or white space. Bare names may hold spaces where that gives the
    `expected` number of them."""
    if '"' in text:
        pieces = text.split('"')
        if len(pieces) % 2 and "\\" not in text and not "".join(pieces[::2]).strip(", \t\n"):
            return pieces[1::2]
        names = _NAMES.findall(text)
        if expected is not None and len(names) > expected == len(listed := _LISTED.findall(text)):
            names = [name.strip() for name in listed]
        return list(map(unquoted, names))
    names = text.replace(",", " ").split()
    if expected is not None and len(names) > expected > 1 and text.count(",") == expected - 1:
        return [name.strip() for name in text.split(",")]
    return names


def words_of(text: str) -> list[str]:
    """The bare words of a list in parentheses, however it is nested."""
    return text.replace("(", " ").replace(")", " ").replace(",", " ").split()


def refuse_underflow(text: str) -> None:
    """A float would make 0 of 1e-400, and so call possible evidence impossible."""
    for exponent in _TINY_EXPONENT.finditer(text):
        start = max(0, exponent.start() - 40)
        digits = _MANTISSA.search(text, start, exponent.start())
        if digits and digits[1].strip("0.") and float(digits[0] + exponent[0]) == 0:
            message = f"{digits[0]}{exponent[0][:20]} is too small for a float"
            raise ModelError(message, Place.at(text, digits.start()), "a .prob file holds it exactly")


def numbers_of(words: Sequence[str]) -> np.ndarray:
    """The words as floats. The caller puts whose they are before the message of an error."""
    try:
        return np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        wrong = next(word for word in words if not _NUMBER.fullmatch(word))
        raise ModelError(f"holds {wrong[:40]!r}, which is not a number") from None


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0").replace("e+", "e")  # SamIam takes no plus sign


def whole_position(position: tuple[float, float]) -> tuple[int, int]:
    """SamIam, Weka and GeNIe read coordinates as 32-bit integers."""
    x, y = (max(-(2**30), min(2**30, round(coordinate))) for coordinate in position)
    return x, y


def rows_of(table: np.ndarray | None, separator: str = " ") -> list[str]:
    """The text of each row, which runs along the last axis."""
    if table is None:
        return []
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1).tolist()
    return [separator.join(map(repr, row)) for row in rows]


def position_of(text: str) -> tuple[float, float] | None:
    """The two numbers in a text such as `(73, 165)`. A layout that makes no sense is no reason to refuse."""
    numbers = [float(word) for word in _NUMBER.findall(text[:200])]
    return (numbers[0], numbers[1]) if len(numbers) == 2 and all(map(isfinite, numbers)) else None


class Scanner:
    """A cursor in a text. Readers take a whole phrase at a time, which is what makes them fast."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = 0

    def accept(self, phrase: re.Pattern[str]) -> re.Match[str] | None:
        match = phrase.match(self.text, self.offset)
        if match:
            self.offset = match.end()
        return match

    def expect(self, phrase: re.Pattern[str], wanted: str) -> re.Match[str]:
        match = phrase.match(self.text, self.offset)
        if not match:
            raise self.unexpected(wanted)
        self.offset = match.end()
        return match

    def next_offset(self, offset: int | None = None) -> int:
        """Where the next thing that is not white space starts."""
        space = _SPACE.match(self.text, self.offset if offset is None else offset)
        return space.end() if space else len(self.text)

    def at_end(self) -> bool:
        return self.next_offset() == len(self.text)

    def unexpected(self, wanted: str) -> ModelError:
        found = _SHOWN.match(self.text, self.next_offset())
        return self.error(f"expected {wanted}, but " + (f"found {found[0]!r}" if found else "the file ends"))

    def error(self, message: str, offset: int | None = None, hint: str = "") -> ModelError:
        return ModelError(message, Place.at(self.text, self.next_offset(offset)), hint)
