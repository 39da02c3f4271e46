"""The paper's figures and Ponder's own, as Matplotlib figures."""

from ponder.runtime.extras import require

require("matplotlib", "study")
