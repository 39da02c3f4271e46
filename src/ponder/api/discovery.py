"""What `Model.from_cases` does, and its report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ponder.analysis.discovery.network import Request, StructureRecord, discover
from ponder.analysis.learn.settings import Settings
from ponder.api.reports import Learning
from ponder.core.documents.blocks import Document
from ponder.core.model import Spec
from ponder.core.model.recipes import write_recipe
from ponder.errors import PonderError
from ponder.formats.datasets.sources import Cases, open_table
from ponder.formats.datasets.survey import WRITTEN_BLANKS, ColumnOptions
from ponder.render.reports.discovery import outline_discovery


@dataclass(frozen=True)
class StructureLearning(StructureRecord, Learning):
    """How `Model.from_cases` went: a `Learning` that also has the `structure`, `bic`, `bins` and `links`.

    Each link has a `parent`, a `child`, a `direction` that is "unknown" where the data cannot tell it, and
    after a bootstrap a `confidence`. `left_out` gives the reason for each column that was not used.
    """

    def outline(self) -> Document:
        return outline_discovery(self)


def as_links(links: Iterable[Iterable[object]]) -> list[tuple[str, str]]:
    pairs = []
    for link in links if isinstance(links, Iterable) and not isinstance(links, str) else [links]:
        ends = list(link) if isinstance(link, Iterable) and not isinstance(link, str) else []
        if len(ends) != 2:
            raise PonderError(f"{link!r} is not a link", hint='give a list such as [("parent", "child")]')
        pairs.append((str(ends[0]), str(ends[1])))
    return pairs


def from_cases(
    cases: Cases,
    request: Request,
    settings: Settings,
    missing: list[str] | None,
    match_case: bool | None,
    every_row: bool,
) -> tuple[Spec, StructureLearning]:
    reading = ColumnOptions(WRITTEN_BLANKS if missing is None else missing, match_case, every_row)
    with open_table(cases, None, [] if request.target is None else [request.target]) as table:
        spec, record = discover(table, request, reading, settings.checked())
    asked = request._asdict() | settings._asdict() | {"missing": missing, "match_case": match_case}
    if isinstance(request.bins, Mapping):
        asked["bins"] = {str(name): choice for name, choice in request.bins.items()}
    given = {name: value for name, value in asked.items() if value is not None}
    return spec.edited(recipe=write_recipe(given, spec.variables)), StructureLearning(**vars(record))
