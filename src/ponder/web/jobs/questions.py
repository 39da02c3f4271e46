"""Questions: checking their text, answering them, and comparing the methods."""

from __future__ import annotations

import heapq
from fractions import Fraction
from typing import Any

from ponder.api.answers import Answer, Distribution, Outcome
from ponder.core.documents.labels import number_text, outcome_label
from ponder.core.expressions import Question
from ponder.core.numbers.numerals import fraction_text
from ponder.limits import MAX_SHOWN_ROWS
from ponder.web.jobs.open_model import Bench


def parse(bench: Bench, question: str | None, given: list[str]) -> dict[str, Any]:
    """The texts as Ponder reads them. An error's place is in the text at fault."""
    return {
        "given": [str(bench.model.premise(text)) for text in given],
        "question": None if question is None else str(bench.model.question(question)),
    }


def ask(bench: Bench, question: str, given: list[str], **options: Any) -> dict[str, Any]:
    answer = bench.model.ask(question, given=bench.premise(given), **options)
    return explained(answer) if options["explain"] else as_json(answer)


def compare(bench: Bench, question: str, given: list[str], **options: Any) -> dict[str, Any]:
    comparison = bench.model.compare(question, given=bench.premise(given), **options)
    return {**_asked(comparison.question), "methods": comparison.as_json()}


def _asked(question: Question) -> dict[str, Any]:
    return {"question": str(question), "given": [str(item) for items in question.premise for item in items]}


def as_json(answer: Answer) -> dict[str, Any]:
    """What `ponder ask --json` prints, and the same in words. A distribution has its likeliest `rows`."""
    content = answer.as_json() | _asked(answer.question)
    if not isinstance(table := answer.value, Distribution):
        return content | {"shown": number_text(table, answer.log_value), "remark": answer.remark.strip(" ()")}
    kept = set(heapq.nlargest(MAX_SHOWN_ROWS, table, key=table.__getitem__))
    rows = [_row(table, outcome, answer[outcome]) for outcome in table if outcome in kept]
    return content | {"rows": rows, "omitted": len(table) - len(rows)}


def _row(table: Distribution[float], outcome: Outcome, chance: float | Fraction) -> dict[str, object]:
    shown = number_text(table[outcome])
    if not isinstance(chance, float) and len(exact := fraction_text(chance)) < 24:
        shown = exact
    elif table.kind == "estimate" and table.interval:
        shown += " ({} to {})".format(*map(number_text, table.interval[outcome]))
    return {"label": outcome_label(outcome), "value": table[outcome], "shown": shown}


def explained(answer: Answer) -> dict[str, Any]:
    derivation = answer.derivation
    verdict = derivation.check()
    return as_json(answer) | {
        "derivation": {
            "methods": derivation.methods,
            "ignored": derivation.ignored,
            "verdict": verdict.verdict,
            "reason": verdict.reason,
            "html": derivation.fragment(),
            "css": derivation.stylesheet(),
            **{format: derivation.render(format) for format in ("markdown", "latex", "json")},
        }
    }
