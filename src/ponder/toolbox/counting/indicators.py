"""The mean of a count, as the sum of the probabilities of the events that it counts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.formulas import add, multiply
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Const, Expr, Question
from ponder.core.expressions.features import Feature, counted_events, is_call
from ponder.core.model import Spec
from ponder.toolbox.counting import wording as say
from ponder.toolbox.counting.readers import Reader
from ponder.toolbox.counting.samples import Sample
from ponder.toolbox.counting.successes import Law, is_worth_telling, narration, result
from ponder.toolbox.counting.trials import likeness_in
from ponder.toolbox.counting.wording import SampleRule
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Context, Finish, Move, Subgoals
from ponder.toolbox.wording import in_symbols_and_numbers, whole, words

_MOST_GROUPS = 40
_LINEARITY = (
    "The mean of a count is the sum of its events' probabilities, whether or not they are independent."
)


def of_events(goal: Question, context: Context, reader: Reader | None) -> Iterator[Move]:
    if len(events := counted_events(context.spelled_out(goal))) < 2:
        return
    groups = list(grouped_by(events, likeness_in(goal, context, reader)).values())
    if len(groups) <= _MOST_GROUPS and (reader or len(groups) < len(events)):
        P = Subgoals(context, goal.premise)
        yield P.move(Indicators(groups), add(*(multiply(Const(len(g)), P(g[0])) for g in groups)), effort=0.6)


@dataclass
class Indicators(Rule):
    """E(count(A1, ..., An)) = P(A1) + ... + P(An), where one step serves for each group of like events."""

    name = "count.indicators"
    groups: list[list[Expr]]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sizes = list(map(len, self.groups))
        like: list[Inline] = [f" By symmetry, all {sum(sizes):,} are as likely as the first."]
        if len(sizes) > 1:
            text = " By symmetry, the {} events {} are equally likely."
            like = [
                words(text, f"{len(group):,}", say.events_named(group)) for group in self.groups if group[1:]
            ]

        def added(chances: list[m.Math]) -> m.Math:
            return m.Addition([whole(n) * chance if n > 1 else chance for n, chance in zip(sizes, chances)])

        return Narration("Indicators", (_LINEARITY, *like), working=in_symbols_and_numbers(step, added))


def propose(goal: Question, sample: Sample) -> Iterator[Finish]:
    if sample.counts_values and sample.term == sample.statistic:
        mean = len(sample.kinds) * (1 - sample.chance_within(sample.total - sample.weights[0]))
        yield DistinctValues(sample).finish(goal, lambda: mean, effort=1.05)


class DistinctValues(SampleRule):
    """E(the number of values that occur) = Σ P(the value occurs), over all the values."""

    name = "count.distinct"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        sample, kinds = self.sample, len(self.sample.kinds)
        missing = say.all_within(sample, sample.total - sample.weights[0])
        text = (
            f"Count the values that occur, with an event for each of the {kinds:,}. {_LINEARITY} ",
            (f"{say.setting(sample)}, so a given value is missing with probability ", missing, "."),
        )
        return Narration("Indicators", text, working=[kinds * (1 - missing)])


def first_success(goal: Question, sample: Sample) -> Iterator[Finish]:
    """The least of the places that hold a success, where the others stand for something larger. For the
    greatest, the places are counted from the end."""
    least = sample.statistic
    if not (is_call(least, "min", "max") and sample.is_dealt and len(sample.kinds) == 2):
        return
    if not all(type(value) is int for table in sample.used for value in sample.values(table)):
        return
    is_last = is_call(least, "max")

    def turned(place: Any) -> Any:
        return sample.total + 1 - place if is_last else place

    features = [part for part in least.operands if isinstance(part, Feature)]
    pairs = [list(map(turned, sample.values(feature.table))) for feature in features]
    others = [turned(part.value) for part in least.operands if isinstance(part, Const)]
    if len(pairs) != sample.size or len(pairs) + len(others) < len(least.operands):
        return
    success = pairs[0].index(min(pairs[0]))
    good, bad = sample.weights[success], sample.weights[1 - success]
    places = sorted(pair[success] for pair in pairs)
    late = [*places[bad + 1 :], *others, *(pair[1 - success] for pair in pairs)]
    if places[: bad + 1] != list(range(1, bad + 2)) or min(late) <= bad:
        return
    places = sorted(map(turned, range(1, bad + 2)))
    outcomes = [*[None] * places[0], *(sample.at(k) for k in places)]
    rule = FirstSuccess(sample, success, is_last, outcomes)
    if is_worth_telling(goal, outcomes) or (is_last and goal.kind == "expectation"):
        yield rule.finish(goal, lambda: result(goal, rule.outcomes, rule.weights), effort=1.1)
    elif sample.term == least:
        yield rule.finish(goal, lambda: 1 + Fraction(bad, good + 1), effort=1.05)


@dataclass
class FirstSuccess(SampleRule):
    """The first of K successes among N is at k with probability C(N − k, K − 1)/C(N, K), and its mean place
    is 1 + (N − K)/(K + 1). `outcomes` has what is asked for each k."""

    name = "count.first"
    success: int
    is_last: bool
    outcomes: list[Any]

    @property
    def weights(self) -> list[int]:
        good = self.sample.weights[self.success]
        rooms = (k - 1 if self.is_last else self.sample.total - k for k in range(1, len(self.outcomes)))
        return [0, *(math.comb(room, good - 1) for room in rooms)]

    def narrate(self, step: Step, spec: Spec) -> Narration:
        good, bad = self.sample.weights[self.success], self.sample.weights[1 - self.success]
        if self.is_last or is_worth_telling(step.question, self.outcomes):
            sets, k = m.BinomialCoefficient(good + bad, good), say.INDEX
            word, side, start = ("last", "before", good) if self.is_last else ("first", "after", 1)

            def room(at: m.Operand) -> m.Operand:
                return at - 1 if self.is_last else good + bad - at

            places = range(start, start + bad + 1)
            law = Law(k, lambda at: m.BinomialCoefficient(room(at), good - 1), places, sets)
            reason = (
                f"The {say.so_many(self.sample, good, self.success)} are equally likely to be in any of the ",
                (sets, f" sets of places. The {word} of them is at place ", k),
                (f" if the other {good - 1} are among the ", m.Addition([room(k)]), f" {side} it."),
            )
            title = f"The place of the {word}"
            return narration(title, reason, law, step.question, self.outcomes, self.weights)
        if good == 1:
            reason_for_one = (
                f"Every order is equally likely, so the place is equally likely to be any of 1..{bad + 1}. "
                "Its mean is halfway between the ends."
            )
            return Narration("Symmetry", reason_for_one, working=[m.Addition([1, bad + 1]) / 2])
        text = (
            f"Every order of the {good + bad:,} is equally likely. The wait is for the first of the "
            f"{say.so_many(self.sample, good, self.success)}. Its place is 1 more than the number of the "
            f"other {bad:,} that come before all {good:,}. Any one of those others and the {good:,} are in "
            "random order, so it comes first with probability ",
            m.Ratio(1, good + 1),
            f". {_LINEARITY}",
        )
        return Narration("Indicators", text, working=[1 + bad * m.Ratio(1, good + 1)])
