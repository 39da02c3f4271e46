"""A saved derivation, read strictly."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ponder.core.derivations import VERSION, read_number
from ponder.core.expressions import KINDS, Kind, Question
from ponder.core.model import Spec
from ponder.errors import DataError
from ponder.language import parse_question
from ponder.limits import MAX_DERIVATION_CHARACTERS, MAX_DERIVATION_EXPONENTS, MAX_DERIVATION_STEPS
from ponder.runtime.text import decode

if TYPE_CHECKING:
    from ponder.checker.bounds import Bounds

ENDLESS = Fraction(10**400)  # stands for the end of an interval that has none
_FIELDS: dict[str, Any] = {
    "method": str,
    "rule": str,
    "claim": str,
    "value": (str, dict),
    "uses": list,
    "witness": dict,
}
_LARGE_EXPONENT = re.compile(r'\d[eE][+-]?(\d{4,6})"')


class Rejected(Exception):
    """A step is wrong; the message says how."""


class Unchecked(Exception):
    """A step is beyond the checker; the message says why."""


class BoundsTooWide(Unchecked):
    """The checker's own bounds are too wide to settle it."""


class OverBudget(Unchecked):
    """It is beyond the checker for its size alone."""


@dataclass(eq=False)
class SavedStep:
    """One step. `value` is a `Fraction`, or a dict of them by the label of each outcome.

    `truth` has the checker's own bounds, by label, once it has any. Later steps are held against those, and
    not against the value, so that no error can build up or be amplified from step to step.
    """

    spec: Spec
    number: int
    rule: str
    claim: str
    value: Any
    is_exact: bool
    kind: Kind
    interval: Any
    witness: dict[str, Any]
    uses: list[SavedStep] = field(default_factory=list)
    truth: dict[str, Bounds] | None = None
    read: set[str] = field(default_factory=set)

    @property
    def is_decision(self) -> bool:
        return self.rule.startswith("decide.")

    @property
    def is_mean(self) -> bool:
        return self.is_decision or self.question.kind == "expectation"

    @property
    def is_chance(self) -> bool:
        return not self.is_mean and self.question.kind != "density"

    @cached_property
    def question(self) -> Question:
        return self.reading(self.claim)

    def reading(self, text: str) -> Question:
        """`P(a, b)` of two propositions is their joint table if the value is a table."""
        is_table = isinstance(self.value, dict) and text.startswith("P(")
        return parse_question(f"distribution{text[1:]}" if is_table else text, self.spec)

    def field(self, name: str, kind: type) -> Any:
        if not isinstance(self.witness.get(name), kind):
            raise Rejected(f"the witness has no proper {name}")
        self.read.add(name)
        return self.witness[name]


def split_documents(text: str) -> Iterator[str]:
    """The derivations of a file, which has one for each question that was asked."""
    decoder, rest = json.JSONDecoder(), text.strip()
    while True:
        try:
            end = decoder.raw_decode(rest)[1]
        except (ValueError, RecursionError):
            end = len(rest)
        yield rest[:end]
        if not (rest := rest[end:].lstrip()):
            return


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two fields with one name counts."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has two fields with the same name")
    return fields


def load(text: str | bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The derivation, and the answer that `ask --json` puts around it, if any.

    What is not a derivation at all is the user's error, and gets no verdict.
    """
    hint = "save one with: ponder ask MODEL QUESTION --format json"
    if len(text) > MAX_DERIVATION_CHARACTERS:
        raise DataError(
            f"the derivation is longer than the limit of {MAX_DERIVATION_CHARACTERS:,} characters"
        )
    text = text.removeprefix("\ufeff") if isinstance(text, str) else decode(text)
    if sum(map(int, _LARGE_EXPONENT.findall(text))) > MAX_DERIVATION_EXPONENTS:
        raise DataError(
            f"the exponents of the derivation's numbers add up to more than {MAX_DERIVATION_EXPONENTS:,}"
        )
    try:
        document = json.loads(text, object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError) as error:
        raise DataError(f"the derivation is not JSON: {error}", hint=hint) from None
    answer = {}
    if isinstance(document, dict) and isinstance(document.get("derivation"), dict):
        answer, document = document, document["derivation"]
    if not isinstance(document, dict) or not {"version", "steps"} & document.keys():
        raise DataError("this JSON is not a derivation", hint=hint)
    if type(version := document.get("version")) is int and version > VERSION:
        raise DataError(f"the derivation has version {version}", hint="check it with a newer Ponder")
    return document, answer


def read_node(record: Any, number: int, spec: Spec) -> SavedStep:
    for name, kind in _FIELDS.items():
        if not isinstance(record, dict) or not isinstance(record.get(name), kind):
            raise Rejected(f"it has no proper {name}")
    if record.get("step") != number:
        raise Rejected("a step is missing or out of place")
    if record["rule"].partition(".")[0] != record["method"]:
        raise Rejected("its rule is not one of its method's")
    kind, written = record.get("kind", "exact"), record["value"]
    if kind not in KINDS or ("interval" in record) == (kind == "exact"):
        raise Rejected("only a numerical value or an estimate has an interval, and each must have one")
    is_table = isinstance(written, dict)
    numbers = {label: read_number(text) for label, text in (written if is_table else {"": written}).items()}
    values, interval = {label: number for label, (number, _) in numbers.items()}, None
    if kind != "exact":
        ends = record["interval"] if is_table else {"": record["interval"]}
        if ends.keys() != values.keys():
            raise Rejected("its value and its interval have different outcomes")
        interval = {label: _interval(ends[label], value) for label, value in values.items()}
    is_exact = kind == "exact" and all(exact for _, exact in numbers.values())
    value = values if is_table else values[""]
    return SavedStep(
        spec, number, record["rule"], record["claim"], value, is_exact, kind, interval, record["witness"]
    )


def _interval(ends: Any, value: Fraction) -> tuple[Fraction, Fraction]:
    """The ends are floats, so they say nothing of a value below the range of floats."""
    endless = {"inf": ENDLESS, "-inf": -ENDLESS}
    low, high = (endless.get(end) or read_number(end)[0] for end in ends)
    if value and max(map(abs, (low, value, high))) < sys.float_info.min:
        return min(low, value) if low else value, max(high, value) if high else value
    rounding = abs(value) / 10**14
    if not isinstance(ends, list) or not low - rounding <= value <= high + rounding:
        raise Rejected("the value is outside its own interval")
    return min(low, value), max(high, value)


def records_of(document: dict[str, Any]) -> list[Any]:
    records = document.get("steps")
    if type(document.get("version")) is not int or document["version"] < 1:
        raise Rejected("the derivation has no proper version")
    if not isinstance(records, list) or not 0 < len(records) <= MAX_DERIVATION_STEPS:
        raise Rejected(f"a derivation has from 1 to {MAX_DERIVATION_STEPS:,} steps")
    return records


def rows(value: Any) -> dict[str, Any]:
    """A number as a table of one row."""
    return value if isinstance(value, dict) else {"": value}
