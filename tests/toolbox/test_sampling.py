import csv
import io
import json
import math

import numpy as np
import pytest

import ponder
from ponder.api.samples import RoughSample
from ponder.inference.sampling import gibbs, sampler
from tests.toolbox.helpers import markov

LAMP = "fault ~ chance({})\nlamp ~ chance({} if fault else {})\nsmoke ~ chance(0.7 if fault else 0.1)"
GATE = "a ~ chance(1/4)\nb ~ chance(1/3)\nc := a or b\nd ~ chance(4/5 if c else 1/10)"
NEEDLE = "fault ~ chance(1e-6)\nlevel ~ normal(8 if fault else 0, 1)"
NOISY = "cause[i] ~ chance(0.1) for i in 1..12\neffect ~ noisy_or({cause[i]: 0.5 for i in 1..12}, leak: 0.01)"
RUNS = 60


@pytest.fixture
def without_elimination(monkeypatch):
    monkeypatch.setattr(sampler, "_CHEAP_OPERATIONS", -1)


def misses(model, question, way, runs=RUNS, truth=None, method="sample-complete", samples=400):
    truth, missed = model.ask(question).value if truth is None else truth, 0
    for seed in range(runs):
        answer = model.ask(question, method=method, samples=samples, seed=seed)
        assert answer.derivation.steps[0].rule.way == way
        missed += not answer.interval[0] <= truth <= answer.interval[1]
    return missed


@pytest.mark.parametrize(
    ("text", "question", "method", "way"),
    [
        (LAMP.format(0.2, 0.75, 0.125), "P(fault | lamp)", "sample-complete", "forward"),
        (LAMP.format(0.2, 0.75, 0.125), "P(smoke | lamp)", "sample-partial", "forward"),
        (LAMP.format(0.002, 0.75, 0.5), "P(fault | lamp)", "sample-complete", "forward"),
        (LAMP.format(0.002, 0.75, 0.5), "P(smoke | lamp)", "sample-partial", "forward"),
        (LAMP.format(1e-9, 0.75, 0.5), "P(fault)", "sample-complete", "forward"),
        (LAMP.format(0.001, 0.75, 0.5), "E(1000000 if fault else 1)", "sample-complete", "forward"),
        (LAMP.format(3e-7, 0.5, 1e-7), "P(fault | lamp)", "sample-complete", "backward"),
        (LAMP.format(1e-4, 1, 0.05), "P(fault | lamp)", "sample-complete", "backward"),
        ("a ~ chance(1e-12)\nb ~ chance(3e-12)", "P(a | a or b)", "sample-complete", "backward"),
        (
            LAMP.format(3e-7, 0.5, 1e-7) + "\nx ~ normal(3 if fault else 0, 1)",
            "P(x > 1 | lamp)",
            "sample-complete",
            "backward",
        ),
        (NOISY, "P(cause[1] | effect)", "sample-complete", "forward"),
        (NEEDLE, "P(fault | level = 5.7)", "sample-complete", "weighted"),
        ("x ~ normal(0, 1)\ny ~ normal(x, 1)", "E(x | y = 2)", "sample-complete", "weighted"),
    ],
)
def test_the_interval_covers_the_truth(text, question, method, way):
    # A true 95% interval misses more than 8 times in 60 with a chance of 0.003.
    assert misses(ponder.parse(text), question, way, method=method) <= 8


def test_the_interval_is_no_wider_than_it_must_be():
    low, high = ponder.load("dentist").ask("P(cavity | toothache)", method="sample-complete", seed=0).interval
    assert high - low == pytest.approx(2 * 1.96 * math.sqrt(0.6 * 0.4 / 100_000), rel=0.02)


def test_a_rare_cause_is_seen_without_elimination(without_elimination):
    model = ponder.parse(LAMP.format(3e-7, 0.5, 1e-7))
    assert misses(model, "P(fault | lamp)", "weighted", runs=20) <= 3


def ferromagnet(tmp_path, count, coupling, field):
    """Every spin is coupled to every other, and the chance that one is up has a closed form."""
    edges = [(one, other) for one in range(count) for other in range(one)]
    model = markov(tmp_path / "m.uai", count, edges, lambda _: coupling / count, lambda _: field)
    sums = 2 * np.arange(count + 1) - count
    weights = [math.comb(count, up) for up in range(count + 1)] * np.exp(
        coupling * sums**2 / 2 / count + field * sums
    )
    return model, weights @ np.arange(count + 1) / count / weights.sum()


@pytest.mark.parametrize("coupling", [0.8, 2.5])
def test_a_hopeless_undirected_model_gets_an_honest_interval(tmp_path, monkeypatch, coupling):
    monkeypatch.setattr(gibbs, "_MOST_CHAINS", 100)
    model, truth = ferromagnet(tmp_path, 45, coupling, 0.015)
    answer = model.ask("P(x0 = 1)", method="sample-complete", samples=5000, seed=0)
    assert answer.interval[0] < truth < answer.interval[1] < answer.interval[0] + 0.25
    verdict = answer.derivation.check()
    assert (verdict.verdict, "true value" in verdict.reason) == ("unchecked", True)


