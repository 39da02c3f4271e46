"""Models as people write them, from text to an answer that is known in closed form."""

import itertools
import math
import pickle
from fractions import Fraction as F

import pytest

import ponder
from ponder.core.model import Choice, NoisyMax
from ponder.language import parse_model

PUZZLES = {
    "lists, which count from 1": (
        "rates := [[0.1, 0.2], [0.3, 0.4]]; line ~ uniform(1..2); fault ~ chance(rates[line][2])",
        "P(line = 1 | fault)",
        F(1, 3),
    ),
    "a rounded average": ("die[i] ~ uniform(1..6) for i in 1..2", "P(round(mean(die)) = 6)", F(1, 12)),
    "Monty Hall": (
        """
        car, pick ~ uniform(1..3)
        opened ~ uniform(door for door in 1..3 if door != car and door != pick)
        """,
        "P(car = 2 | pick = 1, opened = 3)",
        F(2, 3),
    ),
    "an urn without replacement": (
        """
        left[0] := 3
        red[t] ~ chance(left[t-1] / (9 - t)) for t in 1..8
        left[t] := left[t-1] - red[t] for t in 1..8
        """,
        "P(red[1] | red[7], not red[8])",
        F(1, 3),
    ),
    "birthdays": (
        "day[p] ~ uniform(1..7) for p in 1..4",
        "P(any(day[p] = day[q] for p in 1..4 for q in p+1..4))",
        1 - F(7 * 6 * 5 * 4, 7**4),
    ),
    "a random number of dice": (
        "n ~ uniform(1..3)\ndie[i] ~ uniform(1..6) for i in 1..3\ntotal := sum(die[i] for i in 1..n)",
        "E(total)",
        7,
    ),
    "a range with a random end": ("n ~ uniform(1..3)\nk ~ uniform(1..n)", "P(n = 1 | k = 1)", F(6, 11)),
    "a binomial with random parameters": (
        "n ~ uniform({1, 2})\nfair ~ chance(1/2)\nk ~ binomial(n, 1/2 if fair else 1)",
        "P(fair | k = 1)",
        F(1, 2),
    ),
    "a transition matrix": (
        """
        next := {sun: {sun: 0.9, rain: 0.1}, rain: {rain: 0.5, sun: 0.5}}
        sky[0] := "sun"
        sky[t] ~ choice(next[sky[t-1]]) for t in 1..2
        """,
        "P(sky[2] = rain)",
        F("0.14"),
    ),
    "a table keyed by two parents": (
        """
        a ~ chance(1/4); b ~ chance(2/3)
        y ~ chance({(true, true): 0.9, (yes, no): 0.6, (false, true): 0.2, (no, no): 0.05}[a, b])
        """,
        "P(a | y)",
        F(16, 25),
    ),
    "a map of distributions": (
        "kind ~ uniform({d4, d6})\nroll ~ {d4: uniform(1..4), d6: uniform(1..6)}[kind]",
        "P(kind = d4 | roll <= 4)",
        F(3, 5),
    ),
    "a distribution or a value": ("c ~ chance(1/2)\nk ~ uniform(1..2) if c else 0", "E(k)", F(3, 4)),
    "a state with a variable's name": ("w ~ uniform({rain, sun})\nrain := w = rain", "P(rain)", F(1, 2)),
    "indices that are words": (
        "people := {ann, bob}\nsmokes[p] ~ chance(0.3) for p in people",
        "P(smokes[ann] | any(smokes))",
        F(30, 51),
    ),
    "a cell as a state": (
        """
        cave := grid(3, 3)
        wumpus ~ uniform(cave)
        stench[c] := wumpus in neighbours(cave, c) for c in cave
        gold[x, y] ~ chance(x / 4) for (x, y) in cave
        """,
        "P(gold[wumpus] | stench[1,1], wumpus.y < 3, wumpus != (3, 3))",
        F(3, 8),
    ),
    "children before parents": (
        "x[t] ~ chance(1 if x[t+1] else 0) for t in 1..n\nx[n+1] ~ chance(p)\np := 1 / n\nn := 1500",
        "P(x[1])",
        F(1, 1500),
    ),
    "a guard on the index": (
        "x[t] ~ chance(1/2 if t = 1 or x[t-1] else 0) for t in 1..4",
        "P(x[4])",
        F(1, 16),
    ),
    "a hole that is also a fixed parent": (
        "x[0] ~ chance(1/2)\nx[t] ~ chance(1/3 if x[t-1] and x[0] else 1/4) for t in 1..2",
        "P(x[2] | x[0])",
        F(1, 9) + F(1, 6),
    ),
    "indices that run below zero, on two loops": (
        "x[-2, k] ~ chance(k / 4) for k in 1..2\n"
        "x[t + 1, k] ~ chance(1/2 if x[t, k] else 0) for t in -2..0, k in 1..2",
        "P(x[1, 2])",
        F(1, 16),
    ),
    "a map beside a family in another case": (
        "p := {1: 0.1, 2: 0.5}\nP[i] ~ chance(p[i]) for i in 1..2\nq[i] ~ chance(p[i]) for i in 1..2",
        "P(P[1], q[2])",
        F(1, 20),
    ),
    "a hole that is a constant": (
        "p := {1: 0.1, 2: 0.5, 3: 0.1}\nx[i] ~ chance(p[i]) for i in p",
        "E(count(x))",
        F(7, 10),
    ),
    "truths and the numbers 1 and 0": (
        "a ~ choice({1: 0.5, 0: 0.5})\nb ~ choice({true: 0.5, false: 0.5})",
        "P(b and a = 1)",
        F(1, 4),
    ),
    "at least 3 of 200": (
        "fails[i] ~ chance(0.01) for i in 1..200\nalarm ~ chance(0.9 if count(fails) >= 3 else 0)",
        "P(alarm)",
        F(9, 10) * (1 - sum(math.comb(200, k) * F(1, 100) ** k * F(99, 100) ** (200 - k) for k in range(3))),
    ),
    "a chance that grows with a count": (
        "fails[i] ~ chance(0.1) for i in 1..30\nalarm ~ chance(count(fails) / 30)",
        "P(alarm)",
        F(1, 10),
    ),
    "a long chain of cases": (
        "c[i] ~ chance(1/2) for i in 1..20\nx ~ chance("
        + "".join(f"1/{i} if c[{i}] else " for i in range(1, 21))
        + "0)",
        "P(x)",
        sum(F(1, i * 2**i) for i in range(1, 21)),
    ),
    "a threshold on a continuous parent": (
        "t ~ uniform(18, 26)\nfan ~ chance(0.9 if t > 24 else 0.1)",
        "P(t > 24 | fan)",
        F(3, 4),
    ),
    "noisy-OR on propositions": (
        "a, b ~ chance(1/2)\nd ~ uniform(1..3)\n"
        "e ~ noisy_or({a and b: 1/2, d = 1: 1/2, d < 3: 1/3}, leak: 0.1)",
        "P(not e)",
        F(9, 10) * F(7, 8) * (F(1, 3) + F(2, 3) + 1) / 3,
    ),
    "noisy-MAX": (
        """
        flu ~ chance(1/2)
        fever ~ noisy_max({high, low, none}, leak: [0, 0.1, 0.9],
                          causes: {flu: {true: [0.5, 0.3, 0.2], false: {none: 1}}})
        """,
        "P(fever = low | flu)",
        F("0.32"),
    ),
    "weights and potentials": (
        """
        a ~ choice({u: 1, v: 3}, normalise: true)
        b ~ free({u, v})
        weigh table(given: [a, b], rows: {(u, u): 3, (u, v): 0, (v, u): 1/3, (v, v): 2})
        """,
        "P(b = u)",
        F(2, 5),
    ),
}


