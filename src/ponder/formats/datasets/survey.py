"""The states of a table's columns, read off its cells where there is no model to list them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ponder.core.expressions import Rational, show_name, state_label
from ponder.core.model import truth_of
from ponder.errors import DataError, Place, listing
from ponder.formats.datasets.cells import is_empty, is_marked, is_missing, written_number
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.formats.spreadsheet.cells import says_total
from ponder.limits import MAX_FEATURE_STATES

# What R, pandas, Excel, databases, Weka and Netica write. People may mean `None`, `n/a` or `Na` as an answer.
WRITTEN_BLANKS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?", "*")

_FEWEST_IDS = 8  # in fewer rows than this, distinct cells may well be states
_ID_HEADINGS = ("", "id", "idnum", "unnamed: 0")
_FEWEST_COUNTED = 4  # under fewer rows than this, a cell easily stands out by chance
_CODE = re.compile(r"[0-9]+|.*[%/].*|\w*[eE]\w*")
_MISSING = "to change that, list all the marks of a blank, or none, after --missing (missing= in Python)"
_EVERY_ROW = "if so, delete it; if it is a case, add --every-row (every_row=True in Python)"


class ColumnOptions(NamedTuple):
    """What a user may say of a table, where there is no model to say it."""

    missing: Sequence[str]
    match_case: bool | None
    every_row: bool


@lru_cache(4096)
def label_of(cell: str) -> str:
    """The same for a cell of a frame and for its text in a file.

    `1.0` is the state 1, as a frame with blanks holds it, and `0,5` is 0.5. `007`, `5%` and `2E3` stay.
    """
    text = normalize("NFC", " ".join(cell.split()))
    if text.lower() in ("true", "false"):
        return text.lower()
    number = None if _CODE.fullmatch(text) else written_number(text)
    return text if number is None else state_label(number)


@lru_cache(4096)
def _order(label: str) -> tuple[bool, bool, Rational, str, str]:
    """Numbers by size, true before false, words by alphabet."""
    number = written_number(label)
    return truth_of(label) is not True, number is None, number or 0, label.casefold(), label


def _stands_out(label: str, column: Counter[str], has_caption: bool) -> bool:
    """Whether it is a number among words, a word among numbers, or the count or the sum of those numbers."""
    number = written_number(label)
    others = [(written_number(other), count) for other, count in column.items() if other != label]
    if others and all((other is None) != (number is None) for other, _ in others):
        return True
    return has_caption and number in (column.total() - 1, sum((n or 0) * count for n, count in others))


class Survey:
    """How often each column has each label, until it has too many; and which marks stood for blanks."""

    def __init__(self, table: Dataset, places: Iterable[int], reading: ColumnOptions) -> None:
        self.table, self.reading = table, reading
        self.labels: dict[int, Counter[str]] = {place: Counter() for place in places}
        self.marks: dict[int, set[str]] = {place: set() for place in self.labels}
        self.ends: list[tuple[Chunk, int]] = []  # the first and the last row that has any cell
        self.rows = self.repeats = 0
        self.at_repeat: tuple[Chunk, int] | None = None
        for chunk in table.chunks:
            self.add(chunk)

    def add(self, chunk: Chunk) -> None:
        filled, repeated = np.zeros(len(chunk), dtype=bool), np.ones(len(chunk), dtype=bool)
        is_full, may_repeat = False, True
        for place, seen in self.labels.items():
            if len(seen) > MAX_FEATURE_STATES:
                continue
            cells, codes = chunk.coded(place)
            labels = self.count(chunk, place, cells, codes)
            if not is_full:
                filled |= np.array(list(map(bool, labels)))[codes]
                is_full = bool(filled.all())
            if may_repeat:
                heading = label_of(self.table.header[place])
                repeated &= np.array([label == heading for label in labels])[codes]
                may_repeat = bool(repeated.any())
        if filled.any():
            first, last = np.flatnonzero(filled)[[0, -1]].tolist()
            self.ends = [*(self.ends[:1] or [(chunk, first)]), (chunk, last)]
        if may_repeat and repeated.any() and not self.repeats:
            self.at_repeat = chunk, int(repeated.argmax())
        self.rows += int(filled.sum())
        self.repeats += int(repeated.sum())

    def count(self, chunk: Chunk, place: int, cells: Sequence[object], codes: np.ndarray) -> list[str]:
        """The label of each distinct cell of a chunk's column, and then of a null."""
        labels, seen = [""] * (len(cells) + 1), self.labels[place]
        for code, count in enumerate(np.bincount(codes + np.intp(1)).tolist()[1:]):
            if not count or is_empty(cell := cells[code]):
                continue
            if is_marked(cell, self.reading.missing):
                self.marks[place].add(str(cell).strip())
            elif len(seen) > MAX_FEATURE_STATES:
                labels[code] = str(cell)
            else:
                labels[code] = label_of(str(cell))
                seen[labels[code]] += count
        return labels

    def is_feature(self, place: int) -> bool:
        labels = self.labels[place]
        is_id = self.table.header[place].casefold() in _ID_HEADINGS or len(labels) == self.rows >= _FEWEST_IDS
        return 0 < len(labels) <= MAX_FEATURE_STATES and not is_id

    def refuse_odd_rows(self, used: Collection[int]) -> None:
        """A second header, or a row of totals or units, would make states that no case has."""
        headings = [(self.labels[place], label_of(self.table.header[place])) for place in used]
        is_apart = all(labels[heading] == self.repeats for labels, heading in headings)
        # Beside one other state the heading is a state too, as in `fever` or `none`.
        if self.at_repeat and is_apart and any(len(labels) > 2 for labels, _ in headings):
            chunk, row = self.at_repeat
            raise chunk.error(row, "this looks like a second header", _EVERY_ROW)
        for chunk, row in self.ends:
            if any(self._is_usual_word(chunk, row, place) for place in used):
                continue
            labels = self._row(chunk, row)
            if self._is_totals_or_units(labels, used):
                message = f"({listing(labels.values())}) looks like a row of totals or units"
                raise chunk.error(row, message, _EVERY_ROW)

    def _is_usual_word(self, chunk: Chunk, row: int, place: int) -> bool:
        cells, codes = chunk.coded(place)
        label = label_of(str(cells[codes[row]])) if codes[row] >= 0 else ""
        return self.labels[place][label] > 1 and written_number(label) is None

    def _row(self, chunk: Chunk, row: int) -> dict[int, str]:
        coded = enumerate(map(chunk.coded, range(len(self.table.header))))
        cells = {place: cells[codes[row]] for place, (cells, codes) in coded if codes[row] >= 0}
        marks = self.reading.missing
        return {at: label_of(str(c)) for at, c in cells.items() if not (is_empty(c) or is_marked(c, marks))}

    def _is_totals_or_units(self, row: dict[int, str], used: Collection[int]) -> bool:
        """Of the rows that share no word with any case, these are called a total or stand out."""
        words = {place: label for place, label in row.items() if written_number(label) is None}
        if any(map(says_total, words.values())):
            return all(says_total(label) for place, label in words.items() if place in used)
        own = [(row[place], self.labels[place]) for place in used if place in row]
        return (
            self.rows > _FEWEST_COUNTED
            and all(column[label] == 1 for label, column in own)
            and any(_stands_out(label, column, bool(words)) for label, column in own)
        )

    def states(self, place: int) -> tuple[str, ...]:
        return tuple(sorted(set(self.state_by_label(place).values()), key=_order))

    def state_by_label(self, place: int) -> dict[str, str]:
        """Where several spellings are one state, the commonest names it."""
        labels, match_case = self.labels[place], self.reading.match_case
        usual: dict[str, str] = {}
        states = {}
        for label in sorted(labels, key=lambda label: (-labels[label], label)):
            first = usual.setdefault(label if match_case else normalize("NFKC", label).casefold(), label)
            if first != label and match_case is None and truth_of(label) is None:
                raise DataError(
                    f"column {show_name(self.table.header[place])} has both {first} and {label}",
                    Place(file=self.table.name),
                    "if they are two states, add --match-case, and if one, --no-match-case "
                    "(match_case=True or False in Python)",
                )
            states[label] = first
        return states

    def notices(self, used: Collection[int]) -> list[str]:
        if self.reading.missing is not WRITTEN_BLANKS:
            return []
        blanks = sorted({mark for place in used for mark in self.marks[place]})
        states = sorted({label for place in used for label in self.labels[place] if is_missing(label)})
        taken = [
            f"{listing(cells)} as {kind}" for cells, kind in ((blanks, "blank"), (states, "a state")) if cells
        ]
        return [f"read {', and '.join(taken)}; {_MISSING}"] if taken else []
