"""The Markov chain of a passage, as the checker makes it from the model, and the equations on it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import MIN_EMIN, Decimal, localcontext
from fractions import Fraction

import numpy as np

from ponder.checker.bounds import ZERO, Bounds
from ponder.checker.conditioned_model import weight
from ponder.checker.objections import Spend, Unchecked, require
from ponder.core.expressions import Value, World, evaluate
from ponder.core.model import Branch, Defined, Draw, NoisyMax, Spec, Table, Variable
from ponder.core.model.passages import ChainState, Moves, Passage
from ponder.core.numbers.markov_equations import closed_classes, reachable, solved, transposed

Values = Mapping[ChainState, Fraction]

_SPARE_DIGITS, _MOST_EXACT_STEPS, _MOST_PLACES = 40, 300, 2_000


class Chain:
    """The states that the `start` leads to. `rows` has the moves that do not stop the passage."""

    def __init__(self, spec: Spec, passage: Passage, start: Moves, spend: Spend) -> None:
        self.spec, self.passage, self.start, self.spend = spec, passage, start, spend
        self.moves: dict[ChainState, Moves] = {}
        self.rows: dict[ChainState, dict[ChainState, Fraction]] = {}
        level, step = [move.state for move in start if move.payoff is None], passage.begin + 1
        while level := [state for state in dict.fromkeys(level) if state not in self.rows]:
            for state in level:
                self.rows[state] = row = defaultdict[ChainState, Fraction](Fraction)
                # One that is reached only for the last step needs no other.
                self.moves[state] = {} if step == passage.deadline else self._from(state, passage.begin + 1)
                for move, chance in self.moves[state].items():
                    if move.payoff is None:
                        row[move.state] += chance
            level, step = [target for state in level for target in self.rows[state]], step + 1

    def _from(self, state: ChainState, step: int) -> Moves:
        worlds = [(self.passage.before(state), Fraction(1))]
        for name in self.passage.drawn:
            variable, grown = self.spec[name], []
            for world, chance in worlds:
                self.spend(30 + 5 * len(variable.states) * (not isinstance(variable.cpd, Defined)))
                grown += [({**world, name: v}, chance * p) for v, p in self._draws(variable, world) if p]
            worlds = grown
        moves: Moves = defaultdict(Fraction)
        for world, chance in worlds:
            self.spend(40)
            moves[self.passage.move(world, step)] += chance
        return moves

    def _draws(self, variable: Variable, world: World) -> Iterator[tuple[Value, Fraction | int]]:
        cpd = variable.cpd
        while isinstance(cpd, Branch):
            cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
        if isinstance(cpd, Defined):
            return iter([(evaluate(cpd.expression, world), 1)])
        if isinstance(cpd, (Table, NoisyMax)) and not variable.rounded:
            return ((s, weight(self.spec, variable, {**world, variable.name: s})) for s in variable.states)
        given = [evaluate(each, world) for each in cpd.parameters] if isinstance(cpd, Draw) else []
        numbers = [Fraction(number) for number in given if isinstance(number, (int, Fraction))]
        match getattr(cpd, "family", "") if numbers == given else "", numbers:
            case "chance", [p]:
                row: dict[Value, Fraction] = {True: p, False: 1 - p}
            case "choice", chances:
                row = dict(zip(variable.states, chances))
            case "binomial", [n, p] if n.denominator == 1:
                self.spend(20 * int(n) * (1 + int(n) // 100))
                row = {k: math.comb(int(n), k) * p**k * (1 - p) ** int(n - k) for k in range(int(n) + 1)}
            case _:
                raise Unchecked("the checker has no exact chances for one of the draws in a step")
        require(min(row.values()) >= 0 and sum(row.values()) == 1, "a step's chances are no distribution")
        return iter(row.items())

    def _settled(self, known: Values, constants: Values, stated: Values | None) -> Values:
        """The x that is `known` on some states, and elsewhere a constant plus the mean of x one step on. That
        has one solution, since every state leads to a stop or a known one."""
        rest = {
            s: constants[s] + sum(p * known.get(r, 0) for r, p in self.rows[s].items())
            for s in self.rows
            if s not in known
        }
        values = {**known, **solved(self.rows, rest, self.spend)} if stated is None else stated
        require(values.keys() == self.rows.keys(), "the solution does not have just the chain's states")
        self.spend(10 * sum(map(len, self.rows.values())))
        for state in rest:
            right = constants[state] + sum(p * values[other] for other, p in self.rows[state].items())
            require(values[state] == right, "the solution does not satisfy the equations")
        is_right = all(values[state] == value for state, value in known.items())
        require(is_right, "the solution is wrong at a state from which the answer is already certain")
        return values

    def _leading_to(self, states: list[ChainState]) -> dict[ChainState, None]:
        return reachable(transposed(self.rows), states)

    def first_step(self, stated: list[Values] | None = None) -> Fraction:
        """`stated` has the mean of payoff × (the gains still to come)^k from each state, for each k."""
        passage, levels = self.passage, list[Values]()
        stopping = [s for s, moves in self.moves.items() if any(m.payoff is not None for m in moves)]
        may_stop = self._leading_to(stopping)
        may_gain = self._leading_to([s for s, moves in self.moves.items() if any(m.gain for m in moves)])
        pays = {state: passage.unstopped(state) for state in self.rows if state not in may_stop}
        idle = {state: Fraction(0) for state, pay in pays.items() if not pay or state not in may_gain}
        require(
            not passage.power or len(self._leading_to([*stopping, *idle])) == len(self.rows), "it has no mean"
        )
        require(stated is None or len(stated) == passage.power + 1, "the solution has the wrong shape")

        def mean(moves: Moves, power: int) -> Fraction:
            """Only the levels that are already solved count."""
            return sum(
                (
                    chance * gain**power * payoff
                    if payoff is not None
                    else chance
                    * sum(math.comb(power, k) * gain ** (power - k) * x[state] for k, x in enumerate(levels))
                    for (state, gain, payoff), chance in moves.items()
                ),
                Fraction(0),
            )

        for power in range(passage.power + 1):
            constants = {state: mean(moves, power) for state, moves in self.moves.items()}
            levels.append(
                self._settled(idle if power else pays, constants, stated[power] if stated else None)
            )
        return mean(self.start, passage.power)

    def long_run(self, stated: list[Values] | None = None) -> Fraction:
        """`stated` has each state's share of the time in its closed class, and then the average from it."""
        require(stated is None or len(stated) == 2, "the solution has the wrong shape")
        self.spend(len(self.rows) ** 2 / 20)
        columns, averages = transposed(self.rows), dict[ChainState, Fraction]()
        for first, *others in closed_classes(self.rows):
            if stated is None:
                inflow = {state: self.rows[first].get(state, Fraction(0)) for state in others}
                visits = {first: Fraction(1), **solved(columns, inflow, self.spend)}
                whole = sum(visits.values())
                shares = {state: count / whole for state, count in visits.items()}
            else:
                shares = {state: stated[0][state] for state in (first, *others)}
            is_balanced = all(
                x == sum(p * shares.get(r, 0) for r, p in columns[s].items()) for s, x in shares.items()
            )
            require(
                is_balanced and sum(shares.values()) == 1, "the shares do not satisfy the balance equations"
            )
            average = sum(x * p * move.gain for s, x in shares.items() for move, p in self.moves[s].items())
            averages |= dict.fromkeys(shares, Fraction(average))
        is_clean = stated is None or not any(x for state, x in stated[0].items() if state not in averages)
        require(is_clean, "a state that is left for good has a share")
        values = self._settled(averages, dict.fromkeys(self.rows, Fraction(0)), stated[1] if stated else None)
        return sum((chance * values[move.state] for move, chance in self.start.items()), Fraction(0))

    def by_deadline(self) -> Bounds:
        """In fractions step by step, or else by squaring in long decimals."""
        assert self.passage.deadline is not None
        steps = self.passage.deadline - self.passage.begin - 1
        # A run that has stopped stays in a state of its own for each payoff.
        ends = list(
            dict.fromkeys(m.payoff for ms in (self.start, *self.moves.values()) for m in ms if m.payoff)
        )
        places = {state: place for place, state in enumerate([*self.rows, *ends])}

        def row(moves: Moves) -> dict[int, Fraction]:
            found: dict[int, Fraction] = defaultdict(Fraction)
            for move, chance in moves.items():
                if move.payoff != 0:
                    found[places[move.payoff or move.state]] += chance
            return found

        rows = [*map(row, self.moves.values()), *({places[end]: Fraction(1)} for end in ends)]
        chances, error = row(self.start), Fraction(0)
        if steps <= _MOST_EXACT_STEPS:
            for step in range(steps):
                self.spend(sum(len(rows[place]) for place in chances) * (5 + step / 20))
                chances, before = defaultdict(Fraction), chances
                for place, chance in before.items():
                    for other, p in rows[place].items():
                        chances[other] += chance * p
        else:
            self.spend(len(rows) ** 3 * steps.bit_length() / 2)
            chances, error = _after(steps, chances, rows), Fraction(8 * len(rows), 10 ** (_SPARE_DIGITS - 1))
        total = sum((Bounds.around(chances.get(places[end], 0) * end, error) for end in ends), ZERO)
        sizes = list(map(abs, ends))
        for state in (state for state in self.rows if places[state] in chances):
            pay = sum(p * (move.payoff or 0) for move, p in self._from(state, self.passage.deadline).items())
            total += Bounds.around(chances[places[state]] * pay, error)
            sizes.append(abs(Fraction(pay)))
        return total.widened(sum(sizes) / 10**_MOST_PLACES if error and 0 in chances.values() else 0)


def _after(steps: int, start: Mapping[int, Fraction], rows: list[dict[int, Fraction]]) -> dict[int, Fraction]:
    """No entry is negative, so each has a relative error of at most a few roundings a step and a state.
    One that is not 0, but has too many places, is given as 0."""
    with localcontext(prec=_SPARE_DIGITS + len(str(steps)), Emin=MIN_EMIN):
        cells = [[row.get(place, Fraction(0)) for place in range(len(rows))] for row in (start, *rows)]
        table = np.array([[Decimal(cell.numerator) / cell.denominator for cell in row] for row in cells])
        found = (table[0] @ np.linalg.matrix_power(table[1:], steps)).tolist()
    return {at: Fraction(x if x.adjusted() > -_MOST_PLACES - 1 else 0) for at, x in enumerate(found) if x}
