"""Calculations on answers, and conditional tables."""

import json
import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ponder
from ponder.cli.main import main

TEXT = """
a, b ~ uniform(1..6)
weather ~ choice({sun: 0.5, rain: 0.5, snow: 0})
wet ~ chance(0.2 if weather = sun else 0.6)
"""
MODEL = ponder.parse(TEXT)
WAITS = ponder.parse("t ~ exponential(1)\nsix ~ geometric(1/6)\nx, y, z ~ gamma(2, 1)")
WAYS = [{}, {"exact": True}, {"explain": True}]


def rejected(model, answer, change):
    document = json.loads(answer.derivation.render("json"))
    change(document["steps"][0])
    document["value"], document["question"] = document["steps"][0]["value"], document["steps"][0]["claim"]
    return ponder.check(model, json.dumps(document)).verdict == "rejected"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("P(wet | do(weather = rain)) - P(wet | do(weather = sun))", "2/5"),
        ("P(wet) / (1 - P(wet))", "2/3"),
        ("E(a * b) - E(a) * E(b)", "0"),
        ("P(a = 1 | b = 2) - P(a = 1)", "0"),
        ("sum(k * P(a = k) for k in 1..6)", "7/2"),
        ("max(P(a + b = k) for k in 2..12)", "1/6"),
        ("max(k for k in 2..12 if P(a + b >= k) > 1/2)", "7"),
        ("count(P(a + b = k) > 0.1 for k in 2..12)", "5"),
        ("P(wet) if P(a = 1) > 0.5 else E(a)", "7/2"),
        ("floor(6 * P(a <= 5))", "5"),
        ("SD(a)^2", "35/12"),
        ("E((a - E(a))^2 | b > median(b))", "35/12"),
        ("P(a > E(a | a > E(a)))", "1/6"),
        ("max(k for k in 1..6 if 0.4 < P(a >= k))", "4"),
        ("P(wet) - P(a = 1) | weather = sun", "1/30"),
    ],
)
def test_arithmetic_on_answers(question, truth, way):
    answer = MODEL.ask(question, **way)
    assert (answer.kind, answer.value) == ("exact", pytest.approx(float(Fraction(truth)), rel=1e-12, abs=0))
    assert answer.fraction == (Fraction(truth) if way.get("exact") else None)
    assert ponder.check(MODEL, answer.derivation, question)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("P(wet and a = 1) > P(wet)", False),
        ("P(a = 1) = P(b = 2)", True),
        ("P(a <= 3) > 1/2", False),
        ("P(a <= 3) >= 1/2", True),
        ("P(a <= 3) > 0.4999999999999999999999", True),
        ("0.3 < P(wet) < 0.5 and not SD(a) > 2", True),
        ("P(wet) + 0.2 = P(wet | weather = rain)", True),
    ],
)
def test_a_comparison_is_decided_exactly(question, truth, way):
    answer = MODEL.ask(question, **way)
    assert answer.value is truth and bool(answer) is truth and answer.as_json()["value"] is truth
    assert str(answer) == f"{question} is {str(truth).lower()}"
    assert str(answer.derivation).startswith(str(answer))
    assert answer.derivation.check()
    assert rejected(MODEL, answer, lambda step: step.update(value=str(not truth).lower()))


def test_a_tie_of_irrational_answers_is_refused_and_their_difference_has_an_error():
    with pytest.raises(ponder.QuestionError, match="too close to call"):
        WAITS.ask("P(t > 15 | t > 10) >= P(t > 5)")
    answer = WAITS.ask("P(t > 15 | t > 10) - P(t > 5)")
    assert answer.kind == "numerical" and -1e-10 < answer.interval[0] < 0 < answer.interval[1] < 1e-10
    assert WAITS.ask("P(t > 1) > 0.3", exact=True).value is True
    with pytest.raises(ponder.QuestionError, match="not rational"):
        WAITS.ask("1 - P(t > 1)", exact=True)


def test_an_event_within_another_is_no_likelier_however_near_they_are():
    answer = WAITS.ask("P(t > 1 and x < 1000) > P(t > 1)", explain=True)
    assert answer.value is False and "Monotonicity" in str(answer.derivation) and answer.derivation.check()


def test_an_irrational_answer_cannot_stand_inside_a_question():
    with pytest.raises(ponder.QuestionError, match="cannot stand inside"):
        WAITS.ask("P(t > median(t))")
    with pytest.raises(ponder.QuestionError, match="no formula"):
        ponder.parse("p := 1/2\nk ~ binomial(3, p)").ask("P(k > E(k))", in_terms_of="p")


def test_the_least_number_that_is_enough():
    answer = WAITS.ask("min(n for n in 1..50 if P(six <= n) > 0.9)", exact=True)
    assert answer.fraction == 13 and answer.derivation.check()
    assert rejected(WAITS, answer, lambda step: step.update(value="14"))
    with pytest.raises(ponder.QuestionError, match="no value in the loop"):
        WAITS.ask("min(n for n in 1..5 if P(six <= n) > 0.9)")


def test_estimates_pass_on_their_intervals():
    answers = [
        MODEL.ask("P(a > b) - P(wet)", method="sample-complete", samples=2000, seed=s) for s in range(20)
    ]
    assert {answer.kind for answer in answers} == {"estimate"}
    assert all(low < 1 / 60 < high < low + 0.1 for low, high in (answer.interval for answer in answers))
    assert answers[0].derivation.check().verdict == "estimate"
    with pytest.raises(ponder.QuestionError, match="too close to call"):
        MODEL.ask("P(a > b) > P(b > a)", method="sample-complete", seed=1)


