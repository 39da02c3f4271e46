"""Some thousands of rows at a time, by column."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from ponder.formats.spreadsheet.cells import cleaned

_WORD = 8
_LONGEST_PACKED = 6 * _WORD
_MASKS = np.array([2 ** (8 * length) - 1 for length in range(_WORD + 1)], dtype=np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_NEWLINE, _QUOTE = b'\n"'


class RowBatch(ABC):
    """`lines[r]` is the line on which row r starts; `size` is how much of the file the batch took."""

    def __init__(self, lines: Sequence[int], size: int) -> None:
        self.lines = lines
        self.size = size

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def coded(self, index: int) -> tuple[list[str], np.ndarray]:
        """A column's distinct cells, and for each row the place of its cell among them."""

    def column(self, index: int) -> list[str]:
        cells, codes = self.coded(index)
        return np.array(cells, dtype=object)[codes].tolist()


def coded_cells(cells: Iterable[str], count: int) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and the index of each cell among them."""
    places: dict[str, int] = {}
    codes = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.intp, count)
    return list(places), codes


def _merged(raw: list[str], codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Cells that differ only in their padding become one."""
    cells, places = coded_cells(map(cleaned, raw), len(raw))
    return cells, codes if len(cells) == len(raw) else places[codes]


class ParsedBatch(RowBatch):
    """Rows that the csv module has split."""

    def __init__(self, rows: list[list[str]], lines: Sequence[int], size: int) -> None:
        super().__init__(lines, size)
        self._columns = list(zip(*rows))

    def coded(self, index: int) -> tuple[list[str], np.ndarray]:
        return _merged(*coded_cells(self._columns[index], len(self)))


class PlainBatch(RowBatch):
    """Rows of equal width with no quoted delimiter, split by NumPy without making a string for each cell.

    Cell c of row r is `data[starts[c, r] : starts[c, r] + lengths[c, r]]`.
    """

    def __init__(self, data: bytes, starts: np.ndarray, lengths: np.ndarray, first_line: int) -> None:
        super().__init__(range(first_line, first_line + starts.shape[1]), len(data))
        self._data = data + bytes(_LONGEST_PACKED)
        self._starts = starts
        self.lengths = lengths

    @classmethod
    def split(cls, block: str, delimiter: str, width: int, first_line: int) -> PlainBatch | None:
        """None if the block, which ends in a line feed, is not that regular."""
        data = block.encode()
        characters = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((characters == ord(delimiter)) | (characters == _NEWLINE)).astype(np.int32)
        count = data.count(_NEWLINE)
        if len(ends) != count * width or not (characters[ends[width - 1 :: width]] == _NEWLINE).all():
            return None
        starts = np.concatenate([np.zeros(1, np.int32), ends[:-1] + 1])
        lengths = ends - starts
        if _QUOTE in data:
            wrapped = (characters[starts] == _QUOTE) & (characters[ends - 1] == _QUOTE) & (lengths > 1)
            if 2 * np.count_nonzero(wrapped) != data.count(_QUOTE):
                return None
            starts += wrapped
            lengths -= 2 * wrapped
        return cls(
            data, starts.reshape(count, width).T.copy(), lengths.reshape(count, width).T.copy(), first_line
        )

    def _cells(self, index: int, rows: np.ndarray | slice) -> list[str]:
        spans = zip(self._starts[index, rows].tolist(), self.lengths[index, rows].tolist())
        return [self._data[start : start + length].decode() for start, length in spans]

    def _packed(self, index: int) -> list[np.ndarray]:
        """The bytes of each cell as 64-bit words, zero past its end."""
        starts, lengths = self._starts[index], self.lengths[index]
        words = np.ndarray(len(self._data) - _WORD + 1, "<u8", self._data, strides=(1,))
        return [
            words[starts + skipped] & _MASKS.take(lengths - skipped, mode="clip")
            for skipped in range(0, max(1, int(lengths.max())), _WORD)
        ]

    def coded(self, index: int) -> tuple[list[str], np.ndarray]:
        if self.lengths[index].max() <= _LONGEST_PACKED:
            keys, *further = self._packed(index)
            for words in further:
                keys = keys * _MIXER + words
            ordered = np.sort(keys)
            distinct = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
            codes = np.searchsorted(distinct, keys)
            examples = np.empty(len(distinct), np.intp)
            examples[codes] = np.arange(len(self))
            # Equal keys and equal further words imply equal first words, so no two cells are confused.
            if all((words[examples][codes] == words).all() for words in further):
                return _merged(self._cells(index, examples), codes)
        return _merged(*coded_cells(self._cells(index, slice(None)), len(self)))
