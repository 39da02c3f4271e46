"""Answers in terms of a model's constants, against SymPy's sums over all worlds."""

import builtins
import json
import keyword
import math
import random
from fractions import Fraction
from itertools import product

import pytest
import sympy

import ponder
from ponder.analysis.formulas.notation import Formula
from ponder.core.numbers.rational_functions import FunctionField

p, r, m = sympy.symbols("p r m")
MAJORITY = """
p := 0.9
m := 5
q := 1 - p
works[i] ~ chance(p) for i in 1..3
up := count(works) >= 2
gain := m if up else -1
"""


def is_same(formula, expected):
    return sympy.fraction(sympy.together(sympy.sympify(formula) - expected))[0].expand() == 0


def answered(text, question, names="p", **options):
    answer = ponder.parse(text).ask(question, in_terms_of=names, **options)
    assert answer.derivation.check().verdict == "proved"
    return answer


def test_a_majority_of_three():
    answer = answered(MAJORITY, "P(up)", ["p"], exact=True)
    assert answer.formula == "3*p**2 - 2*p**3"
    assert (answer.value, answer.fraction, answer.kind) == (0.972, Fraction(243, 250), "exact")
    assert str(answer) == "P(up) = 3 p² − 2 p³, which at p = 0.9 is 243/250 = 0.972"
    assert ponder.parse(MAJORITY).ask("P(up)").formula is None


# Each weight is written once for Ponder and once for SymPy, and lies in [0, 1] whenever p and r do.
WEIGHTS = {
    "p": p,
    "r": r,
    "q": 1 - p,
    "p * r": p * r,
    "p ^ 2": p**2,
    "(p + r) / 2": (p + r) / 2,
    "1 / (1 + r)": 1 / (1 + r),
    "both": 1 - (1 - p) * (1 - r),
    "0.3": sympy.Rational(3, 10),
    "1/2": sympy.Rational(1, 2),
    "0": sympy.Integer(0),
}
FIELD = sympy.QQ.frac_field(p, r, m)


def random_model(rng):
    """Its text, and for each variable a function from a world to its distribution."""
    lines = [f"{name} := {rng.choice(['0', '1', '1/2', '0.3'])}" for name in "pr"]
    lines += [f"m := {rng.choice([0, 1, -1, 4])}", "q := 1 - p", "both := 1 - q * (1 - r)"]
    cpds = {}
    for place in range(4):
        texts = rng.choices(list(WEIGHTS), k=3)
        (a, b, c), (x, y, z) = [f"({text})" for text in texts], [FIELD(WEIGHTS[text]) for text in texts]
        one, two = (f"v{rng.randrange(place)}" for _ in range(2)) if place else ("v0", "v0")
        options = [
            (f"chance({a})", lambda w, x=x: {1: x, 0: 1 - x}),
            (f"binomial(2, {a})", lambda w, x=x: {0: (1 - x) ** 2, 1: 2 * x * (1 - x), 2: x**2}),
            (
                f"choice({{0: {a} * {b}, 1: {a} * (1 - {b}), 2: 1 - {a}}})",
                lambda w, x=x, y=y: {0: x * y, 1: x * (1 - y), 2: 1 - x},
            ),
            (
                f"choice({{0: 1, 1: {a}, 3: 1 + {b}}}, normalise: true)",
                lambda w, x=x, y=y: {k: v / (2 + x + y) for k, v in {0: 1, 1: x, 3: 1 + y}.items()},
            ),
            (f"conditional({{0, 1}}, rows: [{a}, 1 - {a}])", lambda w, x=x: {0: x, 1: 1 - x}),
        ]
        if place:

            def switched(w, x=x, y=y, one=one):
                return {1: x, 0: 1 - x} if w[one] else {1: y, 0: 1 - y}

            def noisy(w, x=x, y=y, z=z, one=one, two=two):
                spared = (1 - z) * (1 - x if w[one] else 1) * (1 if w[two] else 1 - y)
                return {1: 1 - spared, 0: spared}

            options += 2 * [
                (f"chance({a} if {one} > 0 else {b})", switched),
                (f"chance({a}) if {one} > 0 else chance({b})", switched),
                (f"noisy_or({{{one} > 0: {a}, {two} < 1: {b}}}, leak: {c})", noisy),
            ]
        text, cpds[f"v{place}"] = rng.choice(options)
        lines.append(f"v{place} ~ {text}")
    rng.shuffle(lines)
    return "\n".join(lines), cpds


