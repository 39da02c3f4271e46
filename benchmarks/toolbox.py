"""Explaining, checking, and complete sampling beside pyAgrum's weighted sampler."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

import pyagrum as gum

import ponder
from benchmarks.timing import SHARED, best_times, print_table

EXAMPLES = ("dentist-table", "dentist", "dentist-weather", "meningitis", "sprinkler", "asia", "wumpus")
DICE = "die[i] ~ uniform(1..6) for i in 1..2\nP(die[1] > die[2] | die[1] != die[2])"
OUR_SAMPLES, THEIR_SAMPLES = 200_000, 10_000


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
    model = network(name)
    world = model.sample(1, seed=0, frame="numpy")
    target, *others = model.variables
    given = {variable: world[variable][0] for variable in others[::-1][::3][:findings]}
    peer = model.to_pyagrum()

    def theirs() -> None:
        sampler = gum.WeightedSampling(peer)
        sampler.setEvidence(given)
        sampler.setEpsilon(0)
        sampler.setMinEpsilonRate(0)
        sampler.setMaxIter(THEIR_SAMPLES)
        sampler.addTarget(target)
        sampler.makeInference()
        assert sampler.nbrIterations() >= THEIR_SAMPLES

    question = f'P(`{target}` = "{model.states(target)[0]}")'
    ours = partial(model.ask, question, given, method="sample-complete", samples=OUR_SAMPLES, seed=0)
    seconds = best_times({"ours": ours, "theirs": theirs}, 3)
    rates = OUR_SAMPLES / seconds["ours"], THEIR_SAMPLES / seconds["theirs"]
    return [name, findings, ours().derivation.steps[0].shown["way"], *rates, rates[0] / rates[1]]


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
    cases = [(name, findings) for name in ("asia", "alarm", "hepar2", "andes") for findings in (0, 2, 8)]
    headings = ["Network", "Findings", "Way", "Ponder (samples/s)", "pyAgrum (samples/s)", "Lead"]
    print_table(headings, [sampling(*case) for case in cases if case != ("asia", 8)], "Complete sampling")


if __name__ == "__main__":
    main()
