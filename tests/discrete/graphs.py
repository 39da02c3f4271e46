"""Random factor graphs, and their answers by brute force."""

from fractions import Fraction

import numpy as np

from ponder.inference.discrete.factors import NO_CHILD, Factor, Query


def random_table(rng, shape, normalised):
    """Small whole numbers, with the zeros and repetitions that narrowing looks for."""
    weights = rng.integers(0 if rng.random() < 0.4 else 1, rng.choice([2, 6]), shape)
    if shape and rng.random() < 0.2:
        weights = np.broadcast_to(weights[:1], shape).copy()
    if normalised:
        weights[..., rng.integers(shape[-1])] += weights.sum(axis=-1) == 0
    totals = weights.sum(axis=-1, keepdims=True) if normalised else 3
    return np.asarray(np.frompyfunc(lambda a, b: Fraction(int(a), int(b)), 2, 1)(weights, totals), object)


def random_factors(rng, sizes, children, potentials):
    factors = []
    for child in children:
        scope = (*rng.permutation(child)[: rng.integers(4)].tolist(), child)
        factors.append(Factor(scope, random_table(rng, [sizes[v] for v in scope], True), child))
    for _ in range(potentials):
        scope = tuple(rng.permutation(len(sizes))[: rng.integers(4)].tolist())
        factors.append(Factor(scope, random_table(rng, [sizes[v] for v in scope], False)))
    return factors


def random_case(seed, most=7):
    """Sizes, factors and a query with findings, variables of its own, cuts and new distributions."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, most + 1))
    sizes = rng.choice([1, 2, 2, 2, 3, 3, 4], count + rng.integers(3)).tolist()
    with_cpds = [v for v in range(count) if rng.random() < 0.8]
    factors = random_factors(rng, sizes[:count], with_cpds, rng.integers(3))
    cut = [v for v in with_cpds if rng.random() < 0.15]
    intervened = [v for v in range(len(sizes)) if v in cut or v not in with_cpds]
    added = random_factors(rng, sizes, [v for v in intervened if rng.random() < 0.6], rng.integers(2))
    observed = {v: int(rng.integers(size)) for v, size in enumerate(sizes) if rng.random() < 0.2}
    return sizes[:count], factors, Query(observed, sizes[count:], added, cut)


def in_floats(factors):
    return [factor._replace(table=factor.table.astype(float)) for factor in factors]


def spread(factor, sizes):
    """A factor's table with an axis for every variable."""
    table = np.transpose(factor.table, np.argsort(factor.scope))
    return table.reshape([size if v in factor.scope else 1 for v, size in enumerate(sizes)])


def every_weight(sizes, factors, query):
    """The weight of each assignment."""
    sizes = [*sizes, *query.sizes]
    counted = [f for f in factors if f.child == NO_CHILD or f.child not in query.cut]
    findings = [Factor((v,), np.eye(sizes[v], dtype=int)[state]) for v, state in query.observed.items()]
    weights = np.ones(sizes, factors[0].table.dtype if factors else object)
    for factor in [*counted, *query.factors, *findings]:
        weights = weights * spread(factor, sizes)
    return weights


def summed_to(weights, targets):
    others = [axis for axis in range(weights.ndim) if axis not in targets]
    moved = weights.transpose([*targets, *others])
    return np.asarray(moved.reshape(*moved.shape[: len(targets)], -1).sum(axis=-1))


def grid(rows, columns, states=2, seed=0):
    rng = np.random.default_rng(seed)
    links = [(v, v + 1) for v in range(rows * columns) if (v + 1) % columns]
    links += [(v, v + columns) for v in range((rows - 1) * columns)]
    return [states] * (rows * columns), [Factor(link, rng.random((states, states)) + 0.1) for link in links]
