"""Tables of cases, likelihood ratios, adjustment, recursions and factors."""

import copy
import random
from fractions import Fraction

import pytest

import ponder
from tests import oracle
from tests.toolbox.helpers import proved, rules, saved, verdict_on

UMBRELLA = """
rain[0] ~ chance(0.5)
rain[t] ~ chance(0.7 if rain[t-1] else 0.3) for t in 1..4
umb[t] ~ chance(0.9 if rain[t] else 0.2) for t in 1..4
"""
RUIN = """
x[0] := 2
w[t] ~ chance(0.4) for t in 1..60
x[t] := x[t-1] if x[t-1] in {0, 4} else x[t-1] + (1 if w[t] else -1) for t in 1..60
"""
WEATHER = "w[0] ~ chance(1/3)\nw[t] ~ chance(0.6 if w[t-1] else 0.3) for t in 1..20"
COINS = "h[t] ~ chance(1/2) for t in 1..60"
SIMPSON = """
male ~ chance(0.5)
drug ~ chance(0.25 if male else 0.75)
well ~ chance((0.9 if drug else 0.8) if male else (0.7 if drug else 0.6))
"""
BURGLARY = """
b ~ chance(0.001)
e ~ chance(0.002)
a ~ chance(0.95 if b and e else 0.94 if b else 0.29 if e else 0.001)
j ~ chance(0.9 if a else 0.05)
m ~ chance(0.7 if a else 0.01)
"""
COIN = "coin ~ uniform(1..3)\nh[i] ~ chance(coin / 4) for i in 1..3"


def flat(answer, **options):
    return " ".join(answer.derivation.render(**options).split())


def possible(value):
    return {outcome: p for outcome, p in value.items() if p} if isinstance(value, dict) else value


def agrees_with_brute_force(model, question, **options):
    truth = oracle.answer(model.spec, model.question(question))
    answer = proved(model, question, **options)
    assert possible(answer.fraction) == truth, question
    assert all(answer.derivation.render(format, detail=True) for format in ("text", "html", "latex"))
    return rules(answer)


def row(rng):
    weights = [rng.randint(0, 3) + (place == 0) for place in range(3)]
    rng.shuffle(weights)
    return "choice({" + ", ".join(f"{s}: {w}/{sum(weights)}" for s, w in enumerate(weights)) + "})"


@pytest.mark.parametrize("seed", range(6))
def test_recursions_along_a_random_chain_agree_with_brute_force(seed):
    rng = random.Random(seed)
    model = ponder.parse(
        "x[0] ~ uniform(0..2)\n"
        f"x[t] ~ {{0: {row(rng)}, 1: {row(rng)}, 2: {row(rng)}}}[x[t-1]] for t in 1..3\n"
        f"y[t] ~ chance((1 + x[t]) / {rng.randint(4, 9)}) for t in 1..3"
    )
    for question in (
        "distribution(x[3] | x[0] = 1)",
        "E(x[3] | y[1], not y[2], y[3])",
        "P(x[1] > 0 | y[1], y[2], not y[3])",
        "distribution(y[3] | y[1])",
        "E(2 * x[1] - count(x[2] = 0, x[3] > 0) + 1)",
        "P(y[1] and not y[2] and y[3])",
        "P(x[2] = 1 | likelihood(y[3], {true: 3, false: 1}))",
        "P(any(x[t] = 0 and x[t+1] != 0 for t in 0..2))",
        "P(max(x[t] for t in 1..3) < 2 | x[0] = 0)",
        "distribution(min(t if y[t] else 9 for t in 1..3))",
    ):
        assert agrees_with_brute_force(model, question, method="recursion")[0].startswith("recursion.")


