"""Questions about random chains that have finitely many paths, against a sum over those paths."""

import math
import random
from fractions import Fraction

import pytest

import ponder
from ponder import ImpossibleEvidence, QuestionError

INF, LENGTH, TAIL = (
    math.inf,
    48,
    12,
)  # every path is periodic well before its tail, and each period divides that
ENDS = {5: 5, 6: 7, 7: 6, 8: 9, 9: 10, 10: 8}  # a fixed point and two cycles


class Path(list):
    def first(self, holds, start=0):
        return next((t for t in range(min(start, LENGTH), LENGTH - 2) if holds(t)), INF)

    def at(self, time):
        return self[time if time < LENGTH else LENGTH - TAIL + (time - LENGTH) % TAIL]

    def total(self, term, first=0, last=INF):
        if last == INF and first < INF and any(term(t) for t in range(LENGTH - TAIL, LENGTH)):
            return INF
        return sum(term(t) for t in range(LENGTH) if first <= t <= last)

    def share(self, term):
        return Fraction(sum(term(t) for t in range(LENGTH - TAIL, LENGTH)), TAIL)

    end = property(lambda x: x.first(lambda t: x[t] >= 5))
    a = property(lambda x: x.first(lambda t: x[t] in (2, 7)))
    b = property(lambda x: x.first(lambda t: x[t] + 2 <= x[t + 1], 1))


OUTCOMES = """
end := min(t for t in 0..inf if x[t] >= 5)
a := min(t for t in 0..inf if x[t] in {2, 7})
b := min(t for t in 1..inf if x[t] + 2 <= x[t+1])
"""
EVENTS = {
    "true": lambda x: True,
    "x[1000001] = 7": lambda x: x.at(1000001) == 7,
    "x[2] + x[700] > x[1] + 8": lambda x: x[2] + x.at(700) > x[1] + 8,
    "count(x[t] % 2 = 0 for t in 0..4) >= 3": lambda x: sum(v % 2 == 0 for v in x[:5]) >= 3,
    "any(x[t] = 3 for t in 0..inf)": lambda x: 3 in x,
    "all(x[t] != 6 for t in end + 1..inf)": lambda x: 6 not in x[x.end + 1 :],
    "any(x[t] = x[2] for t in 3..inf)": lambda x: x[2] in x[3:],
    "any(x[t] = 9 and t % 3 = 1 for t in 0..inf if t > end)": lambda x: any(
        x[t] == 9 and t % 3 == 1 for t in range(x.end + 1, LENGTH)
    ),
    "a < b": lambda x: x.a < x.b,
    "a = b": lambda x: x.a == x.b,
    "a + 1 <= end": lambda x: x.a + 1 <= x.end,
    "min(a, b) > 1.5": lambda x: min(x.a, x.b) > 1.5,
    "2 * end >= 5": lambda x: 2 * x.end >= 5,
    "end in {1, 3}": lambda x: x.end in (1, 3),
    "end % 2 = 0": lambda x: x.end % 2 == 0,
    "a = inf": lambda x: x.a == INF,
    "a + end <= 5": lambda x: x.a + x.end <= 5,
    "x[end - 1] = 2 or x[end + 2] = 6": lambda x: x[x.end - 1] == 2 or x[x.end + 2] == 6,
    "a < inf and x[a + 1] > x[end]": lambda x: x.a < INF and x[x.a + 1] > x[x.end],
    "count(x[t] in {1, 3, 9} for t in 0..inf) >= 2": lambda x: x.total(lambda t: x[t] in (1, 3, 9)) >= 2,
    "count(x[t] = 6 for t in 0..inf) < inf": lambda x: 6 not in x,
    "sum(x[t] for t in 0..end) < 11": lambda x: sum(x[: x.end + 1]) < 11,
    "mean(x[t] = 6 for t in 0..inf) >= 1/2": lambda x: x.share(lambda t: x[t] == 6) >= Fraction(1, 2),
    "max(x[t] for t in 0..inf) >= 8": lambda x: max(x) >= 8,
    "min(x[t] for t in 2..end) > 3": lambda x: min(x[2 : x.end + 1], default=INF) > 3,
    "x[1 if x[1] > 3 else max(end, 2)] = 5": lambda x: x[1 if x[1] > 3 else max(x.end, 2)] == 5,
    "max(x[t] for t in 0..end - 1) = 4": lambda x: max(x[: x.end]) == 4,
}
QUANTITIES = {
    "end": lambda x: x.end,
    "a": lambda x: x.a,
    "min(a, 4)": lambda x: min(x.a, 4),
    "max(end, min(a, b, 9) - 1)": lambda x: max(x.end, min(x.a, x.b, 9) - 1),
    "x[end]": lambda x: x[x.end],
    "count(x[t] in {1, 3, 5} for t in 1..inf)": lambda x: x.total(lambda t: x[t] in (1, 3, 5), 1),
    "sum(x[t] - 3 for t in 0..end)": lambda x: x.total(lambda t: x[t] - 3, 0, x.end),
    "mean(x[t] for t in 0..inf)": lambda x: x.share(x.__getitem__),
    "mean(x[t] for t in 1..end)": lambda x: Fraction(sum(x[1 : x.end + 1]), x.end),
    "(end - 2)^2 * sum(x[t] for t in 0..end - 1) / x[end]": lambda x: Fraction(
        (x.end - 2) ** 2 * sum(x[: x.end]), x[x.end]
    ),
    "b if b < inf else x[900]": lambda x: x.b if x.b < INF else x.at(900),
    "product(x[t] + 1 for t in 0..end)": lambda x: math.prod(v + 1 for v in x[: x.end + 1]),
}


