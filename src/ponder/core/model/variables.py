"""A variable, and how its states are recognised."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from ponder.core.expressions import FALSE, ExactNumber, Expr, Real, State, show_value, state_label
from ponder.core.model.bins import Bins, as_floats, bins_of
from ponder.core.model.cpds import CPD, Choice, Joint, NoisyMax, Table
from ponder.core.numbers.decimals import number_named
from ponder.errors import QuestionError, listing, nearest
from ponder.runtime.frozen import FrozenDict

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def truth_of(state: object) -> bool | None:
    """True or False for a state that reads as one of them."""
    if isinstance(state, bool):
        return state
    return _TRUTHS.get(state.lower()) if isinstance(state, str) else None


def _number_of(state: object) -> ExactNumber | None:
    if isinstance(state, bool):
        return None
    return state if isinstance(state, (int, Fraction, Real)) else number_named(str(state))


@dataclass(frozen=True, eq=False)
class Variable:
    """A named quantity and its distribution.

    A `finite` variable lists its states: texts from a network file; truths `(True, False)`, numbers or texts
    from `.prob`. A definition may list states that never occur. The other kinds list none: a `count`
    has infinitely many values or too many to list, a `real` is continuous, a `point` lies in the plane.
    A `hidden` variable is an auxiliary one that a reader added, and results leave it out.

    Learning leaves three marks, which say what the data cannot determine about causes. No case showed an
    `unseen` variable. A `stated` table has an unseen variable in it, but was not learnt while that was so.
    `gaps` is a proposition about the variable and its ancestors that held in no case.
    """

    name: str
    states: tuple[State, ...]
    cpd: CPD
    kind: Literal["finite", "count", "real", "point"] = "finite"
    hidden: bool = False
    levels: tuple[float, ...] | None = None  # a file's number for each state, or its n + 1 bin edges
    label: str = ""
    position: tuple[float, float] | None = None  # y points down
    unseen: bool = False
    stated: bool = False
    gaps: Expr = FALSE

    @property
    def rounded(self) -> bool:
        """Whether its table holds an irrational number, so that answers which use it must be rounded."""
        return isinstance(self.cpd, (Table, Joint, NoisyMax)) and self.cpd.rounded

    @property
    def is_choice(self) -> bool:
        return isinstance(self.cpd, Choice)

    @property
    def parents(self) -> tuple[str, ...]:
        return self.cpd.parents

    @cached_property
    def true_state(self) -> State | None:
        """The state that reads as true, if the variable is a proposition."""
        truths = [truth_of(state) for state in self.states[:3]]
        return self.states[truths.index(True)] if truths in ([True, False], [False, True]) else None

    @cached_property
    def numbers(self) -> tuple[ExactNumber, ...] | None:
        """The number behind each state, if they all have one."""
        given = self.levels if self.levels and len(self.levels) == len(self.states) else self.states
        numbers = tuple(number for state in given if (number := _number_of(state)) is not None)
        return numbers if len(numbers) == len(self.states) else None

    @cached_property
    def index_by_label(self) -> dict[str, int]:
        return FrozenDict({state_label(state): index for index, state in enumerate(self.states)})

    @cached_property
    def bins(self) -> Bins | None:
        """The range of numbers that each state stands for, if they all do."""
        return bins_of(self.states, self.levels)

    def find_state(self, wanted: object) -> int | None:
        """The index of the state that `wanted` names: exactly, else as the only state that is the same
        word in another case, the same truth, or the same number, or the bin that holds the number.
        A number is never taken as an index."""
        if isinstance(wanted, np.generic) and not isinstance(wanted, np.floating):
            wanted = wanted.item()
        label = state_label(wanted)
        if label in self.index_by_label:
            return self.index_by_label[label]
        truth, number = truth_of(wanted), _number_of(wanted)
        for matches in (
            lambda state: state_label(state).casefold() == label.casefold(),
            lambda state: truth is not None and truth_of(state) is truth,
            lambda state: number is not None and _number_of(state) == number,
        ):
            found = [index for index, state in enumerate(self.states) if matches(state)]
            if found:
                return found[0] if len(found) == 1 else None
        return self.bins.find(as_floats(number))[0] if self.bins and number is not None else None

    def state_index(self, wanted: object) -> int:
        """As `find_state`, with an error that lists the states."""
        index = self.find_state(wanted)
        if index is None and self.bins and _number_of(wanted) is not None:
            raise QuestionError(
                f"{show_value(wanted)} lies in no single bin of {self.name}",
                hint=f"its bins are {listing(map(str, self.bins.intervals))}",
            )
        if index is None:
            close = nearest(state_label(wanted), self.index_by_label, 1)
            guess = f"did you mean {show_value(close[0])}? " if close else ""
            raise QuestionError(
                f"{self.name} has no state {show_value(wanted)}",
                hint=f"{guess}its states are {listing(map(show_value, self.states))}",
            )
        return index
