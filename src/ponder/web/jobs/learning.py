"""Learning from a data set that came with the request, and the evaluation of what was learnt."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ponder import Model
from ponder.errors import PonderError
from ponder.formats.datasets.cells import variable_of
from ponder.formats.datasets.sources import open_table
from ponder.formats.datasets.tables import FileContent
from ponder.web.jobs.edits import rewritten
from ponder.web.jobs.models import OpenModel
from ponder.web.jobs.questions import report

_FOLDS = 5


def columns(opened: OpenModel | None = None, *, cases: FileContent, **_: object) -> dict[str, object]:
    """The headings, each with the variable of the model that it names."""
    with open_table(cases, None) as table:
        found = [(heading, opened and variable_of(heading, opened.model.spec)) for heading in table.header]
        rows = sum(map(len, table.chunks))
    listed = [
        {"name": heading, "variable": variable.name if variable else None} for heading, variable in found
    ]
    return {"columns": listed, "rows": rows, "is_model": _is_model(cases)}


def _is_model(cases: FileContent) -> bool:
    """Whether the file also reads as a joint table."""
    with suppress(PonderError):
        return bool(Model.from_bytes(cases.data, cases.name))
    return False


def learn(
    opened: OpenModel | None = None,
    *,
    cases: FileContent,
    target: str | None,
    ignore: list[str],
    **reading: Any,
) -> dict[str, object]:
    """The tables of the model if there is one, and otherwise a whole network."""
    if opened:
        learnt = opened.model.learn(cases, ignore=ignore, missing=reading.get("missing", ()))
        reply = rewritten(opened, learnt, [])
    else:
        learnt = Model.from_cases(cases, target, ignore=ignore, **reading)
        reply = {"text": learnt.to_text(), "format": "prob", "notices": learnt.spec.notices}
    assert learnt.learning
    return reply | report(learnt.learning)


def evaluate(
    opened: OpenModel | None = None,
    *,
    cases: FileContent,
    target: str | None,
    ignore: list[str],
    **reading: Any,
) -> dict[str, object]:
    """Always by cross-validation, since the model may have been learnt from these very cases."""
    if not (opened and target):
        raise PonderError("an evaluation needs a model and a target")
    return report(
        opened.model.evaluate(cases, target, folds=_FOLDS, ignore=ignore, missing=reading.get("missing", ()))
    )
