"""The models that the page has sent, as bytes. Only workers parse them."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

from ponder.limits import MAX_HELD_BYTES, MAX_HELD_MODELS
from ponder.web.replies import UnknownModel


class Upload(NamedTuple):
    """`name` hints at the format and appears in messages; it is never opened."""

    id: str
    name: str
    data: bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> Upload:
        return cls(sha256(ascii(name).encode() + data).hexdigest()[:20], name, data)


class Shelf:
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
            raise UnknownModel("the server does not hold that model", hint="open it again")
        self.put(self._sources[model_id])
        return self._sources[model_id]