def mean(cpds, value, condition):
    worlds = [({}, FIELD.one)]
    for name, cpd in cpds.items():
        worlds = [(w | {name: s}, weight * own) for w, weight in worlds for s, own in cpd(w).items() if own]
    kept = [(world, weight) for world, weight in worlds if condition(world)]
    return FIELD.to_sympy(sum(value(world) * weight for world, weight in kept) / sum(w for _, w in kept))


@pytest.mark.parametrize("seed", range(11))
def test_random_models_against_sums_over_all_worlds(seed):
    rng = random.Random(seed)
    text, cpds = random_model(rng)
    model, premise, condition = ponder.parse(text), [], lambda w: True
    if rng.random() < 0.6:
        premise, condition = ["v3 + v2 > 0"], lambda w: w["v3"] + w["v2"] > 0
    if rng.random() < 0.3:
        premise.append(f"do(v1 = {'true' if 'v1 ~ chance' in text or 'v1 ~ noisy' in text else 1})")
        cpds["v1"] = lambda w: {1: 1}
    questions = {
        "P(v0 + v1 > v2)": lambda w: int(w["v0"] + w["v1"] > w["v2"]),
        "E(m * v0 + (p if v2 > 0 else v3 / (1 + r)))": lambda w: FIELD(
            m * w["v0"] + (p if w["v2"] else w["v3"] / (1 + r))
        ),
    }
    try:
        model.ask("P(v0 > 0)", premise)
    except ponder.ImpossibleEvidence:
        with pytest.raises(ponder.ImpossibleEvidence):
            model.ask("P(v0 > 0)", premise, in_terms_of=["p", "r", "m"])
        return
    written = {symbol: sympy.Rational(model.spec.constants[str(symbol)]) for symbol in (p, r, m)}
    for question, value in questions.items():
        answer = model.ask(question, premise, in_terms_of=["p", "r", "m"], exact=True)
        assert is_same(answer.formula, mean(cpds, value, condition))
        assert sympy.sympify(answer.formula).subs(written) == answer.fraction
        assert answer.derivation.check().verdict == "proved"
    for outcome, formula in model.ask("P(v1 + v3)", premise, in_terms_of="p, r").formula.items():
        assert is_same(formula, mean(cpds, lambda w: int(w["v1"] + w["v3"] == outcome), condition))  # noqa: B023


@pytest.mark.parametrize("written", ["0", "1", "1/2"])
def test_a_written_value_prunes_and_merges_nothing(written):
    text = f"p := {written}\na ~ chance(p)\nb ~ chance(p if a else 1/2)\nc ~ chance(1 - p if b else p)"
    b = p * p + (1 - p) / 2
    assert is_same(answered(text, "P(c)").formula, b * (1 - p) + (1 - b) * p)
    assert is_same(answered(text, "E(p * a + b / 2)").formula, p * p + b / 2)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("x ~ choice({p: p, other: 1 - p})", "P(x = p)", p),
        ("x ~ choice({(m): p, 0: 1 - p})", "E(x)", m * p),
        ("odds := {a: p, b: p / 2}\nk ~ uniform({a, b})\nx ~ chance(odds[k])", "P(x)", 3 * p / 4),
        ("k ~ chance(0.5)\nrate := p if k else 1\nx ~ chance(rate * rate)", "P(x)", (p**2 + 1) / 2),
        ("k ~ uniform(1..2)\nx ~ chance(p ^ k)", "P(k = 1 | x)", 1 / (1 + p)),
        ("x ~ binomial(3, p)", "E(m ^ x)", (1 - p + p * m) ** 3),
        ("x ~ chance(p)\ny ~ chance(0.5)\nobserve x or y", "P(x)", 2 * p / (1 + p)),
        ("x ~ chance(0.5)", "P(x | likelihood(x, {true: p, false: 1}))", p / (1 + p)),
        ("a, b ~ table({(a, b): p * p, (a, not b): p - p * p, (not a, b): 1 - p})", "P(b | a)", p),
        ("a ~ free({up, down})\nweigh table(given: [a], rows: {up: m, down: 1})", "P(a = up)", m / (1 + m)),
        (
            "a ~ chance(p)\nx ~ noisy_max({hi, no}, causes: {a: {true: [p, 1 - p], false: [0, 1]}})",
            "P(x = hi)",
            p**2,
        ),
        (
            "g[i] ~ chance(p) for i in 1..12\nx ~ noisy_or({g[i]: 1 / m for i in 1..12})",
            "P(not x)",
            (1 - p / m) ** 12,
        ),
        ("g[i] ~ chance(0.5) for i in 1..9\nx ~ chance(1 - p ^ count(g))", "P(not x)", ((1 + p) / 2) ** 9),
        ("g[i] ~ chance(0.5) for i in 1..12\nx ~ chance(p * count(g) / 12)", "P(x)", p / 2),
        ("choose c in {go, stay}\nx ~ chance(p if c = go else 0)", "P(x | c = go)", p),
        ("c[i] ~ deal(1..4) for i in 1..2\nx ~ chance(p if c[1] < c[2] else 0)", "E(m * x)", m * p / 2),
        ("spread := sqrt(p)\nx ~ chance(p)\ny ~ chance(spread)\nz := x > p", "P(x)", p),
        ("x ~ chance(sqrt(p))\ny ~ chance(p if x else 0)", "P(y | do(x))", p),
        ("x ~ chance(0.25)", "P(x)", sympy.Rational(1, 4)),
    ],
)
def test_wherever_a_weight_can_be_written(text, question, expected):
    assert is_same(answered(f"p := 0.3\nm := 2\n{text}", question, "p,m").formula, expected)


