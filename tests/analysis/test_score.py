import json
import math
import random
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ponder
from ponder.errors import DataError
from ponder.formats.datasets import tables
from tests.analysis.brute import chance, random_cases, random_given, random_network, total, worlds

KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table, "dict": dict}


def column(frame, name):
    cells = frame[name]
    return cells.to_pylist() if isinstance(frame, pa.Table) else list(cells)


def with_states(name, states, weights):
    """A variable, and a proposition Y that tells its states apart."""
    rows = [[p, 1 - p] for p in weights]
    tables = {name: np.ones(len(states)) / len(states), f"Y | {name}": rows}
    return ponder.Model.from_tables(tables, {name: states, "Y": ["yes", "no"]})


@pytest.mark.parametrize("seed", range(25))
def test_scores_match_brute_force(seed):
    rng = random.Random(seed)
    model = random_network(rng)
    given, cases = random_given(rng, model), random_cases(rng, model, 12)
    target, other = rng.sample(model.spec.visible, 2)
    proposition = f"{target.name} = {target.states[0]} or {other.name} != {other.states[-1]}"
    scored = model.score(cases, target.name, proposition, given=given, log_probability=True, fill_blanks=True)
    everything = worlds(model, given)
    for row, case in enumerate(cases):
        fitting = [(w, p) for w, p in everything if all(s is None or w[n] == s for n, s in case.items())]
        assert scored["impossible"][row] == (not fitting)
        *found, log, _ = (cells[row] for cells in scored.values())
        if fitting:
            asked = [*(f"{target.name} = {state}" for state in target.states), proposition]
            assert found == pytest.approx([float(chance(model, fitting, text)) for text in asked])
            assert math.exp(log) == pytest.approx(float(total(fitting) / total(everything)))
        else:
            assert set(found) == {None} and log == -math.inf


@pytest.mark.parametrize("kind", KINDS)
def test_trap_27_a_blank_is_no_state(lamps, kind):
    cases = KINDS[kind]({"id": [7, 8, 9], "L": [1, None, 1], "M": [None, None, 0]})
    scored = lamps.score(cases, "F")
    assert type(scored) is type(cases)
    assert column(scored, "P(F=true)") == pytest.approx([3 / 5, 1 / 5, 3 / 10])
    assert column(scored, "id") == [7, 8, 9]


@pytest.mark.parametrize("cell", [1, 1.0, "1", "1.0", " 1 ", np.int8(1), np.float32(1)])
@pytest.mark.parametrize("states", [(1, 2, 3), ("1", "2", "3")])
def test_trap_08_a_number_is_a_name_and_no_index(states, cell):
    model = with_states("N", states, [1 / 10, 2 / 5, 4 / 5])
    assert model.score(pd.DataFrame({"N": [cell]}), "Y")["P(Y=yes)"][0] == pytest.approx(1 / 10)


@pytest.mark.parametrize("kind", KINDS)
def test_trap_09_a_boolean_is_the_state_that_reads_as_true(kind):
    tables = {"F": [1 / 5, 4 / 5], "L | F": [[3 / 4, 1 / 4], [1 / 8, 7 / 8]]}
    model = ponder.Model.from_tables(tables, dict.fromkeys("FL", ("TRUE", "FALSE")))
    scored = model.score(KINDS[kind]({"L": [True, False, None]}), "F")
    assert column(scored, "P(F=TRUE)") == pytest.approx([3 / 5, 1 / 15, 1 / 5])
    with pytest.raises(DataError, match="as a position"):
        model.score({"L": [1]}, "F")


def test_trap_10_odd_names_are_states(write):
    states = ["very low", ">=7.5", "n/a", "élevé", "None"]
    model = with_states("2nd reading", states, [0.1, 0.2, 0.3, 0.4, 0.9])
    path = write("cases.csv", "id,2nd reading\n" + "".join(f"7,{state}\n" for state in [*states, ""]))
    assert model.score(path, "Y")["P(Y=yes)"] == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.9, 0.38])
    assert model.score(path, "2nd reading", fill_blanks=True)["P(2nd reading=n/a)"] == pytest.approx(
        [0, 0, 1, 0, 0, 0.2]
    )
    with pytest.warns(UserWarning, match="keep_default_na"):
        model.score(pd.read_csv(path), "Y")


