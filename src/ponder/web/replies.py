"""What passes between the server and its workers: uploaded models, and replies as JSON."""

from __future__ import annotations

import json
from hashlib import sha256
from typing import NamedTuple

from ponder.errors import ImpossibleEvidence, NotIdentifiable, PonderError
from ponder.limits import MAX_HELD_BYTES, MAX_HELD_MODELS


class UnknownModel(PonderError):
    """No model has that id, or no example that name."""


class Busy(PonderError):
    """Too many requests are waiting."""


class Disconnected(PonderError):
    """The server is stopping."""


class Failure(PonderError):
    """The fault is the server's own."""


_STATUSES: dict[type, int] = {UnknownModel: 404, Busy: 503, Disconnected: 503, Failure: 500}


class Reply(NamedTuple):
    status: int
    body: bytes

    @classmethod
    def of(cls, content: object, status: int = 200) -> Reply:
        return cls(status, json.dumps(content, allow_nan=False, separators=(",", ":")).encode())

    @classmethod
    def refusing(cls, error: PonderError, **details: object) -> Reply:
        content = {"error": error.message, "type": type(error).__name__, "hint": error.hint, **details}
        if error.place:
            content["place"] = {"line": error.place.line, "column": error.place.column}
        if isinstance(error, ImpossibleEvidence):
            content["conflict"] = error.conflict
        if isinstance(error, NotIdentifiable):
            content |= {"path": error.path, "mechanism": error.mechanism, "bounds": error.bounds}
        return cls.of(content, _STATUSES.get(type(error), 400))


class Upload(NamedTuple):
    """`name` hints at the format and appears in messages; it is never opened."""

    id: str
    name: str
    data: bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> Upload:
        return cls(sha256(ascii(name).encode() + data).hexdigest()[:20], name, data)


class UploadStore:
    """The model that the server was started on stays; the others go when they are the least recently used."""

    def __init__(self, served: Upload | None) -> None:
        self._served = served
        self._sources: dict[str, Upload] = {}

    def put(self, source: Upload) -> None:
        sources = self._sources
        sources[source.id] = sources.pop(source.id, source)
        while (
            len(sources) > MAX_HELD_MODELS
            or sum(len(held.data) for held in sources.values()) > MAX_HELD_BYTES
        ):
            del sources[next(iter(sources))]

    def get(self, model_id: str) -> Upload:
        if self._served and self._served.id == model_id:
            return self._served
        if model_id not in self._sources:
            raise UnknownModel("the server does not hold that model", hint="send it again")
        self.put(self._sources[model_id])
        return self._sources[model_id]
