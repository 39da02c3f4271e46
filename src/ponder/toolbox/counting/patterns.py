"""Outcomes counted by their pattern of equal values: all different, two pairs, a full house."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.labels import counted
from ponder.core.documents.mathematics import Math, Operand
from ponder.core.expressions import Question
from ponder.core.expressions.features import treats_kinds_alike
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import VAST, dotted, power, product, whole, words

_MOST_PATTERNS, _MOST_CELLS, _MOST_ROWS = 6_000, 600_000, 16

Pattern = tuple[int, ...]  # how many draws share each kind that occurs, the most first


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    if sample.size > 1 and (kinds := len(sample.kinds)) > 2 and sample.is_even and sample.is_symmetric:
        tables = {table: sample.values(table) for table in sample.used}
        if treats_kinds_alike(sample.term, tables, kinds):
            yield _by_pattern(goal, sample)


def all_different(goal: Question, sample: Sample) -> Iterator[Finish]:
    if sample.counts_values:
        *repeated, different = (bool(sample.at(k + 1)) for k in range(sample.size))
        if different not in repeated and (sample.size > 2 or different):
            yield _all_different(goal, sample, not different)


def _all_different(goal: Question, sample: Sample, is_opposite: bool) -> Finish:
    chance = Fraction(_pattern_count(sample, (1,) * sample.size), sample.outcomes)
    return AllDifferent(sample, is_opposite=is_opposite).finish(goal, lambda: chance, 1.05)


class AllDifferent(SampleRule):
    """P(n draws from N values all differ) = N/N × (N − 1)/N × ... × (N − n + 1)/N"""

    name = "count.different"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, copies, k = self.sample, self.sample.weights[0], say.INDEX
        start = f"Take the complement: all {sample.size:,} differ. " * self.is_opposite
        if sample.size > len(sample.kinds):
            text = (
                f"{sample.size:,} draws cannot all differ, since there are only {len(sample.kinds):,} values."
            )
            return Narration("Pigeonhole principle", text)
        total, taken = sample.total, int(sample.is_dealt)
        ratios: list[Math] = [m.Ratio(total - copies * n, total - taken * n) for n in range(sample.size)]
        text = "{}. Given that the first {} differ, the next misses them in {} of {} equally likely ways."
        ways = total - product(copies, k, sign=""), total - k if sample.is_dealt else whole(total)
        chain = self.or_opposite(product(*dotted(ratios, say.MOST_WRITTEN)))
        return Narration("Chain rule", (start, words(text, say.setting(sample), k, *ways)), working=[chain])


def _patterns(size: int, most: int, kinds: int) -> Iterator[Pattern]:
    if not size:
        yield ()
    for first in range(min(size, most), (size - 1) // max(kinds, 1), -1) if size and kinds else ():
        yield from ((first, *rest) for rest in _patterns(size - first, first, kinds - 1))


def _pattern_count(sample: Sample, pattern: Pattern) -> int:
    repeats = math.prod(map(math.factorial, Counter(pattern).values()))
    choices = math.perm(len(sample.kinds), len(pattern)) // repeats
    return choices * sample.arrangements((sample.weights[0], count) for count in pattern)


def _by_pattern(goal: Question, sample: Sample) -> Finish:
    most = sample.weights[0] if sample.is_dealt else sample.size
    limit = min(_MOST_PATTERNS, _MOST_CELLS // sample.size)
    patterns = list(islice(_patterns(sample.size, most, len(sample.kinds)), limit + 1))
    if len(patterns) > limit:
        raise NotApplicable("the draws can fall into too many patterns")
    holds = sample.evaluated(np.array([np.repeat(range(len(pattern)), pattern) for pattern in patterns]))
    inside, outside = ([p for p, own in zip(patterns, holds) if bool(own) == side] for side in (True, False))
    is_opposite = 0 < len(outside) < len(inside)
    side = outside if is_opposite else inside
    if side == [(1,) * sample.size]:
        return _all_different(goal, sample, is_opposite)
    if not 0 < len(side) <= _MOST_ROWS:
        raise NotApplicable("the conclusion holds in no pattern, or in too many to list")
    chance = Fraction(sum(_pattern_count(sample, pattern) for pattern in side), sample.outcomes)
    rule = ByPattern(sample, side, is_opposite=is_opposite)
    return rule.finish(goal, lambda: chance, 1.05 + max(0, len(side) - 4) / 10)


def _described(pattern: Pattern, what: str) -> str:
    if len(pattern) == 1:
        return f"all {pattern[0]:,} have the same {what}."
    figures = f" (the pattern {_pattern_name(pattern)})" * (len(pattern) <= say.MOST_WRITTEN)
    return f"equal values make {_in_groups(pattern)}{figures}."


def _pattern_name(pattern: Pattern) -> str:
    return "-".join(map(str, pattern)) if len(pattern) <= say.MOST_WRITTEN else _in_groups(pattern)


def _in_groups(pattern: Pattern) -> str:
    """Such as "2 pairs and 1 single"."""
    groups = []
    for size, number in Counter(pattern).items():
        noun = {1: "single", 2: "pair", 3: "triple"}.get(size, "set")
        groups.append(counted(number, noun) + f" of {size}" * (size > 3))
    return say.joined(groups)


@dataclass
class ByPattern(SampleRule):
    """P(A) = Σ over A's patterns of (choices of values) × (ways to draw them) / all outcomes."""

    name = "count.patterns"
    patterns: list[Pattern]

    def _choices(self, pattern: Pattern) -> list[tuple[int, int, Operand]]:
        """For each count in the pattern: how many values have it, and the ways to choose those."""
        found, left = [], len(self.sample.kinds)
        for count, number in Counter(pattern).items():
            found.append((count, number, say.choose(left, number)))
            left -= number
        return found

    def _ways(self, pattern: Pattern) -> Math:
        sample, copies, choices = self.sample, self.sample.weights[0], self._choices(pattern)
        if sample.is_dealt:
            return product(*(f for k, n, values in choices for f in (values, power(_copies(copies, k), n))))
        return product(
            *(values for *_, values in choices), say.orderings(pattern), power(copies, sample.size)
        )

    def _in_words(self, pattern: Pattern) -> Inline:
        sample, copies, parts = self.sample, self.sample.weights[0], list[Inline]()
        for count, number, values in self._choices(pattern):
            often = {1: "once", 2: "twice"}.get(count, f"{count} times")
            subject = "the value that occurs" if number == 1 else f"the {number} values that occur"
            ways = _in_ways(values) if values != 1 else "no choice"
            parts.append((", then " if parts else " Choose ", f"{subject} {often} (", ways, ")"))
            if sample.is_dealt and count < copies:
                which = f"its {copies}" if number == 1 else f"the {copies} of each"
                ways = _in_ways(power(_copies(copies, count), number))
                parts.append((f" and {count} of {which} (", ways, ")"))
        if not sample.is_dealt and len(pattern) > 1:
            parts.append((", then their order (", _in_ways(say.orderings(pattern)), ")"))
        return *parts, "."

    def _all_equal(self) -> Narration:
        sample, taken = self.sample, int(self.sample.is_dealt)
        chance = m.Ratio(sample.weights[0] - taken, sample.total - taken)
        later = "the second" if sample.size == 2 else f"each of the other {sample.size - 1:,}"
        start = "Take the complement: they all match. " * self.is_opposite + say.setting(sample)
        text = f"{start}. Whatever the first is, {later} matches it with probability ", chance, "."
        return Narration("Chain rule", text, working=[self.or_opposite(power(chance, sample.size - 1))])

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, patterns, copies = self.sample, self.patterns, self.sample.weights[0]
        counts = [_pattern_count(sample, pattern) for pattern in patterns]
        what = say.attribute(sample) if copies > 1 else ""
        values = (
            f" There are {len(sample.kinds):,} values{f' of {what}' * bool(what)}, with {copies:,} of each."
        )
        start = say.equally_likely(sample), values * (copies > 1), f" {self.conclusion_holds} if "
        if patterns == [(sample.size,)] and (sample.size == 2 or not sample.is_dealt):
            return self._all_equal()
        if len(patterns) == 1:
            text = start, _described(patterns[0], what or "value"), self._in_words(patterns[0])
            return Narration("Counting", text, working=self.counted_out(self._ways(patterns[0]), counts[0]))
        how = "which of the copies of each are drawn" if sample.is_dealt else "their order"
        figures = list(map(whole, counts))
        working = self.counted_out(m.Addition(figures), sum(counts))
        if is_vast := sample.outcomes >= VAST:
            figures = [numeral(Fraction(count, sample.outcomes)) for count in counts]
            working = [self.or_opposite(m.Addition(figures))]
        rows: list[list[Inline]] = [[_pattern_name(p), self._ways(p), f] for p, f in zip(patterns, figures)]
        ending = "equal values fall into one of these patterns. "
        ending += f"For each, choose the values and then {how}."
        grid = Grid(["pattern", "ways", "probability" if is_vast else "number"], rows, 2)
        return Narration("Counting", (start, ending), grid, working=working)


def _copies(copies: int, count: int) -> Operand:
    return m.BinomialCoefficient(copies, count) if copies > 1 else 1


def _in_ways(number: Operand) -> Inline:
    return counted(number, "way") if isinstance(number, int) else (number, " ways")
