"""The structure of a naive Bayes model, read off a table: one column is the cause of every other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from ponder.cases.cells import is_empty, spelt_number
from ponder.cases.reading import place_of
from ponder.cases.tables import Table as Cases
from ponder.errors import DataError, Place
from ponder.learn.limits import MOST_FEATURE_STATES
from ponder.logic import show_name, state_label
from ponder.model import Spec, Table, Variable, truth_of

_FEWEST_IDS = 8  # in fewer rows than this, distinct cells may well be states


def _label(cell: Any) -> str:
    """`1.0` is the state 1, as a frame with blanks holds it, and `0,5` is 0.5. `007` and `5%` stay."""
    if isinstance(cell, str):
        text = normalize("NFC", " ".join(cell.split()))
        is_kept = (text.isascii() and text.isdigit()) or any(mark in text for mark in "%/eE")
        number = None if is_kept else spelt_number(text)
        return text if number is None else state_label(number)
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else state_label(cell)


def _states(labels: Iterable[str]) -> tuple[str, ...]:
    """One for each label, whatever its letter case: numbers by size, true before false, words by alphabet."""
    distinct = {label.casefold(): label for label in reversed(list(labels))}.values()

    def key(label: str) -> tuple[Any, ...]:
        number = spelt_number(label)
        return truth_of(label) is not True, number is None, number or 0, label.casefold()

    return tuple(sorted(distinct, key=key))


def _survey(table: Cases) -> tuple[list[Counter[str]], int]:
    """How often each column has each label, until it has too many; and the number of rows."""
    seen: list[Counter[str]] = [Counter() for _ in table.header]
    rows = 0
    for chunk in table.chunks:
        rows += len(chunk)
        for place, labels in enumerate(seen):
            if len(labels) <= MOST_FEATURE_STATES:
                cells, codes = chunk.coded(place)
                for cell, count in zip(cells, np.bincount(codes[codes >= 0], minlength=len(cells)).tolist()):
                    if count and not is_empty(cell):
                        labels[_label(cell)] += count
    return seen, rows


def _is_feature(heading: str, labels: Counter[str], rows: int) -> bool:
    is_id = heading.casefold() in ("", "id") or (len(labels) == rows >= _FEWEST_IDS)
    return 0 < len(labels) <= MOST_FEATURE_STATES and not is_id


def naive_structure(table: Cases, column: str, ignore: Sequence[str]) -> tuple[Spec, list[str]]:
    """A model with uniform tables, and the columns left out: ids, and those with no or too many values."""
    cause, unwanted = place_of(column, table), {place_of(heading, table) for heading in ignore}
    seen, rows = _survey(table)
    name, classes = table.header[cause], _states(label for label, _ in seen[cause].most_common())
    if not 0 < len(classes) <= MOST_FEATURE_STATES:
        count = f"more than {MOST_FEATURE_STATES} different values" if classes else "no values"
        raise DataError(f"column {show_name(name)} has {count}", Place(file=table.name))
    variables = [Variable(name, classes, Table((), np.ones(len(classes))))]
    left_out = []
    for place, (heading, labels) in enumerate(zip(table.header, seen)):
        if place != cause and place not in unwanted and _is_feature(heading, labels, rows):
            states = _states(label for label, _ in labels.most_common())
            variables.append(Variable(heading, states, Table((name,), np.ones((len(classes), len(states))))))
        elif place != cause:
            left_out.append(heading)
    return Spec(tuple(variables), name=f"Naive Bayes for {name}"), left_out