def test_evidence_holds_in_every_part():
    question = "P(a = 6) - P(b = 6 | b > 3)"
    answer = MODEL.ask(question, given="a > b", exact=True)
    assert answer.fraction == Fraction(1, 3)
    assert str(answer.question) == "P(a = 6 | a > b) - P(b = 6 | b > 3, a > b)"
    assert ponder.check(MODEL, answer.derivation, MODEL.question(question, "a > b"))
    assert not ponder.check(MODEL, answer.derivation, question)
    hidden = MODEL.ask("sum(P(b = a) for a in 1..2)", given="a < b", exact=True)
    assert hidden.fraction == Fraction(1, 15) and hidden.derivation.check()
    with pytest.raises(ponder.QuestionError, match="set twice"):
        MODEL.ask("P(wet | do(a = 1)) - 1", given="do(a = 2)")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("P(a) - 1", "is a table"),
        ("P(wet | weather) - 1", "is a table"),
        ("P(wet) + a", "a is a variable"),
        ("2^(400 * E(a))", "too large for floating point"),
        ("1 / P(a = 7)", "divides by zero"),
        ("log(P(wet) - 1)", "no real value"),
        ("P(wet) and P(wet)", "proposition is needed"),
        ("1 - P(wet), P(wet)", "one thing"),
        ("P(wet | weather, do(weather))", "both given and set"),
    ],
)
def test_mistakes_are_named(question, words):
    with pytest.raises(ponder.QuestionError, match=words):
        MODEL.ask(question)


def test_analyses_take_one_question_only():
    with pytest.raises(ponder.QuestionError, match="several questions"):
        MODEL.diagnose("P(wet) - P(a = 1)")
    with pytest.raises(ponder.QuestionError, match="several questions"):
        MODEL.score([{"b": 1}], "Var(a)")


@pytest.mark.parametrize("way", WAYS)
def test_a_conditional_table(way):
    answer = MODEL.ask("P(wet | weather)", **way)
    assert answer.value == {"sun": pytest.approx(0.2), "rain": pytest.approx(0.6), "snow": None}
    assert answer["SUN"] == (Fraction(1, 5) if way.get("exact") else pytest.approx(0.2))
    assert "snow impossible" in " ".join(str(answer.derivation).split())
    assert ponder.check(MODEL, answer.derivation, "P(wet | weather)")
    assert rejected(MODEL, answer, lambda step: step["value"].update(sun="3/5"))
    assert rejected(MODEL, answer, lambda step: step["witness"].update(impossible=[0]))
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_tables_of_every_shape():
    means = MODEL.ask("E(a + wet | b, weather, a > b)", exact=True)
    assert len(means.value) == 18 and means[6, "sun"] is None and means[4, "rain"] == Fraction(61, 10)
    rows = MODEL.ask("P(a | b, a > b)", exact=True)
    assert rows[5] == {1: 0, 2: 0, 3: 0, 4: 0, 5: 0, 6: 1}
    done = MODEL.ask("P(wet | do(weather))")
    assert done["snow"] == pytest.approx(0.6)
    spreads = MODEL.ask("SD(a * b | b)")
    assert spreads[2] == pytest.approx(2 * math.sqrt(35 / 12))
    assert all(answer.derivation.check() for answer in (means, rows, done, spreads))
    with pytest.raises(ponder.ImpossibleEvidence):
        MODEL.ask("P(wet | weather, a > 6)")


def test_the_new_words_are_still_names():
    model = ponder.parse(
        "Var, SD, median ~ chance(1/4)\nquantile ~ uniform(1..4)\nCov := 2\nCorr := quantile * Cov"
    )
    assert model.ask("P(Var and median | SD)", exact=True).fraction == Fraction(1, 16)
    assert model.ask("median", exact=True).fraction == Fraction(1, 4)
    assert model.ask("quantile(quantile, 0.6) + Var(Corr) + Cov", exact=True).fraction == 10


def test_the_command_line_and_the_lines_of_a_file(tmp_path, capsys):
    lines = [
        "Var(a)",
        "1 - P(wet)",
        "P(a = 1) = P(b = 1)",
        "P(a | weather)",
        "min(n for n in 1..6 if P(a <= n) > 0.4)",
    ]
    path, saved = tmp_path / "model.prob", tmp_path / "answers.json"
    path.write_text(TEXT + "\n".join(lines))
    assert main(["ask", str(path), "--exact"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "35/12" in text and "is true" in text and "rain 1/6 1/6" in text and "snow impossible" in text
    assert main(["ask", str(path), "--exact", "--explain", "--json"]) == 0
    saved.write_text(output := capsys.readouterr().out)
    answers = list(map(json.loads, output.splitlines()))
    assert [answer["fraction"] for answer in answers[:2]] == ["35/12", "3/5"]
    assert answers[3]["fraction"]["sun"]["2"] == "1/6" and answers[3]["value"]["snow"] is None
    assert main(["check", str(path), str(saved)]) == 0


PIECES = [
    "P(",
    "E(",
    "Var(",
    "SD(",
    "Corr(",
    "median(",
    "quantile(",
    "min(",
    "do(",
    ")",
    ")",
    "|",
    ",",
    "a",
    "wet",
]
PIECES += [
    "weather",
    "P(wet)",
    "E(a)",
    "-",
    "/",
    "^",
    ">",
    "=",
    "0",
    "0.5",
    " and ",
    " for k in 1..2",
    " if ",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_gets_a_verified_answer_or_an_error(pieces):
    try:
        answer = MODEL.ask(" ".join(pieces))
    except ponder.PonderError:
        return
    assert answer.derivation.check()


def test_an_error_shows_an_answer_as_it_is_asked():
    with pytest.raises(ponder.QuestionError) as caught:
        ponder.parse("a ~ uniform(1..6)").ask("E(a) in 1..4")
    assert "1 <= E(a) <= 4" in caught.value.hint
