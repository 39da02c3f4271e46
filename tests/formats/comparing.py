"""The sample files, and what it means for two models to be the same."""

from pathlib import Path

import numpy as np

from ponder import formats
from ponder.core.expressions import state_label
from ponder.core.model import Joint, NoisyMax, Table

SAMPLES = Path(__file__).parent / "samples"
WET = [[[0.7, 0.3], [0.8, 0.2], [0.99, 0.01]], [[0.05, 0.95], [0.4, 0.6], [0.9, 0.1]]]


def sample(name):
    return formats.read(SAMPLES / name)


def edited(name, old, new):
    """A sample, read after one edit."""
    text = (SAMPLES / name).read_text()
    assert old in text
    return formats.read_bytes(text.replace(old, new, 1).encode(), name)


def saved_and_read(spec, format):
    return formats.read_bytes(formats.to_text(spec, format).encode(), f"model.{format}")


def tables(spec):
    """Names, states, parents and numbers, as plain values that compare to the last bit."""

    def numbers(cpd):
        if isinstance(cpd, Joint):
            return dict(zip(map(tuple, cpd.rows.tolist()), cpd.fractions))
        if isinstance(cpd, NoisyMax):
            return cpd.expanded().tolist()
        return cpd.probabilities.tolist() if isinstance(cpd, Table) else type(cpd).__name__

    return (
        [(v.name, list(map(state_label, v.states)), v.parents, numbers(v.cpd)) for v in spec.variables],
        [
            (utility.name, utility.parents, np.asarray(utility.values, float).tolist())
            for utility in spec.utilities
        ],
        [(potential.names, potential.weights.tolist()) for potential in spec.potentials],
    )


def extras(spec):
    return [(v.label, v.levels, v.hidden) for v in spec.variables], dict(spec.saved_findings)
