"""Whole networks from cases: bins, structure, and what the report says of them."""

import math
from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest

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
