"""Pools of dice and hands of cards, from text to an exact fraction, beside icepool; and the largest
problems."""

import multiprocessing
import sys
import time
from contextlib import suppress
from fractions import Fraction
from functools import partial

from icepool import Deck, d

import ponder
from benchmarks.timing import geometric_mean, print_table

ROUNDS = 3
WORTH_COMPARING = 0.01  # seconds that icepool takes


def dice(count, sides):
    return f"d[i] ~ uniform(1..{sides}) for i in 1..{count}"


def hand(count, deck):
    return f"c[i] ~ deal({deck}) for i in 1..{count}"


def tallies(count, kinds):
    return f"[count(c[i] = v for i in 1..{count}) for v in 1..{kinds}]"


def largest_set(count, sides):
    return f"max(count(d[i] = v for i in 1..{count}) for v in 1..{sides})"


POOLS = {
    "sum of 300 d6": (dice(300, 6), "P(sum(d) >= 1100)", lambda: (300 @ d(6)).probability(">=", 1100)),
    "sum of 40 d20": (dice(40, 20), "P(sum(d) >= 450)", lambda: (40 @ d(20)).probability(">=", 450)),
    "200 sixes in 1,000": (
        dice(1000, 6),
        "P(count(d[i] = 6 for i in 1..1000) >= 200)",
        lambda: (1000 @ (d(6) >= 6)).probability(">=", 200),
    ),
    "best 15 of 45 d6": (
        dice(45, 6),
        "P(sum(sorted(d)[31..45]) >= 80)",
        lambda: d(6).pool(45).highest(15).sum().probability(">=", 80),
    ),
    "best 15 of 45 d10, mean": (
        dice(45, 10),
        "E(sum(sorted(d)[k] for k in 31..45))",
        lambda: d(10).pool(45).highest(15).sum().mean(),
    ),
    "best 10 of 40 d20": (
        dice(40, 20),
        "P(sum(sorted(d)[31..40]) >= 175)",
        lambda: d(20).pool(40).highest(10).sum().probability(">=", 175),
    ),
    "best 30 of 100 d20, mean": (
        dice(100, 20),
        "E(sum(sorted(d)[71..100]))",
        lambda: d(20).pool(100).highest(30).sum().mean(),
    ),
    "median of 21 d20, mean": (dice(21, 20), "E(sorted(d)[11])", lambda: d(20).pool(21)[10].mean()),
    "five alike in 20 d10": (
        dice(20, 10),
        f"P({largest_set(20, 10)} >= 5)",
        lambda: d(10).pool(20).largest_count().probability(">=", 5),
    ),
    "run of five in 10 d10": (
        dice(10, 10),
        "P(any(all(any(d[i] = v for i in 1..10) for v in low..low+4) for low in 1..6))",
        lambda: d(10).pool(10).largest_straight().probability(">=", 5),
    ),
    "faces in 30 d20, mean": (
        dice(30, 20),
        "E(size({d[i] for i in 1..30}))",
        lambda: d(20).pool(30).unique().size().mean(),
    ),
    "23 birthdays": (
        dice(23, 365),
        "P(size({d[i] for i in 1..23}) < 23)",
        lambda: d(365).pool(23).largest_count().probability(">=", 2),
    ),
    "full house": (
        hand(5, "1..13, copies: 4"),
        f"P(size({{c[i] for i in 1..5}}) = 2 and max({tallies(5, 13)}) = 3)",
        lambda: Deck(range(13), times=4).deal(5).all_counts().probability((3, 2)),
    ),
    "four alike in 13 cards": (
        hand(13, "1..13, copies: 4"),
        f"P(max({tallies(13, 13)}) = 4)",
        lambda: Deck(range(13), times=4).deal(13).largest_count().probability(4),
    ),
    "13 points at bridge": (
        hand(13, "{0: 36, 1: 4, 2: 4, 3: 4, 4: 4}"),
        "P(sum(c) >= 13)",
        lambda: Deck({0: 36, 1: 4, 2: 4, 3: 4, 4: 4}).deal(13).sum().probability(">=", 13),
    ),
    "sum of 13 from 1..52": (
        hand(13, "1..52"),
        "P(sum(c) >= 400)",
        lambda: Deck(range(1, 53)).deal(13).sum().probability(">=", 400),
    ),
}
CARDS = "rank[i], suit[i] ~ deal(1..13, 1..4) for i in 1..{}"
LARGE = {
    "100 birthdays, by pairs": (dice(100, 365), "P(any(d[i] = d[j] for i in 1..100, j in i+1..100))"),
    "100 birthdays, by size": (dice(100, 365), "P(size({d[i] for i in 1..100}) < 100)"),
    "three of 88 share a birthday": (dice(88, 365), f"P({largest_set(88, 365)} >= 3)"),
    "a straight that is no flush": (
        CARDS.format(5),
        "P(size({rank[i] for i in 1..5}) = 5, max(rank) - min(rank) = 4, size({suit[i] for i in 1..5}) > 1)",
    ),
    "15 points and no singleton": (
        CARDS.format(13),
        "P(sum(max(r - 9, 0) for r in rank) >= 15, all(count(s = k for s in suit) > 1 for k in 1..4))",
    ),
    "a derangement of 52": (hand(52, "1..52"), "P(all(c[i] != i for i in 1..52))"),
    "the variance of the matches": (hand(52, "1..52"), "Var(count(c[i] = i for i in 1..52))"),
    "30 of 10,000 parts": ("f[i] ~ chance(0.002) for i in 1..10000", "P(count(f) >= 30)"),
    "20 ascents in 40, refused": (hand(40, "1..40"), "P(count(c[i] < c[i+1] for i in 1..39) = 20)"),
    "a weighted shuffle, refused": (hand(30, "1..30"), "P(sum(i * c[i] for i in 1..30) > 7000)"),
}


def by_ponder(text, question):
    with suppress(ponder.TooLarge):
        return ponder.parse(text).ask(question, exact=True).fraction


def _first_run(job):
    by_ponder(dice(9, 4), "P(sum(sorted(d)[2..5]) > 9)")
    d(4).pool(9).highest(4).sum()
    start = time.process_time()
    answer = job() if callable(job) else POOLS[job][2]()
    return time.process_time() - start, answer


def timed(job):
    """Each round has a process of its own, since icepool remembers what it has worked out."""
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        return min(pool.map(_first_run, [job] * ROUNDS, chunksize=1))


def main():
    sys.setrecursionlimit(100_000)  # icepool recurses once for each outcome
    ponder.warm_up()
    _first_run(partial(by_ponder, dice(7, 3), "E(max(d))"))
    rows, ratios = [], []
    for name, (text, question, _) in POOLS.items():
        (ours, answer), (theirs, expected) = timed(partial(by_ponder, text, question)), timed(name)
        assert answer == Fraction(expected), name
        rows.append([name, ours * 1000, theirs * 1000, f"{theirs / ours:.1f}x"])
        ratios += [theirs / ours] * (theirs > WORTH_COMPARING)
    rows.append(["Geometric mean, where icepool takes over 10 ms", "", "", f"{geometric_mean(ratios):.1f}x"])
    print_table(["Problem", "Ponder ms", "icepool ms", "Ratio"], rows, "From text to fraction")
    rows = [[name, timed(partial(by_ponder, *problem))[0] * 1000] for name, problem in LARGE.items()]
    print_table(["Problem", "Ponder ms"], rows, "Large problems")


if __name__ == "__main__":
    main()
