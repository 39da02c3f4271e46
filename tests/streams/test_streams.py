"""Following a process gives what its unrolled network does."""

import pickle
import random
import subprocess
import sys
import threading
from statistics import NormalDist

import numpy as np
import pandas
import polars
import pytest

import ponder
from ponder.analysis.streams import blocks, forward_backward, kalman
from ponder.formats.spreadsheet import reader
from ponder.runtime import jit

UMBRELLA = ponder.examples.path("umbrella").read_text()
WEATHER = """
w[0] ~ choice({sun: 0.5, cloud: 0.3, wet: 0.2})
w[t] ~ choice({sun: 0.7, cloud: 0.3}) if w[t-1] = sun else uniform({sun, cloud, wet}) for t in 1..inf
"""
WALK = """
x[0] ~ normal(0, 1)
x[t] ~ normal(x[t-1], 1) for t in 1..inf
y[t] ~ normal(x[t], 1) for t in 1..inf
"""
TRACK = """
x[0] ~ normal(1, 3)
v[0] ~ normal(0, 1)
v[t] ~ normal(0.9 * v[t-1] + push[t] / 2, 0.3) for t in 1..inf
x[t] := x[t-1] + v[t] for t in 1..inf
push[t] ~ uniform({-1, 0, 1}) for t in 1..inf
bias ~ normal(0, 2)
y[t] ~ normal(x[t] + bias, 1 if push[t] = 0 else 2) for t in 1..inf
z[t] ~ normal(x[t-1] - v[t], 0.5) for t in 1..inf
"""
B, N = [True, False, None], [-1.5, 0.25, 2.0, None]
# A model, the cells that each column may have, and the targets.
CASES = {
    "umbrella": (UMBRELLA, {"umbrella": B}, ["rain"]),
    "coupled": (
        """
        a[0] ~ chance(0.2); b[0] ~ chance(0.6); c[0] ~ uniform(0..2)
        a[t] ~ chance(0.8 if a[t-1] and b[t-1] else 0.3) for t in 1..inf
        b[t] ~ chance(0.9 if b[t-1] else 0.2 + c[t-1] / 10) for t in 1..inf
        c[t] ~ binomial(2, 0.7 if a[t] else 0.2 + c[t-1] / 5) for t in 1..inf
        m[t] ~ chance(0.6 if a[t] or b[t-1] else 0.1) for t in 1..inf
        y[t] ~ chance(0.9 if m[t] else 0.2) for t in 1..inf
        z[t] ~ binomial(3, 0.1 + c[t] / 3) for t in 1..inf
        """,
        {"y": B, "z": [0, 1, 3, None], "b": B},
        ["a", "c", "m"],
    ),
    "second order, with its own first steps": (
        """
        x[1] ~ chance(0.3)
        x[2] ~ chance(0.9 if x[1] else 0.5)
        x[t] ~ chance(0.8 if x[t-1] = x[t-2] else 0.4 if x[1] else 0.1) for t in 3..inf
        y[t] ~ chance(0.7 if x[t] else 0.2) for t in 1..inf
        """,
        {"y": B},
        ["x"],
    ),
    "static": (
        """
        old ~ chance(0.3)
        wear ~ choice({0.1: 1/2, 0.4: 1/2}) if old else choice({0.1: 0.9, 0.4: 0.1})
        ok[0] := true
        ok[t] ~ chance(1 - wear if ok[t-1] else 0.2) for t in 1..inf
        hum[t] ~ chance(0.9 if ok[t] else wear) for t in 1..inf
        """,
        {"hum": B},
        ["ok", "wear", "old"],
    ),
    "defined": (
        """
        at[0] := 2
        up[t] ~ chance(0.4) for t in 1..inf
        at[t] := max(0, min(4, at[t-1] + (1 if up[t] else -1))) for t in 1..inf
        wall[t] := at[t] in {0, 4} for t in 1..inf
        bump[t] ~ chance(0.8 if wall[t] else 0.1) for t in 1..inf
        """,
        {"bump": B},
        ["at", "wall", "up"],
    ),
    "autoregressive and controlled": (
        """
        s[0] ~ chance(0.5); y[0] ~ uniform(0..2); u[0] := false
        u[t] ~ chance(0.3 + y[t-1] / 5) for t in 1..inf
        s[t] ~ chance(0.9 if u[t-1] else 0.6 if s[t-1] else 0.1) for t in 1..inf
        y[t] ~ binomial(2, (y[t-1] + 1) / 5 if s[t] else 0.5) for t in 1..inf
        """,
        {"y": [0, 1, 2, 0, 1, 2, None], "u": [True, False] * 3 + [None]},
        ["s"],
    ),
    "any family": (
        WEATHER
        + """
        heat[t] ~ normal({sun: 2, cloud: 1, wet: -1}[w[t]], 2 if w[t-1] = sun else 1) for t in 1..inf
        calls[t] ~ poisson(4 if w[t] = wet else 1) for t in 1..inf
        wind[t] ~ exponential(1) if w[t] = sun else gamma(3, 2) for t in 1..inf
        """,
        {"heat": N, "calls": [0, 3, None], "wind": [0.5, 2.0, None]},
        ["w"],
    ),
    "switching autoregression": (
        """
        s[0] ~ chance(0.5); y[0] := 0
        s[t] ~ chance((0.9 if s[t-1] else 0.2) / (1 + y[t-1]^2)) for t in 1..inf
        mean[t] := 0.9 * y[t-1] if s[t] else -y[t-1] for t in 1..inf
        y[t] ~ normal(mean[t], 1) for t in 1..inf
        """.replace("mean", "centre"),
        {"y": N[:3]},
        ["s"],
    ),
    "observed": (
        UMBRELLA + "observe rain[0] or rain[1]\nobserve umbrella[1]",
        {"umbrella": [True]},
        ["rain"],
    ),
    "Kalman": (TRACK, {"y": N, "z": N, "push": [-1, 0, 1]}, ["x", "v", "bias"]),
    "autoregression with gaps": (
        """
        y[1] ~ normal(0, 1); y[2] ~ normal(y[1], 1)
        y[t] ~ normal(0.5 * y[t-1] - 0.3 * y[t-2] + 1, 0.5) for t in 3..inf
        next[t] := 2 * y[t] + 1 for t in 1..inf
        """,
        {"y": N},
        ["next"],
    ),
    "a chain beside a Gaussian": (
        UMBRELLA + WALK,
        {"umbrella": B, "y": N},
        ["rain", "x"],
    ),
}


