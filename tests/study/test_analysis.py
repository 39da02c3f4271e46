import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ponder import study
from ponder.errors import DataError
from ponder.study.analysis.statistics import crossed_test, mann_whitney
from ponder.study.figures.paper import accuracy_figure, distance_figure

HEADER = "participant,pond,premise,conclusion,response\n"
TRIALS = (
    HEADER
    + """ann,none-1,north,east,70
ann,single-1,west,north,40
ann,double-1,south,west,50
ann,non50-1,east,south,10
ann,non50-2,south,west,20.5
ann,catch-1,east,west,0
ann,catch-2,north,south,0
bo,none-1,north,west,80
bo,single-1,east,north,55
bo,double-1,north,east,48
bo,non50-1,west,south,80
bo,non50-2,north,west,60
bo,catch-1,east,west,0
bo,catch-2,north,south,0
cy,none-1,north,east,0
cy,catch-1,east,west,0
cy,catch-2,north,south,1
di,none-1,north,east,0
di,catch-1,east,west,0
"""
)


@pytest.fixture
def analyze(small, tmp_path):
    def run(content, **options):
        (tmp_path / "trials.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return study.analyze(small, tmp_path / "trials.csv", **options)

    return run


def test_a_file_worked_by_hand(analyze, small):
    result = analyze(TRIALS)
    assert (result.kept, result.excluded, result.simulated) == (2, 2, False)
    assert result.exclusions == {"cy": "failed a catch trial", "di": "missed a catch trial"}
    assert [pond.mean for pond in result.ponds] == [45, 57.5, 49, 85, 30.25]
    norms = [50, 50, 50, 100 * small.pond_as_shown("non50-1").probability, 25]
    assert result.correlation == pytest.approx(stats.pearsonr([45, 57.5, 49, 85, 30.25], norms)[0], abs=1e-5)
    own = stats.pearsonr([20, 55, 48, 80, 40], norms)[0]
    assert result.individual_correlations["bo"] == pytest.approx(own, abs=1e-5)
    assert result.mean_distance == {"none": 25, "single": 7.5, "double": 1}
    assert result.samples_needed["complete"] == {"none": 2, "single": 28, "double": None, "all": 12}
    assert [(one.mann_whitney["u"], one.crossed) for one in result.comparisons] == [(0, None), (0, None)]
    assert analyze(TRIALS, keep_all=True).kept == 4


@pytest.mark.parametrize(
    "saved",
    [
        TRIALS.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        TRIALS.replace(",", "\t").encode("utf-16"),
        ("Pilot, May\n\n" + TRIALS.upper().replace("\nBO", "\n,,,,\nBO")).encode(),
        re.sub(r"(\w+-\d)", r"ponds/\1.wkt", TRIALS).replace("north", "N").replace(",70", ",70%").encode(),
        re.sub(r"(\w+-\d)", r"img\\\1.png", TRIALS).encode() + b"ed,,,,\n",
        TRIALS.replace("\n", ",blob\n").replace("response,blob", "response,shape").encode(),
        "\n".join(",".join(["x", *line.split(",")[::-1]]) for line in TRIALS.splitlines()).encode(),
    ],
)
def test_files_as_people_save_them_read_alike(small, tmp_path, saved):
    (tmp_path / "clean.csv").write_text(TRIALS)
    (tmp_path / "saved.csv").write_bytes(saved)
    clean, other = (study.read_trials(small, tmp_path / name) for name in ("clean.csv", "saved.csv"))
    for column in ("person", "pond", "question", "response"):
        assert getattr(clean, column).tolist() == getattr(other, column).tolist()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ed,none-1,north,east,101", "101 is not between 0 and 100"),
        ("ed,none-1,north,east,", "response is blank"),
        ("ed,none-1,north,east,nan", "nan"),
        ("ed,nome-1,north,east,5", "no pond 'nome-1'; did you mean none-1"),
        ("ed,none-1,up,east,5", "premise 'up'"),
        ("ed,none-1,north,south,5", "must be perpendicular"),
        ("ed,none-1,north,north,5", "must be perpendicular"),
        ("ed,catch-1,north,east,0", "must be opposite"),
        ("ed,,north,east,5", "pond is blank"),
        ("Ann,none-2,north,east,5", "Ann and ann could be one participant or two"),
        (",none-1,north,east,5", "participant is blank"),
        ("ann,none-1,north,east,70", "on line 2 already"),
    ],
)
def test_a_bad_row_is_named(analyze, row, message):
    with pytest.raises(DataError, match=f"trials.csv, line 21.*{message}"):
        analyze(TRIALS + row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no trials"),
        (TRIALS.replace("response", "rating"), "no column response"),
        (HEADER[:-1] + ",catch_trials\na,none-1,north,east,7,two", "line 2.*must be a count"),
        (HEADER[:-1] + ",catch_trials\na,none-1,n,e,7,2.0\na,none-2,n,e,7,1", "line 3.*1 here, but 2"),
        (HEADER + "a,none-1,north,east,0.7", "multiply by 100"),
        (HEADER + "a,none-1,north,east,70", "nobody is left to analyse: 1 missed a catch trial"),
    ],
)
def test_a_bad_file_names_the_cause(analyze, text, message):
    with pytest.raises(DataError, match=message):
        analyze(text)


