from fractions import Fraction

import pytest

import ponder
from ponder.toolbox.registry import METHODS
from tests.toolbox.helpers import DICE, WUMPUS, dice, every_answer, markov, proved, random_questions, rules

COINS = "coin[i] ~ chance(0.5) for i in 1..31\nheads := count(coin[i] for i in 1..31)"
NORMALS = "x ~ normal(0, 1)\ny ~ normal(0, 1)\nz ~ normal(0, 1)"
SUMS = "a ~ uniform(1..6)\nb ~ uniform(1..6)\ntotal := a + b\nwin := a > b\ntie := a = b"


@pytest.mark.parametrize("seed", range(24))
def test_every_method_agrees_with_brute_force_and_is_accepted(seed):
    model, questions = random_questions(seed)
    exact = seed % 2 == 0
    for question, truth in questions:
        for answer in every_answer(model, question, exact=exact):
            verdict = answer.derivation.check()
            assert verdict.ok, verdict
            assert answer.derivation.render("text")
            if answer.kind == "estimate":
                assert (verdict.verdict, answer.fraction) == ("estimate", None)
                continue
            found = answer.fraction if exact else answer.value
            found = {o: p for o, p in found.items() if p} if isinstance(truth, dict) else found
            assert found == (truth if exact else pytest.approx(truth))
            assert verdict.verdict == "proved" if exact else answer.fraction is None


FOR_ANY_NETWORK = [
    *("sample-complete", "sample-partial", "symmetry", "ignore", "ratio"),
    *("bayes", "cases", "enumerate", "rules", "eliminate"),
]


@pytest.mark.parametrize("method", FOR_ANY_NETWORK)
def test_a_method_takes_the_first_step(method):
    answer = ponder.load("wumpus").ask(WUMPUS, method=method, seed=0)
    assert answer.derivation.methods[0] == method
    assert answer.value == pytest.approx(9 / 29, abs=0.02 if answer.kind == "estimate" else 1e-12)


@pytest.mark.parametrize(
    ("question", "method", "reason"),
    [
        ("P(cavity)", "bayes", "no premise"),
        ("P(cavity)", "ratio", "no premise"),
        ("P(cavity | toothache, catch)", "ignore", "bears on"),
        ("P(cavity | toothache)", "symmetry", "no relabelling"),
        ("P(cavity | toothache)", "twins", "no symmetry"),
        ("P(cavity | toothache)", "cases", "no other unknown"),
        ("E(count(cavity, catch))", "twins", "an expectation"),
    ],
)
def test_a_method_says_why_it_does_not_apply(question, method, reason):
    with pytest.raises(ponder.NotApplicable, match=f"{method} does not apply: .*{reason}"):
        ponder.load("dentist").ask(question, method=method)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "baes"}, "did you mean bayes"),
        ({"method": "cases", "on": "cavty"}, "did you mean cavity"),
        ({"method": "bayes", "on": "cavity"}, "cases or sample-partial"),
        ({"method": "sample-complete", "samples": 0}, "whole number"),
        ({"method": "sample-complete", "samples": 10**12}, "limit"),
        ({"method": "sample-complete", "seed": -1}, "seed"),
    ],
)
def test_wrong_options_are_refused(options, words):
    with pytest.raises(ponder.PonderError, match=words):
        ponder.load("dentist").ask("P(toothache)", **options)


def test_cases_on_named_variables():
    answer = proved(ponder.load("asia"), "P(dysp | smoke)", method="cases", on=["lung", "either"])
    witness = answer.derivation.steps[0].rule.witness()
    assert list(witness["rows"]) == ["yes, yes", "no, yes", "no, no"]


@pytest.mark.parametrize(
    ("text", "question", "method", "value"),
    [
        (SUMS, "P(win | not tie)", "twins", "1/2"),
        (SUMS, "P(total > 7 | total != 7)", "twins", "1/2"),
        (SUMS, "P(total % 2 = 0)", "twins", "1/2"),
        (SUMS, "P(a = 3)", "symmetry", "1/6"),
        (SUMS, "P(total = 7 | not tie)", "symmetry", "1/5"),
        (SUMS, "E(total | a > 4)", "symmetry", "9"),
        (COINS, "P(heads > 15)", "twins", "1/2"),
        (COINS, "P(coin[7] | heads = 1)", "symmetry", "1/31"),
        (NORMALS, "P(x > y)", "twins", "1/2"),
        (NORMALS, "P(x > y and y > z)", "symmetry", "1/6"),
        (NORMALS, "P(x > max(y, z))", "symmetry", "1/3"),
        (
            "a ~ chance(0.3)\nb ~ chance(0.3)\nc ~ chance(0.9 if a or b else 0.2)",
            "P(a | c, a != b)",
            "twins",
            "1/2",
        ),
    ],
)
def test_symmetries_are_found(text, question, method, value):
    answer = proved(ponder.parse(text), question, method=method)
    assert (answer.derivation.methods, answer.fraction) == ([method], Fraction(value))


