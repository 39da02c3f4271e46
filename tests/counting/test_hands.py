"""Hands that are asked about by rank and by suit, against a list of every hand of a small deck."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import pytest

import ponder

SIZE = 4
BY_RANK = {
    "size({r for r in rank}) = 3": lambda ranks: len(set(ranks)) == 3,
    "max(rank) - min(rank) <= 3": lambda ranks: max(ranks) - min(ranks) <= 3,
    "sum(rank) > 11": lambda ranks: sum(ranks) > 11,
    "count(r = 1 for r in rank) = 1 and sorted(rank)[3] > 3": lambda r: r.count(1) == 1 and sorted(r)[2] > 3,
}
BY_SUIT = {
    "size({s for s in suit}) = 1": lambda suits: len(set(suits)) == 1,
    "count(s = 2 for s in suit) >= 2": lambda suits: suits.count(2) >= 2,
    "max(count(s = k for s in suit) for k in 1..3) = 2": lambda suits: max(Counter(suits).values()) == 2,
}


@pytest.mark.parametrize("seed", range(24))
def test_ranks_and_suits_together(seed):
    pick = random.Random(seed)
    ranks = {rank: pick.choice([1, 1, 1, 2]) if seed % 2 else 1 for rank in range(1, 6)}
    suits = {1: 1, 2: 1, 3: 1 + (seed % 3 == 0)}
    model = ponder.parse(f"rank[i], suit[i] ~ deal({ranks}, {suits}) for i in 1..{SIZE}")
    deck = product(Counter(ranks).elements(), Counter(suits).elements())
    hands = Counter(tuple(zip(*sorted(hand))) for hand in combinations(deck, SIZE))
    (one, by_rank), (other, by_suit) = pick.choice(list(BY_RANK.items())), pick.choice(list(BY_SUIT.items()))

    def mean(value, holds=lambda r, s: True):
        kept = {hand: count for hand, count in hands.items() if holds(*hand)}
        return Fraction(sum(value(*hand) * count for hand, count in kept.items()), sum(kept.values()))

    for question, truth in {
        f"P({one} and {other})": mean(lambda r, s: by_rank(r) and by_suit(s)),
        f"P(({one}) or not ({other}))": mean(lambda r, s: by_rank(r) or not by_suit(s)),
        f"E(max(rank) * min(suit) | {other})": mean(lambda r, s: max(r) * min(s), lambda r, s: by_suit(s)),
    }.items():
        assert model.ask(question, exact=True).fraction == truth, question
