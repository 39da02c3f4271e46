"""Probabilities and distributions, read off a factor graph. None means that the premise is impossible."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from itertools import product

import numpy as np

from ponder.core.expressions import Expr, Var
from ponder.core.expressions.ball_columns import BallColumn
from ponder.core.numbers.number_types import Scalar
from ponder.errors import TooLarge
from ponder.inference.discrete.compiler.premises import CompiledPremise
from ponder.inference.discrete.compiler.terms import Term, tabulate
from ponder.inference.solutions import LEAST_LOG, Outcome, Solution, outcomes_in_order
from ponder.limits import MAX_OUTCOMES

NEAR_UNDERFLOW = 1e-280
_LARGEST_GATE = 100_000


def probability(compiled: CompiledPremise, targets: Sequence[Expr]) -> Solution | None:
    term = compiled.term(targets[0])
    if len(term.scope) > 1:
        term = compiled.circuit.gate(term)
    query = compiled.finish()
    weighed = compiled.graph.joint(query, term.scope)
    if weighed.log_total == -math.inf:
        return None
    cells = weighed.table.ravel().tolist()
    value = sum([cell for cell, holds in zip(cells, term.values) if holds])
    if (numbers := compiled.network.numbers).is_exact:
        return Solution.of(numbers.convert(value))
    if value > NEAR_UNDERFLOW or not any(term.values):
        return Solution.of(value / sum(cells))
    log_table = compiled.graph.joint(query, term.scope, logs=True).log_table
    assert log_table is not None
    logs = [log for log, holds in zip(log_table.ravel().tolist(), term.values) if holds]
    top = max(logs)
    log_value = top + math.log(sum(math.exp(log - top) for log in logs)) if top > -math.inf else top
    return Solution(math.exp(log_value), log_value)


def observable(compiled: CompiledPremise, term: Term) -> Term:
    """The term as one variable, which leaves the planner freer, unless its table would be too large."""
    if len(term.scope) < 2 or type(term.values) is BallColumn:
        return term
    is_small = len(term.values) * len(set(term.values)) <= _LARGEST_GATE
    return compiled.circuit.gate(term) if is_small else term


def distribution(compiled: CompiledPremise, targets: Sequence[Expr]) -> Solution | None:
    terms = [compiled.term(target) for target in targets]
    variables = compiled.network.spec.by_name
    axes = [
        (isinstance(target, Var) and variables[target.name].states) or outcomes_in_order(term.values)
        for target, term in zip(targets, terms)
    ]
    if math.prod(map(len, axes)) > MAX_OUTCOMES:
        message = f"that table would have more than {MAX_OUTCOMES:,} rows"
        raise TooLarge(message, hint="ask about fewer variables, or for the marginals")
    terms = [observable(compiled, term) for term in terms]
    size_of, numbers = compiled.circuit.size_of, compiled.network.numbers
    outcome = terms[0] if len(terms) == 1 else tabulate(lambda *row: row, terms, size_of, "the table")
    weighed = compiled.graph.joint(compiled.finish(), outcome.scope, logs=not numbers.is_exact)
    if weighed.log_total == -math.inf:
        return None
    table = dict.fromkeys(axes[0] if len(axes) == 1 else product(*axes), numbers.zero)
    for value, cell in zip(outcome.values, weighed.table.ravel().tolist()):
        table[value] = table.get(value, 0) + cell
    return Solution(table=table, log_rows=_tiny_rows(table, outcome.values, weighed.log_table))


def _tiny_rows(
    table: dict[Outcome, Scalar], outcomes: Sequence[Outcome], logs: np.ndarray | None
) -> dict[Outcome, float]:
    """The logarithm of each row that underflows, from the outcome and the logarithm of each cell."""
    found: dict[Outcome, float] = {}
    if logs is not None and min(table.values()) < NEAR_UNDERFLOW:
        for cell in np.flatnonzero((logs > -math.inf) & (logs < LEAST_LOG)).tolist():
            if table[row := outcomes[cell]] < sys.float_info.min:
                found[row] = float(np.logaddexp(found.get(row, -math.inf), logs.flat[cell]))
    return found
