"""All marginals of each UAI instance within 4 GB, beside pyAgrum, each in a process of its own.

`python -m benchmarks.uai [--patience SECONDS] [PART OF A NAME...]`
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ponder
from benchmarks.questions import in_own_process
from benchmarks.timing import SHARED, print_table

MEMORY = "4GB"
PONDER_PATIENCE = 120


def findings(instance: Path) -> dict[str, int]:
    numbers = list(map(int, instance.with_suffix(".evid").read_text().split()))[1:]
    return {f"x{variable}": state for variable, state in zip(numbers[::2], numbers[1::2])}


def published(instance: Path) -> np.ndarray:
    words, chances = iter(instance.with_suffix(".MAR").read_text().split()[2:]), []
    for size in words:
        chances += [float(next(words)) for _ in range(int(size))]
    return np.array(chances)


def largest_error(instance: Path, model: ponder.Model) -> float:
    tables = model.marginals(findings(instance), memory=MEMORY).values()
    return float(
        np.abs([chance for table in tables for chance in table.values()] - published(instance)).max()
    )


def ponder_job(instance: Path) -> Any:
    ponder.warm_up()
    return partial(largest_error, instance, ponder.load(instance))


def agrum_job(instance: Path) -> Any:
    import pyagrum

    spec, field = ponder.load(instance).spec, pyagrum.MarkovRandomField()
    for variable in spec.variables:
        field.add(pyagrum.RangeVariable(variable.name, "", 0, len(variable.states) - 1))
    tensors: dict[frozenset[str], Any] = {}
    for potential in spec.potentials:
        tensor, key = pyagrum.Tensor(), frozenset(potential.names)
        for name in reversed(potential.names):
            tensor.add(field.variable(name))
        tensor.fillWith(potential.weights.ravel().tolist())
        tensors[key] = tensors[key] * tensor if key in tensors else tensor
    for tensor in tensors.values():
        field.addFactor(tensor)

    def job() -> None:
        engine = pyagrum.ShaferShenoyMRFInference(field)
        engine.setEvidence(findings(instance))
        engine.makeInference()
        for variable in spec.variables:
            engine.posterior(variable.name).tolist()

    return job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""])
    parser.add_argument("--patience", type=float, default=12, help="seconds that pyAgrum is given")
    arguments, rows = parser.parse_args(), []
    ponder.warm_up()
    for instance in sorted((SHARED / "uai").glob("*.uai.gz")):
        if any(part in instance.name for part in arguments.parts):
            ours = in_own_process(partial(ponder_job, instance), PONDER_PATIENCE)
            theirs = in_own_process(partial(agrum_job, instance), arguments.patience)
            rows.append([instance.name.partition(".")[0], *ours, *theirs[:2]])
    headings = ["instance", "Ponder, s", "Ponder, MB", "largest error", "pyAgrum, s", "pyAgrum, MB"]
    print_table(headings, rows, "All marginals of the UAI 2014 instances")


if __name__ == "__main__":
    main()
