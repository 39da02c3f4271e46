"""The importance of causes, against brute force in fractions and against SCRAM."""

import gzip
import itertools
import json
import math
import random
import shutil
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import pytest

import ponder
from ponder.analysis import importance

CHANCES = ["1e-9", "0.999999999", "0.3", "0.02", "1e-9", "0.5"]


def brute_force(worlds, event, cause):
    """The fields of a row, from worlds with their weights."""

    def chance(holds, given=lambda world: True):
        kept = [(world, weight) for world, weight in worlds if given(world)]
        return sum(weight for world, weight in kept if holds(world)) / sum(weight for _, weight in kept)

    p, p1, p0 = chance(event), chance(event, cause), chance(event, lambda world: not cause(world))
    row = chance(cause), chance(cause, event), p1 - p0, (p - p0) / p, p1 / p, p / p0 if p0 else math.inf
    return pytest.approx(tuple(map(float, row)), rel=1e-9, abs=0)


def random_formula(rng, names, depth):
    """It reads the same in Python and in Ponder."""
    if not depth:
        return "not " * (rng.random() < 0.15) + rng.choice(names)
    parts = (random_formula(rng, names, rng.randrange(depth)) for _ in range(rng.randint(2, 3)))
    return f"({rng.choice([' and ', ' or ']).join(parts)})"


@pytest.mark.parametrize("seed", range(40))
def test_random_trees_keep_their_digits(seed):
    rng = random.Random(seed)
    chances = {name: rng.choice(CHANCES) for name in "abcde"}
    top, given = f"a or {random_formula(rng, 'bcde', 3)}", "b or c or not d" if seed % 2 else None
    top = top.replace("a or", rng.choice(["a or", "a or", "a and e or"]), 1)
    model = ponder.parse("".join(f"{name} ~ chance({p})\n" for name, p in chances.items()) + f"top := {top}")
    worlds = [
        (world, math.prod(Fraction(p) if world[name] else 1 - Fraction(p) for name, p in chances.items()))
        for truths in itertools.product([True, False], repeat=5)
        if eval(given or "True", world := dict(zip(chances, truths)))
    ]
    found = model.importance("top", given)
    assert set(found) == set(model.spec["top"].parents) and not found.rough
    for name, row in found.items():
        assert row[1:] == brute_force(worlds, lambda world: eval(top, world), lambda w, name=name: w[name])
    shares = [float(f"{row.fussell_vesely:.9e}") for row in found.values()]
    assert shares == sorted(shares, reverse=True)


def test_causes_with_parents_and_many_states():
    model = ponder.parse("""
        load ~ uniform(1..3)
        worn ~ chance(load / 10)
        trip ~ chance(0.9 if worn else load / 100)
        alarm ~ chance(0.8 if worn else 0.1)
    """)
    worlds = []
    for load, worn, trip in itertools.product([1, 2, 3], [True, False], [True, False]):
        wear, trips = Fraction(load, 10), Fraction(9, 10) if worn else Fraction(load, 100)
        weight = (wear * 8 if worn else 1 - wear) * (trips if trip else 1 - trips)
        worlds.append(({"load": load, "worn": worn, "trip": trip}, weight))
    found = model.importance("trip", {"alarm": True})
    assert set(found) == {"worn", "load = 1", "load = 2", "load = 3"}
    for name, row in found.items():
        assert row[1:] == brute_force(
            worlds, lambda w: w["trip"], lambda w, n=name: eval(n.replace("=", "=="), w)
        )
    with pytest.raises(ponder.QuestionError, match="not about one event"):
        model.importance("load")
    with pytest.raises(ponder.QuestionError, match="name the event"):
        model.importance()


def test_causes_that_are_certain_or_impossible():
    model = ponder.parse("a ~ chance(0)\nb ~ chance(1)\nc ~ chance(0.2)\ntop := a or b and c")
    found = model.importance("top")
    assert found["a"][1:] == pytest.approx((0, 0, 0.8, 0, 5, 1))
    assert found["b"][1:] == pytest.approx((1, 1, 0.2, 1, 1, math.inf))
    with pytest.raises(ponder.QuestionError, match="is 0"):
        model.importance("top", "not c")


HIDDEN = "a ~ chance(1 - exp(-0.1))\nb ~ chance(1e-12)\nc ~ chance(1e-20)\ntop := a or b and c"


def test_an_effect_far_below_rounding_is_found_or_called_rough(monkeypatch):
    found = ponder.parse(HIDDEN).importance("top")
    assert found["b"].birnbaum == pytest.approx(math.exp(-0.1) * 1e-20, rel=1e-12, abs=0)
    monkeypatch.setattr(importance, "_MOST_EXACT_WORK", 0)
    found = ponder.parse(HIDDEN).importance("top")
    assert found.rough == ["b", "c"] and "Rounding leaves fewer than seven" in str(found)
    assert [row["kind"] for row in found.records()] == ["exact", "numerical", "numerical"]


def test_an_event_too_rare_for_floats():
    model = ponder.parse("a[i] ~ chance(i * 1e-100) for i in 1..5\ntop := all(a)")
    row = model.importance("top")["a[2]"]
    assert (row.fussell_vesely, row.raw, row.rrw) == pytest.approx((1, 5e99, math.inf))


def test_the_command(run_ponder):
    lines = run_ponder("importance", "cooling", "no_power", "--json").out.splitlines()
    rows = {row["cause"]: row for row in map(json.loads, lines)}
    assert set(rows) == {"grid", "diesel"}
    assert (rows["grid"]["birnbaum"], rows["grid"]["rrw"]) == (pytest.approx(0.05), None)


@pytest.mark.skipif(not shutil.which("scram"), reason="SCRAM is not installed")
@pytest.mark.parametrize("name", ["chinese", "das9202", "isp9606"])
def test_public_trees_agree_with_scram(name, shared, tmp_path):
    (path := tmp_path / "tree.xml").write_bytes(
        gzip.decompress((shared / f"trees/{name}.xml.gz").read_bytes())
    )
    command = ["scram", "--bdd", "--probability", "true", "--importance", "true", path]
    report = ElementTree.fromstring(subprocess.run(command, capture_output=True, check=True).stdout)
    found, events = ponder.load(path).importance(), report.findall(".//importance/basic-event")
    assert len(events) == len(found)
    for event in events:
        expected = [float(event.get(key)) for key in ("probability", "DIF", "MIF", "CIF", "RAW")]
        assert found[event.get("name")][1:6] == pytest.approx(expected, rel=1e-5, abs=0)
