import gzip
import sys
from itertools import permutations
from types import ModuleType

import numpy as np
import pytest

import ponder
from ponder import formats
from ponder.core.model import Choice, Free, NoisyMax
from ponder.errors import ModelError
from ponder.formats.registry import FORMATS, FileFormat
from tests.formats.comparing import SAMPLES, WET, edited, sample, tables

GARDENS = sorted(path.name for path in SAMPLES.glob("garden*"))
EVERY_SAMPLE = sorted(path.name for path in SAMPLES.iterdir())


@pytest.mark.parametrize("name", GARDENS)
def test_every_dialect_gives_the_same_network(name):
    spec = sample(name)
    assert [(v.name, v.states, v.parents, v.cpd.weights.tolist()) for v in spec.variables] == [
        ("Rain", ("yes", "no"), (), [0.25, 0.75]),
        ("Hose", ("off", "low", "high"), (), [0.5, 0.3, 0.2]),
        ("Wet", ("yes", "no"), ("Rain", "Hose"), WET),
    ]
    assert (spec.name, spec["Rain"].position) == ("garden", (10, 20))


@pytest.mark.parametrize("name", ["garden.net", "garden.xdsl", "garden.dne", "garden.dsc"])
def test_display_names_are_kept(name):
    assert sample(name)["Rain"].label == "Rain overnight"


@pytest.mark.parametrize("name", ["garden.net", "garden.dne"])
def test_levels_are_kept(name):
    assert sample(name)["Hose"].levels == (0, 1, 2.5)


@pytest.mark.parametrize("name", EVERY_SAMPLE)
@pytest.mark.parametrize("called", ["", "MODEL.BIF", "model.xml", "model.prob", "model.dnet.txt"])
def test_content_decides_the_format(name, called):
    assert tables(formats.read_bytes((SAMPLES / name).read_bytes(), called)) == tables(sample(name))


@pytest.mark.parametrize("name", EVERY_SAMPLE)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"\n \n{text}\n\n".encode(),
    ],
    ids=["gzip", "windows", "old-mac", "utf-16", "blank-lines"],
)
def test_ways_of_saving_change_nothing(name, save):
    assert tables(formats.read_bytes(save((SAMPLES / name).read_text()), name)) == tables(sample(name))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["garden.bif", "garden.net", "garden.xdsl"])
def test_accents_survive(name, encoding):
    text = (SAMPLES / name).read_text().replace("high", "élevé").replace("ISO-8859-1", encoding)
    assert formats.read_bytes(text.encode(encoding))["Hose"].states[2] == "élevé"


def test_trap_06_rows_are_read_by_label_in_any_order():
    rows = ["(t, t) 0.9, 0.1;", "(t, f) 0.6, 0.4;", "(f, t) 0.2, 0.8;", "(f, f) 0.05, 0.95;"]
    head = "".join(f"variable {name} {{ type discrete [2] {{t, f}}; }}" for name in "ABY")
    head += "probability (A) { table 0.25, 0.75; } probability (B) { table 2, 1; }"
    for order in permutations(rows):
        spec = formats.read_bytes(f"{head} probability (Y | A, B) {{ {' '.join(order)} }}".encode())
        a, b, y = (variable.cpd.probabilities for variable in spec.variables)
        assert a @ y[..., 0] @ b == pytest.approx(5 / 16)


def test_a_default_row_fills_the_rest():
    spec = edited("garden.bif", "(no, off) 0.05, 0.95;", "default 0.05, 0.95;")
    assert spec["Wet"].cpd.weights.tolist() == WET
    spec = edited("garden.dsc", "(1, 0) :", "default :")
    assert spec["Wet"].cpd.weights.tolist() == WET


def test_keys_may_be_spaced_and_quoted_in_any_way():
    assert edited("garden.bif", "(no, low)", '( "no"   low )')["Wet"].cpd.weights.tolist() == WET


def test_bare_states_need_not_be_identifiers():
    spec = edited("garden_javabayes.bif", '"off" "low" "high"', "Asy/Patch, _35_45], 0")
    assert spec["Hose"].states == ("Asy/Patch", "_35_45]", "0")


