"""Tables of cases drawn from a model."""

import numpy as np


def draw_cases(model, count, blank, hidden=(), seed=0):
    """A pandas frame of labels, with a share of the cells blank."""
    cases = model.sample(count, seed=seed).drop(columns=list(hidden)).astype("str")
    return cases.mask(np.random.default_rng(seed).random(cases.shape) < blank)
