"""Match a table's columns to a model's variables, and turn its rows into evidence."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple, TypeVar

import numpy as np

from ponder.core.expressions import Rational, show_name, show_value
from ponder.core.model import Spec, Variable
from ponder.core.numbers.decimals import as_float
from ponder.errors import DataError, Place, QuestionError, listing
from ponder.formats.datasets.cells import (
    BLANK,
    MISSING_MARKS,
    fits,
    is_empty,
    is_marked,
    is_missing,
    number_in,
    state_in,
    variable_of,
    written_floats,
)
from ponder.formats.datasets.tables import Chunk, Dataset
from ponder.runtime.threads import thread_map

Meaning = TypeVar("Meaning")

_MISSPELT = 0.8
_MISSPELT_GIVEN_ITS_CELLS = 0.5
_LONGEST_NAME_COMPARED = 100
_CELLS_COMPARED = 50
_ROWS_WORTH_THREADS = 5000
_FEW_CODES = 64
_PANDAS_BLANKS = (MISSING_MARKS | {"none"}) - {"?", "*"}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_LONGEST_NAME_COMPARED].casefold())


def _likeness(heading: str, name: str) -> float:
    """From 0 to 1. Two letters swapped count as the slip that they are."""
    one, other = _letters(heading), _letters(name)
    if not one or not other:
        return 0.0
    matcher = SequenceMatcher(None, one, other)
    most = matcher.quick_ratio()
    if most < _MISSPELT_GIVEN_ITS_CELLS:
        return most
    swapped = most == 1 and len(one) > 2 and sum(a != b for a, b in zip(one, other)) == 2
    return _MISSPELT if swapped else matcher.ratio()


def _could_be(likeness: float, cells: Sequence[object], variable: Variable) -> bool:
    """The less the name is alike, the more the cells must be: `case` holding 1, 2, 3 is not `cause`."""
    fitting = [fits(cell, variable) for cell in cells[:_CELLS_COMPARED] if not is_empty(cell)]
    if likeness >= _MISSPELT:
        return likeness == 1 or not fitting or 2 * sum(fitting) >= len(fitting)
    return variable.kind == "finite" and bool(fitting) and all(fitting)


def _coded(chunk: Chunk, place: int) -> tuple[Sequence[object], np.ndarray]:
    """As `Chunk.coded`. In a long column, truths and small whole numbers are quicker as their own codes."""
    stored = chunk.numbers(place) if len(chunk) >= _ROWS_WORTH_THREADS else None
    if stored is not None and stored.dtype.kind == "b":
        return [False, True], stored.view(np.int8)
    if stored is not None and stored.dtype.kind == "i" and stored.min() >= 0 and stored.max() < _FEW_CODES:
        return range(stored.max() + 1), stored
    return chunk.coded(place)


class Column(NamedTuple):
    place: int
    heading: str
    variable: Variable


class EvidenceReader:
    """`columns` hold variables; `others` are the places of the rest, which are not evidence.

    So are the columns named in `keep`, whatever they are called; `option` is the user's word for that.
    A cell in `missing` is blank, even where a state has its name.
    """

    def __init__(
        self,
        spec: Spec,
        table: Dataset,
        keep: Sequence[str] = (),
        option: str = "keep",
        missing: Sequence[str] = (),
    ) -> None:
        self.missing = frozenset(missing)
        self.spec, self.table, self.option = spec, table, option
        self.kept = {place_of(heading, table) for heading in keep}
        self.columns: list[Column] = []
        self.others: list[int] = []
        for place, heading in enumerate(table.header):
            variable = None if place in self.kept else variable_of(heading, spec)
            if variable is None:
                self.others.append(place)
            else:
                self.columns.append(Column(place, heading, variable))
        self._refuse_repeats()
        self._may_have_lost_states = table.frame is not None and table.frame.implementation.is_pandas()

    def set_aside(self, names: Collection[str]) -> None:
        """Do not use the columns of these variables as evidence."""
        places = {column.place for column in self.columns if column.variable.name in names}
        self.kept |= places
        self.others = sorted({*self.others, *places})
        self.columns = [column for column in self.columns if column.place not in places]

    def _error(self, message: str, hint: str = "") -> DataError:
        return DataError(message, Place(file=self.table.name), hint)

    def _refuse_repeats(self) -> None:
        seen: dict[str, Column] = {}
        for column in self.columns:
            if seen.setdefault(column.variable.name, column) is not column:
                raise self._error(f"two columns hold {show_name(column.variable.name)}")

    def check_header(self, first: Chunk) -> None:
        """Refuse a column that looks like a misspelt variable, whose evidence would be silently lost."""
        present = {column.variable.name for column in self.columns}
        present |= {v.name for at in self.kept if (v := variable_of(self.table.header[at], self.spec))}
        absent = [variable for variable in self.spec.visible if variable.name not in present]
        for place in self.others:
            if place not in self.kept and (meant := self._meant(place, absent, first)):
                heading = self.table.header[place]
                raise self._error(
                    f"column {show_name(heading)} is not a variable, but looks like {show_name(meant.name)}",
                    f"correct it, or set it aside with --{self.option} {heading} ({self.option}= in Python)",
                )
        if self.table.header and not self.columns and not present:
            raise self._error(
                f"none of the columns ({listing(self.table.header, 6)}) is a variable of the model",
                f"the variables are {listing(show_name(v.name) for v in self.spec.visible)}",
            )

    def _meant(self, place: int, absent: list[Variable], first: Chunk) -> Variable | None:
        scores = [(_likeness(self.table.header[place], variable.name), variable) for variable in absent]
        close = sorted((s for s in scores if s[0] >= _MISSPELT_GIVEN_ITS_CELLS), key=lambda s: -s[0])
        cells = first.coded(place)[0] if close else ()
        return next((variable for likeness, variable in close if _could_be(likeness, cells, variable)), None)

    def _read(
        self,
        chunk: Chunk,
        column: Column,
        read: Callable[[object, Variable], Meaning],
        at_once: Callable[[np.ndarray], list[Meaning | None]] | None = None,
    ) -> tuple[list[Meaning], np.ndarray]:
        """What each distinct cell says, then what a null says; and each row's index into that.

        `at_once` reads a column's numbers together, and gives None for a cell that it leaves to `read`.
        """
        cells, codes = _coded(chunk, column.place)
        meanings, known = [], at_once(written_floats(cells)) if at_once else []
        for code, (cell, meaning) in enumerate(zip_longest([*cells, None], known)):
            if meaning is not None and not (self.missing and is_marked(cell, self.missing)):
                meanings.append(meaning)
                continue
            try:
                meanings.append(
                    read(None if self.missing and is_marked(cell, self.missing) else cell, column.variable)
                )
            except QuestionError as error:
                meanings.append(read(None, column.variable))
                if (codes == code).any():  # a frame may list categories that no row has
                    row = int(np.argmax(codes == code))
                    message = f"column {show_name(column.heading)}: {error.message}"
                    hint = f"{error.hint}; if it is a blank, list it after --missing (missing= in Python)"
                    raise chunk.error(row, message, hint if is_missing(cell) else error.hint) from None
        return meanings, codes

    def states(self, chunk: Chunk, columns: Sequence[Column]) -> np.ndarray:
        """The index of each row's state in each column, or BLANK."""
        states = np.empty((len(chunk), len(columns)), dtype=np.int32, order="F")

        def fill(at: int) -> list[int] | DataError:
            try:
                bins = columns[at].variable.bins
                indices, codes = self._read(chunk, columns[at], state_in, bins.find if bins else None)
            except DataError as error:  # threads finish in any order, and the first column's is wanted
                return error
            np.array(indices, dtype=np.int32).take(codes, out=states[:, at], mode="wrap")
            return indices

        places, found = range(len(columns)), []
        for indices in thread_map(fill, places) if len(chunk) >= _ROWS_WORTH_THREADS else map(fill, places):
            if isinstance(indices, DataError):
                raise indices
            found.append(indices)
        if self._may_have_lost_states:
            self._warn_of_lost_state(columns, found, states)
        return states

    def numbers(self, chunk: Chunk, column: Column) -> list[Rational | None]:
        numbers, codes = self._read(chunk, column, number_in)
        return [numbers[code] for code in codes.tolist()]

    def floats(self, chunk: Chunk, column: Column) -> np.ndarray:
        """As `numbers`, with NaN for a blank."""
        stored = None if self.missing else chunk.numbers(column.place)
        if stored is not None and stored.dtype.kind != "b" and not np.isinf(stored).any():
            return stored.astype(float, copy=False)
        numbers, codes = self._read(
            chunk, column, number_in, lambda x: [n if n == n else None for n in x.tolist()]
        )
        return np.array([np.nan if number is None else as_float(number) for number in numbers])[codes]

    def _warn_of_lost_state(
        self, columns: Sequence[Column], found: list[list[int]], states: np.ndarray
    ) -> None:
        """Once, and only if no cell shows that the frame kept such states."""
        fragile = [
            (at, label, index in found[at])
            for at, column in enumerate(columns)
            for label, index in column.variable.index_by_label.items()
            if label.casefold() in _PANDAS_BLANKS
        ]
        self._may_have_lost_states = not any(is_seen for _, _, is_seen in fragile)
        for at, label, _ in fragile:
            if self._may_have_lost_states and (states[:, at] == BLANK).any():
                self._may_have_lost_states = False
                warnings.warn(
                    f"column {columns[at].heading} has blanks and never the state {show_value(label)}, which"
                    " pandas.read_csv reads as blank: pass it keep_default_na=False, or give Ponder the path",
                    stacklevel=2,
                )


def place_of(heading: str, table: Dataset) -> int:
    """Where a column is: the one of that name, else the only one that differs in case alone."""
    alike = [place for place, name in enumerate(table.header) if name.casefold() == heading.casefold()]
    exact = [place for place in alike if table.header[place] == heading] or alike
    if len(exact) != 1:
        raise DataError(
            f"there is {'more than one' if exact else 'no'} column {show_name(heading)}",
            Place(file=table.name),
            f"the columns are {listing(table.header)}",
        )
    return exact[0]
