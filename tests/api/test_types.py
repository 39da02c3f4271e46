"""What a user's type checker sees."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import ponder
from tests.api import typed_program
from tests.conftest import missing

ROOT = Path(__file__).parents[2]


def test_a_strict_type_checker_accepts_the_program_and_catches_its_mistakes():
    if not find_spec("mypy"):
        missing("mypy is not installed")
    command = [sys.executable, "-m", "mypy", "--config-file=tests/api/mypy.ini", typed_program.__file__]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_the_typed_program_runs():
    asia = ponder.load("asia")
    typed_program.answers(asia, exact=True)
    typed_program.analyses(asia, ponder.load("oil"))
    typed_program.frames(asia)


@pytest.mark.parametrize("use", [float, round, abs, lambda v: v + 1, lambda v: 2 * v, lambda v: v > 0.5])
def test_a_distribution_says_that_it_is_no_number(use):
    with pytest.raises(TypeError, match="pick a state"):
        use(ponder.load("asia").ask("distribution(lung)").value)
