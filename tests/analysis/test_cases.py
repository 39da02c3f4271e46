"""The same cases mean the same, wherever they come from and however they are spelt."""

import csv
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ponder
from ponder import Model
from ponder.errors import DataError

STATES = {
    "fever": ["fever", "none"],
    "cough": ["cough", "total", "None"],
    "ill": [True, False],
    "dose": [0.5, 1.0, 1e-07],
    "visits": [0, 1, 12],
}
GARDEN = Model.from_tables(
    {"Frost": [0.2, 0.8], "Wilt | Frost": [[0.7, 0.3], [0.1, 0.9]]},
    dict.fromkeys(["Frost", "Wilt"], ("yes", "no")),
)


def clinic():
    rng = np.random.default_rng(0)
    tables = {
        f"{name} | ill": rng.dirichlet([1] * len(own), 2) for name, own in STATES.items() if name != "ill"
    }
    return Model.from_tables({"ill": [0.3, 0.7], **tables}, STATES)


CLINIC = clinic()


@st.composite
def case_lists(draw):
    names = draw(st.lists(st.sampled_from(list(STATES)), min_size=1, unique=True))
    cells = {name: st.sampled_from([*STATES[name], None]) for name in names}
    cases = draw(st.lists(st.fixed_dictionaries(cells), min_size=1, max_size=9))
    return [{"id": f"c{row}"} | case for row, case in enumerate(cases)] if draw(st.booleans()) else cases


def sources(cases, folder):
    pandas, polars = pd.DataFrame(cases), pl.DataFrame(cases)
    pandas.to_csv(folder / "pandas.csv", index=False)
    polars.write_csv(folder / "polars.csv")
    polars.write_parquet(folder / "cases.parquet")
    with open(folder / "r.csv", "w", newline="") as file:
        rows = (["NA" if cell is None else cell for cell in map(case.get, cases[0])] for case in cases)
        csv.writer(file, delimiter=";").writerows([cases[0], *rows])
    typed = pandas.convert_dtypes()
    frames = [pandas, typed, typed.astype(object), pandas.set_index(next(iter(cases[0]))), polars]
    return [*frames, polars.to_arrow(), {name: list(typed[name]) for name in typed}, *folder.iterdir()]


def scores(cases, _):
    scored = CLINIC.score(cases, "ill", log_probability=True)
    return [np.array(scored[name]).round(9).tolist() for name in ("P(ill=true)", "log_probability")]


def described(model):
    tables = {v.name: (v.states, v.cpd.probabilities.round(9).tolist()) for v in model.spec.variables}
    return tables, model.learning.cases


def learnt(cases, _):
    return described(CLINIC.learn(cases, iterations=2))


def naive(cases, column):
    try:
        return described(Model.naive_bayes(cases, column, iterations=2))
    except DataError as error:
        return error.message


@pytest.mark.filterwarnings("ignore:.*keep_default_na")
@pytest.mark.parametrize("job", [scores, learnt, naive])
@settings(max_examples=25, deadline=None, derandomize=True)
@given(cases=case_lists())
def test_a_path_a_frame_and_a_list_agree(tmp_path_factory, job, cases):
    *_, column = cases[0]
    wanted = job(cases, column)
    for source in sources(cases, tmp_path_factory.mktemp("cases")):
        assert job(source, column) == wanted, source


def test_dates_and_single_precision_are_what_they_print_as():
    cases = {
        "day": [date(2024, 1, 2), date(2024, 1, 3)] * 2,
        "x": np.array([0.1, 0.2, np.nan, 0.1], np.float32),
    }
    pandas = pd.DataFrame(cases).astype({"day": "datetime64[s]"})
    for source in (cases, pandas, pl.DataFrame(cases), pl.DataFrame(cases).to_arrow()):
        states = [variable.states for variable in Model.naive_bayes(source, "day").spec.variables]
        assert states == [("2024-01-02", "2024-01-03"), ("0.1", "0.2")]


