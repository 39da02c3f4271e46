"""Problems of a first course, as a student would write them. Each is answered, explained and checked.

A problem is a table in one of the TOML files here. It has a `model`, a `question` and the `answer`, which is
a fraction if it is rational. `shows` lists what a model solution has to say.
"""

import pickle
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

import ponder

PROBLEMS = [
    pytest.param(problem, id=f"{path.stem}-{name}")
    for path in sorted(Path(__file__).parent.glob("*.toml"))
    for name, problem in tomllib.loads(path.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_answer_is_right(problem):
    model, truth = ponder.parse(problem["model"]), Fraction(problem["answer"])
    answer = model.ask(problem["question"])
    assert answer.kind != "estimate"
    assert answer.value == pytest.approx(float(truth), rel=1e-8)
    if "." not in problem["answer"]:
        assert model.ask(problem["question"], exact=True).fraction == truth


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_solution_shows_its_argument_and_is_verified(problem):
    answer = ponder.parse(problem["model"]).ask(problem["question"], explain=True)
    assert answer.value == pytest.approx(float(Fraction(problem["answer"])), rel=1e-8)
    is_decimal = "." in problem["answer"]  # an irrational value is saved rounded, and checked between bounds
    assert answer.derivation.check().verdict in ("proved", "checked numerically")[: 1 + is_decimal]
    assert str(pickle.loads(pickle.dumps(answer)).derivation) == str(answer.derivation)
    text = " ".join(str(answer.derivation).split())
    assert [part for part in problem.get("shows", []) if part not in text] == []
