"""States that are added to a variable or taken from it, and what a file keeps."""

from fractions import Fraction
from xml.etree.ElementTree import fromstring

import pytest

import ponder
from ponder.analysis.edit.positions import with_positions

MODELS = {
    "formulas": "a ~ choice({x: 1/7, y: 2/7, z: 4/7})\nb ~ chance(0.1 if a = x else 1/3)\nc := b or a = z",
    "joint": "b, a ~ table({(0, x): 0.1, (0, y): 0.2, (1, y): 0.3, (1, z): 0.4})\n"
    "c ~ chance(b / 3 if a = y else 0.5)",
    "family": "a ~ uniform({x, y, z})\nb[i] ~ chance(i / 5 if a = x else 0.4) for i in 1..2\nc := count(b)",
}
GENIE = """<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="pump"><nodes>
<cpt id="wear"><state id="low"/><state id="some" label="Some"/><state id="high" fault="true"/>
  <probabilities>0.5 0.25 0.25</probabilities><property id="source">the log</property></cpt>
<cpt id="leak"><state id="yes"/><state id="no"/><parents>wear</parents>
  <probabilities>0.1 0.9 0.2 0.8 0.7 0.3</probabilities></cpt>
</nodes><cases>
<case name="May"><evidence node="wear" state="some"/><evidence node="leak" state="no"/></case>
</cases>
<extensions><genie version="1.0" name="pump">
<node id="wear"><name>Wear</name><interior color="ff0000"/><position>10 20 211 90</position></node>
<node id="leak"><name>Leak</name><position>300 200 340 225</position></node>
</genie></extensions></smile>"""


def chances(model, question):
    return {key: p for key, p in model.ask(question, exact=True).fraction.items() if p}


@pytest.mark.parametrize("text", MODELS.values(), ids=MODELS)
def test_a_new_state_changes_no_answer_and_can_be_taken_back(text):
    model = ponder.parse(text)
    more = ponder.parse(model.with_state("a", "very w").to_text())
    assert more.spec["a"].states == ("x", "y", "z", "very w")
    for edited in (more, more.without_state("a", "very w")):
        assert chances(edited, "distribution(a, c)") == chances(model, "distribution(a, c)")


@pytest.mark.parametrize("name", ["formulas", "family"])
def test_a_root_without_a_state_is_the_model_given_that_it_is_not_so(name):
    model = ponder.parse(MODELS[name])
    assert chances(model.without_state("a", "y"), "distribution(a, c)") == chances(
        model, "distribution(a, c | a != y)"
    )


def test_a_row_that_had_only_the_removed_state_is_uniform_and_numbers_stay_numbers():
    model = ponder.parse("b ~ chance(1/2)\na ~ 3 if b else uniform(1..3)")
    assert model.without_state("a", 3).ask("P(a = 1 | b)", exact=True).fraction == Fraction(1, 2)
    assert model.with_state("a", "4").with_state("a", "4.5").spec["a"].states == (1, 2, 3, 4, Fraction(9, 2))


@pytest.mark.parametrize(
    ("text", "edit", "state", "reason"),
    [
        ("a ~ uniform({x, y})", "with_state", "x", "already has"),
        ("a ~ uniform({x, y})", "without_state", "x", "needs two states"),
        ("a ~ chance(0.5)", "with_state", "maybe", "unlike the states"),
        ("a ~ uniform(1..3)", "with_state", "nan", "unlike the states"),
        ("a ~ uniform(1..3)\nobserve a > 1", "without_state", 1, "an observation"),
        ("a ~ normal(0, 1)", "with_state", "x", "no list of states"),
    ],
)
def test_what_cannot_be_done_is_refused(text, edit, state, reason):
    with pytest.raises(ponder.PonderError, match=reason):
        getattr(ponder.parse(text), edit)("a", state)


def test_a_genie_file_keeps_the_rest_of_a_node_whose_states_change(tmp_path):
    model = ponder.Model.from_bytes(GENIE.encode(), "pump.xdsl").without_state("wear", "some")
    notices = model.save(path := tmp_path / "less.xdsl")
    assert any("<evidence> of wear" in notice for notice in notices)
    more = ponder.load(path).with_state("wear", "broken").to_text("xdsl")
    root = fromstring(more)
    states = [state.attrib for state in root.findall("nodes/cpt[@id='wear']/state")]
    assert states == [{"id": "low"}, {"id": "high", "fault": "true"}, {"id": "broken"}]
    assert [one.get("node") for one in root.iter("evidence")] == ["leak"]
    assert all(part in more for part in ("the log", "ff0000", "10 20 211 90"))
    assert ponder.Model.from_bytes(more.encode(), "m.xdsl").ask("P(leak)").value == pytest.approx(0.3)


def test_a_hugin_file_keeps_its_attributes_when_states_change():
    net = ponder.Model.from_bytes(GENIE.encode(), "pump.xdsl").to_text("net")
    net = net.replace("states =", 'HR_Desc = "kept"; states =').replace(
        "data =", "experience = (1 2 3); data ="
    )
    text = ponder.Model.from_bytes(net.encode(), "pump.net").without_state("wear", "some").to_text("net")
    assert text.count('"kept"') == 2 and "experience" not in text
    assert ponder.Model.from_bytes(text.encode(), "m.net").ask("P(leak)").value == pytest.approx(0.3)


def test_a_moved_box_of_a_genie_file_keeps_its_size():
    spec = ponder.Model.from_bytes(GENIE.encode(), "pump.xdsl").spec
    moved = ponder.Model(with_positions(spec, {"wear": (500.5, 55), "leak": (100, 400.5)}, {}))
    boxes = [box.text for box in fromstring(moved.to_text("xdsl")).iter("position")]
    assert boxes == ["400 20 601 90", "80 388 120 413"]
