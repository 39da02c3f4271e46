"""Follows a process through the stretches of a question, to the ways in which its runs can end."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.chains.timeline import Timeline
from ponder.core.chains.transitions import Gaps, Row, Transition
from ponder.core.expressions import Value
from ponder.core.expressions.steps import current
from ponder.core.numbers.number_types import Scalar
from ponder.core.numbers.rational_functions import RationalFunction
from ponder.core.numbers.rationals import whole
from ponder.errors import QuestionError
from ponder.inference.chains.arithmetic import LEAST_SURE, Arithmetic
from ponder.inference.chains.draws import Draws
from ponder.inference.chains.markov_chain import MarkovChain, Powers
from ponder.inference.chains.state_space import StateSpace

_SIMPLE = 10**5  # the largest denominator of a share that is recognised from its float


class Ending(NamedTuple):
    """The values that some runs end with, their weight, and the moments of their totals.

    The moments are not divided by the weight. `infinite` gives each total that has no finite limit: its
    infinity, or not a number if it swings to and fro.
    """

    world: Gaps
    moments: Sequence[Scalar]
    infinite: Mapping[str, float]


class Endings:
    """`start` gives the chance of each combination of the static values. The endings have the `wanted` names.

    Their weights are to be multiplied by exp(`log_scale`). In floats, one below `least_sure` has lost its
    digits. The `largest_loss` of a move says how much may have cancelled within a total.
    """

    def __init__(
        self,
        timeline: Timeline,
        start: Mapping[Row, Scalar],
        powers: Powers,
        wanted: Container[str],
        arithmetic: Arithmetic,
    ) -> None:
        self._timeline, self._arithmetic, self._wanted, self._powers = timeline, arithmetic, wanted, powers
        self._names, self._states = list(timeline.fixed.static), list(start)
        self._moments = arithmetic.zeros((len(powers), len(start)))
        self._moments[0] = arithmetic.floored(np.array(list(map(arithmetic.convert, start.values()))))
        self._draws = Draws(timeline.fixed.spec, arithmetic)
        self._chain: MarkovChain | None = None  # that of the endless stretch
        self.log_scale, self.least_sure, self.largest_loss = 0.0, LEAST_SURE, arithmetic.zero
        for transition, steps in timeline.stretches():
            if self._states and (steps < math.inf or timeline.is_endless):
                self._follow(transition, steps)

    def _follow(self, transition: Transition, steps: float) -> None:
        arithmetic, count = self._arithmetic, len(self._states)
        given = dict(zip(self._names, zip(*self._states)))
        columns = [given.get(name) or [self._timeline.blanks.get(name)] * count for name in transition.handed]
        space = StateSpace(transition, list(zip(*columns)) or [()] * count, self._draws, steps)
        chain, self._names, self._states = space.chain, list(transition.handed), space.states
        moments = np.array([arithmetic.sums(space.starts, row, chain.size) for row in self._moments])
        self.largest_loss = max([self.largest_loss, *(-reward.min(initial=0) for reward in chain.rewards)])
        if steps == math.inf:
            self._chain, self._moments = chain, chain.at_absorption(moments, self._powers)
            return
        moments = chain.after(int(steps), moments, self._powers)
        kept = np.flatnonzero(moments[0] != 0)
        self._states, self._moments = [self._states[place] for place in kept], moments[:, kept]
        if arithmetic.is_float and transition.factors and self._states:  # many findings would underflow
            total = self._moments[0].sum()
            if self._moments[0].min() < self.least_sure:
                self.least_sure /= min(total, 1)
            self._moments, self.log_scale = self._moments / total, self.log_scale + math.log(total)

    def __iter__(self) -> Iterator[Ending]:
        chain, monitors, size = self._chain, self._timeline.monitors, len(self._states)
        classes = np.arange(size) if chain is None else chain.classes
        places = {name: place for place, name in enumerate(self._names) if name in self._wanted}
        values: dict[int, dict[str, Value]] = {}
        for state in range(size) if chain is None else np.flatnonzero(chain.is_recurrent).tolist():
            own = {name: self._states[state][place] for name, place in places.items()}
            if (shared := values.setdefault(classes[state], own)) != own:
                moving = monitors.by_name[current(next(n for n in own if own[n] != shared[n]))].label
                raise QuestionError(
                    f"{moving} may go on changing for ever, and then has no value", hint="end its range"
                )
        moments = np.array([self._arithmetic.sums(classes, row, size) for row in self._moments]).T.tolist()
        rewards = {name: place for place, name in enumerate(self._timeline.rewards)}
        uses = {n: reward for n, reward in (monitors.totals | monitors.limits).items() if n in self._wanted}
        parts = {name: pair for name, pair in monitors.shares.items() if name in self._wanted}
        needed = {*uses.values(), *(reward for pair in parts.values() for reward in pair)}
        rates = {name: chain.rates(chain.rewards[rewards[name]]) for name in needed if chain}
        is_symbolic = any(type(rate) is RationalFunction for own in rates.values() for rate in own.values())
        if is_symbolic and (monitors.compares_shares or (uses and self.largest_loss)):
            raise QuestionError(
                "the answer turns on how large a long-run mean is, where the formula would change"
            )
        for label, world in values.items():
            drifts = {name: rates[reward][label] for name, reward in uses.items() if label in rates[reward]}
            infinite = {
                name: math.nan if not rate else math.inf if rate > 0 else -math.inf
                for name, rate in drifts.items()
            }
            world |= {name: infinite.get(name, 0) for name in uses if name in monitors.limits}
            for name, (total, count) in parts.items():
                if label in rates[count]:
                    world[name] = self._share(rates[total].get(label, 0) / rates[count][label])
            yield Ending(Gaps(world, monitors.reasons), moments[label], infinite)

    def _share(self, share: Scalar) -> Value:
        """A share that is 1/2 but for rounding has to compare as 1/2."""
        if self._arithmetic.numbers.is_exact:
            return whole(plain) if type(plain := self._arithmetic.plain(share)) is Fraction else plain
        rounded = Fraction(Decimal(f"{share:.14e}"))
        simple = rounded.limit_denominator(_SIMPLE)
        return whole(simple if abs(simple - rounded) * 10**13 <= abs(rounded) else rounded)