@pytest.mark.parametrize(
    ("text", "question", "line", "cause"),
    [
        ("x[i] ~ chance(0.5) for i in 1..n", "P(any(x))", 2, "end of a range"),
        ("x ~ uniform(1..n)", "P(x = 1)", 2, "end of a range"),
        ("cells := 1..n\nx ~ uniform(cells)", "P(x = 1)", 2, "end of a range"),
        ("x ~ binomial(n, 0.5)", "P(x = 1)", 2, "fixes the range"),
        ("x ~ uniform(1..6)\nbig := x > n", "P(big)", 3, "x > n sets a threshold"),
        ("x ~ uniform(1..6)\nobserve x != n", "P(x = 1)", 3, "threshold"),
        ("limit := n + 1\nx ~ uniform(1..6)\ny ~ chance(0.2 if x > limit else 0)", "P(y)", 4, "threshold"),
        ("x ~ chance(0.5 if n > 2 else 0.1)", "P(x)", 2, "threshold"),
        ("x ~ chance(min(n / 10, 1))", "P(x)", 2, "threshold"),
        ("x ~ chance(1 / sqrt(n))", "P(x)", 2, "not a rational function"),
        ("x ~ chance(0.5 ^ n)", "P(x)", 2, "not a rational function"),
        ("s := exp(-n)\nx ~ chance(s)", "P(x)", 3, "not a rational function"),
        ("x ~ chance((1 / n) ^ 0.5)", "P(x)", 2, "not a whole number"),
        ("x ~ chance(sqrt(2) / n)", "P(x)", 2, "not rational"),
        ("x ~ choice({a: 1 / n, b: 2/3})", "P(x)", 2, "not always 1"),
        ("x ~ uniform({n, 7})", "P(x > 4)", 2, "threshold"),
        ("x[i] ~ chance(i / 5) for i in 1..4", "P(x[n])", 1, "index"),
        ("x ~ chance([0.1, 0.2, 0.3][n])", "P(x)", 2, "index"),
        ("x, y ~ deal(1..2, {a, b}, copies: n)", "P(x = 1)", 2, "deck"),
        ("x[i] ~ deal({red: n, blue: 20}) for i in 1..20", "P(x[20] = red)", 2, "too many cards"),
        ("x ~ uniform(1..6)", "P(x = n)", 1, "x = n sets a threshold"),
        ("x ~ uniform(1..6)", "P(x = 1 | x in {1, n})", 1, "threshold"),
        ("x ~ uniform(1..6)", "E(max(x, n))", 1, "threshold"),
        ("x ~ uniform(1..6)", "P(x * n)", 1, "depend on it"),
        ("x ~ uniform(1..6)\ny ~ chance(x / 6)", "P(y | do(x = n))", 1, "fixed value"),
        ("x ~ chance(1 / n)\ny ~ chance(exp(-1) if x else 0)", "P(y)", None, "irrational"),
    ],
)
def test_what_has_no_formula_is_refused(text, question, line, cause):
    model = ponder.parse(f"n := 3\n{text}")
    for asked in (question, model.question(question))[: 1 if line == 1 else 2]:
        with pytest.raises(ponder.QuestionError, match="no formula in terms of n") as caught:
            model.ask(asked, in_terms_of=["n"])
        assert cause in caught.value.message
        assert (caught.value.place and caught.value.place.line) == line


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "one or more"),
        ([3], "one or more"),
        ("pp", "did you mean p"),
        ("up", "random variable"),
        ("", "no constant"),
    ],
)
def test_a_name_that_is_no_constant(names, message):
    with pytest.raises(ponder.QuestionError, match=message):
        ponder.parse(MAJORITY).ask("P(up)", in_terms_of=names)


