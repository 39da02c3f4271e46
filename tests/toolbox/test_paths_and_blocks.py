"""The likeliest path along a chain, and systems of parts in series and parallel."""

import json
import random
from fractions import Fraction

import pytest

import ponder
from tests import oracle
from tests.toolbox.helpers import forged, leaf, proved, rules, saved, verdict_on

UMBRELLA = """
rain[0] ~ chance(0.5)
rain[t] ~ chance(0.7 if rain[t-1] else 0.3) for t in 1..4
umb[t] ~ chance(0.9 if rain[t] else 0.2) for t in 1..4
"""
DAYS = [f"rain[{t}]" for t in range(1, 5)]
PARTS = """
a ~ chance(0.9)
b ~ chance(0.8)
c ~ chance(0.7)
d ~ uniform(1..4)
backup := b or c
works := a and backup and d > 1
"""


@pytest.mark.parametrize("over", [None, DAYS])
@pytest.mark.parametrize(
    "given", ["umb[1], umb[2], not umb[3], umb[4]", "not umb[2], rain[4]", "rain[2], umb[4]"]
)
def test_the_likeliest_path_has_a_checked_derivation(given, over):
    model = ponder.parse(UMBRELLA)
    best = model.most_likely(given, over)
    assert best.derivation.value == oracle.answer(model.spec, best.derivation.steps[0].question)
    assert float(best.derivation.value) == pytest.approx(best.probability)
    assert best.derivation.check().verdict == "proved"
    assert "Viterbi" in str(best.derivation)


def test_a_path_that_is_not_the_likeliest_is_rejected_though_its_probability_is_right():
    model, given = ponder.parse(UMBRELLA), "umb[1], umb[2], not umb[3], umb[4]"
    best = model.most_likely(given, DAYS, top=2)
    document = json.loads(best.derivation.render("json").replace("not rain[3]", "rain[3]"))
    truth = oracle.answer(model.spec, model.question(document["question"]))
    document["value"] = document["steps"][0]["value"] = str(truth)
    assert "likelier" in verdict_on(model, document).reason
    with pytest.raises(ponder.NotApplicable, match="likelier"):
        _ = best.ranked[1].derivation


def test_the_command_explains_a_path_and_nothing_else(run_ponder, tmp_path):
    (path := tmp_path / "umbrella.prob").write_text(UMBRELLA)
    assert "Viterbi" in run_ponder("likeliest", path, "--given", "umb[1]", "--explain").out
    assert "along a chain" in run_ponder("likeliest", "asia", "--explain").err


@pytest.mark.parametrize(
    "question", ["P(works)", "P(not works)", "P(a and b or not (c and d = 2))", "P(works | a)"]
)
def test_parts_in_series_and_parallel_agree_with_brute_force(question):
    model = ponder.parse(PARTS)
    answer = proved(model, question, method="rules")
    assert answer.fraction == oracle.answer(model.spec, model.question(question))
    assert rules(answer) == ["rules.blocks"]


def test_a_part_that_appears_twice_is_not_taken_to_be_independent():
    answer = proved(ponder.parse(PARTS), "P(works or a and b)")
    assert "exactly when a and (b or c and d > 1) does" in " ".join(str(answer.derivation).split())
    assert answer.fraction == Fraction(9, 10) * (
        Fraction(4, 5) + Fraction(1, 5) * Fraction(7, 10) * Fraction(3, 4)
    )


def test_a_wrong_block_is_rejected():
    model = ponder.parse(PARTS)
    document = saved(model, "P(works)")
    assert document["steps"][0]["witness"] == {"blocks": [["backup", "47/50"], ["works", "1269/2000"]]}
    document["steps"][0]["witness"]["blocks"][0][1] = "46/50"
    assert verdict_on(model, document).verdict == "rejected"


def test_blocks_with_a_common_cause_are_rejected_even_if_their_numbers_are_right():
    model = ponder.parse("a ~ chance(0.5); b ~ chance(0.9 if a else 0.2)")
    witness = {"blocks": [["a or b", "3/5"]]}
    verdict = verdict_on(model, forged(leaf("P(a or b)", "3/5", "rules.blocks", witness=witness)))
    assert verdict.reason == "the parts of a or b are not independent"


@pytest.mark.parametrize("seed", range(20))
def test_a_system_given_by_its_paths_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    model = ponder.parse("\n".join(f"{name} ~ chance({place}/7)" for place, name in enumerate("abcde", 1)))
    paths = (" and ".join(rng.sample("abcde", rng.randint(2, 3))) for _ in range(rng.randint(2, 4)))
    question = model.question(f"P({' or '.join(paths)})")
    assert proved(model, question).fraction == oracle.answer(model.spec, question)
