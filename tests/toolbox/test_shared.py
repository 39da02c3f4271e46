"""A fault in what the checker shares with the solver would fool both, so each part has its own oracle."""

import math
import random
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest

import ponder
from ponder.core.derivations.estimates import Tally
from ponder.core.expressions import evaluate, features
from ponder.core.expressions.containment import implies
from ponder.core.expressions.translation import Translation
from ponder.core.model.contradictions import never_by_logic, never_by_order, unfold
from ponder.core.regions import polygon, split, union
from ponder.language import parse_expression
from tests import oracle
from tests.toolbox.test_counting import an_event, quantities

VALUES = (-2, 0, 1, Fraction(5, 2))
NUMBERS = "a, b, c ~ uniform({-2, 0, 1, 2.5})"
# Each operation as the language writes it, and as Python does.
ON_NUMBERS = [
    ("({} + {})", "({} + {})"),
    ("({} - {})", "({} - {})"),
    ("({} * {})", "({} * {})"),
    ("({} / (1 + abs({})))", "({} / (1 + abs({})))"),
    ("({} % (1 + abs({})))", "({} % (1 + abs({})))"),
    ("(({}) ^ 2 - ({}) ^ 3)", "(({}) ** 2 - ({}) ** 3)"),
    ("min({}, {})", "min({}, {})"),
    ("max({}, -({}))", "max({}, -({}))"),
    ("(floor({}) + ceil({}))", "F(math.floor({}) + math.ceil({}))"),
]
ON_TRUTHS = [
    ("({} and {})", "({} and {})"),
    ("({} or not {})", "({} or not {})"),
    ("({} implies {})", "({} <= {})"),
    ("({} xor {})", "({} != {})"),
    ("({} iff {})", "({} == {})"),
    ("(count({}, {}) = 1)", "({} + {} == 1)"),
]
COMPARISONS = [
    (f"({{}} {sign} {{}})", f"({{}} {python} {{}})")
    for sign, python in [("=", "=="), *[(s, s) for s in ("!=", "<", "<=", ">", ">=")]]
]


def joined(forms, *parts):
    return tuple(form.format(*spellings) for form, spellings in zip(forms, zip(*parts)))


def number(rng, depth):
    if not depth:
        return rng.choice(
            [("(0 + a)", "a"), ("(0 + b)", "b"), ("(0 + c)", "c"), ("0.1", "F(1, 10)"), ("3", "F(3)")]
        )
    if rng.random() < 0.2:
        forms = ("({} if {} else {})",) * 2
        return joined(forms, number(rng, depth - 1), truth(rng, depth - 1), number(rng, depth - 1))
    return joined(rng.choice(ON_NUMBERS), number(rng, depth - 1), number(rng, depth - 1))


def truth(rng, depth):
    if depth and rng.random() < 0.5:
        return joined(rng.choice(ON_TRUTHS), truth(rng, depth - 1), truth(rng, depth - 1))
    return joined(rng.choice(COMPARISONS), number(rng, depth), number(rng, depth))


def test_the_parser_and_the_operators_mean_what_python_does():
    spec, rng = ponder.parse(NUMBERS).spec, random.Random(0)
    for _ in range(120):
        text, python = rng.choice([number, truth])(rng, 2)
        expression = parse_expression(text, spec)
        for values in rng.sample(list(product(VALUES, repeat=3)), 8):
            world = dict(zip("abc", values))
            expected = eval(
                python, {"F": Fraction, "math": math} | {n: Fraction(v) for n, v in world.items()}
            )
            assert evaluate(expression, world) == oracle.evaluate(expression, world) == expected, text


@pytest.mark.parametrize("seed", range(10))
def test_definitions_unfold_to_what_they_mean(seed):
    inventor = oracle.Inventor(seed, size=4)
    model = ponder.parse(inventor.text)
    for _ in range(5):
        question = model.question(inventor.question())
        for world, _ in oracle.worlds(model.spec, question.premise):
            for target in question.targets:
                unfolded = unfold(model.spec, target, question.premise)
                assert oracle.evaluate(unfolded, world) == oracle.evaluate(target, world)


def ordering(rng, depth):
    if depth:
        return rng.choice(ON_TRUTHS)[0].format(ordering(rng, depth - 1), ordering(rng, depth - 1))
    return rng.choice(COMPARISONS)[0].format(*rng.sample(["a", "b", "c", "top", "min(a, c)"], 2))


def test_what_fails_in_every_order_fails_in_every_world():
    model, rng, ruled_out = ponder.parse(f"{NUMBERS}\ntop := max(a, b)"), random.Random(0), 0
    worlds = [world for world, _ in oracle.worlds(model.spec)]
    for _ in range(150):
        _, (claim,), premise = model.question(f"P({ordering(rng, rng.randrange(3))} | {ordering(rng, 1)})")
        allowed = [world for world in worlds if all(oracle.evaluate(f, world) for f in premise.findings)]
        if never_by_order(model.spec, claim, premise, ()) or never_by_logic(model.spec, claim):
            ruled_out += 1
            assert not any(oracle.evaluate(claim, world) for world in allowed)
    assert ruled_out > 15


