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


class _Collector(Survey):
    """A survey that keeps the cells: as labels while there are few, and as numbers while most are."""

    def __init__(
        self, table: Dataset, places: Sequence[int], reading: ColumnOptions, weight: int | None
    ) -> None:
        self.weight, self.weights = weight, list[np.ndarray]()
        self.coded: dict[int, list[tuple[list[str], np.ndarray]]] = defaultdict(list)
        self.numbers: dict[int, list[np.ndarray]] = defaultdict(list)
        self.words = dict.fromkeys(places, 0)
        self.first_word: dict[int, DataError] = {}
        with progress("Reading the cases", table.extent) as self.advance:
            super().__init__(table, places, reading)

    def add(self, chunk: Chunk) -> None:
        full = [place for place, labels in self.labels.items() if len(labels) > MAX_FEATURE_STATES]
        super().add(chunk)
        for place in full:
            self._add_numbers(chunk, place, *chunk.coded(place))
        self.weights.append(row_weights(chunk, self.weight))
        self.advance(chunk.share)

    def count(self, chunk: Chunk, place: int, cells: Sequence[object], codes: np.ndarray) -> list[str]:
        labels = super().count(chunk, place, cells, codes)
        if len(self.labels[place]) <= MAX_FEATURE_STATES:
            self.coded[place].append((labels, codes.astype(np.min_scalar_type(-len(labels)))))
        self._add_numbers(chunk, place, cells, codes)
        return labels

    def _add_numbers(self, chunk: Chunk, place: int, cells: Sequence[object], codes: np.ndarray) -> None:
        numbers, marks = np.append(written_floats(cells), np.nan), self.reading.missing
        is_word = np.zeros(len(numbers), dtype=bool)
        suspects = np.isnan(numbers) | np.isin(numbers, written_floats(marks))
        for code in np.flatnonzero(suspects[:-1]).tolist():
            if is_marked(cells[code], marks):
                numbers[code] = np.nan
            else:
                is_word[code] = np.isnan(numbers[code]) and not is_empty(cells[code])
        if is_word.any() and (words := is_word[codes]).any():
            self.words[place] += int(words.sum())
            row, name = int(words.argmax()), show_name(self.table.header[place])
            message = f"column {name} holds numbers, but {show_value(str(cells[codes[row]]))} is not one"
            hint = "write it with a decimal point and nothing else; if it is a blank, list it after --missing"
            self.first_word.setdefault(place, chunk.error(row, message, f"{hint} (missing= in Python)"))
        is_bare = np.isnan(numbers).all()
        self.numbers[place].append(np.broadcast_to(np.nan, len(codes)) if is_bare else numbers[codes])

    def categories(self, place: int) -> Column:
        states = self.states(place)
        index = {label: states.index(state) for label, state in self.state_by_label(place).items()}
        parts = [
            np.array([index.get(label, BLANK) for label in labels], np.int16)[codes]
            for labels, codes in self.coded[place]
        ]
        return Column(self.table.header[place], states, np.concatenate(parts))


def _are_row_numbers(numbers: np.ndarray, distinct: np.ndarray) -> bool:
    """Whole numbers that never repeat, and either rise or lie too close for that to be chance."""
    if not len(distinct) == len(numbers) >= _FEWEST_IDS or (distinct % 1).any():
        return False
    return bool((numbers == distinct).all() or len(distinct) ** 2 > 10 * np.ptp(distinct))


def _column(survey: _Collector, place: int, is_wanted: bool, binned: bool | None) -> Column | str:
    """The column, or why it is left out. `binned` is None unless the user has said."""
    name, labels = survey.table.header[place], survey.labels[place]
    numbers = np.concatenate(survey.numbers.pop(place))
    present = numbers[~np.isnan(numbers)]
    distinct = np.unique(present)
    if not labels:
        return "no values"
    if not is_wanted:
        if len(labels) == 1:
            return "only one value"
        is_named = _ID_HEADING.fullmatch(name) and (len(labels) > _MOST_CODES or len(labels) == survey.rows)
        is_unique = not len(present) and len(labels) == labels.total() >= _FEWEST_IDS
        if is_named or is_unique or _are_row_numbers(present, distinct):
            return "identifiers"
    if binned is None:
        is_varied = len(distinct) > _MOST_CODES
        is_fractional = len(distinct) > 2 and (distinct % 1).any() and not survey.words[place]
        binned = bool(is_fractional or (is_varied and len(present) > survey.words[place]))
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
