"""The two ways in which the checker declines a step: it is wrong, or it is beyond the checker."""

from collections.abc import Callable

Spend = Callable[[float], None]  # takes a cost from the budget, or raises `OverBudget`


class Rejected(Exception):
    """A step is wrong; the message says how."""


class Unchecked(Exception):
    """A step is beyond the checker; the message says why."""


class BoundsTooWide(Unchecked):
    """The checker's own bounds are too wide to settle the step."""


class OverBudget(Unchecked):
    """The step is beyond the checker only because of its size."""


def require(holds: object, reason: str) -> None:
    if not holds:
        raise Rejected(reason)
