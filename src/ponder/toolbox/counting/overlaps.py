"""Inclusion-exclusion over a family of events in which any k are as likely to hold together as any other
k."""

from __future__ import annotations

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Expr, Question, negate
from ponder.core.expressions.features import (
    Feature,
    is_call,
    like_operands,
    members_in,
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
from ponder.toolbox.wording import MINUS_ONE, power, product, shifted, words

_MOST_EVENTS, _MOST_SEATS, _MOST_UNLIKE = 1_000, 60, 4


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    whole = sample.statistic
    if not isinstance(whole, Call) or len(whole.args) < 2:
        return
    if sample.counts_values:
        size = len(sample.kinds)
        rule = Absences(sample, size, sample.weights[0], [sample.at(size - gone) for gone in range(size + 1)])
        yield from _finish(goal, rule, fewest=max(0, size - sample.size), most=size - 1)
    elif not sample.is_even and (finish := _every_kind(goal, sample, whole)):
        yield finish
    elif whole.op in ("and", "or", "count", "+") and len(whole.args) <= _MOST_EVENTS:
        yield from _of_pairs(goal, sample, whole)
        yield from _of_family(goal, sample, whole)


def _every_kind(goal: Question, sample: Sample, whole: Call) -> Finish | None:
    """For a conclusion that turns on whether each of a few unlike kinds is drawn."""
    count = len(sample.kinds)
    if not 2 < count <= _MOST_UNLIKE or sample.size <= count:
        return None
    if like_operands(whole, "size"):
        holds = [sample.at(count - missing) for missing in range(count)]
    else:
        absences = {_absence(sample, part) for part in whole.args}
        sides = [s for s in (True, False) if absences == {(s, frozenset([kind])) for kind in range(count)}]
        if not sides or len(whole.args) > count or whole.op not in ("and", "or", "count", "+"):
            return None
        holds = _by_number(sample, whole, sides[0])[:count]
    rule = EveryKind(sample, is_opposite=not holds[0])
    return rule.finish(goal, rule.value, 1.15) if set(map(bool, holds[1:])) == {not holds[0]} else None


def _by_number(sample: Sample, whole: Call, side: bool) -> list[object]:
    """The conclusion, for each number of the events that hold (True) or that fail (False)."""
    size = len(whole.args)
    counts = range(size + 1)[:: 1 if side else -1]
    values = [k == size if whole.op == "and" else k > 0 if whole.op == "or" else k for k in counts]
    return [sample.at(value) for value in values]


def _of_pairs(goal: Question, sample: Sample, whole: Call) -> Iterator[Finish]:
    """The events, or else their opposites, say that two draws of their own are neighbours in a row or a
    ring."""
    size, total = len(whole.args), sample.total
    pairs = [members_in(part) for part in whole.args]
    is_paired = sample.size == 2 * size and all(len(pair) == 2 for pair in pairs)
    if not (is_paired and sample.is_dealt and sample.has_singles and total <= _MOST_SEATS):
        return
    seats = np.array(list(permutations(range(total), 2))).T
    truths = np.array(
        [values_of(p, sample.tables, dict(zip(pair, seats))) for p, pair in zip(whole.args, pairs)]
    )
    for is_ring, side in itertools.product((False, True), repeat=2):
        if ((truths == side) == np.isin(abs(seats[0] - seats[1]), (1, total - 1)[: 1 + is_ring])).all():
            yield from _finish(
                goal, Neighbours(sample, size, 1, _by_number(sample, whole, side), is_ring), 0, size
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
                example = features[0].label
                rule = Matches(sample, size, weight, holds, example if side else negate(example))
            yield from _finish(goal, rule, 0, size)
            return


def _absence(sample: Sample, event: Expr) -> tuple[bool, frozenset[int]] | None:
    """The kinds that no draw has, if the event says just that (True) or just the opposite (False)."""
    if len(like := like_operands(event, "and", "or")) == sample.size:
        where = sample.where(like[0])
        return (False, where) if is_call(event, "or") else (True, frozenset(range(len(sample.kinds))) - where)
    if len(like := tally_of(event)) == sample.size and set(sample.values(like[0].table)) <= {0, 1}:
        tally = statistic_of(event)
        none, *some = (value_at(event, tally, k) for k in range(sample.size + 1))
        if type(none) is bool and set(some) == {not none}:
            return none, sample.where(like[0])
    return None


def _finish(goal: Question, rule: Family, fewest: int, most: int) -> Iterator[Finish]:
    """From `fewest` to `most` of the events can hold."""
    sides = [([k for k in range(fewest, most + 1) if bool(rule.holds[k]) != s], s) for s in (False, True)]
    for side, is_opposite in sorted(sides, key=lambda pair: (0 not in pair[0], len(pair[0]))):
        if len(side) == 1 or (side and side == list(range(side[0], most + 1)) and side[0] > 1):
            rule.least, rule.is_exact, rule.is_opposite = side[0], len(side) == 1, is_opposite
            # That just so many values are missing, or that given cards are all there, is more plainly
            # counted.
            is_counted = rule.least or (rule.sample.is_dealt and rule.weight == 1)
            yield rule.finish(goal, rule.value, 1.5 if is_counted and isinstance(rule, Absences) else 1.05)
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
        self.least, self.is_exact = 0, True

    @abstractmethod
    def together(self, count: int) -> Fraction: ...

    def value(self) -> Fraction:
        j, shift = self.least, not self.is_exact
        chance = sum(
            (-1) ** (k - j) * math.comb(k - shift, j - shift) * math.comb(self.events, k) * self.together(k)
            for k in range(j, self.events + 1)
        )
        return Fraction(chance)

    def told(self, reason: Inline, together: Math, which: str, simpler: Math | None = None) -> Narration:
        """`which` ends a sentence on how many of the events hold. `simpler` is the number of sets times the
        probability of each, once they have cancelled."""
        j, k, sets = self.least, INDEX, m.BinomialCoefficient(self.events, INDEX)
        factors = MINUS_ONE ** shifted(k, -j), say.choose(k, j) if self.is_exact else say.choose(k - 1, j - 1)
        terms = [product(*factors, sets, together), *([product(*factors) / simpler] if simpler else [])]
        wanted = f"{'exactly' if self.is_exact else 'at least'} {j}" if j else "none"
        text = words("{} with probability {}, and there are {} such sets. ", reason, together, sets)
        working = [self.or_opposite(m.Summation(term, k, j, self.events)) for term in terms]
        ending = f"{self.conclusion_holds} if {wanted} of {which}."
        return Narration("Inclusion-exclusion", (text, ending), working=working)

    @property
    def are(self) -> str:
        return "is" if self.least < 2 else "are"


@dataclass
class Matches(Family):
    """Each draw of a deal has values of its own that it may match, such as a hat and its owner."""

    example: Expr

    def together(self, count: int) -> Fraction:
        return Fraction(self.weight**count, math.perm(self.sample.total, count))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        total = self.sample.total
        together = product(power(self.weight, INDEX), m.Factorial(total - INDEX)) / m.Factorial(total)
        text = "{}. Call an event such as {} a match. Any {} given draws all match"
        reason = words(text, say.setting(self.sample), phrase(self.example), INDEX)
        which = "them is a match" if self.least < 2 else "them are matches"
        return self.told(reason, together, which, m.Factorial(INDEX) if self.events == total else None)


@dataclass
class Neighbours(Family):
    """Each event says that two draws are next to each other, as a couple may be at a table."""

    is_ring: bool

    def together(self, count: int) -> Fraction:
        return Fraction(2**count, math.perm(self.sample.total - self.is_ring, count))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        places = self.sample.total - self.is_ring
        reason = (
            f"The {self.sample.total:,} places are in a {'ring' if self.is_ring else 'row'}, ",
            "which can be filled in ",
            (m.Factorial(places), " equally likely orders", ", up to rotation" * self.is_ring, ". "),
            ("Take a pair that is together as one block, which can face either way. So any ", INDEX),
            " given pairs are all together",
        )
        together = power(2, INDEX) * m.Factorial(places - INDEX) / m.Factorial(places)
        return self.told(reason, together, f"the {self.events:,} pairs {self.are} together")


class Absences(Family):
    """Each event says that no draw has a certain value, such as a face that is never rolled."""

    def together(self, count: int) -> Fraction:
        return self.sample.chance_within(self.sample.total - count * self.weight)

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = f"{{}}. Of the {self.events:,} values in question, any {{}} given ones are all missing"
        together = say.all_within(self.sample, self.sample.total - product(self.weight, INDEX, sign=""))
        which = f"the {self.events:,} {self.are} missing"
        return self.told(words(text, say.setting(self.sample), INDEX), together, which)


class EveryKind(SampleRule):
    """P(no kind is missing) = Σ (−1)^|S| P(every draw avoids S), over the sets S of kinds."""

    name = "count.present"

    def _terms(self) -> list[tuple[int, int]]:
        """The sign and the weight that is left, for each set that leaves enough to draw from."""
        sample = self.sample
        sets = (gone for size in range(1, len(sample.kinds)) for gone in combinations(sample.weights, size))
        terms = (((-1) ** len(gone), sample.total - sum(gone)) for gone in sets)
        return [(sign, left) for sign, left in terms if sample.chance_within(left)]

    def value(self) -> Fraction:
        return 1 + sum((sign * self.sample.chance_within(left) for sign, left in self._terms()), Fraction(0))

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, terms = self.sample, list[Math]()
        for sign, left in self._terms():
            ways = (
                m.BinomialCoefficient(left, sample.size) if sample.is_dealt else say.all_within(sample, left)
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
