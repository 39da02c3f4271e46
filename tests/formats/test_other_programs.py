"""Files as other programs write them, and what those programs need of ours."""

import re
from xml.etree.ElementTree import fromstring

import pytest

import ponder
from ponder import Model, ModelError

SOIL = {
    "bif": """network unknown { }
        variable Soil type { type discrete [ 2 ] { clay, sand }; }
        variable Soil { type discrete [ 1 ] { any }; }
        variable Wilt { type discrete [ 2 ] { no, yes }; }
        probability ( Soil type ) { table 0.5, 0.5; } probability ( Soil ) { table 1; }
        probability ( Wilt | Soil, Soil type ) { (any, clay) 0.5, 0.5; (any, sand) 1.0, 0.0; }""",
    "net": """net { } node Soil type { states = ("clay" "sand"); } node Soil { states = ("any"); }
        node Wilt { states = ("no" "yes"); } potential ( Soil type ) { data = (0.5 0.5); }
        potential ( Soil ) { data = (1); }
        potential ( Wilt | Soil Soil type ) { data = (((0.5 0.5)(1 0))); }""",
    "dsc": """belief network "unknown" node Soil type { type : discrete [ 2 ] = { "clay", "sand" }; }
        node Wilt { type : discrete [ 2 ] = { "no", "yes" }; } probability ( Soil type ) { 0.5, 0.5; }
        probability ( Wilt | Soil type ) { (0) : 0.5, 0.5; (1) : 1.0, 0.0; }""",
}
NODES = 'node Frost { states = ("yes" "no"); } node Wilt { states = ("yes" "no"); }'
POTENTIALS = (
    "potential (Frost) { data = (0.2 0.8); } potential (Wilt | Frost) { data = ((0.7 0.3) (0.1 0.9)); }"
)
UNFILLED = """bnet garden { node Frost { states = (yes, no); parents = (); };
    node Wilt { states = (yes, no); parents = (Frost); probs = ((0.7, 0.3), (0.1, 0.9)); }; };"""


def read(text, format):
    return Model.from_bytes(text.encode(), f"model.{format}")


def wilt(model):
    return model.ask("P(Wilt = yes)").value


@pytest.mark.parametrize("format", SOIL)
def test_names_with_spaces(format):
    model = read(SOIL[format], format)
    assert wilt(model) == 0.25 and model.parents("Wilt")[-1] == "Soil type"
    assert read(model.to_text("net"), "net").variables == model.variables


def test_names_that_can_be_split_in_two_ways_are_refused():
    with pytest.raises(ModelError, match=r"could be \(Soil, Soil type\) or \(Soil, Soil, type\)"):
        read(SOIL["net"].replace("net { }", 'node type { states = ("a"); }'), "net")


@pytest.mark.parametrize(("low", "high"), [("(0, 5]", "(5, 9]"), ("[-inf, 0.5)", "[0.5, 9]")])
def test_intervals_as_bare_states(low, high):
    text = f"""network n {{ }} variable a {{ type discrete [ 2 ] {{ {low}, {high} }}; }}
        variable b {{ type discrete [ 1 ] {{ "very low" }}; }}
        variable Wilt {{ type discrete [ 2 ] {{ yes, no }}; }}
        probability ( a ) {{ table 0.3, 0.7 ; }} probability ( b ) {{ table 1; }}
        probability ( Wilt | a, b ) {{ ( {high}, very low ) 0.2, 0.8; ( {low}, very low ) 0.9, 0.1; }}"""
    model = read(text, "bif")
    assert model.states("a") == (low, high) and wilt(model) == pytest.approx(0.41)


def test_a_class_without_instances():
    text = f"class garden {{ inputs = (); outputs = (Wilt); {NODES} {POTENTIALS} }} % the end"
    saved = read(text, "oobn").to_text("net")
    assert wilt(read(saved, "oobn")) == pytest.approx(0.22)
    assert saved.startswith("class garden") and "outputs = (Wilt);" in saved and "% the end" in saved
    with pytest.raises(ModelError, match="closes the class garden"):
        read(text.replace("} % the end", ""), "oobn")


def test_a_row_that_hugin_left_untouched():
    model = read(NODES + POTENTIALS.replace("0.1 0.9", "1 1"), "net")
    assert wilt(model) == pytest.approx(0.54) and "scaled" in model.spec.notices[0]
    with pytest.raises(ModelError, match=r"sums to 1\.4"):
        read(NODES + POTENTIALS.replace("0.1 0.9", "0.7 0.7"), "net")


