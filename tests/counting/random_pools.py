"""Random questions about small pools, each written twice: as text, and as Python that lists every world."""

import math
import operator
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product

SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


class RandomPools:
    """`x` and perhaps `y` are families. Each method returns some text, and its value as a function of a
    world."""

    def __init__(self, seed):
        self.pick = pick = random.Random(seed)
        self.is_wide = pick.random() < 0.25  # many values, which are only compared for equality
        self.values = list(range(1, 11 if self.is_wide else pick.randint(3, 6)))
        self.sizes = {"x": pick.randint(2, 3) if self.is_wide else pick.randint(2, 5)}
        if pick.random() < 0.3:
            self.sizes = {"x": min(self.sizes["x"], 2 if self.is_wide else 3), "y": 2}
        self.copies, self.is_dealt = {}, {}
        for family, size in self.sizes.items():
            copies = {v: pick.choice([1, 2, 3]) for v in self.values} if pick.random() < 0.4 else {}
            self.copies[family] = copies or dict.fromkeys(self.values, pick.choice([1, 2]))
            self.is_dealt[family] = pick.random() < 0.5 and sum(self.copies[family].values()) >= size

    @property
    def text(self):
        lines = []
        for family, size in self.sizes.items():
            copies = self.copies[family]
            drawn = f"deal({copies})" if self.is_dealt[family] else f"choice({copies}, normalise: true)"
            lines.append(f"{family}[i] ~ {drawn} for i in 1..{size}")
        return "\n".join(lines)

    def worlds(self):
        """Each world, as a tuple of values for each family, with its weight."""
        draws = []
        for family, size in self.sizes.items():
            copies = self.copies[family]
            if self.is_dealt[family]:
                draws.append(Counter(permutations(Counter(copies).elements(), size)))
            else:
                draws.append({row: math.prod(map(copies.get, row)) for row in product(copies, repeat=size)})
        for rows in product(*draws):
            yield dict(zip(self.sizes, rows)), math.prod(draw[row] for draw, row in zip(draws, rows))

    def number(self):
        pick = self.pick
        f, g = pick.choice(list(self.sizes)), pick.choice(list(self.sizes))
        n, m, v = self.sizes[f], self.sizes[g], pick.choice(self.values)
        first, k, top = pick.choice([1, 1, 2]), pick.randint(1, n), self.values[-1]
        each, pairs = f"for i in {first}..{n}", f"for i in {first}..{n}, j in i+1..{n}"

        def part(world):
            return world[f][first - 1 :]

        by_equality = [
            (f"count({f}[i] = {v} {each})", lambda w: part(w).count(v)),
            (f"count({f}[i] != {v} {each})", lambda w: sum(a != v for a in part(w))),
            (f"size({{{f}[i] {each}}})", lambda w: len(set(part(w)))),
            (f"count({f}[i] = {f}[j] {pairs})", lambda w: sum(a == b for a, b in combinations(part(w), 2))),
            (f"count({f}[i] != {f}[j] {pairs})", lambda w: sum(a != b for a, b in combinations(part(w), 2))),
            (f"count({f}[i] = {g}[j] {each}, j in 1..{m})", lambda w: sum(map(w[g].count, part(w)))),
            (f"count({f}[i] = {g}[1] {each})", lambda w: part(w).count(w[g][0])),
            (f"max(count({f}[i] = {f}[j] for j in 1..{n}) {each})", lambda w: max(map(w[f].count, part(w)))),
            (
                f"count({f}[i] = {f}[j] and {f}[j] = {f}[k] {pairs}, k in j+1..{n})",
                lambda w: sum(a == b == c for a, b, c in combinations(part(w), 3)),
            ),
            (
                f"count({f}[i] = {f}[j] and {f}[k] != {f}[i] {pairs}, k in 1..{n})",
                lambda w: sum(a == b != c for a, b in combinations(part(w), 2) for c in w[f]),
            ),
            (f"count({f}[i] = i {each})", lambda w: sum(a == i for i, a in enumerate(part(w), first))),
        ]
        others = [
            (f"sum({f}[i] {each})", lambda w: sum(part(w))),
            (f"sum(2 - {f}[i] / 2 {each})", lambda w: sum(2 - Fraction(a, 2) for a in part(w))),
            (f"sum({f}[i] * {f}[i] {each})", lambda w: sum(a * a for a in part(w))),
            (f"sum(i * {f}[i] {each})", lambda w: sum(i * a for i, a in enumerate(part(w), first))),
            (f"product({f}[i] {each})", lambda w: math.prod(part(w))),
            (f"(max({f}) - min({f}))", lambda w: max(w[f]) - min(w[f])),
            (f"size({{{f}[i] % 2 {each}}})", lambda w: len({a % 2 for a in part(w)})),
            (f"sorted({f})[{k}]", lambda w: sorted(w[f])[k - 1]),
            (f"sum(sorted({f})[k] for k in {k}..{n})", lambda w: sum(sorted(w[f])[k - 1 :])),
            (f"sum(sorted({f})[k] for k in 1..{k})", lambda w: sum(sorted(w[f])[:k])),
            (f"{f}[{k}]", lambda w: w[f][k - 1]),
            (f"abs({f}[1] - {f}[2])", lambda w: abs(w[f][0] - w[f][1])),
            (
                f"count(count({f}[i] = v {each}) = {k - 1} for v in 1..{top})",
                lambda w: sum(part(w).count(value) == k - 1 for value in self.values),
            ),
            (
                f"sorted([count({f}[i] = v {each}) for v in 1..{top}])[{top - 1}]",
                lambda w: sorted(map(part(w).count, self.values))[-2],
            ),
            (f"count({f}[i] < {f}[j] {pairs})", lambda w: sum(a < b for a, b in combinations(part(w), 2))),
            (
                f"count({f}[i] > {g}[j] {each}, j in 1..{m})",
                lambda w: sum(a > b for a in part(w) for b in w[g]),
            ),
            (
                f"count(abs({f}[i] - {f}[j]) = 1 {pairs})",
                lambda w: sum(abs(a - b) == 1 for a, b in combinations(part(w), 2)),
            ),
            (
                f"min(i if {f}[i] = {v} else 9 for i in 1..{n})",
                lambda w: w[f].index(v) + 1 if v in w[f] else 9,
            ),
            (
                f"count(all({f}[i] >= {f}[j] for j in 1..{n}) {each})",
                lambda w: sum(a == max(w[f]) for a in part(w)),
            ),
        ]
        return pick.choice(by_equality if self.is_wide else by_equality + others)

    def atom(self):
        (text, value), sign = self.number(), self.pick.choice(list(SIGNS))
        if self.pick.random() < 0.2:
            other, bound = self.number()
            return f"{text} {sign} {other}", lambda w: SIGNS[sign](value(w), bound(w))
        edge = value({f: tuple(self.pick.choices(self.values, k=n)) for f, n in self.sizes.items()})
        return f"{text} {sign} {edge}", lambda w: SIGNS[sign](value(w), edge)

    def proposition(self):
        (one, first), (other, second) = self.atom(), self.atom()
        return self.pick.choice(
            [
                *[(one, first)] * 3,
                (f"({one} or {other})", lambda w: first(w) or second(w)),
                (f"({one} and not ({other}))", lambda w: first(w) and not second(w)),
            ]
        )

    def question(self):
        """Its text and its answer, which is None if the premise is impossible."""
        head, (asked, value) = ("E", self.number()) if self.pick.random() < 0.4 else ("P", self.proposition())
        if head == "E" and self.pick.random() < 0.3:
            asked, value = f"({asked} - 1)^2", lambda w, plain=value: (plain(w) - 1) ** 2
        given, holds = self.proposition() if self.pick.random() < 0.4 else ("", lambda w: True)
        found = [(value(world), weight) for world, weight in self.worlds() if holds(world)]
        total = sum(weight for _, weight in found)
        answer = Fraction(sum(amount * weight for amount, weight in found)) / total if total else None
        return f"{head}({asked}{' | ' * bool(given)}{given})", answer