def random_chain(seed):
    """A model, and each of its paths with its probability. A static variable picks one of two sets of
    rows."""
    rng = random.Random(seed)

    def row(targets):
        weights = {target: rng.randint(1, 4) for target in targets}
        return {target: Fraction(weight, sum(weights.values())) for target, weight in weights.items()}

    def choice(chances):
        return f"choice({{{', '.join(f'{target}: {chance}' for target, chance in chances.items())}}})"

    def table(rows):
        return f"{{{', '.join(f'{state}: {choice(chances)}' for state, chances in rows.items())}}}[x[t-1]]"

    cycles = {state: {target: 1} for state, target in ENDS.items()}
    kinds = [{s: row({s + 1, *rng.sample(range(s + 1, 11), 2)}) for s in range(5)} | cycles for _ in range(2)]
    start = row([0, 1])
    text = f"kind ~ chance(1/3)\nx[0] ~ {choice(start)}\n"
    text += f"x[t] ~ {table(kinds[0])} if kind else {table(kinds[1])} for t in 1..inf{OUTCOMES}"
    paths = []
    for rows, prior in zip(kinds, (Fraction(1, 3), Fraction(2, 3))):
        own = [([state], prior * chance) for state, chance in start.items()]
        for _ in range(LENGTH - 1):
            own = [([*path, s], p * q) for path, p in own for s, q in rows[path[-1]].items()]
        paths += [(Path(path), chance) for path, chance in own]
    return ponder.parse(text), paths


def cases(seed, targets):
    model, paths = random_chain(seed)
    rng = random.Random(seed)
    for target, value_of in targets.items():
        given = rng.choice(list(EVENTS))
        kept = [(value_of(path), chance) for path, chance in paths if EVENTS[given](path)]
        if total := sum(chance for _, chance in kept):
            yield model, f"({target} | {given})", [(value, chance / total) for value, chance in kept]
        else:
            with pytest.raises(ImpossibleEvidence):
                model.ask(f"P(x[end] = 5 | {given})")


@pytest.mark.parametrize("seed", range(3))
def test_any_event_given_any_other(seed):
    for model, question, worlds in cases(seed, EVENTS):
        expected = sum(chance for holds, chance in worlds if holds)
        assert model.ask(f"P{question}", exact=True).fraction == expected, question
        assert model.ask(f"P{question}").value == pytest.approx(float(expected), rel=1e-12, abs=0), question


@pytest.mark.parametrize("seed", range(3))
def test_means(seed):
    for model, question, worlds in cases(seed, QUANTITIES):
        expected = sum(value * chance for value, chance in worlds)
        exact, rounded = model.ask(f"E{question}", exact=True), model.ask(f"E{question}")
        assert (exact.value if expected == INF else exact.fraction) == expected, question
        assert rounded.value == pytest.approx(float(expected), rel=1e-12, abs=0), question
        assert ("is infinite with probability" in rounded.note) == (expected == INF)


def test_derivations(seed=2):
    listed = 0
    for head, targets in (("P", EVENTS), ("E", QUANTITIES)):
        for model, question, worlds in cases(seed, dict(list(targets.items())[::2])):
            expected = sum(value * chance for value, chance in worlds)
            if expected < INF:
                answer = model.ask(head + question, explain=True)
                assert answer.value == pytest.approx(float(expected), rel=1e-12, abs=0), question
                verdict = answer.derivation.check().verdict
                listed += verdict == "proved" and "not listed here" not in str(answer.derivation)
                assert verdict != "rejected", question
    assert listed >= 10


def test_distributions(seed=1):
    for model, question, worlds in cases(seed, QUANTITIES):
        expected = {}
        for value, chance in worlds:
            expected[value] = expected.get(value, 0) + chance
        found = model.ask(f"P{question}", exact=True).fraction
        assert {value: chance for value, chance in found.items() if chance} == expected, question


def test_the_state_at_a_time_that_may_never_come_is_not_dropped():
    model, paths = random_chain(0)
    with pytest.raises(QuestionError, match=r"x\[a\] has no value if a never comes"):
        model.ask("P(x[a] = 2)")
    with pytest.raises(QuestionError, match="never comes"):
        model.ask("E(end | x[a] = 2)")
    kept = [(path.end, chance) for path, chance in paths if path.a < INF and path[path.a] == 2]
    expected = sum(end * chance for end, chance in kept) / sum(chance for _, chance in kept)
    assert model.ask("E(end | x[a] = 2, a < inf)", exact=True).fraction == expected
