"""Each error has its cause, its place and a hint. In the texts, ▸ marks where the caret must stand."""

import pytest

from ponder.errors import ModelError, PonderError, QuestionError
from ponder.language import parse_model, parse_question

COIN = "c ~ chance(0.5)\n"
SKY = "sky ~ choice({sun: 0.5, rain: 0.5})\n"


def check(parse, marked, fault, *words):
    before = marked[: marked.index("▸")]
    with pytest.raises(fault) as caught:
        parse(marked.replace("▸", ""))
    error = caught.value
    assert error.place[:2] == (before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)
    assert error.hint
    for word in words:
        assert word in str(error)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cavity ~ chance(0.2)\nache ~ chance(0.6 if ▸cavty else 0.1)", "did you mean cavity"),
        ("a ~ chance(1 if b else 0)\n▸b ~ chance(1 if a else 0)", "cycle: b needs a needs b"),
        ("x[i] ~ chance(0.5) for i in 1..n\n▸n := count(x)", "cycle"),
        (COIN + "▸c ~ chance(0.1)", "c is drawn twice"),
        ("x[i] ~ chance(1) for i in 1..3\n▸x[2] := true", "x[2] is both drawn and defined"),
        ("x[t] ~ chance(1 if ▸x[t-1] else 0) for t in 1..5", "no variable x[0] (in x[1])"),
        ("w ~ ▸choice({a: 0.5, b: 0.4})", "w: the probabilities sum to 0.9, not 1"),
        (COIN + "w ~ ▸choice({a: 0.5, b: 0.5 if c else 0.6})", "sum to 1.1, not 1 where not c"),
        ("w ~ choice({a: 0.5, ▸a: 0.5})", "appears twice"),
        ("w ~ ▸chance(20)", "write 20%"),
        ("w ~ chance(0,▸2)", "with a point: 0.2"),
        ("w ~ choice({a: 0,72▸, b: 0,28})", "with a point: 0.72"),
        ("p := 0▸,5", "with a point: 0.5"),
        ("w ▸= 0.5", ":= defines"),
        ("P(cavity) ▸= 0.2", "x ~ chance(0.2)"),
        ("w := ▸chance(0.5)", "right of ~"),
        ("w ~ ▸0.5", "not a distribution"),
        ("w ~ ▸bernoulli(0.5)", "chance(p)"),
        ("w ~ chance▸(0.5\nv ~ chance(0.5)", "never closed"),
        ('w ~ uniform({▸"a, b})', "never closed"),
        ("w ~ normal(mean ▸= 0, sd = 1)", "write: mean: ..."),
        ("w ~ ▸U[18, 26]", "uniform(18, 26)"),
        ("w ~ choice(sun: ▸0.7, rain: 0.3)", "choice({sunny: 0.7"),
        ("w ~ uniform(sun, rain, ▸snow)", "uniform({sunny, rain})"),
        ("w ~ normal(mean: 0, std: ▸1)", "no argument std"),
        ("w ~ ▸normal(0, -1)", "sd must be above 0"),
        ("n ~ uniform(0..2)\nw ~ ▸normal(0, n)", "where n = 0"),
        ("w ~ ▸uniform(6..1)", "nothing to draw"),
        ("w ~ ▸uniform([18, 26])", "interval or two values"),
        (SKY + "w ~ chance(▸sky)", "sky is not a number"),
        (SKY + "w := ▸sky and true", "sky is not a proposition"),
        (SKY + "w := sky = ▸snow", "its states are sun, rain"),
        (SKY + "w := ▸rain", "write sky = rain"),
        (SKY + "w ~ chance(▸{sun: 0.1, rian: 0.2}[sky])", 'no entry for "rain"'),
        (COIN + 'w := "a" ▸if c else 1', "a number in one case and a text in another"),
        (COIN + "w := ▸happy if c else sad", "double quotes"),
        (COIN + "w ~ chance(0.5) ▸if c else uniform(1..3)", "a proposition in one case"),
        ("n ~ uniform(0..2)\nw := 1 ▸/ n", "divides by zero where n = 0"),
        ("t ~ normal(0, 1)\nw := t ▸in 1..3", "1 <= t <= 3"),
        ("a, b ~ ▸table({(true, true): 0.5, (true, false): 0.6})", "sum to 1.1"),
        (COIN + "w ~ conditional({a, b}, given: [c], rows: ▸{true: [0.7, 0.3]})", "no row for not c"),
        (COIN + "P(▸d)", "no variable d"),
        (COIN + "observe c, 1 ▸> 2", "never hold"),
        ("b ~ uniform(▸polygon((0, 0), (1, 1), (1, 0), (0, 1)))", "crosses itself"),
        ("version ▸2\n" + COIN, "version 2"),
        ("▸", "no variables"),
    ],
)
def test_a_wrong_model(text, words):
    check(parse_model, text, ModelError, words)


@pytest.mark.parametrize(("row", "words"), [("[-1/4, 5/4]", "negative"), ("[0.7, 0.7]", "sum to 1.4")])
def test_trap_13_an_invalid_row_names_its_variable_and_row(row, words):
    text = SKY + f"w ~ conditional({{a, b}}, given: [sky], rows: {{sun: [1, 0], rain: ▸{row}}})"
    check(parse_model, text, ModelError, "w given sky = rain", words)