def drawn(choices, steps, seed):
    rng = random.Random(seed)
    return [{name: rng.choice(cells) for name, cells in choices.items()} for _ in range(steps)]


def unrolled(text, steps):
    return ponder.parse(text.replace("..inf", f"..{steps}"))


def findings(rows):
    return {f"{k}[{t}]": v for t, row in enumerate(rows, 1) for k, v in row.items() if v is not None}


def asked(network, target, step, rows):
    """The probability of each state, or else the mean and the standard deviation."""
    name = target if target in network.variables else f"{target}[{step}]"
    if network.states(name):
        return {state: p for state, p in network.posterior(name, findings(rows)).items() if p}
    return {h: network.ask(f"{h}({name})", findings(rows)).value for h in ("E", "SD")}


def told(belief, target, ahead=0):
    found = belief.posterior(target, ahead=ahead)
    return (
        {"E": found.mean, "SD": found.sd}
        if isinstance(found, ponder.Normal)
        else {s: p for s, p in found.items() if p}
    )


def approx(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-11)


@pytest.mark.parametrize("case", CASES)
def test_follow_and_track_agree_with_the_unrolled_network(case, monkeypatch):
    text, choices, targets = CASES[case]
    model, network, rows = ponder.parse(text), unrolled(text, 8), drawn(choices, 6, case)
    belief, tables = model.track(), []
    for size in (2, 100):
        monkeypatch.setattr(blocks, "_MOST_ROWS", size)
        monkeypatch.setattr(blocks, "_KEPT_CELLS", size)
        tables.append(
            [model.follow(rows, targets, smooth=smooth, log_probability=True) for smooth in (False, True)]
        )
    for step, row in enumerate(rows, 1):
        belief = belief.step(row)
        for target in targets:
            now, after = asked(network, target, step, rows[:step]), asked(network, target, step, rows)
            assert told(belief, target) == approx(now)
            for table, expected in (pair for both in tables for pair in zip(both, (now, after))):
                own = [
                    cells[step - 1] for h, cells in table.items() if f"({target}=" in h or f"({target})" in h
                ]
                assert sorted(filter(None, own)) == approx(sorted(filter(None, expected.values())))
    for table in tables[0] + tables[1]:
        assert sum(table["log_probability"]) == approx(belief.log_likelihood)
    weights = [unrolled(text, 6).solver.weight(network.premise(findings(some))).log for some in (rows, [])]
    assert belief.log_likelihood == approx(weights[0] - (weights[1] if case == "observed" else 0))
    if case not in ("Kalman", "switching autoregression"):
        assert told(belief, targets[0], 2) == approx(asked(network, targets[0], 8, rows))


