"""A long conflict is minimal, and takes no more questions than a short one."""

import random

import pytest

import ponder
from ponder.inference import conflicts
from tests import oracle
from tests.analysis.brute import random_network


def conflict_of(model, given, question):
    with pytest.raises(ponder.ImpossibleEvidence) as caught:
        model.ask(question, given)
    return caught.value.conflict


@pytest.mark.parametrize("seed", range(60))
def test_the_walk_finds_a_minimal_conflict(seed, monkeypatch):
    monkeypatch.setattr(conflicts, "_FEW_ITEMS", 0)
    monkeypatch.setattr(conflicts, "_FEW_MEMBERS", 1)
    rng = random.Random(seed)
    model = random_network(rng)

    def is_possible(given):
        return any(oracle.worlds(model.spec, model.premise(given)))

    def atom():
        variable = rng.choice(model.spec.visible)
        return f"{variable.name} {rng.choice(['=', '!='])} {rng.choice(variable.states)}"

    variable = rng.choice(model.spec.visible)
    weights = ", ".join(f"{state}: {place}" for place, state in enumerate(variable.states))
    given = [f"likelihood({variable.name}, {{{weights}}})"]
    while is_possible(given):
        given.append(" or ".join(atom() for _ in range(rng.choice([1, 2, 2, 3]))))
    conflict = conflict_of(model, given, "v0")
    assert not is_possible(conflict)
    assert all(is_possible(conflict[:place] + conflict[place + 1 :]) for place in range(len(conflict)))


N = 200
PARTS = f"f[i] ~ chance(0.3) for i in 1..{N}\n"
NONE = [f"not f[{i}]" for i in range(1, N + 1)]
ALARM = PARTS + "alarm ~ chance(0.9 if count(f) >= 3 else 0)"


@pytest.mark.parametrize(
    ("text", "given", "size"),
    [
        (PARTS, [*NONE, "count(f) >= 1"], N + 1),
        (PARTS, ["count(f) = 150", *NONE], 52),
        (PARTS + "observe any(f)", NONE, N + 1),
        (PARTS, ["f[1]", *(f"f[{i}] = f[{i + 1}]" for i in range(1, N)), f"not f[{N}]"], N + 1),
        (ALARM, ["alarm", *NONE], N - 1),
        (ALARM, ["alarm", *(f"do({finding})" for finding in NONE)], N - 1),
        (PARTS + "x ~ normal(f[1], 1)", ["x = 1", *NONE, "any(f)"], N + 1),
        ("x[i] ~ normal(0, 1) for i in 1..40\nf[i] := x[i] > 1 for i in 1..40", [*NONE[:40], "any(f)"], 41),
    ],
)
def test_a_long_conflict_takes_few_questions(text, given, size, monkeypatch):
    asked, holds = [], conflicts._ConflictSearch.holds
    monkeypatch.setattr(
        conflicts._ConflictSearch, "holds", lambda *arguments: asked.append(1) or holds(*arguments)
    )
    assert len(conflict_of(ponder.parse(text), given, "f[1]")) == size
    assert len(asked) < 50