def test_constants_that_are_defined_from_others_or_set():
    model = ponder.parse(MAJORITY)
    assert (
        model.ask("E(q * up)", in_terms_of="p").formula
        == model.ask("E((1 - p) * up)", in_terms_of="p").formula
    )
    assert model.ask("E(q * up)", in_terms_of="q").formula == "243*q/250"
    changed = ponder.parse(MAJORITY, m=9, q=2, p=0.5)
    answer = changed.ask("E(q * m * works[1])", in_terms_of="p")
    assert (answer.formula, answer.value, answer.derivation.check().verdict) == ("18*p", 9, "proved")


def test_a_question_or_evidence_that_was_read_before():
    model = ponder.parse(MAJORITY)
    assert model.ask(model.question("E(m * works[1])"), in_terms_of="m").formula == "9*m/10"
    for given in (model.premise("count(works) < m"), {"gain": 5}):
        with pytest.raises(ponder.QuestionError, match="threshold"):
            model.ask("P(works[1])", given, in_terms_of="m")


def test_an_irrational_written_value():
    answer = ponder.parse("p := exp(-1)\na, b ~ chance(p)").ask("P(a or b)", in_terms_of="p")
    assert is_same(answer.formula, 2 * p - p**2)
    assert answer.value == pytest.approx(2 / math.e - math.exp(-2))
    assert answer.derivation.check()


def test_a_family_of_constants():
    answer = answered("p[i] := i / 10 for i in 1..2\nx[i] ~ chance(p[i]) for i in 1..2", "P(all(x))")
    assert sympy.sympify(answer.formula) == sympy.Symbol("p[1]") * sympy.Symbol("p[2]")


@pytest.mark.parametrize(
    "name", ["E", "N", "S", "I", "O", "Q", "pi", "beta", "gamma", "lambda", "re", "λ", "`a b'`"]
)
def test_a_name_that_means_something_to_sympy(name):
    answer = answered(f"{name} := 0.3\na, b ~ chance({name})", "P(a and not b)", name)
    symbol = sympy.Symbol(name.strip("`"))
    assert is_same(answer.formula, symbol * (1 - symbol))


def test_every_name_of_sympys_own_is_quoted():
    for name in {*sympy.__all__, *keyword.kwlist, *dir(builtins)}:
        (symbol,) = FunctionField({name: 1}).symbols
        assert sympy.sympify(Formula(symbol).text) == sympy.Symbol(name)


@pytest.mark.parametrize("seed", range(30))
def test_every_form_is_the_same_function(seed):
    rng = random.Random(seed)
    pairs = [*zip(FunctionField({"p": 1, "r": 1}).symbols, (p, r)), (1, 1), (-3, -3)]
    pairs.append((Fraction(7, 10), sympy.Rational(7, 10)))
    for _ in range(7):
        (a, x), (b, y) = rng.choice(pairs[:2] + pairs[5:]), rng.choice(pairs)
        options = [(a + b, x + y), (b - a, y - x), (a * b, x * y), (a**3, x**3), (1 - a, 1 - x)]
        pairs.append(rng.choice(options + ([(Fraction(1) * b / a, y / x)] if a else [])))
        assert is_same(Formula(pairs[-1][0]).text, pairs[-1][1])


def test_long_formulas_have_short_forms():
    parts = "p := 0.01\nfails[i] ~ chance(p) for i in 1..200"
    assert answered(parts, "P(count(fails) >= 3)").formula == "1 - (1 - p)**198*(1 + 198*p + 19701*p**2)"
    germs = (
        "p := 0.01\ng[i] ~ chance(p) for i in 1..40\ncough ~ noisy_or({g[i]: 1 for i in 1..40}, leak: 0.02)"
    )
    assert answered(germs, "P(g[7] | cough)").formula == "50*p/(50 - 49*(1 - p)**40)"


