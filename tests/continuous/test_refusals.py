"""Questions that have no answer, or none of the kind asked for."""

from functools import partial

import pytest

import ponder

TEXT = """
x ~ uniform(0, 1)
y ~ uniform(0, 1)
total := x + y
a ~ chance(0.5)
z ~ normal(1 if a else 0, 1)
n ~ poisson(3)
g ~ geometric(0.5)
"""
SOUND = ponder.parse(TEXT)
MODEL = ponder.parse(
    TEXT
    + """
spread ~ normal(0, z)
flip ~ chance(2 * x)
steep ~ gamma(0.5, 1)
wide ~ poisson(1e9)
huge ~ normal(1e400, 1)
curve := x * x * y
choose plan in {one, two}
gain ~ normal(1 if plan = one else 2, 1)
"""
)


@pytest.mark.parametrize(
    ("given", "conflict"),
    [
        ("x > 2, a", ["x > 2"]),
        ("x < y, z > 0, y < x", ["x < y", "y < x"]),
        ("z = 1, x = 3", ["x = 3"]),
        ("x = 0.2, n = 1, x = 0.3", ["x = 0.2", "x = 0.3"]),
        ("n = 2.5", ["n = 2.5"]),
        ("n > 2, a, n < 3", ["n > 2", "n < 3"]),
        ("total > 1.5, do(x = 0)", ["do(x = 0)", "total > 1.5"]),
        ("a, z > 0, not a", ["a", "not a"]),
        ("x * y > 2", ["x * y > 2"]),
    ],
)
def test_impossible_evidence_names_a_minimal_conflict(given, conflict):
    calls = [partial(MODEL.ask, asked) for asked in ("P(g > 1)", "E(z)", "density(steep = 1)", "P(g)")]
    for call in (*calls, SOUND.marginals):
        with pytest.raises(ponder.ImpossibleEvidence) as caught:
            call(given=given)
        assert caught.value.conflict == conflict


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("P(x < 0.5 | total = 1)", "only a variable that is drawn"),
        ("P(x < 0.5 | x = y)", "only a variable that is drawn"),
        ("P(a | x = 0.1 or x = 0.2)", "only a variable that is drawn"),
        ("P(x)", "too many values"),
        ("P(wide)", "too many to list"),
        ("density(x = 0.5 | x = 0.5)", "is given"),
        ("density(curve = 0.5)", "neither drawn nor linear"),
        ("P(a | steep = 0)", "density is infinite"),
        ("P(spread > 1)", "normal cannot have sd"),
        ("P(flip)", "chance cannot have p"),
        ("P(huge > 0)", "too large"),
        ("E(1 / x)", "finite number"),
        ("E(2 ^ g)", "finite number"),
        ("E(x / n)", "divides by zero"),
        ("E(log(z))", "has no value"),
        ("P(gain > 0)", "a choice has no probability"),
        ("P(a | gain = 0)", "a choice has no probability"),
    ],
)
def test_messages(question, words):
    with pytest.raises(ponder.PonderError, match=words):
        MODEL.ask(question)


def test_a_fruitless_integral_does_not_stray_beyond_what_floats_can_tell_apart():
    model = ponder.parse("x ~ gamma(0.5, 2)\nz ~ uniform(x, x + 0.5)")
    with pytest.raises(ponder.ImpossibleEvidence):
        model.ask("P(x < 1 | z < x)")


def test_a_parameter_out_of_range_matters_only_where_it_is_possible():
    assert MODEL.ask("P(flip | x < 0.5)").value == pytest.approx(0.5)
    assert MODEL.ask("P(spread > 0 | z > 0)").value == pytest.approx(0.5)


@pytest.mark.parametrize(
    "question",
    ["P(z > 2)", "P(n = 1)", "P(a | z = 0)", "P(x * y < 0.5)", "P(x < sqrt(0.5))", "density(z = 0)"],
)
def test_an_irrational_answer_is_not_passed_off_as_a_fraction(question):
    with pytest.raises(ponder.QuestionError, match="not rational"):
        MODEL.ask(question, exact=True)


def test_an_exact_value_has_probability_0_and_points_to_the_density():
    answer = MODEL.ask("P(x = 0.5)", exact=True)
    assert answer.fraction == 0 and "density(x = 0.5)" in answer.note


def test_cases_too_faint_to_compare_are_refused():
    model = ponder.parse("k ~ uniform(1..3)\nseen ~ normal(k, 1)\nlow ~ chance(0 if k = 3 else 0.5)")
    with pytest.raises(ponder.TooLarge, match="odds against"):
        model.ask("P(k = 1 | seen = 1e9, low)")


PARTIAL = ponder.parse("x ~ normal(0, 1); u, v ~ uniform(0, 1); low := min(x, 0); square := x^2")


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize(
    "event", ["log(x) > 0", "sqrt(x) > 1", "log(u - 0.01) > -1", "asin(2 * u) > 0.2", "sqrt(u - v) > 1/2"]
)
def test_an_event_that_may_have_no_value_is_refused(event, explain):
    with pytest.raises(ponder.QuestionError, match="has no value"):
        PARTIAL.ask(f"P({event})", explain=explain)


@pytest.mark.parametrize(
    ("question", "truth"),
    [("P(x > 0 and log(x) > 0)", 0.15865525393), ("P(sqrt(u - v) > 1/2 | u > v)", 9 / 16)],
)
def test_a_part_needs_no_value_where_it_does_not_matter(question, truth):
    assert PARTIAL.ask(question).value == pytest.approx(truth)


@pytest.mark.parametrize("quantity", ["(v - 1/2) / u", "(v - 1/2) / (u - 0.3)", "(v - 1/2) * exp(x^2)"])
def test_values_that_cancel_do_not_make_a_mean_exist(quantity):
    with pytest.raises(ponder.QuestionError, match="may be infinite"):
        PARTIAL.ask(f"E({quantity})")


@pytest.mark.parametrize("reading", ["low = 0", "square = 0"])
def test_a_function_has_no_density_where_it_is_level(reading):
    with pytest.raises(ponder.QuestionError, match="no known density"):
        PARTIAL.ask(f"density({reading})")