def test_netica_classes_and_titles():
    model = read(
        """bnet garden { define node yn { kind = NATURE; states = (yes, no); probs = (0.2, 0.8); };
        define node effect (yn) { parents = (Frost); }; node Frost (yn) { };
        node Wilt (effect) { probs = ((0.7, 0.3), (0.1, 0.9)); };
        node Shade { statetitles = ("Open", "Wooded"); probs = (0.6, 0.4); }; };""",
        "dne",
    )
    assert wilt(model) == pytest.approx(0.22) and model.ask("P(Shade = Wooded)").value == 0.4


@pytest.mark.parametrize(
    ("text", "format"), [(UNFILLED, "dne"), (NODES + POTENTIALS.replace("data = (0.2 0.8);", ""), "net")]
)
def test_only_a_question_needs_the_tables(text, format):
    model = read(text, format)
    assert model.info().arcs == 1 and "Frost" in model.draw().svg
    cases = {"Frost": ["yes", "no", "no", "no"], "Wilt": ["yes", "no", "no", "yes"]}
    for use in (
        lambda: wilt(model),
        model.marginals,
        lambda: model.posterior("Wilt"),
        lambda: model.sample(1),
        lambda: model.score(cases, "Wilt"),
        lambda: model.learn({"Wilt": ["yes"]}, only="Wilt"),
        lambda: model.to_text("bif"),
        lambda: wilt(read(model.to_text("net"), "net")),
    ):
        with pytest.raises(ModelError, match="Frost has no table"):
            use()
    assert model.learn(cases, prior=0).ask("P(Frost)").value == 0.25


def test_pyagrum_edges_are_kept():
    gum = pytest.importorskip("pyagrum")
    assert Model.from_pyagrum(gum.fastBN("depth[0,2,5.5]->newts")).spec["depth"].levels == (0, 2, 5.5)


AWKWARD = """
class ~ choice({"[0,2)": 0.3, "50%": 0.7}) with position: (40.5, 1e12)
`leaf-drop` ~ choice({0: 0.25, 1: 0.75}) with levels: [1, 1e20]
"""


@pytest.mark.parametrize(
    ("format", "wanted"),
    [
        ("net", r'node class_0\n.*"x_0_2_" "x50_".*position = \(40 -1073741824\).*\(1 1e20\)'),
        ("xmlbif", r"position = \(40, 1073741824\)"),
        ("bif", r"variable leaf_drop \{"),
        ("xdsl", r'<state id="x0" />'),
    ],
)
def test_what_stricter_programs_need(format, wanted):
    model = ponder.parse(AWKWARD)
    again = read(text := model.to_text(format), format)
    assert re.search(wanted, text, re.S)
    assert again.variables == model.variables and again.states("class") == model.states("class")
    assert again.spec["class"].position == (40.5, 1e12)


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        (
            "xdsl/genie_hepar2.xdsl",
            ["diagnostic roles (70)", "fault states (11)", "states (162)", "text boxes"],
        ),
        ("net/agrum_with_experience.net", ["experience", "comments", "attributes"]),
        ("dne/id_car_buyer.dne", ["comments"]),
    ],
)
def test_a_conversion_says_what_it_leaves_behind(shared, tmp_path, name, lost):
    (notice,) = ponder.load(shared / "formats" / name).save(tmp_path / "model.prob")
    assert all(words in notice for words in lost)


def test_a_text_says_what_a_network_format_leaves_behind(tmp_path):
    model = ponder.parse("p := 0.1  # a guess\na ~ chance(p)\nb ~ chance(p if a else 0)")
    assert model.save(tmp_path / "m.bif") == [
        "left behind from the original: comments, formulas, constants (p)"
    ]
    assert model.save(tmp_path / "m.prob") == []
    assert "comments" in ponder.parse(model.to_text(), p=0.2).save(tmp_path / "m.prob")[0]


def test_a_label_that_bnlearn_would_take_for_a_node():
    text = ponder.parse('size ~ chance(0.5) with label: "Lymph node size"').to_text("net")
    assert text.count("node size") == 1 and read(text, "net").spec["size"].label == "Lymph node size"


def test_a_genie_file_is_saved_as_it_was(shared):
    def content(data):
        return [(e.tag, e.attrib, (e.text or "").split()) for e in fromstring(data).iter()]

    for name in ("genie_hepar2", "id_mau_course", "noisymax_cancer", "asia_deterministic", "id_pinball"):
        path = shared / f"formats/xdsl/{name}.xdsl"
        assert content(ponder.load(path).to_text("xdsl")) == content(path.read_bytes())


def test_a_hugin_file_keeps_every_attribute_and_comment(shared):
    def words(text):
        return set(re.findall(r"%[^\r\n]*\S|\w+(?=\s*=)|\"[^\"\n]+\"", text))

    for name in ("hugin_chest_clinic", "samiam_credit", "agrum_with_experience", "id_car_buyer"):
        path = shared / f"formats/net/{name}.net"
        assert words(path.read_text()) - words(ponder.load(path).to_text("net")) == set()
