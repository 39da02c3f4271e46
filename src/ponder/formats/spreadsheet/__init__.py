"""CSV files as people save them: one streaming reader, and one writer that keeps text from being run."""

from ponder.formats.spreadsheet.batches import RowBatch
from ponder.formats.spreadsheet.cells import as_text
from ponder.formats.spreadsheet.reader import Sheet, open_sheet
from ponder.formats.spreadsheet.writer import SheetWriter, writing_sheet

__all__ = ["RowBatch", "Sheet", "SheetWriter", "as_text", "open_sheet", "writing_sheet"]
