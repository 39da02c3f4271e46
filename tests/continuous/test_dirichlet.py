"""A Dirichlet prior, and choices whose probabilities are continuous."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats

import ponder
from ponder.core.model.dirichlet import dirichlet_of

DIE = "p ~ dirichlet([1, 1, 1])\nd[i] ~ choice(p) for i in 1..4"
BAG = "p ~ dirichlet({red: 1/2, green: 2, blue: 3, white: 1})\nd[i] ~ choice(p) for i in 1..3"
ROWS = "p[z] ~ dirichlet([1, 2]) for z in {a, b}\nz ~ uniform({a, b})\nd[i] ~ choice(p[z]) for i in 1..3"


@pytest.mark.parametrize(
    ("model", "question", "answer"),
    [
        (DIE, "P(d[4] = 1 | d[1] = 1, d[2] = 1, d[3] = 2)", "1/2"),
        (DIE, "E(p[3] | d[1] = 3)", "1/2"),
        (DIE, "P(p[3] > 0.5)", "1/4"),
        (DIE, "P(p[1] + p[3] > 0.5 | d[1] = 2)", "1/2"),
        (DIE, "P(p[1] > p[2] | d[1] = 1)", "3/4"),
        (DIE, "E(p[1] * p[3])", "1/12"),
        (DIE.replace("1..4", "1..20"), "P(all(d[i] = 1 for i in 1..20))", "1/231"),
        (DIE.replace("1..4", "1..20"), "E(sum(d))", "40"),
        (DIE, "E(max(p))", "11/18"),
        (DIE, "P(d[1] = d[2])", "1/2"),
        (DIE, "P(d[2] = 1 | d[1] != 3)", "3/8"),
        (DIE, "E(p[2] | p[1] = 1/2)", "1/4"),
        (DIE, "density(p[1] = 1/4)", "3/2"),
        (DIE, "P(d[2] = 1 | do(d[1] = 1))", "1/3"),
        (BAG, "P(d[3] = red | d[1] = red, d[2] = white)", "3/17"),
        (ROWS, "E(p[a,1] | d[1] = 1)", "5/12"),
        ("k ~ uniform({1, 3})\np ~ dirichlet([k, 1])\nd ~ choice(p)", "P(k = 1 | d = 1)", "2/5"),
        ("p ~ dirichlet([1, 2, 3])\nn ~ binomial(5, p[2])", "E(p[2] | n = 4)", "6/11"),
        (
            "p ~ dirichlet([1, 1])\nf ~ chance(1/2)\nd ~ uniform(1..3) if f else choice(p)",
            "P(f | d = 1)",
            "2/5",
        ),
        ("dirichlet ~ chance(1/4)", "P(dirichlet)", "1/4"),
    ],
)
def test_fractions(model, question, answer):
    assert ponder.parse(model).ask(question, exact=True).fraction == Fraction(answer)


def test_every_sequence_is_as_likely_as_in_polyas_urn():
    weights = {"red": Fraction(1, 2), "green": 2, "blue": 3, "white": 1}
    table = ponder.parse(BAG).ask("P(d[1], d[2], d[3])").distribution
    for drawn in product(weights, repeat=3):
        steps = ((weights[d] + drawn[:i].count(d)) / (6.5 + i) for i, d in enumerate(drawn))
        assert table[drawn] == pytest.approx(math.prod(steps), rel=1e-12)


def test_hundreds_of_observations():
    seen = "observe d[i] = red for i in 1..200\nobserve d[i] = blue for i in 201..600"
    model = ponder.parse(f"{BAG.replace('1..3', '1..601')}\n{seen}")
    assert model.ask("P(d[601] = red)", exact=True).fraction == Fraction(401, 1213)
    assert model.ask("E(p[white])", exact=True).fraction == Fraction(2, 1213)
    assert model.ask("P(p[blue] > 0.65)").value == pytest.approx(stats.beta(403, 203.5).sf(0.65), rel=1e-11)
    assert model.ask("P(p[blue] > 2 * p[red])").value == pytest.approx(
        stats.beta(403, 200.5).sf(2 / 3), rel=1e-8
    )


def test_observations_may_be_given_as_counts():
    model = ponder.parse(DIE.replace("1..4", "1..301"))
    ones, twos = (f"count(d[i] = {face} for i in 1..300)" for face in (1, 2))
    assert model.ask(f"E(p[1] | {ones} = 120)", exact=True).fraction == Fraction(121, 303)
    assert model.ask(f"P(d[301] = 3 | {ones} = 120, {twos} = 80)", exact=True).fraction == Fraction(101, 303)
    assert model.ask(f"E(p[3] | {ones} = 120)", exact=True).fraction == Fraction(91, 303)
    assert model.ask(f"P({ones} >= 150)").value == pytest.approx(
        stats.betabinom(300, 1, 2).sf(149), rel=1e-10
    )


def test_samples():
    samples = ponder.parse(BAG).sample(5_000, given="d[1] = white", seed=1)
    assert stats.kstest(samples["p[white]"], stats.beta(2, 5.5).cdf).pvalue > 0.01
    assert np.mean(np.asarray(samples["d[2]"]) == "blue") == pytest.approx(3 / 7.5, abs=0.02)


def test_a_choice_may_have_any_continuous_probabilities():
    model = ponder.parse("q ~ uniform(0, 1)\ng ~ choice({aa: q^2, ab: 2 * q * (1 - q), bb: (1 - q)^2})")
    assert model.ask("E(q | g = aa)").value == pytest.approx(3 / 4, rel=1e-9)


@pytest.mark.parametrize("question", ["P(d = a)", "E(p[1] | d = a)"])
def test_continuous_probabilities_must_sum_to_one(question):
    with pytest.raises(ponder.QuestionError, match="sum to 1"):
        ponder.parse("p ~ dirichlet([1, 1, 1])\nd ~ choice({a: p[1], b: p[2]})").ask(question)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("p ~ dirichlet(1, 1, 1)", "one list or map"),
        ("p ~ dirichlet([1])", "at least two"),
        ("p ~ dirichlet([1, 0])", "weight 0 for 2"),
        ("p ~ dirichlet(3)", "a list or a map"),
        ("a ~ chance(0.5)\np ~ dirichlet([1, 1]) if a else dirichlet([2, 2])", "stands alone"),
    ],
)
def test_errors(model, words):
    with pytest.raises(ponder.ModelError, match=words):
        ponder.parse(model)


def test_the_checker_verifies_it():
    answer = ponder.parse(DIE).ask("E(p[1] | d[1] = 1, d[2] = 3)", explain=True)
    assert answer.derivation.check().verdict in ("proved", "checked numerically")


def test_the_weights_are_found_from_any_share():
    spec = ponder.parse(BAG).spec
    for name in ("p[red]", "p[blue]", "p[white]"):
        assert [weight.value for weight in dirichlet_of(spec, name).values()] == [Fraction(1, 2), 2, 3, 1]
    assert dirichlet_of(spec, "d[1]") is None


@pytest.mark.parametrize("text", [DIE, BAG, ROWS])
def test_it_is_saved_and_opened_again(text, tmp_path):
    model = ponder.parse(f"unused := 1\n{text}", unused=2)  # so the model is written out, and not its text
    model.save(tmp_path / "saved.prob")
    question = "P(d[1] = d[2])"
    assert (
        ponder.load(tmp_path / "saved.prob").ask(question, exact=True).fraction
        == model.ask(question, exact=True).fraction
    )
    assert model.info().variables[0].law == "dirichlet_share"
    with pytest.raises(ponder.ModelError, match="p"):
        model.save(tmp_path / "saved.xdsl")
