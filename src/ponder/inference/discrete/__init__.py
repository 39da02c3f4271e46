"""Questions on a model with continuous variables, or counts without bound."""

from ponder.engine.hybrid.solver import HybridSolver

__all__ = ["HybridSolver"]
