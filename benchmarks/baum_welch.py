"""Learning a hidden Markov model beside hmmlearn's `fit`: the same data, the same number of iterations."""

import logging
from time import process_time

import numpy as np
import pandas
from hmmlearn import hmm

import ponder
from benchmarks.timing import print_table

ROWS, ITERATIONS, SYMBOLS = 100_000, 30, 8


def tables(rng, states):
    step = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
    return np.full(states, 1 / states), step, rng.dirichlet(np.ones(SYMBOLS), states)


def ours(start, step, reading, is_normal):
    def conditional(table, parent):
        rows = ", ".join(f"{state}: {row}" for state, row in enumerate(table.tolist()))
        return f"conditional(0..{table.shape[1] - 1}, given: [{parent}], rows: {{{rows}}})"

    normals = ", ".join(f"{state}: normal({2 * state}, 1)" for state in range(len(start)))
    return ponder.parse(f"""
        x[1] ~ uniform(0..{len(start) - 1})
        x[t] ~ {conditional(step, "x[t-1]")} for t in 2..inf
        y[t] ~ {f"{{{normals}}}[x[t]]" if is_normal else conditional(reading, "x[t]")} for t in 1..inf
    """)


def theirs(start, step, reading, is_normal):
    options = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    peer = (hmm.GaussianHMM if is_normal else hmm.CategoricalHMM)(len(start), **options)
    peer.startprob_, peer.transmat_ = start, step
    if is_normal:
        peer.means_, peer.covars_ = 2.0 * np.arange(len(start))[:, None], np.ones((len(start), 1))
        peer.n_features = 1
    else:
        peer.emissionprob_ = reading
    return peer


def seconds(job):
    start = process_time()
    job()
    return process_time() - start


def row(states, is_normal, length):
    numbers, lengths = tables(np.random.default_rng(0), states), [length] * (ROWS // length)
    values = theirs(*numbers, is_normal).sample(ROWS, random_state=0)[0]
    cases = pandas.DataFrame({"run": np.arange(ROWS) // length, "y": values[:, 0]})
    model, options = ours(*numbers, is_normal), {"sequence": "run", "prior": 0, "tolerance": 0}
    model.learn(cases, iterations=1, **options)  # compiles the kernels
    own = min(seconds(lambda: model.learn(cases, iterations=ITERATIONS, **options)) for _ in range(2))
    peer = seconds(lambda: theirs(*numbers, is_normal).fit(values, lengths))
    return ["normal" if is_normal else "discrete", states, len(lengths), own, peer, peer / own]


if __name__ == "__main__":
    logging.disable()  # hmmlearn warns of rounding once it has converged
    shapes = [(2, ROWS), (10, ROWS), (50, ROWS), (3, 100)]
    print_table(
        ["readings", "states", "sequences", "Ponder, s", "hmmlearn, s", "ratio"],
        (row(states, is_normal, length) for is_normal in (False, True) for states, length in shapes),
    )
