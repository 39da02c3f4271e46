"""CSV files in which users' text stays text."""

from __future__ import annotations

import gzip
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from ponder.errors import DataError, Place
from ponder.formats.spreadsheet.cells import as_text
from ponder.runtime.atomic import replacing

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".feather", ".arrow", ".parquet", ".json", ".jsonl", ".ndjson")


class SheetWriter:
    """Texts are guarded and quoted; floats keep every bit; None and NaN are empty cells."""

    def __init__(self, file: IO[str], header: Sequence[str], delimiter: str = ",") -> None:
        self._file = file
        self._delimiter = delimiter
        self.write_rows([header])

    def _cell(self, value: object) -> str:
        if not isinstance(value, str):
            return "" if value is None or value != value else str(value)
        text = as_text(value)
        # A spreadsheet may split on any of these, whichever was meant, and so start a cell with a formula.
        if any(mark in text for mark in f'",;\t\n\r{self._delimiter}'):
            return '"' + text.replace('"', '""') + '"'
        return text

    def _column(self, values: Sequence[object] | np.ndarray) -> Iterable[str]:
        if isinstance(values, np.ndarray):
            if values.dtype.kind in "iuf" and not np.isnan(values).any():
                return map(repr, values.tolist())
            values = values.tolist()
        texts: dict[object, str] = {
            value: self._cell(value) for value in set(values) if isinstance(value, str)
        }
        return [texts.get(value) or self._cell(value) for value in values]

    def _write(self, rows: Iterable[Iterable[str]]) -> None:
        self._file.writelines((line or '""') + "\n" for line in map(self._delimiter.join, rows))

    def write_rows(self, rows: Iterable[Iterable[object]]) -> None:
        self._write(map(self._cell, row) for row in rows)

    def write_columns(self, columns: Iterable[Sequence[object] | np.ndarray]) -> None:
        self._write(zip(*map(self._column, columns), strict=True))


@contextmanager
def writing_sheet(
    path: str | os.PathLike[str] | None, header: Sequence[str], *, private: bool = False
) -> Iterator[SheetWriter]:
    """Write a file whole or not at all; without a path, to standard output. `.tsv` and `.gz` are heeded."""
    if path is None:
        yield SheetWriter(sys.stdout, header)
        return
    name = os.fspath(path).lower()
    if name.removesuffix(".gz").endswith(_OTHER_FORMATS):
        raise DataError(
            "this table cannot be written in this format",
            Place(file=os.fspath(path)),
            "end the name in .csv or .tsv",
        )
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    opener: Callable[..., IO[str]] = gzip.open if name.endswith(".gz") else open
    with (
        replacing(path, private=private) as scratch,
        opener(scratch, "wt", encoding="utf-8", newline="") as file,
    ):
        yield SheetWriter(file, header, delimiter)
