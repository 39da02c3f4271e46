"""Questions on real networks through the public API, beside the quickest of pyAgrum's engines.

`python -m benchmarks.networks [NETWORK...]`
"""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pyagrum

import ponder
from benchmarks.questions import NETWORKS, Asked, as_agrum, in_own_process, load, questions, time_each
from benchmarks.timing import SHARED, best_times, geometric_mean, print_table

ENGINES = (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference, pyagrum.VariableElimination)
LARGE = ("mildew", "barley", "diabetes", "munin1", "munin", "link")
TOO_LARGE_FOR_AGRUM = ("munin1", "link")  # all marginals take it gigabytes and many seconds
PATIENCE_SECONDS = 4


def agrum_posterior(engine: Any, asked: Asked) -> list[float]:
    engine.setEvidence(asked.given)
    engine.setTargets({asked.target})
    return engine.posterior(asked.target).tolist()


def agrum_marginals(engine: Any, names: list[str], asked: Asked) -> dict[str, list[float]]:
    engine.setEvidence(asked.given)
    engine.makeInference()
    return {name: engine.posterior(name).tolist() for name in names}


def compound(
    model: ponder.Model, asked: Asked, rng: np.random.Generator
) -> tuple[str, list[tuple[str, str]], dict]:
    """P(a or b and not c | findings, d or e), its five atoms, and its findings. The premise is possible."""
    (first, state), *findings = asked.given.items()
    free = [variable for variable in model.spec.variables if variable.name not in asked.given]
    atoms = [(free[i].name, str(rng.choice(free[i].states))) for i in rng.permutation(len(free))[:4]]
    a, b, c, d, e, *rest = (f'`{name}` = "{state}"' for name, state in [*atoms, (first, state), *findings])
    text = f"P({a} or {b} and not {c} | {', '.join([f'{d} or {e}', *rest])})"
    return text, [*atoms, (first, state)], dict(findings)


def agrum_compound(
    network: Any, engine_class: Any, question: tuple[str, list[tuple[str, str]], dict]
) -> float:
    _, atoms, findings = question
    helpers: list[str] = []

    def add_helper(inputs: list[tuple[str, str]], rule: Any) -> tuple[str, str]:
        helpers.append(helper := f"helper {len(helpers)}")
        network.add(pyagrum.LabelizedVariable(helper, "", 2))
        for name, _ in reversed(inputs):
            network.addArc(name, helper)
        truths = [[label == state for label in network.variable(name).labels()] for name, state in inputs]
        network.cpt(helper).fillWith(
            [float(rule(*row) == value) for row in product(*truths) for value in (0, 1)]
        )
        return helper, "1"

    # Variables with many states would make a helper's table large, so each gets one of its own first.
    atoms = [
        add_helper([atom], bool) if network.variable(atom[0]).domainSize() > 5 else atom for atom in atoms
    ]
    conclusion, _ = add_helper(atoms[:3], lambda a, b, c: a or (b and not c))
    premise, holds = add_helper(atoms[3:], lambda d, e: d or e)
    chance = agrum_posterior(engine_class(network), Asked(conclusion, {**findings, premise: holds}))[1]
    for helper in helpers:
        network.erase(helper)
    return chance


def race(name: str, ours: Any, theirs: list[Any], items: list[Any]) -> list[Any]:
    """A row of a table. Each job gives numbers, which have to agree."""
    for job in theirs:
        np.testing.assert_allclose(_numbers(job(items[0])), _numbers(ours(items[0])), atol=1e-9)
    return _row(name, time_each({"ours": ours, **{str(i): job for i, job in enumerate(theirs)}}, items))


def _row(name: str, seconds: dict[str, float]) -> list[Any]:
    """pyAgrum is left out where it takes gigabytes."""
    own = seconds.pop("ours")
    other = min(seconds.values(), default=math.nan)
    return [name, own * 1e3, other * 1e3, other / own] if seconds else [name, own * 1e3, "left out", ""]


def _numbers(found: Any) -> np.ndarray:
    return (
        np.hstack([_numbers(part) for part in found.values()]) if isinstance(found, dict) else np.ravel(found)
    )


