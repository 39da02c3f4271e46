"""Models and questions as factors, with no blow-up on wide expressions."""

from ponder.inference.discrete.compiler.network import CompiledModel
from ponder.inference.discrete.compiler.premises import CompiledPremise

__all__ = ["CompiledModel", "CompiledPremise"]
