"""From the value of each sample to an estimate with its interval."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ponder.core.derivations.estimates import NEXT_TO_NOTHING, Tally, tally
from ponder.core.derivations.values import Interval
from ponder.core.expressions import (
    TRUTHS,
    Call,
    ExactNumber,
    Expr,
    Question,
    Var,
    evaluate_number,
    names_in,
)
from ponder.core.model import Spec
from ponder.core.numbers.number_types import Scalar
from ponder.errors import QuestionError
from ponder.inference.sampling.sampler import FEWEST_TRUSTED, Drawn, effective_size
from ponder.inference.solutions import Outcome, Solution

if TYPE_CHECKING:
    from ponder.inference.continuous.arithmetic import Arithmetic

_STUCK = 3  # how much more the chains must differ from one another than from themselves
_MOST_COMBINATIONS = 10_000


class Estimate(NamedTuple):
    """The samples behind an answer, and their tally: for a distribution, one tally for each outcome."""

    drawn: Drawn
    tally: Tally | dict[Outcome, Tally]

    def solution(self) -> Solution:
        if isinstance(self.tally, Tally):
            found = Solution.of(self.tally.mean)._replace(interval=self.tally.interval())
        else:
            table = {outcome: row.mean for outcome, row in self.tally.items()}
            found = Solution(
                table=table, interval={outcome: row.interval() for outcome, row in self.tally.items()}
            )
        return found._replace(kind="estimate", working=self)


def estimate_mean(question: Question, drawn: Drawn, values: np.ndarray) -> Estimate:
    """A probability or an expectation, from its value in each sample."""
    (target,), spec = question.targets, drawn.sampler.spec
    bounds = (0, 1) if question.kind == "probability" else _range(target, spec)
    return Estimate(
        drawn, _tally(values, drawn, bounds or _reach(target, values, drawn), _most_effective(drawn))
    )


def estimate_table(drawn: Drawn, rows: Iterable[tuple[Outcome, np.ndarray]]) -> Estimate:
    """A distribution, from each outcome's probability in each sample."""
    most = _most_effective(drawn)
    return Estimate(drawn, {outcome: _tally(values, drawn, (0, 1), most) for outcome, values in rows})


def _examples(drawn: Drawn) -> tuple[Arithmetic, dict[str, np.ndarray], dict[str, tuple[Scalar, Scalar]]]:
    """The arithmetic of the samples, some possible worlds as columns, and the range of each variable whose
    values are known numbers."""
    from ponder.inference.continuous.arithmetic import PLAIN

    variables, rows = drawn.sampler.variables, np.flatnonzero(drawn.example.log_weights > -np.inf)
    ranges: dict[str, tuple[Scalar, Scalar]] = {
        v.name: (min(v.numbers), max(v.numbers)) for v in variables if v.numbers and v.numbers == v.states
    }
    ranges |= {v.name: (0, 1) for v in variables if v.states == TRUTHS}
    ranges |= {name: (x, x) for name, x in drawn.sampler.known.items() if isinstance(x, ExactNumber)}
    columns = {variable.name: drawn.example[variable.name][rows] for variable in variables}
    return drawn.sampler.extended or PLAIN, columns, ranges


def _most_effective(drawn: Drawn) -> float:
    """A cap on the effective sample size, for a reading that could fit far better than in any sample."""
    if drawn.way != "weighted" or drawn.weights is None or drawn.example.spec.is_finite:
        return math.inf
    from ponder.inference.continuous.blind_spots import unseen_log_weight

    unseen = math.expm1(min(unseen_log_weight(drawn.sampler.problem(()), *_examples(drawn)), 100))
    return float(drawn.weights.sum()) / unseen if unseen > 1 else math.inf


def _reach(quantity: Expr, values: np.ndarray, drawn: Drawn) -> Interval:
    """In place of bounds: the most extreme values that the samples may have missed."""
    from ponder.core.expressions.rewriting import summands
    from ponder.inference.continuous.blind_spots import Extremes
    from ponder.inference.continuous.far_tails import check_far_tails

    extremes = Extremes(len(values))
    weights = np.ones(len(values)) if drawn.weights is None else drawn.weights
    with np.errstate(divide="ignore"):
        extremes.add(values.astype(float), np.log(weights))
    arithmetic, columns, ranges = _examples(drawn)
    check_far_tails(drawn.sampler.problem(())._replace(moments=(quantity,)), columns)
    terms = summands(quantity)
    if not columns.keys() >= set(names_in(quantity)):  # the samples are means, given the variables drawn
        terms, columns = [Var("#mean")], {"#mean": values.astype(float)}
    return extremes.reach(
        drawn.sampler.problem(())._replace(moments=tuple(terms)), arithmetic, columns, ranges
    )


def _tally(values: np.ndarray, drawn: Drawn, bounds: Interval, most: float) -> Tally:
    if drawn.chains is not None and drawn.weights is None:
        return _tally_chains(values.astype(float), drawn.chains, bounds)
    found = tally(values, drawn.weights, bounds, drawn.chains)
    # When a few weights swamp the rest, a heavier one that was never drawn may well swamp those.
    is_swamped = drawn.weights is not None and effective_size(drawn.weights) < FEWEST_TRUSTED
    worth = NEXT_TO_NOTHING if is_swamped else max(most, NEXT_TO_NOTHING)
    return found.worth(worth) if worth < found.effective else found


def _tally_chains(values: np.ndarray, chains: np.ndarray, bounds: Interval) -> Tally:
    """Chains that stay apart say nothing of how to weigh their worlds, so the interval must span them."""
    found = tally(values, np.ones(len(values)), bounds, chains)
    runs = [run for run in np.split(values, np.flatnonzero(np.diff(chains)) + 1) if len(run) > 1]
    if len(runs) < FEWEST_TRUSTED:
        return found.worth(NEXT_TO_NOTHING)
    early, late = np.array([[half.mean() for half in np.array_split(run, 2)] for run in runs]).T
    between, within = np.var((early + late) / 2, ddof=1), np.mean((early - late) ** 2) / 4
    if between <= _STUCK * within or found.variance == 0:
        return found
    worth = found.variance / float(between)
    return found.worth(min(worth, found.effective) if worth > 2 else NEXT_TO_NOTHING)


def _range(quantity: Expr, spec: Spec) -> Interval | None:
    """The least and the most that a quantity can be, where that is easy to see."""
    if isinstance(quantity, Call) and quantity.op == "count":
        return 0, len(quantity.args)
    if isinstance(quantity, Call) and quantity.op == "+":
        ranges = [found for term in quantity.args if (found := _range(term, spec))]
        lows, highs = zip((0.0, 0.0), *ranges)
        return (sum(lows), sum(highs)) if len(ranges) == len(quantity.args) else None
    states = {name: spec[name].states for name in names_in(quantity)}
    if not 0 < math.prod(map(len, states.values())) <= _MOST_COMBINATIONS:
        return None
    try:
        values = [
            float(evaluate_number(quantity, dict(zip(states, row)))) for row in product(*states.values())
        ]
    except QuestionError:
        return None
    return min(values), max(values)


def distinct_rows(columns: list[np.ndarray]) -> tuple[list[tuple[Outcome, ...]], np.ndarray]:
    """The different rows of some columns, and the place of each row among them."""
    place: dict[tuple[Outcome, ...], int] = {}
    rows = zip(*(column.tolist() for column in columns))
    places = np.array([place.setdefault(row, len(place)) for row in rows])
    return list(place), places
