"""A derivation keeps the words and the numbers that were typed, and says nothing twice."""

import json
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ponder
from ponder.core.derivations.number_styles import NumberStyle, chain_of, formula_of, unmixed
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Document, Equation, Grid, NumberedStep
from ponder.core.documents.columns import panels
from ponder.core.expressions import Call, Const, Is, Var, conjoin, negate
from ponder.core.expressions.spellings import Spellings, expressions_of, spelled, without_middle
from ponder.language.spellings import typed_numbers
from ponder.render import write

MODEL = ponder.parse("""
n := 12
d[i] ~ uniform(1..6) for i in 1..n
h[i] ~ chance(1/2) for i in 1..n
x, y ~ uniform(0, 1)
w ~ uniform({wet, dry})
""")
TYPED = [
    "P(sum(d) = 10)",
    "P(any(d[i] = d[j] for i in 1..n, j in 1..n if i < j))",
    "P(h[11] | all(h[i] for i in 1..10), 1/4 < x <= 1/2)",
    "P(d[n] = 6 | d[1] in 1..3, d[2] not in {1, 2})",
    "P(not any(h) and (count(h) = n/2 or x < 10%) | do(h[1]), do(not h[2]))",
    "P((h[1] and h[2]) or (h[3] and h[4]))",
    "E((x + y - 1)^2)",
    "E({wet: 1, dry: 2}[w] * max(d))",
]


def explained(model, question, detail=False, **options):
    answer = ponder.parse(model).ask(question, explain=True, **options)
    return answer.derivation.render(detail=detail)


@pytest.mark.parametrize("text", TYPED)
def test_a_question_is_spelled_as_it_was_typed(text):
    question = MODEL.question(text)
    assert spelled(question) == text
    assert MODEL.question(str(question)) == question


def test_signs_and_spaces_are_tidied():
    question = MODEL.question("P(sum( d )==10 ∧ ¬any(h[i]  # a comment\n for i∈1..3))")
    assert spelled(question) == "P(sum(d) = 10 and not any(h[i] for i in 1..3))"


numbers = st.recursive(
    st.sampled_from(["d[1]", "d[n]", "sum(d)", "count(h)", "x", "1/3", "n", "(10%)"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", " - ", "*", " × "]), inner).map("".join),
        inner.map("({})".format),
        inner.map("(-{})".format),
        inner.map("max({}, y)".format),
        inner.map("sum(k * ({}) for k in 1..2)".format),
        inner.map("(({})^2 if h[1] else y)".format),
    ),
    max_leaves=5,
)
propositions = st.recursive(
    st.one_of(
        st.tuples(numbers, st.sampled_from([" < y", " ≥ y", " < y < 1"])).map("".join),
        st.sampled_from(["h[2]", "any(h)", "all(h[i] for i in 1..3)", "d[1] ∉ 1..2", "w = wet"]),
    ),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([" and ", " ∨ ", " -> ", " iff "]), inner).map("".join),
        inner.map("({})".format),
        inner.map("¬({})".format),
    ),
    max_leaves=4,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(propositions, propositions)
def test_what_is_shown_reads_back_as_the_same_question(asked, known):
    question = MODEL.question(f"P({asked} | {known})")
    assert MODEL.question(spelled(question)) == question


def test_a_part_and_a_negation_keep_their_spelling():
    question = MODEL.question("P(count(any(d[i] = k for i in 1..k+1) for k in 2..6) > 3)")
    spellings, count = Spellings(expressions_of(question)), question.targets[0].args[0]
    rebuilt = Call("=", (Call(count.op, count.args), Const(1)))
    assert str(spellings.expression(rebuilt)) == "count(any(d[i] = k for i in 1..k+1) for k in 2..6) = 1"
    none = conjoin(map(negate, count.args[0].args))
    assert str(spellings.expression(none)) == "not any(d[i] = 2 for i in 1..3)"


@pytest.mark.parametrize(
    ("places", "text"),
    [
        (range(1, 13), "d[1] != 6 and … and d[12] != 6"),
        (range(1, 13, 2), "d[1] != 6 and d[3] != 6 and … and d[11] != 6"),
        ([1, 2, 3, 4, 5, 7], "d[1] != 6 and … and d[5] != 6 and d[7] != 6"),
        ([1, 2, 4, 5, 6], "d[1] != 6 and d[2] != 6 and d[4] != 6 and d[5] != 6 and d[6] != 6"),
    ],
)
def test_only_a_regular_run_is_left_out(places, text):
    assert str(Spellings().expression(conjoin(negate(Is(f"d[{i}]", (6,))) for i in places))) == text


def test_a_long_text_is_never_cut_within_an_expression():
    terms = [str(Var(f"long_name[{i * i}]")) for i in range(30)]
    assert without_middle(f"max({', '.join(terms)}) >= 3", 50) == (
        "max(long_name[0], long_name[1], …, long_name[841]) >= 3"
    )
    loop = 'any(a[i] = "x, y, z, and more" for i in 1..23, j in 1..23, k in 1..2, l in 1..3 if i < j)'
    assert without_middle(loop, 20) == loop