@pytest.mark.parametrize("default", ["(no, off)", "default"])
def test_bare_states_may_hold_spaces_where_the_count_shows_it(default):
    text = (SAMPLES / "garden.bif").read_text().replace("high", "very high").replace("(no, off)", default)
    spec = formats.read_bytes(text.encode())
    assert (spec["Hose"].states[2], spec["Wet"].cpd.weights.tolist()) == ("very high", WET)


def test_a_finding_saved_by_javabayes():
    assert edited("garden_javabayes.bif", "position = (10, 20)", "observed no").saved_findings == {
        "Rain": "no"
    }


def test_a_wrong_count_of_states_is_reported():
    assert "Hose declares 2 states, but lists 3" in edited("garden.bif", "[ 3 ]", "[ 2 ]").notices


@pytest.mark.parametrize("row", ["10 30", "25.0 75.0", "24.99 74.97"])
def test_counts_and_percentages_are_scaled_with_a_notice(row):
    spec = edited("garden.net", "0.25 0.75", row)
    assert spec["Rain"].cpd.probabilities == pytest.approx([0.25, 0.75])
    assert "Rain" in spec.notices[0]


def test_trap_12_a_rounded_row_passes_without_a_notice():
    states = ", ".join("abcdefghij")
    text = f"variable X {{ type discrete [10] {{{states}}}; }} probability (X) {{ table {'0.1 ' * 10}; }}"
    assert formats.read_bytes(text.encode()).notices == ()
    assert edited("garden.bif", "0.25, 0.75", "0.25, 0.749").notices == ()


def test_saved_findings_are_reported_and_not_applied():
    spec = sample("garden.dne")
    assert (spec.saved_findings, spec.observations) == ({"Wet": "yes"}, ())
    assert "Wet = yes" in spec.notices[0]


def test_hugin_states_without_labels():
    def states(declaration):
        return edited(
            "garden.net", '("off" "low" "high"); subtype = number; state_values = (0 1 2.5)', declaration
        )["Hose"].states

    assert states('("" "" ""); subtype = number; state_values = (0 1 2.5)') == ("0", "1", "2.5")
    assert states('("" "" ""); subtype = interval; state_values = (0 1 5 inf)') == (
        "0 - 1",
        "1 - 5",
        "5 - inf",
    )


def test_noisy_max_rows_follow_the_strengths():
    cpd = sample("clinic.xdsl")["Pain"].cpd
    assert isinstance(cpd, NoisyMax)
    assert cpd.effects[0].tolist() == [[0, 0, 1], [0.1, 0.2, 0.7], [0.5, 0.3, 0.2]]
    assert cpd.expanded()[2] == pytest.approx([0.5, 0.32, 0.18])


def test_deterministic_decision_and_weighted_utility_nodes():
    spec = sample("clinic.xdsl")
    assert spec["AtRisk"].cpd.weights.tolist() == [[0, 1], [0, 1], [1, 0]]
    assert spec["Treat"].cpd == Choice(("Pain",))
    assert tables(spec)[1] == [
        ("Fee", ("Treat",), [-15, 0]),
        ("Health", ("AtRisk", "Treat"), [[80, 0], [100, 120]]),
    ]


def test_netica_function_tables():
    spec = sample("exam.dne")
    assert spec["Effort"].cpd == Choice()
    assert (spec["Score"].states, spec["Score"].levels) == (("#0", "#1", "#2"), (0, 50, 80, np.inf))
    assert spec["Score"].cpd.weights.tolist() == [[0, 1, 0], [0, 0, 1]]
    assert spec["Passed"].cpd.weights.tolist() == [[0, 1], [1, 0], [1, 0]]
    assert spec.utilities[0].values.tolist() == [[20, 15], [-5, -np.inf]]


def test_netica_rows_that_are_never_reached():
    spec = edited("garden.dne", "(0.8, 0.2)", "(@imposs, @imposs)")
    assert spec["Wet"].cpd.weights[0, 1].tolist() == [0.5, 0.5]
    assert "@imposs" in spec.notices[0]


def test_a_netica_constant_that_is_a_parent_has_its_value():
    spec = edited("garden.dne", "kind = NATURE; discrete = TRUE;", "kind = CONSTANT; evidence = no;")
    assert spec["Rain"].cpd.weights.tolist() == [0, 1]


