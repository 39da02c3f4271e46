"""A data set read once into memory, with each column as categories or as numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import show_name, show_value
from ponder.errors import DataError, Place
from ponder.formats.datasets.cells import BLANK, is_empty, is_marked, written_floats
from ponder.formats.datasets.survey import ColumnOptions, Survey
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.formats.datasets.weights import row_weights
from ponder.limits import MAX_FEATURE_STATES
from ponder.runtime.progress import progress

_MOST_CODES = 12  # so few whole numbers are states, such as grades or years, and need no bins
_FEWEST_IDS = 12
_NOT_A_NUMBER = (
    "write it with a decimal point and no unit or separator of thousands; if it is a blank, list it after"
    " --missing (missing= in Python)"
)
_ID_HEADING = re.compile(r"(?i:|unnamed: \d+|row[ _.]?(id|names?|number)|idnum|(.*[ _.-])?id)|.*[a-z]I[dD]")


class Column(NamedTuple):
    """`cells` index the `states`, or are BLANK. With no states yet they are numbers, or NaN."""

    name: str
    states: tuple[str, ...]
    cells: np.ndarray
    edges: tuple[float, ...] | None = None


class Columns(NamedTuple):
    """`left_out` gives the reason for each column that is not used."""

    columns: list[Column]
    weights: np.ndarray
    left_out: dict[str, str]
    notices: list[str]
    source: str


class _Part(NamedTuple):
    """A column within one chunk, of which `rows` keeps only the place in the file."""

    rows: Chunk
    cells: Sequence[object]
    codes: np.ndarray
    labels: list[str]


class _Collector(Survey):
    """A survey that keeps the cells: coded while a column has few values, and then only as numbers."""

    def __init__(
        self, table: Dataset, places: Sequence[int], reading: ColumnOptions, weight: int | None
    ) -> None:
        self.weight, self.weights = weight, list[np.ndarray]()
        self.parts: dict[int, list[_Part]] = defaultdict(list)
        self.floats: dict[int, list[np.ndarray]] = defaultdict(list)
        self.words = dict.fromkeys(places, 0)
        self.first_word: dict[int, DataError] = {}
        with progress("Reading the cases", table.extent) as self.advance:
            super().__init__(table, places, reading)

    def add(self, chunk: Chunk) -> None:
        self._rows = Chunk(len(chunk), chunk.name, chunk.before)
        self._rows.lines = chunk.lines
        for place in self.floats:
            self.parts[place].append(_Part(self._rows, *chunk.coded(place), []))
        super().add(chunk)
        for place, labels in self.labels.items():
            if len(labels) > MAX_FEATURE_STATES:
                self.floats[place].append(self._numbers(place, self.parts.pop(place)))
        self.weights.append(row_weights(chunk, self.weight))
        self.advance(chunk.share)

    def count(self, chunk: Chunk, place: int, cells: Sequence[object], codes: np.ndarray) -> list[str]:
        labels = super().count(chunk, place, cells, codes)
        self.parts[place].append(
            _Part(self._rows, cells, codes.astype(np.min_scalar_type(-len(labels))), labels)
        )
        return labels

    def numbers(self, place: int) -> np.ndarray:
        """The column as numbers. Any other cell is NaN, and counts among its `words` unless it is a blank."""
        if place in self.floats:
            return np.concatenate(self.floats.pop(place))
        return self._numbers(place, self.parts[place])

    def _numbers(self, place: int, parts: list[_Part]) -> np.ndarray:
        cells, marks = [cell for part in parts for cell in (*part.cells, None)], self.reading.missing
        numbers, is_word = written_floats(cells), np.zeros(len(cells), dtype=bool)
        for at in np.flatnonzero(np.isnan(numbers) | np.isin(numbers, written_floats(marks))).tolist():
            if is_marked(cells[at], marks):
                numbers[at] = np.nan
            else:
                is_word[at] = np.isnan(numbers[at]) and not is_empty(cells[at])
        found, start = [], 0
        for part in parts:
            own = slice(start, start := start + len(part.cells) + 1)
            found.append(numbers[own][part.codes])
            if (words := is_word[own][part.codes]).any():
                self.words[place] += int(words.sum())
                row, name = int(words.argmax()), show_name(self.table.header[place])
                message = f"column {name} needs a number, not {show_value(str(part.cells[part.codes[row]]))}"
                self.first_word.setdefault(place, part.rows.error(row, message, _NOT_A_NUMBER))
        return np.concatenate(found)

    def categories(self, place: int) -> Column:
        states = self.states(place)
        index = {label: states.index(state) for label, state in self.state_by_label(place).items()}
        cells = [
            np.array([index.get(label, BLANK) for label in part.labels], np.int16).take(part.codes)
            for part in self.parts.pop(place)
        ]
        return Column(self.table.header[place], states, np.concatenate(cells))


def _are_row_numbers(numbers: np.ndarray, distinct: np.ndarray) -> bool:
    """Whole numbers that never repeat, and either rise or lie too close for that to be chance."""
    if not len(distinct) == len(numbers) >= _FEWEST_IDS or (distinct % 1).any():
        return False
    return bool((numbers == distinct).all() or len(distinct) ** 2 > 10 * np.ptp(distinct))


def _column(survey: _Collector, place: int, is_wanted: bool, binned: bool | None) -> Column | str:
    """The column, or why it is left out. `binned` is None unless the user has said."""
    name, labels = survey.table.header[place], survey.labels[place]
    is_varied = len(labels) >= _FEWEST_IDS or any("." in label or "," in label for label in labels)
    numbers = survey.numbers(place) if binned or is_varied else np.empty(0)
    present = numbers[~np.isnan(numbers)]
    distinct = np.unique(present)
    if not labels:
        return "no values"
    if not is_wanted:
        is_named = _ID_HEADING.fullmatch(name) and (
            len(labels) > _MOST_CODES or len(labels) == survey.rows > 1
        )
        is_unique = not len(present) and len(labels) == labels.total() >= _FEWEST_IDS
        if is_named or is_unique or _are_row_numbers(present, distinct):
            return "identifiers"
    if binned is None:
        is_fractional = len(distinct) > 2 and (distinct % 1).any() and not survey.words[place]
        binned = bool(is_fractional or (len(distinct) > _MOST_CODES and len(present) > survey.words[place]))
    if binned and survey.words[place]:
        raise survey.first_word[place]
    if binned:
        return Column(name, (), numbers)
    if len(labels) > MAX_FEATURE_STATES:
        return f"more than {MAX_FEATURE_STATES} different values"
    return survey.categories(place)


def read_columns(
    table: Dataset,
    ignored: Collection[int],
    wanted: Collection[int],
    binned: dict[int, bool],
    weight: int | None,
    reading: ColumnOptions,
) -> Columns:
    """The `wanted` columns are used whatever they look like."""
    places = [place for place in range(len(table.header)) if place not in ignored and place != weight]
    survey, where = _Collector(table, places, reading, weight), Place(file=table.name)
    weights = np.concatenate(survey.weights)
    if not survey.rows or not weights.any():
        raise DataError("there are no cases to learn from", where)
    if not reading.every_row:
        survey.refuse_odd_rows([place for place in places if survey.is_feature(place)])
    columns, left_out = {}, {table.header[place]: "ignored" for place in sorted(ignored)}
    for place in places:
        found, name = _column(survey, place, place in wanted, binned.get(place)), table.header[place]
        if isinstance(found, str) and place in wanted:
            raise DataError(f"column {show_name(name)} has {found}", where)
        if isinstance(found, str) or not name:
            left_out[name] = found if isinstance(found, str) else "no heading"
        elif table.header.count(name) > 1:
            raise DataError(f"there is more than one column {show_name(name)}", where)
        else:
            columns[place] = found
    if not columns:
        reasons = "; ".join(f"{show_name(name)}: {why}" for name, why in left_out.items())
        raise DataError(f"no column can be a variable ({reasons})", where)
    return Columns(list(columns.values()), weights, left_out, survey.notices(columns), table.name)
