"""A CSV file as a header and a stream of rows."""

from __future__ import annotations

import codecs
import csv
import io
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from gzip import GzipFile

from ponder.errors import DataError, Place
from ponder.formats.spreadsheet.batches import ParsedBatch, PlainBatch, RowBatch
from ponder.formats.spreadsheet.cells import cleaned, decimal_mark, folded, readings
from ponder.formats.spreadsheet.layout import find_layout
from ponder.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS
from ponder.runtime.inputs import note_input
from ponder.runtime.text import GZIP_FAULTS, GZIP_MARK, encoding_of, unpacked_limit

MAX_SHEET_PACKING = 5  # times the limit for other gzip files: cases repeat, and are streamed

_BLOCK = 2**20
_SAMPLE_LINES = 60
_NOT_ASCII = bytes(range(128, 256))
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_sheet(
    source: str | os.PathLike[str] | bytes | None, name: str = "", expected: Collection[str] = ()
) -> Iterator[Sheet]:
    """Open a path, or a file's content. The names in `expected` help to find the header under a title.

    With no `source`, the rows come from standard input, and each batch has those that have arrived.
    """
    if source is None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
            yield Sheet(_TextBlocks(stream, 0, name, is_live=True), expected)
        return
    name = name or ("" if isinstance(source, bytes) else os.fspath(source))
    if not isinstance(source, bytes):
        note_input(source)
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        size = len(source) if isinstance(source, bytes) else os.fstat(file.fileno()).st_size
        yield Sheet(_TextBlocks(file, size, name), expected)


