"""The Markov chain of a passage, in fractions, if it is small enough to be shown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ponder.core.chains.passages import Move, Moves, Passage
from ponder.core.chains.transitions import Row
from ponder.core.expressions import Question
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.chains.arithmetic import Arithmetic
from ponder.inference.chains.draws import Draws
from ponder.inference.chains.markov_chain import MarkovChain
from ponder.inference.chains.state_space import StateSpace
from ponder.inference.solver import Solver

Values = Mapping[Row, Fraction]

_MOST_WORK, _MOVE_PRICE, _TERM_PRICE = 4e8, 40_000, 10_000  # as `Arithmetic` counts


class Chain(NamedTuple):
    """The `start` is how things stand after the step `begin`. `moves` has the states ahead, in order.

    If all the ways in which a step can go are equally likely, there are `ways` of them.
    """

    passage: Passage
    begin: int
    start: Moves
    moves: Mapping[Row, Moves]
    ways: int

    def row(self, state: Row) -> Values:
        """The moves that do not stop."""
        return summed((move.state, p) for move, p in self.moves[state].items() if move.payoff is None)


class Walk:
    """Takes the steps of a passage by the backend's own search."""

    def __init__(self, passage: Passage) -> None:
        self.passage, self.arithmetic = passage, Arithmetic(FRACTIONS, work=_MOST_WORK)
        self._draws, self._chances = Draws(passage.spec, self.arithmetic), dict[Row, set[Fraction]]()
        self._known = defaultdict[int, dict[Row, Moves]](dict)  # by the first step of a phase

    def after(self, last: int) -> Moves:
        """How things stand after a step that is no earlier than any finding."""
        passage, static = self.passage, tuple(self.passage.fixed.static.values())
        solver = Solver(replace(passage.spec, process=None, observations=()))
        if not solver.weight(passage.static, FRACTIONS).fraction:
            raise NotApplicable("the premise has no exact probability above 0")
        asked = Question("distribution", static, passage.static)
        table = solver.solve(asked, FRACTIONS).table or {} if static else {(): Fraction(1)}
        now = {passage.start(row): p for row, p in table.items() if p}
        for step in range(passage.fixed.first, last + 1):
            now = self.stepped(now, step)
        if not (whole := sum(now.values())):
            raise NotApplicable("the premise is impossible")
        return {move: chance / whole for move, chance in now.items()}

    def stepped(self, now: Moves, step: int) -> Moves:
        moves, later = self._known[self.passage.like(step)], defaultdict[Move, Fraction](Fraction)
        moves |= self.moves([state for state in open_states(now) if state not in moves], step)
        for move, chance in now.items():
            if move.payoff is not None:
                later[move] += chance
                continue
            self.arithmetic.spend(_TERM_PRICE * len(moves[move.state]), "list the chain")
            for (state, gain, payoff), p in moves[move.state].items():
                later[Move(state, move.gain + gain, payoff)] += chance * p
        return later

    def moves(self, states: Collection[Row], step: int, steps: float = 1) -> dict[Row, Moves]:
        """Those that a step has from each state that is fewer than some `steps` of its kind from these."""
        if not states:
            return {}
        passage, plain, transition = self.passage, self.arithmetic.plain, self.passage.transition(step)
        space = StateSpace(
            transition, [tuple(passage.before(s, step).values()) for s in states], self._draws, steps
        )
        chain, leaving = space.chain, defaultdict[int, list[tuple[int, Fraction, list[Fraction]]]](list)
        self.arithmetic.spend(_MOVE_PRICE * len(chain.sources), "list the chain")
        for source, target, *numbers in zip(chain.sources, chain.targets, chain.chances, *chain.rewards):
            chance, *earned = map(plain, numbers)
            leaving[source].append((target, chance, earned))
        found, pending = dict[Row, Moves](), [(state, place, 0) for state, place in zip(states, space.starts)]
        for state, place, depth in pending:
            if state not in found and depth < steps:
                found[state], self._chances[state] = defaultdict(Fraction), {p for _, p, _ in leaving[place]}
                for target, chance, earned in leaving[place]:
                    move = passage.move(space.states[target], dict(zip(transition.rewards, earned)), step)
                    found[state][move] += chance
                    pending += [(move.state, target, depth + 1)] * (move.payoff is None)
        return found

    def chain(self, begin: int, start: Moves, moves: Mapping[Row, Moves]) -> Chain:
        chances = set[Fraction]().union(*(self._chances.get(state, ()) for state in moves))
        ordered = {state: moves[state] for state in in_order(moves, self.passage)}
        return Chain(
            self.passage, begin, start, ordered, min(chances).denominator if len(chances) == 1 else 0
        )


class Equations:
    """Solves a chain's equations as the backend does. The stops are one state, after all the others."""

    def __init__(self, chain: Chain, arithmetic: Arithmetic) -> None:
        self._states, self._arithmetic, stop = list(chain.moves), arithmetic, len(chain.moves)
        places = {state: place for place, state in enumerate(self._states)}
        moves = [
            (places[state], places[move.state] if move.payoff is None else stop, arithmetic.convert(chance))
            for state, own in chain.moves.items()
            for move, chance in own.items()
        ]
        columns = map(np.array, zip(*moves, (stop, stop, arithmetic.one)))
        self._chain = MarkovChain(stop + 1, next(columns), next(columns), next(columns), arithmetic)

    @cached_property
    def closed_classes(self) -> list[list[Row]]:
        classes = defaultdict[int, list[Row]](list)
        for place in np.flatnonzero(self._chain.is_recurrent[:-1]):
            classes[self._chain.classes[place]].append(self._states[place])
        return list(classes.values())

    def shares(self) -> Values:
        return dict(zip(self._states, map(self._arithmetic.plain, self._chain.stationary)))

    def solved(self, constants: Values) -> Values:
        """The x that is its constant in a closed class, and elsewhere that plus the mean of x one step on."""
        column = self._arithmetic.column(np.array([*map(constants.__getitem__, self._states), 0], object))
        return dict(zip(self._states, map(self._arithmetic.plain, self._chain.to_come(column))))


def open_states(moves: Moves) -> dict[Row, None]:
    return dict.fromkeys(move.state for move in moves if move.payoff is None)


def summed(pairs: Iterable[tuple[Row, Fraction]]) -> dict[Row, Fraction]:
    sums = defaultdict[Row, Fraction](Fraction)
    for state, chance in pairs:
        sums[state] += chance
    return sums


def in_order(states: Collection[Row], passage: Passage) -> list[Row]:
    """Numbers by size, and other values as the model lists them."""
    places = passage.places(states)
    orders = [getattr(passage.fixed.process.variable(passage.names[place]), "states", ()) for place in places]

    def rank(value: object, order: tuple[object, ...]) -> tuple[str, object]:
        if isinstance(value, (str, bool)) and value in order:
            return "listed", order.index(value)
        return ("a number", value) if isinstance(value, (int, Fraction)) else ("other", str(value))

    return sorted(states, key=lambda state: [rank(state[at], order) for at, order in zip(places, orders)])
