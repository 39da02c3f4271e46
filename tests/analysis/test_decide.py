import json
import random
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

import ponder
from ponder.analysis.decide import induction
from ponder.core.model import Choice
from tests.analysis.brute import payoff, random_diagram, total, worlds


def outcomes(model, given):
    """Every world under every way of choosing, with its probability and its payoff."""
    choices = [variable for variable in model.spec.variables if isinstance(variable.cpd, Choice)]
    found = []
    for options in product(*(choice.states for choice in choices)):
        made = [f"do({choice.name} = {option})" for choice, option in zip(choices, options)]
        possible = worlds(model, ", ".join([*made, *filter(None, [given])]))
        weight = total(possible)
        found += [(world, p / weight, payoff(model.spec, world)) for world, p in possible]
    return choices, found


def rolled_back(found, order, choices):
    if not order:
        return sum(p * utility for _, p, utility in found)
    branches = {}
    for outcome in found:
        branches.setdefault(outcome[0][order[0]], []).append(outcome)
    values = [rolled_back(branch, order[1:], choices) for branch in branches.values()]
    return max(values) if order[0] in choices else sum(values)


def best_utility(model, given=None, first=()):
    choices, found = outcomes(model, given)
    order = [*first, *(name for choice in choices for name in (*choice.parents, choice.name))]
    return rolled_back(found, order, {choice.name for choice in choices})


def follows(world, decision):
    for stage in decision.stages:
        rule, situation = decision.policy[stage.choice], tuple(world[name] for name in stage.knowing)
        best = rule[situation if len(situation) > 1 else situation[0]] if situation else rule
        if world[stage.choice] != best:
            return False
    return True


@pytest.mark.parametrize("seed", range(60))
def test_decisions_match_the_whole_tree(seed, monkeypatch):
    if seed % 2:  # as if every table were large
        monkeypatch.setattr(induction, "_FEW_CELLS", 0)
        monkeypatch.setattr(induction, "_FEW_UNKNOWN_CELLS", 1)
    model = random_diagram(random.Random(seed))
    given = [None, "v0 != s0", "likelihood(v0, {s0: 0.1, s1: 0.7})"][seed % 3]
    best = best_utility(model, given)
    decision = model.decide(given, exact=True)
    assert decision.expected_utility == best
    assert model.decide(given).expected_utility == pytest.approx(float(best))
    assert sum(p * u for world, p, u in outcomes(model, given)[1] if follows(world, decision)) == best
    assert all(sum(row.probability for row in stage.rows) == 1 for stage in decision.stages)
    for name, value in decision.value_of_information.items():
        if not any(stage.choice in model.spec.ancestors([name]) for stage in decision.stages):
            assert value == best_utility(model, given, [name]) - best
    if seed < 10:
        assert decision.derivation.value == best
        assert ponder.check(model, decision.derivation.render("json")).verdict == "proved"


def test_every_recorded_utility_holds(shared):
    lines = map(json.loads, (shared / "formats/expected.jsonl").read_text().splitlines())
    recorded = {line["file"]: line["meu"] for line in lines if "meu" in line}
    decisions = {file: ponder.load(shared / "formats" / file).decide() for file in recorded}
    assert len(recorded) >= 17
    assert {file: d.expected_utility for file, d in decisions.items()} == pytest.approx(recorded, abs=1e-5)
    assert all(json.dumps(d.to_json(), allow_nan=False) and d.html() for d in decisions.values())


def test_the_airport_moves_with_the_cost_of_a_missed_flight():
    airport = ponder.load("airport")
    decision = airport.decide(exact=True)
    assert decision.policy == {"leave": 120}
    assert decision.options == {25: -985, 90: -390, 120: -170, 1440: Fraction(-14401, 10)}
    sweep = airport.vary("missed_flight", [50, 100, 1000, 50_000])
    assert [decision.policy["leave"] for decision in sweep.values()] == [25, 90, 120, 1440]


def test_the_wildcatter():
    oil = ponder.load("oil")
    decision = oil.decide(exact=True)
    assert (decision.expected_utility, decision.options) == (Fraction(45, 2), {"yes": 22.5, "no": 20})
    assert [seen for seen, drill in decision.policy["drill"].items() if drill == "no"] == [("yes", "diffuse")]
    assert decision.value_of_information == {"oil": Fraction(65, 2)}
    later = oil.decide("test = yes, result = diffuse")
    assert (later.policy, later.expected_utility) == ({"drill": "no"}, pytest.approx(-10))
    assert oil.decide("test = no, drill = yes").expected_utility == pytest.approx(20)


def test_a_finding_can_rule_an_option_out():
    decision = ponder.load("airport").decide("leave != 120")
    assert (decision.policy, decision.options[120]) == ({"leave": 90}, None)
    assert ponder.check(ponder.load("airport"), decision.derivation.render("json")).ok


def test_a_long_sequence_of_choices_is_no_tree():
    decision = ponder.parse("""
        wet[t] ~ chance(0.3) for t in 1..40
        choose coat[t] in {yes, no} knowing wet[t] for t in 1..40
        maximize sum((-1 if coat[t] else (-5 if wet[t] else 0)) for t in 1..40)
    """).decide(exact=True)
    assert decision.expected_utility == -12
    assert decision.policy["coat[40]"] == {True: "yes", False: "no"}
    with pytest.raises(ponder.TooLarge):
        decision.derivation.render("text")


def test_a_continuous_utility():
    decision = ponder.parse("""
        demand ~ uniform(0, 10)
        choose stock in {2, 5, 8}
        maximize (20 if demand < stock else 0) - stock * stock / 5
    """).decide()
    assert decision.options == pytest.approx({2: 3.2, 5: 5, 8: 3.2})


