"""Opening and saving: each file goes to the module of its format."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from ponder.core.model import Spec
from ponder.errors import DataError, ModelError, Place, PonderError, listing
from ponder.formats.options import options_for
from ponder.formats.registry import EXTENSIONS, format_by_name, format_of, refusal_by_name
from ponder.formats.tokens import refuse_underflow
from ponder.runtime.collector import collector_paused
from ponder.runtime.inputs import MODEL
from ponder.runtime.text import decode, read_file, unpack

__all__ = ["EXTENSIONS", "WRITABLE", "read", "read_bytes", "to_text", "write"]

WRITABLE = ("prob", "bif", "xmlbif", "net", "xdsl", "uai")

Path = str | os.PathLike[str]


@contextmanager
def naming_file(file_name: str, kind: type[PonderError] = ModelError) -> Iterator[None]:
    """Put the file's name into any error, and make a fault of the plumbing one of this kind."""
    try:
        yield
    except PonderError as error:
        error.place = (error.place or Place())._replace(file=file_name)
        if isinstance(error, (DataError, ModelError)) and not isinstance(error, kind):
            raise kind(error.message, error.place, error.hint) from None
        raise


def read(path: Path, /, **options: Any) -> Spec:
    """The model in a file of any format, plain or gzipped. `options` settle what it leaves unclear."""
    with naming_file(os.fspath(path)):
        return _parse(read_file(path, MODEL), os.fspath(path), options)


def read_bytes(data: bytes, file_name: str = "", **options: Any) -> Spec:
    """As `read`, for a file's content. The name serves only to settle the format and to word errors."""
    with naming_file(file_name):
        return _parse(unpack(data), file_name, options)


@collector_paused()
def _parse(data: bytes, file_name: str, given: Mapping[str, Any]) -> Spec:
    try:
        text = decode(data)
    except DataError as error:
        reason = refusal_by_name(file_name)
        raise (ModelError(reason) if reason else error) from None
    format = format_of(text, file_name)
    options = options_for("svg" if format == "shape" and text.lstrip()[0] == "<" else format, given)
    stem = os.path.basename(file_name).partition(".")[0]
    if format == "prob":
        from ponder.language import parse_model

        return parse_model(text, name=stem, file=file_name)
    if format == "shape":
        return import_module("ponder.formats.shapes").read(text, file_name, options)
    if format == "csv":
        spec: Spec = import_module("ponder.formats.joint").read(data, options)
    else:
        refuse_underflow(text)
        declares_encoding = format in ("xmlbif", "xdsl")
        spec = import_module(f"ponder.formats.{format}").read(data if declares_encoding else text, **options)
    return spec if spec.name not in ("", "unknown") else replace(spec, name=stem)


def to_text(spec: Spec, format: str) -> str:
    """The model in one of the `WRITABLE` formats; an error if that format cannot hold it."""
    return _written(spec, format, [])


def _written(spec: Spec, format: str, notices: list[str]) -> str:
    chosen = format_by_name(f"model.{format.lstrip('.')}")
    if chosen not in WRITABLE:
        raise ModelError(f"Ponder does not write {format}", hint=f"it writes {listing(WRITABLE)}")
    return import_module(f"ponder.formats.writers.{chosen}").write(spec, notices)


def write(spec: Spec, path: Path, format: str | None = None) -> list[str]:
    """Save the model, in the format that the extension names; gzipped if that is followed by `.gz`.
    Returns notices of what other programs will see differently."""
    from ponder.runtime.atomic import write_atomically

    name = os.fspath(path)
    notices: list[str] = []
    with naming_file(name):
        format = format or format_by_name(name)
        if format is None:
            extensions = listing(f".{format}" for format in WRITABLE)
            raise ModelError(
                "the name does not say which format to write", hint=f"end it in one of {extensions}"
            )
        data = _written(spec, format, notices).encode(errors="replace")
    if name.lower().endswith(".gz"):
        from gzip import compress

        data = compress(data, compresslevel=6, mtime=0)
    write_atomically(path, data, MODEL)
    return notices
