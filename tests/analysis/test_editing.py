"""Edits, against sums over all worlds, and what they leave of a model's text or file."""

import json
import pickle
from fractions import Fraction
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

import ponder
from ponder import Model, ModelError
from tests.formats.comparing import SAMPLES, tables

TEXT = """# A plant.
p := 0.1   # from the log
sky ~ choice({rain: 1/3, sun: 2/3})  # weather
rain := sky = rain
a, b ~ uniform(1..3)
fails[i] ~ chance(0.02 if rain else p) for i in 1..3   # pumps
stopped := count(fails) >= 2
alarm ~ chance({rain: 0.9, sun: 0.8}[sky] if stopped else 0.01) with label: "Alarm"
mud ~ conditional({deep, none}, given: [sky], rows: {
   rain: [0.5, 0.5],  # measured
   sun: [0, 1],
})
cough ~ noisy_or({a > b: 0.5, rain: 0.3}, leak: 0.02)
mood := "glad" if sky = sun else "glum"
u, v ~ table({(x, y): 1/7, (x, z): 2/7, (w, z): 4/7})

P(alarm | sky = rain)  # the key question
E(a + b | cough)
"""
PLANT = ponder.parse(TEXT)
BARE = Model(PLANT.spec.edited())
either = pytest.mark.parametrize("model", [PLANT, BARE], ids=["text", "bare"])


def exact(model, question):
    return model.ask(question, exact=True).fraction


def changed_lines(model):
    return [line for line in TEXT.splitlines() if line not in model.to_text().splitlines()]


@pytest.mark.parametrize("frame", ["pandas", "polars", "dict"])
def test_every_table_goes_back_in(frame):
    for name in PLANT.variables:
        assert PLANT.with_table(name, PLANT.table(name, frame=frame)).to_text() == TEXT


def test_the_tables_make_the_same_network():
    again = Model.from_tables({name: PLANT.table(name) for name in PLANT.variables})
    for question in ("P(cough | a = 3, alarm)", "P(u = x | v = z)", "P(mud = deep | stopped)"):
        assert again.ask(question).value == pytest.approx(PLANT.ask(question).value, abs=1e-14)


@either
def test_a_changed_row_leaves_the_others_exact(model):
    table = model.table("v")
    table.loc[table.u == "w", "probability"] = [0.5, 0.5]
    edited = model.with_table("v", table[::-1])
    assert exact(edited, "P(v = y)") == Fraction(3, 7) and exact(model, "P(v = y)") == Fraction(1, 7)


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (lambda m: m.with_table("sky", {"sun": 0.5, "rain": 0.5}), ["sky ~"]),
        (lambda m: m.with_table("b", [0.5, 0.5, 0]), ["a, b ~"]),
        (lambda m: m.with_table("fails[2]", [0.5, 0.5], parents=[]), ["fails[i]"]),
        (lambda m: m.with_link("a", "alarm"), ["alarm ~"]),
        (lambda m: m.with_variable("late", states=["yes", "no"], parents="mud"), []),
        (lambda m: m.with_variable("late := stopped or mud = deep"), []),
        (lambda m: m.without_variable("cough"), ["cough ~", "E(a + "]),
        (lambda m: m.renamed("rain", "wet"), ["rain :=", "fails[i]", "cough ~"]),
        (lambda m: m.learn({"a": [1, 1, 2]}, only="a"), ["a, b ~"]),
    ],
)
def test_only_the_touched_statements_change(edit, lines):
    edited = edit(PLANT)
    assert [line[: len(start)] for line, start in zip(changed_lines(edited), lines, strict=True)] == lines
    assert not ponder.parse(edited.to_text()).diff(edit(BARE))
    assert "# pumps" in edited.to_text() and "# weather" in edited.to_text()


def test_a_replaced_formula_and_its_comments_stay_in_sight():
    edited = PLANT.with_link("a", "alarm").with_link("a", "mud")
    assert "# was: alarm ~ chance({rain: 0.9" in edited.to_text()
    assert "# was: rain: [0.5, 0.5],  # measured" in edited.to_text()
    assert "alarm" in PLANT.with_link("a", "alarm").spec.notices[0]


def test_constants_outlive_an_edit():
    edited = ponder.parse(TEXT, p=0.25).with_table("sky", [0, 1])
    assert "p := 0.25   # from the log" in edited.to_text()
    assert exact(ponder.parse(edited.to_text(), p=0.5), "P(fails[1])") == Fraction(1, 2)


@either
@pytest.mark.parametrize("child", ["mood", "cough", "fails[1]", "v", "stopped"])
def test_a_new_link_changes_no_answer_and_can_be_undone(model, child):
    linked = model.with_link("mud", child)
    assert linked.parents(child)[-1] == "mud"
    for edited in (linked, linked.without_link("mud", child)):
        question = "P(mood = glad, cough, v = z | alarm, u = x)"
        assert exact(edited, question) == exact(model, question)
    assert "mud" not in edited.parents(child)