def test_sympy_reads_a_formula_with_very_many_terms():
    text = "p[i] := 0.1 for i in 1..9\nx[i] ~ chance(p[i]) for i in 1..9"
    answer = answered(text, "P(count(x) >= 3)")
    symbols = [sympy.Symbol(f"p[{i}]") for i in range(1, 10)]
    values = dict(zip(symbols, (sympy.Rational(1, i + 2) for i in range(9))))
    worlds = (w for w in product((0, 1), repeat=9) if sum(w) >= 3)
    expected = sum(math.prod(v if on else 1 - v for on, v in zip(w, values.values())) for w in worlds)
    assert sympy.sympify(answer.formula).xreplace(values) == expected


def test_a_hopeless_formula_is_refused():
    model = ponder.parse("p[i] := 0.01 for i in 1..60\nx[i] ~ chance(p[i]) for i in 1..60")
    with pytest.raises(ponder.TooLarge, match="too long to work out"):
        model.ask("P(count(x) >= 3)", in_terms_of="p")


def test_the_explanation_shows_the_formula():
    text = "p := 0.01\ns := 0.9\nill ~ chance(p)\npositive ~ chance(s if ill else 1 - s)"
    derivation = answered(text, "P(ill | positive)", "p, s", explain=True).derivation
    assert str(derivation).startswith("P(ill | positive) = p s / (")
    assert "= p s / (p s + (1 - p) (1 - s))".replace("-", "−") in str(derivation)
    assert derivation.methods[:2] == ["formula", "bayes"]
    assert r"\frac" in derivation.render("latex")
    assert "In terms of p, s" in derivation.render("html")


def test_the_command_line(run_ponder, tmp_path):
    model, saved = tmp_path / "majority.prob", tmp_path / "saved.json"
    model.write_text(f"{MAJORITY}\nE(m * up)\nP(count(works))")
    lines = run_ponder("ask", model, "--in-terms-of", "p", "m", "--json", "--explain").out
    mean, table = map(json.loads, lines.splitlines())
    assert is_same(mean["formula"], m * (3 * p**2 - 2 * p**3))
    assert (mean["value"], table["formula"]["3"]) == (pytest.approx(4.86), "p**3")
    saved.write_text(lines)
    assert run_ponder("check", model, saved).out.count("proved") == 2
    assert "3 p (1 − p)²  0.027" in run_ponder("ask", model, "--in-terms-of", "p").out
    refused = run_ponder("ask", model, "P(up)", "-g", "count(works) < m", "--in-terms-of", "m")
    assert refused.status == 2 and "threshold" in refused.err


POOL = """
p := 0.01; r := 0.1; m := 3
hot ~ chance(0.5)
f[i] ~ chance(r if hot else p) for i in 1..60
k := count(f)
"""


@pytest.mark.parametrize(
    ("more", "question"),
    [
        ("", "P(hot | k >= 3, not f[1])"),
        ("", "Var(k | hot)"),
        ("", "P(any(f) | do(f[2] = false))"),
        ("", "P(k in {1, 4} | k < 6)"),
        ("", "E(m ^ k | hot)"),
        ("y ~ chance(p if k >= 2 else r)", "P(y)"),
        ("y ~ chance(k / 60)", "P(f[1] | y, hot)"),
        ("y ~ chance(0.5 if f[3] else p)", "E(k + count(not f[i] for i in 1..55) | y)"),
        ("c[i] ~ deal(1..52) for i in 1..13\ng := m if count(c[i] <= 4 for i in 1..13) > 1 else -1", "E(g)"),
        (
            "c[i] ~ deal(1..5) for i in 1..3\ny ~ chance(p * c[1] / 5)",
            "P(all(f[i] for i in 1..4) | y, not f[2])",
        ),
        ("b[i] ~ uniform(1..365) for i in 1..23", "E(m if size({b}) < 23 else -1)"),
        ("c[i] ~ deal(0..3) for i in 1..2", "E(m * (1 / c[1]) if c[1] > 0 else 0)"),
        ("b[i] ~ uniform(1..365) for i in 1..23\ny ~ chance(p if size({b}) < 23 else 0)", "P(y)"),
    ],
)
def test_pools_and_decks_against_the_number_at_other_values(more, question):
    values = {"p": Fraction(2, 7), "r": Fraction(5, 11), "m": Fraction(13, 3)}
    formula = ponder.parse(f"{POOL}\n{more}").ask(question, in_terms_of="p, r, m").formula
    expected = ponder.parse(f"{POOL}\n{more}", **values).ask(question, exact=True).fraction
    assert sympy.sympify(formula, {name: sympy.Rational(value) for name, value in values.items()}) == expected
