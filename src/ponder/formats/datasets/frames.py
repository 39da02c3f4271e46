"""Data frames and Parquet files as tables of cases."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe

from ponder.errors import DataError, Place
from ponder.formats import Foreign
from ponder.formats.datasets.tables import Chunk, Dataset, coded_list, open_bytes, rows_at_once
from ponder.runtime.extras import require
from ponder.runtime.inputs import note_input

_READ_BUFFER = 1 << 16


def _is_arrow(array: Foreign) -> bool:
    return hasattr(array, "__arrow_array__") and getattr(array.dtype, "storage", "") == "pyarrow"


def _coded_pandas(series: Foreign) -> tuple[Sequence[object], np.ndarray]:
    array = series.array
    if hasattr(array, "categories"):
        return array.categories.tolist(), array.codes
    if _is_arrow(array):
        return _coded_arrow(array.__arrow_array__())
    codes, cells = array.factorize()
    # A date or a single-precision number is what it prints as, just as in a file.
    is_printed = cells.dtype.kind == "M" or (cells.dtype.kind == "f" and cells.dtype.itemsize < 8)
    distinct = (series.__class__(cells).astype(str) if is_printed else cells).tolist()
    if series.dtype == object and not all(isinstance(cell, str) for cell in distinct):
        return coded_list(series.where(series.notna(), None).tolist())
    return distinct, codes


def _coded_arrow(column: Foreign) -> tuple[Sequence[object], np.ndarray]:
    column = column.cast("string") if column.type == "float" else column  # single precision, as it prints
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    coded = whole.dictionary_encode(null_encoding="encode")
    codes = coded.indices.cast("int32").fill_null(-1) if coded.null_count else coded.indices
    return coded.dictionary.to_pylist(), codes.to_numpy()


def _coded_polars(series: Foreign) -> tuple[Sequence[object], np.ndarray]:
    import polars

    texts = (series.fill_nan(None) if series.dtype.is_float() else series).cast(polars.String)
    distinct = texts.unique().drop_nulls()
    codes = texts.cast(polars.Enum(distinct)).to_physical().to_numpy()  # a null comes as NaN
    return distinct.to_list(), np.fmax(codes, -1.0).astype(np.int32)


# Narwhals has no call for this, and each library's own is many times faster than a search and replace.
_CODERS = {
    nw.Implementation.PANDAS: _coded_pandas,
    nw.Implementation.PYARROW: _coded_arrow,
    nw.Implementation.POLARS: _coded_polars,
}


class FrameChunk(Chunk):
    """Rows of a Narwhals frame."""

    def __init__(self, frame: nw.DataFrame, name: str, before: int) -> None:
        super().__init__(len(frame), name, before)
        self.frame, self.columns = frame, frame.columns
        # On a short frame, pandas takes longer to wrap a column as a Series than Arrow does to code it.
        self._arrays = (
            list(getattr(frame.to_native(), "_iter_column_arrays", tuple)())
            if frame.implementation.is_pandas()
            else []
        )

    def cells(self, column: int) -> nw.Series:
        return self.frame.get_column(self.columns[column])

    def numbers(self, column: int) -> np.ndarray | None:
        series = self.cells(column)
        if not (series.dtype.is_integer() or series.dtype in (nw.Boolean, nw.Float64)):
            return None
        return numbers if (numbers := series.to_numpy()).dtype.kind in "biuf" else None

    def coded(self, column: int) -> tuple[Sequence[object], np.ndarray]:
        try:
            if self._arrays and _is_arrow(array := self._arrays[column]):
                return _coded_arrow(array.__arrow_array__())
            return _CODERS[self.frame.implementation](self.frame.to_native()[self.columns[column]])
        except Exception:  # no fast way for this library or this type of cell
            return coded_list(as_list(self.cells(column)))


def as_list(series: nw.Series) -> list[object]:
    """The cells, with None for a null."""
    return [None if null else cell for cell, null in zip(series.to_list(), series.is_null().to_list())]


def _with_index(frame: Foreign) -> Foreign:
    """A pandas frame with the named levels of its index as columns too, as it would be saved."""
    added = frame.copy(deep=False)
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name is not None:
            cells = frame.index.get_level_values(level)
            if name not in frame.columns:
                added.insert(0, name, cells, allow_duplicates=True)
            elif not cells.equals(frame.set_index(name).index):
                raise DataError(f"the index and a column are both called {name}, but differ")
    return added


def frame_table(cases: Foreign) -> Dataset:
    indexed = 0
    if is_pandas_like_dataframe(cases) and any(name is not None for name in cases.index.names):
        width, cases = len(cases.columns), _with_index(cases)
        indexed = len(cases.columns) - width
    try:
        frame = nw.from_native(cases, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(" ".join(str(error).split())) from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            f"cannot read cases from a {type(cases).__name__}",
            hint="give a data frame, the path of a CSV, Excel or Parquet file, or a list of mappings",
        )
    step = rows_at_once(len(frame.columns))
    parts = [frame] if len(frame) <= step else (frame[at : at + step] for at in range(0, len(frame), step))
    chunks = (FrameChunk(part, "", index * step) for index, part in enumerate(parts))
    return Dataset(
        [str(name).strip() for name in frame.columns], chunks, len(frame), frame=frame, indexed=indexed
    )


def _parquet_chunks(file: Foreign, name: str) -> Iterator[Chunk]:
    arrow = require("pyarrow", "frames")
    before = 0
    # A reader for each row group, since one reader for the file holds on to what it has read.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(rows_at_once(len(file.schema_arrow)), [group]):
            yield FrameChunk(nw.from_native(arrow.Table.from_batches([batch])), name, before)
            before += len(batch)
    if not before:
        yield FrameChunk(nw.from_native(file.schema_arrow.empty_table()), name, 0)


@contextmanager
def open_parquet(source: str | bytes, name: str) -> Iterator[Dataset]:
    arrow, parquet = require("pyarrow", "frames"), require("pyarrow.parquet", "frames")
    with open_bytes(source) as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=_READ_BUFFER, pre_buffer=False)
            header = [column.strip() for column in file.schema_arrow.names]
            yield Dataset(header, _parquet_chunks(file, name), file.metadata.num_rows, name)
        except (arrow.ArrowException, nw.exceptions.DuplicateError) as error:
            raise DataError(f"cannot read this as Parquet: {error}", Place(file=name)) from None


def parquet_folder(path: str | os.PathLike[str]) -> Dataset:
    """The parts that Spark, Dask and pandas write. A subfolder such as `year=2020` gives a column too."""
    arrow, datasets = require("pyarrow", "frames"), require("pyarrow.dataset", "frames")
    name = os.path.abspath(path)
    note_input(path)

    @contextmanager
    def explaining() -> Iterator[None]:
        try:
            yield
        except (arrow.ArrowException, nw.exceptions.DuplicateError) as error:
            raise DataError(f"cannot read this folder as Parquet: {error}", Place(file=name)) from None

    def chunks() -> Iterator[Chunk]:
        before = 0
        with explaining():
            for part in parts:
                for batch in part.to_batches(schema, batch_size=rows_at_once(len(schema)), batch_readahead=0):
                    yield FrameChunk(nw.from_native(arrow.Table.from_batches([batch])), name, before)
                    before += len(batch)
        if not before:
            yield FrameChunk(nw.from_native(schema.empty_table()), name, 0)

    with explaining():
        folder = datasets.dataset(name, format="parquet", partitioning="hive")
        # Dask numbers its parts without leading zeros.
        parts = sorted(folder.get_fragments(), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.path))
        if not parts:
            raise DataError("this folder holds no Parquet files", Place(file=name))
        schema = arrow.unify_schemas(
            [folder.schema, *(part.physical_schema for part in parts)], promote_options="permissive"
        )
        return Dataset([column.strip() for column in schema.names], chunks(), folder.count_rows(), name)


@cache
def _only(library: Foreign, text: str) -> Foreign:
    return library.CategoricalDtype([text])


def extended(frame: nw.DataFrame, kept: Sequence[int], columns: dict[str, np.ndarray]) -> Foreign:
    """A native frame of some of a Narwhals frame's columns, then new ones in which NaN is a null."""
    native = frame.to_native()
    # One text that is broadcast down a column would take longer to convert than all the numbers.
    alike = {name: c[0] for name, c in columns.items() if c.dtype == object and len(c) and c.strides == (0,)}
    if frame.implementation.is_pandas_like():
        library, codes = nw.get_native_namespace(frame), np.zeros(len(frame), np.int8)
        coded = {
            name: library.Categorical.from_codes(codes, dtype=_only(library, text))
            for name, text in alike.items()
        }
        added = library.DataFrame(columns | coded, index=native.index, copy=False)
        return library.concat([native.iloc[:, list(kept)], added], axis=1) if kept else added
    typed = {
        n: (c.tolist() or c.astype(str)) if c.dtype == object else c
        for n, c in columns.items()
        if n not in alike
    }
    added = nw.from_dict(typed, backend=frame.implementation)
    added = added.with_columns(nw.lit(text).alias(name) for name, text in alike.items())[list(columns)]
    if gaps := [name for name, cells in columns.items() if cells.dtype == float and np.isnan(cells).any()]:
        added = added.with_columns(added.get_column(name).fill_nan(None) for name in gaps)
    return (nw.concat([frame[:, list(kept)], added], how="horizontal") if kept else added).to_native()
