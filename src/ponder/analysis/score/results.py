"""Scores as a frame, or streamed to a file."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Protocol, Union

import numpy as np

from ponder.formats.datasets.tables import Chunk, Dataset, is_parquet
from ponder.formats.spreadsheet import writing_sheet
from ponder.runtime.atomic import replacing
from ponder.runtime.extras import require

if TYPE_CHECKING:
    import narwhals

Cells = Union[Sequence[object], np.ndarray, "narwhals.Series"]
Path = str | os.PathLike[str]
Scored = Iterator[tuple[Chunk, list[np.ndarray]]]


class TableJob(Protocol):
    """What adds columns to a table, as `ScoreJob` does."""

    table: Dataset
    passed: list[int]
    headings: list[str]
    header: list[str]

    def run(self) -> Scored: ...


class RowCounts(NamedTuple):
    """How many rows were written, and how many of them cannot happen; and how many columns passed through."""

    rows: int
    impossible: int
    passed: int


def _as_list(cells: Cells) -> list[object]:
    if isinstance(cells, Sequence):
        return list(cells)
    if isinstance(cells, np.ndarray):
        return [None if cell != cell else cell for cell in cells.tolist()]
    from ponder.formats.datasets.frames import as_list

    return as_list(cells)


def _lists(job: TableJob, chunk: Chunk, columns: Sequence[np.ndarray]) -> list[list[object]]:
    return [_as_list(cells) for cells in (*map(chunk.cells, job.passed), *columns)]


def as_lists(job: TableJob) -> dict[str, list[object]]:
    result: dict[str, list[object]] = {heading: [] for heading in job.header}
    for chunk, columns in job.run():
        for so_far, cells in zip(result.values(), _lists(job, chunk, columns)):
            so_far += cells
    return result


def as_frame(job: TableJob) -> object:
    """A frame of the kind that held the cases, with their index if they had one."""
    from ponder.formats.datasets.frames import extended

    assert job.table.frame is not None
    parts = zip(*(columns for _, columns in job.run()))
    joined = (np.concatenate(part) if len(part) > 1 else part[0] for part in parts)
    kept = [place for place in job.passed if place >= job.table.indexed]
    return extended(job.table.frame, kept, dict(zip(job.headings, joined)))


def _spelt(column: np.ndarray) -> Sequence[object] | np.ndarray:
    """With truths as a model spells them."""
    if column.dtype == object:
        return [str(cell).lower() if isinstance(cell, bool) else cell for cell in column.tolist()]
    return np.where(column, "true", "false") if column.dtype == bool else column


def _write_csv(job: TableJob, scored: Scored, path: Path | None) -> None:
    with writing_sheet(path, job.header) as sheet:
        for chunk, columns in scored:
            sheet.write_columns([*(_as_list(chunk.cells(at)) for at in job.passed), *map(_spelt, columns)])


def _json_lines(job: TableJob, scored: Scored) -> Iterator[str]:
    for chunk, columns in scored:
        for row in zip(*_lists(job, chunk, columns)):
            cells = (None if isinstance(cell, float) and cell - cell != 0 else cell for cell in row)
            yield json.dumps(dict(zip(job.header, cells)), default=str, ensure_ascii=False) + "\n"


def _write_json(job: TableJob, scored: Scored, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(_json_lines(job, scored))


def print_scores(job: TableJob, as_json: bool) -> None:
    """To standard output, which is flushed before each further chunk is waited for."""

    def scored() -> Scored:
        for part in job.run():
            yield part
            sys.stdout.flush()

    if as_json:
        sys.stdout.writelines(_json_lines(job, scored()))
    else:
        _write_csv(job, scored(), None)


def _write_parquet(job: TableJob, scored: Scored, path: Path) -> None:
    arrow, parquet = require("pyarrow", "frames"), require("pyarrow.parquet", "frames")

    def array(cells: Cells) -> object:
        cells = cells.tolist() if isinstance(cells, np.ndarray) and cells.dtype == object else cells
        if isinstance(cells, Sequence):
            return arrow.array(cells, None if any(not isinstance(c, str) for c in cells) else arrow.string())
        if isinstance(cells, np.ndarray):
            return arrow.array(cells, from_pandas=True)
        return cells.to_arrow()

    tables = (
        arrow.table([array(cells) for cells in (*map(chunk.cells, job.passed), *columns)], job.header)
        for chunk, columns in scored
    )
    first = next(tables)
    with replacing(path) as scratch, parquet.ParquetWriter(scratch, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def write_scores(job: TableJob, path: Path, as_json: bool = False) -> RowCounts:
    """Parquet, JSON lines or CSV, by the path's ending. The file appears whole or not at all."""
    seen: Counter[str] = Counter()

    def scored() -> Scored:
        for chunk, columns in job.run():
            seen.update(rows=len(chunk), impossible=int(columns[-1].sum()))
            yield chunk, columns

    is_json = as_json or os.fspath(path).lower().endswith((".json", ".jsonl", ".ndjson"))
    (_write_parquet if is_parquet(path) else _write_json if is_json else _write_csv)(job, scored(), path)
    return RowCounts(seen["rows"], seen["impossible"], len(job.passed))
