"""Results and errors as the JSON that the API sends."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ponder.errors import ImpossibleEvidence, PonderError


class UnknownModel(PonderError):
    """No model has that id, or no example that name."""


class Busy(PonderError):
    """Too many requests are waiting."""


class Failure(PonderError):
    """The fault is the server's own."""


_STATUSES: dict[type, int] = {UnknownModel: 404, Busy: 503, Failure: 500}


class Reply(NamedTuple):
    status: int
    body: bytes

    @classmethod
    def of(cls, content: Any, status: int = 200) -> Reply:
        return cls(status, json.dumps(content, allow_nan=False, separators=(",", ":")).encode())

    @classmethod
    def refusing(cls, error: PonderError, **details: Any) -> Reply:
        content = {"error": error.message, "type": type(error).__name__, "hint": error.hint, **details}
        if error.place:
            content["place"] = {"line": error.place.line, "column": error.place.column}
        if isinstance(error, ImpossibleEvidence):
            content["conflict"] = error.conflict
        return cls.of(content, _STATUSES.get(type(error), 400))
