import json
import random
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest

import ponder
from ponder import ponds
from ponder.core.regions import box, circle, difference, polygon, region, union
from ponder.errors import ImpossibleEvidence, NotApplicable
from tests.ponds.rocks import PINWHEEL, SQUARE, TRIANGLE, TWO_SQUARES, S, T, random_rock, shared_rocks

QUESTION = "P(blue east of gold | blue north of gold)"
KNOWN = "P(blue east of gold | blue north of gold, gold = (5.5, 4))"
SIDEWAYS_T = T.transformed(0, 1, 1, 0)
GRID = union(*(box((x, y), (x + w, y + h)) for x, w in ((0, 1), (2, 3)) for y, h in ((0, 2), (4, 1))))


def proved(model, question=QUESTION, **options):
    answer = model.ask(question, explain=True, exact=True, **options)
    verdict = ponder.check(model, answer.derivation.render("json"))
    assert verdict.verdict == "proved", verdict
    assert answer.fraction == model.ask(question, exact=True).fraction
    assert answer.derivation.render("text")
    return answer


@pytest.mark.parametrize(
    ("example", "first", "value"),
    [
        ("t-rock", "symmetry", "1/2"),
        ("square", "ignore", "1/2"),
        ("two-squares", "cases", "3/4"),
        ("known-gold", "ratio", "17/44"),
    ],
)
def test_the_papers_ponds_come_out_as_in_the_paper(example, first, value):
    model = ponder.load(example)
    answer = proved(model, model.spec.questions[0])
    assert (answer.derivation.methods[0], answer.fraction) == (first, Fraction(value))


def test_the_two_squares_have_four_cases():
    root = proved(ponds.pond(TWO_SQUARES)).derivation.steps[0]
    assert sorted(root.rule.witness()["weights"]) == ["0", "1/2", "1/4", "1/4"]
    assert [step.method for step in root.uses].count("ignore") == 2


def test_every_shared_rock_is_proved(shared):
    for row in shared_rocks(shared):
        model = ponds.pond(region(row["wkt"]))
        assert proved(model).fraction == Fraction(row["p_east_given_north"]), row["name"]
        known = "P(blue east of gold | blue north of gold, gold = ({}, {}))".format(*row["gold_at"])
        assert proved(model, known).fraction == Fraction(row["p_given_gold"]), row["name"]


@pytest.mark.parametrize("method", ["symmetry", "twins"])
@pytest.mark.parametrize("rock", [T, SIDEWAYS_T, PINWHEEL, SQUARE, circle((0, 0), 1, 0.05)], ids=range(5))
@pytest.mark.parametrize("question", [QUESTION, "P(gold south of blue | blue west of gold)"])
def test_mirrors_and_quarter_turns_give_one_half(method, rock, question):
    answer = proved(ponds.pond(rock), question, method=method)
    assert (answer.derivation.methods, answer.fraction) == ([method], Fraction(1, 2))


@pytest.mark.parametrize("method", ["symmetry", "twins", "ignore"])
@pytest.mark.parametrize(
    "rock", [S, TRIANGLE, TWO_SQUARES, union(T, box((8, 7), (9 + Fraction(1, 10**15), 9)))], ids=range(4)
)
def test_no_shortcut_is_claimed_for_a_half_turn_a_diagonal_mirror_or_a_near_miss(method, rock):
    with pytest.raises(NotApplicable):
        ponds.pond(rock).ask(QUESTION, method=method)


