from fractions import Fraction

import pytest

import ponder
from ponder.errors import QuestionError
from tests.formats.comparing import sample

MIXED = "x ~ normal(0, 1); n ~ poisson(3); p ~ uniform(box((0, 0), (2, 2))); a ~ choice({u: 0.5, v: 0.5})"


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


@pytest.mark.parametrize(
    ("text", "mapping", "files"),
    [
        ("x = 21.6", {"x": 21.6}, {"e.json": '{"x": 21.6}', "e.csv": "x;a\n21,6;\n"}),
        ("x = -1/3", {"x": Fraction(-1, 3)}, {"e.json": '{"x": "-1/3"}'}),
        ("n = 2", {"n": 2.0}, {"e.csv": "variable,state\nn,2\n"}),
        ("p = (0.5, 1)", {"p": (0.5, 1)}, {"e.json": '{"p": [0.5, 1]}', "e.csv": 'p,a\n"(0.5, 1)",\n'}),
        ("likelihood(a, {u: 0.1, v: 2})", {"a": {"v": 2, "u": 0.1}}, {"e.json": '{"a": {"u": 0.1, "v": 2}}'}),
    ],
)
def test_text_mappings_and_files_give_one_premise(text, mapping, files, tmp_path):
    model = ponder.parse(MIXED)
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for given in (mapping, *map(tmp_path.joinpath, files)):
        assert model.premise(given) == model.premise(text)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": [1, 2]}, "x takes one number"),
        ({"p": 1}, "p takes two numbers"),
        ({"x": {"u": 1}}, "x has none"),
        ({"a": {"u": -1, "v": 1}}, "the weight -1 for"),
        ({"a": {"u": 1, "U": 1, "v": 1}}, "a state twice"),
    ],
)
def test_a_fault_in_a_mapping_points_at_no_text(given, message):
    with pytest.raises(QuestionError, match=message) as caught:
        ponder.parse(MIXED).premise(given)
    assert caught.value.place is None


def test_a_file_cannot_slip_a_proposition_in_as_a_number(tmp_path):
    (tmp_path / "e.json").write_text('{"x": "1 or true"}')
    with pytest.raises(QuestionError, match="takes a number"):
        ponder.parse(MIXED).premise(tmp_path / "e.json")
