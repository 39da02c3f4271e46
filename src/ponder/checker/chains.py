"""The Markov chain of a passage, as the checker makes it from the model, and the equations on it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import MIN_EMIN, Decimal, localcontext
from fractions import Fraction

import numpy as np

from ponder.checker.bounds import Bounds, total
from ponder.checker.conditioned_model import weight
from ponder.checker.markov_equations import closed_classes, solved, transposed
from ponder.checker.objections import Spend, Unchecked, require
from ponder.core.chains.passages import Move, Moves, Passage
from ponder.core.chains.transitions import Gaps, Row
from ponder.core.expressions import NOW, Value, evaluate, evaluate_number
from ponder.core.model import Branch, Defined, Draw, NoisyMax, Table, Variable
from ponder.core.numbers.decimals import exactly

Values = Mapping[Row, Fraction]

_SPARE_DIGITS, _MOST_EXACT_STEPS, _MOST_PLACES = 40, 300, 2_000


class Chain:
    """`start` is how things stand before the regular steps, within a relative `error`.

    `moves` has the states that it leads to, and `rows` their moves that do not stop the passage.
    """

    def __init__(self, passage: Passage, start: Moves, spend: Spend) -> None:
        self.spec, self.passage, self.start, self.spend = passage.spec, passage, start, spend
        self.error = Fraction(0)
        for steps in passage.phases:
            (self._step_through if steps.stop - steps.start <= _MOST_EXACT_STEPS else self._leap)(steps)
            if steps[-1] == passage.weighed:
                whole = sum(self.start.values())
                self.start = {move: chance / whole for move, chance in self.start.items()}
        require(bool(self.start), "the premise is impossible")
        self.moves = self._reached(passage.regular)
        self.rows = {state: defaultdict[Row, Fraction](Fraction) for state in self.moves}
        for state, moves in self.moves.items():
            for move, chance in moves.items():
                if move.payoff is None:
                    self.rows[state][move.state] += chance

    def _reached(self, step: int) -> dict[Row, Moves]:
        found, pending = dict[Row, Moves](), list(self.start)
        for state, _, payoff in pending:
            if payoff is None and state not in found:
                found[state] = self._from(state, step)
                pending += found[state]
        return found

    def _step_through(self, steps: range) -> None:
        known: dict[Row, Moves] = {}
        for step in steps:
            before, self.start = self.start, defaultdict(Fraction)
            for (state, gained, paid), chance in before.items():
                if paid is not None:
                    self.start[Move((), gained, paid)] += chance
                    continue
                moves = known[state] = known[state] if state in known else self._from(state, steps[0])
                self.spend(len(moves) * (10 + step / 20))
                for (target, gain, payoff), p in moves.items():
                    self.start[Move(target, gained + gain, payoff)] += chance * p

    def _leap(self, steps: range) -> None:
        """By squaring in long decimals. No entry is negative, so each has a relative error of at most a few
        roundings a step and a state. One that is not 0, but has too many places, is given as 0."""
        if self.passage.power or steps[0] <= self.passage.weighed:
            raise Unchecked("the checker cannot follow a total or a finding over so many steps")
        rows = [self.start, *(reached := self._reached(steps[0])).values()]
        ends = dict.fromkeys(move.payoff for row in rows for move in row if move.payoff is not None)
        places = {key: place for place, key in enumerate([*reached, *ends])}
        rows += ({Move((), Fraction(0), end): Fraction(1)} for end in ends)
        self.spend(len(rows) ** 3 * steps.stop.bit_length() / 2)
        with localcontext(prec=_SPARE_DIGITS + len(str(steps.stop)), Emin=MIN_EMIN):
            table = np.full((len(rows), len(places)), Decimal(0))
            for cells, row in zip(table, rows):
                for (state, _, payoff), p in row.items():
                    cells[places[state if payoff is None else payoff]] += Decimal(p.numerator) / p.denominator
            found = (table[0] @ np.linalg.matrix_power(table[1:], steps.stop - steps.start)).tolist()
        moves = [
            *(Move(s, Fraction(0), None) for s in reached),
            *(Move((), Fraction(0), end) for end in ends),
        ]
        self.start = {
            m: Fraction(x if x.adjusted() >= -_MOST_PLACES else 0) for m, x in zip(moves, found) if x
        }
        self.error += Fraction(8 * len(rows), 10 ** (_SPARE_DIGITS - 1))

    def _from(self, state: Row, step: int) -> Moves:
        transition = self.passage.transition(step)
        worlds = [
            (Gaps({**self.passage.before(state, step), NOW.name: step}, transition.reasons), Fraction(1))
        ]
        for variable, guard, otherwise in transition.assignments:
            grown = []
            for world, chance in worlds:
                self.spend(10 if isinstance(variable.cpd, Defined) else 30 + 5 * len(variable.states))
                row = self._draws(variable, world) if world.value(guard) else [(world.value(otherwise), 1)]
                for value, p in row:
                    if p:
                        grown.append((own := world if p == 1 else Gaps(world, world.reasons), chance * p))
                        own[variable.name] = value
            worlds = grown
        moves: Moves = defaultdict(Fraction)
        for world, chance in worlds:
            self.spend(40)
            for factor in transition.factors:
                chance *= exactly(evaluate_number(factor, world))
            if chance:
                handed = tuple(world[name] for name in transition.handed.values())
                moves[self.passage.move(handed, world, step)] += chance
        return moves

    def _mean(self, values: Mapping[Move, Fraction]) -> Bounds:
        """Of a value for each way of starting."""
        mean = total(Bounds.around(chance * values[move], self.error) for move, chance in self.start.items())
        lost = (abs(values[move]) for move in self.start if self.error and 0 in self.start.values())
        return mean.widened(sum(lost, Fraction(0)) / 10**_MOST_PLACES)

    def _draws(self, variable: Variable, world: Gaps) -> Iterator[tuple[Value, Fraction | int]]:
        cpd = variable.cpd
        while isinstance(cpd, Branch):
            cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
        if isinstance(cpd, Defined):
            return iter([(world.value(cpd.expression), 1)])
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

    def first_step(self, stated: list[Values] | None = None) -> Bounds:
        """`stated` has the mean of payoff × (the gains still to come)^k from each state, for each k."""
        passage, levels, pays = self.passage, list[Values](), dict[Row, Fraction]()
        for states in closed_classes(self.rows):
            moves = [move for state in states for move in self.moves[state]]
            if all(move.payoff is None for move in moves):
                pays |= dict.fromkeys(states, pay := passage.unstopped(states))
                require(not pay or not any(move.gain for move in moves), "it has no finite mean")
        require(stated is None or len(stated) == passage.power + 1, "the solution has the wrong shape")

        def mean(moves: Moves, power: int) -> Fraction:
            """Only the levels that are already solved count."""
            found = Fraction(0)
            for (state, gain, payoff), chance in moves.items():
                later = [x[state] for x in levels] if payoff is None else [payoff]
                found += chance * sum(
                    math.comb(power, k) * gain ** (power - k) * x for k, x in enumerate(later)
                )
            return found

        for power in range(passage.power + 1):
            constants = {state: mean(moves, power) for state, moves in self.moves.items()}
            levels.append(
                self._settled(
                    dict.fromkeys(pays, Fraction(0)) if power else pays,
                    constants,
                    stated[power] if stated else None,
                )
            )
        return self._mean({move: mean({move: Fraction(1)}, passage.power) for move in self.start})

    def long_run(self, stated: list[Values] | None = None) -> Bounds:
        """`stated` has each state's share of the time in its closed class, and then the average from it."""
        require(stated is None or len(stated) == 2, "the solution has the wrong shape")
        self.spend(len(self.rows) ** 2 / 20)
        columns, averages = transposed(self.rows), dict[Row, Fraction]()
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
        return self._mean({move: values[move.state] for move in self.start})
