"""A saved derivation, read strictly."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from ponder.checker.bounds import BoundedRows
from ponder.checker.objections import Rejected, require
from ponder.core.derivations import VERSION, read_number
from ponder.core.expressions import KINDS, Kind, Question
from ponder.core.expressions.questions import DERIVED_KINDS
from ponder.core.model import Spec
from ponder.errors import DataError
from ponder.language import parse_question
from ponder.limits import MAX_DERIVATION_CHARACTERS, MAX_DERIVATION_EXPONENTS, MAX_DERIVATION_STEPS
from ponder.runtime.text import decode

JSON: TypeAlias = Any  # whatever a file holds, until it has been checked
_Field = TypeVar("_Field")

ENDLESS = Fraction(10**400)  # stands for the end of an interval that has none
TRUTH_VALUES = {"true": "1", "false": "0"}
_FIELDS: JSON = {
    "method": str,
    "rule": str,
    "claim": str,
    "value": (str, dict),
    "uses": list,
    "witness": dict,
}
_LARGE_EXPONENT = re.compile(r'\d[eE][+-]?(\d{4,6})"')


@dataclass(eq=False)
class SavedStep:
    """One step. `rows` has its value by the label of each outcome; a single number has the label "".

    `intervals` has the same labels, and is empty if the step's kind is exact.

    `truth` has the checker's own bounds, by label, once it has any. Later steps are held against those, and
    not against the value, so that no error can build up or be amplified from step to step.
    """

    spec: Spec
    number: int
    rule: str
    claim: str
    rows: dict[str, Fraction]
    is_table: bool
    is_exact: bool
    kind: Kind
    intervals: dict[str, tuple[Fraction, Fraction]]
    witness: dict[str, JSON]
    uses: list[SavedStep] = field(default_factory=list)
    truth: BoundedRows | None = None
    fields_read: set[str] = field(default_factory=set)
    is_truth: bool = False  # its value is written as true or false, and held as 1 or 0

    @property
    def value(self) -> Fraction:
        require(not self.is_table, "its value has the wrong shape")
        return self.rows[""]

    @property
    def is_decision(self) -> bool:
        return self.rule.startswith("decide.")

    @property
    def is_mean(self) -> bool:
        """Whether its value is a quantity of any size and sign, rather than a probability or a density."""
        if self.is_decision:
            return True
        asked = self.question.rows.asked if self.question.kind == "table" else self.question
        return asked.kind == "expectation" or asked.kind in DERIVED_KINDS

    @property
    def is_chance(self) -> bool:
        return not self.is_mean and self.question.kind != "density"

    @cached_property
    def question(self) -> Question:
        return self.parse(self.claim)

    def parse(self, text: str) -> Question:
        """`P(a, b)` of two propositions is their joint table if the value is a table."""
        is_table = self.is_table and text.startswith("P(") and self.rule != "calculate.table"
        return parse_question(f"distribution{text[1:]}" if is_table else text, self.spec)

    def field(self, name: str, kind: type[_Field]) -> _Field:
        """A field of the witness. One that no rule reads is a fault."""
        if not isinstance(found := self.witness.get(name), kind):
            raise Rejected(f"the witness's field {name} is missing or of the wrong type")
        self.fields_read.add(name)
        return found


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


def _unambiguous(pairs: list[tuple[str, JSON]]) -> dict[str, JSON]:
    """Readers differ on which of two fields with one name counts."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object has two fields with the same name")
    return fields


def load(text: str | bytes) -> tuple[dict[str, JSON], dict[str, JSON]]:
    """The derivation, and the answer that `ask --json` puts around it, if any.

    A text that is not a derivation at all is an error, and gets no verdict.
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


def read_step(record: JSON, number: int, spec: Spec) -> SavedStep:
    for name, wanted in _FIELDS.items():
        is_there = isinstance(record, dict) and isinstance(record.get(name), wanted)
        require(is_there, f"its field {name} is missing or of the wrong type")
    require(record.get("step") == number, "a step is missing or out of place")
    require(record["rule"].partition(".")[0] == record["method"], "its rule is not one of its method's")
    kind, is_table = record.get("kind", "exact"), isinstance(record["value"], dict)
    if kind not in KINDS or ("interval" in record) == (kind == "exact"):
        raise Rejected("only a numerical value or an estimate has an interval, and each must have one")
    is_truth = not is_table and record["value"] in TRUTH_VALUES
    require(not is_truth or record["rule"].startswith("calculate."), "its value is not a number")
    written = TRUTH_VALUES[record["value"]] if is_truth else record["value"]
    if record["rule"] == "recursion.infinite":
        require(written == "inf", "its value is not inf")
        written = str(ENDLESS)
    numbers = {label: read_number(text) for label, text in as_rows(written).items()}
    rows, intervals = {label: number for label, (number, _) in numbers.items()}, {}
    if kind != "exact":
        ends = record["interval"] if is_table else {"": record["interval"]}
        require(ends.keys() == rows.keys(), "its value and its interval have different outcomes")
        intervals = {label: _interval(ends[label], value) for label, value in rows.items()}
    is_exact = kind == "exact" and all(exact for _, exact in numbers.values())
    rule, claim, witness = record["rule"], record["claim"], record["witness"]
    return SavedStep(
        spec, number, rule, claim, rows, is_table, is_exact, kind, intervals, witness, is_truth=is_truth
    )


def _interval(ends: JSON, value: Fraction) -> tuple[Fraction, Fraction]:
    """The ends are floats, so they say nothing of a value below the range of floats."""
    endless = {"inf": ENDLESS, "-inf": -ENDLESS}
    low, high = (endless.get(end) or read_number(end)[0] for end in ends)
    if value and max(map(abs, (low, value, high))) < sys.float_info.min:
        return min(low, value) if low else value, max(high, value) if high else value
    rounding = abs(value) / 10**14
    if not isinstance(ends, list) or not low - rounding <= value <= high + rounding:
        raise Rejected("the value is outside its own interval")
    return min(low, value), max(high, value)


def records_of(document: dict[str, JSON]) -> list[JSON]:
    records = document.get("steps")
    if type(document.get("version")) is not int or document["version"] < 1:
        raise Rejected("the derivation has no valid version number")
    if not isinstance(records, list) or not 0 < len(records) <= MAX_DERIVATION_STEPS:
        raise Rejected(f"a derivation has from 1 to {MAX_DERIVATION_STEPS:,} steps")
    return records


def as_rows(value: JSON) -> dict[str, JSON]:
    """A number as a table of one row."""
    return value if isinstance(value, dict) else {"": value}
