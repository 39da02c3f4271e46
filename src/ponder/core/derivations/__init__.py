"""Derivations: steps, their rules and formulas, and the JSON that stores them."""

from ponder.core.derivations.steps import VERSION, Derivation, Narration, Rule, Step, Witness
from ponder.core.derivations.values import Amount, outcome_key, read_number, rounded, write_number

__all__ = [
    "VERSION",
    "Amount",
    "Derivation",
    "Narration",
    "Rule",
    "Step",
    "Witness",
    "outcome_key",
    "read_number",
    "rounded",
    "write_number",
]
