"""The actions that edit and learn, against a running `ponder serve`."""

import io
from fractions import Fraction

import pytest

import ponder
from ponder.errors import ModelError
from ponder.web.jobs.rows import read_row
from tests.web.test_api import client_of

CLINIC = """# From the audit.
smoke ~ chance(0.3)
lung ~ chance(0.1 if smoke else 0.01)  # a guess
P(lung | smoke)
"""


@pytest.fixture
def api(server):
    with client_of(server) as client:
        yield client


def held(api, text, name="model.prob"):
    return api.post("models", params={"name": name}, content=text).json()["id"]


def act(api, text, action, **body):
    return api.post(f"models/{held(api, text)}/{action}", json=body).json()


@pytest.mark.parametrize(
    ("cells", "mend", "expected"),
    [
        (["1/3", " 0,25", "5/12"], None, "1/3 1/4 5/12"),
        (["12,5 %", "37.5%", None], None, "1/8 3/8 1/2"),
        (["0.6", None, None], "complete", "3/5 3/20 1/4"),
        (["0.1", "", None], "complete", "1/10 2/5 1/2"),
        (["0.1", "0.1", "0.1"], "complete", "1/10 1/10 4/5"),
        (["20", "30", "10"], "normalise", "1/3 1/2 1/6"),
        (["1", "2", "1234"], "normalise", "0.000808407 0.00161681 0.997574783"),
    ],
)
def test_a_row_is_read_exactly(cells, mend, expected):
    before = [Fraction(1, 5), Fraction(3, 10), Fraction(1, 2)]
    assert read_row(cells, before, mend) == list(map(Fraction, expected.split()))


@pytest.mark.parametrize(
    ("cells", "mend", "reason"),
    [
        (["0.499", None], None, "sums to 0.999"),
        (["20", "80"], None, "sums to 100"),
        (["", "1"], None, "has an empty cell"),
        (["-0.5", "1.5"], None, "not a probability"),
        (["1e999", "x"], "normalise", "not a probability"),
        (["0", "0"], "normalise", "sums to 0"),
        (["1.2", None], "complete", "already sums to 1.2"),
    ],
)
def test_a_row_that_is_no_distribution_is_never_rescaled(cells, mend, reason):
    with pytest.raises(ModelError, match=reason):
        read_row(cells, [Fraction(1, 2)] * 2, mend)


def test_sound_rows_are_taken_and_the_others_are_not(api):
    reply = act(api, CLINIC, "with_rows", variable="lung", rows={0: ["1/3", "2/3"], 1: ["0.011", None]})
    assert reply["faults"] == {"1": "sums to 1.001"}
    assert "# From the audit." in reply["text"] and "# a guess" in reply["text"]
    assert act(api, reply["text"], "table", variable="lung")["rows"] == [["1/3", "2/3"], ["0.01", "0.99"]]


def test_findings_follow_a_renaming_and_go_with_their_variable(api):
    given = ["smoke or lung", "do(smoke = true)", "likelihood(smoke, {true: 2, false: 1})", "not  lung"]
    reply = act(api, CLINIC, "renamed", variable="smoke", name="pipe", given=given)
    assert reply["given"] == [text.replace("smoke", "pipe") for text in given]
    reply = act(api, CLINIC, "without_variable", variable="smoke", given=given)
    assert reply["given"] == [None, None, None, "not  lung"]
    assert any("smoke or lung" in notice for notice in reply["notices"])


@pytest.mark.parametrize("format", ["prob", "bif", "xmlbif", "net", "xdsl", "uai"])
def test_a_layout_lasts_through_edits_in_any_format(api, format):
    def boxes(text):
        diagram = ponder.Model.from_bytes(text.encode()).diagram
        return {node.name: box for node, box in zip(diagram.nodes, diagram.layout.boxes)}

    reply = act(api, ponder.parse(CLINIC).to_text(format), "move", node=1, position=[700, 300])
    assert reply["format"] == format.replace("uai", "prob")
    before = boxes(reply["text"])
    assert before["lung"].position == (700, 300)
    reply = act(api, reply["text"], "with_variable", variable="new one", states=["a", "b c"])
    reply = act(api, reply["text"], "with_link", parent="new one", child="lung")
    assert before.items() < boxes(reply["text"]).items()


def test_a_genie_file_keeps_what_ponder_does_not_use(api):
    text = ponder.parse(CLINIC).to_text("xdsl")
    text = text.replace("</genie>", "<textbox><caption>Keep me</caption></textbox></genie>")
    reply = act(api, text, "with_rows", variable="smoke", rows={0: ["0.4", "0.6"]})
    assert "Keep me" in reply["text"] and "0.4 0.6" in reply["text"]


@pytest.mark.parametrize("name", ["cases.csv", "cases.parquet", "cases.xlsx"])
def test_a_data_set_is_learnt_from_and_cross_validated(api, name):
    pytest.importorskip("openpyxl")
    frame, file = ponder.parse(CLINIC).sample(300, seed=1, frame="pandas"), io.BytesIO()
    getattr(frame, {"csv": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel"}[name[6:]])(
        file, index=False
    )

    def post(action, **fields):
        return api.post(f"cases/{action}", params={"name": name, **fields}, content=file.getvalue()).json()

    assert post("columns")["rows"] == 300
    learnt = post("learn", target="lung")["text"]
    result = post("evaluate", model=held(api, learnt), target="lung")["result"]
    expected = ponder.Model.from_cases(frame, "lung").evaluate(frame, "lung", folds=5)
    assert (result["folds"], result["refit"]) == (5, "structure")
    assert result["log_loss"] == pytest.approx(expected.log_loss)
    tables = post("learn", model=held(api, CLINIC))["text"]
    assert ponder.parse(tables).ask("P(smoke)").value == pytest.approx((frame.smoke.sum() + 1) / 302)
    assert "# From the audit." in tables
