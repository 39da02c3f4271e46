"""Recursions, gaps and seatings against brute force, and the course's discrete steps against forgery."""

import copy
import random
import re
from collections import Counter
from fractions import Fraction
from itertools import accumulate, combinations, pairwise, permutations, product
from math import prod

import pytest

import ponder
from ponder.core.expressions import evaluate, names_in
from ponder.core.expressions.residuals import Residuals
from ponder.errors import NotApplicable
from ponder.examples.course import problems
from tests.toolbox.helpers import leaf, saved, verdict_on
from tests.toolbox.test_counting import EXAMPLES, answer_from, example

STEPS = 7
EACH = f"for t in 1..{STEPS}"


def first(truths, start=1):
    return next((t for t, holds in enumerate(truths, start) if holds), 9)


def a_sequence(seed):
    """A model of x[1..7] in 0..1, a question, and its value in each outcome."""
    rng = random.Random(seed)
    k, (a, b, c, d) = rng.randint(1, 4), rng.choices((0, 1), k=4)
    so_far = "sum(x[j] for j in 1..t)"

    def wait(one, other):
        return f"min(t if x[t-1] = {one} and x[t] = {other} else 9 for t in 2..{STEPS})"

    def waited(x, pair):
        return first((each == pair for each in pairwise(x)), 2)

    text, value = rng.choice(
        [
            (f"sum(x) - {k}", lambda x: sum(x) - k),
            (f"count(x[t] != x[t-1] for t in 2..{STEPS})", lambda x: sum(map(int.__ne__, x, x[1:]))),
            (f"min(t if {so_far} = {k} else 9 {EACH})", lambda x: first(s == k for s in accumulate(x))),
            (
                f"(3 if all(2 * {so_far} >= t {EACH}) else 0)",
                lambda x: 3 * all(2 * s >= t for t, s in enumerate(accumulate(x), 1)),
            ),
            (
                f"(3 if {wait(a, b)} < {wait(c, d)} else 0)",
                lambda x: 3 * (waited(x, (a, b)) < waited(x, (c, d))),
            ),
            (f"min({wait(a, b)}, {wait(c, d)})", lambda x: min(waited(x, (a, b)), waited(x, (c, d)))),
        ]
    )
    sign, test = rng.choice([("=", k.__eq__), ("<=", k.__ge__), (">", k.__lt__), ("!=", k.__ne__)])
    kind, pull = rng.choice(["P", "P", "E", "distribution"]), rng.choice([0, 1])
    model = (
        "x[0] := 0\n"
        + f"x[t] ~ choice({{1: (1 + {pull} * x[t-1]) / 3, 0: (2 - {pull} * x[t-1]) / 3}}) {EACH}"
    )
    weights = Counter()
    for x in product((0, 1), repeat=STEPS):
        weight = prod(1 + pull * last if now else 2 - pull * last for last, now in pairwise((0, *x)))
        weights[test(value(x)) if kind == "P" else value(x)] += weight
    question = f"P({text} {sign} {k})" if kind == "P" else f"{kind}({text})"
    return ponder.parse(model), question, answer_from(weights, kind)


def test_recursions_agree_with_brute_force_and_are_verified():
    rules = Counter()
    for model, question, truth in map(a_sequence, range(40)):
        try:
            derivation = model.ask(question, method="recursion", exact=True).derivation
        except NotApplicable:
            continue
        value = derivation.steps[0].value
        assert ({v: p for v, p in value.items() if p} if isinstance(truth, dict) else value) == truth, (
            question
        )
        assert str(derivation)
        assert derivation.check().verdict == "proved", question
        rules[derivation.steps[0].rule.name] += 1
    assert rules["recursion.totals"] > 15


@pytest.mark.parametrize("seed", range(12))
def test_a_residual_has_the_value_of_the_whole_in_every_world(seed):
    model, question, _ = a_sequence(seed)
    (target,), rng = model.question(question).targets, random.Random(seed)
    residuals, names = Residuals(lambda name: model.spec[name].states), names_in(target)
    for states in product((0, 1), repeat=len(names)):
        world = dict(zip(names, states))
        some = {name: world[name] for name in rng.sample(names, rng.randint(1, len(names)))}
        assert evaluate(residuals.given(target, some), world) == evaluate(target, world)


PAIRS = "for i in 1..4, j in 1..4"
COUPLES = "(x[2*i-1] - x[2*i])"


@pytest.mark.parametrize(
    ("question", "holds", "rule"),
    [
        (f"any(x[i] + 1 = x[j] {PAIRS} if i != j)", lambda x: any(v + 1 in x for v in x), "gaps"),
        (
            f"all(abs(x[i] - x[j]) > 2 {PAIRS} if i < j)",
            lambda x: all(abs(a - b) > 2 for a, b in combinations(x, 2)),
            "gaps",
        ),
        (
            "all(sorted(x)[i+1] - sorted(x)[i] >= 2 for i in 1..3)",
            lambda x: all(b - a >= 2 for a, b in pairwise(sorted(x))),
            "gaps",
        ),
        (f"any(abs(x[i] - x[j]) = 2 {PAIRS} if i < j)", lambda x: any(v + 2 in x for v in x), "kinds"),
        (
            f"count(abs{COUPLES} = 1 for i in 1..2) = 1",
            lambda x: (abs(x[0] - x[1]) == 1) != (abs(x[2] - x[3]) == 1),
            "overlaps",
        ),
        (
            f"any({COUPLES} % 11 in {{1, 10}} for i in 1..2)",
            lambda x: bool({(x[0] - x[1]) % 11, (x[2] - x[3]) % 11} & {1, 10}),
            "overlaps",
        ),
    ],
)
def test_neighbours_in_a_deal_agree_with_brute_force(question, holds, rule):
    model = ponder.parse("x[i] ~ deal(1..11) for i in 1..4")
    answer = model.ask(f"P({question})", method="count", exact=True)
    assert answer.fraction == answer_from(Counter(map(holds, permutations(range(1, 12), 4))), "P")
    assert (answer.derivation.steps[0].rule.name, answer.derivation.check().verdict) == (
        f"count.{rule}",
        "proved",
    )


