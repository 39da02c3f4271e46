"""`supposing`, against structural models that are worked out world by world."""

import json
import pickle
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import ponder
from ponder import NotIdentifiable, QuestionError

TENTHS = 5  # each mechanism has a noise with this many equally likely values
CONFOUNDED = "z ~ chance(0.4); x ~ chance(0.6 if z else 0.2); y ~ chance(0.1 + 0.3 * x + 0.4 * z)"
LINEAR = "a, b, c ~ normal(0, 1); x := a; h := 0.5 * x + b; y := 0.7 * x + 0.4 * h + c"


def random_network(rng):
    """For each variable, its parents and how many of the noise's values make it true in each row."""
    network = {}
    for name in "abcd":
        parents = rng.sample(list(network), min(len(network), rng.randint(1, 2)))
        counts = rng.choice([(0, TENTHS), (0, 2, TENTHS), (1, 2, 3, 4)]) if parents else (1, 2, 3)
        network[name] = parents, {row: rng.choice(counts) for row in product((0, 1), repeat=len(parents))}
    return network


def text_of(network):
    lines = []
    for name, (parents, rows) in network.items():
        tests = (" and ".join("not " * (1 - v) + p for p, v in zip(parents, row)) or "true" for row in rows)
        cases = " else ".join(f"{count}/{TENTHS} if {test}" for count, test in zip(rows.values(), tests))
        lines.append(f"{name} ~ chance({cases} else 0)")
    return "\n".join(lines)


def under_response_functions(network, rng, asked, evidence):
    """The answer in one of the structural models that have the network's tables."""
    noises = dict(zip(network, np.indices([TENTHS] * len(network)).reshape(len(network), -1)))
    responses = {
        name: np.array([rng.sample(range(TENTHS), TENTHS) for _ in rows]) < np.c_[list(rows.values())]
        for name, (_, rows) in network.items()
    }

    def holds(name, value, settings):
        world = {}
        for each, (parents, _) in network.items():
            row = sum(world[parent] * 2**at for at, parent in enumerate(reversed(parents)))
            world[each] = responses[each][row, noises[each]] * 1
            world[each] = np.full_like(world[each], settings[each]) if each in settings else world[each]
        return world[name] == value

    possible = np.all([holds(*each) for each in evidence] + [noises["a"] >= 0], axis=0)
    both = possible & np.all([holds(*each) for each in asked], axis=0)
    return Fraction(int(both.sum()), int(possible.sum())) if possible.any() else None


def written(events):
    def literal(name, value):
        return "not " * (1 - value) + name

    return " and ".join(
        f"({literal(n, v)} supposing {' and '.join(literal(*s) for s in settings.items())})"
        if settings
        else literal(n, v)
        for n, v, settings in events
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_counterfactual_is_answered_just_if_every_structural_model_agrees(seed):
    rng, outcomes = random.Random(seed), set()
    for _ in range(30):
        model = ponder.parse(text_of(network := random_network(rng)))
        asked = [
            (rng.choice("cd"), rng.randint(0, 1), {n: rng.randint(0, 1) for n in rng.sample("abc", size)})
            for size in rng.choice([[1], [1], [2], [1, 1]])
        ]
        evidence = [(name, rng.randint(0, 1), {}) for name in rng.sample("abcd", rng.randint(0, 3))]
        question = f"P({written(asked)}{' | ' * bool(evidence)}{written(evidence)})"
        truths = {under_response_functions(network, rng, asked, evidence) for _ in range(40)}
        try:
            answer = model.ask(question, exact=True)
        except ponder.ImpossibleEvidence:
            assert truths == {None}, question
        except NotIdentifiable as error:
            low, high = error.bounds or (0, 1)
            assert low - 1e-9 <= min(truths) < max(truths) <= high + 1e-9, question
            outcomes.add("refused")
        else:
            assert truths == {answer.fraction}, question
            assert answer.derivation.check().verdict == "proved", question
            assert "Abduction" in str(answer.derivation)
            outcomes.add("answered")
    assert outcomes == {"refused", "answered"}


@pytest.mark.parametrize(("treated", "untreated"), [(0.8, 0.3), (0.4, 0.3), (0.2, 0.9)])
def test_the_bounds_are_those_of_tian_and_pearl(treated, untreated):
    model = ponder.parse(f"x ~ chance(0.5); y ~ chance({treated} if x else {untreated})")
    both = max(0, treated - untreated), min(treated, 1 - untreated)
    for question, divisor in {
        "P((y supposing x) and (not y supposing not x))": 1,
        "P(not y supposing not x | x, y)": treated,
        "P(y supposing x | not x, not y)": 1 - untreated,
    }.items():
        with pytest.raises(NotIdentifiable, match=r"mechanism of y .* lies between") as raised:
            model.ask(question)
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.mechanism, error.bounds) == ("y", pytest.approx([end / divisor for end in both]))


