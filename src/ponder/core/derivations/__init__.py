"""Derivations as plain data: steps, their formulas, and the JSON that stores them."""

from ponder.core.derivations.steps import METHODS, SAMPLERS, Derivation, Step
from ponder.core.derivations.storage import VERSION, to_json
from ponder.core.derivations.values import Amount, outcome_label, read_number, rounded, write_number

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
