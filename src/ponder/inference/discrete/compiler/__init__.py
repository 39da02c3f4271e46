"""Models and questions as factors, with no blow-up on wide expressions."""

from ponder.engine.lowering.network import Network
from ponder.engine.lowering.premises import Assumed

__all__ = ["Assumed", "Network"]