SPEC = parse_model(
    COIN + SKY + 'temp ~ normal(20, 1)\nage ~ uniform({"0-3_days", "<5"})\npit[i] ~ chance(1) for i in 1..2'
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("P(▸skye = sun)", "did you mean sky"),
        ("P(c | not ▸sky)", "as in sky = sun"),
        ("P(c | c ▸| c)", "appears only once"),
        ("P(c ▸|| c)", "write or"),
        ("P(c and ▸)", "something is missing"),
        ("P▸(c | sky = sun", "never closed"),
        ("P(c) ▸P(c)", "one question at a time"),
        ("P(▸)", "empty"),
        ("P(temp < 21,▸5)", "21.5"),
        ("P(c | temp = 21,▸6)", "21.6"),
        ("P(age = ▸<5)", "double quotes"),
        ("P(age = 0-▸3_days)", '"0-3_days"'),
        ("P(▸pit)", "any(...)"),
        ("P(▸pit(1))", "square brackets"),
        ("P(▸pit[3])", "pit[1], pit[2]"),
        ("P(▸do(c))", "right of the bar"),
        ("P(c | do(temp ▸> 3))", "one fixed value"),
        ("P(c | do(c, ▸not c))", "set twice"),
        ("P(c | likelihood(sky, ▸{sun: 1}))", 'no weight for "rain"'),
        ("P(c | likelihood(sky, ▸{sun: -1, rain: 2}))", "the weight -1"),
        ("▸E[temp]", "E(x | b)"),
        ("E(▸sky)", "not a number"),
        ("density(sky ▸= sun)", "continuous variable"),
        ("P(▸__import__('os'))", "no function"),
    ],
)
def test_a_wrong_question(text, words):
    check(lambda text: parse_question(text, SPEC), text, QuestionError, words)


def test_an_error_shows_the_file_the_line_and_a_caret():
    with pytest.raises(ModelError) as caught:
        parse_model("# teeth\r\ncavity ~ chance(0.2)\r\nache := not cavty\r\n", file="teeth.prob")
    assert str(caught.value).splitlines() == [
        "teeth.prob, line 3, column 13: there is no variable cavty",
        "  ache := not cavty",
        "              ^",
        "hint: did you mean cavity?",
    ]


PAST_THE_LIMITS = {
    "a huge range": "x[i] ~ chance(0.5) for i in 1..10**12",
    "nested ranges": "x[i, j] ~ chance(0.5) for i in 1..10**5 for j in 1..10**5",
    "too many names": "x[i] ~ chance(0.5) for i in 1..400_000",
    "quadratic work": "x[i] := sum(j * i for j in 1..5000) for i in 1..5000",
    "a huge domain": "x ~ uniform(1..10**9)",
    "a huge grid": "g := grid(10**6, 10**6)",
    "a huge power": "x := 2**10**10",
    "a tower": "x := 9^9^9^9",
    "a huge exponent": "x := 1e999999999",
    "many digits": "x := " + "9" * 100_000,
    "many long numbers": "x[i] := 3^8000 / 7^4000 + i for i in 1..200_000",
    "many families": ", ".join(f"x{k}[i]" for k in range(50)) + " ~ chance(0.5) for i in 1..10_000",
    "a huge combination": "x := combinations(10**9, 10**8)",
    "repeated squaring": "n[0] := 2\nn[i] := n[i-1] * n[i-1] for i in 1..100",
    "a doubling constant": "n[0] := (1, 1)\nn[i] := (n[i-1], n[i-1]) for i in 1..100",
    "a deepening constant": "n[0] := [1]\nn[i] := [n[i-1]] for i in 1..5000",
    "a doubling loop": "x := sum(" + "[a + a + a + a for a in " * 20 + "[c]" + "]" * 20 + ")",
    "doubling chains": "x := " + "0 < (" * 40 + "c" + ") < 2" * 40,
    "a huge table": "d[i] ~ uniform(1..5000) for i in 1..2\nx ~ chance(d[1] * d[2] / 10**8)",
    "brackets": "x := " + "(" * 5000 + "1" + ")" * 5000,
    "negations": "x := " + "not " * 5000 + "c",
    "signs": "x := " + "-" * 5000 + "1",
    "implications": "x := " + "c implies " * 5000 + "c",
    "equivalences": "x := " + "c iff " * 5000 + "c",
    "divisions": "x := " + "c / " * 5000 + "c",
    "cases": "x := " + "1 if c else " * 5000 + "0",
    "indices": "x := c" + "[1]" * 5000,
    "calls": "x := " + "abs(" * 5000 + "1" + ")" * 5000,
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_a_model_past_the_limits_is_refused(name):
    with pytest.raises(PonderError, match=r"more than|too large|too many|cannot hold") as caught:
        parse_model(COIN + PAST_THE_LIMITS[name])
    assert caught.value.place.line >= 2


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(c and ", ")"),
        ("not ", ""),
        ("any(", " for i in 1..1)"),
        ("count(", ") > 0"),
        ("{true: ", ", false: c}[c]"),
    ],
)
def test_nesting_up_to_the_limit_is_read_or_refused_cleanly(opening, closing):
    outcomes = set()
    for depth in (20, 45, 95, 99, 101):
        try:
            text = f"x ~ chance(0.5 if {opening * depth}c{closing * depth} else 0.1)"
            outcomes.add(parse_model(COIN + text)["x"].states)
        except ModelError as error:
            outcomes.add(error.message)
    assert outcomes == {(True, False), "this is nested more than 100 deep"}
