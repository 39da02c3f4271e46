"""The largest or the smallest of like draws, by its distribution function."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import MOST_TERMS, numeral, weighted_sum
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation, Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Question
from ponder.core.expressions.features import like_features, statistic_of, value_at
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.moves import Finish

_MOST_STRETCHES = 3


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    extreme = statistic_of(sample.term)
    if not (isinstance(extreme, Call) and extreme.op in ("max", "min") and like_features(extreme.args)):
        return
    pairs = sorted(zip(sample.values(sample.used[0]), sample.weights), reverse=extreme.op == "min")
    values, within = [value for value, _ in pairs], [0, *accumulate(weight for _, weight in pairs)]
    if not all(isinstance(value, (int, Fraction)) for value in values):
        return
    holds = [place for place, value in enumerate(values) if value_at(sample.term, extreme, value)]
    if 0 < len(say.runs(holds)) <= _MOST_STRETCHES if goal.kind == "probability" else sample.term == extreme:
        rule = Extreme(sample, extreme.op, values, within, say.runs(holds))
        yield rule.finish(goal, lambda: rule.value(goal), effort=0.95)


@dataclass
class Extreme(SampleRule):
    """P(max ≤ k) = P(every draw ≤ k), and P(max = k) is the difference of two of those.

    `values` rise for a maximum and fall for a minimum, and `within[i]` is the weight of the first i of them.
    """

    name = "count.extreme"
    op: str
    values: list[Any]
    within: list[int]
    stretches: list[tuple[int, int]]

    def value(self, goal: Question) -> Result:
        chances = [high - low for low, high in pairwise(map(self.sample.chance_within, self.within))]
        if goal.kind == "distribution":
            return {value: chance for value, chance in sorted(zip(self.values, chances)) if chance}
        if goal.kind == "expectation":
            return sum(value * chance for value, chance in zip(self.values, chances))
        return sum((sum(chances[low : high + 1]) for low, high in self.stretches), Fraction(0))

    def _all_within(self, weight: int | Math) -> Math:
        sample = self.sample
        if sample.is_dealt:
            return m.BinomialCoefficient(weight, sample.size) / say.all_outcomes(sample)
        return (
            say.chance(sample, weight) if isinstance(weight, int) else weight / sample.total
        ) ** sample.size

    def _claim(self, bound: Math, sign: str = "") -> Math:
        return m.Claim(m.Relation(m.Words(self.op), sign or ("≤" if self.op == "max" else "≥"), bound))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, values, k, title = self.sample, self.values, say.INDEX, "Distribution function"
        word, side = ("largest", "most") if self.op == "max" else ("smallest", "least")
        reason: Inline = (
            f"{say.setting(sample)}. The {word} is at {side} ",
            k,
            f" exactly when every draw is at {side} ",
            k,
            ".",
        )
        if step.question.kind == "probability":
            ends = [
                (sign, end) for low, high in self.stretches for sign, end in ((1, high + 1), (-1, low)) if end
            ]
            lines = [
                m.Addition(
                    [
                        m.Negation(form(end)) if sign < 0 else 1 if end == len(values) else form(end)
                        for sign, end in ends
                    ]
                )
                for form in (
                    lambda end: self._claim(numeral(values[end - 1])),
                    lambda end: self._all_within(self.within[end]),
                )
            ]
            return Narration(title, reason, working=lines)
        low, high = min(values), max(values)
        is_die = set(sample.weights) == {1} and sorted(values) == list(range(int(low), int(high) + 1))
        if not is_die:
            rows = [
                [numeral(value), self._all_within(weight)] for value, weight in zip(values, self.within[1:])
            ]
            chances = [b - a for a, b in pairwise(map(sample.chance_within, self.within))]
            grid = Grid(
                [k, self._claim(k), self._claim(k, "=")],
                [[*row, numeral(p)] for row, p in zip(rows, chances)],
            )
            mean = [weighted_sum(zip(values, chances))] * (
                step.question.kind == "expectation" and len(values) <= MOST_TERMS
            )
            return Narration(
                title, (reason, " The differences give each value's probability."), grid, working=mean
            )

        def reach(shift: int) -> Math:
            """How many values lie within k, less the shift."""
            offset = 1 - low - shift if self.op == "max" else high + 1 - shift
            return (
                offset - k
                if self.op == "min"
                else k + offset
                if offset > 0
                else k - (-offset)
                if offset
                else k
            )

        function = Equation(self._claim(k), [("=", self._all_within(reach(0)))])
        if step.question.kind == "distribution":
            mass = Equation(
                self._claim(k, "="), [("=", self._all_within(reach(0)) - self._all_within(reach(1)))]
            )
            return Narration(title, reason, function, mass)
        reached = 1 - self._all_within(reach(1)) if self.op == "max" else self._all_within(reach(0))
        sums = [m.Summation(term, k, low, high) for term in (self._claim(k, "≥"), reached)]
        start = f"{low - 1} plus " * (low != 1)
        tail = f"The mean is {start}the sum of the probabilities of reaching each value."
        return Narration(
            title, reason, function, tail, working=[(low - 1) + s if low != 1 else s for s in sums]
        )
