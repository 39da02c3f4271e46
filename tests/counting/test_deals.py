"""`deal` and `sorted` in the language, and a deal in each of the things that Ponder does with a model."""

import json
import pickle
from fractions import Fraction

import pytest

import ponder

URN = """
reds ~ uniform(1..3)
ball[i] ~ deal({red: reds, blue: 4 - reds, green: 1}) for i in 1..3
seen ~ chance(0.9 if ball[2] = red else 0.2)
"""
QUESTION, ANSWER = "P(ball[3] = red | ball[1] = red, ball[2] = blue)", Fraction(1, 3)
FORMS = [
    ("a, b ~ deal(1..52)", "P(a <= 4 and b <= 4)", Fraction(1, 221)),
    ("a, b ~ deal([1, 1, 2])", "P(a = b)", Fraction(1, 3)),
    ("a, b ~ deal(1..13, copies: 4)", "P(a = b)", Fraction(3, 51)),
    ("a, b ~ deal({true: 2, false: 3})", "P(a and not b)", Fraction(3, 10)),
    ("a, b ~ deal(grid(2, 2))", "P(a = (1, 1) or b = (1, 1))", Fraction(1, 2)),
    ("r, s, t, u ~ deal({ace, king}, {red, black})", "P(s = u | r = ace)", Fraction(1, 3)),
    ("n ~ uniform(2..3)\na, b ~ deal(1..n)", "P(n = 2 | a + b = 3)", Fraction(3, 4)),
    ("u ~ chance(1/2)\na, b ~ deal(1..2) if u else deal({2: 2, 3: 1})", "P(u | b = 2)", Fraction(3, 7)),
    ("x[i] ~ deal(i for i in 1..3) for i in 1..2", "E(x[1] * x[2])", Fraction(11, 3)),
    ("near ~ chance(1 / abs(a - b))\na, b ~ deal(1..3)", "P(near)", Fraction(5, 6)),
    ("deal ~ chance(1/3)\nsorted := not deal", "P(sorted)", Fraction(2, 3)),
    ("a, b, c ~ uniform(1..2)", "P(sorted([a, 2 * b, c + 1])[2] = 2)", Fraction(3, 4)),
    ("a ~ uniform(1..3)", "E(sorted([30, 10, 11])[a])", 17),
    (URN, QUESTION, ANSWER),
]


@pytest.mark.parametrize(("text", "question", "truth"), FORMS)
def test_each_form_is_answered_verified_sampled_and_saved(text, question, truth):
    model = ponder.parse(text)
    assert model.ask(question, exact=True).fraction == truth
    for method in (None, "eliminate", "enumerate"):
        answer = model.ask(question, explain=True, exact=True, method=method)
        assert (answer.fraction, answer.derivation.check().verdict) == (truth, "proved")
    estimate = model.ask(question, method="sample-complete", samples=20_000, seed=1)
    assert estimate.value == pytest.approx(float(truth), rel=0.03, abs=0.02)
    written = ponder.Model(model.spec.edited()).to_text()  # from its tables, since an edit drops the text
    for copy in (ponder.parse(written), pickle.loads(pickle.dumps(model))):
        assert copy.ask(question, exact=True).fraction == truth


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x[i] ~ deal(1..3) for i in 1..4", "4 cannot be dealt from a deck of 3"),
        ("n ~ uniform(1..3)\na, b ~ deal(1..n)", "deck of 1 where n = 1"),
        ("x[i] ~ deal(1..i) for i in 1..4", "share one deck, so it cannot depend on i"),
        ("x ~ deal({red: 0.3, blue: 0.7})", "cannot have 0.3 copies of"),
        ("x ~ deal({red: -1, blue: 7})", "cannot have -1 copies"),
        ("x ~ deal(1..52, 5)", "the loop says how many"),
        ("x ~ deal()", "something to deal from"),
        ("x ~ deal(52)", "write a range"),
        ("x ~ deal(1..13, {red, black})", "2 parts"),
        ("u ~ chance(0.5)\nx ~ deal(1..3) if u else uniform(1..3)", "a deal in one case and not in another"),
        ("u ~ normal(0, 1)\nx ~ deal({1: floor(abs(u)), 2: 1})", "too many values"),
        ("a, b ~ uniform(1..3)\nx ~ deal([a, b])", "cannot be variables"),
        ("x := deal(1..3)", "right of ~"),
        ("x[i] ~ deal(1..5000) for i in 1..2001", "at most 2,000 cards"),
        ("x, y ~ deal(1..1000, 1..1000)", "at most 100,000 kinds"),
        ("a, b ~ uniform(1..3)\nx := sorted([a, b])[0]", "count from 1"),
        ("a, b ~ uniform(1..3)\nx := sorted([a, b])[1..3]", "no place 3"),
        ("a, b ~ uniform(1..3)\nx := sorted({a, b})[1]", "cannot depend on a variable"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ponder.PonderError, match=message) as caught:
        ponder.parse(text)
    assert caught.value.place


@pytest.mark.parametrize("method", [None, "eliminate", "enumerate", "sample-complete"])
def test_a_card_cannot_be_set(method):
    with pytest.raises(ponder.QuestionError, match="says nothing about causes"):
        ponder.parse(URN).ask("P(ball[3] = red | do(ball[1] = red))", method=method)


def test_a_sampled_shuffle_repeats_no_card():
    hands = ponder.parse("h[i] ~ deal(1..52) for i in 1..52").sample(50, seed=0)
    assert all(sorted(hand) == list(range(1, 53)) for hand in hands.to_numpy().tolist())


def test_marginals_of_a_deal_too_large_for_tables():
    found = ponder.parse("h[i] ~ deal(1..52) for i in 1..9\ncoin ~ chance(0.3)").marginals({"h[9]": 1})
    assert (found["h[2]"][1], found["h[2]"][7], found["coin"][True]) == pytest.approx((0, 1 / 51, 0.3))


def test_an_impossible_hand_names_its_conflict():
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        ponder.parse("h[i] ~ deal(1..52) for i in 1..52").ask("P(h[1] = 1 | h[9] = 4, h[3] > 2, h[50] = 4)")
    assert list(caught.value.conflict) == ["h[9] = 4", "h[50] = 4"]


def test_a_small_deal_is_saved_as_a_network(tmp_path):
    ponder.parse(URN).save(tmp_path / "urn.bif")
    assert ponder.load(tmp_path / "urn.bif").ask(QUESTION).value == pytest.approx(float(ANSWER))


def test_the_checker_does_not_take_a_deal_for_independent_draws():
    answer = ponder.parse("a, b ~ uniform(1..6)").ask("P(a + b = 4)", explain=True, method="eliminate")
    saved = answer.derivation.render("json")
    assert json.loads(saved)["value"] == "1/12"
    assert ponder.check(ponder.parse("a, b ~ deal(1..6)"), saved).verdict == "rejected"
