"""The Markov chain of a passage, in fractions, and small enough to be shown."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import Any

from ponder.core.expressions import Premise, Question, Var, evaluate
from ponder.core.expressions.steps import at_step
from ponder.core.model import Defined
from ponder.core.model.passages import ChainState, Move, Moves, Passage
from ponder.core.numbers.number_types import FRACTIONS
from ponder.errors import NotApplicable
from ponder.inference.chains.arithmetic import Arithmetic
from ponder.inference.chains.draws import Draws, parents_of
from ponder.inference.solver import Solver

_MOST_WORK = 400_000  # in about microseconds


class Chain:
    """`moves` has every state that the `start` leads to, in order, and `rows` its moves that do not stop.

    If all the ways in which a step can go are equally likely, there are `ways` of them.
    """

    def __init__(self, passage: Passage, premise: Premise, solver: Solver) -> None:
        self.passage, self._spec, self._work = passage, solver.spec, 0.0
        self._draws, self._chances = Draws(solver.spec, Arithmetic(FRACTIONS)), set[Fraction]()
        names = passage.early_names(solver.spec)
        asked = Question("distribution", tuple(map(Var, names)), premise)
        self.start: Moves = defaultdict(Fraction)
        for row, chance in (solver.solve(asked, FRACTIONS).table or {} if names else {(): 1}).items():
            if chance:
                self.start[passage.opening(names, row)] += chance
        found: dict[ChainState, Moves] = {}
        level, step = [move.state for move in self.start if move.payoff is None], passage.begin + 1
        while level := [state for state in dict.fromkeys(level) if state not in found]:
            found |= {
                s: {} if step == passage.deadline else self.moves_from(s, passage.begin + 1) for s in level
            }
            level, step = [move.state for s in level for move in found[s] if move.payoff is None], step + 1
        self.moves = {state: found[state] for state in sorted(found, key=self.rank)}
        self.rows = {state: defaultdict[ChainState, Fraction](Fraction) for state in self.moves}
        for state, moves in self.moves.items():
            for move, chance in moves.items():
                if move.payoff is None:
                    self.rows[state][move.state] += chance
        self.ways = min(self._chances).denominator if len(self._chances) == 1 else 0

    def rank(self, state: ChainState) -> list[object]:
        orders = (self._spec[at_step(name, self.passage.begin + 1)].states for name in self.passage.state)
        return [
            order.index(value) if type(value) in (str, bool) and value in order else value
            for order, value in zip(orders, state)
        ]

    def spend(self, work: float) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise NotApplicable("the chain is too large to list")

    def moves_from(self, state: ChainState, step: int) -> Moves:
        worlds: list[tuple[dict[str, Any], Fraction]] = [(self.passage.before(state), Fraction(1))]
        for variable in map(self._spec.__getitem__, self.passage.drawn):
            self.spend(30 * len(worlds))
            if isinstance(cpd := variable.cpd, Defined):
                worlds = [({**w, variable.name: evaluate(cpd.expression, w)}, chance) for w, chance in worlds]
                continue
            worlds = [
                ({**world, variable.name: value}, chance * self._draws.arithmetic.plain(p))
                for world, chance in worlds
                for value, p in self._draws.row(
                    variable, tuple(world[n] for n in parents_of(variable))
                ).items()
            ]
        self.spend(40 * len(worlds))
        moves = defaultdict[Move, Fraction](Fraction)
        for world, chance in worlds:
            moves[self.passage.move(world, step)] += chance
            self._chances.add(chance)
        return moves

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_draws"}
