"""The paper's figures and Ponder's own, as Matplotlib figures."""

from ponder.support.extras import require

require("matplotlib", "study")
