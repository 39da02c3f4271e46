"""Drawings of networks and of marginals. One drawing serves files, notebooks and the workbench."""

from ponder.render.networks.diagram import Diagram
from ponder.render.networks.readings import Readings, Spread
from ponder.render.networks.svg import draw_marginals, draw_network

__all__ = ["Diagram", "Readings", "Spread", "draw_marginals", "draw_network"]
