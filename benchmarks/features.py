"""Every feature through Python, the command line and the page's server, on a small and a large input.

Python and the page have the model loaded and the kernels warm. A command is a whole process.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import pandas as pd

import ponder
from benchmarks.cases import draw_cases
from benchmarks.decide import maintenance
from benchmarks.ponds import coastline
from benchmarks.questions import questions
from benchmarks.timing import SHARED, best_times, print_table
from tests.web.running import workbench

CASES, WORLDS = 10_000, 10_000
POND_QUESTION = "P(blue east of gold | blue north of gold)"
WALK = """x[0] := 3
up[t] ~ chance(0.5) for t in 1..inf
x[t] := x[t-1] if x[t-1] in {0, N} else x[t-1] + (1 if up[t] else -1) for t in 1..inf
stop := min(t for t in 0..inf if x[t] in {0, N})"""
RELAY = """last := N
on[0] ~ chance(0.5)
stray[t] ~ chance(0.01) for t in 1..last
on[t] := on[t-1] or stray[t] for t in 1..last"""


class Job(NamedTuple):
    """`words` follow `ponder`, with the model second; `action` and `body` go to the page's API."""

    feature: str
    path: Path
    call: Any
    words: list
    action: str = ""
    body: Any = None


def network_jobs(name, folder):
    path = SHARED / "networks" / f"{name}.bif.gz"
    model = ponder.load(path)
    ((target, findings),) = questions(model, 1, seed=2027)
    given, other = str(model.premise(findings)), model.variables[0]
    asked = f'P(`{target}` = "{model.states(target)[0]}" or `{other}` = "{model.states(other)[0]}")'
    cases, proof, out = folder / f"{name}.csv", folder / f"{name}.json", folder / "out"
    draw_cases(model, CASES, 0.2, [target]).to_csv(cases, index=False)
    model.sample(CASES, seed=2027).to_csv(labelled := folder / f"{name}-labelled.csv", index=False)
    proof.write_text(model.ask(asked, given, explain=True).derivation.render("json"))
    evidence, body = ["--given", given], {"given": given}
    question = body | {"question": asked}
    rows = {
        "load": (lambda: ponder.load(path), ["info"], "open"),
        "ask": (
            lambda: model.ask(asked, given),
            ["ask", asked, *evidence],
            "ask",
            question | {"explain": False},
        ),
        "marginals": (lambda: model.marginals(findings), ["marginals", *evidence], "marginals", body),
        "explain": (
            lambda: model.ask(asked, given, explain=True).derivation.render("text"),
            ["ask", asked, *evidence, "--explain"],
            "ask",
            question | {"explain": True},
        ),
        "check": (lambda: ponder.check(model, proof.read_text()), ["check", proof]),
        "compare": (
            lambda: model.compare(asked, given),
            ["ask", asked, *evidence, "--compare"],
            "compare",
            question,
        ),
        "sample": (lambda: model.sample(WORLDS, findings, seed=1), ["sample", "-n", WORLDS, *evidence]),
        "likeliest": (lambda: model.most_likely(findings), ["likeliest", *evidence], "likeliest", body),
        "diagnose": (
            lambda: model.diagnose(asked, findings),
            ["diagnose", asked, *evidence],
            "diagnose",
            question,
        ),
        "independent": (lambda: model.independent(target, other), ["independent", target, other]),
        "score": (
            lambda: model.score_file(cases, f"{out}.csv", target),
            ["score", cases, target, "-o", f"{out}.csv"],
        ),
        "learn": (
            lambda: model.learn(cases, iterations=3),
            ["learn", cases, "--iterations", 3, "-o", f"{out}.bif"],
        ),
        "evaluate": (lambda: model.evaluate(labelled, target), ["evaluate", labelled, target]),
        "draw": (lambda: model.draw(findings).svg, ["draw", *evidence], "export", body | {"format": "svg"}),
        "convert": (
            lambda: model.save(f"{out}.xdsl"),
            ["convert", f"{out}.xdsl"],
            "export",
            {"format": "xdsl"},
        ),
    }
    return [Job(feature, path, *row) for feature, row in rows.items()]


