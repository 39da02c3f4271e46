"""The checker rejects an argument about moments on any model in which its reason fails."""

import json
import math
import pickle
from fractions import Fraction

import pytest

import ponder

DICE = "a, b ~ uniform(1..6)"
SAME_DIE = "a ~ uniform(1..6)\nb := a"
SHOPPERS = "n ~ poisson(10)\nk ~ binomial(n, 0.3)"
CLAIMS = "n ~ uniform(1..3)\nx[i] ~ uniform(1..4) for i in 1..3"
HEIGHTS = "g ~ choice({a: 0.4, b: 0.6, c: 0})\nh ~ normal(178, 8) if g = a else normal(165, 6)"
COINS = "h[i] ~ chance(1/2) for i in 1..6"


def rejection(model, document):
    verdict = ponder.check(ponder.parse(model), json.dumps(document))
    return (verdict.verdict, verdict.step)


def derived(model, question, rule):
    answer = ponder.parse(model).ask(question, explain=True)
    document = json.loads(answer.derivation.render("json"))
    assert document["steps"][0]["rule"] == rule and answer.derivation.check().verdict == "proved"
    return document


# In the other model every step but the first is still right.
@pytest.mark.parametrize(
    ("model", "question", "rule", "other"),
    [
        (DICE, "Var(a + b)", "moments.bilinearity", SAME_DIE),
        (DICE, "Var(a + b)", "moments.bilinearity", "a ~ uniform(1..6)\nb ~ uniform(1..8)"),
        (DICE, "Cov(a, b)", "moments.bilinearity", SAME_DIE),
        (DICE, "E(a + b)", "moments.linearity", "a ~ uniform(1..6)\nb ~ uniform(2..7)"),
        (DICE, "E(a * b)", "moments.product", SAME_DIE),
        (DICE + "\ns := a + b", "E(s)", "moments.linearity", DICE + "\ns := a + 2 * b"),
        (SHOPPERS, "Var(k)", "moments.conditional", "n ~ poisson(10)\nk ~ poisson(0.3 * n)"),
        (SHOPPERS, "Var(k)", "moments.conditional", SHOPPERS + "\nobserve k < n + 1, k != 2"),
        ("k ~ binomial(4, 1/2)", "Var(k)", "moments.conditional", "k ~ uniform(0..4)"),
        (
            CLAIMS,
            "Var(sum(x[i] for i in 1..n))",
            "moments.random-sum",
            CLAIMS.replace("in 1..3", "in 1..2\nx[3] := x[1]"),
        ),
        (COINS, "Var(count(h))", "moments.bilinearity", COINS.replace("1..6", "1..5\nh[6] := h[5]")),
    ],
)
def test_an_argument_fails_in_another_model(model, question, rule, other):
    assert rejection(other, derived(model, question, rule))[0] == "rejected"


@pytest.mark.parametrize(
    ("model", "question", "rule", "claim"),
    [
        (DICE, "Var(a + b)", "moments.bilinearity", "Var(a + b | a > b)"),
        (DICE, "Var(2 * a)", "moments.bilinearity", "Var(3 * a)"),
        (DICE, "E(a + b)", "moments.linearity", "E(a + b + 1)"),
        (DICE, "E((a + b)^2)", "moments.square", "E((a - b)^2)"),
        (DICE, "Var(a)", "moments.distribution", "E(a)"),
        (DICE, "Cov(a > 2, a > 3)", "moments.indicators", "Cov(a > 2, b > 3)"),
        (SHOPPERS, "Cov(n, k)", "moments.conditional", "Cov(k, k)"),
        (HEIGHTS, "Var(h)", "moments.cases", "Var(h | g = a)"),
        (
            COINS,
            "min(n for n in 1..6 if P(any(h[i] for i in 1..n)) > 0.9)",
            "calculate.formula",
            "min(n for n in 1..6 if P(any(h[i] for i in 1..(6 if n = 1 else n))) > 0.9)",
        ),
        (COINS, "P(h[1] and h[2]) > P(h[1])", "calculate.formula", "P(h[1] and h[2]) < P(h[1])"),
        (DICE, "P(a > E(a))", "calculate.formula", "P(a > E(a) + 1)"),
    ],
)
def test_an_argument_proves_no_other_claim_or_value(model, question, rule, claim):
    document = derived(model, question, rule)
    root = document["steps"][0]
    for change in ({"claim": claim}, {"value": "17"}):
        step = root | change
        forged = document | {
            "question": step["claim"],
            "value": step["value"],
            "steps": [step, *document["steps"][1:]],
        }
        assert rejection(model, forged) == ("rejected", 1)


def test_a_root_of_the_distribution_function_is_checked_against_the_density():
    answer = ponder.parse("x ~ density(2 * x, 0, 1)").ask("quantile(x, 1/4)", exact=True)
    document = json.loads(answer.derivation.render("json"))
    assert answer.fraction == Fraction(1, 2) and document["steps"][0]["rule"] == "moments.inverse"
    assert answer.derivation.check()
    assert rejection("x ~ density(3 * x^2, 0, 1)", document) == ("rejected", 1)


def test_a_defined_variable_that_is_set_is_not_written_out():
    model = ponder.parse(DICE + "\ns := a + b")
    for question, truth in [
        ("Var(s + a | do(s = 4))", Fraction(35, 12)),
        ("E(s + a | do(s = 4))", Fraction(15, 2)),
    ]:
        answer = model.ask(question, exact=True, explain=True)
        assert answer.fraction == truth and answer.derivation.check().verdict == "proved"


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize(
    "question", ["Cov(x, y)", "Var(x + y)", "Var(y + 1 / (a - 1))", "Cov(y, 1 / (a - 1))"]
)
def test_independence_hides_no_term_that_has_no_mean(question, explain):
    model = ponder.parse("x ~ student_t(1, 0, 1)\ny ~ normal(0, 1)\na ~ uniform(1..3)")
    with pytest.raises(ponder.QuestionError):
        model.ask(question, explain=explain)


def test_an_impossible_premise_is_refused_even_where_no_number_is_needed():
    with pytest.raises(ponder.ImpossibleEvidence):
        ponder.parse(DICE).ask("Cov(a, b | a = 1, a = 2)")


def test_many_like_terms_take_one_step():
    answer = ponder.parse("d[i] ~ uniform(1..6) for i in 1..400").ask("Var(sum(d))", exact=True, explain=True)
    assert answer.fraction == Fraction(400 * 35, 12) and len(answer.derivation.steps) == 3
    assert pickle.loads(pickle.dumps(answer)).derivation.check().verdict == "proved"


@pytest.mark.parametrize("other", ["t ~ student_t(1)", "u ~ uniform(0, 1); t := 1 / u"])
def test_the_checker_lets_no_term_without_a_mean_drop_out(other):
    document = derived("y, t ~ uniform(0, 1)", "Cov(y, y + t)", "moments.bilinearity")
    assert rejection(f"y ~ uniform(0, 1); {other}", document)[0] in ("rejected", "unchecked")


@pytest.mark.parametrize(("pick", "other"), [("max", "min"), ("min", "max")])
def test_the_extreme_of_two_normals_is_half_their_distance_from_their_average(pick, other):
    text = "x, y ~ normal(3, 2); m := {}(x, y)"
    answer = ponder.parse(text.format(pick)).ask("E(m)", explain=True)
    assert answer.value == pytest.approx(3 + (2 if pick == "max" else -2) / math.sqrt(math.pi))
    assert answer.derivation.check().verdict == "checked numerically"
    assert rejection(text.format(other), json.loads(answer.derivation.render("json")))[0] == "rejected"
