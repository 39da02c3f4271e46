"""CSV files as people save them: one streaming reader, and one writer that keeps text from being run."""

from ponder.support.spreadsheet.batches import Batch
from ponder.support.spreadsheet.cells import as_text
from ponder.support.spreadsheet.reading import Sheet, open_sheet
from ponder.support.spreadsheet.writing import SheetWriter, sheet_text, writing_sheet

__all__ = ["Batch", "Sheet", "SheetWriter", "as_text", "open_sheet", "sheet_text", "writing_sheet"]