def test_ten_thousand_trials_get_the_binomial_formula():
    coins = ponder.parse("h[i] ~ chance(0.002) for i in 1..10000")
    assert "binomial(10000, 0.002)" in str(coins.ask("P(count(h) >= 30)", explain=True).derivation).replace(
        "10,000", "10000"
    )


TOPICS = re.compile("Counting|Conditional|Bayes' rule|Discrete|Expectation|Markov|Networks")
COURSE = {problem.title: problem for problem in problems() if TOPICS.match(problem.topic)}
NUMBER = re.compile(r"-?[\d./]+(e-?\d+)?")
GUARDED = re.compile(r"count\.|recursion\.|\w+\.table|rules\.(blocks|addition)|ratio\.nested")


def forgeries(value):
    """Each way to change one number in some JSON, or to cut a list short."""
    if type(value) is int:
        yield value + 1
    elif isinstance(value, str) and NUMBER.fullmatch(value):
        yield str(Fraction(value) * Fraction(9, 10) or Fraction(1, 10))
    elif isinstance(value, (dict, list)):
        # A recursion without its last stage is still true, since that step is then taken on its own.
        if isinstance(value, list) and value and not isinstance(value[0], dict):
            yield value[:-1]
        for key in value if isinstance(value, dict) else range(len(value)):
            for forgery in forgeries(value[key]):
                changed = copy.copy(value)
                changed[key] = forgery
                yield changed


def accepted_forgeries(name, count):
    rng, model = random.Random(name), ponder.parse(COURSE[name].model)
    document = saved(model, COURSE[name].question)
    options = [
        (step, field, forgery)
        for step in document["steps"]
        if GUARDED.match(step["rule"])
        for field in ("value", "witness")
        for forgery in forgeries(step.get(field))
    ]
    for step, field, forgery in rng.sample(options, min(count, len(options))):
        genuine, step[field] = step[field], forgery
        if verdict_on(model, {**document, "value": document["steps"][0]["value"]}).verdict != "rejected":
            yield step["rule"], field, forgery
        step[field] = genuine


@pytest.mark.parametrize("name", COURSE)
def test_a_forged_step_of_the_course_is_rejected(name):
    assert list(accepted_forgeries(name, 3)) == []


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("product", "chain total extreme overlaps different distinct rising first arrangements paths"),
        ("kinds", "product extreme overlaps different distinct rising first settled"),
        ("chain", "product total extreme different rising first arrangements"),
        ("paths", "chain kinds patterns extreme overlaps different"),
        ("binomial", "hypergeometric"),
        ("hypergeometric", "binomial"),
        ("patterns", "chain different distinct total extreme"),
        ("arrangements", "chain kinds patterns first overlaps"),
    ],
)
def test_a_step_under_the_name_of_an_argument_that_does_not_fit_is_rejected(name, others):
    model, document = example(name)
    for other in others.split():
        assert other in (*EXAMPLES, "settled")
        document["steps"][0]["rule"] = f"count.{other}"
        assert verdict_on(model, document).verdict == "rejected", other


@pytest.mark.parametrize(
    ("question", "rule", "old", "new", "reason"),
    [
        ("P(x > 4 and y > 1 | x > y)", "ratio.nested", "x > 4", "x > 2", "does not imply"),
        ("P(x = 1 and y = 1 or x = 2 and y < 2)", "rules.addition", "x = 2", "x = 1", "can both hold"),
    ],
)
def test_an_implication_or_an_exclusion_that_fails_is_rejected(question, rule, old, new, reason):
    model = ponder.parse("x ~ uniform(1..6); y ~ uniform(1..4)")
    document = saved(model, question, method=rule.partition(".")[0])
    (step, *_), forged = document["steps"], question.replace(old, new)
    assert step["rule"] == rule
    step["claim"] = document["question"] = forged
    assert reason in verdict_on(model, document).reason


def test_a_hand_cannot_be_fixed_by_symmetry_once_a_card_of_the_other_is_seen():
    text = "a[i] ~ deal(1..6) for i in 1..3\nb[i] ~ deal(1..6) for i in 1..2"
    document = saved(ponder.parse(text), "P(any(a[i] = b[j] for i in 2..3, j in 1..2))", method="count")
    assert document["steps"][0]["rule"] == "count.whichever"
    # With a[1] = 1 seen, 2/5 is right given b = (1, 2), but not for b in general.
    document["steps"][1:] = [{**leaf(document["steps"][1]["claim"], "2/5"), "step": 2}]
    document["value"] = document["steps"][0]["value"] = "2/5"
    verdict = verdict_on(ponder.parse(f"{text}\nobserve a[1] = 1"), document)
    assert (verdict.step, verdict.reason) == (1, "the values are not equally likely")
