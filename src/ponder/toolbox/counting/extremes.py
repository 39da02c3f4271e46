"""The largest or the smallest of like draws, by its distribution function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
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
from ponder.core.expressions.features import like_operands
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.moves import Finish, answer_from
from ponder.toolbox.wording import runs, shifted, words

_MOST_STRETCHES = 3
_TITLE = "Distribution function"


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    if not (isinstance(extreme := sample.statistic, Call) and like_operands(extreme, "max", "min")):
        return
    pairs = sorted(zip(sample.values(sample.used[0]), sample.weights), reverse=extreme.op == "min")
    values, within = [value for value, _ in pairs], [0, *accumulate(weight for _, weight in pairs)]
    if not all(isinstance(value, (int, Fraction)) for value in values):
        return
    holds = [place for place, value in enumerate(values) if sample.at(value)]
    if 0 < len(runs(holds)) <= _MOST_STRETCHES if goal.kind == "probability" else sample.term == extreme:
        rule = Extreme(sample, extreme.op, values, within, runs(holds))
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

    @property
    def _chances(self) -> list[Fraction]:
        return [high - low for low, high in pairwise(map(self.sample.chance_within, self.within))]

    def value(self, goal: Question) -> Result:
        return answer_from(goal, sorted(zip(map(self.sample.at, self.values), self._chances)))

    def _claim(self, bound: Math, sign: str = "") -> Math:
        return m.Claim(m.Relation(m.Words(self.op), sign or ("≤" if self.op == "max" else "≥"), bound))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        word, side = ("largest", "most") if self.op == "max" else ("smallest", "least")
        text = f"{{}}. The {word} is at {side} {{}} exactly when every draw is at {side} {{}}."
        reason, values = words(text, say.setting(self.sample), INDEX, INDEX), sorted(self.values)
        if step.question.kind == "probability":
            return Narration(_TITLE, reason, working=self._differences())
        if self.sample.has_singles and values == list(range(int(values[0]), int(values[-1]) + 1)):
            return self._of_a_die(step.question, reason, values[0], values[-1])
        rows = [
            [numeral(value), say.all_within(self.sample, weight), numeral(chance)]
            for value, weight, chance in zip(self.values, self.within[1:], self._chances)
        ]
        grid = Grid([INDEX, self._claim(INDEX), self._claim(INDEX, "=")], rows)
        is_added = step.question.kind == "expectation" and len(values) <= MOST_TERMS
        mean = [weighted_sum(zip(self.values, self._chances))] * is_added
        return Narration(
            _TITLE, (reason, " The differences give each value's probability."), grid, working=mean
        )

    def _differences(self) -> list[Math]:
        """The function at the end of each stretch, less the function before it."""

        def line(up_to: Callable[[int], Math]) -> Math:
            terms: list[m.Operand] = []
            for low, high in self.stretches:
                terms += [
                    1 if high + 1 == len(self.values) else up_to(high + 1),
                    *([-up_to(low)] if low else []),
                ]
            return m.Addition(terms)

        claims = line(lambda end: self._claim(numeral(self.values[end - 1])))
        return [claims, line(lambda end: say.all_within(self.sample, self.within[end]))]

    def _of_a_die(self, question: Question, reason: Inline, low: int, high: int) -> Narration:
        """Where the values are equally likely whole numbers in a row, the function is a formula in k."""
        k, is_max = INDEX, self.op == "max"
        within, beyond = (
            say.all_within(self.sample, shifted(k, 1 - low - shift) if is_max else high + 1 - shift - k)
            for shift in (0, 1)
        )
        function = Equation(self._claim(k), [("=", within)])
        if question.kind == "distribution":
            return Narration(
                _TITLE, reason, function, Equation(self._claim(k, "="), [("=", within - beyond)])
            )
        sums = [
            m.Summation(term, k, low, high)
            for term in (self._claim(k, "≥"), 1 - beyond if is_max else within)
        ]
        start = f"{low - 1} plus " * (low != 1)
        tail = f"The mean is {start}the sum of the probabilities of reaching each value."
        return Narration(
            _TITLE, reason, function, tail, working=[(low - 1) + s if low != 1 else s for s in sums]
        )
