"""Exact probabilistic inference that shows its work.

>>> import ponder
>>> ponder.load("dentist").ask("P(cavity | toothache)", exact=True).fraction
Fraction(3, 5)

`load` and `parse` give a `Model`, whose methods do everything else. `Evidence` is the type of `given=`, and
`Seed` that of `seed=`. In signatures, `Names` is one name or a list of them, `Cases` a data set, and `Size`
an amount of memory.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ponder.errors import (
    DataError,
    ImpossibleEvidence,
    MissingExtra,
    ModelError,
    NotApplicable,
    NotIdentifiable,
    PonderError,
    QuestionError,
    TooLarge,
)

if TYPE_CHECKING:
    from ponder import examples, study
    from ponder.analysis.score.results import RowCounts
    from ponder.analysis.structure.independence import Independence
    from ponder.analysis.structure.summary import Summary
    from ponder.api import ponds
    from ponder.api.answers import Answer, Distribution, Marginals
    from ponder.api.beliefs import Belief, Moments, Normal
    from ponder.api.classifier import Classifier as Classifier
    from ponder.api.comparison import Comparison
    from ponder.api.differences import Difference
    from ponder.api.evaluation import Evaluation
    from ponder.api.explanation import Explanation
    from ponder.api.functions import check, load, parse, warm_up
    from ponder.api.importance import Importance
    from ponder.api.model import Model
    from ponder.api.reports import Decision, Diagnosis, Learning, Likeliest, Reportable, Sweep
    from ponder.api.samples import RoughSample
    from ponder.checker.verdicts import Verdict
    from ponder.core.documents.pictures import Picture
    from ponder.formats.evidence import Evidence
    from ponder.inference.seeds import Seed
    from ponder.runtime.budget import spending

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Belief",
    "Comparison",
    "DataError",
    "Decision",
    "Diagnosis",
    "Difference",
    "Distribution",
    "Evaluation",
    "Evidence",
    "Explanation",
    "Importance",
    "ImpossibleEvidence",
    "Independence",
    "Learning",
    "Likeliest",
    "Marginals",
    "MissingExtra",
    "Model",
    "ModelError",
    "Moments",
    "Normal",
    "NotApplicable",
    "NotIdentifiable",
    "Picture",
    "PonderError",
    "QuestionError",
    "Reportable",
    "RoughSample",
    "RowCounts",
    "Seed",
    "Summary",
    "Sweep",
    "TooLarge",
    "Verdict",
    "check",
    "examples",
    "load",
    "parse",
    "ponds",
    "spending",
    "study",
    "warm_up",
]

# Each name is imported on first use, so that the command line starts without NumPy.
_MODULES = {"ponds": "api.ponds", "study": "study", "examples": "examples"}
_HOMES = {
    "analysis.score.results": ["RowCounts"],
    "analysis.structure.independence": ["Independence"],
    "analysis.structure.summary": ["Summary"],
    "api.answers": ["Answer", "Distribution", "Marginals"],
    "api.beliefs": ["Belief", "Moments", "Normal"],
    "api.classifier": ["Classifier"],  # not in __all__, or `import *` would need scikit-learn
    "api.comparison": ["Comparison"],
    "api.evaluation": ["Evaluation"],
    "api.explanation": ["Explanation"],
    "api.differences": ["Difference"],
    "api.importance": ["Importance"],
    "api.functions": ["check", "load", "parse", "warm_up"],
    "api.model": ["Model"],
    "api.reports": ["Decision", "Diagnosis", "Learning", "Likeliest", "Reportable", "Sweep"],
    "api.samples": ["RoughSample"],
    "checker.verdicts": ["Verdict"],
    "formats.evidence": ["Evidence"],
    "core.documents.pictures": ["Picture"],
    "inference.seeds": ["Seed"],
    "runtime.budget": ["spending"],
}

if not TYPE_CHECKING:  # a type checker that saw this would accept any name

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"ponder.{_MODULES[name]}")
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"ponder.{home}"), name))
        raise AttributeError(f"module 'ponder' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
