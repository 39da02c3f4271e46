"""The outline of the importance of an event's causes."""

from __future__ import annotations

from ponder.analysis.importance import Ranking
from ponder.core.documents.blocks import Bar, Block, Chart, Document, Grid
from ponder.core.documents.labels import counted
from ponder.errors import listing
from ponder.render.reports import caveats, figure

_HEADINGS = ["cause", "probability", "given the event", "Birnbaum", "Fussell-Vesely", "RAW", "RRW"]


def outline_importance(ranking: Ranking) -> Document:
    causes, blocks = ranking.causes, list[Block](caveats(ranking.kind))
    rows = [[cause.cause, *map(figure, cause[1:])] for cause in causes]
    bars = [[Bar(0, cause.fussell_vesely, cause.fussell_vesely < 0)] for cause in causes]
    chart = Chart(bars, 0, "Fussell-Vesely importance")
    blocks.append(Grid(_HEADINGS, rows, labels=1, chart=chart) if causes else "It has no uncertain cause.")
    if ranking.rough:
        blocks.append(
            "Rounding leaves fewer than seven digits in the Birnbaum and Fussell-Vesely measures of "
            f"{counted(len(ranking.rough), 'cause')} with almost no effect: {listing(ranking.rough)}."
        )
    return Document(f"{ranking.question} = {figure(ranking.probability, 6)}", blocks)
