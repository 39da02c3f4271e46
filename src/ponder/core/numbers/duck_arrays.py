"""What lets NumPy's operators and functions work on an array of our own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# An array of floats, a plain number, or a `DuckArray`. Formulas are written for all of them alike.
Numbers: TypeAlias = Any

where: Callable[..., Numbers] = np.where  # whose own signature allows only NumPy's arrays


class DuckArray(NDArrayOperatorsMixin):
    """`np.exp(array)` calls `array.exp()`, and so on, after `of` has converted every operand."""

    @classmethod
    def of(cls, numbers: Numbers) -> Numbers:
        raise NotImplementedError

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Numbers, **options: object) -> Numbers:
        return self._call(ufunc.__name__, operands)

    def __array_function__(
        self, function: Callable[..., object], types: object, operands: Sequence[Numbers], options: object
    ) -> Numbers:
        if function is np.where:
            return self._call("choose", (*operands[1:], operands[0]), converted=2)
        return self._call(function.__name__, operands)

    def _call(self, name: str, operands: Sequence[Numbers], converted: int | None = None) -> Numbers:
        if any(getattr(operand, "priority", 0) > self.priority for operand in operands):
            return NotImplemented
        first, *others = map(self.of, operands[:converted])
        return getattr(first, name)(*others, *operands[len(others) + 1 :])

    priority = 0  # the kind with the higher priority can hold the other

    def __iadd__(self, other: Numbers) -> Numbers:
        return self + other

    def subtract(self, other: Numbers) -> Numbers:
        return self + -other

    def betaln(self, other: Numbers) -> Numbers:
        from scipy.special import gammaln

        return gammaln(self) + gammaln(other) - gammaln(self + other)

    def tan(self) -> Numbers:
        return np.sin(self) / np.cos(self)

    def arcsin(self) -> Numbers:
        return 2 * np.arctan(self / (1 + np.sqrt(1 - self**2)))

    def arccos(self) -> Numbers:
        return 2 * np.arcsin(np.sqrt((1 - self) / 2))

    def clip(self: Numbers, low: Numbers, high: Numbers) -> Numbers:
        return np.minimum(np.maximum(self, low), high)
