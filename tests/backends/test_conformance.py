"""Every registered backend against brute force.

A backend may decline any task, but what it answers must be right, and it must answer some. Each model comes
with a finite twin that the oracle can enumerate, so continuous and geometric backends are held to it too.
"""

import math
import random
import re
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

import ponder
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.inference.backend import Backend
from ponder.inference.solver import BACKENDS, Registration, Solver
from tests import oracle

NAMES = [name for name in (*BACKENDS, "listing") if name != "chains"]  # these models have an end
DECLINED = (ponder.NotApplicable, ponder.TooLarge)


@pytest.fixture(autouse=True)
def with_a_backend_of_weights_alone(monkeypatch):
    monkeypatch.setitem(BACKENDS, "listing", Registration("tests.backends.listing:Listing", automatic=False))
    monkeypatch.setattr("ponder.inference.sampling.sampler._PATIENCE", 0)  # for the impossible premises


def finite(seed):
    inventor = oracle.Inventor(seed, 4)
    return inventor.text, inventor.text, [(text, text) for text in (inventor.question() for _ in range(5))]


def continuous(seed):
    """A chance is a uniform number that falls below it."""
    twin, _, questions = finite(seed)
    text = re.sub(r"(\w+) ~ chance\(([\d./]+)\)", r"u\1 ~ uniform(0, 1)\n\1 := u\1 < \2", twin)
    return text, twin, questions


def pooled(seed):
    """Like variables, with a cause and an effect."""
    rng = random.Random(seed)
    text = """
    cause ~ chance(1/3)
    x[i] ~ choice({1: 0.5, 2: 0.2, 3: 0.3}) if cause else uniform(1..3) for i in 1..3
    effect ~ chance(x[1] / 4)
    """
    atoms = ["cause", "effect", "sum(x) > 5", "x[2] = x[3]", "max(x) = 3", "x[1] < x[2]"]
    forms = ["P({} | {}, {})", "P({} or {} | {})", "E(min(x) | {})", "distribution(sum(x) | {}, {})"]
    return text, text, [(form.format(*rng.sample(atoms, 3)),) * 2 for form in forms]


def geometric(seed):
    """Two points on a union of unit squares. In the twin each has a square, and a coin settles each tie."""
    rng = random.Random(seed)
    squares = rng.sample(list(product(range(3), repeat=2)), 4)
    rock = ", ".join(f"box(({x}, {y}), ({x + 1}, {y + 1}))" for x, y in squares)
    text = f"rock := union({rock})\nblue ~ uniform(rock)\ngold ~ uniform(rock)"
    twin = ["tx ~ chance(1/2)", "ty ~ chance(1/2)"]
    for point in "bg":
        twin.append(f"{point} ~ uniform(0..3)")
        for axis, name in enumerate("xy"):
            terms = (f"({square[axis]} if {point} = {i} else 0)" for i, square in enumerate(squares))
            twin.append(f"{point}{name} := {' + '.join(terms)}")
    atoms = [
        ("blue east of gold", "(bx > gx or (bx = gx and tx))"),
        ("blue north of gold", "(by > gy or (by = gy and ty))"),
        ("blue.x > 1", "bx >= 1"),
        ("gold.y < 2", "gy < 2"),
    ]
    forms = ["P({} | {})", "P({} or {} | {})", "P({} and not ({}))", "P({} | {}, {})"]
    chosen = [(form, rng.sample(atoms, 3)) for form in forms]
    return (
        text,
        "\n".join(twin),
        [tuple(form.format(*side) for side in zip(*parts)) for form, parts in chosen],
    )


@cache
def cases():
    """A model and a question, their twins, and the twin's possible worlds."""
    found = []
    makers = {pooled: range(3), finite: range(6), continuous: range(6, 12), geometric: range(3)}
    for make, seeds in makers.items():
        for text, twin_text, questions in map(make, seeds):
            model, twin = ponder.parse(text), ponder.parse(twin_text)
            for asked, twin_asked in questions:
                twin_question = twin.question(twin_asked)
                worlds = list(oracle.worlds(twin.spec, twin_question.premise))
                found.append((model.spec, model.question(asked), twin, twin_question, worlds))
    return found


