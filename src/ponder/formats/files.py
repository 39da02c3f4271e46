"""Opening and saving: each file goes to the module of its format."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module

from ponder.core.model import Spec
from ponder.errors import DataError, ModelError, Place, PonderError, listing
from ponder.formats.registry import (
    FORMATS,
    ModelFile,
    format_by_name,
    format_of,
    options_for,
    refuse_by_name,
    writable,
)
from ponder.formats.tokens import has_comment
from ponder.runtime.collector import collector_paused
from ponder.runtime.inputs import MODEL
from ponder.runtime.text import decode, read_file, unpack

Path = str | os.PathLike[str]


@contextmanager
def naming_file(file_name: str, kind: type[PonderError] = ModelError) -> Iterator[None]:
    """Put the file's name into any error, and make an error in reading the file one of this kind."""
    try:
        yield
    except PonderError as error:
        error.place = (error.place or Place())._replace(file=file_name)
        if isinstance(error, (DataError, ModelError)) and not isinstance(error, kind):
            raise kind(error.message, error.place, error.hint) from None
        raise


def read(path: Path, /, **options: object) -> Spec:
    """The model in a file of any format, plain or gzipped. `options` settle what it leaves unclear."""
    with naming_file(os.fspath(path)):
        return _parse(read_file(path, MODEL), os.fspath(path), options)


def read_bytes(data: bytes, file_name: str = "", **options: object) -> Spec:
    """As `read`, for a file's content. The name serves only to settle the format and to appear in errors."""
    with naming_file(file_name):
        return _parse(unpack(data), file_name, options)


@collector_paused()
def _parse(data: bytes, file_name: str, given: Mapping[str, object]) -> Spec:
    try:
        text = decode(data)
    except DataError:
        refuse_by_name(file_name)
        raise
    format = FORMATS[format_of(text, file_name)]
    file = ModelFile(file_name, data, text, options_for(format, given))
    return import_module(f"ponder.formats.{format.module}").read(file)


def to_text(spec: Spec, format: str, notices: list[str] | None = None) -> str:
    """The model in a writable format. It is an error if that format cannot hold the model."""
    chosen = format_by_name(f"model.{format.lstrip('.')}")
    if chosen not in writable():
        raise ModelError(f"Ponder does not write {format}", hint=f"it writes {listing(writable())}")
    if chosen != "prob" or not spec.source:
        spec.require_an_end(
            f"saving it as {chosen}",
            "save it as .prob, save its first steps with --steps 50 or model.unrolled(50)",
        )
    if chosen != "net":  # in which a potential may have no data
        spec.require_tables()
    notices = [] if notices is None else notices
    text = import_module(f"ponder.formats.{FORMATS[chosen].module}").write(spec, notices)
    if unused := _left_behind(spec, chosen):
        notices.append(f"left behind from the original: {listing(unused)}")
    return text


def _left_behind(spec: Spec, format: str) -> Sequence[str]:
    if not spec.source or (format == "prob" and (spec.process or not spec.overrides)):
        return () if spec.original.format == format else spec.original.unused
    dependent = sum(bool(variable.parents) for variable in spec.variables)
    kinds = {
        "comments": has_comment(spec.source),
        "formulas": dependent > spec.source.count("given:"),
        f"constants ({listing(spec.constants, 6)})": spec.constants,
        "loops, so each member of a family is a node of its own": "] ~" in spec.source
        and " for " in spec.source,
    }
    return [*spec.original.unused, *(kind for kind, found in kinds.items() if found)]


def write(spec: Spec, path: Path, format: str | None = None) -> list[str]:
    """Save the model, in the format that the extension names; gzipped if that is followed by `.gz`.
    Returns notices of what other programs will see differently."""
    from ponder.runtime.atomic import write_atomically

    name = os.fspath(path)
    notices: list[str] = []
    with naming_file(name):
        format = format or format_by_name(name)
        if format is None:
            extensions = listing(f".{format}" for format in writable())
            raise ModelError(
                "the name does not say which format to write", hint=f"end it in one of {extensions}"
            )
        data = to_text(spec, format, notices).encode(errors="replace")
    if name.lower().endswith(".gz"):
        from gzip import compress

        data = compress(data, compresslevel=6, mtime=0)
    write_atomically(path, data, MODEL)
    return notices
