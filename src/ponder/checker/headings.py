"""What a file says outside its steps must be what its first step says."""

from __future__ import annotations

import math
import sys
from fractions import Fraction
from typing import Any

from ponder.checker.meanings import same_question
from ponder.checker.saved_steps import Rejected, SavedStep, rows
from ponder.core.derivations import read_number
from ponder.core.expressions import Question
from ponder.core.numbers.decimals import logarithm

_ROUNDING = Fraction(1, 10**12)


def match_heading(
    root: SavedStep, head: dict[str, Any], answer: dict[str, Any], asked: Question | None
) -> None:
    """`answer` is what `ask --json` puts around a derivation."""
    if head.get("value") != head["steps"][0]["value"]:
        raise Rejected("its value is not the derivation's answer")
    rewordings = {head["question"], answer.get("question", root.claim)} - {root.claim}
    if root.is_decision and (asked or rewordings):
        raise Rejected("it answers another question")
    for question in () if root.is_decision else filter(None, (*map(root.reading, rewordings), asked)):
        if not same_question(question, root.question, root.spec):
            raise Rejected(f"it does not answer {question}")
    for fields in (head, answer):
        for name in ("kind", "value", "fraction", "interval", "log_value"):
            if fields.get(name) is not None and not _agrees(name, fields[name], root):
                raise Rejected(f"its {name} is not the derivation's")


def _agrees(name: str, written: Any, root: SavedStep) -> bool:
    if name == "kind":
        return bool(written == root.kind)
    if name == "log_value":
        return root.value > 0 and math.isclose(written, logarithm(root.value), rel_tol=1e-9, abs_tol=1e-9)
    if name == "interval":
        return root.interval is not None and all(
            _are_alike(
                {label: ends[side] for label, ends in rows(written).items()},
                {label: ends[side] for label, ends in root.interval.items()},
            )
            for side in (0, 1)
        )
    if name == "fraction":
        return root.is_exact and _by_plain_label(rows(written)) == _by_plain_label(rows(root.value))
    return _are_alike(rows(written), rows(root.value))


def _by_plain_label(table: dict[str, Any]) -> dict[str, Fraction]:
    """The rows that are not 0. An answer's labels have no quotes."""
    found: dict[str, Fraction] = {}
    for label, entry in table.items():
        if number := read_number(entry)[0] if isinstance(entry, str) else Fraction(entry):
            plain = label.replace('"', "").replace("\\", "")
            found[plain] = found.get(plain, 0) + number
    return found


def _are_alike(written: dict[str, Any], own: dict[str, Fraction]) -> bool:
    """As alike as floats can be."""
    one, other = _by_plain_label(written), _by_plain_label(own)
    pairs = ((one.get(label, Fraction(0)), other.get(label, Fraction(0))) for label in one | other)
    return all(abs(a - b) <= _ROUNDING * abs(b) or max(abs(a), abs(b)) < sys.float_info.min for a, b in pairs)
