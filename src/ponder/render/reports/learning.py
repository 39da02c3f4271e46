"""The outline of how learning went."""

from __future__ import annotations

from collections import defaultdict

from ponder.analysis.learn.parameters import LearningRecord
from ponder.core.documents.blocks import Block, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name
from ponder.errors import listing
from ponder.formats.datasets.cells import show_states
from ponder.render.reports import figure

_ROWS_NAMED = 3


def _gaps(learning: LearningRecord) -> list[Block]:
    if not learning.unestimated:
        return ["Every row of every table had data."]
    by_variable = defaultdict(list)
    for gap in learning.unestimated:
        row = f"({show_states(gap.parents)})" if gap.parents else "its only row"
        by_variable[gap.variable].append(row.replace("`", "") if gap.variable in learning.shared else row)
    rows = [[name, f"{len(gaps):,}", listing(gaps, _ROWS_NAMED)] for name, gaps in by_variable.items()]
    return [
        Heading(f"{counted(len(learning.unestimated), 'row')} had no data"),
        (
            "The prior makes such a row uniform."
            if learning.prior and not learning.experience
            else "Such a row is the model's own, smoothed by the prior."
            if learning.prior
            else "Such a row stays as the model had it."
        ),
        Grid(["table", "rows", "which"], rows, labels=3),
    ]


def outline_learning(learning: LearningRecord) -> Document:
    notes = [
        f"Prior {figure(learning.prior)} in each cell; log-likelihood {figure(learning.log_likelihood, 8)}."
    ]
    if learning.experience:
        notes.append(f"Each row of the model's own tables counted as {figure(learning.experience)} cases.")
    if learning.method == "EM":
        ending = "converged after" if learning.converged else "was stopped, NOT converged, after"
        rounds = counted(learning.iterations, "iteration")
        notes.append(f"{learning.blank:.1%} of the cells are blank. EM {ending} {rounds}.")
    for label, members in () if learning.sequences else learning.shared.items():
        notes.append(f"One table, {label}, serves {listing(map(show_name, members), _ROWS_NAMED)}.")
    if learning.unseen:
        unseen = (name if name in learning.shared else show_name(name) for name in learning.unseen)
        notes.append(f"No column shows {listing(unseen)}.")
    if learning.ignored:
        notes.append(f"Columns not used: {listing(name or '(no name)' for name in learning.ignored)}.")
    cases = counted(learning.cases, "step" if learning.sequences else "case")
    cases += f" in {counted(learning.sequences, 'sequence')}" if learning.sequences else ""
    title = f"Learnt {counted(len(learning.learnt), 'table')} from {cases}"
    return Document(f"{title} by {learning.method}", [*notes, *_gaps(learning)])
