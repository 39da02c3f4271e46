"""A record of arithmetic on exact numbers, which the algebra and the intervals both read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ponder.core.numbers.balls import BALLS, UNKNOWN, ball_of
from ponder.core.numbers.rationals import Rational
from ponder.limits import MAX_PRECISION

if TYPE_CHECKING:
    from ponder.core.numbers.intervals import Interval
    from ponder.core.numbers.normal_forms import Form

PRECISIONS = (128, 512, 2_048, 8_192, MAX_PRECISION)  # the numbers of bits that are tried, in turn
UNREAD: Form = {}  # this very object marks a normal form that has not been worked out yet


class Computation:
    """The operation `op` on its `operands`. The result lies within `radius` of the float `centre`.

    `form` caches its normal form, and `interval` its narrowest interval so far, with that one's precision.
    """

    __slots__ = ("centre", "form", "interval", "op", "operands", "radius")
    centre: float
    radius: float

    def __init__(self, op: str, operands: tuple[Operand, ...]) -> None:
        self.op, self.operands = op, operands
        self.form: Form | None = UNREAD
        self.interval: tuple[int, Interval] | None = None
        balls: tuple[float, ...] = ()
        for operand in operands:
            balls += (
                (operand.centre, operand.radius) if isinstance(operand, Computation) else ball_of(operand)
            )
        try:
            if len(operands) > 2:  # only a sum has so many
                balls = math.fsum(balls[::2]), math.fsum(balls[1::2]), 0.0, 0.0
            self.centre, self.radius = BALLS[op](math, *balls)
        except (ArithmeticError, ValueError):
            self.centre, self.radius = UNKNOWN


Operand = Rational | Computation


def bottom_up(root: Computation, is_done: Callable[[Computation], bool]) -> Iterator[Computation]:
    """The parts that are not done, each after its operands. The caller does each as it comes."""
    stack = [root]
    while stack:
        part = stack[-1]
        if is_done(part):
            stack.pop()
        elif waiting := [
            each for each in part.operands if isinstance(each, Computation) and not is_done(each)
        ]:
            stack += waiting
        else:
            yield stack.pop()
