"""Fault trees beside SCRAM, noisy-OR diagnosis, and clauses beside Ganak. All times are processor time."""

import gzip
import json
import math
import multiprocessing
import random
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import ponder
from benchmarks.timing import SHARED, geometric_mean, print_table

ROUNDS = 3
WORTH_COMPARING = 0.1  # seconds that either side takes
PATIENCE, MEMORY = 15, 3 * 2**30
SCRAM = ["scram", "--bdd", "--probability", "true", "--limit-order", "1"]
DIAGNOSES = [(500, 10, 100, 40), (500, 20, 100, 40), (500, 22, 100, 40)]


def least(job):
    """The least time of some rounds, and the answer. A long job is run once."""
    first = job()
    return first if first[0] > 2 else min(first, *(job() for _ in range(ROUNDS - 1)))


def timed(job):
    start = time.process_time()
    try:
        answer = job()
    except ponder.TooLarge:
        return math.inf, None
    return time.process_time() - start, answer


def by_ponder(path):
    model = ponder.load(path)
    return model.ask(model.spec.questions[0], memory=MEMORY).value


def by_scram(path):
    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([*SCRAM, path], capture_output=True, text=True, preexec_fn=confine, check=False)
    found = re.search(r'<sum-of-products[^>]* probability="([^"]*)"', done.stdout)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return (seconds, float(found[1])) if found else (math.inf, None)


def trees(folder):
    rows, ratios, solved = [], [], [0, 0]
    for line in map(json.loads, (SHARED / "trees" / "expected.jsonl").read_text().splitlines()):
        path = Path(folder, line["file"].removesuffix(".gz"))
        path.write_bytes(gzip.decompress((SHARED / "trees" / line["file"]).read_bytes()))
        ours, answer = least(lambda path=path: timed(lambda: by_ponder(path)))
        theirs, expected = least(lambda path=path: by_scram(path))
        solved = [solved[0] + (answer is not None), solved[1] + (expected is not None)]
        if None not in (answer, expected):
            assert math.isclose(answer, expected, rel_tol=1e-5), path.name
            ratios += [theirs / ours] * (max(ours, theirs) >= WORTH_COMPARING)
        if max(ours, theirs) >= WORTH_COMPARING / 2:
            times = [seconds if seconds < math.inf else "none" for seconds in (ours, theirs)]
            rows.append([path.stem, *times, "" if "none" in times else f"{theirs / ours:.1f}x"])
    rows.append(["Solved", *solved, ""])
    rows.append(["Geometric mean, where either takes 0.1 s", "", "", f"{geometric_mean(ratios):.1f}x"])
    print_table(["Tree", "Ponder s", "SCRAM s", "Ratio"], rows, "Fault trees")


def diagnosis(diseases, positive, negative, causes):
    rng = random.Random(0)
    lines = [f"d{d} ~ chance({rng.randint(1, 200) / 10_000})" for d in range(diseases)]
    for finding in range(positive + negative):
        links = ", ".join(f"d{d}: {rng.randint(1, 90) / 100}" for d in rng.sample(range(diseases), causes))
        lines.append(f"f{finding} ~ noisy_or({{{links}}}, leak: 0.001)")
    given = {f"f{finding}": finding < positive for finding in range(positive + negative)}
    return least(lambda: timed(lambda: ponder.parse("\n".join(lines)).marginals(given) and None))[0]


def posterior_by_ponder(path):
    model = ponder.load(path)
    return model.posterior(model.spec.variables[0].name, memory=MEMORY) and None


def count_by_ganak(spec):
    import pyganak

    counter, number = pyganak.Counter(), {variable.name: n for n, variable in enumerate(spec.variables, 1)}
    counter.new_vars(len(number))
    for potential in spec.potentials:
        for cell in np.argwhere(potential.weights == 0).tolist():
            counter.add_clause([number[name] * (1 - 2 * state) for name, state in zip(potential.names, cell)])
    return counter.count()


def seconds_apart(job):
    """In a process of its own, which is stopped when it has had its time."""

    def run():
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        seconds.value = timed(job)[0]

    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", math.inf)
    (process := context.Process(target=run)).start()
    process.join()
    return seconds.value if seconds.value < math.inf else "none"


def clauses(path):
    jobs = [partial(posterior_by_ponder, path), partial(count_by_ganak, ponder.load(path).spec)]
    return [path.name.partition(".cnf")[0], *map(seconds_apart, jobs)]


def main():
    ponder.warm_up()
    if shutil.which("scram") and (SHARED / "trees").exists():
        with tempfile.TemporaryDirectory() as folder:
            trees(folder)
    else:
        print("The fault trees need SCRAM and the shared folder.\n")
    headings = ["Diseases", "Positive findings", "Negative findings", "Causes of each", "Seconds"]
    rows = [[*sizes, diagnosis(*sizes)] for sizes in DIAGNOSES]
    print_table(headings, rows, "All marginals of a noisy-OR network, from text")
    if find_spec("pyganak"):
        rows = map(clauses, sorted((SHARED / "logic").glob("*.cnf.uai.gz")))
        print_table(
            ["Instance", "Ponder s, a posterior", "Ganak s, the count"], rows, f"Clauses, {PATIENCE} s each"
        )
    else:
        print("The clauses need pyganak.\n")


if __name__ == "__main__":
    main()
