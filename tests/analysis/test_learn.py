import json
import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import ponder
from ponder.errors import DataError
from tests.analysis.brute import random_cases, random_network, total, worlds

PAIR = "A ~ chance(0.5)\nX ~ chance(0.6 if A else 0.3)"


def expected_counts(model, cases):
    """The counts of each family's cells, and the log-likelihood."""
    variables, everything = model.spec.variables, worlds(model)
    counts, log_likelihood = {v.name: np.zeros(v.cpd.weights.shape) for v in variables}, 0
    for case in cases:
        fitting = [
            (w, float(p)) for w, p in everything if all(s is None or w[n] == s for n, s in case.items())
        ]
        log_likelihood += math.log(weight := total(fitting))
        for world, p in fitting:
            for v in variables:
                counts[v.name][tuple(int(world[name][1:]) for name in (*v.parents, v.name))] += p / weight
    return counts, log_likelihood


@pytest.mark.parametrize("blank", [0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_the_learnt_tables_are_their_own_expected_counts(seed, blank):
    rng = random.Random(seed)
    model = random_network(rng)
    cases = random_cases(rng, model, 20, blank, every_column=True)
    learnt = model.learn(cases, prior=0.5, tolerance=1e-8)
    assert learnt.learning.method == ("EM" if blank else "counting") and learnt.learning.converged
    counts, log_likelihood = expected_counts(learnt, cases)
    assert learnt.learning.log_likelihood == pytest.approx(log_likelihood)
    for name, count in counts.items():
        estimate = (count + 0.5) / (count + 0.5).sum(axis=-1, keepdims=True)
        assert learnt.spec[name].cpd.probabilities == pytest.approx(estimate, abs=1e-5)


def test_trap_21_rows_with_blanks_count():
    rows = [(1, 1)] * 3 + [(1, 0), (0, 1)] + [(0, 0)] * 3 + [(None, 1)] * 4
    model = ponder.parse(PAIR)
    learnt = model.learn(pd.DataFrame(rows, columns=["A", "X"]), prior=0)
    assert learnt.ask("A").value == pytest.approx(7 / 12, abs=1e-6)
    assert learnt.learning.cases == 12 and model.ask("A").value == 0.5
    assert all(before <= after + 1e-12 for before, after in pairwise(learnt.learning.history))


def test_trap_22_a_row_without_data_is_reported():
    model = ponder.parse("A ~ choice({a: 0.5, b: 0.5})\nX ~ chance(0.9 if A = a else 0.2)")
    cases = {"A": ["a"] * 4, "X": ["yes"] * 3 + ["no"]}
    for prior, seen, unseen in [(1, 2 / 3, 1 / 2), (0, 3 / 4, 0.2)]:
        learnt = model.learn(cases, prior=prior)
        assert [learnt.ask("X", f"do(A = {a})").value for a in "ab"] == pytest.approx([seen, unseen])
        assert learnt.learning.unestimated == [("X", {"A": "b"})]
        assert "A = b" in str(learnt.learning)


def test_a_row_whose_child_is_always_blank_had_no_data():
    learnt = ponder.parse(PAIR).learn({"A": [True, True, False], "X": [True, False, None]})
    assert learnt.learning.unestimated == [("X", {"A": False})]


def test_a_variable_with_no_column_is_learnt_from_its_signs():
    source = "H ~ chance({})\nx[i] ~ chance({} if H else {}) for i in 1..3"
    truth = ponder.parse(source.format(0.3, 0.9, 0.2))
    table = Counter()
    for world, weight in worlds(truth):
        table[world["x[1]"], world["x[2]"], world["x[3]"]] += 1000 * float(weight)
    cases = [dict(zip(["x[1]", "x[2]", "x[3]", "n"], (*signs, count))) for signs, count in table.items()]
    learnt = ponder.parse(source.format(0.5, 0.7, 0.4)).learn(cases, weight="n", prior=0)
    assert (learnt.ask("H").value, learnt.ask("x[2] | H").value) == pytest.approx((0.3, 0.9), abs=1e-3)
    assert learnt.learning.unseen == ["H"]


def test_definitions_and_unnamed_tables_are_kept(gate):
    cases = {"C": [True, True, True, False], "D": [True, True, False, False]}
    learnt = gate.learn(cases, only="D", prior=0)
    assert [learnt.ask(text).value for text in ("A", "C | A", "D | C")] == pytest.approx([1 / 4, 1, 2 / 3])
    with pytest.raises(DataError, match="row 2 cannot happen"):
        gate.learn({"A": [True, True], "C": [True, False]})


def test_what_is_given_holds_in_every_case():
    model, cases = ponder.parse(PAIR), {"X": [True, True, False]}
    assert model.learn(cases, given="A").ask("X | A").value == pytest.approx(3 / 5)
    forced = model.learn(cases, given="do(A = true)")
    assert (forced.ask("A").value, forced.ask("X | A").value) == pytest.approx((1 / 2, 3 / 5))


def test_a_joint_table_is_learnt_whole():
    model = ponder.parse("a, b ~ table({(true, true): 0.5, (false, false): 0.5})")
    learnt = model.learn({"a": [True, True, False], "b": [True, False, False]})
    assert learnt.ask("a and not b").value == pytest.approx(2 / 7)


@pytest.mark.parametrize("settings", [{"prior": -1}, {"prior": math.nan}, {"iterations": 0}, {"seed": 0.5}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ponder.PonderError, match=next(iter(settings))):
        ponder.parse(PAIR).learn({"A": [True]}, **settings)


def test_stopping_early_is_said():
    learnt = ponder.parse(PAIR).learn({"A": [True, None, None], "X": [True, True, False]}, iterations=1)
    assert not learnt.learning.converged and "NOT converged" in str(learnt.learning)


@pytest.mark.parametrize("ending", ["prob", "bif", "xdsl"])
def test_naive_bayes_from_the_command_line(write, run_ponder, tmp_path, ending):
    cases = write("mail.csv", "id,spam,links,tone\n1,yes,2.0,n/a\n2,yes,2,loud\n3,no,0,None\n4,no,,None\n")
    out = str(tmp_path / f"mail.{ending}")
    report = json.loads(run_ponder("learn", cases, "--naive-bayes", "spam", "-o", out, "--json").out)
    assert (report["cases"], report["ignored"]) == (4, ["id"])
    model = ponder.load(out)
    assert model.posterior("tone", "spam") == pytest.approx({"loud": 2 / 5, "n/a": 2 / 5, "None": 1 / 5})
    assert model.ask("spam | links = 2").value == pytest.approx((3 / 4) / (3 / 4 + 1 / 3), abs=1e-6)


def test_naive_bayes_takes_a_number_once_however_it_is_spelt():
    cases = {"c": ["a", "b"] * 3, "x": ["0,5", "0.5", "1.0", "1", "007", "5%"]}
    assert ponder.Model.naive_bayes(cases, "c").spec["x"].states == ("5%", "0.5", "1", "007")


def test_the_command_needs_one_source_of_structure(write, run_ponder):
    result = run_ponder("learn", "asia", write("cases.csv", "a\n1\n"), "--naive-bayes", "a", "-o", "out.prob")
    assert result.status == 2 and "--naive-bayes" in result.err
