"""Inclusion-exclusion over a family of events in which any k are as likely to hold together as any other
k."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Expr, Question, negate
from ponder.core.expressions.features import (
    Feature,
    features_in,
    is_call,
    like_features,
    statistic_of,
    tally_of,
    value_at,
    values_of,
)
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import INDEX, SampleRule
from ponder.toolbox.moves import Finish

_MOST_EVENTS, _MOST_SEATS, _MOST_UNLIKE = 1_000, 60, 4


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    whole = statistic_of(sample.term)
    if not isinstance(whole, Call) or len(whole.args) < 2:
        return
    if whole.op == "size" and like_features(whole.args) and len(set(sample.weights)) == 1:
        size = len(sample.kinds)
        holds = [value_at(sample.term, whole, size - missing) for missing in range(size + 1)]
        yield from _finish(
            goal, Absences(sample, size, sample.weights[0], holds), range(max(0, size - sample.size), size)
        )
    elif len(set(sample.weights)) > 1 and (finish := _every_kind(goal, sample, whole)):
        yield finish
    elif whole.op in ("and", "or", "count", "+") and len(whole.args) <= _MOST_EVENTS:
        yield from _of_pairs(goal, sample, whole)
        yield from _of_family(goal, sample, whole)


def _every_kind(goal: Question, sample: Sample, whole: Call) -> Finish | None:
    """For a conclusion that turns on whether each of a few unlike kinds is drawn."""
    count = len(sample.kinds)
    if not 2 < count <= _MOST_UNLIKE or sample.size <= count:
        return None
    if whole.op == "size" and like_features(whole.args):
        holds = [value_at(sample.term, whole, count - missing) for missing in range(count)]
    else:
        absences = {_absence(sample, part) for part in whole.args}
        sides = [s for s in (True, False) if absences == {(s, frozenset([kind])) for kind in range(count)}]
        if not sides or len(whole.args) > count or whole.op not in ("and", "or", "count", "+"):
            return None
        holds = _by_number(sample, whole, sides[0])[:count]
    rule = EveryKind(sample, not holds[0])
    return rule.finish(goal, rule.value, 1.15) if set(map(bool, holds[1:])) == {not holds[0]} else None


def _by_number(sample: Sample, whole: Call, side: bool) -> list[object]:
    """The conclusion, for each number of the events that hold (True) or that fail (False)."""
    size = len(whole.args)
    counts = range(size + 1)[:: 1 if side else -1]
    values = [k == size if whole.op == "and" else k > 0 if whole.op == "or" else k for k in counts]
    return [value_at(sample.term, whole, value) for value in values]


def _of_pairs(goal: Question, sample: Sample, whole: Call) -> Iterator[Finish]:
    """The events, or else their opposites, say that two draws of their own are neighbours in a row or a
    ring."""
    size, total = len(whole.args), sample.total
    pairs = [list({feature.member for feature in features_in(part)}) for part in whole.args]
    is_paired = sample.size == 2 * size and all(len(pair) == 2 for pair in pairs)
    if not (is_paired and sample.is_dealt and set(sample.weights) == {1} and total <= _MOST_SEATS):
        return
    seats = np.array(list(permutations(range(total), 2))).T
    truths = np.array(
        [values_of(p, sample.tables, dict(zip(pair, seats))) for p, pair in zip(whole.args, pairs)]
    )
    for is_ring, side in product((False, True), repeat=2):
        if ((truths == side) == np.isin(abs(seats[0] - seats[1]), (1, total - 1)[: 1 + is_ring])).all():
            yield from _finish(
                goal, Neighbours(sample, size, 1, _by_number(sample, whole, side), is_ring), range(size + 1)
            )


def _of_family(goal: Question, sample: Sample, whole: Call) -> Iterator[Finish]:
    """The events, or else their opposites, are matches or absences of disjoint sets of values."""
    size, everything = len(whole.args), frozenset(range(len(sample.kinds)))
    features = [part for part in whole.args if isinstance(part, Feature)]
    is_matching = sample.is_dealt and len(features) == size == sample.size
    if is_matching and all(set(sample.values(table)) <= {0, 1} for table in sample.used):
        sets = list(map(sample.where, features))
        options = {True: sets, False: [everything - kinds for kinds in sets]}
    else:
        is_matching, options = False, {}
        for part in whole.args:
            if (absence := _absence(sample, part)) is None:
                return
            options.setdefault(absence[0], []).append(absence[1])
    for side, sets in options.items():
        weights = set(map(sample.weight, sets))
        if len(weights) == 1 and len(sets) == size and sum(map(len, sets)) == len(frozenset().union(*sets)):
            holds, weight = _by_number(sample, whole, side), weights.pop()
            rule: Family = Absences(sample, size, weight, holds)
            if is_matching:
                rule = Matches(
                    sample, size, weight, holds, features[0].label if side else negate(features[0].label)
                )
            yield from _finish(goal, rule, range(size + 1))
            return


def _absence(sample: Sample, event: Expr) -> tuple[bool, frozenset[int]] | None:
    """The kinds that no draw has, if the event says just that (True) or just the opposite (False)."""
    if is_call(event, "and", "or") and len(like := like_features(event.operands)) == sample.size:
        where = sample.where(like[0])
        return (False, where) if is_call(event, "or") else (True, frozenset(range(len(sample.kinds))) - where)
    if len(like := tally_of(event)) == sample.size and set(sample.values(like[0].table)) <= {0, 1}:
        tally = statistic_of(event)
        none, *some = (value_at(event, tally, k) for k in range(sample.size + 1))
        if type(none) is bool and set(some) == {not none}:
            return none, sample.where(like[0])
    return None


def _finish(goal: Question, rule: Family, possible: range) -> Iterator[Finish]:
    inside, outside = ([k for k in possible if bool(rule.holds[k]) == side] for side in (True, False))
    for side, is_opposite in sorted(
        ((inside, False), (outside, True)), key=lambda pair: (0 not in pair[0], len(pair[0]))
    ):
        if len(side) == 1 or (side and side == list(range(side[0], possible.stop)) and side[0] > 1):
            rule.least, rule.is_exact, rule.is_opposite = side[0], len(side) == 1, is_opposite
            # That just so many values are missing, or that given cards are all there, is more plainly
            # counted.
            is_counted = rule.least or (rule.sample.is_dealt and rule.weight == 1)
            effort = 1.5 if is_counted and isinstance(rule, Absences) else 1.05
            yield rule.finish(goal, rule.value, effort)
            return


@dataclass
class Family(SampleRule):
    """P(exactly j of m events) = Σ (−1)^(k − j) C(k, j) C(m, k) P(k given events), for k in j..m.

    For at least j of them, C(k − 1, j − 1) takes the place of C(k, j). Each event concerns so much `weight`.
    """

    name = "count.overlaps"
    events: int
    weight: int
    holds: Sequence[object]

    def __post_init__(self) -> None:
        self.least, self.is_exact, self.is_opposite = 0, True, False

    @abstractmethod
    def together(self, count: int) -> Fraction: ...

    def value(self) -> Fraction:
        j, shift = self.least, not self.is_exact
        chance = sum(
            (-1) ** (k - j) * math.comb(k - shift, j - shift) * math.comb(self.events, k) * self.together(k)
            for k in range(j, self.events + 1)
        )
        return Fraction(1 - chance if self.is_opposite else chance)

    def told(self, reason: Inline, together: Math, simpler: Math | None = None) -> Narration:
        """`simpler` is the number of sets times the probability of each, once they have cancelled."""
        j, k, sets = self.least, INDEX, m.BinomialCoefficient(self.events, INDEX)
        sign = say.MINUS_ONE ** (k - j if j else k)
        repeats = say.choose(k, j) if self.is_exact else say.choose(k - 1, j - 1)
        terms = [
            say.times([sign, repeats, sets, together]),
            *([say.times([sign, repeats]) / simpler] if simpler else []),
        ]
        sums = [m.Summation(term, k, j, self.events) for term in terms]
        wanted = f"{'exactly' if self.is_exact else 'at least'} {j}" if j else "none"
        text = (
            (reason, " with probability ", together, ", and there are ", sets, " such sets. "),
            f"The conclusion {'fails only' if self.is_opposite else 'holds'} if {self.verb(wanted)}.",
        )
        return Narration(
            "Inclusion-exclusion", text, working=[1 - s if self.is_opposite else s for s in sums]
        )

    @abstractmethod
    def verb(self, wanted: str) -> str: ...


def _multiple(weight: int) -> Math:
    return m.Multiplication((weight, INDEX), "") if weight > 1 else INDEX


@dataclass
class Matches(Family):
    """Each draw of a deal has values of its own that it may match, such as a hat and its owner."""

    example: Expr

    def together(self, count: int) -> Fraction:
        return Fraction(self.weight**count, math.perm(self.sample.total, count))

    def verb(self, wanted: str) -> str:
        return f"{wanted} of them {'is a match' if self.least < 2 else 'are matches'}"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        total = self.sample.total
        together = say.times([say.power(self.weight, INDEX), m.Factorial(total - INDEX)]) / m.Factorial(total)
        reason = (
            f"{say.setting(self.sample)}. Call an event such as ",
            phrase(self.example),
            " a match. Any ",
            INDEX,
            " given draws all match",
        )
        return self.told(reason, together, m.Factorial(INDEX) if self.events == total else None)


@dataclass
class Neighbours(Family):
    """Each event says that two draws are next to each other, as a couple may be at a table."""

    is_ring: bool

    def together(self, count: int) -> Fraction:
        return Fraction(2**count, math.perm(self.sample.total - self.is_ring, count))

    def verb(self, wanted: str) -> str:
        return f"{wanted} of the {self.events:,} pairs {'is' if self.least < 2 else 'are'} together"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        places = self.sample.total - self.is_ring
        reason = (
            f"The {self.sample.total:,} places are in a {'ring' if self.is_ring else 'row'}, ",
            "which can be filled in ",
            (m.Factorial(places), " equally likely orders", ", up to rotation" * self.is_ring, ". "),
            ("Take a pair that is together as one block, which can face either way. So any ", INDEX),
            " given pairs are all together",
        )
        return self.told(
            reason, m.Exponentiation(2, INDEX) * m.Factorial(places - INDEX) / m.Factorial(places)
        )


class Absences(Family):
    """Each event says that no draw has a certain value, such as a face that is never rolled."""

    def together(self, count: int) -> Fraction:
        return self.sample.chance_within(self.sample.total - count * self.weight)

    def verb(self, wanted: str) -> str:
        return f"{wanted} of the {self.events:,} {'is' if self.least < 2 else 'are'} missing"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, rest = self.sample, self.sample.total - _multiple(self.weight)
        together = (rest / sample.total) ** sample.size
        if sample.is_dealt:
            together = m.BinomialCoefficient(rest, sample.size) / say.all_outcomes(sample)
        reason = (
            f"{say.setting(sample)}. Of the {self.events:,} values in question, any ",
            INDEX,
            " given ones are all missing",
        )
        return self.told(reason, together)


@dataclass
class EveryKind(SampleRule):
    """P(no kind is missing) = Σ (−1)^|S| P(every draw avoids S), over the sets S of kinds."""

    name = "count.present"
    is_opposite: bool

    def _terms(self) -> list[tuple[int, int]]:
        """The sign and the weight that is left, for each set that leaves enough to draw from."""
        sample = self.sample
        sets = (gone for size in range(1, len(sample.kinds)) for gone in combinations(sample.weights, size))
        terms = (((-1) ** len(gone), sample.total - sum(gone)) for gone in sets)
        return [(sign, left) for sign, left in terms if sample.chance_within(left)]

    def value(self) -> Fraction:
        missing = -sum((sign * self.sample.chance_within(left) for sign, left in self._terms()), Fraction(0))
        return missing if self.is_opposite else 1 - missing

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, terms = self.sample, list[Math]()
        for sign, left in self._terms():
            ways = (
                m.BinomialCoefficient(left, sample.size)
                if sample.is_dealt
                else say.chance(sample, left) ** sample.size
            )
            terms.append(ways if sign < 0 else m.Negation(ways))
        missing: Math = m.Addition(terms or [0])
        missing = missing / say.all_outcomes(sample) if sample.is_dealt else missing
        kinds = [
            say.so_many(sample, weight, kind) if sample.is_dealt else say.kind_name(sample, kind)
            for kind, weight in enumerate(sample.weights)
        ]
        text = (
            f"{say.setting(sample)}. The kinds are {say.joined(kinds)}, and the conclusion "
            f"{'holds' if self.is_opposite else 'fails'} just if one is missing. Add up the probabilities "
            "that every draw avoids one given kind, take away those of avoiding two, and so on."
        )
        return Narration("Inclusion-exclusion", text, working=[missing if self.is_opposite else 1 - missing])
