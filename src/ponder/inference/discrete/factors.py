"""What the kernels are asked about: numbered variables and tables over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

NO_CHILD = -1


class Factor(NamedTuple):
    """A table with an axis for each variable of `scope`, which has no repeats.

    `table` is float64, or an object array of exact numbers (which may lie outside the range of floats).
    If the table is the normalised distribution of a variable, that is its `child`, last in the scope; such a
    factor is dropped when nothing depends on its child. Any other factor always counts.
    """

    scope: tuple[int, ...]
    table: np.ndarray
    child: int = NO_CHILD


class Query(NamedTuple):
    """What one question adds to a model's factors.

    `observed` maps a variable to the index of its state. `sizes` declares further variables, numbered on
    from the model's. `factors` may mention any variable; masks and likelihoods are factors on one.
    The distributions of the variables in `cut` are dropped, as an intervention needs.
    """

    observed: Mapping[int, int]
    sizes: Sequence[int] = ()
    factors: Sequence[Factor] = ()
    cut: Sequence[int] = ()