@pytest.mark.parametrize("method", ["symmetry", "twins"])
@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("a ~ uniform(1..6)\nb ~ uniform(1..7)", "P(a > b | a != b)"),
        ("a ~ chance(0.3)\nb ~ chance(0.3000000000000000001)", "P(a | a != b)"),
        ("a ~ chance(0.3)\nb ~ chance(0.3)", "P(a | a != b, likelihood(a, {true: 2, false: 1}))"),
        ("x ~ normal(0, 1)\ny ~ normal(0.1, 1)", "P(x > y)"),
        ("x ~ uniform(0, 1)\ny ~ uniform(0, 1)", "P(x > y | x > 0.5)"),
    ],
)
def test_a_near_symmetry_is_not_claimed(text, question, method):
    with pytest.raises(ponder.NotApplicable):
        ponder.parse(text).ask(question, method=method)


def test_twins_are_shown_on_a_pair():
    step = proved(dice(), DICE, method="twins").derivation.steps[0]
    (one, other), twin = step.rule.world.values(), step.rule.twin
    assert one > other
    assert twin == {"die[1]": other, "die[2]": one}


def test_a_symmetric_question_is_worked_out_once():
    model = ponder.load("wumpus")
    assert "P(pit[3,1] |" in str(proved(model, WUMPUS, method="symmetry").derivation.steps[1].claim)
    both = proved(model, "E(count(pit[1,3], pit[3,1]) | breeze[1,2], breeze[2,1])", method="rules")
    assert (rules(both).count("symmetry.reuse"), both.fraction) == (1, Fraction(18, 29))


def test_symmetry_answers_what_elimination_cannot(tmp_path):
    edges = [(one, other) for one in range(45) for other in range(one)]
    model = markov(tmp_path / "m.uai", 45, edges, lambda rng: rng.uniform(0, 1), lambda rng: 0)
    assert proved(model, "P(x3 = 1)").fraction == Fraction(1, 2)


def test_numbers_below_the_range_of_floats():
    model = ponder.parse("h ~ chance(0.5)\ns[i] ~ chance(3e-200 if h else 1e-200) for i in 1..45")
    question = f"P(h | {', '.join(f's[{i}]' for i in range(1, 46))})"
    for answer in every_answer(model, question):
        assert answer.value == pytest.approx(1)
        assert answer.derivation.check().ok
    rare = model.ask("P(all(s[i] for i in 1..45))", method="eliminate")
    assert rare.log_value == pytest.approx(model.ask(rare.question).log_value)
    assert "e-8979" in rare.derivation.render()


@pytest.mark.parametrize("method", [None, *METHODS])
def test_impossible_evidence_is_refused_even_if_it_could_be_ignored(method):
    model = ponder.parse("a ~ chance(1/4)\nb ~ chance(1/3)\nc := a or b\nd ~ chance(4/5 if c else 1/10)")
    with pytest.raises(ponder.ImpossibleEvidence):
        model.ask(
            "P(d | a, not c)", explain=True, method=method, on="b" if method == "sample-partial" else None
        )


@pytest.mark.parametrize("method", [None, "enumerate", "sample-complete"])
def test_an_open_choice_has_no_probability(method):
    with pytest.raises(ponder.QuestionError, match="choice"):
        ponder.load("airport").ask("P(on_time)", explain=True, method=method)


def test_a_distribution_that_is_not_rational_gives_no_fraction():
    model = ponder.parse("a ~ chance(exp(-1))\nb ~ chance(0.9 if a else 0.2)")
    assert model.ask("P(a | b)", explain=True).derivation.check().verdict == "checked numerically"
    with pytest.raises(ponder.QuestionError, match="not rational"):
        model.ask("P(a | b)", explain=True, exact=True)


def test_compare_sets_every_method_side_by_side():
    comparison = ponder.load("wumpus").compare(WUMPUS, exact=True, samples=2000, seed=0)
    assert [row.method for row in comparison] == list(METHODS)
    assert (comparison["bayes"].shown, comparison["bayes"].error) == ("9/29", 0)
    assert 0 < comparison["sample-complete"].error < 0.05
    assert "no symmetry" in comparison["twins"].reason
    assert "95% interval" in str(comparison)
    assert [row["kind"] for row in comparison.as_json()][1:4] == ["estimate", None, "exact"]