def test_trap_26_a_likelihood_reaches_every_analysis(lamps, write, run_ponder):
    given = "likelihood(L, {true: 5, false: 1})"
    assert lamps.score([{"M": None}], "F", given=given)["P(F=true)"] == pytest.approx([2 / 5])
    assert lamps.most_likely(given, over="F").probability == pytest.approx(3 / 5)
    assert lamps.diagnose("F", given).posterior == pytest.approx(2 / 5)
    source = lamps.spec.source + "\nchoose bet in {yes, no}\nmaximize 1 if bet and F else 0"
    assert ponder.parse(source).decide(given).expected_utility == pytest.approx(2 / 5)

    model, cases = write("bet.prob", source), write("cases.csv", "id,M\n1,\n")
    for words, key, value in [
        (["score", model, cases, "F"], "P(F=true)", 2 / 5),
        (["likeliest", model, "--over", "F"], "probability", 3 / 5),
        (["diagnose", model, "F"], "posterior", 2 / 5),
        (["decide", model], "expected_utility", 2 / 5),
    ]:
        for evidence in (["--given", given], ["--evidence", write("given.txt", given)]):
            assert json.loads(run_ponder(*words, *evidence, "--json").out)[key] == pytest.approx(value)


def test_a_row_of_tiny_probability_is_not_impossible():
    model = ponder.parse("H ~ chance(1/2)\nx[i] ~ chance(3e-200 if H else 1e-200) for i in 1..2")
    scored = model.score([{"x[1]": True, "x[2]": True}], "H", log_probability=True)
    assert scored["P(H=true)"] == pytest.approx([9 / 10])
    assert scored["log_probability"] == pytest.approx([math.log(5) - 400 * math.log(10)])


@pytest.mark.parametrize("rows", [1, 20])
def test_a_cell_that_underflows_comes_back(rows):
    model = ponder.parse("H ~ chance(1/2)\nx[i] ~ chance(9/10 if H else 1/10) for i in 1..799")
    scored = model.score({f"x[{i}]": [i <= 400] * rows for i in range(1, 800)}, "H", log_probability=True)
    assert scored["P(H=true)"] == pytest.approx([9 / 10] * rows)
    assert scored["log_probability"] == pytest.approx([math.log(1 / 2) + 399 * math.log(0.09)] * rows)


@pytest.mark.parametrize("name", ["hailfinder", "pathfinder", "pigs"])
def test_scores_on_real_networks_match_single_questions(shared, name):
    model = ponder.load(shared / f"networks/{name}.bif.gz")
    cases = model.sample(40, seed=1).astype(object)
    cases = cases.mask(np.random.default_rng(1).random(cases.shape) < np.linspace(0, 1, 40)[:, None])
    target = cases.columns[20]
    scored = model.score(cases, target, fill_blanks=True).iloc[:, :-1].to_numpy()
    for case, found in zip(cases.to_dict("records"), scored):
        given = {name: cell for name, cell in case.items() if isinstance(cell, str)}
        assert found == pytest.approx(list(model.posterior(target, given).values()))


def test_many_blanks_that_their_signs_pin_down():
    model = ponder.parse("""
        x[i] ~ uniform(1..4) for i in 1..25
        top[i] ~ chance(1 if x[i] = 4 else 0) for i in 1..25
        same[i, j] ~ chance(0.9 if x[i] = x[j] else 0.1) for i in 1..25 for j in 1..25 if i < j
    """)
    case = {name: True for name in model.variables if not name.startswith("x")}
    scored = model.score([case], "x[1] = 4", log_probability=True)
    assert scored["log_probability"] == pytest.approx([25 * math.log(1 / 4) + 300 * math.log(0.9)])


def test_definitions_are_columns_and_an_impossible_row_spoils_no_other(gate):
    scored = gate.score(pl.DataFrame({"A": [True, None, None], "C": [False, True, False]}), "B")
    assert scored["impossible"].to_list() == [True, False, False]
    assert scored["P(B=true)"].to_list() == [None, pytest.approx(2 / 3), 0]


def test_impossible_evidence_for_all_rows_is_an_error(gate):
    with pytest.raises(ponder.ImpossibleEvidence):
        gate.score([{"D": True}], "B", given="A, not C")


