"""Exact probabilistic inference that shows its work.

>>> import ponder
>>> ponder.load("dentist").ask("P(cavity | toothache)", exact=True).fraction
Fraction(3, 5)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ponder.errors import (
    DataError,
    ImpossibleEvidence,
    MissingExtra,
    ModelError,
    NotApplicable,
    PonderError,
    QuestionError,
    TooLarge,
)

if TYPE_CHECKING:
    from ponder.api import ponds
    from ponder.api.answers import Answer, Distribution
    from ponder.api.explanation import check
    from ponder.api.model import Model, load, parse, warm_up
    from ponder.runtime.budget import spending

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "DataError",
    "Distribution",
    "ImpossibleEvidence",
    "MissingExtra",
    "Model",
    "ModelError",
    "NotApplicable",
    "PonderError",
    "QuestionError",
    "TooLarge",
    "check",
    "load",
    "parse",
    "ponds",
    "spending",
    "warm_up",
]

# These are imported on first use, so that the command line starts without NumPy.
_HOMES = {
    **dict.fromkeys(("Model", "load", "parse", "warm_up"), "ponder.api.model"),
    **dict.fromkeys(("Answer", "Distribution"), "ponder.api.answers"),
    "check": "ponder.api.explanation",
    "spending": "ponder.runtime.budget",
}
_MODULES = {"ponds": "ponder.api.ponds", "study": "ponder.study", "examples": "ponder.examples"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name not in _HOMES:
        raise AttributeError(f"module 'ponder' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
