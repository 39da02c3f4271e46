"""Scoring a frame of labels, beside a loop over the quickest of pyAgrum's three exact engines.

The rows are distinct, with a fifth of the cells blank. The target is the middle variable, and has no column.
"""

import sys
from functools import partial
from time import perf_counter

import numpy as np
import pyagrum

import ponder
from benchmarks.cases import draw_cases
from benchmarks.questions import NETWORKS, as_agrum, load
from benchmarks.timing import best_times, geometric_mean, print_table

ENGINES = (pyagrum.LazyPropagation, pyagrum.VariableElimination, pyagrum.ShaferShenoyInference)
ROWS = 10_000
LOOP_SECONDS = 0.3


def looped(engine, bn, cases, target):
    """The posteriors of as many rows as there is time for, and the time for each."""
    inference, posteriors = engine(bn), []
    inference.setTargets({target})
    start = perf_counter()
    for case in cases:
        inference.setEvidence(case)
        posteriors.append(inference.posterior(target).tolist())
        if perf_counter() - start > LOOP_SECONDS:
            break
    return (perf_counter() - start) / len(posteriors), posteriors


def row(name):
    model = load(name)
    names = [variable.name for variable in model.spec.variables]
    target = names[len(names) // 2]
    frame = draw_cases(model, ROWS, 0.2, [target]).drop_duplicates()
    records = frame.head(1000).to_dict("records")
    cases = [{name: cell for name, cell in record.items() if isinstance(cell, str)} for record in records]
    bn = as_agrum(model)
    theirs, posteriors = min(looped(engine, bn, cases, target) for engine in ENGINES)
    score = partial(model.score, frame, target)
    assert np.allclose(score().iloc[: len(posteriors), :-1], posteriors, atol=1e-9), name
    ours = best_times({"ponder": score}, 2)["ponder"] / len(frame)
    return [name, f"{len(frame):,}", 1e6 * ours, 1e6 * theirs, theirs / ours]


def main():
    ponder.warm_up()
    rows = [row(name) for name in sys.argv[1:] or NETWORKS]
    leads = [lead for *_, lead in rows]
    rows += [["geometric mean", "", "", "", geometric_mean(leads)], ["worst", "", "", "", min(leads)]]
    print_table(["Network", "Rows", "Ponder µs a row", "pyAgrum µs a row", "Lead"], rows, "Scoring")


if __name__ == "__main__":
    main()
