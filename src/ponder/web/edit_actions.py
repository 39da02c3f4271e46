"""The actions of the API that edit and learn, and what they accept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Request
from pydantic import Field

from ponder.errors import one_of
from ponder.formats.datasets.tables import FileContent
from ponder.web.bodies import Body, EvidenceBody, Text
from ponder.web.jobs import edits, learning
from ponder.web.replies import UploadStore
from ponder.web.worker import WorkerJob

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Name = Annotated[Text, Field(pattern=r"\S")]


class VariableBody(EvidenceBody):
    variable: Name


class RowsBody(VariableBody):
    rows: dict[int, list[Text | None]]
    mend: Literal["complete", "normalise"] | None = None


class LinkBody(EvidenceBody):
    parent: Name
    child: Name


class NewVariableBody(VariableBody):
    states: Annotated[list[Name], Field(min_length=1)]
    position: tuple[Coordinate, Coordinate] | None = None


class StateBody(VariableBody):
    state: Name


class RenamingBody(VariableBody):
    name: Name | None = None
    states: dict[Text, Name] = Field(default_factory=dict)


class MoveBody(EvidenceBody):
    node: int
    position: tuple[Coordinate, Coordinate]


ACTIONS: dict[str, tuple[type[Body], Callable[..., object]]] = {
    "table": (VariableBody, edits.table),
    "with_rows": (RowsBody, edits.with_rows),
    "with_link": (LinkBody, edits.with_link),
    "without_link": (LinkBody, edits.without_link),
    "with_variable": (NewVariableBody, edits.with_variable),
    "without_variable": (VariableBody, edits.without_variable),
    "with_state": (StateBody, edits.with_state),
    "without_state": (StateBody, edits.without_state),
    "renamed": (RenamingBody, edits.renamed),
    "move": (MoveBody, edits.move),
}
_CASES_ACTIONS: dict[str, Callable[..., object]] = {
    "columns": learning.columns,
    "learn": learning.learn,
    "evaluate": learning.evaluate,
}


async def cases_job(request: Request, action: str, uploads: UploadStore) -> WorkerJob:
    """The body is a data set's file, so the arguments are in the address."""
    query = request.query_params
    one_of(action, _CASES_ACTIONS, "action")
    for field in query:
        one_of(field, ("name", "model", "target", "ignore", "missing", "match_case", "every_row"), "field")
    cases = FileContent(query.get("name", "")[-200:], await request.body())
    arguments = {"cases": cases, "target": query.get("target"), "ignore": query.getlist("ignore")}
    reading: dict[str, object] = {"missing": query.getlist("missing")} if "missing" in query else {}
    for switch in query.keys() & {"match_case", "every_row"}:
        reading[switch] = one_of(query[switch], ("true", "false"), switch) == "true"
    source = uploads.get(query["model"]) if "model" in query else None
    return WorkerJob(_CASES_ACTIONS[action], arguments | reading, source)
