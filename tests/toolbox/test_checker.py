import copy
import json
import random
import re
from fractions import Fraction
from pathlib import Path

import pytest

import ponder
from ponder.checker import context
from ponder.checker.verdicts import RULES
from tests import oracle
from tests.toolbox.helpers import (
    DICE,
    WUMPUS,
    dice,
    every_answer,
    forged,
    leaf,
    random_questions,
    saved,
    verdict_on,
)

STORED = Path(__file__).with_name("version-1")
MIXED = """
x ~ normal(0, 1)
y ~ normal(x, 2)
u ~ uniform(0, 1)
v ~ uniform(0, 1)
n ~ poisson(3)
p ~ beta(2, 3)
k ~ binomial(10, p)
"""


def moved(value):
    if isinstance(value, dict):
        first = next(iter(value))
        return value | {first: moved(value[first])}
    number = Fraction(value) * Fraction(1001, 1000) or Fraction(1, 1000)
    return repr(float(number)) if set(value) & set(".e") else str(number)


def with_value_moved(document, place):
    forged = copy.deepcopy(document)
    forged["steps"][place]["value"] = moved(forged["steps"][place]["value"])
    forged["value"] = forged["steps"][0]["value"]
    return forged


def reworded(document, old, new):
    return json.loads(json.dumps(document).replace(old, new))


@pytest.mark.parametrize("seed", [100, 101, 102, 104, 105, 107, 108, 109])
def test_any_changed_value_and_any_missing_step_is_rejected(seed):
    model, questions = random_questions(seed)
    for question, _ in questions:
        for answer in every_answer(model, question):
            document = json.loads(answer.derivation.render("json"))
            for place in range(min(len(document["steps"]), 6)):
                verdict = verdict_on(model, with_value_moved(document, place))
                assert (verdict.verdict, verdict.step) == ("rejected", place + 1)
                shorter = document | {"steps": document["steps"][:place] + document["steps"][place + 1 :]}
                assert verdict_on(model, shorter).verdict == "rejected"


@pytest.mark.parametrize("seed", range(200, 240))
def test_what_is_accepted_on_another_model_is_true_of_it(seed):
    model, questions = random_questions(seed)
    lines = model.spec.source.splitlines()
    other = ponder.parse("\n".join([lines[0].replace("chance(", "chance(1/9 + 1/2 * "), *lines[1:]]))
    for question, _ in questions[:1]:
        answer = model.ask(question, explain=True, exact=True)
        if ponder.check(other, answer.derivation).ok:
            truth = oracle.answer(other.spec, other.question(question))
            assert truth == (
                {o: p for o, p in answer.fraction.items() if p}
                if isinstance(truth, dict)
                else answer.fraction
            )


def test_another_model_or_question_is_rejected():
    model = ponder.load("wumpus")
    document = saved(model, WUMPUS)
    assert not verdict_on(ponder.parse(model.spec.source.replace("0.2", "0.21")), document).ok
    assert not verdict_on(ponder.load("dentist"), document).ok
    assert "does not answer" in verdict_on(model, document | {"question": "P(pit[2,2] | breeze[1,2])"}).reason
    assert verdict_on(model, reworded(document, "P(pit[1,3] |", "P(pit[2,2] |")).verdict == "rejected"
    assert ponder.check(model, json.dumps(document), question=WUMPUS).ok
    assert not ponder.check(model, json.dumps(document), question="P(pit[1,3])").ok


def test_a_missing_case_is_rejected_even_if_the_arithmetic_is_mended():
    model = dice(3)
    document = saved(model, "P(die[1] > die[2])", method="cases", on="die[1]", exact=True)
    assert document["steps"][0]["witness"]["rows"].pop("1") == ["1/3", "0"]
    assert "has no row" in verdict_on(model, document).reason
    others = [leaf(f"P(die[1] > die[2] | die[1] = {k})", f"{k - 1}/3") for k in (2, 3)]
    chances = [leaf(f"P(die[1] = {k})", "1/3") for k in (2, 3)]
    witness = {"cases": ["die[1] = 2", "die[1] = 3"], "impossible": []}
    root = leaf("P(die[1] > die[2])", "1/3", "cases.total", uses=[2, 4, 3, 5], witness=witness)
    assert "exhaustive" in verdict_on(model, forged(root, *others, *chances)).reason


