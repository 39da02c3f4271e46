"""The balance equations, whose solution is each state's share of the time in the long run."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.chains.transitions import Row
from ponder.core.derivations import Narration, Step
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation
from ponder.core.expressions import Question
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.toolbox.processes.chain import Chain, Equations, Values
from ponder.toolbox.processes.first_step import ChainEquations
from ponder.toolbox.processes.notation import Notation, Part

_MOST_CLASSES = 4


def balance(goal: Question, chain: Chain, equations: Equations) -> Step:
    classes, shares = equations.closed_classes, equations.shares()
    averages = dict.fromkeys(chain.moves, Fraction(0))
    for states in classes:
        averages |= dict.fromkeys(
            states, sum((shares[s] * _next_gain(chain, s) for s in states), Fraction(0))
        )
    values = equations.solved(averages)
    value = sum((chance * values[move.state] for move, chance in chain.start.items()), Fraction(0))
    return Step(Balance(chain, [shares, values], classes), goal, value)


def _next_gain(chain: Chain, state: Row) -> Fraction:
    return sum((chance * move.gain for move, chance in chain.moves[state].items()), Fraction(0))


def _period(chain: Chain, states: list[Row]) -> int:
    depths, queue = {states[0]: 0}, [states[0]]
    for state in queue:
        queue += (fresh := [other for other in chain.row(state) if other not in depths])
        depths |= dict.fromkeys(fresh, depths[state] + 1)
    return math.gcd(*(depths[s] + 1 - depths[r] for s in states for r in chain.row(s)))


@dataclass
class Balance(ChainEquations):
    """π(r) = Σ π(s) P(s → r) and Σ π(s) = 1, within each closed class."""

    name = "recursion.balance"
    classes: list[list[Row]]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chain, notation, (shares, values) = self.chain, Notation(self.chain), self.columns
        term = notation.phrase(body := chain.passage.target.operands[1])
        if not notation.places:
            text = "Every step has the same distribution, so the long-run average is the mean of ", term, "."
            return Narration("Law of large numbers", text)
        arrivals = {(move.state, move.gain) for moves in chain.moves.values() for move in moves}
        is_of_state = len(arrivals) == len(gains := dict(arrivals))
        gains = gains if is_of_state else {state: _next_gain(chain, state) for state in chain.moves}
        passing = [state for state in chain.moves if not shares[state]]
        blocks: list[Block] = [
            ("Let ", notation.at("π"), " be the long-run share of the steps with ", notation.where, ".")
        ]
        if passing:
            blocks.append(f"The chain leaves {notation.states(passing)} for good, so that has no share.")
        if not is_of_state:
            mean = "probability" if is_truth(body) else "mean"
            blocks.append((f"Each share is weighed by the {mean} of ", term, " one step later."))
        if self.classes[1:]:
            blocks.append(
                f"The chain ends up in one of {len(self.classes):,} closed classes, and stays there."
            )
            blocks.append(("Let ", notation.at("v"), " be the long-run average, from ", notation.where, "."))
        for states in self.classes[:_MOST_CLASSES]:
            blocks += self._within(states, notation)
            if self.classes[1:]:
                lines = self._weighed(states, gains, notation) if states[1:] else []
                steps = {str(line): ("=", line) for line in (*lines, tell.numeral(values[states[0]]))}
                remark = " throughout the class" * (len(states) > 1)
                blocks.append(Equation(notation.at("v", states[0]), list(steps.values()), remark))
        if not self.classes[1:]:
            return Narration(
                "Balance equations", *blocks, working=self._weighed(self.classes[0], gains, notation)
            )
        if more := len(self.classes[_MOST_CLASSES:]):
            blocks.append(f"… and likewise for {more:,} more.")
        if passing:
            sides = {s: [((Part(Fraction(1), "v", r),), p) for r, p in chain.row(s).items()] for s in passing}
            blocks += ["Elsewhere, condition on the next step:", *notation.equations("v", sides)]
            blocks.append(self.table(notation, {"v": values}, passing))
        opening = [(move.state, chance) for move, chance in chain.start.items()]
        working = [
            notation.sum([((Part(Fraction(1), "v", s),), p) for s, p in opening], tell.numeral),
            notation.sum([((Part(values[s]),), p) for s, p in opening], tell.numeral),
        ]
        return Narration("Balance equations", *blocks, working=working)

    def _within(self, states: list[Row], notation: Notation) -> list[Block]:
        if len(states) == 1:
            return [f"Once at {notation.states(states)}, it stays there."]
        sides: dict[Row, list[tuple[tuple[Part, ...], Fraction]]] = {state: [] for state in states}
        for source in states:
            for state, chance in self.chain.row(source).items():
                sides[state].append(((Part(Fraction(1), "π", source),), chance))
        among = f"Within the class of {notation.states(states)}, a" if self.classes[1:] else "A"
        period = _period(self.chain, states)
        return [
            f"{among} state is entered as often as it is left, and the shares add up to 1:",
            *notation.equations("π", sides),
            self.table(notation, {"π": self.columns[0]}, states),
            f"The period is {period}, so the chances at one step never settle, but these shares do."
            * (period > 1),
        ]

    def _weighed(self, states: list[Row], gains: Values, notation: Notation) -> list[m.Math]:
        counted = [state for state in states if gains[state]]
        return [
            notation.sum([((Part(Fraction(1), "π", s),), gains[s]) for s in counted], tell.numeral),
            notation.sum([((Part(self.columns[0][s]),), gains[s]) for s in counted], tell.numeral),
        ]
