"""Checking that a formula with fixed parameters is a density, or finding what makes it one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import cast

import numpy as np

from ponder.core.expressions import (
    FALSE,
    Const,
    Expr,
    Number,
    evaluate,
    evaluate_number,
    names_in,
    show_name,
)
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.model import Density, Draw
from ponder.core.model.densities import own_value
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.core.numbers.weights import Log, plain
from ponder.errors import PonderError, QuestionError, listing
from ponder.inference.continuous.block_solver import CLOSED_FORMS, EVERY_METHOD, BlockSolver
from ponder.inference.continuous.densities import NORMALISER_ERROR, weighted
from ponder.inference.continuous.envelopes import negative_places
from ponder.inference.continuous.problems import Declined, Effort
from ponder.inference.continuous.results import Accuracy
from ponder.inference.continuous.worlds import infinite_density

_TOLERANCE, _SAMPLED_TOLERANCE = 1e-9, 0.05
_PROPORTIONAL = "if the density is only proportional to the formula, add normalise: true"


def check_as_set(name: str, cpd: Draw) -> None:
    """An intervention can give a formula's parameters values that the model does not, and were never
    checked."""
    density = cast(Density, cpd.family)
    given = [part.number for part in cpd.parameters[: -1 - density.member] if type(part) is Const]
    if len(given) == len(cpd.parameters) - 1 - density.member:
        names = density.names or (name,)
        try:
            normaliser(Density(density.written, density.is_proportional), names, tuple(given))
        except PonderError as error:
            message = f"under do, {listing(map(show_name, names))} would have no density: {error.message}"
            raise QuestionError(message, hint="set values for which the formula is a density") from None


def normaliser(density: Density, names: Sequence[str], parameters: tuple[Number, ...]) -> Expr:
    """What the formula is to be divided by."""
    if place := _negative_place(density, parameters):
        where = ", ".join(f"{show_name(name)} = {value:g}" for name, value in zip(names, place[1:]))
        integral = ""
        with suppress(PonderError):
            (above, one), (below, other) = (_integral(density, parameters, sign) for sign in (1, -1))
            if "estimate" not in (one.kind, other.kind) and max(above, below) < math.inf:
                integral = f" (its integral is {_shown(above - below)})"
        raise PonderError(
            f"the formula is {place[0]:.6g} at {where}{integral}",
            hint="a density cannot be negative; check the formula's range",
        )
    try:
        total, accuracy = _integral(density, parameters)
    except QuestionError as error:
        for index, name in enumerate(names):
            error.message = error.message.replace(show_name(own_value(index).name), show_name(name))
        raise
    if total == math.inf:
        raise PonderError("the formula's integral is infinite", hint="check the formula's range")
    if not total or not density.is_proportional:
        slack = _SAMPLED_TOLERANCE if accuracy.kind == "estimate" else accuracy.error
        if abs(float(total) - 1) > _TOLERANCE + slack:
            if accuracy.kind == "estimate":
                raise PonderError(
                    f"the formula's integral is not 1: it may be infinite, and sampling gives {total:.2g}",
                    hint="check the formula and its range",
                )
            hint = _PROPORTIONAL if total else "check the formula's range"
            raise PonderError(f"the formula integrates to {_shown(total)}, not 1", hint=hint)
        return ONE
    if accuracy.kind == "estimate" or accuracy.error > NORMALISER_ERROR:
        raise PonderError(
            "the formula's integral may be infinite, or cannot be worked out closely enough to normalise it",
            hint="divide the formula by its integral yourself",
        )
    return Const(total)


def _shown(number: Number) -> str:
    is_simple = isinstance(number, (int, Fraction)) and number.denominator < 10**6
    return str(number) if is_simple else f"{float(number):.10g}"


@lru_cache(4096)
def _negative_place(density: Density, parameters: tuple[Number, ...]) -> tuple[float, ...] | None:
    """A negative value of the formula and then its place, with few digits. Exact numbers confirm it."""
    given = [*(Const(Fraction(p) if type(p) is float else p) for p in parameters), ONE]
    for found in negative_places(density, [*map(float, parameters), 1]):
        for digits in range(17):
            place = [Fraction(f"{value:.{digits}e}") for value in found]
            formula, support, *_ = density.filled(list(map(Const, place)), given)
            with suppress(QuestionError):
                if evaluate(support, {}) and (height := evaluate_number(formula, {})) < 0:
                    return float(height), *map(float, place)
    return None


@lru_cache(4096)
def _integral(density: Density, parameters: tuple[Number, ...], sign: int = 0) -> tuple[Number, Accuracy]:
    """The formula's integral; with a sign, that of its size where it has that sign."""
    values = list(map(own_value, range(len(density.written.lows))))
    filled = density.filled(values, [*map(Const, parameters), ONE])
    if sign:
        formula = call("*", Const(sign), filled.formula)
        filled = filled._replace(
            formula=formula, support=call("and", filled.support, call(">", formula, ZERO))
        )
    if any(low and high and call("<", low, high) == FALSE for low, high in zip(filled.lows, filled.highs)):
        return 0, Accuracy()
    for value, low, high in zip(values, filled.lows, filled.highs):
        if not (low and high) and filled.formula != ZERO and value.name not in names_in(*filled[:2]):
            return math.inf, Accuracy()
    problem = weighted(filled, [value.name for value in values]).problem()
    for numbers, methods in ((FRACTIONS, CLOSED_FORMS), (FLOATS, EVERY_METHOD)):
        try:
            solved = BlockSolver(Effort(numbers), methods).solve(problem)
            break
        except Declined:
            continue
        except QuestionError as error:
            if error.message != infinite_density().message:
                raise
            return math.inf, Accuracy()
    total = solved.cells[()].weight * solved.scale if solved.cells else 0
    return float(np.ravel(plain(total))[0]) if isinstance(total, Log) else total, solved.accuracy
