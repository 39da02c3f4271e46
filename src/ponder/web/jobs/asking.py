"""Questions: checking their text, answering them, and comparing the methods."""

from __future__ import annotations

import heapq
import math
from typing import Any

from ponder.logic import state_label
from ponder.web.jobs.bench import Bench
from ponder.web.limits import MOST_ROWS


def parse(bench: Bench, question: str | None, given: list[str]) -> dict[str, Any]:
    """The texts as Ponder reads them. An error's place is in the text at fault."""
    return {
        "given": [str(bench.model.premise(text)) for text in given],
        "question": None if question is None else str(bench.model.question(question, None)),
    }


def ask(bench: Bench, question: str, given: list[str], **options: Any) -> dict[str, Any]:
    answer = bench.model.ask(question, given=bench.premise(given), **options)
    return explained(answer) if options["explain"] else as_json(answer)


def compare(bench: Bench, question: str, given: list[str], **options: Any) -> dict[str, Any]:
    comparison = bench.model.compare(question, given=bench.premise(given), **options)
    return {"question": str(comparison.question), "methods": comparison.as_json()}
