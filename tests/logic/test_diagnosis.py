"""Two-layer noisy-OR networks against brute force, and large ones against Quickscore in fractions."""

import math
import random
from fractions import Fraction
from itertools import combinations

import pytest

import ponder
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.inference.logic import backend, positive_findings
from ponder.inference.solutions import Diagnosed
from tests import oracle


def network(seed, diseases, findings, causes):
    """The text, each disease's prior, and each finding's leak and strengths."""
    rng = random.Random(seed)
    priors = [Fraction(rng.randint(1, 9), 100) for _ in range(diseases)]
    links = [
        (
            Fraction(rng.randint(0, 2), 100),
            {d: Fraction(rng.randint(1, 9), 10) for d in rng.sample(range(diseases), causes)},
        )
        for _ in range(findings)
    ]
    lines = [f"d{d} ~ chance({prior})" for d, prior in enumerate(priors)]
    for f, (leak, strengths) in enumerate(links):
        listed = ", ".join(f"d{d}: {strength}" for d, strength in strengths.items())
        lines.append(f"f{f} ~ noisy_or({{{listed}}}, leak: {leak})")
    return "\n".join(lines), priors, links


def quickscore(priors, links, positive, negative):
    def all_absent(findings):
        spared = [math.prod(1 - links[f][1].get(d, 0) for f in findings) for d in range(len(priors))]
        leaks = math.prod(1 - links[f][0] for f in findings)
        return leaks * math.prod(1 - p + p * s for p, s in zip(priors, spared))

    subsets = (some for size in range(len(positive) + 1) for some in combinations(positive, size))
    return sum((-1) ** len(some) * all_absent([*some, *negative]) for some in subsets)


EXTRAS = """
old ~ chance(1/3)
grade ~ choice({1: 1/2, 2: 1/4, 3: 1/4}) if old else uniform(1..3)
sign ~ noisy_or({grade = 2: 1/2, grade = 3: 1, d0 and d1: 1/3, f0: 1/5})
"""
PREMISES = [
    "f0, f1, not f2",
    "f0 or f1, f2, not d2",
    "sign, f1, do(d1 = true)",
    "likelihood(f0, {true: 3, false: 1}), likelihood(grade, {1: 1, 2: 0, 3: 2}), sign, do(f1 = false)",
]


@pytest.mark.parametrize("seed", range(8))
def test_evidence_of_any_kind_agrees_with_brute_force(seed, monkeypatch):
    monkeypatch.setattr(positive_findings, "_KEPT_CELLS", 1 if seed < 4 else 1000)
    monkeypatch.delattr(backend, "GateBackend")
    model = ponder.parse(network(seed, 3, 3, 2)[0] + EXTRAS)
    question = model.question(f"P(d0 or grade = 1 | {PREMISES[seed % 4]})")
    solution = model.solver.solve(question, FRACTIONS, backend="logic")
    assert solution.fraction == oracle.answer(model.spec, question)
    expected = model.solver.marginals(question.premise, FRACTIONS, "discrete")
    assert model.solver.marginals(question.premise, FRACTIONS, "logic") == expected
    for name, table in model.solver.marginals(question.premise, FLOATS, "logic").items():
        assert table == pytest.approx(expected[name], rel=1e-11, abs=0)


def test_a_network_too_wide_for_tables_agrees_with_quickscore():
    text, priors, links = network(0, 60, 31, 20)
    model, positive, negative = ponder.parse(text), range(5), range(5, 30)
    given = {f"f{f}": f in positive for f in range(30)}
    whole = quickscore(priors, links, positive, negative)
    with_first = priors[0] * quickscore([1, *priors[1:]], links, positive, negative)
    tables = model.marginals(given)
    assert tables["d0"][True] == pytest.approx(float(with_first / whole), rel=1e-12, abs=0)
    assert tables["f30"][False] == pytest.approx(quickscore(priors, links, positive, range(5, 31)) / whole)
    answer = model.ask("P(d0)", given, exact=True)
    assert answer.fraction == with_first / whole
    assert "Noisy-OR diagnosis" in answer.derivation.render("text")
    with pytest.raises(ponder.TooLarge, match="memory"), ponder.spending(1000):
        model.solver.marginals(model.premise(given), backend="logic")


def test_the_derivation_is_checked():
    model = ponder.parse(network(1, 7, 6, 6)[0])
    question = "P(d0 | f0, f1, f2, not f3, not f4, not f5)"
    assert isinstance(model.solver.solve(model.question(question)).working, Diagnosed)
    answer = model.ask(question, exact=True)
    saved = answer.derivation.render("json")
    assert ponder.check(model, saved).ok
    assert not ponder.check(model, saved.replace(str(answer.fraction), "1/3")).ok


def test_rare_findings_neither_cancel_nor_underflow():
    model = ponder.parse(
        "d[i] ~ chance(1e-200) for i in 1..6\nf[j] ~ noisy_or({d[i]: i * 1e-50 for i in 1..6}) for j in 1..6"
    )
    sixth_powers = sum(i**6 for i in range(1, 7))
    assert model.marginals("all(f)")["d[2]"][True] == pytest.approx(2**6 / sixth_powers)
    assert model.ask("P(all(f))").log_value == pytest.approx(math.log(sixth_powers) - 500 * math.log(10))
    with pytest.raises(ponder.ImpossibleEvidence):
        model.marginals("all(f), not any(d)")