@either
def test_a_removed_link_keeps_the_distribution_given_the_other_parents(model):
    edited = model.without_link("sky", "alarm")
    assert edited.parents("alarm") == ("stopped",)
    assert edited.ask("P(alarm | stopped)").value == pytest.approx(model.ask("P(alarm | stopped)").value)


@either
@pytest.mark.parametrize(
    ("name", "question"), [("a", "P(cough)"), ("u", "P(v = y)"), ("sky", "P(mud = deep)")]
)
def test_a_removed_variable_is_summed_out_of_each_child(model, name, question):
    edited = model.without_variable(name)
    assert set(model.variables) - set(edited.variables) == {name}
    assert edited.ask(question).value == pytest.approx(model.ask(question).value)


def test_a_noisy_gate_stays_factored():
    model = ponder.parse(
        "c[i] ~ chance(0.1) for i in 1..40\nd ~ chance(0.5)\ne ~ noisy_or({c[i]: 0.5 for i in 1..40})"
    )
    assert model.with_link("d", "e").without_variable("c[7]").ask("P(e)").value == pytest.approx(1 - 0.95**40)


@either
def test_renaming_changes_no_answer(model):
    names = {"a": "b", "b": "a", "sky": "the sky", "fails": "breaks", "cough": "c"}
    states = {"sky": {"rain": "storm"}, "mood": {"glad": "gay"}, "a": {1: "low"}, "stopped": {True: "off"}}
    edited = model.renamed(names, states=states)
    new = "P(c, mood = gay, b = low | breaks[1], stopped = off, alarm)"
    assert exact(edited, new) == exact(model, "P(cough, mood = glad, a = 1 | fails[1], stopped, alarm)")
    assert [exact(edited, q) for q in edited.questions] == [exact(model, q) for q in model.questions]
    assert len(edited.questions) == 2


def test_a_word_is_renamed_only_where_it_means_that_state():
    text = PLANT.renamed(states={"sky": {"rain": "storm"}}).to_text()
    assert text == TEXT.replace("rain: 0.9", "storm: 0.9").replace("rain: 1", "storm: 1").replace(
        "= rain", "= storm"
    ).replace("rain: [", "storm: [")


def test_renaming_in_continuous_models_and_decisions():
    text = "x, y ~ density(x + y, 0, 1)\nchoose go in {yes, no}\nmaximize x - 0.5 if go = yes else 0\n"
    edited = ponder.parse(text).renamed("x", "w", states={"go": {"yes": "now"}})
    assert edited.to_text() == text.replace("x,", "w,").replace("x ", "w ").replace("yes", "now")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.with_link("alarm", "sky"), "cycle"),
        (lambda m: m.with_link("sky", "sky"), "cycle"),
        (lambda m: m.with_link("sky", "mud"), "already a parent"),
        (lambda m: m.without_link("a", "mud"), "a is not a parent of mud"),
        (lambda m: m.with_table("sky", [0.7, 0.7]), "sums to 1.4"),
        (lambda m: m.with_table("sky", {"rain": 0.5, "snow": 0.5}), "no state snow"),
        (lambda m: m.with_table("mud", {"rain": [1, 0]}), "sky = sun is missing"),
        (lambda m: m.with_table("mud", np.ones((3, 2)) / 2), r"needs \(2, 2\)"),
        (lambda m: m.with_table("sky", np.eye(2), parents="mud"), "cycle"),
        (lambda m: m.with_table("skye", [1, 0]), "did you mean sky"),
        (lambda m: m.with_variable("p", [0.5, 0.5]), "already has p"),
        (lambda m: m.with_variable("x := rian"), "line 1.*no variable rian"),
        (lambda m: m.renamed("a", "b"), "two variables named b"),
        (lambda m: m.renamed(states={"sky": {"rain": "sun"}}), "two states named sun"),
        (lambda m: m.with_variable("t ~ normal(0, 1)").table("t"), "no list of states"),
        (lambda m: m.with_variable("k := a\nobserve k = 1").without_variable("k"), "an observation"),
    ],
)
def test_a_bad_edit_is_refused(edit, message):
    with pytest.raises(ponder.PonderError, match=message):
        edit(PLANT)


GENIE = """<smile version="1.0" id="g" numsamples="7"><!-- credit --><nodes>
<cpt id="A" diagtype="target"><state id="y" fault="true"/><state id="n"/>
<probabilities>0.2 0.8</probabilities>
<property id="owner">me</property></cpt>
<deterministic id="B"><state id="t"/><state id="f"/><parents>A</parents>
<resultingstates>t f</resultingstates></deterministic>
<cpt id="C"><state id="t"/><state id="f"/><probabilities>0.5 0.5</probabilities></cpt>
<utility id="U"><parents>B</parents><utilities>1 2</utilities></utility>
<mau id="M"><parents>U</parents><weights>3</weights></mau></nodes>
<cases><case name="one"><evidence node="A" state="y"/><evidence node="C" state="t"/></case></cases>
<extensions><genie version="1.0" app="GeNIe" name="g"><submodel id="S"><node id="A"><name>A</name>
<interior color="ff0000"/><position>1 2 30 41</position></node></submodel>
<node id="C"><name>See</name><position>1 2 3 4</position></node><textbox><caption>Hello</caption></textbox>
<arccomment parent="A" child="B">why</arccomment></genie></extensions></smile>"""


