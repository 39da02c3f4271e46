"""Choices of which no two are neighbours, such as lottery numbers or seats in a row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np

from ponder.core.derivations import Narration, Step, Witness
from ponder.core.documents import mathematics as m
from ponder.core.expressions import Call, Const, Expr, Question, rewrite
from ponder.core.expressions.features import Feature, is_call, like_features, members_in, values_of
from ponder.core.model import Spec
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.moves import Finish
from ponder.toolbox.wording import spans

_MOST_CELLS = 2_000_000


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    """For a conclusion that says the same of every two draws, or of every two that are next in size."""
    term, size, states = sample.term, sample.size, sample.reader.pool.states
    if not (sample.is_dealt and sample.has_singles and is_call(term, "and", "or") and size > 2):
        return
    values = [states[kind.states[0]][0] for kind in sample.kinds]
    if len(term.operands) * sample.total**2 > _MOST_CELLS or len(spans(values)) > 1:
        return
    is_opposite, pairs = is_call(term, "or"), np.triu_indices(sample.total, 1)
    near: dict[tuple[int, ...], np.ndarray] = {}
    ranked = [rewrite(part, lambda each: _ranked(each, size)) for part in term.operands]
    for part in ranked:
        if len(members := tuple(sorted(members_in(part)))) != 2:
            return
        orders = [pairs] * 2 if members[1] < 0 else [pairs, pairs[::-1]]
        holds = np.array([values_of(part, sample.tables, dict(zip(members, order))) for order in orders])
        near[members] = near.get(members, False) | (holds.astype(bool) == is_opposite)
    distances = pairs[1] - pairs[0]
    gap = int(distances[next(iter(near.values()))[0]].max(initial=0))
    is_rising = all(sample.values(table) == sorted(sample.values(table)) for table in sample.used)
    is_whole = near.keys() == set(combinations(sorted(sample.members), 2)) or (
        is_rising and near.keys() == set(pairwise(range(-size, 0)))
    )
    if is_whole and gap and all((each == (distances <= gap)).all() for each in near.values()):
        yield Gaps(sample, size, gap, f"{size:,} values", is_opposite=is_opposite).finished(goal)


def _ranked(part: Expr, size: int) -> Feature | None:
    """An order statistic of all the draws, as if it were a draw. They are numbered from -size to -1."""
    match part:
        case Call("order", (Const(int(place)), *items)):
            pass
        case Call("min" | "max" as op, (*items,)):
            place = 1 if op == "min" else size
        case _:
            return None
    like = like_features(items)
    return Feature(place - size - 1, like[0].table, part) if len(like) == size else None


@dataclass
class Gaps(SampleRule):
    """k of N things in a row can be chosen, with at least d between any two, in C(N − (k − 1) d, k) ways."""

    name = "count.gaps"
    chosen: int
    gap: int
    things: str

    @property
    def _room(self) -> int:
        return max(0, self.sample.total - (self.chosen - 1) * self.gap)

    def finished(self, goal: Question) -> Finish:
        apart = Fraction(math.comb(self._room, self.chosen), math.comb(self.sample.total, self.chosen))
        return self.finish(goal, lambda: apart, effort=1.1)

    def witness(self) -> Witness:
        return {**super().witness(), "gap": self.gap}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        chosen, gap = self.chosen, self.gap
        apart, sets = (m.BinomialCoefficient(count, chosen) for count in (self._room, self.sample.total))
        text = (
            ("All ", sets, f" sets of {self.things} are equally likely. "),
            f"{self.conclusion_holds} if no two of them are ",
            "next to each other. " if gap == 1 else f"within {gap:,} of each other. ",
            f"Close up each of the {chosen - 1:,} gaps in such a set by {gap:,}. That makes it any set of ",
            (f"{chosen:,} from {self._room:,}, and can be undone, so there are ", apart, " of them."),
        )
        return Narration("Counting the gaps", text, working=[self.or_opposite(apart / sets)])