@pytest.mark.parametrize(
    ("example", "given", "error", "words"),
    [
        ("asia", None, ponder.ModelError, "no utility"),
        ("oil", "result = open", ponder.QuestionError, "still open"),
        ("oil", "test = no, result = open", ponder.ImpossibleEvidence, "result"),
        ("oil", "oil = dry, oil = wet", ponder.ImpossibleEvidence, "oil"),
    ],
)
def test_refusals(example, given, error, words):
    with pytest.raises(error, match=words):
        ponder.load(example).decide(given)


def test_a_stored_derivation_is_proved_and_no_forgery_of_it():
    oil, text = ponder.load("oil"), Path(__file__).with_name("oil-version-1.json").read_text()
    assert ponder.check(oil, text).verdict == "proved"
    for place, step in enumerate(json.loads(text)["steps"]):
        changes = [{"value": "1000"}, *([{"uses": step["uses"][:-1]}] if step["uses"] else [])]
        for change in changes:
            forged = json.loads(text)
            forged["steps"][place] |= change
            assert not ponder.check(oil, json.dumps(forged)).ok, (place, change)


def test_a_derivation_cannot_know_what_the_model_hides():
    oil = ponder.load("oil")
    informed = ponder.parse(oil.spec.source.replace("knowing result", "knowing result, oil"))
    assert not ponder.check(oil, informed.decide(exact=True).derivation.render("json")).ok


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_the_command_explains(run_ponder, format):
    result = run_ponder("decide", "oil", "--explain", "--format", format)
    assert result.status == 0 and "Choose drill" in result.out


PIPE = """
corroded ~ chance(0.2)
signs := {true: {thin: 0.9, sound: 0.1}, false: {thin: 0.1, sound: 0.9}}
choose inspect in {yes, no}
reading ~ choice(signs[corroded]) if inspect else "none"
choose repair in {yes, no} knowing reading
leak ~ chance(0.5 if corroded and not repair else 0.01)
minimize (5 if inspect else 0) + (60 if repair else 0)
minimize 500 if leak else 0
"""


@pytest.mark.parametrize("seed", range(24))
def test_the_model_under_the_policy_has_the_worlds_that_follow_it(seed):
    model = random_diagram(random.Random(seed))
    given = [None, "v0 != s0", "likelihood(v0, {s0: 0.1, s1: 0.7})"][seed % 3]
    decision = model.decide(given, exact=True)
    followed = [outcome for outcome in outcomes(model, given)[1] if follows(outcome[0], decision)]
    for name in model.variables:
        for state, chance in decision.model.posterior(name, exact=True).items():
            assert chance == sum(p for world, p, _ in followed if world[name] == state)
    assert decision.model.ask("E(utility)", exact=True).fraction == decision.expected_utility
    assert decision.outcomes_kind == "exact" and sum(row.probability for row in decision.outcomes) == 1
    for low, high, chance in decision.outcomes:
        assert chance == sum(p for _, p, u in followed if u == low or low < u < high) > 0


def test_a_model_that_minimises_is_reported_in_costs():
    pipe = ponder.parse(PIPE)
    for model in (pipe, ponder.parse(ponder.Model(pipe.spec.edited(name="edited")).to_text())):
        decision = model.decide()
        assert (decision.expected_cost, decision.expected_utility) == pytest.approx((30.5, -30.5))
        lines = str(decision).splitlines()
        assert lines[0] == "Choose inspect = yes, for an expected cost of 30.5"
        assert lines[1].strip() == "Then choose repair = yes if reading is thin; otherwise no."
        assert not any(word in str(decision) for word in ("utility", "-", "none"))
    assert [row["low"] for row in decision.to_json()["outcomes"]] == [5, 65, 505, 565]
    assert decision.policy["repair"]["no", "none"] == "no"
    assert ponder.parse(PIPE + "maximize 3").decide().expected_cost is None


def test_evidence_and_settled_choices_hold_under_the_policy():
    pipe = ponder.parse(PIPE)
    assert pipe.decide().model.ask("P(leak)", exact=True).fraction == Fraction(99, 5000)
    assert pipe.decide("inspect = no").model.ask("P(leak)").value == pytest.approx(0.2 * 0.5 + 0.8 * 0.01)
    assert pipe.decide("do(corroded)").model.ask("P(repair = yes and inspect = no)").value == 1
    assert pipe.decide("inspect = yes, reading = sound").model.ask("P(corroded)").value == pytest.approx(
        1 / 37
    )


def test_outcomes_that_cannot_be_listed_are_sampled_and_say_so():
    decision = ponder.parse("""
        utility ~ uniform(0, 10)
        choose stock in {2, 5, 8}
        maximize 5 * min(utility, stock) - 2 * stock
    """).decide()
    assert decision.outcomes_kind == "estimate" and "estimates" in str(decision)
    assert [row.probability for row in decision.outcomes] == pytest.approx([0.1] * 5 + [0.5], abs=0.01)
    assert decision.model.ask("P(total_utility < 0)").value == pytest.approx(0.2)


def test_the_commands_ask_under_the_best_policy(run_ponder, tmp_path):
    asked = run_ponder("ask", "oil", "P(utility < 0)", "--best-policy", "--exact")
    assert run_ponder("decide", "oil", "-o", str(saved := tmp_path / "policy.prob")).status == 0
    assert (
        "61/100" in asked.out and asked.out == run_ponder("ask", str(saved), "P(utility < 0)", "--exact").out
    )
