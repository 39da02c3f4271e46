"""The same models for Ponder, ProbLog and Lea, each written the way that its own program answers fastest.

Lea is handed `.new()`, which folds a chain or a sum by hand; ProbLog is handed a counter that stops at 3.
"""

import operator
import random
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import lea

from ponder import examples


class Case(NamedTuple):
    text: str
    question: str
    problog: str
    lea: Callable[[], float]


def bundled(name):
    return examples.path(name).read_text(encoding="utf-8")


def around(cell, size, diagonal=False):
    steps = [step for step in product((-1, 0, 1), repeat=2) if any(step) and (diagonal or not all(step))]
    cells = ((cell[0] + across, cell[1] + up) for across, up in steps)
    return [(x, y) for x, y in cells if 1 <= x <= size and 1 <= y <= size]


def either(condition, then, otherwise):
    return lea.if_(condition, lea.event(then), lea.event(otherwise))


def dentist():
    def in_lea():
        cavity = lea.event(0.2)
        return lea.P(cavity.given(either(cavity, 0.6, 0.1), either(cavity, 0.9, 0.2)))

    problog = r"""
        0.2::cavity.
        0.6::toothache :- cavity.  0.1::toothache :- \+cavity.
        0.9::catch :- cavity.  0.2::catch :- \+cavity.
        evidence(toothache). evidence(catch). query(cavity).
    """
    return Case(bundled("dentist"), "P(cavity | toothache, catch)", problog, in_lea)


def asia():
    def in_lea():
        smoke, tub = lea.event(0.5), either(lea.event(0.01), 0.05, 0.01)
        lung, bronc = either(smoke, 0.1, 0.01), either(smoke, 0.6, 0.3)
        ill = lung | tub
        dysp = lea.if_(bronc, either(ill, 0.9, 0.8), either(ill, 0.7, 0.1))
        return lea.P(lung.given(either(ill, 0.98, 0.05), dysp))

    problog = r"""
        0.01::asia. 0.05::tub :- asia. 0.01::tub :- \+asia.
        0.5::smoke. 0.1::lung :- smoke. 0.01::lung :- \+smoke. 0.6::bronc :- smoke. 0.3::bronc :- \+smoke.
        ill :- lung; tub.  0.98::xray :- ill.  0.05::xray :- \+ill.
        0.9::dysp :- bronc, ill.  0.8::dysp :- bronc, \+ill.
        0.7::dysp :- \+bronc, ill.  0.1::dysp :- \+bronc, \+ill.
        evidence(xray). evidence(dysp). query(lung).
    """
    return Case(bundled("asia"), "P(lung | xray, dysp)", problog, in_lea)


def wumpus():
    felt = {(1, 1): False, (1, 2): True, (2, 1): True}

    def in_lea():
        pit = {cell: lea.event(0.2) for cell in product(range(1, 5), repeat=2)}
        breezes = [reduce(operator.or_, map(pit.get, around(cell, 4))) == felt[cell] for cell in felt]
        return lea.P(pit[1, 3].given(*(~pit[cell] for cell in felt), *breezes))

    problog = """
        0.2::pit(X, Y) :- between(1, 4, X), between(1, 4, Y).
        breeze(X, Y) :- (U is X - 1; U is X + 1), pit(U, Y).
        breeze(X, Y) :- (V is Y - 1; V is Y + 1), pit(X, V).
        evidence(pit(1, 1), false). evidence(pit(1, 2), false). evidence(pit(2, 1), false).
        evidence(breeze(1, 1), false). evidence(breeze(1, 2)). evidence(breeze(2, 1)). query(pit(1, 3)).
    """
    return Case(bundled("wumpus"), "P(pit[1,3] | not breeze[1,1], breeze[1,2], breeze[2,1])", problog, in_lea)


