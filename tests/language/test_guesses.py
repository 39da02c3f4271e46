"""A student's likely guess gets a hint to the right form."""

import pytest

import ponder


@pytest.mark.parametrize(
    ("model", "hint"),
    [
        ("x ~ shuffle(1..5)", "deal(1..13)"),
        ("x := random_permutation(1..5)", "deal(1..13)"),
        ("x ~ Sample(1..52, 5)", "deal(1..52)"),
        ("x ~ uniform(1..52, replace: false)", "deal(1..52)"),
        ("x ~ randint(1, 6)", "uniform(1..6)"),
        ("x ~ pdf(2 * x, 0, 1)", "density(2 * x"),
        ("x ~ chance(1 / choose(5, 2))", "combinations"),
    ],
)
def test_a_guessed_word_points_to_the_right_one(model, hint):
    with pytest.raises(ponder.ModelError) as raised:
        ponder.parse(model)
    assert hint in raised.value.hint


def test_the_guessed_words_stay_free_for_names():
    model = ponder.parse("shuffle ~ chance(1/4)\nsample[i] ~ uniform(1..2) for i in 1..2")
    assert model.ask("P(shuffle and sample[1] = 2)").value == pytest.approx(1 / 8)


MODEL = ponder.parse("""
    d[i] ~ uniform(1, 6) for i in 1..2
    six := d[1] = 6
    temp ~ normal(20, 2)
    dry ~ chance(1/2)
    rain ~ 0 if dry else exponential(1)
""")


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize(
    ("question", "value", "hint"),
    [
        ("P(d[1] = 3)", 0, "uniform(1..6)"),
        ("P(d[1] != 3)", 1, "uniform(1..6)"),
        ("P(sum(d) = 7)", 0, "uniform(1..6)"),
        ("P(six)", 0, "uniform(1..6)"),
        ("E(count(d[i] in {5, 6} for i in 1..2))", 0, "uniform(1..6)"),
        ("P(temp = 20.5)", 0, "density(temp = 20.5), or about a range"),
    ],
)
def test_one_value_of_a_continuous_variable_gets_its_answer_and_a_note(question, value, hint, explain):
    answer = MODEL.ask(question, explain=explain)
    assert answer.value == value
    assert hint in answer.note


@pytest.mark.parametrize(
    "question",
    [
        "P(rain = 0)",
        "P(floor(d[1]) = 3)",
        "P(max(temp, 20) = 20)",
        "P(temp = 20 | do(temp = 20))",
        "P(dry | temp = 20)",
    ],
)
def test_an_equality_that_can_hold_gets_no_note(question):
    assert not MODEL.ask(question).note