@pytest.mark.parametrize("name", PUZZLES)
def test_exact_answers(name):
    text, question, expected = PUZZLES[name]
    model = ponder.parse(text)
    assert model.ask(question, exact=True).fraction == expected
    assert pickle.loads(pickle.dumps(model)).ask(question).value == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("x ~ normal(mu: 1, variance: 4)", "x < 3", 0.8413447460685429),
        ("x ~ exponential(mean: 2)", "x > 2", math.exp(-1)),
        ("x ~ gamma(1, scale: 2)", "x > 2", math.exp(-1)),
        ("x ~ beta(2, 1)", "x < 0.5", 0.25),
        ("x ~ lognormal(0, 1)", "x < 1", 0.5),
        ("x ~ geometric(1/4)", "x > 2", 9 / 16),
        ("c ~ chance(1/2)\nx ~ poisson(3) if c else 0", "x = 0", (1 + math.exp(-3)) / 2),
        ("k ~ uniform(1..3)\nx ~ {1: uniform(0, 1), 2: uniform(0, 2), 3: uniform(0, 4)}[k]", "x < 1", 7 / 12),
        ("p ~ beta(1, 1)\nx ~ chance(p)", "p > 0.5 | x", 0.75),
        ("x ~ binomial(5001, 1/2)", "x <= 2500", 0.5),
        ("x ~ chance(sqrt(2) / 2)", "x", math.sqrt(0.5)),
    ],
)
def test_distributions(text, question, expected):
    assert ponder.parse(text).ask(question).value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "x ~ chance(exp(-1))",
        "y[i] ~ chance(exp(-1)) for i in 1..3\nx := y[3]",
        "y[0] ~ chance(1)\ny[i] ~ chance(1 / pi if y[i-1] else 0) for i in 1..3\nx := y[3]",
        "n ~ uniform(1..3)\ny, x ~ chance(1 / sqrt(n))",
    ],
)
def test_a_rounded_number_is_never_given_as_a_fraction(text):
    with pytest.raises(ponder.PonderError, match="rational"):
        ponder.parse(text).ask("x", exact=True)