def weighs(name):
    """Such a backend has weights, marginals and conflicts, so it may not decline all of them."""
    return type(Solver(cases()[0][0]).backend(name)).weight is not Backend.weight


def check(found, expected, kind, interval, numbers):
    if numbers.is_exact:
        assert found == expected
    elif kind == "exact":
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-13)
    else:  # twice a 95% interval, which a right answer leaves about once in 10,000 times
        low, high = interval
        assert 2 * low - found - 1e-12 <= expected <= 2 * high - found + 1e-12


@pytest.mark.parametrize("name", NAMES)
def test_answers(name):
    answered = 0
    for (spec, question, twin, twin_question, _), numbers in product(cases(), (FLOATS, FRACTIONS)):
        expected = oracle.answer(twin.spec, twin_question)
        try:
            solution = Solver(spec).solve(question, numbers, samples=2000, seed=1, backend=name)
        except DECLINED:
            continue
        except ponder.ImpossibleEvidence:
            assert expected is None
            continue
        answered += 1
        if solution.table is None:
            found = solution.fraction if numbers.is_exact else solution.value
            check(found, expected, solution.kind, solution.interval, numbers)
            continue
        assert solution.kind == "estimate" or expected.keys() <= solution.table.keys()
        for row, chance in solution.table.items():
            check(chance, expected.get(row, 0), solution.kind, (solution.interval or {}).get(row), numbers)
    assert answered >= 15


@pytest.mark.parametrize("name", NAMES)
def test_weights(name):
    answered = 0
    for (spec, question, _, _, worlds), numbers in product(cases(), (FLOATS, FRACTIONS)):
        try:
            weight = Solver(spec).weight(question.premise, numbers, name)
        except DECLINED:
            continue
        expected = sum(weight for _, weight in worlds)
        assert math.exp(weight.log) == pytest.approx(expected, rel=1e-9)
        assert weight.fraction == (expected if numbers.is_exact else None)
        answered += 1
    assert answered or not weighs(name)


@pytest.mark.parametrize("name", NAMES)
def test_marginals(name):
    answered = 0
    for (spec, question, _, _, worlds), numbers in product(cases()[:72:7], (FLOATS, FRACTIONS)):
        try:
            tables = Solver(spec).marginals(question.premise, numbers, name)
        except DECLINED:
            continue
        except ponder.ImpossibleEvidence:
            assert not worlds
            continue
        assert list(tables) == [variable.name for variable in spec.visible if variable.states]
        total = sum(weight for _, weight in worlds)
        for variable, table in tables.items():
            expected = {
                s: Fraction(sum(w for world, w in worlds if world[variable] == s), total) for s in table
            }
            tolerance = 0.02 if getattr(table, "kind", "exact") == "estimate" else 1e-9
            assert table == (expected if numbers.is_exact else pytest.approx(expected, abs=tolerance))
        answered += 1
    assert answered or not weighs(name)


@pytest.mark.parametrize("name", NAMES)
def test_conflicts(name):
    answered = 0
    for make, seed in product((finite, continuous), range(20, 26)):
        inventor = oracle.Inventor(seed, 4)
        text, twin_text = (re.sub("observe.*", "", text) for text in make(seed)[:2])
        model, twin, findings = ponder.parse(text), ponder.parse(twin_text), []
        while any(oracle.worlds(twin.spec, twin.premise(findings))):
            findings.append(inventor.proposition(1))
        with pytest.raises((ponder.ImpossibleEvidence, *DECLINED)) as caught:
            model.solver.refuse(model.premise(findings), name)
        if conflict := getattr(caught.value, "conflict", None):
            assert not any(oracle.worlds(twin.spec, twin.premise(conflict)))
            for spared in conflict:
                assert any(oracle.worlds(twin.spec, twin.premise([t for t in conflict if t != spared])))
            answered += 1
    assert answered or not weighs(name)
