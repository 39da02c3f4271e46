"""A rule that is written once is learnt as one table."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import ponder

CHAIN = "x[0] ~ chance(0.5)\nx[t] ~ chance(0.7 if x[t-1] else 0.3) for t in 1..{}\n"


def table(model, name):
    return model.spec[name].cpd.probabilities


def wide(family, values, first=1):
    return pd.DataFrame(values, columns=[f"{family}[{first + at}]" for at in range(len(values[0]))])


def transitions(rows, states):
    pairs = Counter(pair for row in rows for pair in itertools.pairwise(row))
    return np.array([[pairs[a, b] for b in states] for a in states], float)


def rows_of(counts):
    return counts / counts.sum(axis=-1, keepdims=True)


def groups(text, **options):
    model = ponder.parse(text)
    learnt = model.learn(model.sample(30, seed=1), **options)
    again = ponder.parse(learnt.to_text())
    assert "could not" not in " ".join(learnt.spec.notices)
    for members in learnt.learning.shared.values():
        for name in members:
            assert table(again, name) == pytest.approx(table(again, members[0]))
            assert again.spec.visible_sources(again.spec[name].parents) == model.spec.visible_sources(
                model.spec[name].parents
            )
    assert again.to_text().count("rows:") == len(learnt.learning.learnt)
    return sorted(map(len, learnt.learning.shared.values()))


@pytest.mark.parametrize("options", [{"prior": 0}, {"prior": 2}, {"experience": 10}])
def test_one_long_case_gives_its_transition_counts(options):
    rows = (np.random.default_rng(0).random((1, 301)) < 0.4).tolist()
    learnt = ponder.parse(CHAIN.format(300)).learn(wide("x", rows, 0), **options)
    extra = options.get("prior", 0) + options.get("experience", 0) * np.array([[0.7, 0.3], [0.3, 0.7]])
    for name in ("x[1]", "x[150]", "x[300]"):
        assert table(learnt, name) == pytest.approx(rows_of(transitions(rows, [True, False]) + extra))
    assert learnt.learning.learnt == ["x[0]", "x[t]"] and learnt.learning.method == "counting"
    assert len(learnt.to_text()) < 400


def test_cases_that_end_early_are_counted_exactly():
    rows = [[True, True, False, True], [False, False], [True, False, False]]
    padded = [row + [None] * (41 - len(row)) for row in rows]
    learnt = ponder.parse(CHAIN.format(40)).learn(wide("x", padded, 0), prior=0)
    assert table(learnt, "x[40]") == pytest.approx(rows_of(transitions(rows, [True, False])), abs=1e-14)


@pytest.mark.parametrize("start", [':= "b"', "~ choice({b: 1})", "~ choice({b: 0.5, a: 0.5})"])
def test_a_first_step_with_another_kind_of_parent_still_shares(start):
    rule = "{a: choice({a: 0.2, b: 0.8}), b: choice({a: 0.5, b: 0.5})}[x[t-1]]"
    model = ponder.parse(f"x[0] {start}\nx[t] ~ {rule} for t in 1..4")
    rows = [list("baabb"), list("bbaba"), list("baaab")]
    cases = wide("x", rows, 0).drop(columns=["x[0]"] * (":=" in start))
    expected = rows_of(transitions(rows, "ab"))
    for learnt in (model.learn(cases, prior=0), model.learn(cases).learn(cases, prior=0)):
        assert table(learnt, "x[4]") == pytest.approx(expected)
        assert learnt.ask("P(x[1] = a)").value == pytest.approx(expected[1, 0])


@pytest.mark.parametrize(
    "text, sizes",
    [
        ("f[i] ~ chance(0.5) for i in 1..6", [6]),
        ('f[p] ~ chance(0.5) for p in {ann, bob, "a, b"} with label: "f"', [3]),
        ("f[2 * i] ~ chance(0.5) with position: (i, 0) for i in 1..6", [6]),
        ("f[i] ~ chance(i / 10) for i in 1..6", []),
        ("p := [0.5, 0.5, 0.5]\nf[i] ~ chance(p[i]) for i in 1..3", []),
        ("p := [0.5, 0.5]; g := [1, 2, 2, 1, 2]\nf[i] ~ chance(p[g[i]]) for i in 1..5", [2, 3]),
        ("f[i] ~ chance(0.5 if i % 3 = 0 else 0.5) for i in 1..9", [3, 6]),
        ("f[i] ~ chance(0.5) for i in 1..2\nf[i] ~ chance(0.5) for i in 3..5", [2, 3]),
        ("a[i], b[i] ~ chance(0.5) for i in 1..4\nc, d ~ chance(0.5)", [4, 4]),
        ("k ~ chance(0.5)\nf[i, j] ~ chance(0.2 if k else 0.6) for i in 1..3, j in 1..i", [6]),
        (
            "up := {2: 1, 3: 1, 4: 3, 5: 2}\nx[1] ~ chance(0.5)\n"
            "x[i] ~ chance(0.9 if x[up[i]] else 0.2) for i in up",
            [4],
        ),
        (
            "cave := grid(4, 4)\npit[c] ~ chance(0.2) for c in cave\n"
            "b[c] ~ chance(0.9 if any(pit[n] for n in neighbours(cave, c)) else 0.1) for c in cave",
            [4, 4, 8, 16],
        ),
        (
            "x[i] ~ chance(0.3) for i in 1..22\n"
            "y[i] ~ chance(0.9 if count(x[j] for j in i..i+19) > 6 else 0.1) for i in 1..3",
            [3, 22],
        ),
    ],
)
def test_which_members_share(text, sizes):
    assert groups(text) == sizes


def test_only_names_a_family_or_some_members():
    model = ponder.parse("f[i] ~ chance(0.5) for i in 1..3\ng ~ chance(0.5)")
    cases = wide("f", [[True, True, False]]).assign(g=True)
    chances = lambda m: [table(m, name)[0] for name in ("f[1]", "f[2]", "f[3]", "g")]  # noqa: E731
    assert chances(model.learn(cases, only="f", prior=0)) == pytest.approx([2 / 3] * 3 + [0.5])
    assert chances(model.learn(cases, only=["f[1]", "f[2]"], prior=0)) == [1, 1, 0.5, 0.5]


def test_a_joint_table_is_shared_whole():
    model = ponder.parse("a[i], b[i] ~ table({(1, 1): 0.5, (1, 2): 0.25, (2, 2): 0.25}) for i in 1..2")
    learnt = model.learn({"a[1]": [1, 2], "b[1]": [1, 1], "a[2]": [1, 1], "b[2]": [1, 2]}, prior=0)
    assert learnt.ask("P(a[1] = 1 and b[1] = 1)").value == learnt.ask("P(a[2] = 1)").value - 0.25 == 0.5
    assert learnt.to_text().count("\na[i], b[i] ~ table") == 1


def test_em_ends_at_a_fixed_point_of_the_pooled_counts():
    model = ponder.parse(CHAIN.format(3) + "y[t] ~ chance(0.9 if x[t] else 0.2) for t in 1..3")
    seen = model.sample(60, seed=2)[["y[1]", "y[2]", "y[3]"]].to_numpy(bool)
    learnt = model.learn(wide("y", seen), tolerance=1e-11, iterations=5000)
    start, step, reading = (table(learnt, name) for name in ("x[0]", "x[2]", "y[3]"))
    steps, readings = np.ones((2, 2)), np.ones((2, 2))
    paths = list(itertools.product(range(2), repeat=4))
    for ys in 1 - seen:
        weights = [start[p[0]] * step[p[:3], p[1:]].prod() * reading[p[1:], ys].prod() for p in paths]
        for path, weight in zip(paths, rows_of(np.array(weights))):
            np.add.at(steps, (path[:3], path[1:]), weight)
            np.add.at(readings, (path[1:], ys), weight)
    assert step == pytest.approx(rows_of(steps), abs=1e-7)
    assert reading == pytest.approx(rows_of(readings), abs=1e-7)
    assert learnt.learning.unseen == ["x[0]", "x[t]"]


def test_a_rule_forgets_that_it_was_unseen_once_it_is_shown():
    model = ponder.parse('f[i] ~ chance(0.5) for i in 1..2 with unseen: true, label: "f"')
    learnt = model.learn(wide("f", [[True, False]]))
    assert not learnt.unseen and learnt.spec["f[2]"].label == "f"


def test_a_state_may_have_the_name_of_the_loop():
    model = ponder.parse('x[t] ~ choice({"t": 0.5, "f": 0.5}) for t in 1..3')
    learnt = model.learn(wide("x", [list("ttf")]), prior=0)
    assert learnt.ask('P(x[3] = "t")').value == pytest.approx(2 / 3) and "\nx[t] ~" in learnt.to_text()


def test_normal_members_share_one_regression():
    values = np.random.default_rng(3).normal(size=(2, 30)).cumsum(axis=1)
    model = ponder.parse("y[0] ~ normal(0, 1)\ny[t] ~ normal(y[t-1], 1) for t in 1..29")
    learnt = model.learn(wide("y", values, 0))
    slope, intercept = np.polyfit(values[:, :-1].ravel(), values[:, 1:].ravel(), 1)
    assert learnt.ask("E(y[17] | y[16] = 2)").value == pytest.approx(2 * slope + intercept)
    assert learnt.to_text().count("for t in 1..29") == 2  # the rule, and the comment above it
