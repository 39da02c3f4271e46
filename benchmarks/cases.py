"""Tables of cases drawn from the public networks."""

import numpy as np
import pyagrum

import ponder
from benchmarks.timing import SHARED

NETWORKS = ["sachs", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts", "andes", "pathfinder", "water", "pigs", "barley", "mildew", "diabetes", "munin1", "munin", "link"]


def network(name):
    return ponder.load(SHARED / f"networks/{name}.bif.gz")


def to_pyagrum(spec):
    bn = pyagrum.BayesNet()
    for v in spec.variables:
        bn.add(pyagrum.LabelizedVariable(v.name, "", list(v.states)))
    for v in spec.variables:
        bn.addArcs([(parent, v.name) for parent in reversed(v.parents)])
        bn.cpt(v.name).fillWith(v.law.probabilities.ravel().tolist())
    return bn


def draw_cases(model, count, blank, hidden=(), seed=0):
    """A pandas frame of labels, with a share of the cells blank."""
    cases = model.sample(count, seed=seed).drop(columns=list(hidden)).astype("str")
    return cases.mask(np.random.default_rng(seed).random(cases.shape) < blank)
