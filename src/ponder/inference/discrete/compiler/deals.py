"""A deal as a chain of conditional tables, for the questions that counting leaves to elimination."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from ponder.core.model import Deck
from ponder.core.model.cpds import after_one_more
from ponder.core.numbers.number_types import NumberType
from ponder.inference.discrete.compiler.circuit import Circuit
from ponder.inference.discrete.factors import Factor

_MOST_CELLS = 200_000


def add_deal(deck: Deck, number: Mapping[str, int], circuit: Circuit, numbers: NumberType) -> Sequence[str]:
    """Give each card its table, given what is left. Return the cards whose tables would be too large.

    Those get a uniform table, which sums to 1 and so does no harm to a question that does not depend on them.
    """
    scope, left, kinds = tuple(number[name] for name in deck.parents), deck.copies, deck.copies.shape[-1]
    untabulated = deque(deck.names)
    while True:
        card = number[untabulated.popleft()]
        circuit.factors.append(Factor((*scope, card), _shares(left, numbers), card))
        if left.size * kinds > _MOST_CELLS or not untabulated:
            break
        scope, left = (*scope, card), after_one_more(left)
        rows, row_of = np.unique(left.reshape(-1, kinds), axis=0, return_inverse=True)
        if 2 * len(rows) <= row_of.size <= _MOST_CELLS // len(rows):  # the order so far makes no difference
            summary = circuit.variable(len(rows))
            circuit.define(summary, scope, row_of.ravel().tolist())
            scope, left = (summary,), rows
    uniform = _shares(np.ones(kinds, int), numbers)
    circuit.factors += [Factor((number[name],), uniform, number[name]) for name in untabulated]
    return untabulated


def _shares(copies: np.ndarray, numbers: NumberType) -> np.ndarray:
    return numbers.table(numbers.normalised(copies.astype(object if numbers.is_exact else float)))