def test_rows_that_equal_the_header_are_cases(write):
    path = write("cases.csv", "fever,cough\n" + "fever,cough\nnone,none\n" * 2)
    model = Model.naive_bayes(path, "fever", prior=0)
    assert (model.learning.cases, model.posterior("cough")) == (4, {"cough": 0.5, "none": 0.5})
    assert model.learn(path).learning.cases == 4
    assert model.score(path, "fever")["P(fever=fever)"] == [1, 0, 1, 0]


def test_a_row_that_spells_more_names_is_not_the_header(write):
    path = write("cases.csv", "fever,note\nnone,y\nnone,x\nfever,cough\n")
    assert CLINIC.score(path, "ill")["note"] == ["y", "x", "cough"]


def test_files_that_were_joined(write):
    path = write("cases.csv", "Frost,Wilt\nyes,yes\nno,no\n" * 2)
    assert GARDEN.learn(path).learning.cases == 4
    with pytest.raises(DataError, match=r"line 4.*second header"):
        Model.naive_bayes(path, "Wilt")
    assert Model.naive_bayes(path, "Wilt", every_row=True).learning.cases == 5


def test_an_empty_line_of_one_column_is_a_blank_case(write):
    scored = ponder.load("asia").score(write("cases.csv", "smoke\nyes\n\nno\n"), "lung")
    assert scored["P(lung=yes)"] == pytest.approx([0.1, 0.055, 0.01])


def test_a_row_of_empty_cells_is_a_case_unless_cases_have_ids(write):
    assert GARDEN.learn(write("a.csv", "note,Wilt\nlate,yes\n,\n,no\n")).learning.cases == 3
    assert GARDEN.learn(write("b.csv", "id,Wilt\n1,yes\n,\n2,no\n")).learning.cases == 2


@pytest.mark.parametrize("mark", ["NA", "?", "#N/A", "NULL", "nan", "*"])
def test_naive_bayes_takes_the_marks_of_programs_for_blanks(write, mark):
    rows = f"1,yes,yes\n2,yes,yes\n3,no,no\n4,{mark},yes\n5,no,{mark}\n"
    path = write("cases.csv", f'"","Frost","Wilt"\n{rows}')
    model = Model.naive_bayes(path, "Wilt", prior=0)
    assert model.ask("Frost = yes").value == pytest.approx(0.6, abs=1e-4)
    assert model.spec.notices[0].startswith(f"read {mark} as blank")
    assert Model.naive_bayes(path, "Wilt", prior=0, missing=[]).posterior("Frost")[mark] == pytest.approx(0.2)
    frame = pd.read_csv(path, na_values=mark)
    assert described(Model.naive_bayes(frame, "Wilt", prior=0)) == described(model)


def test_the_marks_of_a_blank_can_be_named(write, run_ponder, tmp_path):
    path, out = write("cases.csv", "from,age\nNA,1\nEU,-999\nNA,2\n"), tmp_path / "m.prob"
    assert "read NA as blank" in run_ponder("learn", path, "--naive-bayes", "from", "-o", out).err
    assert run_ponder("learn", path, "--naive-bayes", "from", "-o", out, "--missing", "-999").status == 0
    assert [len(variable.states) for variable in ponder.load(out).spec.variables] == [2, 2]
    assert Model.naive_bayes({"a": [1.0, -999.0, None]}, "a", missing=-999).spec["a"].states == ("1",)


WORDS = "fever,sick\nyes,yes\nyes,yes\nyes,no\nno,no\nno,no\nno,yes\n"
NUMBERS = "name,fever,sick\n" + "".join(f"n{row},{row % 2},{int(row % 3 == 0)}\n" for row in range(300))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (WORDS + "Total,6", 8),
        (WORDS + "Gesamt,6\n,\n", 8),
        (WORDS + "Total,", 8),
        (WORDS + "3,3", 8),
        (WORDS.replace("\n", "\nAlle,6\n", 1), 2),
        (NUMBERS.replace("\n", "\n,(0/1),\n", 1), 2),
        (NUMBERS + "Summe,150,100", 302),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_row_of_totals_makes_no_states(write, run_ponder, tmp_path, text, line):
    words = "learn", write("cases.csv", text), "--naive-bayes", "sick", "-o", tmp_path / "m.prob"
    refusal = run_ponder(*words).err
    assert f"line {line}" in refusal and "row of totals" in refusal and "--every-row" in refusal
    assert run_ponder(*words, "--every-row").status == 0


