"""Random hybrid models, each written twice: as text, and as NumPy code that shares nothing with Ponder."""

import random

import numpy as np


class RandomModel:
    """Every method returns a piece of text and its value in each simulated world."""

    def __init__(self, seed, worlds):
        self.pick, self.rng, self.worlds = random.Random(seed), np.random.default_rng(seed), worlds
        self.lines, self.truths, self.numbers = [], {}, {}
        self.weights, self.given = np.ones(worlds), []
        for name in "ab"[: self.pick.randint(0, 2)]:
            p = self.pick.choice([0.2, 0.5, 0.7])
            self.lines.append(f"{name} ~ chance({p})")
            self.truths[name] = self.rng.random(worlds) < p
        if self.pick.random() < 0.3:
            self.lines.append("d ~ uniform(1..3)")
            self.numbers["d"] = self.rng.integers(1, 4, worlds)
        for name in "xyz"[: self.pick.randint(1, 3)]:
            self.draw(name)
        if self.pick.random() < 0.3:
            text, holds = self.atom()
            self.lines += [f"hit := {text}", "bell ~ chance(0.9 if hit else 0.2)"]
            self.truths["hit"] = holds
            self.truths["bell"] = self.rng.random(worlds) < np.where(holds, 0.9, 0.2)
        if self.pick.random() < 0.35:
            self.read()

    @property
    def text(self):
        return "\n".join(self.lines)

    def some(self, among):
        name = self.pick.choice(sorted(among))
        return name, among[name]

    def location(self):
        if self.numbers and self.pick.random() < 0.5:
            return self.some(self.numbers)
        value = self.pick.choice([0, 1, 0.5])
        return str(value), value

    def size(self):
        if self.numbers and self.pick.random() < 0.25:
            name, values = self.some(self.numbers)
            return f"1 + min(abs({name}), 3)", 1 + np.minimum(abs(values), 3)
        if self.truths and self.pick.random() < 0.3:
            name, holds = self.some(self.truths)
            return f"(2 if {name} else 0.5)", np.where(holds, 2, 0.5)
        value = self.pick.choice([1, 2, 0.5])
        return str(value), value

    def cpd(self, is_count):
        rng, count = self.rng, self.worlds
        (place, at), (size, by) = self.location(), self.size()
        counts = [
            (f"poisson({size})", lambda: rng.poisson(by, count)),
            (f"geometric(1 / (1 + {size}))", lambda: rng.geometric(1 / (1 + by), count)),
        ]
        reals = [
            (f"uniform({place}, {place} + {size})", lambda: rng.uniform(at, at + by, count)),
            ("uniform(-1, 2)", lambda: rng.uniform(-1, 2, count)),
            (f"normal({place}, {size})", lambda: rng.normal(at, by, count)),
            (f"normal({place}, 1)", lambda: rng.normal(at, 1, count)),
            (f"exponential({size})", lambda: rng.exponential(1 / by, count)),
            (f"gamma({size}, 2)", lambda: rng.gamma(by, 0.5, count)),
            (f"beta({size}, 2)", lambda: rng.beta(by, 2, count)),
            (f"lognormal(0, ({size}) / 4)", lambda: rng.lognormal(0, by / 4, count)),
        ]
        text, draw = self.pick.choice(counts if is_count else reals)
        return text, draw()

    def draw(self, name):
        is_count = self.pick.random() < 0.25
        text, values = self.cpd(is_count)
        if (self.truths or self.numbers) and self.pick.random() < 0.3:
            (condition, holds), (other, others) = self.atom(), self.cpd(is_count and self.pick.random() < 0.8)
            text, values = f"{text} if {condition} else {other}", np.where(holds, values, others)
        self.lines.append(f"{name} ~ {text}")
        self.numbers[name] = values

    def read(self):
        (name, values), seen = self.some(self.numbers), self.pick.choice([0.25, 1, 1.5])
        cpd, density = f"normal({name}, 0.5)", np.exp(-2 * (values - seen) ** 2) / np.sqrt(np.pi / 2)
        if self.truths and self.pick.random() < 0.5:
            condition, holds = self.some(self.truths)
            cpd = f"uniform({name} - 2, {name} + 2) if {condition} else {cpd}"
            density = np.where(holds, (abs(values - seen) <= 2) / 4, density)
        self.lines.append(f"reading ~ {cpd}")
        self.given.append(f"reading = {seen}")
        self.weights = self.weights * density

    def number(self):
        (one, first), (other, second) = self.some(self.numbers), self.some(self.numbers)
        return self.pick.choice(
            [
                *[(one, first)] * 4,
                (f"{one} + {other}", first + second),
                (f"{one} - 2 * {other}", first - 2 * second),
                (f"{one} * {other}", first * second),
                (f"abs({one} - {other})", abs(first - second)),
                (f"max({one}, {other})", np.maximum(first, second)),
                (f"min({one}, 1) + {other}", np.minimum(first, 1) + second),
                (f"floor(2 * {one})", np.floor(2 * first)),
                (f"{one} ^ 2 - {other}", first**2 - second),
                (f"sqrt(abs({one}))", np.sqrt(abs(first))),
                (f"{one} / (1 + {other} ^ 2)", first / (1 + second**2)),
                (f"({one} if {other} > 1 else 0.5)", np.where(second > 1, first, 0.5)),
            ]
        )

    def atom(self):
        if self.truths and (not self.numbers or self.pick.random() < 0.25):
            return self.some(self.truths)
        (left, values), (right, bound) = self.number(), self.location()
        sign, compare = self.pick.choice([("<", np.less), (">", np.greater), (">=", np.greater_equal)])
        return f"{left} {sign} {right}", compare(values, bound)

    def proposition(self):
        (one, first), (other, second) = self.atom(), self.atom()
        return self.pick.choice(
            [
                *[(one, first)] * 2,
                (f"{one} and not ({other})", first & ~second),
                (f"({one} or {other})", first | second),
            ]
        )

    def question(self):
        """The text, the simulated answer and its standard error; no answer if the premise is too rare."""
        given, weights = list(self.given), self.weights
        if self.pick.random() < 0.6:
            text, holds = self.proposition()
            given, weights = [*given, text], weights * holds
        head, (asked, values) = (
            ("E", self.number()) if self.pick.random() < 0.3 else ("P", self.proposition())
        )
        text = f"{head}({asked} | {', '.join(given)})" if given else f"{head}({asked})"
        if weights.sum() ** 2 <= 1_000 * (weights @ weights):
            return text, None, None
        shares = weights / weights.sum()
        mean = shares @ values
        return text, mean, np.sqrt(shares**2 @ (values - mean) ** 2) + 3 * shares.max()
