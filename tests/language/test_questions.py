"""What the text of a question means."""

import subprocess
import sys
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from ponder.core.expressions import Call, Const, Intervention, Is, Level, Likelihood, Var, evaluate, names_in
from ponder.core.model import Spec, Table, Variable
from ponder.errors import QuestionError
from ponder.language import (
    CellGrid,
    grid_families,
    parse_model,
    parse_premise,
    parse_proposition,
    parse_question,
)


def variable(name, *states, **others):
    return Variable(name, states, Table((), np.ones(len(states))), **others)


NETWORK = Spec(
    (
        variable("Fault", "TRUE", "FALSE"),
        variable("Sick", "no", "yes"),
        variable("BP", "LOW", "NORMAL", "HIGH"),
        variable("HR", "LOW", "NORMAL", "HIGH"),
        variable("LOW", "a", "b"),
        variable("N", "1", "2", "3"),
        variable("Age", "0-3_days", "<5", "12+", "4_MG_L", "OR"),
        variable("family-out", "true", "false"),
        variable("lamp", "on", "off"),
        variable("x", "0", "1"),
        variable("X", "0", "1"),
        variable("Depth", "shallow", "middle", "deep", levels=(0, 3, 6, float("inf"))),
    )
)
DICE = parse_model(
    """
    a, b, c ~ chance(1/2)
    die[i] ~ uniform(1..4) for i in 1..2
    sky ~ uniform({sun, rain})
    limit := 3
    odds := {sun: 1, rain: 2}
    """
)


def finding(text, spec=NETWORK):
    (only,) = parse_premise(text, spec).findings
    return only


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a or b and not c", lambda a, b, c, **_: a or (b and not c)),
        ("¬a ∧ b ∨ c", lambda a, b, c, **_: (not a and b) or c),
        ("NOT a AND b OR !c && ~b", lambda a, b, c, **_: (not a and b) or (not c and not b)),
        ("a → b → c", lambda a, b, c, **_: not a or not b or c),
        ("a or b implies c", lambda a, b, c, **_: not (a or b) or c),
        ("a iff b xor c", lambda a, b, c, **_: a == (b != c)),
        ("a = b", lambda a, b, **_: a == b),
        ("(a or b) = no", lambda a, b, **_: not (a or b)),
        ("not x = 1", lambda x, **_: x != 1),
        ("x ≠ y", lambda x, y, **_: x != y),
        ("1 < x ≤ y", lambda x, y, **_: 1 < x <= y),
        ("2 >= x", lambda x, **_: x <= 2),
        ("x = 7", lambda **_: False),
        ("x > 7", lambda **_: False),
        ("x - y - 1 = −1", lambda x, y, **_: x == y),
        ("-x ^ 2 = -4", lambda x, **_: x == 2),
        ("2 ** x ** 2 = 16", lambda x, **_: x == 2),
        ("x / y * 2 = 1", lambda x, y, **_: 2 * x == y),
        ("x % 2 = 1 and 7%2 = 1", lambda x, **_: x % 2 == 1),
        ("x / 4 = 50% - 25 %", lambda x, **_: x == 1),
        ("0.1 * x + 0.2 = 0.3", lambda x, **_: x == 1),
        ("x + y in {2, 8}", lambda x, y, **_: x + y in (2, 8)),
        ("x + y in 3..5", lambda x, y, **_: 3 <= x + y <= 5),
        ("x not in {1, y}", lambda x, y, **_: x not in (1, y)),
        ("x in {1, 3..4, 9}", lambda x, **_: x != 2),
        ("x in 1..y", lambda x, y, **_: x <= y),
        ("x >= limit", lambda x, **_: x >= 3),
        ("x = limit", lambda x, **_: x == 3),
        ("x = odds[sky]", lambda x, sky, **_: x == (1 if sky == "sun" else 2)),
        ("(x, y) = (1, 2)", lambda x, y, **_: (x, y) == (1, 2)),
        ("count(a, not b, x > 2) = 2", lambda a, b, x, **_: a + (not b) + (x > 2) == 2),
        ("a + b + true > 2", lambda a, b, **_: a and b),
        ("sum(die) = 5", lambda x, y, **_: x + y == 5),
        ("max(die[i] for i in 1..2) - min(die) = abs(x - y)", lambda **_: True),
        ("sum(k for k in 1..x) = 6", lambda x, **_: x == 3),
        ("sum(die[i] for i in 1..2 if die[i] > 2) = 4", lambda x, y, **_: x * (x > 2) + y * (y > 2) == 4),
        ("all(die[i] > 2 for i in 1..2 if a)", lambda a, x, y, **_: not a or min(x, y) > 2),
        ("any(die[i] = j for i in 1..2, j in 3..4 if i + j = 5)", lambda x, y, **_: x == 4 or y == 3),
        ("die[1 if a else 2] = 1", lambda a, x, y, **_: (x if a else y) == 1),
        ("size({k for k in 1..4 if k != x and k != y}) = 3", lambda x, y, **_: x == y),
        ("ceil(x / 2) = floor(y / 2)", lambda x, y, **_: (x + 1) // 2 == y // 2),
        ('("wet" if sky = rain else "dry") = wet', lambda sky, **_: sky == "rain"),
    ],
)
def test_meaning(text, meaning):
    text = " ".join(text.replace("(", "( ").replace(")", " )").replace(",", " ,").replace("}", " }").split())
    spelt = {"x": "die[1]", "y": "die[2]", "-x": "-die[1]", "1..x": "1..die[1]", "1..y": "1..die[2]"}
    proposition = parse_proposition(" ".join(spelt.get(word, word) for word in text.split()), DICE)
    for states in product(*(variable.states for variable in DICE.variables)):
        expected = meaning(**dict(zip(("a", "b", "c", "x", "y", "sky"), states)))
        assert evaluate(proposition, dict(zip(DICE.by_name, states))) == expected, states


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fault", Is("Fault", ("TRUE",))),
        ("sick", Is("Sick", ("yes",))),
        ("Sick = true", Is("Sick", ("yes",))),
        ("Fault == no", Is("Fault", ("FALSE",))),
        ("bp = low", Is("BP", ("LOW",))),
        ("BP = LOW", Is("BP", ("LOW",))),
        ("HIGH = BP", Is("BP", ("HIGH",))),
        ("BP = HR", Call("=", (Var("BP"), Var("HR")))),
        ("BP in {LOW, “HIGH”}", Is("BP", ("LOW", "HIGH"))),
        ("N >= 2", Call(">=", (Level("N", ("1", "2", "3"), (1, 2, 3)), Const(2)))),
        ("N = 2.0", Is("N", ("2",))),
        ("Age = '<5'", Is("Age", ("<5",))),
        ("Age = 4_MG_L", Is("Age", ("4_MG_L",))),
        ("Age = OR", Is("Age", ("OR",))),
        ("`family-out`", Is("family-out", ("true",))),
        ("X = 1", Is("X", ("1",))),
        ("Depth >= 3", Is("Depth", ("middle", "deep"))),
        ("Depth <= 3", Is("Depth", ("shallow",))),
        ("\ufeffBP\u00a0=\tLOW\r\n", Is("BP", ("LOW",))),
    ],
)
def test_names_and_states(text, expected):
    assert finding(text) == expected