def test_a_loop_of_one_turn_does_not_rename_its_operand():
    question = MODEL.question("E(count(any(d[i] = 6 for i in 1..k) for k in 1..3))")
    assert str(Spellings(expressions_of(question)).expression(Is("d[1]", (6,)))) == "d[1] = 6"


def test_an_observation_keeps_its_loop():
    observed = "p[i] != p[j] for i in 1..4, j in 1..4 if i < j"
    model = f"p[i] ~ uniform(1..4) for i in 1..4\nobserve {observed}  # a shuffle\nobserve p[2] > 1"
    assert f"Observed throughout: {observed}; p[2] > 1." in explained(model, "P(p[1] = 1)")


def test_findings_that_were_typed_as_one_stay_one():
    model = "bent ~ chance(0.5)\nh[i] ~ chance(0.75 if bent else 0.5) for i in 1..3"
    assert "P(all(h) | bent)" in explained(model, "P(bent | all(h))", method="bayes")


def test_a_saved_claim_is_written_out_in_full():
    dice = ponder.parse("d[i] ~ uniform(1..6) for i in 1..3")
    derivation = dice.ask("P(sum(d) = 10)", explain=True).derivation
    assert str(derivation).startswith("P(sum(d) = 10) = 1/8")
    assert json.loads(derivation.render("json"))["steps"][0]["claim"] == "P(d[1] + d[2] + d[3] = 10)"
    assert str(derivation.check()) == "proved: P(sum(d) = 10) = 1/8"
    forged = derivation.render("json").replace("P(sum(d) = 10)", "P(sum(d) = 11)")
    assert ponder.check(dice, forged).verdict == "rejected"


def test_the_numbers_that_were_typed_are_found():
    text = "a ~ chance(12/51 if b else 9.6%)  # 1/7\nc := 2^3/4 + 1/2^3 + .25"
    assert list(typed_numbers(text)) == ["12/51", "9.6%", ".25"]


@pytest.mark.parametrize(
    ("first", "second", "working"),
    [
        ("4/52", "12/51", "4/52 × 39/51"),
        ("0.25", "0.125", "0.25 × 0.875"),
        ("1%", "9.6%", "1% × 90.4%"),
        ("1/2", "0.2", "0.5 × 0.8"),
        ("1/3", "0.2", "1/3 × 4/5"),
        ("1/3", "0.904", "1/3 × 96/1000"),
    ],
)
def test_the_working_has_the_numbers_of_the_model_in_one_form(first, second, working):
    assert working in explained(
        f"a ~ chance({first})\nb ~ chance({second})", "P(a and not b)", method="rules"
    )


def test_an_equals_sign_stands_only_between_exact_numbers():
    style = NumberStyle("decimals")
    third, half = style.numeral(Fraction(1, 3)), style.numeral(Fraction(1, 2))
    tidied = [
        str(formula_of(unmixed([chain_of(formula)])[0]))
        for formula in (
            m.Relation(half * half, "=", style.numeral(Fraction(1, 4))),
            m.Relation(third * 3, "=", 1),
            m.Relation(m.Ratio(1, 6) * style.numeral(0.1234567), "=", style.numeral(0.1234567 / 6)),
            m.Relation(m.Ratio(5, 6) ** 12, "=", style.numeral(Fraction(5, 6) ** 12)),
        )
    ]
    assert tidied == [
        "0.5 × 0.5 = 0.25",
        "0.333333 × 3 ≈ 1",
        "0.166667 × 0.123457 ≈ 0.0205761",
        "(5/6)^12 ≈ 0.112157",
    ]


def test_a_step_that_only_reads_the_model_is_left_to_the_detail():
    model, question = "a ~ chance(0.3)\nb ~ chance(0.4)", "P(a and b)"
    assert "from the model" not in explained(model, question, method="rules")
    assert "3. P(b) = 0.4  (from the model)" in explained(model, question, detail=True, method="rules")


def test_what_is_irrelevant_is_said_in_passing():
    text = explained("d[i] ~ uniform(1..6) for i in 1..12", "P(any(d[i] = 6 for i in 1..4))")
    assert "d[5], …, d[12]" in text
    assert "2. " not in text


def test_like_steps_are_said_once():
    model = "a[i] ~ chance(i/10) for i in 1..4\nb[i] ~ chance(0.9 if a[i] else 0.2) for i in 1..4"
    text = explained(model, "E(b[1] + b[2] + b[3] + b[4])", method="rules")
    assert re.findall(r"^ {3}(\d)\. ", text, re.MULTILINE) == ["2", "3"]
    assert re.search(r"3\. Likewise\n.*b\[2\].* 0\.34\n.*b\[3\].* 0\.41\n.*b\[4\].* 0\.48\n", text)


def test_a_wide_table_fits_the_page_and_loses_nothing():
    headings = ["day", *(f"P(state = {state} | the readings so far)" for state in range(12))]
    rows = [[str(day), *(f"0.{day}{state:02}123" for state in range(12))] for day in range(3)]
    step = NumberedStep(
        1, "Table", panels(Grid(headings, rows), 94), Equation(m.Symbol("p"), [("=", m.DOTS)])
    )
    text = write(Document("", [step], "derivation"))
    assert max(map(len, text.splitlines())) <= 100
    assert all(cell in text for row in rows for cell in row)
