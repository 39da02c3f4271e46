"""The result of comparing two models."""

from __future__ import annotations

from ponder.analysis.edit.difference import ModelDifference
from ponder.api.reports import Reportable
from ponder.core.documents.blocks import Document
from ponder.render.reports.difference import outline_difference


class Difference(ModelDifference, Reportable):
    """What changed from one model to another. It is false if they are the same.

    `added_variables`, `removed_variables`, `added_links` and `removed_links` give the structure. `tables` and
    `answers` have a `before` and an `after` for each change, the largest first. `other` has the changes of
    states, formulas, observations and utilities.
    """

    def __init__(self, top: int | None = 10) -> None:
        super().__init__()
        self._top = top

    def outline(self) -> Document:
        return outline_difference(self, self._top)

    def __repr__(self) -> str:
        return str(self)