def test_choices_and_measurements_are_columns():
    scored = ponder.load("airport").score({"leave": [90, 120]}, "on_time")
    assert scored["P(on_time=true)"] == pytest.approx([0.7, 0.95])
    model = ponder.parse("ill ~ chance(0.1)\nheat ~ normal(39 if ill else 37, 1)")
    scored = model.score({"heat": [38, None, 39]}, "ill", "heat > 100", fill_blanks=True)
    assert scored["P(ill=true)"] == pytest.approx([0.1, 0.1, 1 / (1 + 9 * math.exp(-2))])


def test_a_choice_that_matters_is_never_guessed():
    oil = ponder.load("oil")
    assert oil.score({"result": [None]}, "oil")["P(oil=dry)"] == pytest.approx([0.5])
    for analysis in (lambda: oil.score({"result": ["open"]}, "oil"), oil.most_likely):
        with pytest.raises(ponder.QuestionError, match="choice"):
            analysis()
    assert oil.diagnose("oil").tests == []


def test_an_expectation_is_a_target():
    model = ponder.parse("die[i] ~ uniform(1..6) for i in 1..2")
    scored = model.score({"die[1]": [6, None]}, "E(die[1] + die[2])")
    assert next(iter(scored.values())) == pytest.approx([9.5, 7])
    coin = ponder.parse("p ~ beta(2, 2)\nheads[i] ~ chance(p) for i in 1..2")
    scored = coin.score({"heads[1]": [True, False, None]}, "E(p)", "heads[2]")
    assert scored["E(p)"] == pytest.approx([0.6, 0.4, 0.5]) == scored["P(heads[2]=true)"]


def test_a_pandas_index_and_categories_are_respected(lamps):
    cells = pd.Categorical(["false", None, "true"], categories=["unused", "true", "false"])
    scored = lamps.score(pd.DataFrame({"L": cells}, index=["c", "a", "c"]), "F")
    assert list(scored.index) == ["c", "a", "c"]
    assert list(scored["P(F=true)"]) == pytest.approx([1 / 15, 1 / 5, 3 / 5])


@pytest.mark.parametrize("kind", KINDS)
def test_no_rows_give_no_rows(lamps, kind):
    assert column(lamps.score(KINDS[kind]({"L": []}), "F"), "P(F=true)") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("smoke,xray\nyes,no\nyes,maybe\n", "line 3: row 2, column xray: xray has no state maybe"),
        ("smoke,xrya\nyes,no\n", "column xrya is not a variable, but looks like xray"),
        ("smoke,x-ray\nyes,no\n", "looks like xray"),
        ("smoke,Smoke\nyes,no\n", "two columns hold smoke"),
        ("first,second\n1,2\n", "none of the columns"),
        ("smoke,impossible\nyes,1\n", "two columns called impossible"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(write, run_ponder, tmp_path, text, words):
    out = write("out.csv", "earlier")
    for destination in (["-o", out], []):
        result = run_ponder("score", "asia", write("cases.csv", text), "lung", *destination)
        assert (result.status, result.out) == (2, "") and words in result.err
    assert (tmp_path / "out.csv").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("cell", "chance"),
    [("e\u0301te\u0301", 0.1), ("ｈｏｔ", 0.2), ("0,5", 0.3), ("1 500", 0.4), ("1,500", None)],
)
def test_other_spellings_of_a_state(cell, chance):
    model = with_states("é", ["été", "hot", "0.5", "1500"], [0.1, 0.2, 0.3, 0.4])
    if chance is None:
        with pytest.raises(DataError, match="no state"):
            model.score({"é": [cell]}, "Y")
    else:
        assert model.score({"e\u0301": [cell]}, "Y")["P(Y=yes)"] == pytest.approx([chance])


@pytest.mark.parametrize("target", ["F", "P(F)", "not not F", "F and (M or not M)"])
def test_a_targets_own_column_is_the_truth(lamps, target):
    cases = {"F": [False, True, None], "L": [True] * 3, "M": [None] * 3}
    scored = lamps.score(cases, target, log_probability=True)
    chances = next(cells for heading, cells in scored.items() if heading.startswith("P("))
    assert (scored["F"], chances) == (cases["F"], pytest.approx([3 / 5] * 3))
    assert scored["log_probability"] == pytest.approx([math.log(1 / 4)] * 3)
    assert next(iter(lamps.score(cases, target, fill_blanks=True).values())) == pytest.approx([0, 1, 3 / 5])


