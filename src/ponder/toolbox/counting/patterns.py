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
from ponder.core.expressions import Call, Question
from ponder.core.expressions.features import like_features, statistic_of, treats_kinds_alike, value_at
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.moves import Finish

_MOST_PATTERNS, _MOST_CELLS, _MOST_ROWS = 6_000, 600_000, 16

Pattern = tuple[int, ...]  # how many draws share each kind that occurs, the most first


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    kinds, is_even = len(sample.kinds), len(set(sample.weights)) == 1
    if sample.size > 1 and kinds > 2 and is_even and sample.is_symmetric:
        tables = {table: sample.values(table) for table in sample.used}
        if treats_kinds_alike(sample.term, tables, kinds):
            yield _by_pattern(goal, sample)


def all_different(goal: Question, sample: Sample) -> Iterator[Finish]:
    size = statistic_of(sample.term)
    if (
        isinstance(size, Call)
        and size.op == "size"
        and like_features(size.args)
        and len(set(sample.weights)) == 1
    ):
        *repeated, different = (bool(value_at(sample.term, size, k + 1)) for k in range(sample.size))
        if different not in repeated and (sample.size > 2 or different):
            yield _all_different(goal, sample, not different)


def _all_different(goal: Question, sample: Sample, is_opposite: bool) -> Finish:
    chance = Fraction(_pattern_count(sample, (1,) * sample.size), sample.outcomes)
    return AllDifferent(sample, is_opposite).finish(goal, lambda: 1 - chance if is_opposite else chance, 1.05)


@dataclass
class AllDifferent(SampleRule):
    """P(n draws from N values all differ) = N/N × (N − 1)/N × ... × (N − n + 1)/N"""

    name = "count.different"
    is_opposite: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, copies, k = self.sample, self.sample.weights[0], say.INDEX
        start = f"Take the complement: all {sample.size:,} differ. " * self.is_opposite
        if sample.size > len(sample.kinds):
            text = (
                f"{sample.size:,} draws cannot all differ, since there are only {len(sample.kinds):,} values."
            )
            return Narration("Pigeonhole principle", text)
        lefts = [sample.total - place * sample.is_dealt for place in range(sample.size)]
        chain = say.times(
            say.dotted([m.Ratio(sample.total - copies * n, left) for n, left in enumerate(lefts)])
        )
        missing = sample.total - (m.Multiplication((copies, k), "") if copies > 1 else k)
        left = sample.total - k if sample.is_dealt else say.whole(sample.total)
        reason = k, " differ, the next misses them in ", missing, " of ", left, " equally likely ways."
        sentence = f"{start}{say.setting(sample)}. Given that the first ", reason
        return Narration("Chain rule", sentence, working=[1 - chain if self.is_opposite else chain])


def _patterns(size: int, most: int, kinds: int) -> Iterator[Pattern]:
    if not size:
        yield ()
    for first in range(min(size, most), (size - 1) // max(kinds, 1), -1) if size and kinds else ():
        yield from ((first, *rest) for rest in _patterns(size - first, first, kinds - 1))


def _pattern_count(sample: Sample, pattern: Pattern) -> int:
    choices = math.perm(len(sample.kinds), len(pattern)) // math.prod(
        map(math.factorial, Counter(pattern).values())
    )
    return choices * sample.arrangements((sample.weights[0], count) for count in pattern)