def test_a_relevant_finding_cannot_be_dropped():
    model = ponder.load("sprinkler")
    document = saved(model, "P(rain | wet)", method="enumerate")
    step = document["steps"][0] | {"method": "ignore", "claim": "P(rain | wet, sprinkler)", "uses": [2]}
    document["steps"][0]["step"] = 2
    for rule, witness in (("graph", {"variables": []}), ("numbers", {})):
        root = step | {"rule": f"ignore.{rule}", "witness": {"findings": ["sprinkler"], **witness}}
        verdict = verdict_on(
            model, document | {"question": root["claim"], "steps": [root, *document["steps"]]}
        )
        assert (verdict.verdict, verdict.step) == ("rejected", 1)
        assert "bears on" in verdict.reason or "should be" in verdict.reason


def test_an_impossible_premise_cannot_be_dropped():
    text = "a ~ chance(1/4)\nb ~ chance(1/3)\nc ~ chance({} if a else 0.5)\nd ~ chance(4/5 if c else 1/10)"
    document = saved(ponder.parse(text.format(0.9)), "P(d | a, not c)")
    assert "impossible" in verdict_on(ponder.parse(text.format(1)), document).reason


@pytest.mark.parametrize("sides", [6, 1000])
@pytest.mark.parametrize("method", ["symmetry", "twins"])
def test_a_false_symmetry_is_rejected(method, sides):
    model = dice(sides)
    document = saved(model, DICE, method=method)
    faces = f"{{i: 2 * i / {sides * (sides + 1)} for i in 1..{sides}}}"
    loaded = f"die[1] ~ uniform(1..{sides})\ndie[2] ~ choice({faces})"
    assert "changes the distributions" in verdict_on(ponder.parse(loaded), document).reason
    lopsided = reworded(document, "die[1] != die[2]", "die[1] != die[2], die[1] > 2")
    assert "changes the distributions or the evidence" in verdict_on(model, lopsided).reason
    if sides == 6:
        assert "share out" in verdict_on(model, reworded(document, " | die[1] != die[2]", "")).reason


def test_a_false_example_or_a_missing_image_is_rejected():
    twins, cases = saved(dice(), DICE, method="twins"), saved(dice(), "P(die[1] = 2)", method="symmetry")
    witness = twins["steps"][0]["witness"]
    witness["world"], witness["twin"] = witness["twin"], witness["world"]
    assert "example" in verdict_on(dice(), twins).reason
    cases["steps"][0]["witness"]["maps"].pop()
    assert "missing" in verdict_on(dice(), reworded(cases, '"1/6"', '"1/5"')).reason


def test_a_circular_argument_is_rejected():
    model = ponder.load("wumpus")
    document = saved(model, WUMPUS)
    document["steps"][1]["uses"].append(2)
    assert "circle" in verdict_on(model, document).reason


def test_an_estimate_is_held_against_the_truth_and_cannot_pass_as_exact():
    model = ponder.load("dentist")
    document = saved(model, "P(cavity | toothache)", method="sample-complete", seed=0)
    assert "too far" in verdict_on(model, reworded(document, "toothache", "catch")).reason
    assert not verdict_on(model, reworded(document, '"estimate"', '"exact"')).ok
    document["steps"][0]["interval"] = [document["value"]] * 2
    assert "interval" in verdict_on(model, document).reason


@pytest.mark.parametrize(
    "question",
    [
        "P(x > 6.5 | x > 6)",
        "P(y > 1)",
        "P(x > 0 | y = 1.5)",
        "E(x)",
        "P(u + v < 0.5)",
        "P(u < v | v < 0.3)",
        "P(abs(x - 1) < 0.001)",
        "E(n | n > 2)",
        "E(p | k = 7)",
        "P(k)",
        "density(x = 1 | y = 2)",
    ],
)
def test_continuous_answers_are_integrated_again(question):
    model = ponder.parse(MIXED)
    document = saved(model, question, method="eliminate")
    is_polynomial = question in ("P(u + v < 0.5)", "P(u < v | v < 0.3)", "E(p | k = 7)")
    assert verdict_on(model, document).verdict == ("proved" if is_polynomial else "checked numerically")
    assert verdict_on(model, with_value_moved(document, 0)).verdict == "rejected"


def test_what_is_beyond_the_checker_is_unchecked_and_not_ok(monkeypatch):
    model = ponder.parse(MIXED)
    verdict = model.ask("P(x + u + v > 1)").derivation.check()
    assert (verdict.verdict, verdict.ok, verdict.step) == ("unchecked", False, 1)
    monkeypatch.setattr(context, "CHECK_BUDGET", 100)
    assert "budget" in ponder.load("wumpus").ask(WUMPUS).derivation.check().reason


