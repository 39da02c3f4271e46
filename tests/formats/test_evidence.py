import pytest

import ponder
from ponder.errors import QuestionError
from tests.formats.comparing import sample


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text)
        return str(ponder.Model(sample("garden.bif")).premise(tmp_path / name))

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("case.evid", "2 1 2 2 0"),
        ("case.evid", "1\n2 1 2 2 0 # one sample\n"),
        ("case.json", '{"hose": "HIGH", "Rain": null, "Wet": true}'),
        ("case.json", '[{"Hose": ["high"], "Wet": "yes"}]'),
        ("case.csv", "Today\nHose;Rain;Wet\nhigh;;yes\n"),
        ("case.csv", "Variable,State\nHose,high\nWet,yes\n"),
        ("case.txt", "Hose = high, Wet = yes"),
        ("case", "# seen at noon\nHose = high,\n\nWet = yes\n"),
    ],
)
def test_every_form(read, name, text):
    assert read(name, text) == "Hose = high, Wet = yes"


@pytest.mark.parametrize("text", ["", "0", "0\n2 0\n", "1\n0\n", "{}"])
def test_no_findings(read, text):
    assert read("case.evid", text) == ""


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("case.evid", "1 7 0", "no variable number 7"),
        ("case.evid", "1 1 3", "Hose has 3 states"),
        ("case.evid", "3 1 2 2 0", "starts with 3, but 4 numbers follow"),
        ("case.json", '{"Hose": "hihg"}', "did you mean high"),
        ("case.json", '{"Hose": {"low": 1}}', "no weight for"),
        ("case.json", '{"Hose": "low"\n"Wet": "yes"}', "line 2"),
        ("case.json", "[" * 100_000, "nested too deeply"),
        ("case.csv", "Hose,Wet\nlow,yes\nhigh,no", "line 3.*more than one case"),
        ("case.csv", "Hoze,Wet\nlow,yes", "no variable Hoze"),
        ("case.txt", "Wet\nHose = full", "line 2"),
        ("case.txt", "\n", "the file is empty"),
        ("case.csv", "Hose,Wet\n", "no case under the header"),
        ("case.json", '// noon\n{"Hose": "low"}', "not JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_faults(read, name, text, message):
    with pytest.raises(QuestionError, match=f"(?s){name}.*{message}"):
        read(name, text)
