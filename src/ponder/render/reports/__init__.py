"""The results of an analysis as reports: one outline each, written as plain text or as HTML."""

from __future__ import annotations

from typing import Any

from ponder.render.reports.plain import write_text

__all__ = ["html", "stylesheet", "text"]


def text(result: Any) -> str:
    return write_text(result.outline())


def html(result: Any, page: bool = False) -> str:
    """A fragment that `stylesheet` styles, or a whole page that needs nothing else."""
    from ponder.render.reports.markup import write_html

    return write_html(result.outline(), page)


def stylesheet() -> str:
    from ponder.render.reports.markup import read_stylesheet

    return read_stylesheet()
