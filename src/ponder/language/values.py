"""What a piece of text can stand for.

A constant is a plain Python value: a truth, a number, a text, a tuple, a range, a dict, a `CellGrid` or a
region. Anything that depends on a variable is an `Expr`, or else a `Guarded`, a `Distinct` or a `Cases`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from ponder.core.expressions import Call, Const, Expr, Lookup, Number, Real, State, Verbatim, show_value
from ponder.core.expressions.notation import with_step
from ponder.errors import PonderError

# The language is dynamically typed: what a piece of text stands for is known only once it has been read.
Meaning: TypeAlias = Any
Truth = bool | Expr
Quantity = Number | Expr
Item = tuple[Meaning, Truth]  # a member of a collection, and the condition under which it belongs

NUMBERS = (int, Fraction, Real, float)
SCALARS = (bool, *NUMBERS, str)


@dataclass(frozen=True, eq=False)
class CellGrid:
    """The cells (x, y), with x in 1..width and y in 1..height."""

    width: int
    height: int

    def __len__(self) -> int:
        return self.width * self.height

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return product(range(1, self.width + 1), range(1, self.height + 1))

    def __contains__(self, cell: object) -> bool:
        if type(cell) is not tuple or len(cell) != 2 or type(cell[0]) is not int or type(cell[1]) is not int:
            return False
        return 1 <= cell[0] <= self.width and 1 <= cell[1] <= self.height

    def __repr__(self) -> str:
        return f"grid({self.width}, {self.height})"


class Guarded(NamedTuple):
    """A collection whose members depend on the world: `items[i]` belongs to it where `guards[i]` holds."""

    items: tuple[Meaning, ...]
    guards: tuple[Truth, ...]


class Distinct(NamedTuple):
    """As `Guarded`, for a set whose members' values depend on the world, and so may coincide."""

    items: tuple[Meaning, ...]
    guards: tuple[Truth, ...]


class Cases(NamedTuple):
    """One of several collections, regions or distributions: `options[i]` where `subject` is `keys[i]`."""

    subject: Expr
    keys: tuple[State, ...]
    options: tuple[Meaning, ...]

    def apply(self, function: Callable[[Meaning], Meaning]) -> Meaning:
        return select(self.subject, self.keys, tuple(map(function, self.options)))


def as_expression(value: Meaning) -> Expr:
    return value if isinstance(value, Expr) else Const(value)


def unwrapped(expression: Expr) -> Meaning:
    return expression.value if type(expression) is Const else expression


def is_scalar(value: object) -> bool:
    return isinstance(value, Expr) or type(value) in SCALARS


def is_point(value: object) -> bool:
    return type(value) is tuple and len(value) == 2 and all(type(part) in NUMBERS for part in value)


def is_region(value: object) -> bool:
    return hasattr(value, "contains_many")


def as_key(value: Meaning) -> Meaning:
    """A value that can be a state, a key or an index."""
    if type(value) is tuple:
        for part in value:
            as_key(part)
    elif type(value) not in SCALARS:
        hint = "use a fixed number, word, text or tuple; square brackets make a list of anything"
        raise PonderError(f"{brief(value)} is not a fixed value", hint=hint)
    return value


def select(subject: Expr, keys: tuple[State, ...], options: tuple[Meaning, ...]) -> Meaning:
    """The option whose key is the subject's value."""
    if not all(map(is_scalar, options)):
        return Cases(subject, keys, options)
    expressions = tuple(map(as_expression, options))
    if len(keys) == 2 and keys[0] is True:
        return Call("if", (subject, *expressions))
    return Lookup(subject, keys, expressions)


def member_name(family: str, indices: list[Meaning]) -> str:
    """`pit[1,3]`, whether the indices are 1 and 3 or the one cell (1, 3)."""
    return f"{family}[{','.join(map(_index_text, indices))}]"


def _index_text(index: Meaning) -> str:
    if type(index) in (int, Verbatim):
        return str(index)
    return ",".join(map(_index_text, index)) if type(index) is tuple else show_value(index)


def cell_named(state: Meaning) -> tuple[int, ...] | None:
    """The cell that a state such as "(1, 3)" stands for."""
    is_cell = type(state) is str and re.fullmatch(r"\(-?[0-9]{1,9}(, -?[0-9]{1,9})+\)", state)
    return tuple(map(int, state[1:-1].split(","))) if is_cell else None


def brief(value: Meaning) -> str:
    """A value as an error names it."""
    if is_scalar(value):
        text = with_step(str(as_expression(value)), "t")
    elif type(value) is tuple and all(map(is_scalar, value[:8])):
        text = f"({', '.join(map(brief, value[:8]))}{', ...' * (len(value) > 8)})"
    else:
        return "this"
    return text if len(text) <= 60 else f"{text[:57]}..."
