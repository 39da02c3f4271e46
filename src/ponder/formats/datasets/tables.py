"""One view of every source of cases: a header, then chunks of rows whose columns can be had as codes."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from ponder.errors import DataError, Place
from ponder.limits import MAX_CELLS_AT_ONCE, MAX_ROWS_AT_ONCE
from ponder.runtime.inputs import note_input

if TYPE_CHECKING:
    import narwhals


class FileContent(NamedTuple):
    """A data set's file that is held in memory. Its `name` tells the format, and is never opened."""

    name: str
    data: bytes


class Chunk:
    """Some consecutive rows, which follow `before` others in the file `name`.

    `share` is how much of the data set's `extent` they make. This base class holds each column as a list.
    """

    lines: Sequence[int] | None = None

    def __init__(
        self, rows: int, name: str = "", before: int = 0, lists: Sequence[list[object]] = ()
    ) -> None:
        self.rows, self.share, self.name, self.before, self._lists = rows, rows, name, before, lists

    def __len__(self) -> int:
        return self.rows

    def coded(self, column: int) -> tuple[Sequence[object], np.ndarray]:
        """The distinct cells of a column, and each row's index into them (or -1, for a null)."""
        return coded_list(self._lists[column])

    def cells(self, column: int) -> Sequence[object] | narwhals.Series:
        return self._lists[column]

    def numbers(self, column: int) -> np.ndarray | None:
        """A column that is stored as truths, whole numbers or double precision, with NaN for a null."""
        return None

    def error(self, row: int, message: str, hint: str = "") -> DataError:
        place = Place(0 if self.lines is None else self.lines[row], file=self.name)
        return DataError(f"row {self.before + row + 1}, {message}", place, hint)


class Dataset(NamedTuple):
    """`frame` is the whole Narwhals frame, if the cases came as one.

    Its first `indexed` columns are the named levels of a pandas index.
    """

    header: list[str]
    chunks: Iterable[Chunk]
    extent: float | None
    name: str = ""
    frame: narwhals.DataFrame | None = None
    indexed: int = 0


def rows_at_once(columns: int) -> int:
    return max(1, min(MAX_ROWS_AT_ONCE, MAX_CELLS_AT_ONCE // max(columns, 1)))


def coded_list(cells: Sequence[object]) -> tuple[list[object], np.ndarray]:
    """Cells are told apart by their spelling, since `True == 1` and a list has no hash."""
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(repr(cell), len(places)) for cell in cells], dtype=np.intp)
    return [cells[first] for first in np.unique(codes, return_index=True)[1]], codes


def open_bytes(source: str | bytes) -> BinaryIO:
    """A path, or a file's content."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    note_input(source)
    return open(source, "rb")


def is_parquet(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".parquet", ".pq", ".parq"))