def test_uai_tables_belong_to_scopes_not_to_variables():
    spec = sample("numbered.uai")
    assert (spec["x2"].parents, spec["x2"].states, spec["x2"].cpd.weights.tolist()) == (
        ("x0", "x1"),
        ("0", "1"),
        WET,
    )


@pytest.mark.parametrize(
    ("old", "new"), [("BAYES", "MARKOV"), ("0.25 0.75", "0.25 0.7501"), ("1 0\n", "1 2\n")]
)
def test_uai_tables_that_are_no_network_stay_factors(old, new):
    spec = edited("numbered.uai", old, new)
    assert all(variable.cpd == Free() for variable in spec.variables)
    assert spec.potentials[0].weights.tolist() == WET
    assert bool(spec.notices) == (new != "MARKOV")


def test_uai_with_the_child_slowest():
    text = b"BAYES\n2\n2 2\n2\n1 0\n2 0 1\n\n2\n0.3 0.7\n4\n0.9 0.2 0.1 0.8"
    spec = formats.read_bytes(text)
    assert spec["x1"].cpd.weights.tolist() == [[0.9, 0.1], [0.2, 0.8]] and "pgmpy" in spec.notices[0]
    assert formats.read_bytes(text, order="standard").potentials[1].weights.tolist() == [
        [0.9, 0.2],
        [0.1, 0.8],
    ]
    with pytest.raises(ModelError, match="no order sideways"):
        formats.read_bytes(text, order="sideways")


def test_uai_that_is_a_network_in_either_order():
    text = b"BAYES 2 3 3 2 1 0 2 0 1 3 0.2 0.3 0.5 9 0 1 0 0 0 1 1 0 0"
    spec = formats.read_bytes(text)
    assert spec["x1"].cpd.weights[0].tolist() == [0, 1, 0] and "order=pgmpy" in spec.notices[0]
    assert formats.read_bytes(text, order="pgmpy")["x1"].cpd.weights[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        (
            'node A {{ states = ("y" "n"); }} potential (A) {{ model_data = ({}); data = (0.5 0.5); }}',
            "Distribution(0.9, 0.1)",
        ),
        (
            'bnet n {{ node A {{ states = (y, n); probs = (0.5, 0.5); equation = "{}"; }}; }};',
            "p (A | ) = BernoulliDist(A, 0.9)",
        ),
    ],
    ids=["net", "dne"],
)
def test_an_expression_beside_a_table_is_reported(text, expression):
    assert formats.read_bytes(text.format("").encode()).notices == ()
    (notice,) = formats.read_bytes(text.format(expression).encode()).notices
    assert "not the expression beside it, for A" in notice


def test_errors_name_the_file(tmp_path):
    (tmp_path / "empty.bif").touch()
    with pytest.raises(ModelError, match=r"empty\.bif: the file is empty"):
        formats.read(tmp_path / "empty.bif")


@pytest.mark.parametrize(
    ("declared", "saved"), [("windows-1251", "cp1251"), ("ISO-8859-1", "utf-8-sig"), ("UTF-8", "utf-16")]
)
def test_xml_is_in_its_declared_encoding_unless_an_editor_marked_another(declared, saved):
    text = (SAMPLES / "garden.xdsl").read_text().replace("high", "много").replace("ISO-8859-1", declared)
    assert formats.read_bytes(f"\n{text}".encode(saved))["Hose"].states[2] == "много"


def test_a_format_is_one_module_and_one_registration(monkeypatch, tmp_path, run_ponder):
    module = ModuleType("ponder.formats.coins")
    module.read = lambda file: ponder.parse(f"heads ~ chance({file.text.split()[1]})", file.stem).spec
    module.write = lambda spec, notices: f"COIN {ponder.Model(spec).ask('heads').value}"
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(FORMATS, "coin", FileFormat("coins", ".coin", r"COIN\s", writable=True))
    (tmp_path / "unnamed").write_text("COIN 1/4")
    assert run_ponder("convert", tmp_path / "unnamed", tmp_path / "m.coin").status == 0
    assert (tmp_path / "m.coin").read_text() == "COIN 0.25"
    assert ponder.Model.from_bytes(b"COIN 0.5").to_text("coin") == "COIN 0.5"