def written_jobs(size, folder):
    """`size` is 0 for the small inputs and 1 for the large."""
    steps = (20, 2000)[size]
    texts = {
        "chain": f"s[0] ~ chance(1/3)\ns[t] ~ chance(0.75 if s[t-1] else 1/6) for t in 1..{steps}",
        "sensors": "t[i] ~ uniform(18, 26) for i in 1..N\nr[i] ~ normal(t[i], 0.5) for i in 1..N\n"
        "observe r[i] = 21.6 for i in 1..N".replace("N", str((1, 100)[size])),
        "hand": f"card[i] ~ deal(1..52) for i in 1..{(2, 13)[size]}",
        "parts": f"p := 0.1\nfails[i] ~ chance(p) for i in 1..{(3, 60)[size]}",
        "walk": WALK.replace("N", str((10, 100_000)[size])),
        "relay": RELAY.replace("N", str((2, 200)[size])),
        "umbrella": ponder.load("umbrella").to_text(),
    }
    paths = {name: folder / f"{name}{size}.prob" for name in texts} | {"coast": folder / f"coast{size}.wkt"}
    texts["coast"] = coastline((10, 1000)[size], np.random.default_rng(2027)).wkt
    for name, path in paths.items():
        path.write_text(texts[name])
    paths["plant"] = folder / f"plant{size}.xdsl"
    maintenance((2, 5)[size]).save(paths["plant"])
    paths["tree"] = SHARED / "trees" / ("chinese.xml.gz", "edf9202.xml.gz")[size]
    readings, out = folder / f"readings{size}.csv", folder / "out.csv"
    frame = pd.DataFrame({"umbrella": np.random.default_rng(2027).random((100, 1_000_000)[size]) < 0.5})
    frame.to_csv(readings, index=False)
    models = {name: ponder.load(path) for name, path in paths.items()}

    def asking(feature, name, question, *flags, **options):
        call = partial(models[name].ask, question, **options)
        body = {"question": question, "explain": False, **options}
        return Job(feature, paths[name], call, ["ask", question, *flags], "ask", body)

    top = {"question": models["tree"].questions[0]}
    follow = partial(models["umbrella"].follow, frame, "rain", smooth=True)
    return [
        asking("exact", "chain", f"P(s[0] | s[{steps}])", "--exact", exact=True),
        asking("deal", "hand", "P(count(c <= 4 for c in card) >= 2)"),
        asking("formula", "parts", "P(count(fails) >= 2)", "--in-terms-of", "p", in_terms_of=["p"]),
        asking("process", "walk", "E(stop)"),
        asking("supposing", "relay", "P(not on[last] supposing not on[0] | on[last])"),
        Job("follow", paths["umbrella"], follow, ["follow", readings, "rain", "--smooth", "-o", out]),
        Job("importance", paths["tree"], models["tree"].importance, ["importance"], "importance", top),
        asking("continuous", "sensors", "P(count(x > 22 for x in t) >= 1)"),
        asking("pond", "coast", POND_QUESTION),
        Job("decide", paths["plant"], models["plant"].decide, ["decide"], "decide", {}),
    ]


def at_the_command_line(job):
    command, *rest = map(str, job.words)
    subprocess.run(
        [sys.executable, "-m", "ponder", command, job.path, *rest], check=True, capture_output=True
    )


def on_the_page(client, job):
    def upload(name):
        return client.post(
            "/api/models", params={"name": name}, content=job.path.read_bytes()
        ).raise_for_status()

    if job.action == "open":  # under a new name each time, or the server would remember it
        return lambda: upload(f"{time.time_ns()}{job.path.name}")
    address = f"/api/models/{upload(job.path.name).json()['id']}/{job.action}"
    return lambda: client.post(address, content=json.dumps(job.body)).raise_for_status()


def milliseconds(client, job):
    runs = {"python": job.call, "command": partial(at_the_command_line, job)}
    runs |= {"page": on_the_page(client, job)} if job.action else {}
    times = best_times(runs, 2)
    return [1000 * times[way] if way in times else "" for way in ("python", "command", "page")]


def main():
    ponder.warm_up()
    with tempfile.TemporaryDirectory() as scratch, workbench() as server:
        client, folder = httpx.Client(base_url=server.address, timeout=120, trust_env=False), Path(scratch)
        while not client.get("/api/start").json()["warm"]:
            time.sleep(0.2)
        small = network_jobs("insurance", folder) + written_jobs(0, folder)
        large = network_jobs("munin2", folder) + written_jobs(1, folder)
        ways = [f"{size}: {way}" for size in ("small", "large") for way in ("Python", "command", "page")]
        rows = ([a.feature, *milliseconds(client, a), *milliseconds(client, b)] for a, b in zip(small, large))
        print_table(["ms", *ways], rows)


if __name__ == "__main__":
    main()
