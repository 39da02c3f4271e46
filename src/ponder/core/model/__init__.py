"""What a model says: its variables, their distributions, its standing observations and its utilities."""

# ruff: noqa: F401
from ponder.core.model.cpds import (
    CPD,
    Branch,
    Choice,
    Dealt,
    Deck,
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
from ponder.core.model.densities import Density, density_of, jointly_drawn
from ponder.core.model.process import Process
from ponder.core.model.spec import Spec
from ponder.core.model.variables import Variable, truth_of
from ponder.core.numbers.decimals import as_fractions, exactly
