"""A chain at a fixed step: by the forward recursion, or by a power of its transition matrix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ponder.core.derivations import Amount, Narration, Rule, Step
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Grid, Inline
from ponder.core.expressions import FALSE, Question
from ponder.core.model import Spec
from ponder.core.model.passages import ChainState, Moves
from ponder.errors import NotApplicable
from ponder.inference.solutions import Solution
from ponder.toolbox.processes.chain import Chain
from ponder.toolbox.processes.notation import Notation

Row = Mapping[ChainState | None, Amount]  # None has the mean payoff of the runs that have stopped

_MOST_ROWS, _MOST_COLUMNS, _MOST_SQUARED = 100, 12, 200


def _row(moves: Moves) -> dict[ChainState | None, Fraction]:
    row = defaultdict[ChainState | None, Fraction](Fraction)
    for move, chance in moves.items():
        row[move.state if move.payoff is None else None] += chance * (
            1 if move.payoff is None else move.payoff
        )
    return row


def stepping(goal: Question, chain: Chain, solve: Callable[[], Solution]) -> Step:
    """The last step is taken apart from the others, since what is asked may be about more than its state."""
    begin, deadline = chain.passage.begin, chain.passage.deadline
    assert deadline is not None
    matrix: dict[ChainState | None, Mapping[ChainState | None, Fraction]] = {None: {None: Fraction(1)}}
    matrix.update((state, _row(moves)) for state, moves in chain.moves.items())
    rows: dict[int, Row] = {begin: (row := _row(chain.start))}
    if is_exact := deadline - begin <= _MOST_ROWS:
        for step in range(begin + 1, deadline):
            chain.spend(10 * sum(len(matrix[state]) for state in row))
            row, before = defaultdict(Fraction), row
            for state, chance in before.items():
                for target, p in matrix[state].items():
                    row[target] += chance * p
            rows[step] = row
    elif len(matrix) <= _MOST_SQUARED:
        cells = np.array(
            [[float(each.get(state, 0)) for state in matrix] for each in (row, *matrix.values())]
        )
        rows[deadline - 1] = dict(zip(matrix, (cells[0] @ _power(cells[1:], deadline - 1 - begin)).tolist()))
    else:
        raise NotApplicable("the chain is too large to list")
    last = {
        s: _row(chain.moves_from(s, deadline))[None]
        for s, p in rows[max(rows)].items()
        if p and s is not None
    }
    last = {state: last[state] for state in chain.moves if last.get(state)}
    value = row.get(None, Fraction(0)) + sum(row.get(state, 0) * pay for state, pay in last.items())
    return Step(Stepping(chain, rows, last), goal, value if is_exact else solve().amount())


def _power(matrix: np.ndarray, exponent: int) -> np.ndarray:
    """For show. A row that adds up to 1 is kept so, or rounding would grow with the exponent."""
    is_whole, power = np.allclose(matrix.sum(axis=1), 1, 0, 1e-15), np.eye(len(matrix))
    for digit in f"{exponent:b}":
        power = power @ power @ matrix if digit == "1" else power @ power
        power /= power.sum(axis=1, keepdims=True) if is_whole else 1
    return power


@dataclass
class Stepping(Rule):
    """p[t + 1](r) = Σ p[t](s) P(s → r). `last` has the mean payoff of the last step from each state."""

    name = "recursion.steps"
    chain: Chain
    rows: Mapping[int, Row]
    last: Mapping[ChainState, Fraction]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, notation, final = self.chain, Notation(self.chain), max(self.rows)
        states, begin, condition = list(chain.moves), chain.passage.begin, chain.passage.condition
        is_power, is_narrow = len(self.rows) <= final - begin, len(states) <= _MOST_COLUMNS
        if not states:
            return Narration("Forward recursion", "The first steps already settle it.")
        labels = [notation.label(state) or "going on" for state in states]
        blocks: list[Block] = []
        if notation.places:
            blocks.append(
                (
                    "The state after a step is ",
                    m.Phrase(", ".join(notation.names)),
                    f", which takes {len(states):,} values.",
                )
            )
        if condition != FALSE:
            blocks.append(("A run drops out at the first step with ", notation.phrase(condition), "."))
        if is_narrow and notation.places:
            cells: list[list[Inline]] = [
                [name, *(notation.chance(chain.rows[s].get(r, Fraction(0))) for r in states)]
                for name, s in zip(labels, states)
                if chain.moves[s]
            ]
            blocks += [
                "The transition matrix P has the chance of each move:",
                Grid(["from \\ to", *labels], cells, 1),
            ]
        power = m.Symbol("P") ** (final - begin)
        text: Inline = (
            "The chances after each step are those after the one before, times the chances of the moves"
        )
        if is_power:
            text = (
                f"The chances after step {final:,} are those after step {begin:,} times ",
                power,
                ", which repeated squaring gives",
            )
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
        blocks += [
            (text, ":" if is_narrow else ". Only the states that count are shown:"),
            Grid([notation.step, *headings], table, 1),
        ]
        if isinstance(step.value, Mapping):
            return Narration("Forward recursion", *blocks, "And so on: each probability is what drops out.")
        kind = "chance" if step.question.kind == "probability" else "mean"
        blocks.append(
            f"Weigh each state in the last row by the {kind} that one more step gives for what is asked."
        )
        row = self.rows[final]
        terms: list[m.Math] = [tell.numeral(row[None])] if row.get(None) else []
        terms += (tell.numeral(row[state]) * notation.chance(pay) for state, pay in self.last.items())
        title = "Powers of the transition matrix" if is_power else "Forward recursion"
        return Narration(title, *blocks, working=[m.Addition(terms)] * (0 < len(terms) <= tell.MOST_TERMS))