def minesweeper():
    shown = {(1, 1): 0, (2, 1): 1, (1, 2): 0, (2, 2): 1, (1, 3): 1, (2, 3): 2}
    hidden = [cell for cell in product(range(1, 6), repeat=2) if cell not in shown]
    near = {cell: [other for other in around(cell, 5, True) if other in hidden] for cell in shown}

    def in_lea():
        mine = {cell: lea.bernoulli(0.2) for cell in hidden}
        fringe = sorted({other for cells in near.values() for other in cells})
        total = sum(map(mine.get, fringe)) + lea.binom(len(hidden) - len(fringe), 0.2)
        clues = [sum(map(mine.get, near[cell])) == shown[cell] for cell in shown if near[cell]]
        return lea.P((mine[3, 2] == 1).given(*clues, total == 5))

    def holds(cells, count):
        return f"evidence(mines([{', '.join(f'c({x}, {y})' for x, y in cells)}], {count})).\n"

    problog = rf"""
        0.2::mine(_).
        mines([], 0).
        mines([C|Cells], N) :- N > 0, mine(C), M is N - 1, mines(Cells, M).
        mines([C|Cells], N) :- \+mine(C), mines(Cells, N).
        {holds(hidden, 5)} {"".join(holds(near[cell], shown[cell]) for cell in shown if near[cell])}
        query(mine(c(3, 2))).
    """
    return Case(bundled("minesweeper"), "P(mine[3,2])", problog, in_lea)


def chain(steps):
    def in_lea():
        state = lea.event(1 / 3)
        for _ in range(steps):
            state = either(state, 0.75, 1 / 6).new()
        return lea.P(state)

    text = f"state[0] ~ chance(1/3)\nstate[t] ~ chance(0.75 if state[t-1] else 1/6) for t in 1..{steps}"
    problog = rf"""
        1/3::state(0).
        3/4::state(T) :- T > 0, S is T - 1, state(S).
        1/6::state(T) :- T > 0, S is T - 1, \+state(S).
        query(state({steps})).
    """
    return Case(text, f"P(state[{steps}])", problog, in_lea)


def parts(count):
    """Parts that differ, so that no program can use the binomial distribution."""

    def in_lea():
        failed = lea.vals(0)
        for part in range(1, count + 1):
            failed = (failed + lea.bernoulli(1 / (count + part))).map(partial(min, 3)).new()
        return lea.P(failed >= 3)

    text = f"fails[i] ~ chance(1 / ({count} + i)) for i in 1..{count}"
    problog = f"""
        P::fails(I) :- P is 1 / ({count} + I).
        at_least(0, _).
        at_least(K, N) :- K > 0, N > 0, M is N - 1, (at_least(K, M); fails(N), J is K - 1, at_least(J, M)).
        query(at_least(3, {count})).
    """
    return Case(text, "P(count(fails) >= 3)", problog, in_lea)


def noisy_or(count):
    def in_lea():
        first, others = lea.event(0.01), lea.event(0)
        for cause in range(2, count + 1):
            others = (others | lea.event(0.01) & lea.event(1 / (1 + cause))).new()
        return lea.P(first.given(others | first & lea.event(1 / 2)))

    text = f"""
        cause[i] ~ chance(0.01) for i in 1..{count}
        effect ~ noisy_or({{cause[i]: 1 / (1 + i) for i in 1..{count}}})
    """
    problog = f"""
        0.01::cause(I) :- between(1, {count}, I).
        P::effect :- cause(I), P is 1 / (1 + I).
        evidence(effect). query(cause(1)).
    """
    return Case(text, "P(cause[1] | effect)", problog, in_lea)


def midgame(seed, size=16, mines=40):
    """A board of which about half the safe squares were opened, by clicks that spread over empty ground."""
    rng, cells = random.Random(seed), list(product(range(1, size + 1), repeat=2))
    mined, shown = set(rng.sample(cells, mines)), {}
    while len(shown) < (len(cells) - mines) / 2:
        waiting = [rng.choice([cell for cell in cells if cell not in mined and cell not in shown])]
        for cell in waiting:
            if cell not in shown:
                shown[cell] = len(mined.intersection(around(cell, size, True)))
                waiting += [] if shown[cell] else around(cell, size, True)
    return f"""
        board := grid({size}, {size})
        mine[c] ~ chance(0.2) for c in board
        clue[c] := count(mine[n] for n in neighbours(board, c, diagonal: true)) for c in board
        shown := {shown}
        observe count(mine) = {mines}
        observe not mine[c], clue[c] = shown[c] for c in shown
    """