def _by_pattern(goal: Question, sample: Sample) -> Finish:
    most = sample.weights[0] if sample.is_dealt else sample.size
    limit = min(_MOST_PATTERNS, _MOST_CELLS // sample.size)
    patterns = list(islice(_patterns(sample.size, most, len(sample.kinds)), limit + 1))
    if len(patterns) > limit:
        raise NotApplicable("the draws can fall into too many patterns")
    holds = sample.evaluated(
        np.array([np.repeat(range(len(pattern)), pattern) for pattern in patterns])
    ).tolist()
    inside, outside = (
        [p for p, truth in zip(patterns, holds) if bool(truth) == side] for side in (True, False)
    )
    is_opposite = 0 < len(outside) < len(inside)
    side = outside if is_opposite else inside
    if side == [(1,) * sample.size]:
        return _all_different(goal, sample, is_opposite)
    if not 0 < len(side) <= _MOST_ROWS:
        raise NotApplicable("the conclusion holds in no pattern, or in too many to list")
    chance = Fraction(sum(_pattern_count(sample, pattern) for pattern in side), sample.outcomes)
    rule = ByPattern(sample, side, is_opposite)
    return rule.finish(goal, lambda: 1 - chance if is_opposite else chance, 1.05 + max(0, len(side) - 4) / 10)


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
    is_opposite: bool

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
            return say.times(
                f for k, n, values in choices for f in (values, say.power(_copies(copies, k), n))
            )
        return say.times(
            [*(values for *_, values in choices), say.orderings(pattern), say.power(copies, sample.size)]
        )

    def _in_words(self, pattern: Pattern) -> Inline:
        sample, copies, parts = self.sample, self.sample.weights[0], list[Inline]()
        for count, number, values in self._choices(pattern):
            often = {1: "once", 2: "twice"}.get(count, f"{count} times")
            subject = "the value that occurs" if number == 1 else f"the {number} values that occur"
            chosen = (
                (f"{subject} {often} (", _in_ways(values), ")")
                if values != 1
                else f"{subject} {often} (no choice)"
            )
            parts.append((", then " if parts else " Choose ", chosen))
            if sample.is_dealt and count < copies:
                which = (
                    f" and {count} of its {copies}"
                    if number == 1
                    else f" and {count} of the {copies} of each"
                )
                parts.append((f"{which} (", _in_ways(say.power(_copies(copies, count), number)), ")"))
        if not sample.is_dealt and len(pattern) > 1:
            parts.append((", then their order (", _in_ways(say.orderings(pattern)), ")"))
        return *parts, "."

    def _all_equal(self) -> Narration:
        sample, taken = self.sample, int(self.sample.is_dealt)
        chance = m.Ratio(sample.weights[0] - taken, sample.total - taken)
        later = "the second" if sample.size == 2 else f"each of the other {sample.size - 1:,}"
        start = "Take the complement: they all match. " * self.is_opposite + say.setting(sample)
        text = f"{start}. Whatever the first is, {later} matches it with probability ", chance, "."
        formula = say.times([say.power(chance, sample.size - 1)])
        return Narration("Chain rule", text, working=[1 - formula if self.is_opposite else formula])

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, patterns, copies = self.sample, self.patterns, self.sample.weights[0]
        counts = [_pattern_count(sample, pattern) for pattern in patterns]
        what = say.attribute(sample) if copies > 1 else ""
        values = (
            f" There are {len(sample.kinds):,} values{f' of {what}' * bool(what)}, with {copies:,} of each."
        )
        verb = "fails only" if self.is_opposite else "holds"
        start = (
            say.equally_likely(sample),
            values * (copies > 1),
            f" The conclusion {verb} if ",
        )
        if patterns == [(sample.size,)] and (sample.size == 2 or not sample.is_dealt):
            return self._all_equal()
        if len(patterns) == 1:
            text = start, _described(patterns[0], what or "value"), self._in_words(patterns[0])
            working = say.counted_out(self._ways(patterns[0]), counts[0], sample, self.is_opposite)
            return Narration("Counting", text, working=working)
        how = "which of the copies of each are drawn" if sample.is_dealt else "their order"
        working = say.counted_out(
            m.Addition(list(map(say.whole, counts))), sum(counts), sample, self.is_opposite
        )
        figures = list(map(say.whole, counts))
        if is_vast := sample.outcomes >= say.VAST:
            figures = [numeral(Fraction(count, sample.outcomes)) for count in counts]
            working = [1 - m.Addition(figures) if self.is_opposite else m.Addition(figures)]
        rows: list[list[Inline]] = [[_pattern_name(p), self._ways(p), f] for p, f in zip(patterns, figures)]
        ending = "equal values fall into one of these patterns. "
        ending += f"For each, choose the values and then {how}."
        grid = Grid(["pattern", "ways", "probability" if is_vast else "number"], rows, 2)
        return Narration("Counting", (start, ending), grid, working=working)


def _copies(copies: int, count: int) -> Operand:
    return m.BinomialCoefficient(copies, count) if copies > 1 else 1


def _in_ways(number: Operand) -> Inline:
    return counted(number, "way") if isinstance(number, int) else (number, " ways")