@pytest.mark.parametrize("case", ["umbrella", "coupled", "Kalman"])
def test_compiled_kernels_agree_with_plain_ones(case, monkeypatch):
    text, choices, targets = CASES[case]
    model, rows, found = ponder.parse(text), drawn(choices, 30, 1), []
    monkeypatch.setattr(forward_backward, "_WHOLE_ROWS", 10)
    for form in (lambda kernel, _: kernel, lambda kernel, _: jit.compiled(kernel)):
        monkeypatch.setattr(forward_backward, "fastest", form)
        monkeypatch.setattr(kalman, "fastest", form)
        found.append([model.follow(rows, targets, **{how: True}) for how in ("smooth", "likeliest")])
    for plain, compiled in zip(*found):
        assert compiled.pop("kind", None) == plain.pop("kind", None)
        assert compiled == {heading: approx(cells) for heading, cells in plain.items()}


def test_the_likeliest_path_is_the_most_probable_explanation():
    text, choices, _ = CASES["coupled"]
    for seed in range(3):
        rows = drawn({**choices, "y": B[:2], "z": [0, 1, 3]}, 5, seed)
        path = ponder.parse(text).follow(rows, "a", "c", "m", likeliest=True)
        shown = {f"{n}[{t}]": v for n in "acm" for t, v in enumerate(path[f"likeliest({n})"], 1)}
        network = unrolled(text, 5)
        best = network.most_likely(findings(rows))
        assert {name: best.assignment[name] for name in shown} == shown


def hidden_markov(moves, reading):
    rows = ", ".join(f"{state}: {row}" for state, row in enumerate(moves))
    return ponder.parse(f"""
        x[1] ~ uniform(0..{len(moves) - 1})
        x[t] ~ conditional(0..{len(moves) - 1}, given: [x[t-1]], rows: {{{rows}}}) for t in 2..inf
        y[t] ~ {reading} for t in 1..inf
        """)


@pytest.mark.parametrize(
    "moves", [[[0.9, 0.1], [0.2, 0.8]], [[0.999, 0.001, 0], [0, 0.999, 0.001], [0, 0, 1]]]
)
def test_long_series_with_outliers_agree_with_hmmlearn(moves, monkeypatch):
    hmm = pytest.importorskip("hmmlearn.hmm")
    monkeypatch.setattr(blocks, "_MOST_ROWS", 700)
    peer = hmm.GaussianHMM(len(moves), implementation="log")
    peer.startprob_, peer.transmat_ = np.ones(len(moves)) / len(moves), np.array(moves)
    peer.means_, peer.covars_ = np.arange(len(moves))[:, None], np.ones((len(moves), 1))
    readings, lengths = peer.sample(2600, random_state=0)[0], [2100, 3, 497]
    readings[[5, 900, 1500], 0] = 900, -2000, 1000
    frame = pandas.DataFrame({"run": np.repeat(list("abc"), lengths), "y": readings[:, 0]})
    model = hidden_markov(moves, "normal(x[t], 1)")
    found = model.follow(frame, "x", smooth=True, sequence="run", log_probability=True)
    assert found.filter(like="P(").to_numpy() == pytest.approx(
        peer.predict_proba(readings, lengths), abs=1e-7
    )
    assert found["log_probability"].sum() == approx(peer.score(readings, lengths))
    path = model.follow(frame, "x", likeliest=True, sequence="run")["likeliest(x)"]
    assert path.tolist() == peer.predict(readings, lengths).tolist()


def test_a_static_unknown_comes_back_from_beyond_floats():
    model = ponder.parse("fair ~ chance(0.5)\ny[t] ~ normal(1 if fair else -1, 1) for t in 1..inf")
    readings, belief = [10.0] * 100 + [-10.0] * 100, model.track()
    for reading in readings:
        belief = belief.step({"y": reading})
    assert belief.posterior("fair")[True] == approx(0.5)
    assert model.follow({"y": readings}, "fair", smooth=True)["P(fair=true)"] == approx([0.5] * 200)
    logs = model.follow({"y": readings}, log_probability=True)["log_probability"]
    assert sum(logs) == approx(belief.log_likelihood)