class _TextBlocks:
    """A file's text in blocks of whole lines, each line ending in a line feed."""

    def __init__(
        self, file: io.BufferedIOBase | io.RawIOBase, size: int, name: str, is_live: bool = False
    ) -> None:
        self.name, self._is_live = name, is_live
        buffered = io.BufferedReader(file, _BLOCK)
        packed = buffered.peek(2).startswith(GZIP_MARK)
        self.size = None if packed or not size else size
        self._allowance = MAX_SHEET_PACKING * unpacked_limit(size) if packed else float("inf")
        self._bytes: io.BufferedIOBase = GzipFile(fileobj=buffered) if packed else buffered
        self._decoder: codecs.IncrementalDecoder | None = None
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._rest = ""

    def _error(self, message: str, hint: str = "") -> DataError:
        return DataError(message, Place(file=self.name), hint)

    def _decode(self, data: bytes) -> str:
        if data.startswith(_WORKBOOK_MARKS):
            raise DataError("this is a workbook, not a CSV file")
        if self._decoder is None and not data.isascii():
            may_be_cut = (
                self._is_live or len(data) == _BLOCK
            ) and b"\0" not in data  # within a character of UTF-8
            whole = data.rstrip(_NOT_ASCII) if may_be_cut else data
            self._decoder = codecs.getincrementaldecoder(encoding_of(whole))()
        text = self._decoder.decode(data, not data) if self._decoder else data.decode()
        if "\0" in text:
            raise DataError("the file is not text")
        return self._newlines.decode(text.replace("\ufeff", ""), not data)

    def read(self) -> str:
        """The next block; empty at the end."""
        while len(self._rest) <= MAX_LINE_CHARACTERS:
            try:
                data = (self._bytes.read1 if self._is_live else self._bytes.read)(_BLOCK)
                text = self._rest + self._decode(data)
            except GZIP_FAULTS as error:
                raise self._error(f"the file is damaged: {error}") from None
            except UnicodeError:
                raise self._error("the file mixes encodings", "save it as UTF-8") from None
            except DataError as error:
                raise self._error(error.message, error.hint or "save it as CSV, in UTF-8") from None
            self._allowance -= len(data)
            if self._allowance < 0:
                raise self._error("the gzip file unpacks to too much for its size", "unpack it first")
            if not data and text and not text.endswith("\n"):
                text += "\n"
            end = text.rfind("\n") + 1
            block, self._rest = text[:end], text[end:]
            if block or not data:
                return block
        raise self._error(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters")


class Sheet:
    """The rows can be read once, by `rows` or by `batches`. Each has as many cells as the header.

    A row that repeats the header, as in files that were joined, is skipped. Whoever could have such a row
    among the data sets `keep_repeats`.

    Empty lines are skipped. So are rows of empty cells, unless `keep_blank` says that they are cases too.
    In a table of one column, an empty line is such a row.
    """

    keep_repeats = keep_blank = False

    def __init__(self, blocks: _TextBlocks, expected: Collection[str]) -> None:
        self.name = blocks.name
        self.size = blocks.size
        self._blocks = blocks
        *lines, rest = blocks.read().split("\n", _SAMPLE_LINES)
        lines = [line + "\n" for line in lines]
        layout = find_layout(lines, expected)
        if layout is None:
            raise self.error(
                f"the first {_SAMPLE_LINES} lines are empty" if rest.strip() else "the file is empty"
            )
        self.delimiter, self.header_line = layout.delimiter, layout.header.line
        self.header = layout.header.cells[: max(layout.header.filled) + 1]
        self._full_width = len(layout.header.cells)
        if self._full_width > MAX_COLUMNS:
            raise self.error(f"there are more than {MAX_COLUMNS:,} columns", self.header_line)
        self._header_text = lines[self.header_line - 1]
        self.sample = layout.sample
        self._first_block = "".join(lines[self.header_line :]) + rest
        self._line = self.header_line  # the last one read

    def error(self, message: str, line: int = 0, hint: str = "") -> DataError:
        return DataError(message, Place(line, file=self.name), hint)

    def find(self, name: str) -> int | None:
        """The column of that name: exactly, else but for case, spaces and underscores."""
        found = [index for index, title in enumerate(self.header) if title == name]
        found = found or [index for index, title in enumerate(self._folded_header) if title == folded(name)]
        if len(found) > 1:
            raise self.error(f"columns {found[0] + 1} and {found[1] + 1} are both {name}", self.header_line)
        return found[0] if found else None

    @cached_property
    def _folded_header(self) -> list[str]:
        return list(map(folded, self.header))

    @cached_property
    def _decimal_mark(self) -> str | None:
        return decimal_mark(cell for record in self.sample for cell in record.cells)

    def number(self, cell: str, line: int = 0, mark: str | None = None) -> Fraction:
        """The exact number in a cell. Where `1,234` could be two numbers, the decimal `mark` decides, or
        else the file's other numbers do."""
        numbers = readings(cell)
        if not numbers:
            raise self.error(f"{cell[:40]!r} is not a number" if cell else "a number is missing", line)
        if len(numbers) == 1 or numbers["."] == numbers[","]:
            return numbers.popitem()[1]
        mark = mark or self._decimal_mark or ("." if "." in cell else None)
        if mark is None:
            choices = " or ".join(f"{float(number):g}" for number in numbers.values())
            raise self.error(f"{cell!r} could be {choices}", line, "write it as one of those")
        return numbers[mark]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and cells."""
        for batch in self.batches():
            columns = map(batch.column, range(len(self.header)))
            yield from zip(batch.lines, map(list, zip(*columns)))

    def batches(self) -> Iterator[RowBatch]:
        block, self._first_block = self._first_block, ""
        while block := block or self._blocks.read():
            plain = self._plain(block)
            yield from filter(len, [plain] if plain else self._parsed(block))
            block = ""

    def _plain(self, block: str) -> RowBatch | None:
        if self.delimiter == " " or not self.delimiter.isascii():
            return None
        if not self.keep_repeats and self._header_text in block:
            return None
        batch = PlainBatch.split(block, self.delimiter, self._full_width, self._line + 1)
        if batch is None or batch.lengths[len(self.header) :].any():
            return None
        if not self.keep_blank and self._may_have_blank_row(batch):
            return None
        self._line += len(batch)
        return batch

    def _may_have_blank_row(self, batch: PlainBatch) -> bool:
        blank = True
        for index in range(len(self.header)):
            cells, codes = batch.coded(index)
            if "" not in cells or not (blank := blank & (codes == cells.index(""))).any():
                return False
        return True

    def _parsed(self, block: str) -> Iterator[RowBatch]:
        """The rows before a faulty one come before its error, so that a live stream answers them."""
        lines = io.StringIO(block, newline="\n").readlines()
        reader = csv.reader(self._continued(lines), delimiter=self.delimiter, skipinitialspace=True)
        rows, numbers, first = [], [], self._line
        try:
            while reader.line_num < len(lines):
                line = self._line + 1
                cells = next(reader)
                self._line = first + reader.line_num
                if self._is_data(cells):
                    rows.append(self._fitted(cells, line))
                    numbers.append(line)
        except DataError:
            yield ParsedBatch(rows, numbers, 0)
            raise
        except (csv.Error, EOFError):
            yield ParsedBatch(rows, numbers, 0)
            hint = 'a quotation mark inside a quoted cell is written twice: ""'
            raise self.error(
                "a quotation mark is not closed, or a cell is too long", self._line + 1, hint
            ) from None
        yield ParsedBatch(rows, numbers, len(block))

    def _continued(self, lines: list[str]) -> Iterator[str]:
        """The lines; and if a quoted cell runs past them, the next block's too, which join the list."""
        yield from lines
        while more := io.StringIO(self._blocks.read(), newline="\n").readlines():
            lines += more
            yield from more
        raise EOFError

    def _is_data(self, cells: list[str]) -> bool:
        if cells == ["```"] and len(self.header) > 1:  # the table was pasted with its Markdown fence
            return False
        if not any(map(str.strip, cells)):
            return self.keep_blank and max(1, len(cells)) >= len(self.header)
        return (
            self.keep_repeats
            or cleaned(cells[0]) != self.header[0]
            or list(map(cleaned, cells[: len(self.header)])) != self.header
        )

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        width = len(self.header)
        if len(cells) == width:
            return cells
        if any(map(str.strip, cells[width:])):
            hint = f"put quotation marks around a cell that holds {self.delimiter!r}"
            raise self.error(f"this row has {len(cells)} cells, but the header has {width}", line, hint)
        return cells[:width] + [""] * (width - len(cells))
