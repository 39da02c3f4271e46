"""Explaining, checking, and complete sampling beside pyAgrum's weighted sampler."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

import pyagrum as gum

import ponder
from benchmarks.questions import as_agrum
from benchmarks.timing import SHARED, best_times, print_table

EXAMPLES = ("dentist-table", "dentist", "dentist-weather", "meningitis", "sprinkler", "asia", "wumpus")
DICE = "die[i] ~ uniform(1..6) for i in 1..2\nP(die[1] > die[2] | die[1] != die[2])"
OUR_SAMPLES, THEIR_SAMPLES = 100_000, 2_000


def network(name: str) -> ponder.Model:
    return ponder.load(SHARED / "networks" / f"{name}.bif.gz")


def explain_and_check(name: str, model: ponder.Model, questions: list[str]) -> list[Any]:
    explain = {question: partial(model.ask, question, explain=True) for question in questions}
    derivations = {question: job().derivation for question, job in explain.items()}
    check = {question: derivation.check for question, derivation in derivations.items()}
    verdicts = sorted({job().verdict for job in check.values()})
    slowest = [1000 * max(best_times(jobs, 3).values()) for jobs in (explain, check)]
    return [name, len(questions), *slowest, ", ".join(verdicts)]


def sampling(name: str, findings: int) -> list[Any]:
    """Both draw every variable of each world."""
    model = network(name)
    world = model.sample(1, seed=0, frame="numpy")
    given = {variable: world[variable][0] for variable in model.variables[::-3][:findings]}
    peer, drawn = as_agrum(model), []

    def theirs() -> None:
        sampler = gum.WeightedSampling(peer)
        sampler.setEvidence(given)
        sampler.setEpsilon(1e-12)
        sampler.setMinEpsilonRate(1e-12)
        sampler.setMaxIter(THEIR_SAMPLES)
        sampler.makeInference()
        drawn.append(sampler.nbrIterations())

    ours = partial(model.sample, OUR_SAMPLES, given, seed=0)
    seconds = best_times({"ours": ours, "theirs": theirs}, 3)
    rates = OUR_SAMPLES / seconds["ours"], max(drawn) / seconds["theirs"]
    return [name, findings, *rates, rates[0] / rates[1]]


def main() -> None:
    ponder.warm_up()
    models = {name: ponder.load(name) for name in EXAMPLES} | {"two dice": ponder.parse(DICE)}
    rows = [explain_and_check(name, model, list(model.questions)) for name, model in models.items()]
    asked = list(map(json.loads, (SHARED / "networks" / "questions.jsonl").read_text().splitlines()))
    for name in ("alarm", "hepar2"):
        rows.append(
            explain_and_check(name, network(name), [r["question"] for r in asked if r["network"] == name])
        )
    headings = ["Model", "Questions", "Slowest explanation (ms)", "Slowest check (ms)", "Verdicts"]
    print_table(headings, rows, "Explaining and checking")
    cases = [(name, findings) for name in ("asia", "alarm", "hepar2", "win95pts") for findings in (0, 2, 8)]
    headings = ["Network", "Findings", "Ponder (worlds/s)", "pyAgrum (worlds/s)", "Lead"]
    print_table(headings, [sampling(*case) for case in cases if case != ("asia", 8)], "Complete sampling")


if __name__ == "__main__":
    main()