def test_kalman_agrees_with_the_textbook_filter_and_smoother():
    model = ponder.parse("""
        x[0] ~ normal(0, 10); v[0] ~ normal(1, 2)
        x[t] ~ normal(x[t-1] + gap[t] * v[t-1], 0.5) for t in 1..inf
        v[t] ~ normal(0.95 * v[t-1], 0.2) for t in 1..inf
        gap[t] ~ exponential(1) for t in 1..inf
        y[t] ~ normal(x[t], 3) for t in 1..inf
        """)
    rng = np.random.default_rng(0)
    gaps, seen = (
        rng.exponential(size=200),
        np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200).cumsum()),
    )
    mean, spread, steps = np.array([0.0, 1]), np.diag([100.0, 4]), []
    for gap, reading in zip(gaps, seen):
        move = np.array([[1, gap], [0, 0.95]])
        ahead = mean, spread = move @ mean, move @ spread @ move.T + np.diag([0.25, 0.04])
        if reading == reading:
            gain = spread[0] / (spread[0, 0] + 9)
            mean, spread = mean + gain * (reading - mean[0]), spread - np.outer(gain, spread[0])
        steps.append((move, *ahead, mean, spread))
    smoothed = [(mean, spread)]
    for (*_, mean, spread), (move, predicted, wider, *_) in zip(steps[-2::-1], steps[::-1]):
        gain, (later, narrower) = spread @ move.T @ np.linalg.inv(wider), smoothed[0]
        smoothed.insert(0, (mean + gain @ (later - predicted), spread + gain @ (narrower - wider) @ gain.T))
    frame = polars.DataFrame({"gap": gaps, "y": seen})
    for smooth, expected in (False, [step[3:] for step in steps]), (True, smoothed):
        found = model.follow(frame, "x", "Var(x - v)", "v > 0", smooth=smooth)
        assert found.columns == ["E(x)", "SD(x)", "Var(x - v)", "P(v > 0)", "kind", "impossible"]
        rows = [
            [m[0], s[0, 0] ** 0.5, [1, -1] @ s @ [1, -1], NormalDist().cdf(m[1] / s[1, 1] ** 0.5)]
            for m, s in expected
        ]
        assert found[:, :4].to_numpy() == approx(np.array(rows))


def test_a_blank_reading_that_is_asked_about_gets_its_posterior():
    found = ponder.load("umbrella").follow({"umbrella": [True, None]}, "umbrella", fill_blanks=True)
    assert found["P(umbrella=true)"] == approx([1, 0.2 + 0.7 * (0.3 + 0.4 * 9 / 11)])


def test_a_sharp_reading_of_a_vague_state_keeps_its_digits():
    text = WALK.replace("normal(0, 1)", "normal(0, 10^9)").replace("normal(x[t], 1)", "normal(x[t], 10^-6)")
    assert ponder.parse(text).track().step({"y": 5}).posterior("x").sd == pytest.approx(1e-6, rel=1e-10)


def test_a_belief_never_changes_pickles_and_does_not_grow():
    start = ponder.load("umbrella").track()
    first = belief = start.step({"umbrella": True})
    assert (start.time, start.posterior("rain")) == (0, approx({True: 0.5, False: 0.5}))
    for _ in range(300):
        belief = belief.step({"Umbrella": "yes"})
    assert first.posterior("rain")[True] == approx(9 / 11)
    assert first.posterior(["rain", "umbrella"], ahead=10_000)[True, False] == approx(0.05)
    assert len(pickle.dumps(belief)) < len(pickle.dumps(first.step({"umbrella": True}))) + 100
    assert pickle.loads(pickle.dumps(belief)).step().posterior("rain") == approx(
        belief.posterior("rain", ahead=1)
    )
    with pytest.raises(AttributeError):
        belief.time = 0


def test_sequences_may_interleave_and_have_static_columns():
    model = ponder.parse(CASES["static"][0])
    frame = pandas.DataFrame(
        {"id": list("ababa"), "hum": [1, 0, 0, None, 1], "old": [True, None, None, False, None]},
        index=list("vwxyz"),
    )
    for smooth in (False, True):
        found = model.follow(frame, "ok", sequence="id", smooth=smooth)
        for _, own in frame.groupby("id"):
            pandas.testing.assert_frame_equal(found.loc[own.index], model.follow(own, "ok", smooth=smooth))
    network = unrolled(CASES["static"][0], 2)
    assert found.loc["w", "P(ok=true)"] == approx(network.ask("P(ok[1] | not hum[1], not old)").value)
    with pytest.raises(ponder.ImpossibleEvidence, match="row 5, column old: this differs"):
        model.follow(frame.assign(old=[True, None, None, None, False]), "ok", sequence="id")


