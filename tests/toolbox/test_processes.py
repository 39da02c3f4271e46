"""Derivations on processes without end: against the solver on random chains, and against forgeries."""

import json
import math
import pickle
import random
from fractions import Fraction

import pytest

import ponder
from ponder.errors import PonderError, QuestionError

RUIN = """
p := 0.4
goal := 6
money[0] := 3
win[t] ~ chance(p) for t in 1..inf
money[t] := money[t-1] if money[t-1] in {0, goal} else money[t-1] + (1 if win[t] else -1) for t in 1..inf
stop := min(t for t in 0..inf if money[t] in {0, goal})
"""
EVER, SHARE = "P(any(money[t] = 6 for t in 0..inf))", "E(mean(money[t] = 6 for t in 0..inf))"
VISITS = "E(count(money[t] = 3 for t in 0..inf))"
QUESTIONS = """
P(any(C for t in 1..inf)); P(all(C for t in 2..inf)); P(a < b); P(a = b); P(a = inf); E(2 * a - 1); Var(a);
E(min(a, b)); P(a <= 5); P(a = 4); P(a > 6); P(a < 400); P(x[a-1] = 1); E(x[a]); E(sum(x[t] for t in 2..a-1));
E(count(C for t in 1..inf)); E(mean(x[t] for t in 0..inf)); E(mean(C for t in 1..inf)); E(x[150]);
P(x[150] = 1 and x[149] = 0); P(a < b) - P(x[2] = 1); P(a <= 5 and x[a] = 1)
"""
CONDITIONS = ["x[t] = 1", "x[t] = 0", "x[t] > x[t-1]", "y[t] and x[t] = 1", "y[t] and y[t-1]", "x[t] = x[0]"]


def random_model(rng):
    def row():
        weights = [rng.choice([0, 0, 1, 2]) for _ in range(3)] + [rng.choice([0, 1])]
        weights[rng.randrange(4)] += 1
        return f"choice({dict(enumerate(weights))}, normalise: true)"

    return f"""
        coin ~ chance(1/3)
        x[0] ~ {row()}
        x[t] ~ {{0: {row()}, 1: {row()}, 2: {row()}, 3: {row()} if coin else {row()}}}[x[t-1]] for t in 1..inf
        y[t] ~ chance(1/4) for t in 0..inf
        a := min(t for t in {rng.randint(1, 3)}..inf if {rng.choice(CONDITIONS)})
        b := min(t for t in 1..inf if {rng.choice(CONDITIONS)})
    """


def test_the_equations_agree_with_the_solver_and_are_verified():
    rng, count = random.Random(1), 0
    for _ in range(8):
        model = ponder.parse(random_model(rng))
        for form in rng.sample(QUESTIONS.split(";"), 4):
            question = form.strip().replace("C", rng.choice(CONDITIONS))
            given = rng.choice([None, None, "coin", "y[2]", "do(x[1] = 0)"])
            try:
                plain = model.ask(question, given).value
            except PonderError:  # it has no value on the runs that never stop
                continue
            if plain != math.inf:
                answer, count = model.ask(question, given, explain=True), count + 1
                assert answer.value == pytest.approx(plain, abs=1e-12), question
                assert "not listed here" not in str(answer.derivation), question
                assert answer.derivation.check().ok, question
    assert count > 20


def verdict(question, change, text=RUIN):
    model = ponder.parse(text)
    saved = json.loads(model.ask(question, explain=True).derivation.render("json"))
    assert ponder.check(model, json.dumps(saved)).ok
    change(saved["steps"][0])
    saved["value"] = saved["steps"][0]["value"]
    return ponder.check(model, json.dumps(saved))


def with_column(column, values, value):
    def change(step):
        for state, row in step["witness"]["solution"].items():
            row[column] = str(values(int(state), Fraction(row[column])))
        step["value"] = value

    return change


@pytest.mark.parametrize(
    ("question", "change", "reason"),
    [
        # Each of these three solves the equations, but is not the solution that is meant.
        (EVER, with_column(0, lambda k, h: 1, "1"), "already certain"),
        (VISITS, with_column(1, lambda k, m: m + 1, "32/7"), "already certain"),
        (SHARE, with_column(1, lambda k, v: 1, "1"), "already certain"),
        (EVER, with_column(0, lambda k, h: h + Fraction(k == 1, 100), "8/35"), "does not satisfy"),
        (SHARE, with_column(0, lambda k, share: share / 2, "8/35"), "balance equations"),
        (SHARE, with_column(0, lambda k, share: share + (k == 3), "8/35"), "left for good"),
        (EVER, lambda step: step["witness"]["solution"].pop("1"), "just the chain's states"),
        (EVER, lambda step: step.update(rule="recursion.balance"), "other equations"),
        (EVER, lambda step: step.update(value="1/4"), "8/35"),
        ("E(stop | money[stop] = 6)", lambda step: step["witness"].update(evidence=[]), "should be"),
        ("P(money[1000] = 6)", lambda step: step.update(value="0.2286"), "0.228571"),
        ("P(stop <= 5)", lambda step: step.update(value="1/2"), "301/625"),
        ("P(min(t for t in 1..inf if not win[t]))", lambda step: step["value"].pop("5"), "missing"),
        ("P(money[stop])", lambda step: step["value"].update({"0": "8/35", "6": "27/35"}), "27/35"),
    ],
)
def test_a_forgery_is_rejected(question, change, reason):
    found = verdict(question, change)
    assert (found.verdict, reason in found.reason) == ("rejected", True), found