def test_continuous_variables_tie_only_if_they_are_read():
    model = ponder.parse("x, y ~ normal(0, 1)")
    _, (tie,), premise = model.question("P(x = y | x = 1, y = 1)")
    assert never_by_order(model.spec, tie, premise._replace(findings=()), ())
    assert not never_by_order(model.spec, tie, premise, ("x", "y"))


def test_the_sweep_gives_the_areas_that_counting_does():
    """Every edge runs along a side or a diagonal of the unit squares, so each quarter of one is in or out."""
    rng = random.Random(0)
    offsets = [(0.5, 0.25), (0.5, 0.75), (0.25, 0.5), (0.75, 0.5)]
    quarters = [(x + dx, y + dy) for x, y in product(range(-5, 10), repeat=2) for dx, dy in offsets]

    def shape():
        shapes, covered = [], set()
        for _ in range(3):
            (x, y), size, (east, north) = (
                rng.choices(range(5), k=2),
                rng.randint(1, 5),
                rng.choices((-1, 1), k=2),
            )
            shapes.append(polygon((x, y), (x + east * size, y), (x, y + north * size)))
            steps = {point: (east * (point[0] - x), north * (point[1] - y)) for point in quarters}
            covered |= {point for point, step in steps.items() if min(step) > 0 and sum(step) < size}
        return union(*shapes), covered

    for _ in range(25):
        (one, own), (other, others) = shape(), shape()
        for piece, covered in zip((one, *split(one, other)), (own, own - others, own & others)):
            assert (piece.area if piece else 0) == Fraction(len(covered), 4)
        assert all(one.contains(point) == (point in own) for point in rng.sample(quarters, 20))


@pytest.mark.parametrize("tail", [0.025, 1e-9])
@pytest.mark.parametrize(("hits", "samples"), [(0, 50), (1, 50), (3, 1000), (20, 40), (199, 200), (7, 7)])
def test_the_interval_of_a_count_is_clopper_and_pearsons(hits, samples, tail):
    def chance(counts, p):
        return float(
            sum(
                math.comb(samples, k) * mpmath.mpf(p) ** k * (1 - mpmath.mpf(p)) ** (samples - k)
                for k in counts
            )
        )

    low, high = Tally(samples, samples, hits, hits / samples * (1 - hits / samples)).interval(tail)
    assert chance(range(hits, samples + 1), low) == pytest.approx(tail, rel=1e-4) if hits else low == 0
    assert chance(range(hits + 1), high) == pytest.approx(tail, rel=1e-4) if hits < samples else high == 1


@pytest.mark.parametrize("samples", [2, 10, 1000])
def test_the_interval_of_a_mean_without_bounds_is_students(samples):
    low, high = Tally(samples, samples, 5.0 * samples, 4.0, None).interval()
    freedom = samples - 1
    score = (high - 5) / math.sqrt(4 / freedom)
    beyond = mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + score**2), regularized=True) / 2
    assert (float(beyond), low + high) == pytest.approx((0.025, 10))


class Plain(Translation):
    def constant(self, member, table):
        return None


def test_a_term_over_features_has_the_value_and_the_symmetries_that_are_claimed():
    model, rng = ponder.parse("x[i] ~ uniform(1..4) for i in 1..3"), random.Random(0)
    rows, claims = list(product(range(1, 5), repeat=3)), set()
    kinds = dict(enumerate(np.array(rows).T - 1))
    for _ in range(300):
        text, python = an_event(3, rng) if rng.random() < 0.8 else rng.choice(quantities(3, rng))
        (target,) = model.question(f"E({text})").targets
        translation = Plain({}, [(f"x[{i}]",) for i in (1, 2, 3)], [(face,) for face in range(1, 5)], {})
        term, tables = translation.term(target), dict(enumerate(translation.tables))
        values = features.values_of(term, {t: features.column(own) for t, own in tables.items()}, kinds)
        assert np.broadcast_to(values, len(rows)).tolist() == list(map(python, rows)), text
        if features.treats_draws_alike(term, range(3)):
            claims.add("order")
            assert all(python(row) == python(tuple(sorted(row))) for row in rows), text
        if features.treats_kinds_alike(term, tables, 4):
            claims.add("pattern")
            assert all(python(row) == python(tuple(1 + row.index(x) for x in row)) for row in rows), text
    assert claims == {"order", "pattern"}


def test_an_event_that_is_said_to_lie_within_another_does():
    model, rng = ponder.parse("x[i] ~ uniform(1..4) for i in 1..3"), random.Random(0)
    events = [an_event(3, rng) for _ in range(60)]
    statistics = {"max": max, "min": min, "count": lambda xs: sum(x > 2 for x in xs)}
    for (op, python), size, bound in product(statistics.items(), (2, 3), (1, 2, 3)):
        text = f"{op}(x[i]{' > 2' * (op == 'count')} for i in 1..{size})"
        events.append((f"{text} > {bound}", lambda x, f=python, n=size, b=bound: f(x[:n]) > b))
        events.append((f"{text} <= {bound}", lambda x, f=python, n=size, b=bound: f(x[:n]) <= b))
    rows = list(product(range(1, 5), repeat=3))
    sets = {model.question(f"P({text})").targets[0]: set(filter(holds, rows)) for text, holds in events}
    pairs = [(one, other) for one, other in product(sets, repeat=2) if one != other and implies(one, other)]
    assert len(pairs) > 50
    assert all(sets[one] <= sets[other] for one, other in pairs)
