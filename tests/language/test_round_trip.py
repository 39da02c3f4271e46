"""Whatever is printed reads back with the same meaning."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ponder.core.expressions import Call, Const, Is, Level, Lookup, Var, evaluate, names_in, show
from ponder.core.model import Spec, Table, Variable
from ponder.errors import PonderError
from ponder.language import parse_expression, parse_model, parse_premise, parse_question


def variable(name, *states):
    return Variable(name, states, Table((), np.ones(len(states))))


SPEC = Spec(
    (
        variable("a", True, False),
        variable("2nd reading", "very low", ">=7.5", "n/a", "élevé"),
        variable("NOT", "TRUE", "FALSE"),
        variable("pit[1,3]", True, False),
        variable("die", -1, Fraction(1, 3), Fraction(1, 2), 2),
        variable("N", "1", "2", "03"),
        variable("east", "or", "OR", "a", 'say "hi"\\', "xor", "given", "-1"),
        variable("E", "yes", "no"),
    )
)

ATOMS = st.sampled_from(SPEC.variables).flatmap(
    lambda v: st.lists(st.sampled_from(v.states), min_size=1, max_size=3, unique=True).map(
        lambda s: Is(v.name, tuple(s))
    )
)
NUMBER_LEAVES = st.sampled_from(
    [Var("die"), Level("N", SPEC["N"].states, (1, 2, 3))]
    + [Const(n) for n in (0, 1, 7, -2, Fraction(1, 3), Fraction(-5, 2), Fraction(1, 10**25))]
)


def calls(ops, operands, least, most):
    lists = st.lists(operands, min_size=least, max_size=most)
    return st.builds(lambda op, args: Call(op, tuple(args)), st.sampled_from(ops), lists)


def truths(depth):
    if not depth:
        return ATOMS
    inner, numeric = truths(depth - 1), numbers(depth - 1)
    subjects = numeric.filter(
        lambda number: type(number) is not Level
    )  # `N = 0` names a state, and is an `Is`
    return st.one_of(
        ATOMS,
        calls(["not"], inner, 1, 1),
        calls(["and", "or"], inner, 2, 3),
        calls(["implies", "=", "!="], inner, 2, 2),
        calls(["if"], inner, 3, 3),
        calls(["<", "<=", ">", ">="], numeric, 2, 2),
        calls(["=", "!="], subjects, 2, 2),
        st.builds(lambda subject: Call("in", (subject, Const(1), Const(-2))), subjects),
    )


def numbers(depth):
    if not depth:
        return NUMBER_LEAVES
    inner, logical = numbers(depth - 1), truths(depth - 1)
    return st.one_of(
        NUMBER_LEAVES,
        calls(["neg", "abs", "floor"], inner, 1, 1),
        calls(["+", "*", "min", "max"], inner | ATOMS.filter(lambda atom: atom.name == "a"), 2, 3),
        calls(["-", "/", "%"], inner, 2, 2),
        calls(["count"], logical, 1, 3),
        st.builds(lambda base: Call("^", (base, Const(2))), inner),
        st.builds(lambda *args: Call("if", args), logical, inner, inner),
        st.builds(lambda *options: Lookup(Var("E"), ("yes", "no"), options), inner, inner),
    )


def meaning(expression, names):
    worlds = product(*(SPEC[name].states for name in names))
    return [evaluate(expression, dict(zip(names, world))) for world in list(worlds)[::7]]


@settings(max_examples=250, deadline=None)
@given(truths(3) | numbers(3))
def test_an_expression_reads_back_with_the_same_meaning(expression):
    names = names_in(expression)
    try:
        expected = meaning(expression, names)
        read = parse_expression(show(expression), SPEC)
    except PonderError as error:
        assert "divides by zero" in error.message
        return
    if type(read) is Var and SPEC[read.name].true_state is not None:
        read = Is(read.name, (SPEC[read.name].true_state,))
    if type(read) is Var and read.name == "N":
        read = Level("N", SPEC["N"].states, (1, 2, 3))
    assert meaning(read, names) == expected


@settings(max_examples=150, deadline=None)
@given(st.text(min_size=1, max_size=6), st.text(max_size=6))
def test_any_name_and_state_read_back(name, state):
    spec = Spec((variable(name, state, "the other"),))
    finding = Is(name, (state,))
    assert parse_premise(show(finding), spec).findings == (finding,)


@pytest.mark.parametrize(
    "name", ["a[01]", "a[-0]", "a[if]", "a[True]", "in[1]", "true[1]", "P", "given", "²"]
)
def test_names_that_look_like_syntax_read_back(name):
    spec = Spec((variable(name, "on", "off"), variable("b", True, False)))
    question = parse_question(f"P(b | `{name}` = on)", spec)
    assert parse_question(str(question), spec) == question


POND = parse_model(
    """
    rock := difference(box((0, 0), (4, 4)), polygon((1, 1), (2, 1), (1/3, 2)))
    blue, gold ~ uniform(rock)
    temp ~ normal(20, 2)
    lamp ~ uniform({on, off})
    """
)


@pytest.mark.parametrize(
    "text",
    [
        "P(blue east of gold | blue south of gold, gold = (0.45, 1/3))",
        "P(blue northwest of gold | not blue toward (2, -1/3) of gold)",
        "P(blue in rock | distance(blue, gold) < 1, blue north of (1, 2))",
        "E(blue.x * temp | do(lamp = on), likelihood(lamp, {on: 1/3, off: 0.5}))",
        "density(temp = -20.5 | 18 < temp < 22)",
        "P(lamp, temp > 20 | do(temp = 1e-30))",
    ],
)
def test_a_question_reads_back(text):
    question = parse_question(text, POND)
    assert parse_question(str(question), POND) == question
