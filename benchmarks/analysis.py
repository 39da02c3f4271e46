"""Likeliest explanations, diagnoses and EM, through the public API."""

from functools import partial
from statistics import median
from time import perf_counter

import pyagrum

import ponder
from benchmarks.cases import draw_cases
from benchmarks.questions import NETWORKS, as_agrum, load, questions
from benchmarks.timing import best_times, print_table

EM_CASES, EM_ITERATIONS = 500, 5


def milliseconds(job, rounds=2):
    return 1000 * best_times({"job": job}, rounds)["job"]


def explanations():
    for name in NETWORKS:
        model = load(name)
        times = [milliseconds(partial(model.most_likely, asked.given)) for asked in questions(model, 5)]
        yield [name, median(times), max(times)]


def diagnosis(name):
    model = load(name)
    ((target, given),) = questions(model, 1)
    return [name, len(given), milliseconds(lambda: model.diagnose(target, given).html(), 3)]


def by_pyagrum(cases, bn, iterations):
    learner = pyagrum.BNLearner(cases.fillna("?"), bn, ["?"])
    learner.useSmoothingPrior(1)
    learner.useEM(1e-6)
    learner.EMsetMaxIter(iterations)
    start = perf_counter()
    learnt = learner.learnParameters(bn.dag(), False)
    return ponder.Model.from_pyagrum(learnt), learner.EMnbrIterations(), perf_counter() - start


def by_ponder(cases, model, iterations):
    start = perf_counter()
    learnt = model.learn(cases, iterations=iterations)
    return learnt, learnt.learning.iterations, perf_counter() - start


def learning():
    """Both add 1 to every count. Ponder's time includes reading the frame; pyAgrum's does not."""
    model = load("alarm")
    cases = draw_cases(model, EM_CASES, 0.3)
    model.learn(cases, iterations=1)  # imports
    runs = {
        "pyAgrum": by_pyagrum(cases, as_agrum(model), EM_ITERATIONS),
        "Ponder": by_ponder(cases, model, EM_ITERATIONS),
        "Ponder, to convergence": by_ponder(cases, model, 1000),
    }
    peer = runs["pyAgrum"][2] / runs["pyAgrum"][1]
    for name, (learnt, iterations, seconds) in runs.items():
        log_likelihood = learnt.score(cases, log_probability=True)["log_probability"].sum()
        yield [
            name,
            iterations,
            1000 * seconds / iterations,
            peer / seconds * iterations,
            f"{log_likelihood:.2f}",
        ]


def main():
    ponder.warm_up()
    print_table(["Network", "Median ms", "Slowest ms"], explanations(), "The likeliest explanation")
    diagnoses = map(diagnosis, ("alarm", "hepar2", "pathfinder", "andes", "munin"))
    print_table(["Network", "Findings", "ms"], diagnoses, "A whole diagnosis, as HTML")
    headings = ["Learner", "Iterations", "ms an iteration", "Lead", "Log-likelihood"]
    print_table(headings, learning(), f"EM on {EM_CASES:,} cases of alarm, 30% blank")


if __name__ == "__main__":
    main()
