"""The counting arguments against brute force in plain Python, and their steps against forgery."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import permutations, product
from types import SimpleNamespace

import pytest

import ponder
from ponder.checker.context import CheckContext
from ponder.checker.counting.answers import counted
from ponder.errors import NotApplicable
from tests.toolbox.helpers import saved, verdict_on

FACES = range(1, 5)


def independent(weights, size):
    return [(row, math.prod(weights[x - 1] for x in row)) for row in product(FACES, repeat=size)]


def dealt(copies, size):
    cards = [face for face, count in zip(FACES, copies) for _ in range(count)]
    return list(Counter(permutations(cards, size)).items())


def pools(n):
    """Spellings of n draws x[1..n] from 1..4, each with its weighted outcomes."""
    each, differ = f"for i in 1..{n}", f"for i in 1..{n}, j in 1..{n} if i < j"
    left = "2 - count(x[j] = v for j in 1..i-1)"
    return [
        (f"x[i] ~ uniform(1..4) {each}", independent([1] * 4, n)),
        (f"x[i] ~ choice({{1: 0.1, 2: 0.2, 3: 0.2, 4: 0.5}}) {each}", independent([1, 2, 2, 5], n)),
        (f"x[i] ~ deal(1..4) {each}", dealt([1] * 4, n)),
        (f"x[i] ~ deal(1..4, copies: 2) {each}", dealt([2] * 4, n)),
        (f"x[i] ~ deal({{1: 1, 2: 3, 3: 2, 4: 2}}) {each}", dealt([1, 3, 2, 2], n)),
        (f"x[i] ~ uniform(1..4) {each}\nobserve x[i] != x[j] {differ}", dealt([1] * 4, n)),
        (f"x[i] ~ choice({{v: max(0, {left}) / (9 - i) for v in 1..4}}) {each}", dealt([2] * 4, n))[
            : 2 * (n < 3)
        ],
    ]


def quantities(n, rng):
    """Each as a question has it, and as a function of an outcome."""
    v, k, each = rng.choice(FACES), rng.randint(1, n), f"for i in 1..{n}"
    pairs = [(i, j) for i in range(n) for j in range(i)]
    return [
        ("sum(x)", sum),
        ("max(x)", max),
        ("min(x)", min),
        (f"sorted(x)[{k}]", lambda x: sorted(x)[k - 1]),
        (f"max(i if x[i] >= {v} else 0 {each})", lambda x: max(i * (a >= v) for i, a in enumerate(x, 1))),
        (f"size({{min(x[i], 3) {each}}})", lambda x: len({min(a, 3) for a in x})),
        ("max(x) - min(x)", lambda x: max(x) - min(x)),
        (f"size({{x[i] {each}}})", lambda x: len(set(x))),
        (f"count(x[i] = {v} {each})", lambda x: x.count(v)),
        (f"count(x[i] > {v} for i in 1..{k})", lambda x: sum(a > v for a in x[:k])),
        (f"(count(x[i] <= {v} {each}) - 1)^2", lambda x: (sum(a <= v for a in x) - 1) ** 2),
        (f"sum(x[i] % 2 {each})", lambda x: sum(a % 2 for a in x)),
        (f"count(x[i] = i {each})", lambda x: sum(a == i for i, a in enumerate(x, 1))),
        (f"count(x[i] != i {each})", lambda x: sum(a != i for i, a in enumerate(x, 1))),
        (f"count(x[i] = x[j] {each}, j in 1..{n} if i < j)", lambda x: sum(x[i] == x[j] for i, j in pairs)),
        (f"count(all(x[i] != v {each}) for v in 1..3)", lambda x: len({1, 2, 3} - set(x))),
        (f"count(count(x[i] = v {each}) >= 1 for v in 1..4)", lambda x: len(set(x))),
        (f"max(count(x[i] = v {each}) for v in 1..4)", lambda x: max(map(x.count, FACES))),
        (
            f"min(i if x[i] >= {v} else {n + 1} {each})",
            lambda x: min(i if a >= v else n + 1 for i, a in enumerate(x, 1)),
        ),
        (
            f"count(x[i] = max(x[j] for j in 1..i) {each})",
            lambda x: sum(a == max(x[:i]) for i, a in enumerate(x, 1)),
        ),
    ]


def an_event(n, rng, may_join=True):
    i, v, each = rng.randint(1, n), rng.choice(FACES), f"for i in 1..{n}"
    roll = rng.random()
    if roll < 0.3 and may_join:
        (a, f), (b, g) = an_event(n, rng, False), an_event(n, rng, False)
        if roll < 0.2:
            return f"({a}) and ({b})", lambda x: f(x) and g(x)
        return f"({a}) or not ({b})", lambda x: f(x) or not g(x)
    if rng.random() < 0.5:
        return rng.choice(
            [
                (f"x[{i}] = {v}", lambda x: x[i - 1] == v),
                (f"x[{i}] <= {v}", lambda x: x[i - 1] <= v),
                (f"x[{i}] % 2 = 0", lambda x: x[i - 1] % 2 == 0),
                (f"any(x[i] = {v} {each})", lambda x: v in x),
                (f"all(x[i] != i {each})", lambda x: all(a != i for i, a in enumerate(x, 1))),
                (f"all(x[i] = x[1] {each})", lambda x: len(set(x)) == 1),
                (f"any(x[i] = x[j] {each}, j in 1..{n} if i < j)", lambda x: len(set(x)) < n),
                (f"all(x[i] != x[i - 1] for i in 2..{n})", lambda x: all(map(int.__ne__, x, x[1:]))),
                (f"all(x[i - 1] < x[i] for i in 2..{n})", lambda x: all(map(int.__lt__, x, x[1:]))),
                (f"all(x[i - 1] >= x[i] for i in 2..{n})", lambda x: all(map(int.__ge__, x, x[1:]))),
                (
                    f"any(x[i] > 2 and x[i - 1] > 2 for i in 2..{n})",
                    lambda x: any(min(x[i - 1 : i + 1]) > 2 for i in range(1, n)),
                ),
                ("product(x) % 2 = 0", lambda x: math.prod(x) % 2 == 0),
                (f"any(x[i] = x[1] for i in 2..{n})", lambda x: x[0] in x[1:]),
                (f"max(x[i] for i in 2..{n}) > x[1]", lambda x: max(x[1:]) > x[0]),
                (f"all(x[1] < x[i] for i in 2..{n})", lambda x: x[0] < min(x[1:])),
                (
                    f"any(x[k] = 4 and max(x[j] for j in 1..k-1) = x[1] for k in 2..{n})",
                    lambda x: any(x[k] == 4 and max(x[:k]) == x[0] for k in range(1, n)),
                ),
            ]
        )
    text, quantity = rng.choice(quantities(n, rng))
    limit = quantity(tuple(rng.choices(FACES, k=n)))
    sign, test = rng.choice(
        [("=", limit.__eq__), ("<=", limit.__ge__), (">", limit.__lt__), ("!=", limit.__ne__)]
    )
    return f"{text} {sign} {limit}", lambda x: test(quantity(x))


def a_problem(seed):
    """A model, a question and its answer by brute force, which is None if the premise is impossible."""
    rng = random.Random(seed)
    size = rng.randint(2, 4)
    text, outcomes = rng.choice([pool for pool in pools(size) if pool])
    kind = rng.choice(["P", "P", "P", "E", "distribution"])
    asked, value = an_event(size, rng) if kind == "P" else rng.choice(quantities(size, rng))
    premise, is_left = an_event(size, rng, False) if rng.random() < 0.35 else ("", lambda x: True)
    weights = Counter()
    for row, weight in outcomes:
        weights[value(row)] += weight * is_left(row)
    return ponder.parse(text), f"{kind}({asked}{' | ' * bool(premise)}{premise})", answer_from(weights, kind)


def answer_from(weights, kind):
    if not (total := sum(weights.values())):
        return None
    table = {value: Fraction(weight) / total for value, weight in weights.items() if weight}
    return table if kind == "distribution" else sum(value * chance for value, chance in table.items())


def compare(seed):
    """The rules that a seeded problem's derivation uses, once it has been found right and verified."""
    model, question, truth = a_problem(seed)
    try:
        derivation = truth is not None and model.ask(question, method="count", exact=True).derivation
    except NotApplicable:
        return []
    if not derivation:
        return []
    value = derivation.steps[0].value
    assert ({v: p for v, p in value.items() if p} if isinstance(truth, dict) else value) == truth, question
    assert str(derivation)
    assert (verdict := derivation.check()).verdict == "proved", verdict
    return [step.rule.name for step in derivation.steps]


