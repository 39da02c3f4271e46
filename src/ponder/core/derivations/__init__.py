"""Derivations as plain data: steps, their formulas, and the JSON that stores them."""

from ponder.derivation.saving import VERSION, to_json
from ponder.derivation.steps import METHODS, SAMPLERS, Derivation, Step
from ponder.derivation.values import Amount, outcome_label, read_number, rounded, write_number

__all__ = [
    "METHODS",
    "SAMPLERS",
    "VERSION",
    "Amount",
    "Derivation",
    "Step",
    "outcome_label",
    "read_number",
    "rounded",
    "to_json",
    "write_number",
]
