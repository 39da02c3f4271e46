"""The variance of a sum and the covariance of two, from the covariances of their terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.formulas import add, multiply
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Call, Const, Expr, Question
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox import wording
from ponder.toolbox.moments.terms import (
    Setting,
    Terms,
    abridged_sum,
    covariance_of,
    like_terms,
    listed,
    mean_of,
    signed_sum,
    sum_of_shares,
    summed,
)
from ponder.toolbox.moves import Move, Subgoals
from ponder.toolbox.wording import in_symbols_and_numbers

Pair = tuple[Expr, Expr]

_MOST_WRITTEN = 4
_MOST_PAIRS = 6_000  # that are not independent
_MOST_UNLIKE = 6  # covariances that a reader would rather add up than go back to the definition


def of_sums(setting: Setting, is_told: bool) -> Move:
    """Independent groups of terms come first. Pairs that are not independent are only for a reader."""
    goal = setting.goal
    sides = [setting.split(target) for target in goal.targets]
    left, right = sides[0][0], sides[-1][0]
    is_plain = all(side == ({target: 1}, 0) for side, target in zip(sides, goal.targets))
    is_plain &= covariance_of(goal.targets[0], goal.targets[-1], goal) == goal
    if is_plain and any(_pairs(left, right, setting)):
        raise NotApplicable("the quantities are not sums or multiples")
    if goal.kind == "variance" and 1 < len(blocks := setting.blocks(list(left))) < len(left):
        shares, left = left, {}
        for block in blocks:
            own = {term: shares[term] for term in block}
            left |= {summed(own): Fraction(1)} if block[1:] else own
        right = left
    groups: dict[Hashable, list[Pair]] = defaultdict(list)
    is_single = len(left) == len(right) == 1
    for count, (one, other) in enumerate(_pairs(left, right, setting)):
        if one != other and not is_single and (not is_told or count > _MOST_PAIRS):
            raise NotApplicable("too many of the terms depend on one another")
        groups[() if is_single else _likeness(one, other, setting)].append((one, other))
        if one != other and len(groups) > _MOST_UNLIKE:
            raise NotApplicable("the terms have too many different covariances")
    # An independent term drops out only if it has a mean, so the solver gets the chance to object.
    for term in {setting.likeness(term): term for term in left.keys() ^ right.keys()}.values():
        setting.context.solve(mean_of(term, goal))
    rule = Bilinearity(left, right, list(groups.values()), any(constant for _, constant in sides))
    C = Subgoals(setting.context, goal.premise)
    parts = [C.value_of(covariance_of(*group[0], goal)) for group in rule.groups]
    terms = (multiply(Const(sum(rule.shares(group))), part) for group, part in zip(rule.groups, parts))
    return C.move(rule, add(*terms), effort=1)


def _pairs(left: Terms, right: Terms, setting: Setting) -> Iterator[Pair]:
    """Those that are not independent: each term with itself first. The same sum twice has each pair once."""
    users, places = defaultdict(list), {term: place for place, term in enumerate(right)}
    for term in right:
        for source in setting.sources(term):
            users[source].append(term)
    yield from ((term, term) for term in left if term in right and setting.sources(term))
    for one in left:
        others = {other for source in setting.sources(one) for other in users[source]} - {one}
        for other in sorted(others, key=places.__getitem__):
            if left is not right or places[one] < places[other]:
                yield one, other


def _likeness(one: Expr, other: Expr, setting: Setting) -> Hashable:
    """A covariance follows from the distributions of the two terms and of their product."""
    like = setting.likeness
    return like(one) if one == other else (like(Call("*", (one, other))), frozenset((like(one), like(other))))


@dataclass
class Bilinearity(Rule):
    """Cov(Σ a X, Σ b Y) = Σ a b Cov(X, Y), in which a pair that is independent counts for nothing."""

    name = "moments.bilinearity"
    left: Terms
    right: Terms
    groups: list[list[Pair]]  # of pairs that have one covariance
    is_shifted: bool

    def shares(self, group: list[Pair]) -> list[Fraction]:
        return [self.left[x] * self.right[y] * (1 + (self.left is self.right and x != y)) for x, y in group]

    def witness(self) -> Witness:
        return {"terms": [listed(side) for side in (self.left, self.right)[: 2 - (self.left is self.right)]]}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        title, text = self._idea(step)
        is_scaled = any(
            abs(share) != 1 or (share < 0 and side is self.left is self.right)
            for side in (self.left, self.right)
            for share in side.values()
        )
        if is_scaled and self.groups:
            text += " A factor comes out squared." if self.left is self.right else " Factors come out."
        text += " Adding a constant changes nothing." * self.is_shifted
        alike: list[Inline] = []
        for group in (group for group in self.groups if group[1:]):
            if group[0][0] == group[0][1]:
                alike.append(like_terms([term for term, _ in group]))
            else:
                alike.append((f" By symmetry, {len(group):,} pairs are like (", tell.phrase(*group[0]), ")."))
        lines = in_symbols_and_numbers(step, lambda values: signed_sum(map(self._term, self.groups, values)))
        if step.question.kind == "covariance" and 1 < len(self.left) * len(self.right) <= _MOST_WRITTEN:
            premise, pairs = step.question.premise, product(self.left.items(), self.right.items())
            every = ((a * b, tell.claim(Question("covariance", (x, y), premise))) for (x, a), (y, b) in pairs)
            lines.insert(0, signed_sum(every))
        return Narration(title, (text.strip(), *alike), working=lines)

    def _idea(self, step: Step) -> tuple[str, str]:
        size, pairs = len(self.left), sum(x != y for group in self.groups for x, y in group)
        if step.question.kind == "covariance":
            if not self.groups:
                return "Independence", "The two are independent, so their covariance is 0."
            text = "Take each term of one side with each term of the other." * (size * len(self.right) > 1)
            text += " A term's covariance with itself is its variance." * (pairs < sum(map(len, self.groups)))
            has_zeros = sum(map(len, self.groups)) < size * len(self.right)
            return "Bilinearity", text + " Independent terms have covariance 0." * has_zeros
        if not self.groups:
            return "A constant", "The quantity does not vary."
        if size == 1:
            return "Change of scale", ""
        if not pairs:
            return "Variances add", "The terms are independent, so their variances add."
        text = "The variance of a sum is the sum of the variances, plus twice the covariance of each pair."
        text += " Pairs that are independent add nothing." * (2 * pairs < size * (size - 1))
        return "Indicators and their pairs" if all(map(is_truth, self.left)) else "Variance of a sum", text

    def _term(self, group: list[Pair], covariance: m.Math) -> tuple[int, m.Math]:
        """Its sign, and its factors one by one if all its pairs have the same."""
        shares, (one, other) = self.shares(group), group[0]
        if len(set(shares)) > 1:
            if self.left is self.right and one == other:
                return 1, abridged_sum([(1, tell.numeral(self.left[x]) ** 2) for x, _ in group]) * covariance
            return 1, sum_of_shares(shares) * covariance
        a, b = abs(self.left[one]), abs(self.right[other])
        scales = [wording.power(tell.numeral(a), 2)] if a == b else [tell.numeral(a), tell.numeral(b)]
        twice = 2 if self.left is self.right and one != other else 1
        factor = wording.product(twice, len(group), *scales)
        return -1 if shares[0] < 0 else 1, covariance if str(factor) == "1" else factor * covariance