def test_chains_that_disagree_and_cannot_be_weighed_give_no_interval(tmp_path, monkeypatch):
    monkeypatch.setattr(gibbs, "_MOST_CHAINS", 32)
    monkeypatch.setattr(gibbs, "_COOLING_SWEEPS", 3)
    model, _ = ferromagnet(tmp_path, 45, 4, 0.015)
    answer = model.ask("P(x0 = 1)", method="sample-complete", samples=1000, seed=0)
    assert answer.interval == pytest.approx((0, 1))
    assert "do not agree" in answer.derivation.render()
    with pytest.warns(RoughSample, match="Gibbs"):
        assert len(model.sample(50, seed=0)) == 50


def test_a_seed_repeats_an_estimate_and_a_sample():
    model = ponder.load("asia")
    values = [
        model.ask("P(lung | dysp)", method="sample-complete", samples=999, seed=s).value for s in (1, 1, 2)
    ]
    assert values[0] == values[1] != values[2]
    assert model.sample(50, seed=1).equals(model.sample(50, seed=1))


@pytest.mark.parametrize(
    ("example", "given"),
    [
        ("asia", None),
        ("asia", "tub, lung or bronc, not xray"),
        ("asia", "do(either), likelihood(dysp, {yes: 5, no: 1})"),
        ("dentist-weather", "toothache, weather != rain"),
        ("minesweeper", None),
        ("oil", "test = yes, drill = no, result = open"),
    ],
)
def test_worlds_follow_the_posterior(example, given):
    model = ponder.load(example)
    worlds = model.sample(6000, given, seed=0)
    assert list(worlds.columns) == list(model.variables)
    for name, marginal in model.marginals(given).items():
        for state, chance in marginal.items():
            assert (worlds[name] == state).mean() == pytest.approx(chance, abs=0.03 * (0 < chance < 1) + 1e-9)


def test_worlds_given_a_reading():
    worlds = ponder.load("temperature").sample(4000, "reading = 21.6", seed=0, frame="numpy")
    assert set(worlds["reading"]) == {21.6}
    assert (worlds["temp"] < 22).mean() == pytest.approx(0.785, abs=0.025)
    assert len(set(worlds["temp"])) == 4000


def test_frames_of_each_kind():
    assert ponder.load("asia").sample(3, frame="polars").shape == (3, 8)
    assert ponder.load("asia").sample(0).shape == (0, 8)
    assert list(ponder.load("square").sample(1).columns) == ["blue.x", "blue.y", "gold.x", "gold.y"]
    assert ponder.load("square").sample(5, frame="numpy")["blue"].shape == (5, 2)


@pytest.mark.parametrize("method", ["sample-complete", "sample-partial"])
def test_outcomes_average_to_the_answer(method):
    found = ponder.parse(GATE).outcomes("P(a | d)", 5000, method=method, seed=0)
    assert (found.shape, found.mean()) == ((5000,), pytest.approx(4 / 9, abs=0.025))


def test_trap_18_a_sampler_stops_at_impossible_evidence(run_ponder, tmp_path):
    with pytest.raises(ponder.ImpossibleEvidence):
        ponder.parse(GATE).sample(5, given="c, not a, not b")
    with pytest.raises(ponder.ImpossibleEvidence):
        ponder.load("temperature").sample(5, given="temp > 30")
    (path := tmp_path / "g.prob").write_text(GATE)
    assert run_ponder("sample", path, "-n", 5, "--given", "c, not a, not b")[:2] == (2, "")


def test_trap_26_a_likelihood_reaches_every_method_and_the_samples():
    model, given = ponder.parse(LAMP.format(0.2, 0.75, 0.125)), "likelihood(lamp, {true: 5, false: 1})"
    assert model.sample(20_000, given, seed=0)["fault"].mean() == pytest.approx(0.4, abs=0.015)
    values = [row.value for row in model.compare("P(fault)", given, seed=0) if not row.reason]
    assert len(values) > 5
    assert values == pytest.approx([0.4] * len(values), abs=0.015)


def test_the_command_writes_a_table_that_can_be_scored(run_ponder, tmp_path):
    rows = list(
        csv.DictReader(io.StringIO(run_ponder("sample", "dentist", "-n", 40, "--given", "cavity").out))
    )
    assert (len(rows), {row["cavity"] for row in rows}) == (40, {"true"})
    lines = run_ponder("sample", "weather", "-n", 2, "--seed", 1, "--json").out.splitlines()
    assert [list(json.loads(line)) for line in lines] == [["weather", "cavity"]] * 2
    assert run_ponder("sample", "asia", "-n", 30, "-o", tmp_path / "cases.csv").status == 0
    assert run_ponder("score", "asia", tmp_path / "cases.csv", "lung").status == 0
    assert run_ponder("sample", "asia", "-n", -1).status == 2
