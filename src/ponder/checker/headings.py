"""What a file says outside its steps must be what its first step says."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from fractions import Fraction

from ponder.checker.meanings import same_question
from ponder.checker.objections import require
from ponder.checker.saved_steps import JSON, SavedStep, as_rows
from ponder.core.derivations import read_number
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.core.numbers.decimals import logarithm

_ROUNDING = Fraction(1, 10**12)


def match_heading(
    root: SavedStep, head: dict[str, JSON], answer: dict[str, JSON], asked: Question | None
) -> None:
    """`answer` is what `ask --json` puts around a derivation."""
    require(head.get("value") == head["steps"][0]["value"], "its value is not the derivation's answer")
    rewordings = {head["question"], answer.get("question", root.claim)} - {root.claim}
    require(not (root.is_decision and (asked or rewordings)), "it answers another question")
    for question in () if root.is_decision else filter(None, (*map(root.parse, rewordings), asked)):
        require(_is_same(question, root.question, root.spec), f"it does not answer {question}")
    for fields in (head, answer):
        for name in ("kind", "value", "fraction", "interval", "log_value"):
            agrees = fields.get(name) is None or _agrees(name, fields[name], root)
            require(agrees, f"its {name} is not the derivation's")


def _is_same(one: Question, other: Question, spec: Spec) -> bool:
    """A premise of a whole calculation may be written in each of its parts."""
    if one.kind == other.kind == "calculation":
        mine, its = ([part.under(each.premise) for part in each.calculation.parts] for each in (one, other))
        is_alike = one.calculation.formula == other.calculation.formula and len(mine) == len(its)
        return is_alike and all(same_question(*pair, spec) for pair in zip(mine, its))
    return same_question(one, other, spec)


def _agrees(name: str, written: JSON, root: SavedStep) -> bool:
    if root.is_truth and name == "value":
        return written in ((True, "true") if root.value else (False, "false"))
    if root.rule == "recursion.infinite" and name == "value":
        return bool(written == "inf")
    if name == "kind":
        return bool(written == root.kind)
    if name == "log_value":
        return root.value > 0 and math.isclose(written, logarithm(root.value), rel_tol=1e-9, abs_tol=1e-9)
    if name == "interval":
        ends = (
            [
                {label: pair[side] for label, pair in _cells(table) if pair}
                for table in (as_rows(written), root.intervals)
            ]
            for side in (0, 1)
        )
        return root.kind != "exact" and all(_are_alike(*tables) for tables in ends)
    if name == "fraction":
        return root.is_exact and _by_plain_label(as_rows(written)) == _by_plain_label(root.rows)
    return _are_alike(as_rows(written), root.rows)


def _cells(table: dict[str, JSON]) -> Iterator[tuple[str, JSON]]:
    """In an answer, a conditional table of distributions has an object for each row."""
    for label, entry in table.items():
        for inner, cell in entry.items() if isinstance(entry, dict) else [(None, entry)]:
            yield label if inner is None else f"{label}, {inner}", cell


def _by_plain_label(table: dict[str, JSON]) -> dict[str, Fraction]:
    """The rows that are not 0. An answer's labels have no quotes."""
    found: dict[str, Fraction] = {}
    for label, entry in _cells(table):
        if number := read_number(entry)[0] if isinstance(entry, str) else Fraction(entry or 0):
            plain = label.replace('"', "").replace("\\", "")
            found[plain] = found.get(plain, 0) + number
    return found


def _are_alike(written: dict[str, JSON], own: dict[str, Fraction]) -> bool:
    """Whether the rows agree to the precision of floats."""
    one, other = _by_plain_label(written), _by_plain_label(own)
    pairs = ((one.get(label, Fraction(0)), other.get(label, Fraction(0))) for label in one | other)
    return all(abs(a - b) <= _ROUNDING * abs(b) or max(abs(a), abs(b)) < sys.float_info.min for a, b in pairs)
