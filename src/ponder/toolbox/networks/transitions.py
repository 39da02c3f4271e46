"""The transitions of a chain that moves in the same way at every step, and where they lead in the long run.

States are their labels here, as a derivation saves and shows them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

from ponder.core.derivations import Narration, rounded, write_number
from ponder.core.derivations.narration import fraction, numeral
from ponder.core.derivations.values import Amount, Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Details, Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.toolbox.networks.case_layout import elided, listed
from ponder.toolbox.wording import shifted, words

Weights = Mapping[str, Fraction]  # by state
Transitions = Mapping[str, Weights]

MOST_COLUMNS = 8
LONG_RUN = 15  # steps, from which a limit is looked for
TABLE_OF_STATES = (
    "The table gives the distribution of the state after each step. An entry adds up those of the step "
    "before, times their transition probabilities."
)
_MOST_EXCEPTIONS = 4
_MOST_SOLVED = 30  # states, whose equations are solved in fractions
_LONGEST_SAVED = 10**30  # a denominator; beyond it a row is saved rounded
_LONGEST_SHOWN = 10**6  # a denominator
_REACHED = Fraction(1, 10**7)
_SETTLED = Fraction(1, 10**3)  # the relative distance from the limit at which it is worth showing


def saved(weights: Weights, is_rounded: bool = False) -> dict[str, str]:
    return {
        state: write_number(p if p.denominator < _LONGEST_SAVED and not is_rounded else rounded(p))
        for state, p in weights.items()
    }


def common(kernels: Iterable[Transitions]) -> Transitions | None:
    """The transitions of all the steps as one table, unless two of them differ."""
    table: dict[str, Weights] = {}
    for kernel in kernels:
        if any(table.setdefault(state, row) != row for state, row in kernel.items()):
            return None
    return table


def transitions_shown(table: Transitions, states: Sequence[str]) -> list[Block]:
    """As a matrix, or for a walk on whole numbers as the steps that it takes."""
    sources = [state for state in states if state in table]
    if len(states) > MOST_COLUMNS // 2 and (walk := _walk(table, sources)):
        return [walk]
    if len(states) <= MOST_COLUMNS:
        rows: list[list[Inline]] = [[s, *(numeral(table[s].get(to, 0)) for to in states)] for s in sources]
        return [Grid(["from", *(f"to {state}" for state in states)], rows, labels=1)]
    return elided(["from", "it moves"], [[s, _moves(table[s].items())] for s in sources], labels=2)


def changing_transitions_shown(
    steps: Sequence[tuple[int, Transitions]], states: Sequence[str]
) -> list[Block]:
    """A row for each step and each state before it."""
    rows = [[str(time), s, _moves(table[s].items())] for time, table in steps for s in states if s in table]
    return ["The transitions change from step to step.", *elided(["step", "from", "it moves"], rows, 3)]


def _moves(moves: Iterable[tuple[Inline, Fraction]]) -> Inline:
    pairs = list(moves)
    if len(pairs) > MOST_COLUMNS:
        return _moves(pairs[:3]), f", and to {len(pairs) - 3:,} other states"
    between, word = (" and ", " with probability ") if len(pairs) <= 2 else (", ", " with ")
    return tuple(
        (between * bool(place), "to ", to, (word, numeral(p)) * (p != 1))
        for place, (to, p) in enumerate(pairs)
    )


def _walk(table: Transitions, sources: Sequence[str]) -> Inline:
    """Empty unless all but a few states are numbers from which it takes the same steps."""
    groups: dict[tuple[tuple[int, Fraction], ...], list[int]] = defaultdict(list)
    for state in sources:
        if all(each.removeprefix("-").isdecimal() for each in (state, *table[state])):
            moves = sorted((int(to) - int(state), p) for to, p in table[state].items())
            groups[tuple(moves)].append(int(state))
    steps, alike = max(groups.items(), key=lambda pair: len(pair[1]), default=((), []))
    others = [state for state in sources if state not in map(str, alike)]
    if len(alike) < 3 or len(others) > _MOST_EXCEPTIONS:
        return ""
    resting = [state for state in others if set(table[state]) == {state}]
    return (
        f"From each k in {listed(alike)} it moves ",
        _moves((shifted(m.Symbol("k"), step), p) for step, p in reversed(steps)),
        ".",
        *((f" From {s} it moves ", _moves(table[s].items()), ".") for s in others if s not in resting),
        f" It stays at {' and at '.join(resting)}." * bool(resting),
    )


def rows_shown(
    times: Sequence[int], rows: Sequence[Weights], states: Sequence[str], heading: Inline
) -> list[Block]:
    """A row for each time or, where the states are many, a column for some times."""
    if len(states) <= MOST_COLUMNS:
        cells: list[list[Inline]] = [
            [str(time), *(numeral(row.get(state, 0)) for state in states)] for time, row in zip(times, rows)
        ]
        return elided(["t", *states], cells)
    first, last = range(len(times))[: MOST_COLUMNS // 2], range(len(times))[MOST_COLUMNS // 2 :][-2:]
    gap: list[Inline] = ["…"] * (len(first) + len(last) < len(times))

    def across(cell: Callable[[int], Inline]) -> list[Inline]:
        return [*map(cell, first), *gap, *map(cell, last)]

    def cell_of(state: str, place: int) -> Inline:
        return numeral(rows[place].get(state, 0))

    cells = [[state, *across(partial(cell_of, state))] for state in states]
    return [Grid([heading, *across(lambda place: f"t = {times[place]}")], cells, labels=1)]


class Limit(NamedTuple):
    """The solution of the equations that hold if the chain runs for ever.

    | stationary | π(j) = Σ π(i) P(i → j)                                               |
    | absorbed   | h(i) = Σ P(i → j) h(j), and h is given at the states that are never left |
    | waiting    | h(i) = 1 + Σ P(i → j) h(j), and h is 0 at those states                   |
    """

    kind: Literal["stationary", "absorbed", "waiting"]
    values: Weights
    answer: Fraction
    table: Transitions
    start: Weights

    def witness(self) -> dict[str, object]:
        return {self.kind: {state: write_number(value) for state, value in self.values.items()}}

    def is_near(self, value: Amount, share: Fraction) -> bool:
        return abs(Fraction(value) - self.answer) <= share * abs(self.answer)

    def shown(self, states: Sequence[str], quantity: Inline) -> list[Block]:
        table, start = self.table, self.start
        if self.kind == "stationary":
            equations = [
                m.Relation(_at("π", to), "=", _sum("π", {s: table[s][to] for s in states if to in table[s]}))
                for to in states
            ]
            text: Inline = (
                "In the long run the chain has its stationary distribution π, which a further step leaves as "
                "it is and which adds up to 1."
            )
            return [text, *self._solution("π", states, equations)]
        resting = [state for state in states if set(table[state]) == {state}]
        one = [1] * (self.kind == "waiting")
        sides = (_exactly(self.values[s]) if s in resting else _sum("h", table[s], *one) for s in states)
        equations = [m.Relation(_at("h", state), "=", side) for state, side in zip(states, sides)]
        limit = m.Addition([_at("h", s) if p == 1 else numeral(p) * _at("h", s) for s, p in start.items()])
        value = _exactly(sum((p * self.values[s] for s, p in start.items()), Fraction(0)))
        text = words(
            "For the long run, let h(k) be {}, from the state k and with no limit on the steps.", quantity
        )
        ending = "From the start, that gives ", m.Relation(limit, "=", value), "."
        return [(text, " Take cases on the first step:"), *self._solution("h", states, equations), ending]

    def _solution(self, name: str, states: Sequence[str], equations: Sequence[Math]) -> list[Block]:
        rows = [
            [each, m.Relation(_at(name, s), "=", _exactly(self.values[s]))]
            for s, each in zip(states, equations)
        ]
        return elided(["equation", "solution"], rows, labels=2)


class Told(NamedTuple):
    """A recursion's words, its table of so many `steps`, and its working."""

    title: str
    blocks: Sequence[Block]
    table: Sequence[Block]
    steps: int
    working: Sequence[Math]

    def narration(
        self, limit: Limit | None, value: Result, states: Sequence[str], quantity: str
    ) -> Narration:
        """If the answer agrees with the limit to all the digits shown, the limit is the argument."""
        solved = limit.shown(states, quantity) if limit else []
        if not limit or isinstance(value, Mapping) or not limit.is_near(value, _REACHED):
            return Narration(self.title, *self.blocks, *self.table, *solved, working=self.working)
        text = (
            f"The question stops after {self.steps:,} steps. Carrying the distribution forward a step at "
            "a time gives the same answer to all the digits shown, ",
            _exactly(limit.answer),
            ".",
        )
        title = "The stationary distribution" if limit.kind == "stationary" else "First-step analysis"
        return Narration(title, *self.blocks, *solved, text, Details(self.table))


