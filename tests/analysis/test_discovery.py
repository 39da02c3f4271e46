"""Whole networks from cases: bins, structure, and what the report says of them."""

import json
import math
import pickle
from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ponder
from ponder.analysis.discovery.bins import choose_cuts
from ponder.analysis.discovery.bitsets import bitsets, fit_families
from ponder.analysis.discovery.graphs import Constraints, ancestors, links_of, members, reversible_links
from ponder.analysis.discovery.scores import Sample
from ponder.analysis.discovery.search import search
from ponder.analysis.discovery.trees import tree


def every_graph(count):
    pairs = list(combinations(range(count), 2))
    for ways in product(range(3), repeat=len(pairs)):
        graph = [0] * count
        for (a, b), way in zip(pairs, ways):
            if way:
                graph[b if way == 1 else a] |= 1 << (a if way == 1 else b)
        if not any(ancestors(graph, v) >> v & 1 for v in range(count)):
            yield graph


GRAPHS = list(every_graph(4))


def unconstrained(count):
    return Constraints([0] * count, [2**count - 1 - 2**v for v in range(count)])


def random_sample(seed, count=4, rows=600):
    rng = np.random.default_rng(seed)
    sizes, cells = rng.integers(2, 4, count), np.zeros((count, rows), np.int16)
    for child in range(count):
        parents = [p for p in range(child) if rng.random() < 0.6][-3:]
        table = rng.dirichlet(np.full(sizes[child], 0.6), tuple(sizes[parents])).cumsum(axis=-1)
        cells[child] = (table[tuple(cells[parents])][..., :-1] < rng.random((rows, 1))).sum(axis=1)
    return Sample(cells, sizes, rng.integers(1, 4, rows).astype(float))


def plain_fit(sample, child, parents):
    seen = defaultdict(lambda: defaultdict(float))
    for row, weight in zip(sample.cells.T.tolist(), sample.weights.tolist()):
        seen[tuple(row[p] for p in parents)][row[child]] += weight
    return sum(n * math.log(n / sum(row.values())) for row in seen.values() for n in row.values())


def plain_bic(sample, child, parents):
    free = math.prod(sample.sizes[parents]) * (sample.sizes[child] - 1)
    return plain_fit(sample, child, parents) - free * math.log(sample.weights.sum()) / 2


def graph_scorer(sample, score=plain_bic):
    table = {(v, bits): score(sample, v, members(bits)) for v in range(4) for bits in range(16)}
    return lambda graph: sum(table[each] for each in enumerate(graph))


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_of_all_graphs_that_meet_the_constraints(seed):
    sample, (required, allowed) = random_sample(seed), unconstrained(4)
    if seed % 2:
        required[0], allowed[2] = 1 << 3, allowed[2] & ~(1 << 1)
    lawful = [g for g in GRAPHS if all(p & r == r and p & a == p for p, r, a in zip(g, required, allowed))]
    found = search(sample, Constraints(required, allowed), np.random.default_rng(0), lambda share: None)
    score = graph_scorer(sample)
    assert found in lawful
    assert score(found) == pytest.approx(max(map(score, lawful)))


@pytest.mark.parametrize("seed", range(3))
def test_trees_are_the_likeliest_of_their_kind(seed):
    sample = random_sample(seed)
    fit, bic = graph_scorer(sample, plain_fit), graph_scorer(sample)
    trees = [g for g in GRAPHS if all(p.bit_count() <= 1 for p in g)]
    augmented = [g for g in GRAPHS if all(p >> 3 and p.bit_count() <= 2 for p in g[:3])]
    for target, graphs in ((None, trees), (3, augmented)):
        for pruned, score in ((False, fit), (True, bic)):
            found = tree(sample, unconstrained(4), target, pruned)
            assert found in graphs
            assert score(found) == pytest.approx(max(map(score, graphs)))


