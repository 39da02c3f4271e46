"""One model under several values of a constant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from numbers import Real

from ponder.core.model import Spec
from ponder.errors import ModelError, QuestionError
from ponder.inference.normalisation import normalised
from ponder.language import parse_model


def variations(
    spec: Spec, constant: str, values: Iterable[float | Fraction]
) -> Iterator[tuple[float | Fraction, Spec]]:
    if not spec.source:
        raise ModelError(
            "constants can be varied only in a model that was read from .prob text and not changed since",
            hint="vary the model that this one was made from, and give it any findings"
            if spec.constants
            else f"save it as .prob, and define {constant} := ... there",
        )
    values = list(values) if isinstance(values, Iterable) else [values]
    are_numbers = all(isinstance(value, Real) for value in values)
    if not (values and are_numbers and all(-1e308 < value < 1e308 for value in values)):
        raise QuestionError(f"the values of {constant} must be one or more numbers within ±1e308")
    for value in values:
        yield (
            value,
            normalised(parse_model(spec.source, spec.name, overrides={**spec.overrides, constant: value})),
        )
