"""What a model says: variables, their distributions, standing observations and utilities. Immutable and
picklable."""

from ponder.core.model.cpds import (
    CPD,
    Branch,
    Choice,
    Defined,
    Draw,
    Free,
    Joint,
    NoisyMax,
    Potential,
    Table,
    Utility,
    UtilityFormula,
    UtilityTable,
)
from ponder.core.model.spec import Spec
from ponder.core.model.variables import Variable, truth_of
from ponder.core.numbers.decimals import as_fractions, exactly

__all__ = [
    "CPD",
    "Branch",
    "Choice",
    "Defined",
    "Draw",
    "Free",
    "Joint",
    "NoisyMax",
    "Potential",
    "Spec",
    "Table",
    "Utility",
    "UtilityFormula",
    "UtilityTable",
    "Variable",
    "as_fractions",
    "exactly",
    "truth_of",
]
