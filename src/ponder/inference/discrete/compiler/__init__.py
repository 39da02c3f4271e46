"""Models and questions as factors, with no blow-up on wide expressions."""

from ponder.inference.discrete.compiler.network import Network
from ponder.inference.discrete.compiler.premises import Assumed

__all__ = ["Assumed", "Network"]