def test_a_root_that_is_rational_stays_exact():
    assert ponder.parse("x ~ chance(sqrt(1/4) * exp(0))").ask("x", exact=True).fraction == F(1, 2)


def test_trap_06_rows_are_read_by_label():
    rows = [
        "(true, true): [0.9, 0.1]",
        "(yes, no): [0.6, 0.4]",
        "(no, yes): [0.2, 0.8]",
        "(no, no): [0.05, 0.95]",
    ]
    for order in itertools.permutations(rows):
        cpd = f"conditional({{yes, no}}, given: [a, b], rows: {{{', '.join(order)}}})"
        model = ponder.parse(f"a ~ chance(1/4)\nb ~ chance(2/3)\ny ~ {cpd}")
        assert model.ask("y", exact=True).fraction == F(5, 16)


@pytest.mark.parametrize(
    "effect",
    [
        "~ noisy_or({cause[i]: 1/2 for i in 1..40})",
        "~ chance(1 - (1/2) ^ count(cause[i] for i in 1..40))",
        "~ chance(1 - product(1/2 if cause[i] else 1 for i in 1..40))",
    ],
)
def test_trap_17_many_parents_make_no_full_table(effect):
    model = ponder.parse(f"cause[i] ~ chance(1/10) for i in 1..40\neffect {effect}")
    assert isinstance(model.spec["effect"].cpd, NoisyMax)
    spared = F(19, 20)
    assert model.ask("cause[1] | effect", exact=True).fraction == (1 - spared**39 / 2) / 10 / (1 - spared**40)


def test_a_tables_numbers_are_the_decimals_as_written():
    spec = parse_model(
        """
        a ~ conditional({u, v}, rows: [0.30000000000000004, 0.7], normalise: true)
        b ~ conditional({u, v}, rows: [1e-400, 1])
        c ~ conditional({u, v}, rows: [0.1000000000000000000001, 0.8999999999999999999999])
        """
    )
    assert spec["a"].cpd.weights.tolist() == [0.1 + 0.2, 0.7]
    assert spec["b"].cpd.weights[0] == F(1, 10**400)
    assert spec["c"].cpd.fractions[0] == F("0.1000000000000000000001")


