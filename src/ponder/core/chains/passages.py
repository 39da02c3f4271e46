"""A mean over the whole run, as one passage: steps that each gain something, up to a stop that pays.

A derivation and its check both speak of this form. Each works out the steps for itself.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Mapping
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any, NamedTuple

from ponder.core.chains.monitors import linear
from ponder.core.chains.questions import ChainQuestion
from ponder.core.chains.timeline import Timeline
from ponder.core.chains.transitions import Gaps, Row, Transition
from ponder.core.expressions import (
    NOW,
    TRUE,
    Call,
    Const,
    Expr,
    Over,
    Premise,
    Value,
    Var,
    names_in,
    show_value,
)
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.expressions.steps import current, lag_of, shifted
from ponder.core.model import Spec
from ponder.errors import NotApplicable, QuestionError

_MOST_STRETCHES = 50


class Move(NamedTuple):
    """Where some steps lead, and what they gain. `payoff` is None unless the passage has stopped there."""

    state: Row
    gain: Fraction
    payoff: Fraction | None


Moves = dict[Move, Fraction]  # with their chances


class Passage:
    """The mean of payoff × (base + the gains)^power, or if it `is_average`, the long-run gain per step.

    It stops at the first state that settles this, but not before the step `weighed`, the last that a finding
    is about. A state has a value for each of the `names`, or None where nothing needs one.

    The steps within each of the `phases` are alike, and so are all from the step `regular` on.
    """

    def __init__(self, target: Expr, premise: Premise, spec: Spec) -> None:
        question = ChainQuestion(spec, premise)
        if question.findings:
            raise NotApplicable("what is given depends on the whole run")
        self.spec, self.fixed, self.monitors = spec, question.fixed, question.monitors
        self.target, self.static = self.fixed.process.expanded(target), question.static
        quantity = self.monitors.quantity(self.target)
        self._take_apart(quantity)
        self._timeline, self._until = Timeline(self.monitors, [quantity], []), self.monitors.known(quantity)
        self._transitions = [each for each, _ in islice(self._timeline.stretches(), _MOST_STRETCHES)]
        if len(self._transitions) == _MOST_STRETCHES:
            raise NotApplicable("too many of its steps are unlike the others")
        self.names = list(dict.fromkeys(name for each in self._transitions for name in each.handed))
        # The last step of a stretch leads to a state of the next, so it is a phase of its own.
        cuts = sorted({step for each in self._transitions for step in (each.step - 1, each.step)})[1:]
        self.phases, self.regular = [range(*pair) for pair in pairwise(cuts)], cuts[-1]
        self.weighed = max(self.fixed.factors, default=self.fixed.first)
        self._arrivals: dict[tuple[Row, int], tuple[Row, Fraction | None]] = {}

    def _take_apart(self, quantity: Expr) -> None:
        """`weights` has each reward's part in a gain. What only the stop shows is a bonus there."""
        monitors, target = self.monitors, self.target
        self._payoff, self.base, self.power = quantity, Fraction(0), 0
        self._bonus: Expr = ZERO
        self.weights: dict[str, Fraction] = {}
        self.is_average = type(target) is Over and type(quantity) is Var and quantity.name in monitors.shares
        if type(target) is Over and self.is_average and target.guard == TRUE and type(target.first) is Const:
            self.weights = {total: Fraction(1) for total, _ in monitors.shares.values()}
        elif monitors.shares or monitors.limits:
            raise NotApplicable("it is about how fast a total grows")
        elif monitors.totals:
            self._payoff, self.power = ONE, 1
            if type(quantity) is Call and quantity.op == "if" and quantity.args[2] == ZERO:
                self._payoff, quantity, _ = quantity.args
            if type(quantity) is Call and quantity.op == "^" and quantity.args[1] == Const(2):
                quantity, self.power = quantity.args[0], 2
            terms, base = linear(quantity)
            self.base = _rational(base)
            for term, weight in terms.items():
                if type(term) is Var and term.name in monitors.totals:
                    self.weights[monitors.totals[term.name]] = _rational(weight)
                else:
                    self._bonus = call("+", self._bonus, call("*", Const(weight), term))
            if not monitors.totals.keys().isdisjoint(names_in(self._bonus)):
                raise NotApplicable("it is neither a sum of totals nor the square of one")

    def like(self, step: int) -> int:
        """The first of the steps that are like this one."""
        return next((phase.start for phase in self.phases if step in phase), self.regular)

    def transition(self, step: int) -> Transition:
        return self._transitions[bisect_right(self._transitions, step, key=lambda each: each.step) - 1]

    def start(self, outcome: Any) -> Move:
        """From an outcome of the joint distribution of the `fixed.static` values."""
        static = [outcome] if len(self.fixed.static) == 1 else outcome
        return Move(tuple(map(dict(zip(self.fixed.static, static)).get, self.names)), self.base, None)

    def before(self, state: Row, step: int) -> dict[str, Value | None]:
        """The values that the transition of a step is handed."""
        values = {**self._timeline.blanks, **{n: x for n, x in zip(self.names, state) if x is not None}}
        return {name: values.get(name) for name in self.transition(step).handed}

    def move(self, handed: Row, earned: Mapping[str, object], step: int) -> Move:
        """From what a step hands on, and what each reward is at it."""
        if (handed, step) not in self._arrivals:
            given = dict(zip(self.transition(step).handed, handed))
            world = self._world(tuple(map(given.get, self.names)), step + 1)
            is_stop = step >= self.weighed and not self.is_average and self._number(self._until, world)
            idle = () if is_stop else self._timeline.idle(world)
            state = tuple(None if current(name) in idle else world.get(name) for name in self.names)
            self._arrivals[handed, step] = state, self._number(self._payoff, world) if is_stop else None
        state, payoff = self._arrivals[handed, step]
        gain = sum((weight * _rational(earned[name]) for name, weight in self.weights.items()), Fraction(0))
        if payoff and self.has_bonus:
            gain += self._number(self._bonus, self._world(state, step + 1))
        return Move(state, gain, payoff)

    @property
    def has_bonus(self) -> bool:
        return self._bonus != ZERO

    def unstopped(self, states: Collection[Row]) -> Fraction:
        """The payoff of a run that stays among these states for ever."""
        payoff, *others = {self._number(self._payoff, self._world(state, self.regular)) for state in states}
        if others or (payoff and self.has_bonus):
            raise NotApplicable("a run that never stops may not settle it")
        return payoff

    def _world(self, state: Row, step: int) -> Gaps:
        return Gaps({**self.before(state, step), NOW.name: step}, self.monitors.reasons)

    @staticmethod
    def _number(expression: Expr, world: Gaps) -> Fraction:
        try:
            return _rational(world.value(expression))
        except QuestionError:
            raise NotApplicable("what is asked may have no value") from None

    def places(self, states: Collection[Row]) -> list[int]:
        """Those of the names that it takes to tell the states apart. The model's own are kept first."""
        ranks = [2 if self._is_watcher(name) else name.startswith("#") for name in self.names]
        places = [place for place in range(len(ranks)) if len({state[place] for state in states}) > 1]
        for place in sorted(
            places, key=lambda at: (ranks[at], lag_of(self.names[at]) or 0, -at), reverse=True
        ):
            others = [other for other in places if other != place]
            if len({tuple(state[other] for other in others) for state in states}) == len(states):
                places = others
        return sorted(places, key=lambda at: (ranks[at], -(lag_of(self.names[at]) or 0), self.names[at]))

    def _is_watcher(self, name: str) -> bool:
        return current(name) in self.monitors.by_name

    def is_flag(self, name: str) -> bool:
        """Whether it tells that something has happened."""
        return self._is_watcher(name) and self.monitors.by_name[current(name)].blank is False

    def meaning(self, place: int) -> Expr | str:
        """What a state has at a place, as of the step that led to it."""
        lag = lag_of(name := self.names[place])
        if lag is None or not self._is_watcher(name):
            return Var(shifted(name, 1)) if lag else self.fixed.labels[name]
        monitor = self.monitors.by_name[current(name)]
        when = (
            f", as of {lag - 1} before" if lag > 1 else " so far" * (monitor.holds and not self.is_flag(name))
        )
        return monitor.label + when


def label_of(state: Row, places: list[int]) -> str:
    return ", ".join("–" if state[place] is None else show_value(state[place]) for place in places)


def _rational(number: object) -> Fraction:
    if not isinstance(number, (int, Fraction)):
        raise NotApplicable("what is asked is not rational")
    return Fraction(number)
