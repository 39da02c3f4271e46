"""Text as a list of tokens. A token is its own text; its place is worked out only for an error."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ponder.errors import Place, PonderError, TooLarge
from ponder.limits import MAX_TEXT_LENGTH, MAX_TOKENS

END = ""
NEWLINE = "\n"
CLOSERS = {"(": ")", "[": "]", "{": "}"}
QUOTES = {'"': '"', "'": "'", "`": "`", "“": '”“"', "”": "”", "„": "“”", "‘": "’", "«": "»"}

_DIGITS = r"[0-9]++(?:_[0-9]{3})*+"
NUMBER = rf"(?:{_DIGITS}(?:\.(?!\.)[0-9]*+)?+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
_LETTER = r"[\w\u0300-\u036f]"
_SHORT_NUMBER = r"[0-9]{1,20}+(?:\.[0-9]{1,25}+)?+(?:e[-+]?[0-9]{1,3}+)?+"
_TOKEN = "|".join(
    [
        rf"[^\W0-9]{_LETTER}*+",
        r"[(),{}\]]",
        rf"{NUMBER}(?:%(?![-\w(.]| +[0-9(])|(?!{_LETTER}))",  # 7%2 and 7 % 2 are remainders
        rf"[0-9]{_LETTER}*+",
        # A table's row is one token, so that a large network is not read a number at a time.
        rf"(?<=: )\[{_SHORT_NUMBER}(?:, ?{_SHORT_NUMBER})*+\]",
        r"<->|<=>|[<>=!:]=|[-=]>|<>|\.\.|\*\*|&&|\|\||//",
        *(rf"{opener}(?:[^{closers}\\\n]++|\\.)*+[{closers}]?" for opener, closers in QUOTES.items()),
        r"[\s\S]|\Z",
    ]
)
_INVISIBLE = r"\ufeff\u200b-\u200f\u2060"
_IN_QUESTION = re.compile(rf"[\s{_INVISIBLE}]*+(?:#.*+\s*+)*+({_TOKEN})")
_IN_MODEL = rf"(?:[^\S\n]++|[{_INVISIBLE}]|#.*+)*+({_TOKEN})"

_GOES_ON_BEFORE = frozenset(["if", "else", "for", "and", "or", "implies", "+", "*", "∧", "∨", "&"])
_GOES_ON_AFTER = _GOES_ON_BEFORE | {"~", ":=", ",", "-", "/", "=", "in", "not", "knowing", "with"}
_DECIMAL_COMMA = re.compile(r"(?<![\w.\[])([0-9]+),([0-9]+)(?![\w.\]])")
_LOOKAHEAD = [END] * 4


class Source:
    """A question's text. Errors that point into it are of the class `fault`."""

    def __init__(self, text: str, fault: type[PonderError], file: str = "") -> None:
        if len(text) > MAX_TEXT_LENGTH:
            raise TooLarge(f"the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
        self.text = text
        self.fault = fault
        self.file = file
        self.tokens = self._split() + _LOOKAHEAD

    def _split(self) -> list[str]:
        return _tokens(_IN_QUESTION, self.text)

    def offsets(self) -> Iterator[int]:
        """Where each token starts."""
        return (match.start(1) for match in _IN_QUESTION.finditer(self.text))

    @cached_property
    def _starts(self) -> list[int]:
        return list(self.offsets())

    def follows_space(self, at: int) -> bool:
        """Whether anything stands between this token and the one before it."""
        return self._starts[at] > self._starts[at - 1] + len(self.tokens[at - 1])

    def place(self, at: int) -> Place:
        end = len(self.text.rstrip())
        return Place.at(self.text, min(end, next(islice(self.offsets(), at, None), end)), self.file)

    def error(self, message: str, at: int, hint: str = "") -> PonderError:
        return self.fault(message, self.place(at), hint)

    def comma_hint(self, at: int, otherwise: str) -> str:
        """The hint for a fault that a decimal comma would explain, if the line has one."""
        found = _DECIMAL_COMMA.search(self.place(at).text[:10_000])
        if found is None:
            return otherwise
        return f"if {found[0]} is one number, write it with a point: {found[1]}.{found[2]}"


class ModelSource(Source):
    """A model's text, in which a line break outside brackets ends a statement."""

    def __init__(self, text: str, fault: type[PonderError], file: str = "") -> None:
        self._pattern = re.compile(_IN_MODEL)
        super().__init__(text.replace("\r\n", "\n").replace("\r", "\n"), fault, file)

    def _split(self) -> list[str]:
        tokens = _tokens(self._pattern, self.text)
        self._kept = list(_meaningful(tokens))
        return [tokens[index] for index in self._kept]

    def offsets(self) -> Iterator[int]:
        kept = set(self._kept)
        return (m.start(1) for index, m in enumerate(self._pattern.finditer(self.text)) if index in kept)


def _tokens(pattern: re.Pattern[str], text: str) -> list[str]:
    tokens = pattern.findall(text)
    if len(tokens) > MAX_TOKENS:
        hint = "write a family with for, or keep large tables in a network file"
        raise TooLarge(f"the text has more than {MAX_TOKENS:,} words, numbers and signs", hint=hint)
    return tokens


def _meaningful(tokens: list[str]) -> Iterator[int]:
    """The indices of all tokens but the line breaks that end no statement."""
    depth, last = 0, NEWLINE
    for index, token in enumerate(tokens):
        if token == NEWLINE:
            after = tokens[index + 1]
            if depth > 0 or NEWLINE in (last, after) or last in _GOES_ON_AFTER or after in _GOES_ON_BEFORE:
                continue
        elif token in CLOSERS:
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        last = token
        yield index