@pytest.mark.parametrize(
    ("text", "question", "value"),
    [
        (CONFOUNDED, "P(y supposing not x | x)", "11/30"),
        (CONFOUNDED, "P(y supposing x | x, y)", "1"),
        (CONFOUNDED, "E((y supposing x) - (y supposing not x) | x)", "3/10"),
        (CONFOUNDED, "P(y supposing x | z) - P(y | do(x), z)", "0"),
        (CONFOUNDED, "E(1 if y else 3 supposing x and z)", "7/5"),
        (CONFOUNDED, "Var(y supposing x | z)", "4/25"),
        (CONFOUNDED, "P(y supposing z | do(x))", "4/5"),
        (CONFOUNDED, "P(z | y supposing x)", "4/7"),
        ("x ~ chance(0.5); y ~ chance(0.8 if x else 0)", "P(not y supposing not x | y)", "1"),
        ("x ~ chance(0.5); y ~ noisy_or({x: 0.8})", "P(y supposing x | y)", "1"),
        ("a, b ~ uniform(1..6); s := a + b", "E(s supposing a = 6 | s = 4)", "8"),
        (LINEAR, "E(y supposing h = 2 | x = 0.5, h = 1, y = 1.5)", "19/10"),
        (
            'w ~ choice({sun: 0.5, rain: 0.5}); m := "glad" if w = sun else "sad"',
            "P((m supposing w = sun) = glad)",
            "1",
        ),
        (
            "s[0] := 0; w[t] ~ chance(0.4) for t in 1..inf; s[t] := s[t-1] + w[t] for t in 1..inf",
            "E(s[8] supposing w[2] | s[8] = 3)",
            "29/8",
        ),
        (LINEAR, "Var(y supposing h = 2 | x = 1)", "1"),
        (
            "x ~ uniform(0, 1); u ~ exponential(2); y := 3 * x - u",
            "E(y supposing x = 1 | x = 0.5, y = 1)",
            "5/2",
        ),
        ("x, u ~ uniform(0, 1); y := x - 2 * u", "E(y supposing x = 0 | y = 0)", "-1/2"),
        ("x ~ normal(0, 1); on := x > 0; y ~ normal(3 * on, 1)", "E(y supposing x = 5 | x = 2, y = 7)", "7"),
        ("x ~ chance(0.3); y ~ normal(2 * x, 1)", "E((y supposing x) - (y supposing not x))", "2"),
    ],
)
def test_what_is_determined_is_answered_and_checked(text, question, value):
    for explain in (False, True):
        answer = ponder.parse(text).ask(question, explain=explain)
        assert answer.value == pytest.approx(Fraction(value), abs=1e-9)
        assert answer.derivation.check()
        assert "Counterfactual" in answer.derivation.render("latex")


def test_a_reading_that_leaves_several_unknowns_updates_them_all():
    # y = 0.9 a + 0.4 b + c, and with h = 2 it would have been 0.8 + 0.7 a + c.
    answer = ponder.parse(LINEAR).ask("E(y supposing h = 2 | y = 1.5)")
    assert answer.value == pytest.approx(0.8 + 1.5 * (0.7 * 0.9 + 1) / (0.81 + 0.16 + 1))


def test_distributions_and_tables():
    model = ponder.parse("a, b ~ uniform(1..3); s := a + b")
    assert model.ask("P(s supposing a = 3 | s = 3)", exact=True).distribution[4] == Fraction(1, 2)
    assert pickle.loads(pickle.dumps(model.ask("E(s supposing a = 1)"))).derivation.check()
    table = model.ask("E(s supposing a = 1 | s)", explain=True)
    assert table[6] == 4 and table.derivation.check()


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("x ~ chance(0.5); y ~ normal(2 * x, 1)", "E(y supposing not x | x, y = 1)"),
        ("x ~ chance(0.5); y ~ normal(0, 1) if x else 3", "E(y supposing x | y > 2)"),
        ("x ~ chance(0.5); y ~ noisy_or({x: 0.8}, leak: 0.5)", "P(y supposing not x | x, y)"),
        ("x ~ chance(0.5); y ~ uniform(1..3) if x else uniform(2..4)", "median(y supposing x | y = 2)"),
        ("x ~ chance(0.5); y ~ chance(1e-14 if x else 0.5)", "P(y supposing not x | x, not y)"),
    ],
)
def test_a_chance_mechanism_is_named(text, question):
    with pytest.raises(NotIdentifiable) as raised:
        ponder.parse(text).ask(question)
    assert raised.value.mechanism == "y"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.ask("P(y supposing x, z)"), "not clear whether this is supposed"),
        (lambda m: m.ask("P(y supposing x or z)"), "supposing sets a variable to one fixed value"),
        (lambda m: m.ask("P(y supposing x and not x)"), "set twice"),
        (lambda m: m.marginals("y supposing x"), "only in a question"),
        (lambda m: m.diagnose("y supposing x"), "only one is taken here"),
        (lambda m: m.ask("P(y supposing x)", in_terms_of="P(z)"), "no formula for a counterfactual"),
    ],
)
def test_mistakes(ask, message):
    with pytest.raises(QuestionError, match=message):
        ask(ponder.parse(CONFOUNDED))


def test_it_binds_loosely_and_is_still_a_name():
    model = ponder.parse("supposing ~ uniform(3..4); a ~ chance(0.5); r := 10 % supposing; b := r = 1 or a")
    assert model.ask("P(a or r = 1 supposing supposing = 3 | not b)").value == 1
    question = model.question("E(1 if a else (r supposing supposing = 4))")
    assert model.question(str(question)) == question
    with pytest.raises(ponder.ModelError, match="only in a question"):
        ponder.parse("a ~ chance(0.5); b := a supposing a")


def test_the_checker_rejects_forgeries():
    model = ponder.parse(CONFOUNDED)
    saved = model.ask("P(y supposing not x | x)", exact=True).derivation.render("json")
    assert not ponder.check(model, saved.replace("11/30", "1/3"))
    # This is its value if the two worlds are independent, which the model does not say.
    assert not ponder.check(model, saved.replace("| x)", "| x, y)").replace("11/30", "21/50"))
    other = json.loads(saved)
    other["steps"][0] |= {"method": "eliminate", "rule": "eliminate.order", "witness": {"order": []}}
    assert "does not answer such a question" in ponder.check(model, json.dumps(other)).reason
    linear = ponder.parse(LINEAR)
    saved = linear.ask("E(y supposing h = 2 | x = 0.5, h = 1, y = 1.5)").derivation.render("json")
    assert "not linear in" in ponder.check(linear, saved.replace('"y": "c"', '"y": "b"')).reason
