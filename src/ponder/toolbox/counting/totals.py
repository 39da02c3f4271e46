"""The total of many fair dice, by stars and bars."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Step
from ponder.core.documents import mathematics as m
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Question
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.terms import statistic_of, tally_of, value_at
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.moves import Finish

_MOST_TOTALS = 5_000


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    faces, size = sample.values(sample.used[0]), sample.size
    if sample.is_dealt or set(sample.weights) != {1} or len(tally_of(sample.term)) < 3 or len(faces) < 3:
        return
    if {type(face) for face in faces} == {int} and max(faces) - min(faces) < len(
        faces
    ) <= _MOST_TOTALS // size:
        total, least = statistic_of(sample.term), size * min(faces)
        holds = [n for n in range(size * (len(faces) - 1) + 1) if value_at(sample.term, total, least + n)]
        if len(stretches := say.runs(holds)) == 1:
            (low, high), span = stretches[0], size * (len(faces) - 1)
            ends = (span - high, span - low) if (is_high := low + high > span) else (low, high)
            rule = StarsAndBars(sample, max(faces) if is_high else min(faces), is_high, *ends)
            yield rule.finish(goal, lambda: Fraction(rule.count(), sample.outcomes), effort=2.4)


@dataclass
class StarsAndBars(SampleRule):
    """n dice with faces 0..f − 1 add up to s in Σ (−1)^k C(n, k) C(s − f k + n − 1, n − 1) ways.

    For at most s, a further part takes up the slack. Counted from `face`, the total is from `low` to `high`.
    """

    name = "count.total"
    face: int  # the lowest, or the highest if the dice are counted down from that
    is_reflected: bool
    low: int
    high: int

    def _sums(self) -> list[tuple[int, int]]:
        """Each total that is counted, with its number of bars. The second, if any, is subtracted."""
        size = self.sample.size
        if self.low == self.high:
            return [(self.low, size - 1)]
        return [(self.high, size), *[(self.low - 1, size)] * (self.low > 0)]

    def count(self) -> int:
        size, faces = self.sample.size, self.sample.total
        first, *second = (
            sum(
                (-1) ** k * math.comb(size, k) * math.comb(s - faces * k + bars, bars)
                for k in range(s // faces + 1)
            )
            for s, bars in self._sums()
        )
        return int(first - sum(second))

    def _formula(self, total: int, bars: int) -> Math:
        size, faces, k = self.sample.size, self.sample.total, INDEX
        if total // faces < 4:
            first, *terms = (
                say.times(
                    [
                        m.BinomialCoefficient(size, n) if n else 1,
                        m.BinomialCoefficient(total - faces * n + bars, bars),
                    ]
                )
                for n in range(total // faces + 1)
            )
            return m.Addition([first, *(term if n % 2 else -term for n, term in enumerate(terms))])
        shared = m.BinomialCoefficient(total + bars - m.Multiplication((faces, k), ""), bars)
        return m.Summation(say.MINUS_ONE**k * m.BinomialCoefficient(size, k) * shared, k, 0, total // faces)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, s, sums = self.sample, m.Symbol("s"), self._sums()
        change = (
            f"Replace each by {self.face} minus it" if self.is_reflected else f"Take {self.face} from each"
        )
        bars, shift = (
            sums[0][1],
            f"{change}, so that it is in 0..{sample.total - 1}. " * bool(self.face or self.is_reflected),
        )
        wanted = f"be {self.low}" if self.low == self.high else f"be at most {self.high}"
        wanted += f", but not at most {self.low - 1}" * (0 < self.low < self.high)
        text = (
            say.equally_likely(sample),
            f" {shift}The total must {'then ' * bool(shift)}{wanted}. ",
            f"By stars and bars, {sample.size} whole numbers from 0 up",
            (
                " add up to " + "at most " * (self.low < self.high),
                s,
                " in ",
                m.BinomialCoefficient(s + bars, bars),
                " ways.",
            ),
            (
                f" By inclusion-exclusion, leave out those in which some are {sample.total} or more: for ",
                INDEX,
            ),
            (
                " given ones, that is the same count with ",
                m.Multiplication((sample.total, INDEX), ""),
                " less to share.",
            ),
        )
        first, *second = (self._formula(*each) for each in sums)
        working = say.counted_out(first - second[0] if second else first, self.count(), sample)
        return Narration("Stars and bars", text, working=working)
