"""Files of findings: UAI evidence, a JSON object, a spreadsheet of one case, or the question language."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ponder.core.expressions import Is, Premise, show_name
from ponder.core.model import Spec
from ponder.errors import Place, QuestionError
from ponder.formats.detection import format_by_name
from ponder.runtime.text import decode


def parse_evidence(data: bytes, file_name: str, spec: Spec) -> Premise:
    text, name = decode(data), file_name.lower().removesuffix(".gz")
    if not text.strip() and not name.endswith(".evid"):
        raise QuestionError("the file is empty", hint="for no evidence, leave the file out")
    if re.fullmatch(r"(?:[\d\s]++|#[^\n]*+)*+", text):
        return _from_uai(text, spec)
    if text.lstrip().startswith(("{", "[")) or name.endswith(".json"):
        return _from_pairs(_json_pairs(text), spec)
    if format_by_name(file_name) == "csv":
        return _from_pairs(_sheet_pairs(data, spec), spec)
    return _from_lines(text, spec)


def _from_uai(text: str, spec: Spec) -> Premise:
    from ponder.formats.uai import read_findings

    findings = []
    for number, index in read_findings(text):
        if number >= len(spec.visible):
            raise QuestionError(f"there is no variable number {number}; the last is {len(spec.visible) - 1}")
        variable = spec.visible[number]
        if index >= len(variable.states):
            raise QuestionError(
                f"{variable.name} has {len(variable.states)} states, and none numbered {index}"
            )
        findings.append(Is(variable.name, (variable.states[index],)))
    return Premise(tuple(findings))


def _json_pairs(text: str) -> Iterable[tuple[str, Any]]:
    try:
        content = json.loads(text, object_pairs_hook=tuple)  # a name given twice is two findings
    except json.JSONDecodeError as error:
        raise QuestionError(f"this is not JSON: {error.msg}", Place.at(text, error.pos)) from None
    except (RecursionError, ValueError):
        raise QuestionError("the JSON is nested too deeply, or has too long a number") from None
    if isinstance(content, list) and len(content) == 1:
        content = content[0]
    if not isinstance(content, tuple):
        raise QuestionError("the JSON is not one object", hint='write it as {"VARIABLE": "STATE", ...}')
    return [(name, value) for name, value in content if value is not None]


def _sheet_pairs(data: bytes, spec: Spec) -> Iterable[tuple[str, Any]]:
    from ponder.formats.spreadsheet import open_sheet

    listed = ("variable", "state")
    with open_sheet(data, expected=[*spec.by_name, *listed]) as sheet:
        sheet.keep_repeats = True
        if len(sheet.header) == 2 and not any(map(spec.find, sheet.header)) and sheet.find("variable") == 0:
            return [(name, cell) for _, (name, cell) in sheet.rows() if cell]
        rows = list(islice(sheet.rows(), 2))
        if not rows:
            raise sheet.error("there is no case under the header")
        if len(rows) > 1:
            raise sheet.error("there is more than one case", rows[1][0], "ponder score answers for many")
        return [(name, cell) for name, cell in zip(sheet.header, rows[0][1]) if name and cell]


def _from_pairs(pairs: Iterable[tuple[str, Any]], spec: Spec) -> Premise:
    """A list of states is a finding that the variable has one of them."""
    premise = Premise()
    findings = []
    for name, value in pairs:
        variable = spec.variable(name)
        options = value if isinstance(value, list) else [value]
        if any(isinstance(option, (list, tuple)) for option in options):
            raise QuestionError(f"the value of {name} is neither a state nor a list of states")
        if variable.kind == "finite":
            findings.append(
                Is(variable.name, tuple(variable.states[variable.state_index(o)] for o in options))
            )
        else:
            from ponder.language import parse_premise

            spelt = f"({', '.join(map(str, value))})" if isinstance(value, list) else value
            premise = premise.plus(parse_premise(f"{show_name(variable.name)} = {spelt}", spec))
    return premise.assuming(*findings)


def _from_lines(text: str, spec: Spec) -> Premise:
    """Each line is a premise of its own."""
    from ponder.language import parse_premise

    premise = Premise()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                premise = premise.plus(parse_premise(line.rstrip().removesuffix(","), spec))
            except QuestionError as error:
                error.place = (error.place or Place())._replace(line=number)
                raise
    return premise
