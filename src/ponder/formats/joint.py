"""A joint table in a spreadsheet: a column for each variable, then one of probabilities or counts."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import prod

import numpy as np

from ponder.errors import listing
from ponder.formats import limits
from ponder.formats.rows import ROUNDING
from ponder.model import Joint, Spec, Variable, truth_of
from ponder.support.spreadsheet import Sheet, open_sheet
from ponder.support.spreadsheet.cells import decimal_mark, folded, readings

_PROBABILITIES = ("p", "pr", "prob", "probability", "probabilities", "%", "percent", "percentage")
_COUNTS = ("count", "counts", "freq", "frequency", "weight", "weights")
_TOTALS = ("total", "totals", "sum", "grandtotal")


def read(data: bytes) -> Spec:
    with open_sheet(data) as sheet:
        lines, columns = _columns(sheet)
        weight_name = _weight_column(columns)
        weights = _weights(sheet, lines, columns.pop(weight_name))
        if _ends_in_total(columns, weights):
            lines, weights = lines[:-1], weights[:-1]
            columns = {name: cells[:-1] for name, cells in columns.items()}
        notices = _check_total(sheet, weight_name, weights)
        notices += _unify_spellings(columns)
        states = {name: tuple(dict.fromkeys(cells)) for name, cells in columns.items()}
        _check_rows(sheet, lines, columns)
    indices = [list(map(dict(zip(own, range(len(own)))).get, columns[name])) for name, own in states.items()]
    law = Joint(tuple(states), np.array(indices, dtype=np.intp).T.copy(), np.array(weights, dtype=object))
    return Spec(tuple(Variable(name, own, law) for name, own in states.items()), notices=tuple(notices))


def _columns(sheet: Sheet) -> tuple[list[int], dict[str, list[str]]]:
    if len(sheet.header) > limits.MAX_JOINT_COLUMNS:
        raise sheet.error(f"a joint table may have {limits.MAX_JOINT_COLUMNS} columns", sheet.header_line)
    lines: list[int] = []
    cells: list[list[str]] = [[] for _ in sheet.header]
    for batch in sheet.batches():
        lines += batch.lines
        if len(lines) * len(cells) > limits.MAX_IMPLIED_CELLS:
            raise sheet.error(f"a joint table may have {limits.MAX_IMPLIED_CELLS:,} cells")
        for index, column in enumerate(cells):
            column += batch.column(index)
    columns: dict[str, list[str]] = {}
    for index, (name, column) in enumerate(zip(sheet.header, cells)):
        if name in columns:
            raise sheet.error(f"two columns are named {name}", sheet.header_line)
        if name and not (name == "Unnamed: 0" and _counts_rows(column)):
            columns[name] = column
        elif any(column) and not _counts_rows(column):
            raise sheet.error(f"column {index + 1} has no name", sheet.header_line)
    shape = "a joint table has a header, a column for each variable, then one of probabilities or counts"
    if len(columns) < 2 or not lines:
        raise sheet.error(
            "there is only one column" if lines else "there are no rows under the header", 0, shape
        )
    if readings(sheet.header[-1]):
        raise sheet.error("the header is missing", sheet.header_line, shape)
    return lines, columns


def _counts_rows(cells: list[str]) -> bool:
    """Whether this is the column of row numbers that R and pandas add."""
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _weight_column(columns: dict[str, list[str]]) -> str:
    """The last column, unless its name says nothing and another's says that it holds the weights."""
    named = [
        name
        for name, cells in columns.items()
        if folded(name) in _PROBABILITIES + _COUNTS and readings(cells[0])
    ]
    last = list(columns)[-1]
    if readings(columns[last][0]) and not set(columns[last]) <= {"0", "1"}:
        return last
    return named[-1] if named else last


def _weights(sheet: Sheet, lines: list[int], cells: list[str]) -> list[Fraction]:
    first_lines = dict(zip(reversed(cells), reversed(lines)))
    mark = decimal_mark(first_lines)
    numbers = {}
    for cell, line in sorted(first_lines.items(), key=lambda item: item[1]):
        numbers[cell] = sheet.number(cell, line, mark)
        if numbers[cell] < 0:
            raise sheet.error(f"{cell} is negative, so it is no probability or count", line)
    return list(map(numbers.__getitem__, cells))


def _ends_in_total(columns: dict[str, list[str]], weights: list[Fraction]) -> bool:
    labels = {folded(cells[-1].rstrip(":")) for cells in columns.values()}
    if len(weights) < 2 or not labels <= {"", *_TOTALS}:
        return False
    return abs(sum(weights[:-1]) - weights[-1]) <= ROUNDING * weights[-1]


def _check_total(sheet: Sheet, name: str, weights: list[Fraction]) -> list[str]:
    """Notices of how the weights were taken."""
    total = sum(weights)
    if total == 0:
        raise sheet.error(f"every number under {name} is 0")
    if total == 1:
        return []
    shown = f"{float(min(total, 10**300)):.8g}"
    if min(abs(total - 1), abs(total / 100 - 1)) <= ROUNDING:
        return (
            [] if total == 100 else [f"the numbers under {name} sum to {shown}, and were scaled to sum to 1"]
        )
    if folded(name) in _COUNTS or all(weight.denominator == 1 for weight in weights):
        claimed = folded(name) in _PROBABILITIES
        return [f"the numbers under {name} sum to {shown}, and were taken as counts"] if claimed else []
    hint = "is a row missing or mistyped? If they are weights to be scaled, name the column weight"
    raise sheet.error(f"the numbers under {name} sum to {shown}, not to 1 or 100", hint=hint)


def _respelt(cells: Sequence[str]) -> list[str]:
    """Each cell in the first spelling that differs from it in case alone."""
    first: dict[str, str] = {}
    spelling = {cell: first.setdefault(cell.casefold(), cell) for cell in dict.fromkeys(cells)}
    return list(map(spelling.__getitem__, cells))


def _unify_spellings(columns: dict[str, list[str]]) -> list[str]:
    """`Sunny` and `sunny` are one state if that makes the table complete; the genotypes `Aa` and `aa` are
    two. Numbers take a decimal point, as questions do."""
    for name, cells in columns.items():
        if decimal_mark(cells) == "," and all(map(readings, set(cells))):
            columns[name] = [cell.replace(".", "").replace(",", ".") for cell in cells]
        elif all(truth_of(cell) is not None for cell in set(cells)):
            columns[name] = _respelt(cells)
    respelt = {name: _respelt(cells) for name, cells in columns.items()}
    mixed = [name for name in columns if respelt[name] != columns[name]]
    if not mixed:
        return []
    count = len(columns[mixed[0]])
    if count == len(set(zip(*respelt.values()))) == prod(len(set(cells)) for cells in respelt.values()):
        columns.update(respelt)
        return [f"states that differ only in case were taken as the same in {listing(mixed)}"]
    return [f"states that differ only in case were kept apart in {listing(mixed)}"]


def _check_rows(sheet: Sheet, lines: list[int], columns: dict[str, list[str]]) -> None:
    for name, cells in columns.items():
        if "" in cells:
            hint = "each row gives a state of every variable; fill merged cells in"
            raise sheet.error(f"the cell under {name} is empty", lines[cells.index("")], hint)
    seen: dict[tuple[str, ...], int] = {}
    for line, row in zip(lines, zip(*columns.values())):
        if seen.setdefault(row, line) != line:
            raise sheet.error(f"the row ({listing(row)}) is also on line {seen[row]}", line)
