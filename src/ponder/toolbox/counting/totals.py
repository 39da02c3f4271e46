"""The total of many fair dice, by stars and bars."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.values import Result
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Question
from ponder.core.expressions.features import statistic_of, tally_of, value_at
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.moves import Finish

_MOST_TOTALS, _MOST_LISTED = 2_000, 216
_TOTAL = m.Symbol("s")


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    faces, size = sample.values(sample.used[0]), sample.size
    if sample.is_dealt or set(sample.weights) != {1} or len(tally_of(sample.term)) < 3 or len(faces) < 3:
        return
    if {type(face) for face in faces} == {int} and max(faces) - min(faces) < len(
        faces
    ) <= _MOST_TOTALS // size:
        total, least = statistic_of(sample.term), size * min(faces)
        if goal.kind == "distribution":
            if sample.term == total and sample.outcomes > _MOST_LISTED:
                yield EveryTotal(sample, min(faces)).finish(
                    goal, partial(_distribution, sample, min(faces)), effort=0.95
                )
            return
        holds = [n for n in range(size * (len(faces) - 1) + 1) if value_at(sample.term, total, least + n)]
        if len(stretches := say.runs(holds)) == 1:
            (low, high), span = stretches[0], size * (len(faces) - 1)
            ends = (span - high, span - low) if (is_high := low + high > span) else (low, high)
            rule = StarsAndBars(sample, max(faces) if is_high else min(faces), is_high, *ends)
            yield rule.finish(goal, lambda: Fraction(rule.count(), sample.outcomes), effort=2.4)


def _ways(sample: Sample, total: int, bars: int) -> int:
    size, faces = sample.size, sample.total
    terms = (
        math.comb(size, k) * math.comb(total - faces * k + bars, bars) for k in range(total // faces + 1)
    )
    return sum(-term if k % 2 else term for k, term in enumerate(terms))


def _distribution(sample: Sample, face: int) -> Result:
    totals = range(sample.size * (sample.total - 1) + 1)
    return {
        sample.size * face + s: Fraction(_ways(sample, s, sample.size - 1), sample.outcomes) for s in totals
    }


def _reason(sample: Sample, bars: int) -> Inline:
    bound = "at most " * (bars == sample.size)
    return (
        (f"By stars and bars, {sample.size} whole numbers from 0 up add up to {bound}", _TOTAL, " in "),
        (
            m.BinomialCoefficient(_TOTAL + bars, bars),
            " ways. By inclusion-exclusion, leave out those in which ",
        ),
        (f"some are {sample.total} or more: for ", INDEX, " given ones, that is the same count with "),
        (m.Multiplication((sample.total, INDEX), ""), " less to share."),
    )


@dataclass
class EveryTotal(SampleRule):
    """As `StarsAndBars`, for the whole distribution."""

    name = "count.total"
    face: int

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, size, k = self.sample, self.sample.size, INDEX
        shift = f" Take {self.face} from each, so that it is in 0..{sample.total - 1}." * bool(self.face)
        shared = m.BinomialCoefficient(
            _TOTAL + (size - 1) - m.Multiplication((sample.total, k), ""), size - 1
        )
        last = m.Application("floor", [_TOTAL / sample.total])
        ways = m.Summation(say.MINUS_ONE**k * m.BinomialCoefficient(size, k) * shared, k, 0, last)
        total = _TOTAL + size * self.face if self.face else _TOTAL
        claim = m.Claim(m.Relation(m.Words("total"), "=", total))
        text = say.equally_likely(sample), f"{shift} ", _reason(sample, size - 1)
        return Narration("Stars and bars", text, Equation(claim, [("=", ways / say.all_outcomes(sample))]))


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
        first, *second = (_ways(self.sample, *each) for each in self._sums())
        return first - sum(second)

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
        sample, sums = self.sample, self._sums()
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
            _reason(sample, bars),
        )
        first, *second = (self._formula(*each) for each in sums)
        working = say.counted_out(first - second[0] if second else first, self.count(), sample)
        return Narration("Stars and bars", text, working=working)
