"""The structure of a naive Bayes model, read off a table: one column is the cause of every other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ponder.core.expressions import show_name
from ponder.core.model import Spec, Table, Variable
from ponder.errors import DataError, Place
from ponder.formats.datasets.evidence import place_of
from ponder.formats.datasets.survey import ColumnOptions, Survey
from ponder.formats.datasets.tables import Dataset
from ponder.limits import MAX_FEATURE_STATES


def naive_structure(
    table: Dataset, column: str, ignore: Sequence[str], reading: ColumnOptions
) -> tuple[Spec, list[str]]:
    """A model with uniform tables, and the columns left out: ids, and those with no or too many values."""
    cause, unwanted = place_of(column, table), {place_of(heading, table) for heading in ignore}
    places = [place for place in range(len(table.header)) if place == cause or place not in unwanted]
    survey, name = Survey(table, places, reading), table.header[cause]
    if not 0 < len(survey.labels[cause]) <= MAX_FEATURE_STATES:
        count = f"more than {MAX_FEATURE_STATES} different values" if survey.labels[cause] else "no values"
        raise DataError(f"column {show_name(name)} has {count}", Place(file=table.name))
    used = [cause, *(place for place in places if place != cause and survey.is_feature(place))]
    if not reading.every_row:
        survey.refuse_odd_rows(used)
    classes = survey.states(cause)
    variables = [Variable(name, classes, Table((), np.ones(len(classes))))]
    for place in used[1:]:
        states = survey.states(place)
        cpd = Table((name,), np.ones((len(classes), len(states))))
        variables.append(Variable(table.header[place], states, cpd))
    left_out = [heading for place, heading in enumerate(table.header) if place not in used]
    notices = tuple(survey.notices(used))
    return Spec(tuple(variables), name=f"Naive Bayes for {name}", notices=notices), left_out
