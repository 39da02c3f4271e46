"""The forms that `given=` takes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from itertools import chain
from typing import Any

from ponder.core.expressions import NOTHING, Expr, Is, Premise, conjuncts, show_name, show_value
from ponder.core.model import Spec, Variable
from ponder.core.numbers.decimals import number_named
from ponder.errors import QuestionError
from ponder.limits import MAX_EVIDENCE_DEPTH

_SEVERAL = (list, tuple, set, frozenset)
_LARGEST_WHOLE = 10**4000  # Python does not print one much larger


def read_given(given: Any, spec: Spec, depth: int = 0) -> Premise:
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
        return _joined([_entry(spec.variable(str(name)), value, spec) for name, value in given.items()])
    if isinstance(given, _SEVERAL):
        if depth > MAX_EVIDENCE_DEPTH:
            raise QuestionError(
                f"the evidence is nested more than {MAX_EVIDENCE_DEPTH} deep", hint="use one list"
            )
        return _joined([read_given(part, spec, depth + 1) for part in given])
    hint = 'write given="BP = LOW" or given={"BP": "LOW"}'
    raise QuestionError(f"evidence is text or a mapping, not {type(given).__name__}", hint=hint)


def _joined(parts: list[Premise]) -> Premise:
    findings = tuple(chain.from_iterable(part.findings for part in parts))
    likelihoods = tuple(chain.from_iterable(part.likelihoods for part in parts))
    interventions = tuple(chain.from_iterable(part.interventions for part in parts))
    settings: dict[str, Any] = {}
    for name, value in interventions:
        if settings.setdefault(name, value) != value:
            raise QuestionError(f"{show_name(name)} is set twice", hint="keep one value")
    return Premise(findings, likelihoods, tuple(dict.fromkeys(interventions)))


def _entry(variable: Variable, value: Any, spec: Spec) -> Premise:
    """A state, a collection of states, a mapping of likelihoods, a reading, or None or NaN for unknown."""
    name = show_name(variable.name)
    if not isinstance(value, str):
        _check_plain(name, value, 2)  # as deep as a list of a grid's cells
    if _is_blank(value):
        if variable.find_state(str(value)) is not None:
            hint = f'write "{value}" for the state, or leave {name} out'
            raise QuestionError(f"{value} may mean that {name} is unknown, or its state {value}", hint=hint)
        return NOTHING
    if isinstance(value, Mapping):
        states = (show_value(variable.states[variable.state_index(state)]) for state in value)
        weights = ", ".join(f"{state}: {_numeral(name, w)}" for state, w in zip(states, value.values()))
        return read_given(f"likelihood({name}, {{{weights}}})", spec)
    if not variable.states:
        parts = value if hasattr(value, "__len__") and not isinstance(value, str) else [value]
        return read_given(f"{name} = ({', '.join(_numeral(name, part) for part in parts)})", spec)
    indices = sorted(set(map(variable.state_index, value if isinstance(value, _SEVERAL) else [value])))
    return Premise((Is(variable.name, tuple([variable.states[index] for index in indices])),))


def _check_plain(name: str, value: Any, depth: int) -> None:
    """Refuse what could not even be printed in a message."""
    if isinstance(value, (*_SEVERAL, Mapping)):
        if not depth:
            raise QuestionError(f"the evidence on {name} is nested too deep", hint="give a state, or a list")
        for part in chain(*value.items()) if isinstance(value, Mapping) else value:
            _check_plain(name, part, depth - 1)
    elif isinstance(value, (int, Fraction)) and max(abs(value.numerator), value.denominator) > _LARGEST_WHOLE:
        raise QuestionError(f"the evidence on {name} has a number with too many digits")


def _is_blank(value: Any) -> bool:
    """None, NaN, or the NA of pandas."""
    return (
        value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
    )


def _numeral(name: str, value: Any) -> str:
    """A value goes into the text of a premise only as a number."""
    text = str(value).strip()
    if number_named(text) is None:
        raise QuestionError(f"the evidence on {name} takes a number, not {text[:40]!r}")
    return text
