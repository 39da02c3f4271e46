"""The importance of an event's causes, able to show itself."""

from __future__ import annotations

import math
from typing import Any

from ponder.analysis.importance import Cause, Ranking
from ponder.api.reports import Reportable
from ponder.core.documents.blocks import Document
from ponder.render.reports.importance import outline_importance


class Importance(Reportable, dict[str, Cause]):
    """A dictionary from each cause of an event to its row, by falling Fussell-Vesely importance.

    A row has the `cause`, its `probability`, its `posterior` given the event, and its `birnbaum`,
    `fussell_vesely`, `raw` and `rrw`. `probability` is that of the event itself. `rough` names the causes
    whose effect is too near 0 to be given to full precision.
    """

    def __init__(self, ranking: Ranking) -> None:
        super().__init__((row.cause, row) for row in ranking.causes)
        self._ranking = ranking
        self.probability, self.rough, self.kind = ranking.probability, ranking.rough, ranking.kind

    def outline(self) -> Document:
        return outline_importance(self._ranking)

    def records(self) -> list[dict[str, Any]]:
        rough = set(self.rough)
        return [
            {key: None if value == math.inf else value for key, value in row._asdict().items()}
            | {"kind": "numerical" if self.kind == "exact" and row.cause in rough else self.kind}
            for row in self.values()
        ]

    def to_json(self) -> dict[str, Any]:
        question = str(self._ranking.question)
        return {"question": question, "probability": self.probability, "causes": self.records()}
