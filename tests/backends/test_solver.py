"""How the solver chooses among backends, shown with some that are registered from outside."""

import subprocess
import sys
from fractions import Fraction

import pytest

import ponder
from ponder.inference.backend import UNPLANNED
from ponder.inference.discrete.backend import DiscreteBackend
from ponder.inference.solutions import Weight
from ponder.inference.solver import BACKENDS, Registration
from tests.backends.listing import Listing

DICE = "a ~ uniform(1..6)\nb ~ uniform(1..6)"
weighed = []


class Noting(Listing):
    def weight(self, task):
        weighed.append(type(self).__name__)
        return super().weight(task)


class Declining(Noting):
    def cost(self, task):
        return 1

    def weight(self, task):
        super().weight(task)
        raise ponder.NotApplicable("not this one")


class Overwhelmed(Noting):
    def cost(self, task):
        return 2

    def weight(self, task):
        super().weight(task)
        raise ponder.TooLarge("far too many")


class Expensive(Noting):
    def cost(self, task):
        return 2 * UNPLANNED


class Rough(Noting):
    def weight(self, task):
        return Weight(super().weight(task).log + 0.1 * len(task.premise.findings), kind="estimate")


@pytest.fixture
def register(monkeypatch):
    weighed.clear()

    def add(*kinds):
        for kind in kinds:
            monkeypatch.setitem(BACKENDS, kind.__name__, Registration(kind))

    return add


def test_one_registration_answers_everything_before_elimination_compiles(register, monkeypatch):
    register(Noting)
    monkeypatch.delattr(DiscreteBackend, "network")
    dice = ponder.parse(DICE)
    assert dice.ask("P(a = 6 | a + b >= 11)", exact=True).fraction == Fraction(2, 3)
    assert dice.ask("E(a + b | a > b)").value == pytest.approx(7)
    assert dice.posterior("a", {"b": 1})[3] == pytest.approx(1 / 6)
    assert dice.marginals("a + b = 12", exact=True)["b"][6] == 1
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        dice.ask("P(a = 1 | a > 3, b > 1, a < 2)")
    assert caught.value.conflict == ["a > 3", "a < 2"]


def test_a_default_mean_keeps_the_digits_of_terms_that_cancel(register):
    register(Noting)
    assert ponder.parse("a ~ chance(0.5 + 1e-20)").ask("E(1 if a else -1)").value == 2e-20
    assert weighed


def test_the_next_cheapest_follows_one_that_declines_or_gives_up(register):
    register(Noting, Overwhelmed, Declining, Expensive)
    assert ponder.parse(DICE).ask("P(a > b)").value == pytest.approx(15 / 36)
    assert list(dict.fromkeys(weighed)) == ["Declining", "Overwhelmed", "Noting"]


def test_an_expensive_backend_takes_over_only_when_elimination_gives_up(register, monkeypatch):
    register(Expensive)
    assert ponder.parse(DICE).posterior("a")[1] == pytest.approx(1 / 6)
    assert not weighed

    def give_up(*_, **__):
        raise ponder.TooLarge("too wide")

    for method in ("posterior", "joint", "marginals"):
        monkeypatch.setattr(f"ponder.inference.discrete.graph.FactorGraph.{method}", give_up)
    assert (
        ponder.parse(DICE).posterior("a")[1] == ponder.parse(DICE).marginals()["a"][1] == pytest.approx(1 / 6)
    )
    assert weighed


def test_nothing_is_sampled_when_every_exact_backend_gives_up(register, monkeypatch):
    register(Declining, Overwhelmed)
    monkeypatch.delitem(BACKENDS, "discrete")
    monkeypatch.delitem(BACKENDS, "counting")
    with pytest.raises(ponder.TooLarge, match="far too many"):
        ponder.parse(DICE).ask("P(a > b)", samples=100, seed=1)


def test_approximate_weights_are_not_passed_off_as_exact(register):
    register(Rough)
    assert ponder.parse(DICE).ask("P(a > b)").value == pytest.approx(15 / 36)
    assert weighed


def test_a_default_leaves_an_open_choice_open(register):
    register(Noting)
    with pytest.raises(ponder.QuestionError, match="choice of go"):
        ponder.parse("choose go in {true, false}\nwet ~ chance(0.5 if go else 0)").ask("P(wet)")


def test_a_backend_is_not_imported_while_a_cheaper_one_answers():
    script = "import sys, ponder; ponder.load('t-rock').ask('P(blue east of gold)'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "ponder.inference.geometry.backend" in loaded.split()
    assert not {"ponder.inference.continuous.backend", "ponder.inference.sampling.backend"} & set(
        loaded.split()
    )


def test_only_samples_that_were_asked_for_differ_without_a_seed():
    parts = ponder.parse("life[i] ~ lognormal(0, 1) for i in 1..6")

    def distinct(**options):
        return len({parts.ask("E(max(life) * min(life))", samples=500, **options).value for _ in range(2)})

    assert distinct() == distinct(seed=3) == distinct(method="sample-complete", seed=3) == 1
    assert distinct(method="sample-complete") == 2
