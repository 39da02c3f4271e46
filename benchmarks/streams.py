"""Smoothing a series, frame in and frame out, beside hmmlearn's `predict_proba` with scaling.

A factored model has several binary chains, each with a sensor. hmmlearn is given their product.
"""

import subprocess
import sys
import tempfile
from functools import partial, reduce
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas
from hmmlearn import hmm

import ponder
from benchmarks.timing import best_times, print_table

SYMBOLS = 4
RNG = np.random.default_rng(0)


def shares(rows, columns):
    return RNG.multinomial(10_000 - columns, np.ones(columns) / columns, rows) / 10_000 + 1e-4


def conditional(name, parent, table):
    rows = ", ".join(f"{at}: [{', '.join(f'{p:.4f}' for p in row)}]" for at, row in enumerate(table))
    states = f"0..{table.shape[1] - 1}"
    return f"{name}[t] ~ conditional({states}, given: [{parent}], rows: {{{rows}}}) for t in 1..inf"


def chain(name, moves):
    return f"{name}[0] ~ uniform(0..{len(moves) - 1})\n{conditional(name, f'{name}[t-1]', moves)}"


def peer(kind, moves, **fields):
    model = kind(len(moves), implementation="scaling")
    model.startprob_, model.transmat_ = moves.mean(axis=0), moves
    for name, value in fields.items():
        setattr(model, name, value)
    return model


def plain(states, steps, is_normal):
    moves, shows = (shares(states, states) + np.eye(states)) / 2, shares(states, SYMBOLS)
    moves = np.round(moves, 4)
    moves[:, 0] += 1 - moves.sum(axis=1)
    if is_normal:
        text, readings = "y[t] ~ normal(x[t], 1) for t in 1..inf", RNG.uniform(0, states, steps)
        means = np.arange(float(states))[:, None]
        theirs = peer(hmm.GaussianHMM, moves, means_=means, covars_=np.ones((states, 1)))
    else:
        text, readings = conditional("y", "x[t]", shows), RNG.integers(SYMBOLS, size=steps)
        theirs = peer(hmm.CategoricalHMM, moves, emissionprob_=shows)
    model = ponder.parse(f"{chain('x', moves)}\n{text}")
    return model, pandas.DataFrame({"y": readings}), ["x"], theirs, readings[:, None]


def factored(chains, steps):
    moves, shows = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.8, 0.2], [0.25, 0.75]])
    texts = (f"{chain(f'x{i}', moves)}\n{conditional(f'y{i}', f'x{i}[t]', shows)}" for i in range(chains))
    frame = pandas.DataFrame({f"y{i}": RNG.integers(2, size=steps) for i in range(chains)})
    whole = [reduce(np.kron, [table] * chains) for table in (moves, shows)]
    theirs = peer(hmm.CategoricalHMM, whole[0], emissionprob_=whole[1])
    readings = frame.to_numpy() @ 2 ** np.arange(chains)[::-1]
    return ponder.parse("\n".join(texts)), frame, [f"x{i}" for i in range(chains)], theirs, readings[:, None]


def row(name, model, frame, targets, theirs, readings):
    jobs = {
        "ours": partial(model.follow, frame, targets, smooth=True),
        "theirs": partial(theirs.predict_proba, readings),
    }
    first = jobs["ours"]().filter(like=f"P({targets[0]}=").to_numpy()
    assert np.allclose(first, jobs["theirs"]().reshape(*first.shape, -1).sum(axis=2), atol=1e-9), name
    ours, peers = (1e9 * seconds / len(frame) for seconds in best_times(jobs, 5).values())
    return [name, f"{len(frame):,}", ours, peers, peers / ours]


def smoothing():
    for states, steps in (
        (2, 10**6),
        (2, 10**5),
        (3, 10**6),
        (5, 10**6),
        (10, 10**5),
        (20, 10**5),
        (50, 30_000),
    ):
        for is_normal in (False, True):
            yield row(
                f"{states} states, {'normal' if is_normal else 'symbols'}", *plain(states, steps, is_normal)
            )
    for chains, steps in (4, 10**5), (6, 20_000), (8, 3000), (10, 300):
        yield row(f"{chains} binary chains", *factored(chains, steps))


def one_at_a_time():
    belief = ponder.load("umbrella").track()
    for _ in range(3):
        start = perf_counter()
        for _ in range(10_000):
            belief = belief.step({"umbrella": True})
        yield [f"`step`, up to step {belief.time:,}", f"{100 * (perf_counter() - start):.0f} µs"]
    seconds = best_times({0: partial(belief.posterior, "rain")}, 100)[0]
    yield ["`posterior`", f"{1e6 * seconds:.0f} µs"]


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        for steps in (10, 10**6):
            path = Path(folder, "readings.csv")
            pandas.DataFrame({"umbrella": RNG.random(steps) < 0.5}).to_csv(path, index=False)
            for option in ([], ["--smooth"]):
                words = [sys.executable, "-m", "ponder", "follow", "umbrella", path, "rain", *option]
                run = partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)
                yield [
                    f"`ponder follow {' '.join(option)}`, {steps:,} rows",
                    f"{best_times({0: run}, 2)[0]:.2f} s",
                ]


def main():
    print_table(
        ["Model", "Steps", "Ponder ns a step", "hmmlearn ns a step", "Lead"], smoothing(), "Smoothing"
    )
    print_table(
        ["Umbrella model", "Time"], [*one_at_a_time(), *command_line()], "Single steps, and the command"
    )


if __name__ == "__main__":
    main()
