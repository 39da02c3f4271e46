"""Decision diagrams against brute force, against elimination, and on the Aralia fault trees."""

import json
import math
import random
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import ponder
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.inference.logic import backend, builder, gate_backend
from ponder.inference.logic.orders import ORDERS
from ponder.inference.solutions import Diagrammed
from tests import oracle

TREES = Path(__file__).resolve().parents[3] / "shared" / "trees"
needs_trees = pytest.mark.skipif(not TREES.exists(), reason="the shared fault trees are absent")


def tree(seed, events, gates):
    """Gates of every kind, which share their inputs. The last is named top."""
    rng = random.Random(seed)
    names = [f"e{i}" for i in range(events)]
    lines = [f"{name} ~ chance({rng.randint(1, 30)}/31)" for name in names]
    for name in [*(f"g{i}" for i in range(gates - 1)), "top"]:
        chosen = dict.fromkeys([names[-1], *rng.sample(names[:-1], 2), *rng.sample(names[:events], 2)])
        inputs = [rng.choice(["{}"] * 4 + ["(not {})"]).format(each) for each in chosen]
        forms = [" and ".join(inputs[:2]), " or ".join(inputs), f"{inputs[0]} != {inputs[1]}"]
        forms += [f"count({', '.join(inputs)}) {op} 2" for op in (">=", "<=", "=")]
        lines.append(f"{name} := {rng.choice(forms)}")
        names.append(name)
    return "\n".join(lines)


def solved(model, text, numbers=FLOATS, name="logic"):
    return model.solver.solve(model.question(text), numbers, backend=name)


@pytest.mark.parametrize("seed", range(20))
def test_any_small_model_agrees_with_brute_force(seed):
    inventor = oracle.Inventor(100 + seed, 4)
    model = ponder.parse(inventor.text)
    for text in (inventor.question() for _ in range(3)):
        expected = oracle.answer(model.spec, model.question(text))
        if expected is None:
            with pytest.raises(ponder.ImpossibleEvidence):
                solved(model, text)
        elif isinstance(found := solved(model, text, FRACTIONS).amount(), dict):
            assert {row: p for row, p in found.items() if p} == {row: p for row, p in expected.items() if p}
        else:
            assert found == expected


@pytest.mark.parametrize("seed", range(12))
def test_every_order_gives_the_marginals_of_elimination(seed, monkeypatch):
    monkeypatch.setattr(builder, "ORDERS", [ORDERS[seed % len(ORDERS)]])
    monkeypatch.setattr("ponder.inference.logic.diagram._FEW_NODES", 0)
    model = ponder.parse(tree(seed, 16, 10))
    given = ["top or e1", "g3 != e0, do(e2 = true), likelihood(top, {true: 3, false: 7})", None][seed % 3]
    premise = model.premise(given)
    expected = model.solver.marginals(premise, FRACTIONS, "discrete")
    assert model.solver.marginals(premise, FRACTIONS, "logic") == expected
    for name, table in model.solver.marginals(premise, FLOATS, "logic").items():
        assert table == pytest.approx(expected[name], rel=1e-11, abs=0)


@pytest.mark.parametrize("seed", range(6))
def test_the_reverse_pass_goes_through_modules(seed):
    spec = ponder.parse(tree(seed, 40, 10)).spec
    hidden = [v.__class__(v.name, v.states, v.cpd, hidden=bool(v.parents)) for v in spec.variables]
    model = ponder.Model(spec.edited(variables=tuple(hidden)))
    premise = ponder.Model(spec).premise("top or (g2 and g5) or e0")
    found = model.solver.marginals(premise, FRACTIONS, "logic")
    assert found == model.solver.marginals(premise, FRACTIONS, "discrete") and len(found) == 40