def test_many_read_variables_do_not_widen_the_state():
    model = ponder.parse("""
        s[0] ~ chance(0.5)
        s[t] ~ chance(0.9 if s[t-1] else 0.1) for t in 1..inf
        y[i,1] ~ chance(0.5) for i in 1..30
        y[i,t] ~ chance(0.9 if y[i,t-1] = s[t] else 0.5) for i in 1..30 for t in 2..inf
        """)
    frame = pandas.DataFrame({f"y[{i}]": [True, True, None if i == 1 else True] for i in range(1, 31)})
    assert model.follow(frame, "s")["P(s=false)"][1] == approx(1 / (1 + 1.8**30))


SWITCHING = UMBRELLA + WALK.replace("normal(x[t-1], 1)", "normal(x[t-1], 2 if rain[t] else 1)")
CERTAIN = """
on[0] ~ chance(0.5)
on[t] := on[t-1] for t in 1..inf
a[t] ~ chance(0.5) for t in 1..inf
b[t] := on[t] for t in 1..inf
"""


@pytest.mark.parametrize(
    ("text", "columns", "target", "message"),
    [
        (SWITCHING, {"y": [1]}, "x", "row 1: this cannot be followed exactly: x .* hidden rain"),
        (
            SWITCHING,
            {"y": [1] * 4, "rain": [1, 0, None, 1]},
            "x",
            "row 3, column rain: .* cannot be left blank",
        ),
        (
            WALK.replace("(x[t], 1)", "(x[t]^2, 1)"),
            {"y": [1]},
            "x",
            "y is not normal with a mean that is linear",
        ),
        (CASES["switching autoregression"][0], {"y": [1, None, 2]}, "s", "row 2, column y: .* left blank"),
        (
            CERTAIN,
            {"a": [1] * 9, "b": [1] * 6 + [0] * 3},
            "on",
            "row 7, column b: this reading cannot happen",
        ),
        (
            CASES["any family"][0],
            {"heat": [1, 1], "wind": [1, -1]},
            "w",
            "row 2, column wind: .* cannot happen",
        ),
        (UMBRELLA, {"umbrela": [True]}, "rain", "looks like umbrella"),
        (UMBRELLA.replace("inf", "2"), {"umbrella": [True] * 3}, "rain", "row 3: the model ends at step 2"),
        (WALK, {"y": [1]}, "x = 1", "cannot follow"),
        (UMBRELLA, {"umbrella": [1]}, "not rain[t-1]", r"write it as rain, not rain\[t-1]"),
        (UMBRELLA, {"day": [1, "Total:"], "umbrella": [0, 1]}, "rain", "row 2, column day: .* totals"),
    ],
)
def test_refusals_say_where_and_why(text, columns, target, message):
    with pytest.raises(ponder.PonderError, match=message):
        ponder.parse(text).follow(columns, target)


