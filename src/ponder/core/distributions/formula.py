"""The family of a density that is given by a formula, and the weight as which such a density is
integrated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ponder.core.distributions.family import POSITIVE, Family
from ponder.core.expressions import Const, Expr, Rational, Var, evaluate, evaluate_number
from ponder.core.expressions.columns import evaluate_columns, evaluate_floats
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import ZERO, parts_of
from ponder.core.model.densities import Density, DensityFormula
from ponder.core.numbers.duck_arrays import DuckArray, Numbers
from ponder.core.numbers.enclosures import Enclosure
from ponder.core.numbers.extended import floats
from ponder.core.numbers.weights import is_rational
from ponder.errors import QuestionError

_ROUNDING = 1e-9  # a formula that touches 0 may come out this far below it


def _check_sign(heights: Numbers) -> None:
    if np.any(heights < -_ROUNDING):
        raise QuestionError(
            "a density's formula is negative for values of its parameters that the model allows",
            hint="min, max or abs can bound a parameter",
        )


class FormulaFamily(Family):
    """`inference.continuous.densities` integrates it, and `inference.continuous.envelopes` draws from it."""

    is_enclosable = False

    def __init__(self, density: Density) -> None:
        self.density = vars(self)["name"] = density

    def check(self, *parameters: Numbers) -> None:
        if not np.all(POSITIVE.contains(parameters[-1 - self.density.member])):
            raise QuestionError("a density's formula cannot be normalised for these values of its parameters")

    def _at(self, x: Numbers, parameters: Sequence[Numbers]) -> DensityFormula:
        return self.density.filled([Formula(x).expression], [Formula(p).expression for p in parameters])

    def support(self, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        """For columns of parameters, an end that depends on them is taken to be infinite."""
        are_columns = any(isinstance(parameter, (np.ndarray, DuckArray)) for parameter in parameters)
        box = self.density.written if are_columns else self._at(0, parameters)

        def number(end: Expr | None, infinite: float) -> Numbers:
            if type(end) is Const:
                return float(end.number) if are_columns else end.number
            return infinite if end is None or are_columns else Formula(end)

        member = self.density.member
        return number(box.lows[member], -math.inf), number(box.highs[member], math.inf)

    def log_density(self, x: Numbers, /, *parameters: Numbers) -> Numbers:
        assert not self.density.names
        columns = {str(place): floats(column) for place, column in enumerate((x, *parameters))}
        value, *given = map(Var, columns)
        formula, support, *_ = self.density.filled([value], given)
        inside = evaluate_columns(support, columns).astype(bool)
        heights = np.where(inside, evaluate_floats(formula, columns, inside), 0)
        _check_sign(heights)
        return np.log(np.maximum(heights, 0))

    def exact_density(self, x: Numbers, /, *parameters: Numbers) -> Rational | None:
        formula, support, *_ = self._at(x, parameters)
        height: Numbers = evaluate_number(formula, {}) if evaluate(support, {}) else 0
        _check_sign(height)
        return height if is_rational(height) else None

    def formula(self, x: Formula, /, *parameters: Numbers) -> Formula:
        formula, support, *_ = self._at(x, parameters)
        return Formula.of("if", support, formula, ZERO)

    def polynomial(self, x: Formula, /, *parameters: Numbers) -> Formula | None:
        formula, support, lows, highs = self.density.written
        is_plain = all(
            type(part) is not Const or is_rational(part.value) for part in parts_of(formula, support)
        )
        return None if None in (*lows, *highs) or not is_plain else self.formula(x, *parameters)


@lru_cache(256)
def family_of(density: Density) -> FormulaFamily:
    return FormulaFamily(density)


class Weighing(Family):
    """A reading of 0 from it weighs exp(exponent) times a product of powers, which are given as each base and
    then its power. In parts, the weight neither overflows nor underflows."""

    name = "weight"

    def support(self, *parameters: Numbers) -> tuple[int, int]:
        return -1, 1

    def corners(self, *parameters: Numbers) -> list[Numbers]:
        return []

    def log_density(self, _: Numbers, /, exponent: Numbers, *parts: Numbers) -> Numbers:
        logs, signs = exponent, np.ones(())
        for base, power in zip(parts[::2], parts[1::2]):
            if isinstance(base, Enclosure) or isinstance(power, Enclosure):
                logs = logs + Enclosure.of(power).xlogy(abs(Enclosure.of(base)))
            else:
                logs = logs + np.where(power == 0, 0, power * np.log(abs(base)))
                signs = signs * np.where(base < 0, np.power(-1.0, floats(power)), 1)
        if not isinstance(logs, Enclosure):
            if np.any(np.isnan(signs)):
                raise QuestionError("a density's formula takes a fractional power of a negative number")
            _check_sign(np.where(signs < 0, -np.exp(floats(logs)), 0))
        return logs

    def polynomial(self, _: Formula, /, exponent: Formula, *parts: Formula) -> Formula:
        powers = (base**power for base, power in zip(parts[::2], parts[1::2]))
        return Formula.of("*", Formula.of("exp", exponent), *powers)

    formula = polynomial

    def exact_density(self, x: Numbers, /, *parameters: Numbers) -> Rational | None:
        height: Numbers = evaluate_number(self.polynomial(x, *map(Formula, parameters)).expression, {})
        _check_sign(height)
        return height if is_rational(height) else None
