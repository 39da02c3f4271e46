"""Problems of a first course, as a student would write them. Each is answered, explained and checked.

The problems come with the package, and expected.toml has what each must give, and some are `respelt` there.
"""

import pickle
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

import ponder
from ponder.examples.course import problems

EXPECTED = tomllib.loads(Path(__file__).with_name("expected.toml").read_text(encoding="utf-8"))
BUNDLED = [one._asdict() | EXPECTED[one.title] for one in problems()]
PROBLEMS = [pytest.param(one, id=one["title"]) for one in BUNDLED] + [
    pytest.param(one | one["respelt"], id=f"{one['title']}, respelt") for one in BUNDLED if "respelt" in one
]


def test_each_problem_has_a_title_of_its_own_and_no_expectation_is_left_over():
    assert sorted(problem.title for problem in problems()) == sorted(EXPECTED)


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
