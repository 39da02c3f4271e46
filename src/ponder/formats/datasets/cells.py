"""What a cell says about its variable. States match by name, never by position."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from unicodedata import normalize

import numpy as np

from ponder.core.expressions import Is, Rational, State, show_value, state_label
from ponder.core.model import Spec, Variable, truth_of
from ponder.core.numbers.decimals import number_named
from ponder.errors import QuestionError
from ponder.formats.spreadsheet.cells import decimal_mark, readings

BLANK = -1

# How R, pandas, databases, spreadsheets, Weka and Netica write a missing cell.
MISSING_MARKS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "*"})
_NULLS = ("nan", "NaN", "NaT", "<NA>")  # as NumPy, Decimal and pandas print theirs
_LARGEST = 1e300


def is_empty(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in _NULLS


def is_missing(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING_MARKS


def is_marked(cell: object, marks: Collection[str]) -> bool:
    """A frame with blanks holds the mark -999 as -999.0."""
    text = str(cell).strip()
    return text in marks or text.removesuffix(".0") in marks


def spellings(text: str) -> list[str]:
    """A text as it is, then with plain spaces and in each of the ways that Unicode can write its letters."""
    spaced = " ".join(text.split())
    return list(dict.fromkeys([text, *(normalize(form, spaced) for form in ("NFC", "NFD", "NFKC"))]))


def variable_of(heading: str, spec: Spec) -> Variable | None:
    variable = spec.find(heading) or next(filter(None, map(spec.find, spellings(heading))), None)
    return None if variable is None or variable.hidden else variable


def written_number(cell: object) -> Rational | None:
    """The number in a cell, unless it could be two: `1,500` is not the same in every country."""
    plain = number_named(str(cell).strip())
    numbers = set(readings(str(cell)).values()) if plain is None else {plain}
    return numbers.pop() if len(numbers) == 1 else None


def written_floats(cells: Sequence[object]) -> np.ndarray:
    """The finite number in each cell of a column, or NaN. The other cells may settle what `1,500` means."""
    texts = [str(cell) for cell in cells]
    numbers = np.fromiter(map(_plain_float, texts), float, len(texts))
    others = np.flatnonzero(np.isnan(numbers)).tolist()
    mark = decimal_mark(texts) if any("," in texts[at] for at in others) else None
    for at in range(len(texts)) if mark == "," else others:
        number = readings(texts[at]).get(mark) if mark else written_number(texts[at])
        numbers[at] = np.nan if number is None or not -_LARGEST <= number <= _LARGEST else number
    return numbers


def _plain_float(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return np.nan
    return number if abs(number) <= _LARGEST and "_" not in text else np.nan


def _truth_as_number(variable: Variable, cell: object) -> int | None:
    """1 and 0 for a proposition, unless they could as well be the positions of its states."""
    number = written_number(cell)
    if variable.true_state is None or number not in (0, 1):
        return None
    if not isinstance(variable.true_state, bool) and variable.states[0] == variable.true_state:
        raise QuestionError(
            f"{variable.name} has no state {show_value(cell)}",
            hint=f"write {' or '.join(map(show_value, variable.states))}: as a truth 1 would be the first,"
            " and as a position the second",
        )
    return [truth_of(state) for state in variable.states].index(bool(number))


def state_in(cell: object, variable: Variable) -> int:
    """The index of the state that a cell names, or BLANK."""
    if type(cell) is str and cell and cell in variable.index_by_label:
        return variable.index_by_label[cell]
    if is_empty(cell):
        return BLANK
    for spelling in spellings(cell) if isinstance(cell, str) else [cell]:
        if (index := variable.find_state(spelling)) is not None:
            return index
    if isinstance(cell, str):
        # Weka quotes with apostrophes, and bnlearn writes its networks' states without brackets or commas.
        for spelling in (re.sub(r"^'(.*)'$", r"\1", cell), re.sub(r"[(),]", "_", cell)):
            if spelling in variable.index_by_label:
                return variable.index_by_label[spelling]
    if (number := written_number(cell)) is not None and (index := variable.find_state(number)) is not None:
        return index
    if is_missing(cell) and not any(map(is_missing, map(state_label, variable.states))):
        return BLANK
    index = _truth_as_number(variable, cell)
    return variable.state_index(cell) if index is None else index


def number_in(cell: object, variable: Variable) -> Rational | None:
    """The value of a variable with no list of states, or None for a blank."""
    if is_empty(cell) or is_missing(cell):
        return None
    number = written_number(cell)
    if number is None:
        raise QuestionError(
            f"{variable.name} needs a number, not {show_value(cell)}",
            hint="write it with a decimal point and no separator of thousands",
        )
    return number


def fits(cell: object, variable: Variable) -> bool:
    try:
        (state_in if variable.kind == "finite" else number_in)(cell, variable)
    except QuestionError:
        return False
    return True


def show_states(case: Mapping[str, State]) -> str:
    """A case as the findings that say it."""
    return ", ".join(str(Is(name, (state,))) for name, state in case.items())
