"""The states that a transition can reach, and the Markov chain between them.

The search goes by levels, and a level costs about as much for one state as for a thousand. So where it has
been narrow for long, as on a walk from 0 to 100,000, it also works out the states that lie straight ahead. A
wrong guess is never reached, and costs only its work.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, repeat

import numpy as np

from ponder.core.chains.transitions import Row, Transition
from ponder.core.expressions import NOW, Const
from ponder.core.expressions.rewriting import ZERO, parts_of, substitute
from ponder.core.model.parts import expressions_of
from ponder.errors import PonderError
from ponder.inference.chains.draws import Draws
from ponder.inference.chains.markov_chain import MarkovChain
from ponder.inference.chains.moves import moves_from, unbounded
from ponder.inference.chains.readings import with_readings
from ponder.limits import MAX_CHAIN_STATES, MAX_UNNAMED_ROUNDS, MAX_UNNAMED_VALUES

_NARROW, _PATIENCE, _MOST_GUESSES, _MOVES_AT_ONCE = 200, 40, 20_000, 200_000
_FEW_VALUES, _WIDE = 12, 200


class StateSpace:
    """The `states` that are within some `steps` of the `initial` ones, and the `chain` between them.

    `starts` are the places of the initial states. One that takes all the steps to reach stays as it is.
    """

    def __init__(
        self, transition: Transition, initial: Sequence[Row], draws: Draws, steps: float = math.inf
    ) -> None:
        self._transition, self._draws, self._arithmetic = with_readings(transition), draws, draws.arithmetic
        self._initial = initial
        self._numbers: dict[Row, int] = {}
        self._rows: list[Row] = []
        self._successors: dict[int, list[int]] = {}
        self._batches: list[tuple[np.ndarray, ...]] = []
        self._batch_size, self._counters = 1, list[int]()
        starts = self._numbered(initial)
        self._origins = dict(zip(starts, starts))  # for each state that is reached, the one before it
        last = self._search(steps)
        self.states = [self._rows[number] for number in self._origins]
        places = np.full(len(self._rows), -1)
        places[list(self._origins)] = np.arange(len(self.states))
        self.starts, ends = places[starts], places[last]
        is_left = places >= 0
        is_left[last] = False
        sources, targets, *values = map(np.concatenate, zip(*self._batches))
        kept, none = is_left[sources], self._arithmetic.zeros(len(ends))
        stays = [none + self._arithmetic.one, *repeat(none, len(values) - 1)]
        chances, *rewards = (np.r_[column[kept], stay] for column, stay in zip(values, stays))
        sources, targets = (np.r_[places[column[kept]], ends] for column in (sources, targets))
        self.chain = MarkovChain(len(self.states), sources, targets, chances, self._arithmetic, rewards)

    def _search(self, steps: float) -> list[int]:
        origins, successors = self._origins, self._successors
        frontier, depth, known, checked = list(origins), 0, 0, _PATIENCE
        while frontier and depth < steps:
            if fresh := [state for state in frontier if state not in successors]:
                if depth > _PATIENCE and len(fresh) < _NARROW:
                    count = min(3 * (len(origins) - known), _MOST_GUESSES)
                    with suppress(PonderError):  # the rule need not make sense for a guess
                        self._expand(fresh + self._ahead(fresh, count))
                self._expand(fresh)
                known = len(origins)
            level, frontier, depth = frontier, [], depth + 1
            for state in level:
                for target in successors[state]:
                    if target not in origins:
                        origins[target] = state
                        frontier.append(target)
            if len(origins) > checked:
                checked = min(2 * len(origins), MAX_CHAIN_STATES)
                self._survey()
        return frontier

    def _numbered(self, rows: Sequence[Row]) -> list[int]:
        numbers = self._numbers
        found = [numbers.setdefault(row, len(numbers)) for row in rows]
        for row, number in zip(rows, found):
            if number == len(self._rows):
                self._rows.append(row)
        return found

    def _expand(self, states: list[int]) -> None:
        states, done = [state for state in dict.fromkeys(states) if state not in self._successors], 0
        while batch := states[done : done + self._batch_size]:
            moves = moves_from([self._rows[state] for state in batch], self._transition, self._draws)
            targets, done = self._numbered(moves.targets), done + len(batch)
            bounds = np.searchsorted(moves.sources, np.arange(len(batch) + 1)).tolist()
            self._successors.update(zip(batch, (targets[low:high] for low, high in pairwise(bounds))))
            self._batches.append(
                (np.array(batch)[moves.sources], np.array(targets, np.intp), moves.chances, *moves.rewards)
            )
            self._batch_size = min(
                100 * self._batch_size, 1 + _MOVES_AT_ONCE * len(batch) // (1 + len(targets))
            )

    def _ahead(self, states: list[int], count: int) -> list[int]:
        """The states that follow if each of these goes on changing as it just did."""
        guesses: list[Row] = []
        length = count // len(states)
        for state in states:
            row, before = self._rows[state], self._rows[self._origins[state]]
            columns = [[value] * length for value in row]
            for place in self._counters:
                if change := row[place] - before[place]:
                    columns[place] = [row[place] + change * turn for turn in range(1, length + 1)]
            guesses += zip(*columns)
        return self._numbered(guesses)

    def _survey(self) -> None:
        """Find the numbers in a state that take many values, and refuse a state that seems to have no
        bound."""
        values = [set(column) for column in zip(*(self._rows[number] for number in self._origins))]
        self._counters = [
            place
            for place, seen in enumerate(values)
            if len(seen) > _FEW_VALUES and set(map(type, seen)) <= {int, Fraction}
        ]
        is_long = len(self._origins) > MAX_UNNAMED_VALUES or len(self._batches) > MAX_UNNAMED_ROUNDS
        most = self._most_values() if is_long or self._draws.widest > _WIDE else math.inf
        labels = [self._transition.labels[name] for name in self._transition.handed.values()]
        if wide := [labels[place] for place in self._counters if len(values[place]) > most]:
            raise unbounded(wide, "seems to have no bound")
        if len(self._origins) > MAX_CHAIN_STATES:
            varied = self._counters or [place for place, seen in enumerate(values) if len(seen) > 1]
            fault = f"has more than {MAX_CHAIN_STATES:,} values, if it has a bound at all"
            raise unbounded((labels[place] for place in varied), fault)

    def _most_values(self) -> int:
        """A bound has to come from the numbers in the rules or at the start."""
        variables = [each.variable for each in self._transition.assignments]
        rules = [substitute(rule, {NOW.name: ZERO}) for v in variables for rule in expressions_of(v.cpd)]
        numbers: list[object] = [value for variable in variables for value in variable.states]
        for part in parts_of(*rules):
            numbers += [part.value] if type(part) is Const else getattr(part, "states", ())
        numbers += [value for row in self._initial for value in row]
        largest = max(
            [1, *(abs(n.numerator) * n.denominator for n in numbers if isinstance(n, (int, Fraction)))]
        )
        if self._draws.widest > max(
            _WIDE, 3 * largest
        ):  # as in a branching process, where each state costs more
            return max(_WIDE, 3 * largest)
        return min(max(MAX_UNNAMED_VALUES, 3 * largest), 10 * (largest + 1) ** 2)