def damaged(value, rng):
    """The same JSON with one part of it replaced."""
    if not isinstance(value, (dict, list)) or not value or rng.random() < 0.12:
        return rng.choice(
            [None, -1, 2, 10**30, 1.5, True, "", "x", "1/0", "1e999999", [], [[]], {}, {"a": 1}]
        )
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    key = "steps" if isinstance(value, dict) and "steps" in value and rng.random() < 0.8 else key
    value = copy.copy(value)
    value[key] = damaged(value[key], rng)
    return value


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_derivation_is_still_accepted_and_a_damaged_one_never_crashes(path):
    model, rng = ponder.load(STORED / "model.prob"), random.Random(0)
    document = json.loads(path.read_text())
    assert (document["version"], verdict_on(model, document).ok) == (1, True)
    for _ in range(25):
        forged = damaged(document, rng)
        try:
            verdict = verdict_on(model, forged)
        except ponder.PonderError:
            continue
        assert not verdict.ok or (verdict.question, verdict.value) == (
            document["question"],
            document["value"],
        )
        assert str(verdict)


def test_the_stored_derivations_use_every_general_rule():
    used = {step["rule"] for path in STORED.glob("*.json") for step in json.loads(path.read_text())["steps"]}
    released = r"rules\.(estimates|leaves|probability|symmetry)$"
    general = {name for name, check in RULES.items() if re.search(released, check.__module__)}
    assert len(general) > 15
    later = {"eliminate.counts", "eliminate.diagram", "eliminate.causes"}  # than version 1
    assert used >= general - later - {"sample-partial.beetle"}


def test_a_rule_that_is_unknown_or_establishes_nothing_is_not_accepted(monkeypatch):
    document = forged(leaf("P(die[1] = 1)", "1/6", "rules.guess"))
    assert str(verdict_on(dice(), document)).endswith("there is no rule rules.guess")
    monkeypatch.setitem(RULES, "rules.guess", lambda step, audit: None)
    assert verdict_on(dice(), document).verdict == "unchecked"
    monkeypatch.setitem(
        RULES, "rules.guess", lambda step, audit: audit.equals(step, audit.solve(step.question))
    )
    assert verdict_on(dice(), document).verdict == "proved"


@pytest.mark.parametrize(
    ("text", "words"), [("", "not JSON"), ("[1]", "not a derivation"), ('{"version": 9}', "newer")]
)
def test_what_is_no_derivation_is_an_error(text, words):
    with pytest.raises(ponder.PonderError, match=words):
        ponder.check(dice(), text)


def test_the_command_gives_the_verdict_as_its_status(run_ponder, tmp_path):
    path = tmp_path / "proof.json"
    path.write_text(run_ponder("ask", "wumpus", "--format", "json").out)
    status, out, _ = run_ponder("check", "wumpus", path)
    assert (status, out.count("proved: P(pit[")) == (0, 2)
    path.write_text(run_ponder("ask", "wumpus", WUMPUS, "--explain", "--json").out.replace("9/25", "8/25"))
    status, out, _ = run_ponder("check", "wumpus", path, "--json")
    assert (status, json.loads(out)["verdict"], json.loads(out)["step"]) == (1, "rejected", 3)
    assert run_ponder("check", "wumpus", tmp_path / "absent.json").status == 2


def test_a_value_too_small_to_work_with_is_printed_and_left_unchecked():
    derivation = ponder.parse("x ~ normal(0, 1)").ask("P(x > 3000)", explain=True).derivation
    assert "e-1954330" in str(derivation)
    assert derivation.check().verdict == "unchecked"


def test_the_likelihood_of_many_findings_on_a_wide_network_is_verified(shared):
    model = ponder.load(shared / "networks" / "munin2.bif.gz")
    (world,) = model.sample(1, seed=0).to_dict("records")
    findings = {name: world[name] for name in model.variables[::13]}
    unseen = (name for name in model.variables if name not in findings)
    target = max(unseen, key=lambda name: len(model.spec.children[name]))
    answer = model.ask(f'P({target} = "{world[target]}")', findings, explain=True)
    document = json.loads(answer.derivation.render("json"))
    assert verdict_on(model, document).verdict == "checked numerically"
    # Both likelihoods of the last group are halved, which leaves the answer as it is.
    (step,) = [step for step in document["steps"] if step["rule"] == "bayes.ratios"]
    assert step["witness"]["evidence"][-1].count(" and ") > 10
    for row in step["witness"]["rows"].values():
        row[-1] = repr(float(row[-1]) / 2)
    assert verdict_on(model, document).verdict == "rejected"
