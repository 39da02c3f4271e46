"""Learning a process from long data, against exact counts, brute force and hmmlearn."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import ponder
from ponder.cli.main import main

STEP = "x[t] ~ {a: choice({a: 0.8, b: 0.2}), b: choice({a: 0.3, b: 0.7})}[x[t-1]]"
START = "~ choice({a: 0.6, b: 0.4})"
CHAIN = f"x[1] {START}\n{STEP} for t in 2..inf\n"
READING = "y[t] ~ chance(0.9 if x[t] = a else 0.2) for t in 1..inf\n"
RUNS = ["aaabb", "b", "aabba", "bba", "bbbba"]


def table(model, name):
    return model.spec[name].cpd.probabilities


def rows_of(counts):
    counts = np.array(counts, float)
    return counts / counts.sum(axis=-1, keepdims=True)


def transitions(runs, states="ab"):
    pairs = Counter(pair for run in runs for pair in itertools.pairwise(run))
    return np.array([[pairs[a, b] for b in states] for a in states])


def long(runs, column="x"):
    return pd.DataFrame(
        [(f"p{n}", cell) for n, run in enumerate(runs) for cell in run], columns=["who", column]
    )


def hidden_states(rng, count):
    return np.cumsum(rng.random(count) < 0.15) % 2


@pytest.mark.parametrize("end", ["inf", "5", "40"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_chain_that_is_seen_gives_its_transition_counts(first, end):
    model = ponder.parse(f"x[{first}] {START}\n{STEP} for t in {first + 1}..{end}")
    learnt = model.learn(long(RUNS), sequence="who", prior=0)
    again = ponder.parse(learnt.to_text())
    assert table(again, "x[5]") == pytest.approx(rows_of(transitions(RUNS)), abs=1e-15)
    assert again.ask("P(x[1] = a)").value == pytest.approx(0.4, abs=1e-5)
    assert learnt.learning.method == "counting" and learnt.to_text().count("rows:") == 2
    assert "from 19 steps in 5 sequences" in str(learnt.learning)
    assert (again.spec.process is None) == (end != "inf")


def test_prior_experience_and_weights():
    model, counts = ponder.parse(CHAIN), transitions(RUNS)
    cases = long(RUNS)
    assert table(model.learn(cases, sequence="who"), "x[9]") == pytest.approx(rows_of(counts + 1))
    learnt = model.learn(cases, sequence="who", experience=10)
    assert table(learnt, "x[9]") == pytest.approx(rows_of(counts + 10 * table(model, "x[2]")))
    cases["n"] = cases.who.map({"p0": 3, "p1": 1, "p2": 0, "p3": 1, "p4": 1})
    weighted = transitions([RUNS[0]] * 3 + RUNS[3:])
    assert table(model.learn(cases, sequence="who", weight="n"), "x[9]") == pytest.approx(
        rows_of(weighted + 1)
    )
    learnt = model.learn(cases, sequence="who", only="x[1]", prior=0)
    assert [*table(learnt, "x[1]"), *table(learnt, "x[9]")[0]] == pytest.approx([0.4, 0.6, 0.8, 0.2])


def test_sequences_may_be_interleaved_or_just_one():
    model, cases = ponder.parse(CHAIN), long(RUNS)
    mixed = cases.iloc[np.argsort(cases.groupby("who").cumcount(), kind="stable")]
    assert model.learn(mixed, sequence="who").to_text() == model.learn(cases, sequence="who").to_text()
    learnt = model.learn(cases, prior=0)
    assert table(learnt, "x[2]") == pytest.approx(rows_of(transitions(["".join(RUNS)])))
    assert learnt.learning.ignored == ["who"]


@pytest.mark.parametrize("end", ["inf", "9"])
def test_a_known_start_counts_and_early_steps_gain_states(end):
    rule = "{a: choice({a: 0.5, b: 0.5}), b: choice({b: 0.5, c: 0.5}), c: choice({c: 1})}[x[t-1]]"
    model = ponder.parse(
        f'x[0] := "a"\nx[t] ~ {rule} for t in 1..{end}\nill[t] := x[t] != a and x[t] != b for t in 1..{end}'
    )
    runs = ["abbc", "cca", "b"]
    learnt = model.learn(long(runs), sequence="who", prior=0)
    expected = rows_of(transitions(["a" + run for run in runs], "abc"))
    assert table(learnt, "x[4]") == pytest.approx(expected)
    assert learnt.ask("P(ill[1])").value == pytest.approx(expected[0, 2])


@pytest.mark.parametrize("end", ["inf", "12"])
def test_a_rule_that_looks_back_two_steps_and_at_a_static_variable(end):
    model = ponder.parse(f"""
        old ~ chance(0.5)
        x[t] ~ chance(0.5) for t in 1..2
        x[t] ~ chance(0.2 if old and x[t-1] and x[t-2] else 0.5) for t in 3..{end}
    """)
    rng = np.random.default_rng(0)
    runs, old = [rng.integers(2, size=rng.integers(1, 12)) for _ in range(40)], rng.integers(2, size=40)
    cases = long([(run == 0).tolist() for run in runs])
    cases["old"] = [None if at else not kind for run, kind in zip(runs, old) for at in range(len(run))]
    counts = np.ones((2, 2, 2, 2))
    for run, kind in zip(runs, old):
        np.add.at(counts[kind], (run[1:-1], run[:-2], run[2:]), 1)
    learnt = model.learn(cases, sequence="who")
    assert table(learnt, "x[11]") == pytest.approx(rows_of(counts))
    assert table(learnt, "old") == pytest.approx(rows_of(np.bincount(old) + 1))
    assert table(learnt, "x[1]") == pytest.approx(
        rows_of(np.bincount(np.concatenate([r[:2] for r in runs])) + 1)
    )


def test_early_steps_and_other_indices_keep_rules_of_their_own():
    model = ponder.parse("""
        x[t] ~ chance(0.5 if t < 3 else 0.4) for t in 1..inf with label: "x"
        y[i, t] ~ chance(i / 4) for i in 1..2, t in 1..inf
        z[i, t] ~ chance(0.5) for i in 1..2, t in 1..inf
    """)
    one, none = [True, False, False, False], [False] * 4
    learnt = model.learn({"x": one, "y[1]": one, "y[2]": none, "z[1]": one, "z[2]": none}, prior=0)
    names = ["x[2]", "x[3]", "x[99]", "y[1,99]", "y[2,99]", "z[1,99]", "z[2,1]"]
    assert [table(learnt, name)[0] for name in names] == [0.5, 0, 0, 0.25, 0, 0.125, 0.125]
    assert learnt.spec["x[1]"].label == learnt.spec["x[50]"].label == "x"


@pytest.mark.parametrize("first", [0, 1])
def test_em_ends_at_a_fixed_point_of_the_counts_over_all_paths(first):
    model = ponder.parse(f"x[{first}] {START}\n{STEP} for t in {first + 1}..inf\n{READING}")
    rng = np.random.default_rng(1)
    runs = [rng.choice([0, 1, -1], rng.integers(1, 6), p=[0.5, 0.4, 0.1]) for _ in range(12)]
    states = [rng.choice([0, 1, -1], len(run), p=[0.2, 0.2, 0.6]) for run in runs]
    cases = long([[[True, False, None][y] for y in run] for run in runs], "y")
    cases["x"] = [["a", "b", None][x] for run in states for x in run]
    learnt = model.learn(cases, sequence="who", tolerance=1e-11)
    start, step, reading = (table(learnt, name) for name in (f"x[{first}]", "x[4]", "y[4]"))
    counts, total = [np.ones(2), np.ones((2, 2)), np.ones((2, 2))], 0
    for ys, xs in zip(runs, states):
        paths = map(np.array, itertools.product(range(2), repeat=len(ys) + 1 - first))
        paths = [p for p in paths if ((p[1 - first :] == xs) | (xs < 0)).all()]
        cells = [(p[0], (p[:-1], p[1:]), (p[1 - first :][ys >= 0], ys[ys >= 0])) for p in paths]
        weights = [start[a] * step[b].prod() * reading[c].prod() for a, b, c in cells]
        total += np.log(sum(weights))
        for places, weight in zip(cells, rows_of(weights)):
            for count, place in zip(counts, places):
                np.add.at(count, place, weight)
    for found, count in zip((start, step, reading), counts):
        assert found == pytest.approx(rows_of(count), abs=1e-7)
    assert learnt.learning.log_likelihood == pytest.approx(total)


@pytest.mark.parametrize("is_normal", [False, True])
def test_baum_welch_agrees_with_hmmlearn(is_normal):
    hmm = pytest.importorskip("hmmlearn.hmm")
    rng, lengths = np.random.default_rng(2), [300, 1, 150, 49] + [10] * 30
    states = hidden_states(rng, sum(lengths))
    options = {"n_iter": 2000, "tol": 1e-11, "init_params": ""}
    if is_normal:
        values = rng.normal(4.0 * states, 1 + states)
        reading = "y[t] ~ (normal(1, 1) if x[t] = a else normal(3, 1)) for t in 1..inf"
        peer = hmm.GaussianHMM(2, covars_prior=0, **options)
        peer.means_, peer.covars_ = [[1], [3]], [[1], [1]]
    else:
        values, reading = states ^ (rng.random(len(states)) < 0.1), READING
        peer = hmm.CategoricalHMM(2, **options)
        peer.emissionprob_ = [[0.9, 0.1], [0.2, 0.8]]
    peer.startprob_, peer.transmat_ = [0.6, 0.4], [[0.8, 0.2], [0.3, 0.7]]
    peer.fit(values[:, None], lengths)
    cases = pd.DataFrame(
        {"who": np.arange(len(lengths)).repeat(lengths), "y": values if is_normal else values == 0}
    )
    learnt = ponder.parse(CHAIN + reading).learn(cases, sequence="who", prior=0, tolerance=1e-10)
    again = ponder.parse(learnt.to_text())
    assert learnt.learning.log_likelihood == pytest.approx(peer.score(values[:, None], lengths), abs=1e-6)
    assert table(again, "x[1]") == pytest.approx(peer.startprob_, abs=1e-4)
    assert table(again, "x[70]") == pytest.approx(peer.transmat_, abs=1e-4)
    assert learnt.learning.unseen == ["x[1]", "x[t]"] and again.spec["x[70]"].unseen
    if is_normal:
        for at, state in enumerate("ab"):
            assert again.ask(f"E(y[3] | x[3] = {state})").value == pytest.approx(peer.means_[at, 0], abs=1e-4)
            assert again.ask(f"Var(y[3] | x[3] = {state})").value == pytest.approx(
                peer.covars_[at, 0, 0], abs=1e-4
            )
    else:
        assert table(again, "y[70]") == pytest.approx(peer.emissionprob_, abs=1e-4)
    assert len(again.follow(cases[["y"]].head(5), "x")) == 5


@pytest.mark.parametrize("first", [0, 1])
def test_an_autoregression_is_fitted_by_least_squares(first):
    values = np.random.default_rng(3).normal(size=(8, 20)).cumsum(axis=1)
    model = ponder.parse(f"y[{first}] ~ normal(0, 1)\ny[t] ~ normal(y[t-1], 1) for t in {first + 1}..inf")
    learnt = model.learn(long(values, "y"), sequence="who")
    slope, intercept = np.polyfit(values[:, :-1].ravel(), values[:, 1:].ravel(), 1)
    assert learnt.ask("E(y[2] | y[1] = 2)").value == pytest.approx(2 * slope + intercept)
    slope, intercept = np.polyfit(values[0, :-1], values[0, 1:], 1)
    assert model.learn({"y": values[0]}).ask("E(y[2] | y[1] = 2)").value == pytest.approx(
        2 * slope + intercept
    )


def test_a_hidden_state_may_switch_a_regression():
    rng = np.random.default_rng(4)
    states, doses = hidden_states(rng, 400), rng.normal(size=400)
    values = rng.normal(np.where(states, 50 - doses, 2 * doses), 1)
    text = "y[t] ~ (normal(d[t], 9) if x[t] = a else normal(40 + d[t], 9)) for t in 1..inf"
    model = ponder.parse(f"{CHAIN}d[t] ~ normal(0, 1) for t in 1..inf\n{text}")
    learnt = model.learn({"d": doses, "y": values})
    slope, intercept = np.polyfit(doses[states == 1], values[states == 1], 1)
    assert learnt.ask("E(y[2] | x[2] = b, d[2] = 3)").value == pytest.approx(3 * slope + intercept)


@pytest.mark.parametrize(
    "text, columns, options, message",
    [
        (CHAIN, {"who": ["p", None]}, {"sequence": "who"}, "row 2, the sequence is not named"),
        (CHAIN, {"who": ["p", "P"]}, {"sequence": "who"}, "p and P differ only in letter case"),
        (CHAIN, {}, {"sequence": "who"}, "there is no column who"),
        (CHAIN, {"n": [1, 2]}, {"weight": "n"}, "changes the weight within a sequence"),
        (CHAIN + "k ~ chance(0.5)", {"k": [True, False]}, {}, "changes k within a sequence"),
        (CHAIN, {}, {"given": "x[1] = a"}, "takes no given"),
        (f"x[0] {START}\n{STEP} for t in 1..1", {}, {}, "row 2 comes after the model's last step, 1"),
        (CHAIN + "k[t] := x[t] = a for t in 1..inf", {"k": [True, True]}, {}, "row 2 cannot happen"),
        (
            f"x[0] {START}\nx[t] ~ choice({{a: 1}}) if x[t-1] = x[0] else uniform({{a, b}}) for t in 1..inf",
            {},
            {},
            "two names",
        ),
        (CHAIN, {"x[2]": ["a", "b"]}, {}, "rules out a row for each case"),
        ("x " + START, {"who": [1, 1]}, {"sequence": "who"}, "no family that runs through time"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_its_cause(text, columns, options, message):
    with pytest.raises(ponder.PonderError, match=message):
        ponder.parse(text).learn({"x": ["a", "b"], **columns}, **options)


@pytest.mark.parametrize("end, only", [("inf", None), ("inf", ["d", "r"]), ("30", None)])
def test_a_confounder_with_no_column_is_remembered(end, only):
    model = ponder.parse(f"""
        h[t] ~ uniform(1..3) for t in 1..{end}
        w[t] := h[t] > 1 for t in 1..{end}  # stays
        d[t] ~ chance(0.8 if w[t] else 0.2) for t in 1..{end}
        r[t] ~ chance(0.8 if w[t] and d[t] else 0.2) for t in 1..{end}
    """)
    cases = dict(zip("drw", (np.random.default_rng(5).random((3, 30)) < 0.5).tolist()))
    learnt = model.learn({"d": cases["d"], "r": cases["r"]}, only=only, iterations=3)
    with pytest.raises(ponder.NotIdentifiable):
        ponder.parse(learnt.to_text()).ask("P(r[20] | do(d[20]))")
    assert f"w[t] := h[t] > 1 for t in 1..{end} with unseen: true  # stays" in learnt.to_text()
    assert 0 < learnt.learn(cases, iterations=3).ask("P(r[20] | do(d[20]))").value < 1


def test_the_command(tmp_path, capsys):
    (tmp_path / "m.prob").write_text(CHAIN)
    (tmp_path / "d.csv").write_text(
        "Visits\n\n" + long(RUNS).to_csv(index=False, sep=";").replace("x", "X") + ";\n"
    )
    paths = [str(tmp_path / name) for name in ("m.prob", "d.csv", "o.prob")]
    assert not main(["learn", *paths[:2], "--sequence", "who", "-o", paths[2]])
    assert "19 steps in 5 sequences" in capsys.readouterr().out
    assert table(ponder.load(paths[2]), "x[8]") == pytest.approx(rows_of(transitions(RUNS) + 1))
