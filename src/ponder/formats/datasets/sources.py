"""The sources of a data set: a file, a frame, a mapping of columns or a list of mappings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, Union

import numpy as np

from ponder.core.model import Spec
from ponder.errors import DataError
from ponder.formats.datasets.cells import fits, variable_of
from ponder.formats.datasets.tables import Chunk, Dataset, FileContent, is_parquet

if TYPE_CHECKING:
    import polars

    from ponder.formats.spreadsheet import RowBatch, Sheet


class Frame(Protocol):
    """A data frame of pandas, Polars or Arrow."""

    @property
    def shape(self) -> tuple[int, int]: ...


PlainCases = str | os.PathLike[str] | Mapping[Any, Iterable[object]] | Sequence[Mapping[Any, object]]
Cases = Union[PlainCases, Frame, Dataset, FileContent, "polars.LazyFrame"]


class SheetChunk(Chunk):
    """Rows of a CSV file."""

    def __init__(self, batch: RowBatch, name: str, before: int) -> None:
        super().__init__(len(batch), name, before)
        self.batch, self.share, self.lines = batch, batch.size, batch.lines

    def coded(self, column: int) -> tuple[Sequence[object], np.ndarray]:
        return self.batch.coded(column)

    def cells(self, column: int) -> list[str]:
        return self.batch.column(column)


def _listed(cases: Mapping[Any, Iterable[object]] | Sequence[Mapping[Any, object]]) -> Dataset:
    rows = None
    if not isinstance(cases, Mapping):
        if not all(isinstance(case, Mapping) for case in cases):
            raise DataError("each case in a list must be a mapping from column to cell")
        names, rows = dict.fromkeys(name for case in cases for name in case), len(cases)
        cases = {name: [case.get(name) for case in cases] for name in names}
    for name, cells in cases.items():
        if isinstance(cells, (str, bytes, Mapping)) or not isinstance(cells, Iterable):
            raise DataError(f"column {name} is not a list of cells", hint="put a single case in a list")
    columns = [list(cells) for cells in cases.values()]
    if len(set(map(len, columns))) > 1:
        raise DataError("the columns differ in length")
    rows = len(columns[0]) if columns else rows or 0
    return Dataset([str(name).strip() for name in cases], [Chunk(rows, lists=columns)], rows)


def _sheet_chunks(sheet: Sheet) -> Iterator[Chunk]:
    before = 0
    for batch in sheet.batches():
        yield SheetChunk(batch, sheet.name, before)
        before += len(batch)
    if not before:
        yield Chunk(0, lists=[[] for _ in sheet.header])


def _settle_rows(sheet: Sheet, spec: Spec | None) -> None:
    """Every row is a case, unless it cannot be one."""
    variables = [variable_of(heading, spec) if spec else None for heading in sheet.header]
    sheet.keep_repeats = all(fits(heading, v) for heading, v in zip(sheet.header, variables) if v)
    # Where each case has an id, a row of empty cells is only a gap.
    others = ([row.cells[at : at + 1] for row in sheet.sample] for at, v in enumerate(variables) if not v)
    ids = ({cells[0] for cells in column if any(cells)} for column in others)
    sheet.keep_blank = not any(1 < len(distinct) == len(sheet.sample) for distinct in ids)


@contextmanager
def open_table(cases: Cases, spec: Spec | None, expected: Sequence[str] = ()) -> Iterator[Dataset]:
    """Open a path, a frame, a mapping of columns or a list of mappings. There is always at least one chunk.

    The model's variables, or else the names in `expected`, help to find a CSV file's header under a title.
    """
    if isinstance(cases, Dataset):
        yield cases
    elif isinstance(cases, FileContent):
        yield from _open_file(cases.data, cases.name, spec, expected)
    elif isinstance(cases, (Mapping, list, tuple)):
        yield _listed(cases)
    elif not isinstance(cases, (str, os.PathLike)):
        from ponder.formats.datasets.frames import frame_table

        yield frame_table(cases)
    elif os.path.isdir(cases):
        from ponder.formats.datasets.frames import parquet_folder

        yield parquet_folder(cases)
    else:
        yield from _open_file(os.fspath(cases), os.fspath(cases), spec, expected)


@contextmanager
def open_standard_input(spec: Spec) -> Iterator[Dataset]:
    """CSV text, in chunks of as many lines as have arrived."""
    from ponder.formats.spreadsheet import open_sheet

    with open_sheet(None, "standard input", [variable.name for variable in spec.visible]) as sheet:
        yield _sheet_table(sheet, spec)


def _sheet_table(sheet: Sheet, spec: Spec | None) -> Dataset:
    _settle_rows(sheet, spec)
    return Dataset(sheet.header, _sheet_chunks(sheet), sheet.size, sheet.name)


def _open_file(
    source: str | bytes, name: str, spec: Spec | None, expected: Sequence[str]
) -> Iterator[Dataset]:
    if is_parquet(name):
        from ponder.formats.datasets.frames import open_parquet

        with open_parquet(source, name) as table:
            yield table
    else:
        from ponder.formats.datasets.workbooks import is_workbook, workbook_text
        from ponder.formats.spreadsheet import open_sheet

        names = [variable.name for variable in spec.visible] if spec else expected
        source = workbook_text(source, name, names) if is_workbook(name) else source
        with open_sheet(source, name, expected=names) as sheet:
            yield _sheet_table(sheet, spec)
