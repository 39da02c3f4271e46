"""Questions and analyses: their answers, the numbers on the drawing, and reports."""

from __future__ import annotations

import heapq
import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import ponder
from ponder import Answer, Distribution
from ponder.api.answers import Outcome
from ponder.api.derived_answers import TableAnswer, TruthAnswer
from ponder.core.documents.labels import number_text, outcome_label
from ponder.core.expressions import Call, Expr, Is, Premise, Question, state_label
from ponder.core.expressions.spellings import spelled
from ponder.core.model import Spec
from ponder.core.numbers.numerals import fraction_text
from ponder.errors import PonderError, TooLarge
from ponder.limits import MAX_SHOWN_ROWS
from ponder.render.networks.diagram import role_of
from ponder.render.networks.readings import is_estimate
from ponder.render.networks.svg import faces
from ponder.render.writers import html
from ponder.web.jobs.models import OpenModel

_EXPLANATIONS = 3


def parse(opened: OpenModel, question: str | None, given: list[str]) -> dict[str, object]:
    """The texts as Ponder reads them. An error's place is in the text at fault."""
    model = opened.model
    premises = [model.premise(text) for text in given]
    asked = None if question is None else model.question(question)
    return {
        "given": list(map(str, premises)),
        "findings": [_as_finding(model.spec, premise) for premise in premises],
        "question": asked and _headed(model, asked, str(asked)),
    }


def _as_finding(spec: Spec, premise: Premise) -> dict[str, object]:
    """The `clicks` that say the same, if there are any, and the one variable that it is `about`."""
    names, clicks = premise.names(), [_as_click(spec, finding) for finding in premise.findings]
    is_plain = len(clicks) == len(names) == sum(map(len, premise)) > 0 and all(clicks)
    return {"clicks": clicks if is_plain else None, "about": names[0] if len(names) == 1 else None}


def _as_click(spec: Spec, finding: Expr) -> dict[str, object] | None:
    """A number in a bin stays as it was typed, and a click on a choice would make the choice."""
    match finding:
        case Is(name, (state,)):
            click: dict[str, object] = {"is": state_label(state)}
        case Call("not", (Is(name, states),)):
            click = {"not": list(map(state_label, states))}
        case _:
            return None
    return None if spec[name].bins is not None or role_of(spec[name]) == "choice" else {"name": name, **click}


def _headed(model: ponder.Model, question: Question, text: str) -> str:
    """`P(a, b)` would be read as the chance of both, where a and b are propositions."""
    if question.kind == "distribution":
        with suppress(PonderError):
            if model.question(text).kind == "distribution":
                return text
        return f"distribution{text.removeprefix('P')}"
    return text


def ask(opened: OpenModel, question: str, given: list[str], **options: Any) -> dict[str, object]:
    answer = opened.model.ask(question, given=opened.premise(given), **options)
    return (explained if options["explain"] else as_json)(opened.model, answer)


def compare(opened: OpenModel, question: str, given: list[str], **options: Any) -> dict[str, object]:
    comparison = opened.model.compare(question, given=opened.premise(given), **options)
    return {**_asked(opened.model, comparison.question), "methods": comparison.as_json()}


def _asked(model: ponder.Model, question: Question) -> dict[str, object]:
    given = [str(item) for items in question.premise for item in items]
    return {"question": _headed(model, question, spelled(question)), "given": given}


def as_json(model: ponder.Model, answer: Answer) -> dict[str, object]:
    """What `ponder ask --json` prints, and the same in words. A distribution has its likeliest `rows`."""
    content = answer.as_json() | _asked(model, answer.question)
    if isinstance(answer, TableAnswer):
        headings, lines = answer.grid()
        shown = {"headings": headings, "rows": lines[:MAX_SHOWN_ROWS]}
        return content | {"table": shown, "omitted": max(len(lines) - MAX_SHOWN_ROWS, 0)}
    if isinstance(answer, TruthAnswer):
        return content | {"shown": state_label(answer.value), "remark": answer.remark.strip(" ()")}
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


def explained(model: ponder.Model, answer: Answer) -> dict[str, object]:
    derivation = answer.derivation
    verdict = derivation.check()
    return as_json(model, answer) | {
        "derivation": {
            "methods": derivation.methods,
            "ignored": derivation.ignored,
            "verdict": verdict.verdict,
            "reason": verdict.reason,
            "html": derivation.fragment(),
            "css": derivation.stylesheet(),
            "page": derivation.render("html"),
            **{format: derivation.render(format) for format in ("markdown", "latex", "json")},
        }
    }


def marginals(opened: OpenModel, given: list[str]) -> dict[str, object]:
    model, premise = opened.drawn, opened.premise(given)
    readings = opened.readings(premise)
    try:
        drawn = faces(model.diagram, readings)
    except TooLarge:
        drawn = {}
    return {
        "marginals": {
            name: dict(zip(model.spec[name].index_by_label, marginal.values()))
            for name, marginal in readings.marginals.items()
        },
        "estimated": [name for name, table in readings.marginals.items() if is_estimate(table)],
        "evidence": _chance_of(opened, premise),
        "observed": sorted(readings.observed),
        "notes": readings.notes,
        "faces": drawn,
    }


def _chance_of(opened: OpenModel, premise: Premise) -> str | None:
    """None where the evidence has a weight but no probability: a likelihood, a density, an open choice."""
    if (
        premise.findings
        and not (premise.likelihoods or premise.interventions)
        and opened.model.spec.is_finite
    ):
        with suppress(PonderError):
            weight = opened.model.solver.weight(premise)
            log = weight.log - opened.log_normaliser
            return "≈ " * (weight.kind == "estimate") + number_text(math.exp(log), log)
    return None


def diagnose(opened: OpenModel, question: str, given: list[str]) -> dict[str, object]:
    return report(opened.model.diagnose(question, opened.premise(given)))


def importance(opened: OpenModel, question: str, given: list[str]) -> dict[str, object]:
    return report(opened.model.importance(question, opened.premise(given)))


def likeliest(opened: OpenModel, given: list[str]) -> dict[str, object]:
    return report(opened.model.most_likely(opened.premise(given), top=_EXPLANATIONS))


def decide(opened: OpenModel, given: list[str]) -> dict[str, object]:
    return report(opened.model.decide(opened.premise(given)))


def report(result: ponder.Reportable) -> dict[str, object]:
    return {"result": result.to_json(), "html": html.fragment(result.outline()), "css": html.stylesheet()}