def test_the_command_fills_blanks_on_request(lamps, write, run_ponder):
    words = "score", write("m.prob", lamps.spec.source), write("c.csv", "F,L\nfalse,true\n"), "F", "--json"
    assert json.loads(run_ponder(*words).out)["P(F=true)"] == pytest.approx(3 / 5)
    assert json.loads(run_ponder(*words, "--fill-blanks").out)["P(F=true)"] == 0
    assert json.loads(run_ponder(*words, "--missing", "true").out)["P(F=true)"] == pytest.approx(1 / 5)


def test_a_kept_column_is_no_evidence(lamps):
    scored = lamps.score({"F": [False], "L": [True]}, "F", keep="F")
    assert (scored["F"], scored["P(F=true)"]) == ([False], pytest.approx([3 / 5]))


@pytest.mark.parametrize(
    "text",
    [
        "id,L,M\n007,TRUE,\n008,true,FALSE\n",
        "\ufeffid;l;m\r\n007;1,0;NA\r\n\r\n008;yes;0\r\n;;\r\n",
        'Lamps in May\n\nid\tL\tM\n007\t" True "\t\n008\tTRUE\tno',
    ],
)
def test_files_as_people_save_them(lamps, write, text):
    scored = lamps.score(write("cases.csv", text), "F")
    assert (scored["id"], scored["P(F=true)"]) == (["007", "008"], pytest.approx([3 / 5, 3 / 10]))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl", "parquet"])
@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_files_stream_to_the_same_scores(gate, tmp_path, monkeypatch, source, ending):
    monkeypatch.setattr(tables, "MAX_ROWS_AT_ONCE", 2)
    cases = pl.DataFrame(
        {"id": list("abcde"), "A": [True, None, False, True, None], "C": [True, None] * 2 + [False]}
    )
    cases = cases.vstack(pl.DataFrame({"id": ["f"], "A": [True], "C": [False]}))
    getattr(cases, f"write_{source}")(tmp_path / f"cases.{source}")
    tally = gate.score_file(tmp_path / f"cases.{source}", out := tmp_path / f"out.{ending}", "D")
    written = {"jsonl": pl.read_ndjson, "parquet": pl.read_parquet}.get(ending, pl.read_csv)(out)
    assert (tally.rows, tally.impossible) == (6, 1)
    assert written.to_dicts() == [pytest.approx(row) for row in gate.score(cases, "D").to_dicts()]


def test_csv_is_not_passed_off_as_a_workbook(lamps, tmp_path):
    with pytest.raises(DataError, match="this format"):
        lamps.score_file({"L": [True]}, tmp_path / "out.xlsx", "F")


def test_a_formula_in_an_id_stays_text(lamps, write, tmp_path):
    lamps.score_file(write("cases.csv", "id,L\n=1+1,true\n"), tmp_path / "out.csv", "F")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1,")


def test_an_exact_log_probability_is_not_divided_by_an_estimated_total():
    model = ponder.parse("""
        y[0] := 0
        s[t] ~ chance(0.9 / (1 + y[t-1]^2)) for t in 1..4
        y[t] ~ normal(0.9 * y[t-1] if s[t] else -y[t-1], 1) for t in 1..4
    """)
    readings, right = [0, 0.3, 0.6, 0.9, 1.2], 0
    for before, now in pairwise(readings):
        chance = 0.9 / (1 + before**2)
        right += math.log(
            chance * NormalDist(0.9 * before).pdf(now) + (1 - chance) * NormalDist(-before).pdf(now)
        )
    scores = model.score([{f"y[{t}]": readings[t] for t in range(1, 5)}], "s[4]", log_probability=True)
    assert (scores["log_probability"], scores["kind"]) == ([pytest.approx(right, abs=1e-12)], ["exact"])


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.json.gz"])
def test_samples_are_not_passed_off_as_another_format(run_ponder, tmp_path, name):
    assert (
        "cannot be written in this format"
        in run_ponder("sample", "asia", "-n", "3", "-o", str(tmp_path / name)).err
    )
    assert not list(tmp_path.iterdir())
