"""The outline of how two models differ."""

from __future__ import annotations

from ponder.analysis.edit.difference import ModelDifference
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid, Heading
from ponder.core.documents.labels import counted
from ponder.core.expressions import show_name
from ponder.errors import listing
from ponder.render.reports import figure

_LONGEST = 100


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def _figures(before: float, after: float) -> list[str]:
    """With enough digits to tell the two apart."""
    digits = next((count for count in range(4, 15) if figure(before, count) != figure(after, count)), 15)
    return [figure(before, digits), figure(after, digits), figure(after - before, signed=True)]


def outline_difference(difference: ModelDifference, top: int | None) -> Document:
    if not difference:
        return Document("The models are the same", difference.notes)
    lists = {
        "Variables added": list(map(show_name, difference.added_variables)),
        "Variables removed": list(map(show_name, difference.removed_variables)),
        "Links added": [" → ".join(map(show_name, link)) for link in difference.added_links],
        "Links removed": [" → ".join(map(show_name, link)) for link in difference.removed_links],
    }
    blocks: list[Block] = [f"{what}: {listing(items, len(items))}." for what, items in lists.items() if items]
    for what, before, after in difference.other:
        rows = [["before", _brief(before) or "none"], ["after", _brief(after) or "none"]]
        blocks += [Heading(f"The {what}"), Grid([], rows)]
    if tables := difference.tables:
        rows = [
            [t.variable, f"{t.changed:,} of {t.rows:,}", t.entry, *_figures(t.before, t.after)]
            for t in tables
        ]
        blocks += [
            Heading(f"{counted(len(tables), 'table')} changed"),
            Grid(["table", "rows", "largest change", "before", "after", "by"], rows, labels=3),
        ]
    if answers := difference.answers[:top]:
        rows = [[a.question + " (estimate)" * a.is_estimate, *_figures(a.before, a.after)] for a in answers]
        bars = [[Bar(0, a.after - a.before, a.after < a.before)] for a in answers]
        chart = Chart(bars, 0, "change", ("rose", "fell"))
        blocks += [
            Heading("The answers that moved most"),
            Grid(["question", "before", "after", "by"], rows, 1, chart),
        ]
        if more := len(difference.answers) - len(answers):
            blocks.append(f"{more:,} more moved by less.")
    elif not difference.notes and not difference.answers:
        blocks.append("No variable that both models have changed its probabilities.")
    return Document("The models differ", [*blocks, *difference.notes])
