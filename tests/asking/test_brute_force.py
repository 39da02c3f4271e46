"""Random models and questions against enumeration, with tabulation on and off."""

import operator
import random

import pytest

import ponder
from ponder.core.expressions import Premise, conjuncts
from ponder.inference.discrete.compiler import expressions, network, sums
from ponder.inference.discrete.compiler import fold_order as sweeps
from tests import oracle


@pytest.fixture(params=["tables", "folds", "digits"])
def lowering(request, monkeypatch):
    if request.param == "digits":
        monkeypatch.setattr(sums, "_BASE", 2)
        monkeypatch.setattr(sums.Sum, "most_states", lambda self: 0)
    if request.param != "tables":
        monkeypatch.setattr(expressions, "_ALWAYS_TABULATED", 1)
        monkeypatch.setattr(expressions, "_NEVER_FOLDED", 1)
        monkeypatch.setattr(network, "_SMALL_NOISY_TABLE", 1)
        monkeypatch.setattr(network, "_MANY_STATES", 2)
        monkeypatch.setattr(sweeps, "_FEW_OPERANDS", 1)


def possible(table):
    return {outcome: chance for outcome, chance in table.items() if chance}


@pytest.mark.parametrize("seed", range(40))
def test_answers(seed, lowering):
    inventor = oracle.Inventor(seed)
    model = ponder.parse(inventor.text)
    for _ in range(6):
        question = model.question(inventor.question())
        expected = oracle.answer(model.spec, question)
        if expected is None:
            with pytest.raises(ponder.ImpossibleEvidence):
                model.ask(question)
        elif question.kind == "distribution":
            assert possible(model.ask(question, exact=True).fraction) == expected
            assert possible(model.ask(question).value) == pytest.approx(expected, rel=1e-12)
        else:
            assert model.ask(question, exact=True).fraction == expected
            assert model.ask(question).value == pytest.approx(expected, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("seed", range(100, 120))
def test_marginals(seed, lowering):
    inventor = oracle.Inventor(seed)
    model = ponder.parse(inventor.text)
    premise = model.premise(inventor.premise())
    worlds = list(oracle.worlds(model.spec, premise))
    if not worlds:
        with pytest.raises(ponder.ImpossibleEvidence):
            model.marginals(premise)
        return
    total = sum(weight for _, weight in worlds)
    exact, rounded = model.marginals(premise, exact=True), model.marginals(premise)
    assert list(exact) == list(model.variables)
    for name in model.variables:
        expected = {s: sum(w for world, w in worlds if world[name] == s) / total for s in model.states(name)}
        assert exact[name] == expected == model.posterior(name, premise, exact=True)
        assert rounded[name] == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("seed", range(200, 230))
def test_a_conflict_is_impossible_and_has_nothing_to_spare(seed):
    inventor = oracle.Inventor(seed)
    model = ponder.parse("\n".join(line for line in inventor.lines if not line.startswith("observe")))
    findings = []
    while any(oracle.worlds(model.spec, Premise(tuple(findings)))):
        findings += conjuncts(model.question(inventor.proposition(1)).targets[0])
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        model.ask(inventor.atom(), Premise(tuple(findings)))
    conflict = caught.value.conflict
    assert not any(oracle.worlds(model.spec, model.premise(conflict)))
    for spared in conflict:
        assert any(oracle.worlds(model.spec, model.premise([text for text in conflict if text != spared])))


@pytest.mark.parametrize("seed", range(300, 340))
def test_independence(seed):
    inventor = oracle.Inventor(seed, 5)
    model = ponder.parse(inventor.text)
    left, right, *given = inventor.rng.sample(model.variables, inventor.rng.randint(2, 4))
    worlds = list(oracle.worlds(model.spec))
    if not worlds:
        with pytest.raises(ponder.ImpossibleEvidence):
            model.independent(left, right, given)
        return

    def mass(like, *names):
        return sum(w for world, w in worlds if all(world[name] == like[name] for name in (*names, *given)))

    expected = all(mass(w, left, right) * mass(w) == mass(w, left) * mass(w, right) for w, _ in worlds)
    verdict = model.independent(left, right, given)
    assert bool(verdict) is expected
    if not expected:
        question, value, informed, informed_value = verdict.counterexample
        assert oracle.answer(model.spec, question) == pytest.approx(value)
        assert oracle.answer(model.spec, informed) == pytest.approx(informed_value) != value


@pytest.mark.parametrize("seed", range(12))
def test_a_sum_over_a_forest(seed, lowering):
    rng = random.Random(seed)
    cpds = [f"0.7 if x{rng.randrange(i)} else 0.2" if i and rng.random() < 0.8 else "0.4" for i in range(9)]
    model = ponder.parse("\n".join(f"x{i} ~ chance({cpd})" for i, cpd in enumerate(cpds)))
    total = " + ".join(
        f"({rng.choice([1, 1, 2, -1, 0.5, 3])} if x{i} else {rng.choice([0, -2])})" for i in range(9)
    )
    table = oracle.answer(model.spec, model.question(f"P({total})"))
    for bound in rng.sample(sorted(table), 3):
        for sign, holds in (("<=", operator.le), (">", operator.gt), ("=", operator.eq)):
            expected = sum(chance for value, chance in table.items() if holds(value, bound))
            assert model.ask(f"P({total} {sign} {bound})").value == pytest.approx(expected, abs=1e-14)