@settings(max_examples=100)
@given(st.integers(0, len(TRIALS)), st.integers(0, 9), st.text(',;"\n\x00-.%/e019 é', max_size=5))
def test_damaged_trials_are_read_or_refused(small, tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(TRIALS[:start] + inserted + TRIALS[start + length :], encoding="utf-8")
    try:
        trials = study.read_trials(small, path)
    except DataError as error:
        assert "damaged.csv" in str(error)
    else:
        assert np.all((trials.response >= 0) & (trials.response <= 100))


def test_nothing_that_varies_gives_no_correlation_and_no_effect(small):
    result = study.analyze(small, study.simulate_trials(small, "fifty", people=3))
    assert result.correlation is None
    assert [(one.mann_whitney["p_two_sided"], one.crossed["p_two_sided"]) for one in result.comparisons] == [
        (1, 1)
    ] * 2
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["mean_distance"]["none"] == 0


def test_the_papers_p_for_u_5998_is_one_sided():
    # Each of the first sample outranks 70 or 71 of the second, which leaves 5,998 pairs the other way.
    test = mann_whitney(np.linspace(69.1, 69.9, 120) + (np.arange(120) < 2), np.arange(120.0))
    assert (test.u, round(float(test.p_one_sided), 4), round(float(test.p_two_sided), 3)) == (
        5998,
        0.0127,
        0.025,
    )


def test_the_crossed_test_holds_its_level_where_mann_whitney_does_not():
    rng = np.random.default_rng(0)

    def distances(ponds, shift=0):
        spread = 17 + shift + rng.normal(0, 4, (2000, 1, ponds)) + rng.normal(0, 3, (2000, 20, 1))
        return abs(spread * rng.normal(size=(2000, 20, ponds)))

    first, second = distances(6), distances(7)
    assert (
        0.16
        < np.mean(mann_whitney(first.reshape(2000, -1), second.reshape(2000, -1)).p_two_sided < 0.05)
        < 0.31
    )
    assert 0.025 < np.mean(crossed_test(first, second).p_two_sided < 0.05) < 0.06
    assert np.mean(crossed_test(distances(6, shift=15), second).p_one_sided < 0.05) > 0.9
    first[:, ::3, 0] = second[:, 1::4, 2:5] = np.nan
    assert 0.02 < np.mean(crossed_test(first, second).p_two_sided < 0.05) < 0.06


def test_the_crossed_test_is_a_t_test_when_only_people_or_only_ponds_vary():
    one, other = np.random.default_rng(1).normal(size=(2, 8))
    by_person = crossed_test(np.tile(one[:, None], 3), np.tile(other[:, None], 4))
    assert by_person.p_two_sided == pytest.approx(stats.ttest_rel(one, other).pvalue)
    by_pond = crossed_test(np.tile(one, (5, 1)), np.tile(other[:6], (5, 1)))
    assert by_pond.p_two_sided == pytest.approx(stats.ttest_ind(one, other[:6], equal_var=False).pvalue)


def test_the_report_is_self_contained_labelled_and_keeps_names_text(small, run_ponder, tmp_path):
    pytest.importorskip("matplotlib")
    trials = tmp_path / "trials.csv"
    run_ponder("study", "simulate", small.folder, "--model", "toolbox", "--trials", trials)
    trials.write_text(trials.read_text().replace("simulated-", "<script>"))
    result = json.loads(run_ponder("study", "analyze", small.folder, trials, "-o", tmp_path, "--json").out)
    assert (result["simulated"], result["kept"], result["excluded"]) == (True, 20, 0)
    assert result["mean_distance"]["none"] > result["mean_distance"]["double"]
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "Simulated data" in report and "<script>" not in report and "&lt;script&gt;001" in report
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', report)} == {"data:"}
    for number in (3, 4, 5):
        assert f'alt="Figure {number}"' in report
        assert "SIMULATED DATA" in (tmp_path / f"figure-{number}.svg").read_text()
        assert {path.suffix for path in tmp_path.glob(f"figure-{number}.*")} == {".svg", ".pdf", ".png"}


def test_the_report_explains_itself_and_leaves_no_figure_of_an_earlier_run(standard, tmp_path):
    trials = study.simulate_trials(standard, "fifty", people=3)
    analysis = study.analyze(standard, trials)
    assert distance_figure(analysis).axes[1].get_title("left") == "(b) Complete sampling, m over 100"
    low, high = accuracy_figure(analysis).axes[0].get_ylim()
    assert low < 0 and high > 100
    (tmp_path / "figure-4.png").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    swapped = replace(trials, ponds=tuple(replace(p, name=f"{p.name}.{p.shape}") for p in trials.ponds))
    page = study.analyze(standard, swapped.select(trials.in_category("non50")), keep_all=True).save(tmp_path)
    assert "3 ratings" in page.read_text() and "swapped or removed" in page.read_text()
    assert {path.stem for path in tmp_path.iterdir()} == {"figure-3", "notes", "report"}
