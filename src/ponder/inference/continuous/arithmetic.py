"""Expressions over columns of floats, of extended numbers or of enclosures."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from ponder.core.expressions import RELATIONS, Call, Const, Expr, Is, Lookup, Real, Var, names_in, rewrite
from ponder.core.expressions.columns import ON_FLOATS, Columns, evaluate_columns, evaluate_floats
from ponder.core.expressions.rewriting import is_truth, parts_of
from ponder.core.numbers.duck_arrays import DuckArray, Numbers
from ponder.core.numbers.enclosures import Enclosure, log_of_factor
from ponder.core.numbers.extended import Extended, fits_float, floats
from ponder.core.numbers.rationals import magnitude
from ponder.core.numbers.reals import TRIGONOMETRIC
from ponder.errors import QuestionError
from ponder.inference.continuous.problems import Declined

_LOGIC: dict[str, Callable[..., Numbers]] = {
    "not": np.invert,
    "and": lambda *truths: reduce(operator.and_, truths),
    "or": lambda *truths: reduce(operator.or_, truths),
    "implies": lambda premise, conclusion: ~premise | conclusion,
    "if": np.where,
}
_LOW_POWER, _FEW_DIGITS = 3, 10**6
_MAY_CANCEL = frozenset({"+", "-", "floor", "%"})
_PARTIAL = frozenset({"log", "sqrt", "^", "asin", "acos"})
_SMALLEST, _NEAR_ONE, _AGREEMENT = 1e-290, 1e-4, 1e-12
_ON_POINTS = frozenset({"x", "y", "distance"})


class Arithmetic(NamedTuple):
    """How columns are computed. `numbers` gives numbers; `values` keeps truths, states and whole numbers as
    they are."""

    numbers: Callable[..., Numbers]
    values: Callable[..., np.ndarray]
    of: Callable[[Numbers], Numbers]
    cost: int

    def defined(self, expression: Expr, columns: Columns, where: np.ndarray | bool = True) -> Numbers:
        """The column of a definition, which is extended if it is a number that follows from extended ones."""
        is_number = self is EXTENDED and not is_truth(expression) and _is_exposed(expression, columns)
        return (self.numbers if is_number else self.values)(expression, columns, where)


def _is_exposed(expression: Expr, columns: Columns) -> bool:
    if type(expression) is Var:
        return isinstance(columns[expression.name], DuckArray)
    is_whole = is_truth(expression) or (type(expression) is Call and expression.op == "floor")
    return not is_whole and any(_is_exposed(operand, columns) for operand in expression.operands)


def _evaluate(expression: Expr, columns: Columns, constant: Callable[[Numbers], Numbers]) -> Numbers:
    """Every branch is computed in every row, so a part that has no value is NaN rather than an error."""

    def number(part: Expr) -> Numbers:
        found = value(part)
        return found if isinstance(found, DuckArray) else constant(found)

    def value(part: Expr) -> Numbers:
        if type(part) is not Call or part.op not in _MAY_CANCEL or not _are_discrete(names_in(part), columns):
            return worked(part)
        try:
            near = evaluate_floats(part, columns)
        except QuestionError:  # it has no value in some row, which may not matter
            return worked(part)
        fits = (np.abs(near) > _SMALLEST) & (np.abs(near) < 1 / _SMALLEST) & (np.abs(near - 1) > _NEAR_ONE)
        if fits.all():
            return constant(near)
        wide = worked(part)  # it knows more where it agrees, on what is tiny or next to 1
        agrees = np.isclose(floats(wide), near, rtol=_AGREEMENT, atol=_SMALLEST)
        return np.where(agrees & ~fits, wide, constant(near))

    def worked(part: Expr) -> Numbers:
        match part:
            case Const(str() | tuple()):
                raise Declined
            case Const(fixed):
                return np.asarray(fixed) if type(fixed) is bool else constant(fixed)
            case Var(name):
                return columns[name]
            case Call(op, operands) if op in _LOGIC:
                return _LOGIC[op](*map(value, operands))
            case Lookup(subject, keys, options):
                picked = value(options[0])
                for key, option in zip(keys[1:], options[1:]):
                    picked = np.where(value(Call("=", (subject, Const(key)))), value(option), picked)
                return picked
            case Call("*", _):
                # A square is known not to be negative, and a product of two enclosures is not.
                powers = Counter(_factors(part)).items()
                return reduce(operator.mul, (number(f) ** n if n > 1 else number(f) for f, n in powers))
            case Call("order", (Const(place), *members)):
                return ON_FLOATS["order"](place, *map(number, members))
            case Call(op, operands) if op not in RELATIONS and op in ON_FLOATS and op not in _ON_POINTS:
                return ON_FLOATS[op](*map(number, operands))
        if not _are_special(names_in(part), columns):
            return evaluate_columns(part, columns)
        match part:
            case Is(name, states):
                return value(Call("in", (Var(name), *map(Const, states))))
            case Call("in", (subject, *members)):
                return value(Call("or", tuple(Call("=", (subject, member)) for member in members)))
            case Call("count", truths):
                return value(Call("+", truths))
            case Call(op, operands) if op in RELATIONS:
                return ON_FLOATS[op](*map(number, operands))
        raise Declined

    with np.errstate(all="ignore"):
        return value(expression) if is_truth(expression) else number(expression)


def _factors(product: Expr) -> list[Expr]:
    match product:
        case Call("*", parts):
            return [factor for part in parts for factor in _factors(part)]
        case Call("neg", (inner,)):
            return [Const(-1), *_factors(inner)]
    return [product]


def _are_discrete(names: Sequence[str], columns: Columns) -> bool:
    """Then `evaluate_floats` gives every digit that a float has room for."""
    found = [columns[name] for name in names]
    return bool(found) and all(type(column) is np.ndarray and column.dtype.kind in "biO" for column in found)


def _are_special(names: Sequence[str], columns: Columns) -> bool:
    return any(isinstance(columns[name], DuckArray) for name in names)


def _extended_numbers(expression: Expr, columns: Columns, where: np.ndarray | bool = True) -> Extended:
    numbers = Extended.of(_evaluate(expression, columns, Extended.of))
    if np.any(numbers.isnan() & where):
        raise Declined
    return numbers


def _extended_values(expression: Expr, columns: Columns, where: np.ndarray | bool = True) -> np.ndarray:
    """Comparisons and rounding are done in extended numbers, and what they decide is worked as usual."""
    plain = {name: columns[name] for name in names_in(expression)}

    def decided(part: Expr) -> Expr | None:
        is_discrete = type(part) is Call and (part.op in RELATIONS or part.op == "floor")
        if not is_discrete or not _are_special(names_in(part), columns):
            return None
        found = _evaluate(part, columns, Extended.of)
        plain[name := f"#decided{len(plain)}"] = found if is_truth(part) else floats(found)
        if any(type(inner) is Call and inner.op in _PARTIAL for inner in parts_of(part)):
            sides = (Extended.of(_evaluate(side, columns, Extended.of)) for side in part.operands)
            plain[f"{name}?"] = reduce(operator.or_, (side.isnan() for side in sides))
            return Call(
                "if", (Var(f"{name}?"), Call("sqrt", (Const(-1),)), Var(name))
            )  # an error, if it matters
        return Var(name)

    rest = rewrite(expression, decided)
    return evaluate_columns(rest, {name: np.asarray(column) for name, column in plain.items()}, where)


PLAIN = Arithmetic(evaluate_floats, evaluate_columns, floats, 1)
EXTENDED = Arithmetic(_extended_numbers, _extended_values, Extended.of, 10)


def is_delicate(*expressions: Expr) -> bool:
    """Whether floats may lose a whole term or factor, to underflow or beside a far larger one."""
    return any(map(_is_delicate, parts_of(*expressions)))


def _is_delicate(part: Expr) -> bool:
    match part:
        case Call("^", (_, Const(number=power))):
            return magnitude(power) > _LOW_POWER
        case Call(op):
            return op in ("^", "exp", "log", *TRIGONOMETRIC)
        case Const(int() | Fraction() as number):
            return max(abs(number.numerator), number.denominator) > _FEW_DIGITS
        case Const(number):
            return not fits_float(number)
    return False


def enclose(expression: Expr, columns: Columns, arithmetic: Arithmetic) -> Numbers:
    """An enclosure of an expression, or just its value if it reads no column that is an enclosure."""

    def constant(number: Numbers) -> Numbers:
        if arithmetic is PLAIN and isinstance(number, (int, Fraction, Real)) and not fits_float(number):
            return Enclosure.rounded(floats(Extended.of(number)))
        return arithmetic.of(number)

    return _evaluate(expression, columns, constant)


def enclose_log_size(expression: Expr, columns: Columns, arithmetic: Arithmetic) -> Numbers:
    """Bounds on the logarithm of an expression's absolute value, which may be too large for a float."""
    match expression:
        case Call("exp", (power,)):
            return enclose(power, columns, arithmetic)
        case Call("^", (base, power)) if type(base) is Const or (type(power) is Const and power.number > 0):
            return enclose_log_size(base, columns, arithmetic) * enclose(power, columns, arithmetic)
        case Call("*", factors):
            return reduce(operator.add, (enclose_log_size(f, columns, arithmetic) for f in factors))
    return log_of_factor(abs(enclose(expression, columns, arithmetic)))
