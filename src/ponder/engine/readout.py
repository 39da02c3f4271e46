"""Each kind of question, read off a factor graph. None means that the premise is impossible."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from ponder.engine.lowering import Assumed
from ponder.engine.lowering.limits import MAX_OUTCOMES
from ponder.engine.lowering.premises import outcomes
from ponder.engine.lowering.terms import Term, brief, tabulate
from ponder.engine.solutions import Solution, Weight
from ponder.errors import QuestionError, TooLarge
from ponder.logic import Expr, Var

_NEAR_UNDERFLOW = 1e-280
_LARGEST_GATE = 100_000


def probability(assumed: Assumed, targets: Sequence[Expr]) -> Solution | None:
    term = assumed.term(targets[0])
    if len(term.scope) > 1:
        term = assumed.circuit.gate(term)
    query = assumed.finish()
    weighed = assumed.graph.joint(query, term.scope)
    if weighed.log_total == -math.inf:
        return None
    cells = weighed.table.ravel().tolist()
    value = sum([cell for cell, holds in zip(cells, term.values) if holds])
    if assumed.network.exact:
        return Solution.of(Fraction(value))
    if value > _NEAR_UNDERFLOW or not any(term.values):
        return Solution.of(value / sum(cells))
    log_table = assumed.graph.joint(query, term.scope, logs=True).log_table
    assert log_table is not None
    logs = [log for log, holds in zip(log_table.ravel().tolist(), term.values) if holds]
    top = max(logs)
    log_value = top + math.log(sum(math.exp(log - top) for log in logs)) if top > -math.inf else top
    return Solution(math.exp(log_value), log_value)


def ratio(part: Weight, whole: Weight) -> Solution | None:
    if whole.log == -math.inf:
        return None
    if whole.fraction is not None:
        return Solution.of((part.fraction or 0) / whole.fraction)
    log_value = min(part.log - whole.log, 0.0)
    return Solution(math.exp(log_value), log_value)


def _observable(assumed: Assumed, term: Term) -> Term:
    """A gate leaves the planner freer, unless its table is so large that adding up the cells is better."""
    is_small = len(term.values) * len(set(term.values)) <= _LARGEST_GATE
    return assumed.circuit.gate(term) if is_small and len(term.scope) > 1 else term


def distribution(assumed: Assumed, targets: Sequence[Expr]) -> Solution | None:
    terms = [assumed.term(target) for target in targets]
    variables = assumed.network.spec.by_name
    axes = [
        (isinstance(target, Var) and variables[target.name].states) or outcomes(term)
        for target, term in zip(targets, terms)
    ]
    if math.prod(map(len, axes)) > MAX_OUTCOMES:
        message = f"that table would have more than {MAX_OUTCOMES:,} rows"
        raise TooLarge(message, hint="ask about fewer variables, or for the marginals")
    terms = [_observable(assumed, term) for term in terms]
    outcome = terms[0] if len(terms) == 1 else tabulate(_tupled, terms, assumed.circuit.size_of, "the table")
    weighed = assumed.graph.joint(assumed.finish(), outcome.scope)
    if weighed.log_total == -math.inf:
        return None
    table = dict.fromkeys(axes[0] if len(axes) == 1 else product(*axes), _zero(assumed))
    for value, cell in zip(outcome.values, weighed.table.ravel().tolist()):
        table[value] = table.get(value, 0) + cell
    return Solution(table=table)


def expectation(assumed: Assumed, targets: Sequence[Expr]) -> Solution | None:
    """The expectation of a sum is the sum of the expectations, all of which one pass gives."""
    terms = [_observable(assumed, term) for term in assumed.summands(targets[0])]
    query = assumed.finish()
    single = list({term.scope[0]: None for term in terms if len(term.scope) == 1})
    marginals = assumed.graph.marginals(query, single)
    if marginals.log_total == -math.inf:
        return None
    tables = {(variable,): table for variable, table in zip(single, marginals.tables())}
    total: Any = Fraction(0)
    is_rational = True
    for scope, values in terms:
        table = (
            tables[scope] if scope in tables else assumed.graph.joint(query, scope).table if scope else None
        )
        cells = [1] if table is None else table.ravel().tolist()
        weighted = [(cell, value) for cell, value in zip(cells, values) if cell]
        is_rational = is_rational and float not in {type(value) for _, value in weighted}
        total += _weighted_sum(weighted, assumed.network.exact)
    if assumed.network.exact and not is_rational:
        raise QuestionError(f"the expectation of {brief(targets[0])} is not rational", hint="leave out exact")
    solution = Solution.of(total)
    if solution.value in (math.inf, -math.inf) and not assumed.network.exact:
        message = f"the expectation of {brief(targets[0])} is too large for floating point"
        raise QuestionError(message, hint="ask for it with exact")
    return solution if assumed.network.exact else solution._replace(fraction=None)


def _weighted_sum(weighted: list[tuple[Any, Any]], exact: bool) -> Fraction:
    if not exact and all(abs(value) < 1 / _NEAR_UNDERFLOW for _, value in weighted):
        return Fraction(math.fsum(cell * value for cell, value in weighted))
    return sum((Fraction(cell) * Fraction(value) for cell, value in weighted), Fraction(0))


def _zero(assumed: Assumed) -> Any:
    return Fraction(0) if assumed.network.exact else 0.0


def _tupled(*values: Any) -> tuple[Any, ...]:
    return values


READERS: dict[str, Callable[[Assumed, Sequence[Expr]], Solution | None]] = {
    "probability": probability,
    "distribution": distribution,
    "expectation": expectation,
}
