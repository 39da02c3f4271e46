"""Questions: checking their text, answering them, and comparing the methods."""

from __future__ import annotations

import heapq
from typing import Any

from ponder.api.answers import Answer, outcome_label
from ponder.core.documents.labels import number_text
from ponder.core.expressions import Question
from ponder.core.expressions.notation import fraction_text
from ponder.limits import MAX_SHOWN_ROWS
from ponder.web.jobs.bench import Bench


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
    if answer.solution.table is None:
        words = {"shown": number_text(answer.value, answer.log_value), "remark": answer.remark.strip(" ()")}
        return content | words
    kept = set(heapq.nlargest(MAX_SHOWN_ROWS, answer.value, key=answer.value.get))
    rows = [_row(answer, outcome) for outcome in answer.value if outcome in kept]
    return content | {"rows": rows, "omitted": len(answer.value) - len(rows)}


def _row(answer: Answer, outcome: Any) -> dict[str, Any]:
    chance = answer.value[outcome]
    shown = number_text(chance)
    if answer.fraction is not None and len(exact := fraction_text(answer.fraction[outcome])) < 24:
        shown = exact
    elif answer.kind == "estimate":
        shown += " ({} to {})".format(*map(number_text, answer.interval[outcome]))
    return {"label": outcome_label(outcome), "value": chance, "shown": shown}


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
