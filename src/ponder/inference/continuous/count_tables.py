"""The distribution of a count that has no bound: rows for all but its farthest tails, which get one each."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, Literal

from ponder.core.expressions import Call, Const, Expr, Var
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Spec
from ponder.errors import QuestionError, TooLarge
from ponder.limits import MAX_COUNT_ROWS

NEGLIGIBLE = 1e-12

_FARTHEST = 2**50
_SPREADS = ("finite", "count", "real")

Window = tuple[int, int]


def spread(expression: Expr, spec: Spec, finite: Container[str]) -> str:
    """Whether the expression's values are "finite" and listed, a "count" without bound, or "real"."""
    if type(expression) is Var:
        variable = spec[expression.name]
        if variable.states or expression.name in finite:
            return "finite"
        return "count" if variable.kind == "count" else "real"
    if is_truth(expression):
        return "finite"
    parts = [spread(operand, spec, finite) for operand in expression.operands]
    widest = max(parts, key=_SPREADS.index, default="finite")
    return "count" if widest == "real" and type(expression) is Call and expression.op == "floor" else widest


def unlistable(target: Expr) -> QuestionError:
    return QuestionError(
        f"{target} has too many values to list",
        hint="ask for the probability of a range, an expectation E(...), or a density(... = 1)",
    )


def window(count: Expr, ask: Callable[[Literal["probability", "expectation"], Expr], float]) -> Window:
    """The least and the greatest value that get rows of their own."""

    def is_negligible(side: str, bound: int) -> bool:
        return ask("probability", Call(side, (count, Const(bound)))) < NEGLIGIBLE

    middle = 0
    with suppress(QuestionError):  # the mean may be infinite
        middle = round(max(min(ask("expectation", count), _FARTHEST), -_FARTHEST))
    high = _first(lambda bound: is_negligible(">", bound), middle)
    low = _first(lambda bound: not is_negligible("<", bound + 1), min(high, middle))
    if high - low >= MAX_COUNT_ROWS:
        raise TooLarge(
            f"{count} spreads over more than {MAX_COUNT_ROWS:,} values, too many to list",
            hint=f"ask for a range, such as P({count} <= {(low + high) // 2}), or for E({count})",
        )
    return low, high


def _first(holds: Callable[[int], bool], start: int) -> int:
    """The least whole number from which on something holds, by doubling steps and then halving them."""
    way, step = (-1 if holds(start) else 1), 1
    while holds(start + way * step) == (way < 0) and step < _FARTHEST:
        start, step = start + way * step, 2 * step
    failing, holding = sorted((start, start + way * step))
    while holding - failing > 1:
        middle = (failing + holding) // 2
        failing, holding = (failing, middle) if holds(middle) else (middle, holding)
    return holding


def clipped(count: Expr, bounds: Window) -> Expr:
    return Call("max", (Call("min", (count, Const(bounds[1] + 1))), Const(bounds[0] - 1)))


def relabelled(
    table: Mapping[Any, Any], windows: Sequence[Window | None], states: Sequence[Sequence[Any]]
) -> dict[Any, Any]:
    """Each count's tails under labels such as "> 20", and a row for each of a variable's own states."""

    def label(value: Any, bounds: Window | None) -> Any:
        if bounds is None or bounds[0] <= value <= bounds[1]:
            return value
        return f"< {bounds[0]}" if value < bounds[0] else f"> {bounds[1]}"

    rows = {outcome if len(windows) > 1 else (outcome,): chance for outcome, chance in table.items()}
    axes = []
    for place, (bounds, listed) in enumerate(zip(windows, states)):
        found = (outcome[place] for outcome, chance in rows.items() if chance or bounds is None)
        axes.append(
            listed
            or list(dict.fromkeys(label(value, bounds) for value in (sorted(found) if bounds else found)))
        )
    result = dict.fromkeys(product(*axes), 0 * next(iter(rows.values())))
    for outcome, chance in rows.items():
        if chance:
            result[tuple(map(label, outcome, windows))] += chance
    return {outcome if len(windows) > 1 else outcome[0]: chance for outcome, chance in result.items()}
