"""Memory for the arrays that smoothing keeps."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

Empty = Callable[..., np.ndarray]  # `np.empty`, or an arena's

_PIECE = 2**24  # bytes
_ALIGNMENT = 64


class Arena:
    """Cuts arrays from pieces that are large enough for huge pages. To touch small pages for the first time
    takes longer than to smooth a small state."""

    def __init__(self) -> None:
        self._free = np.empty(0, np.uint8)

    def empty(self, count: int, dtype: DTypeLike = float) -> np.ndarray:
        size = count * np.dtype(dtype).itemsize
        if size > len(self._free):
            self._free = np.empty(max(size, _PIECE), np.uint8)
        taken, self._free = self._free[:size], self._free[size + -size % _ALIGNMENT :]
        return taken.view(dtype)