def test_a_link_is_reversible_just_if_an_equivalent_graph_reverses_it():
    classes = defaultdict(list)
    for graph in GRAPHS:
        skeleton = frozenset(map(frozenset, links_of(graph)))
        pairs = ((a, b, v) for v in range(4) for a, b in combinations(members(graph[v]), 2))
        classes[skeleton, frozenset(p for p in pairs if frozenset(p[:2]) not in skeleton)].append(graph)
    for alike in classes.values():
        for graph in alike:
            for fixed in ((), *combinations(links_of(graph), 1), *combinations(links_of(graph), 2)):
                others = [links for g in alike if (links := set(links_of(g))) >= set(fixed)]
                turned = {(a, b) for a, b in links_of(graph) if any((b, a) in links for links in others)}
                assert reversible_links(graph, fixed) == turned


@pytest.mark.parametrize("seed", range(3))
def test_both_ways_of_counting_give_the_plain_score(seed):
    sample = random_sample(seed, 5, 150)
    expected = [plain_bic(sample, 2, [0, 4, other]) for other in (1, 3)]
    assert sample.scores(2, [0, 4], [1, 3]) == pytest.approx(expected)
    packed = bitsets(sample.cells, sample.sizes, sample.weights)
    with np.errstate(over="ignore"):
        fit_families(*packed, np.array([0, 4, 2]), np.array([1, 3]), fits := np.zeros(2))
    assert fits == pytest.approx([plain_fit(sample, 2, [0, 4, other]) for other in (1, 3)])


def test_a_long_search_counts_with_the_compiled_kernel():
    small = random_sample(0, 5, 150)
    sample = Sample(np.tile(small.cells, 1500), small.sizes, np.tile(small.weights, 1500))
    expected = plain_bic(Sample(small.cells, small.sizes, small.weights * 1500), 2, [0, 4])
    assert sample.score(2, [0, 4]) == pytest.approx(expected)
    assert sample._bitsets is not None


GARDEN = """
rain ~ chance(0.4); hose ~ chance(0.5); moon ~ chance(0.5)
wet ~ chance(0.9 if rain or hose else 0.1); slip ~ chance(0.7 if wet else 0.1)
glow ~ chance(0.8 if moon else 0.2)
"""


def garden(rows=1500):
    return {name: list(cells) for name, cells in ponder.parse(GARDEN).sample(rows, seed=1).items()}


def test_the_report_says_which_directions_are_known_and_how_sure_each_link_is():
    model = ponder.Model.from_cases(garden(), bootstrap=10)
    found = {(link.parent, link.child): link for link in model.learning.links}
    assert sorted(found) == sorted(model.links) and len(found) == 4
    for pair in (("rain", "wet"), ("hose", "wet"), ("wet", "slip")):
        assert found.pop(pair)[2:] == ("compelled", 1, pytest.approx(1, abs=0.3))
    (link,) = found.values()
    assert ({*link[:2]}, link.direction, link.confidence) == ({"moon", "glow"}, "unknown", 1)
    assert "cannot tell the direction of 1 link" in " ".join(str(model.learning).split())
    assert json.loads(json.dumps(pickle.loads(pickle.dumps(model)).learning.to_json()))["bootstrap"] == 10


def test_links_are_found_though_every_row_has_a_blank():
    cases = garden(3000)
    for at, name in enumerate(cases):
        cases[name][at::6] = [None] * 500
    model = ponder.Model.from_cases(cases)
    assert model.learning.cases == 3000
    assert set(map(frozenset, model.links)) == set(map(frozenset, ponder.parse(GARDEN).links))
    assert model.ask("P(slip | wet)").value == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize("structure", ["search", "tree", "forest", "naive", None])
def test_every_structure_obeys_the_constraints(structure):
    require, forbid = [("moon", "rain"), ("glow", "wet")], [("wet", "slip"), ("slip", "wet")]
    model = ponder.Model.from_cases(garden(300), "wet", structure=structure, require=require, forbid=forbid)
    assert set(require) <= set(model.links) and set(forbid).isdisjoint(model.links)