def test_random_problems_agree_with_brute_force_and_are_verified():
    rules = {rule for seed in range(200) for rule in compare(seed)}
    assert len({rule for rule in rules if rule.startswith("count.")}) >= 12


def checker_agrees(seed):
    """Whether the checker counts the problem. If it does, it gets the right answer."""
    model, text, truth = a_problem(seed)
    if truth is None:
        return False
    question = model.question(text)
    weights = counted(question, CheckContext(model.spec, [SimpleNamespace(witness={})], is_thorough=True))
    assert weights is None or answer_from(weights, question.kind) == truth, text
    return weights is not None


def test_the_checker_counts_random_problems_right_whether_or_not_they_have_an_argument():
    assert sum(map(checker_agrees, range(200, 500))) > 200


DICE = "d[i] ~ uniform(1..6) for i in 1..8"
CARDS = "rank[i], suit[i] ~ deal(1..13, {clubs, diamonds, hearts, spades}) for i in 1..5"
SHUFFLE = "p[i] ~ deal(1..6) for i in 1..6"
ROLLS = "a[i], b[i] ~ uniform(1..6) for i in 1..5"
EXAMPLES = {
    "product": (DICE, "P(all(d[i] > 2 for i in 1..8))"),
    "binomial": (DICE, "P(count(d[i] = 6 for i in 1..8) >= 2)"),
    "kinds": (DICE, "P(sum(d) = 11)"),
    "total": (DICE, "P(sum(d) = 28)"),
    "extreme": (DICE, "E(max(d))"),
    "overlaps": (DICE, "P(size({d[i] for i in 1..8}) = 6)"),
    "distinct": (DICE, "E(size({d[i] for i in 1..8}))"),
    "outcomes": (DICE, "P(d[1] > 2 * d[2])"),
    "chain": (CARDS, "P(rank[1] = 1 and rank[2] = 1)"),
    "paths": (CARDS, "P(suit[1] = hearts and rank[2] = 1)"),
    "hypergeometric": (CARDS, "P(count(rank[i] = 1 for i in 1..5) = 2)"),
    "patterns": (CARDS, "P(size({rank[i] for i in 1..5}) = 2)"),
    "different": (CARDS, "P(size({rank[i] for i in 1..5}) = 5)"),
    "indicators": (SHUFFLE, "E(count(p[i] = i for i in 1..6))"),
    "first": (SHUFFLE, "E(min(i if p[i] < 3 else 7 for i in 1..6))"),
    "arrangements": (SHUFFLE, "P(any(p[i] < 3 and p[i + 2] < 3 for i in 1..4))"),
    "gaps": (SHUFFLE, "P(any(p[i] < 3 and p[i + 1] < 3 for i in 1..5))"),
    "present": ("b[i] ~ deal({r: 5, g: 7, y: 8}) for i in 1..6", "P(size({b[i] for i in 1..6}) = 3)"),
    "exchange": (CARDS, "P(rank[1] > rank[2])"),
    "leader": (SHUFFLE, "P(p[1] > max(p[2], p[3]))"),
    "places": (SHUFFLE, "P(any(p[k] = 6 and max(p[j] for j in 1..k-1) = p[1] for k in 2..6))"),
    "trials": (ROLLS, "P(count(a[i] > b[i] for i in 1..5) = 2)"),
    "powers": (ROLLS, "P(all(a[i] > b[i] for i in 1..5))"),
    "rising": (DICE, "P(d[1] < d[2] < d[3])"),
    "whichever": (DICE, "P(any(d[i] = d[1] for i in 2..8))"),
    "pair": (ROLLS, "P(max(a) > min(b))"),
    "variable": ("x ~ hypergeometric(52, 4, 5)", "P(x >= 1)"),
}


