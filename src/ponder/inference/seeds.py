"""The one rule for turning a user's seed into random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = "int | Sequence[int] | np.random.Generator | None"


def generator(seed: Seed = None, *, requested: bool = False) -> np.random.Generator:
    """A seed always fixes the draws.

    Without one, samples that the user `requested` differ each time. Those that Ponder takes of its own accord
    do not, so that the same question always gets the same answer.
    """
    return np.random.default_rng(0 if seed is None and not requested else seed)
