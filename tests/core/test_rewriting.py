from itertools import product

import pytest

import ponder
from ponder.core.expressions import Const, evaluate, names_in
from ponder.core.expressions.rewriting import expand_definitions, substitute, summands, weighted_terms
from ponder.language import parse_expression, parse_premise

SPEC = ponder.parse("""
    x ~ uniform(1..3)
    y ~ uniform(1..3)
    total := x + y
    high := total > 4
    word := "1" if high else "2"
""").spec
WORLDS = [
    {"x": x, "y": y, "total": x + y, "high": x + y > 4, "word": "1" if x + y > 4 else "2"}
    for x, y in product((1, 2, 3), repeat=2)
]
TEXTS = ["3 - (x + 2 * y) / 4", "-(total - 1) * 2 + count(high, x = 1)", "word * (1 + x + 2)", "x / y + 1"]


@pytest.mark.parametrize("text", [*TEXTS, "not high", "total in {2, 3}"])
def test_rewriting_keeps_the_value_in_every_world(text):
    expression = parse_expression(text, SPEC)
    expanded = expand_definitions(expression, SPEC.definitions, most=50)
    assert set(names_in(expanded)) <= {"x", "y"}
    for world in WORLDS:
        value = evaluate(expression, world)
        assert evaluate(expanded, world) == value
        assert substitute(expression, {name: Const(state) for name, state in world.items()}).value == value
        assert sum(weight * evaluate(term, world) for weight, term in weighted_terms(expression)) == value
        assert sum(evaluate(term, world) for term in summands(expression)) == value


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"most": 9}, "x + y > 4"),
        ({"most": 1}, "total > 4"),
        ({"most": 9, "deepest": 1}, "total > 4"),
        ({"most": 9, "kept": {"total"}}, "total > 4"),
        ({"most": 9, "known": {"x": 2}}, "2 + y > 4"),
    ],
)
def test_expansion_stops_where_it_is_told(options, text):
    spec = ponder.parse("x ~ normal(0, 1)\ny ~ normal(0, 1)\ntotal := x + y\nhigh := total > 4").spec
    assert str(expand_definitions(parse_expression("high", spec), spec.definitions, **options)) == text


@pytest.mark.parametrize(
    ("text", "known"),
    [
        ("x = 2, not high", {"x": 2, "high": False}),
        ("x not in {1, 2}, y != 1", {"x": 3}),
        ("x = y, do(y = 1)", {"y": 1}),
        ("x = 1 or y = 1", {}),
    ],
)
def test_findings_that_fix_a_variable(text, known):
    assert SPEC.known_values(parse_premise(text, SPEC)) == known