@pytest.mark.parametrize("last", ["total,yes", "rare,rarer", "rare,"])
def test_a_rare_last_case_is_no_total(write, last):
    assert Model.naive_bayes(write("cases.csv", WORDS + last), "sick").learning.cases == 7


def test_states_that_differ_only_in_case_are_never_guessed():
    cases = {"gene": ["AA", "Aa", "aa", "aa"], "tall": ["yes", "Yes", "no", "no"]}
    with pytest.raises(DataError, match=r"(?s)gene has both aa and AA.*--match-case"):
        Model.naive_bayes(cases, "tall")
    apart = Model.naive_bayes(cases, "gene", ignore="tall", match_case=True, prior=0)
    assert apart.posterior("gene") == {"AA": 0.25, "Aa": 0.25, "aa": 0.5}
    assert Model.naive_bayes(cases, "tall", match_case=False).spec["gene"].states == ("aa",)
    assert len(Model.naive_bayes(cases, "tall", ignore="gene").spec["tall"].states) == 2


def test_neticas_count_of_cases_is_a_weight(write):
    path = write("c.cas", "// ~->[CASE-1]->~\n\nIDnum\tNumCases\tFrost\tWilt\n1\t9\tyes\tyes\n2\t1\tno\tno\n")
    for cases in (path, pd.read_csv(path, sep="\t", skiprows=2)):
        assert GARDEN.learn(cases, prior=0).ask("Frost").value == pytest.approx(0.9)
        assert GARDEN.learn(cases, prior=0, ignore="NumCases").ask("Frost").value == pytest.approx(0.5)
        assert Model.naive_bayes(cases, "Wilt", prior=0).marginals().keys() == {"Wilt", "Frost"}
        assert Model.naive_bayes(cases, "Wilt", prior=0).ask("Frost").value == pytest.approx(0.9)


def test_a_named_index_is_a_column(lamps, tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "L": [True, False], "M": [None, None]})
    for cases in (frame.set_index("L"), frame.set_index(["id", "L"]), frame.set_index("L", drop=False)):
        scored = lamps.score(cases, "F")
        assert list(scored["P(F=true)"]) == pytest.approx([3 / 5, 1 / 15])
        assert scored.index.equals(cases.index) and not set(scored) & set(cases.index.names)
    lamps.score_file(frame.set_index("id"), tmp_path / "out.jsonl", "F")
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])["id"] == "b"
    with pytest.raises(DataError, match="both called L"):
        lamps.score(frame.set_index("L").assign(L=[False, False]), "F")


@pytest.mark.parametrize("kind", [pd.DataFrame, lambda rows: [dict(enumerate(row)) for row in rows]])
def test_columns_may_have_numbers_for_labels(kind):
    cases = kind([[3, "a", "x", "p"], [1, "b", "y", "q"], [1, "a", "y", "q"]])
    model = Model.naive_bayes(cases, 1, weight=0, ignore=3, prior=0)
    assert (list(model.variables), model.posterior("1")) == (["1", "2"], pytest.approx({"a": 0.8, "b": 0.2}))
    assert model.learn(cases, weight=0, only=[1], prior=0).posterior("1")["a"] == pytest.approx(0.8)
    assert list(model.score(cases, 1, keep=[0, 3])["P(1=a)"]) == pytest.approx([1, 0.5, 0.5])
    with pytest.raises(DataError, match="no column"):
        Model.naive_bayes(cases, 7)