def test_the_default_for_a_target_sees_what_naive_bayes_cannot():
    a, b = np.random.default_rng(0).random((2, 400))
    model = ponder.Model.from_cases(
        {"a": a, "b": b, "same": (a > 0.5) == (b > 0.5)}, "same", bins={"a": [0.5], "b": [0.5]}
    )
    assert (
        model.ask("P(same | a = 0.9, b = 0.7)").value
        > 0.9
        > 0.1
        > model.ask("P(same | a = 0.9, b = 0.2)").value
    )


def test_bins_follow_the_target_and_are_saved():
    size = np.random.default_rng(0).permutation(400) / 10
    model = ponder.Model.from_cases({"size": size, "fits": (size >= 7) & (size < 31.5)}, "fits")
    again = ponder.parse(model.to_text())
    assert again.states("size") == ("below 7", "7 to 31.5", "31.5 or more")
    assert [again.ask("P(fits)", {"size": n}).value > 0.5 for n in (-1e9, 6.99, 7, 31.5)] == [0, 0, 1, 0]


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=9, unique=True))
def test_an_edge_parts_its_neighbours(numbers):
    cuts = choose_cuts(np.array(numbers), np.ones(len(numbers)), None, 9)
    assert np.searchsorted(cuts, sorted(numbers), "right").tolist() == list(range(len(numbers)))


def test_columns_are_taken_as_an_analyst_would():
    rng = np.random.default_rng(0)
    cases = {
        "n": rng.permutation(60) + 1,
        "case_id": rng.integers(0, 10**6, 30).repeat(2),
        "name": [f"p{i}" for i in range(60)],
        "year": rng.integers(2007, 2010, 60),
        "income": rng.integers(0, 10**6, 60),
        "depth": ["NA", *(f"{x:.3f}".replace(".", ",") for x in rng.random(59) * 3)],
        "empty": [None] * 60,
    }
    model = ponder.Model.from_cases(cases)
    assert model.variables == ("year", "income", "depth") and model.states("year") == ("2007", "2008", "2009")
    assert list(model.learning.bins) == ["income", "depth"] and max(model.learning.bins["depth"]) < 3
    assert "n" in ponder.Model.from_cases(cases, bins={"n": 2}).variables


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": []}, "row 14, column x needs a number"),
        ({"target": "c"}, "no column c"),
        ({"structure": "naive"}, "needs a target"),
        ({"structure": "serch"}, "search"),
        ({"require": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"require": [("a", "b")], "forbid": [("A", "B")]}, "both required and forbidden"),
        ({"require": ("a", "b")}, "is not a link"),
        ({"target": "x"}, "both a variable and left out"),
        ({"bins": 1}, "bins must be"),
        ({"bins": {"a": [2, 1]}}, "rising order"),
        ({"bootstrap": -1}, "bootstrap must be"),
    ],
)
def test_refusals(options, message):
    cases = {"a": [0, 1] * 7, "b": [1, 1, 0, 0, 1, 0, 1] * 2, "x": [*np.arange(13) / 2, "tall"]}
    with pytest.raises(ponder.PonderError, match=message):
        ponder.Model.from_cases(cases, **{"ignore": "x"} | options)


def test_the_command_learns_the_penguins(shared, run_ponder, tmp_path):
    cases, saved = shared / "data" / "penguins.csv", tmp_path / "penguins.prob"
    options = [
        "--target",
        "species",
        "--bootstrap",
        "3",
        "--bins",
        "body_mass_g=4000,",
        "--require",
        "island:year",
    ]
    assert run_ponder("learn", cases, "-o", saved, *options).status == 0
    model = ponder.load(saved)
    assert model.states("body_mass_g") == ("below 4000", "4000 or more") and ("island", "year") in model.links
    scores = model.score(cases, "species = Adelie")
    chances = next(cells for name, cells in scores.items() if "Adelie" in name)
    assert np.mean((np.array(chances) > 0.5) == (np.array(scores["species"]) == "Adelie")) > 0.97
    assert "the cases are missing" in run_ponder("learn", saved, "-o", tmp_path / "other.prob").err