def _exactly(number: Fraction) -> Math:
    """A solution is a fraction, even where the equations have decimals."""
    return fraction(number) if number.denominator < _LONGEST_SHOWN else numeral(number)


def _at(name: str, state: str) -> Math:
    return m.Application(name, [m.Phrase(state)])


def _sum(name: str, weights: Weights, *first: int) -> Math:
    return m.Addition([*first, *(numeral(p) * _at(name, state) for state, p in weights.items())] or [0])


def limit_of(
    table: Transitions | None, start: Weights, payoffs: Weights | None, value: Fraction | None
) -> Limit | None:
    """The limit, if the answer `value` is close to it. That is the mean of `payoffs` over the last state, or
    without them the number of steps until the chain comes to rest."""
    if table is None or len(table) > _MOST_SOLVED or not table.keys() >= set().union(*table.values()):
        return None
    states = list(table)
    resting = {state for state in states if set(table[state]) == {state}}
    if resting:
        rows = [
            [Fraction(s == to) - (s not in resting) * table[s].get(to, 0) for to in states]
            + [Fraction(s not in resting) if payoffs is None else (s in resting) * payoffs[s]]
            for s in states
        ]
    else:
        rows = [
            [table[s].get(to, 0) - Fraction(s == to) for s in states] + [Fraction(0)] for to in states[1:]
        ]
        rows.append([Fraction(1)] * (len(states) + 1))
    if (solution := _solved(rows)) is None or (payoffs is None and not resting):
        return None
    values = dict(zip(states, solution))
    weights = start if resting or payoffs is None else payoffs
    answer = sum((p * values[state] for state, p in weights.items()), Fraction(0))
    limit = Limit(
        ("waiting" if payoffs is None else "absorbed") if resting else "stationary",
        values,
        answer,
        table,
        start,
    )
    return limit if value is None or limit.is_near(value, _SETTLED) else None


def _solved(rows: list[list[Fraction]]) -> list[Fraction] | None:
    """Gauss-Jordan elimination, with the right-hand side last in each row. None if it is singular."""
    for place in range(len(rows)):
        pivot = next((index for index in range(place, len(rows)) if rows[index][place]), None)
        if pivot is None:
            return None
        rows[place], rows[pivot] = rows[pivot], rows[place]
        rows[place] = lead = [each / rows[place][place] for each in rows[place]]
        for index, row in enumerate(rows):
            if index != place and row[place]:
                rows[index] = [each - row[place] * other for each, other in zip(row, lead)]
    return [row[-1] for row in rows]
