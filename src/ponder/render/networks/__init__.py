"""Drawings of networks and of marginals. One drawing serves files, notebooks and the workbench."""

from ponder.render.networks.charts import draw_marginals
from ponder.render.networks.diagram import Diagram
from ponder.render.networks.drawing import draw_network
from ponder.render.networks.readings import Readings, Spread

__all__ = ["Diagram", "Readings", "Spread", "draw_marginals", "draw_network"]
