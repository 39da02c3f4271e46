"""The networks, the random questions and the pyAgrum models that the engine's benchmarks share."""

from __future__ import annotations

import gc
import math
import multiprocessing
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import psutil

import ponder
from benchmarks.timing import SHARED
from ponder.inference.discrete.factors import Query

NETWORKS = (
    *("child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes", "pathfinder", "water"),
    *("mildew", "barley", "pigs", "diabetes", "munin1", "munin", "link"),
)
OBSERVED_SHARE = 0.075
MOST_BYTES = 4 * 2**30
_SLOW_SECONDS = 0.3  # a job that takes longer is not repeated


class Asked(NamedTuple):
    target: str
    given: dict[str, str]


def load(name: str) -> ponder.Model:
    return ponder.load(SHARED / "networks" / f"{name}.bif.gz")


def draw(model: ponder.Model, count: int, seed: int) -> np.ndarray:
    """`[world, variable]` holds the index of a state."""
    network = model.solver.backend("discrete").network()
    states = network.graph.sample(Query({}), count, np.random.default_rng(seed)).states
    return states[:, [network.number[variable.name] for variable in model.spec.variables]]


def questions(model: ponder.Model, count: int, seed: int = 0) -> list[Asked]:
    """Each has its own target and observed variables, whose states come from a sample."""
    variables, rng, asked = model.spec.variables, np.random.default_rng(seed), []
    for world in draw(model, count, seed):
        target, *observed = rng.permutation(len(variables))[: 1 + math.ceil(OBSERVED_SHARE * len(variables))]
        asked.append(
            Asked(
                variables[target].name, {variables[v].name: variables[v].states[world[v]] for v in observed}
            )
        )
    return asked


def as_agrum(model: ponder.Model) -> Any:
    """From the float64 tables, since pyAgrum's own reader rounds them."""
    import pyagrum

    network = pyagrum.BayesNet()
    for variable in model.spec.variables:
        network.add(pyagrum.LabelizedVariable(variable.name, "", list(variable.states)))
    for variable in model.spec.variables:
        for parent in reversed(variable.parents):
            network.addArc(parent, variable.name)
        network.cpt(variable.name).fillWith(variable.cpd.probabilities.ravel().tolist())
    return network


def time_each(
    jobs: Mapping[str, Callable[[Any], Any]], items: Sequence[Any], rounds: int = 3
) -> dict[str, float]:
    """Each job's mean seconds for an item, at its best round. The jobs take turns."""
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            if not _SLOW_SECONDS < best[name] * len(items) < math.inf:
                gc.collect()
                start = perf_counter()
                for item in items:
                    job(item)
                best[name] = min(best[name], (perf_counter() - start) / len(items))
    return best


def in_own_process(prepare: Callable[[], Callable[[], Any]], patience: float) -> tuple[Any, Any, Any]:
    """A prepared job's seconds, the peak megabytes of its process and its result; or why it was stopped."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(prepare, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()
        deadline, watched = perf_counter() + patience, psutil.Process(process.pid)
        while not receiver.poll(0.05):
            if perf_counter() > deadline:
                return f"over {patience:g}", f"over {watched.memory_info().rss / 2**20:,.0f}", ""
            if watched.memory_info().rss > MOST_BYTES:
                return "stopped", f"over {MOST_BYTES / 2**20:,.0f}", ""
        return receiver.recv()
    except EOFError:
        return "failed", "", ""
    finally:
        process.kill()
        process.join()


def _report(prepare: Callable[[], Callable[[], Any]], sender: Any) -> None:
    job = prepare()
    sender.send("prepared")
    before, start = psutil.Process().memory_info().rss / 2**20, perf_counter()
    result = job()
    seconds = perf_counter() - start
    # The peak that `resource` reports can be the parent's.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    sender.send((seconds, f"{int(peak[1]) / 1024:,.0f} ({before:,.0f} before)", result))