@pytest.mark.parametrize(
    "question",
    [
        "P(any(d[i] = 3 and d[i+1] != 3 and d[i+2] = 3 for i in 1..3))",
        "P(all(d[i] <= d[i+1] for i in 1..4))",
        "P(count(d[i] + d[i+1] = 3 for i in 1..4) = 0)",
        "P(any(d[i] = d[i+2] for i in 1..3) | d[1] = 2)",
        "E(min(i if d[i-1] < d[i] else 7 for i in 2..5))",
        "P(min(i if d[i-1] < d[i] else 7 for i in 2..5) = 3)",
    ],
)
def test_a_pattern_in_a_sequence_agrees_with_brute_force(question):
    model = ponder.parse("d[i] ~ choice({1: 1/2, 2: 1/3, 3: 1/6}) for i in 1..5")
    assert agrees_with_brute_force(model, question, method="recursion") == ["recursion.pattern"]


@pytest.mark.parametrize("seed", range(12))
def test_interventions_and_factors_in_a_random_network_agree_with_brute_force(seed):
    rng, lines = random.Random(seed), []
    for place, name in enumerate("abcde"):
        causes = [
            f"({rng.randint(1, 2)} if {cause} else 0)" for cause in "abcde"[:place] if rng.random() < 0.7
        ]
        lines.append(f"{name} ~ chance(({' + '.join(['1', *causes])}) / 11)")
    model = ponder.parse("\n".join(lines))
    for question in ("P(e | do(c))", "P(e | do(not d), a)", "distribution(d, e | do(b))", "P(b | e, not d)"):
        agrees_with_brute_force(model, question)
        agrees_with_brute_force(model, question, method="eliminate")


def test_the_back_door_set_leaves_out_a_mediator_and_a_needless_cause():
    model = ponder.parse(
        "z ~ chance(0.3)\ni ~ chance(0.5)\nx ~ chance(0.8 if z and i else 0.2)\n"
        "m ~ chance(0.9 if x else 0.1)\ny ~ chance(0.7 if m and z else 0.4)"
    )
    answer = proved(model, "P(y | do(x))")
    root = next(step for step in answer.derivation.steps if step.rule.name == "cases.adjust")
    assert root.rule.witness()["on"] == ["z"]
    assert "x ← z → y" in flat(answer)


def test_no_adjustment_is_made_where_the_treatment_is_never_seen():
    model = ponder.parse(SIMPSON.replace("0.25 if male", "0 if male"))
    assert "cases.adjust" not in agrees_with_brute_force(model, "P(well | do(drug))")


def test_an_adjustment_that_leaves_a_path_open_is_rejected():
    document = saved(ponder.parse(SIMPSON), "P(well | do(drug))")
    more = "old ~ chance(0.5)\n" + SIMPSON.replace(
        "chance(0.25 if male else 0.75)", "chance(0.2 if old else 0.6)"
    )
    more = more.replace("0.9 if drug", "(1 if old else 0.8) if drug")
    assert "back-door" in verdict_on(ponder.parse(more), document).reason


def numbers_in(part, path=()):
    """The path to each number that a witness states."""
    if isinstance(part, (dict, list)):
        for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
            yield from numbers_in(inner, (*path, key))
    elif isinstance(part, str) and part[:1].isdigit():
        yield path


FORGED = [
    (COIN, "P(coin = 1 | h[1], not h[2])", None, "bayes.table"),
    (COIN, "P(h[3] | h[1], h[2])", None, "bayes.table"),
    (COIN, "E(coin | h[1])", None, "bayes.table"),
    (COIN, "distribution(h[1])", "cases", "cases.table"),
    (SIMPSON, "P(well | do(drug))", None, "cases.adjust"),
    (BURGLARY, "P(b | j, m)", "eliminate", "eliminate.order"),
    (UMBRELLA, "P(rain[2] | umb[1], umb[2], umb[3])", "recursion", "recursion.forward"),
    (RUIN, "P(x[60] = 4)", None, "recursion.forward"),
    (WEATHER, "P(w[20])", None, "recursion.forward"),
    (COINS, "E(min(t if h[t-1] and h[t] else 60 for t in 2..60))", "recursion", "recursion.pattern"),
]


