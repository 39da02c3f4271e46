"""pyAgrum and pgmpy read Ponder's files, and Ponder takes their models."""

import numpy as np
import pytest

import ponder
from ponder import Model, ModelError
from tests.formats.comparing import SAMPLES, WET, sample, tables

WET_GIVEN_LOW = 0.25 * 0.8 + 0.75 * 0.4


@pytest.fixture
def gum():
    return pytest.importorskip("pyagrum")


@pytest.fixture
def pgmpy():
    for part in ("readwrite", "factors.discrete", "models"):
        pytest.importorskip(f"pgmpy.{part}")
    return pytest.importorskip("pgmpy")


def saved(folder, extension, name="garden.dne"):
    path = folder / f"garden.{extension}"
    ponder.load(SAMPLES / name).save(path)
    return str(path)


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
def test_pyagrum_reads_our_files(gum, extension, tmp_path):
    """Not XDSL or UAI, in which pyAgrum reverses the parents whoever wrote the file."""
    network = gum.loadBN(saved(tmp_path, extension))
    assert gum.getPosterior(network, target="Wet", evs={"Hose": "low"})[0] == pytest.approx(WET_GIVEN_LOW)
    assert gum.getPosterior(network, target="Rain", evs={"Wet": "yes"})[0] == pytest.approx(0.197 / 0.44075)


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_we_read_pyagrums_files(gum, extension, tmp_path):
    gum.saveBN(gum.loadBN(str(SAMPLES / "garden.bif")), str(tmp_path / f"garden.{extension}"))
    model = ponder.load(tmp_path / f"garden.{extension}")
    question = "P(x2 = 0 | x1 = 1)" if extension == "uai" else "P(Wet | Hose = low)"
    assert model.ask(question).value == pytest.approx(WET_GIVEN_LOW)


@pytest.mark.parametrize("digits", [None, 3])
@pytest.mark.parametrize("seed", range(4))
def test_we_read_pgmpys_uai(seed, digits, tmp_path):
    models, readwrite = pytest.importorskip("pgmpy.models"), pytest.importorskip("pgmpy.readwrite")
    network = models.DiscreteBayesianNetwork([("a", "d"), ("b", "d"), ("c", "d"), ("a", "b")])
    network.get_random_cpds(n_states={"a": 2, "b": 3, "c": 3, "d": 4}, inplace=True, seed=seed)
    readwrite.UAIWriter(network, round_values=digits).write(tmp_path / "m.uai")
    found, wanted = ponder.load(tmp_path / "m.uai"), Model.from_pgmpy(network)
    assert list(found.posterior("x1", {"x3": 0, "x2": 1}).values()) == pytest.approx(
        list(wanted.posterior("b", {"d": 0, "c": 1}).values()), abs=0.01 if digits else 1e-9
    )


def test_a_name_that_is_a_keyword_of_bif_is_respelt(gum, tmp_path):
    Model.from_tables({"default": {"table": 0.25, "chair": 0.75}}).save(tmp_path / "loan.bif")
    assert gum.loadBN(str(tmp_path / "loan.bif")).cpt(0).tolist() == [0.25, 0.75]
    assert ponder.load(tmp_path / "loan.bif").posterior("default") == {"table": 0.25, "chair": 0.75}


def test_pyagrum_reads_our_influence_diagram(gum, tmp_path):
    diagram = gum.loadID(saved(tmp_path, "bifxml", "clinic.xdsl"))
    assert diagram.utility("Health")[{"AtRisk": "no", "Treat": "yes"}] == [100]
    assert tables(Model.from_pyagrum(diagram).spec)[1:] == tables(sample("clinic.xdsl"))[1:]
    assert Model.from_pyagrum(diagram).spec["Treat"].parents == ("Pain",)


@pytest.mark.parametrize(
    ("extension", "reader"), [("bif", "BIF"), ("xml", "XMLBIF"), ("net", "NET"), ("xdsl", "XDSL")]
)
def test_pgmpy_reads_our_files(pgmpy, extension, reader, tmp_path):
    network = getattr(pgmpy.readwrite, f"{reader}Reader")(saved(tmp_path, extension)).get_model()
    wet = network.get_cpds("Wet")
    assert [wet.get_value(Wet="yes", Rain="no", Hose=hose) for hose in ("off", "low", "high")] == [
        0.05,
        0.4,
        0.9,
    ]


def test_from_pyagrum_agrees_with_pyagrum(gum):
    gum.initRandom(1)
    network = gum.fastBN("a{x|y|z}->c[4]<-b->d<-c;a->d")
    posterior = Model.from_pyagrum(network).posterior("a", given={"d": "1"})
    assert list(posterior) == ["x", "y", "z"]
    assert list(posterior.values()) == pytest.approx(
        gum.getPosterior(network, target="a", evs={"d": "1"}).tolist()
    )


def test_from_pyagrum_takes_gates_and_undirected_models(gum):
    network = gum.fastBN("a;b")
    network.addOR(gum.LabelizedVariable("either", "", 2))
    network.addArcs([("a", "either"), ("b", "either")])
    assert Model.from_pyagrum(network).spec["either"].cpd.weights[..., 1].tolist() == [[0, 1], [1, 1]]
    network.addNoisyOR(gum.LabelizedVariable("noisy", "", 2), 0.1)
    network.addWeightedArc("a", "noisy", 0.5)
    assert Model.from_pyagrum(network).spec["noisy"].cpd.weights[..., 1] == pytest.approx([0.1, 0.5])
    field = gum.fastMRF("a[3]--b;b--c[4]")
    inference = gum.ShaferShenoyMRFInference(field)
    assert list(Model.from_pyagrum(field).posterior("c").values()) == pytest.approx(
        inference.posterior("c").tolist()
    )


def test_from_pgmpy_aligns_states_by_name(pgmpy):
    cpd = pgmpy.factors.discrete.TabularCPD
    states = {"Rain": ["yes", "no"], "Hose": ["off", "low", "high"], "Wet": ["yes", "no"]}
    network = pgmpy.models.DiscreteBayesianNetwork([("Rain", "Wet"), ("Hose", "Wet")])
    with pytest.raises(ModelError, match="Rain has no table"):
        Model.from_pgmpy(network)
    dry_first = np.reshape(WET[::-1], (6, 2)).T
    network.add_cpds(
        cpd("Rain", 2, [[0.25], [0.75]], state_names=states),
        cpd("Hose", 3, [[0.5], [0.3], [0.2]], state_names=states),
        cpd("Wet", 2, dry_first, ["Rain", "Hose"], [2, 3], {**states, "Rain": ["no", "yes"]}),
    )
    assert sorted(tables(Model.from_pgmpy(network).spec)[0]) == sorted(tables(sample("garden.bif"))[0])


def test_from_pgmpy_takes_undirected_models(pgmpy):
    network = pgmpy.models.DiscreteMarkovNetwork([("a", "b")])
    network.add_factors(pgmpy.factors.discrete.DiscreteFactor(["a", "b"], [2, 3], [1, 2, 3, 4, 5, 5]))
    assert Model.from_pgmpy(network).posterior("a") == pytest.approx({0: 0.3, 1: 0.7})


@pytest.mark.parametrize("take", [Model.from_pgmpy, Model.from_pyagrum])
def test_something_else_is_refused(take):
    with pytest.raises(ModelError, match="a str is not"):
        take("alarm.bif")