def test_members_of_a_family_share_their_table():
    spec = parse_model(
        """
        s[0] ~ chance(1/3)
        s[t] ~ chance(0.75 if s[t-1] else 1/6) for t in 1..50
        r[t] ~ chance(0.75 if any(s[u] for u in t-1..t) else 1/6) for t in 1..50
        """
    )
    assert len({id(variable.cpd.weights) for variable in spec.variables}) == 3


def test_a_total_written_first_is_not_read_once_for_each_part():
    spec = parse_model(
        "n[k] := count(y[i] for i in 1..5000) for k in 1..1\n"
        "y[i] := x[i] for i in 1..5000\nx[i] ~ chance(0.5) for i in 1..5000"
    )
    assert len(spec["n[1]"].parents) == 5000


def test_a_file_as_people_save_it():
    clean = 'w ~ choice({"a b": 0.25, c: 0.75})\nx ~ chance(0.1 if not w = c and 2 - 1 >= 1 else 0.5)\n'
    clean += "P(x | w != c)\n"
    pasted = (
        "\ufeff# title\r\n\r\nw\t~\u00a0choice({“a b”: 25%,  # first\r\n c: 75 %,})\r\n"
        "x ∼ chance(.1 if ¬ w == c ∧ 2 − 1 ≥ 1\r\n   else 5e-1)\u200b\rP(x  |\n w != c)"
    )
    one, other = parse_model(clean), parse_model(pasted)
    assert one.questions == other.questions
    for mine, theirs in zip(one.variables, other.variables, strict=True):
        assert (mine.states, mine.cpd.weights.tolist()) == (theirs.states, theirs.cpd.weights.tolist())


def test_choices_attributes_and_overrides():
    text = """
        version 1
        model "Drilling"
        cost := 70
        oil ~ uniform({dry, wet}) with label: "Oil?", position: (1, -2.5), levels: [0, 1, inf], finding: wet
        choose drill in {yes, no} knowing oil
        minimize cost if drill else 0
        maximize table(given: [oil], rows: {dry: -inf, wet: 0.5}) with name: "Sale"
        """
    spec = parse_model(text, overrides={"cost": 0.1})
    assert (spec.name, spec.constants, spec.saved_findings) == (
        "Drilling",
        {"cost": F(1, 10)},
        {"oil": "wet"},
    )
    assert (spec["oil"].label, spec["oil"].position, spec["oil"].levels) == (
        "Oil?",
        (1, -2.5),
        (0, 1, math.inf),
    )
    assert spec["drill"].cpd == Choice(("oil",))
    formula, table = spec.utilities
    assert str(formula.expression) == "-(0.1 if drill = yes else 0)"
    assert (table.name, table.values.tolist()) == ("Sale", [-math.inf, 0.5])
    with pytest.raises(ponder.ModelError, match="no numeric constant price"):
        parse_model(text, overrides={"price": 1})


def test_a_curve_states_its_tolerance():
    spec = parse_model("blue ~ uniform(difference(circle((0, 0), 2, tolerance: 0.01), box((0, 0), (1, 1))))")
    assert "0.01" in spec.notices[0]


@pytest.mark.parametrize(
    ("question", "hint"),
    [
        ("E([5, 6][k - 1])", "numbered from 1"),
        ("E([5, 6][3])", "numbered from 1"),
        ("P(x in [0.2, 0.4])", "0.2 <= x <= 0.4"),
        ("E(mean(k))", "for an expectation"),
        ("P(k in {1, 2} - {1})", "leave some members out"),
    ],
)
def test_a_spelling_that_could_be_misread_is_refused(question, hint):
    with pytest.raises(ponder.QuestionError) as caught:
        ponder.parse("k ~ uniform(1..2); x ~ uniform(0, 1)").ask(question)
    assert hint in caught.value.hint


def test_a_noisy_or_has_a_parameter_for_each_cause_and_for_its_leak():
    model = ponder.parse("a, b ~ chance(0.5); c ~ noisy_or({a: 0.5, b: 0.2}, leak: 0.1)")
    assert "5 free parameters" in str(model.info())
