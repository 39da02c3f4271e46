"""The toolbox on ponds. Complete sampling and Bayes' rule need nothing of their own here."""

from ponder.toolbox.ponds import cases, ignore, integral, partial, ratio, symmetry, twins
from ponder.toolbox.ponds.partial import partial_outcomes

METHODS = {
    "sample-partial": partial.propose,
    "twins": twins.propose,
    "symmetry": symmetry.propose,
    "ignore": ignore.propose,
    "ratio": ratio.propose,
    "cases": cases.propose,
    "rules": integral.propose_settled,
    "eliminate": integral.propose,
}

__all__ = ["METHODS", "partial_outcomes"]
