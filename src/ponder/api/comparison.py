"""Every method side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from ponder.api.answers import Answer, Distribution, Outcome
from ponder.core.derivations.narration import amount
from ponder.core.documents.blocks import Document, Grid
from ponder.core.documents.labels import number_text
from ponder.core.expressions import Question, state_label
from ponder.core.expressions.spellings import spelled
from ponder.errors import NotApplicable, QuestionError, TooLarge
from ponder.render.writers import html, text
from ponder.toolbox.registry import METHODS
from ponder.toolbox.search import load_methods

if TYPE_CHECKING:
    from ponder.api.model import Model
    from ponder.inference.seeds import Seed

_HEADINGS = ("method", "answer", "error", "time", "")


class MethodResult(NamedTuple):
    """What one `method` gave: an `answer` in so many `seconds`, or the `reason` why it does not apply.

    `error` is the distance from the exact answer, if that is known. For a distribution it is the largest.
    """

    method: str
    answer: Answer | None = None
    error: float | None = None
    seconds: float | None = None
    reason: str = ""

    @property
    def value(self) -> float | Distribution[float] | None:
        return None if self.answer is None else self.answer.value

    @property
    def shown(self) -> str | None:
        if self.answer is None:
            return None
        if isinstance(self.answer.value, bool):
            return state_label(self.answer.value)
        if self.answer.fraction is None and not isinstance(self.answer.value, Mapping):
            return number_text(self.answer.value, self.answer.log_value)
        return str(amount(self.answer.solution.fraction or self.answer.solution.table or Fraction(0)))

    def cells(self) -> list[str]:
        if self.answer is None or self.seconds is None:
            return [self.method, f"does not apply: {self.reason}"]
        error = "" if self.error is None else f"{self.error:.1e}" if self.error else "0"
        is_table = isinstance(self.value, Mapping)
        remark = (
            self.answer.kind * (self.answer.kind != "exact") if is_table else self.answer.remark.strip(" ()")
        )
        return [self.method, str(self.shown), error, f"{1000 * self.seconds:,.1f} ms", remark]

    def as_json(self) -> dict[str, object]:
        told = {} if self.answer is None else self.answer.as_json()
        fields = {key: told.get(key) for key in ("value", "fraction", "kind", "interval")}
        own = {"shown": self.shown, "error": self.error, "seconds": self.seconds, "reason": self.reason}
        return {"method": self.method, **fields, **own}


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every method's result for one `question`. Iterate over its `rows`, or look one up by the method's name.

    A row has the `method`, and either its `answer`, `error` and `seconds`, or the `reason` why it gave none.
    """

    question: Question
    rows: tuple[MethodResult, ...]

    def __iter__(self) -> Iterator[MethodResult]:
        return iter(self.rows)

    def __getitem__(self, method: str) -> MethodResult:
        return {row.method: row for row in self.rows}[method]

    def as_json(self) -> list[dict[str, object]]:
        """Return the rows as plain data, as `ponder ask --compare --json` prints them."""
        return [row.as_json() for row in self.rows]

    def __repr__(self) -> str:
        grid = Grid(_HEADINGS, [row.cells() for row in self.rows])
        return f"{text.printable(spelled(self.question))}\n{text.write(Document('', [grid])).rstrip()}"

    def _repr_html_(self) -> str:
        grid = Grid((spelled(self.question), *_HEADINGS[1:]), [row.cells() for row in self.rows])
        return html.with_style(Document("", [grid], "derivation"))


def compare(model: Model, question: Question, exact: bool, samples: int | None, seed: Seed) -> Comparison:
    if question.kind == "table":
        raise QuestionError(
            "methods are compared on one row of a table", hint="fix the states right of the bar"
        )
    plain = None
    with suppress(TooLarge):
        plain = model.ask(question, seed=seed).solution
    truth = None if plain is None or plain.kind == "estimate" else plain.table or plain.value
    load_methods()
    rows = []
    for method in METHODS:
        if plain is None and METHODS[method].needs_solver:
            rows.append(
                MethodResult(method, reason="it leaves a question that is too large to answer exactly")
            )
            continue
        start = perf_counter()
        try:
            answer = model.ask(question, exact=exact, method=method, samples=samples, seed=seed)
        except (NotApplicable, TooLarge, QuestionError) as refusal:
            # One method may find these too close to call, where another does not.
            if isinstance(refusal, QuestionError) and question.kind not in ("quantile", "calculation"):
                raise
            rows.append(
                MethodResult(method, reason=refusal.message.removeprefix(f"{method} does not apply: "))
            )
        else:
            rows.append(MethodResult(method, answer, _distance(answer.value, truth), perf_counter() - start))
    return Comparison(question, tuple(rows))


def _distance(
    value: float | Distribution[float], truth: float | Mapping[Outcome, float] | None
) -> float | None:
    """A difference that rounding explains counts as 0."""
    if truth is None:
        return None
    found: Mapping[Outcome, float] = value if isinstance(value, Mapping) else {(): value}
    pairs = [(found.get(o, 0), p) for o, p in (truth if isinstance(truth, Mapping) else {(): truth}).items()]
    return max(abs(one - other) * (abs(one - other) > 1e-13 * abs(other)) for one, other in pairs)