def test_a_file_is_filtered_in_chunks(run_ponder, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK", 32)
    rows = [{"day": str(day), "umbrella": "yes" if day % 3 else ""} for day in range(30)]
    pandas.DataFrame(rows).to_csv(path := tmp_path / "days.csv", index=False)
    for smooth in (False, True):
        assert (
            run_ponder(
                "follow", "umbrella", path, "rain", "-o", tmp_path / "out.csv", *["--smooth"] * smooth
            ).status
            == 0
        )
        expected = ponder.load("umbrella").follow(rows, "rain", smooth=smooth)["P(rain=true)"]
        assert pandas.read_csv(tmp_path / "out.csv")["P(rain=true)"].tolist() == approx(expected)


def test_a_file_of_sequences_may_interleave_and_have_empty_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK", 48)
    model, path = ponder.load("umbrella"), tmp_path / "days.csv"
    for ids in "aba" + "cbad" * 9, "a" * 11 + "b" * 11 + "ccd":
        rows = drawn({"umbrella": B}, len(ids), 0)
        frame = pandas.DataFrame(rows).assign(id=list(ids))
        path.write_text(frame.to_csv(index=False) + ",\n")
        expected = [
            model.follow(frame[: at + 1][lambda part, own=own: part["id"] == own], "rain").iloc[-1, 1]
            for at, own in enumerate(ids)
        ]
        *found, last = model.follow(path, "rain", sequence="id")["P(rain=true)"]
        assert (found, last) == (approx(expected), None)
    path.write_text("id,umbrella\na,yes\nb,no\na,yes")
    assert model.follow(path, "rain", sequence="id")["P(rain=true)"][2] == approx(6.21 / 7.03)
    for row, message in (",no", "is not named"), ("a,no", "resumes"), ("B,no", "letter case"):
        path.write_text("id,umbrella\na,yes\n" + "b,yes\n" * 20 + row)
        with pytest.raises(ponder.DataError, match=f"line 23: row 22.*{message}"):
            model.follow(path, "rain", sequence="id")


def test_a_path_has_the_states_of_the_model_in_every_format(run_ponder, tmp_path):
    (path := tmp_path / "days.csv").write_text("id,umbrella\na,yes\n,\na,no\na,no\n")
    words = "follow", "umbrella", path, "rain[t]", "--likeliest"
    assert run_ponder(*words).out.split()[1] == "a,true,false"
    assert run_ponder(*words, "--sequence", "id").out.split()[1:4] == [
        "a,true,false",
        ",,false",
        "a,false,false",
    ]
    run_ponder(*words, "--sequence", "id", "-o", tmp_path / "out.parquet")
    frame = ponder.load("umbrella").follow(polars.read_csv(path), "rain", likeliest=True, sequence="id")
    for found in frame, polars.read_parquet(tmp_path / "out.parquet"):
        assert found["likeliest(rain)"].to_list() == [True, None, False, False]


@pytest.mark.parametrize("kind", [dict, pandas.DataFrame, polars.DataFrame])
@pytest.mark.parametrize(("case", "target"), [("umbrella", "rain"), ("any family", "w")])
def test_the_columns_are_those_of_score(case, target, kind):
    text, choices, _ = CASES[case]
    name, cells = next(iter(choices.items()))
    found = ponder.parse(text).follow(kind({"id": ["a"], name: cells[:1]}), target, log_probability=True)
    scored = unrolled(text, 2).score(
        {"id": ["a"], f"{name}[1]": cells[:1]}, f"{target}[1]", log_probability=True
    )
    assert list(getattr(found, "columns", found)) == [heading.replace("[1]", "") for heading in scored]
    for heading, (cell,) in scored.items():
        assert list(found[heading.replace("[1]", "")]) == [approx(cell) if isinstance(cell, float) else cell]


def test_a_reading_of_a_discrete_state_is_predicted():
    text, choices, _ = CASES["any family"]
    model, network, rows = ponder.parse(text), unrolled(text, 4), drawn(choices, 3, 1)
    rows[1] = dict.fromkeys(choices)
    belief = model.track().step(rows[0])
    for name in choices:
        mean, sd, chance = (
            network.ask(question.replace("_", f"{name}[2]"), findings(rows)).value
            for question in ("E(_)", "SD(_)", "P(1 <= _ < 3)")
        )
        found = model.follow(rows, name, f"1 <= {name} < 3", smooth=True, fill_blanks=True)
        assert [cells[1] for cells in found.values()][:3] == approx([mean, sd, chance])
        ahead = asked(network, name, 4, rows[:1])
        assert belief.posterior(name, ahead=3) == approx((ahead["E"], ahead["SD"]))
        chance = network.ask(f"P({name}[2] > 1)", findings(rows[:1])).value
        assert belief.posterior(f"{name}[t] > 1", ahead=1)[True] == approx(chance)
    assert model.track().step({"heat": 2.5}).posterior("heat") == (2.5, 0)


@pytest.mark.parametrize("line", ["maybe", "yes,yes", "no"])
def test_the_lines_before_a_bad_one_are_answered(line, run_ponder, tmp_path, monkeypatch):
    (model := tmp_path / "on.prob").write_text(CERTAIN)
    (path := tmp_path / "lines").write_text("b\n" + "yes\n" * 70 + f"{line}\nyes\n")
    with path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        run = run_ponder("follow", model, "-", "P(on)")
    assert run.status and "line 72" in run.err
    assert run.out.split()[1:] == ["1.0,false"] * 70


def test_standard_input_is_answered_line_by_line():
    words = [sys.executable, "-m", "ponder", "follow", "umbrella", "-", "rain"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as run:
        (watchdog := threading.Timer(60, run.kill)).start()
        run.stdin.write("umbrella\n")
        answers = []
        for line in ("true\n", "true\n", "\n"):
            run.stdin.write(line)
            answers += [run.stdout.readline() for _ in range(1 if answers else 2)]
        watchdog.cancel()
    assert [answer[:5] for answer in answers] == ["P(rai", "0.818", "0.883", "0.653"]
