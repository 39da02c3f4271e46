"""A joint table in a spreadsheet: a column for each variable, then one of probabilities or counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import lcm, prod
from unicodedata import normalize

import numpy as np

from ponder.errors import DataError, listing
from ponder.formats import limits
from ponder.formats.cross_tables import TOTALS, unfolded
from ponder.formats.rows import ROUNDING
from ponder.model import Joint, Spec, Variable, truth_of
from ponder.support.spreadsheet import Sheet, open_sheet
from ponder.support.spreadsheet.cells import decimal_mark, folded, readings

_PROBABILITIES = ("p", "pr", "prob", "probability", "probabilities", "%", "percent", "percentage")
_COUNTS = ("n", "count", "counts", "freq", "frequency")
_WEIGHTS = ("weight", "weights")
_HEADER_WORDS = ("probability", "prob", "percent", "count", "frequency", "weight")
_SHAPE = "a joint table has a header, a column for each variable, then one of probabilities or counts"


def read(data: bytes) -> Spec:
    with open_sheet(data, expected=_HEADER_WORDS) as sheet:
        lines, columns = _columns(sheet)
        weight_name = _weight_column(columns)
        notices = _drop_remarks(columns, weight_name)
        weights = _weights(sheet, lines, weight_name, columns.pop(weight_name))
        _refuse_cross_table(sheet, weight_name, columns)
        if _ends_in_total(columns, weights):
            lines, weights = lines[:-1], weights[:-1]
            columns = {name: cells[:-1] for name, cells in columns.items()}
        notices += _check_total(sheet, weight_name, weights)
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
            hint = "name its variable; in a cross table, name both in the corner: Cavity \\ Weather"
            raise sheet.error(f"column {index + 1} has no name", sheet.header_line, hint)
    if len(columns) < 2 or not lines:
        raise sheet.error(
            "there is only one column" if lines else "there are no rows under the header", 0, _SHAPE
        )
    if crossed := unfolded(lines, columns):
        return crossed
    if readings(sheet.header[-1]):
        raise sheet.error("the header is missing", sheet.header_line, _SHAPE)
    return lines, columns


def _counts_rows(cells: list[str]) -> bool:
    """Whether this is the column of row numbers that R and pandas add."""
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _says_weights(name: str) -> bool:
    return folded(name) in _PROBABILITIES + _COUNTS + _WEIGHTS or folded(name).startswith("p(")


def _drop_remarks(columns: dict[str, list[str]], weight_name: str) -> list[str]:
    """Columns after the weights are remarks, if those before tell the rows apart."""
    names = list(columns)
    before, after = names[: names.index(weight_name)], names[names.index(weight_name) + 1 :]
    if not after or len(set(zip(*map(columns.__getitem__, before)))) < len(columns[weight_name]):
        return []
    for name in after:
        del columns[name]
    return [f"columns after {weight_name} are ignored: {listing(after)}"]


def _refuse_cross_table(sheet: Sheet, weight_name: str, columns: dict[str, list[str]]) -> None:
    """Where the labels alone tell the rows apart, a second column of numbers is more weights, not states."""
    *labels, last = columns.values()
    if not labels or _says_weights(weight_name) or not all(map(readings, set(last))):
        return
    if 1 < len(last) == len(set(zip(*(cells for cells in labels if not readings(cells[0]))))):
        raise sheet.error(
            f"{list(columns)[-1]} and {weight_name} both hold numbers, as in a cross table",
            sheet.header_line,
            f"name both variables in its corner, as in {next(iter(columns))} \\ OTHER; or if the last column "
            "holds the only weights, name it p or count",
        )


def _weight_column(columns: dict[str, list[str]]) -> str:
    """The last column that is named for weights and holds numbers; failing that, the last that holds any."""
    numeric = [name for name, cells in columns.items() if any(map(readings, cells[:2]))]
    # `n`, or a body's `weight`, may as well be a variable.
    plain = [name for name in numeric if _says_weights(name) and folded(name) not in ("n", *_WEIGHTS)]
    return (plain or numeric or list(columns))[-1]


def _weights(sheet: Sheet, lines: list[int], name: str, cells: list[str]) -> list[Fraction]:
    first_lines = dict(zip(reversed(cells), reversed(lines)))
    mark = decimal_mark(first_lines)
    if mark is None and folded(name) not in _PROBABILITIES + _WEIGHTS:  # counts are whole: 1.250 is 1250
        mark = _mark_of_counts(first_lines)
    numbers, common = {}, 1
    for cell, line in sorted(first_lines.items(), key=lambda item: item[1]):
        try:
            numbers[cell] = number = sheet.number(cell, line, mark)
        except DataError as error:
            hint = error.hint or f"{_SHAPE}, and no rows of units or remarks"
            raise sheet.error(f"under {name}, {error.message}", line, hint) from None
        common = lcm(common, number.denominator)
        if common.bit_length() > limits.MAX_DENOMINATOR_BITS:
            raise sheet.error(
                f"the fractions under {name} need too long a common denominator", line, "round them"
            )
        if number.numerator < 0:
            raise sheet.error(f"{cell} is negative, so it is no probability or count", line)
    return list(map(numbers.__getitem__, cells))


def _mark_of_counts(cells: Iterable[str]) -> str | None:
    """The decimal mark under which all the numbers are whole, if there is one."""
    found = list(map(readings, cells))
    if not all(len(numbers) == 2 for numbers in found):
        return None
    return next((mark for mark in ".," if all(numbers[mark].denominator == 1 for numbers in found)), None)


def _ends_in_total(columns: dict[str, list[str]], weights: list[Fraction]) -> bool:
    labels = {folded(cells[-1].rstrip(":")) for cells in columns.values()}
    if len(weights) < 2 or (labels != {""} and labels.isdisjoint(TOTALS)):
        return False
    return abs(sum(weights[:-1]) - weights[-1]) <= ROUNDING * weights[-1]


def _check_total(sheet: Sheet, name: str, weights: list[Fraction]) -> list[str]:
    """Notices of how the weights were taken."""
    total = sum(weights, Fraction(0))
    if total == 0:
        raise sheet.error(f"every number under {name} is 0")
    if total == 1:
        return []
    shown = f"{float(min(total, Fraction(10**300))):.8g}"
    if min(abs(total - 1), abs(total / 100 - 1)) <= ROUNDING:
        return (
            [] if total == 100 else [f"the numbers under {name} sum to {shown}, and were scaled to sum to 1"]
        )
    if folded(name) in _COUNTS + _WEIGHTS or all(weight.denominator == 1 for weight in weights):
        claimed = folded(name) in _PROBABILITIES
        return [f"the numbers under {name} sum to {shown}, and were taken as counts"] if claimed else []
    hint = "is a row missing or mistyped? If they are weights to be scaled, name the column weight"
    raise sheet.error(f"the numbers under {name} sum to {shown}, not to 1 or 100", hint=hint)


def _gist(cell: str) -> object:
    return readings(cell).get(".", normalize("NFKC", cell).casefold().rstrip("."))


def _respelt(cells: Sequence[str]) -> list[str]:
    """Each cell in the commonest spelling of its word or number."""
    usual: dict[object, str] = {}
    spelling = {cell: usual.setdefault(_gist(cell), cell) for cell, _ in Counter(cells).most_common()}
    return list(map(spelling.__getitem__, cells))


def _unify_spellings(columns: dict[str, list[str]]) -> list[str]:
    """`Sunny` and `sunny` are one state if that makes the table complete; the genotypes `Aa` and `aa` are
    two. Numbers take a decimal point, as questions do."""
    for name, cells in columns.items():
        distinct = set(cells)
        if not all(map(str.isascii, distinct)):
            columns[name] = [normalize("NFC", cell) for cell in cells]
        elif decimal_mark(distinct) == "," and all(map(readings, distinct)):
            columns[name] = [cell.replace(".", "").replace(",", ".") for cell in cells]
        elif all(truth_of(cell) is not None for cell in distinct):
            columns[name] = _respelt(cells)
    respelt = {name: _respelt(cells) for name, cells in columns.items()}
    pairs = {
        f"{old} and {new}": 0
        for name in columns
        for old, new in zip(columns[name], respelt[name])
        if old != new
    }
    if not pairs:
        return []
    rows = list(zip(*respelt.values()))
    if len(rows) == len(set(rows)) == prod(len(set(cells)) for cells in respelt.values()):
        columns.update(respelt)
        return [f"taken as one state: {listing(pairs)}"]
    return [f"spelt almost alike, but taken as different states: {listing(pairs)}"]


def _check_rows(sheet: Sheet, lines: list[int], columns: dict[str, list[str]]) -> None:
    for name, cells in columns.items():
        if "" in cells:
            hint = "each row gives a state of every variable; fill merged cells in"
            raise sheet.error(f"the cell under {name} is empty", lines[cells.index("")], hint)
    seen: dict[tuple[str, ...], int] = {}
    for line, row in zip(lines, zip(*columns.values())):
        if seen.setdefault(row, line) != line:
            hint = "a joint table has each combination once; for a row per case, use ponder learn"
            raise sheet.error(f"the row ({listing(row)}) is also on line {seen[row]}", line, hint)
