"""A derivation as versioned JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ponder.core.derivations.steps import Derivation, Step
from ponder.core.derivations.values import outcome_label, write_number

VERSION = 1


def _each(write: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Mapping):
        return {outcome_label(outcome): write(entry) for outcome, entry in value.items()}
    return write(value)


def _record(step: Step, positions: Mapping[Step, int]) -> dict[str, Any]:
    record = {
        "step": positions[step] + 1,
        "method": step.method,
        "rule": step.rule,
        "claim": str(step.claim),
        "value": _each(write_number, step.value),
        "uses": [positions[used] + 1 for used in step.uses],
        "witness": dict(step.witness),
    }
    if step.kind != "exact":
        record["kind"] = step.kind
        record["interval"] = _each(lambda ends: [write_number(float(end)) for end in ends], step.interval)
    return record


def to_json(derivation: Derivation) -> str:
    """One line for each step, the root first. Steps count from 1, as they do when shown."""
    root = derivation.root
    head = {
        "version": VERSION,
        "question": str(root.claim),
        "value": _each(write_number, root.value),
        "kind": root.kind,
    }
    records = (json.dumps(_record(step, derivation.positions)) for step in derivation.steps)
    return json.dumps(head)[:-1] + ', "steps": [\n  ' + ",\n  ".join(records) + "\n]}"
