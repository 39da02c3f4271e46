import math
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import ponder
from ponder import examples
from ponder.core.expressions import Is, Var
from ponder.core.model import Defined, Joint, NoisyMax, Potential, Table, UtilityFormula, UtilityTable
from ponder.errors import ModelError, QuestionError

PAIR = "p := 1/4\nA ~ chance(p)  # a comment\nB ~ chance(3/5 if A else 1/5)"
SPEC = ponder.parse(PAIR).spec
HALVES = np.ones((2, 2))


@pytest.mark.parametrize("name", examples.names())
def test_every_example_is_valid(name):
    spec = replace(ponder.load(name).spec, process=None)  # of a model without end, its first steps
    copies = {id(variable): replace(variable) for variable in spec.variables}
    assert list(spec.edited(variables=tuple(copies.values())).by_name) == list(spec.by_name)


def test_no_copy_keeps_the_source(tmp_path):
    spec = ponder.parse(PAIR, p=0.5).spec
    for same in (spec, pickle.loads(pickle.dumps(spec))):
        assert (same.source, same.overrides) == (PAIR, {"p": Fraction(1, 2)})
    for copy in (spec.edited(), replace(spec, observations=())):
        assert (copy.source, copy.overrides) == ("", {})
    ponder.Model(SPEC.with_cpds({"A": Table((), np.array([9.0, 1.0]))})).save(tmp_path / "edited.prob")
    assert ponder.load(tmp_path / "edited.prob").ask("P(A)", exact=True).fraction == Fraction(9, 10)


def test_learning_an_irrational_table_allows_exact_answers():
    model = ponder.parse("A ~ chance(exp(-1))\nB ~ chance(1/sqrt(2) if A else 1/5)")
    with pytest.raises(QuestionError, match="irrational"):
        model.ask("P(A)", exact=True)
    learnt = model.learn([{"A": a, "B": True} for a in (True, True, True, False)], prior=0, only=["A"])
    assert learnt.ask("P(A)", exact=True).fraction == Fraction(3, 4)
    with pytest.raises(QuestionError, match="irrational"):
        learnt.ask("P(B)", exact=True)


@pytest.mark.parametrize(
    ("cpd", "message"),
    [
        (Table(("C",), HALVES), "mentions C, which is not a variable"),
        (Table(("B",), HALVES), "cycle"),
        (Table(("B", "B"), np.ones((2, 2, 2))), "two parents named B"),
        (Table((), np.ones(3)), r"has the shape \(3,\)"),
        (Table((), np.array([2.0, -1.0])), "negative"),
        (Table((), np.array([math.nan, 1.0])), "not a finite number"),
        (Table((), np.zeros(2)), "every weight is 0"),
        (NoisyMax(("B",), (np.ones((3, 2)),), np.ones(2)), "has the shape"),
        (Defined(Var("C")), "mentions C"),
    ],
)
def test_a_faulty_distribution_is_refused(cpd, message):
    with pytest.raises(ModelError, match=message):
        SPEC.with_cpds({"A": cpd})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variables": SPEC.variables * 2}, "two variables named A"),
        ({"variables": SPEC.variables[1:]}, "mentions A"),
        ({"variables": (replace(SPEC["A"], states=("a", "a")),)}, "two states named a"),
        ({"observations": (Is("C", (True,)),)}, "an observation mentions C"),
        ({"potentials": (Potential(("A",), HALVES),)}, "a factor has the shape"),
        ({"utilities": (UtilityTable("U", ("A",), HALVES),)}, "the utility U has the shape"),
        ({"utilities": (UtilityFormula("U", Var("C")),)}, "the utility U mentions C"),
        ({"saved_findings": {"C": True}}, "a saved finding mentions C"),
    ],
)
def test_a_faulty_edit_is_refused(changes, message):
    with pytest.raises(ModelError, match=message):
        SPEC.edited(**changes)


def test_a_joint_table_is_replaced_whole():
    joint = Joint(("A", "B"), np.array([[0, 0], [1, 1]]), np.ones(2))
    assert ponder.Model(SPEC.with_cpds({"A": joint, "B": joint})).ask("P(A | B)").value == 1
    with pytest.raises(ModelError, match="changed together"):
        SPEC.with_cpds({"A": joint})
