"""Ways in which inference tools go wrong, each with its right value."""

import math
import random
from fractions import Fraction

import pytest

import ponder

LAMP = "F ~ chance(1/5)\nL ~ chance(3/4 if F else 1/8)"
GATE = "A ~ chance(1/4)\nB ~ chance(1/3)\nC := A or B\nD ~ chance(4/5 if C else 1/10)"


def fraction(text, question):
    model = ponder.parse(text)
    exact = model.ask(question, exact=True).fraction
    assert model.ask(question).value == pytest.approx(exact, rel=1e-12, abs=0)
    return exact


@pytest.mark.parametrize("asked", ["B", "D", "A", "true"])
def test_trap_01_02_impossible_evidence_is_refused_whatever_is_asked(asked):
    model = ponder.parse(GATE + "\nE ~ chance(1/2)")
    for call in (
        lambda given: model.ask(asked, given),
        lambda given: model.ask(asked, given, exact=True),
        lambda given: model.posterior("E", given),
        model.marginals,
    ):
        for given in ("A, D, not C, E", {"A": True, "D": True, "C": False}):
            with pytest.raises(ponder.ImpossibleEvidence) as caught:
                call(given)
            assert caught.value.conflict == ["A", "not C"]


def test_trap_03_underflow_is_not_impossibility():
    text = "H ~ chance(1/2)\nX ~ chance(3e-200 if H else 1e-200)\nY ~ chance(3e-200 if H else 1e-200)"
    assert fraction(text, "P(H | X, Y)") == Fraction(9, 10)
    answer = ponder.parse(text).ask("P(X, Y)")
    assert answer.log_value == pytest.approx(math.log(5) - 400 * math.log(10))
    assert str(answer).endswith("= 5e-400")


def test_a_chance_below_the_range_of_floats_is_not_zero():
    text = "H ~ chance(1/2)\nX ~ chance(3e-400 if H else 1e-400)"
    assert fraction(text, "P(H | X)") == Fraction(3, 4)
    assert fraction(LAMP, "P(F | likelihood(L, {true: 5e-400, false: 1e-400}))") == Fraction(2, 5)


def test_trap_04_small_numbers_are_not_zero():
    assert fraction("A ~ chance(1e-12)\nB ~ chance(3e-12)", "P(A | A or B)") == Fraction(
        10**12, 3999999999997
    )


def test_trap_05_a_cell_underflows_and_comes_back():
    model = ponder.parse("H ~ chance(1/2)\nsign[i] ~ chance(0.9 if H else 0.1) for i in 1..2000")
    findings = [(f"sign[{i}]", i <= 1000) for i in range(1, 2000)]
    for order in (findings, findings[::-1], random.Random(1).sample(findings, len(findings))):
        assert model.posterior("H", dict(order))[True] == pytest.approx(0.9, abs=1e-9)
        assert model.ask("H", dict(order)).value == pytest.approx(0.9, abs=1e-9)


def test_trap_08_a_number_is_a_state_and_never_an_index():
    model = ponder.parse("N ~ choice({1: 1/2, 2: 1/3, 3: 1/6})\nY ~ chance({1: 0.1, 2: 0.4, 3: 0.8}[N])")
    for one in (1, 1.0, "1"):
        assert model.posterior("Y", {"N": one})[True] == pytest.approx(0.1)
    for wrong in (0, True):
        with pytest.raises(ponder.QuestionError):
            model.posterior("Y", {"N": wrong})


def test_trap_09_true_is_the_state_that_reads_as_true():
    tables = {"F": [0.2, 0.8], "L | F": [[0.75, 0.25], [0.125, 0.875]]}
    model = ponder.Model.from_tables(tables, states={name: ["TRUE", "FALSE"] for name in "FL"})
    assert model.posterior("F", {"L": True})[True] == pytest.approx(0.6)
    assert model.ask("F", {"L": True}, exact=True).fraction == Fraction(3, 5)


def test_trap_14_a_loop_is_solved_exactly():
    text = "A ~ chance(1/2)\nB ~ chance(0.9 if A else 0.1)\nC ~ chance(0.9 if A else 0.1)\nD := B and C"
    assert fraction(text, "P(D)") == Fraction(41, 100)


def test_trap_16_many_marginals_do_not_build_the_joint():
    model = ponder.parse("F ~ chance(1/5)\nlamp[i] ~ chance(3/4 if F else 1/8) for i in 1..60")
    marginals = model.marginals({"lamp[1]": True})
    assert [table[True] for table in marginals.values()] == pytest.approx([0.6, 1, *[0.5] * 59])


def test_trap_17_many_parents_stay_factored():
    text = "cause[i] ~ chance(0.1) for i in 1..40\neffect ~ noisy_or({cause[i]: 0.5 for i in 1..40})"
    spared = Fraction(19, 20)
    assert fraction(text, "P(cause[1] | effect)") == (1 - spared**39 / 2) / 10 / (1 - spared**40)


def test_trap_19_a_likelihood_is_not_a_target_marginal():
    assert fraction(LAMP, "P(F | likelihood(L, {true: 0.7, false: 0.3}))") == Fraction(3, 10)


def test_trap_20_models_share_no_cache():
    assert fraction(LAMP, "P(F | L)") == Fraction(3, 5)
    assert fraction(LAMP.replace("1/5", "1/2"), "P(F | L)") == Fraction(6, 7)


def test_trap_23_a_collider():
    model = ponder.parse(GATE)
    assert model.independent("A", "B").by == "graph"
    assert model.independent("A", "B")
    assert not model.independent("A", "B", given=["D"])
    assert not model.independent("A", "B", given={"D": True})
    assert model.independent("A", "B", given="not C").by == "numbers"
    assert not ponder.parse(GATE + "\nobserve D").independent("A", "B")
    assert [fraction(GATE, f"P(A | {given})") for given in ("B", "D", "B, D")] == [0.25, Fraction(4, 9), 0.25]


def test_trap_24_a_variable_may_be_asked_and_observed():
    assert [fraction(LAMP, "P(F | F, L)"), fraction(LAMP, "P(F | F or L)")] == [1, Fraction(2, 3)]
    assert ponder.parse(LAMP).posterior("F", {"F": True}) == {True: 1, False: 0}


def test_trap_25_a_misspelt_state_lists_the_states():
    model = ponder.parse("F ~ chance(1/5)\nL ~ choice({on: 0.3, off: 0.7})")
    for call in (lambda: model.posterior("F", {"L": "onn"}), lambda: model.ask("F | L = onn")):
        with pytest.raises(ponder.QuestionError, match="on, off"):
            call()


@pytest.mark.parametrize("given", ["likelihood(L, {true: 5, false: 1})", {"L": {True: 5, False: 1}}])
def test_trap_26_every_entry_point_heeds_a_likelihood(given):
    model = ponder.parse(LAMP)
    values = [
        model.ask("F", given).value,
        model.ask("F", given, exact=True).value,
        model.ask("F", given, explain=True).value,
        model.posterior("F", given)[True],
        model.marginals(given)["F"][True],
        1 - model.most_likely(given, over=["F"]).probability,
    ]
    assert values == pytest.approx([0.4] * len(values))
