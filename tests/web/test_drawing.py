"""`ponder draw`, `Model.draw` and the displays of a notebook."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

import ponder
from ponder import limits
from ponder.render.networks.readings import percent

HOSTILE = '`<script>&"` ~ choice({"</text><img>": 0.25, "]]>": 0.75})'


def shapes(svg):
    return {g.get("data-name"): g for g in ElementTree.fromstring(svg).iter() if g.get("data-name")}


def words(shape):
    return [element.text for element in shape.iter() if element.tag.endswith("text")]


def widths(shape, kind):
    return [float(element.get("width")) for element in shape.iter() if element.get("class") == kind]


def test_bars_are_as_long_as_the_posterior(run_ponder):
    drawn = shapes(run_ponder("draw", "dentist", "--given", "toothache").out)
    assert words(drawn["cavity"]) == ["cavity", "true", "60.0%", "false", "40.0%"]
    room = widths(drawn["cavity"], "track")[0]
    assert widths(drawn["cavity"], "bar") == pytest.approx([0.6 * room, 0.4 * room], abs=0.01)


@pytest.mark.parametrize("name", ponder.examples.names())
def test_every_example_draws_in_a_notebook(name):
    assert len(ElementTree.fromstring(ponder.load(name)._repr_svg_())) > 1


def test_a_png_has_the_size_that_its_scale_asks_for(run_ponder, tmp_path):
    assert run_ponder("draw", "asia", "-o", tmp_path / "asia.PNG", "--scale", 3).status == 0
    data = (tmp_path / "asia.PNG").read_bytes()
    assert data[1:4] == b"PNG" and int.from_bytes(data[16:20]) == 3 * ponder.load("asia").draw().size[0]


def test_a_grid_is_a_board_with_its_first_row_at_the_bottom():
    drawn = shapes(ponder.load("wumpus").draw("not breeze[1,1], breeze[1,2], breeze[2,1]").svg)
    assert [words(drawn[f"pit[{cell}]"]) for cell in ("1,1", "1,3", "2,2")] == [["no"], ["31%"], ["86%"]]
    x, y = {}, {}
    for cell in ("1,1", "2,1", "1,2"):
        x[cell], y[cell] = map(float, drawn[f"pit[{cell}]"].get("transform")[10:-1].split())
    assert x["1,1"] == x["1,2"] < x["2,1"] and y["1,2"] < y["1,1"] == y["2,1"]


def test_a_total_over_a_board_marks_no_cell_as_observed():
    observed = ponder.load("minesweeper").readings().observed
    assert "mine[1,1]" in observed and "mine[5,5]" not in observed


def test_a_question_fades_what_its_derivation_ignores():
    svg = ponder.load("asia").draw(question="P(lung | smoke)").svg
    assert set(shapes(svg)) - {name for name, g in shapes(svg).items() if g.get("opacity")} == {
        "lung",
        "smoke",
    }


def test_a_histogram_is_called_an_estimate():
    svg = ponder.load("temperature").draw().svg
    assert words(shapes(svg)["temp"])[1].startswith("mean ≈ 22,") and "estimates from" in svg


def test_impossible_evidence_is_refused_where_there_are_only_histograms():
    with pytest.raises(ponder.ImpossibleEvidence):
        ponder.parse("x ~ uniform(0, 1)").draw("x > 2")


def test_names_stay_text():
    model = ponder.parse(HOSTILE)
    for svg in (model.draw().svg, model.marginals()._repr_svg_(), model.posterior('<script>&"')._repr_svg_()):
        (shape,) = shapes(svg).values()
        assert words(shape)[1:] == ["</text><img>", "25.0%", "]]>", "75.0%"]


def test_only_the_certain_and_the_impossible_read_so():
    assert list(map(percent, (0, 1e-300, 0.5, 1 - 1e-12, 1))) == ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]


def test_a_model_too_large_to_draw_is_refused_and_a_notebook_shows_its_name():
    model = ponder.parse(f"x[i] ~ chance(0.5) for i in 0..{limits.MAX_DRAWN_NODES}")
    with pytest.raises(ponder.TooLarge, match="too many to draw"):
        model.draw()
    assert model._repr_svg_() is None


@pytest.mark.parametrize(
    "options, reason",
    [
        (["-o", "asia.pdf"], ".svg or .png"),
        (["--heat"], "pond"),
        (["--method", "bayes"], "no question"),
        (["-o", "asia.png", "--scale", "0"], "above 0"),
        (["--given", "tub, not either"], "impossible"),
    ],
)
def test_draw_refuses_in_words(run_ponder, options, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run_ponder("draw", "asia", *options)
    assert outcome.status == 2 and reason in outcome.err and not list(tmp_path.iterdir())


def test_asking_loads_nothing_that_draws():
    program = "import ponder, sys; ponder.load('die').ask('odd'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert (
        "ponder.api.model" in loaded
        and "render.networks" not in loaded
        and "documents.pictures" not in loaded
    )


@pytest.mark.parametrize("drawn", ["chance(2 * x)", "normal(0, x - 0.5)"])
def test_an_invalid_parameter_is_an_error_in_a_drawing(run_ponder, tmp_path, drawn):
    (path := tmp_path / "model.prob").write_text(f"x ~ uniform(0, 1)\ny ~ {drawn}")
    outcome = run_ponder("draw", path)
    assert outcome.status == 2 and "cannot have" in outcome.err and not outcome.out