def test_an_edited_genie_file_keeps_the_rest(tmp_path):
    model = Model.from_bytes(GENIE.encode()).renamed("A", "Ay", states={"A": {"y": "yes"}, "B": {"t": "on"}})
    model = (
        model.without_variable("C").with_variable("C", [0.3, 0.7], states=["c1", "c2"]).with_link("C", "Ay")
    )
    notices = pickle.loads(pickle.dumps(model)).save(tmp_path / "g.xdsl")
    root = fromstring(text := (tmp_path / "g.xdsl").read_text())
    assert [node.get("id") for node in root.find("nodes")] == ["C", "Ay", "B", "U", "M"]
    for path in (
        ".//cpt[@id='Ay'][@diagtype='target'][property='me']/state[@id='yes'][@fault='true']",
        ".//deterministic[parents='Ay'][resultingstates='on f']",
        ".//utility[utilities='1 2']",
        ".//evidence[@node='Ay'][@state='yes']",
        ".//submodel/node[@id='Ay'][name='Ay'][position='1 2 30 41']/interior[@color='ff0000']",
        ".//arccomment[@parent='Ay']",
        ".//textbox[caption='Hello']",
    ):
        assert root.find(path) is not None, path
    assert "credit" in text and "See" not in text and "<evidence> of C" in notices[0]
    assert tables(ponder.load(tmp_path / "g.xdsl").spec) == tables(model.spec)


HUGIN = """% credit
net { HR_Desc = "mine"; }
node A { states = ("y" "n"); HR_State_0 = "it is"; ID = "A"; }  % about B
node B { states = ("t" "f"); label = "Bee"; }
potential (A) { data = (0.2 0.8); experience = 10; }
potential (B | A) { model_nodes = (); model_data = (if (A == "y", "t", "f")); data = ((1 0) (0 1)); }"""


def test_an_edited_hugin_file_keeps_the_rest(tmp_path):
    model = Model.from_bytes(HUGIN.encode()).renamed("A", "Ay").with_table("Ay", [0.5, 0.5])
    assert model.save(tmp_path / "h.net") == []
    text = (tmp_path / "h.net").read_text()
    for kept in (
        "% credit",
        "% about B",
        '"mine"',
        '"it is"',
        'ID = "Ay"',
        "experience = 10",
        'if (Ay == "y"',
    ):
        assert kept in text
    assert tables(ponder.load(tmp_path / "h.net").spec) == tables(model.spec)
    (notice,) = model.with_table("B", [[0.5, 0.5], [0, 1]]).save(tmp_path / "h.net")
    assert "model_data of B" in notice and "model_" not in (tmp_path / "h.net").read_text()


def test_a_missing_table_can_be_set():
    model = Model.from_bytes(b"bnet n { node A { states = (y, n); }; node B { states = (y, n); }; };")
    with pytest.raises(ModelError, match="C has no table"):
        model.with_link("A", "B").with_table("A", [0.5, 0.5]).renamed("B", "C").marginals()
    assert model.without_variable("B").with_table("A", [0.5, 0.5]).ask("P(A = y)").value == 0.5


def test_diff():
    edited = PLANT.with_table("mud", [[0.2, 0.8], [0, 1]]).with_link("a", "mud").without_variable("mood")
    found = PLANT.diff(edited.with_variable("t ~ normal(0, 1)"))
    assert (found.added_variables, found.removed_variables) == (["t"], ["mood"])
    assert (found.added_links, found.removed_links) == ([("a", "mud")], [("sky", "mood")])
    assert found.tables == [("mud", 3, 6, "P(mud = deep | sky = rain, a = 1)", 0.5, 0.2)]
    ((question, *numbers, _),) = PLANT.diff(edited, "rain").answers
    assert question == "P(mud = deep)" and numbers == pytest.approx([0.5, 0.2])


def test_diff_ignores_order_and_format_but_not_small_numbers():
    garden = ponder.load(SAMPLES / "garden.bif")
    assert not garden.diff(Model.from_tables([garden.table(name)[::-1] for name in garden.variables])).tables
    assert not garden.diff(Model.from_bytes(garden.to_text("xdsl").encode()))
    a, b = (
        ponder.parse(f"f ~ chance({p})\nt ~ normal({p}, 1)\nmaximize {p} * t") for p in ("1e-20", "2e-20")
    )
    found = a.diff(b)
    assert found.tables[0][-2:] == (1e-20, 2e-20)
    assert [change.what for change in found.other] == ["distribution of t", "utilities"]
    assert json.loads(json.dumps(found.to_json()))["tables"][0]["entry"] == "P(f)"