@pytest.mark.parametrize(("text", "question", "method", "rule"), FORGED)
def test_every_number_in_a_witness_is_checked(text, question, method, rule):
    model = ponder.parse(text)
    document = saved(model, question, method=method)
    assert (document["steps"][0]["rule"], verdict_on(model, document).verdict) == (rule, "proved")
    paths = list(numbers_in(document["steps"][0]["witness"]))
    assert paths
    for *path, key in dict.fromkeys([*paths[:6], *paths[-8:]]):
        forged = copy.deepcopy(document)
        holder = forged["steps"][0]["witness"]
        for each in path:
            holder = holder[each]
        holder[key] = str(Fraction(holder[key]) + Fraction(1, 1000))
        assert verdict_on(model, forged).verdict == "rejected", (path, key)


def test_a_table_that_lacks_a_case_is_rejected_even_if_its_value_follows():
    model = ponder.parse(COIN)
    document = saved(model, "P(coin = 1 | h[1])")
    del document["steps"][0]["witness"]["rows"]["3"]
    document["value"] = document["steps"][0]["value"] = "1/3"
    assert "has no row" in verdict_on(model, document).reason


def test_a_likelihood_cannot_be_said_to_be_zero():
    model = ponder.parse(BURGLARY)
    document = saved(model, "P(b | j, m)")
    root = document["steps"][0]
    root["witness"]["rows"]["false"][1], root["uses"] = "0", [2]
    document["steps"], document["value"], root["value"] = document["steps"][:2], "1", "1"
    assert "is not 0" in verdict_on(model, document).reason


def test_a_reading_is_weighed_by_its_density():
    model = ponder.parse("bit ~ chance(0.3)\nx ~ normal(1 if bit else 0, 0.5)")
    answer = model.ask("P(bit | x = 0.8)", method="bayes")
    assert [step.question.kind for step in answer.derivation.steps[1:]] == ["density", "density"]
    assert answer.value == pytest.approx(model.ask("P(bit | x = 0.8)").value)
    assert answer.derivation.check().ok


def test_elimination_shows_the_factors_of_a_small_network():
    text = flat(proved(ponder.parse(BURGLARY), "P(b | j, m)", method="eliminate"))
    assert "f3(b, e, a) = P(a | b, e)" in text
    assert "0.002 × 0.95 + 0.998 × 0.94 = 0.94002" in text
    assert "operation" not in text


@pytest.fixture(scope="module")
def alarm(shared):
    return ponder.load(shared / "networks" / "alarm.bif.gz")


def test_each_likelihood_ratio_is_given_the_findings_before_it(alarm):
    answer = alarm.ask("P(LVFAILURE | BP = LOW, CVP = HIGH, ERRCAUTER)", explain=True)
    assert rules(answer) == ["ignore.graph", "bayes.ratios"]
    rows = answer.derivation.steps[1].rule.witness()["rows"]
    assert float(rows["false"][2]) == pytest.approx(
        alarm.ask("P(CVP = HIGH | not LVFAILURE, BP = LOW)").value
    )
    assert "Drop ERRCAUTER" in flat(answer)
    assert answer.derivation.check().ok


@pytest.mark.parametrize(
    ("question", "rule"),
    [
        ("distribution(INTUBATION | MINVOL = ZERO, PRESS = HIGH, SAO2 = LOW)", "bayes.ratios"),
        ("P(LVFAILURE or HYPOVOLEMIA | BP = LOW, HR = HIGH)", "bayes.ratios"),
        ("P(BP = LOW)", "cases.table"),
        ("distribution(BP | LVFAILURE)", "cases.table"),
    ],
)
def test_a_real_network_has_a_skeleton(alarm, question, rule):
    answer = alarm.ask(question, explain=True)
    assert rules(answer)[-1] == rule
    assert answer.value == pytest.approx(alarm.ask(question).value)
    assert answer.derivation.check().ok
    assert "operation" not in flat(answer)


def test_a_finding_that_the_evidence_implies_stays_with_the_priors():
    model = ponder.parse("a ~ chance(0.9)\nb ~ chance(0.9 if a else 0.4)\nc ~ chance(0.2 if b else 0.7)")
    agrees_with_brute_force(model, "P(b | not a, not (c or a))", method="bayes")