def test_trap_08_a_number_names_a_state_and_is_no_index():
    assert finding("N = 1") == Is("N", ("1",))
    with pytest.raises(QuestionError, match="no state 0"):
        finding("N = 0")


def test_trap_25_a_misspelt_state_lists_the_states():
    with pytest.raises(QuestionError, match=r"did you mean on\? its states are on, off"):
        finding("lamp = onn")


def test_trap_29_a_threshold_inside_a_bin_is_not_snapped():
    with pytest.raises(QuestionError, match="inside the bin middle"):
        finding("Depth < 5")


@pytest.mark.parametrize(
    ("text", "kind", "count"),
    [
        ("P(Fault, Sick)", "probability", 1),
        ("Fault or Sick | BP = LOW", "probability", 1),
        ("P(BP)", "distribution", 1),
        ("P(x)", "distribution", 1),
        ("P(BP, Fault | Sick)", "distribution", 2),
        ("P(count(Fault, Sick))", "distribution", 1),
        ("distribution(Fault, Sick)", "distribution", 2),
        ("E(N + Fault given Sick)", "expectation", 1),
    ],
)
def test_kinds(text, kind, count):
    question = parse_question(text, NETWORK)
    assert (question.kind, len(question.targets)) == (kind, count)


def test_a_premise_has_findings_likelihoods_and_interventions():
    text = "do(not Sick, BP = LOW) and Fault and N = 2, likelihood(lamp, {off: 1/3, on: 70%})"
    premise = parse_premise(text, NETWORK)
    assert premise.findings == (Is("Fault", ("TRUE",)), Is("N", ("2",)))
    assert premise.interventions == (Intervention("Sick", "no"), Intervention("BP", "LOW"))
    assert premise.likelihoods == (Likelihood("lamp", ("on", "off"), (Fraction(7, 10), Fraction(1, 3))),)


def test_directions_and_places():
    pond = parse_model("rock := box((0, 0), (1, 1))\nblue, gold ~ uniform(rock)")
    world = {"blue": (3, 1), "gold": (1, 2)}
    holds = {"east", "south", "northeast", "southeast", "toward (1, 1.9)", "not north"}
    for direction in holds | {"west", "north", "northwest", "southwest", "toward (1, 2.1)"}:
        assert evaluate(finding(f"blue {direction} of gold", pond), world) == (direction in holds)
    assert finding("gold = (0.5, 1/3)", pond).args == (Var("gold"), Const((Fraction(1, 2), Fraction(1, 3))))
    assert finding("blue in rock", pond) == Call("inside", (Var("blue"), Const(pond.constants["rock"])))


def test_questions_use_a_models_grids():
    cave = parse_model(
        "cave := grid(3, 2)\npit[c] ~ chance(0.2) for c in cave\nday[t] ~ chance(1) for t in 1..2"
    )
    around = finding("any(pit[n] for n in neighbours(cave, (1, 1), diagonal: true))", cave)
    assert names_in(around) == ("pit[1,2]", "pit[2,1]", "pit[2,2]")
    (family, grid), *others = grid_families(cave).items()
    assert (family, type(grid), grid.width, grid.height, others) == ("pit", CellGrid, 3, 2, [])


@pytest.mark.parametrize(("sign", "tail"), [(" or ", ""), (" + ", " > 3"), (" - ", " > 3"), (" * ", " = 1")])
def test_a_long_run_of_one_operator_is_flat(sign, tail):
    spec = parse_model("x[i] ~ chance(0.5) for i in 1..3000")
    proposition = parse_proposition(sign.join(spec.by_name) + tail, spec)
    assert len((proposition.args[0] if tail else proposition).args) == 3000


def test_the_question_parser_does_not_import_the_model_compiler():
    code = "import sys, ponder.language; print([m for m in sys.modules if 'language.models' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
