"""Evidence in every form that `given` takes: text, Python's mappings and lists, and files."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from itertools import chain, islice
from typing import Protocol, Union

from ponder.core.expressions import NOTHING, Call, Const, Expr, Is, Premise, Var, conjuncts, show_name
from ponder.core.model import Spec, Variable
from ponder.core.numbers.decimals import number_named
from ponder.errors import Place, QuestionError
from ponder.formats.files import naming_file
from ponder.formats.registry import format_by_name
from ponder.limits import MAX_EVIDENCE_DEPTH
from ponder.runtime.text import decode, read_file


class Findings(Protocol):
    """A mapping from variable to what is known of it, or a row of a pandas frame."""

    def items(self) -> Iterable[tuple[object, object]]: ...


Evidence = Union[str, Findings, os.PathLike[str], Premise, Expr, Sequence["Evidence"], Set[str], None]  # noqa: UP007

_SEVERAL = (list, tuple, set, frozenset)
_LARGEST_WHOLE = 10**4000  # Python does not print one much larger


def read_evidence(given: Evidence, spec: Spec, depth: int = 0) -> Premise:
    if given is None:
        return NOTHING
    if isinstance(given, Premise):
        return given
    if isinstance(given, str):
        from ponder.language import parse_premise

        return parse_premise(given, spec)
    if isinstance(given, Expr):
        return Premise(conjuncts(given))
    if hasattr(given, "items"):
        return _joined([_finding(spec.variable(str(name)), value) for name, value in given.items()])
    if isinstance(given, _SEVERAL):
        if depth > MAX_EVIDENCE_DEPTH:
            raise QuestionError(f"the evidence is nested over {MAX_EVIDENCE_DEPTH} deep", hint="use one list")
        return _joined([read_evidence(part, spec, depth + 1) for part in given])
    if isinstance(given, os.PathLike):
        with naming_file(os.fspath(given), QuestionError):
            return read_evidence(_in_file(read_file(given), os.fspath(given), spec), spec)
    hint = 'write given="BP = LOW" or given={"BP": "LOW"}'
    raise QuestionError(f"evidence must be text or a mapping, not {type(given).__name__}", hint=hint)


def _joined(parts: list[Premise]) -> Premise:
    findings = tuple(chain.from_iterable(part.findings for part in parts))
    likelihoods = tuple(chain.from_iterable(part.likelihoods for part in parts))
    interventions = tuple(chain.from_iterable(part.interventions for part in parts))
    settings: dict[str, object] = {}
    for name, value in interventions:
        if settings.setdefault(name, value) != value:
            raise QuestionError(f"{show_name(name)} is set twice", hint="keep one value")
    return Premise(findings, likelihoods, tuple(dict.fromkeys(interventions)))


def _finding(variable: Variable, value: object) -> Premise:
    """The value is a state, a collection of states, a mapping of likelihoods, a number, or unknown."""
    name = show_name(variable.name)
    if not isinstance(value, str):
        _check_printable(name, value, 2)  # as deep as a list of a grid's cells
    if value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType":
        if variable.find_state(str(value)) is not None:
            hint = f'write "{value}" for the state, or leave {name} out'
            raise QuestionError(f"{value} may mean that {name} is unknown, or its state {value}", hint=hint)
        return NOTHING
    if isinstance(value, Mapping):
        from ponder.language.questions import likelihood_on

        if not variable.states:
            raise QuestionError(f"a likelihood needs a variable with a list of states, and {name} has none")
        weights = [(state, _number(name, weight)) for state, weight in value.items()]
        return Premise(likelihoods=(likelihood_on(variable, weights),))
    if not variable.states:
        return Premise((Call("=", (Var(variable.name), _reading(variable, value))),))
    indices = sorted(set(map(variable.state_index, value if isinstance(value, _SEVERAL) else [value])))
    return Premise((Is(variable.name, tuple([variable.states[index] for index in indices])),))


def _check_printable(name: str, value: object, depth: int) -> None:
    """Refuse what could not even be shown in a message."""
    if isinstance(value, (*_SEVERAL, Mapping)):
        if not depth:
            raise QuestionError(f"the evidence on {name} is nested too deep", hint="give a state, or a list")
        for part in chain(*value.items()) if isinstance(value, Mapping) else value:
            _check_printable(name, part, depth - 1)
    elif isinstance(value, (int, Fraction)) and max(abs(value.numerator), value.denominator) > _LARGEST_WHOLE:
        raise QuestionError(f"the evidence on {name} has a number with too many digits")


def _reading(variable: Variable, value: object) -> Const:
    name, is_point = show_name(variable.name), variable.kind == "point"
    if is_point and isinstance(value, str):
        value = value.strip("() ").split(",")
    parts = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    numbers = [_number(name, part) for part in islice(parts, 3)]
    if len(numbers) != 1 + is_point:
        raise QuestionError(
            f"the evidence on {name} takes {'two numbers, x and y' if is_point else 'one number'}"
        )
    return Const((numbers[0], numbers[1]) if is_point else numbers[0])


def _number(name: str, value: object) -> int | Fraction:
    """A float stands for the decimal that it prints as."""
    text = str(value).strip()
    if (number := number_named(text)) is None:
        raise QuestionError(f"the evidence on {name} takes a number, not {text[:40]!r}")
    return number


def _in_file(data: bytes, file_name: str, spec: Spec) -> Evidence:
    """The file holds UAI evidence, a JSON object, one case as CSV, or a premise on each line."""
    text, name = decode(data), file_name.lower().removesuffix(".gz")
    if not text.strip() and not name.endswith(".evid"):
        raise QuestionError("the file is empty", hint="for no evidence, leave the file out")
    if re.fullmatch(r"(?:[\d\s]++|#[^\n]*+)*+", text):
        from ponder.formats.uai import read_findings

        return read_findings(text, spec)
    if text.lstrip().startswith(("{", "[")) or name.endswith(".json"):
        return [{name: value} for name, value in _in_json(text) if value is not None]
    if format_by_name(file_name) == "csv":
        return [{name: cell} for name, cell in _in_sheet(data, spec)]
    lines = enumerate(text.split("\n"), 1)
    return [_on_line(line, number, spec) for number, line in lines if line.lstrip()[:1] not in "#"]


class _JsonObject(dict[str, object]):
    """A name that is given twice stays in `pairs`, as two findings."""

    def __init__(self, pairs: list[tuple[str, object]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _in_json(text: str) -> list[tuple[str, object]]:
    import json

    try:
        content = json.loads(text, object_pairs_hook=_JsonObject)
    except json.JSONDecodeError as error:
        raise QuestionError(f"this is not JSON: {error.msg}", Place.at(text, error.pos)) from None
    except (RecursionError, ValueError):
        raise QuestionError("the JSON is nested too deeply, or has too long a number") from None
    if isinstance(content, list) and len(content) == 1:
        content = content[0]
    if not isinstance(content, _JsonObject):
        raise QuestionError("the JSON is not one object", hint='write it as {"VARIABLE": "STATE", ...}')
    return content.pairs


def _in_sheet(data: bytes, spec: Spec) -> list[tuple[str, object]]:
    from ponder.formats.spreadsheet import open_sheet

    with open_sheet(data, expected=[*spec.by_name, "variable", "state"]) as sheet:
        sheet.keep_repeats = True
        if len(sheet.header) == 2 and not any(map(spec.find, sheet.header)) and sheet.find("variable") == 0:
            cells = [(name, cell, line) for line, (name, cell) in sheet.rows()]
        elif len(rows := list(islice(sheet.rows(), 2))) == 1:
            cells = [(name, cell, rows[0][0]) for name, cell in zip(sheet.header, rows[0][1]) if name]
        elif rows:
            raise sheet.error("there is more than one case", rows[1][0], "`ponder score` answers for many")
        else:
            raise sheet.error("there is no case under the header")
        return [
            (name, sheet.number(cell, line) if spec.variable(name).kind in ("real", "count") else cell)
            for name, cell, line in cells
            if cell
        ]


def _on_line(line: str, number: int, spec: Spec) -> Premise:
    try:
        return read_evidence(line.rstrip().removesuffix(","), spec)
    except QuestionError as error:
        error.place = (error.place or Place())._replace(line=number)
        raise
