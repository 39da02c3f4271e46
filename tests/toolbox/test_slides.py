"""The derivations that the lecture writes."""

from fractions import Fraction

import pytest

import ponder
from tests.toolbox.helpers import DICE, WUMPUS, dice, proved, rules


def test_the_dentists_table_is_normalised():
    answer = proved(ponder.load("dentist-table"), "P(cavity | toothache)")
    assert rules(answer) == ["ratio.normalise", "enumerate.worlds", "enumerate.worlds"]
    text = answer.derivation.render()
    assert all(line in text for line in ("0.12 / (0.12 + 0.08)", "0.108 + 0.012", "0.016 + 0.064"))


def test_a_disjunction_is_the_sum_of_its_worlds():
    text = proved(ponder.load("dentist-table"), "P(cavity or toothache)").derivation.render()
    assert "0.108 + 0.012 + 0.072 + 0.008 + 0.016 + 0.064" in text


def test_meningitis_is_bayes_rule():
    answer = proved(ponder.load("meningitis"), "P(meningitis | stiff_neck)")
    assert rules(answer)[0] == "bayes.rule"
    assert "0.8 × 0.0001 / 0.1" in answer.derivation.render()


def test_two_effects_are_naive_bayes():
    text = proved(ponder.load("dentist"), "P(cavity | toothache, catch)").derivation.render()
    assert "Naive Bayes" in text
    assert "0.2 × 0.6 × 0.9 / (0.2 × 0.6 × 0.9 + 0.8 × 0.1 × 0.2)" in text


def test_many_effects_are_naive_bayes():
    model = ponder.parse("c ~ uniform(1..3)\ns[i] ~ chance(0.03 * i * c) for i in 1..7")
    answer = proved(model, "P(c | s[1], s[2], not s[3], s[4], s[5], not s[6], s[7])")
    assert "1. Naive Bayes" in answer.derivation.render()


def test_wumpus_has_known_fringe_and_other_and_three_and_two_worlds():
    answer = proved(ponder.load("wumpus"), WUMPUS)
    root, *rest = answer.derivation.steps
    assert answer.fraction == Fraction(9, 29)
    assert root.rule.name == "ignore.graph"
    assert "bear on the conclusion: pit[2,2], pit[3,1]." in str(answer.derivation)
    assert {"pit[4,4]", "pit[2,3]"} <= set(answer.derivation.ignored)
    tables = [
        s.rule.witness()["worlds"]
        for s in rest
        if s.rule.witness().get("variables") == ["pit[2,2]", "pit[3,1]"]
    ]
    assert [[row[-1] for row in table] for table in tables] == [["1/25", "4/25", "4/25"], ["1/25", "4/25"]]
    assert "0.2 × 0.36 / (0.2 × 0.36 + 0.8 × 0.2)" in answer.derivation.render()


def test_the_weather_is_ignored_by_the_numbers_of_a_joint_table():
    answer = proved(ponder.load("dentist-weather"), "P(cavity | toothache, weather = sunny)")
    assert answer.derivation.steps[0].rule.witness() == {"findings": ["weather = sunny"]}
    assert rules(answer)[0] == "ignore.numbers"


@pytest.mark.parametrize("sides", [2, 6, 100, 20_000])
def test_two_dice_take_one_step_whatever_their_sides(sides):
    answer = proved(dice(sides), DICE)
    assert (rules(answer), answer.fraction) == (["symmetry.images"], Fraction(1, 2))
    assert len(answer.derivation.render().splitlines()) <= 7


def test_at_least_one_six_is_a_complement_and_a_product():
    question = "P(any(die[i] = 6 for i in 1..4))"
    assert "= 1 − (5/6)^4" in str(proved(dice(6, 4), question).derivation)
    answer = proved(dice(6, 4), question, method="rules")
    assert (rules(answer), answer.fraction) == (["rules.complement", "count.product"], Fraction(671, 1296))


@pytest.mark.parametrize("network", ["alarm", "hepar2", "munin"])
def test_a_large_network_is_short_and_checked(shared, network):
    model = ponder.load(shared / "networks" / f"{network}.bif.gz")
    asked, *seen = model.variables[::-9][:8]
    question = model.question(f"P({asked})", model.sample(1, seed=0).iloc[0][seen].to_dict())
    answer = model.ask(question, explain=True)
    text = answer.derivation.render()
    assert answer.value == pytest.approx(model.ask(question).value)
    assert len(text.splitlines()) < 60
    assert answer.derivation.check().ok
    plain = model.ask(question).derivation
    assert all(words in plain.render() for words in ("Drop", "Sum out"))
    assert ("operations" in plain.render(), "operations" in plain.render(detail=True)) == (False, True)
    assert all(name in plain.render(detail=True) for name in plain.steps[0].rule.witness()["order"])
    one_state = model.ask(f'P({asked} = "{model.states(asked)[0]}")').derivation
    assert asked not in one_state.steps[0].rule.witness()["order"]
    assert plain.check().verdict == "checked numerically"
