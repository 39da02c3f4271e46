"""Naive Bayes, and Chow and Liu's trees, alone or on top of it."""

from __future__ import annotations

import numpy as np

from ponder.analysis.discovery.graphs import Constraints, Graph, ancestors, members
from ponder.analysis.discovery.scores import Sample

_MOST_CELLS = 200_000  # a tree has no link that needs a larger table


def naive_bayes(constraints: Constraints, target: int) -> Graph:
    """The required links, and one from the target to each variable that may have it."""
    above = ancestors(constraints.required, target)
    return [
        required | (0 if above >> child & 1 else allowed & 1 << target)
        for child, (required, allowed) in enumerate(zip(*constraints))
    ]


def _gains(sample: Sample, graph: Graph, allowed: Graph, penalised: bool) -> np.ndarray:
    """`[child, parent]` is what that one further link adds to the score, or else to the log-likelihood."""
    found = np.full((len(graph), len(graph)), -np.inf)
    for child, bits in enumerate(graph):
        parents = members(bits)
        most = _MOST_CELLS / sample.sizes[[*parents, child]].prod()
        if others := [other for other in members(allowed[child] & ~bits) if sample.size_list[other] <= most]:
            found[child, others] = sample.scores(child, parents, others)
            found[child] -= sample.score(child, parents)
            if not penalised:
                free = sample.sizes[parents].prod() * (sample.sizes[child] - 1) * (sample.sizes[others] - 1)
                found[child, others] += sample.penalty * free
    return found


def _spanning_tree(weights: np.ndarray, base: Graph, least: float) -> Graph:
    """Prim's algorithm: `base` with at most one more parent for each variable, by a link that weighs over
    `least`."""
    graph, placed = list(base), 0
    best, source = np.full(len(base), least), np.zeros(len(base), np.intp)
    # A variable that can be given no parent makes the best root.
    choices = (weights > -np.inf).sum(axis=1).tolist()
    waiting = sorted(range(len(base)), key=choices.__getitem__)
    while waiting:
        child = max((v for v in waiting if not base[v] & ~placed), key=best.tolist().__getitem__)
        if best[child] > least:
            graph[child] |= 1 << int(source[child])
        waiting.remove(child)
        placed |= 1 << child
        source[weights[:, child] > best] = child
        best = np.maximum(best, weights[:, child])
    return graph


def tree(sample: Sample, constraints: Constraints, target: int | None, pruned: bool = False) -> Graph:
    """The likeliest tree, beside the target's links. If `pruned`, the forest with the best score."""
    base = constraints.required if target is None else naive_bayes(constraints, target)
    apart = 0 if target is None else 1 << target
    allowed = [
        0 if required & ~apart or child == target else allowed & ~apart
        for child, (required, allowed) in enumerate(zip(*constraints))
    ]
    weights = _gains(sample, base, allowed, pruned)
    for child, required in enumerate(constraints.required):
        weights[child, members(required & ~apart)] = np.inf
    return _spanning_tree(weights, base, 0.0 if pruned else -np.inf)