def example(name):
    text, question = EXAMPLES[name]
    document = saved(model := ponder.parse(text), question, method="count", exact=True)
    assert document["steps"][0]["rule"] == f"count.{name}"
    assert verdict_on(model, document).verdict == "proved"
    return model, document


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_forged_value_or_witness_is_rejected(name):
    model, document = example(name)
    step = document["steps"][0]
    for field, value in dict(step["witness"]).items():
        step["witness"][field] = value + 1 if isinstance(value, int) else value[:-1]
        assert verdict_on(model, document).verdict == "rejected", field
        step["witness"][field] = value
    document["value"] = step["value"] = str(Fraction(step["value"]) * Fraction(10**12 + 1, 10**12))
    assert verdict_on(model, document).verdict == "rejected"


@pytest.mark.parametrize(
    ("name", "other", "reason"),
    [
        ("binomial", "d[i] ~ deal(1..6, copies: 4) for i in 1..8", "dealt from 24"),
        ("indicators", "p[i] ~ uniform(1..i + 5) for i in 1..6", "not alike"),
        ("leader", "p[i] ~ deal(1..6, copies: 2) for i in 1..6", "dealt from 12"),
        ("leader", "p[i] ~ deal({1: 2, 2: 2, 3: 2}) for i in 1..6", "not dealt from values that all differ"),
        ("exchange", f"{CARDS}\nobserve rank[1] > 3", "ties the draws together"),
        ("places", "p[i] ~ deal({1: 1, 2: 3, 6: 2}) for i in 1..6", ""),
        (
            "trials",
            "a[i] ~ uniform(1..6) for i in 1..5\nc ~ uniform(1..6)\nb[i] := c for i in 1..5",
            "not independent",
        ),
        ("powers", "a[i], b[i] ~ uniform(1..6 if i < 5 else 1..7) for i in 1..5", "not alike"),
        ("powers", f"{ROLLS}\nobserve a[4] = a[5]", "the premise bears"),
        ("whichever", "d[i] ~ choice({1: 0.5, 2: 0.3, 3: 0.2}) for i in 1..8", ""),
        ("pair", "a[i] ~ uniform(1..6) for i in 1..5\nb[i] := 7 - a[i] for i in 1..5", ""),
        ("variable", "x ~ hypergeometric(52, 4, 6)", "another distribution"),
    ],
)
def test_a_step_is_rejected_for_a_model_in_which_its_reason_fails(name, other, reason):
    verdict = verdict_on(ponder.parse(other), example(name)[1])
    assert verdict.verdict == "rejected"
    assert reason in verdict.reason