def measure(name: str) -> list[list[Any]]:
    model, rng = load(name), np.random.default_rng(0)
    network, names = as_agrum(model), [variable.name for variable in model.spec.variables]
    asked = questions(model, 4 if name == "link" else 12 if name in ("diabetes", "munin1", "munin") else 60)
    few = asked[: 2 if name in LARGE else 10]
    engines = ENGINES[::2] if name in LARGE else ENGINES  # the third is far behind on these
    compounds = [compound(model, question, rng) for question in asked[: 10 if name in LARGE else 20]]
    whole = () if name in TOO_LARGE_FOR_AGRUM else ENGINES[:2]
    return [
        race(
            name,
            lambda q: model.posterior(*q),
            [partial(agrum_posterior, e(network)) for e in engines],
            asked,
        ),
        race(
            name,
            lambda q: model.marginals(q.given),
            [partial(agrum_marginals, e(network), names) for e in whole],
            few,
        ),
        race_compounds(name, compounds, () if name == "link" else engines),
    ]


def race_compounds(name: str, compounds: list[Any], engines: Any) -> list[Any]:
    """Ponder sees each question once, so that no cache of parsed text can help it."""
    model = load(name)
    network, first = as_agrum(model), model.ask(compounds[0][0]).value
    for engine in engines[:1]:
        np.testing.assert_allclose(first, agrum_compound(network, engine, compounds[0]))
    jobs = {"ours": lambda question: model.ask(question[0])}
    jobs |= {engine.__name__: partial(agrum_compound, network, engine) for engine in engines}
    seconds = time_each(jobs, compounds[1:], rounds=1)
    return _row(name, seconds)


def print_leads(title: str, rows: list[list[Any]]) -> None:
    leads = [row[-1] for row in rows if row[-1]]
    summary = (
        [["geometric mean", "", "", geometric_mean(leads)], ["worst", "", "", min(leads)]] if leads else []
    )
    print_table(["network", "Ponder, ms", "pyAgrum, ms", "lead"], [*rows, *summary], title)


def ponder_all(name: str, asked: Asked) -> Any:
    model = load(name)
    ponder.warm_up()
    return lambda: len(model.marginals(asked.given))


def agrum_all(name: str, asked: Asked) -> Any:
    network = as_agrum(load(name))
    return partial(agrum_marginals, pyagrum.LazyPropagation(network), list(network.names()), asked)


def print_memory(names: list[str]) -> None:
    rows = []
    for name in names:
        (asked,) = questions(load(name), 1)
        runs = [
            in_own_process(partial(job, name, asked), PATIENCE_SECONDS) for job in (ponder_all, agrum_all)
        ]
        rows.append([name, *(cell for run in runs for cell in run[:2])])
    headings = ["network", "Ponder, s", "Ponder, MB", "pyAgrum, s", "pyAgrum, MB"]
    print_table(headings, rows, "All marginals once, and the peak memory of the whole process")


def print_start_up() -> None:
    question = "P(HYPOVOLEMIA or LVFAILURE | BP = LOW, HR != NORMAL)"
    commands = {
        "import numpy": ["-c", "import numpy"],
        "ponder ask alarm": ["-m", "ponder", "ask", str(SHARED / "networks" / "alarm.bif.gz"), question],
    }
    with tempfile.TemporaryDirectory() as bytecode:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        start = partial(subprocess.run, check=True, capture_output=True, env=environment)
        seconds = best_times(
            {name: partial(start, [sys.executable, *words]) for name, words in commands.items()}, 8
        )
    rows = [[name, taken * 1e3, taken / seconds["import numpy"]] for name, taken in seconds.items()]
    print_table(["process", "ms", "ratio"], rows, "A whole process")


def main() -> None:
    names = sys.argv[1:] or list(NETWORKS)
    ponder.warm_up()
    titles = ("One posterior", "All marginals", "A compound question, parsing included")
    for title, rows in zip(titles, zip(*map(measure, names))):
        print_leads(title, list(rows))
    print_memory([name for name in names if name in LARGE])
    print_start_up()


if __name__ == "__main__":
    main()
