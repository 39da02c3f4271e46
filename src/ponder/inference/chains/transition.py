"""One step of a process, worked out for many states at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import NOW, TRUE, Call, Expr, evaluate
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.model import Defined, Variable
from ponder.core.numbers.rationals import bit_length
from ponder.errors import QuestionError, TooLarge, listing
from ponder.inference.chains.arithmetic import Arithmetic
from ponder.inference.chains.draws import Draws, parents_of
from ponder.inference.solutions import Outcome
from ponder.limits import MAX_STEP_CELLS

Row = tuple[Outcome, ...]  # a state of the chain; None stands for a value that is yet to come

_CELL_PRICE, _VARIABLE_PRICE, _LONGEST_BITS = 30, 50_000, 4_000


class Gaps(dict[str, Outcome]):
    """Values by name. To read one that is missing is an error, whose message is that name's `reasons`."""

    def __init__(self, values: Mapping[str, object], reasons: Mapping[str, QuestionError]) -> None:
        super().__init__(values)
        self.reasons = reasons

    def __missing__(self, name: str) -> object:
        raise self.reasons.get(name) or QuestionError(f"{name} is read before the step that gives it a value")


class Assignment(NamedTuple):
    """Where the `guard` fails, nothing needs the variable. It is then not drawn, but is `otherwise`."""

    variable: Variable
    guard: Expr = TRUE
    otherwise: Expr = TRUE


class Moves(NamedTuple):
    """For each move, the place of the state that it leaves, the state that it reaches, its chance and
    rewards."""

    sources: np.ndarray
    targets: list[Row]
    chances: np.ndarray
    rewards: list[np.ndarray]


class Transition(NamedTuple):
    """`handed` maps each name in a state to the name whose value it has in the next state.

    The `factors` weigh each move, as findings and likelihoods do. `labels` say what users call the names.
    """

    step: int
    assignments: Sequence[Assignment]
    handed: Mapping[str, str]
    factors: Sequence[Expr]
    rewards: Sequence[str]
    reasons: Mapping[str, QuestionError]
    labels: Mapping[str, str]

    def moves(self, states: Sequence[Row], draws: Draws, arithmetic: Arithmetic) -> Moves:
        columns: dict[str, np.ndarray] = dict(zip(self.handed, map(as_column, zip(*states))))
        sources, chances = np.arange(len(states)), arithmetic.zeros(len(states)) + arithmetic.one

        def column(expression: Expr) -> np.ndarray:
            values = evaluate_columns(expression, Gaps({**columns, NOW.name: self.step}, self.reasons))
            return np.broadcast_to(values, len(sources))

        def branch(rows: np.ndarray, weights: np.ndarray) -> None:
            nonlocal sources, chances
            sources, chances = sources[rows], chances[rows] * weights
            columns.update({name: values[rows] for name, values in columns.items()})

        for variable, guard, otherwise in self.assignments:
            if type(variable.cpd) is Defined:
                columns[variable.name] = column(Call("if", (guard, variable.cpd.expression, otherwise)))
                continue
            given = zip(column(guard).tolist(), *(columns[name].tolist() for name in parents_of(variable)))
            cases: dict[Row, int] = {}
            codes = np.array([cases.setdefault(case, len(cases)) for case in given])
            rows = [
                draws.row(variable, case[1:]) if case[0] else {evaluate(otherwise, {}): arithmetic.one}
                for case in cases
            ]
            sizes = np.array(list(map(len, rows)))
            if (counts := sizes[codes]).sum() * (len(columns) + 1) > MAX_STEP_CELLS:
                raise TooLarge(
                    "one step of the process can go in too many ways to list", hint="ask about fewer families"
                )
            picks = np.arange(counts.sum()) + np.repeat(sizes.cumsum()[codes] - counts.cumsum(), counts)
            weights = np.fromiter((chance for row in rows for chance in row.values()), arithmetic.dtype)
            branch(np.repeat(np.arange(len(codes)), counts), weights[picks])
            columns[variable.name] = as_column([value for row in rows for value in row])[picks]
        for factor in self.factors:
            kept = np.flatnonzero(weights := column(factor))
            branch(kept, arithmetic.column(weights[kept]))
        slow = {name: values for name, values in columns.items() if values.dtype == object and len(values)}
        for name, values in slow.items():
            if any(type(n) in (int, Fraction) and bit_length(n) > _LONGEST_BITS for n in values[[0, -1]]):
                raise unbounded([self.labels.get(name, name.partition("[")[0])], "seems to have no bound")
        work = len(sources) * (len(columns) + 10 * len(slow)) * _CELL_PRICE + len(columns) * _VARIABLE_PRICE
        arithmetic.spend(work, "find the states of the process")
        handed = [columns[name].tolist() for name in self.handed.values()]
        targets: list[Row] = list(zip(*handed)) or [()] * len(sources)
        rewards = [arithmetic.column(columns[name]) for name in self.rewards]
        return Moves(sources, targets, arithmetic.floored(chances), rewards)


def unbounded(labels: Iterable[str], fault: str) -> TooLarge:
    return TooLarge(
        f"the state that one step hands to the next, {listing(dict.fromkeys(labels), 4)}, {fault}",
        hint="give it a bound, as with min and max or a rule that stops; an early step needs none",
    )
