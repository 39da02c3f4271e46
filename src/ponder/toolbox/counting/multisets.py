"""Outcomes counted by how many draws are of each kind: the multinomial, and its like for a deal."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain, combinations, combinations_with_replacement, compress, groupby

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Question, conjuncts
from ponder.core.expressions.features import opposite, tables_in, treats_draws_alike
from ponder.core.model import Spec
from ponder.errors import NotApplicable
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import power, product, whole

_MOST_HANDS, _MOST_CELLS = 30_000, 600_000
_MOST_ROWS, _MOST_NAMED, _LONGEST_LIST = 16, 12, 240

Hand = tuple[int, ...]  # the kind of each draw, with like kinds together


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    if sample.size > 1 and len(sample.kinds) > 2 and sample.is_symmetric:
        yield _by_kinds(goal, sample)


def _hands(sample: Sample, term: Expr) -> list[Hand]:
    """Those in which the term holds. Each of its parts tells more kinds apart, in the hands that are still
    left."""
    parts = conjuncts(term)
    tried = parts[:_MOST_ROWS] if parts[1:] else ()
    stages = [part for part in tried if treats_draws_alike(part, sample.members)]
    stages.sort(key=lambda part: len(sample.reader.kinds(tables_in(part))))
    hands, blocks, used = [(0,) * sample.size], [0] * len(sample.kinds), tuple[int, ...]()
    for stage in (*stages, term):
        used += tables_in(stage)
        firsts: dict[tuple[object, ...], int] = {}
        finer = [firsts.setdefault(row, kind) for kind, row in enumerate(zip(*map(sample.values, used)))]
        weights, splits = Counter[int](), dict[int, list[int]]()
        for kind, first in enumerate(finer):
            weights[first] += sample.weights[kind]
            splits.setdefault(blocks[kind], []).extend([kind] * (kind == first))
        hands, blocks = _refined(sample, hands, splits, weights), finer
        hands = list(compress(hands, sample.evaluated(np.array(hands), stage))) if hands else []
    return hands


def _refined(
    sample: Sample, hands: list[Hand], splits: dict[int, list[int]], weights: Counter[int]
) -> list[Hand]:
    is_single = sample.is_dealt and max(weights.values()) == 1
    pick = combinations if is_single else combinations_with_replacement
    room = min(_MOST_HANDS, _MOST_CELLS // sample.size)
    found: list[Hand] = []
    for hand in hands:
        counts = Counter(hand).items()
        room -= math.prod(math.comb(len(splits[kind]) + (n - 1) * (not is_single), n) for kind, n in counts)
        if room < 0:
            raise NotApplicable("there are too many unordered outcomes to go through")
        found += (
            tuple(chain(*parts))
            for parts in itertools.product(*(pick(splits[kind], n) for kind, n in counts))
        )
    if sample.is_dealt and min(weights.values()) < sample.size and not is_single:
        return [hand for hand in found if all(hand.count(kind) <= weights[kind] for kind in set(hand))]
    return found


def _make_up(sample: Sample, hand: Hand) -> tuple[tuple[int, int], ...]:
    """The weight and the count of each of its kinds, which are all that its probability depends on."""
    return tuple(sorted(((sample.weights[kind], n) for kind, n in Counter(hand).items()), reverse=True))


def _by_kinds(goal: Question, sample: Sample) -> Finish:
    hands, is_opposite = _hands(sample, sample.term), False
    every = math.comb(len(sample.kinds) + sample.size - 1, sample.size)
    if len(hands) > every / 2 or (sample.is_dealt and len(hands) > 2):
        with suppress(NotApplicable):
            if 0 < len(others := _hands(sample, opposite(sample.term))) < len(hands):
                hands, is_opposite = others, True
    kinds = frozenset(chain(*hands))
    has_every_hand = len(hands) == math.comb(len(kinds) + sample.size - 1, sample.size)
    if not sample.is_dealt and len(kinds) > 1 and has_every_hand:
        within = sample.chance_within(sample.weight(kinds))
        return AllAmong(sample, kinds, is_opposite=is_opposite).finish(goal, lambda: within, 1)
    groups = grouped_by(sorted(tuple(sorted(hand)) for hand in hands), partial(_make_up, sample))
    if not 0 < len(groups) <= _MOST_ROWS:
        raise NotApplicable("the conclusion holds in no outcome, or in too many kinds of outcome to list")
    count = sum(len(like) * sample.arrangements(counts) for counts, like in groups.items())
    chance, effort = Fraction(count, sample.outcomes), 0.95 + len(groups) / 10 + min(len(hands) / 30, 15)
    effort += 1.2 * (sample.size == 2 and not sample.is_dealt)  # two dice are more plainly listed in order
    return ByKinds(sample, groups, is_opposite=is_opposite).finish(goal, lambda: chance, effort)


@dataclass
class AllAmong(SampleRule):
    """P(all of n independent draws are in a set with probability p) = p^n"""

    name = "count.kinds"
    kinds: frozenset[int]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, verb = self.sample, "fails" if self.is_opposite else "holds"
        names = say.joined([say.kind_name(sample, kind) for kind in sorted(self.kinds)], "or")
        every = say.all_within(sample, sample.weight(self.kinds))
        text = f"The conclusion {verb} exactly when every draw is {names}. "
        text += f"{say.setting(sample)}, so their probabilities multiply."
        return Narration("Independence", text, working=[self.or_opposite(every)])


@dataclass
class ByKinds(SampleRule):
    """P(k1, k2, ... draws of each kind) = n!/(k1! k2! ...) p1^k1 p2^k2 ...

    In a deal it is C(N1, k1) C(N2, k2) ... / C(N, n). `groups` has the hands that are counted alike.
    """

    name = "count.kinds"
    groups: dict[tuple[tuple[int, int], ...], list[Hand]]

    def _name(self, hand: Hand) -> str:
        names = [say.kind_name(self.sample, kind) for kind in hand]
        is_compound = any(sign in name for name in names for sign in (*"=<>{", "..", " or "))
        if len(hand) <= say.MOST_WRITTEN and not is_compound:
            return "{" + ", ".join(names) + "}"
        return say.joined([say.so_many(self.sample, count, kind) for kind, count in Counter(hand).items()])

    def _each(self, hand: Hand) -> Math:
        """The ways to get a hand, or its probability if the outcomes are not equally likely."""
        sample, counts = self.sample, [(self.sample.weights[kind], n) for kind, n in Counter(hand).items()]
        if sample.is_dealt:
            alike = ((pair, len(list(run))) for pair, run in groupby(counts) if pair != (1, 1))
            return product(
                *(f for pair, n in alike for f in say.repeated(m.BinomialCoefficient(*pair), n, 2))
            )
        is_uniform = say.is_uniform(sample)
        powers = [power(weight if is_uniform else say.chance(sample, weight), n) for weight, n in counts]
        return product(say.orderings([n for _, n in counts]), *powers)

    def _opening(self) -> Inline:
        sample = self.sample
        ending = f" {self.conclusion_holds} if the draws are, in any order, "
        if not (sample.is_dealt or say.is_uniform(sample)):
            return f"{say.setting(sample)}.", ending
        sizes = [say.so_many(sample, w, kind) for kind, w in enumerate(sample.weights[:_MOST_NAMED])]
        makeup = f" The {sample.total:,} are made up of {say.joined(sizes)}."
        is_told = (
            not sample.has_singles and len(sizes) == len(sample.kinds) and len(makeup) < _LONGEST_LIST / 2
        )
        return say.equally_likely(sample), makeup * is_told, ending

    def _row(self, like: list[Hand], ways: int | None) -> list[Inline]:
        names, each = list(map(self._name, like[:_MOST_NAMED])), self._each(like[0])
        if len(like) > _MOST_NAMED or (len(like) > 3 and len(str(names)) > _LONGEST_LIST):
            names = [*names[:2], "…", self._name(like[-1])]
        if ways and str(each) != str(whole(ways)):
            each = m.Relation(each, "=", whole(ways))
        return ["; ".join(names), str(len(like)), each]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, groups = self.sample, list(self.groups.values())
        is_counted = sample.is_dealt or say.is_uniform(sample)
        ways = list(map(sample.arrangements, self.groups))
        how = "Choose the draws of each kind from among that kind."
        if not sample.is_dealt:
            how = f"Count the orders in which those can come{', all equally likely' * (not is_counted)}."
        if is_single := len(groups) == len(groups[0]) == 1:
            ending, grid, formula = self._name(groups[0][0]), None, self._each(groups[0][0])
        else:
            rows = [self._row(like, number if is_counted else None) for like, number in zip(groups, ways)]
            is_ordered = not sample.is_dealt and max(sample.weights) == 1
            heading = "orders" if is_ordered else "ways" if is_counted else "probability"
            grid = Grid(["draws", "sets", f"{heading} of each"], rows)
            each = [whole(n) if is_counted else self._each(like[0]) for like, n in zip(groups, ways)]
            ending, formula = "one of these", m.Addition(list(map(product, map(len, groups), each)))
        working = [self.or_opposite(formula)]
        if is_counted:
            count = sum(len(like) * number for like, number in zip(groups, ways))
            working = self.counted_out(formula, count)
        title = "Counting" if sample.is_dealt or (is_counted and not is_single) else "Multinomial"
        return Narration(title, (self._opening(), f"{ending}. {how}"), grid, working=working)