@pytest.mark.parametrize(
    ("rocks", "question", "method", "value"),
    [
        ((TRIANGLE,), "P(blue east of gold)", "symmetry", "1/2"),
        ((T,), "P(blue east of gold and blue north of gold)", "symmetry", "1/4"),
        ((TRIANGLE,), "P(blue northwest of gold | blue northeast of gold)", "symmetry", "1/2"),
        ((T, box((3, 0), (7, 2))), QUESTION, "twins", "1/2"),
        ((T,), "P(blue east of gold | blue north of gold, gold = (5, 3))", "twins", "1/2"),
        ((T,), "P(blue.x > 5)", "symmetry", "1/2"),
        ((GRID,), QUESTION, "ignore", "1/2"),
        ((box((0, 0), (2, 1)), box((1, 0), (3, 2))), QUESTION, "ignore", "1/8"),
        ((TRIANGLE,), QUESTION, "bayes", "1/3"),
        ((TRIANGLE,), QUESTION, "ratio", "1/3"),
        ((TRIANGLE,), QUESTION, "cases", "1/3"),
        ((S,), QUESTION, "cases", "11/16"),
        ((T,), KNOWN, "cases", "17/44"),
        ((T,), "P(blue in box((0, 7), (5, 9)) | blue.y > 4)", "ratio", "4/11"),
        ((T,), QUESTION, "eliminate", "1/2"),
    ],
)
def test_each_method_can_be_forced(rocks, question, method, value):
    answer = proved(ponds.pond(*rocks), question, method=method)
    assert (answer.derivation.methods[0], answer.fraction) == (method, Fraction(value))


