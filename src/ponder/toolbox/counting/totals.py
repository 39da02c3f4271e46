"""The total of many fair dice, by stars and bars."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial

from ponder.core.derivations import Narration, Step
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Equation, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Question
from ponder.core.expressions.features import tally_of
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.moves import Finish, answer_from
from ponder.toolbox.wording import MINUS_ONE, alternating, product, runs, words

_MOST_TOTALS, _MOST_LISTED = 2_000, 216
_TOTAL = m.Symbol("s")


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    faces, size = sample.values(sample.used[0]), sample.size
    if sample.is_dealt or not sample.has_singles or len(tally_of(sample.term)) < 3 or len(faces) < 3:
        return
    if set(map(type, faces)) != {int} or not max(faces) - min(faces) < len(faces) <= _MOST_TOTALS // size:
        return
    least, span = size * min(faces), size * (len(faces) - 1)
    if goal.kind == "distribution":
        if sample.term == sample.statistic and sample.outcomes > _MOST_LISTED:
            ways = ((least + s, _ways(sample, s, size - 1)) for s in range(span + 1))
            yield EveryTotal(sample, min(faces)).finish(goal, cache(lambda: answer_from(goal, ways)), 0.95)
    elif len(stretches := runs(n for n in range(span + 1) if sample.at(least + n))) == 1:
        ((low, high),) = stretches
        ends = (span - high, span - low) if (is_high := low + high > span) else (low, high)
        rule = StarsAndBars(sample, max(faces) if is_high else min(faces), is_high, *ends)
        yield rule.finish(goal, lambda: Fraction(rule.count(), sample.outcomes), effort=2.4)


def _ways(sample: Sample, total: int, bars: int) -> int:
    size, faces = sample.size, sample.total
    terms = (
        math.comb(size, k) * math.comb(total - faces * k + bars, bars) for k in range(total // faces + 1)
    )
    return sum(-term if k % 2 else term for k, term in enumerate(terms))


def _term(sample: Sample, room: m.Operand, bars: int, k: m.Operand) -> Math:
    """The ways in which k given dice are too large. `room` is the total plus the bars."""
    left = room - (sample.total * k if isinstance(k, int) else product(sample.total, k, sign=""))
    return product(m.BinomialCoefficient(sample.size, k) if k else 1, m.BinomialCoefficient(left, bars))


def _reason(sample: Sample, bars: int) -> Inline:
    text = (
        f"By stars and bars, {sample.size} whole numbers from 0 up add up to {{}}{{}} in {{}} ways. By "
        f"inclusion-exclusion, leave out those in which some are {sample.total} or more: for {{}} given "
        "ones, that is the same count with {} less to share."
    )
    bound, ways = "at most " * (bars == sample.size), m.BinomialCoefficient(_TOTAL + bars, bars)
    return words(text, bound, _TOTAL, ways, INDEX, product(sample.total, INDEX, sign=""))


@dataclass
class EveryTotal(SampleRule):
    """As `StarsAndBars`, for the whole distribution."""

    name = "count.total"
    face: int

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, size, k = self.sample, self.sample.size, INDEX
        shift = f" Take {self.face} from each, so that it is in 0..{sample.total - 1}." * bool(self.face)
        last = m.Application("floor", [_TOTAL / sample.total])
        ways = m.Summation(MINUS_ONE**k * _term(sample, _TOTAL + (size - 1), size - 1, k), k, 0, last)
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
        return alternating(partial(_term, self.sample, total + bars, bars), 0, total // self.sample.total, 4)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, sums = self.sample, self._sums()
        change = (
            f"Replace each by {self.face} minus it" if self.is_reflected else f"Take {self.face} from each"
        )
        shift = f"{change}, so that it is in 0..{sample.total - 1}. " * bool(self.face or self.is_reflected)
        wanted = f"be {self.low}" if self.low == self.high else f"be at most {self.high}"
        wanted += f", but not at most {self.low - 1}" * (0 < self.low < self.high)
        aim = f" {shift}The total must {'then ' * bool(shift)}{wanted}. "
        text = say.equally_likely(sample), aim, _reason(sample, sums[0][1])
        first, *second = (self._formula(*each) for each in sums)
        working = self.counted_out(first - second[0] if second else first, self.count())
        return Narration("Stars and bars", text, working=working)
