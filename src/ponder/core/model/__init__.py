"""What a model says: variables, their laws, standing observations and utilities. Immutable and picklable."""

from ponder.model.laws import Branch, Choice, Defined, Draw, Free, Joint, Law, NoisyMax, Potential, Table
from ponder.model.numbers import as_fractions, exactly
from ponder.model.spec import Spec, Utility, UtilityFormula, UtilityTable
from ponder.model.variables import Variable, truth_of

__all__ = [
    "Branch",
    "Choice",
    "Defined",
    "Draw",
    "Free",
    "Joint",
    "Law",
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