@pytest.mark.parametrize(
    "text",
    [
        "h[i] ~ chance((1 + count(h[j] for j in 1..i-1)) / (1 + i)) for i in 1..4",  # Pólya's urn
        "h[i] ~ chance(1 / (1 + i)) for i in 1..4",
        "h[1] ~ chance(1/2)\nh[i] ~ chance(1/3 if h[i-1] else 2/3) for i in 2..4",
    ],
)
def test_draws_that_are_neither_alike_nor_dealt_are_declined(text):
    with pytest.raises(NotApplicable, match="count does not apply"):
        ponder.parse(text).ask("P(count(h) = 2)", method="count")


@pytest.mark.parametrize("method", [None, "symmetry"])
def test_the_distribution_of_a_wide_count_is_explained_or_declined(method):
    model = ponder.parse("a[i] ~ chance(1 / (1 + i)) for i in 1..300")
    if method:
        with pytest.raises(NotApplicable):
            model.ask("distribution(count(a))", method=method)
    else:
        assert model.ask("distribution(count(a))", explain=True).value[0] == pytest.approx(1 / 301)


def test_parts_that_the_premise_gives_are_dropped_before_like_parts_are_grouped():
    model = ponder.load("cooling")
    derivation = model.ask("P(no_cooling | not tank, not no_power)", explain=True).derivation
    text = " ".join(str(derivation).split())
    assert "The premise gives not tank, not no_power." in text and "P(not tank | not tank)" not in text
    assert derivation.check().verdict == "proved"
    assert "1 − 0.0002 = 0.9998" in str(model.ask("P(no_cooling)", method="cases", on="no_power").derivation)


def test_a_part_that_the_premise_does_not_give_may_not_be_dropped():
    model = ponder.parse("a, b, c, d ~ chance(1/3)")
    document = saved(model, "P(a and (b or c) and (d or not a) | a)", method="count", exact=True)
    witness = document["steps"][0]["witness"]
    assert witness["given"] == ["a"] and verdict_on(model, document).verdict == "proved"
    witness["given"] += witness["groups"].pop()
    assert "not given" in verdict_on(model, document).reason
