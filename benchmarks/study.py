"""The study kit: simulating, analysing and fitting, and the server under 200 participants at once."""

import http.client
import json
import re
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely

from benchmarks.timing import best_times, print_table
from ponder import ponds, study
from ponder.study.process import Style

PARTICIPANTS = 200
RATINGS = 3_000
QUESTION = "P(blue east of gold | blue north of gold)"


def partial_sampling_in_shapely(rock, m=3):
    """Ratings by partial sampling, with Shapely's vectorised operations for the draws and the areas."""
    rng = np.random.default_rng(0)
    west, south, east, north = rock.bounds
    count = 2 * m * RATINGS
    tries = int(1.2 * count * rock.envelope.area / rock.area)
    points = rng.uniform((west, south), (east, north), (tries, 2))
    one, other = points[shapely.contains_xy(rock, points)][:count].reshape(2, -1, 2)
    x, y = np.where(one[:, 1:] < other[:, 1:], one, other).T
    both, premise = (
        shapely.area(shapely.intersection(rock, shapely.box(left, y, east, north))) for left in (x, west)
    )
    return 100 * (both / premise).reshape(-1, m).mean(axis=1)


def beside_shapely(design):
    rows = []
    for name in ("none-4", "single-1", "double-7"):
        rock = design.pond_as_shown(name).rock
        model, peer = ponds.pond(rock), shapely.from_wkt(rock.wkt)
        jobs = {
            "Ponder": lambda model=model: study.predict("partial", model, QUESTION, people=RATINGS),
            "Shapely": lambda peer=peer: partial_sampling_in_shapely(peer),
        }
        ours, theirs = (abs(job() - 50).mean() for job in jobs.values())
        assert abs(ours - theirs) < 1, "the two must simulate the same thing"
        ours, theirs = best_times(jobs, 2).values()
        rows.append([name, f"{1000 * ours:.1f} ms", f"{1000 * theirs:.0f} ms", f"{theirs / ours:.0f}x"])
    print_table([f"{RATINGS:,} partial-sampling ratings of", "Ponder", "Shapely", "ratio"], rows)


def whole_jobs(design):
    trials = study.simulate_trials(design, "toolbox+partial", people=100, style=Style(noise=4, rounding=5))
    jobs = {
        "simulate 1,000 experiments, complete sampling": lambda: study.simulate(design, "complete"),
        "simulate 1,000 experiments, partial sampling": lambda: study.simulate(design, "partial"),
        "analyze 100 people, with the report": lambda: study.analyze(design, trials).save(design.folder),
        "fit 100 people": lambda: study.fit(design, trials),
        "power": lambda: study.power(design),
    }
    print_table(["job", "time"], [[name, f"{took:.1f} s"] for name, took in best_times(jobs, 1).items()])


def take_part(port):
    """Run through the study with no pause, and give the wait for each acknowledgement."""
    headers = {"authorization": f"Bearer {secrets.token_hex(24)}", "content-type": "application/json"}
    requests = [("consent", {}), ("comprehension", {"attempt": 1, "choices": [1, 2, 0]})]
    requests += [("responses", {"number": n, "response": 0, "milliseconds": 1}) for n in range(1, 27)]
    waits = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for path, body in requests:
            start = time.perf_counter()
            connection.request("POST", f"/api/{path}", json.dumps(body), headers)
            connection.getresponse().read()
            waits.append(time.perf_counter() - start)
    return waits


def crowd(design):
    command = [sys.executable, "-m", "ponder", "study", "serve", str(design.folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stdout.readline())[1])
            start = time.perf_counter()
            with ThreadPoolExecutor(PARTICIPANTS) as pool:
                waits = np.concatenate(list(pool.map(take_part, [port] * PARTICIPANTS)))
            took = time.perf_counter() - start
        finally:
            server.kill()
    stored = study.export(design.folder, design.folder / "trials.csv").trials
    row = [PARTICIPANTS, f"{stored:,} of {26 * PARTICIPANTS:,}", f"{len(waits) / took:.0f}"]
    row += [f"{1000 * wait:.0f} ms" for wait in np.percentile(waits, [50, 99])]
    print_table(["people at once", "responses stored", "requests a second", "median wait", "99% wait"], [row])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        design = study.new(Path(scratch))
        beside_shapely(design)
        whole_jobs(design)
        crowd(design)


if __name__ == "__main__":
    main()
