"""Structure learning beside pyAgrum's hill climbing, from a CSV file; and how it grows with the rows."""

import math
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas
import pyagrum

import ponder
from benchmarks.timing import SHARED, geometric_mean, print_table

NETWORKS = ("insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes")
ROWS, SEED, ROUNDS = 10_000, 100, 3


def cases_of(name, rows):
    """pyAgrum takes no column that has only one value."""
    model = ponder.load(SHARED / "networks" / f"{name}.bif.gz")
    frame = pandas.DataFrame(model.sample(rows, seed=SEED)).astype("category")
    return frame.loc[:, frame.nunique() > 1]


def bic(frame, links):
    def n_log_n(columns):
        counts = (
            frame.groupby(columns, observed=True).size().to_numpy() if columns else np.array([len(frame)])
        )
        return counts @ np.log(counts)

    total, sizes = 0.0, frame.nunique()
    for name in frame:
        parents = [parent for parent, child in links if child == name]
        free = (sizes[name] - 1) * math.prod(sizes[parents])
        total += n_log_n([*parents, name]) - n_log_n(parents) - free * math.log(len(frame)) / 2
    return float(total)


def hill_climbing(path, threads):
    """More threads take more processor time, and far more on a busy machine."""
    learner = pyagrum.BNLearner(str(path))
    learner.setNumberOfThreads(threads)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useSmoothingPrior(1e-6)  # without one it refuses a row that no case has
    network = learner.learnBN()
    return [(network.variable(a).name(), network.variable(b).name()) for a, b in network.arcs()]


def timed(job, rounds=ROUNDS):
    """The least processor time, and the result."""
    times = []
    while len(times) < rounds and sum(times) < 5:
        start, result = process_time(), job()
        times.append(process_time() - start)
    return min(times), result


def compared(name, path):
    frame = cases_of(name, ROWS)
    frame.to_csv(path, index=False)
    ours, model = timed(partial(ponder.Model.from_cases, path))
    usual, _ = timed(partial(hill_climbing, path, pyagrum.getNumberOfThreads()))
    single, links = timed(partial(hill_climbing, path, 1))
    return [
        name,
        ours,
        usual,
        single,
        usual / ours,
        single / ours,
        bic(frame, model.links) - bic(frame, links),
    ]


def growth(rows, path):
    cases_of("alarm", rows).to_csv(path, index=False)
    seconds, _ = timed(partial(ponder.Model.from_cases, path), 1)
    tracemalloc.start()
    ponder.Model.from_cases(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{rows:,}", seconds, peak / 1e6]


def main():
    with TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        ponder.Model.from_cases(cases_of("alarm", 10 * ROWS))  # loads the compiled kernel
        rows = [compared(name, path) for name in NETWORKS]
        means = [geometric_mean(row[at] for row in rows) for at in range(1, 6)]
        headings = [
            "Network",
            "Ponder s",
            "pyAgrum s",
            "On one thread",
            "Ratio",
            "To one thread",
            "BIC gained",
        ]
        print_table(headings, [*rows, ["geometric mean", *means, ""]], f"Processor time on {ROWS:,} rows")
        print_table(["Rows", "Seconds", "Peak MB"], (growth(10**n, path) for n in (4, 5, 6)), "Alarm")


if __name__ == "__main__":
    main()
