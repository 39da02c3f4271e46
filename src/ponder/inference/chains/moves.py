"""One step of a process, worked out for many states at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ponder.core.chains.transitions import Gaps, Row, Transition, parents_of
from ponder.core.expressions import NOW, Call, Expr, evaluate
from ponder.core.expressions.columns import as_column, evaluate_columns
from ponder.core.model import Defined
from ponder.core.numbers.rationals import bit_length
from ponder.errors import TooLarge, listing
from ponder.inference.chains.draws import Draws
from ponder.limits import MAX_STEP_CELLS

_CELL_PRICE, _VARIABLE_PRICE, _LONGEST_BITS = 30, 50_000, 4_000


class Moves(NamedTuple):
    """For each move, the place of the state that it leaves, the state that it reaches, its chance and
    rewards."""

    sources: np.ndarray
    targets: list[Row]
    chances: np.ndarray
    rewards: list[np.ndarray]


def moves_from(states: Sequence[Row], transition: Transition, draws: Draws) -> Moves:
    """The transition has to be `with_readings`."""
    arithmetic = draws.arithmetic
    columns: dict[str, np.ndarray] = dict(zip(transition.handed, map(as_column, zip(*states))))
    sources, chances = np.arange(len(states)), arithmetic.zeros(len(states)) + arithmetic.one

    def column(expression: Expr) -> np.ndarray:
        values = evaluate_columns(
            expression, Gaps({**columns, NOW.name: transition.step}, transition.reasons)
        )
        return np.broadcast_to(values, len(sources))

    def branch(rows: np.ndarray, weights: np.ndarray) -> None:
        nonlocal sources, chances
        sources, chances = sources[rows], chances[rows] * weights
        columns.update({name: values[rows] for name, values in columns.items()})

    for variable, guard, otherwise in transition.assignments:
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
    for factor in transition.factors:
        kept = np.flatnonzero(weights := column(factor))
        branch(kept, arithmetic.column(weights[kept]))
    slow = {name: values for name, values in columns.items() if values.dtype == object and len(values)}
    for name, values in slow.items():
        if any(type(n) in (int, Fraction) and bit_length(n) > _LONGEST_BITS for n in values[[0, -1]]):
            raise unbounded([transition.labels.get(name, name.partition("[")[0])], "seems to have no bound")
    work = len(sources) * (len(columns) + 10 * len(slow)) * _CELL_PRICE + len(columns) * _VARIABLE_PRICE
    arithmetic.spend(work, "find the states of the process")
    handed = [columns[name].tolist() for name in transition.handed.values()]
    targets: list[Row] = list(zip(*handed)) or [()] * len(sources)
    rewards = [arithmetic.column(columns[name]) for name in transition.rewards]
    return Moves(sources, targets, arithmetic.floored(chances), rewards)


def unbounded(labels: Iterable[str], fault: str) -> TooLarge:
    return TooLarge(
        f"the state that one step hands to the next, {listing(sorted(set(labels)), 4)}, {fault}",
        hint="give it a bound, as with min and max or a rule that stops; an early step needs none",
    )
