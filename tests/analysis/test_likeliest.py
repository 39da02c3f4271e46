import json
import math
import random
from collections import Counter

import pytest

import ponder
from ponder.inference.discrete.elimination.execution import Runner
from ponder.runtime import memory
from tests.analysis.brute import random_given, random_network, total, worlds


@pytest.mark.parametrize("seed", range(40))
def test_the_ranking_matches_brute_force(seed):
    rng = random.Random(seed)
    model = random_network(rng)
    given, names = random_given(rng, model), [variable.name for variable in model.spec.visible]
    over = rng.sample(names, rng.randint(1, 3)) if seed % 2 else None
    possible, weights = worlds(model, given), Counter()
    for world, weight in possible:
        weights[tuple(world[name] for name in over or names)] += weight / total(possible)
    ranked = model.most_likely(given, over, top=8).ranked
    assert [each.probability for each in ranked] == pytest.approx(
        [float(p) for _, p in weights.most_common(8)]
    )
    found = {tuple(each.assignment.values()): each.probability for each in ranked}
    assert len(found) == len(ranked) and found == pytest.approx({key: float(weights[key]) for key in found})


def test_trap_15_marginal_map_is_not_part_of_the_mpe():
    model = ponder.parse("A, B ~ table({(0, 0): 2/5, (1, 0): 3/10, (1, 1): 3/10})")
    whole, part = model.most_likely(), model.most_likely(over=["A"])
    assert (whole.assignment, whole.probability) == ({"A": 0, "B": 0}, pytest.approx(2 / 5))
    assert (part.assignment, part.probability) == ({"A": 1}, pytest.approx(3 / 5))


def test_trap_16_sixty_lamps_build_no_joint():
    model = ponder.parse("F ~ chance(1/5)\nlamp[i] ~ chance(3/4 if F else 1/8) for i in 1..60")
    best = model.most_likely("lamp[1]")
    assert [name for name, state in best.assignment.items() if state] == ["lamp[1]"]
    assert best.probability == pytest.approx(2 / 5 * (7 / 8) ** 59)


def test_trap_28_a_definition_is_part_of_the_explanation(gate):
    best = gate.most_likely("D")
    assert best.assignment == {"A": False, "B": True, "C": True, "D": True}
    assert best.probability == pytest.approx(4 / 9)


def test_a_long_disjunction_is_no_large_table():
    model = ponder.parse("x[i] ~ chance(i / 1000) for i in 1..80\nsome := any(x[i] for i in 1..80)")
    for given in ("some", " or ".join(f"x[{i}]" for i in range(1, 81))):
        best = model.most_likely(given)
        assert [name for name, state in best.assignment.items() if state] == ["x[80]", "some"]


def test_an_explanation_too_unlikely_for_a_float_has_its_logarithm():
    best = ponder.parse("x[i] ~ chance(0.6) for i in 1..1600").most_likely()
    assert best.log_probability == pytest.approx(1600 * math.log(0.6))
    assert "e-355" in str(best)


def test_refusals(gate):
    with pytest.raises(ponder.ImpossibleEvidence):
        gate.most_likely("A, not C")
    with pytest.raises(ponder.QuestionError, match="no variable E"):
        gate.most_likely(over="E")
    with pytest.raises(ponder.QuestionError, match="top"):
        gate.most_likely(top=0)
    with pytest.raises(ponder.TooLarge):
        gate.most_likely(top=10**9)


def test_the_command_prints_a_line_for_each_rank(run_ponder):
    result = run_ponder("likeliest", "minesweeper", "--over", "mine[1,3],mine[3,1]", "--top", "2", "--json")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [(line["rank"], list(line["assignment"])) for line in lines] == [
        (rank, ["mine[1,3]", "mine[3,1]"]) for rank in (1, 2)
    ]


def test_the_runners_up_of_a_long_chain_take_one_run(monkeypatch):
    runs, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *arguments: runs.append(1) or run(*arguments))
    model = ponder.parse("x[0] ~ chance(0.4)\nx[t] ~ chance(0.9 if x[t-1] else 0.2) for t in 1..2000")
    ranked = model.most_likely(top=3).ranked
    assert [list(each.assignment.values()).count(False) for each in ranked] == [0, 1, 2]
    starts = [0.4 * 0.9 * 0.9, 0.6 * 0.2 * 0.9, 0.6 * 0.8 * 0.2]
    expected = [math.log(start) + 1998 * math.log(0.9) for start in starts]
    assert [each.log_probability for each in ranked] == pytest.approx(expected)
    assert len(runs) <= 2  # one may be for the total


def test_more_explanations_than_memory_holds_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**7)
    model = ponder.parse("x[i] ~ chance(0.4) for i in 1..100")
    with pytest.raises(ponder.TooLarge, match="10,000 explanations would take"):
        model.most_likely(top=10_000)
    assert len(model.most_likely({f"x[{i}]": True for i in range(3, 101)}, top=10_000).ranked) == 4
