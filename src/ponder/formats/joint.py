"""A joint table in a spreadsheet: a column for each variable, then one of probabilities or counts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import compress
from math import lcm, prod
from unicodedata import normalize

import numpy as np

from ponder import limits
from ponder.core.model import Joint, Spec, Variable, truth_of
from ponder.errors import DataError, listing
from ponder.formats.registry import ModelFile, Options, how_to_say
from ponder.formats.rows import ROUNDING
from ponder.formats.spreadsheet import Sheet, open_sheet
from ponder.formats.spreadsheet.batches import coded_cells
from ponder.formats.spreadsheet.cells import decimal_mark, folded, readings, says_total

_PERCENTAGES = ("%", "percent", "percentage", "pct")
_PROBABILITIES = ("p", "pr", "prob", "probability", "probabilities", "proportion", "share", *_PERCENTAGES)
_COUNTS = ("n", "count", "counts", "freq", "frequency", "frequencies", "tally", "numcases")
_WEIGHTS = ("weight", "weights")
_HEADER_WORDS = ("probability", "prob", "percent", "count", "frequency", "weight")
_SHAPE = "a joint table has a header, a column for each variable, then one of probabilities or counts"
_HUGE = 2**900  # sums of floats up to this stay finite
_RAW = "if each row is one case, use ponder learn"
Columns = dict[str, list[str]]
_NAMED_ROUNDING = 0.1  # a row that is called a total may also count cases that the others leave out
_MOST = 0.75  # this share of a total's rows must add up, which allows for a mistyped one
_FEWEST_TERMS = 2  # a state that equals one other is merely as likely


def read(file: ModelFile) -> Spec:
    options, declared = file.options, file.option("weight")
    with open_sheet(file.data, expected=_HEADER_WORDS if declared is None else [declared]) as sheet:
        lines, columns = _columns(sheet)
        weight_name = (
            _weight_column(columns) if declared is None else _declared_column(sheet, declared, columns)
        )
        notices = _drop_remarks(columns, weight_name)
        cells = columns.pop(weight_name)
        if not declared:
            _refuse_cross_table(sheet, weight_name, columns)
        if margins := _known_labels(columns, options, "margins"):
            kept = _outside(columns, margins)
            lines, cells = list(compress(lines, kept)), list(compress(cells, kept))
            columns = _only(columns, kept)
        weights = _weights(sheet, lines, weight_name, cells)
        if margins := _margins(sheet, lines, columns, weight_name, weights, options):
            kept = _outside(columns, margins)
            notices.append(
                f"left out as totals: the rows labelled {listing(m or 'nothing' for m in margins)}"
            )
            lines, weights = list(compress(lines, kept)), list(compress(weights, kept))
            columns = _only(columns, kept)
        notices += _check_total(sheet, weight_name, weights, bool(declared))
        notices += _unify_spellings(columns)
        states = {name: tuple(dict.fromkeys(cells)) for name, cells in columns.items()}
        _check_rows(sheet, lines, columns)
    indices = [list(map(dict(zip(own, range(len(own)))).get, columns[name])) for name, own in states.items()]
    cpd = Joint(tuple(states), np.array(indices, dtype=np.intp).T.copy(), np.array(weights, dtype=object))
    variables = tuple(Variable(name, own, cpd) for name, own in states.items())
    return Spec(variables, name=file.stem, notices=tuple(notices))


def _columns(sheet: Sheet) -> tuple[list[int], Columns]:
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
    columns: Columns = {}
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
    if crossed := _from_cross_table(lines, columns):
        return crossed
    if readings(sheet.header[-1]):
        raise sheet.error("the header is missing", sheet.header_line, _SHAPE)
    return lines, columns


def _counts_rows(cells: list[str]) -> bool:
    """Whether this is the column of row numbers that R and pandas add."""
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _says_weights(name: str) -> bool:
    return folded(name) in _PROBABILITIES + _COUNTS + _WEIGHTS or folded(name).startswith("p(")


def _drop_remarks(columns: Columns, weight_name: str) -> list[str]:
    """Columns after the weights are remarks, if those before tell the rows apart."""
    names = list(columns)
    before, after = names[: names.index(weight_name)], names[names.index(weight_name) + 1 :]
    if not after or len(set(zip(*map(columns.__getitem__, before)))) < len(columns[weight_name]):
        return []
    for name in after:
        del columns[name]
    return [f"columns after {weight_name} are ignored: {listing(after)}"]


def _refuse_cross_table(sheet: Sheet, weight_name: str, columns: Columns) -> None:
    """Where the labels alone tell the rows apart, a second column of numbers is more weights, not states."""
    *labels, last = columns.values()
    if not labels or _says_weights(weight_name) or not all(map(readings, set(last))):
        return
    if 1 < len(last) == len(set(zip(*(cells for cells in labels if not readings(cells[0]))))):
        raise sheet.error(
            f"{list(columns)[-1]} and {weight_name} both hold numbers, as in a cross table",
            sheet.header_line,
            f"name both variables in its corner, as in {next(iter(columns))} \\ OTHER; or if the last column "
            f"holds the only weights, add {how_to_say('weight', weight_name)}; {_RAW}",
        )


def _declared_column(sheet: Sheet, name: str, columns: Columns) -> str:
    found = [title for title in columns if title == name] or [t for t in columns if folded(t) == folded(name)]
    if len(found) != 1:
        raise sheet.error(
            f"there is no column {name}", sheet.header_line, f"the columns are {listing(columns)}"
        )
    return found[0]


def _weight_column(columns: Columns) -> str:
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
            hint = error.hint or f"{_SHAPE}, and no rows of units or remarks; {_RAW}"
            raise sheet.error(f"under {name}, {error.message}", line, hint) from None
        common = lcm(common, number.denominator)
        if common.bit_length() > limits.MAX_DENOMINATOR_BITS:
            raise sheet.error(
                f"the fractions under {name} need too long a common denominator", line, "round them"
            )
        if number.numerator < 0:
            raise sheet.error(f"{cell} is negative, so it is neither a probability nor a count", line)
    return list(map(numbers.__getitem__, cells))


def _mark_of_counts(cells: Iterable[str]) -> str | None:
    """The decimal mark under which all the numbers are whole, if there is one."""
    found = list(map(readings, cells))
    if not all(len(numbers) == 2 for numbers in found):
        return None
    return next((mark for mark in ".," if all(numbers[mark].denominator == 1 for numbers in found)), None)


def _outside(columns: Columns, labels: Collection[str]) -> list[bool]:
    """Which rows have none of the labels."""
    return list(map(set(labels).isdisjoint, zip(*columns.values())))


def _only(columns: Columns, kept: list[bool]) -> Columns:
    return {name: list(compress(cells, kept)) for name, cells in columns.items()}


def _known_labels(columns: Columns, options: Options, option: str) -> list[str]:
    for label in options.get(option, []):
        if not any(label in cells for cells in columns.values()):
            raise DataError(f"no row is labelled {label!r}, which was given under {option}")
    return options.get(option, [])


def _sum(weights: list[Fraction]) -> Fraction:
    """Many times quicker than adding them one by one."""
    numerators: dict[int, int] = {}
    for numerator, denominator in map(Fraction.as_integer_ratio, weights):
        numerators[denominator] = numerators.get(denominator, 0) + numerator
    return sum(map(Fraction, numerators.values(), numerators), Fraction(0))


def _are_probabilities(name: str, weights: list[Fraction]) -> bool:
    """Whether they sum to 1 or 100, and not by the chance that counts may."""
    total = _sum(weights)
    if abs(total - 1) > ROUNDING and abs(total / 100 - 1) > ROUNDING:
        return False
    is_whole = all(weight.denominator == 1 for weight in weights)
    return (
        total == 1 or folded(name) in _PROBABILITIES or not (is_whole or folded(name) in _COUNTS + _WEIGHTS)
    )


def _margins(
    sheet: Sheet,
    lines: list[int],
    columns: Columns,
    name: str,
    weights: list[Fraction],
    options: Options,
) -> list[str]:
    """The labels of rows that can only be totals. Rows that may as well be states are refused."""
    states = _known_labels(columns, options, "states")
    if len(weights) < 2 or _are_probabilities(name, weights):
        return []
    ratios = map(Fraction.as_integer_ratio, weights)
    floats = np.array(
        [above / below if above < _HUGE or above < _HUGE * below else _HUGE for above, below in ratios], float
    )
    found = {label: row for label, row in _possible_margins(columns, floats).items() if label not in states}
    if not found:
        return []
    kept = _outside(columns, found)
    rest = list(compress(weights, kept))
    are_shares = folded(name) not in _COUNTS + _WEIGHTS and _are_probabilities(name, rest)
    # No state is blank; and the corner of a full set of margins adds up all the rest.
    corners = (
        weight
        for weight, row in zip(weights, zip(*columns.values()))
        if len(row) > 1 and all(not cell or (cell in found and says_total(cell)) for cell in row)
    )
    total = _sum(rest)
    is_plain = all(not label or says_total(label) for label in found)
    has_corner = is_plain and any(abs(weight / total - 1) <= ROUNDING for weight in corners if total)
    if are_shares or has_corner or (list(found) == [""] and kept.count(False) == 1 == len(columns)):
        return list(found)
    labels = [label for label in found if label]
    if not labels:
        return []  # an empty cell is refused later
    row = min(map(found.__getitem__, labels))
    raise sheet.error(
        f"the row ({listing(cells[row] for cells in columns.values())}) weighs as much as others together, "
        f"so {listing(labels)} could be a total or a state",
        lines[row],
        f"for a total, delete its rows or add {how_to_say('margins', *found)}; for a state, add "
        f"{how_to_say('states', *labels)}" + ("" if _says_weights(name) else f"; {_RAW}"),
    )


def _check_total(sheet: Sheet, name: str, weights: list[Fraction], is_declared: bool) -> list[str]:
    """Notices of how the weights were taken."""
    total = _sum(weights)
    if total == 0:
        raise sheet.error(f"every number under {name} is 0")
    sums = f"the numbers under {name} sum to {float(min(total, Fraction(10**300))):.8g}"
    is_whole = all(weight.denominator == 1 for weight in weights)
    if is_declared or folded(name) in _COUNTS or (is_whole and name.startswith("P(")):
        return []
    if folded(name) in _WEIGHTS:
        return [f"{name} is taken for how much each row counts; {_RAW}"]
    if total in (1, 100):
        return [f"{sums}, and were taken as weights; {_RAW}"] if is_whole and not _says_weights(name) else []
    if is_whole and _says_weights(name):
        return [f"{sums}, and were taken as counts"]
    if not is_whole and min(abs(total - 1), abs(total / 100 - 1)) <= ROUNDING:
        return [f"{sums}, and were scaled to sum to 1"]
    advice = f"if they are counts or weights, name the column weight or add {how_to_say('weight', name)}"
    if _says_weights(name):
        raise sheet.error(f"{sums}, not to 1 or 100", hint=f"is a row missing or mistyped? Or, {advice}")
    raise sheet.error(
        f"{sums}, not to 1 or 100, so {name} may be a variable", sheet.header_line, f"{_RAW}; {advice}"
    )


def _plain_form(cell: str) -> object:
    return readings(cell).get(".", normalize("NFKC", cell).casefold().rstrip("."))


def _unified(cells: Sequence[str]) -> list[str]:
    """Each cell in the commonest spelling of its word or number."""
    usual: dict[object, str] = {}
    spelling = {cell: usual.setdefault(_plain_form(cell), cell) for cell, _ in Counter(cells).most_common()}
    return list(map(spelling.__getitem__, cells))


def _unify_spellings(columns: Columns) -> list[str]:
    """`Sunny` and `sunny` are one state if that makes the table complete; the genotypes `Aa` and `aa` are
    two. Numbers take a decimal point, as questions do."""
    for name, cells in columns.items():
        distinct = set(cells)
        if not all(map(str.isascii, distinct)):
            columns[name] = [normalize("NFC", cell) for cell in cells]
        elif decimal_mark(distinct) == "," and all(map(readings, distinct)):
            columns[name] = [cell.replace(".", "").replace(",", ".") for cell in cells]
        elif all(truth_of(cell) is not None for cell in distinct):
            columns[name] = _unified(cells)
    unified = {name: _unified(cells) for name, cells in columns.items()}
    pairs = {
        f"{old} and {new}": 0
        for name in columns
        for old, new in zip(columns[name], unified[name])
        if old != new
    }
    if not pairs:
        return []
    rows = list(zip(*unified.values()))
    if len(rows) == len(set(rows)) == prod(len(set(cells)) for cells in unified.values()):
        columns.update(unified)
        return [f"taken as one state: {listing(pairs)}"]
    return [f"these differ only in case or form, but are taken as different states: {listing(pairs)}"]


def _check_rows(sheet: Sheet, lines: list[int], columns: Columns) -> None:
    for name, cells in columns.items():
        if "" in cells:
            hint = "each row gives a state of every variable; fill merged cells in"
            raise sheet.error(f"the cell under {name} is empty", lines[cells.index("")], hint)
    seen: dict[tuple[str, ...], int] = {}
    for line, row in zip(lines, zip(*columns.values())):
        if seen.setdefault(row, line) != line:
            hint = "a joint table has each combination once; for a row per case, use ponder learn"
            raise sheet.error(f"the row ({listing(row)}) is also on line {seen[row]}", line, hint)


def _cross_axes(corner: str, labels: list[str]) -> tuple[str, str, list[str]] | None:
    """The names of the side and the top, and the side's states: from `Cavity \\ Weather` in the corner, or
    from `Weather =` there and `Cavity = true` below it."""
    if len(names := [name.strip() for name in corner.split("\\")]) == 2 and all(names):
        return names[0], names[1], labels
    settings = [re.split(r" ?= ?", label, maxsplit=1) for label in labels]
    sides = {setting[0] for setting in settings if len(setting) == 2}
    if corner.endswith("=") and len(sides) == 1:
        return sides.pop(), corner.rstrip(" ="), [setting[-1] for setting in settings]
    return None


def _from_cross_table(lines: list[int], columns: Columns) -> tuple[list[int], Columns] | None:
    """A row for each cell, if the corner says that this is a cross table."""
    corner, *tops = columns
    axes = _cross_axes(corner, columns[corner])
    if axes is None or axes[0] == axes[1]:
        return None
    side, along, states = axes
    return [line for line in lines for _ in tops], {
        side: [state for state in states for _ in tops],
        along: tops * len(lines),
        f"P({side}, {along})": [cell for row in zip(*map(columns.__getitem__, tops)) for cell in row],
    }


def _possible_margins(columns: Columns, weights: np.ndarray) -> dict[str, int]:
    """Each label that could be that of a total, with its first row. Only the numbers can show this."""
    coded = [coded_cells(cells, len(cells)) for cells in columns.values()]
    # A row's key is the sum of a hash of each cell, so any one cell can be taken out of it.
    hashes = [np.array([hash(f"{at} {label}") for label in own]) for at, (own, _) in enumerate(coded)]
    keys = sum(own[codes] for own, (_, codes) in zip(hashes, coded))
    is_heavy = weights.max() >= (1 - _NAMED_ROUNDING) * weights.sum() / 2
    found: dict[str, int] = {}
    for own, (labels, codes) in zip(hashes, coded):
        named = np.array([says_total(label) for label in labels])[codes]
        rows = list(_sums(codes, keys - own[codes], weights, named))
        if is_heavy:  # a grand total adds up every other row, and has a label of its own
            grand = _sums(codes, np.zeros_like(codes), weights, named)
            rows += [row for row in grand if np.count_nonzero(codes == codes[row]) == 1]
        for row in rows:
            found.setdefault(labels[codes[row]], row)
    return found


def _sums(codes: np.ndarray, keys: np.ndarray, weights: np.ndarray, named: np.ndarray) -> Iterator[int]:
    """The first row of each label whose rows weigh as much as the others with the same key."""
    groups = np.unique(keys, return_inverse=True)[1]
    rest = np.bincount(groups, weights)[groups] - weights
    terms = np.bincount(groups, weights > 0)[groups] - (weights > 0)
    adds_up = (terms > 0) & (abs(rest - weights) <= np.where(named, _NAMED_ROUNDING, ROUNDING) * weights)
    telling = adds_up & (named | (terms >= _FEWEST_TERMS))
    if not telling.any():
        return
    mostly = np.bincount(codes, adds_up) >= _MOST * np.bincount(codes, terms > 0)
    for code in np.unique(codes[telling & mostly[codes]]):
        rows = np.flatnonzero((codes == code) & (terms > 0))
        # One sum is easily chance, as in the genotypes' 1 : 2 : 1, unless it stands where totals do.
        if len(rows) > 1 or named[rows[0]] or rows[0] in np.flatnonzero(groups == groups[rows[0]])[[0, -1]]:
            yield int(rows[0])
