"""An Excel workbook as the CSV file that its sheet of cases would be saved as."""

from __future__ import annotations

import csv
import io
import os
import zlib
from collections.abc import Collection
from zipfile import BadZipFile, ZipFile

from ponder.errors import DataError, Place, listing
from ponder.formats import Foreign
from ponder.formats.datasets.tables import open_bytes
from ponder.formats.spreadsheet.cells import folded
from ponder.runtime.extras import require
from ponder.runtime.text import unpacked_limit

_ROWS_SEARCHED = 60


def is_workbook(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith((".xlsx", ".xlsm"))


def _sheet(book: Foreign, expected: Collection[str]) -> Foreign:
    """The only visible one that has cells, or else the only one that names a variable."""
    tops = {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()  # programs record them wrongly
        rows = sheet.iter_rows(max_row=_ROWS_SEARCHED, values_only=True)
        if cells := {folded(str(cell)) for row in rows for cell in row if cell is not None}:
            tops[sheet.title] = cells
    titles = [title for title, cells in tops.items() if cells & set(map(folded, expected))] or list(tops)
    if len(titles) > 1:
        raise DataError(f"the cases could be in any of the sheets {listing(titles)}", hint="save one as CSV")
    return book[titles[0]] if titles else None


def workbook_text(source: str | bytes, name: str, expected: Collection[str]) -> bytes:
    """A formula gives the value that was saved with it."""
    library, text = require("openpyxl", "frames"), io.StringIO()
    place = Place(file=name)
    too_large = DataError("the workbook unpacks to too much for its size", hint="save the sheet as CSV")
    try:
        with open_bytes(source) as file:
            limit = unpacked_limit(file.seek(0, os.SEEK_END))
            if sum(part.file_size for part in ZipFile(file).infolist()) > limit:
                raise too_large
            sheet = _sheet(library.load_workbook(file, read_only=True, data_only=True), expected)
            writer, width = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
            for row in sheet.iter_rows(values_only=True) if sheet else ():
                width = max(width, len(row))
                writer.writerow([*row, *[None] * (width - len(row))] if row else ())
                if text.tell() > limit:
                    raise too_large
    except DataError as error:
        error.place = place
        raise
    except (BadZipFile, zlib.error, KeyError, IndexError, TypeError, ValueError, SyntaxError) as error:
        raise DataError(f"cannot read this as a workbook: {error}", place) from None
    return text.getvalue().encode()