def test_a_derivation_is_rejected_on_another_model():
    saved = ponder.parse(RUIN).ask(EVER, explain=True).derivation.render("json")
    assert ponder.check(ponder.parse(RUIN, p=0.5), saved).verdict == "rejected"


def test_a_rule_for_finite_models_proves_nothing_of_a_whole_run():
    def eliminate(step):
        step.update(method="eliminate", rule="eliminate.order", witness={"order": []}, value="0")

    assert verdict(EVER, eliminate).verdict == "unchecked"


@pytest.mark.parametrize("question", ["P(money[stop])", "P(money[stop] = 6 | money[2])", "P(money[4] = 5)"])
def test_a_plain_answer_has_a_derivation_too(question):
    assert ponder.parse(RUIN).ask(question).derivation.check().ok


def test_a_time_has_its_distribution_derived():
    model = ponder.parse("hit[t] ~ chance(0.9) for t in 1..inf\nwait := min(t for t in 1..inf if hit[t])")
    assert model.ask("P(wait)", explain=True, exact=True).derivation.check().verdict == "proved"
    assert "drops out here" in str(model.ask("P(wait)").derivation)
    assert model.ask("P(wait <= 0)", explain=True).derivation.check().verdict == "proved"


def test_a_long_chain_is_summarised():
    told = ponder.parse(RUIN, goal=200, p=0.5).ask("E(stop)", explain=True).derivation
    assert "for k in 1..199" in str(told) and len(str(told).splitlines()) < 40
    assert told.check().verdict == "proved"
    assert "m(k" in told.render("markdown") and "<table" in told.render("html")


def test_a_formula_in_a_symbol_is_verified():
    model = ponder.parse(RUIN)
    answer = model.ask("P(money[stop] = 6)", in_terms_of="p")
    assert answer.formula == "p**3/(1 - 3*p + 3*p**2)"
    assert answer.derivation.check().verdict == "proved"
    for question, symbol in (("E(stop)", "goal"), ("P(stop < 10 * p)", "p")):
        with pytest.raises(QuestionError, match="no formula"):
            model.ask(question, in_terms_of=symbol)


def test_a_symbol_may_be_a_factor_of_a_total():
    model = ponder.parse(RUIN + "prize := 2")
    for question, formula in (("E(prize * stop)", "57*prize/7"), ("E(stop / prize)", "57/(7*prize)")):
        answer = model.ask(question, in_terms_of="prize")
        assert (answer.formula, answer.derivation.check().verdict) == (formula, "proved")


def test_an_infinite_mean_is_derived():
    rich = "min(t for t in 0..inf if money[t] = 6)"
    answer = ponder.parse(RUIN).ask(f"E({rich})", explain=True)
    assert (answer.value, answer.derivation.steps[1].value) == (math.inf, Fraction(27, 35))
    saved = answer.derivation.render("json")
    assert ponder.check(ponder.parse(RUIN), saved).verdict == "proved"
    sure = json.loads(ponder.parse(RUIN).ask("P(stop = inf)", explain=True).derivation.render("json"))
    forged = json.loads(saved.replace(f"E({rich})", "E(stop)"))
    forged["steps"][1] = sure["steps"][0] | {"step": 2}
    assert "finite for certain" in ponder.check(ponder.parse(RUIN), json.dumps(forged)).reason


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("P(max(money[t] for t in 0..inf) >= 5)", "h(5) = 1"),
        ("E(max(money[t] for t in 0..inf))", "h(3, 3)"),
        ("P(count(money[t] = 3 for t in 0..inf) = 2)", "so far"),
        ("P(min(t for t in 1..inf if win[t]) % 2 = 1)", "h(0) = 0.4 × 1 + 0.6 × h(1)"),
        ("P(stop > 7 | stop > 3)", "Forward recursion"),
        ("E(money[stop] - stop / 10)", "add to"),
        ("E(min(t for t in 2..inf if win[t] = win[t-1]) | do(win[1]))", "further steps until"),
    ],
)
def test_what_the_question_remembers_is_part_of_the_state(question, words):
    model = ponder.parse(RUIN)
    answer = model.ask(question, explain=True, exact=True)
    assert answer.fraction == model.ask(question, exact=True).fraction
    assert words in str(answer.derivation) and answer.derivation.check().verdict == "proved"
    assert str(pickle.loads(pickle.dumps(answer.derivation))) == str(answer.derivation)


def test_like_states_are_said_once():
    model = ponder.parse("d[t] ~ uniform(1..6) for t in 1..inf")
    told = str(model.ask("E(min(t for t in 2..inf if d[t-1] = 6 and d[t] = 6))", explain=True).derivation)
    assert "m(1) = 1 + 5/6 × m(1) + 1/6 × m(6)" in told and "m(2) = 1" not in told


def test_a_state_that_nothing_leads_to_has_an_equation():
    model = ponder.parse("""y[0] ~ uniform(0..2)
        y[t] ~ choice({0: 0.3, 1: 0.7}) if y[t-1] = 0 else uniform(0..1) for t in 1..inf""")
    assert "π(2) = 0" in str(model.ask("P(y[40] = 1)", explain=True).derivation)
