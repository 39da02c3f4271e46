"""Formulas in the entries of tables, which are the functions that the sensitivity analysis samples."""

import pytest
import sympy

import ponder

theta = sympy.Symbol("theta")
MIXED = """
a, b ~ table({(a, b): 0.2, (a, not b): 0.3, (not a, b): 0.5})
g[i] ~ chance(0.3) for i in 1..12
level ~ choice({low: 0.2, mid: 0.5, high: 0.3})
crowd ~ chance(0.9 if count(g) >= 4 else 0.2)
alarm ~ noisy_or({a: 0.8, crowd: 0.4, level = high: 0.3}, leak: 0.05)
"""


def agrees_with_the_sensitivity_analysis(model, question, top):
    parameters = model.diagnose(question, top=top).parameters
    assert parameters
    for entry in parameters:
        answer = model.ask(question, in_terms_of=[entry.parameter])
        function = sympy.sympify(answer.formula)
        found = [float(function.subs(theta, at)) for at in (entry.low, entry.value, entry.high)]
        assert found == pytest.approx([entry.at_low, answer.value, entry.at_high])
        assert float(function.diff(theta).subs(theta, entry.value)) == pytest.approx(entry.derivative)
        assert answer.symbols == {"theta": entry.parameter}
        assert answer.derivation.check().verdict == "proved"


def test_every_entry_of_a_small_network():
    agrees_with_the_sensitivity_analysis(ponder.load("asia"), "P(lung | xray, not dysp)", None)


def test_joint_tables_noisy_causes_and_hidden_parents():
    agrees_with_the_sensitivity_analysis(ponder.parse(MIXED), "P(b | alarm)", None)


def test_a_real_network(shared):
    model, question = (
        ponder.load(shared / "networks/alarm.bif.gz"),
        "P(HYPOVOLEMIA = TRUE | BP = LOW, CVP = HIGH)",
    )
    agrees_with_the_sensitivity_analysis(model, question, 5)
    shown = str(model.ask(question, in_terms_of="P(LVFAILURE = TRUE)"))
    assert "≈ (0.842274 − 0.81165 θ) / (1 − 0.848897 θ)" in shown


def test_several_entries_and_a_constant():
    model = ponder.parse(
        "p := 0.5\nx ~ choice({a: 0.1, b: 0.2, c: 0.3, d: 0.4})\ny ~ chance(p if x = d else 0)"
    )
    answer = model.ask("P(y)", in_terms_of=["s = P(x = a)", "P(x = b)", "p"])
    assert sympy.expand(sympy.sympify(answer.formula) - sympy.sympify("4*p*(1 - s - theta)/7")) == 0
    assert answer.derivation.check().verdict == "proved"


def test_entries_of_0_and_1():
    model = ponder.load("asia")
    for entry in ("P(either = yes | lung = no, tub = no)", "P(either = no | tub = no, lung = no)"):
        answer = model.ask("P(either | not lung, not tub)", in_terms_of=entry)
        assert (answer.formula, answer.value) == ("theta" if "yes" in entry else "1 - theta", 0)
        assert answer.derivation.check().verdict == "proved"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (["P(crowd)"], "write one like P.crowd . count"),
        (["P(level = low | a)"], "not an entry of the table"),
        (["P(alarm | a)"], "alone"),
        (["P(a)"], "not a row"),
        (["P(not a, not b)"], "not a row"),
        (["P(level)"], "not an entry"),
        (["P(a or b)"], "not an entry"),
        (["P(both)"], "has no table"),
        (["P(sure = x)"], "nothing says how"),
        (["P(g[1])", "P(not g[1])"], "sum to 1"),
        (["t = P(g[1])", "t = P(g[2])"], "two symbols"),
        (["P(level = lwo)"], "no state"),
    ],
)
def test_what_is_no_entry(entries, message):
    model = ponder.parse(f"{MIXED}\nboth := a and b\nsure ~ choice({{x: 1, y: 0, z: 0}})")
    with pytest.raises(ponder.QuestionError, match=message):
        model.ask("P(alarm)", in_terms_of=entries)
