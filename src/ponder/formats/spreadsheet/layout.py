"""Where the table is in the first lines of a file: its delimiter, and its header under any titles."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from ponder.formats.spreadsheet.cells import cleaned, folded, readings

_DELIMITERS = "\t;,|"  # a tie goes to the first: commas also occur in numbers and in prose
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.I)


class Record(NamedTuple):
    line: int  # its last line, from 1
    cells: list[str]

    @property
    def filled(self) -> set[int]:
        return {index for index, cell in enumerate(self.cells) if cell}


class Dialect(NamedTuple):
    delimiter: str
    header: Record
    sample: list[Record]  # the first rows under the header


def find_layout(lines: list[str], expected: Collection[str]) -> Dialect | None:
    """None if the lines hold nothing."""
    wanted = {folded(name) for name in expected}
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    if declared:
        lines = ["\n", *lines[1:]]
    readings_by_delimiter = {d: _records(lines, d) for d in (declared[1] if declared else _DELIMITERS)}
    fits = {delimiter: _fit(records, wanted) for delimiter, records in readings_by_delimiter.items()}
    delimiter = max(fits, key=fits.__getitem__)
    if not declared and fits[delimiter] == fits[","]:
        delimiter = delimiter if fits[delimiter][1] else ","
    records = readings_by_delimiter[delimiter]
    if not records:
        return None
    if not declared and not fits[delimiter][0] and (spaced := _spaced(lines, wanted)):
        delimiter, records = " ", spaced
    index = _header_index(records, wanted)
    header, sample = records[index], records[index + 1 :]
    if _has_row_names(header, sample, lines, delimiter):
        header = header._replace(cells=["", *header.cells])
    return Dialect(delimiter, header, sample)


def _spaced(lines: list[str], wanted: set[str]) -> list[Record]:
    """The records of a table that spaces separate, as Netica and R may write it, if that is what it is."""
    records = _records([line.strip() for line in lines], " ")
    records = [record for record in records if not record.cells[0].startswith("//")]
    if len(records) < 2 or any("\t" in cell for cell in records[0].cells):
        return []
    extra = {len(record.cells) - len(records[0].cells) for record in records[1:]}
    if "[CASE-1]" in lines[0]:  # reading the rows reports one that is too long
        return records if min(extra) == 0 else []
    return records if (_matches(records[0], wanted) or '" "' in lines[0]) and extra in ({0}, {1}) else []


def _has_row_names(header: Record, sample: list[Record], lines: list[str], delimiter: str) -> bool:
    """R's `write.table` starts each row with its name, in quotes or as its number, and gives those no
    heading."""
    names = [record.cells[0] for record in sample]
    if {len(record.cells) for record in sample} != {len(header.cells) + 1} or len(set(names)) < len(names):
        return False
    is_quoted = all(lines[record.line - 1].startswith('"') for record in (header, *sample))
    is_numbered = delimiter != "," and names == [str(number) for number in range(1, len(names) + 1)]
    return (is_quoted or is_numbered) and any(record.cells[-1] for record in sample)


def _records(lines: list[str], delimiter: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records = []
    with suppress(csv.Error):  # reading the rows reports it, with its line
        for cells in reader:
            if any(map(str.strip, cells)):
                records.append(Record(reader.line_num, list(map(cleaned, cells))))
    return records


def _matches(record: Record, wanted: set[str]) -> int:
    return len(wanted.intersection(map(folded, set(record.cells)))) if wanted else 0


def _fit(records: list[Record], wanted: set[str]) -> tuple[int, int, int]:
    """How well a delimiter does: the names it reveals, the rows that it splits alike, and into how many."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    matches = max((_matches(record, wanted) for record in records), default=0)
    if not widths or (len(records[-1].cells) == 1 and 2 * widths.total() < len(records)):
        return matches, 0, 0
    return matches, *max((count, width) for width, count in widths.items())


def _header_index(records: list[Record], wanted: set[str]) -> int:
    matches = [_matches(record, wanted) for record in records]
    if max(matches):
        # A row's cells may spell more of the names than the header does, so look up the table from there.
        index = first = matches.index(max(matches))
        while index and _continues(records[index - 1], records[index]):
            index -= 1
            first = index if matches[index] else first
        return first
    body = records[len(records) // 2 :]
    usual = sorted(len(record.filled) for record in body)[(len(body) - 1) // 2]
    # An index column may have no name, so a header may be one cell short; a title is shorter still.
    full = [
        index
        for index, record in enumerate(records)
        if len(record.filled) >= usual
        or (len(record.filled) == usual - 1 > 1 and max(record.filled) >= usual - 1)
    ]
    full = [index for index in full if not records[index].cells[0].startswith("# ")] or full
    for index, following in pairwise(full):
        set_apart = records[following].line > records[index].line + 1
        if not (set_apart and _has_number(records[-1]) and not _has_number(records[following])):
            return index
    return full[-1]


def _continues(record: Record, following: Record) -> bool:
    return following.line == record.line + 1 and record.filled >= following.filled


def _has_number(record: Record) -> bool:
    return any(map(readings, record.cells))