@pytest.mark.parametrize("seed", range(8))
def test_the_checkers_own_integral_agrees_on_general_rocks(seed):
    rng = np.random.default_rng(seed)
    model = ponds.pond(random_rock(rng), random_rock(rng) if seed % 2 else None)
    question = [
        QUESTION,
        "P(blue toward (2, 1) of gold or blue south of gold | not blue.x > gold.x + 1)",
        "P(blue in box((0, 0), (3, 9)) | blue north of gold or gold.x < gold.y)",
        "P(count(blue east of gold, blue northeast of gold, blue north of gold) = 2)",
    ][seed // 2]
    assert "eliminate" in proved(model, question, method="eliminate").derivation.methods


@pytest.mark.parametrize("seed", range(1, 11))
def test_any_method_that_applies_to_a_random_question_is_right_and_proved(seed):
    pick = random.Random(seed).choice
    rocks = [T, SIDEWAYS_T, SQUARE, TWO_SQUARES, S]
    model = ponds.pond(pick(rocks), pick([None, None, *rocks[:2]]))
    ways = ["east", "west", "north", "south", "northeast"]
    atoms = [
        *(f"blue {way} of gold" for way in ways),
        "gold.x < 5",
        "blue.x > gold.x + 1",
        "gold in " + str(T),
    ]
    first, second = (f"{pick(['', 'not '])}{pick(atoms)} {pick(['and', 'or'])} {pick(atoms)}" for _ in "12")
    question = f"P({pick([first, pick(atoms)])} | {pick([second, pick(atoms)])})"
    for method in (None, "twins", "symmetry", "ignore", "ratio", "bayes"):
        with suppress(NotApplicable, ImpossibleEvidence):
            proved(model, question, method=method)


def test_ponds_mix_with_discrete_variables():
    model = ponder.load("which-rock")
    assert [proved(model, question).fraction for question in model.spec.questions] == [
        Fraction(13, 24),
        Fraction(9, 13),
    ]
    assert (
        proved(model, "P(blue east of gold | blue north of gold, rock = squares)").derivation.methods[0]
        == "cases"
    )
    # A small rock makes any one place on it more likely: 1/18 against 1/32.
    assert proved(model, "P(rock = squares | gold = (2, 2))").fraction == Fraction(16, 25)


def test_many_independent_beetles_are_not_tabulated_together():
    model = ponder.parse("b[i] ~ uniform(box((0, 0), (1, 1))) for i in 1..40")
    assert model.ask("P(any(b[i].x > 0.5 for i in 1..40))", exact=True).fraction == 1 - Fraction(1, 2**40)


def test_an_error_in_quoted_text_points_at_the_models_line():
    with pytest.raises(ponder.ModelError, match=r"line 2.*expected a corner.*at '1\)\)'"):
        ponder.parse('\nrock := region("POLYGON ((0 0, 1 0, 1))")')


def test_definitions_observations_and_noisy_reports():
    model = ponder.parse(f"""
        blue ~ uniform({TRIANGLE})
        gold ~ uniform({TRIANGLE})
        east := blue east of gold
        said ~ chance(0.9 if east else 0.2)
        observe blue north of gold
    """)
    assert proved(model, "P(east)").fraction == Fraction(1, 3)
    assert proved(model, "P(east | said)").fraction == Fraction(9, 13)


@pytest.mark.parametrize(
    ("method", "on"), [("sample-complete", None), ("sample-partial", None), ("sample-partial", "blue")]
)
def test_samplers_draw_given_the_premise(method, on):
    model = ponds.pond(TWO_SQUARES)
    answer = model.ask(QUESTION, method=method, samples=20_000, seed=1, **({"on": on} if on else {}))
    assert answer.kind == "estimate"
    assert answer.value == pytest.approx(0.75, abs=0.01)
    assert ponder.check(model, answer.derivation.render("json")).verdict == "estimate"


def test_partial_sampling_with_offsets_and_two_rocks():
    model = ponds.pond(T, polygon((0, 0), (9, 2), (2, 7)))
    question = "P(blue.x > gold.x + 1 or blue southwest of gold | gold.y < blue.y - 0.5, gold.x < 5)"
    for on in ("blue", "gold"):
        estimate = model.ask(question, method="sample-partial", on=on, samples=5000, seed=0)
        assert estimate.value == pytest.approx(model.ask(question).value, abs=0.02)


@pytest.mark.parametrize(("given", "words"), [("gold = (2, 3)", "water"), ("gold = (5, 9)", "rock")])
@pytest.mark.parametrize(
    "options", [{}, {"explain": True}, {"method": "ratio"}, {"method": "sample-partial"}]
)
def test_a_beetle_in_the_water_or_a_premise_with_no_rock(given, words, options):
    with pytest.raises(ImpossibleEvidence, match=words):
        ponds.pond(T).ask(QUESTION, given=given, **options)


@pytest.mark.parametrize(
    ("rock", "question", "method", "forgeries"),
    [
        (
            T,
            QUESTION,
            "symmetry",
            [("centre", ["4", "5"]), ("images", []), ("images", [{"matrix": [1, 0, 0, 1], "swap": True}])],
        ),
        (
            T,
            QUESTION,
            "twins",
            [
                ("placing", {"blue": ["0", "9"], "gold": ["-1", "0"]}),
                ("twin", {"blue": ["5", "8"], "gold": ["6", "7"]}),
            ],
        ),
        (T, KNOWN, "ratio", [("both", "17"), ("premise", "44")]),
        (SQUARE, QUESTION, "ignore", [("axis", "y")]),
        (
            TWO_SQUARES,
            QUESTION,
            "cases",
            [("weights", ["1/2", "0", "1/4", "1/4"]), ("pieces", {"blue": ["box((1, 1), (4, 4))"]})],
        ),
        (TRIANGLE, QUESTION, "eliminate", [("extra", 1)]),
    ],
)
def test_forged_steps_and_other_rocks_are_rejected(rock, question, method, forgeries):
    model = ponds.pond(rock)
    text = proved(model, question, method=method).derivation.render("json")
    for field, value in forgeries:
        forged = json.loads(text)
        forged["steps"][0]["witness"][field] = value
        assert ponder.check(model, json.dumps(forged)).verdict == "rejected", field
    forged = json.loads(text)
    forged["value"] = forged["steps"][0]["value"] = "2/7"
    assert ponder.check(model, json.dumps(forged)).verdict == "rejected"
    (x, y), nick = rock.rings[0][0], Fraction(1, 1000)
    nicked = difference(rock, box((x - nick, y - nick), (x + nick, y + nick)))
    assert ponder.check(ponds.pond(nicked), text).verdict == "rejected"


def test_a_proof_from_an_impossible_premise_is_rejected():
    text = proved(ponds.pond(T, box((3, 0), (7, 2))), method="symmetry").derivation.render("json")
    model = ponds.pond(box((1, 0), (9, 2)), box((3, 7), (7, 9)))
    assert "impossible" in ponder.check(model, text).reason
