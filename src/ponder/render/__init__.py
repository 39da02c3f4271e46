"""Derivations and results as documents and pictures, and the formats that a document is written in."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ponder.core.documents.blocks import Document


class OutputFormat(NamedTuple):
    """`module` has `write(document) -> str`. If `is_whole_file`, two outputs cannot follow one another."""

    module: str
    is_whole_file: bool = False


FORMATS = {
    "text": OutputFormat("ponder.render.writers.text"),
    "markdown": OutputFormat("ponder.render.writers.markdown"),
    "latex": OutputFormat("ponder.render.writers.latex", is_whole_file=True),
    "html": OutputFormat("ponder.render.writers.html", is_whole_file=True),
}


def derivation_formats() -> tuple[str, ...]:
    """A derivation can also be saved as JSON, which is for the checker and is no document."""
    return (*FORMATS, "json")


def write(document: Document, format: str = "text") -> str:
    return import_module(FORMATS[format].module).write(document)
