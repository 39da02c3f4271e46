"""The checker accepts a formula only if it is right at other values than those that were written."""

import json

import pytest

import ponder

MODEL = ponder.parse("""
p := 1/2
m := 5
works[i] ~ chance(p) for i in 1..3
up := count(works) >= 2
capped ~ chance(p if p < 0.999999 else 0)
""")


def saved(question, names="p", **options):
    answer = MODEL.ask(question, in_terms_of=names, **options)
    return answer.as_json() | {"derivation": json.loads(answer.derivation.render("json"))}


def verdict(document):
    return ponder.check(MODEL, json.dumps(document))


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize(
    "forged",
    [
        "1/2",
        "p",
        "3*p**2 - 2*p**3 + (2*p - 1)**9/10**300",
        "3*p**2 - 2*p**3 + m - 5",
        "3*p**2 - 2*p**3 + 0.0",
        "3*p**2 - 2*p**3 +",
        "__import__('os').getcwd()",
        "1/(p - p)",
        7,
        {"": "3*p**2 - 2*p**3"},
    ],
)
def test_a_forged_formula(forged, explain):
    document = saved("P(up)", explain=explain)["derivation"]
    assert verdict(document).formula == "3*p**2 - 2*p**3"
    document["steps"][0]["witness"]["formula"] = forged
    assert verdict(document).verdict == "rejected"


def test_another_spelling_of_the_formula_is_accepted():
    document = saved("P(up)")["derivation"]
    document["steps"][0]["witness"]["formula"] = "p**3 + 3*p**2*(1 - p)"
    assert verdict(document).verdict == "proved"


@pytest.mark.parametrize("endless", ["p**10000000000000", "(((p**999)**999)**999)**999", "-" * 5000 + "p"])
def test_an_endless_formula_is_not_worked_out(endless):
    document = saved("P(up)")["derivation"]
    document["steps"][0]["witness"]["formula"] = endless
    assert not verdict(document)


@pytest.mark.parametrize(
    "symbols", [{}, {"up": "up"}, {"p": "m"}, {"m": "m"}, {"p": "P(works[1])"}, {"p": 1}]
)
def test_forged_symbols(symbols):
    document = saved("P(up)")["derivation"]
    document["steps"][0]["witness"]["symbols"] = symbols
    assert verdict(document).verdict == "rejected"


def test_a_formula_that_a_far_threshold_spoils():
    document = saved("P(works[1])")["derivation"]
    document["question"] = document["steps"][0]["claim"] = "P(capped)"
    assert "threshold" in verdict(document).reason


def test_a_row_of_a_distribution():
    for change in (lambda rows: rows.pop("0"), lambda rows: rows.update({"0": rows["3"], "3": rows["0"]})):
        document = saved("P(count(works))")["derivation"]
        change(document["steps"][0]["witness"]["formula"])
        assert verdict(document).verdict == "rejected"


def test_a_wrong_number_beside_a_right_formula():
    document = saved("P(up)")["derivation"]
    document["value"] = document["steps"][0]["value"] = "1/3"
    assert verdict(document).verdict == "rejected"


def test_the_answer_around_a_derivation_has_to_agree_with_it():
    document = saved("E(m * up)", "m")
    assert verdict(document)
    for change in ({"formula": "5/2"}, {"symbols": {"m": "p"}}, {"question": "E(5 * up)"}):
        assert verdict(document | change).verdict == "rejected"
    plain = json.loads(MODEL.ask("P(up)").derivation.render("json"))
    assert verdict(plain) and not verdict(plain | {"formula": "p"})


def test_a_formula_that_holds_only_until_an_end_meets_a_threshold():
    model = ponder.parse("m := 8\nx ~ uniform(0, m)")
    document = json.loads(model.ask("E(x / 32)", in_terms_of="m").derivation.render("json"))
    assert ponder.check(model, json.dumps(document))
    document["question"] = document["steps"][0]["claim"] = "P(x < 1)"
    document["steps"][0]["witness"]["formula"] = "1/m"
    assert not ponder.check(model, json.dumps(document))
