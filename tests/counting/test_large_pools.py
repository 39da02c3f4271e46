"""Problems that are far too large to list, against their textbook formulas."""

from fractions import Fraction
from math import comb, factorial, perm

import pytest

import ponder

BIRTHDAYS = "b[i] ~ uniform(1..365) for i in 1..100"
SHUFFLE = "h[i] ~ deal(1..52) for i in 1..52"
HAND = """
card[i] ~ deal(0..51) for i in 1..{0}
n[r] := count(card[i] % 13 = r for i in 1..{0}) for r in 0..12
m[s] := count(floor(card[i] / 13) = s for i in 1..{0}) for s in 0..3
flush := max(m) >= 5
straight := any(all(n[r % 13] > 0 for r in low..low+4) for low in 0..9)
"""


def derangements(count):
    return sum(Fraction((-1) ** k, factorial(k)) for k in range(count + 1))


def no_three_share(people, days):
    pairs = range(people // 2 + 1)
    ways = (perm(days, people - k) * perm(people, 2 * k) // (2**k * factorial(k)) for k in pairs)
    return Fraction(sum(ways), days**people)


def binomial(count, chance, successes):
    return comb(count, successes) * chance**successes * (1 - chance) ** (count - successes)


def mean_of_best(kept, count, sides):
    """The k-th highest die reaches v if at least k dice do."""
    reaching = (Fraction(sides - below, sides) for below in range(sides))
    return sum(min(n, kept) * binomial(count, chance, n) for chance in reaching for n in range(count + 1))


PROBLEMS = [
    (BIRTHDAYS, "P(all(b[i] != b[j] for i in 1..100, j in i+1..100))", Fraction(perm(365, 100), 365**100)),
    (BIRTHDAYS, "P(size({b[i] for i in 1..100}) = 100)", Fraction(perm(365, 100), 365**100)),
    (BIRTHDAYS, "P(all(count(b[i] = b[j] for i in 1..60) < 3 for j in 1..60))", no_three_share(60, 365)),
    (BIRTHDAYS, "E(size({b[i] for i in 1..100}))", 365 * (1 - Fraction(364, 365) ** 100)),
    (SHUFFLE, "P(all(h[i] != i for i in 1..52))", derangements(52)),
    (SHUFFLE, "E((count(h[i] = i for i in 1..52) - 1)^2)", 1),
    (SHUFFLE, "E(min(i if h[i] <= 4 else 53 for i in 1..52))", Fraction(53, 5)),
    (SHUFFLE, "P(h[40] = 1 | h[52] = 2, h[7] > 10)", Fraction(1, 50)),
    (
        "h[i] ~ uniform(1..13) for i in 1..13\nobserve h[i] != h[j] for i in 1..13, j in i+1..13",
        "P(all(h[i] != i for i in 1..13))",
        derangements(13),
    ),
    ("d[i] ~ uniform(1..6) for i in 1..45", "E(sum(sorted(d)[31..45]))", mean_of_best(15, 45, 6)),
    (
        "d[i] ~ uniform(1..20) for i in 1..40",
        "E(sum(sorted(d, descending: true)[k] for k in 1..10))",
        mean_of_best(10, 40, 20),
    ),
    (
        "f[i] ~ chance(0.002) for i in 1..10000",
        "P(count(f) >= 30)",
        1 - sum(binomial(10_000, Fraction(1, 500), k) for k in range(30)),
    ),
    (HAND.format(5), "P(straight and not flush)", Fraction(10 * (4**5 - 4), comb(52, 5))),
    (HAND.format(7), "P(max(n) = 1, not flush, not straight)", Fraction(23_294_460, comb(52, 7))),
    (HAND.format(13), "P(sorted(m)[1] = 3)", Fraction(4 * comb(13, 4) * comb(13, 3) ** 3, comb(52, 13))),
    (
        "card[p, i] ~ deal(1..52) for p in 1..4, i in 1..13",
        "P(all(any(card[p, i] <= 4 for i in 1..13) for p in 1..4))",
        Fraction(13**4, comb(52, 4)),
    ),
    (
        "ticket[i] ~ deal(1..49) for i in 1..6\ndrawn[i] ~ deal(1..49) for i in 1..6",
        "P(count(t = d for t in ticket, d in drawn) = 3)",
        Fraction(comb(6, 3) * comb(43, 3), comb(49, 6)),
    ),
]


@pytest.mark.parametrize(("text", "question", "truth"), PROBLEMS, ids=[problem[1] for problem in PROBLEMS])
def test_the_answer_is_exact(text, question, truth):
    model = ponder.parse(text)
    assert model.ask(question, exact=True).fraction == truth
    assert model.ask(question).value == pytest.approx(float(truth), rel=1e-12)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (SHUFFLE, "P(sum(i * h[i] for i in 1..52) > 36000)"),
        (BIRTHDAYS, "P(any(b[i] + b[j] = b[k] for i in 1..20, j in i+1..20, k in j+1..20))"),
    ],
)
def test_a_question_without_symmetry_is_refused(text, question):
    with pytest.raises(ponder.TooLarge, match="sample-complete"):
        ponder.parse(text).ask(question)


def test_comparisons_along_a_chain_are_no_tangle():
    model = ponder.parse("b[i] ~ uniform(1..20) for i in 1..15")
    answer = model.ask("P(all(b[i] < b[i+1] for i in 1..14))", exact=True)
    assert answer.fraction == Fraction(comb(20, 15), 20**15)
