"""A chain at a fixed step: by the forward recursion, or by a power of its transition matrix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ponder.core.chains.passages import Move, Moves
from ponder.core.chains.transitions import Row
from ponder.core.derivations import Amount, Narration, Rule, Step
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid, Inline
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.core.model.early_steps import MOST_EARLY
from ponder.errors import NotApplicable
from ponder.inference.solutions import Solution
from ponder.toolbox.processes.chain import Chain, Walk, open_states
from ponder.toolbox.processes.notation import Notation

Chances = Mapping[Row | None, Amount]  # None has the mean payoff of the runs that have stopped

_MOST_ROWS, _MOST_COLUMNS, _MOST_SQUARED = 100, 12, 200


def _row(moves: Moves) -> dict[Row | None, Fraction]:
    row = defaultdict[Row | None, Fraction](Fraction)
    for (state, _, payoff), chance in moves.items():
        row[state if payoff is None else None] += chance if payoff is None else chance * payoff
    return row


def stepping(goal: Question, walk: Walk, solve: Callable[[], Solution]) -> Step:
    """A row for each step while the steps are alike. The last few are taken together, from each state."""
    passage = walk.passage
    longest = max(passage.phases, key=lambda steps: steps.stop - steps.start)
    begin = max(passage.weighed, passage.fixed.process.start - 1, longest.start - 1 if longest[1:] else 0)
    if begin > passage.fixed.process.start + MOST_EARLY or passage.regular > longest.stop + MOST_EARLY:
        raise NotApplicable("its steps are not alike")
    start = walk.after(begin)
    moves = walk.moves(open_states(start), begin + 1, max(longest.stop - begin, 2))
    matrix: dict[Row | None, Chances] = {None: {None: Fraction(1)}}
    matrix.update((state, _row(own)) for state, own in moves.items())
    final = max(begin, longest.stop - 1)
    while final < passage.regular and matrix.items() >= _rows(walk, moves, final + 1).items() and moves:
        final += 1
    rows: dict[int, Chances] = {begin: _row(now := start)}
    if is_exact := final - begin <= _MOST_ROWS:
        for step in range(begin + 1, final + 1):
            rows[step] = _row(now := walk.stepped(now, step))
    elif len(matrix) <= _MOST_SQUARED:
        cells = np.array([[float(row.get(s, 0)) for s in matrix] for row in (rows[begin], *matrix.values())])
        rows[final] = dict(zip(matrix, (cells[0] @ _power(cells[1:], final - begin)).tolist()))
    else:
        raise NotApplicable("the chain is too large to list")
    reached = [state for state, chance in rows[final].items() if chance and state is not None]
    chain = walk.chain(begin, start, dict.fromkeys(reached, Moves()) | moves)
    last = {s: pay for s in chain.moves if s in reached and (pay := _rest(walk, s, final))}
    ends = _row(now)
    value = ends[None] + sum(ends[state] * pay for state, pay in last.items())
    return Step(Stepping(chain, rows, last), goal, value if is_exact else solve().amount())


def _rows(walk: Walk, states: Collection[Row], step: int) -> dict[Row, Chances]:
    return {state: _row(moves) for state, moves in walk.moves(states, step).items()}


def _rest(walk: Walk, state: Row, after: int) -> Fraction:
    """The mean payoff from a state, which the last few steps have to settle."""
    now = {Move(state, Fraction(0), None): Fraction(1)}
    for step in range(after + 1, walk.passage.regular + 1):
        now = walk.stepped(now, step)
    if open_states(now):
        raise NotApplicable("no fixed step settles it")
    return _row(now)[None]


def _power(matrix: np.ndarray, exponent: int) -> np.ndarray:
    """For show. A row that adds up to 1 is kept so, or rounding would grow with the exponent."""
    is_whole, power = np.allclose(matrix.sum(axis=1), 1, 0, 1e-15), np.eye(len(matrix))
    for digit in f"{exponent:b}":
        power = power @ power @ matrix if digit == "1" else power @ power
        power /= power.sum(axis=1, keepdims=True) if is_whole else 1
    return power


@dataclass
class Stepping(Rule):
    """p[t + 1](r) = Σ p[t](s) P(s → r). `last` has the mean payoff of what follows each state."""

    name = "recursion.steps"
    chain: Chain
    rows: Mapping[int, Chances]
    last: Mapping[Row, Fraction]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, notation, final = self.chain, Notation(self.chain), max(self.rows)
        states, begin, condition = list(chain.moves), chain.begin, notation.condition
        is_power, is_narrow = len(self.rows) <= final - begin, len(states) <= _MOST_COLUMNS
        if not states:
            return Narration("Forward recursion", "The first steps already settle it.")
        labels = [notation.label(state) or "going on" for state in states]
        blocks: list[Block] = []
        if notation.places:
            names = m.Phrase(", ".join(notation.names))
            blocks.append(("The state after a step is ", names, f", which takes {len(states):,} values."))
        if condition:
            blocks.append(("A run drops out at the first step with ", condition, "."))
        if is_narrow and notation.places:
            cells: list[list[Inline]] = [
                [name, *(notation.chance(chain.row(s).get(r, Fraction(0))) for r in states)]
                for name, s in zip(labels, states)
                if chain.moves[s]
            ]
            blocks.append("The transition matrix P has the chance of each move:")
            blocks.append(Grid(["from \\ to", *labels], cells, 1))
        text: Inline = "The chances after each step are those after the one before, times those of the moves"
        if is_power:
            text = f"The chances after step {final:,} are those after step {begin:,} times "
            text = text, m.Symbol("P") ** (final - begin), ", which repeated squaring gives"
        has_stopped = any(row.get(None) for row in self.rows.values())
        columns = [*(states if is_narrow else list(self.last)[:_MOST_COLUMNS]), *[None] * has_stopped]
        counted = "already true" if step.question.kind == "probability" else "mean so far"
        headings = [counted if s is None else notation.label(s) or "going on" for s in columns]
        table: list[list[Inline]] = [
            [f"{at:,}", *(tell.numeral(row.get(s, 0)) for s in columns)] for at, row in self.rows.items()
        ]
        if isinstance(step.value, Mapping):
            headings.append("drops out here")
            table = [[*row, tell.numeral(step.value.get(at, 0))] for at, row in zip(self.rows, table)]
        blocks.append((text, ":" if is_narrow else ". Only the states that count are shown:"))
        blocks.append(Grid([notation.step, *headings], table, 1))
        if isinstance(step.value, Mapping):
            return Narration("Forward recursion", *blocks, "And so on: each probability is what drops out.")
        kind = "chance" if step.question.kind == "probability" else "mean"
        blocks.append(f"Weigh each state in the last row by the {kind} of what is asked, from there.")
        row = self.rows[final]
        terms: list[m.Math] = [tell.numeral(row[None])] if row.get(None) else []
        terms += (tell.numeral(row[state]) * notation.chance(pay) for state, pay in self.last.items())
        title = "Powers of the transition matrix" if is_power else "Forward recursion"
        return Narration(title, *blocks, working=[m.Addition(terms)] * (0 < len(terms) <= tell.MOST_TERMS))
