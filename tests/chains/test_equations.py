"""Random chains with loops, against linear algebra in fractions that shares nothing with Ponder."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

import ponder
from ponder.core.numbers.number_types import FLOATS
from ponder.inference.chains import markov_chain
from ponder.inference.chains.arithmetic import Arithmetic
from ponder.inference.chains.markov_chain import MarkovChain, powers_up_to

SIZE = 6


def random_chain(seed):
    """Rows with one or two moves, so that periods, several classes and transient states are all common."""
    rng, matrix, rows = random.Random(seed), sympy.zeros(SIZE), []
    for state in range(SIZE):
        weights = {target: rng.randint(1, 5) for target in rng.sample(range(SIZE), rng.choice([1, 2, 2]))}
        chances = {target: Fraction(weight, sum(weights.values())) for target, weight in weights.items()}
        for target, chance in chances.items():
            matrix[state, target] = chance
        rows.append(f"{state}: choice({{{', '.join(f'{t}: {c}' for t, c in chances.items())}}})")
    text = f"x[0] := 0\nx[t] ~ {{{', '.join(rows)}}}[x[t-1]] for t in 1..inf\n"
    return ponder.parse(text + "hit := min(t for t in 0..inf if x[t] = 5)"), matrix


def long_run(matrix):
    """The projection on the fixed vectors, which is the limit of the mean of the powers."""
    right, left = (sympy.Matrix.hstack(*(m - sympy.eye(SIZE)).nullspace()) for m in (matrix, matrix.T))
    return right * (left.T * right).inv() * left.T


def check(model, question, expected):
    expected = Fraction(int(expected.p), int(expected.q))
    assert model.ask(question, exact=True).fraction == expected, question
    assert model.ask(question).value == pytest.approx(float(expected), rel=1e-11, abs=0), question


@pytest.mark.parametrize("seed", range(12))
def test_random_chains(seed):
    model, matrix = random_chain(seed)
    shares, later = long_run(matrix)[0, :], matrix**301
    check(model, "E(mean(x[t]^2 for t in 0..inf))", sum(share * s**2 for s, share in enumerate(shares)))
    check(model, "P(x[301] = 1 and x[602] > 1)", later[0, 1] * sum(later[1, 2:]))
    if not shares[0]:
        check(
            model,
            "E(count(x[t] = 0 for t in 0..inf))",
            (sympy.eye(SIZE) - matrix + long_run(matrix)).inv()[0, 0],
        )
    matrix[5, :] = sympy.eye(SIZE)[5, :]
    limit = long_run(matrix)
    check(model, "P(hit < inf)", limit[0, 5])
    check(model, "P(hit = 300)", (matrix**300 - matrix**299)[0, 5])
    if limit[0, 5]:
        # Sums of the powers of the transient part, and of t times them
        visits = (sympy.eye(SIZE) - matrix + limit).inv() - limit
        mean = -visits[0, 5] / limit[0, 5]
        square = -(2 * visits * visits - visits)[0, 5] / limit[0, 5]
        check(model, "E(hit | hit < inf)", mean)
        check(model, "Var(hit | hit < inf)", square - mean**2)


def well_mixed(size, absorbing):
    rng = np.random.default_rng(size)
    sources = np.repeat(np.arange(size), 3)
    targets = np.where(sources < absorbing, sources, (3 * sources + np.tile([0, 1, 2], size)) % size)
    chances = rng.dirichlet([5, 5, 5], size).ravel()
    matrix = np.zeros((size, size))
    np.add.at(matrix, (sources, targets), chances)
    return MarkovChain(
        size, sources, targets, chances, Arithmetic(FLOATS), [rng.normal(size=3 * size)]
    ), matrix


@pytest.mark.parametrize("large_class", [50, 10_000], ids=["iteration", "reduction"])
def test_both_ways_to_solve_a_well_mixed_chain(large_class, monkeypatch):
    monkeypatch.setattr(markov_chain, "_LARGE_CLASS", large_class)
    if large_class == 50:
        monkeypatch.delattr(MarkovChain, "_reduction")
    chain, matrix = well_mixed(101, 0)
    assert chain.stationary == pytest.approx(np.linalg.matrix_power(matrix, 1024)[0], rel=1e-11)
    chain, matrix = well_mixed(101, 2)
    start = np.zeros((2, 101))
    start[0, 50] = 1
    visits = np.linalg.solve(np.eye(99) - matrix[2:, 2:].T, start[0, 2:])
    found = chain.at_absorption(start, powers_up_to(1, [0]))
    assert found[0] == pytest.approx(np.r_[visits @ matrix[2:, :2], visits], rel=1e-11)
    earned = (chain.chances * chain.rewards[0]).reshape(101, 3).sum(axis=1)[2:] @ visits
    assert found[1, :2].sum() == pytest.approx(earned, rel=1e-9)


def test_totals_over_many_steps():
    model, end = ponder.parse("h[t] ~ chance(0.3) for t in 1..inf"), "min(t for t in 1000000..inf if h[t])"
    heads = f"count(h[n] for n in 1..{end})"
    assert model.ask(f"E({heads})").value == pytest.approx(0.3 * 999_999 + 1, rel=1e-13)
    assert model.ask(f"Var({heads})", exact=True).fraction == Fraction(21, 100) * 999_999
    assert model.ask(f"SD({end})").value == pytest.approx(math.sqrt(0.7) / 0.3, rel=1e-11)
