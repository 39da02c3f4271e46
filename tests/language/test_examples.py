"""The bundled examples give the lecture's numbers."""

from fractions import Fraction as F
from itertools import product
from math import comb

import pytest

import ponder
from ponder import examples

DENTIST = [F(1, 5), F(7, 25), F(2, 5), F(3, 5), F(27, 31)]
ANSWERS = {
    "die": [F(1, 2), F(1, 2), F(2, 3), F(7, 2)],
    "dentist": DENTIST,
    "dentist-table": DENTIST,
    "meningitis": [F(1, 10), F(8, 10_000)],
    "sprinkler": [F("0.9919"), F("0.19099") / F("0.27019"), F(1, 5), F("0.1999") / F("0.9919")],
    "wumpus": [F(9, 29), F(25, 29)],
    "airport": [F(7, 10)],
}


@pytest.mark.parametrize("name", examples.names())
def test_every_example_is_described_and_answers_its_questions(name):
    model = ponder.load(name)
    assert 20 < len(examples.names()[name]) < 120
    assert model.spec.questions
    for question in model.spec.questions:
        assert model.ask(question).kind in ("exact", "numerical")


@pytest.mark.parametrize("name", ANSWERS)
def test_the_questions_in_the_file(name):
    model = ponder.load(name)
    assert [model.ask(question, exact=True).fraction for question in model.spec.questions] == ANSWERS[name]
    assert [model.ask(question).value for question in model.spec.questions] == pytest.approx(ANSWERS[name])


@pytest.mark.parametrize("name", ["weather", "dentist-weather"])
def test_the_weather_and_cavity_table(name):
    model = ponder.load(name)
    assert dict(model.posterior("weather")) == pytest.approx(
        {"sunny": 0.72, "rain": 0.1, "cloudy": 0.08, "snow": 0.1}
    )
    assert model.ask("weather = sunny, Cavity = true", exact=True).fraction == F("0.144")
    assert model.ask("weather = cloudy ∧ ¬cavity", exact=True).fraction == F("0.064")


def test_the_temperature():
    model = ponder.load("temperature")
    assert model.ask("density(temp = 20.5)").value == pytest.approx(0.125)
    assert model.ask("temp < 22", exact=True).fraction == F(1, 2)
    working, broken = 0.95 / 8, 0.05 / 40
    expected = (working * 0.7881446014166034 + broken / 2) / (working + broken)  # the normal CDF at 0.8
    assert model.ask("temp < 22 | reading = 21.6").value == pytest.approx(expected, abs=1e-9)


def test_minesweeper_against_counting_the_layouts():
    shown = ponder.load("minesweeper").spec.constants["shown"]
    hidden = [cell for cell in product(range(1, 6), repeat=2) if cell not in shown]

    def touches(cell, other):
        return max(abs(cell[0] - other[0]), abs(cell[1] - other[1])) == 1

    fringe = [cell for cell in hidden if any(touches(cell, clue) for clue in shown)]
    layouts = {}
    for mined in product((0, 1), repeat=len(fringe)):
        mines = frozenset(cell for cell, has in zip(fringe, mined) if has)
        if all(sum(touches(mine, clue) for mine in mines) == number for clue, number in shown.items()):
            layouts[mines] = comb(len(hidden) - len(fringe), 5 - len(mines))
    total, model = sum(layouts.values()), ponder.load("minesweeper")
    for cell in fringe:
        expected = F(sum(ways for mines, ways in layouts.items() if cell in mines), total)
        assert model.ask(f"mine[{cell}]", exact=True).fraction == expected
    elsewhere = F(sum(ways * (5 - len(mines)) for mines, ways in layouts.items()), total)
    assert model.ask("mine[5,5]", exact=True).fraction == elsewhere / (len(hidden) - len(fringe))


def test_asia_has_the_published_numbers(shared):
    ours, published = ponder.load("asia"), ponder.load(shared / "networks" / "asia.bif.gz")
    for variable in published.spec.variables:
        mine = ours.spec[variable.name]
        assert (mine.states, mine.parents) == (variable.states, variable.parents)
        assert mine.cpd.probabilities.tolist() == variable.cpd.probabilities.tolist()


@pytest.mark.parametrize(("name", "utility"), [("airport", -170), ("oil", 22.5)])
def test_the_decisions(name, utility):
    assert ponder.load(name).decide().expected_utility == pytest.approx(utility)


def test_a_misspelt_example():
    with pytest.raises(ponder.ModelError, match="did you mean wumpus"):
        examples.path("wampus")
