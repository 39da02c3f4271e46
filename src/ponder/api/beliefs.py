"""What is believed of a process, given its readings so far."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ponder.analysis.streams.blocks import START, Block, Filter, Job, State
from ponder.analysis.streams.stages import Targets
from ponder.analysis.streams.targets import Readout, spelt_out, values_over
from ponder.analysis.streams.timeline import ReadingError, Readings, Timeline, is_blank
from ponder.api.answers import Distribution
from ponder.core.expressions import Expr, Question, Var, names_in, show_name
from ponder.core.expressions.rewriting import is_truth
from ponder.core.expressions.steps import shifted
from ponder.core.numbers.decimals import as_float
from ponder.errors import QuestionError, TooLarge
from ponder.formats.datasets.cells import number_in, state_in
from ponder.language import parse_expression
from ponder.limits import MAX_STEPS_AHEAD


class Normal(NormalDist):
    """A normal distribution, with its `mean`, `sd` and `variance`, and methods such as `cdf` and
    `inv_cdf`."""

    sd = NormalDist.stdev


class Moments(NamedTuple):
    """The `mean` and the standard deviation, `sd`, of a distribution that need not be normal."""

    mean: float
    sd: float


@dataclass(frozen=True, eq=False)
class Belief:
    """The state of a process after `time` steps. It never changes, and its size does not grow with the steps.

    `log_likelihood` is the natural logarithm of the probability, or the density, of all the readings so far.
    """

    _timeline: Timeline = field(repr=False)
    time: int = 0
    log_likelihood: float = 0.0
    _state: State = field(default=START, repr=False)
    # A question is answered by doing the last step again, which then keeps whatever is asked about.
    _before: State = field(default=START, repr=False)
    _readings: Readings = field(default_factory=dict, repr=False)

    def step(self, readings: Mapping[str, object] | None = None) -> Belief:
        """Return the belief one step on, given that step's `readings` by the names of their families.

        A reading that is left out, None or NaN is not observed.
        """
        timeline, row = self._timeline, dict[str, np.ndarray]()
        if readings is not None and not hasattr(readings, "items"):
            raise QuestionError("readings are a mapping from each family's name to its value")
        for name, cell in () if readings is None else readings.items():
            variable = timeline.columns.variable(str(name))
            if variable.states:
                cells = np.array([state_in(cell, variable)], np.int32)
            else:
                cells = np.array(
                    [np.nan if (number := number_in(cell, variable)) is None else as_float(number)]
                )
            row[self._kept(variable.name, self._state)] = cells
        block, state = _last(Job(timeline, keeps_all=True), self._state, row, 1)
        log_likelihood = self.log_likelihood + float(block.log_totals[0])
        return Belief(timeline, self.time + 1, log_likelihood, state, self._state, row)

    def posterior(
        self, variable: str | Iterable[str], ahead: int = 0
    ) -> Distribution[float] | Normal | Moments:
        """Return the distribution of a `variable` now, or so many steps `ahead` with no more readings.

        It may be an expression, or a list for a joint distribution. That of a linear Gaussian one is a
        `Normal`. Of any other with no list of states, this returns the `Moments`.
        """
        if isinstance(ahead, bool) or not isinstance(ahead, Integral) or ahead < 0:
            raise QuestionError(f"ahead must be a whole number of steps, 0 or more, not {ahead!r}")
        if ahead > MAX_STEPS_AHEAD:
            raise TooLarge(f"a belief looks at most {MAX_STEPS_AHEAD:,} steps ahead")
        timeline, spec = self._timeline, self._timeline.columns
        texts = [variable] if isinstance(variable, str) else variable
        texts = [name for text in texts for name in spelt_out(text, timeline)]
        asked = [
            Var(found.name) if (found := spec.find(text)) else parse_expression(text, spec) for text in texts
        ]
        names, start, title = names_in(*asked), self._state if ahead else self._before, ", ".join(texts)
        # Before any step, the first is run without readings, and asked about the one before it.
        keys = {name: shifted(self._kept(name, start), 0 if self.time or ahead else -1) for name in names}
        targets, readout = Targets((tuple(keys.values()),)), None
        if not asked or not all(spec[name].states for name in names):
            if len(asked) != 1:
                raise QuestionError(
                    "a posterior takes one continuous variable, or any number with lists of states"
                )
            question = Question("probability" if is_truth(asked[0]) else "distribution", tuple(asked))
            readout = Readout(timeline, [question], keys)
            targets = readout.targets
        block, _ = _last(Job(timeline, targets), start, {} if ahead else self._readings, ahead or 1)
        block.filter()
        found = next(readout.tables(block) if readout else block.posteriors())[-1].tolist()
        if np.isnan(found[0]):
            raise QuestionError(f"the model has no {title} at step {self.time + ahead}")
        if readout is None:
            return self._tallied(asked, found, title)
        if is_truth(asked[0]):
            return Distribution.of(title, {True: found[0], False: 1 - found[0]}, readout.kind, None)
        return Normal(*found) if targets.forms else Moments(*found)

    def _tallied(self, asked: list[Expr], chances: list[float], name: str) -> Distribution[float]:
        values = [values_over(each, names_in(*asked), self._timeline.columns) for each in asked]
        table: dict[object, float] = {}
        for outcome, chance in zip(zip(*values) if len(asked) > 1 else values[0], chances):
            table[outcome] = table.get(outcome, 0.0) + chance
        return Distribution.of(name, table, "exact", None)

    def _kept(self, name: str, state: State) -> str:
        """The key of a variable, unless it is a static one that the state has let go of."""
        key, timeline = self._timeline.key_of[name], self._timeline
        is_read = key in state.history and not is_blank(state.history[key])[-1]
        is_held = key in (*state.layout.finite, *state.layout.normal, *timeline.fixed)
        if state.step and key in timeline.step and not (is_read or is_held):
            raise QuestionError(f"no step depends on {show_name(name)}, so it is not tracked after the first")
        return key


def _last(job: Job, state: State, readings: Readings, count: int) -> tuple[Block, State]:
    """The last block of so many steps, and the state after it."""
    firsts, steps = np.zeros(count, bool), Filter(job, state)
    firsts[0] = not state.step
    try:
        for block in steps.blocks(readings, firsts):  # noqa: B007
            pass
    except ReadingError as fault:
        raise fault.placed(f"step {state.step + max(fault.row, 0) + 1:,}") from None
    return block, steps.state
