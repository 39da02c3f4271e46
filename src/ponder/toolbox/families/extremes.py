"""The distribution function of the greatest, the least or another order statistic of independent
variables."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction

from ponder.core.derivations.narration import numeral, phrase
from ponder.core.distributions.masses import binomial_sum, require_few_bits
from ponder.core.documents.blocks import Block, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Var, names_in
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import FRACTIONS, NumberType
from ponder.core.numbers.weights import Log, Weight, fraction_near, log_of
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.memoryless import ranked
from ponder.toolbox.families.laws import Binomial, Law, Span, law_of
from ponder.toolbox.families.situations import Quantity, Situation
from ponder.toolbox.families.steps import Known, amount
from ponder.toolbox.families.wording import MOST_WRITTEN, Lines, complement, side_by_side, variables
from ponder.toolbox.wording import power, product, words

_MOST_RANKED = 100  # variables of which one in the middle is picked
_FAINTEST_LOG = -5_000


class _OrderStatistic(Law):
    """`laws` has each distribution, and how many of the variables have it."""

    family = "order"

    def __init__(self, rank: int, laws: list[tuple[Law, int]], first: Var) -> None:
        super().__init__()
        self.first = first
        self.rank, self.laws, self.size = rank, laws, sum(count for _, count in laws)

    @property
    def is_count(self) -> bool:
        return self.laws[0][0].is_count

    @property
    def support(self) -> Span:
        pick = min if self.rank == 1 else max
        return Span(*map(pick, zip(*(law.support for law, _ in self.laws))))

    def _share_below(self, law: Law, x: Numbers, numbers: NumberType) -> tuple[Fraction, bool]:
        """P(X < x), and whether it is rounded. It comes from the smaller tail, which keeps its digits."""
        if not law.support.low < x < law.support.high:
            return Fraction(x >= law.support.high), False
        low, high = law.support
        below, above = law.chance(Span(low, x), numbers), law.chance(Span(x, high), numbers)
        if not isinstance(below, Log):
            return Fraction(below), False
        if (least := min(log_of(below), log_of(above))) < _FAINTEST_LOG:
            raise NotApplicable("the threshold is too far out in a tail")
        return fraction_near(least) if least == log_of(below) else 1 - fraction_near(least), True

    def chance(self, span: Span, numbers: NumberType) -> Weight:
        ends, is_rounded = list[Fraction | int](), False
        for x in span:
            shares = [self._share_below(law, x, numbers) for law, _ in self.laws]
            is_rounded |= any(flag for _, flag in shares)
            powers = [(share, count) for (share, _), (_, count) in zip(shares, self.laws)]
            for share, _ in powers:
                require_few_bits(share, self.size)
            if self.rank == self.size:
                ends.append(math.prod(share**count for share, count in powers))
            elif self.rank == 1:
                ends.append(1 - math.prod((1 - share) ** count for share, count in powers))
            else:
                ends.append(1 - binomial_sum(self.size, powers[0][0], 0, self.rank))
        chance = Fraction(ends[1] - ends[0])
        return Log(log_of(chance)) if is_rounded and chance else chance

    def _all_in(self, low: Numbers, high: Numbers) -> Lines:
        """The probability that every variable lies in a span."""
        parts, counts = [], [count for _, count in self.laws]
        for law, _ in self.laws:
            if (span := Span(max(low, law.support.low), min(high, law.support.high))) == law.support:
                parts.append([numeral(1)])
            else:
                parts.append([*law.within(span), numeral(amount(law.chance(span, FRACTIONS)))])
        return side_by_side(lambda *each: product(*map(power, each, counts)), *parts)

    def above(self, x: Numbers) -> Lines | None:
        return self._all_in(x, math.inf) if self.rank == 1 else None

    def below(self, x: Numbers) -> Lines:
        if self.rank == self.size:
            return self._all_in(-math.inf, x)
        share, is_rounded = self._share_below(self.laws[0][0], x, FRACTIONS)
        count = Binomial(self.size, float(share) if is_rounded else share)
        return count.within(Span(self.rank, self.size + 1))

    def at(self, x: Numbers) -> Lines:
        if x == self.support.low:
            return complement(self.above(x + 1) or []) or self.below(x + 1)
        if x + 1 == self.support.high:
            return self.above(x) or complement(self.below(x))
        upper = self.above(x)
        ends = (upper, self.above(x + 1) or []) if upper else (self.below(x + 1), self.below(x))
        return side_by_side(Math.__sub__, *ends)

    def fact(self, label: Math, x: Math, is_point: bool) -> Inline:
        if len(self.laws) > 1:
            return "Their probabilities multiply"
        return words("Take {}. {}", one := phrase(self.first), self.laws[0][0].fact(one, x, False))


def extreme(situation: Situation, quantity: Quantity) -> Known:
    """P(max ≤ x) = Π P(Xᵢ ≤ x) and P(min > x) = Π P(Xᵢ > x). The kth smallest is below x if k or more are."""
    situation.require_no_evidence(quantity)
    if situation.kind != "probability" or not (found := ranked(quantity.expression)):
        raise NotApplicable("the question is not for the probability of a range of an order statistic")
    draws = {name: situation.draws[name] for name in names_in(quantity.expression)}
    counts = Counter(draws.values())
    rank, laws = found[0], [(law_of(draw), count) for draw, count in counts.items()]
    is_middle = 1 < rank < len(draws)
    if len(laws) > (1 if is_middle else MOST_WRITTEN) or (is_middle and len(draws) > _MOST_RANKED):
        raise NotApplicable("there are too many distributions for one formula")
    if len({law.is_count for law, _ in laws}) > 1:
        raise NotApplicable("some of the variables are counts, and some are not")

    def reasons(label: Math) -> list[Block]:
        alike = (", and each is ", laws[0][0].described()) if len(laws) == 1 else ()
        firsts = {draw: name for name, draw in reversed(draws.items())}
        each = [
            words(
                " {} and others are {}." if count > 1 else " {} is {}.",
                phrase(Var(firsts[draw])),
                law.described(),
            )
            for draw, (law, count) in zip(counts, laws)
        ]
        start = variables(draws), " are independent", alike, ".", tuple(each) * (not alike), " Now ", label
        if is_middle:
            count = "The number that are is binomial, with ", numeral(len(draws)), " trials."
            return [(start, " is below a value just when at least ", numeral(rank), " of them are. ", count)]
        return [(start, f" is {'above' if rank == 1 else 'below'} a value just when all of them are.")]

    which = "an order statistic" if is_middle else "a minimum" if rank == 1 else "a maximum"
    law = _OrderStatistic(rank, laws, Var(next(iter(draws))))
    return Known("families.extreme", f"Distribution function of {which}", quantity, law, reasons)
