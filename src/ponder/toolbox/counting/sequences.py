"""Draws taken in order: a product of independent factors, or the chain rule along a deal."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

import numpy as np

from ponder.core.derivations import Narration, Step
from ponder.core.derivations.narration import phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Grid, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Question, conjuncts
from ponder.core.expressions.features import Feature, is_call
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.gaps import Gaps
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import dotted, power, product, words

_MOST_SEQUENCES, _MOST_TRIED = 12, 5_000
_MOST_ARRANGEMENTS, _MOST_NAMED, _MOST_CELLS = 60, 30, 100_000

Factor = tuple[Feature, int]  # an event, with the weight that favours it when its turn comes


def in_turn(goal: Question, sample: Sample) -> Iterator[Finish]:
    parts = conjuncts(sample.term)
    events = [part for part in parts if isinstance(part, Feature)]
    is_counted = sample.is_dealt or sample.size > 1 or say.is_uniform(sample)
    if is_counted and len(events) == len(parts) == sample.size and (factors := _factors(sample, events)):
        rule = (AlongDeal if sample.is_dealt else LikeFactors)(sample, factors)
        ways = math.prod(weight for _, weight in factors)
        # Of one draw, the sets that a disjunction names are better counted one by one, unless they are small.
        asked = goal.targets[0]
        is_denial = is_call(asked, "and") and all(is_call(part, "not") for part in asked.operands)
        is_union = sample.size == 1 and (is_call(asked, "or") or is_denial)
        effort = min(ways / 2, 20) if is_union else 1
        yield rule.finish(goal, lambda: Fraction(ways, _ordered(sample)), effort)


def by_paths(goal: Question, sample: Sample) -> Iterator[Finish]:
    is_short = 1 < sample.size <= say.MOST_WRITTEN and len(sample.kinds) ** sample.size <= _MOST_TRIED
    if sample.is_dealt and is_short:
        rows = sample.sequences()
        paths = [row for row in rows[sample.evaluated(rows).astype(bool)].tolist() if all(_left(sample, row))]
        if 0 < len(paths) <= _MOST_SEQUENCES:
            ways = sum(math.prod(_left(sample, path)) for path in paths)
            effort = 1.5 + 0.3 * len(paths)
            yield Paths(sample, paths).finish(goal, lambda: Fraction(ways, _ordered(sample)), effort)


def by_arrangement(goal: Question, sample: Sample) -> Iterator[Finish]:
    """For a whole deck of two kinds, in which it matters only where those of the rarer kind lie."""
    size, count = sample.size, min(sample.weights)
    if not sample.is_dealt or len(sample.kinds) != 2 or size != sample.total:
        return
    if math.comb(size, count) * size <= _MOST_CELLS:
        rare, choices = sample.weights.index(count), list(combinations(range(size), count))
        rows = np.full((len(choices), size), 1 - rare)
        np.put_along_axis(rows, np.array(choices), rare, axis=1)
        holds = sample.evaluated(rows).astype(bool).tolist()
        for kind, chosen in enumerate(sample.weights):
            row = rows[:, np.argsort(sample.members)] == kind
            agrees = set((row[:, 1:] & row[:, :-1]).any(axis=1) == holds)
            if len(agrees) == 1 and 1 < chosen <= size / 2:
                things = f"places for the {say.so_many(sample, chosen, kind)}"
                yield Gaps(sample, chosen, 1, things, is_opposite=agrees.pop()).finished(goal)
        is_opposite = 2 * sum(holds) > len(holds)
        listed = (choice for choice, truth in zip(choices, holds) if truth != is_opposite)
        places = sorted(sorted(sample.members[at] + 1 for at in choice) for choice in listed)
        if 0 < len(places) <= _MOST_ARRANGEMENTS:
            rule = Arrangements(sample, rare, places, is_opposite=is_opposite)
            yield rule.finish(goal, lambda: Fraction(len(places), len(holds)), effort=1.2 + len(places) / 20)


def _ordered(sample: Sample) -> int:
    return math.perm(sample.total, sample.size) if sample.is_dealt else sample.outcomes


def _factors(sample: Sample, events: list[Feature]) -> list[Factor]:
    """In a deal, each earlier event must surely take one of the copies that favour a later one, or surely
    not."""
    sets = {event.table: sample.where(event) for event in events}
    if not sample.is_dealt:
        return [(event, sample.weight(sets[event.table])) for event in events]
    for order in (events, sorted(events, key=lambda event: len(sets[event.table]))):
        factors, earlier = [], Counter[frozenset[int]]()
        for event in order:
            own = sets[event.table]
            if any(other & own and not other <= own for other in earlier):
                break
            taken = sum(count for other, count in earlier.items() if other <= own)
            factors.append((event, max(0, sample.weight(own) - taken)))
            earlier[own] += 1
        else:
            return factors
    return []


@dataclass
class LikeFactors(SampleRule):
    """P(A1 and ... and An) = p^n, for independent events that each have probability p."""

    name = "count.product"
    factors: list[Factor]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, groups = self.sample, grouped_by(self.factors, lambda factor: factor[1])
        powers = product(*(power(say.chance(sample, weight), len(like)) for weight, like in groups.items()))
        if sample.size == 1:
            text = f"It holds for {next(iter(groups)):,} of the {sample.total:,} equally likely values."
            return Narration("Equally likely outcomes", text, working=[powers])
        sentences: list[Inline] = ["The draws are independent, so their probabilities multiply."]
        for weight, like in groups.items():
            subject = f"Each of the {len(like):,} events" if like[1:] else "The event"
            events = say.events_named([event.label for event, _ in like])
            sentences.append(words(" {} {} has probability {}.", subject, events, say.chance(sample, weight)))
        return Narration("Independence", tuple(sentences), working=[powers])


@dataclass
class AlongDeal(SampleRule):
    """P(A1 and A2 and ...) = P(A1) P(A2 | A1) ..., where each is favourable copies left over copies left."""

    name = "count.chain"
    factors: list[Factor]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample = self.sample
        ratios: list[Math] = [m.Ratio(w, sample.total - place) for place, (_, w) in enumerate(self.factors)]
        places = [event.member for event, _ in self.factors]
        before = set(range(max(places))) - sample.reader.seen.keys()
        is_in_turn = places == sorted(places) and before <= set(places)
        if sample.size == 1:
            (event, weight), left = self.factors[0], " that are left" * bool(sample.reader.seen)
            start = "By symmetry, a draw is like the first wherever it comes. " * (not is_in_turn)
            if sample.reader.pool.is_conditioned:
                start = "Given what is observed, every arrangement is equally likely. "
            text = f"{start}This draw is equally likely to be any of the {sample.total:,}{left}, and "
            ending = phrase(event.label), f" holds for {weight:,} of them."
            return Narration("Equally likely outcomes", (text, ending), working=ratios)
        reason = (
            f"{say.setting(sample)}. ",
            "Every order of the deal is equally likely, so these may as well come first. " * (not is_in_turn),
            "Take each given those before it: it is equally likely to be any that is left.",
        )
        rows: list[list[Inline]] = [
            [phrase(e.label), str(w), str(sample.total - place)] for place, (e, w) in enumerate(self.factors)
        ]
        grid = Grid(["event", "favourable", "left"], dotted(rows, say.MOST_WRITTEN, 2, ["…"] * 3), 1)
        is_regular = len({weight + place for place, (_, weight) in enumerate(self.factors)}) == 1
        is_regular |= len({weight for _, weight in self.factors}) == 1
        chain = product(*dotted(ratios, say.MOST_WRITTEN) if is_regular else ratios)
        return Narration("Chain rule", reason, grid, working=[chain])


def _left(sample: Sample, path: Sequence[int]) -> list[int]:
    return [max(0, sample.weights[kind] - path[:place].count(kind)) for place, kind in enumerate(path)]


@dataclass
class Paths(SampleRule):
    """P(A) = the sum, over the sequences of draws in which A holds, of the chain rule along each."""

    name = "count.paths"
    paths: list[list[int]]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample = self.sample
        ends: dict[tuple[int, ...], list[int]] = {}
        for *start, last in self.paths:
            ends.setdefault(tuple(start), []).append(last)
        rows, alike = list[list[Inline]](), dict[tuple[int, ...], list[Math]]()
        for first, lasts in ends.items():
            weights = [*_left(sample, first), sum(_left(sample, [*first, last])[-1] for last in lasts)]
            chain = product(*(m.Ratio(weight, sample.total - place) for place, weight in enumerate(weights)))
            alike.setdefault(tuple(sorted(weights)), []).append(chain)
            rows.append([*(say.kind_name(sample, kind) for kind in first), self._either(lasts), chain])
        headings = [f"draw {member + 1}" for member in sample.members]
        text = f"{say.setting(sample)}. Add up the ways in which it can hold, each by the chain rule."
        text += " Those with the same factors in another order are equally likely." * (len(alike) < len(rows))
        total = m.Addition([product(len(like), like[0]) for like in alike.values()])
        return Narration("Chain rule", text, Grid([*headings, "probability"], rows), working=[total])

    def _either(self, kinds: list[int]) -> str:
        sample = self.sample
        same = (f.label for f in sample.features if kinds[1:] and sample.where(f) == set(kinds))
        return next(map(say.unindexed, same), "; or ".join(say.kind_name(sample, kind) for kind in kinds))


@dataclass
class Arrangements(SampleRule):
    """P(A) = the sets of places for K cards in which A holds / C(N, K)"""

    name = "count.arrangements"
    kind: int
    places: list[list[int]]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, count, size = self.sample, self.sample.weights[self.kind], len(self.places)
        sets = ["{" + ", ".join(map(str, places)) + "}" for places in self.places]
        choices, verb = m.BinomialCoefficient(sample.size, count), "fails" if self.is_opposite else "holds"
        text = (
            f"All that matters is which of the {sample.size:,} places go to the ",
            (
                say.so_many(sample, count, self.kind),
                ", and the ",
                choices,
                " sets of places are equally likely. ",
            ),
            f"The conclusion {verb} for {size:,} of them: {', '.join(dotted(sets, _MOST_NAMED, 8, '…'))}.",
        )
        lines = [size / choices, m.Ratio(size, math.comb(sample.size, count))]
        return Narration("Counting", text, working=list(map(self.or_opposite, lines)))
