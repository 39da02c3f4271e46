"""The cases that a derivation about causes lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ponder.core.derivations.values import Amount
from ponder.core.expressions import TRUE, Is, Premise, Question, Var, state_label
from ponder.toolbox.calculations.answerer import Answerer

WORKED_KINDS = ("probability", "distribution", "expectation")  # each is an average over any cases

Cases = dict[tuple[Is, ...], Amount]


def cases_of(answerer: Answerer, names: Sequence[str], premise: Premise) -> Cases:
    """The possible combinations of the variables' states, each with its probability."""
    table = answerer.step(Question("distribution", (*map(Var, names), TRUE), premise)).value
    assert isinstance(table, Mapping)
    rows: Mapping[Any, Amount] = table
    return {tuple(Is(name, (s,)) for name, s in zip(names, row)): p for row, p in rows.items() if p}


def labels(case: Sequence[Is]) -> list[str]:
    return [state_label(each.states[0]) for each in case]
