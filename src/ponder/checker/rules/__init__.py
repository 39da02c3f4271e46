"""The rules that the checker knows. Importing a module registers its rules."""

# ruff: noqa: F401
from ponder.checker.rules import (
    decisions,
    estimates,
    families,
    leaves,
    pond_symmetry,
    ponds,
    probability,
    symmetry,
)