def test_nothing_underflows_or_cancels():
    model = ponder.parse("e[i] ~ chance(1e-200) for i in 1..4\nmost := count(e) >= 3\nsome := any(e)")
    assert solved(model, "P(most)").log_value == pytest.approx(math.log(4) - 600 * math.log(10))
    assert solved(model, "P(e[1] | most)").value == pytest.approx(0.75)
    assert solved(model, "P(some)").value == pytest.approx(4e-200, rel=1e-12, abs=0)
    tables = model.solver.marginals(model.premise("most"), backend="logic")
    assert tables["e[2]"] == pytest.approx({True: 0.75, False: 0.25})
    assert tables["some"] == {True: 1, False: 0}
    irrational = ponder.parse("a ~ chance(exp(-2000))\nb ~ chance(1/2)")
    assert solved(irrational, "P(a and b)").log_value == pytest.approx(-2000 - math.log(2))
    assert solved(ponder.parse("a ~ chance(0.5 + 1e-20)"), "E(1 if a else -1)").value == 2e-20


def test_a_long_chain_of_gates_needs_no_recursion():
    steps = (f"g{i} := g{i - 1} {'and' if i % 2 else 'or'} e[{i}]" for i in range(1, 3001))
    model = ponder.parse("e[i] ~ chance(1/2) for i in 0..3000\ng0 := e[0]\n" + "\n".join(steps))
    assert solved(model, "P(g3000)").value == pytest.approx(2 / 3)


def test_errors_are_those_of_elimination():
    model = ponder.parse(tree(1, 16, 30) + "\nodd ~ chance(exp(-1))\nn ~ uniform(0..1)")
    with pytest.raises(ponder.QuestionError, match="not rational"):
        model.ask("P(top and odd)", exact=True)
    with pytest.raises(ponder.QuestionError, match="divides by zero"):
        model.ask("P(top and 1 / n > 0)")
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        model.ask("P(top | e1, e2 or e3, e4, not e2, not e3)")
    assert caught.value.conflict == ["e2 or e3", "not e2", "not e3"]


def test_the_derivation_says_how_it_was_solved_and_is_checked():
    model = ponder.parse(tree(1, 12, 30))
    answer = model.ask("P(e1 | top)", exact=True)
    assert "Decision diagram" in answer.derivation.render("text")
    saved = json.loads(answer.derivation.render("json"))
    assert ponder.check(model, json.dumps(saved)).ok
    forged = json.dumps(saved).replace(str(answer.fraction), str(answer.fraction + Fraction(1, 1000)))
    assert not ponder.check(model, forged).ok


def test_elimination_takes_over_when_it_is_cheaper(monkeypatch):
    model = ponder.parse(tree(2, 16, 30))
    by_diagram = solved(model, "P(top)", name=None)
    assert isinstance(by_diagram.working, Diagrammed)
    marginals = model.marginals("top")["e1"][True]
    monkeypatch.setattr(builder, "_STEPS_PER_INSTRUCTION", 1)
    monkeypatch.setattr(backend, "_WORTH_PLANNING", 0)
    monkeypatch.setattr(gate_backend, "_OPERATIONS_PER_STEP", 1e9)
    by_tables = solved(model, "P(top)", name=None)
    assert by_tables.working is None and by_tables.value == pytest.approx(by_diagram.value)
    assert model.marginals("top")["e1"][True] == pytest.approx(marginals)


def test_an_ordinary_question_does_not_import_the_backend():
    script = "import sys, ponder; ponder.load('asia').marginals(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "ponder.inference.solver" in loaded and "ponder.inference.logic" not in loaded


@needs_trees
def test_the_aralia_trees_agree_with_scram():
    for line in map(json.loads, (TREES / "expected.jsonl").read_text().splitlines()):
        if line["probability"] and line["file"] != "cea9601.xml.gz":  # which takes as long as all the others
            model = ponder.load(TREES / line["file"])
            found = model.ask(model.spec.questions[0]).value
            assert found == pytest.approx(line["probability"], rel=1e-5, abs=0), line["file"]


@needs_trees
def test_the_memory_budget_and_a_signal_stop_a_hopeless_tree():
    model = ponder.load(TREES / "nus9601.xml.gz")
    (question,) = model.spec.questions
    with ponder.spending("20MB"), pytest.raises(ponder.TooLarge, match="20 MB"):
        solved(model, question)

    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        solved(model, question)
    signal.signal(signal.SIGVTALRM, before)
