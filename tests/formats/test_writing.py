import gzip
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ponder
from ponder import formats
from ponder.core.model import NoisyMax, Spec, Table, Variable
from ponder.errors import ModelError
from tests.formats.comparing import SAMPLES, extras, sample, saved_and_read, tables

every_format = pytest.mark.parametrize("format", formats.writable())
network_formats = pytest.mark.parametrize("format", formats.writable()[1:])

TRICKY = [
    "true",
    "1",
    "1.50",
    "not",
    "table",
    "a b",
    " a",
    "",
    "x[1]",
    "a,b",
    '"',
    "\\",
    "%",
    "//",
    "<&>",
    "`",
    "#",
]
texts = st.sampled_from(TRICKY) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=5
)
floats = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def networks(draw):
    names = draw(st.lists(texts.filter(bool), min_size=1, max_size=4, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    variables = []
    for name in names:
        states = tuple(draw(st.lists(texts, min_size=1, max_size=3, unique=True)))
        parents = [variables[index] for index in rng.permutation(len(variables)) if rng.random() < 0.6]
        weights = rng.random([*(len(parent.states) for parent in parents), len(states)]) ** draw(
            st.sampled_from([1, 60])
        )
        cpd = Table(tuple(parent.name for parent in parents), weights / weights.sum(axis=-1, keepdims=True))
        levels = draw(st.none() | st.tuples(*[floats] * len(states)))
        label = draw(texts.filter(lambda text, name=name: text != name))
        variables.append(
            Variable(name, states, cpd, levels=levels, label=label, position=draw(st.tuples(floats, floats)))
        )
    findings = {variable.name: variable.states[-1] for variable in variables[: draw(st.integers(0, 1))]}
    return Spec(tuple(draw(st.permutations(variables))), saved_findings=findings, name="my model")


@every_format
@settings(max_examples=40, deadline=None)
@given(spec=networks())
def test_a_round_trip_keeps_every_name_and_bit(format, spec):
    again = saved_and_read(spec, format)
    assert (tables(again), extras(again)) == (tables(spec), extras(spec))
    assert [v.position for v in again.variables] == [v.position for v in spec.variables]
    assert [v.cpd.weights.tolist() for v in again.variables] == [
        v.cpd.weights.tolist() for v in spec.variables
    ]


@every_format
def test_the_model_keeps_its_name(format):
    assert saved_and_read(replace(sample("garden.bif"), name="My <garden>"), format).name == "My <garden>"


@every_format
def test_counts_come_back_as_the_same_probabilities(format):
    spec = Spec((Variable("X", tuple("abcdefg"), Table((), np.array([1.0, 2, 3, 5, 7, 11, 14]))),))
    assert tables(saved_and_read(spec, format)) == tables(spec)


@pytest.mark.parametrize("format", ["prob", "xmlbif", "net", "xdsl"])
def test_decisions_and_utilities(format):
    spec = sample("clinic.xdsl")
    again = saved_and_read(spec, format)
    assert tables(again) == tables(spec)
    assert isinstance(again["Pain"].cpd, NoisyMax) == (format in ("prob", "xdsl"))


@pytest.mark.parametrize("format", ["prob", "uai"])
def test_undirected_models(format):
    spec = formats.read_bytes(b"MARKOV 3 2 1 3 3 2 2 0 0 1 0  6 1 2 3e-300 0 5 6e300  1 7  2 0.1 0.2")
    assert tables(saved_and_read(spec, format)) == tables(spec)


@pytest.mark.parametrize("name", ["exam.dne", "dentist.csv"])
def test_the_language_holds_what_no_network_format_does(name):
    assert tables(saved_and_read(sample(name), "prob")) == tables(sample(name))


def round_trip(model, format, folder):
    model.save(folder / f"saved.{format}")
    return ponder.load(folder / f"saved.{format}")


@every_format
def test_trap_08_a_numeric_state_is_no_index(format, tmp_path):
    model = ponder.parse("N ~ choice({1: 1/2, 2: 1/3, 3: 1/6})\nY ~ chance({1: 0.1, 2: 0.4, 3: 0.8}[N])")
    assert round_trip(model, format, tmp_path).ask("P(Y | N = 1)").value == pytest.approx(0.1)


@every_format
def test_trap_10_awkward_names(format, tmp_path):
    states = {"very low": 1 / 6, ">=7.5": 1 / 3, "n/a": 1 / 4, "élevé": 1 / 4}
    model = round_trip(ponder.Model.from_tables({"2nd reading": states}), format, tmp_path)
    assert list(model.posterior("2nd reading")) == list(states)
    assert model.ask('P(`2nd reading` != "n/a")').value == pytest.approx(0.75)


@every_format
def test_trap_11_small_probabilities(format, tmp_path):
    model = round_trip(ponder.parse("F ~ chance(3e-7)\nL ~ chance(1/2 if F else 1e-7)"), format, tmp_path)
    assert str(model.ask("P(F | L)", exact=True).fraction) == "15000000/24999997"


def noisy_or(count):
    causes = [Variable(f"c{n}", ("yes", "no"), Table((), np.array([0.1, 0.9]))) for n in range(count)]
    effects = (np.array([[0.5, 0.5], [0, 1]]),) * count
    cpd = NoisyMax(tuple(cause.name for cause in causes), effects, np.array([0.0, 1]))
    return ponder.Model(Spec((*causes, Variable("effect", ("yes", "no"), cpd))))


@pytest.mark.parametrize("format", ["prob", "xdsl"])
def test_trap_17_forty_causes_stay_factored(format, tmp_path):
    model = round_trip(noisy_or(40), format, tmp_path)
    assert model.ask("P(c0 | effect)").value == pytest.approx(0.106985086468, abs=1e-12)


DICE = """
die[i] ~ uniform(1..6) for i in 1..2
total := die[1] + die[2]
rain, wet ~ table({(true, true): 0.3, (false, true): 0.1, (false, false): 0.6})
lucky ~ chance(0.9 if total >= 10 and wet else 1/3)
"""


@network_formats
def test_definitions_and_joint_tables_are_tabulated(format, tmp_path):
    model = ponder.parse(DICE)
    again = round_trip(model, format, tmp_path)
    for question in ["P(lucky)", "P(rain, total = 11 | lucky)", "P(`die[1]` > 4 | lucky, not rain)"]:
        assert again.ask(question).value == pytest.approx(model.ask(question).value, abs=1e-14)
    assert list(again.marginals()) == list(model.marginals())


@pytest.mark.parametrize("format", ["xmlbif", "net", "xdsl"])
def test_a_utility_formula_is_tabulated(format):
    spec = ponder.parse(
        "choose leave in {25, 90}\nlate ~ chance(0.5)\nmaximize (0 if late else 1000) - leave"
    ).spec
    (utility,) = saved_and_read(spec, format).utilities
    assert (utility.parents, utility.values.tolist()) == (("late", "leave"), [[-25, -90], [975, 910]])


def test_a_model_from_text_is_saved_as_that_text():
    assert formats.to_text(ponder.parse(DICE).spec, "prob") == DICE


@pytest.mark.parametrize("name", [n for n in ponder.examples.names() if not ponder.load(n).spec.process])
def test_a_model_without_its_text_is_written_out(name):
    model = ponder.load(name)
    again = ponder.parse(formats.to_text(model.spec.edited(), "prob"))
    assert [(v.name, v.kind, v.parents) for v in again.spec.variables] == [
        (v.name, v.kind, v.parents) for v in model.spec.variables
    ]
    assert list(map(str, again.spec.observations)) == list(map(str, model.spec.observations))


@pytest.mark.parametrize(
    ("make", "format", "message"),
    [
        (lambda: ponder.load(SAMPLES / "clinic.xdsl"), "bif", "BIF cannot hold the decision Treat"),
        (lambda: ponder.load(SAMPLES / "clinic.xdsl"), "uai", "the utility Fee"),
        (lambda: ponder.load(SAMPLES / "exam.dne"), "xdsl", "the utility Joy forbids"),
        (lambda: ponder.parse("temp ~ uniform(18, 26)"), "net", "temp, which is continuous"),
        (lambda: ponder.parse("calls ~ poisson(3)"), "uai", "calls, which has too many values"),
        (lambda: ponder.parse("a ~ chance(0.5)\nobserve a"), "xmlbif", "observation 'a'"),
        (lambda: ponder.parse("a ~ chance(1e-400)"), "bif", "a number of a"),
        (
            lambda: ponder.Model(formats.read_bytes(b"MARKOV 1 2 1 1 0 2 1 3")),
            "bif",
            "x0, which has no conditional",
        ),
        (lambda: noisy_or(40), "net", "effect: as a full table"),
        (lambda: noisy_or(2), "dne", "does not write"),
        (lambda: noisy_or(2), "model", "does not say which format"),
    ],
)
def test_what_a_format_cannot_hold_is_named_and_nothing_is_written(make, format, message, tmp_path):
    target = tmp_path / f"kept.{format}"
    target.write_text("earlier work")
    with pytest.raises(ModelError, match=message):
        make().save(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier work"]


def test_saved_findings_hold_when_asked_for():
    model = ponder.load(SAMPLES / "garden.dne")
    assert model.ask("P(Rain)").value == pytest.approx(0.25)
    posterior = 0.25 * 0.788 / (0.25 * 0.788 + 0.75 * 0.325)
    assert model.ask("P(Rain)", given=model.saved_findings).value == pytest.approx(posterior)
    assert model.with_saved_findings().ask("P(Rain)").value == pytest.approx(posterior)


def test_making_saved_findings_hold_keeps_the_text():
    text = "# Damp.\np := 0.2\nrain ~ chance(p) with finding: true\nwet ~ chance(0.9 if rain else 0.1)\n"
    model = ponder.parse(text).with_saved_findings()
    assert model.to_text().startswith(text)
    assert (
        model.ask("P(wet)").value == ponder.parse(model.to_text()).ask("P(wet)").value == pytest.approx(0.9)
    )


def test_convert(run_ponder, tmp_path):
    target = tmp_path / "GARDEN.UAI.gz"
    result = run_ponder("convert", str(SAMPLES / "garden.bif"), str(target))
    assert (result.status, result.out) == (0, "")
    assert "UAI has no names" in result.err
    assert gzip.decompress(target.read_bytes()).startswith(b"BAYES\n3\n2 3 2\n")
    assert run_ponder("convert", str(target), "-", "--format", "bif").out.startswith("network garden {")
    assert run_ponder("convert", str(target), "-").status == 2


def test_a_pond_is_saved_with_its_rock_once_and_by_name(tmp_path):
    (tmp_path / "shape.svg").write_text('<svg><path d="M0 0H4V1H1V3H0Z"/></svg>')
    ponder.load(tmp_path / "shape.svg").save(tmp_path / "pond.prob")
    assert (tmp_path / "pond.prob").read_text().count("polygon") == 1
    assert ponder.load(tmp_path / "pond.prob").ask("P(blue in rock)").value == 1
